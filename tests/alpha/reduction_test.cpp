#include "alpha/reduction.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "alpha/alpha_support.h"
#include "core/format.h"
#include "sass/check/check.h"
#include "support/expect.h"

namespace warpsmith::alpha {
namespace {

using Join = float (*)(float, float);

float add_floats(float a, float b) { return a + b; }
float larger_float(float a, float b) { return std::fmax(a, b); }

// Lane 0's value after exchanges with the lanes 16, 8, 4, 2 and 1 away.
float butterfly_of(std::vector<float> lanes, Join join) {
  for (std::size_t distance = 16; distance > 0; distance /= 2) {
    for (std::size_t lane = 0; lane < distance; ++lane) lanes[lane] = join(lanes[lane], lanes[lane + distance]);
  }
  return lanes[0];
}

// Three rows, whose magnitudes vary so that the order of a sum shows in its bits. The last is all negative.
void expect_reduces(const sass::Kernel& kernel, Join join, float identity) {
  const std::int64_t threads = kernel.required_block->x;
  std::mt19937 random{5};
  std::vector<float> values;
  std::vector<float> expected;
  for (int row = 0; row < 3; ++row) {
    std::vector<float> warps(32, identity);
    for (int warp = 0; warp < threads / 32; ++warp) {
      std::vector<float> lanes(32);
      for (float& lane : lanes) {
        lane = std::ldexp(static_cast<float>(random() % 0xffffff), -static_cast<int>(random() % 20));
        if (row == 2 || random() % 2 == 0) lane = -lane;
      }
      values.insert(values.end(), lanes.begin(), lanes.end());
      warps[warp] = butterfly_of(lanes, join);
    }
    expected.insert(expected.end(), threads, butterfly_of(warps, join));
  }
  const Tensor out = Tensor::zeros(DType::kF32, {3, threads});
  emulate(kernel, {3}, {out, Tensor::from({3, threads}, values)});
  EXPECT_TRUE(test::has_bits_of(out, Tensor::from({3, threads}, expected))) << kernel.name << " of " << threads;
  EXPECT_TRUE(sass::check(kernel).empty());
}

TEST(AlphaReduction, EveryThreadGetsTheButterflysBits) {
  for (const Reduction sum : {Reduction::kSum64, Reduction::kSum256, Reduction::kSum1024}) {
    expect_reduces(reduction_kernel(sum), add_floats, 0);
  }
  expect_reduces(reduction_kernel(Reduction::kMax256), larger_float, -INFINITY);
}

TEST(AlphaReduction, TheParameterisedFormsWorkInOtherRegistersAndBlocks) {
  const FragmentRegisters r{.thread = 252, .accumulator = 0, .scratch = 17, .identity = 5};
  const FragmentRegisters low{.thread = 9, .accumulator = 4, .scratch = 0};  // 1,024 threads can have only 64 each.
  expect_reduces(reduction_kernel("full", warp_sum_1024(low), low, 1024), add_floats, 0);
  for (const std::uint32_t warps : {1, 3, 7}) {
    expect_reduces(reduction_kernel("legacy", legacy_warp_sum(r, warps - 1), r, 32 * warps), add_floats, 0);
    expect_reduces(reduction_kernel("sum", identity_reduction(sum_combine, r, 0), r, 32 * warps), add_floats, 0);
    expect_reduces(
        reduction_kernel("max", identity_reduction(maximum_combine, r, kNegativeInfinityBits), r, 32 * warps),
        larger_float, -INFINITY);
  }
}

TEST(AlphaReduction, TelemetryHasTheSourcesFigures) {
  std::vector<std::string> rows;
  for (const Reduction reduction : kReductions) {
    const auto [image, t] = build_reduction(reduction);
    rows.push_back(strf("{} {} {} {} {} {} {} {}", name_of(t.primitive), t.expected_instructions, t.instructions,
                        t.registers, t.shared_bytes, t.required_threads, image.hash.bytes, image.hash.blocks));
  }
  EXPECT_THAT(rows, testing::ElementsAre("sum64 32 32 3 128 64 512 9", "sum256 34 34 4 128 256 544 9",
                                         "sum1024 30 30 3 128 1024 480 8", "max256 34 34 4 128 256 544 9"));
}

TEST(AlphaReduction, TheBuildRefusesAWrongProgramOrHash) {
  const Program one(1);
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kSum64, one); }), "ALPHA-SM86-REDUCE-001 1");
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kSum256, one); }), "ALPHA-SM86-REDUCE-002 1");
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kSum1024, one); }), "ALPHA-SM86-REDUCE-003 1");
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kMax256, one); }), "ALPHA-SM86-REDUCE-004 1");
  Program program = reduction_program(Reduction::kSum64);
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kSum64, program, failing_hash); }),
            "ALPHA-SM86-REDUCE-006 0");
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kSum64, program, short_hash); }), "ALPHA-SM86-REDUCE-007 0");
  program[2].operands[0] = sass::pred(0);
  EXPECT_EQ(rejection_of([&] { build_reduction(Reduction::kSum64, program); }), "ALPHA-SM86-REDUCE-005 2 WS-ISA-002");
}

TEST(AlphaReduction, RefusesRegistersThatCollideAndTooManyWarps) {
  using test::fails_with;
  EXPECT_TRUE(fails_with([] { warp_sum_1024({.thread = 2}); }, "WS-ALPHA-003", {"R2", "thread", "scratch"}));
  EXPECT_TRUE(fails_with([] { legacy_warp_sum({.accumulator = 0}, 1); }, "WS-ALPHA-003", {"accumulator"}));
  EXPECT_TRUE(fails_with([] { identity_reduction(sum_combine, {.identity = 1}, 0); }, "WS-ALPHA-003", {"identity"}));
  EXPECT_TRUE(fails_with([] { warp_sum_1024({.scratch = 255}); }, "WS-ALPHA-003", {"R252"}));
  EXPECT_EQ(warp_sum_1024({.scratch = 3}).size(), 30);  // It has no use for the identity register.
  EXPECT_TRUE(fails_with([] { legacy_warp_sum({}, 32); }, "WS-ALPHA-002", {"32 warps"}));
  EXPECT_TRUE(fails_with([] { reduction_kernel("k", {}, {}, 48); }, "WS-ALPHA-002", {"whole warps"}));
}

}  // namespace
}  // namespace warpsmith::alpha
