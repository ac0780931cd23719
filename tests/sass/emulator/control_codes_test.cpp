// Each test breaks one control code of a kernel that is otherwise right.
#include <gtest/gtest.h>

#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test {
namespace {

constexpr SassLine kAddressLow{"MOV R2, c[0x0][0x160]"};
constexpr SassLine kAddressHigh{"MOV R3, c[0x0][0x164]"};
constexpr SassLine kDescriptor{"ULDC.64 UR4, c[0x0][0x118]"};

// Runs one warp on a buffer that holds 5, and gives what it then holds.
std::int32_t run_sass(const sass::Kernel& kernel, const emulator::Options& options = {}) {
  const Tensor buffer = Tensor::from<std::int32_t>({1}, {5});
  emulate(kernel, {.block = {32}}, {buffer}, options);
  return buffer.values<std::int32_t>()[0];
}

sass::Kernel increment(sass::Control load, sass::Control add) {
  return sass_kernel({kAddressLow,
                      kAddressHigh,
                      kDescriptor,
                      {"LDG.E R0, desc[UR4][R2.64]", load},
                      {"IADD3 R0, R0, 0x1, RZ", add},
                      {"STG.E desc[UR4][R2.64], R0", {}},
                      {"EXIT"}});
}

constexpr sass::Control kLoads{.stall = 2, .write_barrier = 3};
constexpr sass::Control kWaits{.stall = 5, .wait = 1 << 3};

// All the lanes add to one word, so all but one of their updates are lost.
TEST(ControlCodes, TheLeastThatAreEnoughPass) {
  EXPECT_EQ(run_sass(increment(kLoads, kWaits), {.skipped = {emulator::Check::kGlobalRaces}}), 6);
}

TEST(ControlCodes, AMissingWaitNamesBothInstructionsAndTheThread) {
  EXPECT_TRUE(fails_with(
      [] { run_sass(increment(kLoads, {.stall = 5, .wait = 1 << 2})); }, "WS-EMU-017",
      {"0x0040 `IADD3 R0, R0, 0x1, RZ`", "block (0,0,0), thread (0,0,0)", "0x0030 `LDG.E R0", "wait on scoreboard 3"}));
  EXPECT_TRUE(fails_with([] { run_sass(increment({}, kWaits)); }, "WS-EMU-017", {"a write barrier"}));
}

TEST(ControlCodes, AReuseFlagThatOutlivesAWriteIsAFault) {
  const auto doubled_twice = [](std::uint8_t reuse) {
    const sass::Control first{.stall = 6, .yield = false, .reuse = reuse};
    return sass_kernel({{"MOV R0, 0x1"}, {"IADD3 R0, R0, R0, RZ", first}, {"IADD3 R0, R0, R0, RZ"}, {"EXIT"}});
  };
  EXPECT_EQ(run_sass(doubled_twice(0)), 5);
  EXPECT_TRUE(fails_with([&] { run_sass(doubled_twice(2)); }, "WS-EMU-018", {"0x0020", "R0", "remove .reuse"}));
}

TEST(ControlCodes, AStallOneShortIsAFault) {
  EXPECT_TRUE(fails_with([] { run_sass(increment(kLoads, {.stall = 4, .wait = 1 << 3})); }, "WS-EMU-018",
                         {"0x0050 `STG.E", "R0", "distance of 4", "needs 5"}));
}

TEST(ControlCodes, AWaitNeedsTheSetUpDelay) {
  EXPECT_TRUE(fails_with([] { run_sass(increment({.stall = 1, .write_barrier = 3}, kWaits)); }, "WS-EMU-018",
                         {"scoreboard 3"}));
}

TEST(ControlCodes, ALongStallNeedsAYield) {
  EXPECT_TRUE(fails_with([] { run_sass(increment(kLoads, {.stall = 13, .yield = false, .wait = 1 << 3})); },
                         "WS-EMU-018", {"yield"}));
}

TEST(ControlCodes, AreNotEnforcedWithTheChecksOff) { EXPECT_EQ(run_sass(increment({}, {}), {.checks = false}), 6); }

TEST(ControlCodes, AGuardNeedsThirteenCycles) {
  const auto guarded = [](std::uint8_t stall) {
    return sass_kernel({{"ISETP.EQ.AND P0, PT, RZ, RZ, PT", {.stall = stall}}, {"@!P0 EXIT"}, {"EXIT"}});
  };
  EXPECT_EQ(run_sass(guarded(13)), 5);
  EXPECT_TRUE(fails_with([&] { run_sass(guarded(12)); }, "WS-EMU-018", {"P0", "needs 13"}));
}

TEST(ControlCodes, AStoresDataMayNotBeOverwrittenUntilItIsRead) {
  const auto overwriting = [](std::uint8_t wait) {
    return sass_kernel({kAddressLow,
                        kAddressHigh,
                        kDescriptor,
                        {"MOV R0, 0x9"},
                        {"STG.E desc[UR4][R2.64], R0", {.stall = 2, .read_barrier = 1}},
                        {"MOV R0, RZ", {.wait = wait}},
                        {"EXIT"}});
  };
  EXPECT_EQ(run_sass(overwriting(1 << 1)), 9);
  EXPECT_TRUE(fails_with([&] { run_sass(overwriting(0)); }, "WS-EMU-017", {"writes R0", "still be reading"}));
}

TEST(ControlCodes, ALoadsResultMayBeOverwrittenOnlyInLanesThatDoNotLoad) {
  const auto overwriting = [](std::string_view move) {
    return sass_kernel({kAddressLow,
                        kAddressHigh,
                        kDescriptor,
                        {"S2R R1, SR_LANEID", kLoads},
                        {"ISETP.GE.AND P0, PT, R1, 0x7, PT", {.stall = 13, .wait = 1 << 3}},
                        {"@P0 LDG.E R0, desc[UR4][R2.64]", kLoads},
                        {move},
                        {"EXIT"}});
  };
  EXPECT_EQ(run_sass(overwriting("@!P0 MOV R0, RZ")), 5);
  EXPECT_TRUE(
      fails_with([&] { run_sass(overwriting("MOV R0, RZ")); }, "WS-EMU-017", {"thread (7,0,0)", "still be writing"}));
}

TEST(ControlCodes, AHazardIsFoundAcrossABackEdge) {
  const sass::Kernel kernel = sass_kernel({kAddressLow,
                                           kAddressHigh,
                                           kDescriptor,
                                           {"MOV R0, RZ"},
                                           {"ISETP.EQ.AND P0, PT, R0, RZ, PT"},
                                           {"LDG.E R0, desc[UR4][R2.64]", kLoads},
                                           {"@P0 BRA 0x40"},
                                           {"EXIT"}});
  EXPECT_TRUE(fails_with([&] { run_sass(kernel); }, "WS-EMU-017", {"at 0x0040", "while 0x0050"}));
}

// The first warp passes, since the two instructions have no lane in common there.
TEST(ControlCodes, AStallThatIsEnoughForOneWarpsLanesIsStillHeldToTheNexts) {
  const sass::Kernel kernel = sass_kernel({{"S2R R0, SR_TID.X", {.stall = 15, .write_barrier = 0}},
                                           {"ISETP.GE.AND P0, PT, R0, 0x10, PT", {.stall = 15, .wait = 1}},
                                           {"ISETP.GE.AND P1, PT, R0, 0x28, PT"},
                                           {"@!P1 ISETP.LT.AND P1, PT, R0, 0x10, PT"},
                                           {"@P0 MOV R2, 0x1", {.stall = 1}},
                                           {"@P1 IADD3 R3, R2, 0x1, RZ"},
                                           {"EXIT"}});
  const Tensor unused = Tensor::zeros(DType::kI32, {1});
  EXPECT_NO_THROW(emulate(kernel, {.block = {32}}, {unused}));
  EXPECT_TRUE(fails_with([&] { emulate(kernel, {.block = {64}}, {unused}); }, "WS-EMU-018", {"thread (40,0,0)", "R2"}));
}

TEST(Registers, StartAsGarbage) {
  const Tensor buffer = Tensor::zeros(DType::kF32, {1});
  emulate(sass_kernel({kAddressLow, kAddressHigh, kDescriptor, {"STG.E desc[UR4][R2.64], R9", {}}, {"EXIT"}}), {},
          {buffer});
  EXPECT_NE(buffer.values<float>()[0], buffer.values<float>()[0]);
}

TEST(IllegalCode, ADescriptorMustBeLoaded) {
  const sass::Kernel kernel = sass_kernel({kAddressLow, kAddressHigh, {"STG.E desc[UR4][R2.64], RZ", {}}, {"EXIT"}});
  EXPECT_TRUE(fails_with([&] { run_sass(kernel); }, "WS-EMU-019", {"UR4", "c[0x0][0x118]"}));
}

TEST(IllegalCode, ResourcesMustBeDeclared) {
  sass::Kernel kernel =
      sass_kernel({{"BAR.SYNC.DEFER_BLOCKING 0x2", {.stall = 6, .yield = false}}, {"MOV R40, RZ"}, {"EXIT"}});
  EXPECT_EQ(run_sass(kernel), 5);
  kernel.registers = 42;
  EXPECT_TRUE(fails_with([&] { run_sass(kernel); }, "WS-EMU-019", {"R40", "43 registers"}));
  kernel.barriers = 2;
  EXPECT_TRUE(fails_with([&] { run_sass(kernel); }, "WS-EMU-019", {"3 barriers"}));
}

TEST(IllegalCode, APairStartsAtAnEvenRegister) {
  sass::Kernel kernel = sass_kernel({{"IMAD.WIDE R2, R8, R8, RZ"}, {"EXIT"}});
  kernel.code[0].low |= 1U << 16;
  EXPECT_TRUE(fails_with([&] { run_sass(kernel); }, "WS-EMU-019", {"R3"}));
}

TEST(IllegalCode, AThreadMayNotLeaveTheCode) {
  EXPECT_TRUE(fails_with([] { run_sass(sass_kernel({{"NOP"}})); }, "WS-EMU-019", {"past the last instruction"}));
  EXPECT_TRUE(fails_with([] { run_sass(sass_kernel({{"BRA 0x100"}})); }, "WS-EMU-019", {"jumps to 0x100"}));
}

TEST(Refusals, NameWhatTheEmulatorLacksWhenAThreadReachesIt) {
  EXPECT_TRUE(fails_with(
      [] {
        run_sass(sass_kernel({{"QSPC.E.S P0, R0, [R2]", kLoads}, {"EXIT"}}));
      },
      "WS-EMU-003", {"lacks", "QSPC"}));
  EXPECT_TRUE(fails_with([] { run_sass(sass_kernel({{"CALL.ABS.NOINC R2"}})); }, "WS-EMU-019", {"no code"}));
  sass::Kernel kernel = sass_kernel({{"EXIT"}});
  kernel.code.push_back({0xFFF, 0});
  EXPECT_EQ(run_sass(kernel), 5);
  std::swap(kernel.code[0], kernel.code[1]);
  EXPECT_TRUE(fails_with([&] { run_sass(kernel); }, "WS-EMU-003", {"0x0000000000000fff"}));
}

}  // namespace
}  // namespace warpsmith::test
