// The order of each formula is part of the numeric contract. docs/reference/operations.md shows it, from the rows'
// summaries.
#include <numbers>

#include "ops/graph/rules/notation.h"
#include "ops/graph/rules/rules.h"

namespace warpsmith::ops::rules {
namespace {

// Unlike log(1 + exp(x)), this does not overflow.
Symbol softplus_of(Symbol x) {
  const Symbol tail = apply(Op::kLog1p, apply(Op::kExp, -apply(Op::kAbs, x)));
  return apply(Op::kMaximum, x, 0) + tail;
}

Symbol ramp_to_six(Symbol x) { return apply(Op::kClip, x + 3, 0, 6); }

}  // namespace

Term relu(Graph& /*graph*/, Argument x) { return apply(Op::kMaximum, x, 0); }

Term leaky_relu(Graph& graph, Argument x, Argument negative_slope) {
  const Symbol a = floats(graph, x);
  const Symbol below = a * negative_slope;
  return apply(Op::kWhere, apply(Op::kGreater, a, 0), a, below);
}

Term elu(Graph& graph, Argument x, Argument alpha) {
  const Symbol a = floats(graph, x);
  const Symbol below = apply(Op::kExpm1, a) * alpha;
  return apply(Op::kWhere, apply(Op::kGreater, a, 0), a, below);
}

Term gelu(Graph& graph, Argument x) {
  const Symbol a = floats(graph, x);
  const Symbol half = 0.5 * a;
  return half * (1 + apply(Op::kErf, (std::numbers::sqrt2 / 2) * a));
}

Term gelu_tanh(Graph& graph, Argument x) {
  constexpr double kRootOfTwoOverPi = 0.7978845608028654;
  const Symbol a = floats(graph, x);
  const Symbol half = 0.5 * a;
  return half * (1 + apply(Op::kTanh, kRootOfTwoOverPi * (a + 0.044715 * (a * a * a))));
}

Term silu(Graph& graph, Argument x) {
  const Symbol a = floats(graph, x);
  return a / (1 + apply(Op::kExp, -a));
}

Term softplus(Graph& graph, Argument x) { return softplus_of(floats(graph, x)); }
Term log_sigmoid(Graph& graph, Argument x) { return -softplus_of(-floats(graph, x)); }

Term mish(Graph& graph, Argument x) {
  const Symbol a = floats(graph, x);
  return a * apply(Op::kTanh, softplus_of(a));
}

Term hardsigmoid(Graph& graph, Argument x) { return ramp_to_six(floats(graph, x)) / 6; }

Term hardswish(Graph& graph, Argument x) {
  const Symbol a = floats(graph, x);
  return a * ramp_to_six(a) / 6;
}

}  // namespace warpsmith::ops::rules
