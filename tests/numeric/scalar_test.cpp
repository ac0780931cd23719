#include "numeric/scalar.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

namespace warpsmith::numeric {
namespace {

constexpr std::int32_t kLeastI32 = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t kMostI32 = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kLeastI64 = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMostI64 = std::numeric_limits<std::int64_t>::max();

template <typename... Operands>
Scalar result_of(Op op, Operands... operands) {
  return evaluate(op, std::array{Scalar::of(operands)...});
}

template <typename T>
Scalar reduced(Reduction reduction, const std::vector<T>& values) {
  std::vector<Scalar> row;
  row.reserve(values.size());
  for (const T value : values) row.push_back(Scalar::of(value));
  return reduce(reduction, dtype_of<T>(), row);
}

std::uint64_t stored_bits(DType type, Scalar value) {
  std::uint64_t bits = 0;
  store(type, value, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

TEST(Scalar, FmaDoesNotRoundThroughDouble) {
  EXPECT_EQ(result_of(Op::kFma, 1 + 0x1p-12F, 1 + 0x1p-12F, 0x1p-60F).bits, 0x3F801001);
}

TEST(Scalar, MinimumAndMaximumLetNanWinAndPutMinusZeroBelowZero) {
  for (const Op op : {Op::kMinimum, Op::kMaximum}) {
    EXPECT_TRUE(std::isnan(result_of(op, NAN, 1.0F).as<float>()));
    EXPECT_TRUE(std::isnan(result_of(op, 1.0F, NAN).as<float>()));
    const Scalar zero = Scalar::of(op == Op::kMinimum ? -0.0 : 0.0);
    EXPECT_EQ(result_of(op, 0.0, -0.0), zero);
    EXPECT_EQ(result_of(op, -0.0, 0.0), zero);
  }
  EXPECT_EQ(result_of(Op::kMinimum, -2.0F, 3.0F), Scalar::of(-2.0F));
  EXPECT_EQ(result_of(Op::kMaximum, -2, 3), Scalar::of(3));
}

TEST(Scalar, GateGivesPlusZeroUnlessItsFirstOperandIsPositiveOrNan) {
  EXPECT_EQ(result_of(Op::kGate, -0.0F, NAN), Scalar::of(0.0F));
  EXPECT_EQ(result_of(Op::kGate, -1.0F, -5.0F), Scalar::of(0.0F));
  EXPECT_EQ(result_of(Op::kGate, 0x1p-149F, -5.0F), Scalar::of(-5.0F));
  EXPECT_EQ(result_of(Op::kGate, NAN, -5.0F), Scalar::of(-5.0F));
}

TEST(Scalar, OnlyNotEqualIsTrueOfANan) {
  for (const Op op : {Op::kLess, Op::kLessEqual, Op::kGreater, Op::kGreaterEqual, Op::kEqual, Op::kNotEqual}) {
    EXPECT_EQ(result_of(op, NAN, NAN), Scalar::of(op == Op::kNotEqual));
  }
}

TEST(Scalar, IntegersWrap) {
  EXPECT_EQ(result_of(Op::kAdd, kMostI32, 1), Scalar::of(kLeastI32));
  EXPECT_EQ(result_of(Op::kNegate, kLeastI32), Scalar::of(kLeastI32));
  EXPECT_EQ(result_of(Op::kAbs, kLeastI64), Scalar::of(kLeastI64));
  EXPECT_EQ(result_of(Op::kSquare, 65537), Scalar::of(131073));
  EXPECT_EQ(result_of(Op::kToI32, (std::int64_t{1} << 32) + 1), Scalar::of(1));
  EXPECT_EQ(reduced<std::int32_t>(Reduction::kSum, {kMostI32, 2}), Scalar::of(kLeastI32 + 1));
}

TEST(Scalar, FloatToIntegerTruncatesAndSaturatesWithNanGivingZero) {
  EXPECT_EQ(result_of(Op::kToI32, -2.9F), Scalar::of(-2));
  EXPECT_EQ(result_of(Op::kToI32, 0x1p31F), Scalar::of(kMostI32));
  EXPECT_EQ(result_of(Op::kToI32, 2147483646.5), Scalar::of(kMostI32 - 1));
  EXPECT_EQ(result_of(Op::kToI32, -INFINITY), Scalar::of(kLeastI32));
  EXPECT_EQ(result_of(Op::kToI64, 0x1p63), Scalar::of(kMostI64));
  EXPECT_EQ(result_of(Op::kToI64, NAN), Scalar::of(std::int64_t{0}));
}

TEST(Scalar, ACastRoundsOnce) {
  // Through f64 the last 1 would be lost, leaving a tie that goes down.
  const std::int64_t above_a_tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1;
  EXPECT_EQ(result_of(Op::kToF32, above_a_tie), Scalar::of(0x1.000002p60F));
  EXPECT_EQ(result_of(Op::kRoundBF16, 1 + 0x1p-8 + 0x1p-40), Scalar::of(1 + 0x1p-7));
  EXPECT_EQ(result_of(Op::kToF64, true), Scalar::of(1.0));
}

TEST(Scalar, StoringMakesANanCanonical) {
  EXPECT_EQ(stored_bits(DType::kF32, {DType::kF32, 0xFFC00001}), 0x7FFFFFFF);
  EXPECT_EQ(stored_bits(DType::kF64, {DType::kF64, ~std::uint64_t{0}}), 0x7FF8'0000'0000'0000);
  EXPECT_EQ(stored_bits(DType::kF16, {DType::kF32, 0x7F800001}), 0x7FFF);
  EXPECT_EQ(stored_bits(DType::kBF16, {DType::kF32, 0x3F818000}), 0x3F82);
}

TEST(Scalar, LoadingWidensHalvesAndTakesAnyByteButZeroAsTrue) {
  const std::array bytes{std::byte{0x02}, std::byte{0x00}, std::byte{0xC0}};
  EXPECT_EQ(load(DType::kBool, &bytes[0]), Scalar::of(true));
  EXPECT_EQ(load(DType::kBool, &bytes[1]), Scalar::of(false));
  EXPECT_EQ(load(DType::kBF16, &bytes[1]), Scalar::of(-2.0F));
  EXPECT_EQ(load(DType::kF16, &bytes[0]), Scalar::of(0x1p-23F));
}

// A warp, lane by lane: each adds the value of the lane whose number differs from its own in one bit.
float warp_sum(std::vector<float> lanes) {
  lanes.resize(32);
  for (int bit = 16; bit > 0; bit /= 2) {
    const std::vector<float> before = lanes;
    for (int lane = 0; lane < 32; ++lane) lanes[lane] += before[lane ^ bit];
  }
  return lanes[0];
}

float block_sum(std::vector<float> values) {
  std::vector<float> parts;
  const std::size_t span = values.size() > 1024 ? 1024 : 32;
  values.resize((values.size() + span - 1) / span * span);
  for (std::size_t first = 0; first < values.size(); first += span) {
    const std::vector<float> part(values.data() + first, values.data() + first + span);
    parts.push_back(span == 32 ? warp_sum(part) : block_sum(part));
  }
  return span == 32 ? warp_sum(parts) : block_sum(parts);
}

TEST(Sum, IsTheButterflyOfWarpsAppliedRecursively) {
  std::mt19937 random(4);
  for (const int width : {1, 31, 32, 33, 64, 256, 1023, 1024, 1025, 40'000, (1 << 20) + 1030}) {
    std::vector<float> row(width);
    for (float& value : row) value = static_cast<float>(static_cast<std::int32_t>(random())) / 3;
    EXPECT_EQ(reduced(Reduction::kSum, row), Scalar::of(block_sum(row))) << width;
  }
}

TEST(Sum, OfMinusZerosIsMinusZeroOnlyWithNoPadding) {
  EXPECT_EQ(reduced(Reduction::kSum, std::vector<float>(1024, -0.0F)), Scalar::of(-0.0F));
  for (const int width : {0, 1, 32, 1023, 2048}) {
    EXPECT_EQ(reduced(Reduction::kSum, std::vector<float>(width, -0.0F)), Scalar::of(0.0F)) << width;
  }
}

TEST(Extremes, LetNanWinAndAcceptARowOfInfinities) {
  EXPECT_TRUE(std::isnan(reduced<float>(Reduction::kMax, {1, NAN, 5}).as<float>()));
  EXPECT_EQ(reduced<float>(Reduction::kMax, {-INFINITY, -INFINITY}), Scalar::of(-INFINITY));
  EXPECT_EQ(reduced<std::int32_t>(Reduction::kMin, {3, -7, 5}), Scalar::of(-7));
}

}  // namespace
}  // namespace warpsmith::numeric
