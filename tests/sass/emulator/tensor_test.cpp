// The matrix instructions of one warp, as ptxas compiles them, held to the model of matrices.h.
#include <gtest/gtest.h>

#include <random>

#include "sass/check/check.h"
#include "sass/emulator/launcher.h"
#include "sass/emulator/matrices.h"
#include "sass/emulator/semantics/products.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test::matrices {
namespace {

struct MmaCase {
  std::string_view target;
  int rows = 0;
  Problem problem;
  std::string_view kind;
};

std::string mma_ptx(const MmaCase& mma) {
  const Problem& p = mma.problem;
  Registers registers{std::max(32, p.sum.bits)};
  const std::vector operands{registers.stored(kD, mma.rows * 8 * p.sum.bits / 32),
                             registers.loaded(kA, mma.rows * p.stored_depth() * p.a.bits / 32),
                             registers.loaded(kB, 8 * p.depth * p.b.bits / 32),
                             registers.loaded(kC, mma.rows * 8 * p.sum.bits / 32)};
  const std::string sparsity = p.selector ? strf(", e, {}", *p.selector) : "";
  return strf("{0} mma{9}.sync.aligned.m{1}n8k{2}.row.col{10}.{3}.{4}.{5}.{3}{6} {7}{11}; {8}", registers.before(),
              mma.rows, p.depth, p.sum.name, p.a.name, p.b.name, p.suffix, join(operands), registers.after(),
              p.selector ? ".sp::ordered_metadata" : "", mma.kind, sparsity);
}

void expect_mma(const MmaCase& mma, std::initializer_list<Spread> spreads) {
  const std::string ptx = mma_ptx(mma);
  SCOPED_TRACE(strf("{}: {}", mma.target, ptx.substr(ptx.find("mma"), 90)));
  const sass::Kernel kernel = ptx_kernel(ptx, mma.target);
  for (const sass::Finding& finding : sass::check(kernel)) ADD_FAILURE() << describe(finding);
  std::mt19937_64 random{8};
  for (const Spread spread : spreads) {
    const Operands operands = draw(mma.problem, mma.rows, 8, spread, random);
    const Fragments fragments{mma.problem, operands, 32};
    emulate(kernel, {.block = {32}}, {fragments.tensor(), Tensor{}});
    fragments.expect_d(model_product(mma.problem, operands, rule_of(mma.target, mma.problem.a)), spread);
  }
}

TEST(TensorCores, EveryShapeAndTypeGivesTheMatrixProduct) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const MmaCase cases[] = {{"sm_80", 8, {4, kF64, kF64, kF64}},
                           {"sm_90", 16, {4, kF64, kF64, kF64}},
                           {"sm_90", 16, {16, kF64, kF64, kF64}},
                           {"sm_100", 16, {8, kF64, kF64, kF64}},
                           {"sm_120", 16, {16, kF64, kF64, kF64}},
                           {"sm_80", 8, {16, kS8, kU8, kS32}},
                           {"sm_86", 16, {16, kS8, kS8, kS32, ".satfinite"}},
                           {"sm_90", 16, {32, kU8, kS8, kS32}},
                           {"sm_120", 16, {32, kU8, kU8, kS32, ".satfinite"}},
                           {"sm_86", 8, {32, kS4, kU4, kS32}},
                           {"sm_80", 16, {64, kU4, kS4, kS32}},
                           {"sm_80", 8, {128, kBit, kBit, kS32, ".xor.popc"}},
                           {"sm_90", 16, {256, kBit, kBit, kS32, ".and.popc"}},
                           {"sm_120", 16, {128, kBit, kBit, kS32, ".and.popc"}}};
  for (const MmaCase& mma : cases) expect_mma(mma, {Spread::kWhole, Spread::kWhole});
}

TEST(TensorCores, FloatsHaveTheBitsOfTheRuleOnEveryTarget) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const auto expect_bits = [](const MmaCase& mma) { expect_mma(mma, kEverySpread); };
  for (const std::string_view target : {"sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"}) {
    expect_bits({target, 16, {16, kF16, kF16, kF32}});
    expect_bits({target, 16, {16, kF16, kF16, kF16}});
    expect_bits({target, 16, {16, kBF16, kBF16, kF32}});
    expect_bits({target, 16, {8, kTF32, kTF32, kF32}});
  }
  for (const std::string_view target : {"sm_80", "sm_90"}) {
    expect_bits({target, 16, {8, kF16, kF16, kF16}});
    expect_bits({target, 16, {8, kBF16, kBF16, kF32}});
    expect_bits({target, 16, {4, kTF32, kTF32, kF32}});
  }
  for (const std::string_view target : {"sm_89", "sm_120"}) {
    expect_bits({target, 16, {32, kE4M3, kE5M2, kF32}});
    expect_bits({target, 16, {32, kE4M3, kE4M3, kF32}});
    expect_bits({target, 16, {16, kE5M2, kE4M3, kF16}});
  }
  expect_bits({"sm_120a", 16, {32, kE2M1, kE3M2, kF32}, ".kind::f8f6f4"});
  expect_bits({"sm_120a", 16, {32, kE2M3, kE2M1, kF16}, ".kind::f8f6f4"});
}

TEST(TensorCores, ASparseFactorMeetsTheElementsThatItsMetadataNames) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const MmaCase cases[] = {
      {"sm_80", 16, {16, kF16, kF16, kF32, "", 3}},    {"sm_86", 16, {32, kBF16, kBF16, kF32, "", 1}},
      {"sm_120", 16, {32, kF16, kF16, kF16, "", 0}},   {"sm_90", 16, {8, kTF32, kTF32, kF32, "", 2}},
      {"sm_100", 16, {16, kTF32, kTF32, kF32, "", 1}}, {"sm_89", 16, {64, kE4M3, kE5M2, kF32, "", 0}},
      {"sm_86", 16, {32, kS8, kU8, kS32, "", 1}},      {"sm_120", 16, {64, kU8, kS8, kS32, "", 0}},
      {"sm_80", 16, {64, kS4, kU4, kS32, "", 1}},      {"sm_86", 16, {128, kU4, kS4, kS32, "", 0}}};
  for (const MmaCase& mma : cases) expect_mma(mma, kEverySpread);

  // ptxas makes these of other sparse products, so they test the layouts of the metadata against one another.
  expect_mma({"sm_90", 16, {64, kE4M3, kE5M2, kF32, "", 0}}, {Spread::kWhole});
  expect_mma({"sm_90", 16, {128, kU4, kS4, kS32, "", 0}}, {Spread::kWhole});
}

TEST(TensorCores, EveryWidthOfVectorGivesTheSameBits) {
  using sass::Element;
  std::mt19937 random{2};
  for (const sass::MatrixForm& form :
       std::initializer_list<sass::MatrixForm>{{16, 8, 16, Element::kF16, Element::kF16, Element::kF16},
                                               {16, 8, 16, Element::kBF16, Element::kBF16, Element::kF32},
                                               {16, 8, 32, Element::kE4M3, Element::kE5M2, Element::kF32},
                                               {16, 8, 32, Element::kS8, Element::kU8, Element::kS32}}) {
    std::array<emulator::Words, 10> sources;
    for (emulator::Words& words : sources)
      words = emulator::each([&](int) -> std::uint32_t { return random() & 0xBFBF'BFBF; });
    std::vector<std::array<std::uint32_t, 128>> results;
    for (const emulator::Multiply multiply : emulator::multipliers()) {
      std::array<emulator::Words, 4> d{};
      multiply({form, sass::target_named("sm_90").tensor_cores, sources.data(), &sources[4], &sources[6], d.data()});
      results.push_back(std::bit_cast<std::array<std::uint32_t, 128>>(d));
      EXPECT_EQ(results.back(), results.front());
    }
  }
}

struct ScaledCase {
  std::string_view kind;
  Problem problem;
  int scales = 0;  // For each row.
  int byte_a = 0;
  int thread_a = 0;
  int byte_b = 0;
  int thread_b = 0;
};

// The numbers are so few bits long that every sum is exact.
void expect_scaled_mma(const ScaledCase& s) {
  const Problem& p = s.problem;
  const bool e4m3 = p.suffix == ".ue4m3";
  Registers registers{32};
  const std::vector names{registers.stored(kD, 128), registers.loaded(kA, 128), registers.loaded(kB, 64),
                          registers.loaded(kC, 128)};
  const sass::Kernel kernel =
      ptx_kernel(strf("{} mad.wide.u32 Y, t, 8, Y; ld.global.v2.b32 {{a, b}}, [Y]; "
                      "mma.sync.aligned.m16n8k{}.row.col.kind::{}.block_scale"
                      ".scale_vec::{}X.f32.{}.{}.f32{} {}, a, {{{}, {}}}, b, {{{}, {}}}; {}",
                      registers.before(), p.depth, s.kind, s.scales, p.a.name, p.b.name, p.suffix, join(names),
                      s.byte_a, s.thread_a, s.byte_b, s.thread_b, registers.after()),
                 "sm_120a");
  EXPECT_TRUE(sass::check(kernel).empty());
  std::mt19937_64 random{5};
  const Operands operands = draw(p, 16, 8, Spread::kWhole, random);
  std::vector<std::uint8_t> bytes(256);
  std::ranges::generate(bytes, [&] { return e4m3 ? 0x34 + random() % 12 : 125 + random() % 5; });
  const auto scale = [&](int thread, int byte, int k) {
    const int code = bytes[thread * 8 + byte + k * s.scales / p.depth];
    return e4m3 ? kE4M3.value(code) : std::ldexp(1, code - 127);
  };
  Matrix d = operands.c;
  for (int i = 0; i < 128; ++i) {
    const int row = i / 8;
    const int column = i % 8;
    double sum = kF32.value(d[row][column]);
    for (int k = 0; k < p.depth; ++k) {
      sum += p.a.value(operands.a[row][k]) * scale(row % 8 * 4 + s.thread_a * 2 + row / 8, s.byte_a, k) *
             p.b.value(operands.b[column][k]) * scale(column * 4 + s.thread_b, 4 + s.byte_b, k);
    }
    d[row][column] = kF32.format().bits(sum);
  }
  const Fragments fragments{p, operands, 32};
  emulate(kernel, {.block = {32}}, {fragments.tensor(), Tensor::from({256}, bytes)});
  fragments.expect_d(d, Spread::kWhole);
}

TEST(TensorCores, EachBlockOfARowOrColumnHasTheScaleThatTheSelectorsName) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  constexpr Type kPacked{"e2m1", 4, 2, 1};
  expect_scaled_mma({"mxf8f6f4", {32, kE4M3, kE2M1, kF32, ".ue8m0"}, 1});
  expect_scaled_mma({"mxf8f6f4", {32, kE3M2, kE5M2, kF32, ".ue8m0"}, 1, 3, 1, 1, 2});
  expect_scaled_mma({"mxf4", {64, kPacked, kPacked, kF32, ".ue8m0"}, 2, 2, 0, 2, 3});
  expect_scaled_mma({"mxf4nvf4", {64, kPacked, kPacked, kF32, ".ue4m3"}, 4, 0, 1, 0, 1});
}

TEST(TensorCores, AProductThatIsBothScaledAndSparseIsReadAndRefusedByName) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const auto& [shape, name] :
       {std::pair{"k64.row.col.kind::mxf8f6f4", "QMMA.SF.SP"}, {"k128.row.col.kind::mxf4", "OMMA.SF.SP"}}) {
    const sass::Kernel kernel = ptx_kernel(
        strf("mma.sp::ordered_metadata.sync.aligned.m16n8{}.block_scale.f32.e2m1.e2m1.f32.ue8m0 {{a, b, c, d}}, {{t, "
             "t, t, t}}, "
             "{{t, t, t, t}}, {{t, t, t, t}}, t, 0, t, {{0, 1}}, t, {{0, 2}}; st.global.v4.b32 [X], {{a, b, c, d}};",
             shape),
        "sm_120a");
    EXPECT_TRUE(sass::check(kernel).empty());
    const Tensor x = Tensor::zeros(DType::kI32, {4});
    EXPECT_TRUE(fails_with([&] { emulate(kernel, {.block = {32}}, {x, x}); }, "WS-EMU-003", {strf("lacks {}", name)}));
  }
}

// As at the edge of CUTLASS's tiles: the rows from 12 on and the last column are never copied to shared memory, and the
// sums pass through it on their way out.
TEST(TensorCores, UnwrittenRowsAndColumnsSpoilOnlyTheirOwnSums) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const auto run = [](int rows, int columns) {
    const sass::Kernel kernel = ptx_kernel(strf(R"(.reg .b32 f<3>, v<4>; mad.lo.u32 a, t, 16, s; mov.b32 b, 0x3C003C00;
        setp.lt.u32 p, t, 23; sub.u32 c, t, 12; setp.ge.and.u32 p, c, 4, p; @p st.shared.v4.b32 [a], {{b, b, b, b}};
        bar.sync 0; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{f0, f1}}, [a];
        ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{f2}}, [a+256];
        mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {{v0, v1, v2, v3}}, {{f0, f1}}, {{f2}}, {{0f00000000, 0f00000000, 0f00000000, 0f00000000}};
        mad.lo.u32 a, t, 8, s; st.volatile.shared.b32 [a+512], v0; st.volatile.shared.b32 [a+516], v1;
        st.volatile.shared.b32 [a+768], v2; st.volatile.shared.b32 [a+772], v3; bar.sync 0;
        mad.lo.u32 a, t, 4, s; ld.shared.b32 d, [a+768]; ld.shared.b32 e, [a+896]; mad.wide.u32 A, t, 4, X;
        and.b32 c, t, 7; setp.lt.u32 p, c, {}; @p st.global.b32 [A], d;
        shr.u32 c, t, 3; setp.lt.and.u32 p, c, {}, p; @p st.global.b32 [A], e;)",
                                                columns, rows - 12));
    const Tensor x = Tensor::zeros(DType::kF32, {32});
    emulate(kernel, {.block = {32}}, {x, x});
    return x.values<float>()[6];
  };
  EXPECT_EQ(run(12, 7), 8);
  EXPECT_TRUE(fails_with([&] { run(13, 7); }, "WS-EMU-012", {"STG", "thread (0,0,0)"}));
  EXPECT_TRUE(fails_with([&] { run(12, 8); }, "WS-EMU-012", {"STG", "thread (7,0,0)"}));
}

// The bytes that each thread gets from ldmatrix, or that stmatrix leaves, when S starts as the bytes of X.
std::vector<std::uint8_t> moved_bytes(std::string_view move, const std::vector<std::uint8_t>& bytes) {
  const sass::Kernel kernel = ptx_kernel(strf(R"(mad.wide.u32 A, t, 16, X; mad.lo.u32 s, t, 16, s;
      ld.global.v4.b32 {{a, b, c, d}}, [A]; st.shared.v4.b32 [s], {{a, b, c, d}}; bar.sync 0; {}
      st.global.v4.b32 [A], {{a, b, c, d}};)",
                                              move),
                                         "sm_120a");
  const Tensor x = Tensor::from({512}, bytes);
  emulate(kernel, {.block = {32}}, {x, x});
  return {x.values<std::uint8_t>().begin(), x.values<std::uint8_t>().end()};
}

TEST(TensorCores, BlackwellMovesMatricesOfBytesAndOfNarrowerFields) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::mt19937 random{4};
  std::vector<std::uint8_t> bytes(512);
  std::ranges::generate(bytes, random);
  const auto field = [&](int row, int column, int bits) {
    const int at = row * 16 + column * bits / 8;
    return (bytes[at] | bytes[(at + 1) % 512] << 8) >> column * bits % 8 & ((1 << bits) - 1);
  };
  for (const auto& [type, bits] : {std::pair{"b8", 8}, {"b8x16.b6x16_p32", 6}, {"b8x16.b4x16_p64", 4}}) {
    const auto loaded = [&, name = type](std::string_view shape) {
      return moved_bytes(strf("ldmatrix.sync.aligned.{}.shared.{} {{a, b, c, d}}, [s];", shape, name), bytes);
    };
    std::vector<std::uint8_t> rows(512);
    std::vector<std::uint8_t> columns(512);
    for (int i = 0; i < 512; ++i) {
      const int t = i / 16;
      const int word = i / 4 % 4;
      rows[i] = field(word * 8 + t / 4, t % 4 * 4 + i % 4, bits);
      columns[i] = field(word / 2 * 16 + t % 4 * 4 + i % 4, word % 2 * 8 + t / 4, bits);
    }
    EXPECT_EQ(loaded("m16n16.x2.trans"), columns) << type;
    if (bits != 8) {
      EXPECT_EQ(loaded("m8n16.x4"), rows) << type;
    }
  }
  std::vector<std::uint8_t> stored(512);
  for (int i = 0; i < 512; ++i)
    stored[(i / 4 % 4 * 8 + i / 16 % 4 * 2 + i % 2) * 16 + i / 64 + i / 2 % 2 * 8] = bytes[i];
  EXPECT_EQ(moved_bytes("stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [s], {a, b, c, d}; bar.sync 0; "
                        "ld.shared.v4.b32 {a, b, c, d}, [s];",
                        bytes),
            stored);
}

TEST(TensorCores, NeedTheWholeWarp) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = ptx_kernel("movmatrix.sync.aligned.m8n8.trans.b16 d, t; st.global.u32 [X], d;");
  const Tensor x = Tensor::zeros(DType::kI32, {1});
  EXPECT_TRUE(fails_with([&] { emulate(kernel, {.block = {16}}, {x, x}); }, "WS-EMU-019", {"whole warp"}));
}

TEST(TensorCores, EachTransposingMoveSwapsRowsAndColumns) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  // Three transposes: by a store, by a move and by a load.
  const sass::Kernel kernel = ptx_kernel(R"(mad.wide.u32 A, t, 4, X; ld.global.u32 d, [A]; mad.lo.u32 a, t, 16, s;
      stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [a], {d}; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {d}, [a];
      movmatrix.sync.aligned.m8n8.trans.b16 d, d; st.global.u32 [A], d;)",
                                         "sm_90");
  std::vector<std::uint16_t> matrix(64);
  std::vector<std::uint16_t> transposed(64);
  for (std::uint16_t i = 0; i < 64; ++i) matrix[i] = transposed[i % 8 * 8 + i / 8] = i;
  const Tensor x = Tensor::from({8, 8}, matrix);
  emulate(kernel, {.block = {32}}, {x, x});
  EXPECT_TRUE(has_bits_of(x, Tensor::from({8, 8}, transposed)));
}

}  // namespace
}  // namespace warpsmith::test::matrices
