// The figures are the least that ptxas leaves, or those of Mesa's NAK. The checker's tests show that ptxas never leaves
// less.
#include "sass/isa/timing.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sass/isa/syntax.h"

namespace warpsmith::sass {
namespace {

using testing::HasSubstr;

Footprint footprint_of_text(const Target& target, std::string_view text) {
  return footprint(target, parse(target, text).instruction);
}

// From the producer's first result to the consumer's read of it.
int distance(std::string_view target_name, std::string_view producer, std::string_view consumer) {
  const Target& target = target_named(target_name);
  const Access write = footprint_of_text(target, producer).writes()[0];
  const Footprint reader = footprint_of_text(target, consumer);
  for (const Access& read : reader.reads()) {
    if (read.file != write.file || read.first != write.first) continue;
    EXPECT_LE(read_after_write(target, write, read), Distances::of(target).longest(Distances::row_of(write)));
    return read_after_write(target, write, read);
  }
  return 0;
}

TEST(Timing, GivesPtxasDistancesFromWriteToRead) {
  EXPECT_EQ(distance("sm_86", "FADD R0, R1, R2", "FFMA R3, R0, R1, R2"), 4);
  EXPECT_EQ(distance("sm_86", "FADD R0, R1, R2", "MOV R3, R0"), 5);
  EXPECT_EQ(distance("sm_86", "MOV R0, R1", "LDS R3, [R0]"), 5);
  EXPECT_EQ(distance("sm_86", "MOV R0, R1", "MUFU.RCP R3, R0"), 4);
  EXPECT_EQ(distance("sm_86", "IMAD.WIDE R0, R2, R3, RZ", "MOV R3, R0"), 5);
  EXPECT_EQ(distance("sm_90", "IMAD.WIDE R0, R2, R3, RZ", "MOV R3, R0"), 3);
  EXPECT_EQ(distance("sm_90", "DADD R0, R2, R4", "DMUL R2, R0, R4"), 8);
  EXPECT_EQ(distance("sm_90", "HFMA2.MMA R3, -RZ, RZ, 0, 0", "IMAD.WIDE.U32 R4, R11, 0x240, R2"), 8);
  EXPECT_EQ(distance("sm_80", "HMMA.16816.F32 R0, R4, R8, R12", "FADD R9, R0, R5"), 24);
  EXPECT_EQ(distance("sm_86", "ISETP.LT.AND P0, PT, R0, R1, PT", "SEL R0, R1, R2, P0"), 4);
  EXPECT_EQ(distance("sm_86", "ISETP.LT.AND P0, PT, R0, R1, PT", "@P0 MOV R0, R1"), 13);
  EXPECT_EQ(distance("sm_86", "ULDC UR4, c[0x0][0x160]", "MOV R0, UR4"), 2);
  EXPECT_EQ(distance("sm_86", "UIADD3 UR4, UR5, UR6, URZ", "LDS R0, [UR4]"), 9);
  EXPECT_EQ(distance("sm_90", "VOTEU.ANY UP0, P0", "USEL UR4, URZ, 0x1, UP0"), 1);
  EXPECT_EQ(distance("sm_86", "HSETP2.LT.AND P0, PT, R0, R1, PT", "HSETP2.LT.AND P1, PT, R0, R1, P0"), 5);
  EXPECT_EQ(distance("sm_86", "ISETP.LT.AND P0, PT, R0, R1, PT", "HSETP2.LT.AND P1, PT, R0, R1, P0"), 13);
  EXPECT_EQ(distance("sm_80", "CS2R.32 R0, SR_CLOCKLO", "MOV R2, R0"), 4);
  EXPECT_EQ(distance("sm_90", "ELECT P0, URZ, PT", "ISETP.LT.AND P0, PT, R0, R1, P0"), 4);
  EXPECT_EQ(distance("sm_90", "MOV R0, R1", "SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR4], R0"), 4);
}

TEST(Timing, GivesNaksDistancesFromWriteToRead) {
  constexpr std::string_view kProduct = "HMMA.16816.F32 R12, R0, R8, R12";
  for (const std::string_view target : {"sm_80", "sm_90"}) {
    EXPECT_EQ(distance(target, "ISETP.LT.AND P0, PT, R0, R1, PT", "DSETP.LT.AND P1, PT, R2, R4, P0"), 13);
    EXPECT_EQ(distance(target, "VOTEU.ANY UP0, P0", "@UP0 UMOV UR4, URZ"), 5);
    EXPECT_EQ(distance(target, "HFMA2.MMA R0, R4, R5, R6", kProduct), 11);
    EXPECT_EQ(distance(target, "HADD2.F32 R0, -RZ, R1.H0_H0", "HADD2 R2, R0, R0"), 5);
    EXPECT_EQ(distance(target, "HADD2.F32 R0, -RZ, R1.H0_H0", "HADD2.F32 R2, -RZ, R0.H0_H0"), 5);
    EXPECT_EQ(distance(target, "HADD2 R0, R1, R1", "HMNMX2 R2, R0, R0, !PT"), 5);
    EXPECT_EQ(distance(target, "HADD2 R0, R1, R1", "HFMA2 R2, R0, R0, R0"), 4);
    EXPECT_EQ(distance(target, "UIADD3 UR4, UR5, UR6, URZ", "DADD R0, R2, UR4"), 9);
    EXPECT_EQ(distance(target, "UIADD3 UR4, UR5, UR6, URZ", "BRA.DIV UR4, 0x0"), 10);
  }
  EXPECT_EQ(distance("sm_90", "DADD R0, R2, R4", kProduct), 11);
}

// From the first instruction's access to a register of `file` to the second's write of its first such register.
int before_write(std::string_view target_name, RegisterFile file, std::string_view first, std::string_view second) {
  const Target& target = target_named(target_name);
  const Footprint earlier = footprint_of_text(target, first);
  const Footprint later = footprint_of_text(target, second);
  const Access write = *std::ranges::find(later.writes(), file, &Access::file);
  for (int i = 0; i < earlier.count; ++i) {
    const Access& access = earlier.accesses[i];
    if (access.file != file || access.first != write.first) continue;
    return i < earlier.write_count ? write_after_write(target, access, write) : write_after_read(target, access, write);
  }
  return 0;
}

TEST(Timing, GivesNaksDistancesBeforeARegisterIsOverwritten) {
  const auto between = [](std::string_view first, std::string_view second, std::string_view target = "sm_80") {
    return before_write(target, RegisterFile::kGeneral, first, second);
  };
  constexpr std::string_view kWide = "IMAD.WIDE R0, R2, R3, RZ";
  constexpr std::string_view kProduct = "HMMA.16816.F32 R0, R4, R8, RZ";
  EXPECT_EQ(between("MOV R0, R2", kWide), 3);
  EXPECT_EQ(between("HADD2 R0, R2, R2", kWide), 3);
  EXPECT_EQ(between("CS2R R0, SRZ", kWide), 4);
  EXPECT_EQ(between("FADD R0, R2, R2", kWide), 2);
  EXPECT_EQ(between(kWide, "FADD R1, R2, R2"), 2);
  EXPECT_EQ(between("DADD R0, R2, R4", kWide, "sm_90"), 8);
  EXPECT_EQ(between("DADD R0, R2, R4", "DADD R0, R2, R4", "sm_90"), 2);
  EXPECT_EQ(between("MOV R0, R2", kProduct), 2);
  EXPECT_EQ(between("MOV R12, R0", kProduct), 2);
  EXPECT_EQ(between(kProduct, kProduct), 16);
  EXPECT_EQ(between(kProduct, kWide), 22);
  EXPECT_EQ(between(kProduct, kWide, "sm_90"), 20);  // As ptxas.
  EXPECT_EQ(between(kProduct, "CS2R R0, SRZ"), 19);
}

TEST(Timing, GivesNaksDistancesBeforeAPredicateOrUniformRegisterIsOverwritten) {
  using enum RegisterFile;
  constexpr std::string_view kCarry = "IADD3 R0, P0, R1, R2, RZ";
  constexpr std::string_view kUniformSum = "UIADD3 UR4, UP0, UR5, UR6, URZ";
  for (const std::string_view target : {"sm_86", "sm_90"}) {
    EXPECT_EQ(before_write(target, kPredicate, kCarry, "DSETP.LT.AND P0, PT, R2, R4, PT"), 7);
    EXPECT_EQ(before_write(target, kPredicate, kCarry, "SHFL.BFLY P0, R3, R4, 0x1, 0x1f"), 12);
    EXPECT_EQ(before_write(target, kPredicate, kCarry, "HSETP2.LT.AND P0, PT, R2, R4, PT"), 8);  // As ptxas.
    for (const std::string_view second : {"R2UR UR4, R0", "S2UR UR4, SR_CTAID.X"}) {
      EXPECT_EQ(before_write(target, kUniform, "ULDC UR4, c[0x0][0x0]", second), 4);
      // Hopper's R2UR has a fixed latency, for which NAK gives 7 on sm_100. ptxas is seen to leave 8 on sm_90.
      EXPECT_EQ(before_write(target, kUniform, kUniformSum, second), target == "sm_90" && second[0] == 'R' ? 7 : 11);
    }
    EXPECT_EQ(before_write(target, kUniformPredicate, kUniformSum, "VOTEU.ANY UP0, P0"), 7);
    EXPECT_EQ(before_write(target, kUniformPredicate, "USEL UR4, URZ, 0x1, UP0", "VOTEU.ANY UP0, P0"), 2);
    EXPECT_EQ(before_write(target, kUniform, kUniformSum, "VOTEU.ANY UR5, UPT, P0"), 3);
  }
}

// The generator remembers only the last write to a register, though a guard may keep that one from happening.
TEST(Timing, AGuardedWriteStandsForTheWriteBeforeIt) {
  for (const char* name : {"sm_86", "sm_90"}) {
    const Distances& distances = Distances::of(target_named(name));
    for (const RegisterFile file : {RegisterFile::kGeneral, RegisterFile::kPredicate}) {
      for (int i = 0; i < kPorts * kPorts * kPorts; ++i) {
        const auto access = [&](int port) {
          return Access{
              .file = file, .port = static_cast<Port>(port), .late = port >= static_cast<int>(Port::kTranscendental)};
        };
        const Access first = access(i % kPorts);
        const Access second = access(i / kPorts % kPorts);
        const int third = Distances::column_of(access(i / kPorts / kPorts));
        const int between = distances.at(Distances::row_of(first), Distances::column_of(second)).guarded_write;
        const Distances::Entry& needed = distances.at(Distances::row_of(first), third);
        const Distances::Entry& kept = distances.at(Distances::row_of(second), third);
        ASSERT_GE(between + kept.read, needed.read) << i;
        ASSERT_GE(between + kept.write, needed.write) << i;
      }
    }
  }
}

TEST(Timing, GivesPtxasDistancesFromWriteToWrite) {
  const auto between = [](std::string_view target_name, std::string_view first, std::string_view second) {
    const Target& target = target_named(target_name);
    return write_after_write(target, footprint_of_text(target, first).writes()[0],
                             footprint_of_text(target, second).writes()[0]);
  };
  EXPECT_EQ(between("sm_86", "CS2R R0, SRZ", "@P0 MOV R0, R2"), 2);
  EXPECT_EQ(between("sm_90", "CS2R R0, SRZ", "@!P4 DFMA R0, R2, R4, R6"), 1);
  EXPECT_EQ(between("sm_86", "MOV R0, R2", "@P0 DMUL R0, R2, R4"), 1);
  EXPECT_EQ(between("sm_90", "DSETP.LE.AND P4, PT, R6, R6, PT", "@!P3 PLOP3.LUT P4, PT, PT, PT, PT, 0x80, 0x0"), 2);
}

TEST(Timing, GivesDoublesAScoreboardOnlyBeforeHopper) {
  EXPECT_TRUE(footprint_of_text(target_named("sm_80"), "DADD R0, R2, R4").variable_latency);
  EXPECT_FALSE(footprint_of_text(target_named("sm_90"), "DADD R0, R2, R4").variable_latency);
}

TEST(Timing, NamesIllegalControlCodes) {
  const auto fault = [](std::string_view text, const Control& control) {
    Instruction instruction = parse(default_target(), text).instruction;
    instruction.control = control;
    return control_fault(default_target(), instruction);
  };
  EXPECT_EQ(fault("NOP", {.stall = 11, .yield = false}), "");
  EXPECT_EQ(fault("NOP", {.stall = 15}), "");
  EXPECT_THAT(fault("NOP", {.stall = 12, .yield = false}), HasSubstr("needs a yield"));
  EXPECT_THAT(fault("NOP", {.stall = 0, .yield = false}), HasSubstr("needs a yield"));
  EXPECT_THAT(fault("LDS R0, [R0]", {.write_barrier = 6}), HasSubstr("no scoreboard 6"));
  EXPECT_THAT(fault("STS [R0], R1", {.write_barrier = 0}), HasSubstr("use a read barrier"));
  EXPECT_THAT(fault("EXIT", {.stall = 5, .read_barrier = 0}), HasSubstr("cannot take a read barrier"));
  EXPECT_THAT(fault("BRA 0x0", {.stall = 4}), HasSubstr("raise it to 5"));
}

}  // namespace
}  // namespace warpsmith::sass
