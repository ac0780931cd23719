// Words here are ptxas's, and texts are nvdisasm's, unless a test is of what we refuse.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/error.h"
#include "core/format.h"
#include "sass/isa/encoding.h"
#include "sass/isa/footprint.h"
#include "sass/isa/syntax.h"
#include "sass/isa/table/fields.h"
#include "sass/isa/table/table.h"
#include "support/expect.h"

namespace warpsmith::sass {
namespace {

using test::fails_with;
using testing::ElementsAre;

const Target& sm86() { return target_named("sm_86"); }
const Target& sm90() { return target_named("sm_90"); }

Instruction read(std::string_view text, const Target& target = sm86()) { return parse(target, text).instruction; }

std::string exact_text(Word word) { return print(sm86(), decode(sm86(), word).value(), {.hidden_fields = true}); }

testing::AssertionResult refuses(std::string_view text, std::string_view code,
                                 std::initializer_list<std::string_view> mentions) {
  return fails_with([text] { read(text); }, code, mentions);
}

std::vector<std::string> names_in(std::span<const Access> accesses) {
  std::vector<std::string> names;
  for (const Access& access : accesses) {
    for (int i = 0; i < access.count; ++i) names.push_back(register_name(access.file, access.first + i));
  }
  return names;
}

std::string touched_by(std::string_view text, const Target& target = sm86()) {
  const Footprint touched = footprint(target, read(text, target));
  return join(names_in(touched.writes()), " ") + " <- " + join(names_in(touched.reads()), " ");
}

TEST(Target, IsFoundByNameNumberOrGpu) {
  EXPECT_EQ(find_target(89), &target_named("sm_89"));
  EXPECT_EQ(target_for_gpu(8, 7), nullptr);
  EXPECT_EQ(target_for_gpu(7, 5), nullptr);
  EXPECT_EQ(target_for_gpu(10, 1), nullptr);
  EXPECT_EQ(target_for_gpu(10, 3), &target_named("sm_103"));
  EXPECT_TRUE(fails_with([] { target_named("sm_75"); }, "WS-ISA-001", {"sm_75", "sm_80"}));
}

TEST(Target, HasOnlyTheVariantsThatPtxasHas) {
  for (const char* name : {"sm_86", "sm_90a", "sm_100a", "sm_100f", "sm_103f", "sm_120", "sm_121a"})
    EXPECT_EQ(name_of(target_named(name), variant_named(name)), name);
  for (const char* name : {"sm_86a", "sm_90f", "sm_120af", "a", ""})
    EXPECT_TRUE(fails_with([&] { target_named(name); }, "WS-ISA-001", {"sm_121"}));
}

TEST(Target, CodeIsGeneratedForNoVariantAndTheErrorNamesThePlainTarget) {
  EXPECT_TRUE(fails_with([] { generated_target_named("sm_120a"); }, "WS-ISA-001", {"a variant", "use sm_120"}));
}

TEST(Encode, WritesTheWordsThatPtxasDoes) {
  Instruction ffma{Opcode::kFFMA, {}, {reg(7)}, {reg(3), ureg(6), reg(0)}};
  ffma.control = {.stall = 5, .wait = 1 << 2};
  EXPECT_EQ(encode(sm90(), ffma), (Word{0x0000'0006'0307'7c23, 0x004f'ca00'0800'0000}));

  Instruction store{Opcode::kSTG, {Mod::kE}, {}, {global_address(4, 2, 4), reg(7)}};
  store.control = {.yield = false};
  EXPECT_EQ(encode(sm90(), store), (Word{0x0000'0407'0200'7986, 0x000f'e200'0c10'1904}));
}

TEST(Encode, GivesTheSameWordAndFootprintInOneCallOrTwo) {
  Instruction load = read("@P1 LDG.E.128 R4, [R2.64]");
  Footprint touched;
  Word word = encode(sm86(), load, touched);
  EXPECT_THAT(names_in(touched.writes()), ElementsAre("R4", "R5", "R6", "R7"));
  load.control = {.stall = 3, .yield = false, .write_barrier = 2, .read_barrier = 0, .wait = 0x21};
  set_control(word, load.control);
  EXPECT_EQ(word, encode(sm86(), load));
  EXPECT_EQ(control_of(word), load.control);
}

TEST(Encode, CountsTheFieldsItWrites) {
  EncoderTelemetry telemetry;
  encode(sm86(), read("S2R R0, SR_TID.X"), telemetry);
  // Operation, mode, guard and its negation; the register and the special one; six fields of control.
  EXPECT_EQ(telemetry.fields, 12U);
  EXPECT_EQ(telemetry.bits, 9U + 4 + 3 + 1 + 8 + 8 + 21);
  EXPECT_EQ(telemetry.highest_bit, 125);
}

TEST(Encode, RefusesWhatDoesNotFit) {
  const auto encoding = [](const Instruction& instruction) { return [instruction] { encode(sm86(), instruction); }; };
  Instruction slow;
  slow.control.stall = 17;
  EXPECT_TRUE(fails_with(encoding(slow), "WS-ISA-003", {"stall is 17", "15"}));
  EXPECT_TRUE(fails_with(encoding({Opcode::kMOV, {}, {reg(300)}, {kRZ}}), "WS-ISA-003", {"300", "255"}));
  EXPECT_TRUE(fails_with(encoding({Opcode::kMOV, {Mod::kFTZ}, {reg(0)}, {kRZ}}), "WS-ISA-002", {"MOV.FTZ R, R"}));
  EXPECT_TRUE(fails_with(encoding({Opcode::kFFMA, {Mod::kRZ, Mod::kRM}, {reg(0)}, {kRZ, kRZ, kRZ}}), "WS-ISA-002"));
  EXPECT_TRUE(fails_with(encoding({Opcode::kFFMA, {}, {reg(0)}, {kRZ, imm(1), imm(2)}}), "WS-ISA-002"));
  EXPECT_TRUE(fails_with(encoding({Opcode::kVIMNMX, {}, {reg(0)}, {kRZ, kRZ, kPT}}), "WS-ISA-002", {"other targets"}));
}

TEST(Decode, RefusesAWordWithABitThatNothingExplains) {
  const Word mov{0x0000'0a00'0001'7a02, 0x000f'e400'0000'0f00};
  ASSERT_EQ(exact_text(mov), "MOV R1, c[0x0][0x28]");
  for (const int stray : {24, 38, 59, 64, 72, 100, 122, 126, 127}) {
    Word word = mov;
    (stray < 64 ? word.low : word.high) ^= std::uint64_t{1} << stray % 64;
    EXPECT_FALSE(decode(sm86(), word)) << "bit " << stray;
  }
}

void expect_disjoint_fields(const Target& target, const table::Row& row, int mode) {
  Word used = row.operands.fixed_on(target);
  const auto claim = [&](table::Bits bits) {
    EXPECT_EQ(bits.get(used), 0U) << target.name << " " << name_of(row.opcode) << " mode " << mode << " bit "
                                  << int{bits.at};
    bits.put(used, bits.max());
  };
  for (const table::Bits bits : {table::kOperationBits, table::kModeBits, table::kGuardBits, table::kControlBits})
    claim(bits);
  for (int field = 0; field < row.modifiers.size(); ++field) claim(row.modifiers.bits(field));
  claim(row.modifiers.number().bits);
  for (int i = 0; i < row.operands.count; ++i) {
    const table::Slot& slot = row.operands[i];
    if (slot.placement == table::Placement::kEcho) continue;
    const table::Layout at = table::layout_of(slot, mode);
    claim(at.kind == OperandKind::kUniform ? table::uniform_field(target, at.bits) : at.bits);
    for (const table::Bits bits :
         {at.marks.select, table::bit(at.marks.negate), table::bit(at.marks.absolute), slot.offset})
      claim(bits);
    if (mode < table::kUniformBit) continue;
    for (const table::Bits bits :
         {table::uniform_field(target, slot.uniform), table::bit(slot.wide), table::bit(slot.descriptor)})
      claim(bits);
  }
}

TEST(Table, GivesNoBitTwoMeanings) {
  for (const Target& target : all_targets()) {
    for (const table::Row& row : table::all_rows()) {
      for (int mode = 0; mode < 16; ++mode) {
        if (table::exists_on(target, row.families) && row.has_mode(target, mode))
          expect_disjoint_fields(target, row, mode);
      }
    }
  }
}

TEST(Print, AddsWhatNvdisasmHidesOnlyWhenAsked) {
  const Word load{0x0000'0006'0811'7981, 0x000e'a200'0c1e'1900};
  EXPECT_EQ(print(sm86(), decode(sm86(), load).value()), "LDG.E R17, [R8.64]");
  EXPECT_EQ(exact_text(load), "LDG.E R17, [R8.64] {desc=UR6}");
  EXPECT_EQ(exact_text({0x7fff'ffff'0000'7421, 0x000f'e200'0000'0000}), "FADD R0, R0, +QNAN {bits=0x7fffffff}");

  Instruction yielding = read("FADD R0, R1.reuse, R2");
  yielding.control.yield = true;
  EXPECT_EQ(print(sm86(), yielding), "FADD R0, R1, R2");
  EXPECT_EQ(print(sm86(), yielding, {.hidden_fields = true}), "FADD R0, R1.reuse, R2");
}

TEST(Print, NamesABranchTargetByAddressOrLabel) {
  const Instruction branch{Opcode::kBRA, {}, {}, {label(-0x30)}};
  EXPECT_EQ(print(sm86(), branch, {.address = 0x100}), "BRA 0xe0");
  const std::string long_name(5000, 'x');
  EXPECT_EQ(print(sm86(), branch, {.label = long_name}), "BRA `(" + long_name + ")");
  EXPECT_EQ(parse(sm86(), "BRA 0xe0", 0x100).instruction, branch);
  EXPECT_EQ(parse(sm86(), "@P0 BRA `(.L_x_3) ;").label, ".L_x_3");
  EXPECT_EQ(parse(sm86(), "BSSY B0, done").label, "done");
}

TEST(Parse, TakesTextAsPeopleTypeIt) {
  EXPECT_EQ(read("  IADD3\tR0,R1,-16,RZ;"), read("IADD3 R0, R1, -0x10, RZ"));
  EXPECT_EQ(read("LDS R0, [R1 - 4]"), read("LDS R0, [R1+-0x4]"));
  EXPECT_EQ(read("LOP3 R0, R1, R2, RZ, 0xc0, !PT"), read("LOP3.LUT R0, R1, R2, RZ, 0xc0, !PT"));
  EXPECT_EQ(read("LDG.E R0, [R2.64]"), read("LDG.E R0, [R2.64] {desc=UR4}"));
  EXPECT_EQ(read("FMUL R0, R1, 0.1").source(1), imm_f32(0.1F));
  EXPECT_EQ(read("FMUL R0, R1, 0x3f800000").source(1), imm_f32(1));
  EXPECT_EQ(read("HADD2 R0, R1, 1, -2").source(1), imm(0x3c00'c000));
}

TEST(Parse, RefusesRegistersThatDoNotExistOrPair) {
  EXPECT_TRUE(refuses("MOV R300, R0", "WS-ISA-003", {"R300", "R254"}));
  EXPECT_TRUE(refuses("MOV R0, UR63", "WS-ISA-003", {"UR63", "UR62"}));
  EXPECT_TRUE(refuses("@P7 EXIT", "WS-ISA-003", {"P7", "P6"}));
  EXPECT_TRUE(refuses("LDG.E R0, [R3.64]", "WS-ISA-004", {"R3", "even"}));
  EXPECT_TRUE(refuses("IMAD.WIDE R5, R0, R1, R2", "WS-ISA-004", {"R5", "even"}));
  EXPECT_TRUE(refuses("LDS.128 R2, [R0]", "WS-ISA-004", {"R2", "multiple of four"}));
  EXPECT_TRUE(refuses("ULDC.64 UR5, c[0x0][0x118]", "WS-ISA-004", {"UR5"}));
  EXPECT_TRUE(refuses("DADD R254, R0, R2", "WS-ISA-004", {"R254"}));
}

TEST(Parse, RefusesValuesThatDoNotFit) {
  EXPECT_TRUE(refuses("MOV R0, 0x100000000", "WS-ISA-003", {"32 bits"}));
  EXPECT_TRUE(refuses("LDS R0, [R1+0x800000]", "WS-ISA-003", {"0x7fffff"}));
  EXPECT_TRUE(refuses("MOV R0, c[0x0][0x162]", "WS-ISA-003", {"multiple of 4"}));
  EXPECT_TRUE(refuses("SHFL.BFLY PT, R0, R1, 0x20, 0x1f", "WS-ISA-003", {"31"}));
  EXPECT_TRUE(refuses("FADD R0, R1, 1e39", "WS-ISA-003", {"1e39"}));
  EXPECT_TRUE(refuses("DADD R0, R2, 0.1", "WS-ISA-003", {"low 32 bits"}));
}

TEST(Parse, SaysWhatWouldDo) {
  EXPECT_TRUE(refuses("FMMA R0, R1, R2, R3", "WS-ISA-002", {"did you mean"}));
  EXPECT_TRUE(refuses("FADD.RX R0, R1, R2", "WS-ISA-002", {"FADD.RX", "[.RM|.RP|.RZ]"}));
  EXPECT_TRUE(refuses("FFMA R0, R1, R2", "WS-ISA-002", {"FFMA R, R, R'", "R|number|c[][]|UR"}));
  EXPECT_TRUE(refuses("MOV R0, -R1", "WS-ISA-002", {"operand 2", "negated"}));
  EXPECT_TRUE(refuses("MUFU.RCP R0, R1.reuse", "WS-ISA-002", {"reuse"}));
  EXPECT_TRUE(refuses("@P0 UMOV UR4, 0x1", "WS-ISA-002", {"UP"}));
  EXPECT_TRUE(refuses("IADD3 R0, ~R1, R2, R3", "WS-ISA-005", {"'-'"}));
  EXPECT_TRUE(refuses("IADD3 R0, R1, 1.5, R3", "WS-ISA-005", {"integer"}));
  EXPECT_TRUE(refuses("IADD3 R0 R1 R2 R3", "WS-ISA-005", {"','"}));
  EXPECT_TRUE(refuses("LDS R0, [R1", "WS-ISA-005", {"']'"}));
  EXPECT_TRUE(refuses("HADD2 R0, R1, 1", "WS-ISA-005", {"each half"}));
  EXPECT_TRUE(refuses("LDS R0, [R1] {desc=UR4}", "WS-ISA-005", {"no such field"}));
  EXPECT_TRUE(refuses("", "WS-ISA-005", {"mnemonic"}));
}

TEST(Parse, GivesAnErrorOrAnInstructionThatComesBackForAnyMangledText) {
  const std::array<std::string, 8> seeds{"@!P0 LDG.E.128.CONSTANT R4, desc[UR4][R2.64+-0x10]",
                                         "HFMA2 R7, -|R0|.reuse.H0_H0, R1, 0.5, -INF",
                                         "IADD3.X R1, P0, ~R2, c[0x0][0x164], RZ, P1, !PT",
                                         "DEPBAR.LE SB0, 0x1, {3,1}",
                                         "LDC.64 R2, c[0x3][R4+0x8]",
                                         "STS [R2.X4+UR4+0x100], R3",
                                         "FSEL R0, R1, +QNAN , P0 {bits=0x7fffffff}",
                                         "RET.REL.NODEC R4 0x0"};
  std::mt19937 random{3};
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = seeds[random() % seeds.size()];
    const std::string& donor = seeds[random() % seeds.size()];
    text.replace(random() % text.size(), random() % 4, donor.substr(random() % donor.size(), random() % 5));
    try {
      const Word word = encode(sm86(), read(text));
      ASSERT_EQ(encode(sm86(), read(exact_text(word))), word) << text;
      ++accepted;
    } catch (const Error& error) {
      ASSERT_TRUE(error.code().starts_with("WS-ISA-")) << text;
    }
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Footprint, CoversEveryRegisterOfAWideOperand) {
  EXPECT_EQ(touched_by("@!P2 IMAD.WIDE.U32 R4, P0, R1, UR7, R8"), "R4 R5 P0 <- R1 UR7 R8 R9 P2");
  EXPECT_EQ(touched_by("IMAD.HI R1, R2, R3, R4"), "R1 <- R2 R3 R4 R5");
  EXPECT_EQ(touched_by("STG.E.128 [R2.64], R8 {desc=UR6}"), " <- UR6 UR7 R2 R3 R8 R9 R10 R11");
  EXPECT_EQ(touched_by("LDG.E.U8 R0, [R3.U32+UR4]"), "R0 <- UR4 UR5 R3");
  EXPECT_EQ(touched_by("F2F.F32.F64 R1, R2"), "R1 <- R2 R3");
  EXPECT_EQ(touched_by("I2F.F64.U32 R2, R1"), "R2 R3 <- R1");
  EXPECT_EQ(touched_by("DFMA R0, R2, UR4, R6"), "R0 R1 <- R2 R3 UR4 UR5 R6 R7");
  EXPECT_EQ(touched_by("ATOMS.CAS.64 R0, [R9], R4, R6"), "R0 R1 <- R9 R4 R5 R6 R7");
  EXPECT_EQ(touched_by("LDSM.16.M88.2 R2, [R0]"), "R2 R3 <- R0");
  EXPECT_EQ(touched_by("R2P PR, R0, 0x4d"), "P0 P2 P3 P6 <- R0");
  EXPECT_EQ(touched_by("LOP3.LUT P1, RZ, R0, RZ, RZ, 0xc0, !PT"), "P1 <- R0");
}

// The fragment sizes are those of mma in the PTX manual.
TEST(Footprint, SizesMatricesByShapeAndType) {
  EXPECT_EQ(touched_by("HMMA.16816.F32 R0, R4, R8, RZ"), "R0 R1 R2 R3 <- R4 R5 R6 R7 R8 R9");
  EXPECT_EQ(touched_by("HMMA.1688.F16 R0, R4, R9, R2"), "R0 R1 <- R4 R5 R9 R2 R3");
  EXPECT_EQ(touched_by("HMMA.1688.F32.TF32 R0, R4, R8, RZ"), "R0 R1 R2 R3 <- R4 R5 R6 R7 R8 R9");
  EXPECT_EQ(touched_by("IMMA.8816.S8.S8 R0, R5.ROW, R7.COL, RZ"), "R0 R1 <- R5 R7");
  EXPECT_EQ(touched_by("DMMA.8x8x4 R0, R4, R6, RZ", sm90()), "R0 R1 R2 R3 <- R4 R5 R6 R7");
}

}  // namespace
}  // namespace warpsmith::sass
