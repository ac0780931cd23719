#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "core/format.h"
#include "harness.h"
#include "ops/samples.h"
#include "support/expect.h"

namespace warpsmith::kernels::harness {
namespace {

constexpr std::array kFactorTypes{DType::kF32, DType::kBF16, DType::kF16};

Tensor factor(const Shape& shape, DType dtype = DType::kF32) {
  return ops::ordinary_sample(dtype, shape, element_count(shape) + shape.front());
}

// The same shape, laid out by rows or by columns, perhaps with gaps, backwards, or off its alignment.
Tensor scattered_factor(std::mt19937_64& random, const Shape& shape) {
  const DType dtype = kFactorTypes[random() % 3];
  const std::uint64_t layout = random() % 6;
  Strides strides(shape.size());
  std::int64_t stride = layout == 3 ? 2 : 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = layout == 2 ? i : shape.size() - 1 - i;
    strides[axis] = stride;
    stride *= shape[axis];
  }
  std::int64_t offset = layout == 4 ? 1 : 0;
  if (layout == 5) {
    offset = shape.back() - 1;
    strides.back() = -1;
  }
  return ops::ordinary_sample(dtype, {stride + 1}, random()).restrided(shape, strides, offset);
}

Setting any_setting(std::mt19937_64& random) {
  Setting setting{
      .target = random() % kTargets, .run_time = static_cast<RunTime>(random() % 3), .wide = random() % 5 == 0};
  if (setting.wide && random() % 2 == 0) setting.grid = 1 + random() % 3;
  return setting;
}

std::int64_t one_of(std::mt19937_64& random, std::initializer_list<std::int64_t> sizes) {
  return sizes.begin()[random() % sizes.size()];
}

Tensor plain_matmul(const Tensor& a, const Tensor& b) {
  const std::int64_t depth = b.shape()[0];
  const std::int64_t columns = b.shape()[1];
  Tensor y = Tensor::zeros(DType::kF32, {a.shape()[0], columns});
  for (std::int64_t i = 0; i < y.size(); ++i) {
    for (std::int64_t first = 0; first < depth; first += 256) {
      float chain = 0;
      for (std::int64_t k = first; k < std::min(first + 256, depth); ++k) {
        chain =
            std::fma(a.values<float>()[i / columns * depth + k], b.values<float>()[k * columns + i % columns], chain);
      }
      y.values<float>()[i] += chain;
    }
  }
  return y;
}

TEST(Matmul, IsChainsOf256AddedInOrder) {
  for (const std::int64_t rows : {1, 5}) {
    for (const std::int64_t depth : {256, 257, 2400}) {  // The last takes one row's warps two rounds.
      const Tensor a = factor({rows, depth});
      const Tensor b = factor({depth, 37});
      const Tensor w = b.restrided({37, depth}, {1, 37}).row_major();
      const Tensor expected = plain_matmul(a, b);
      EXPECT_TRUE(test::has_bits_of(run("y = matmul(a, b)", {{"a", a}, {"b", b}}).outputs.at("y"), expected));
      EXPECT_TRUE(test::has_bits_of(run("y = linear(a, w)", {{"a", a}, {"w", w}}).outputs.at("y"), expected));
    }
  }
}

TEST(Matmul, HasTheReferenceBitsAtAwkwardSizesInAnyLayout) {
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t m = one_of(random, {2, 3, 17, 64, 65});
    const std::int64_t n = one_of(random, {1, 2, 15, 64, 67});
    const std::int64_t k = one_of(random, {1, 3, 16, 17, 255, 300});
    const Inputs inputs{{"a", scattered_factor(random, trial % 4 == 0 ? Shape{2, 1, m, k} : Shape{m, k})},
                        {"b", scattered_factor(random, trial % 8 == 0 ? Shape{3, k, n} : Shape{k, n})}};
    EXPECT_TRUE(matches_reference("y = matmul(a, b)", inputs, any_setting(random))) << "trial " << trial;
  }
}

TEST(Matmul, OfOneRowHasTheReferenceBitsAtAwkwardSizesInAnyLayout) {
  std::mt19937_64 random{2};
  for (int trial = 0; trial < 200; ++trial) {
    const std::int64_t n = one_of(random, {1, 2, 31, 32, 33, 70});
    const std::int64_t k = one_of(random, {1, 8, 31, 32, 64, 72, 256, 257, 576, 1064, 2312});
    const Shape weights = trial % 2 == 0 ? Shape{n, k} : trial % 8 == 1 ? Shape{3, k, n} : Shape{k, n};
    const Inputs inputs{{"x", scattered_factor(random, trial % 4 == 1 ? Shape{3, 1, k} : Shape{1, k})},
                        {"w", scattered_factor(random, weights)}};
    EXPECT_TRUE(
        matches_reference(trial % 2 == 0 ? "y = linear(x, w)" : "y = matmul(x, w)", inputs, any_setting(random)))
        << "trial " << trial;
  }
}

TEST(Matmul, OfOneRowReadsOutInWeights128BitsAtATime) {
  for (const DType dtype : kFactorTypes) {
    const Outcome outcome = run("y = linear(x, w)", {{"x", factor({1, 576})}, {"w", factor({40, 576}, dtype)}});
    EXPECT_EQ(count_instructions(outcome.kernels.at(0).kernel, "LDG.E.128"), 8);
  }
}

TEST(Matmul, TakesTheLargeTileForManyRowsAndColumns) {
  for (const std::int64_t depth : {3, 257}) {
    // Sixteen products share their factors and differ in nothing, so the reference need only do one.
    const Tensor a = factor({129, depth});
    const Tensor b = factor({depth, 130});
    const Tensor many = a.restrided({16, 129, depth}, {0, depth, 1});
    const Outcome outcome = run("y = matmul(a, b)", {{"a", many}, {"b", b}}, {.target = 3});
    EXPECT_EQ(count_instructions(outcome.kernels.at(0).kernel, "FFMA"), 8 * 8 * 8);
    const Tensor expected = plain_matmul(a, b).restrided({16, 129, 130}, {0, 130, 1}).row_major();
    EXPECT_TRUE(test::has_bits_of(outcome.outputs.at("y"), expected));
  }
}

TEST(Products, KeepInfinitiesNansAndSignedZerosOutOfTheirPadding) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const DType dtype = kFactorTypes[seed % 3];
    const std::int64_t rows = seed % 2 == 0 ? 1 : 9;
    const Inputs matrices{{"a", ops::awkward_sample(dtype, {rows, 3}, seed)},
                          {"b", ops::awkward_sample(dtype, {3, 70}, ~seed)}};
    EXPECT_TRUE(matches_reference("y = matmul(a, b)", matrices, {.target = seed}));
    const Inputs images{{"x", ops::awkward_sample(dtype, {1, 1, 5, 6}, seed)},
                        {"w", ops::awkward_sample(dtype, {9, 1, 2, 2}, ~seed)}};
    EXPECT_TRUE(matches_reference("y = conv2d(x, w, 1, 1)", images, {.target = seed}));
  }
}

TEST(Products, GivePlusZeroWhereTheChainUnderflowsToMinusZero) {
  for (const std::int64_t rows : {1, 2}) {
    const Tensor a = Tensor::from({rows, 32}, std::vector<float>(rows * 32, -1e-30F));
    const Tensor b = Tensor::from({32, 2}, std::vector<float>(64, 1e-30F));
    EXPECT_TRUE(test::has_bits_of(run("y = matmul(a, b)", {{"a", a}, {"b", b}}).outputs.at("y"),
                                  Tensor::zeros(DType::kF32, {rows, 2})));
  }
}

TEST(Products, FuseThePointwiseWorkThatFollows) {
  for (const std::int64_t rows : {1, 7}) {
    const Inputs inputs{{"x", factor({rows, 40})},
                        {"w", factor({50, 40}, DType::kBF16)},
                        {"bias", factor({50})},
                        {"scale", factor({rows, 1})},
                        {"h", factor({rows, 50})}};
    constexpr std::string_view kText = "let z = linear(x, w) + bias; y: bf16 = tanh(z) / scale; h = h + z";
    EXPECT_TRUE(matches_reference(kText, inputs, {.in_place = true}));
    EXPECT_EQ(run(kText, inputs).kernels.size(), 1U);
  }
  const Inputs inputs{{"x", factor({2, 3, 6, 7})}, {"w", factor({5, 3, 3, 3})}, {"bias", factor({5, 1, 1})}};
  EXPECT_TRUE(matches_reference("y = relu2(conv2d(x, w, 1, 1) + bias)", inputs));
  EXPECT_EQ(run("y = relu2(conv2d(x, w, 1, 1) + bias)", inputs).kernels.size(), 1U);
}

TEST(Products, FinishOneElementAtATimeIfFourDoNotFitTheRegisters) {
  std::string text = "let z = matmul(a, b)";
  for (int i = 1; i <= 80; ++i) text += strf("; y{} = z * {}", i, i);
  EXPECT_TRUE(matches_reference(text, {{"a", factor({3, 5})}, {"b", factor({5, 70})}}));
}

TEST(Convolution, HasTheReferenceBitsAtAwkwardSizesInAnyLayout) {
  std::mt19937_64 random{3};
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t channels = one_of(random, {1, 2, 7});
    const Shape weight{one_of(random, {1, 5, 66}), channels, one_of(random, {1, 2, 3}), one_of(random, {1, 3, 5})};
    const Shape image{one_of(random, {1, 3}), channels, one_of(random, {3, 4, 9}), one_of(random, {5, 8, 13})};
    const std::string text = strf("y = conv2d(x, w, {}, {})", one_of(random, {1, 1, 2, 3}), one_of(random, {0, 1, 4}));
    const Inputs inputs{{"x", scattered_factor(random, image)}, {"w", scattered_factor(random, weight)}};
    EXPECT_TRUE(matches_reference(text, inputs, any_setting(random))) << "trial " << trial;
  }
}

TEST(Convolution, OfAnEmptyImageMultipliesItsPadding) {
  const Tensor w = Tensor::from<float>({2, 1, 1, 1}, {3, std::numeric_limits<float>::infinity()});
  EXPECT_TRUE(matches_reference("y = conv2d(x, w, 1, 1)", {{"x", Tensor::zeros(DType::kF32, {1, 1, 0, 2})}, {"w", w}}));
}

TEST(Convolution, TakesTheLargestStrideAndPadding) {
  const Inputs inputs{{"x", factor({1, 1, 2, 2})}, {"w", factor({1, 1, 1, 1})}};
  EXPECT_TRUE(matches_reference("y = conv2d(x, w, 1048576, 1048576)", inputs));
}

}  // namespace
}  // namespace warpsmith::kernels::harness
