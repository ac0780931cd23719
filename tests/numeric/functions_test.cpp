#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <vector>

#include "core/format.h"
#include "numeric/exact.h"
#include "numeric/scalar.h"

namespace warpsmith::numeric {
namespace {

using test::Exact;
using MpfrFunction = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

template <typename T>
constexpr test::BinaryFormat kFormatOf = sizeof(T) == 4 ? test::kBinary32 : test::kBinary64;

template <typename T, typename... Rest>
T applied(Op op, T first, Rest... rest) {
  return evaluate(op, std::array{Scalar::of(first), Scalar::of(rest)...}).template as<T>();
}

template <typename T>
bool is_same_number(T a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <typename T>
T any_bits(std::mt19937_64& random) {
  return Scalar{dtype_of<T>(), random()}.as<T>();
}

// The distance from the true value, in units of that value's last place. NaNs, infinities and exact zeros must match.
template <typename T>
double ulp_error(Op op, MpfrFunction function, T x) {
  constexpr test::BinaryFormat kFormat = kFormatOf<T>;
  const T actual = applied(op, x);
  Exact truth;
  const int direction = function(truth.get(), Exact(x).get(), MPFR_RNDN);
  const double nearest = test::rounded_to(kFormat, [&](mpfr_ptr to) { return mpfr_set(to, truth.get(), MPFR_RNDN); });
  if (!std::isfinite(nearest) || !std::isfinite(actual) || (mpfr_zero_p(truth.get()) && direction == 0)) {
    return is_same_number(actual, nearest) ? 0 : INFINITY;
  }
  const mpfr_exp_t lowest = 2 - kFormat.bias;
  const mpfr_exp_t exponent = mpfr_zero_p(truth.get()) ? lowest : std::max(mpfr_get_exp(truth.get()), lowest);
  mpfr_sub_d(truth.get(), truth.get(), actual, MPFR_RNDN);
  mpfr_mul_2si(truth.get(), truth.get(), kFormat.precision - exponent, MPFR_RNDN);
  return std::fabs(mpfr_get_d(truth.get(), MPFR_RNDN));
}

// Special values, and both sides of each place where a recipe changes course or a result overflows or underflows.
template <typename T>
std::vector<T> hard_inputs() {
  using Limits = std::numeric_limits<T>;
  const T ln2 = std::log(T{2});
  std::vector<T> points{
      0, Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN(), 0.75, 10, 20, 89, 105, 710, 746};
  for (const std::uint32_t bits : {0x3FFFFFFFU, 0x3FFC114AU, 0x406E9372U, 0x407FFFFEU}) {
    points.push_back(std::bit_cast<float>(bits));
  }
  for (int halves = 1; halves < 2 * (Limits::digits - Limits::min_exponent + 4); ++halves) {
    points.insert(points.end(), {halves / T{2}, halves * ln2 / 2, std::exp2(halves / T{2}), std::exp2(-halves / T{2})});
  }
  std::vector<T> inputs;
  for (const T point : points) {
    for (const T x : {std::nextafter(point, T{0}), point, std::nextafter(point, Limits::infinity())}) {
      inputs.insert(inputs.end(), {x, -x});
    }
  }
  return inputs;
}

struct Function {
  const char* name;
  Op op;
  MpfrFunction truth;
  double bound;
  double centre;    // Of the inputs at which it is least accurate.
  float worst_f32;  // The input with the largest error, found by exhaustive search.
};

template <typename T>
void expect_within_bound(const Function& function) {
  using Limits = std::numeric_limits<T>;
  constexpr int kSamples = 20'000;
  std::vector<T> inputs = hard_inputs<T>();
  inputs.push_back(function.worst_f32);
  std::mt19937_64 random(2);
  const auto between = [&](double low, double high) { return low + (high - low) * std::ldexp(random() >> 11, -53); };
  for (int i = 0; i < kSamples; ++i) {
    const double denormal_exponent = between(Limits::min_exponent - Limits::digits - 2, Limits::min_exponent);
    inputs.push_back(any_bits<T>(random));
    inputs.push_back(function.centre + between(-1, 1));
    inputs.push_back(std::ldexp(between(-1, 1), static_cast<int>(between(-30, 12))));
    inputs.push_back(function.op == Op::kExp2  ? denormal_exponent
                     : function.op == Op::kExp ? denormal_exponent * std::log(2.0)
                                               : std::exp2(denormal_exponent));
  }
  double worst = 0;
  for (const T x : inputs) {
    const double error = ulp_error(function.op, function.truth, x);
    ASSERT_LE(error, function.bound) << strf("at {:a}", x);
    worst = std::max(worst, error);
  }
  std::puts(strf("{} {}: at most {:.2f} ULP on {} inputs", name_of(dtype_of<T>()), function.name, worst, inputs.size())
                .c_str());
}

// MPFR's own gives +inf for -0, where recip(sqrt(x)) gives -inf.
int reciprocal_of_root(mpfr_ptr to, mpfr_srcptr x, mpfr_rnd_t rounding) {
  mpfr_sqrt(to, x, rounding);
  return mpfr_ui_div(to, 1, to, rounding);
}

class EachFunction : public testing::TestWithParam<Function> {};

INSTANTIATE_TEST_SUITE_P(, EachFunction,
                         testing::Values(Function{"exp2", Op::kExp2, mpfr_exp2, 2, 0, -0x1.f9fc6ap6F},
                                         Function{"exp", Op::kExp, mpfr_exp, 2, 0, -0x1.765026p2F},
                                         Function{"log", Op::kLog, mpfr_log, 2, 1, 0x1.9006d2p0F},
                                         Function{"tanh", Op::kTanh, mpfr_tanh, 2, 0.75, 0x1.afca84p-1F},
                                         Function{"rsqrt", Op::kRsqrt, reciprocal_of_root, 1.5, 3, 0x1.019566p0F}),
                         [](const auto& function) { return function.param.name; });

TEST_P(EachFunction, IsWithinItsBoundOfMpfrInF32) { expect_within_bound<float>(GetParam()); }
TEST_P(EachFunction, IsWithinItsBoundOfMpfrInF64) { expect_within_bound<double>(GetParam()); }

template <typename T>
class EachFloat : public testing::Test {};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(EachFloat, FloatTypes);

TYPED_TEST(EachFloat, WholePowersOfTwoAndTheFunctionsFixedPointsAreExact) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
    ASSERT_EQ(applied<T>(Op::kExp2, n), std::ldexp(T{1}, n));
  }
  EXPECT_EQ(applied<T>(Op::kExp, 0), 1);
  EXPECT_EQ(applied<T>(Op::kTanh, 25), 1);
  EXPECT_EQ(applied<T>(Op::kTanh, -Limits::infinity()), -1);
  EXPECT_EQ(applied<T>(Op::kTanh, Limits::denorm_min()), Limits::denorm_min());
}

TYPED_TEST(EachFloat, ArithmeticIsRoundedOnceAsInMpfr) {
  using T = TypeParam;
  std::mt19937_64 random(3);
  const std::vector<T> hard = hard_inputs<T>();
  const auto pick = [&] { return random() % 2 == 0 ? any_bits<T>(random) : hard[random() % hard.size()]; };
  for (std::size_t i = 0; i < 30'000; ++i) {
    const T a = i < hard.size() ? hard[i] : pick();
    const T b = pick();
    const T c = i % 2 == 0 ? pick() : -a * b;
    Exact x(a), y(b), z(c);
    const auto agrees = [&](T actual, auto function, auto... operands) {
      return is_same_number(
          actual, test::rounded_to(kFormatOf<T>, [&](mpfr_ptr to) { return function(to, operands..., MPFR_RNDN); }));
    };
    ASSERT_TRUE(agrees(applied(Op::kAdd, a, b), mpfr_add, x.get(), y.get())) << a << " " << b;
    ASSERT_TRUE(agrees(applied(Op::kSubtract, a, b), mpfr_sub, x.get(), y.get())) << a << " " << b;
    ASSERT_TRUE(agrees(applied(Op::kMultiply, a, b), mpfr_mul, x.get(), y.get())) << a << " " << b;
    ASSERT_TRUE(agrees(applied(Op::kDivide, a, b), mpfr_div, x.get(), y.get())) << a << " " << b;
    ASSERT_TRUE(agrees(applied(Op::kFma, a, b, c), mpfr_fma, x.get(), y.get(), z.get())) << a << " " << b << " " << c;
    ASSERT_TRUE(agrees(applied(Op::kRecip, a), mpfr_ui_div, 1, x.get())) << a;
    ASSERT_TRUE(agrees(applied(Op::kSqrt, a), mpfr_sqrt, x.get())) << a;
  }
}

}  // namespace
}  // namespace warpsmith::numeric
