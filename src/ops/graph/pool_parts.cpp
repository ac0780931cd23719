#include "ops/graph/pool_parts.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "numeric/sliding.h"
#include "ops/graph/calls.h"
#include "ops/graph/compositions.h"
#include "ops/graph/errors.h"
#include "ops/graph/operations.h"

namespace warpsmith::ops {

PooledShape::PooledShape(const Graph& graph, std::string_view function, ValueId x, std::size_t axes) {
  const Lengths& shape = graph[x].shape;
  if (axes < 1 || axes > std::min<std::size_t>(numeric::kMostSlidingAxes, shape.size())) {
    fail(errors::kWrongShape, "{} cannot pool {} axes of {}; give a tuple with a number for each of its last 1 to 3",
         function, axes, describe_value(graph[x]));
  }
  planes.assign(shape.begin(), shape.end() - static_cast<std::ptrdiff_t>(axes));
  lengths.assign(shape.end() - static_cast<std::ptrdiff_t>(axes), shape.end());
}

void require_floats_to_pool(const Graph& graph, std::string_view function, ValueId x) {
  if (is_float(graph[x].type)) return;
  fail(errors::kWrongType, "{} takes floats, not {}; cast with f32(...) or f64(...)", function, name_of(graph[x].type));
}

ValueId as_pool_call(Graph& graph, const numeric::Pool& pool, std::size_t axes, ValueId x, ValueId written_out) {
  if (!is_float(graph[x].type)) return written_out;
  const CallResult result{graph[written_out].storage, graph[written_out].shape};
  return add_call(graph, pool, Axes{(1U << axes) - 1}, {x, written_out}, {result})[0];
}

ValueId counting(Graph& graph, const Length& count, std::size_t after) {
  Lengths shape(after + 1, 1);
  shape[0] = count;
  return add_reshape(graph, add_iota(graph, count, DType::kI64), std::move(shape));
}

ValueId in_equal_runs(Graph& graph, ValueId x, std::size_t axis, const Length& runs, const Length& length) {
  std::vector<Subscript> subscripts(axis + 1);
  subscripts[axis].stop = runs * length;
  return add_split_axis(graph, add_slice(graph, x, subscripts), axis, runs, length);
}

ValueId reduced_away(Graph& graph, Reduction reduction, ValueId x, std::int64_t axis) {
  Lengths shape = graph[x].shape;
  shape.erase(shape.end() + axis);
  return add_reshape(graph, add_reduction(graph, reduction, x, {&axis, 1}), std::move(shape));
}

}  // namespace warpsmith::ops
