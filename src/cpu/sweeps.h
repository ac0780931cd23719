// Groups a schedule's steps into sweeps, each of which the JIT will make one loop of.
#pragma once

#include "cpu/schedule.h"

namespace warpsmith::cpu {

// Besides the definitions that branch, these are left to the interpreter. A power of integers is a loop.
constexpr bool has_no_straight_code(Op op, DType type) {
  const bool is_cast_on_bits = op == Op::kToI32 || op == Op::kToI64 || op == Op::kToF64;
  return (is_scalar_only(op, type) && !is_cast_on_bits) || (op == Op::kPow && is_integer(type));
}

// Follows schedule.mode. The passes have been filled, and no slot has been assigned.
void form_sweeps(Schedule& schedule);

}  // namespace warpsmith::cpu
