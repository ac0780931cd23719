// Groups a schedule's steps into sweeps, each of which the JIT will make one loop of.
#pragma once

#include "cpu/schedule.h"

namespace warpsmith::cpu {

// A power of integers is a loop that usually takes several turns, so it is left to the interpreter.
constexpr bool has_no_straight_code(Op op, DType type) { return op == Op::kPow && is_integer(type); }

// Follows schedule.mode. The passes have been filled, and no slot has been assigned.
void form_sweeps(Schedule& schedule);

}  // namespace warpsmith::cpu
