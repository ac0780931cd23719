// wgmma, as ptxas compiles it: its results, held to the model of matrices.h, and the hazards that it can meet.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "sass/check/check.h"
#include "sass/emulator/launcher.h"
#include "sass/emulator/matrices.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test::matrices {
namespace {

constexpr int kImageBytes = 44 * 1024;
constexpr int kStartOfB = 10 * 1024;

// The canonical layouts of PTX's manual, with strides that leave gaps.
struct Layout {
  int swizzle = 0;  // In bytes.
  bool transposed = false;

  int row_bytes() const { return std::max(swizzle, 16); }
  int stride() const { return swizzle == 0 ? 640 : 8 * swizzle; }
  int leading() const { return swizzle == 0 ? 144 : transposed ? 4 * stride() : 16; }

  // Where the byte is that has this bit along the depth, of a row of A or a column of B.
  int place(int row, int bit) const {
    const int k = bit / 16;
    const int byte = bit / 8;
    int offset = 0;
    if (!transposed) {
      offset = row % 8 * row_bytes() + row / 8 * stride() + byte % 16 + byte / 16 * leading();
    } else if (swizzle == 0) {
      offset = row % 8 * 2 + row / 8 * stride() + k % 8 * 16 + k / 8 * leading() + byte % 2;
    } else {
      offset = row * 2 % swizzle + row * 2 / swizzle * leading() + k % 8 * swizzle + k / 8 * stride() + byte % 2;
    }
    return offset ^ (offset >> 3 & (row_bytes() - 16));
  }

  U64 descriptor(int start) const {
    const U64 mode = swizzle == 0 ? 0 : swizzle == 128 ? 1 : swizzle == 64 ? 2 : 3;
    return mode << 62 | U64(stride() / 16) << 32 | U64(leading() / 16) << 16 | start / 16;
  }

  void put(std::span<std::uint8_t> image, const Matrix& codes, int bits) const {
    for (int row = 0; row < std::ssize(codes); ++row) {
      for (int bit = 0; bit < std::ssize(codes[row]) * bits; bit += std::min(bits, 8)) {
        image[place(row, bit)] |= (codes[row][bit / bits] >> bit % bits) << bit % 8;
      }
    }
  }
};

struct WgmmaCase {
  int columns = 0;
  Problem problem;
  std::optional<Layout> a;  // Nothing for registers.
  Layout b;
  int scale_a = 1;
  int scale_b = 1;
  bool adds = true;
};

// Copies Y to shared memory, and leaves its address, as a descriptor has it, in C.
std::string load_image(std::string_view fence = "fence.proxy.async;") {
  return strf(R"(.shared .align 1024 .b8 T[{0}]; mov.u32 s, T; shl.b32 a, t, 4;
      COPY: .pragma "nounroll"; cvt.u64.u32 A, a; add.u64 A, A, Y; ld.global.v2.b64 {{E, F}}, [A]; add.u32 b, a, s;
      st.shared.v2.b64 [b], {{E, F}}; add.u32 a, a, 2048; setp.lt.u32 p, a, {0}; @p bra COPY;
      {1} bar.sync 0; shr.u32 c, s, 4; cvt.u64.u32 C, c;)",
              kImageBytes, fence);
}

std::string wgmma_ptx(const WgmmaCase& w) {
  const Problem& p = w.problem;
  Registers registers{32};
  std::vector<std::string> operands{registers.stored(kD, w.columns / 2 * p.sum.bits, kC),
                                    w.a ? "A" : registers.loaded(kA, 128), "B"};
  if (p.selector) operands.push_back(strf("e, {}", *p.selector));
  operands.emplace_back("q");
  if (p.a.is_float()) operands.push_back(strf("{}, {}", w.scale_a, w.scale_b));
  if (p.a.bits == 16 && w.a) operands.push_back(strf("{:d}", w.a->transposed));
  if (p.a.bits == 16) operands.push_back(strf("{:d}", w.b.transposed));
  return strf(R"({} {} add.u64 A, C, {}; add.u64 B, C, {}; setp.{}.u64 q, Y, 0; wgmma.fence.sync.aligned;
      wgmma.mma_async{}.sync.aligned.m64n{}k{}.{}.{}.{}{} {};
      wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; {})",
              load_image(), registers.before(), w.a.value_or(Layout{}).descriptor(0), w.b.descriptor(kStartOfB),
              w.adds ? "ne" : "eq", p.selector ? ".sp" : "", w.columns, p.depth, p.sum.name, p.a.name, p.b.name,
              p.suffix, join(operands), registers.after());
}

void expect_wgmma(const WgmmaCase& w) {
  const Problem& p = w.problem;
  SCOPED_TRACE(strf("{} columns and depth {} of {}; swizzles {} and {}", w.columns, p.depth, p.a.name,
                    w.a ? w.a->swizzle : -1, w.b.swizzle));
  const sass::Kernel kernel = ptx_kernel(wgmma_ptx(w), "sm_90a");
  for (const sass::Finding& finding : sass::check(kernel)) ADD_FAILURE() << describe(finding);
  std::mt19937_64 random{9};
  const Spread spread = w.columns % 16 == 0 ? Spread::kOrdinary : Spread::kAny;
  const Operands operands = draw(p, 64, w.columns, spread, random);
  const Tensor image = Tensor::zeros(DType::kU8, {kImageBytes});
  if (w.a) w.a->put(image.values<std::uint8_t>(), operands.a, p.a.bits);
  w.b.put(image.values<std::uint8_t>().subspan(kStartOfB), operands.b, p.b.bits);
  const Fragments fragments{p, operands, 128};
  emulate(kernel, {.block = {128}}, {fragments.tensor(), image});
  fragments.expect_d(model_product(p, operands, rule_of("sm_90", p.a), w.scale_a * w.scale_b, w.adds), spread);
}

TEST(Wgmma, ReadsEverySwizzleInEitherOrder) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const int swizzle : {0, 32, 64, 128}) {
    expect_wgmma({80, {16, kF16, kF16, kF32}, Layout{swizzle}, {swizzle, true}});
    expect_wgmma({24, {16, kBF16, kBF16, kF32}, Layout{swizzle, true}, {swizzle}});
  }
}

TEST(Wgmma, MultipliesEveryTypeFromRegistersOrSharedMemory) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const std::optional<Layout> a : {std::optional<Layout>{}, std::optional{Layout{64}}}) {
    expect_wgmma({a ? 256 : 8, {16, kF16, kF16, kF32}, a, {128}, -1, 1});
    expect_wgmma({40, {16, kF16, kF16, kF16}, a, {32}, 1, -1});
    expect_wgmma({16, {8, kTF32, kTF32, kF32}, a, {128}, -1, -1, false});
    expect_wgmma({32, {32, kE4M3, kE5M2, kF32}, a, {0}, -1, 1});
    expect_wgmma({8, {32, kE5M2, kE4M3, kF16}, a, {64}});
    expect_wgmma({48, {32, kS8, kU8, kS32}, a, {128}});
    expect_wgmma({24, {32, kU8, kS8, kS32, ".satfinite"}, a, {32}});
    expect_wgmma({8, {256, kBit, kBit, kS32, ".and.popc"}, a, {64}});
  }
}

TEST(Wgmma, ASparseFactorMeetsTheElementsThatItsMetadataNames) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_wgmma({16, {32, kF16, kF16, kF32, "", 1}, Layout{32}, {128, true}});
  expect_wgmma({8, {32, kBF16, kBF16, kF32, "", 0}, std::nullopt, {64}, 1, -1, false});
  expect_wgmma({16, {16, kTF32, kTF32, kF32, "", 1}, std::nullopt, {0}});
  expect_wgmma({16, {64, kE4M3, kE4M3, kF32, "", 0}, Layout{128}, {128}});
  expect_wgmma({48, {64, kS8, kS8, kS32, "", 0}, std::nullopt, {64}});
}

// Two groups, of which the second has its A in registers. `between` comes after the wait for the first alone.
sass::Kernel two_groups(std::string_view between = "", std::string_view fence = "fence.proxy.async;") {
  return ptx_kernel(strf(R"({} .reg .b32 v<12>; mad.wide.u32 X, t, 48, X; add.u64 A, C, {}; add.u64 B, C, {};
      ld.global.v4.b32 {{v0, v1, v2, v3}}, [X]; ld.global.v4.b32 {{v4, v5, v6, v7}}, [X+16];
      ld.global.v4.b32 {{v8, v9, v10, v11}}, [X+32]; wgmma.fence.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{v0, v1, v2, v3}}, A, A, 1, 1, 1, 0, 0;
      wgmma.commit_group.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{v4, v5, v6, v7}}, {{v8, v9, v10, v11}}, B, 1, 1, 1, 0;
      wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1; st.global.v4.b32 [X], {{v0, v1, v2, v3}}; {}
      wgmma.wait_group.sync.aligned 0; st.global.v4.b32 [X+16], {{v4, v5, v6, v7}};)",
                         load_image(fence), Layout{}.descriptor(0), Layout{}.descriptor(kStartOfB), between),
                    "sm_90a");
}

void run_two_groups(const sass::Kernel& kernel, std::uint32_t threads = 128) {
  emulate(kernel, {.block = {threads}},
          {Tensor::zeros(DType::kF32, {128, 12}), Tensor::zeros(DType::kU8, {kImageBytes})});
}

TEST(Wgmma, SharedMemoryIsFreeOnceAnyOfTheFourWarpsHasWaitedForItsGroup) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const int thread : {0, 127}) {
    const auto overwrite = [&](int byte) {
      return two_groups(strf("setp.eq.u32 p, t, {}; @p st.shared.u32 [s+{}], 7;", thread, byte));
    };
    run_two_groups(overwrite(0));
    EXPECT_TRUE(fails_with([&] { run_two_groups(overwrite(kStartOfB)); }, "WS-EMU-013", {"HGMMA", "product's group"}));
  }
}

TEST(Wgmma, NeedsAProxyFenceAndAWholeWarpgroup) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  EXPECT_TRUE(fails_with([] { run_two_groups(two_groups("", "")); }, "WS-EMU-021", {"HGMMA", "fence.proxy.async"}));
  EXPECT_TRUE(fails_with([] { run_two_groups(two_groups(), 96); }, "WS-EMU-019", {"warpgroup"}));
}

struct PlantedHazard {
  std::string_view instruction;  // How its text starts.
  int which = 0;
  std::function<void(sass::Instruction&, const sass::Instruction& second_product)> change;
  std::string_view finding;
  bool faults = true;
};

sass::Kernel planted(sass::Kernel kernel, const PlantedHazard& hazard) {
  const sass::Target& target = *kernel.target;
  const auto find = [&](std::string_view start, int which) -> sass::Word& {
    return *std::ranges::find_if(kernel.code, [&](sass::Word word) {
      return print(target, decode(target, word).value()).starts_with(start) && which-- == 0;
    });
  };
  sass::Word& word = find(hazard.instruction, hazard.which);
  sass::Instruction instruction = decode(target, word).value();
  hazard.change(instruction, decode(target, find("HGMMA", 1)).value());
  word = encode(target, instruction);
  return kernel;
}

TEST(Wgmma, TheCheckerAndTheEmulatorFindEachPlantedHazard) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  using sass::Instruction;
  const auto replace = [](Instruction& old, Instruction fresh) { fresh.control = old.control, old = fresh; };
  const auto remove = [&](Instruction& old, const Instruction&) { replace(old, {}); };
  const PlantedHazard hazards[] = {
      {"WARPGROUP.ARRIVE", 0, remove, "WARPGROUP.ARRIVE"},
      {"WARPGROUP.DEPBAR", 0, remove, "DEPBAR.LE gsb0, 0x1"},
      {"WARPGROUP.DEPBAR", 1, remove, "DEPBAR.LE gsb0, 0x0"},
      {"WARPGROUP.DEPBAR", 0, [](Instruction& wait, const Instruction&) { ++wait.operands[1].value; }, "no wait"},
      {"HGMMA", 1, [](Instruction& product, const Instruction&) { product.operands[--product.operand_count] = {}; },
       "no wait"},
      {"STG", 0,
       [&](Instruction& store, const Instruction& product) {
         replace(store, {sass::Opcode::kMOV, {}, {product.operands[1]}, {sass::kRZ}});
       },
       "write-after-read"},
      {"HGMMA", 0, [](Instruction& first, const Instruction& second) { first.operands[0] = second.operands[1]; },
       "read-after-write"},
      {"HGMMA", 1, [](Instruction& product, const Instruction&) { product.control.stall = 1; }, "it needs 3", false},
      {"WARPGROUP.DEPBAR", 1, [](Instruction& wait, const Instruction&) { wait.control.stall = 1; }, "it needs 2",
       false},
  };
  const sass::Kernel clean = two_groups();
  EXPECT_TRUE(sass::check(clean).empty());
  run_two_groups(clean);
  for (const PlantedHazard& hazard : hazards) {
    SCOPED_TRACE(strf("hazard {}", &hazard - hazards));
    const sass::Kernel kernel = planted(clean, hazard);
    EXPECT_TRUE(fails_with([&] { sass::require_no_faults(kernel); }, "WS-CHECK-001", {hazard.finding}));
    if (hazard.faults) {
      EXPECT_TRUE(fails_with([&] { run_two_groups(kernel); }, "WS-EMU-030", {"WARPGROUP"}));
    }
  }
}

}  // namespace
}  // namespace warpsmith::test::matrices
