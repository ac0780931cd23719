// Liveness analysis: one forward sweep that finds when each register holds a value. The scheduler sweeps backwards, and
// so could not learn that for itself. The same sweep looks up each instruction's form.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/codegen/machine/form.h"
#include "sass/codegen/machine/machine.h"

namespace warpsmith::codegen {

// The general registers are in two banks, the even and the odd.
enum class Bank : std::uint8_t { kEither, kEven, kOdd };

// A range that reaches into a loop lasts to the loop's end.
struct LiveRange {
  Time start;
  Time end;
  Bank bank = Bank::kEither;  // The bank that would avoid a conflict.

  bool exists() const { return start != Time{}; }
};

struct Liveness {
  Recycled<const Form*> forms;  // By instruction. Only Role::kInstruction has one.
  ByName<Recycled<LiveRange>> ranges;
  std::vector<Name> live_in_loops;  // For each loop, in the order of their ends, the registers that reach into it.
  int pressure = 0;                 // The most general registers that are live at once.
  bool predicates_fit = true;       // No more are live at once than the hardware has.

  int registers_needed() const { return pressure + 1; }  // The stack pointer takes one.
  std::span<const LiveRange> by_register() const { return std::span{ranges.items}.subspan(name_of(0).index); }
};

Liveness analyse_liveness(Forms& forms, const Machine& machine);

// Counts the general registers that are live after each instruction.
Recycled<int> live_after_each_instr(const Machine& machine, std::span<const LiveRange> ranges);

}  // namespace warpsmith::codegen
