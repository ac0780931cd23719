// A well-typed program always runs, and always compiles, however much of it could be fused.
#include <pthread.h>

#include "core/format.h"
#include "ops/plan/verify.h"
#include "runtime/backend.h"
#include "runtime/devices.h"
#include "runtime/plan_cache.h"
#include "runtime/random_program.h"
#include "samples/samples.h"
#include "sass/check/check.h"
#include "sass/cubin/cubin.h"

namespace warpsmith {
namespace {

// The lines, once for each i from 0, with {0} as i and {1} as i + 1.
std::string for_each_index(int count, std::string_view lines) {
  std::string text;
  for (int i = 0; i < count; ++i) text += strf(fmt::runtime(lines), i, i + 1) + "\n";
  return text;
}

// Every input is an f32 of this shape, but for the number c. Assigned inputs are updated in place.
void expect_to_run_everywhere(const std::string& text, const Shape& shape) {
  const Program program{text};
  Inputs inputs{{"c", 0.001}};
  Declarations declarations{{"c", "f64"}};
  for (const std::string& name : program.inputs()) {
    inputs.emplace(name, samples::ordinary(DType::kF32, shape, inputs.size()));
    declarations.emplace(name, describe(DType::kF32, shape));
  }
  const Tensors expected = program.run(inputs, {.device = Device::reference()});
  for (const Device& device : {Device::cpu(), Device::cpu({}, JitUse::kAlways), Device::emulator("sm_90")}) {
    Inputs own = inputs;
    RunOptions options{.device = device};
    for (const std::string& name : program.outputs()) {
      if (own.contains(name)) own[name] = options.out[name] = std::get<Tensor>(own[name]).clone();
    }
    for (const auto& [name, found] : program.run(own, options)) {
      ASSERT_TRUE(test::has_bits_of(found, expected.at(name))) << name << " on " << device;
    }
  }
  const Image image = program.compile(declarations, {.target = "sm_86"});
  for (const sass::Kernel& kernel : sass::read_kernels(image.cubin)) EXPECT_TRUE(sass::check(kernel).empty());
  EXPECT_FALSE(program.compile(declarations, {.target = "sm_120", .emit = Emit::kPtx}).ptx.empty());
}

TEST(LargeProgram, AdamOnManyTensors) {
  expect_to_run_everywhere(for_each_index(100,
                                          "m{0} = (1 - c) * m{0} + c * g{0}\n"
                                          "v{0} = (1 - c) * abs(v{0}) + c * square(g{0})\n"
                                          "w{0} = w{0} - c * m{0} / (sqrt(v{0}) + 1e-8)"),
                           {768});
}

TEST(LargeProgram, ManySoftmaxes) {
  expect_to_run_everywhere(for_each_index(100, "let e{0} = exp(x{0} - max(x{0})); y{0} = e{0} / sum(e{0})"), {2, 300});
}

TEST(LargeProgram, ALongChainForwardAndBackward) {
  std::string text = for_each_index(300, "let h{1} = tanh(h{0} * 1.25)");
  for (int i = 300; i > 0; --i) text += strf("g = g * (1.125 - square(h{}))\n", i);
  expect_to_run_everywhere(text, {100});
}

TEST(LargeProgram, OneOversizedLoopLeavesTheOthersFused) {
  std::string oversized = for_each_index(280, "let h{1} = h{0} * h{0}");
  for (int i = 280; i > 0; --i) oversized += strf("g = g - h{}\n", i);
  const std::string other = for_each_index(300, "y = y * y");
  const auto kernels_of = [](const std::string& text) {
    return Program{text}.compile({{"h0", "f32[100]"}, {"g", "f32[100]"}, {"y", "f32[64]"}}).kernels.size();
  };
  EXPECT_GT(kernels_of(oversized), 1);
  EXPECT_EQ(kernels_of(other + other + other), 1);
  EXPECT_EQ(kernels_of(oversized + other + other + other), kernels_of(oversized) + 1);
}

TEST(LargeProgram, AChainOfReductions) {
  expect_to_run_everywhere(for_each_index(2000, "h = h - sum(h) * c"), {2, 100});
  expect_to_run_everywhere(for_each_index(70, "h = h - sum(h) * c / 16"), {1, 20000});
}

TEST(LargeProgram, ASumOfManyInputs) { expect_to_run_everywhere(for_each_index(1500, "y = y + x{0}"), {40}); }

TEST(LargeProgram, ManyCopiesOfOneValue) {
  expect_to_run_everywhere("let h = x * c\n" + for_each_index(1500, "y{0} = h"), {40});
}

TEST(LargeProgram, AProductWithMuchWorkAfterIt) {
  std::string text = "let h0 = matmul(a, b)\n" + for_each_index(280, "let h{1} = h{0} * 0.5 + x");
  for (int i = 280; i >= 0; --i) text += strf("y = y * 0.5 + h{}\n", i);
  expect_to_run_everywhere(text, {16, 16});
}

testing::AssertionResult has_the_reference_bits(const test::RandomProgram& made, ops::Graph graph, const Device& device,
                                                const ops::LoopLimits& limits) {
  const Program program{made.text};
  const std::vector<const Input*> inputs = made.inputs_of(program);
  std::pmr::memory_resource& heap = *std::pmr::get_default_resource();
  const std::vector<const Tensor*> none(program.outputs().size());
  const runtime::Destinations nowhere{none, {program.inputs(), program.outputs()}, inputs, Place::kHost, heap};
  ops::ShapeEnv shapes;
  auto prepared = device.backend().prepare(std::move(graph), {.limits = limits}, shapes, 1);
  const runtime::GuardedPlan plan{std::move(prepared), {}, std::move(shapes)};
  runtime::Slots slots;
  plan.evaluate({inputs, nowhere}, slots);
  const auto outputs = plan.prepared().run({inputs, nowhere.on_device, slots, 1, device.memory(), heap});
  const Tensors expected = program.run(made.inputs, {.device = Device::reference()});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (auto same = test::has_bits_of(outputs[i], expected.at(program.outputs()[i])); !same) return same;
  }
  return testing::AssertionSuccess();
}

// Splitting ends at a budget of 1, so every budget on the way must give the same bits.
TEST(LargeProgram, AnyBudgetGivesTheSameBits) {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const test::RandomProgram made(seed, {3, 1 + static_cast<std::int64_t>(seed % 40)}, {true, true, true, true});
    // As after a refusal, the graph has been planned once already.
    ops::Graph graph = ops::make_plan(made.graph_of(Program{made.text}), {}).graph;
    const Device device = seed % 4 == 0 ? Device::emulator() : Device::cpu();
    const int budget = std::array{1, 2, 4, 8, 32, 64, 128}[seed % 7];
    ASSERT_TRUE(has_the_reference_bits(made, std::move(graph), device, {.budget = budget}))
        << seed << ": " << made.text;
  }
}

TEST(LargeProgram, ThePlansForLargeTensorsGiveTheSameBits) {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const auto number = static_cast<std::int64_t>(seed);
    const test::RandomProgram made(seed, {8 + number % 11, 2 + number % 23},
                                   {.all_types = true, .rows = true, .views = true, .indexing = seed % 3 == 0});
    const ops::Graph graph = made.graph_of(Program{made.text});
    const ops::LoopLimits limits{.few_elements = 0};
    ASSERT_EQ(ops::verify(ops::make_plan(graph, {.limits = limits})), ops::Problems{}) << seed << ": " << made.text;
    ASSERT_TRUE(has_the_reference_bits(made, graph, Device::cpu(), limits)) << seed << ": " << made.text;
  }
}

TEST(LargeProgram, TheDeepestProgramsRunOnASmallStack) {
  const auto work = [](void* /*nothing*/) -> void* {
    std::string sum = "x";
    std::string choices = "where(x > 0, 1, 0)";
    std::string numbers = "n";
    for (int i = 1; i < 4000; ++i) sum += " + x", choices += " + 1", numbers += " + n";
    const std::string nested = std::string(500, '(') + "x * 4000" + std::string(500, ')');
    const Inputs inputs{{"x", Tensor::from<float>({1}, {1})}, {"n", 1}};
    for (const std::string& text : {sum, choices, "x * (" + numbers + ")", nested}) {
      const Program program{"y = " + text};
      for (const Device& device : {Device::cpu({}, JitUse::kAlways), Device::emulator(), Device::reference()}) {
        EXPECT_EQ(program.run(inputs, {.device = device}).at("y").values<float>()[0], 4000);
      }
      EXPECT_FALSE(program.compile({{"x", "f32[?]"}, {"n", "i64"}}).kernels.empty());
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace warpsmith
