#include "ops/plan/lower/short_axes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "numeric/reductions.h"
#include "ops/graph/operations.h"
#include "ops/plan/lower.h"

namespace warpsmith::ops {
namespace {

constexpr std::int64_t kLongestReduced = 32;  // One butterfly of the contract's.
constexpr std::int64_t kLongestKept = 8;
constexpr std::int64_t kMostCopiedValues = 256;  // For each position. It also bounds the recursion.
constexpr std::int64_t kMostAddedValues = 2048;

// An axis of a value. It counts back from the last, which is 1, as broadcasting does.
struct AxisOf {
  ValueId value;
  std::size_t back;

  bool operator<(const AxisOf& other) const { return std::tie(value, back) < std::tie(other.value, other.back); }
};

Lengths with_one_at(Lengths shape, std::size_t back) {
  shape.end()[-back] = 1;
  return shape;
}

// The slice of a value at one position of an axis.
ValueId add_position(Graph& graph, AxisOf axis, std::int64_t position) {
  Value value = graph[axis.value];
  value.shape = with_one_at(std::move(value.shape), axis.back);
  kind::Slice slice{Lengths(value.shape.size()), Shape(value.shape.size(), 1)};
  slice.starts.end()[-axis.back] = position;
  value.kind = std::move(slice);
  value.operands = {axis.value};
  return graph.add(std::move(value));
}

// The same axis of each operand. Nothing unless the value can be computed from one position of those.
std::optional<std::size_t> axis_of_operands(const Graph& graph, AxisOf axis) {
  const Value& value = graph[axis.value];
  const std::size_t rank = value.shape.size();
  if (value.is<kind::Apply, kind::Broadcast>()) return axis.back;
  if (value.is<kind::Permute>()) return rank - value.as<kind::Permute>().axes[rank - axis.back];
  if (!value.is<kind::Reshape>()) return std::nullopt;
  const auto inner = [](const Lengths& shape, std::size_t count) {
    return product_of({shape.end() - count, shape.end()});
  };
  const Lengths& before = graph[value.operands[0]].shape;
  for (std::size_t back = 1; back <= before.size(); ++back) {
    if (inner(before, back).equals(inner(value.shape, axis.back)) &&
        inner(before, back - 1).equals(inner(value.shape, axis.back - 1))) {
      return back;
    }
  }
  return std::nullopt;
}

// One axis of a reduction's operand, and what leads to it.
class Unrolling {
 public:
  Unrolling(Graph& graph, AxisOf root) : graph_{graph}, root_{root}, count_{likely_count(graph[root.value].shape)} {}

  // The operand at each position, or nothing if that would gain nothing.
  std::vector<ValueId> positions(std::int64_t longest, const LoopLimits& limits) {
    constexpr std::int64_t kAmpleReuse = 8;
    const Lengths shape = graph_[root_.value].shape;
    const Length& length = shape.end()[-root_.back];
    const std::int64_t width = length.hint().value_or(0);
    if (width < 2 || width > longest || !visit(root_) || copied_ * width > kMostAddedValues) return {};
    // What is sliced is then read with a stride, which pays only if it is used several times.
    if (!limits.is_large(shape) || !(most_sliced_ * std::min(width, kAmpleReuse)).is_at_most(product_of(shape)))
      return {};
    std::vector<ValueId> values(length.known().value());
    for (std::int64_t position = 0; position < width; ++position) {
      std::map<AxisOf, ValueId> made;
      values[position] = at(root_, position, made);
    }
    return values;
  }

 private:
  bool moves(AxisOf axis) const {
    const Lengths& shape = graph_[axis.value].shape;
    return axis.back <= shape.size() && !shape.end()[-axis.back].equals(1);
  }

  // False if a value as large as the root would have to be sliced.
  bool visit(AxisOf axis) {
    if (!moves(axis) || sources_.contains(axis)) return true;
    const Value& value = graph_[axis.value];
    if (2 * likely_count(value.shape) <= count_) {
      if (likely_count(value.shape) > likely_count({most_sliced_})) most_sliced_ = product_of(value.shape);
      return true;
    }
    const std::optional<std::size_t> back = axis_of_operands(graph_, axis);
    if (!back || ++copied_ > kMostCopiedValues) return false;
    sources_.emplace(axis, *back);
    return std::ranges::all_of(value.operands, [&](ValueId operand) { return visit({operand, *back}); });
  }

  ValueId at(AxisOf axis, std::int64_t position, std::map<AxisOf, ValueId>& made) {
    if (!moves(axis)) return axis.value;
    if (const auto known = made.find(axis); known != made.end()) return known->second;
    const auto source = sources_.find(axis);
    if (source == sources_.end()) return made[axis] = add_position(graph_, axis, position);
    Value value = graph_[axis.value];
    value.shape = with_one_at(std::move(value.shape), axis.back);
    for (ValueId& operand : value.operands) operand = at({operand, source->second}, position, made);
    return made[axis] = graph_.add(std::move(value));
  }

  Graph& graph_;
  AxisOf root_;
  double count_;
  std::map<AxisOf, std::size_t> sources_;  // For each value that is copied, the axis of its operands.
  std::int64_t copied_ = 0;
  Length most_sliced_ = 0;
};

// The padding of a butterfly only turns -0 into +0, so it is added once, at the end.
ValueId add_butterfly(Graph& graph, Reduction reduction, std::vector<ValueId> terms) {
  const Op step = numeric::row_of(reduction).step.value();
  for (std::size_t half = kLongestReduced / 2; half > 0; half /= 2) {
    for (std::size_t i = half; i < terms.size(); ++i)
      terms[i - half] = add_apply(graph, step, {terms[i - half], terms[i]});
    terms.resize(std::min(terms.size(), half));
  }
  const DType type = graph[terms[0]].type;
  if (reduction != Reduction::kSum || !is_float(type)) return terms[0];
  return add_apply(graph, step, {terms[0], add_constant(graph, numeric::padding(reduction, type))});
}

// The first NaN wins, or else the first of the best values.
ValueId add_tournament(Graph& graph, Reduction reduction, std::span<const ValueId> values) {
  const Op is_as_good = reduction == Reduction::kArgmax ? Op::kGreaterEqual : Op::kLessEqual;
  ValueId best = values[0];
  ValueId position = add_constant(graph, Scalar::of(0));
  for (int next = 1; next < std::ssize(values); ++next) {
    ValueId stays = add_apply(graph, is_as_good, {best, values[next]});
    if (is_float(graph[best].type))
      stays = add_apply(graph, Op::kOr, {stays, add_apply(graph, Op::kNotEqual, {best, best})});
    best = add_apply(graph, Op::kWhere, {stays, best, values[next]});
    position = add_apply(graph, Op::kWhere, {stays, position, add_constant(graph, Scalar::of(next))});
  }
  return add_cast(graph, position, DType::kI64);
}

// The few rows of an input of bools or narrow integers, perhaps cast, if they are long. Pointwise work on those stays
// in narrow lanes, where a reduction would widen each result.
std::vector<ValueId> narrow_rows(Graph& graph, AxisOf axis, const LoopLimits& limits) {
  constexpr std::int64_t kMostRows = 8, kShortestRow = 256;
  ValueId source = axis.value;
  if (graph[source].is<kind::Apply>() && graph[source].as<kind::Apply>().op == Op::kToI32)
    source = graph[source].operands[0];
  const DType type = graph[source].type;
  if (!graph[source].is<kind::Input>() || (type != DType::kBool && !is_narrow_integer(type))) return {};
  const InputType& input = graph.inputs[graph[source].as<kind::Input>().index];
  const Length length = input.shape.end()[-axis.back];
  const std::int64_t count = length.hint().value_or(0);
  if (count < 2 || count > kMostRows || input.strides.end()[-axis.back].hint().value_or(0) < kShortestRow ||
      !limits.is_large(input.shape)) {
    return {};
  }
  std::vector<ValueId> rows(length.known().value());
  for (std::int64_t position = 0; position < count; ++position) {
    rows[position] = add_cast(graph, add_position(graph, {source, axis.back}, position), graph[axis.value].type);
  }
  return rows;
}

// A reduction over a short axis becomes pointwise. One that keeps a short last axis becomes one for each position.
ValueId add_unrolled(Graph& graph, Value value, const LoopLimits& limits) {
  const kind::Reduce reduce = value.as<kind::Reduce>();
  const ValueId operand = value.operands[0];
  if (reduce.axes.count() == 1) {
    std::size_t back = 1;
    while (!reduce.axes[back - 1]) ++back;
    std::vector<ValueId> terms = Unrolling{graph, {operand, back}}.positions(kLongestReduced, limits);
    if (terms.empty() && (reduce.reduction == Reduction::kMax || reduce.reduction == Reduction::kMin))
      terms = narrow_rows(graph, {operand, back}, limits);
    if (!terms.empty() && numeric::located_by(reduce.reduction)) return add_tournament(graph, reduce.reduction, terms);
    if (!terms.empty()) return add_butterfly(graph, reduce.reduction, std::move(terms));
  }
  if (reduce.axes[0]) return graph.add(std::move(value));
  std::vector<ValueId> pieces = Unrolling{graph, {operand, 1}}.positions(kLongestKept, limits);
  if (pieces.empty()) return graph.add(std::move(value));
  for (ValueId& piece : pieces)
    piece = graph.add({reduce, value.type, value.storage, with_one_at(value.shape, 1), {piece}});
  return add_concat(graph, std::move(pieces), -1);
}

}  // namespace

void unroll_short_axes(Graph& graph, const LoopLimits& limits) {
  // A reduction that has been lowered before has an operand for each part, or goes by tiles.
  const auto may_change = [](const Value& value) {
    return value.is<kind::Reduce>() && value.operands.size() == 1 && value.shape.size() > 1 &&
           !value.as<kind::Reduce>().by_tiles && !is_empty(value.shape);
  };
  if (limits.runs_in_blocks || std::ranges::none_of(graph.values, may_change)) return;
  rewrite(graph, [&](Value value) {
    return may_change(value) ? add_unrolled(graph, std::move(value), limits) : graph.add(std::move(value));
  });
}

}  // namespace warpsmith::ops
