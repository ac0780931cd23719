// A notation for definitions that are long: operators on a Float stand for the primitives, each rounding once.
//
// The rule on arguments holds for operators too: `a * b + c * d` needs a name for one of its products.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "numeric/definitions/coefficients.h"
#include "numeric/definitions/elementary.h"
#include "numeric/definitions/float_bits.h"
#include "numeric/primitives.h"
#include "numeric/properties.h"

// For the shared parts of definitions that branch. In the interpreter's loops, GCC would otherwise call these parts,
// with vectors passed through memory.
#define WS_INLINE_FORMULA [[gnu::always_inline]] inline

namespace warpsmith::numeric {
namespace formula {

// A value of a provider that serves f32 or f64.
template <typename P>
struct Float {
  P* p;
  Value<P> value;

  // Makes a constant of a number, so that an operand may be either.
  Float like(typename P::Number number) const { return {p, p->constant(number)}; }
  Float like(Float other) const { return other; }
};

// A number held as an unevaluated sum, for about twice the digits.
template <typename P>
struct Pair {
  Float<P> high;
  Float<P> low;
};

template <typename P>
using Real = typename P::Number;
template <typename P>
using Layout = elementary::ConstantsOf<P>;
template <typename P>
using Fitted = Coefficients<Real<P>>;

template <typename P>
inline constexpr Real<P> kInfinity = std::numeric_limits<Real<P>>::infinity();
template <typename P>
inline constexpr Real<P> kNan = std::numeric_limits<Real<P>>::quiet_NaN();

// 2^kExponent, which is a normal number.
template <typename P, int kExponent>
inline constexpr Real<P> kTwoTo = std::bit_cast<Real<P>>(
    static_cast<typename Layout<P>::Word>(Layout<P>::kBias + kExponent) << Layout<P>::kFractionBits);

#define WS_ARITHMETIC(symbol, primitive)            \
  template <typename P>                             \
  Float<P> symbol(Float<P> a, Float<P> b) {         \
    return {a.p, a.p->primitive(a.value, b.value)}; \
  }                                                 \
  template <typename P>                             \
  Float<P> symbol(Float<P> a, Real<P> b) {          \
    return symbol(a, a.like(b));                    \
  }                                                 \
  template <typename P>                             \
  Float<P> symbol(Real<P> a, Float<P> b) {          \
    return symbol(b.like(a), b);                    \
  }
WS_ARITHMETIC(operator+, add)
WS_ARITHMETIC(operator-, subtract)
WS_ARITHMETIC(operator*, multiply)
WS_ARITHMETIC(operator/, divide)
WS_ARITHMETIC(divide_moderate, divide_moderate)
WS_ARITHMETIC(at_least, at_least)
WS_ARITHMETIC(at_most, at_most)
#undef WS_ARITHMETIC

// These are not operators because C++20 would rewrite `a != b` and `b == a`, and wants them to give a bool.
#define WS_COMPARISON(primitive)              \
  template <typename P>                       \
  Mask<P> primitive(Float<P> a, Float<P> b) { \
    return a.p->primitive(a.value, b.value);  \
  }                                           \
  template <typename P>                       \
  Mask<P> primitive(Float<P> a, Real<P> b) {  \
    return primitive(a, a.like(b));           \
  }
WS_COMPARISON(less)
WS_COMPARISON(greater)
WS_COMPARISON(equal)
#undef WS_COMPARISON

template <typename P>
Float<P> operator-(Float<P> x) {
  return {x.p, x.p->negate(x.value)};
}

template <typename P>
Float<P> abs(Float<P> x) {
  return {x.p, x.p->abs(x.value)};
}

template <typename P>
Float<P> sqrt(Float<P> x) {
  return {x.p, x.p->sqrt(x.value)};
}

template <typename P, typename B, typename C>
Float<P> fma(Float<P> a, B b, C c) {
  return {a.p, a.p->fma(a.value, a.like(b).value, a.like(c).value)};
}

template <typename P, typename No>
Float<P> select(Mask<P> mask, Float<P> yes, No no) {
  return {yes.p, yes.p->select(mask, yes.value, yes.like(no).value)};
}

template <typename P>
Float<P> select(Mask<P> mask, Real<P> yes, Float<P> no) {
  return select(mask, no.like(yes), no);
}

template <typename P, std::size_t kCount>
Float<P> polynomial(const std::array<Real<P>, kCount>& coefficients, Float<P> x) {
  return {x.p, elementary::horner(*x.p, coefficients, x.value)};
}

// The same from the even and the odd terms, whose chains of dependent operations are half as long.
template <typename P, std::size_t kCount>
Float<P> polynomial_by_parity(const std::array<Real<P>, kCount>& coefficients, Float<P> x) {
  const Float<P> square = x * x;
  std::array sums{x.like(coefficients[kCount - 1]), x.like(coefficients[kCount - 2])};
#pragma GCC unroll 32
  for (std::size_t i = 2; i < kCount; ++i) sums[i % 2] = fma(sums[i % 2], square, coefficients[kCount - 1 - i]);
  return fma(sums[kCount % 2], x, sums[(kCount - 1) % 2]);
}

// The float that has only those bits of x which are in `mask`.
template <typename P>
Float<P> masked(Float<P> x, std::uint64_t mask) {
  P& p = *x.p;
  return {&p, p.from_bits(p.and_bits(p.bits(x.value), p.integer(mask)))};
}

// x, negated if the sign bit of `sign` is set.
template <typename P>
Float<P> times_sign_of(Float<P> x, Float<P> sign) {
  P& p = *x.p;
  const Float<P> sign_bit = masked(sign, Layout<P>::kSignBit);
  return {&p, p.from_bits(p.xor_bits(p.bits(x.value), p.bits(sign_bit.value)))};
}

template <typename P>
Mask<P> has_sign_bit(Float<P> x) {
  return less(times_sign_of(x.like(1), x), 0);
}

// The nearest whole number, ties to even, to a magnitude of at most kUnit. Floats from there up are all whole.
template <typename P>
Float<P> nearest_to_small(Float<P> magnitude) {
  return (magnitude + Layout<P>::kUnit) - Layout<P>::kUnit;
}

template <typename P>
Float<P> nearest_to_magnitude(Float<P> magnitude) {
  const Float<P> rounded = nearest_to_small(magnitude);
  return select(less(magnitude, Layout<P>::kUnit), rounded, magnitude);
}

// 2^n for a whole n within the exponents of normal numbers.
template <typename P>
Float<P> power_of_two(Float<P> n) {
  P& p = *n.p;
  const Float<P> field = n + (Layout<P>::kRounder + Layout<P>::kBias);
  return {&p, p.from_bits(p.shift_left(p.bits(field.value), Layout<P>::kFractionBits))};
}

// Dekker's sum. It is exact if `large` is a multiple of the last place of `small`, as when it is the larger.
template <typename P>
Pair<P> fast_two_sum(Float<P> large, Float<P> small) {
  const Float<P> sum = large + small;
  return {sum, (large - sum) + small};
}

// Knuth's sum, which is always exact.
template <typename P>
Pair<P> two_sum(Float<P> a, Float<P> b) {
  const Float<P> sum = a + b;
  const Float<P> from_b = sum - a;
  const Float<P> lost_of_a = a - (sum - from_b);
  return {sum, lost_of_a + (b - from_b)};
}

template <typename P, typename B>
Pair<P> two_product(Float<P> a, B b) {
  const Float<P> product = a * b;
  return {product, fma(a, b, -product)};
}

}  // namespace formula

// The base of a definition on floats whose `of` is written in this notation.
template <typename Definition>
struct Formula {
  static constexpr TypeRule kTypes{Domain::kFloats};

  template <Provider P, typename... Operands>
  static Value<P> exact(P& p, Operands... operands) {
    return Definition::of(formula::Float<P>{&p, operands}...).value;
  }
};

// The same for one that takes integers too, as its `of_integers` says.
template <typename Definition>
struct FormulaOrIntegers {
  static constexpr TypeRule kTypes{Domain::kNumbers};
  template <Provider P, typename... Operands>
  static Value<P> exact(P& p, Operands... operands) {
    if constexpr (std::is_integral_v<typename P::Number>) {
      return Definition::of_integers(p, operands...);
    } else {
      return Formula<Definition>::exact(p, operands...);
    }
  }
};

using formula::Float;

}  // namespace warpsmith::numeric
