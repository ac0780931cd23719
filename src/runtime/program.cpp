#include "runtime/program.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>

#include "core/fail.h"
#include "core/text.h"
#include "language/parser.h"
#include "ops/errors.h"
#include "runtime/backend.h"
#include "runtime/compile_plan.h"
#include "runtime/destinations.h"
#include "runtime/errors.h"
#include "runtime/signature.h"

namespace warpsmith {
namespace {

using Clock = std::chrono::steady_clock;
using InputList = std::span<const Input* const>;

// Everything that a prepared program depends on, but for the values of whole numbers.
std::vector<std::int64_t> call_signature(const runtime::Backend& backend, Math math, InputList inputs,
                                         std::span<const int> in_place) {
  std::vector<std::int64_t> signature;
  signature.reserve(2 + in_place.size() + 8 * inputs.size());
  signature.insert(signature.end(), {reinterpret_cast<std::intptr_t>(&backend), static_cast<std::int64_t>(math)});
  signature.insert(signature.end(), in_place.begin(), in_place.end());
  for (const Input* input : inputs) {
    signature.push_back(static_cast<std::int64_t>(input->index()));
    if (const Tensor* tensor = runtime::layout_of(*input)) {
      signature.insert(signature.end(), {static_cast<std::int64_t>(tensor->dtype()), std::ssize(tensor->shape())});
      signature.insert(signature.end(), tensor->shape().begin(), tensor->shape().end());
      signature.insert(signature.end(), tensor->strides().begin(), tensor->strides().end());
    }
  }
  return signature;
}

bool suits_numbers(const ops::Graph& graph, InputList inputs) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto* number = std::get_if<Number>(inputs[index]);
    if (number == nullptr) continue;
    const std::optional<std::int64_t> planned = graph.inputs[index].whole;
    if (graph.depends_on_whole_numbers ? planned != number->whole()
                                       : planned.has_value() != number->whole().has_value())
      return false;
  }
  return true;
}

bool is_on_gpu(const Input* input) {
  const auto* tensor = std::get_if<Tensor>(input);
  return tensor != nullptr && tensor->place() == Place::kGpu;
}

}  // namespace

struct Program::State {
  State(Assignments parsed, std::string name, Clock::time_point start)
      : assignments{std::move(parsed)}, source_name{std::move(name)}, interface {
    interface_of(assignments, source_name)
  }, parse_time{Clock::now() - start} {
  }

  template <typename ByName>
  const typename ByName::mapped_type& find_input(const ByName& given, const std::string& name) const {
    if (const auto found = given.find(name); found != given.end()) return found->second;
    std::vector<std::string_view> unread;
    for (const auto& entry : given) {
      if (std::ranges::count(interface.inputs, entry.first) == 0) unread.emplace_back(entry.first);
    }
    unread.insert(unread.end(), interface.outputs.begin(), interface.outputs.end());
    std::erase(unread, name);
    fail(errors::kMissingInput, "{}: '{}' is read before it is assigned, so it must be given; the inputs are {}{}",
         source_name, name, join(interface.inputs), suggestion(name, unread));
  }

  ops::Graph build_graph(std::vector<ops::InputType> types) const {
    return ops::build_graph(assignments, interface, std::move(types), source_name);
  }

  std::shared_ptr<const runtime::Prepared> prepare(runtime::Backend& backend, Math math, InputList inputs,
                                                   const runtime::Destinations& destinations) {
    std::vector<std::int64_t> signature = call_signature(backend, math, inputs, destinations.in_place);
    const std::scoped_lock lock{mutex};
    for (const auto& [known, prepared] : recent) {
      if (known != signature || !suits_numbers(prepared->graph(), inputs)) continue;
      destinations.require_fit(prepared->graph());
      return prepared;
    }
    if (!specializer) specializer.emplace(assignments);
    ops::Graph graph = build_graph(specializer->types_of(interface.inputs, inputs));
    destinations.require_fit(graph);
    recent.emplace_front(std::move(signature),
                         backend.prepare(std::move(graph), {.math = math, .in_place = destinations.in_place}));
    if (recent.size() > kMostRecent) recent.pop_back();
    return recent.front().second;
  }

  static constexpr std::size_t kMostRecent = 16;

  const Assignments assignments;
  const std::string source_name;
  const Interface interface;
  const Clock::duration parse_time;

  // A plan holds the values of run-time lengths, so new ones are planned again. Its kernels come from the device's
  // cache.
  std::mutex mutex;
  std::optional<runtime::Specializer> specializer;
  std::list<std::pair<std::vector<std::int64_t>, std::shared_ptr<const runtime::Prepared>>> recent;
};

Program::Program(std::string_view text, std::string source_name) {
  const Clock::time_point start = Clock::now();
  Assignments parsed = parse(text, source_name);
  state_ = std::make_shared<State>(std::move(parsed), std::move(source_name), start);
}

Program::Program(Assignments assignments)
    : state_{std::make_shared<State>(std::move(assignments), "program", Clock::now())} {}

const Assignments& Program::assignments() const { return state_->assignments; }
const std::vector<std::string>& Program::inputs() const { return state_->interface.inputs; }
const std::vector<std::string>& Program::outputs() const { return state_->interface.outputs; }

Tensors Program::run(const Inputs& inputs, const RunOptions& options) const {
  if (options.threads < 0)
    fail(errors::kUnknownDevice, "{} threads were asked for; give 1 or more, or 0 for every core", options.threads);
  std::vector<const Input*> ordered;
  ordered.reserve(state_->interface.inputs.size());
  for (const std::string& name : state_->interface.inputs) ordered.push_back(&state_->find_input(inputs, name));

  runtime::Backend& backend = (options.device ? *options.device : Device::automatic()).backend();
  runtime::Memory& memory = backend.memory();
  const runtime::Destinations destinations{options.out, outputs(), ordered, memory.place()};
  std::vector<Tensor> results = state_->prepare(backend, options.math, ordered, destinations)
                                    ->run({ordered, destinations.direct, options.threads});

  const bool downloads = memory.place() == Place::kGpu && std::ranges::none_of(ordered, is_on_gpu);
  Tensors named;
  for (std::size_t index = 0; index < results.size(); ++index) {
    Tensor& result = results[index];
    if (const Tensor* given = destinations.given[index]) {
      if (given->data() != result.data()) memory.copy(*given, result);
      result = *given;
    } else if (downloads) {
      result = memory.download(result);
    }
    named.emplace(outputs()[index], std::move(result));
  }
  return named;
}

Image Program::compile(const Declarations& declarations, const CompileOptions& options) const {
  const Clock::time_point start = Clock::now();
  const sass::Target& target = sass::target_named(options.target);
  std::vector<ops::InputType> types;
  for (const std::string& name : inputs())
    types.push_back(runtime::declared_type(name, state_->find_input(declarations, name)));
  ops::Graph graph = state_->build_graph(std::move(types));
  while (runtime::unify_lengths(graph.inputs, graph.requirements)) graph = state_->build_graph(std::move(graph.inputs));

  ops::PlanOptions plan_options{.math = options.math, .widest_row = runtime::kWidestGpuRow};
  for (const std::string& name : outputs()) {
    const auto input = std::ranges::find(inputs(), name) - inputs().begin();
    plan_options.in_place.push_back(input < std::ssize(inputs()) && !graph.inputs[input].is_number ? input : -1);
  }
  Image image = runtime::compile_plan(ops::make_plan(std::move(graph), plan_options), target);
  image.compile_microseconds =
      std::chrono::duration<double, std::micro>{state_->parse_time + (Clock::now() - start)}.count();
  return image;
}

}  // namespace warpsmith
