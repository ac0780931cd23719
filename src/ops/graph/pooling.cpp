#include "ops/graph/pooling.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "numeric/reductions.h"
#include "ops/graph/errors.h"
#include "ops/graph/indices.h"
#include "ops/graph/operations.h"
#include "ops/graph/pool_parts.h"
#include "ops/graph/rules/notation.h"

namespace warpsmith::ops {
namespace {

using rules::apply;
using rules::Symbol;

// The windows along one axis.
struct PoolAxis {
  Length length;
  std::int64_t taps;
  numeric::Sliding sliding;
  Length positions;
  std::int64_t overhang;  // No window ends further than this past the padding.
};

WindowOptions with_stride(std::string_view function, WindowOptions window, const Shape& kernel) {
  if (!window.stride.empty()) return window;
  if (std::ranges::max(kernel) > kLargestSliding) {
    fail(errors::kBadLength, "the kernel of {} can be at most {} unless a stride is given, not {}", function,
         kLargestSliding, std::ranges::max(kernel));
  }
  window.stride = kernel;
  return window;
}

// In ceil mode the last window may hang over the padding, but must start before it.
std::vector<PoolAxis> pool_axes(Graph& graph, std::string_view function, const Lengths& lengths,
                                const PoolOptions& options) {
  const std::size_t count = lengths.size();
  const Shape kernel =
      values_of(for_each_axis(graph, function, "kernel", {options.kernel.begin(), options.kernel.end()}, count, 1));
  const std::vector<numeric::Sliding> slidings =
      slidings_of(graph, function, with_stride(function, options.window, kernel), count);
  std::vector<PoolAxis> axes;
  for (std::size_t axis = 0; axis < count; ++axis) {
    const auto& [stride, dilation, padding] = slidings[axis];
    if (padding > kernel[axis] / 2) {
      fail(errors::kBadLength, "the padding of {} can be at most half of its kernel, {}, not {}", function,
           kernel[axis], padding);
    }
    const std::int64_t span = span_of(kernel[axis], slidings[axis]).known().value();
    const std::int64_t overhang = options.ceil_mode ? std::clamp<std::int64_t>(span - padding - 1, 0, stride - 1) : 0;
    const Length room = lengths[axis] + (2 * padding + overhang - span);
    if (!graph.require_at_most(0, room) || !graph.require_at_most(padding > 0 ? dilation : 1, lengths[axis])) {
      fail(errors::kWrongShape,
           "the windows of {} do not fit the lengths {}; each must lie within the padding and have "
           "a tap that is not on it",
           function, describe_shape(lengths));
    }
    axes.push_back({lengths[axis], kernel[axis], slidings[axis], room / stride + 1, overhang});
  }
  return axes;
}

// The maxima of the windows along one axis. A small window is a strided slice for each tap, which fuses with the work
// around it. A large one is a single tensor, with an axis for the taps.
class MaxWindows {
 public:
  // `after` axes follow this one.
  MaxWindows(Graph& graph, PoolAxis axis, std::size_t after, const std::string& where)
      : graph_{graph}, axis_{std::move(axis)}, after_{after}, where_{where} {}

  std::vector<ValueId> taps_of(ValueId x, ValueId fill) const {
    const auto& [stride, dilation, padding] = axis_.sliding;
    const std::size_t along = graph_[x].shape.size() - 1 - after_;
    const Length last_start = (axis_.positions - 1) * stride;
    const bool ends_inside = (last_start + span_of(axis_.taps, axis_.sliding) - padding).is_at_most(axis_.length);
    std::vector<std::pair<Length, Length>> widths(graph_[x].shape.size());
    widths[along] = {padding, ends_inside ? 0 : padding + axis_.overhang};
    x = add_pad(graph_, x, widths, fill);
    if (!is_unrolled()) return {large_windows(x, along)};
    std::vector<ValueId> taps;
    std::vector<Subscript> subscripts(along + 1);
    for (std::int64_t tap = 0; tap < axis_.taps; ++tap) {
      subscripts[along] = {.start = tap * dilation, .stop = last_start + (tap * dilation + 1), .step = stride};
      taps.push_back(add_slice(graph_, x, subscripts));
    }
    return taps;
  }

  ValueId greatest(std::span<const ValueId> taps) const {
    if (!is_unrolled()) return reduced_away(graph_, Reduction::kMax, taps[0], axis_of_taps());
    ValueId best = taps[0];
    for (const ValueId tap : taps.subspan(1)) best = add_apply(graph_, Op::kMaximum, {best, tap});
    return best;
  }

  // A value for each window, in a shape that broadcasts with its taps.
  ValueId beside_taps(ValueId x) const {
    if (is_unrolled()) return x;
    Lengths shape = graph_[x].shape;
    shape.insert(shape.end() + 1 + axis_of_taps(), 1);
    return add_reshape(graph_, x, std::move(shape));
  }

 private:
  bool is_unrolled() const { return axis_.taps <= kMostUnrolledTaps; }
  std::int64_t axis_of_taps() const { return -1 - static_cast<std::int64_t>(after_); }

  ValueId large_windows(ValueId padded, std::size_t along) const {
    const auto& [stride, dilation, padding] = axis_.sliding;
    if (dilation == 1 && (stride == axis_.taps || axis_.positions.is(1))) {
      return in_equal_runs(graph_, padded, along, axis_.positions, axis_.taps);
    }
    const auto multiples = [&](const Length& count, std::int64_t step, std::size_t after) {
      return add_apply(graph_, Op::kMultiply, {counting(graph_, count, after), add_constant(graph_, Scalar::of(step))});
    };
    const ValueId ids =
        add_apply(graph_, Op::kAdd, {multiples(axis_.positions, stride, 1), multiples(axis_.taps, dilation, 0)});
    return add_take(graph_, padded, ids, static_cast<std::int64_t>(along), where_);
  }

  Graph& graph_;
  PoolAxis axis_;
  std::size_t after_;
  const std::string& where_;
};

std::vector<PoolAxis> max_axes(Graph& graph, std::string_view function, ValueId x, const PoolOptions& options) {
  if (graph[x].type == DType::kBool) fail(errors::kWrongType, "{} does not take bool; cast with i32(...)", function);
  return pool_axes(graph, function, PooledShape{graph, function, x, options.kernel.size()}.lengths, options);
}

// From the last axis to the first.
std::vector<MaxWindows> max_windows(Graph& graph, std::span<const PoolAxis> axes, const std::string& where) {
  std::vector<MaxWindows> windows;
  windows.reserve(axes.size());
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    windows.emplace_back(graph, *axis, windows.size(), where);
  return windows;
}

// A window of one tap only moves values, and a large one is better reduced along memory.
ValueId as_sliding_call(Graph& graph, numeric::Pool::Result result, std::span<const PoolAxis> axes, ValueId x,
                        ValueId written_out) {
  numeric::Pool pool{result};
  std::int64_t taps = 1;
  for (std::size_t index = pool.taps.size() - axes.size(); const PoolAxis& axis : axes) {
    if (axis.taps > kProductBlock / taps) return written_out;
    taps *= axis.taps;
    pool.taps[index] = static_cast<std::int32_t>(axis.taps);
    pool.stride[index] = static_cast<std::int32_t>(axis.sliding.stride);
    pool.dilation[index] = static_cast<std::int32_t>(axis.sliding.dilation);
    pool.padding[index++] = static_cast<std::int32_t>(axis.sliding.padding);
  }
  return taps == 1 ? written_out : as_pool_call(graph, pool, axes.size(), x, written_out);
}

ValueId lowest_like(Graph& graph, ValueId x) {
  return add_constant(graph, numeric::padding(Reduction::kMax, graph[x].type));
}

// What each window's sum is divided by, as a float like `x`.
ValueId window_counts(Graph& graph, Terms& terms, ValueId x, std::span<const PoolAxis> axes, bool count_include_pad) {
  Symbol count{terms, add_constant(graph, Scalar::of(std::int64_t{1}))};
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const PoolAxis& axis = axes[index];
    const std::int64_t counted = count_include_pad ? axis.sliding.padding : 0;
    if (counted == axis.sliding.padding && axis.overhang == 0) {
      count = count * axis.taps;
      continue;
    }
    const Symbol position{terms, counting(graph, axis.positions, axes.size() - 1 - index)};
    const Symbol start = position * axis.sliding.stride - axis.sliding.padding;
    const Symbol end = apply(Op::kMinimum, start + axis.taps, terms.length(axis.length + counted));
    count = count * (end - apply(Op::kMaximum, start, Number{-counted}));
  }
  return add_apply(graph, cast_to(graph[x].type), {count.value()});
}

// An average pool is a depthwise convolution with these weights, and then a division.
struct BoxFilter {
  BoxFilter(Graph& graph, ValueId x, const Length& planes, std::span<const PoolAxis> axes) {
    Lengths shape{planes, 1};
    for (const PoolAxis& axis : axes) {
      shape.emplace_back(axis.taps);
      slidings.push_back(axis.sliding);
      positions.push_back(axis.positions);
    }
    const Scalar one = graph[x].type == DType::kF64 ? Scalar::of(1.0) : Scalar::of(1.0F);
    weight = add_broadcast_to(graph, add_constant(graph, one), shape);
  }

  ValueId weight;
  std::vector<numeric::Sliding> slidings;
  Lengths positions;
};

}  // namespace

ValueId add_max_pool(Graph& graph, ValueId x, const PoolOptions& options, const std::string& where) {
  const std::vector<PoolAxis> axes = max_axes(graph, "max_pool", x, options);
  ValueId maxima = x;
  for (const MaxWindows& windows : max_windows(graph, axes, where)) {
    maxima = windows.greatest(windows.taps_of(maxima, lowest_like(graph, x)));
  }
  return as_sliding_call(graph, numeric::Pool::Result::kMaximum, axes, x, maxima);
}

// As in PyTorch, the last NaN wins, or else the first maximum. Each tap gets a key by which the winner is the greatest:
// its position p if it is a NaN, -1 - p if it is a maximum, and otherwise less. The padding's position is past the end.
ValueId add_max_pool_indices(Graph& graph, ValueId x, const PoolOptions& options, const std::string& where) {
  const std::vector<PoolAxis> axes = max_axes(graph, "max_pool_indices", x, options);
  const Lengths lengths = PooledShape{graph, "max_pool_indices", x, axes.size()}.lengths;
  const DType type = position_type(product_of(lengths));
  const ValueId past_the_end = add_constant(graph, numeric::padding(Reduction::kMin, type));
  const ValueId no_key = add_constant(graph, numeric::padding(Reduction::kMax, type));
  const auto of = [&](Op op, auto... operands) { return add_apply(graph, op, {operands...}); };
  ValueId positions = add_reshape(graph, add_iota(graph, product_of(lengths), type), lengths);
  ValueId maxima = x;
  for (const MaxWindows& windows : max_windows(graph, axes, where)) {
    const std::vector<ValueId> taps = windows.taps_of(maxima, lowest_like(graph, x));
    std::vector<ValueId> keys = windows.taps_of(positions, past_the_end);
    maxima = windows.greatest(taps);
    for (std::size_t tap = 0; tap < taps.size(); ++tap) {
      const ValueId is_greatest = of(Op::kEqual, taps[tap], windows.beside_taps(maxima));
      const ValueId of_number = of(Op::kWhere, is_greatest, of(Op::kInvert, keys[tap]), no_key);
      keys[tap] = of(Op::kWhere, of(Op::kIsnan, taps[tap]), keys[tap], of_number);
    }
    const ValueId key = windows.greatest(keys);
    positions = of(Op::kMaximum, key, of(Op::kInvert, key));
  }
  return as_sliding_call(graph, numeric::Pool::Result::kPosition, axes, x, add_widening(graph, positions, DType::kI64));
}

ValueId add_max_pool_backward(Graph& graph, ValueId dy, ValueId indices, const Lengths& size,
                              const std::string& where) {
  constexpr std::string_view kName = "max_pool_backward";
  require_floats_to_pool(graph, kName, dy);
  const PooledShape shape{graph, kName, dy, size.size()};
  for_each_axis(graph, kName, "size", size, size.size(), 0);
  const auto can_be_equal = [&](const Length& a, const Length& b) { return graph.require_equal(a, b); };
  if (!std::ranges::equal(graph[dy].shape, graph[indices].shape, can_be_equal)) {
    fail(errors::kWrongShape, "{} takes a gradient and indices of one shape, not {} and {}", kName,
         describe_value(graph[dy]), describe_value(graph[indices]));
  }
  const auto flattened = [&](ValueId x) { return add_reshape(graph, x, shape.with({product_of(shape.lengths)})); };
  const ValueId zeros =
      add_broadcast_to(graph, add_constant(graph, {graph[dy].type, 0}), shape.with({product_of(size)}));
  const ValueId targets =
      flattened(add_targets(graph, {.where = where, .function = kName, .axis = {}}, indices, product_of(size)));
  const ValueId sums =
      add_scatter_to_targets(graph, numeric::Scatter::Step::kAdd, zeros, targets, flattened(dy), shape.planes.size());
  return add_reshape(graph, sums, shape.with(size));
}

ValueId add_avg_pool(Graph& graph, Terms& terms, ValueId x, const PoolOptions& options) {
  require_floats_to_pool(graph, "avg_pool", x);
  const PooledShape shape{graph, "avg_pool", x, options.kernel.size()};
  const std::vector<PoolAxis> axes = pool_axes(graph, "avg_pool", shape.lengths, options);
  const Length planes = product_of(shape.planes);
  const BoxFilter box{graph, x, planes, axes};
  const ValueId image = add_reshape(graph, x, shape.as_channels(shape.lengths));
  const ValueId sums = add_windowed_product(graph, image, box.weight, {box.slidings}, planes, box.positions);
  const ValueId counts = window_counts(graph, terms, x, axes, options.count_include_pad);
  const ValueId means = add_reshape(graph, add_apply(graph, Op::kDivide, {sums, counts}), shape.with(box.positions));
  using enum numeric::Pool::Result;
  return as_sliding_call(graph, options.count_include_pad ? kPaddedMean : kMean, axes, x, means);
}

ValueId add_avg_pool_backward(Graph& graph, Terms& terms, ValueId dy, const Lengths& size, const PoolOptions& options) {
  constexpr std::string_view kName = "avg_pool_backward";
  require_floats_to_pool(graph, kName, dy);
  const PooledShape shape{graph, kName, dy, options.kernel.size()};
  const Lengths lengths = for_each_axis(graph, kName, "size", size, shape.lengths.size(), 1);
  const std::vector<PoolAxis> axes = pool_axes(graph, kName, lengths, options);
  const Length planes = product_of(shape.planes);
  const BoxFilter box{graph, dy, planes, axes};
  const auto can_be_equal = [&](const Length& a, const Length& b) { return graph.require_equal(a, b); };
  if (!std::ranges::equal(shape.lengths, box.positions, can_be_equal)) {
    fail(errors::kWrongShape, "{} was given the gradient {}, but that pool has {} positions", kName,
         describe_value(graph[dy]), describe_shape(box.positions));
  }
  const ValueId counts = window_counts(graph, terms, dy, axes, options.count_include_pad);
  const ValueId shares =
      add_apply(graph, Op::kDivide, {add_reshape(graph, dy, shape.as_channels(box.positions)), counts});
  return add_reshape(graph, add_transposed_product(graph, shares, box.weight, box.slidings, planes, lengths),
                     shape.with(lengths));
}

}  // namespace warpsmith::ops
