// Division with a whole quotient, and what it leaves.
#pragma once

#include <array>
#include <limits>

#include "numeric/definitions/formula.h"
#include "numeric/definitions/integers.h"
#include "numeric/definitions/rounding.h"

namespace warpsmith::numeric {
namespace formula {

// Long division of magnitudes, nearly a significand's worth of the quotient at a time. Every step is exact.
struct LongDivision {
  template <typename P>
  static Mask<P> continues(P& p, std::array<Value<P>, 1> rest, Value<P> divisor, Value<P> /*lowered*/) {
    return p.greater_equal(rest[0], divisor);
  }

  // `lowered` is the divisor's significand, over the most that one step's quotient may be.
  template <typename P>
  static std::array<Value<P>, 1> step(P& p, std::array<Value<P>, 1> values, Value<P> divisor, Value<P> lowered) {
    const Float<P> rest{&p, values[0]};
    const Float<P> shifted = masked(rest, Layout<P>::kExponentField) * Float<P>{&p, lowered};
    const Float<P> multiple = select(greater(shifted, Float<P>{&p, divisor}), shifted, Float<P>{&p, divisor});
    const Float<P> left = fma(-nearest_to_small(rest / multiple), multiple, rest);
    const Float<P> restored = left + multiple;
    return {select(less(left, 0), restored, left).value};
  }
};

// C's fmod.
template <typename P>
WS_INLINE_FORMULA Float<P> truncated_remainder(Float<P> a, Float<P> b) {
  using L = Layout<P>;
  P& p = *a.p;
  const Float<P> divisor = abs(b);
  const Float<P> raised = divisor * L::kUnit;
  const Float<P> normal = select(less(divisor, std::numeric_limits<Real<P>>::min()), raised, divisor);
  const Float<P> fraction = masked(normal, L::kUnit - 1);
  const auto exponent = p.integer(std::bit_cast<typename L::Word>(kTwoTo<P, 2 - L::kFractionBits>));
  const auto lowered = p.from_bits(p.or_bits(p.bits(fraction.value), exponent));

  Float<P> rest = abs(a);
  rest = select(less(rest, kInfinity<P>), rest, kNan<P>);
  rest = select(greater(divisor, 0), rest, kNan<P>);
  rest.value = p.template repeat<LongDivision>(std::array<Value<P>, 1>{rest.value}, divisor.value, lowered)[0];
  return times_sign_of(rest, a);
}

}  // namespace formula

// As in Python, so the result has the sign of `b`. An integer `b` of 0 gives 0.
struct Remainder : FormulaOrIntegers<Remainder> {
  static constexpr Cost kCost{.cpu = 36, .gpu = 42};
  static constexpr bool kBranches = true;
  template <typename P>
  static Float<P> of(Float<P> a, Float<P> b) {
    const Float<P> rest = truncated_remainder(a, b);
    const Float<P> wrapped = rest + b;
    return times_sign_of(abs(select(less(times_sign_of(rest, b), 0), wrapped, rest)), b);
  }

  template <Provider P>
  static Value<P> of_integers(P& p, Value<P> a, Value<P> b) {
    return integers::remainder(p, a, b);
  }
};

// As in Python. An integer `b` of 0 gives 0. Floats give `a / b` if `b` is 0 or either is infinite.
struct FloorDivide : FormulaOrIntegers<FloorDivide> {
  static constexpr Cost kCost{.cpu = 64, .gpu = 80};
  static constexpr bool kBranches = true;
  template <typename P>
  static Float<P> of(Float<P> a, Float<P> b) {
    const Float<P> rest = truncated_remainder(a, b);
    const Float<P> truncated = (a - rest) / b;
    const Float<P> lower = truncated - 1;
    const Float<P> nearly = select(less(times_sign_of(rest, b), 0), lower, truncated);
    const Float<P> below{a.p, Floor::exact(*a.p, nearly.value)};
    const Float<P> above = below + 1;
    Float<P> whole = select(greater(nearly - below, 0.5), above, below);
    const Float<P> quotient = a / b;
    whole = times_sign_of(abs(whole), quotient);
    whole = select(equal(rest, rest), whole, quotient);
    return select(less(abs(b), formula::kInfinity<P>), whole, quotient);
  }

  template <Provider P>
  static Value<P> of_integers(P& p, Value<P> a, Value<P> b) {
    return integers::floor_divide(p, a, b);
  }
};

}  // namespace warpsmith::numeric
