// The limits that a GPU of the four targets puts on a launch, from the CUDA programming guide's table of them.
#pragma once

#include <cstdint>
#include <optional>

#include "core/launch_shape.h"
#include "sass/emulator/emulator.h"
#include "sass/isa/kernel.h"

namespace warpsmith::emulator {

inline constexpr std::uint64_t kBlockRegisters = 65536;

// Throws, naming the limit, if a GPU would refuse the launch. The cluster is by default the kernel's own.
void require_launchable(const sass::Kernel& kernel, const LaunchShape& shape, std::optional<Dim3> cluster = {});

// The same for the options: the stack must fit in local memory, and a cooperative grid must be resident all at once.
void require_resources(const sass::Kernel& kernel, const LaunchShape& shape, const Options& options);

// The most blocks of this shape that a cooperative launch can have. With 0, on the target's largest GPU.
std::uint64_t cooperative_blocks(const sass::Kernel& kernel, const LaunchShape& shape, int multiprocessors = 0);

}  // namespace warpsmith::emulator
