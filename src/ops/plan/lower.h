// Rewrites a graph into the values that loops can compute, with the same bits.
#pragma once

#include <functional>

#include "ops/plan/plan.h"

namespace warpsmith::ops {

// Afterwards every reduction has an operand for each part of its tuple, and is of at most `widest_row` values unless it
// is by tiles. There is no sum or product of nothing. Every value has a loop type. Lowering a graph again changes
// nothing.
Graph lower(Graph graph, const LoopLimits& limits);

// Makes the graph anew. `add` is given each value in turn, with its operands renamed, and gives what stands for it.
void rewrite(Graph& graph, const std::function<ValueId(Value)>& add);

// For a lowering that is made of other operations. It calls `add`, lowers the values that this adds, and gives what
// has become of its result.
ValueId add_lowered(Graph& graph, const LoopLimits& limits, const std::function<ValueId()>& add);

// A row of unknown width gets the kernels for one of kMaxRowWidth, and whoever launches them must keep to that. Throws
// if they could not.
void require_narrow_row(Graph& graph, const Length& width);

}  // namespace warpsmith::ops
