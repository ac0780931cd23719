#include "numeric/half.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "numeric/exact.h"

namespace warpsmith::numeric {
namespace {

struct HalfType {
  const char* name;
  test::BinaryFormat format;
  std::uint16_t (*from_f32)(float);
  std::uint16_t (*from_f64)(double);
  float (*widen)(std::uint16_t);

  int infinity() const { return (2 * format.bias + 1) << (format.precision - 1); }

  // IEEE 754's formula. It runs on past the largest finite value, which gives the boundary of overflow.
  double value_of(int magnitude) const {
    const int unit = 1 << (format.precision - 1);
    const int field = magnitude / unit;
    return std::ldexp(magnitude % unit + (field > 0 ? unit : 0),
                      std::max(field, 1) - format.bias - format.precision + 1);
  }

  testing::AssertionResult rounds_as_mpfr(double x, std::uint16_t actual) const {
    const double expected = test::rounded_to(format, [&](mpfr_ptr to) { return mpfr_set_d(to, x, MPFR_RNDN); });
    if (widen(actual) == expected && std::signbit(widen(actual)) == std::signbit(x)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << x << " gave bits " << actual << ", not the value " << expected;
  }
};

class EachHalf : public testing::TestWithParam<HalfType> {};

INSTANTIATE_TEST_SUITE_P(, EachHalf,
                         testing::Values(HalfType{"bf16", test::kBinaryBF16, to_bf16, to_bf16, from_bf16},
                                         HalfType{"f16", test::kBinary16, to_f16, to_f16, from_f16}),
                         [](const auto& type) { return type.param.name; });

TEST_P(EachHalf, EveryBitPatternWidensToItsValue) {
  const HalfType& half = GetParam();
  for (int bits = 0; bits <= 0xFFFF; ++bits) {
    const int magnitude = bits & 0x7FFF;
    const float wide = half.widen(bits);
    ASSERT_EQ(std::signbit(wide), bits != magnitude) << bits;
    ASSERT_EQ(std::isnan(wide), magnitude > half.infinity()) << bits;
    ASSERT_EQ(std::isinf(wide), magnitude == half.infinity()) << bits;
    ASSERT_TRUE(magnitude >= half.infinity() || std::fabs(wide) == half.value_of(magnitude)) << bits;
  }
}

// A double just beside a tie would land on it, and go the wrong way, if it were rounded to f32 first.
TEST_P(EachHalf, EveryValueAndEveryTieAndTheirNeighboursRoundAsInMpfr) {
  const HalfType& half = GetParam();
  for (int magnitude = 0; magnitude < half.infinity(); ++magnitude) {
    const double value = half.value_of(magnitude);
    const double tie = (value + half.value_of(magnitude + 1)) / 2;
    for (const double point : {value, -value, tie, -tie}) {
      const auto single = static_cast<float>(point);
      for (const double x : {std::nextafter(point, -INFINITY), point, std::nextafter(point, INFINITY)}) {
        ASSERT_TRUE(half.rounds_as_mpfr(x, half.from_f64(x)));
      }
      for (const float x : {std::nextafter(single, -INFINITY), single, std::nextafter(single, INFINITY)}) {
        ASSERT_TRUE(half.rounds_as_mpfr(x, half.from_f32(x)));
      }
    }
  }
}

TEST_P(EachHalf, RandomBitsRoundAsInMpfr) {
  const HalfType& half = GetParam();
  std::mt19937_64 random(1);
  for (int i = 0; i < 100'000; ++i) {
    const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    const auto wide = std::bit_cast<double>(random());
    ASSERT_TRUE(std::isnan(single) || half.rounds_as_mpfr(single, half.from_f32(single)));
    ASSERT_TRUE(std::isnan(wide) || half.rounds_as_mpfr(wide, half.from_f64(wide)));
  }
}

TEST_P(EachHalf, InfinityStaysAndAnyNanBecomesTheCanonicalOne) {
  const HalfType& half = GetParam();
  EXPECT_EQ(half.from_f32(INFINITY), half.infinity());
  EXPECT_EQ(half.from_f64(-std::numeric_limits<double>::infinity()), 0x8000 | half.infinity());
  for (const std::uint32_t bits : {0x7FFF8C22U, 0x7F800001U, 0x7FFFFFFFU, 0xFFC00000U, 0xFFFFFFFFU}) {
    EXPECT_EQ(half.from_f32(std::bit_cast<float>(bits)), 0x7FFF);
  }
  EXPECT_EQ(half.from_f64(std::bit_cast<double>(0xFFF0'0000'0000'0001)), 0x7FFF);
}

}  // namespace
}  // namespace warpsmith::numeric
