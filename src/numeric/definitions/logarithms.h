// The logarithms besides log, and the inverse hyperbolic functions, which are made of them.
#pragma once

#include <numbers>

#include "numeric/definitions/formula.h"

namespace warpsmith::numeric {
namespace formula {

// A number as 2^k (1 + f), where 1 + f is between sqrt(1/2) and sqrt(2).
template <typename P>
struct Parts {
  Float<P> k;
  Float<P> f;
};

template <typename P>
Parts<P> parts_of(Float<P> x) {
  const auto [k, f] = perform<elementary::PartsOf>(*x.p, x.value);
  return {{x.p, k}, {x.p, f}};
}

// `logarithm`, unless x is not positive and finite.
template <typename P>
Float<P> with_ends_of_log(Float<P> logarithm, Float<P> x) {
  return {x.p, perform<elementary::WithEndsOfLog>(*x.p, logarithm.value, x.value)};
}

// log(1 + f) - f, from the polynomials of log.
template <typename P>
Float<P> log_tail(Float<P> f) {
  if constexpr (elementary::kIsF32<P>) {
    return polynomial(Layout<P>::kLog, f) * f * f;
  } else {
    const Float<P> s = divide_moderate(f, f + 2);
    const Float<P> z = s * s;
    return fma(polynomial(Layout<P>::kLog, z), z, -f) * s;
  }
}

// log(1 + f) times a constant in two parts, plus a small addend.
template <typename P>
Float<P> scaled_log(Float<P> f, const std::array<Real<P>, 2>& factor, Float<P> addend) {
  const Float<P> small = fma(f, factor[1], addend);
  return fma(f, factor[0], fma(log_tail(f), factor[0], small));
}

// log(1 + x) + doublings * log(2).
template <typename P>
Float<P> log_of_one_plus(Float<P> x, Float<P> doublings) {
  const Float<P> sum = x + 1;
  const auto [k_value, f_value] = elementary::parts_of_normal(*x.p, sum.value, x.like(elementary::kLogBias<P>).value);
  const Float<P> f{x.p, f_value};
  Float<P> k{x.p, k_value};
  // What the sum lost, over the sum. So small a term needs only 1 - f for 1 / (1 + f).
  const Float<P> scale = power_of_two(-at_most(k, 60));
  const Float<P> lost = (x - (sum - 1)) * scale;
  k = k + doublings;
  const Float<P> small = fma(k, Layout<P>::kLn2Rest, fma(-lost, f, lost));
  const Float<P> tail = log_tail(f) + small;
  return with_ends_of_log(fma(k, Layout<P>::kLn2, f) + tail, sum);
}

// log(x) with about 10 more bits than a float has, for a positive and finite x. The low part is not normalised.
template <typename P>
Pair<P> precise_log(Float<P> x) {
  using F = Fitted<P>;
  const auto [k, f] = parts_of(x);
  // With s = f / (2 + f), log(1 + f) = 2 s + s^3 (2 / 3 + s^2 P(s^2)).
  const Pair<P> divisor = fast_two_sum(x.like(2), f);
  const Float<P> inverse = divide_moderate(1, divisor.high);
  const Float<P> s = f * inverse;
  const Float<P> minus_s = -s;
  const Float<P> s_low = fma(minus_s, divisor.low, fma(minus_s, divisor.high, f)) * inverse;
  const Pair<P> z = two_product(s, s);
  const Pair<P> cube = two_product(z.high, s);
  const Pair<P> factor =
      fast_two_sum(x.like(F::kTwoThirds[0]), fma(polynomial(F::kAtanh, z.high), z.high, F::kTwoThirds[1]));
  const Pair<P> term = two_product(cube.high, factor.high);
  const Pair<P> series = fast_two_sum(s + s, term.high);
  const Pair<P> total = fast_two_sum(k * F::kShortLn2[0], series.high);

  Float<P> low = fma(cube.high, factor.low, term.low);
  low = fma(fma(z.low, s, cube.low), factor.high, low);
  low = fma(fma(fma(z.high, 2, 2), z.high, 2), s_low, low);
  return {total.high, fma(k, F::kShortLn2[1], low + series.low + total.low)};
}

// Beyond this, asinh(a) and acosh(a) are log(2 a), and a * a might overflow.
inline constexpr float kHugeForHyperbola = 0x1p28F;

}  // namespace formula

struct Log2 : Formula<Log2> {
  static constexpr Cost kCost{.cpu = 30, .gpu = 32};
  static constexpr Ulps kError{.f32 = 1.07, .f64 = 0.87};
  template <typename P>
  static Float<P> of(Float<P> x) {
    const auto [k, f] = parts_of(x);
    return with_ends_of_log(scaled_log(f, formula::Fitted<P>::kLog2OfE, x.like(0)) + k, x);
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> x) {
    return p.approximate_log2(x);
  }
};

struct Log10 : Formula<Log10> {
  static constexpr Cost kCost{.cpu = 30, .gpu = 33};
  static constexpr Ulps kError{.f32 = 1.03, .f64 = 0.90};
  template <typename P>
  static Float<P> of(Float<P> x) {
    using F = formula::Fitted<P>;
    const auto [k, f] = parts_of(x);
    return with_ends_of_log(fma(k, F::kLog10Of2[0], scaled_log(f, F::kLog10OfE, k * F::kLog10Of2[1])), x);
  }
  template <FastProvider P>
  static Value<P> fast(P& p, Value<P> x) {
    return p.multiply(p.approximate_log2(x), p.constant(static_cast<float>(std::numbers::ln2 / std::numbers::ln10)));
  }
};

// log(1 + x), which stays accurate near 0.
struct Log1p : Formula<Log1p> {
  static constexpr Cost kCost{.cpu = 40, .gpu = 40};
  static constexpr Ulps kError{.f32 = 1.52, .f64 = 1.61};
  template <typename P>
  static Float<P> of(Float<P> x) {
    const Float<P> logarithm = log_of_one_plus(x, x.like(0));
    return select(equal(x, 0), x, logarithm);
  }
};

struct Asinh : Formula<Asinh> {
  static constexpr Cost kCost{.cpu = 60, .gpu = 76};
  static constexpr Ulps kError{.f32 = 2.06, .f64 = 2.08};
  template <typename P>
  static Float<P> of(Float<P> x) {
    const Float<P> a = abs(x);
    const Mask<P> is_huge = greater(a, formula::kHugeForHyperbola);
    const Float<P> moderate = fma(a, a / (sqrt(fma(a, a, 1)) + 1), a);
    const Float<P> excess = select(is_huge, a - 1, moderate);
    return times_sign_of(log_of_one_plus(excess, select(is_huge, x.like(1), 0)), x);
  }
};

struct Acosh : Formula<Acosh> {
  static constexpr Cost kCost{.cpu = 54, .gpu = 64};
  static constexpr Ulps kError{.f32 = 2.34, .f64 = 1.95};
  template <typename P>
  static Float<P> of(Float<P> x) {
    const Float<P> d = select(less(x, 1), formula::kNan<P>, x) - 1;
    const Mask<P> is_huge = greater(d, formula::kHugeForHyperbola);
    const Float<P> excess = select(is_huge, d, sqrt(fma(d, d, d + d)) + d);
    return log_of_one_plus(excess, select(is_huge, x.like(1), 0));
  }
};

struct Atanh : Formula<Atanh> {
  static constexpr Cost kCost{.cpu = 52, .gpu = 58};
  static constexpr Ulps kError{.f32 = 2.02, .f64 = 1.87};
  template <typename P>
  static Float<P> of(Float<P> x) {
    Float<P> a = abs(x);
    a = select(greater(a, 1), formula::kNan<P>, a);
    const Float<P> twice = a + a;
    return times_sign_of(log_of_one_plus(fma(twice, a / (1 - a), twice), x.like(0)) * 0.5, x);
  }
};

}  // namespace warpsmith::numeric
