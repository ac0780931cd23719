#include "ops/lower.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ops/loop.h"
#include "ops/operations.h"

namespace warpsmith::ops {
namespace {

class Lowering {
 public:
  Lowering(Graph& graph, std::int64_t widest_row) : graph_{graph}, widest_row_{widest_row} {}

  // The value's operands are already in the new graph.
  ValueId add(Value value) {
    switch (value.kind) {
      case ValueKind::kReduce:
        if (graph_[value.operands[0]].shape.back().known() == 0) return zeros_like(value);
        return reduce(value.reduction, value.operands[0]);
      case ValueKind::kArgmax:
        return argmax(value.operands[0]);
      case ValueKind::kGather:
        if (value.shape.back().known() == 0) return gather_of_empty_rows(std::move(value));
        // A table needs an address, and iota has none until something is computed from it.
        if (is_view_of_iota(value.operands[0])) value.operands[0] = add_apply(graph_, Op::kToI64, {value.operands[0]});
        break;
      case ValueKind::kMatmul:
        if (graph_[value.operands[0]].shape.back().known() == 0) return zeros_like(value);
        break;
      case ValueKind::kConv2d:
        if (is_empty(graph_[value.operands[1]].shape)) return zeros_like(value);
        break;
      default:
        break;
    }
    return graph_.add(std::move(value));
  }

 private:
  bool is_view_of_iota(ValueId id) {
    for (auto next = std::ssize(views_iota_); next <= id; ++next) {
      const Value& value = graph_.values[next];
      views_iota_.push_back(is_view(value.kind) ? views_iota_[value.operands[0]] : value.kind == ValueKind::kIota);
    }
    return views_iota_[id];
  }

  // The ids must still be checked, so this gathers from a table of one column and then keeps none of it.
  ValueId gather_of_empty_rows(Value gather) {
    Value none{.kind = ValueKind::kSlice, .type = gather.type, .storage = gather.type, .shape = gather.shape};
    none.details.resize(none.shape.size());
    gather.operands[0] = zeros_like({.type = gather.type, .shape = {graph_.gathers[gather.item].rows, 1}});
    gather.storage = gather.type;
    gather.shape.back() = 1;
    none.operands = {graph_.add(std::move(gather))};
    return graph_.add(std::move(none));
  }

  ValueId zeros_like(const Value& value) {
    return add_broadcast(graph_, add_constant(graph_, {value.type, 0}), value.shape, "");
  }

  // The contract sums a long row as the sum of its tiles' sums, so cutting it there changes no bit.
  ValueId reduce(Reduction reduction, ValueId rows) {
    const Length width = graph_[rows].shape.back();
    const bool is_long = width.known().value_or(0) > widest_row_;
    if (!width.known()) graph_.require(width, Requirement::Relation::kAtMost, kMaxRowWidth);
    Value value{.kind = is_long ? ValueKind::kTileReduce : ValueKind::kReduce,
                .type = graph_[rows].type,
                .storage = graph_[rows].type,
                .shape = graph_[rows].shape,
                .operands = {rows},
                .reduction = reduction};
    value.shape.back() = is_long ? (width + (kSumTile - 1)) / kSumTile : 1;
    const ValueId reduced = graph_.add(std::move(value));
    return is_long ? reduce(reduction, reduced) : reduced;
  }

  // The least index that holds the maximum or a NaN. If there is a NaN the maximum is one too, and equals nothing.
  ValueId argmax(ValueId rows) {
    const Length width = graph_[rows].shape.back();
    ValueId is_best = add_apply(graph_, Op::kEqual, {rows, reduce(Reduction::kMax, rows)});
    if (is_float(graph_[rows].type)) {
      is_best = add_apply(graph_, Op::kOr, {is_best, add_apply(graph_, Op::kNotEqual, {rows, rows})});
    }
    constexpr std::int32_t kLastI32 = std::numeric_limits<std::int32_t>::max();
    const Scalar beyond = width.known().value_or(0) <= kLastI32 ? Scalar::of(kLastI32)
                                                                : Scalar::of(std::numeric_limits<std::int64_t>::max());
    const ValueId index = add_iota(graph_, width, beyond.type);
    const ValueId candidates = add_apply(graph_, Op::kWhere, {is_best, index, add_constant(graph_, beyond)});
    return add_apply(graph_, Op::kToI64, {reduce(Reduction::kMin, candidates)});
  }

  Graph& graph_;
  std::int64_t widest_row_;
  std::vector<bool> views_iota_;  // By value, as far as has been asked.
};

}  // namespace

Graph lower(Graph graph, std::int64_t widest_row) {
  const auto is_pointwise = [](const Value& value) { return value.kind < ValueKind::kReduce; };
  if (std::ranges::all_of(graph.values, is_pointwise)) return graph;

  Lowering lowering{graph, widest_row};
  std::vector<ValueId> renamed;
  for (Value& value : std::exchange(graph.values, {})) {
    for (ValueId& operand : value.operands) operand = renamed[operand];
    renamed.push_back(lowering.add(std::move(value)));
  }
  for (Output& output : graph.outputs) output.value = renamed[output.value];
  return graph;
}

}  // namespace warpsmith::ops
