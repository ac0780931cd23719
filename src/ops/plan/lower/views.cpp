#include "ops/plan/lower/views.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ops/graph/compositions.h"
#include "ops/graph/operations.h"

namespace warpsmith::ops {
namespace {

bool transposes_matrices(const Value& value) {
  return value.is<kind::Permute>() && value.as<kind::Permute>().axes == std::vector<std::size_t>{0, 2, 1};
}

// The lengths that were joined into the first of an operand's three axes.
std::optional<Lengths> joined_batch(const Graph& graph, ValueId id) {
  while (transposes_matrices(graph[id])) id = graph[id].operands[0];
  if (!graph[id].is<kind::Reshape>()) return std::nullopt;
  const Lengths& joined = graph[id].shape;
  const Value& source = graph[graph[id].operands[0]];
  if (!source.is<kind::Permute, kind::Slice, kind::Broadcast>() || source.shape.size() <= 3) return std::nullopt;
  Lengths batch{source.shape.begin(), source.shape.end() - 2};
  const bool joins_only_batch = product_of(batch).has_formula_of(joined[0]) &&
                                joined[1].has_formula_of(source.shape.end()[-2]) &&
                                joined[2].has_formula_of(source.shape.back());
  return joins_only_batch ? std::optional{std::move(batch)} : std::nullopt;
}

Lengths with_matrix_of(Lengths batch, const Lengths& shape) {
  batch.insert(batch.end(), shape.end() - 2, shape.end());
  return batch;
}

ValueId with_batch(Graph& graph, ValueId id, const Lengths& batch) {
  bool is_transposed = false;
  for (; transposes_matrices(graph[id]); id = graph[id].operands[0]) is_transposed = !is_transposed;
  id = add_reshaped(graph, id, with_matrix_of(batch, graph[id].shape));
  return is_transposed ? add_transpose(graph, id, -2, -1) : id;
}

}  // namespace

ValueId add_reshaped(Graph& graph, ValueId x, Lengths shape) {
  if (graph[x].is<kind::Reshape>()) x = graph[x].operands[0];
  if (std::ranges::equal(graph[x].shape, shape, &Length::has_formula_of)) return x;
  return graph.add({kind::Reshape{}, graph[x].type, graph[x].storage, std::move(shape), {x}});
}

std::optional<Value> with_batch_apart(Graph& graph, const Value& product) {
  const auto has_whole_batch = [&](ValueId id) {
    return graph[id].shape.size() == 3 && graph[id].shape[0].has_formula_of(product.shape[0]);
  };
  if (product.shape.size() != 3 || !std::ranges::all_of(product.operands, has_whole_batch)) return std::nullopt;
  std::optional<Lengths> batch = joined_batch(graph, product.operands[1]);
  if (!batch) batch = joined_batch(graph, product.operands[0]);
  if (!batch) return std::nullopt;
  Value apart = product;
  apart.shape = with_matrix_of(*batch, product.shape);
  for (ValueId& operand : apart.operands) operand = with_batch(graph, operand, *batch);
  return apart;
}

ValueId scaled_before_views(Graph& graph, ValueId id) {
  const Value& given = graph[id];
  if (!given.is<kind::Apply>() || given.as<kind::Apply>().op != Op::kMultiply) return id;
  if (!graph[given.operands[1]].shape.empty()) return id;
  std::vector<ValueId> views;
  ValueId x = given.operands[0];
  for (; graph[x].is<kind::Permute, kind::Reshape>(); x = graph[x].operands[0]) views.push_back(x);
  if (views.empty() || !graph[x].is<kind::Apply, kind::Matmul>()) return id;

  Value scaled = given;
  scaled.operands[0] = x;
  scaled.shape = graph[x].shape;
  x = graph.add(std::move(scaled));
  for (auto view = views.rbegin(); view != views.rend(); ++view)
    x = graph.add({graph[*view].kind, graph[x].type, graph[x].storage, graph[*view].shape, {x}});
  return x;
}

}  // namespace warpsmith::ops
