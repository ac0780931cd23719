#include "ops/graph/operations.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "language/vocabulary.h"
#include "numeric/types.h"
#include "ops/graph/bits.h"
#include "ops/graph/errors.h"

namespace warpsmith::ops {
namespace {

Value computed(ValueKind kind, DType type, Lengths shape, std::vector<ValueId> operands) {
  return {std::move(kind), type, type, std::move(shape), std::move(operands)};
}

// Of two equal lengths the fixed one is kept. But a run-time 1 is kept over a fixed 1, so that a batch of one row
// runs the same kernel as any other batch.
std::optional<Length> broadcast_length(Graph& graph, const Length& a, const Length& b) {
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  if (a.has_formula_of(b)) return a;
  if (b.equals(1)) return a;
  if (a.equals(1)) return b;
  if (!graph.require_equal(a, b)) return std::nullopt;
  return b.is_fixed() ? b : a;
}

void require_bool(std::string_view what, Op op, DType type) {
  if (type == DType::kBool) return;
  fail(errors::kWrongType, "{} of '{}' must be bool, but is {}; compare it, as in x != 0", what, symbol_of(op),
       name_of(type));
}

// The type that the operands are widened to.
DType operand_type(const Graph& graph, Op op, std::span<const ValueId> operands) {
  if (has_condition(op)) {
    require_bool("the condition", op, graph[operands[0]].type);
    operands = operands.subspan(1);
  }
  DType type = graph[operands[0]].type;
  for (const ValueId operand : operands) {
    if (is_logical(op)) require_bool("an operand", op, graph[operand].type);
    const std::optional<DType> wider = promoted(type, graph[operand].type);
    if (!wider) refuse_mixed(symbol_of(op), type, graph[operand].type, likely_slip(op));
    type = *wider;
  }
  if (!takes(op, type)) {
    fail(errors::kWrongType, "'{}' does not take {}; cast with {}{}", symbol_of(op), name_of(type),
         !takes_integers(op)      ? "f32(...) or f64(...)"
         : takes(op, DType::kF32) ? "f32(...) or i32(...)"
                                  : "i32(...), or take its bits with bit_cast(x, u32)",
         likely_slip(op));
  }
  return type;
}

// Something with the sign of `x` that is no NaN: its bits for signbit, and a zero for copysign.
ValueId stored_sign_of(Graph& graph, ValueId x, Op user) {
  const DType type = graph[x].type;
  const DType word = integer_type(size_of(type), true);
  const ValueId bits = add_bit_cast(graph, x, word);
  if (user == Op::kSignbit) return bits;
  const ValueId sign_bit = add_constant(graph, Scalar::wrapped(word, lowest_of(word)));
  return add_bit_cast(graph, add_apply(graph, Op::kBitwiseAnd, {bits, sign_bit}), type);
}

// An axis of `x`, or of the result of giving it `added` more.
std::size_t axis_among(const Value& x, std::size_t added, std::int64_t axis) {
  const auto rank = static_cast<std::int64_t>(x.shape.size() + added);
  if (axis < -rank || axis >= rank) {
    fail(errors::kBadLength, "{} has no axis {}; {}", added > 0 ? "the result" : describe_value(x), axis,
         rank == 0 ? "give it one with x[None]" : strf("use {} to {}", -rank, rank - 1));
  }
  return axis < 0 ? axis + rank : axis;
}

}  // namespace

std::optional<Lengths> broadcast_shapes(Graph& graph, Lengths a, const Lengths& b) {
  if (a.empty()) return b;
  if (a.size() < b.size()) a.insert(a.begin(), b.size() - a.size(), 1);
  auto merged = a.rbegin();
  for (auto other = b.rbegin(); other != b.rend(); ++other, ++merged) {
    const std::optional<Length> length = broadcast_length(graph, *merged, *other);
    if (!length) return std::nullopt;
    *merged = *length;
  }
  return a;
}

std::string describe_value(const Value& value) {
  return std::string{name_of(value.storage)} + describe_shape(value.shape);
}

void refuse_mixed(std::string_view operation, DType a, DType b, std::string_view hint) {
  const auto breadth = [](DType type) {
    return (is_float(type) ? 32 : 0) + 2 * size_of(type) + (is_unsigned(type) ? 1 : 0) - (type == DType::kBool ? 1 : 0);
  };
  const auto [narrow, broad] = breadth(a) < breadth(b) ? std::pair{a, b} : std::pair{b, a};
  fail(errors::kMixedTypes, "'{}' mixes {} and {}; write {}(...) around the {} side{}", operation, name_of(a),
       name_of(b), name_of(broad), name_of(narrow), hint);
}

std::string_view likely_slip(Op op) {
  if (op == Op::kBitwiseXor) return "; for a power, write x ** y";
  const bool may_join_comparisons = op == Op::kBitwiseAnd || op == Op::kBitwiseOr;
  return may_join_comparisons ? "; to join comparisons, bracket each, as in (a > 0) & (a < 3)" : "";
}

ValueId add_constant(Graph& graph, Scalar value) {
  return graph.add(computed(kind::Constant{value.bits}, value.type, {}, {}));
}

std::optional<DType> promoted(DType a, DType b) {
  if (is_float(a) != is_float(b) || is_integer(a) != is_integer(b)) return std::nullopt;
  if (is_unsigned(a) == is_unsigned(b)) return size_of(a) < size_of(b) ? b : a;
  const int bytes = is_unsigned(a) ? std::max(2 * size_of(a), size_of(b)) : std::max(size_of(a), 2 * size_of(b));
  return bytes <= 8 ? std::optional{integer_type(bytes, true)} : std::nullopt;
}

ValueId add_widening(Graph& graph, ValueId value, DType type) {
  const DType given = graph[value].type;
  return given != type && promoted(given, type) == type ? add_apply(graph, cast_to(type), {value}) : value;
}

ValueId add_apply(Graph& graph, Op op, std::vector<ValueId> operands) {
  const auto is_bool = [&](ValueId operand) { return graph[operand].type == DType::kBool; };
  if ((op == Op::kEqual || op == Op::kNotEqual) && std::ranges::all_of(operands, is_bool)) {
    for (ValueId& operand : operands) operand = add_apply(graph, Op::kToI32, {operand});
  }
  if (std::ranges::all_of(operands, is_bool)) {
    if (op == Op::kToBool) return operands[0];
    op = on_bools(op);
  }
  if ((op == Op::kSignbit || op == Op::kCopysign) && has_stored_nans(graph, operands.back())) {
    operands.back() = stored_sign_of(graph, operands.back(), op);
  }
  const DType shared = operand_type(graph, op, operands);
  Lengths shape;
  for (const ValueId operand : operands) {
    std::optional<Lengths> merged = broadcast_shapes(graph, std::move(shape), graph[operand].shape);
    if (!merged) {
      fail(errors::kCannotBroadcast, "'{}' cannot broadcast {}; from the last axis back, lengths must be equal or 1",
           symbol_of(op), join(operands, " with ", [&](ValueId each) { return describe_value(graph[each]); }));
    }
    shape = std::move(*merged);
  }
  for (ValueId& operand : operands) operand = add_widening(graph, operand, shared);
  return graph.add(computed(kind::Apply{op}, result_type(op, shared), std::move(shape), std::move(operands)));
}

ValueId add_cast(Graph& graph, ValueId x, DType type) {
  return graph[x].type == type ? x : add_apply(graph, type == DType::kBool ? Op::kToBool : cast_to(type), {x});
}

// An f64 is rounded before it is narrowed, so that there is one rounding.
ValueId add_narrowing(Graph& graph, ValueId x, DType half) {
  Op last = rounding_to(half);
  if (graph[x].type != DType::kF32) x = add_apply(graph, std::exchange(last, Op::kToF32), {x});
  return graph.add({kind::Apply{last}, DType::kF32, half, graph[x].shape, {x}});
}

ValueId add_iota(Graph& graph, const Length& count, DType type) {
  if (!graph.require_at_most(0, count)) {
    fail(errors::kBadLength, "iota needs a count of 0 or more, not {}", count.hint().value_or(-1));
  }
  return graph.add(computed(kind::Iota{}, type, {count}, {}));
}

std::size_t axis_of(const Graph& graph, ValueId x, std::int64_t axis) { return axis_among(graph[x], 0, axis); }

Axes distinct_axes(const Graph& graph, std::string_view function, ValueId x, std::span<const std::int64_t> axes,
                   std::size_t added) {
  const std::size_t rank = graph[x].shape.size() + added;
  if (added > 0) require_possible_shape(Lengths(rank, 1));
  Axes chosen;
  for (const std::int64_t axis : axes) chosen.set(rank - 1 - axis_among(graph[x], added, axis));
  if (chosen.count() < axes.size()) {
    fail(errors::kBadLength, "{} of {} takes each axis once, not ({})", function, describe_value(graph[x]), join(axes));
  }
  return chosen;
}

Length length_of_axis(const Graph& graph, ValueId x, std::int64_t axis) {
  return graph[x].shape[axis_of(graph, x, axis)];
}

}  // namespace warpsmith::ops
