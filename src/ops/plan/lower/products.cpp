#include "ops/plan/lower/products.h"

#include <utility>
#include <vector>

#include "ops/graph/compositions.h"
#include "ops/graph/operations.h"

namespace warpsmith::ops {
namespace {

constexpr std::int64_t kLeastCutDepth = 16 * kProductBlock;

// A CPU's thread takes runs together by itself, so a cut only serves to share them. Small work needs no sharing, and a
// batch can be shared as it is.
bool helps_threads(const Value& product, const Length& depth) {
  constexpr std::int64_t kLeastSharedProducts = 1 << 17;
  constexpr std::int64_t kMostMatrices = 16;
  const auto batch_axes = std::max<std::ptrdiff_t>(std::ssize(product.shape) - 2, 0);
  return product_of({product.shape.begin(), product.shape.begin() + batch_axes}).is_at_most(kMostMatrices) &&
         (Length{kLeastSharedProducts} / product_of(product.shape)).is_at_most(depth);
}

bool is_worth_cutting(const Graph& graph, const Value& product, const LoopLimits& limits) {
  constexpr std::int64_t kDepthPerLine = 64;  // A wider product has enough to share out without this.
  constexpr std::int64_t kMostKeptSums = 1 << 28;
  const Lengths& left = graph[product.operands[0]].shape;
  const Lengths& right = graph[product.operands[1]].shape;
  const Length& depth = left.back();
  if (product.as<kind::Matmul>().is_one_chain || !depth.is_known() || depth.is_at_most(kLeastCutDepth - 1))
    return false;
  const Length results = product_of(product.shape);
  return product.shape.size() < kMaxRank && results.is_at_most(limits.few_products) && !results.equals(0) &&
         (left.end()[-2] * kDepthPerLine).is_at_most(depth) && (right.back() * kDepthPerLine).is_at_most(depth) &&
         (depth / kProductBlock).is_at_most(Length{kMostKeptSums} / results) &&
         (limits.runs_in_blocks || helps_threads(product, depth));
}

// `k` is the axis of an operand to cut, counting from the end.
ValueId range_of_k(Graph& graph, ValueId operand, int k, Subscript range) {
  std::vector<Subscript> subscripts(axis_of(graph, operand, k));
  subscripts.push_back(std::move(range));
  return add_slice(graph, operand, subscripts);
}

// That axis becomes two: the runs, and k within each.
ValueId in_runs(Graph& graph, ValueId operand, int k, const Length& runs) {
  const ValueId whole_runs = range_of_k(graph, operand, k, {.stop = runs * kProductBlock});
  return add_split_axis(graph, whole_runs, axis_of(graph, operand, k), runs, kProductBlock);
}

// The runs lie along the last axis but one. A run's product is its chain added to +0. That can change only the sign of
// a zero, which no total keeps. Adding the runs in order is a chain too, since fma(1, x, total) is x + total.
ValueId sum_of_runs(Graph& graph, ValueId terms) {
  const DType type = graph[terms].type;
  Lengths shape = graph[terms].shape;
  const ValueId one = add_apply(graph, cast_to(type), {add_constant(graph, Scalar::of(1))});
  const ValueId ones = add_broadcast_to(graph, one, {1, std::exchange(shape.end()[-2], 1)});
  return graph.add({kind::Matmul{.is_one_chain = true}, type, type, std::move(shape), {ones, terms}});
}

}  // namespace

ValueId lower_matmul(Graph& graph, Value value, const LoopLimits& limits) {
  if (!is_worth_cutting(graph, value, limits)) return graph.add(std::move(value));
  const ValueId a = value.operands[0];
  const ValueId b = value.operands[1];
  const Length depth = graph[a].shape.back();
  const Length runs = depth / kProductBlock;

  const ValueId left = add_transpose(graph, in_runs(graph, a, -1, runs), -2, -3);
  const ValueId by_run = add_matmul(graph, left, in_runs(graph, b, -2, runs));  // [..., runs, m, n]
  const ValueId total = add_reshape(graph, sum_of_runs(graph, add_transpose(graph, by_run, -2, -3)), value.shape);
  if (depth.equals(runs * kProductBlock)) return total;

  const Subscript rest{.start = runs * kProductBlock};
  const ValueId left_rest = range_of_k(graph, a, -1, rest);
  value.operands = {left_rest, range_of_k(graph, b, -2, rest)};
  return add_apply(graph, Op::kAdd, {total, graph.add(std::move(value))});
}

ValueId lower_convolution(Graph& graph, Value value, const LoopLimits& limits) {
  constexpr std::int64_t kMostKeptSums = 1 << 26;
  auto& how = std::get<kind::Convolution>(value.kind);
  if (!limits.runs_in_blocks || how.rounds_products || how.by_runs) return graph.add(std::move(value));
  const Lengths& weight = graph[value.operands[1]].shape;
  const Length depth = product_of({weight.begin() + 1, weight.end()});
  const Length runs = (depth + (kProductBlock - 1)) / kProductBlock;
  const Length results = product_of(value.shape);
  how.by_runs = depth.is_known() && !depth.is_at_most(kLeastCutDepth - 1) && results.is_at_most(limits.few_products) &&
                !results.equals(0) && runs.is_at_most(Length{kMostKeptSums} / results);
  if (!how.by_runs) return graph.add(std::move(value));
  const Lengths shape = value.shape;
  value.shape[1] = runs * shape[1];
  const Lengths by_run{shape[0], runs, product_of({shape.begin() + 1, shape.end()})};
  return add_reshape(graph, sum_of_runs(graph, add_reshape(graph, graph.add(std::move(value)), by_run)), shape);
}

}  // namespace warpsmith::ops
