// The corpus again, built as `nvcc -G` and `nvcc -rdc=true` build it: functions with code of their own, and
// relocations.
#include <gmock/gmock.h>

#include <map>

#include "core/error.h"
#include "core/format.h"
#include "corpus/corpus.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/launcher.h"
#include "sass/listing/listing.h"
#include "support/tools.h"

namespace warpsmith::test {
namespace {

class CorpusBuiltWith : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { SKIP_WITHOUT_NVIDIA_TOOLS(); }

  // The PTX serves every target.
  Bytes cubin_of(const std::string& topic, const std::string& target) {
    const std::string ptx = scratch_.path(topic + ".ptx");
    const std::string cubin = scratch_.path("a.cubin");
    const std::string object = scratch_.path("object.cubin");
    const std::string arch = "-arch=" + target;
    if (!has_ptx_[topic]) {
      run_tool(Tool::kNvcc, {GetParam(), "-std=c++17", "-arch=compute_80", "-ptx", "-o", ptx,
                             source_path(strf("tests/corpus/kernels/{}.cu", topic))});
    }
    has_ptx_[topic] = true;
    const bool is_linked = std::string_view{GetParam()} != "-G";
    run_tool(Tool::kNvcc, {GetParam(), arch, "-cubin", ptx, "-o", is_linked ? object : cubin});
    if (is_linked) run_tool(Tool::kNvcc, {arch, "-dlink", "-cubin", "-cudadevrt=none", object, "-o", cubin});
    const FileContents file = read_file(cubin);
    return {file.bytes.begin(), file.bytes.end()};
  }

 private:
  Scratch scratch_;
  std::map<std::string, bool> has_ptx_;
};

// The cubin that comes back from the listing, whose every word must be the original's.
Bytes through_listing(const Bytes& cubin) {
  const std::string text = sass::disassemble(sass::read_modules(cubin));
  EXPECT_EQ(text.substr(text.rfind(", ")), ", 0 raw words.\n");
  Bytes again = sass::assemble(text, {.check = false}).image;
  for (const sass::Kernel& kernel : sass::read_kernels(again)) {
    EXPECT_TRUE(kernel.code == sass::read_kernel(cubin, kernel.name).code) << kernel.name;
  }
  return again;
}

void expect_clean(const Bytes& cubin) {
  for (const sass::Kernel& function : sass::read_code(cubin).functions) {
    for (const sass::Finding& finding : sass::check(function))
      ADD_FAILURE() << function.name << ": " << describe(finding);
  }
}

void expect_reference(const Bytes& cubin, const corpus::Case& example) {
  const corpus::Arguments arguments = example.arguments();
  try {
    emulate(sass::read_kernel(cubin, example.kernel), example.shape, arguments);
    EXPECT_EQ(example.mismatch(arguments), "");
  } catch (const Error& error) {
    ADD_FAILURE() << error.what();
  }
}

TEST_P(CorpusBuiltWith, ItIsCleanAndAfterARoundTripGivesItsHostReferenceWithNoReport) {
  for (const char* target : {"sm_86", "sm_90", "sm_120"}) {
    std::map<std::string, Bytes> cubins;
    for (const corpus::Case& example : corpus::cases()) {
      SCOPED_TRACE(strf("{} for {}", example.topic, target));
      if (!cubins.contains(example.topic)) {
        const Bytes cubin = cubin_of(example.topic, target);
        expect_clean(cubin);
        cubins[example.topic] = through_listing(cubin);
      }
      expect_reference(cubins[example.topic], example);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Flags, CorpusBuiltWith, testing::Values("-G", "-rdc=true"),
                         [](const auto& flag) { return flag.index == 0 ? "Debug" : "Separate"; });

}  // namespace
}  // namespace warpsmith::test
