#include "ops/plan/lower.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "numeric/reductions.h"
#include "ops/graph/calls.h"
#include "ops/graph/compositions.h"
#include "ops/graph/errors.h"
#include "ops/graph/operations.h"
#include "ops/graph/polynomial.h"
#include "ops/plan/lower/algorithms.h"
#include "ops/plan/lower/integers.h"
#include "ops/plan/lower/products.h"
#include "ops/plan/lower/short_axes.h"
#include "ops/plan/lower/views.h"

namespace warpsmith::ops {
namespace {

std::size_t last_axis_of(Axes axes, std::size_t rank) {
  std::size_t axis = rank - 1;
  while (!has_axis(axes, rank, axis)) --axis;
  return axis;
}

// Whether `width * factor` does. An unknown width is required to be at most kMaxRowWidth.
bool fits_i32(const Length& width, std::int64_t factor = 1) {
  return (width.is_known() ? width : kMaxRowWidth).is_at_most(std::numeric_limits<std::int32_t>::max() / factor);
}

class Lowering {
 public:
  Lowering(Graph& graph, const LoopLimits& limits) : graph_{graph}, limits_{limits} {}

  // The value's operands are already in the new graph.
  ValueId add(Value value) {
    if (value.is<kind::Reduce>() && !value.as<kind::Reduce>().by_tiles) return reduction(value);
    if (value.is<kind::Gather>()) return gather(std::move(value));
    if (value.is<kind::Call>()) return call(std::move(value));
    if (value.is<kind::Reshape>()) return add_reshaped(graph_, value.operands[0], std::move(value.shape));
    if (value.is<kind::Matmul>()) return matmul(std::move(value));
    return value.is<kind::Convolution>() ? convolution(std::move(value)) : graph_.add(std::move(value));
  }

 private:
  ValueId filled(const Lengths& shape, Scalar fill) {
    return add_broadcast_to(graph_, add_constant(graph_, fill), shape);
  }

  // Ids on the way to the operands must still be checked, so none of each operand is assigned to the result.
  ValueId of_no_terms(const Value& value, Scalar fill) {
    ValueId result = filled(value.shape, fill);
    if (graph_.gathers.empty()) return result;
    const std::array nothing{Subscript{.stop = 0}};
    Lengths empty = value.shape;
    empty.front() = 0;
    for (const ValueId operand : value.operands) {
      const ValueId none = add_reshape(graph_, add_slice(graph_, operand, nothing), empty);
      result = add_update(graph_, result, value.type, none, nothing);
    }
    return result;
  }

  bool is_view_of_iota(ValueId id) {
    for (auto next = std::ssize(views_iota_); next <= id; ++next) {
      const Value& value = graph_.values[next];
      views_iota_.push_back(value.is_view() ? views_iota_[value.operands[0]] : value.is<kind::Iota>());
    }
    return views_iota_[id];
  }

  // Iota has no address until something is computed from it.
  ValueId addressable(ValueId id) { return is_view_of_iota(id) ? add_apply(graph_, Op::kToI64, {id}) : id; }

  ValueId call(Value value) {
    for (ValueId& operand : value.operands) operand = addressable(scaled_before_views(graph_, operand));
    const numeric::Algorithm algorithm = value.as<kind::Call>().algorithm;
    return std::visit([&](const auto& chosen) { return lower_call(chosen, graph_, std::move(value), limits_); },
                      algorithm);
  }

  ValueId matmul(Value value) {
    if (graph_[value.operands[0]].shape.back().equals(0)) return of_no_terms(value, {value.type, 0});
    for (ValueId& operand : value.operands) operand = addressable(operand);
    if (std::optional<Value> apart = with_batch_apart(graph_, value))
      return add_reshaped(graph_, lower_matmul(graph_, std::move(*apart), limits_), std::move(value.shape));
    return lower_matmul(graph_, std::move(value), limits_);
  }

  ValueId convolution(Value value) {
    if (is_empty(graph_[value.operands[1]].shape)) return of_no_terms(value, {value.type, 0});
    return lower_convolution(graph_, std::move(value), limits_);
  }

  ValueId gather(Value value) {
    ValueId& table = value.operands[0];
    const ValueId ids = value.operands[1];
    if (!is_empty(value.shape) || is_empty(graph_[ids].shape)) {
      if (!graph_[table].is<kind::Iota>()) table = addressable(table);
      return graph_.add(std::move(value));
    }
    // The ids must still be checked, so this gathers one element for each and then keeps none of them.
    const auto& how = value.as<kind::Gather>();
    const ValueId zeros = filled({graph_.gathers[how.site].rows}, {value.type, 0});
    const ValueId flat = add_flatten(graph_, ids);
    const kind::Gather check{how.site, 0, {}, only_axis(1, 0), how.from_end};
    const ValueId checked = graph_.add({check, value.type, value.storage, graph_[flat].shape, {zeros, flat}});
    return add_reshape(graph_, add_slice(graph_, checked, std::array{Subscript{.stop = 0}}), value.shape);
  }

  ValueId reduction(const Value& value) {
    kind::Reduce reduce = value.as<kind::Reduce>();
    std::vector<ValueId> parts = value.operands;
    const Lengths shape = graph_[parts[0]].shape;
    const Length width = product_of(lengths_along(shape, reduce.axes));
    if (width.equals(0)) return of_no_terms(value, numeric::padding(reduce.reduction, value.type));
    require_narrow_row(graph_, width);

    // Axes of 1 are left out, so that reductions of the same rows are seen to be that.
    for (std::size_t back = shape.size(); back-- > 0;) {
      if (shape[shape.size() - 1 - back].is(1) && reduce.axes.count() > 1) reduce.axes.reset(back);
    }
    if (reduce.reduction == Reduction::kSum) parts[0] = narrowest_terms(parts[0], width);
    if (std::ssize(parts) < numeric::parts_of(reduce.reduction)) parts.push_back(positions(shape, reduce.axes, width));
    return add_cast(graph_, reduce_by_levels(reduce, std::move(parts)), value.type);
  }

  // A sum of bools or narrow integers that must fit in 32 bits is taken in them, which doubles the values in a vector.
  ValueId narrowest_terms(ValueId terms, const Length& width) {
    const auto widens = [&](const Value& value) {
      if (!is_integer(value.type) || !value.is<kind::Apply>() || !is_cast(value.as<kind::Apply>().op)) return false;
      const DType given = graph_[value.operands[0]].type;
      return given == DType::kBool || promoted(given, value.type) == value.type;
    };
    ValueId source = terms;
    while (widens(graph_[source])) source = graph_[source].operands[0];
    const DType type = graph_[source].type;
    if (size_of(graph_[terms].type) != 8 || (type != DType::kBool && !is_narrow_integer(type))) return terms;
    const auto largest = type == DType::kBool ? 1 : static_cast<std::int64_t>(highest_of(type)) + 1;
    return fits_i32(width, largest) ? add_cast(graph_, source, DType::kI32) : terms;
  }

  // Each element's place in its row.
  ValueId positions(Lengths shape, Axes axes, const Length& width) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!has_axis(axes, shape.size(), axis)) shape[axis] = 1;
    }
    const ValueId places = add_iota(graph_, width, fits_i32(width) ? DType::kI32 : DType::kI64);
    return axes == 1 ? places : add_reshape(graph_, places, std::move(shape));
  }

  // The CPU must copy a tile that spans several runs of memory. A reduction with no order can take each run whole.
  bool is_better_by_axes(const kind::Reduce& reduce, const std::vector<ValueId>& parts, std::size_t last) const {
    const Value& terms = graph_[parts[0]];
    return !limits_.runs_in_blocks && reduce.axes.count() > 1 && parts.size() == 1 &&
           !numeric::is_ordered(reduce.reduction, terms.type) && Length{kSumTile}.is_at_most(terms.shape[last]);
  }

  // The contract sums a long row as the sum of its tiles' sums, so cutting it there changes no bit.
  ValueId reduce_by_levels(kind::Reduce reduce, std::vector<ValueId> parts) {
    Lengths shape = graph_[parts[0]].shape;
    const Length width = product_of(lengths_along(shape, reduce.axes));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (has_axis(reduce.axes, shape.size(), axis)) shape[axis] = 1;
    }
    const auto add_part = [&](const kind::Reduce& how) {
      const DType type = graph_[parts[how.part]].type;
      return graph_.add({how, type, type, shape, parts});
    };
    if (!width.is_known() || width.is_at_most(limits_.widest_row)) return add_part(reduce);

    const std::size_t last = last_axis_of(reduce.axes, shape.size());
    if (is_better_by_axes(reduce, parts, last)) {
      const Axes inner = only_axis(shape.size(), last);
      const ValueId rows = reduce_by_levels({reduce.reduction, inner}, std::move(parts));
      return reduce_by_levels({reduce.reduction, reduce.axes & ~inner}, {rows});
    }
    shape[last] = (width + (kSumTile - 1)) / kSumTile;
    std::vector<ValueId> tiles;
    tiles.reserve(parts.size());
    for (int part = 0; part < std::ssize(parts); ++part)
      tiles.push_back(add_part({reduce.reduction, reduce.axes, part, true}));
    reduce.axes = Axes{}.set(shape.size() - 1 - last);
    return reduce_by_levels(reduce, std::move(tiles));
  }

  Graph& graph_;
  const LoopLimits& limits_;
  std::vector<bool> views_iota_;  // By value, as far as has been asked.
};

void lower_anchors(Graph& graph, const LoopLimits& limits) {
  const auto may_change = [](const Value& value) {
    return value.is<kind::Reduce, kind::Gather, kind::Call>() || value.is_product();
  };
  if (std::ranges::none_of(graph.values, may_change)) return;

  Lowering lowering{graph, limits};
  rewrite(graph, [&](Value value) { return lowering.add(std::move(value)); });
}

}  // namespace

void rewrite(Graph& graph, const std::function<ValueId(Value)>& add) {
  graph.values_by_hash.clear();
  std::vector<Value> before = std::exchange(graph.values, {});
  std::vector<ValueId> renamed;
  graph.values.reserve(before.capacity());
  renamed.reserve(before.size());
  for (Value& value : before) {
    for (ValueId& operand : value.operands) operand = renamed[operand];
    renamed.push_back(add(std::move(value)));
  }
  for (Output& output : graph.outputs) output.value = renamed[output.value];
}

void require_narrow_row(Graph& graph, const Length& width) {
  if (width.is_known()) return;
  const auto one = [](const Length::Variable& /*variable*/) { return Length{1}; };
  if (Length::Polynomial::only_grows(width) && !width.substituted(one).is_at_most(kMaxRowWidth)) {
    fail(errors::kBadLength,
         "a row that is reduced, sorted or attended to has {} elements, but can have at most {} unless its length is "
         "known; declare this length",
         width.formula(), kMaxRowWidth);
  }
  graph.require_at_most(width, kMaxRowWidth);
}

ValueId add_lowered(Graph& graph, const LoopLimits& limits, const std::function<ValueId()>& add) {
  const auto first = std::ssize(graph.values);
  const ValueId result = add();
  std::vector<Value> added(std::make_move_iterator(graph.values.begin() + first),
                           std::make_move_iterator(graph.values.end()));
  graph.values.resize(first);

  Lowering lowering{graph, limits};
  std::vector<ValueId> renamed;
  const auto new_name = [&](ValueId id) { return id < first ? id : renamed[id - first]; };
  for (Value& value : added) {
    for (ValueId& operand : value.operands) operand = new_name(operand);
    renamed.push_back(lowering.add(std::move(value)));
  }
  return new_name(result);
}

Graph lower(Graph graph, const LoopLimits& limits) {
  unroll_short_axes(graph, limits);
  lower_anchors(graph, limits);
  if (limits.runs_in_blocks) drop_unused_positions(graph);
  lower_integers(graph);
  return graph;
}

}  // namespace warpsmith::ops
