#include "runtime/program.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <memory_resource>

#include "core/fail.h"
#include "core/float_mode.h"
#include "core/stack_arena.h"
#include "core/text.h"
#include "language/parser.h"
#include "ops/graph/errors.h"
#include "ops/graph/typed_graph.h"
#include "ops/plan/print.h"
#include "runtime/backend.h"
#include "runtime/compile_plan.h"
#include "runtime/declared_graph.h"
#include "runtime/destinations.h"
#include "runtime/errors.h"
#include "runtime/locks.h"
#include "runtime/plan_cache.h"
#include "runtime/replay.h"
#include "runtime/signature.h"
#include "runtime/splitting.h"

namespace warpsmith {
namespace {

using Clock = std::chrono::steady_clock;

bool is_on_gpu(const Input* input) {
  const auto* tensor = std::get_if<Tensor>(input);
  return tensor != nullptr && tensor->place() == Place::kGpu;
}

// For each output, the tensor input that has its name, or -1.
std::vector<int> inputs_of_the_same_name(const ops::Graph& graph) {
  std::map<std::string_view, int> tensors;
  for (int input = 0; input < std::ssize(graph.inputs); ++input) {
    if (!graph.inputs[input].is_number) tensors.emplace(graph.inputs[input].name, input);
  }
  std::vector<int> inputs;
  for (const ops::Output& output : graph.outputs) {
    const auto found = tensors.find(output.name);
    inputs.push_back(found == tensors.end() ? -1 : found->second);
  }
  return inputs;
}

}  // namespace

struct Program::State {
  State(Assignments parsed, std::string name, Clock::time_point start)
      : assignments{std::move(parsed)},
        source_name{std::move(name)},
        names{interface_of(assignments, source_name)},
        parse_time{Clock::now() - start} {}

  State(ops::Graph graph, std::string name)
      : source_name{std::move(name)}, names{runtime::interface_of(graph)}, declared{std::move(graph)} {}

  template <typename ByName>
  const typename ByName::mapped_type& find_input(const ByName& given, const std::string& name) const {
    if (const auto found = given.find(name); found != given.end()) return found->second;
    std::vector<std::string_view> unread;
    for (const auto& entry : given) {
      if (std::ranges::count(names.inputs, entry.first) == 0) unread.emplace_back(entry.first);
    }
    unread.insert(unread.end(), names.outputs.begin(), names.outputs.end());
    std::erase(unread, name);
    fail(errors::kMissingInput, "{}: '{}' is read before it is assigned, so it must be given; the inputs are {}{}",
         source_name, name, join(names.inputs), suggestion(name, unread));
  }

  ops::Graph build_graph(std::vector<ops::InputType> types) const {
    return ops::build_graph(assignments, names, std::move(types), source_name);
  }

  ops::Graph graph_for(const Declarations& declarations) const {
    if (declared && !declarations.empty()) {
      fail(errors::kBadDeclaration, "{}: the types of a graph's inputs are settled already; give no declarations",
           source_name);
    }
    if (declared) return *declared;
    std::vector<ops::InputType> types;
    for (const std::string& name : names.inputs)
      types.push_back(runtime::declared_type(name, find_input(declarations, name)));
    ops::Graph graph = build_graph(std::move(types));
    std::vector<ops::Requirement> equal_lengths;
    while (true) {
      const std::vector<ops::Requirement> used = runtime::unify_lengths(graph.inputs, graph.requirements);
      if (used.empty()) break;
      equal_lengths.insert(equal_lengths.end(), used.begin(), used.end());
      graph = build_graph(std::move(graph.inputs));
    }
    graph.requirements.insert(graph.requirements.begin(), equal_lengths.begin(), equal_lengths.end());
    return graph;
  }

  // Plans for a GPU that somebody else will launch on, and gives `compile(plan)`.
  template <typename Compile>
  auto compile_declared(const Declarations& declarations, Math math, Compile compile) const {
    ops::Graph graph = graph_for(declarations);
    ops::PlanOptions options{.math = math, .limits = runtime::kGpuLimits, .in_place = inputs_of_the_same_name(graph)};
    return runtime::plan_and_compile(std::move(graph), std::move(options), compile);
  }

  // The caller holds the brief mutex.
  runtime::IsFixed fixed_lengths(const runtime::InputList& inputs) {
    if (declared) {
      return [this](std::size_t input, std::size_t axis) {
        const ops::Lengths& shape = declared->inputs[input].shape;
        return axis < shape.size() && shape[axis].is_fixed();
      };
    }
    if (!specializer) specializer.emplace(assignments);
    return
        [this, &inputs](std::size_t input, std::size_t axis) { return specializer->should_fix(inputs, input, axis); };
  }

  ops::Graph graph_for(runtime::InputList inputs) {
    std::unique_lock lock{runtime::brief_mutex(this)};
    std::vector<ops::InputType> types = runtime::input_types(names.inputs, inputs, fixed_lengths(inputs));
    lock.unlock();
    return declared ? runtime::bind_graph(*declared, std::move(types), source_name) : build_graph(std::move(types));
  }

  // Everything that a plan depends on, but for the values of its variables.
  runtime::Signature signature_of(const runtime::Backend& backend, const RunOptions& options,
                                  const runtime::Operands& operands, std::pmr::memory_resource& arena) {
    const runtime::Destinations& destinations = operands.destinations;
    runtime::Signature signature{&arena};
    signature.reserve(3 + 3 * destinations.routes.size() + 8 * operands.inputs.size());
    signature.push_back(reinterpret_cast<std::intptr_t>(&backend));
    signature.push_back(static_cast<std::int64_t>(options.math));
    signature.push_back(static_cast<std::int64_t>(options.layout));
    for (std::size_t output = 0; output < destinations.routes.size(); ++output) {
      signature.push_back(destinations.routes[output]);
      if (options.layout == Layout::kLikeInputs) signature.push_back(destinations.given[output] != nullptr ? 1 : 0);
      const Tensor* tensor = destinations.on_device[output];
      tensor != nullptr ? runtime::sign_strides(*tensor, signature) : signature.push_back(0);
    }
    const std::scoped_lock lock{runtime::brief_mutex(this)};
    runtime::sign_inputs(operands.inputs, fixed_lengths(operands.inputs), signature);
    return signature;
  }

  std::shared_ptr<const runtime::GuardedPlan> make_plan(runtime::Backend& backend, const RunOptions& options,
                                                        const runtime::Operands& operands) {
    ops::ShapeEnv shapes;
    ops::Graph graph = graph_for(operands.inputs);
    // Every call checks this for itself, so it needs no guard.
    operands.destinations.require_fit(graph, [&](std::size_t output, std::size_t axis) {
      return graph[graph.outputs[output].value].shape[axis].hint().value();
    });
    std::vector<ops::AxisOrder> orders;
    if (options.layout == Layout::kLikeInputs) orders = ops::orders_like_inputs(graph);
    ops::PlanOptions plan_options = operands.destinations.plan_options(graph, orders);
    plan_options.math = options.math;
    return std::make_shared<const runtime::GuardedPlan>(
        backend.prepare(std::move(graph), std::move(plan_options), shapes, options.threads), std::move(orders),
        std::move(shapes));
  }

  // It leaves the plan's slots filled for this call.
  std::shared_ptr<const runtime::GuardedPlan> plan_for(runtime::Backend& backend, const runtime::Memory& memory,
                                                       const RunOptions& options, const runtime::Operands& operands,
                                                       runtime::Slots& slots) {
    const runtime::Signature signature = signature_of(backend, options, operands, *slots.get_allocator().resource());
    if (auto plan = plans.find(signature, operands, slots)) return plan;
    memory.before_planning();
    std::shared_ptr<const runtime::GuardedPlan> plan = make_plan(backend, options, operands);
    plans.add(signature, plan);
    plan->evaluate(operands, slots);
    return plan;
  }

  // `out` is null for each output that the caller gave no tensor for. `take(output, tensor)` gets each of those.
  template <typename Take>
  void run(runtime::InputList inputs, std::span<const Tensor* const> out, const RunOptions& options,
           std::pmr::memory_resource& arena, Take take) {
    const Device& device = options.device ? *options.device : Device::automatic();
    runtime::CallKey key{inputs.size(), out.size(), arena};
    for (const Input* input : inputs) key.add(*input);
    for (const Tensor* given : out) given != nullptr ? key.add(*given) : key.add_new_output();
    if (const runtime::Replays::Loan replay = replays.find(key, device, options)) {
      for (std::size_t output = 0; output < out.size(); ++output) {
        if (out[output] != nullptr) continue;
        Tensor made = replay->allocate(output);
        key.place(output, made.data());
        take(output, std::move(made));
      }
      return replay->run(key, options.threads);
    }
    std::pmr::vector<Tensor> results = run_by_plan(key, inputs, out, device, options, arena);
    for (std::size_t output = 0; output < out.size(); ++output) {
      if (out[output] == nullptr) take(output, std::move(results[output]));
    }
  }

  std::pmr::vector<Tensor> run_by_plan(const runtime::CallKey& key, runtime::InputList inputs,
                                       std::span<const Tensor* const> out, const Device& device,
                                       const RunOptions& options, std::pmr::memory_resource& arena) {
    if (options.threads < 0)
      fail(errors::kUnknownDevice, "{} threads were asked for; give 1 or more, or 0 for every core", options.threads);
    const StandardFloatMode mode;
    runtime::Memory& memory = device.memory();
    runtime::Destinations destinations{out, names, inputs, memory.place(), arena};
    runtime::Slots slots{&arena};
    const auto plan = plan_for(device.backend(), memory, options, {inputs, destinations}, slots);
    const ops::Graph& graph = plan->prepared().graph();
    const auto length = [&](std::size_t output, std::size_t axis) {
      return plan->output_shape(output)[axis].value(slots);
    };
    destinations.require_fit(graph, length);
    replays.note(key, plan, slots, memory);
    if (options.allocate || options.layout != Layout::kRowMajor) {
      destinations.allocate_missing(graph, length, plan->output_orders(), memory, options.allocate);
    }
    const bool downloads = memory.place() == Place::kGpu && std::ranges::none_of(inputs, is_on_gpu);
    for (const Tensor* given : destinations.given) {
      if (given != nullptr ? given->place() != memory.place() : downloads) memory.before_copying_to_host();
    }
    std::pmr::vector<Tensor> results =
        plan->prepared().run({inputs, destinations.on_device, slots, options.threads, memory, arena});

    // No kernel guards a copy to the host, so a stream's ids are checked before one can overwrite an input.
    const bool waits = destinations.copies_to_host_input || (options.waits_for_ids && !memory.is_capturing());
    if (waits && !graph.gathers.empty()) memory.synchronize();
    for (std::size_t index = 0; index < results.size(); ++index) {
      Tensor& result = results[index];
      const Tensor* given = destinations.given[index];
      if (const Tensor* wanted = given != nullptr ? given : destinations.on_device[index]) {
        if (wanted->data() != result.data()) memory.copy(*wanted, result);
        if (out[index] == nullptr) result = *wanted;
      }
      if (given == nullptr && downloads) result = memory.download(result);
    }
    return results;
  }

  const Assignments assignments;
  const std::string source_name;
  const Interface names;
  const Clock::duration parse_time{};
  const std::optional<ops::Graph> declared;  // In place of the assignments.

  std::optional<runtime::Specializer> specializer;  // Under the brief mutex.
  runtime::PlanCache plans;
  runtime::Replays replays;
};

Program::Program(std::string_view text, std::string source_name) {
  const Clock::time_point start = Clock::now();
  Assignments parsed = parse(text, source_name);
  state_ = std::make_shared<State>(std::move(parsed), std::move(source_name), start);
}

Program::Program(Assignments assignments, std::string source_name)
    : state_{std::make_shared<State>(std::move(assignments), std::move(source_name), Clock::now())} {}

Program::Program(const Graph& graph, std::string source_name)
    : Program{from_graph(graph.finished(), std::move(source_name))} {}

Program Program::from_graph(ops::Graph graph, std::string source_name) {
  return Program{std::make_shared<State>(std::move(graph), std::move(source_name))};
}

std::uint64_t Program::plans_made() const { return state_->plans.count_added(); }
runtime::Replays& Program::replays() const { return state_->replays; }
const Assignments& Program::assignments() const { return state_->assignments; }
const std::vector<std::string>& Program::inputs() const { return state_->names.inputs; }
const std::vector<std::string>& Program::outputs() const { return state_->names.outputs; }

Tensors Program::run(const Inputs& inputs, const RunOptions& options) const {
  StackArena arena;
  std::pmr::vector<const Input*> ordered{&arena};
  ordered.reserve(state_->names.inputs.size());
  for (const std::string& name : state_->names.inputs) ordered.push_back(&state_->find_input(inputs, name));
  const std::pmr::vector<const Tensor*> out = runtime::given_outputs(options.out, outputs(), arena);
  Tensors named = options.out;
  state_->run(ordered, out, options, arena,
              [&](std::size_t output, Tensor&& made) { named.emplace(outputs()[output], std::move(made)); });
  return named;
}

std::vector<Tensor> Program::run_into(std::span<const Input* const> inputs, std::span<const Tensor* const> outputs,
                                      const RunOptions& options) const {
  const Interface& names = state_->names;
  if (inputs.size() != names.inputs.size())
    fail(errors::kMissingInput, "{} inputs were given; the inputs are {}", inputs.size(), join(names.inputs));
  if (outputs.size() != names.outputs.size())
    fail(errors::kBadOutput, "{} outputs were given; the outputs are {}", outputs.size(), join(names.outputs));
  StackArena arena;
  std::vector<Tensor> results;
  state_->run(inputs, outputs, options, arena,
              [&](std::size_t /*output*/, Tensor&& made) { results.push_back(std::move(made)); });
  return results;
}

Image Program::compile(const Declarations& declarations, const CompileOptions& options) const {
  return compile_code(declarations, options).described();
}

runtime::Compilation Program::compile_code(const Declarations& declarations, const CompileOptions& options) const {
  const Clock::time_point start = Clock::now();
  const StandardFloatMode mode;
  runtime::Compilation made = state_->compile_declared(declarations, options.math, [&](ops::Plan& plan) {
    return options.emit == Emit::kPtx ? runtime::compile_plan(plan, sass::ptx_target_named(options.target))
                                      : runtime::compile_plan(plan, sass::generated_target_named(options.target));
  });
  made.image.compile_microseconds =
      std::chrono::duration<double, std::micro>{state_->parse_time + (Clock::now() - start)}.count();
  return made;
}

std::string Program::explain(const Declarations& declarations, const ExplainOptions& options) const {
  const StandardFloatMode mode;
  const sass::PtxTarget target = sass::ptx_target_named(options.target);
  return state_->compile_declared(declarations, options.math, [&](ops::Plan& plan) {
    std::string text = options.graph ? ops::print(plan.graph) + "\n" : "";
    const std::string loops = ops::print(plan);
    // Only compiling shows whether a loop has to be split.
    const sass::Target* own = sass::find_target(target.sm);
    const Image image =
        (own != nullptr ? runtime::compile_plan(plan, *own) : runtime::compile_plan(plan, target)).described();
    for (const std::string& requirement : image.requirements) text += "requires " + requirement + "\n";
    return text + loops;
  });
}

}  // namespace warpsmith
