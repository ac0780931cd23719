#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "factors.h"
#include "kernels/products/tile.h"
#include "numeric/scalar.h"
#include "sass/codegen/ptx/ptx.h"
#include "sass/cubin/cubin.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::kernels::harness {
namespace {

constexpr std::array kHalfTypes{DType::kBF16, DType::kF16};

// The elements of the first matrix, by rows.
std::vector<double> first_matrix(const Tensor& tensor) {
  const Tensor dense = tensor.row_major();
  std::vector<double> values(tensor.shape().back() * tensor.shape().end()[-2]);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = numeric::load(dense.dtype(), dense.data() + i * size_of(dense.dtype())).as<float>();
  }
  return values;
}

// The bound of docs/reference/numerics.md, around the product in f64.
testing::AssertionResult is_near_product(const Tensor& found, const Tensor& a, const Tensor& b) {
  const std::int64_t depth = a.shape().back();
  const std::int64_t columns = b.shape().back();
  const std::vector<double> x = first_matrix(a);
  const std::vector<double> w = first_matrix(b);
  const std::vector<double> y = first_matrix(found);
  for (std::int64_t i = 0; i < std::ssize(y); ++i) {
    double sum = 0;
    double magnitude = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      const double term = x[i / columns * depth + k] * w[k * columns + i % columns];
      sum += term;
      magnitude += std::abs(term);
    }
    if (!(std::abs(y[i] - sum) <= magnitude * static_cast<double>(depth) * 0x1p-22)) {
      return testing::AssertionFailure() << "element " << i << " is " << y[i] << ", and not " << sum;
    }
  }
  return testing::AssertionSuccess();
}

// Every order of summing such numbers is exact, so the reference's bits are the only right ones.
Tensor whole_numbers(const Tensor& tensor) {
  const std::span<std::byte> bytes = tensor.footprint();
  std::mt19937 random{static_cast<std::uint32_t>(bytes.size())};
  for (std::size_t at = 0; at < bytes.size(); at += size_of(tensor.dtype())) {
    numeric::store(tensor.dtype(), Scalar::of(static_cast<float>(random() % 15) - 7), &bytes[at]);
  }
  return tensor;
}

Setting fast(Setting setting = {}) {
  setting.math = Math::kFast;
  return setting;
}

int count_in_product(std::string_view part, const Tensor& a, const Tensor& b, const Setting& setting = fast()) {
  return count_instructions(run("y = matmul(a, b)", {{"a", a}, {"b", b}}, setting).kernels.at(0).kernel, part);
}

TEST(TensorMatmul, IsForFastMathOnManyRowsOfOneHalfType) {
  const Tensor a = factor({2, 32}, DType::kBF16);
  const Tensor b = factor({32, 8}, DType::kBF16);
  for (const std::string_view part :
       {"HMMA.16816.F32.BF16", "LDSM.16.M88.4", "LDSM.16.MT88.4", "LDGSTS", "DEPBAR.LE"}) {
    EXPECT_GT(count_in_product(part, a, b), 0) << part;
  }
  EXPECT_EQ(count_in_product("FFMA", a, b), 0);
  EXPECT_EQ(count_in_product("HMMA", a, b, {}), 0);
  EXPECT_EQ(count_in_product("HMMA", factor({1, 32}, DType::kBF16), b), 0);
  EXPECT_EQ(count_in_product("HMMA", factor({2, 32}, DType::kF16), b), 0);
  EXPECT_EQ(count_in_product("HMMA", factor({2, 32}), factor({32, 8})), 0);
}

TEST(TensorMatmul, IsWithinItsBoundOfTheProductInF64) {
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 48; ++trial) {
    const std::int64_t k = one_of(random, {8, 32, 40, 104, 160, 520});
    const Tensor a = factor({one_of(random, {8, 64, 72}), k}, kHalfTypes[trial % 2]);
    const Tensor b = factor({k, one_of(random, {8, 64, 88})}, kHalfTypes[trial % 2]);
    const Inputs inputs{{"a", trial / 2 % 2 == 0 ? a : by_columns(a)}, {"b", trial / 4 % 2 == 0 ? b : by_columns(b)}};
    const Outcome outcome = run("y = matmul(a, b)", inputs, fast(any_setting(random)));
    EXPECT_TRUE(is_near_product(outcome.outputs.at("y"), a, b)) << "trial " << trial;
  }
}

TEST(TensorMatmul, IsExactOnWholeNumbersAtAwkwardSizesInAnyLayout) {
  std::mt19937_64 random{2};
  for (int trial = 0; trial < 80; ++trial) {
    const std::int64_t m = one_of(random, {2, 3, 16, 64, 65});
    const std::int64_t n = one_of(random, {1, 2, 15, 24, 64, 67});
    const std::int64_t k = one_of(random, {1, 3, 16, 33, 64, 136, 141});
    const DType dtype = kHalfTypes[random() % 2];
    const Tensor a = scattered_factor(random, trial % 4 == 0 ? Shape{2, 1, m, k} : Shape{m, k}, dtype);
    const Tensor b = scattered_factor(random, trial % 8 == 0 ? Shape{3, k, n} : Shape{k, n}, dtype);
    EXPECT_TRUE(matches_reference("y = matmul(a, b)", {{"a", whole_numbers(a)}, {"b", whole_numbers(b)}},
                                  fast(any_setting(random))))
        << "trial " << trial;
  }
}

// Only the first matrix's blocks are launched.
TEST(TensorMatmul, TakesTheLargeTileForManyRowsAndColumns) {
  for (std::size_t trial = 0; trial < 8; ++trial) {
    const std::int64_t side = trial < 4 ? 136 : 131;
    const std::int64_t depth = trial < 6 ? 136 : 37;
    const Tensor a = factor({side, depth}, kHalfTypes[trial % 2]);
    const Tensor b = factor({depth, side}, kHalfTypes[trial % 2]);
    const Inputs inputs{{"a", repeated(trial % 4 < 2 ? a : by_columns(a), 32)},
                        {"b", trial % 2 == 0 ? b : by_columns(b)}};
    const Outcome outcome = run("y = matmul(a, b)", inputs, fast({.target = trial, .grid = 4}));
    ASSERT_EQ(outcome.kernels.at(0).partition.block, tile_block(kLargeTile));
    EXPECT_TRUE(is_near_product(outcome.outputs.at("y"), a, b)) << "trial " << trial;
  }
}

TEST(TensorMatmul, KeepsInfinitiesAndNansOutOfItsPadding) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    // What lies beside each view is not a number.
    const DType dtype = kHalfTypes[seed % 2];
    const std::int64_t depth = seed < 4 ? 40 : 37;
    const auto framed = [&](std::int64_t rows, std::int64_t columns) {
      const Tensor whole = Tensor::zeros(dtype, {80, 80});
      std::ranges::fill(whole.bytes(), std::byte{0xFF});
      for (std::int64_t row = 0; row < rows; ++row) whole_numbers(whole.restrided({columns}, {1}, row * 80));
      return whole.restrided({rows, columns}, {80, 1});
    };
    EXPECT_TRUE(matches_reference("y = matmul(a, b)", {{"a", framed(9, depth)}, {"b", framed(depth, 24)}},
                                  fast({.target = seed, .run_time = static_cast<RunTime>(seed % 3)})));
  }
}

TEST(TensorMatmul, FusesThePointwiseWorkThatFollowsAndStoresWholeSectors) {
  const Inputs inputs{{"x", whole_numbers(factor({70, 64}, DType::kBF16))},
                      {"w", whole_numbers(factor({128, 64}, DType::kBF16))},
                      {"bias", factor({128})},
                      {"h", factor({70, 128})}};
  constexpr std::string_view kText = "let z = linear(x, w) + bias; y: bf16 = relu2(z); h = h + z";
  EXPECT_TRUE(matches_reference(kText, inputs, fast({.in_place = true})));
  const Outcome outcome = run(kText, inputs, fast({.profile = true}));
  ASSERT_EQ(outcome.kernels.size(), 1U);
  EXPECT_EQ(outcome.profiles[0].stored.requested, 70U * 128 * (2 + 4) / 32);
}

// Turing's PTX is compiled for a later GPU, whose code the emulator can run.
TEST(TensorMatmul, IsRightThroughPtxasAndFallsBackForTuring) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::size_t trial = 0;
  for (const std::string_view name : {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"}) {
    Setting setting = fast({.run_time = RunTime::kEverything});
    setting.compile = [&](const ops::Loop& loop) {
      const sass::PtxTarget target = sass::ptx_target_named(name);
      const LoopProgram recorded = record_loop(loop, target, "product");
      const std::string ptx = codegen::write_ptx(target, recorded.program);
      EXPECT_EQ(ptx.find("mma.sync") == std::string::npos, name == "sm_75");
      const auto cubin = test::assemble_ptx(ptx, target.model->name, test::Tool::kPtxas13);
      return LoopKernel{sass::read_kernel(cubin, "product"), recorded.partition};
    };
    const std::int64_t depth = ++trial % 4 == 0 ? 101 : 168;
    const Tensor a = factor({72, depth}, kHalfTypes[trial % 2]);
    const Tensor b = factor({depth, 40}, kHalfTypes[trial % 2]);
    const Outcome outcome = run("y = matmul(a, b)", {{"a", a}, {"b", trial % 3 == 0 ? by_columns(b) : b}}, setting);
    EXPECT_TRUE(is_near_product(outcome.outputs.at("y"), a, b)) << name;
  }
}

}  // namespace
}  // namespace warpsmith::kernels::harness
