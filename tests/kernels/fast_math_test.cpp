// What fast math contracts and regroups. tests/python/test_fast_math.py holds its results to NumPy's in f64.
#include <cmath>
#include <random>

#include "harness.h"
#include "samples.h"

namespace warpsmith::kernels::harness {
namespace {

// Nothing in these tests rounds when it is given these, so every order and contraction has the reference's bits.
Tensor small_integers(const Shape& shape, std::uint64_t seed) {
  Tensor tensor = ordinary(DType::kF32, shape, seed);
  for (float& value : tensor.values<float>()) value = 1 + std::floor(std::abs(value));
  return tensor;
}

int count_fast(std::string_view text, std::string_view instruction) {
  const Inputs inputs{{"x", small_integers({4, 128}, 1)}, {"z", small_integers({4, 128}, 2)}};
  return count_instructions(run(text, inputs, {.math = Math::kFast}).kernels.at(0).kernel, instruction);
}

TEST(FastMath, ContractsAProductWithTheRightSigns) {
  const Inputs inputs{{"x", small_integers({1100}, 1)}, {"z", small_integers({1100}, 2)}};
  std::size_t target = 0;
  for (const std::string_view text : {"y = x * z + x", "y = x + square(z)", "y = x * z - 100", "y = 100 - x * z",
                                      "y = x * 8 - z / 4 + 1", "y = 30 - -x * -z"}) {
    EXPECT_GT(count_fast(text, "FFMA"), 0) << text;
    EXPECT_TRUE(matches_reference(text, inputs, {.target = target++, .math = Math::kFast}));
  }
}

TEST(FastMath, LeavesAProductThatHasAnotherUser) {
  EXPECT_EQ(count_fast("p = x * z; y = p + x", "FFMA"), 0);
  EXPECT_EQ(count_fast("let p = x * z; y = p - max(p)", "FFMA"), 0);
}

TEST(FastMath, TheGreatestProductLessTheMaximumIsZeroAcrossKernels) {
  const Inputs inputs{{"x", ordinary(DType::kF32, {2, 3000})}};
  EXPECT_TRUE(
      matches_reference("let p = x * 1.7e30; y = p - max(p)", inputs, {.math = Math::kFast, .widest_row = 1024}));
}

TEST(FastMath, DividesByAConstantWithAMultiplicationAlone) {
  EXPECT_EQ(count_fast("y = x / 3", "MUFU"), 0);
  EXPECT_EQ(count_fast("y = x / 3", "FADD"), 0);
}

TEST(FastMath, SumsARowWithAShuffleForEachBitOfTheLane) {
  EXPECT_EQ(count_fast("y = sum(x * z)", "SHFL"), 4);  // 16 lanes share a row.
}

TEST(FastMath, SumsEveryElementOnceInSeededShapesAndSettings) {
  constexpr std::array<std::string_view, 5> kPrograms{
      "s = sum(x); q = sum(x * w); high = max(x)", "y = (x * 16 + sum(square(x))) * w + w",
      "s = sum(x, axis=0); q = sum(square(x), axis=0)", "y = x + sum(x * w, axis=0)",
      "h = x + w; y = h + sum(h * (max(h) + 1))"};
  std::mt19937_64 random{6};
  for (std::size_t trial = 0; trial < 100; ++trial) {
    const std::uint64_t longest = 4U << random() % 11;
    const auto units = static_cast<std::int64_t>(1 + random() % longest);
    const std::int64_t length = units << random() % 3;
    const std::string_view text = kPrograms[trial % kPrograms.size()];
    const Shape shape = text.find("axis") == std::string_view::npos ? Shape{3, length} : Shape{length, 9};
    const Tensor x = small_integers(shape, trial);
    const Inputs inputs{{"x", random() % 4 == 0 ? unaligned(x) : x}, {"w", small_integers({shape[1]}, trial + 1)}};
    const Setting setting{.target = random(),
                          .math = Math::kFast,
                          .run_time = static_cast<RunTime>(random() % 3),
                          .wide = random() % 4 == 0,
                          .widest_row = random() % 4 == 0 ? kSumTile : ops::kMaxRowWidth};
    EXPECT_TRUE(matches_reference(text, inputs, setting)) << "trial " << trial;
  }
}

TEST(FastMath, KeepsTheOrderAndTheRoundingsOfF64) {
  const Inputs inputs{{"x", ordinary(DType::kF64, {3, 700})}, {"z", ordinary(DType::kF64, {3, 700}, 2)}};
  EXPECT_TRUE(matches_reference("y = sum(x * z) + x * x - z / 3", inputs, {.math = Math::kFast}));
}

}  // namespace
}  // namespace warpsmith::kernels::harness
