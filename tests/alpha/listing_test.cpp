// The programs against their sources' listings, as nvdisasm prints them.
#include <gmock/gmock.h>

#include <cstring>
#include <sstream>

#include "alpha/argmax.h"
#include "alpha/gather.h"
#include "alpha/reduction.h"
#include "core/format.h"
#include "sass/check/check.h"
#include "sass/isa/encoding.h"
#include "support/tools.h"

namespace warpsmith::alpha {
namespace {

std::string gather_listing(std::string_view width) {
  return strf(R"(MOV R1, c[0x0][0x28]
S2R R0, SR_TID.X
S2R R4, SR_CTAID.Y
MOV R3, 0x4
IMAD.SHL R6, R0, 0x4, RZ
IMAD.WIDE.U32 R8, R4, R3, c[0x0][0x168]
LDG.E R10, [R8]
IMAD R18, R4, {0}, R6
IMAD.WIDE.U32 R20, R18, R3, c[0x0][0x160]
IMAD R12, R10, {0}, R6
IMAD.WIDE.U32 R14, R12, R3, c[0x0][0x170]
LDG.E R16, [R14]
LDG.E R17, [R14+0x4]
LDG.E R18, [R14+0x8]
LDG.E R19, [R14+0xc]
STG.E [R20], R16
STG.E [R20+0x4], R17
STG.E [R20+0x8], R18
STG.E [R20+0xc], R19
EXIT
)",
              width);
}

std::string reduction_listing(std::string_view combine, std::string_view middle) {
  std::string butterfly;
  for (const char* lanes : {"0x10", "0x8", "0x4", "0x2", "0x1"}) {
    butterfly += strf("SHFL.BFLY PT, R2, R1, {}, 0x1f\n{}\n", lanes, combine);
  }
  return strf("BAR.SYNC.DEFER_BLOCKING 0x0\n{0}MOV R2, 0x1f\nLOP3.LUT R2, R0, R2, RZ, 0xc0, !PT\n{1}{0}", butterfly,
              middle);
}

std::string exchange_listing(std::string_view address) {
  return strf(R"(ISETP.GT.U32.AND P0, PT, R2, 0x0, PT
SHF.R.U32.HI {0}, RZ, 0x5, R0
@!P0 STS [{0}.X4], R1
BAR.SYNC.DEFER_BLOCKING 0x0
MOV R2, 0x1f
LOP3.LUT R2, R0, R2, RZ, 0xc0, !PT
)",
              address);
}

std::string identity_listing(std::string_view identity) {
  return strf(R"(MOV R3, {}
ISETP.GT.U32.AND P0, PT, R0, 0x1f, PT
@!P0 STS [R2.X4], R3
BAR.SYNC.DEFER_BLOCKING 0x0
{}LDS R1, [R2.X4]
)",
              identity, exchange_listing("R3"));
}

// One instruction a line, without addresses or semicolons.
std::string nvdisasm_listing(const Bytes& words) {
  const test::Scratch scratch;
  write_file(scratch.path("words.bin"), words);
  std::istringstream printed{test::run_tool(test::Tool::kNvdisasm, {"-b", "SM86", scratch.path("words.bin")})};
  std::string listing;
  for (std::string line; std::getline(printed, line);) {
    if (line.find("/*") == std::string::npos) continue;
    const std::size_t start = line.find_first_not_of(' ', line.find("*/") + 2);
    listing += line.substr(start, line.find_last_not_of(" ;") + 1 - start) + "\n";
  }
  return listing;
}

// Bits 105 to 121 of an image's word: the stall, 1 to keep issuing, the write and read barriers, and the wait mask.
std::string control_bits(const Image& image, std::size_t index) {
  sass::Word word;
  std::memcpy(static_cast<void*>(&word), &image.bytes.at(index * sass::kWordBytes), sizeof word);
  const std::uint64_t c = word.high >> 41;
  return strf("{} {} {} {} {:#x}", c & 15, c >> 4 & 1, c >> 5 & 7, c >> 8 & 7, c >> 11 & 63);
}

std::vector<std::pair<sass::FindingKind, std::uint32_t>> findings_in(const Program& fragment) {
  constexpr std::uint32_t kPrologue = 7;
  std::vector<std::pair<sass::FindingKind, std::uint32_t>> found;
  for (const sass::Finding& finding : sass::check(reduction_kernel("k", fragment, {}, 256))) {
    found.emplace_back(finding.kind, finding.offset / sass::kWordBytes - kPrologue);
  }
  return found;
}

TEST(AlphaListing, NvdisasmPrintsTheSourcesListingsFromOurImages) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  Bytes words;
  std::string expected;
  const auto add = [&](const Bytes& image, const std::string& listing) {
    words.insert(words.end(), image.begin(), image.end());
    expected += listing;
  };
  for (const std::uint32_t width : kGatherWidths) {
    add(build_gather(plan_gather(1, width)).image.bytes, gather_listing(strf("{:#x}", width)));
  }
  constexpr std::string_view kAdd = "FADD R1, R1, R2";
  add(build_reduction(Reduction::kSum64).image.bytes,
      reduction_listing(
          kAdd, exchange_listing("R2") + "MOV R1, 0x0\nISETP.GT.U32.AND P0, PT, R2, 0x1, PT\n@!P0 LDS R1, [R2.X4]\n"));
  add(build_reduction(Reduction::kSum256).image.bytes, reduction_listing(kAdd, identity_listing("0x0")));
  add(build_reduction(Reduction::kSum1024).image.bytes,
      reduction_listing(kAdd, exchange_listing("R2") + "LDS R1, [R2.X4]\n"));
  add(build_reduction(Reduction::kMax256).image.bytes,
      reduction_listing("FMNMX R1, R1, R2, !PT", identity_listing("0xff800000")));

  std::vector<sass::Word> slot;
  for (const sass::Instruction& instruction : argmax_partial_slot(1, 255))
    slot.push_back(sass::encode(target(), instruction));
  const auto slot_bytes = std::as_bytes(std::span{slot});
  add({slot_bytes.begin(), slot_bytes.end()}, R"(ISETP.GT.U32.AND P0, PT, R0, 0xff, PT
IADD3 R3, R0, 0x100, RZ
IMAD.WIDE.U32 R28, R3, R4, c[0x0][0x168]
MOV R10, 0x0
@!P0 LDG.E R10, [R28]
@!P0 IADD3 R10, R10, 0x0, RZ
FSETP.GEU.OR P1, PT, |R10|, +INF , P1
@P0 MOV R10, 0xff800000
FSETP.NUM.AND P2, PT, R11, R11, PT
FSETP.GTU.AND P2, PT, R10, R11, P2
@P2 MOV R11, R10
@P2 MOV R12, R3
)");
  EXPECT_EQ(nvdisasm_listing(words), expected);
}

TEST(AlphaListing, ControlCodesThatTheSourcesSpellOutAreKeptButForOneStall) {
  const Image gather = build_gather(plan_gather(1)).image;
  EXPECT_EQ(control_bits(gather, 3), "7 1 7 7 0x3");
  EXPECT_EQ(control_bits(gather, 15), "7 1 7 7 0x1e");
  for (const Reduction reduction : kReductions) {
    const Image image = build_reduction(reduction).image;
    EXPECT_EQ(control_bits(image, threads_of(reduction) == 256 ? 19 : 15), "7 1 7 4 0x0");
    EXPECT_EQ(control_bits(image, image.encoding.instructions - 10), "2 1 4 7 0x4");
  }
}

TEST(AlphaListing, TheCheckerIsSilentOnEveryKernel) {
  std::vector kernels{argmax_kernel(1), argmax_kernel(1000)};
  for (const std::uint32_t width : kGatherWidths) kernels.push_back(gather_kernel(width));
  for (const Reduction reduction : kReductions) kernels.push_back(reduction_kernel(reduction));
  for (const sass::Kernel& kernel : kernels) {
    for (const sass::Finding& finding : sass::check(kernel)) ADD_FAILURE() << kernel.name << ": " << describe(finding);
  }
}

TEST(AlphaListing, TheCheckerFindsTheUnrepairedStallOfOne) {
  for (const Reduction reduction : kReductions) {
    Program program = reduction_program(reduction);
    const std::uint32_t shuffle = program.size() - 10;
    program[shuffle].control.stall = 1;
    EXPECT_THAT(findings_in(program), testing::Contains(std::pair{sass::FindingKind::kScoreboardSetup, shuffle + 1}));
  }
}

TEST(AlphaListing, TheCheckerFindsTheUnrepairedStoreWithNoReadBarrier) {
  for (const Reduction reduction : {Reduction::kSum256, Reduction::kMax256}) {
    Program program = reduction_program(reduction);
    program[15].control.read_barrier = sass::kNoScoreboard;
    program[18].control.wait = 0;
    EXPECT_THAT(findings_in(program), testing::Contains(std::pair{sass::FindingKind::kWriteAfterRead, 18U}));
  }
}

}  // namespace
}  // namespace warpsmith::alpha
