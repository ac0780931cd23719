// Other people's kernels use forms that the corpus does not, so these go through PTX's instructions family by family.
#include "sass/listing/ptx_forms.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/emulator.h"
#include "sass/isa/encoding.h"
#include "sass/isa/nvdisasm.h"
#include "sass/isa/syntax.h"
#include "sass/listing/listing.h"

namespace warpsmith::sass {
namespace {

// One word for each pattern of the bits that are neither the control code nor the numbers of the first three registers.
std::vector<Word> unlike_words(const Module& module) {
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
  std::vector<Word> words;
  for (const Function& function : module.functions) {
    for (const Word word : function.body.code) {
      if (seen.emplace(word.low & 0xffff'ff00'0000'0fff, word.high & 0x1ff'ffff'ffff).second) words.push_back(word);
    }
  }
  return words;
}

void expect_known(const Bytes& cubin, std::size_t least_words) {
  const std::vector<Module> modules = read_modules(cubin);
  const Target& target = *modules.at(0).target;
  const std::vector<Word> words = unlike_words(modules[0]);
  ASSERT_GT(words.size(), least_words);
  const std::vector<std::string> theirs = test::nvdisasm_texts(target, words);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::optional<Instruction> ours = decode(target, words[i]);
    const auto address = static_cast<std::uint32_t>(i * kWordBytes);
    EXPECT_EQ(ours ? print(target, *ours, {.address = address}) : "a raw word", theirs[i]);
  }

  const std::vector<Module> again = read_modules(assemble(disassemble(modules), {.check = false}).image);
  std::map<std::string, const Kernel*> reassembled;
  for (const Function& function : again.at(0).functions) reassembled[function.body.name] = &function.body;
  for (const Function& function : modules[0].functions) {
    EXPECT_TRUE(reassembled.at(function.body.name)->code == function.body.code) << function.body.name;
    for (const Finding& finding : check(function.body)) ADD_FAILURE() << describe(finding);
  }
}

class PtxForms : public testing::TestWithParam<const char*> {};

TEST_P(PtxForms, PrintAsInNvdisasmDrawNoFindingAndSurviveAListing) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_known(test::compile_ptx_forms(GetParam()), 3000);
}

INSTANTIATE_TEST_SUITE_P(SinceHopper, PtxForms, testing::Values("sm_90a", "sm_100a", "sm_103a", "sm_120a"),
                         [](const auto& parameter) { return parameter.param; });

class TextureForms : public testing::TestWithParam<const char*> {};

TEST_P(TextureForms, PrintAsInNvdisasmDrawNoFindingAndSurviveAListing) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_known(test::compile_ptx_forms(GetParam(), "texture_forms.txt"), 500);
}

TEST_P(TextureForms, AreRefusedByNameWhenTheyAreRun) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (const auto& [statement, name] : {std::pair{"tex.1d.v4.u32.s32 {a, b, b, b}, [p, {a}]", "lacks TLD"},
                                        std::pair{"suld.b.1d.b32.trap {a}, [p, {a}]", "lacks SULD"}}) {
    const std::string ptx = strf(
        ".version 8.8\n.target {}\n.address_size 64\n.visible .entry k(.param .u64 x) {{ .reg .b32 a, b; .reg .b64 p; "
        "ld.param.u64 p, [x]; mov.b32 a, 0; {}; st.global.b32 [p], a; ret; }}",
        GetParam(), statement);
    const Kernel kernel = read_kernel(test::assemble_ptx(ptx, GetParam(), test::Tool::kPtxas13), "k");
    const std::array<std::byte, 8> parameters{};
    EXPECT_THAT([&] { emulator::Executable{kernel}.launch({.block = {32}}, parameters, {}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(name)));
  }
}

INSTANTIATE_TEST_SUITE_P(EachEncoding, TextureForms, testing::Values("sm_86", "sm_90", "sm_120"),
                         [](const auto& parameter) { return parameter.param; });

TEST(TensorMemory, IsRefusedByNameWhenItIsRun) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::string ptx = R"(.version 8.8
      .target sm_100a
      .address_size 64
      .visible .entry k(.param .u64 out) {
        .reg .b32 at, value; .reg .b64 p; mov.b32 at, 0;
        tcgen05.ld.sync.aligned.32x32b.x1.b32 {value}, [at]; tcgen05.wait::ld.sync.aligned;
        ld.param.u64 p, [out]; st.global.b32 [p], value; ret; })";
  const Kernel kernel = read_kernel(test::assemble_ptx(ptx, "sm_100a", test::Tool::kPtxas13), "k");
  const std::array<std::byte, 8> parameters{};
  EXPECT_THAT([&] { emulator::Executable{kernel}.launch({.block = {32}}, parameters, {}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the emulator lacks LDTM")));
}

}  // namespace
}  // namespace warpsmith::sass
