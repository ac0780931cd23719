// The casts that take more than one instruction, on some processors at least. Each rounds or saturates as its primitive
// does.
#pragma once

#include "cpu/jit/builder.h"

namespace warpsmith::cpu::jit {

// To integers of the same size.
Lanes truncated(Builder& b, const Lanes& floats);

Lanes f64_to_i32(Builder& b, const Lanes& x);
Lanes f64_to_f32(Builder& b, const Lanes& x);
Lanes i64_to_f64(Builder& b, const Lanes& x);
Lanes i64_to_f32(Builder& b, const Lanes& x);

// An f32 that rounds to the same f16, and to the same bf16, as the f64 does.
Lanes f64_for_halves(Builder& b, const Lanes& x);

}  // namespace warpsmith::cpu::jit
