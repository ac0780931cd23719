#include <gtest/gtest.h>

#include "../sass/codegen/ptxas_forms.h"
#include "harness.h"
#include "programs_of_every_form.h"
#include "samples/samples.h"

namespace warpsmith::kernels::harness {
namespace {

void add_kernels(test::FormCheck& forms, std::string_view text, DType dtype, const Setting& setting) {
  const Inputs inputs{{"x", samples::ordinary(dtype, {3, 40}, 1)},
                      {"z", samples::ordinary(dtype, {3, 40}, 2)},
                      {"ids", samples::ids(setting.wide ? DType::kI64 : DType::kI32, {5}, 3, 3)},
                      {"s", Number{2}}};
  for (const LoopKernel& compiled : run(text, inputs, setting).kernels) forms.add(compiled.kernel);
}

TEST(KernelForms, AreThoseOfPtxasAndReadTheSameInNvdisasm) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  for (std::size_t target = 0; target < kTargets; ++target) {
    test::FormCheck forms{target_at(target)};
    for (const Setting& setting :
         {Setting{.target = target}, Setting{.target = target, .math = Math::kFast, .run_time = RunTime::kRows},
          Setting{.target = target, .run_time = RunTime::kEverything, .wide = true}}) {
      for (const auto& [text, dtype] : test::programs_of_every_form()) add_kernels(forms, text, dtype, setting);
    }
    EXPECT_TRUE(forms.are_all_emitted_by_ptxas()) << target_at(target).name;
    EXPECT_TRUE(forms.read_the_same_in_nvdisasm()) << target_at(target).name;
  }
}

}  // namespace
}  // namespace warpsmith::kernels::harness
