// How `lower` rewrites one result of a call, whose operands are already in the new graph. Where a back end cannot run
// the call as one loop, it becomes several calls, and other values between them.
#pragma once

#include <utility>

#include "ops/plan/plan.h"

namespace warpsmith::ops {

ValueId lower_call(const numeric::Scan& scan, Graph& graph, Value value, const LoopLimits& limits);
ValueId lower_call(const numeric::Sort& sort, Graph& graph, Value value, const LoopLimits& limits);
ValueId lower_call(const numeric::Scatter& scatter, Graph& graph, Value value, const LoopLimits& limits);
ValueId lower_call(const numeric::Compress& compress, Graph& graph, Value value, const LoopLimits& limits);
ValueId lower_call(const numeric::Attention& attention, Graph& graph, Value value, const LoopLimits& limits);
ValueId lower_call(const numeric::Pool& pool, Graph& graph, Value value, const LoopLimits& limits);

// Any other algorithm is one loop on every back end.
template <typename Algorithm>
ValueId lower_call(const Algorithm& /*algorithm*/, Graph& graph, Value value, const LoopLimits& /*limits*/) {
  return graph.add(std::move(value));
}

// Once every value is lowered, the passes of a sort stop handing on positions that nothing uses.
void drop_unused_positions(Graph& graph);

}  // namespace warpsmith::ops
