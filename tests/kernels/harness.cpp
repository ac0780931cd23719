#include "harness.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "language/parser.h"
#include "ops/plan/print.h"
#include "ops/plan/verify.h"
#include "sass/check/check.h"
#include "sass/emulator/emulator.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"
#include "support/expect.h"

namespace warpsmith::kernels::harness {
namespace {

// Equal lengths share a variable.
ops::Length length_of(std::int64_t value, bool is_argument) {
  return is_argument && value != 0 && value != 1 ? ops::Length::variable(strf("n{}", value), value) : value;
}

ops::InputType type_of(const std::string& name, const ops::Argument& argument, RunTime run_time) {
  const auto* tensor = std::get_if<Tensor>(&argument);
  if (tensor == nullptr) return {.name = name, .is_number = true, .number = std::get<Number>(argument)};
  ops::InputType type{.name = name, .dtype = tensor->dtype()};
  for (std::size_t axis = 0; axis < tensor->rank(); ++axis) {
    const bool is_row_count = axis + 1 < tensor->rank();
    const bool everything = run_time == RunTime::kEverything;
    type.shape.push_back(length_of(tensor->shape()[axis], everything || (run_time == RunTime::kRows && is_row_count)));
    type.strides.push_back(length_of(tensor->strides()[axis], everything));
  }
  if (tensor->is_row_major()) type.strides = ops::row_major(type.shape);
  return type;
}

struct Bound {
  ops::Graph graph;
  std::vector<ops::Argument> arguments;
};

Bound bind_inputs(std::string_view text, const Inputs& inputs, RunTime run_time) {
  const Assignments program = parse(text);
  const Interface interface = interface_of(program);
  std::vector<ops::InputType> types;
  std::vector<ops::Argument> arguments;
  for (const std::string& name : interface.inputs) {
    arguments.push_back(inputs.at(name));
    types.push_back(type_of(name, arguments.back(), run_time));
  }
  return {ops::build_graph(program, interface, std::move(types), "program"), std::move(arguments)};
}

ops::PlanOptions options_for(const ops::Graph& graph, const Setting& setting) {
  ops::PlanOptions options{.math = setting.math, .limits = {.widest_row = setting.widest_row, .runs_in_blocks = true}};
  for (const ops::Output& output : graph.outputs) {
    const auto input = std::ranges::find(graph.inputs, output.name, &ops::InputType::name);
    const bool overwrites = setting.in_place && input != graph.inputs.end();
    options.in_place.push_back(overwrites ? static_cast<int>(input - graph.inputs.begin()) : -1);
  }
  return options;
}

Tensor memory_for(const ops::Buffer& buffer, std::span<const ops::Argument> arguments) {
  if (buffer.role == ops::Buffer::Role::kInput) {
    const auto* input = std::get_if<Tensor>(&arguments[buffer.index]);
    return input != nullptr ? *input : Tensor{};
  }
  Tensor memory = Tensor::zeros(buffer.dtype, ops::values_of(buffer.shape));
  if (buffer.role != ops::Buffer::Role::kStatus) std::ranges::fill(memory.bytes(), std::byte{0xA5});
  return memory;
}

const sass::Target& target_of(const Setting& setting) { return target_at(setting.target); }

struct Arguments {
  std::vector<Tensor> buffers;
  std::vector<std::uint64_t> numbers;
  Shape sizes;
};

void launch(ops::Loop loop, const Arguments& arguments, const Setting& setting, Outcome& outcome) {
  loop.wide |= setting.wide;
  const LoopKernel& compiled = outcome.kernels.emplace_back(
      setting.compile ? setting.compile(loop) : compile_loop(loop, target_of(setting), "tested"));
  for (const sass::Finding& finding : sass::check(compiled.kernel)) ADD_FAILURE() << describe(finding);

  std::vector<std::uint64_t> words;
  std::vector<emulator::Region> regions;
  for (std::size_t i = 0; i < arguments.buffers.size(); ++i) {
    words.push_back(reinterpret_cast<std::uintptr_t>(arguments.buffers[i].data()));
    regions.push_back({"buffer", arguments.buffers[i].footprint(), loop.buffers[i].written});
  }
  words.insert(words.end(), arguments.numbers.begin(), arguments.numbers.end());
  words.insert(words.end(), arguments.sizes.begin(), arguments.sizes.end());

  const std::vector<sass::Parameter>& layout = compiled.kernel.parameters;
  WS_CHECK(layout.size() == words.size());
  std::vector<std::byte> parameters(layout.back().offset + layout.back().size);
  for (std::size_t i = 0; i < words.size(); ++i) std::memcpy(&parameters[layout[i].offset], &words[i], layout[i].size);

  LaunchShape shape = compiled.partition.launch_shape(arguments.sizes);
  shape.grid.x = setting.grid.value_or(shape.grid.x);
  const emulator::Executable executable{compiled.kernel};
  if (setting.profile) return outcome.profiles.push_back(executable.profile(shape, parameters, regions));
  executable.launch(shape, parameters, regions, {.mufu_seed = setting.mufu_seed, .threads = 1});
}

}  // namespace

Outcome run(const ops::Loop& loop, std::vector<Tensor> buffers, Shape sizes, const Setting& setting) {
  Outcome outcome;
  launch(loop, {std::move(buffers), {}, std::move(sizes)}, setting, outcome);
  return outcome;
}

Outcome run(std::string_view text, const Inputs& inputs, const Setting& setting) {
  const Bound bound = bind_inputs(text, inputs, setting.run_time);
  ops::Plan plan = ops::make_plan(bound.graph, options_for(bound.graph, setting));
  EXPECT_EQ(ops::verify(plan), ops::Problems{}) << ops::print(plan);
  std::vector<Tensor> buffers;
  buffers.reserve(plan.buffers.size());
  for (const ops::Buffer& buffer : plan.buffers) buffers.push_back(memory_for(buffer, bound.arguments));
  const auto numbers =
      plan.graph.numbers.evaluate([&](int input) -> const Number& { return std::get<Number>(bound.arguments[input]); });

  Outcome outcome;
  SCOPED_TRACE(text);
  for (const ops::Step& step : plan.steps) {
    Arguments arguments{.buffers = {}, .numbers = {}, .sizes = ops::values_of(step.sizes)};
    for (const int buffer : step.buffers) arguments.buffers.push_back(buffers[buffer]);
    for (const int result : step.numbers) arguments.numbers.push_back(numbers[result]);
    launch(step.loop, arguments, setting, outcome);
  }
  for (std::size_t i = 0; i < plan.output_buffers.size(); ++i) {
    outcome.outputs[plan.graph.outputs[i].name] = buffers[plan.output_buffers[i]];
  }
  if (plan.status_buffer >= 0) outcome.status = buffers[plan.status_buffer];
  return outcome;
}

testing::AssertionResult matches_reference(std::string_view text, const Inputs& inputs, const Setting& setting) {
  const Bound bound = bind_inputs(text, inputs, RunTime::kNothing);
  std::string context{text};
  for (const auto& [name, input] : inputs) {
    if (const auto* tensor = std::get_if<Tensor>(&input)) context += strf(", {}={}", name, describe(*tensor));
  }
  context += strf(", on {}: ", target_of(setting).name);

  const std::vector<Tensor> expected = ops::evaluate_reference(bound.graph, bound.arguments);
  try {
    const Outcome outcome = run(text, inputs, setting);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const std::string& name = bound.graph.outputs[i].name;
      const testing::AssertionResult same = test::has_bits_of(outcome.outputs.at(name), expected[i]);
      if (!same) return testing::AssertionFailure() << context << name << ": " << same.message();
    }
  } catch (const Error& error) {
    return testing::AssertionFailure() << context << error.what();
  }
  return testing::AssertionSuccess();
}

int count_instructions(const sass::Kernel& kernel, std::string_view part) {
  return static_cast<int>(std::ranges::count_if(kernel.code, [&](const sass::Word& word) {
    return sass::print(*kernel.target, sass::decode(*kernel.target, word).value()).find(part) != std::string::npos;
  }));
}

}  // namespace warpsmith::kernels::harness
