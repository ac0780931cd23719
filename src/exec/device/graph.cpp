#include "exec/device/graph.h"

#include <algorithm>
#include <numeric>

namespace warpsmith::exec {

std::size_t TaskGraph::index_of(Handle node) const {
  const auto found = std::ranges::find(nodes, node, &GraphNode::handle);
  if (found == nodes.end()) misuse(Status::kInvalidValue, "the node is not one of that graph's");
  return found - nodes.begin();
}

std::vector<std::size_t> TaskGraph::in_order(const std::vector<std::size_t>& last) const {
  enum class State : std::uint8_t { kUnseen, kOpen, kPlaced };
  std::vector<State> states(nodes.size());
  std::vector<std::size_t> order;
  for (std::vector<std::size_t> stack(last.rbegin(), last.rend()); !stack.empty();) {
    const std::size_t node = stack.back();
    if (states[node] != State::kUnseen) {
      if (states[node] == State::kOpen) order.push_back(node);
      states[node] = State::kPlaced;
      stack.pop_back();
      continue;
    }
    states[node] = State::kOpen;
    for (const std::size_t earlier : nodes[node].after) {
      if (states[earlier] == State::kOpen) refuse(Status::kInvalidValue, "the graph has a cycle");
      if (states[earlier] == State::kUnseen) stack.push_back(earlier);
    }
  }
  return order;
}

Operation TaskGraph::as_operation() const {
  std::vector<std::size_t> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  Operation whole{NodeKind::kGraph};
  for (const std::size_t node : in_order(all)) {
    const std::vector<Work>& steps = nodes[node].operation.steps;
    whole.steps.insert(whole.steps.end(), steps.begin(), steps.end());
  }
  whole.steps.push_back({[kept = user_objects] {}});
  return whole;
}

}  // namespace warpsmith::exec
