// Our PTX, as ptxas takes it and as the code from ptxas then runs.
#include "sass/codegen/ptx/ptx.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "build_program.h"
#include "core/format.h"
#include "host_result.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::test {
namespace {

using codegen::Builder;
using codegen::F32;
using codegen::Ptr;
using codegen::U32;
using testing::HasSubstr;
using testing::Not;

// The emulator cannot run Turing's code, but Turing's PTX can be compiled for a later GPU.
struct PtxRoute {
  const char* written_for;
  const char* compiled_for;
  Tool ptxas;
};

class ThroughPtxas : public testing::TestWithParam<PtxRoute> {
 protected:
  void SetUp() override { SKIP_WITHOUT_NVIDIA_TOOLS(); }

  static const sass::Target& target() { return sass::target_named(GetParam().compiled_for); }

  static Bytes assembled(const std::string& ptx) { return assemble_ptx(ptx, target().name, GetParam().ptxas); }

  // Our own kernel and ptxas's, of y[i] = function(x[i], x[j]) for every i and j, must give the same words.
  template <typename Function>
  static void expect_our_words(std::vector<std::uint32_t> x, Function function) {
    const auto count = static_cast<std::uint32_t>(x.size());
    Builder b{target(), "pairs", {count}};
    const auto y = b.param<Ptr<U32>>("y");
    const auto from = b.param<Ptr<const F32>>("x");
    const std::vector<U32> results = function(b.load(from + b.thread_index()), b.load(from + b.block_index()));
    const auto first = y + (b.block_index() * count + b.thread_index()) * results.size();
    for (std::size_t i = 0; i < results.size(); ++i) b.store(first + i, results[i]);

    const auto run = [&](const sass::Kernel& kernel) {
      std::vector<std::uint32_t> words(x.size() * x.size() * results.size());
      run_kernel(kernel, {bytes_of(words), bytes_of(x)}, {}, {count});
      return words;
    };
    const auto theirs = run(sass::read_kernel(assembled(b.ptx(GetParam().written_for)), "pairs"));
    const auto ours = run(std::move(b).finish());
    for (std::size_t at = 0; at < ours.size(); ++at) {
      const std::size_t pair = at / results.size();
      ASSERT_EQ(theirs[at], ours[at]) << strf("result {} of {:08x} and {:08x}", at % results.size(), x[pair % count],
                                              x[pair / count]);
    }
  }
};

// Zeros, denormals, ties and overflows of both half formats, infinities, and NaNs with payloads.
const std::vector<std::uint32_t> kEdgeWords{
    0x0000'0000, 0x8000'0000, 0x0000'0001, 0x8000'8000, 0x0001'8000, 0x007F'FFFF, 0x3F80'0000, 0xBF80'8000,
    0x3F81'8000, 0x3F80'8001, 0x3F80'1000, 0x3F80'3000, 0x3300'0000, 0x3300'0001, 0x477F'EFFF, 0x477F'F000,
    0x7F7F'7FFF, 0x7F7F'8000, 0x7F80'0000, 0xFF80'0000, 0x7F80'0001, 0xFFC1'2345, 0x7FFF'FFFF, 0xFFFF'FFFF};

TEST_P(ThroughPtxas, HalvesAndExtremesHaveOurBits) {
  expect_our_words(kEdgeWords, [](const F32& x, const F32& y) {
    using codegen::bit_cast;
    using enum codegen::Half;
    const U32 halves = pack_halves(kF16, x, y);
    return std::vector{pack_halves(kBF16, x, y), halves,
                       bit_cast<U32>(widen_half(kF16, halves, 0) + widen_half(kF16, halves, 1)),
                       bit_cast<U32>(minimum(x, y)), bit_cast<U32>(maximum(x, y))};
  });
}

// Kernels count on any f32 arithmetic to make a NaN canonical, even where it changes no number.
TEST_P(ThroughPtxas, ArithmeticThatChangesOnlyNansIsKept) {
  expect_our_words(kEdgeWords, [](const F32& x, const F32& y) {
    std::vector<U32> words;
    for (const F32& result : {x + -0.0F, x - 0.0F, x * 1.0F, x * -1.0F, fma(x, 1.0F, -0.0F), minimum(x, x),
                              maximum(x, -INFINITY), minimum(x, NAN), -(-x) + -0.0F, x * y + x}) {
      words.push_back(codegen::bit_cast<U32>(result));
    }
    return words;
  });
}

TEST_P(ThroughPtxas, RoundingsAndApproximationsHaveOurBits) {
  expect_our_words(kEdgeWords, [](const F32& x, const F32& y) {
    using namespace codegen;  // NOLINT(google-build-using-namespace)
    std::vector<U32> words;
    for (const Rounding rounding : {Rounding::kNearest, Rounding::kDown, Rounding::kUp, Rounding::kZero}) {
      const F64 product = fma(convert<F64>(x), convert<F64>(y), 0.1, rounding);
      words.push_back(bit_cast<U32>(fma(x, y, x, rounding)));
      words.push_back(bit_cast<U32>(convert<F32>(product, rounding) + -0.0F));
      words.push_back(bit_cast<U32>(convert<I32>(x, rounding)));
      words.push_back(bit_cast<U32>(convert<F32>(bit_cast<U32>(x), rounding)));
    }
    for (int i = 0; i <= static_cast<int>(Approximation::kRsqrt64High); ++i) {
      words.push_back(bit_cast<U32>(approximate(static_cast<Approximation>(i), x)));
    }
    return words;
  });
}

// ptxas does not fold these, and gives the conversion the high word alone as an immediate.
TEST_P(ThroughPtxas, WideIntegerConstantsConvertToOurBits) {
  expect_our_words({0}, [](const F32& x, const F32& /*y*/) {
    std::vector<U32> words;
    for (const std::uint64_t bits : {0x0505'3000'0000'0000ULL, 0xF94C'D400'0000'0000ULL, 0x0505'3001ULL}) {
      const auto wide = x.builder()->constant<codegen::U64>(bits);
      words.push_back(codegen::bit_cast<U32>(codegen::convert<F32>(wide)));
      words.push_back(high_word(codegen::convert<codegen::F64>(codegen::bit_cast<codegen::I64>(wide))));
    }
    return words;
  });
}

std::vector<codegen::ir::Program> recorded_programs(std::uint64_t first, std::uint64_t count) {
  std::vector<codegen::ir::Program> programs;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    programs.push_back(ProgramBuilder{random_program(seed), sass::default_target(), strf("seed_{}", seed)}.program());
  }
  return programs;
}

// Our own code gives the host's bits too, as RandomPrograms shows. WARPSMITH_SEEDS asks for a longer run.
TEST_P(ThroughPtxas, RandomProgramsGiveTheHostsBits) {
  const char* asked = std::getenv("WARPSMITH_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t count = asked != nullptr ? std::stoull(asked) : 25;
  const sass::PtxTarget written_for = sass::ptx_target_named(GetParam().written_for);
  const std::uint64_t first = std::uint64_t{1'000'000} * written_for.sm;
  const Bytes cubin = assembled(codegen::write_ptx(written_for, recorded_programs(first, count)));
  for (const sass::Kernel& kernel : sass::read_kernels(cubin)) {
    SCOPED_TRACE(kernel.name);
    const std::uint64_t seed = std::stoull(kernel.name.substr(5));
    EXPECT_NO_THROW(expect_host_result(random_program(seed), kernel, seed));
  }
}

INSTANTIATE_TEST_SUITE_P(Routes, ThroughPtxas,
                         testing::Values(PtxRoute{"sm_86", "sm_86", Tool::kPtxas13},
                                         PtxRoute{"sm_90", "sm_90", Tool::kPtxas13},
                                         PtxRoute{"sm_75", "sm_80", Tool::kPtxas12}),
                         [](const auto& route) { return std::string{route.param.written_for}; });

TEST(Ptx, PtxasTakesRandomProgramsForTuringAndBlackwell) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const char* name : {"sm_75", "sm_120"}) {
    const std::string ptx = codegen::write_ptx(sass::ptx_target_named(name), recorded_programs(0, 10));
    EXPECT_NO_THROW(assemble_ptx(ptx, name, Tool::kPtxas13)) << name;
  }
}

// Otherwise ptxas's code would be a poor yardstick.
TEST(Ptx, GuardedLoadsInALoopDoNotKeepTheirRegistersAlive) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  Builder b{sass::default_target(), "k", {32}};
  const auto x = b.param<Ptr<F32>>("x");
  const U32 count = b.param<U32>("count");
  b.for_each_strided(count, [&](const U32& i) {
    for (int step = 0; step < 16; ++step) {
      const auto four = b.load_vector<4>(x + 4 * (i + step), i + step < count, codegen::Otherwise::kAnything);
      b.store(x + i, four[0] * four[1] + four[2] * four[3]);
    }
  });
  EXPECT_LT(sass::read_kernel(assemble_ptx(b.ptx("sm_86"), "sm_86", Tool::kPtxas13), "k").registers, 16 * 4);
}

TEST(Ptx, StatesTheLowestVersionThatPtxasTakes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const int sm : {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121}) {
    sass::PtxTarget target = sass::ptx_target_named(strf("sm_{}", sm));
    const auto assemble = [&] { assemble_ptx(codegen::write_ptx(target, {.name = "k"}), target.name, Tool::kPtxas13); };
    EXPECT_EQ(target.sm, sm);
    EXPECT_NO_THROW(assemble()) << sm;
    target.version = target.version == 70 ? 65 : target.version == 90 ? 88 : target.version - 1;
    EXPECT_ANY_THROW(assemble()) << sm;
  }
}

TEST(Ptx, AnUnknownGpuGetsTheLatestTargetBeforeIt) {
  Builder b{sass::default_target(), "k", {32}};
  EXPECT_THAT(b.ptx("sm_130"), HasSubstr(".version 8.8\n.target sm_121\n"));
  EXPECT_THAT(b.ptx("sm_101"), HasSubstr(".target sm_100\n"));
  for (const char* name : {"sm_70", "sm_", "sm_075", "sm_-80", "sm_99999999999", "120", ""}) {
    EXPECT_TRUE(fails_with([&] { b.ptx(name); }, "WS-ISA-001", {"sm_75 or a later one"})) << name;
  }
  EXPECT_TRUE(fails_with([&] { b.ptx("sm_90a"); }, "WS-ISA-001", {"use sm_90"}));
}

TEST(Ptx, HasOurParametersAndBlockUnderAnyNames) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  Builder b{sass::default_target(), "add", {16, 4, 2}};
  const F32 scale = b.param<F32>("scale");
  const auto y = b.param<Ptr<F32>>("y.0");
  for (const char* name : {"scale", "", "1", "größe"}) b.param<U32>(name);
  b.param<codegen::F64>("WARP_SZ");
  b.store(y + b.thread_index(codegen::Axis::kZ), scale);
  b.load(y + 77);

  const std::string ptx = b.ptx("sm_86");
  EXPECT_THAT(ptx, HasSubstr(".param .f32 param_scale,\n  .param .u64 param_y_0,\n  .param .u32 param_2,"));
  EXPECT_THAT(ptx, Not(HasSubstr("ld.global")));
  const sass::Kernel theirs = sass::read_kernel(assemble_ptx(ptx, "sm_86"), "add");
  const sass::Kernel ours = std::move(b).finish();
  EXPECT_EQ(theirs.required_block, ours.required_block);
  const auto layout = [](const sass::Kernel& kernel) {
    return join(kernel.parameters, " ",
                [](const sass::Parameter& each) { return strf("{}+{}", each.offset, each.size); });
  };
  EXPECT_EQ(layout(theirs), layout(ours));
}

TEST(Ptx, RefusesAKernelNameThatItCannotSpell) {
  for (const char* name : {"", "_", "2x", "a b", "a.b", "WARP_SZ"}) {
    Builder b{sass::default_target(), name, {32}};
    EXPECT_TRUE(fails_with([&] { b.ptx("sm_80"); }, "WS-CODEGEN-003", {"letters, digits"})) << name;
  }
}

}  // namespace
}  // namespace warpsmith::test
