// The order of each formula is part of the numeric contract. docs/reference/operations.md shows it, from the rows'
// summaries.
#include <algorithm>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "ops/graph/compositions.h"
#include "ops/graph/errors.h"
#include "ops/graph/indices.h"
#include "ops/graph/reductions.h"
#include "ops/graph/rules/notation.h"
#include "ops/graph/rules/rules.h"

namespace warpsmith::ops::rules {
namespace {

// PyTorch's default for ignore_index, with which data loaders mark padding.
constexpr int kIgnoredTarget = -100;

// The rows of `x`, in the notation of formulas.
class Rows {
 public:
  Rows(Graph& graph, std::string_view function, Symbol x, const std::vector<std::int64_t>& axes)
      : graph_{graph}, x_{x}, rows_{graph, function, x.value(), axes} {}
  Rows(Graph& graph, std::string_view function, Symbol x, const Argument& axis)
      : Rows{graph, function, x, axis.axes_of(x.value())} {}

  // A width that is unknown is taken to be at least 1.
  bool are_empty() const { return !graph_.require_at_most(1, rows_.width()); }

  Symbol max() const { return x_.like(rows_.reduce(Reduction::kMax)); }
  Symbol sum(Symbol values) const { return x_.like(rows_.total(Reduction::kSum, values.value())); }
  Symbol mean(Symbol values) const { return x_.like(rows_.mean(*x_.terms, values.value())); }

  Symbol over_root_mean_square(Symbol values, Symbol eps) const {
    return values * apply(Op::kRsqrt, mean(apply(Op::kSquare, values)) + eps);
  }
  Symbol standardised(Symbol eps) const { return over_root_mean_square(x_ - mean(x_), eps); }

  Symbol log_softmax() const {
    if (are_empty()) return x_;
    const Symbol shifted = x_ - max();
    return shifted - apply(Op::kLog, sum(apply(Op::kExp, shifted)));
  }

 private:
  Graph& graph_;
  Symbol x_;
  Reducing rows_;
};

// A weight or a bias, which may not enlarge `x`.
Symbol broadcast_against(Graph& graph, Symbol x, const Argument& operand) {
  const Lengths shape = graph[x.value()].shape;
  const ValueId value = operand.value(graph[x.value()].type);
  require_floats(graph, operand, value);
  const Lengths given = graph[value].shape;
  const auto fits = [&](const Length& own, const Length& wanted) {
    return own.has_formula_of(wanted) || own.equals(1) || graph.require_equal(own, wanted);
  };
  if (given.size() > shape.size() || !std::equal(given.rbegin(), given.rend(), shape.rbegin(), fits)) {
    fail(errors::kCannotBroadcast,
         "{} is {}, which does not broadcast to {}; from the last axis back, its lengths must be those or 1",
         operand.what(), describe_value(graph[value]), describe_shape(shape));
  }
  return x.like(value);
}

Symbol scaled(Graph& graph, Symbol x, const Argument& weight) {
  return weight.is_none() ? x : x * broadcast_against(graph, x, weight);
}

// A vector as [channels, 1, ...], so that it meets axis 1 of a tensor of this rank.
Symbol for_each_channel(Graph& graph, const Argument& vector, const Lengths& shape) {
  const ValueId given = floats(graph, vector).value();
  if (graph[given].shape.size() != 1 || !graph.require_equal(graph[given].shape[0], shape[1])) {
    fail(errors::kWrongShape, "{} must have one value for each channel of {}, but is {}", vector.what(),
         describe_shape(shape), describe_value(graph[given]));
  }
  Lengths column(shape.size() - 1, 1);
  column[0] = shape[1];
  return {vector.terms(), add_reshape(graph, given, std::move(column))};
}

Symbol scaled_and_shifted_by_channel(Graph& graph, Symbol x, const Argument& weight, const Argument& bias) {
  const Lengths shape = graph[x.value()].shape;
  if (!weight.is_none()) x = x * for_each_channel(graph, weight, shape);
  return bias.is_none() ? x : x + for_each_channel(graph, bias, shape);
}

Lengths shape_with_channels(const Graph& graph, const Argument& x) {
  const Value& given = graph[x.value()];
  if (given.shape.size() < 2) {
    fail(errors::kWrongShape, "{} must be [batch, channels, ...], but is {}", x.what(), describe_value(given));
  }
  return given.shape;
}

}  // namespace

Term softmax(Graph& graph, Argument x, Argument axis) {
  const Symbol a = floats(graph, x);
  const Rows rows{graph, "softmax", a, axis};
  if (rows.are_empty()) return a;
  const Symbol e = apply(Op::kExp, a - rows.max());
  return e / rows.sum(e);
}

Term log_softmax(Graph& graph, Argument x, Argument axis) {
  return Rows{graph, "log_softmax", floats(graph, x), axis}.log_softmax();
}

Term cross_entropy(Graph& graph, Argument logits, Argument targets, Argument axis) {
  const Symbol a = floats(graph, logits);
  const std::vector<std::int64_t> axes{axis.integer()};
  const Symbol classes = a.like(targets.value(DType::kI64));
  const Value given = graph[classes.value()];
  Lengths shape = graph[a.value()].shape;
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis_of(graph, a.value(), axes[0])));
  if (!is_integer(given.type)) {
    fail(errors::kWrongType, "{} must hold integers, not {}; for probabilities p, write -sum(p * log_softmax(logits))",
         targets.what(), name_of(given.type));
  }
  const auto can_be_equal = [&](const Length& one, const Length& other) { return graph.require_equal(one, other); };
  if (!std::ranges::equal(given.shape, shape, can_be_equal)) {
    fail(errors::kWrongShape, "{} must have one class for each row, and so be {}, but is {}", targets.what(),
         describe_shape(shape), describe_value(given));
  }
  const auto loss_of = [&](Symbol ids) {
    const ValueId table = Rows{graph, "cross_entropy", a, axes}.log_softmax().value();
    // A negative target is a mistake, and does not count from the end as an id would.
    const Gather site{.where = targets.where(), .function = "cross_entropy", .axis = axis_of(graph, table, axes[0])};
    const ValueId checked = add_targets(graph, site, ids.value(), length_of_axis(graph, table, axes[0]));
    const ValueId places = add_expand_dims(graph, checked, axes);
    return -a.like(add_squeeze(graph, add_take_along_axis(graph, table, places, axes[0], targets.where()), axes));
  };
  if (is_unsigned(given.type)) return loss_of(classes);
  const Symbol counts = apply(Op::kNotEqual, classes, kIgnoredTarget);
  return apply(Op::kWhere, counts, loss_of(apply(Op::kWhere, counts, classes, 0)), 0);
}

Term logsumexp(Graph& graph, Argument x, Argument axis) {
  const Symbol a = floats(graph, x);
  const Rows rows{graph, "logsumexp", a, axis};
  if (rows.are_empty()) return apply(Op::kLog, rows.sum(a));
  const Symbol top = rows.max();
  const Symbol shift = apply(Op::kWhere, apply(Op::kIsinf, top), 0, top);  // Infinities have no difference.
  return apply(Op::kLog, rows.sum(apply(Op::kExp, a - shift))) + shift;
}

Term layer_norm(Graph& graph, Argument x, Argument weight, Argument bias, Argument axis, Argument eps) {
  const Symbol a = floats(graph, x);
  const Symbol weighted = scaled(graph, Rows{graph, "layer_norm", a, axis}.standardised(eps), weight);
  return bias.is_none() ? weighted : weighted + broadcast_against(graph, weighted, bias);
}

Term rms_norm(Graph& graph, Argument x, Argument weight, Argument axis, Argument eps) {
  const Symbol a = floats(graph, x);
  return scaled(graph, Rows{graph, "rms_norm", a, axis}.over_root_mean_square(a, eps), weight);
}

Term group_norm(Graph& graph, Argument x, Argument groups, Argument weight, Argument bias, Argument eps) {
  const Symbol a = floats(graph, x);
  const Lengths shape = shape_with_channels(graph, x);
  const std::int64_t count = groups.integer();
  if (count < 1 || !graph.require_equal(shape[1] / count * count, shape[1])) {
    fail(errors::kWrongShape, "group_norm cannot cut the channels of {} into {} equal groups", describe_shape(shape),
         count);
  }
  const Length width = shape[1] / count * product_of(Lengths{shape.begin() + 2, shape.end()});
  const Symbol grouped = a.like(add_reshape(graph, a.value(), {shape[0], count, width}));
  const Symbol standardised = Rows{graph, "group_norm", grouped, {-1}}.standardised(eps);
  return scaled_and_shifted_by_channel(graph, a.like(add_reshape(graph, standardised.value(), shape)), weight, bias);
}

Term batch_norm(Graph& graph, Argument x, Argument mean, Argument variance, Argument weight, Argument bias,
                Argument eps) {
  const Symbol a = floats(graph, x);
  const Lengths shape = shape_with_channels(graph, x);
  if (mean.is_none() != variance.is_none()) {
    fail(errors::kWrongShape, "batch_norm takes both mean= and variance=, or neither to use the batch's own");
  }
  if (mean.is_none()) {
    std::vector<std::int64_t> others{0};
    for (std::int64_t axis = 2; axis < std::ssize(shape); ++axis) others.push_back(axis);
    return scaled_and_shifted_by_channel(graph, Rows{graph, "batch_norm", a, others}.standardised(eps), weight, bias);
  }
  const Symbol centred = a - for_each_channel(graph, mean, shape);
  const Symbol scale = apply(Op::kRsqrt, for_each_channel(graph, variance, shape) + eps);
  return scaled_and_shifted_by_channel(graph, centred * scale, weight, bias);
}

Term normalize(Graph& graph, Argument x, Argument axis, Argument eps) {
  const Symbol a = floats(graph, x);
  const Symbol norm = apply(Op::kSqrt, Rows{graph, "normalize", a, axis}.sum(apply(Op::kSquare, a)));
  return a / apply(Op::kMaximum, norm, Symbol{eps});
}

}  // namespace warpsmith::ops::rules
