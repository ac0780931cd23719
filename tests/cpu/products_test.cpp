#include <array>
#include <cmath>
#include <random>

#include "cpu/each_width.h"

namespace warpsmith {
namespace {

using Products = test::EachWidth;
INSTANTIATE_TEST_SUITE_P(, Products, test::every_width(), test::width_name);

constexpr std::array kProductTypes{DType::kF32, DType::kBF16, DType::kF16};

TEST_P(Products, MatmulIsFmaChainsOf256AddedInOrder) {
  for (const std::int64_t m : {1, 14}) {
    constexpr std::int64_t kDepth = 601;
    constexpr std::int64_t kColumns = 70;
    const Tensor a = ordinary({m, kDepth});
    const Tensor b = ordinary({kDepth, kColumns});
    const std::span<float> left = a.values<float>();
    const std::span<float> right = b.values<float>();
    std::vector<float> expected(m * kColumns);
    for (std::int64_t i = 0; i < m * kColumns; ++i) {
      for (std::int64_t first = 0; first < kDepth; first += 256) {
        float chain = 0;
        for (std::int64_t k = first; k < std::min(first + 256, kDepth); ++k) {
          chain = std::fma(left[i / kColumns * kDepth + k], right[k * kColumns + i % kColumns], chain);
        }
        expected[i] += chain;
      }
    }
    const Tensors outputs = Program{"y = matmul(a, b)"}.run({{"a", a}, {"b", b}}, {.device = device()});
    EXPECT_TRUE(test::has_bits_of(outputs.at("y"), Tensor::from({m, kColumns}, expected)));
  }
}

TEST_P(Products, AwkwardSizesAgreeInEveryStorageTypePackedOrNot) {
  const std::vector<std::array<std::int64_t, 3>> sizes{{1, 1, 1},     {1, 300, 161}, {1, 64, 2400},
                                                       {3, 530, 64},  {4, 17, 33},   {13, 257, 31},
                                                       {5, 270, 140}, {110, 9, 550}, {1100, 3, 5}};
  for (const auto& size : sizes) {
    const auto [m, k, n] = size;
    for (const DType type : kProductTypes) {
      const Tensor b = ordinary({k, n}, type);
      const Tensor w = ordinary({n, k}, type);
      const Inputs inputs{
          {"a", ordinary({m, k}, type)}, {"b", b}, {"w", w}, {"packed_b", constant(b)}, {"packed_w", constant(w)},
          {"bias", ordinary({n})}};
      EXPECT_TRUE(agrees(
          "y = matmul(a, b); z: bf16 = relu2(linear(a, w) + bias); p = matmul(a, packed_b); q = linear(a, packed_w)",
          inputs))
          << m << " " << k << " " << n << " " << name_of(type);
    }
  }
}

TEST_P(Products, SpecialValuesPassThroughAsInTheReference) {
  for (const std::int64_t m : {1, 20}) {
    for (const DType type : kProductTypes) {
      const Inputs inputs{{"a", awkward({9, m, 2}, type)},
                          {"b", awkward({9, 2, 40}, type)},
                          {"x", ordinary({m, 16})},
                          {"w", awkward({200, 16}, type)}};
      EXPECT_TRUE(agrees("y = matmul(a, b); z = linear(x, w); zero = matmul(x * 0, -abs(transpose(x, 0, 1)))", inputs));
    }
  }
}

TEST_P(Products, BatchesBroadcastAndOperandsMayHaveAnyStrides) {
  const Tensor memory = ordinary({40'000});
  for (const std::int64_t m : {1, 2, 9}) {
    for (const Tensor& a :
         {ordinary({2, 3, m, 40}), ordinary({m, 40}), memory.restrided({3, m, 40}, {1, 7, -90}, 5000)}) {
      for (const Tensor& b :
           {ordinary({2, 1, 40, 35}), ordinary({3, 40, 35}), memory.restrided({40, 70}, {-3, 500}, 200),
            memory.restrided({40, 64}, {0, 1}), memory.restrided({40, 64}, {1, -40}, 3000)}) {
        EXPECT_TRUE(agrees("y = matmul(a, b) * r", {{"a", a}, {"b", b}, {"r", ordinary({m, 1})}}));
      }
    }
  }
}

TEST_P(Products, RandomSizesAgreeWhicheverOperandIsTransposed) {
  std::mt19937 random(11);
  const auto up_to = [&](int most) -> std::int64_t { return random() % most + 1; };
  for (int trial = 0; trial < 24; ++trial) {
    const std::int64_t m = up_to(trial % 2 == 0 ? 3 : 70);
    const std::int64_t k = up_to(300);
    const std::int64_t n = up_to(trial % 2 == 0 ? 400 : 80);
    const DType type = kProductTypes[trial % 3];
    const Inputs inputs{{"a", ordinary({m, k}, type)},
                        {"at", ordinary({k, m}, type)},
                        {"b", ordinary({k, n}, type)},
                        {"w", constant(ordinary({n, k}, type))},
                        {"bt", ordinary({n, k}, type)}};
    EXPECT_TRUE(
        agrees("y = linear(a, w); z = matmul(transpose(at, 0, 1), b); v = -linear(transpose(at, 0, 1), bt)", inputs))
        << m << " " << k << " " << n << " " << name_of(type);
  }
}

TEST_P(Products, AMatrixTimesAColumnAgreesInAnyBatchAndOrder) {
  for (const Shape& a : {Shape{70, 1300}, Shape{2, 33, 9}, Shape{2, 1, 40, 17}, Shape{2500, 3}}) {
    const std::int64_t k = a.back();
    for (const Shape& b : {Shape{k, 1}, Shape{2, k, 1}, Shape{5, 1, 1, k, 1}}) {
      const Inputs inputs{
          {"a", ordinary(a, kProductTypes[k % 3])}, {"b", ordinary(b)}, {"r", ordinary({a[a.size() - 2], 1})}};
      EXPECT_TRUE(agrees("y = matmul(a, b); z = matmul(a, -b) * r", inputs)) << join(a) << " by " << join(b);
    }
  }
  EXPECT_TRUE(
      agrees("y = matmul(transpose(a, 0, 1), b)", {{"a", awkward({5, 200})}, {"b", constant(awkward({5, 1}))}}));
}

TEST_P(Products, AProductStoredInPartOfAnOutputLeavesTheRestAlone) {
  const Inputs inputs{{"a", ordinary({13, 300})}, {"b", ordinary({300, 37})}, {"y", ordinary({15, 50})}};
  EXPECT_TRUE(agrees("y[1:14, 5:42] = matmul(a, b)", inputs));
  EXPECT_TRUE(agrees("y[:13, :37] = y[:13, :37] + matmul(a, b)", inputs));
}

TEST_P(Products, AChainThatUnderflowsToMinusZeroIsAddedToPlusZero) {
  for (const std::int64_t m : {1, 12}) {
    const Tensor b = Tensor::from({1, 64}, std::vector(64, -1e-30F));
    const Inputs inputs{{"a", Tensor::from({m, 1}, std::vector(m, 1e-30F))}, {"b", b}, {"packed", constant(b)}};
    const Program program{"y = matmul(a, b); z = matmul(a, packed)"};
    for (const auto& [name, tensor] : program.run(inputs, {.device = device()})) {
      EXPECT_TRUE(test::has_bits_of(tensor, Tensor::zeros(DType::kF32, {m, 64}))) << name;
    }
  }
}

TEST_P(Products, EachMethodAgreesInF64AndIntegers) {
  const std::vector<std::array<std::int64_t, 3>> sizes{{13, 261, 37}, {2, 261, 101}, {1, 13, 70}, {15, 7, 3},
                                                       {15, 9, 43},   {1, 4355, 1},  {3, 4100, 5}};
  for (const auto& size : sizes) {
    const auto [m, k, n] = size;
    for (const DType type : {DType::kF64, DType::kI32, DType::kI64}) {
      const Inputs inputs{{"a", ordinary({m, k}, type)}, {"b", ordinary({k, n}, type)}, {"w", ordinary({n, k}, type)}};
      EXPECT_TRUE(agrees("y = matmul(a, b); z = -linear(a, w)", inputs)) << join(size) << " " << name_of(type);
    }
  }
}

TEST_P(Products, EveryRegisterTileAgrees) {
  for (std::int64_t m = 9; m <= 15; ++m) {
    for (const std::int64_t n : Shape{48, 81, 96 + m, 128 + m}) {
      const Inputs inputs{{"a", ordinary({m, 19})}, {"b", ordinary({19, n})}, {"w", ordinary({n, 19})}};
      EXPECT_TRUE(agrees("y = matmul(a, b); z = linear(a, w); v = matmul(a[8:], b)", inputs, {1})) << m << " " << n;
    }
  }
}

TEST_P(Products, AFewRowsShareOneReadingOfTheRightOperand) {
  for (std::int64_t m = 2; m <= 8; ++m) {
    const DType type = m == 7 ? DType::kF64 : kProductTypes[m % 3];
    const Inputs inputs{{"a", ordinary({m, 270}, type)}, {"w", ordinary({139, 270}, type)}};
    EXPECT_TRUE(agrees("y = linear(a, w)", inputs, {1})) << m;
  }
  const Inputs inputs{{"a", ordinary({5, 260})}, {"b", ordinary({260, 801}, DType::kBF16)}};
  EXPECT_TRUE(agrees("y = matmul(a, b)", inputs, {1}));
}

TEST_P(Products, AProductThatIsComputedTransposedAgrees) {
  const Inputs inputs{{"x", ordinary({2, 15, 300})}, {"w", ordinary({230, 300})}, {"r", ordinary({2, 15, 230})}};
  EXPECT_TRUE(agrees("y = linear(x, w[:224]); z = linear(x, w) + r", inputs));
  EXPECT_TRUE(agrees("y = linear(x, w)", {{"x", awkward({2, 31, 40})}, {"w", awkward({2, 160, 40})}}));
  EXPECT_TRUE(agrees("y = -linear(x, w)", {{"x", ordinary({17, 2100}, DType::kF64)}, {"w", ordinary({37, 2100})}}));
}

// The right operand is larger than half of any second cache.
TEST_P(Products, PanelsThatAreCopiedAheadAgree) {
  const Inputs inputs{{"a", ordinary({9, 530})}, {"b", ordinary({530, 421})}};
  EXPECT_TRUE(agrees("y = matmul(a, b); z = -matmul(a, b[:, 1:])", inputs));
}

TEST_P(Products, ACopyOfTheLeftOperandServesEveryTileAcross) {
  const Inputs inputs{{"a", ordinary({260, 50})}, {"b", ordinary({260, 530})}};
  EXPECT_TRUE(agrees("y = matmul(transpose(a, 0, 1), b)", inputs, {3}));
}

TEST_P(Products, LinesThatRunAlongKAgreeWhateverTheirCountAndLength) {
  for (const std::int64_t n : {4, 6, 7, 13, 17, 33, 50}) {
    for (const std::int64_t k : {3, 4, 23}) {
      const DType type = n % 2 == 0 ? kProductTypes[k % 3] : n == 13 ? DType::kI32 : DType::kF64;
      const Inputs inputs{{"x", ordinary({3, 3, k}, type)}, {"w", ordinary({3, n, k}, type)}};
      EXPECT_TRUE(agrees("y = linear(x[:, :1], w); z = linear(x, w); d = vecdot(w[1], w[2])", inputs, {1}))
          << n << " " << k;
    }
  }
  const Inputs inputs{{"a", awkward({5, 70})}, {"b", awkward({5, 70})}};
  EXPECT_TRUE(agrees("y = vecdot(a, b, axis=0); z = matmul(transpose(a, 0, 1)[3], b)", inputs, {1}));
}

TEST_P(Products, RunsThatAreTakenTogetherAreAddedInOrder) {
  for (const std::int64_t k : {512, 1000, 32 * 256 + 9, 34 * 256}) {
    const DType type = kProductTypes[k % 3];
    const Inputs inputs{{"a", ordinary({3, k}, type)}, {"b", ordinary({k, 2}, type)}, {"w", ordinary({7, k}, type)}};
    EXPECT_TRUE(agrees("y = matmul(a, b); z = -linear(a[0], w); d = vecdot(a, w[:3])", inputs, {1})) << k;
  }
}

// It is larger than any second cache, and its last strip is short.
TEST_P(Products, ARightOperandThatIsStreamedAgrees) {
  const Inputs inputs{{"a", ordinary({2, 270}, DType::kF64)}, {"b", ordinary({270, 781}, DType::kF64)}};
  EXPECT_TRUE(agrees("y = matmul(a, b); z = linear(b[0], b)", inputs, {2}));
}

TEST_P(Products, NoThreadCountChangesABit) {
  const Inputs inputs{{"a", ordinary({50, 300})},
                      {"w", constant(ordinary({200, 300}))},
                      {"x", ordinary({1, 4, 20, 20})},
                      {"k", ordinary({30, 4, 3, 3})}};
  EXPECT_TRUE(
      agrees("y = linear(a, w); z = linear(a[0:1], w); c = conv2d(x, k, 1, 1)", inputs, {0, 1, 2, 5, 16, 1000}));
}

TEST_P(Products, ThreadsThatJoinInATileChangeNoBit) {
  // With more threads than cores some are held up, and the others then take over their rows.
  const Inputs inputs{{"a", ordinary({130, 800})}, {"b", ordinary({800, 70})}};
  const Program program{"y = matmul(a, b); v = abs(matmul(a[:, :200], b[:200])); u = -matmul(a[1:], b)"};
  const Tensors expected = program.run(inputs, {.device = device(), .threads = 1});
  for (const int threads : {2, 2, 3, 3, 4, 7}) {
    for (const auto& [name, tensor] : program.run(inputs, {.device = device(), .threads = threads})) {
      EXPECT_TRUE(test::has_bits_of(tensor, expected.at(name))) << name << " on " << threads << " threads";
    }
  }
}

TEST_P(Products, ConvolutionsOfRandomGeometryAgree) {
  std::mt19937 random(5);
  const auto up_to = [&](int most) -> std::int64_t { return random() % most + 1; };
  for (int trial = 0; trial < 60; ++trial) {
    const Shape kernel{up_to(14), up_to(4), up_to(4), up_to(4)};
    const Shape image{up_to(2), kernel[1], kernel[2] + up_to(12) - 1, kernel[3] + up_to(30) - 1};
    const DType type = kProductTypes[trial % 3];
    const Inputs inputs{{"x", ordinary(image, type)},
                        {"w", ordinary(kernel, kProductTypes[trial / 3 % 3])},
                        {"bias", ordinary({kernel[0], 1, 1})}};
    const std::int64_t stride = up_to(3);
    EXPECT_TRUE(agrees(strf("y = maximum(conv2d(x, w, {}, {}) + bias, 0)", stride, up_to(4) - 1), inputs)) << trial;
  }
}

TEST_P(Products, ConvolutionsThatAreDeepWideOrStridedAgree) {
  EXPECT_TRUE(agrees("y = conv2d(x, w, 1, 1)", {{"x", ordinary({1, 60, 5, 6})}, {"w", ordinary({7, 60, 3, 3})}}));
  EXPECT_TRUE(agrees("y = conv2d(x, w, 1, 0)", {{"x", ordinary({2, 2, 2, 1300})}, {"w", ordinary({3, 2, 1, 5})}}));
  EXPECT_TRUE(agrees("y = conv2d(transpose(x, 1, 3), transpose(w, 0, 2), 2, 2)",
                     {{"x", ordinary({2, 50, 47, 3})}, {"w", ordinary({2, 3, 5, 4})}}));
}

TEST_P(Products, PaddingIsMultipliedLikeAnyOtherZero) {
  const Inputs inputs{{"x", Tensor::from({1, 1, 1, 1}, std::vector{2.0F})},
                      {"w", Tensor::from({1, 1, 1, 2}, std::vector{INFINITY, 1.0F})}};
  const Tensor y = Program{"y = conv2d(x, w, 1, 1)"}.run(inputs, {.device = device()}).at("y");
  EXPECT_TRUE(std::isnan(y.values<float>()[2]));
  EXPECT_EQ(y.values<float>()[3], INFINITY);
}

TEST(PackedMatrix, KeepsTheStorageTypeAndSize) {
  const Tensor w = samples::ordinary(DType::kBF16, {64, 100}, 1);
  const cpu::PackedMatrix packed({w.data(), DType::kBF16, 100, 64, 1, 100}, 1);
  EXPECT_EQ(packed.panels().size_bytes(), w.size_bytes());
}

}  // namespace
}  // namespace warpsmith
