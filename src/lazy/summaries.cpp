#include "lazy/summaries.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"

namespace warpsmith::lazy {
namespace {

// Each release looks at them all.
constexpr std::size_t kMostWatched = 64;

bool holds_idle_memory(Evaluator& evaluator, const NodePtr& summary) {
  return std::ranges::any_of(evaluator.walk_from(summary), [&](const Walk::Step& step) {
    const Node& leaf = *step.node;
    return leaf.region != nullptr && !leaf.buffer->has_owner &&
           is_far_smaller(*summary, std::max(leaf.backlog.bytes, leaf.buffer->abandoned_bytes));
  });
}

}  // namespace

bool is_far_smaller(const Node& value, std::int64_t bytes) {
  constexpr std::int64_t kFewBytes = 16 << 10;
  return bytes >= kFewBytes && value.bytes() <= bytes / 16;
}

void Summaries::watch(const NodePtr& node, std::int64_t source_bytes) {
  if (!node->is_pending() || !is_far_smaller(*node, source_bytes)) return;
  if (node->watched_as == nullptr) node->watched_as = std::make_shared<Node*>(node.get());
  watched_.push_back(node->watched_as);
  held_bytes_ = std::min(held_bytes_ + source_bytes, kMaxElements);
  largest_source_ = std::max(largest_source_, source_bytes);
}

void Summaries::release_memory(Evaluator& evaluator) {
  if (!is_too_much_idle(held_bytes_, largest_source_)) return;
  held_bytes_ = largest_source_ = 0;

  // Other threads may watch more while these are computed.
  std::vector<std::weak_ptr<Node*>> earlier = std::exchange(watched_, {});
  std::erase_if(earlier, [](const std::weak_ptr<Node*>& each) { return each.expired(); });
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    if (earlier[index].expired()) continue;
    const NodePtr summary{*earlier[index].lock()};
    if (!summary->is_pending()) continue;
    if (earlier.size() - index <= kMostWatched && !holds_idle_memory(evaluator, summary)) {
      watched_.push_back(summary->watched_as);
      continue;
    }
    try {
      evaluator.store(summary);
    } catch (const Error&) {
      continue;  // It stays pending, so the error goes to whoever needs the value, and not to this bystander.
    }
  }
}

}  // namespace warpsmith::lazy
