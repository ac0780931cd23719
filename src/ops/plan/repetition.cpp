#include "ops/plan/repetition.h"

#include <algorithm>

#include "numeric/properties.h"

namespace warpsmith::ops {
namespace {

// In the units of Cost::cpu. The repeated work may be a few transcendental functions, but not a five-point stencil.
constexpr int kCostOfLoad = 4;
constexpr int kCostOfChoice = 4;  // Among the pieces of a concatenation.
constexpr int kMostRepeatedCost = 112;
constexpr std::size_t kMostPaths = kMostRepeatedCost / kCostOfLoad + 2;

bool is_fusible(const Value& value) { return value.is<kind::Apply, kind::Concat>() || value.is_view(); }
bool moves_index(const Value& value) { return value.is<kind::Slice, kind::Permute, kind::Reshape, kind::Concat>(); }

// What computing each value from memory takes, counting a shared part each time that it is used.
std::vector<int> costs_of(const Graph& graph) {
  std::vector<bool> is_output(graph.values.size());
  for (const Output& output : graph.outputs) is_output[output.value] = true;
  std::vector<int> costs(graph.values.size());
  for (std::size_t id = 0; id < costs.size(); ++id) {
    const Value& value = graph.values[id];
    if (value.shape.empty()) continue;
    int cost = value.is<kind::Apply>() ? properties_of(value.as<kind::Apply>().op).cost.cpu : 0;
    if (value.is<kind::Concat>()) cost = kCostOfChoice;
    for (const ValueId operand : value.operands) cost = std::min(cost + costs[operand], kMostRepeatedCost + 1);
    costs[id] = is_fusible(value) && !is_output[id] ? cost : kCostOfLoad;
  }
  return costs;
}

}  // namespace

std::vector<ValueId> too_costly_to_repeat(const Graph& graph, std::span<const int> uses) {
  const auto views_work = [&](const Value& value) {
    return moves_index(value) &&
           std::ranges::any_of(value.operands, [&](ValueId each) { return is_fusible(graph[each]); });
  };
  if (std::ranges::none_of(graph.values, views_work)) return {};

  // A path is a hash of the views between a value and a loop that wants it. The loop's own index is the path 0.
  const std::vector<int> costs = costs_of(graph);
  std::vector<std::vector<std::size_t>> paths(graph.values.size());
  std::vector<ValueId> costly;
  for (ValueId id{std::ssize(graph.values)}; (--id).exists();) {
    if (uses[id] == 0) continue;
    const Value& value = graph[id];
    const bool is_costly =
        value.is<kind::Apply, kind::Concat>() && (std::ssize(paths[id]) - 1) * costs[id] > kMostRepeatedCost;
    if (is_costly) costly.push_back(id);
    if (is_costly || !is_fusible(value) || paths[id].empty()) paths[id].assign(1, 0);
    for (std::size_t place = 0; place < value.operands.size(); ++place) {
      std::vector<std::size_t>& known = paths[value.operands[place]];
      for (std::size_t path : paths[id]) {
        if (moves_index(value)) path = mixed_hash(mixed_hash(path, id + 1), place);
        if (known.size() < kMostPaths && std::ranges::count(known, path) == 0) known.push_back(path);
      }
    }
  }
  return costly;
}

}  // namespace warpsmith::ops
