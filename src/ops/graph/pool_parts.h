// What the sliding pools and the adaptive ones are both made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ops/graph/graph.h"

namespace warpsmith::ops {

inline constexpr std::int64_t kMostUnrolledTaps = 8;

// A tensor's shape, in two parts. Throws unless `function` can pool that many of its last axes.
struct PooledShape {
  PooledShape(const Graph& graph, std::string_view function, ValueId x, std::size_t axes);

  Lengths with(const Lengths& other_lengths) const { return joined(planes, other_lengths); }
  // Each plane is a channel of one image.
  Lengths as_channels(const Lengths& other_lengths) const { return joined({1, product_of(planes)}, other_lengths); }

  static Lengths joined(Lengths first, const Lengths& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
  }

  Lengths planes;
  Lengths lengths;
};

void require_floats_to_pool(const Graph& graph, std::string_view function, ValueId x);

// A call of `pool` over the last axes of `x`, if those are floats, and otherwise just its written-out form.
ValueId as_pool_call(Graph& graph, const numeric::Pool& pool, std::size_t axes, ValueId x, ValueId written_out);

// The numbers from 0, as i64, along the axis that has `after` others after it.
ValueId counting(Graph& graph, const Length& count, std::size_t after);

// Makes two axes of this one. It starts with that many runs of that length.
ValueId in_equal_runs(Graph& graph, ValueId x, std::size_t axis, const Length& runs, const Length& length);

// Reduces one axis, which is counted from the end, and drops it.
ValueId reduced_away(Graph& graph, Reduction reduction, ValueId x, std::int64_t axis);

}  // namespace warpsmith::ops
