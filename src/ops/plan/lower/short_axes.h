// Writes out the short axes of a large broadcast, such as the three coordinates in `sum(square(a[:, None] - b))`.
//
// As rows, they would waste most of each vector and repeat their operands one element at a time. Once there is a value
// for each position, vectors run along the long axes, and a reduction is pointwise work with the same bits.
#pragma once

#include "ops/plan/plan.h"

namespace warpsmith::ops {

void unroll_short_axes(Graph& graph, const LoopLimits& limits);

}  // namespace warpsmith::ops
