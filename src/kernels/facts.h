// What can be told of each node's values before the kernel runs, where that saves instructions.
#pragma once

#include <vector>

#include "ops/loop.h"

namespace warpsmith::kernels {

struct NodeFacts {
  bool canonical = false;  // It is never a NaN other than the canonical one, so a store need not see to that.
  bool is_bf16 = false;    // Rounding it to bf16 changes nothing.
};

std::vector<NodeFacts> find_facts(const ops::Loop& loop);

// What a kLoad or kLookup reads.
const ops::Access& source_of(const ops::Loop& loop, const ops::Node& node);

}  // namespace warpsmith::kernels
