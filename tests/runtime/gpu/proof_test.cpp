// What the proof on first use covers and catches. tests/cli/test_proof.py has what becomes of each verdict.
#include "runtime/proof/proof.h"

#include <gtest/gtest.h>

#include "kernels/programs_of_every_form.h"
#include "runtime/program.h"
#include "runtime/random_program.h"
#include "sass/codegen/ptxas_forms.h"
#include "sass/emulator/emulator.h"
#include "sass/isa/resources.h"
#include "support/expect.h"
#include "workloads/workloads.h"

namespace warpsmith::runtime {
namespace {

using Buffers = std::span<const driver::IsolatedGpu::Buffer>;

std::vector<emulator::Region> regions_of(Buffers buffers) {
  std::vector<emulator::Region> regions;
  for (const auto& buffer : buffers) regions.push_back({"buffer", buffer.bytes, buffer.is_written});
  return regions;
}

// Compiles programs for a target without running them, and keeps an example of each form in their code.
class EmittedForms {
 public:
  explicit EmittedForms(const sass::Target& target) : target_{target} {}

  void add(const std::string& text, const Inputs& inputs, Math math, Indices indices) {
    std::string what =
        strf("{}{}{}", text, math == Math::kFast ? "; fast" : "", indices == Indices::kWide ? "; wide" : "");
    for (const auto& [name, input] : inputs) {
      if (const auto* tensor = std::get_if<Tensor>(&input)) what += strf("; {}={}", name, describe(*tensor));
    }
    std::ranges::replace(what, '\n', ';');
    const HostLaunch note_forms = [&](const sass::Kernel& kernel, auto&&...) {
      for (const sass::Word word : sass::without_padding(target_, kernel.code)) {
        const sass::Instruction instruction = sass::decode(target_, word).value();
        std::string& example = examples[test::form_of(instruction)];
        if (example.empty()) example = strf("{}, in: {}", sass::print(target_, instruction), what);
      }
    };
    const auto backend = make_host_launch_backend(target_, note_forms, indices);
    const Program program{text};
    RunOptions options{.device = Device{*backend}, .math = math};
    for (const std::string& name : program.outputs()) {
      if (inputs.contains(name)) options.out[name] = std::get<Tensor>(inputs.at(name));  // Nothing is written.
    }
    EXPECT_NO_THROW(program.run(inputs, options)) << what;
  }

  std::map<std::string, std::string> examples;

 private:
  const sass::Target& target_;
};

Inputs inputs_of(DType dtype, const Shape& shape) {
  return {{"x", Tensor::zeros(dtype, shape)},
          {"z", Tensor::zeros(dtype, shape)},
          {"ids", Tensor::zeros(DType::kI32, {5})},
          {"s", 2}};
}

// Long rows and long columns take other kernels than short ones. Each program has 64-bit indices at one of the shapes.
void add_families(EmittedForms& forms) {
  const std::vector<Shape> shapes{{3, 40}, {3, 5000}, {4200, 8}};
  std::size_t turn = 0;
  for (const auto& [text, dtype] : test::programs_of_every_family()) {
    const Shape& wide = shapes[turn++ % shapes.size()];
    for (const Shape& shape : shapes)
      forms.add(text, inputs_of(dtype, shape), Math::kExact, shape == wide ? Indices::kWide : Indices::kAsNeeded);
  }
}

void add_broad_set(EmittedForms& forms, std::int64_t first_seed, std::int64_t seeds) {
  add_families(forms);
  for (const Indices indices : {Indices::kAsNeeded, Indices::kWide}) {
    for (const workloads::Workload& workload : workloads::all()) {
      const Tensors tensors = workload.sample_inputs(workloads::Scale::kSmall);
      forms.add(std::string{workload.text}, {tensors.begin(), tensors.end()}, workload.math, indices);
    }
    for (const auto& [text, dtype] : test::programs_of_every_form()) {
      const Inputs inputs = inputs_of(dtype, {3, 40});
      forms.add(text, inputs, Math::kExact, indices);
      if (is_float(dtype)) forms.add(text, inputs, Math::kFast, indices);
    }
    const Inputs large{{"x", Tensor::zeros(DType::kBF16, {129, 8})}, {"w", Tensor::zeros(DType::kBF16, {8072, 8})}};
    for (const Math math : {Math::kExact, Math::kFast}) forms.add("y = linear(x, w)", large, math, indices);
  }
  const std::vector<Shape> shapes{{3, 40}, {1000},   {2, 3, 8}, {5, 1},    {2, 576},
                                  {33, 7}, {1, 256}, {2, 4100}, {1, 20000}};
  for (std::int64_t seed = first_seed; seed < first_seed + seeds; ++seed) {
    const Shape& shape = shapes[seed % shapes.size()];
    const test::RandomProgram made(seed, shape, {true, seed % 4 != 0, true, shape.back() < 600 && seed % 2 == 0});
    forms.add(made.text, made.inputs, seed % 5 == 0 ? Math::kFast : Math::kExact,
              seed % 7 == 0 ? Indices::kWide : Indices::kAsNeeded);
  }
}

class Proof : public testing::TestWithParam<std::string_view> {};

// A form counts only if some warp reaches it. WARPSMITH_SEEDS asks for more random programs.
TEST_P(Proof, RunsEveryFormThatProgramsCompileTo) {
  const sass::Target& target = sass::target_named(GetParam());
  std::set<std::string> executed;
  std::uint64_t launches = 0;
  std::uint64_t warp_instructions = 0;
  run_proof(target, [&](const sass::Kernel& kernel, const LaunchShape& shape, auto parameters, Buffers buffers) {
    const emulator::Profile profile =
        emulator::Executable{kernel}.profile(shape, parameters, regions_of(buffers), {.mufu_seed = 1});
    for (std::size_t index = 0; index < profile.instructions.size(); ++index) {
      if (profile.instructions[index].warp_instructions > 0)
        executed.insert(test::form_of(sass::decode(target, kernel.code[index]).value()));
    }
    ++launches;
    warp_instructions += profile.total.warp_instructions;
  });

  const char* seeds = std::getenv("WARPSMITH_SEEDS");
  EmittedForms emitted{target};
  add_broad_set(emitted, 1'000'000 * target.sm, seeds != nullptr ? std::atoi(seeds) : 500);
  for (const auto& [form, example] : emitted.examples)
    EXPECT_TRUE(executed.contains(form)) << "src/runtime/proof/cases.cpp needs a case that runs " << example;
  std::printf("%s: %zu forms emitted; %zu run, in %lu launches and %lu warp instructions\n", target.name.data(),
              emitted.examples.size(), executed.size(), launches, warp_instructions);

  // At 3 ms to load, run and read back a kernel, and a GPU's billions of instructions a second, this is under a second.
  EXPECT_LE(launches, 250);
  EXPECT_LE(warp_instructions, 5'000'000);
}

TEST_P(Proof, RunsOnlyFormsThatPtxasEmitsAndNvdisasmReadsAsWeDo) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Target& target = sass::target_named(GetParam());
  test::FormCheck forms{target};
  run_proof(target, [&](const sass::Kernel& kernel, const LaunchShape& shape, auto parameters, Buffers buffers) {
    forms.add(kernel);
    emulator::Executable{kernel}.launch(shape, parameters, regions_of(buffers), {});
  });
  EXPECT_TRUE(forms.are_all_emitted_by_ptxas());
  EXPECT_TRUE(forms.read_the_same_in_nvdisasm());
}

INSTANTIATE_TEST_SUITE_P(EachTarget, Proof, testing::Values("sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"),
                         [](const auto& each) { return std::string{each.param}; });

TEST(ProofOfABadGpu, NamesTheFirstCaseThatGoesWrong) {
  EXPECT_TRUE(test::fails_with([] { run_proof(sass::default_target(), [](auto&&...) {}); }, "WS-RUN-010",
                               {"f32 copy", "515 of the 515 elements"}));
}

}  // namespace
}  // namespace warpsmith::runtime
