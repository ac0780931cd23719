#include "ops/graph/adaptive_pooling.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "numeric/reductions.h"
#include "ops/graph/convolutions.h"
#include "ops/graph/indices.h"
#include "ops/graph/operations.h"
#include "ops/graph/pool_parts.h"
#include "ops/graph/rules/notation.h"

namespace warpsmith::ops {
namespace {

using rules::apply;
using rules::Symbol;

// What `sum` gives for a row of these, but for the sign of a zero.
ValueId butterfly_sum(Graph& graph, std::vector<ValueId> terms) {
  for (std::size_t half = std::bit_ceil(terms.size()) / 2; half > 0; half /= 2) {
    for (std::size_t i = half; i < terms.size(); ++i) {
      terms[i - half] = add_apply(graph, Op::kAdd, {terms[i - half], terms[i]});
    }
    terms.resize(half);
  }
  return terms[0];
}

// Window i of `windows` runs from floor(i * length / windows) up to ceil((i + 1) * length / windows). So element j lies
// in the windows that the same rule gives with the two counts exchanged, which makes the gradient a pool too.
class AdaptiveWindows {
 public:
  AdaptiveWindows(Graph& graph, Terms& terms, Length length, Length windows)
      : graph_{graph}, terms_{terms}, length_{std::move(length)}, windows_{std::move(windows)} {}

  Symbol widths(std::size_t after) const {
    if (is_even()) return {terms_, terms_.length(length_ / windows_)};
    return ends(after) - starts(after);
  }

  // A sum of -0 may come out as either zero, by the way that it is made.
  ValueId sums(ValueId x, std::size_t after, const std::string& where) const {
    const std::size_t along = graph_[x].shape.size() - 1 - after;
    const std::int64_t axis_of_taps = -1 - static_cast<std::int64_t>(after);
    if (length_.equals(windows_)) return x;
    if (is_even()) {
      return reduced_away(graph_, Reduction::kSum, in_equal_runs(graph_, x, along, windows_, length_ / windows_),
                          axis_of_taps);
    }
    if (divides(length_, windows_)) return repeated(x, along);
    const Length widest = (length_ - 1) / windows_ + 2;
    if (!widest.is_at_most(kMostUnrolledTaps)) {
      const Symbol taps{terms_, counting(graph_, widest, 0)};
      return reduced_away(graph_, Reduction::kSum, taken(x, after, starts(1) + taps, ends(1), where), axis_of_taps);
    }
    std::vector<ValueId> terms(widest.known().value());
    for (std::size_t tap = 0; tap < terms.size(); ++tap) terms[tap] = taken(x, after, starts(0) + tap, ends(0), where);
    return butterfly_sum(graph_, std::move(terms));
  }

 private:
  static bool divides(const Length& divisor, const Length& whole) { return (whole / divisor * divisor).equals(whole); }
  bool is_even() const { return divides(windows_, length_); }

  Symbol scaled(std::size_t after) const {
    return apply(Op::kMultiply, {terms_, counting(graph_, windows_, after)}, terms_.length(length_));
  }
  Symbol starts(std::size_t after) const { return apply(Op::kFloorDivide, scaled(after), terms_.length(windows_)); }
  Symbol ends(std::size_t after) const {
    const Symbol rounded_up = apply(Op::kAdd, scaled(after), terms_.length(length_ + windows_ - 1));
    return apply(Op::kFloorDivide, rounded_up, terms_.length(windows_));
  }

  // The elements at these ids, and zeros from the end of each window on.
  ValueId taken(ValueId x, std::size_t after, Symbol ids, Symbol end, const std::string& where) const {
    const ValueId inside = apply(Op::kLess, ids, end).value();
    const ValueId mask = add_reshape(graph_, inside, PooledShape::joined(graph_[inside].shape, Lengths(after, 1)));
    const ValueId clamped = apply(Op::kMinimum, ids, terms_.length(length_ - 1)).value();
    const ValueId elements = add_take(graph_, x, clamped, -1 - static_cast<std::int64_t>(after), where);
    return apply(Op::kWhere, {terms_, mask}, elements, Number{0}).value();
  }

  ValueId repeated(ValueId x, std::size_t along) const {
    Lengths result = graph_[x].shape;
    result[along] = windows_;
    x = in_equal_runs(graph_, x, along, length_, 1);
    Lengths shape = graph_[x].shape;
    shape[along + 1] = windows_ / length_;
    return add_reshape(graph_, add_broadcast_to(graph_, x, shape), std::move(result));
  }

  Graph& graph_;
  Terms& terms_;
  Length length_;
  Length windows_;
};

// The last axis is the slowest to pick from, so it has its turn when the tensor is likely to be smallest.
enum class AxisOrder : std::uint8_t { kFromFirst, kFromLast };

// The sums of adaptive windows over the last axes of `x`. None is -0.
ValueId adaptive_sums(Graph& graph, Terms& terms, ValueId x, const Lengths& size, AxisOrder order,
                      const std::string& where) {
  for (std::size_t turn = 0; turn < size.size(); ++turn) {
    const std::size_t after = order == AxisOrder::kFromLast ? turn : size.size() - 1 - turn;
    const Length length = graph[x].shape.end()[-1 - after];
    x = AdaptiveWindows{graph, terms, length, size.end()[-1 - after]}.sums(x, after, where);
  }
  return (Symbol{terms, x} + 0).value();
}

ValueId divided_by_widths(Graph& graph, Terms& terms, ValueId x, const Lengths& lengths, const Lengths& windows) {
  Symbol count{terms, add_constant(graph, Scalar::of(std::int64_t{1}))};
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    count = count * AdaptiveWindows{graph, terms, lengths[axis], windows[axis]}.widths(lengths.size() - 1 - axis);
  }
  return add_apply(graph, Op::kDivide, {x, add_apply(graph, cast_to(graph[x].type), {count.value()})});
}

}  // namespace

ValueId add_adaptive_avg_pool(Graph& graph, Terms& terms, ValueId x, const Shape& size, const std::string& where) {
  constexpr std::string_view kName = "adaptive_avg_pool";
  require_floats_to_pool(graph, kName, x);
  const PooledShape shape{graph, kName, x, size.size()};
  const Lengths lengths = for_each_axis(graph, kName, "input's size", shape.lengths, size.size(), 1);
  const Lengths windows = for_each_axis(graph, kName, "size", {size.begin(), size.end()}, size.size(), 1);
  if (std::ranges::count(size, 1) < std::ssize(size)) {
    const ValueId sums = adaptive_sums(graph, terms, x, windows, AxisOrder::kFromFirst, where);
    return as_pool_call(graph, {numeric::Pool::Result::kAdaptiveMean}, size.size(), x,
                        divided_by_widths(graph, terms, sums, lengths, windows));
  }
  const ValueId rows = add_reshape(graph, x, shape.with({product_of(lengths)}));
  const ValueId sums =
      add_reshape(graph, adaptive_sums(graph, terms, rows, {1}, AxisOrder::kFromFirst, where), shape.with(windows));
  return divided_by_widths(graph, terms, sums, lengths, windows);
}

ValueId add_adaptive_avg_pool_backward(Graph& graph, Terms& terms, ValueId dy, const Lengths& size,
                                       const std::string& where) {
  constexpr std::string_view kName = "adaptive_avg_pool_backward";
  require_floats_to_pool(graph, kName, dy);
  const PooledShape shape{graph, kName, dy, size.size()};
  const Lengths windows = for_each_axis(graph, kName, "gradient's size", shape.lengths, size.size(), 1);
  const Lengths lengths = for_each_axis(graph, kName, "size", size, size.size(), 1);
  return adaptive_sums(graph, terms, divided_by_widths(graph, terms, dy, lengths, windows), lengths,
                       AxisOrder::kFromLast, where);
}

}  // namespace warpsmith::ops
