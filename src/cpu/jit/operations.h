// The primitives, and so each operation, and each change of storage type, as instructions.
#pragma once

#include <span>

#include "core/dtype.h"
#include "cpu/jit/builder.h"
#include "numeric/op.h"

namespace warpsmith::cpu::jit {

// `type` is that of the last operand. An operation that branches needs the interpreter's routine, for its rare path.
Lanes operation(Builder& b, Op op, DType type, std::span<const Lanes, 3> operands, Map routine = nullptr);

// Reads a stride of bf16, f16 or bool, as numeric::load does.
Lanes load_widened(Builder& b, DType stored, Place first);
// Reads a stride of bools as the i32 values 0 and 1.
Lanes load_ones(Builder& b, Place first);
// The bytes that numeric::store writes.
Lanes narrowed(Builder& b, DType stored, const Lanes& x);

// The same for bf16 in fewer instructions, but with the even columns in one vector and the odd ones in the next.
Lanes load_bf16_by_parity(Builder& b, Place first);
Lanes narrowed_to_bf16_by_parity(Builder& b, const Lanes& x);

// A bool's mask, in lanes as wide as those of `like`.
Lanes mask_for(Builder& b, const Lanes& bools, const Lanes& like);

}  // namespace warpsmith::cpu::jit
