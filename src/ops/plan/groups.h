// Sorts the writes of one stage into loops.
#pragma once

#include <span>
#include <vector>

#include "ops/plan/fusion.h"

namespace warpsmith::ops {

// Writes that share a loop.
struct Group {
  Lengths domain;
  ValueId product;
  Axes reduced;
  bool is_tiled = false;
  std::vector<Write> writes;
};

// Writes over the same extents go together, as far as their budgets allow. Those of one region are the last to be
// parted. `phases` is from `phases_of`.
std::vector<Group> group_writes(const Graph& graph, std::span<const Write> writes, Regions& regions,
                                std::span<const int> phases, const PlanOptions& options);

}  // namespace warpsmith::ops
