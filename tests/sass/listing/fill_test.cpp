// Control codes that a listing leaves out. nvcc's kernels lose theirs, and must still give the host's results.
#include <gmock/gmock.h>

#include <cstdio>
#include <random>

#include "sass/check/check.h"
#include "sass/cubin/samples.h"
#include "sass/emulator/launcher.h"
#include "sass/isa/corpus_kernels.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/timing.h"
#include "sass/listing/listing.h"
#include "support/expect.h"

namespace warpsmith::sass {
namespace {

// The listing without the control codes for which `strips` gives true.
template <typename Strips>
std::string stripped(std::string text, Strips strips) {
  constexpr std::string_view kCode = "*/ [B------:R-:W-:-:S00]";
  for (std::size_t at = 0; (at = text.find("*/ [B", at)) != std::string::npos; at += kCode.size()) {
    if (strips()) std::fill_n(&text[at + 2], kCode.size() - 2, ' ');
  }
  return text;
}

std::string without_codes(std::span<const std::byte> cubin) {
  return stripped(disassemble(read_modules(cubin)), [] { return true; });
}

// Gives the cycles of stall that the kernel's warps issued.
std::uint64_t expect_right_result(const Kernel& kernel) {
  const corpus::Case& example = corpus::case_named(kernel.name);
  const corpus::Arguments arguments = example.arguments();
  try {
    const std::uint64_t cycles = test::emulate(kernel, example.shape, arguments).issue_cycles;
    EXPECT_EQ(example.mismatch(arguments), "") << kernel.name;
    return cycles;
  } catch (const Error& error) {
    ADD_FAILURE() << error.what();
    return 0;
  }
}

std::vector<Kernel> assembled_cleanly(const std::string& text) {
  const Assembled assembled = assemble(text);
  EXPECT_THAT(assembled.unchecked, testing::IsEmpty());
  return read_kernels(assembled.image);
}

using FilledCorpus = test::CorpusOfTarget;

TEST_P(FilledCorpus, RunsWithAllItsCodesFilledInAndStallsNoMoreThanPtxassDo) {
  std::uint64_t ours = 0;
  std::uint64_t theirs = 0;
  int kernels = 0;
  for (const std::string& path : corpus::cubin_paths(GetParam())) {
    const FileContents cubin = read_file(path);
    for (const Kernel& kernel : assembled_cleanly(without_codes(cubin.bytes))) ours += expect_right_result(kernel);
    for (const Kernel& kernel : read_kernels(cubin.bytes)) theirs += expect_right_result(kernel), ++kernels;
  }
  EXPECT_LE(ours, theirs);
  std::printf("%s: %d kernels stall for %.3f of ptxas's cycles\n", GetParam().c_str(), kernels, 1.0 * ours / theirs);
}

TEST_P(FilledCorpus, RunsWithSomeCodesFilledInAndKeepsTheOthers) {
  std::mt19937 random{7};
  for (const std::string& path : corpus::cubin_paths(GetParam())) {
    SCOPED_TRACE(path);
    for (const Kernel& original : read_kernels(read_file(path).bytes)) {
      const unsigned percent = 10 + random() % 80;
      std::vector<Control> given;
      const auto strips = [&, word = original.code.begin()]() mutable {
        const Control control = control_of(*word++);
        return random() % 100 < percent || (given.push_back(control), false);
      };
      const Kernel filled = assembled_cleanly(stripped(disassemble(original), strips)).at(0);
      expect_right_result(filled);
      auto next = given.begin();
      for (const Word word : filled.code) next += next != given.end() && control_of(word) == *next;
      EXPECT_TRUE(next == given.end()) << original.name << " lost a given code";
    }
  }
}

INSTANTIATE_FOR_EVERY_TARGET(FilledCorpus);

using FilledTiles = test::CorpusOfTarget;

TEST_P(FilledTiles, PassTheChecker) {
  for (const std::string& path : corpus::tile_cubin_paths(GetParam())) {
    SCOPED_TRACE(path);
    EXPECT_NO_THROW(assembled_cleanly(without_codes(read_file(path).bytes)));
  }
}

INSTANTIATE_FOR_TILED_TARGETS(FilledTiles);

// The kernel's instructions as they are assembled, each with its control code, and without the padding.
std::vector<std::string> filled_lines(std::string_view body) {
  const Kernel kernel = read_kernel(assemble(strf(".format 1\n.target sm_86\n.kernel k\n{}", body)).image, "k");
  const std::string text = disassemble(kernel);
  std::vector<std::string> lines;
  for (std::size_t at = 0; lines.size() < without_padding(*kernel.target, kernel.code).size();) {
    at = text.find("*/ [", at) + 3;
    lines.push_back(text.substr(at, text.find(" ;", at) - at));
  }
  return lines;
}

// The distances are those of docs/reference/checker.md, which are ptxas's.
TEST(FilledCodes, GiveTheLeastStallsAndOnlyTheWaitsThatAreNeeded) {
  EXPECT_THAT(filled_lines("S2R R0, SR_TID.X\nMOV R1, 0x1\nIADD3 R2, R1, R0, RZ\nFADD R3, R2, R2\nEXIT"),
              testing::ElementsAre("[B------:R-:W0:-:S01] S2R R0, SR_TID.X", "[B------:R-:W-:Y:S04] MOV R1, 0x1",
                                   "[B0-----:R-:W-:Y:S05] IADD3 R2, R1, R0, RZ",
                                   "[B------:R-:W-:-:S01] FADD R3, R2, R2", "[B------:R-:W-:-:S05] EXIT"));
}

TEST(FilledCodes, WaitAtTheTopOfALoopForWhatItsEndBegan) {
  const std::vector<std::string> lines = filled_lines("top: FADD R1, R0, R0\nMUFU.RCP R0, R1\n@P0 BRA `(top)\nEXIT");
  EXPECT_THAT(lines.at(0), testing::StartsWith("[B0-----"));
  EXPECT_THAT(lines.at(1), testing::HasSubstr(":W0:"));
}

TEST(FilledCodes, UseTheScoreboardThatAGivenCodeWaitsOn) {
  EXPECT_THAT(filled_lines("S2R R0, SR_TID.X\n[B----4-:R-:W-:-:S01] MOV R1, R0\nEXIT").at(0),
              testing::StartsWith("[B------:R-:W4:-:S02]"));
}

TEST(FilledCodes, AddANopWhereAGivenStallIsTooShortForThem) {
  EXPECT_THAT(filled_lines("[B------:R-:W-:-:S01] MOV R0, 0x1\nMOV R1, R0\nEXIT"),
              testing::ElementsAre("[B------:R-:W-:-:S01] MOV R0, 0x1", testing::EndsWith("S03] NOP"),
                                   testing::EndsWith("MOV R1, R0"), testing::EndsWith("EXIT")));
}

TEST(FilledCodes, AddNoNopWhereThatWouldMoveATargetThatIsANumber) {
  EXPECT_TRUE(test::fails_with([] { filled_lines("@P0 BRA 0x30\n[B:R-:W-:-:S1] MOV R0, 0x1\nMOV R1, R0\nEXIT"); },
                               "WS-ASM-005", {":6: read-after-write"}));
}

TEST(FilledCodes, LeaveAHazardBetweenGivenCodesToBeReported) {
  EXPECT_TRUE(test::fails_with([] { filled_lines("[B:R-:W-:-:S1] MOV R0, 0x1\n[B:R-:W-:-:S1] MOV R1, R0\nEXIT"); },
                               "WS-ASM-005", {":5: read-after-write"}));
}

TEST(FilledCodes, CoverJumpTablesPointerCallsAndCallsOfTheDriver) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const char* target : {"sm_86", "sm_90", "sm_120"}) {
    assembled_cleanly(without_codes(test::assemble_ptx(test::ptx_with_everything(), target, test::Tool::kPtxas13)));
  }
}

}  // namespace
}  // namespace warpsmith::sass
