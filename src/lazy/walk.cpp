#include "lazy/walk.h"

namespace warpsmith::lazy {

void Walk::restart() {
  ++number_;
  steps_.clear();
}

// The bound on pending work keeps the recursion shallow.
void Walk::add(const NodePtr& root) {
  if (!has(*root)) {
    for (const NodePtr& operand : root->operands) add(operand);
    root->last_walk = number_;
    root->place_in_walk = static_cast<std::uint32_t>(steps_.size());
    steps_.push_back({root.get(), root.use_count()});
  }
  --steps_[root->place_in_walk].outside_uses;
}

}  // namespace warpsmith::lazy
