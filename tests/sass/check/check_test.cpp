#include "sass/check/check.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/format.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"
#include "support/expect.h"

namespace warpsmith::sass {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// An instruction, with a stall that is enough for anything unless a control code is given.
struct Step {
  std::string_view text;
  Control control{.stall = 15};
};

constexpr Control stall(std::uint8_t cycles) { return {.stall = cycles}; }
constexpr Control writes(std::uint8_t scoreboard) { return {.stall = 15, .write_barrier = scoreboard}; }
constexpr Control reads(std::uint8_t scoreboard) { return {.stall = 15, .read_barrier = scoreboard}; }
constexpr Control waits(int scoreboard) { return {.stall = 15, .wait = static_cast<std::uint8_t>(1 << scoreboard)}; }

Kernel kernel_of(const std::vector<Step>& steps, const Target& target = default_target()) {
  Kernel kernel{.name = "k", .target = &target, .registers = 32, .barriers = 1};
  for (const Step& step : steps) {
    Instruction instruction = parse(*kernel.target, step.text, kernel.code.size() * kWordBytes).instruction;
    instruction.control = step.control;
    kernel.code.push_back(encode(*kernel.target, instruction));
  }
  pad(*kernel.target, kernel.code);
  return kernel;
}

// Each finding as its kind, the index of its instruction, and the index of its cause.
std::vector<std::string> found_in(const Kernel& kernel) {
  std::vector<std::string> found;
  for (const Finding& finding : check(kernel)) {
    const std::string cause = finding.cause ? strf(" after {}", *finding.cause / kWordBytes) : "";
    found.push_back(strf("{} {}{}", name_of(finding.kind), finding.offset / kWordBytes, cause));
  }
  return found;
}

std::vector<std::string> found(std::vector<Step> steps) {
  steps.push_back({"EXIT"});
  return found_in(kernel_of(steps));
}

TEST(Check, AReuseFlagMayNotOutliveAWriteToItsRegister) {
  constexpr Control kKeepsA{.stall = 6, .yield = false, .reuse = 1};
  const Step keeps{"FMUL R4, R2, R3", kKeepsA};
  EXPECT_THAT(found({keeps, {"FMUL R5, R2, R6"}}), IsEmpty());
  EXPECT_THAT(found({keeps, {"MOV R2, 0x1"}, {"FMUL R5, R2, R6"}}), ElementsAre("control-code 2"));
  EXPECT_THAT(found({{"FMUL R2, R2, R3", kKeepsA}, {"FMUL R5, R2, R6"}}), ElementsAre("control-code 1"));
  // Another port has the new value, and a read from the same bank replaces what was kept.
  EXPECT_THAT(found({keeps, {"MOV R2, 0x1"}, {"FMUL R5, R7, R2"}}), IsEmpty());
  EXPECT_THAT(found({keeps, {"FMUL R2, R8, R3"}, {"FMUL R5, R2, R6"}}), IsEmpty());
  EXPECT_THAT(found({keeps, {"FMUL R2, R9, R3"}, {"FMUL R5, R2, R6"}}), ElementsAre("control-code 2"));
}

TEST(Check, NamesBothInstructionsAndTheFix) {
  const auto described = [](const std::vector<Step>& steps) { return describe(check(kernel_of(steps)).at(0)); };
  EXPECT_EQ(described({{"LDS R0, [R1]", writes(2)}, {"FADD R2, R0, R0"}, {"EXIT"}}),
            "read-after-write: 0x0010 'FADD R2, R0, R0' reads R0 with no wait after 0x0000 'LDS R0, [R1]' writes it; "
            "wait on scoreboard 2 at 0x0010");
  EXPECT_EQ(described({{"MOV R0, R1", stall(2)}, {"FADD R2, R0, R0"}, {"EXIT"}}),
            "read-after-write: 0x0010 'FADD R2, R0, R0' reads R0 only 2 cycles after 0x0000 'MOV R0, R1' writes it; "
            "it needs 5, so add 3 to the stalls from 0x0000 up to it");
  EXPECT_EQ(described({{"STS [R1], R0"}, {"MOV R0, RZ"}, {"EXIT"}}),
            "write-after-read: 0x0010 'MOV R0, RZ' writes R0 with no wait after 0x0000 'STS [R1], R0' reads it; "
            "give 0x0000 a read barrier, and wait on it at 0x0010");
}

TEST(Check, SumsStallsAlongEveryPath) {
  EXPECT_THAT(found({{"FADD R0, R1, R2", stall(3)}, {"NOP", stall(1)}, {"FADD R3, R0, R0"}}), IsEmpty());
  EXPECT_THAT(found({{"ISETP.EQ.AND P1, PT, R0, RZ, PT", stall(1)}, {"@P0 BRA 0x30", stall(5)}, {"NOP"}, {"@P1 EXIT"}}),
              ElementsAre("read-after-write 3 after 0"));
  EXPECT_THAT(found({{"@P1 MOV R0, R1"}, {"ISETP.EQ.AND P1, PT, R0, RZ, PT", stall(7)}, {"@P0 BRA 0x0", stall(5)}}),
              ElementsAre("read-after-write 0 after 1"));
}

TEST(Check, CountsALongStallWithoutAYieldAsShort) {
  EXPECT_THAT(found({{"MOV R0, R1", {.stall = 13, .yield = false}}, {"MOV R2, R0"}}),
              ElementsAre("control-code 0", "read-after-write 1 after 0"));
}

TEST(Check, FindsOverwritesThatCouldLandFirst) {
  EXPECT_THAT(found({{"MOV R0, R1", stall(5)}, {"LDS R0, [R2]", writes(0)}}),
              ElementsAre("write-after-write 1 after 0"));
  EXPECT_THAT(found({{"LDS.64 R0, [R2]", writes(0)}, {"MOV R1, RZ"}}), ElementsAre("write-after-write 1 after 0"));
  EXPECT_THAT(found({{"LDG.E R0, [R2.64]", writes(0)}, {"LDG.E R0, [R4.64]", writes(1)}}),
              ElementsAre("write-after-write 1 after 0"));
  EXPECT_THAT(found({{"HMMA.16816.F32 R0, R4, R8, R0", stall(6)}, {"MOV R7, RZ"}}),
              ElementsAre("write-after-read 1 after 0"));
}

TEST(Check, TakesEitherBarrierForASourceButOnlyTheWriteBarrierForAResult) {
  EXPECT_THAT(found({{"LDS R0, [R1]", writes(0)}, {"MOV R1, RZ", waits(0)}}), IsEmpty());
  EXPECT_THAT(found({{"LDS R0, [R1]", reads(0)}, {"MOV R1, RZ", waits(0)}}), IsEmpty());
  EXPECT_THAT(found({{"LDS R0, [R1]", reads(0)}, {"MOV R1, R0", waits(0)}}), ElementsAre("read-after-write 1 after 0"));
}

TEST(Check, CarriesScoreboardsAroundLoopsAndPastBarriers) {
  EXPECT_THAT(found({{"FADD R2, R0, R0"}, {"LDS R0, [R1]", writes(0)}, {"@P0 BRA 0x0"}}),
              ElementsAre("read-after-write 0 after 1"));
  EXPECT_THAT(found({{"LDS R0, [R1]", writes(0)}, {"@P0 BRA 0x30"}, {"NOP", waits(0)}, {"MOV R2, R0"}}),
              ElementsAre("read-after-write 3 after 0"));
  EXPECT_THAT(found({{"LDS R0, [R1]", writes(0)}, {"BAR.SYNC 0x0"}, {"MOV R2, R0"}}),
              ElementsAre("read-after-write 2 after 0"));
}

TEST(Check, LetsOnlyABarrierThatBlocksAtOnceCoverTheSourcesOfASharedStore) {
  const auto past = [](std::string_view store, std::string_view barrier) {
    return found({{store}, {barrier}, {"MOV R0, RZ"}});
  };
  EXPECT_THAT(past("STS [R2], R0", "BAR.SYNC 0x0"), IsEmpty());
  EXPECT_THAT(past("STS [R2], R0", "BAR.SYNC.DEFER_BLOCKING 0x0"), ElementsAre("write-after-read 2 after 0"));
  EXPECT_THAT(past("STS [R2], R0", "@P0 BAR.SYNC 0x0"), ElementsAre("write-after-read 2 after 0"));
  EXPECT_THAT(past("STG.E [R2.64], R0", "BAR.SYNC 0x0"), ElementsAre("write-after-read 2 after 0"));
}

TEST(Check, LetsALaterInstructionCoverOnlyWhatItCannotOvertake) {
  const auto covering = [](std::string_view first, std::string_view second) {
    return found({{first}, {second, writes(0)}, {"MOV R9, R0", waits(0)}});
  };
  EXPECT_THAT(covering("LDS R0, [R2]", "LDS R1, [R3]"), IsEmpty());
  EXPECT_THAT(covering("LDS R0, [R2]", "MUFU.RCP R1, R3"), ElementsAre("read-after-write 2 after 0"));
  EXPECT_THAT(covering("LDG.E R0, [R2.64]", "LDG.E R1, [R4.64]"), ElementsAre("read-after-write 2 after 0"));
}

TEST(Check, CountsWhatAPartialWaitLeavesOutstanding) {
  const auto reading = [](std::string_view use) {
    return found({{"LDS R0, [R2]", writes(1)}, {"LDS R1, [R3]", writes(1)}, {"DEPBAR.LE SB1, 0x1"}, {use}});
  };
  EXPECT_THAT(reading("MOV R9, R0"), IsEmpty());
  EXPECT_THAT(reading("MOV R9, R1"), ElementsAre("read-after-write 3 after 1"));
}

TEST(Check, FindsAWaitThatComesTooSoon) {
  EXPECT_THAT(found({{"S2R R0, SR_TID.X", {.stall = 1, .write_barrier = 0}}, {"MOV R1, R0", waits(0)}}),
              ElementsAre("scoreboard-setup 1 after 0"));
  EXPECT_THAT(found({{"BAR.SYNC 0x0", stall(5)}, {"LDS R0, [R1]", writes(0)}}), ElementsAre("control-code 1 after 0"));
}

TEST(Check, KnowsThatOppositeGuardsExcludeUntilThePredicateChanges) {
  EXPECT_THAT(found({{"@P0 LDS R0, [R1]", writes(0)}, {"@!P0 MOV R0, RZ"}}), IsEmpty());
  EXPECT_THAT(found({{"@P0 LDS R0, [R1]", writes(0)}, {"ISETP.EQ.AND P0, PT, R2, RZ, PT"}, {"@!P0 MOV R0, RZ"}}),
              ElementsAre("write-after-write 2 after 0"));
}

TEST(Check, FollowsCallsBackToTheirOwnCallers) {
  const auto calling = [](std::string_view after_first, std::string_view after_second, std::string_view inside) {
    return found_in(kernel_of({{"CALL.REL.NOINC 0x60"},
                               {after_first},
                               {"LDS R0, [R1]", writes(0)},
                               {"CALL.REL.NOINC 0x60"},
                               {after_second},
                               {"EXIT"},
                               {inside},
                               {"RET.REL.NODEC R4 0x0"}}));
  };
  EXPECT_THAT(calling("MOV R2, R0", "NOP", "NOP"), IsEmpty());
  EXPECT_THAT(calling("NOP", "MOV R2, R0", "NOP"), ElementsAre("read-after-write 4 after 2"));
  EXPECT_THAT(calling("NOP", "NOP", "MOV R2, R0"), ElementsAre("read-after-write 6 after 2"));
  EXPECT_THAT(calling("MOV R2, R9", "MOV R2, R9", "S2R R9, SR_TID.X"),
              testing::IsSupersetOf({"read-after-write 1 after 6", "read-after-write 4 after 6"}));
}

TEST(Check, FollowsAPointerIntoAnyFunction) {
  EXPECT_THAT(found_in(kernel_of({{"LDS R0, [R1]", writes(0)},
                                  {"CALL.REL.NOINC R6 0x0"},
                                  {"EXIT"},
                                  {"RET.REL.NODEC R4 0x0"},
                                  {"MOV R2, R0"},
                                  {"RET.REL.NODEC R4 0x0"}})),
              ElementsAre("read-after-write 4 after 0"));
}

TEST(Check, FollowsBothWaysFromABranchOnAUniformPredicate) {
  const std::vector<Step> steps{{"LDCU UR4, c[0x0][0x380]", writes(0)}, {"BRA.U UP0, 0x30"}, {"MOV R2, UR4"}, {"EXIT"}};
  EXPECT_THAT(found_in(kernel_of(steps, target_named("sm_120"))), ElementsAre("read-after-write 2 after 0"));
}

TEST(Check, FollowsEveryRegisterOfALongLoadFromTensorMemory) {
  const std::vector<Step> steps{{"LDTM.x16 R4, tmem[UR4]", writes(0)}, {"MOV R2, R20"}, {"MOV R2, R19"}, {"EXIT"}};
  EXPECT_THAT(found_in(kernel_of(steps, target_named("sm_100a"))), ElementsAre("read-after-write 2 after 0"));
}

TEST(Check, FollowsAnIndirectBranchOnlyIfItsTargetsAreListed) {
  Kernel kernel = kernel_of({{"LDS R0, [R1]", writes(0)}, {"BRX R4 -0x20"}, {"EXIT"}, {"MOV R2, R0"}, {"EXIT"}});
  EXPECT_THAT(found_in(kernel), ElementsAre("unchecked 1"));
  kernel.indirect_branches = {{.offset = 0x10, .targets = {0x20, 0x30}}};
  EXPECT_THAT(found_in(kernel), ElementsAre("read-after-write 3 after 0"));
}

TEST(Check, NeverCallsCleanWhatItCannotSee) {
  Kernel kernel = kernel_of({{"NOP"}, {"EXIT"}});
  kernel.code[0].low |= std::uint64_t{1} << 40;
  EXPECT_THAT(found_in(kernel), ElementsAre("unchecked 0"));
  EXPECT_NO_THROW(require_no_faults(kernel));
  EXPECT_THAT(found({{"LDS R0, [R1]", writes(0)}, {"CALL.ABS.NOINC R8"}}), ElementsAre("unchecked 1 after 0"));
  EXPECT_THAT(found({{"LDS R0, [R1]", writes(0)}, {"CALL.ABS.NOINC R8", waits(0)}}), IsEmpty());
  EXPECT_THAT(found({{"STS [R1], R0", reads(0)}, {"CALL.ABS.NOINC R8"}}), ElementsAre("unchecked 1 after 0"));
  EXPECT_THAT(found({{"MOV R4, R1", stall(1)}, {"CALL.ABS.NOINC R8", stall(5)}}), ElementsAre("unchecked 1 after 0"));
}

TEST(Check, AFunctionMustLeaveNothingUnderWayWhenItReturns) {
  constexpr std::string_view kReturn = "RET.ABS.NODEC R20 0x0";
  constexpr std::string_view kProduct = "HMMA.16816.F32 R4, R8, R12, R4";
  EXPECT_THAT(found({{"LDS R4, [R1]", writes(0)}, {kReturn}}), ElementsAre("read-after-write 1 after 0"));
  EXPECT_THAT(found({{"STS [R1], R4", reads(0)}, {kReturn}}), ElementsAre("write-after-read 1 after 0"));
  EXPECT_THAT(found({{kProduct}, {kReturn, stall(8)}}), ElementsAre("read-after-write 1 after 0"));
  EXPECT_THAT(found({{"LDS R4, [R1]", writes(0)}, {kReturn, waits(0)}}), IsEmpty());
  EXPECT_THAT(found({{kProduct}, {kReturn, stall(9)}}), IsEmpty());
}

TEST(Check, DoublePrecisionSeesAndWritesPredicatesLate) {
  constexpr std::string_view kCompare = "ISETP.LT.AND P0, PT, R0, R1, PT";
  const Step reader{"DSETP.LT.AND P1, PT, R2, R4, P0", writes(0)};
  const Step writer{"DSETP.LT.AND P0, PT, R2, R4, PT", writes(0)};
  EXPECT_THAT(found({{kCompare, stall(12)}, reader}), ElementsAre("read-after-write 1 after 0"));
  EXPECT_THAT(found({{kCompare, stall(13)}, reader}), IsEmpty());
  EXPECT_THAT(found({{kCompare, stall(6)}, writer}), ElementsAre("write-after-write 1 after 0"));
  EXPECT_THAT(found({{kCompare, stall(7)}, writer}), IsEmpty());
}

TEST(Check, LetsAWideProductOverwriteAtOnceOnlyWhatHasNoGuard) {
  const Step product{"IMAD.WIDE R6, R11, 0x4, R18"};
  EXPECT_THAT(found({{"P2R R6, PR, RZ, 0x8", stall(1)}, product}), IsEmpty());
  EXPECT_THAT(found({{"@P0 P2R R6, PR, RZ, 0x8", stall(2)}, product}), ElementsAre("write-after-write 1 after 0"));
}

TEST(Check, FindsControlThatLeavesTheCode) {
  EXPECT_THAT(found_in(kernel_of({{"@P0 EXIT"}})), ElementsAre("control-flow 0"));
  EXPECT_THAT(found({{"@P0 BRA 0x1000"}}), ElementsAre("control-flow 0"));
  EXPECT_THAT(found({{"@P0 BRA 0x14"}}), ElementsAre("control-flow 0"));
  EXPECT_THAT(found({{"@P0 BRA 0x20"}}), ElementsAre("control-flow 0"));
  EXPECT_THAT(found_in(kernel_of({})), ElementsAre("control-flow 0"));
  EXPECT_THAT(found_in({.target = &default_target()}), ElementsAre("control-flow 0"));
}

TEST(Check, FindsMisalignedRegistersAndShortDeclarations) {
  Kernel odd = kernel_of({{"LDS.64 R2, [R0]", writes(0)}, {"EXIT"}});
  odd.code[0].low |= 1 << 16;
  EXPECT_THAT(found_in(odd), ElementsAre("alignment 0"));
  EXPECT_THAT(found({{"MOV R29, RZ"}}), IsEmpty());
  EXPECT_THAT(found({{"NOP"}, {"LDS.128 R28, [R0]", writes(0)}}), ElementsAre("resources 1"));
  EXPECT_THAT(found({{"MOV R253, RZ"}}), ElementsAre("resources 0"));
  EXPECT_THAT(found({{"BAR.SYNC 0x1"}}), ElementsAre("resources 0"));
  EXPECT_THAT(found({{"BAR.SYNC R0"}}), IsEmpty());
  Kernel greedy = kernel_of({{"EXIT"}});
  greedy.shared_bytes = 1 << 20;
  EXPECT_TRUE(
      test::fails_with([&] { require_no_faults(greedy); }, "WS-CHECK-001", {"'k'", "1 fault", "shared memory"}));
}

TEST(Check, GivesUpInTimeOnCountlessHazards) {
  std::vector<Step> steps(20'000, {"STS [R0], R1"});
  EXPECT_THAT(found(steps), ElementsAre("unchecked 0"));
}

TEST(Check, SurvivesAnyDamageToTheWords) {
  const Kernel sound = kernel_of({{"LDG.E.128 R4, [R2.64]", writes(0)},
                                  {"@P0 BRA 0x50"},
                                  {"CALL.REL.NOINC 0x70"},
                                  {"BRX R8 -0x40"},
                                  {"DEPBAR.LE SB0, 0x1, {2}"},
                                  {"R2P PR, R4, 0x55", waits(0)},
                                  {"EXIT"},
                                  {"RET.REL.NODEC R4 0x0"}});
  std::mt19937 random{5};
  for (int round = 0; round < 5000; ++round) {
    Kernel kernel = sound;
    for (int flips = 0; flips < 6; ++flips) {
      Word& word = kernel.code[random() % 9];
      (random() % 2 == 0 ? word.low : word.high) ^= std::uint64_t{1} << random() % 64;
    }
    for (const Finding& finding : check(kernel)) ASSERT_FALSE(finding.message.empty() || finding.fix.empty());
  }
}

}  // namespace
}  // namespace warpsmith::sass
