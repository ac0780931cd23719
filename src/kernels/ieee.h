// Division and square roots, rounded to nearest even as IEEE 754 asks, with denormals and special values.
//
// Each starts from a MUFU approximation, but no result depends on which: any f32 seed within 8 ULP gives the same
// bits, as does any f64 seed within 2^-18. The sequences that ptxas emits do not have that property.
// Values are F32 or F64, and a NaN result has no particular bits.
#pragma once

#include <span>
#include <vector>

#include "kernels/values.h"

namespace warpsmith::kernels {

struct Division {
  AnyValue numerator;
  AnyValue divisor;
  Pred wanted = true;  // Where it is false, the operands and the quotient may be anything.
};

namespace ieee {

// All the divisions share one branch to one copy of the code for very large, very small and special operands.
std::vector<AnyValue> divide(Builder& b, std::span<const Division> divisions);

// Has no branch, but both magnitudes must be between 2^-480 and 2^480. The numerator may also be zero, and either NaN.
F64 divide_moderate(const F64& numerator, const F64& divisor);

AnyValue sqrt(const AnyValue& x);

// 1 / sqrt(x), rounded twice.
AnyValue rsqrt(const AnyValue& x);

}  // namespace ieee
}  // namespace warpsmith::kernels
