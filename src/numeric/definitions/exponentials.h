// The functions that are made of e^x.
#pragma once

#include <limits>

#include "numeric/definitions/formula.h"
#include "numeric/definitions/integers.h"
#include "numeric/definitions/logarithms.h"

namespace warpsmith::numeric {
namespace formula {

// x as n log(2) + exact + small, where the last two come to at most about log(2) / 2.
template <typename P>
struct Octave {
  Float<P> rounded;  // n, as elementary::Scale wants it.
  Float<P> n;
  Float<P> exact;
  Float<P> small;
};

template <typename P>
Octave<P> octave_of(Float<P> x) {
  const Float<P> rounded = fma(x, Layout<P>::kLog2E, elementary::kExponentRounder<P>);
  const Float<P> n = rounded - elementary::kExponentRounder<P>;
  const Float<P> exact = fma(n, -Layout<P>::kLn2, x);
  return {rounded, n, exact, n * -Layout<P>::kLn2Rest};
}

template <typename P>
Float<P> scaled(Float<P> x, Float<P> rounded) {
  return {x.p, perform<elementary::Scale<>>(*x.p, x.value, rounded.value)};
}

// e^x as 2^n (high + low), to well within a rounding. The low part of x may be anything where x is out of range.
template <typename P>
struct Exponential {
  Float<P> rounded;
  Pair<P> fraction;
};

template <typename P>
Exponential<P> precise_exp(const Pair<P>& x) {
  const Float<P> clamped = at_most(at_least(x.high, Layout<P>::kExpLowest), Layout<P>::kExpHighest);
  const Octave<P> octave = octave_of(clamped);
  const Pair<P> r = fast_two_sum(octave.exact, select(equal(clamped, x.high), x.low, 0) + octave.small);
  const Pair<P> sum = fast_two_sum(clamped.like(1), r.high);
  const Float<P> low = fma(r.low, sum.high, sum.low);
  const Float<P> square = r.high * r.high;
  return {octave.rounded, {sum.high, fma(polynomial(Fitted<P>::kExpm1, r.high), square, low)}};
}

template <typename P>
Float<P> value_of(const Exponential<P>& e) {
  return scaled(e.fraction.high + e.fraction.low, e.rounded);
}

// (e^a + sign * e^-a) / 2. With a = n log(2) + r, it is 2^(n - 1) (e^r + sign * 4^-n e^-r), which needs no division.
template <typename P>
Float<P> hyperbolic(Float<P> a, Real<P> sign) {
  const Octave<P> octave = octave_of(at_most(a, Layout<P>::kExpHighest + 1));
  const Float<P> quarters = power_of_two(at_most(octave.n, 40) * -2);
  const Float<P> of_even = fma(quarters, sign, 1);
  const Float<P> of_odd = fma(quarters, -sign, 1);
  const Float<P> r = octave.exact + octave.small;
  const Float<P> z = r * r;
  const Float<P> odd_tail = fma(polynomial(Fitted<P>::kSinh, z) * z, r, octave.small) * of_odd;
  const Float<P> tail = fma(polynomial(Fitted<P>::kCosh, z) * z, of_even, odd_tail);
  const Float<P> sum = fma(of_odd, octave.exact, of_even) + tail;
  return scaled(sum, octave.rounded - 1);
}

}  // namespace formula

// e^x - 1, which stays accurate near 0.
struct Expm1 : Formula<Expm1> {
  static constexpr Cost kCost{.cpu = 28, .gpu = 26};
  static constexpr Ulps kError{.f32 = 1.15, .f64 = 1.49};
  template <typename P>
  static Float<P> of(Float<P> x) {
    const auto octave = octave_of(at_most(at_least(x, -40), formula::Layout<P>::kExpHighest));
    const Float<P> r = octave.exact + octave.small;
    const Float<P> square = r * r;
    const Float<P> tail = fma(polynomial(formula::Fitted<P>::kExpm1, r), square, octave.small);
    // 2^n itself may overflow, so this works on halves.
    const Float<P> half = power_of_two(octave.n - 1);
    const Float<P> result = fma(half, tail, fma(half, octave.exact, half - 0.5)) * 2;
    return select(less(abs(x), 0x1p-60), x, result);
  }
};

struct Sinh : Formula<Sinh> {
  static constexpr Cost kCost{.cpu = 34, .gpu = 32};
  static constexpr Ulps kError{.f32 = 1.25, .f64 = 1.49};
  template <typename P>
  static Float<P> of(Float<P> x) {
    return times_sign_of(hyperbolic(abs(x), -1), x);
  }
};

struct Cosh : Formula<Cosh> {
  static constexpr Cost kCost{.cpu = 32, .gpu = 30};
  static constexpr Ulps kError{.f32 = 2.05, .f64 = 1.49};
  template <typename P>
  static Float<P> of(Float<P> x) {
    return hyperbolic(abs(x), 1);
  }
};

// 1 / (1 + e^-x).
struct Sigmoid : Formula<Sigmoid> {
  static constexpr Cost kCost{.cpu = 30, .gpu = 32};
  static constexpr Ulps kError{.f32 = 2.40, .f64 = 2.23};
  template <typename P>
  static Float<P> of(Float<P> x) {
    const Float<P> e{x.p, Exp::of_non_positive(*x.p, (-abs(x)).value)};
    const Float<P> numerator = select(less(x, 0), e, 1);
    return numerator / (e + 1);
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> x) {
    const Value<P> e = Exp::fast(p, p.negate(x));
    return p.approximate_recip(p.add(e, p.constant(1)));
  }
};

// log(e^a + e^b), which overflows only if the result does.
struct Logaddexp : Formula<Logaddexp> {
  static constexpr Cost kCost{.cpu = 80, .gpu = 76};
  static constexpr Ulps kError{.f32 = 2.33, .f64 = 1.92};
  template <typename P>
  static Float<P> of(Float<P> a, Float<P> b) {
    const Mask<P> is_a_larger = greater(a, b);
    const Float<P> larger = select(is_a_larger, a, b);
    const Float<P> smaller = select(is_a_larger, b, a);
    const Float<P> ratio = value_of(precise_exp(two_sum(smaller, -larger)));
    return larger + log_of_one_plus(select(equal(a, b), 1, ratio), a.like(0));  // Infinities have no difference.
  }
};

// x to the power y. `pow(x, 2)` is `x * x`.
struct Pow : FormulaOrIntegers<Pow> {
  static constexpr Cost kCost{.cpu = 116, .gpu = 120};
  static constexpr Ulps kError{.f32 = 0.74, .f64 = 0.68};
  template <typename P>
  static Float<P> of(Float<P> x, Float<P> y) {
    using formula::kInfinity;
    constexpr auto kLargest = std::numeric_limits<typename P::Number>::max();
    const Float<P> a = abs(x);
    const formula::Pair<P> logarithm = precise_log(a);
    Float<P> high = select(less(a, kInfinity<P>), logarithm.high, a);
    high = select(equal(a, 0), -kInfinity<P>, high);
    const Float<P> finite = at_most(at_least(y, -kLargest), kLargest);  // Then 1 to an infinite power is 1.
    const formula::Pair<P> product = two_product(finite, high);
    Float<P> power = value_of(precise_exp(formula::Pair<P>{product.high, fma(finite, logarithm.low, product.low)}));

    // This is 0 for an even y, 1 for an odd one, and else between.
    const Float<P> count = at_most(abs(y), 2 * formula::Layout<P>::kUnit);
    const Float<P> parity = abs(fma(nearest_to_small(count * 0.5), -2, count));
    const Float<P> negated = times_sign_of(power, x);
    power = select(equal(parity, 1), negated, power);
    const Float<P> of_finite = select(greater(x, -kInfinity<P>), formula::kNan<P>, power);
    const Float<P> of_negative = select(greater(fma(-parity, parity, parity), 0), of_finite, power);
    power = select(less(x, 0), of_negative, power);

    const Float<P> square = x * x;
    power = select(equal(y, 2), square, power);
    power = select(equal(y, 0), 1, power);
    return select(equal(x, 1), x, power);
  }

  template <Provider P>
  static Value<P> of_integers(P& p, Value<P> x, Value<P> y) {
    return integers::pow(p, x, y);
  }
};

}  // namespace warpsmith::numeric
