// The special registers that ptxas reads from constant bank 0 have PTX's values, or are refused.
#include <gmock/gmock.h>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test {
namespace {

// What the last block of a grid of 2 by 3 by 4 finds in `a` after these statements.
std::int32_t in_last_block(std::string_view statements, std::string_view target) {
  const sass::Kernel kernel = ptx_kernel(strf("{} st.volatile.global.u32 [X], a;", statements), target);
  const Tensor x = Tensor::zeros(DType::kI32, {1});
  emulate(kernel, {.grid = {2, 3, 4}}, {x, Tensor::zeros(DType::kI32, {1})});
  return x.values<std::int32_t>()[0];
}

std::vector<std::int32_t> on_hopper(std::string_view name) {
  std::vector<std::int32_t> values;
  for (const char axis : {'x', 'y', 'z'})
    values.push_back(in_last_block(strf("mov.u32 a, %{}.{};", name, axis), "sm_90"));
  return values;
}

TEST(BankZero, APlainLaunchHasClustersOfOneBlock) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  using testing::ElementsAre;
  EXPECT_THAT(on_hopper("cluster_nctaid"), ElementsAre(1, 1, 1));
  EXPECT_THAT(on_hopper("cluster_ctaid"), ElementsAre(0, 0, 0));
  EXPECT_THAT(on_hopper("nclusterid"), ElementsAre(2, 3, 4));
  EXPECT_THAT(on_hopper("clusterid"), ElementsAre(1, 2, 3));
  EXPECT_EQ(in_last_block("mov.u32 a, %cluster_nctarank;", "sm_90"), 1);
  EXPECT_EQ(in_last_block("mov.u32 a, %cluster_ctarank;", "sm_90"), 0);
  EXPECT_EQ(in_last_block("mov.pred p, %is_explicit_cluster; selp.u32 a, 5, 6, p;", "sm_90"), 6);
}

TEST(BankZero, AWordThatIsNotModelledIsRefused) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const char* target : {"sm_86", "sm_90"}) {
    for (const char* statements :
         {"mov.u32 a, %envreg3;", "mov.u32 a, %reserved_smem_offset_end;", "mov.u64 A, %gridid; cvt.u32.u64 a, A;",
          "mov.u64 A, %current_graph_exec; cvt.u32.u64 a, A;"}) {
      EXPECT_TRUE(fails_with([&] { in_last_block(statements, target); }, "WS-EMU-003", {"c[0x0]["})) << statements;
    }
  }
}

TEST(BankZero, AWideOrIndexedReadIsRefusedToo) {
  const auto reads = [](std::string_view load) {
    emulate(sass_kernel({{"MOV R0, 0x30"}, {load, {.stall = 15, .write_barrier = 0}}, {"EXIT"}}), {}, {Tensor{}});
  };
  EXPECT_NO_THROW(reads("LDC.64 R2, c[0x0][0x28]"));
  EXPECT_TRUE(fails_with([&] { reads("LDC.64 R2, c[0x0][0x108]"); }, "WS-EMU-003", {"c[0x0][0x108]"}));
  EXPECT_TRUE(fails_with([&] { reads("LDC.64 R2, c[0x0][R0+0xe0]"); }, "WS-EMU-003", {"c[0x0][0x110]"}));
}

}  // namespace
}  // namespace warpsmith::test
