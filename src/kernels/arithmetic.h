// The primitives as GPU instructions, and so each operation. Math::kExact gives the bits of numeric::evaluate.
// Math::kFast uses a definition's fast form in f32, if it has one, and is otherwise the same.
#pragma once

#include <array>

#include "kernels/facts.h"
#include "kernels/ieee.h"
#include "kernels/values.h"
#include "numeric/op.h"

namespace warpsmith::kernels {

class Arithmetic {
 public:
  Arithmetic(Builder& b, Math math) : b_{&b}, math_{math} {}

  // `type` is that of the last operand. Operands past the arity are ignored.
  AnyValue apply(Op op, DType type, const NodeFacts& of_first, const std::array<AnyValue, 3>& operands) const;

  // 0 or 1, say, as a float of this type.
  AnyValue literal(Type type, double value) const;

 private:
  Builder* b_;
  Math math_;
};

// Whether the last instruction of an exact `op` already gives the canonical NaN, whatever NaN it is given.
bool makes_canonical_nan(Op op, DType type);

// Roughly how many instructions `op` takes, on average over a thread's elements.
int instructions_for(Op op, DType type, Math math);

// An F32 or F64, with its NaN made canonical.
AnyValue with_canonical_nan(const AnyValue& x);

}  // namespace warpsmith::kernels
