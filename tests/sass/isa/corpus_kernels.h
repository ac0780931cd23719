// The corpus as kernels, and a fixture for tests that go through it once for each target.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "corpus/corpus.h"
#include "sass/cubin/cubin.h"
#include "support/tools.h"

namespace warpsmith::test {

class CorpusOfTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { SKIP_WITHOUT_NVIDIA_TOOLS(); }

  static const sass::Target& target() { return sass::target_named(GetParam()); }

  // By default, as both versions of ptxas compile them.
  static std::vector<sass::Kernel> corpus_kernels(std::initializer_list<corpus::Abi> abis = {corpus::Abi::k7,
                                                                                             corpus::Abi::k8}) {
    std::vector<sass::Kernel> kernels;
    for (const corpus::Abi abi : abis) {
      for (const std::string& path : corpus::cubin_paths(GetParam(), abi)) {
        for (sass::Kernel& kernel : sass::read_kernels(read_file(path).bytes)) kernels.push_back(std::move(kernel));
      }
    }
    return kernels;
  }

  // Triton's and CUTLASS's, each named as its file is.
  static std::vector<sass::Kernel> tile_kernels() {
    std::vector<sass::Kernel> kernels;
    for (const std::string& path : corpus::tile_cubin_paths(GetParam())) {
      kernels.push_back(sass::read_kernels(read_file(path).bytes).at(0));
      kernels.back().name = path.substr(path.rfind('/') + 1);
    }
    EXPECT_GT(kernels.size(), 50U);
    return kernels;
  }
};

}  // namespace warpsmith::test

#define INSTANTIATE_FOR_EVERY_TARGET(suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(EveryTarget, suite,                                                      \
                           testing::Values("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"), \
                           [](const auto& parameter) { return parameter.param; })

#define INSTANTIATE_FOR_TILED_TARGETS(suite)                                                    \
  INSTANTIATE_TEST_SUITE_P(Tiles, suite, testing::Values("sm_86", "sm_90", "sm_100", "sm_120"), \
                           [](const auto& parameter) { return parameter.param; })
