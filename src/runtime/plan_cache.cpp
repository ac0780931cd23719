#include "runtime/plan_cache.h"

#include <unordered_map>

#include "runtime/locks.h"

namespace warpsmith::runtime {
namespace {

bool read_whole_number(const Input& input, std::int64_t& slot) {
  const std::optional<std::int64_t> whole = std::get<Number>(input).whole();
  if (whole) slot = *whole;
  return whole.has_value();
}

}  // namespace

GuardedPlan::GuardedPlan(std::unique_ptr<const Prepared> prepared, std::vector<ops::AxisOrder> output_orders,
                         ops::ShapeEnv&& shapes)
    : prepared_{std::move(prepared)}, output_orders_{std::move(output_orders)} {
  const ops::Graph& graph = prepared_->graph();
  for (const ops::Output& output : graph.outputs) output_shapes_.push_back(shapes.compile(graph[output.value].shape));

  // A number that serves as a length must stay whole, even if it has cancelled out of every formula.
  for (const ops::InputType& input : graph.inputs) {
    if (graph.depends_on_whole_numbers && input.number && input.number->whole())
      shapes.compile(ops::Length::variable(input.name, input.number->whole()));
  }
  program_ = std::move(shapes).finish();

  std::unordered_map<std::string, std::size_t> operands;
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) operands.emplace(graph.inputs[input].name, input);
  for (std::size_t output = 0; output < graph.outputs.size(); ++output)
    operands.emplace(destination_name(graph.outputs[output].name), graph.inputs.size() + output);
  for (const auto& [variable, slot] : program_.inputs()) {
    sources_.push_back({variable.kind, operands.at(variable.name), variable.axis, slot});
    if (variable.kind != ops::Length::Variable::Kind::kNamed) continue;
    has_numbers_as_variables_ = true;
    has_numbers_as_lengths_ = has_numbers_as_lengths_ || prepared_->has_size_that_depends_on(variable);
  }
}

bool GuardedPlan::evaluate(const Operands& operands, Slots& slots) const {
  using Kind = ops::Length::Variable::Kind;
  const auto tensor = [&](std::size_t operand) {
    const std::size_t inputs = operands.inputs.size();
    return operand < inputs ? layout_of(*operands.inputs[operand]) : operands.destinations.given[operand - inputs];
  };
  slots.resize(program_.slot_count());
  for (const auto& [kind, operand, axis, slot] : sources_) {
    switch (kind) {
      case Kind::kNamed:
        if (!read_whole_number(*operands.inputs[operand], slots[slot])) return false;
        break;
      case Kind::kLength:
        slots[slot] = tensor(operand)->shape()[axis];
        break;
      case Kind::kStride:
        slots[slot] = tensor(operand)->strides()[axis];
        break;
    }
  }
  return program_.run(slots);
}

bool GuardedPlan::evaluate_again(std::span<const CallKey::Operand> operands, std::span<std::int64_t> slots) const {
  for (const auto& [kind, operand, axis, slot] : sources_) {
    if (kind == ops::Length::Variable::Kind::kNamed && !read_whole_number(*operands[operand].input, slots[slot]))
      return false;
  }
  return program_.run(slots);
}

std::shared_ptr<const GuardedPlan> PlanCache::find(const Signature& signature, const Operands& operands, Slots& slots) {
  const std::scoped_lock lock{brief_mutex(this)};
  for (auto entry = by_recency_.begin(); entry != by_recency_.end(); ++entry) {
    if (entry->first != signature || !entry->second->evaluate(operands, slots)) continue;
    by_recency_.splice(by_recency_.begin(), by_recency_, entry);
    return entry->second;
  }
  return nullptr;
}

void PlanCache::add(const Signature& signature, std::shared_ptr<const GuardedPlan> plan) {
  ++added_;
  decltype(by_recency_) dropped;  // Outlives the lock, since it may unload kernels.
  const std::scoped_lock lock{brief_mutex(this)};
  by_recency_.emplace_front(signature, std::move(plan));  // A copy is on the heap, and not in the call's arena.
  if (by_recency_.size() > kCapacity) dropped.splice(dropped.end(), by_recency_, std::prev(by_recency_.end()));
}

}  // namespace warpsmith::runtime
