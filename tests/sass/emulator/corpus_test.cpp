// The emulator earns trust here: nvcc's kernels must run to their host references, and draw no report.
#include "corpus/corpus.h"

#include <gtest/gtest.h>

#include "core/error.h"
#include "core/file.h"
#include "sass/cubin/cubin.h"
#include "sass/emulator/launcher.h"
#include "support/expect.h"
#include "support/tools.h"

namespace warpsmith::test {
namespace {

class CorpusOn : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_WITHOUT_NVIDIA_TOOLS(); }

  static corpus::Arguments run(const corpus::Case& example, corpus::Abi abi, const emulator::Options& options) {
    const FileContents cubin = read_file(corpus::cubin_path(example.topic, GetParam(), abi));
    corpus::Arguments arguments = example.arguments();
    try {
      emulate(sass::read_kernel(cubin.bytes, example.kernel), example.shape, arguments, options);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
      return {};
    }
    return arguments;
  }
};

TEST_P(CorpusOn, EveryKernelGivesItsHostReferenceWithNoReport) {
  for (const corpus::Abi abi : {corpus::Abi::k7, corpus::Abi::k8}) {
    if (corpus::cubin_paths(GetParam(), abi).empty()) continue;
    for (const corpus::Case& example : corpus::cases()) {
      const corpus::Arguments results = run(example, abi, {});
      if (results.empty()) continue;
      EXPECT_EQ(example.mismatch(results), "") << example.kernel << " in ABI " << static_cast<int>(abi);
    }
  }
}

TEST_P(CorpusOn, NeitherThreadsNorChecksChangeABit) {
  for (const corpus::Case& example : corpus::cases()) {
    const corpus::Arguments in_order = run(example, corpus::Abi::k8, {.checks = true, .threads = 1});
    const corpus::Arguments at_once = run(example, corpus::Abi::k8, {.checks = false, .threads = 4});
    if (in_order.size() != at_once.size()) continue;
    for (std::size_t i = 0; i < in_order.size(); ++i) {
      EXPECT_TRUE(has_bits_of(at_once[i], in_order[i])) << example.kernel << ", argument " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, CorpusOn, testing::Values("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"),
                         [](const auto& target) { return target.param; });

}  // namespace
}  // namespace warpsmith::test
