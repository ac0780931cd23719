#include "alpha/gather.h"

#include <gmock/gmock.h>

#include <numeric>

#include "alpha/alpha_support.h"
#include "core/sha256.h"
#include "support/expect.h"

namespace warpsmith::alpha {
namespace {

TEST(AlphaGather, CopiesEachTokensRowAtEveryWidth) {
  const std::vector<std::uint32_t> ids{6, 0, 3, 6, 1};
  for (const std::uint32_t width : kGatherWidths) {
    std::vector<float> table(7 * width);
    std::iota(table.begin(), table.end(), 0.0F);
    std::vector<float> expected;
    for (const std::uint32_t id : ids) {
      for (std::uint32_t channel = 0; channel < width; ++channel) {
        expected.push_back(table[gather_offset(id, channel, width) / 4]);
      }
    }
    const Tensor out = Tensor::zeros(DType::kF32, {5, width});
    const GatherLaunch launch = plan_gather_launch(plan_gather(ids.size(), width), ids, {}, 0, 7);
    EXPECT_EQ(launch.shape.block, gather_kernel(width).required_block);
    emulate(gather_kernel(width), launch.shape.grid, {out, Tensor::from({5}, ids), Tensor::from({7, width}, table)});
    EXPECT_TRUE(test::has_bits_of(out, Tensor::from({5, width}, expected)));
  }
}

TEST(AlphaGather, TheOffsetFunctionChecksTheTokenAndThenTheChannel) {
  EXPECT_EQ(gather_offset(12287, 1023), 50331644);
  EXPECT_EQ(gather_offset(2, 5, 576), 4628);
  EXPECT_EQ(rejection_of([] { gather_offset(12288, 1024); }), "ALPHA-SM86-EMB-001 12288");
  EXPECT_EQ(rejection_of([] { gather_offset(0, 1024); }), "ALPHA-SM86-EMB-002 1024");
  EXPECT_EQ(rejection_of([] { gather_offset(0, 576, 576); }), "ALPHA-SM86-EMB-002 576");
}

TEST(AlphaGather, APlanHasTheFiguresAndAnImageAddsTheEncoders) {
  const GatherPlan plan = plan_gather(300, 576);
  const GatherTelemetry& t = plan.telemetry;
  EXPECT_THAT((std::vector<std::uint64_t>{t.expected_instructions, t.instructions, t.registers, t.tokens, t.grid_y,
                                          t.block_x, t.width, t.vocabulary, t.scalar_loads, t.scalar_stores,
                                          t.host_operations, t.encoded_bytes, t.encoded_fields, t.encoded_bits}),
              testing::ElementsAre(20, 20, 24, 300, 300, 144, 576, 12288, 4, 4, 0, 0, 0, 0));
  EXPECT_EQ(gather_kernel().registers, t.registers);

  const auto [image, built] = build_gather(plan);
  EXPECT_EQ(image.sha256, to_hex(sha256(image.bytes)));
  EXPECT_EQ(built.encoded_bytes, 320);
  EXPECT_EQ(image.hash.blocks, 6);
  EXPECT_EQ(image.encoding.highest, 125);
  EXPECT_GT(built.encoded_bits, built.encoded_fields);
  EXPECT_LE(built.encoded_bits, 20 * 126);

  GatherPlan emptier = plan;
  emptier.program[4] = sass::Instruction{sass::Opcode::kNOP};
  EXPECT_LT(build_gather(emptier).telemetry.encoded_fields, built.encoded_fields);
}

TEST(AlphaGather, ALaunchPatchesEachArgumentRelativeToTheGivenBase) {
  const std::vector<std::uint32_t> ids{12287, 0};
  const GatherLaunch launch = plan_gather_launch(plan_gather(2), ids, {0xa000, 0xb000, 0xc000}, 0x100);
  EXPECT_EQ(launch.shape.grid, (Dim3{1, 2, 1}));
  EXPECT_EQ(launch.shape.block, (Dim3{256, 1, 1}));
  EXPECT_THAT(launch.patches, testing::ElementsAre(ParameterPatch{0, 0x260, 0xa000}, ParameterPatch{1, 0x268, 0xb000},
                                                   ParameterPatch{2, 0x270, 0xc000}));
}

TEST(AlphaGather, RefusesWhatWouldReadPastTheTableOrNotLaunch) {
  const std::vector<std::uint32_t> ids{1, 12288};
  EXPECT_TRUE(test::fails_with([&] { plan_gather_launch(plan_gather(2), ids, {}, 0); }, "ALPHA-SM86-EMB-001",
                               {"12288 at position 1"}));
  EXPECT_EQ(rejection_of([&] { plan_gather_launch(plan_gather(2), ids, {}, 0, 1); }), "ALPHA-SM86-EMB-001 1");
  EXPECT_TRUE(test::fails_with([&] { plan_gather_launch(plan_gather(3), ids, {}, 0); }, "WS-ALPHA-001"));
  EXPECT_EQ(rejection_of([] { plan_gather(0); }), "ALPHA-SM86-EMB-003 0");
  EXPECT_EQ(plan_gather(65535).telemetry.grid_y, 65535);
  EXPECT_TRUE(test::fails_with([] { plan_gather(65536); }, "WS-ALPHA-001", {"65535"}));
  EXPECT_TRUE(test::fails_with([] { plan_gather(1, 768); }, "WS-ALPHA-002", {"1024, 576, 512, 256"}));
}

TEST(AlphaGather, TheBuildRefusesAWrongProgramOrHash) {
  GatherPlan plan = plan_gather(1);
  EXPECT_EQ(rejection_of([&] { build_gather(plan, failing_hash); }), "ALPHA-SM86-EMB-006 0");
  EXPECT_EQ(rejection_of([&] { build_gather(plan, short_hash); }), "ALPHA-SM86-EMB-006 0");
  plan.program[7].operands[0] = sass::reg(300);
  EXPECT_EQ(rejection_of([&] { build_gather(plan); }), "ALPHA-SM86-EMB-005 7 WS-ISA-003");
  plan.program.pop_back();
  EXPECT_EQ(rejection_of([&] { build_gather(plan); }), "ALPHA-SM86-EMB-004 19");
}

}  // namespace
}  // namespace warpsmith::alpha
