#include <sys/mman.h>

#include "core/format.h"
#include "harness.h"
#include "samples.h"
#include "support/expect.h"

namespace warpsmith::kernels::harness {
namespace {

constexpr std::array kStoredTypes{DType::kF32, DType::kF64, DType::kI32, DType::kI64, DType::kBF16, DType::kF16};

TEST(Pointwise, IsRightAtEveryTailLength) {
  std::size_t target = 0;
  for (const DType type : kStoredTypes) {
    const std::string text = strf("y: {} = x * x + z; p = x < z", name_of(type));
    for (const std::int64_t length : {1, 2, 3, 4, 7, 8, 9, 511, 512, 513, 1023, 1024, 1027, 2047, 2048, 2049, 4103}) {
      const Inputs inputs{{"x", ordinary(type, {length}, 1)}, {"z", ordinary(type, {length}, 2)}};
      EXPECT_TRUE(matches_reference(text, inputs, {.target = target++}));
      EXPECT_TRUE(matches_reference(text, inputs, {.target = target++, .run_time = RunTime::kEverything}));
    }
    ++target;
  }
}

TEST(Pointwise, AShortLoopTakesTwoVectorsIfBothAreInOneRow) {
  std::size_t target = 0;
  for (const auto& [shape, vectors] : std::vector<std::pair<Shape, int>>{{{1024}, 1},
                                                                         {{1029}, 2},
                                                                         {{1540}, 2},
                                                                         {{3072}, 2},
                                                                         {{19, 64}, 2},
                                                                         {{7, 320}, 2},
                                                                         {{2, 2048}, 2},
                                                                         {{19, 96}, 1}}) {
    constexpr std::string_view kText = "x = x * w + f32(iota(length(w, 0)))";
    const Inputs inputs{{"x", ordinary(DType::kF32, shape)}, {"w", ordinary(DType::kF32, {shape.back()}, 2)}};
    EXPECT_EQ(count_instructions(run(kText, inputs).kernels[0].kernel, "STG.E.128"), vectors) << shape.back();
    const RunTime run_time = shape.size() == 1 ? RunTime::kEverything : RunTime::kRows;
    for (const bool wide : {false, true}) {
      EXPECT_TRUE(matches_reference(kText, inputs, {.target = target++, .wide = wide, .in_place = true}));
      EXPECT_TRUE(matches_reference(kText, inputs, {.target = target, .run_time = run_time, .wide = wide, .grid = 1}));
    }
  }
}

TEST(Pointwise, MovesTheNarrowestTypeIn128Bits) {
  const Inputs inputs{{"x", ordinary(DType::kBF16, {4096})}, {"z", ordinary(DType::kF32, {4096})}};
  for (std::size_t target = 0; target < kTargets; ++target) {
    const sass::Kernel kernel = run("y: bf16 = x + z", inputs, {.target = target}).kernels[0].kernel;
    EXPECT_EQ(count_instructions(kernel, "LDG.E.128"), 3);
    EXPECT_EQ(count_instructions(kernel, "STG.E.128"), 1);
  }
}

TEST(Pointwise, IsRightWhenAnyOneBufferIsUnaligned) {
  std::size_t target = 0;
  for (const DType type : kStoredTypes) {
    for (const char* name : {"x", "z", "p"}) {
      Inputs inputs{
          {"x", ordinary(type, {2500}, 1)}, {"z", ordinary(type, {2500}, 2)}, {"p", any_bits(DType::kBool, {2500})}};
      inputs[name] = unaligned(std::get<Tensor>(inputs[name]));
      EXPECT_TRUE(matches_reference("x = where(p, x + z, x)", inputs, {.target = target++, .in_place = true}));
    }
  }
}

// Fixed and run-time sizes, with narrow and wide indices.
void expect_right_however_indexed(std::string_view text, const Inputs& inputs) {
  std::size_t target = text.size();
  for (const RunTime run_time : {RunTime::kNothing, RunTime::kRows, RunTime::kEverything}) {
    for (const bool wide : {false, true}) {
      EXPECT_TRUE(matches_reference(text, inputs, {.target = target++, .run_time = run_time, .wide = wide}))
          << "run time " << static_cast<int>(run_time) << ", wide " << wide;
    }
  }
}

TEST(Pointwise, BroadcastsAlongAnyAxis) {
  for (const std::int64_t width : {2, 6, 7, 16, 132}) {
    expect_right_however_indexed("y = x * rsqrt(abs(row)) / column + plane * s",
                                 {{"x", ordinary(DType::kF32, {3, 5, width})},
                                  {"row", ordinary(DType::kF32, {5, 1}, 2)},
                                  {"column", ordinary(DType::kF16, {width}, 3)},
                                  {"plane", ordinary(DType::kF32, {3, 1, width}, 4)},
                                  {"s", 0.3}});
  }
}

TEST(Pointwise, ReadsStridedReversedAndTransposedOperands) {
  for (const DType type : {DType::kF32, DType::kBF16, DType::kI64}) {
    const Tensor base = any_bits(type, {2000});
    const std::string text = strf("y = x + z; copy: {} = x", name_of(type));
    for (const Tensor& x : {base.restrided({12, 16}, {1, 12}), base.restrided({12, 16}, {-16, -1}, 1999),
                            base.restrided({12, 16}, {-24, 1}, 1600), base.restrided({12, 16}, {17, 1}),
                            base.restrided({12, 16}, {100, 3}), base.restrided({12, 16}, {2, 0})}) {
      expect_right_however_indexed(text, {{"x", x}, {"z", ordinary(type, {12, 16})}});
    }
  }
}

TEST(Pointwise, TurnsTransposedOperandsInSharedMemory) {
  constexpr std::string_view kText = "y = transpose(a, 1, 2) * r + transpose(b, 1, 2) + c; p = not transpose(q, 1, 2)";
  std::uint32_t grid = 1;
  for (const DType type : {DType::kF32, DType::kBF16, DType::kF64}) {
    for (const auto& [rows, width] : {std::pair{64, 32}, {33, 70}, {17, 16}}) {
      const Inputs inputs{{"a", ordinary(type, {2, width, rows})},
                          {"b", unaligned(ordinary(type, {1, width, rows}, 2))},
                          {"c", ordinary(type, {2, rows, width}, 3)},
                          {"r", ordinary(type, {rows, 1}, 4)},
                          {"q", any_bits(DType::kBool, {2, width, rows})}};
      EXPECT_TRUE(matches_reference(kText, inputs, {.target = grid}));
      EXPECT_TRUE(matches_reference(
          kText, inputs, {.target = grid, .run_time = RunTime::kEverything, .wide = grid % 2 == 0, .grid = grid}));
      EXPECT_GT(run(kText, inputs).kernels[0].kernel.shared_bytes, 0);
      ++grid;
    }
  }
}

TEST(Pointwise, AnyNumberOfOperandsMayBeTransposed) {
  std::string text = "y = 0";
  for (int i = 0; i < 7; ++i) text += strf(" + transpose(x[{}:{}, 0:40], 0, 1)", i, i + 40);
  EXPECT_TRUE(matches_reference(text, {{"x", ordinary(DType::kF64, {50, 41})}}));
}

TEST(Pointwise, ManyInputsAreNotAllHeldAtOnce) {
  std::string terms = "0";
  Inputs inputs;
  for (int i = 0; i < 50; ++i) {
    terms += strf(" + x{}", i);
    inputs.emplace(strf("x{}", i), ordinary(DType::kF32, {3, 128}, i));
  }
  for (const std::string& text :
       {"y = " + terms, strf("y = sum({})", terms), strf("x0 = {}; x49 = x0; z = x1", terms)}) {
    EXPECT_TRUE(matches_reference(text, inputs, {.in_place = true}));
    EXPECT_LE(run(text, inputs).kernels[0].kernel.registers, 128) << text;
  }
}

TEST(Pointwise, LongArithmeticIsWrittenOnce) {
  constexpr std::string_view kText = "y = log(2 + tanh(exp(tanh(x)) / sqrt(3 + x * x)))";
  for (const std::int64_t length : {1, 256, 257, 513, 3000}) {
    expect_right_however_indexed(kText, {{"x", ordinary(DType::kF32, {length})}});
  }
  EXPECT_EQ(count_instructions(run(kText, {{"x", ordinary(DType::kF32, {4096})}}).kernels[0].kernel, "LDG"), 1);
}

TEST(Pointwise, ReadsAndWritesSlicesAtAnyOffset) {
  const Inputs inputs{{"x", ordinary(DType::kF32, {9, 40})}, {"z", ordinary(DType::kF32, {9, 40}, 2)}};
  for (const int start : {0, 1, 4}) {
    expect_right_however_indexed(strf("z[2:7, {}:{}] = x[1:6, 8:32] - x[0:5, 3:27]", start, start + 24), inputs);
  }
}

TEST(Pointwise, CountsIndicesAndTakesNumbersOfEveryType) {
  expect_right_however_indexed(
      "y = x * a + iota(24) * 3; z = i32(transpose(reshape(iota(120), 24, 5), 0, 1)) * b; w = f32(x) * c; v = f64(x) * "
      "c",
      {{"x", ordinary(DType::kI64, {5, 24})}, {"a", -(std::int64_t{1} << 40)}, {"b", -7}, {"c", 0.1}});
}

TEST(Pointwise, WithRunTimeExtentsIsRightForAnyGrid) {
  const Tensor x = ordinary(DType::kF32, {5003});
  for (const std::uint32_t grid : {1, 2, 5, 40}) {
    for (const Tensor& input : {x, unaligned(x)}) {
      EXPECT_TRUE(
          matches_reference("y = x + 1", {{"x", input}},
                            {.target = grid, .run_time = RunTime::kEverything, .wide = grid == 2, .grid = grid}));
    }
  }
}

TEST(Pointwise, HoldsFewerElementsWhenRegistersRunShort) {
  const auto program = [](int live) {
    std::string text = "let v0 = x\n";
    for (int i = 1; i <= live; ++i) text += strf("let v{} = v{} * 1.01 + x\n", i, i - 1);
    text += strf("let q = 1 / v{}\ny = q", live);
    for (int i = 1; i <= live; ++i) text += strf(" + q * v{}", i);
    return text;
  };
  const Inputs inputs{{"x", ordinary(DType::kF32, {300})}};
  EXPECT_TRUE(matches_reference(program(100), inputs));
  EXPECT_TRUE(test::fails_with([&] { run(program(300), inputs); }, "WS-CODEGEN-001"));
}

TEST(Pointwise, MakesValuesWhereTheyAreUsedIfTheyDoNotFitAsWritten) {
  std::string lets;
  std::string terms = "0";
  Inputs inputs{{"a", ordinary(DType::kF32, {5, 5})}};
  for (int i = 0; i < 160; ++i) {
    lets += strf("let t{} = x{} * {}\n", i, i, i);
    terms += strf(" + t{}", i);
    inputs.emplace(strf("x{}", i), ordinary(DType::kF64, {5, 5}));
  }
  EXPECT_TRUE(matches_reference(lets + strf("y = {} + f64(a)", terms), inputs));
  EXPECT_TRUE(matches_reference(lets + strf("y = sum({}) + f64(a)", terms), inputs));
  EXPECT_TRUE(matches_reference(lets + strf("y = f32({}) + matmul(a, a)", terms), inputs));
}

TEST(Pointwise, TakesMoreValuesOfARowThanThereAreRegisters) {
  std::string text = "y = x";
  Inputs inputs{{"x", ordinary(DType::kF64, {3, 5})}};
  for (int i = 0; i < 160; ++i) {
    text += strf(" + x * square(s{})", i);
    inputs.emplace(strf("s{}", i), ordinary(DType::kF64, {3, 1}, i));
  }
  EXPECT_TRUE(matches_reference(text, inputs));
}

TEST(Gather, CopiesRowsOfAnyWidthAndTypeWithTheirBits) {
  const Tensor ids = Tensor::from<std::int32_t>({2, 3}, {6, 0, 3, 3, 1, 5});
  const Tensor long_ids = Tensor::from<std::int64_t>({4}, {6, 0, 2, 6});
  for (const DType type : {DType::kF32, DType::kF16, DType::kF64, DType::kBool}) {
    for (const std::int64_t width : {1, 9, 576}) {
      const std::string text = strf("y: {} = gather(table, ids)", name_of(type));
      expect_right_however_indexed(text, {{"table", any_bits(type, {7, width})}, {"ids", width == 9 ? long_ids : ids}});
    }
  }
  for (const std::int64_t width : {8, 1032}) {
    expect_right_however_indexed("y = gather(table, ids)",
                                 {{"table", unaligned(any_bits(DType::kF32, {7, width}))}, {"ids", ids}});
  }
}

TEST(Gather, RecordsTheFirstBadIdAndReadsNothingForIt) {
  constexpr std::int64_t kWrapsToOne = (std::int64_t{1} << 32) + 1;
  const std::vector<std::pair<Tensor, std::int64_t>> cases{
      {Tensor::from<std::int32_t>({4}, {2, 5, 9, 4}), 5},
      {Tensor::from<std::int32_t>({4}, {2, -2, 4, -1}), -2},
      {Tensor::from<std::int64_t>({4}, {0, kWrapsToOne, 1, 7}), kWrapsToOne}};
  std::size_t target = 0;
  for (const auto& [ids, bad] : cases) {
    for (const std::int64_t width : {1, 8, 2000}) {
      for (const char* text : {"y = gather(table, ids)", "y = sum(gather(table, ids))"}) {
        const Outcome outcome =
            run(text, {{"table", ordinary(DType::kF32, {5, width})}, {"ids", ids}}, {.target = target++});
        const auto* keys = reinterpret_cast<const std::uint64_t*>(outcome.status.data());
        EXPECT_EQ(keys[0], ops::id_fault_key(1, bad, 0)) << text << " of width " << width;
        EXPECT_EQ(keys[1], ops::id_fault_key(1, bad, 1)) << text << " of width " << width;
      }
    }
  }
}

TEST(Gather, ReachesPastElement2To32) {
  constexpr std::int64_t kRows = (std::int64_t{1} << 26) + 3;
  constexpr std::size_t kBytes = kRows * 64 * 2;
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const Tensor table = Tensor::view(memory, DType::kBF16, {kRows, 64}, {},
                                    std::shared_ptr<void>{memory, [](void* mapped) { munmap(mapped, kBytes); }});
  const Tensor rows = ordinary(DType::kBF16, {2, 64});
  table.restrided({2, 64}, {(kRows - 2) * 64, 1}, 64).copy_from(rows);
  const Inputs inputs{{"table", table}, {"ids", Tensor::from<std::int32_t>({2}, {1, kRows - 1})}};
  EXPECT_TRUE(test::has_bits_of(run("y: bf16 = gather(table, ids)", inputs).outputs.at("y"), rows));
}

}  // namespace
}  // namespace warpsmith::kernels::harness
