// Rewrites a graph into the values that loops can compute, with the same bits.
#pragma once

#include <cstdint>

#include "ops/graph.h"

namespace warpsmith::ops {

// Afterwards there is no argmax, no sum or product of nothing, and no kReduce of a row wider than `widest_row`.
Graph lower(Graph graph, std::int64_t widest_row);

}  // namespace warpsmith::ops
