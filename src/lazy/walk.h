// The nodes that some roots need, each after its operands. Only the latest walk can say where a node is in it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lazy/node.h"

namespace warpsmith::lazy {

class Walk {
 public:
  struct Step {
    Node* node;
    long outside_uses;  // References to the node that are neither a root nor an operand in this walk.
  };

  void restart();

  // The root's own reference is no outside use.
  void add(const NodePtr& root);

  std::span<const Step> steps() const { return steps_; }
  bool has(const Node& node) const { return node.last_walk == number_; }

 private:
  std::uint64_t number_ = 0;
  std::vector<Step> steps_;
};

}  // namespace warpsmith::lazy
