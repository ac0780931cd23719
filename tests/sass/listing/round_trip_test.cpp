#include <gmock/gmock.h>

#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/samples.h"
#include "sass/listing/listing.h"
#include "support/tools.h"

namespace warpsmith::sass {
namespace {

using testing::HasSubstr;

// The code must be the original's. The rest must be what the writer makes of the original, with no text between.
std::string expect_round_trip(std::span<const std::byte> file) {
  const std::vector<Module> original = read_modules(file);
  std::string text = disassemble(original);
  const Assembled assembled = assemble(text);
  const Module again = read_modules(assembled.image).at(0);
  EXPECT_EQ(again.functions.size(), original[0].functions.size());
  for (const Function& function : original[0].functions) {
    const auto same = std::find_if(again.functions.begin(), again.functions.end(),
                                   [&](const Function& f) { return f.body.name == function.body.name; });
    EXPECT_TRUE(same != again.functions.end() && same->body.code == function.body.code) << function.body.name;
  }
  EXPECT_TRUE(assembled.image == write_cubin(original[0]));
  return text;
}

Bytes compiled_cuda(const test::Scratch& scratch, std::string_view source, std::vector<std::string> options) {
  write_file(scratch.path("a.cu"), source);
  options.insert(options.end(), {scratch.path("a.cu"), "-o", scratch.path("a.cubin")});
  test::run_tool(test::Tool::kNvcc, options);
  const FileContents file = read_file(scratch.path("a.cubin"));
  return {file.bytes.begin(), file.bytes.end()};
}

TEST(ListingRoundTrip, TheWholeCorpusKeepsItsCodeWithNoRawWords) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const char* target : {"sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"}) {
    for (const corpus::Abi abi : {corpus::Abi::k7, corpus::Abi::k8}) {
      for (const std::string& path : corpus::cubin_paths(target, abi)) {
        SCOPED_TRACE(path);
        EXPECT_THAT(expect_round_trip(read_file(path).bytes), testing::EndsWith(" 0 raw words.\n"));
      }
    }
  }
}

TEST(ListingRoundTrip, TritonsAndCutlasssKernelsKeepTheirCodeWithNoRawWords) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  int count = 0;
  for (const Target& target : all_targets()) {
    for (const std::string& path : corpus::tile_cubin_paths(target.name)) {
      SCOPED_TRACE(path);
      const std::string text = expect_round_trip(read_file(path).bytes);
      EXPECT_THAT(text.substr(text.rfind(", ")), testing::EndsWith(" 0 raw words.\n"));
      ++count;
    }
  }
  EXPECT_GT(count, 200);
}

TEST(ListingRoundTrip, KeepsDataPointersSystemCallsAndJumpTables) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const char* target : {"sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_103a", "sm_120a", "sm_121"}) {
    const std::string text =
        expect_round_trip(test::assemble_ptx(test::ptx_with_everything(), target, test::Tool::kPtxas13));
    EXPECT_THAT(text, testing::StartsWith(strf(".format 1\n.target {}\n.extern vprintf\n", target)));
    EXPECT_THAT(text, HasSubstr(".generic_address numbers+0x4"));
    EXPECT_THAT(text, HasSubstr(".words .L_x_"));
  }
}

TEST(ListingRoundTrip, KeepsWhatABlackwellCubinReservesAndRequires) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::string text =
      expect_round_trip(test::assemble_ptx(test::ptx_with_tcgen05(), "sm_100a", test::Tool::kPtxas13));
  EXPECT_THAT(text, HasSubstr(".compat 0x2 byte 0x2\n"));
  EXPECT_THAT(text, HasSubstr(".reserved_shared __nv_reservedSMEM_tcgen05_partition 64 32\n"));
}

TEST(ListingRoundTrip, KeepsSeparatelyLinkedFunctionsAndTheRelocationsOfTheirCode) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const test::Scratch scratch;
  const std::string text =
      expect_round_trip(compiled_cuda(scratch, R"(
      __managed__ float total;
      __device__ __noinline__ float third(float x) { return x / 3; }
      __device__ float (*chosen)(float) = third;
      extern "C" __global__ void k(float* p) { total = chosen(*p); })",
                                      {"-arch=sm_86", "-rdc=true", "-dlink", "-cubin", "-cudadevrt=none"}));
  EXPECT_THAT(text, HasSubstr(".function _Z5thirdf"));
  EXPECT_THAT(text, HasSubstr(".global total 4 align 4 managed"));
  EXPECT_THAT(text, HasSubstr("RELOCATION 0x38 k+.L_ret_0"));
}

TEST(ListingRoundTrip, KeepsTheModifiersOfARotateAndAPackedBf16Maximum) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::string ptx = test::ptx_module(R"(.visible .entry k(.param .u64 p) {
      .reg .b64 a; .reg .b32 x, y, z; ld.param.u64 a, [p]; ld.global.v2.u32 {x, y}, [a];
      shf.l.wrap.b32 z, x, x, y; max.bf16x2 x, z, y; st.global.v2.u32 [a], {x, z}; ret; })");
  for (const Target& target : all_targets()) {
    const std::string text = expect_round_trip(test::assemble_ptx(ptx, target.name, test::Tool::kPtxas13));
    EXPECT_THAT(text, HasSubstr("SHF.L.W.U32.HI"));
    EXPECT_THAT(text, HasSubstr("HMNMX2.BF16_V2"));
  }
}

TEST(ListingRoundTrip, SeveralTargetsMakeAFatbin) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<Module> modules;
  for (const char* target : {"sm_80", "sm_90"}) {
    modules.push_back(read_modules(read_file(corpus::cubin_path("control", target)).bytes).at(0));
  }
  EXPECT_TRUE(assemble(disassemble(modules)).image == write_fatbin(modules));
}

TEST(ListingRoundTrip, OneKernelStandsAloneWithItsData) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const Bytes cubin = test::assemble_ptx(test::ptx_with_everything(), "sm_86");
  const Kernel kernel = read_kernel(cubin, "data");
  for (const std::string& text : {disassemble(kernel), disassemble(select_kernel(read_modules(cubin), "data"))}) {
    const std::vector<Kernel> again = read_kernels(assemble(text).image);
    ASSERT_EQ(again.size(), 1);
    EXPECT_TRUE(write_cubin(again[0]) == write_cubin(kernel));
  }
}

TEST(ListingRoundTrip, AnUnknownWordSurvivesIsCountedAndIsReportedAsUnchecked) {
  constexpr Word kUnknown{0x0000'0000'0000'7fff, 0x000f'e200'0000'0000};
  const Kernel kernel{.name = "k",
                      .target = &default_target(),
                      .code = {kUnknown, {0x794d, 0x000f'ea00'0380'0000}},
                      .parameter_base = default_target().parameter_base,
                      .registers = 40,
                      .barriers = 2};
  const std::string text = disassemble(kernel);
  EXPECT_THAT(text, HasSubstr(".raw 0x0000000000007fff, 0x000fe20000000000 ;"));
  EXPECT_THAT(text, HasSubstr("2 instructions, 1 raw words"));
  const Assembled assembled = assemble(text, {.source_name = "k.sass"});
  EXPECT_TRUE(assembled.image == write_cubin(kernel));
  EXPECT_THAT(assembled.unchecked, testing::ElementsAre(testing::StartsWith("k.sass:9: unchecked")));
}

// This file must keep assembling, unchanged, for as long as format 1 is read.
TEST(ListingRoundTrip, AStoredListingOfFormatOneStillOpens) {
  const std::string text = read_text_file(test::source_path("tests/sass/listing/format1.sass"));
  const Module module = read_modules(assemble(text).image).at(0);
  const Function& function = module.functions.at(0);
  const Kernel& kernel = function.body;
  EXPECT_EQ(kernel.name, "pick");
  EXPECT_EQ(kernel.code.at(0), (Word{0x0000'4600'0004'7ab9, 0x000f'de00'0000'0a00}));  // ULDC.64 UR4, c[0x0][0x118]
  EXPECT_EQ(kernel.parameters.at(2).offset, 16);
  EXPECT_EQ(kernel.registers, 16);
  EXPECT_EQ(kernel.barriers, 1);
  EXPECT_EQ(kernel.shared_bytes, 64);
  EXPECT_EQ(kernel.local_bytes, 8);
  EXPECT_EQ(kernel.max_block, (Dim3{128, 1, 1}));
  EXPECT_THAT(kernel.indirect_branches.at(0).targets, testing::ElementsAre(0x60, 0x80));
  EXPECT_EQ(function.subroutines.at(0).offset, 0xe0);
  EXPECT_THAT(function.records, testing::Contains(Record{0x31, Record::Format::kWords, {0xa0}}));
  EXPECT_THAT(function.records, testing::Contains(Record{0x7e, Record::Format::kHalf, {0x1234}}));
  EXPECT_EQ(module.banks.at(0).symbols.at(0), (Symbol{"weights", 0, 8}));
  EXPECT_EQ(module.banks.at(1).relocations.at(1), (Relocation{8, Relocation::kAddress, "vprintf", 0}));
  EXPECT_EQ(module.variables.at(0).initial.at(13), std::byte{0xff});
}

}  // namespace
}  // namespace warpsmith::sass
