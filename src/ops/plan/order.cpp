#include "ops/plan/order.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace warpsmith::ops {

std::vector<int> phases_of(const Graph& graph) {
  std::vector<int> phases;
  phases.reserve(graph.values.size());
  int phase = 0;
  for (const Value& value : graph.values) {
    phases.push_back(phase);
    if (value.is_product() || value.is<kind::Call>()) ++phase;
  }
  return phases;
}

// A step is due at its last value, or when a step that depends on it is due. So a stable sort keeps every dependence.
void restore_program_order(Plan& plan) {
  const ValueId never{std::ssize(plan.graph.values)};
  std::vector<ValueId> next_use(plan.buffers.size(), never);
  std::vector<ValueId> next_write = next_use;
  std::vector<ValueId> due(plan.steps.size());
  for (std::size_t index = plan.steps.size(); index-- > 0;) {
    const Step& step = plan.steps[index];
    ValueId& own = due[index];
    if (!step.values.empty()) own = std::ranges::max(step.values);
    for (std::size_t place = 0; place < step.buffers.size(); ++place)
      own = std::min(own, (step.loop.buffers[place].written ? next_use : next_write)[step.buffers[place]]);
    for (std::size_t place = 0; place < step.buffers.size(); ++place) {
      const BufferId buffer = step.buffers[place];
      next_use[buffer] = std::min(next_use[buffer], own);
      if (step.loop.buffers[place].written) next_write[buffer] = own;
    }
  }
  std::vector<std::size_t> order(due.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return due[index]; });
  std::vector<Step> steps = std::exchange(plan.steps, {});
  for (const std::size_t index : order) plan.steps.push_back(std::move(steps[index]));
}

}  // namespace warpsmith::ops
