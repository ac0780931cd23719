// From a sweep to its machine code, in four passes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "cpu/jit/routine.h"
#include "cpu/schedule.h"

namespace warpsmith::cpu::jit {

// The sweeps share one loop, in which their streams are numbered one after another.
Routine translate(const Schedule& schedule, std::span<const Sweep> sweeps);

// Removes unused instructions. On AVX-512 it lets a comparison hand its result straight to the select that uses it, and
// makes one instruction of two operations on bits.
void simplify(Routine& routine);

// Orders the instructions and gives them registers. What is spilled takes more of the routine's frame.
// Register 0 holds nothing between sections.
BySection<MachineInstruction> allocate(Routine& routine);

// Appends a SweepCode to `image`, and returns where it starts. It runs at any address that starts a cache line.
std::size_t emit(const Routine& routine, const BySection<MachineInstruction>& code, const Sweep& sweep,
                 std::vector<std::byte>& image);

}  // namespace warpsmith::cpu::jit
