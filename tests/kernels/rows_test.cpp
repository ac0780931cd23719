#include <algorithm>
#include <limits>
#include <random>

#include "core/format.h"
#include "harness.h"
#include "samples.h"
#include "samples/samples.h"

namespace warpsmith::kernels::harness {
namespace {

constexpr std::string_view kEveryReduction = "s = sum(x); high = max(x); low = min(x); best = argmax(x)";
constexpr std::string_view kSoftmax = "let e = exp(x - max(x)); y = e / sum(e)";
constexpr std::string_view kLayerNorm = "let d = x - sum(x) / 100; y = d * rsqrt(sum(square(d)) / 100 + 1e-5) * w + w";

// Either side of each change of layout, with and without vectors.
constexpr std::array<std::int64_t, 38> kWidths{
    1,   2,   3,   4,   5,    8,    12,   31,   32,   33,   45,   64,   128,  129,   132,   180,   256,   264,   511,
    512, 513, 520, 576, 1023, 1024, 1025, 1032, 2048, 3000, 8192, 8193, 8200, 16383, 16384, 16385, 16392, 32768, 33800};

// Enough that narrow rows overflow a block, and few enough to be quick.
std::int64_t rows_for(std::int64_t width) { return width <= 8 ? 131 : width <= 512 ? 9 : 2; }

class EveryRowType : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(Rows, EveryRowType,
                         testing::Values(DType::kF32, DType::kF64, DType::kI32, DType::kI64, DType::kBF16),
                         [](const auto& each) { return std::string{name_of(each.param)}; });

TEST_P(EveryRowType, ReducesEveryWidthInTheContractsOrder) {
  auto target = static_cast<std::size_t>(GetParam());
  for (const std::int64_t width : kWidths) {
    const Tensor x = ordinary(GetParam(), {rows_for(width), width}, width);
    EXPECT_TRUE(matches_reference(kEveryReduction, {{"x", x}}, {.target = target++}));
    EXPECT_TRUE(matches_reference("s = sum(x)", {{"x", unaligned(x)}}, {.target = target})) << "unaligned";
  }
}

TEST_P(EveryRowType, ReducesRowsOfRunTimeWidth) {
  auto target = static_cast<std::size_t>(GetParam());
  for (const std::int64_t width : {2, 33, 128, 1023, 1024, 1025, 4104, 33800}) {
    EXPECT_TRUE(matches_reference(kEveryReduction, {{"x", ordinary(GetParam(), {3, width}, width)}},
                                  {.target = target++, .run_time = RunTime::kEverything, .wide = width % 3 == 0}));
  }
}

TEST_P(EveryRowType, ReducesLongRowsATileAtATime) {
  auto target = static_cast<std::size_t>(GetParam());
  for (const std::int64_t width : {1025, 2048, 5000}) {
    for (const RunTime run_time : {RunTime::kNothing, RunTime::kEverything}) {
      EXPECT_TRUE(
          matches_reference(kEveryReduction, {{"x", ordinary(GetParam(), {3, width}, width)}},
                            {.target = target++, .run_time = run_time, .wide = width == 5000, .widest_row = 1024}));
    }
  }
}

TEST(Rows, SumsEitherSideOfTheWidestRow) {
  for (const std::int64_t width : {ops::kMaxRowWidth, ops::kMaxRowWidth + 4}) {
    EXPECT_TRUE(matches_reference("s = sum(x)", {{"x", ordinary(DType::kF32, {width})}}));
  }
}

TEST(Rows, NegativeZerosSumToNegativeZeroOnlyWithoutPadding) {
  const Tensor zero = Tensor::from<float>({1}, {-0.0F});
  for (const std::int64_t width : {1, 32, 512, 1023, 1024, 2048, 32768, 1 << 20}) {
    const Inputs inputs{{"x", zero.restrided({1, width}, {0, 0})}};
    EXPECT_TRUE(matches_reference("s = sum(x)", inputs));
    EXPECT_TRUE(matches_reference("s = sum(x)", inputs, {.run_time = RunTime::kEverything}));
    EXPECT_TRUE(matches_reference("s = sum(x)", inputs, {.widest_row = 1024}));
  }
}

TEST(Rows, NansInfinitiesZerosAndTiesReduceAsInTheReference) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr float kInf = std::numeric_limits<float>::infinity();
  // A row's background, and what stands at two places in it.
  const std::vector<std::array<float, 3>> patterns{{-kInf, -kInf, -kInf}, {kInf, kInf, kInf}, {1, -kNan, kNan},
                                                   {-0.0F, 0, -0.0F},     {0, -0.0F, 0},      {-1, 5, 5},
                                                   {1, kInf, -kInf}};
  std::size_t target = 0;
  for (const std::int64_t width : {3, 12, 45, 1025, 17000}) {
    std::vector<float> values;
    for (const auto& [background, first, second] : patterns) {
      const auto row = values.insert(values.end(), width, background);
      row[width / 3] = first;
      row[width - 1] = second;
    }
    const Shape shape{std::ssize(patterns), width};
    EXPECT_TRUE(matches_reference(kEveryReduction, {{"x", Tensor::from(shape, values)}}, {.target = target++}));
    const std::vector<double> doubles(values.begin(), values.end());
    EXPECT_TRUE(matches_reference(kEveryReduction, {{"x", Tensor::from(shape, doubles)}}, {.target = target}));
  }
}

TEST(Rows, SoftmaxAndLayerNormAreRightAtEveryWidth) {
  std::size_t target = 0;
  for (const std::int64_t width : kWidths) {
    const DType type = std::array{DType::kF32, DType::kF16, DType::kF64}[target % 3];
    const Inputs inputs{{"x", ordinary(type, {rows_for(width), width})}, {"w", ordinary(type, {width}, 2)}};
    EXPECT_TRUE(matches_reference(kSoftmax, inputs, {.target = target++}));
    EXPECT_TRUE(matches_reference(kLayerNorm, inputs, {.target = target, .run_time = RunTime::kRows}));
  }
}

TEST(Rows, SoftmaxOfWidelySpreadValuesTakesTheSlowDivisionInSomeLanesOnly) {
  for (const std::int64_t width : {12, 500, 2000}) {
    const Tensor x = ordinary(DType::kF32, {9, width});
    for (float& value : x.values<float>()) value *= 14;
    EXPECT_TRUE(matches_reference("let e = exp(x - max(x)); y = e / sum(e); z = sum(y)", {{"x", x}},
                                  {.target = static_cast<std::size_t>(width / 4)}));
  }
}

TEST(Rows, ARowThatFitsInRegistersIsReadOnce) {
  for (const std::int64_t width : {128, 512, 4096, 16384}) {
    const Outcome outcome = run(kSoftmax, {{"x", ordinary(DType::kF32, {1, width})}});
    ASSERT_EQ(outcome.kernels.size(), 1);
    const LoopKernel& compiled = outcome.kernels[0];
    const std::int64_t team = compiled.partition.block.x / compiled.partition.pieces_per_block;
    EXPECT_EQ(count_instructions(compiled.kernel, "LDG.E.128") * 4 * team, width);
  }
}

TEST(Rows, GapsBetweenQuadsCostAWideLayerNormOfHalvesNoOccupancy) {
  constexpr std::string_view kText =
      "let c = x - sum(x) / length(x, -1); y = c * rsqrt(sum(square(c)) / length(x, -1) + 1e-5) * w + b";
  const Inputs inputs{{"x", ordinary(DType::kBF16, {2, 1000})},
                      {"w", ordinary(DType::kBF16, {1000})},
                      {"b", ordinary(DType::kBF16, {1000})}};
  const Setting setting{.target = 1, .run_time = RunTime::kEverything, .wide = true};
  EXPECT_TRUE(matches_reference(kText, inputs, setting));
  EXPECT_LE(run(kText, inputs, setting).kernels.at(0).kernel.registers, 40);  // As ptxas 13.0 takes for sm_86.
}

TEST(Rows, RowsOfRunTimeWidthAreRightEitherSideOfWhatRegistersHold) {
  std::size_t target = 0;
  for (const std::int64_t width : {252, 256, 260, 264, 1024, 1028, 2047, 2048, 2052, 2056}) {
    const DType type = std::array{DType::kF32, DType::kBF16, DType::kF64}[target % 3];
    const Inputs inputs{{"x", ordinary(type, {3, width})}, {"w", ordinary(type, {width}, 2)}};
    for (const std::string_view text : {kSoftmax, kLayerNorm}) {
      EXPECT_TRUE(matches_reference(text, inputs, {.target = target, .run_time = RunTime::kEverything, .grid = 2}));
    }
    ++target;
  }
}

TEST(Rows, UnalignedOperandsOfEveryTypeTakeTheSameBody) {
  for (const DType type : {DType::kF32, DType::kF16, DType::kF64}) {
    for (const std::int64_t width : {6, 72, 1160, 17000}) {
      const Inputs inputs{{"x", unaligned(ordinary(type, {3, width}))}, {"p", any_bits(DType::kBool, {3, width})}};
      const std::string text = strf("x = where(p, x - sum(x), x); q = x > max(x) / 2; c: {} = x", name_of(type));
      EXPECT_TRUE(matches_reference(text, inputs, {.target = static_cast<std::size_t>(width), .in_place = true}));
    }
  }
  const Outcome outcome = run(kSoftmax, {{"x", ordinary(DType::kF32, {2, 1024})}});
  EXPECT_EQ(count_instructions(outcome.kernels[0].kernel, "MUFU.RCP64H"), 1);
}

TEST(Rows, WeightsThatAreReadLateAreRightWhateverIsUnalignedOrOverwritten) {
  constexpr std::string_view kText =
      "x = x + r; y = x * rsqrt(sum(square(x)) + 1) * w; copy: {} = broadcast_to(w, 3, {})";
  std::size_t target = 0;
  for (const DType type : {DType::kF32, DType::kBF16}) {
    for (const std::int64_t width : {24, 1160, 2504}) {
      for (const char* name : {"none", "x", "w"}) {
        Inputs inputs{
            {"x", ordinary(type, {3, width})}, {"r", ordinary(type, {3, width}, 2)}, {"w", ordinary(type, {width}, 3)}};
        if (inputs.contains(name)) inputs[name] = unaligned(std::get<Tensor>(inputs[name]));
        const std::string text = strf(kText, name_of(type), width);
        EXPECT_TRUE(matches_reference(text, inputs, {.target = target++, .in_place = true}));
        EXPECT_TRUE(matches_reference(
            text, inputs, {.target = target, .run_time = RunTime::kEverything, .wide = true, .in_place = true}));
      }
    }
  }
}

// Every row has its maximum at 0, so that the exponents are the samples: down to where results are denormal, and zero.
TEST(Rows, TheShortExpOfSoftmaxHasTheBitsOfExp) {
  for (const DType type : {DType::kF32, DType::kF64}) {
    const std::string text = strf("let s = {} * -abs(x) * f{}(iota(512) > 0); y = exp(s - max(s)); z = y / sum(y)",
                                  type == DType::kF32 ? 27 : 190, 8 * size_of(type));
    EXPECT_TRUE(matches_reference(text, {{"x", ordinary(type, {40, 512})}}));
    EXPECT_TRUE(matches_reference(kSoftmax, {{"x", samples::awkward(type, {2000, 3}, 1)}}));
    EXPECT_TRUE(matches_reference("let a = abs(x); y = a / sum(a); z = x / sum(x); w = a / max(a)",
                                  {{"x", samples::awkward(type, {2000, 2}, 2)}}));
  }
}

TEST(Rows, ArgmaxOfALongRowFindsTheFirstOfItsPiecesBests) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  for (const std::int64_t width : {3072, 257 * 5, 1031}) {  // In pieces with vectors and without, and a prime.
    std::vector<float> values;
    for (const auto& [background, first, second] :
         std::vector<std::array<float, 3>>{{-1, 5, 5}, {-1, 4, 5}, {1, kNan, kNan}, {1, 9, kNan}, {-1, -0.0F, 0}}) {
      const auto row = values.insert(values.end(), width, background);
      row[width / 2] = first;
      row[width - 1] = second;
    }
    const Inputs inputs{{"x", Tensor::from({5, width}, values)}};
    EXPECT_TRUE(matches_reference("y = argmax(x)", inputs, {.run_time = RunTime::kRows, .widest_row = 1024}));
  }
}

TEST(Rows, NarrowRowsShareAWarp) {
  const Outcome outcome = run("s = sum(x)", {{"x", ordinary(DType::kF32, {640, 8})}});
  const LaunchShape shape = outcome.kernels[0].partition.launch_shape({});
  EXPECT_EQ(shape.grid.count() * shape.block.count(), 640 * 2);
  EXPECT_EQ(outcome.kernels[0].kernel.shared_bytes, 0);
}

TEST(Rows, GatherNormAndArgmaxAreOneKernel) {
  constexpr std::string_view kText =
      "let h = gather(table, ids); y: bf16 = h * rsqrt(sum(square(h)) / 576 + 1e-5) * weight; best = argmax(y)";
  for (std::size_t target = 0; target < kTargets; ++target) {
    const Inputs inputs{{"table", ordinary(DType::kBF16, {10, 576})},
                        {"ids", Tensor::from<std::int32_t>({3}, {9, 0, 4})},
                        {"weight", ordinary(DType::kF32, {576})}};
    EXPECT_TRUE(matches_reference(kText, inputs, {.target = target}));
    EXPECT_EQ(run(kText, inputs).kernels.size(), 1);
  }
}

TEST(Rows, ReducesStridedAndBroadcastOperands) {
  std::size_t target = 0;
  for (const std::int64_t width : {6, 100, 1500}) {
    const Tensor base = ordinary(DType::kF32, {40 * width});
    for (const Tensor& x : {base.restrided({2, 3, width}, {3, 1, 7}), base.restrided({2, 3, width}, {1, 2, 0}),
                            base.restrided({2, 3, width}, {9 * width, width + 1, 1}),
                            base.restrided({2, 3, width}, {-4 * width, -width, -1}, 39 * width)}) {
      for (const RunTime run_time : {RunTime::kNothing, RunTime::kEverything}) {
        EXPECT_TRUE(matches_reference("y = x - sum(x * r)", {{"x", x}, {"r", ordinary(DType::kF32, {3, 1})}},
                                      {.target = target++, .run_time = run_time, .wide = width == 100}));
      }
    }
  }
}

TEST(Rows, ARowIsOverwrittenOnlyAfterItsLastRead) {
  for (const std::int64_t width : {40, 700, 20000}) {
    const Tensor x = ordinary(DType::kF32, {2, width});
    for (const Tensor& input : {x.clone(), unaligned(x)}) {
      EXPECT_TRUE(
          matches_reference("let old = x; x = x * 2; s = sum(old - max(old))", {{"x", input}}, {.in_place = true}));
    }
  }
}

TEST(Rows, AnyNumberOfReductionsFitsInSharedMemory) {
  std::string text = "y = x";
  for (int i = 1; i <= 14; ++i) text += strf(" + sum(x * {})", i);
  for (const RunTime run_time : {RunTime::kNothing, RunTime::kEverything}) {
    EXPECT_TRUE(matches_reference(text, {{"x", ordinary(DType::kF64, {2, 1500})}}, {.run_time = run_time}));
  }
}

TEST(Rows, AKernelThatFitsWastefullyIsKeptIfTheLeanerOneDoesNot) {
  std::string text;
  for (int i = 0; i < 100; ++i) text += strf("y{} = argmax(x * {})\n", i, i + 2);
  EXPECT_TRUE(matches_reference(text, {{"x", ordinary(DType::kF32, {2, 40})}}, {.run_time = RunTime::kEverything}));
}

TEST(Rows, ManyLiveValuesChangeTheLayoutButNoBit) {
  for (const int live : {10, 40, 120}) {
    std::string text = "let v0 = x\n";
    for (int i = 1; i <= live; ++i) text += strf("let v{} = v{} * 1.01 + x\n", i, i - 1);
    text += strf("let s = sum(v{})\ny = s", live);
    for (int i = 1; i <= live; ++i) text += strf(" + s * v{}", i);
    for (const std::int64_t width : {5, 96, 1100}) {
      EXPECT_TRUE(matches_reference(text, {{"x", ordinary(DType::kF32, {2, width})}}));
    }
  }
}

TEST(Rows, WithARunTimeRowCountAreRightForAnyGrid) {
  for (const std::int64_t width : {4, 100, 600, 17000}) {
    const Inputs inputs{{"x", ordinary(DType::kF32, {width == 4 ? 300 : width == 100 ? 11 : 3, width})}};
    for (const std::uint32_t grid : {1, 2, 7}) {
      EXPECT_TRUE(matches_reference("y = x - sum(x)", inputs,
                                    {.target = grid, .run_time = RunTime::kRows, .wide = grid == 2, .grid = grid}));
    }
  }
}

TEST(Rows, SeededWidthsTypesAndSettingsAllGiveTheReferenceBits) {
  constexpr std::array<std::string_view, 5> kPrograms{
      kEveryReduction, kSoftmax, kLayerNorm, "p = x > sum(x * w); n = sum(i32(p)); y = where(p, x / w, recip(x))",
      "y = f64(x) / sum(f64(w) * f64(x)); h: f16 = f32(y); best = argmax(h)"};
  constexpr std::array kTypes{DType::kF32, DType::kF64, DType::kBF16, DType::kF16};
  std::mt19937_64 random{4};
  for (int trial = 0; trial < 100; ++trial) {
    const std::uint64_t longest = 4U << random() % 11;
    const auto units = static_cast<std::int64_t>(1 + random() % longest);
    const std::int64_t width = units << random() % 4;
    const DType type = kTypes[random() % kTypes.size()];
    const auto sample = random() % 4 == 0 ? samples::awkward : samples::ordinary;
    const Tensor x = sample(type, {width < 100 ? 37 : 2, width}, trial);
    const Inputs inputs{{"x", random() % 4 == 0 ? unaligned(x) : x}, {"w", sample(type, {width}, trial + 1)}};
    const Setting setting{.target = random(),
                          .run_time = static_cast<RunTime>(random() % 3),
                          .wide = random() % 4 == 0,
                          .widest_row = random() % 4 == 0 ? kSumTile : ops::kMaxRowWidth,
                          .mufu_seed = random()};
    EXPECT_TRUE(matches_reference(kPrograms[trial % kPrograms.size()], inputs, setting)) << "trial " << trial;
  }
}

TEST(Rows, MoreThan65535RowsAreAllRight) {
  EXPECT_TRUE(
      matches_reference("s = sum(x)", {{"x", ordinary(DType::kF32, {70'000, 3})}}, {.run_time = RunTime::kRows}));
}

}  // namespace
}  // namespace warpsmith::kernels::harness
