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

// Along long rows, the slices of a maximum with no stride are whole vectors, and nothing need be transposed.
bool suits_slices(const numeric::Pool& pool, const Graph& graph, ValueId image) {
  constexpr std::int64_t kLongRow = 96;
  if (pool.result != numeric::Pool::Result::kMaximum || pool.stride.back() != 1) return false;
  const Value& value = graph[image];
  if (value.is_view() || value.shape.back().is_at_most(kLongRow - 1)) return false;
  if (!value.is<kind::Input>()) return true;
  const Lengths& strides = graph.inputs[value.as<kind::Input>().index].strides;
  return strides.empty() || strides.back().is(1);
}

}  // namespace

ValueId lower_call(const numeric::Pool& pool, Graph& graph, Value value, const LoopLimits& limits) {
  if (value.operands.size() == 1) return graph.add(std::move(value));  // It has been lowered before.
  const ValueId image = value.operands[0];
  if (limits.runs_in_blocks || suits_slices(pool, graph, image) ||
      !suits_lanes(pool, graph[image].shape, value.as<kind::Call>().core)) {
    return value.operands[1];
  }
  value.operands.resize(1);
  return graph.add(std::move(value));
}

}  // namespace warpsmith::ops
