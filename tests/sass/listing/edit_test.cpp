#include <gmock/gmock.h>

#include <cstring>

#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/elf_fields.h"
#include "sass/cubin/samples.h"
#include "sass/emulator/emulator.h"
#include "sass/listing/listing.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::sass {
namespace {

using test::fails_with;

constexpr std::string_view kNopLine = "[B------:R-:W-:-:S01] NOP ;\n";

// Lines 5 to 14 are the instructions.
constexpr std::string_view kDoubler = R"(.format 1
.target sm_86
.kernel doubler
.param 8
[B------:R-:W-:Y:S15] ULDC.64 UR4, c[0x0][0x118] ;
[B------:R-:W-:-:S01] MOV R2, c[0x0][0x160] ;
[B------:R-:W-:Y:S06] MOV R3, c[0x0][0x164] ;
[B------:R-:W2:-:S02] LDG.E R9, [R2.64] {desc=UR4} ;
[B--2---:R-:W-:Y:S13] FSETP.GT.AND P0, PT, R9, RZ, PT ;
[B------:R-:W-:-:S05] @!P0 BRA `(done) ;
[B------:R-:W-:Y:S06] FADD R8, R9, R9 ;
[B------:R-:W-:-:S01] STG.E [R2.64], R8 {desc=UR4} ;
done:
[B------:R-:W-:-:S05] EXIT ;
)";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result{text};
  EXPECT_NE(result.find(from), std::string::npos) << from;
  for (std::size_t at = 0; (at = result.find(from, at)) != std::string::npos; at += to.size()) {
    result.replace(at, from.size(), to);
  }
  return result;
}

testing::AssertionResult edit_is_refused(std::string_view from, std::string_view to, std::string_view code,
                                         std::initializer_list<std::string_view> mentions) {
  return fails_with([&] { assemble(replaced(kDoubler, from, to), {.source_name = "k.sass"}); }, code, mentions);
}

// With a NOP after every instruction, which moves every place that the code or its data names.
Bytes with_nops(std::span<const std::byte> cubin) {
  std::string text = disassemble(read_modules(cubin));
  if (text.find(".reuse") != std::string::npos) text = replaced(text, ".reuse", "");
  return assemble(replaced(text, " ;\n", strf(" ;\n{}", kNopLine))).image;
}

// Runs a corpus kernel's case on some version of its code, and says what is wrong with the result.
std::string corpus_mismatch(const corpus::Case& c, const Kernel& kernel) {
  const corpus::Arguments arguments = c.arguments();
  Bytes parameters(kernel.parameters.empty() ? 0 : kernel.parameters.back().offset + kernel.parameters.back().size);
  std::vector<emulator::Region> memory;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::byte* pointer = arguments[i].data();
    const bool scalar = arguments[i].rank() == 0;
    std::memcpy(&parameters[kernel.parameters[i].offset], scalar ? static_cast<const void*>(pointer) : &pointer,
                kernel.parameters[i].size);
    if (!scalar) memory.push_back({"argument", arguments[i].bytes()});
  }
  emulator::Executable{kernel}.launch(c.shape, parameters, memory, {.threads = 1});
  return c.mismatch(arguments);
}

TEST(ListingEdit, ARemovedWaitIsAFaultWithBothLines) {
  EXPECT_TRUE(edit_is_refused("[B--2---", "[B------", "WS-ASM-005",
                              {"k.sass:9: read-after-write", "k.sass:8: the earlier instruction"}));
  EXPECT_NO_THROW(assemble(replaced(kDoubler, "[B--2---", "[B------"), {.check = false}));
}

TEST(ListingEdit, ARegisterThatDoesNotExistIsRefusedWithItsLine) {
  EXPECT_TRUE(edit_is_refused("FADD R8", "FADD R300", "WS-ISA-003", {"k.sass:11: ", "300"}));
  EXPECT_TRUE(edit_is_refused("FADD R8", "FADD R253", "WS-ASM-003", {"k.sass:11: ", "R252"}));
}

TEST(ListingEdit, AnOddRegisterAsAPairIsRefusedWithItsLine) {
  EXPECT_TRUE(edit_is_refused("LDG.E R9", "LDG.E.64 R9", "WS-ISA-004", {"k.sass:8: ", "R9"}));
  EXPECT_TRUE(edit_is_refused("STG.E [R2.64]", "STG.E [R3.64]", "WS-ISA-004", {"k.sass:12: ", "R3"}));
}

TEST(ListingEdit, BranchTargetsAndExitOffsetsFollowAnInsertedInstruction) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const Bytes before = assemble(kDoubler).image;
  const Bytes after = assemble(replaced(kDoubler, "done:", strf("{}done:", kNopLine))).image;
  EXPECT_THAT(test::ElfFields{before}.records(".nv.info.doubler"), testing::Contains("00041c04 80"));
  EXPECT_THAT(test::ElfFields{after}.records(".nv.info.doubler"), testing::Contains("00041c04 90"));
  const test::Scratch scratch;
  write_file(scratch.path("k.bin"), std::as_bytes(std::span<const Word>{read_kernel(after, "doubler").code}));
  EXPECT_THAT(test::run_tool(test::Tool::kNvdisasm, {"-b", "SM86", scratch.path("k.bin")}),
              testing::HasSubstr("@!P0 BRA 0x90"));
}

TEST(ListingEdit, RegisterAndBarrierCountsFollowTheCode) {
  const auto counts = [](const std::string& text) {
    const Kernel kernel = read_kernel(assemble(disassemble(read_modules(assemble(text).image))).image, "doubler");
    return std::pair{kernel.registers, kernel.barriers};
  };
  EXPECT_EQ(counts(std::string{kDoubler}), std::pair(12, 0));
  EXPECT_EQ(counts(replaced(kDoubler, "R8", "R40")), std::pair(43, 0));
  EXPECT_EQ(counts(replaced(kDoubler, "done:", "done: [B------:R-:W-:-:S06] BAR.SYNC.DEFER_BLOCKING 0x3 ;")),
            std::pair(12, 4));
  EXPECT_EQ(counts(replaced(kDoubler, ".param 8", ".param 8\n.min_registers 24")), std::pair(24, 0));
}

TEST(ListingEdit, AKernelsCountsCoverTheFunctionsThatItCalls) {
  const std::string text =
      replaced(kDoubler, ".param 8", ".param 8\n.calls outer") +
      strf(".function outer\n.calls inner\n{}.function inner\n[B:R-:W-:Y:S5] MOV R60, RZ", kNopLine);
  EXPECT_EQ(read_kernel(assemble(text, {.check = false}).image, "doubler").registers, 63);
}

TEST(ListingEdit, TheCorpusStillComputesItsResultsWithANopAfterEveryInstruction) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const char* target : {"sm_86", "sm_90"}) {
    for (const char* topic : {"arithmetic", "control", "cub", "elementwise", "halves", "memory", "products", "warp"}) {
      const Bytes edited = with_nops(read_file(corpus::cubin_path(topic, target)).bytes);
      for (const corpus::Case& c : corpus::cases()) {
        if (c.topic != topic) continue;
        EXPECT_EQ(corpus_mismatch(c, read_kernel(edited, c.kernel)), "") << c.kernel << " on " << target;
      }
    }
  }
}

TEST(ListingEdit, JumpTablesAndFunctionPointersFollowInsertedInstructions) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::string ptx = test::ptx_module(R"(
      .func (.param .b32 r) twice(.param .b32 x) {
        .reg .b32 v; ld.param.b32 v, [x]; add.s32 v, v, v; st.param.b32 [r], v; ret; }
      .func (.param .b32 r) squared(.param .b32 x) {
        .reg .b32 v; ld.param.b32 v, [x]; mul.lo.s32 v, v, v; st.param.b32 [r], v; ret; }
      .visible .entry k(.param .u64 out) {
        .reg .b64 p, f; .reg .b32 t, i, v; .reg .pred low;
        mov.u32 t, %tid.x; and.b32 i, t, 3; ld.param.u64 p, [out]; mad.wide.u32 p, t, 4, p;
        cases: .branchtargets a, b, c, d;
        brx.idx i, cases;
        a: add.s32 v, t, 10; bra join;
        b: popc.b32 v, t; bra join;
        c: mul.lo.s32 v, t, 7; bra join;
        d: clz.b32 v, t;
        join: setp.lt.u32 low, t, 4; mov.u64 f, squared; @low mov.u64 f, twice;
        { .param .b32 x; .param .b32 r; shape: .callprototype (.param .b32 _) _ (.param .b32 _);
          st.param.b32 [x], v; call (r), f, (x), shape; ld.param.b32 v, [r]; }
        st.global.u32 [p], v; ret; })");
  for (const Target& target : all_targets()) {
    const Kernel kernel = read_kernel(with_nops(test::assemble_ptx(ptx, target.name, test::Tool::kPtxas13)), "k");
    EXPECT_FALSE(kernel.indirect_branches.empty());
    std::vector<int> out(8);
    const std::vector pointers{out.data()};
    const std::vector<emulator::Region> memory{{"out", std::as_writable_bytes(std::span{out})}};
    emulator::Executable{kernel}.launch({.block = {8}}, std::as_bytes(std::span{pointers}), memory);
    EXPECT_THAT(out, testing::ElementsAre(20, 2, 28, 60, 196, 4, 1764, 841)) << target.name;
  }
}

TEST(ListingEdit, AConstantIsNotMistakenForTheReturnAddressOfAJump) {
  const std::string text =
      replaced(replaced(kDoubler, "@!P0 BRA", "@!P0 CALL.REL.NOINC"), "MOV R2, c[0x0][0x160]", "MOV R2, 0x60");
  EXPECT_THAT(disassemble(read_modules(assemble(text, {.check = false}).image)), testing::HasSubstr("MOV R2, 0x60 ;"));
}

TEST(ListingEdit, WhatIsInsertedAfterACallIsWhereItReturns) {
  const std::string text = read_text_file(test::source_path("tests/sass/listing/format1.sass"));
  const std::string edited =
      replaced(text, ".L_ret_0\"*) ;\n", ".L_ret_0\"*) ;\n[B------:R-:W-:Y:S05] MOV R5, 0x5 ;\n");
  const std::string again = disassemble(read_modules(assemble(edited).image));
  EXPECT_THAT(again, testing::HasSubstr("MOV R8, .L_ret_0@srel"));
  EXPECT_THAT(again, testing::HasSubstr(".L_ret_0\"*) ;\n  /*00c0*/ [B------:R-:W-:Y:S05] MOV R5, 0x5 ;"));
}

TEST(ListingText, CommentsSpacingAndShortControlCodesChangeNothing) {
  std::string text = replaced(kDoubler, ".format 1", "\n/* A note\n   on two lines. */ .format 1  // and another");
  text = replaced(replaced(text, " ;\n", "\t\r\n"), "[B--2---:R-:W-:Y:S13]", "/*0040*/[B2:R-:W-:Y:S13]");
  EXPECT_TRUE(assemble(replaced(text, "done:\n", "done: ")).image == assemble(kDoubler).image);
}

TEST(ListingText, EachMistakeGetsItsCodeAndLine) {
  struct Mistake {
    std::string_view from, to, code, line, mention;
  };
  for (const Mistake& m : std::initializer_list<Mistake>{
           {".format 1\n", "", "WS-ASM-001", ":1:", ".format 1"},
           {".format 1", ".format 2", "WS-ASM-001", ":1:", "format 2"},
           {"sm_86", "sm_75", "WS-ISA-001", ":2:", "sm_90"},
           {"sm_86", "sm_86a", "WS-ISA-001", ":2:", "sm_86a"},
           {".target sm_86\n", "", "WS-ASM-002", ":2:", ".target"},
           {".kernel doubler\n", "", "WS-ASM-002", ":3:", ".kernel"},
           {".kernel doubler", ".kernel empty\n.kernel doubler", "WS-ASM-002", ":3:", "no instructions"},
           {".param 8", ".parm 8", "WS-ASM-002", ":4:", "did you mean '.param'"},
           {".param 8", ".param 8 9", "WS-ASM-002", ":4:", "end of the line"},
           {".param 8", ".param -8", "WS-ASM-002", ":4:", "'-8'"},
           {".param 8", ".param 99999999999999999999999", "WS-ASM-003", ":4:", "32764"},
           {".param 8", ".shared 8 align 3", "WS-ASM-003", ":4:", "power of two"},
           {".param 8", ".words 1", "WS-ASM-002", ":4:", ".bank"},
           {".param 8", ".bank 0", "WS-ASM-003", ":4:", ".param"},
           {".param 8", ".global g 4\n.words 1 2", "WS-ASM-003", ":5:", "room for 4"},
           {".param 8", ".bank 4\n.address nobody", "WS-ASM-004", ":5:", ".extern nobody"},
           {".param 8", ".global doubler 4", "WS-ASM-004", ":4:", "already defined"},
           {".param 8", ".info 0x1c words 0", "WS-ASM-002", ":4:", "derived"},
           {".param 8", "/* open", "WS-ASM-002", ":4:", "never closed"},
           {"[B------:R-:W-:Y:S06] FADD", "[S06] FADD", "WS-ASM-002", ":11:", "control code"},
           {"S13", "S17", "WS-ASM-003", ":9:", "largest is 15"},
           {"[B--2---", "[B--7---", "WS-ASM-003", ":9:", "scoreboard 7"},
           {"R9, R9 ;", "R9, R9 ; NOP", "WS-ASM-002", ":11:", "own line"},
           {"R9, R9 ;", "R9, done@srel ;", "WS-ASM-002", ":11:", "MOV"},
           {"R9, R9 ;", "R9, R9 (*\"HELLO\"*) ;", "WS-ASM-002", ":11:", "BRANCH_TARGETS"},
           {"`(done)", "`(gone)", "WS-ASM-004", ":10:", "'gone'"},
           {"done:", "done:\ndone:", "WS-ASM-004", ":14:", "already defined"},
           {"EXIT ;", "EXIT ;\n.target sm_86", "WS-ASM-004", ":15:", "second cubin"},
       }) {
    EXPECT_TRUE(edit_is_refused(m.from, m.to, m.code, {strf("k.sass{} ", m.line), m.mention})) << m.to;
  }
  EXPECT_TRUE(fails_with([] { assemble(""); }, "WS-ASM-001", {"nothing"}));
}

}  // namespace
}  // namespace warpsmith::sass
