#include <cstdint>
#include <limits>
#include <utility>

#include "ops/plan/lower/algorithms.h"

namespace warpsmith::ops {
namespace {

// The CPU's pool has a plane in each lane. Over a few large planes, the written-out form has fuller vectors.
bool suits_lanes(const numeric::Pool& pool, const Lengths& image, Axes core) {
  constexpr std::int64_t kFewestPlanes = 8;
  constexpr std::int64_t kSmallPlane = 256;
  const Lengths lengths = lengths_along(image, core);
  if (!product_of(lengths).is_at_most(std::numeric_limits<std::int32_t>::max())) return false;
  for (const Length& length : lengths) {
    if (pool.result == numeric::Pool::Result::kAdaptiveMean && !length.is_at_most(kSumTile)) return false;
  }
  return !product_of(lengths_along(image, ~core)).is_at_most(kFewestPlanes - 1) ||
         product_of(lengths).is_at_most(kSmallPlane);
}

}  // namespace

ValueId lower_call(const numeric::Pool& pool, Graph& graph, Value value, const LoopLimits& limits) {
  const bool is_written_out =
      value.operands.size() == 2 &&
      (limits.runs_in_blocks || !suits_lanes(pool, graph[value.operands[0]].shape, value.as<kind::Call>().core));
  if (is_written_out) return value.operands[1];
  value.operands.resize(1);
  return graph.add(std::move(value));
}

}  // namespace warpsmith::ops
