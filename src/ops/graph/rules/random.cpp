// Random values, as elementwise work on Philox's words. docs/reference/numerics.md defines them.
#include <numbers>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "ops/graph/calls.h"
#include "ops/graph/compositions.h"
#include "ops/graph/errors.h"
#include "ops/graph/rules/notation.h"
#include "ops/graph/rules/rules.h"

namespace warpsmith::ops::rules {
namespace {

// Its functions give the first `count` values of each stream, along a last axis.
class Streams {
 public:
  Streams(Graph& graph, const Argument& seed, const Argument& draw) : graph_{graph}, terms_{seed.terms()} {
    for (const Argument& number : {seed, draw}) {
      const ValueId given = number.value(DType::kU64);
      if (!is_integer(graph[given].type)) {
        fail(errors::kWrongType, "{} must be an integer, not {}; cast with u64(...)", number.what(),
             name_of(graph[given].type));
      }
      numbers_.push_back(add_cast(graph, given, DType::kU64));
    }
    const std::optional<Lengths> shape = broadcast_shapes(graph, graph[numbers_[0]].shape, graph[numbers_[1]].shape);
    if (!shape) {
      fail(errors::kWrongShape, "{} is {}, which does not broadcast with the draw, {}", seed.what(),
           describe_value(graph[numbers_[0]]), describe_value(graph[numbers_[1]]));
    }
    shape_ = *shape;
    for (ValueId& number : numbers_) number = shaped(add_broadcast_to(graph, number, shape_), {1});
  }

  ValueId shaped(ValueId x, const Lengths& each_stream) const {
    return add_reshape(graph_, x, followed_by(each_stream));
  }

  Symbol words(const Length& count) const {
    const Axes last = only_axis(shape_.size() + 1, shape_.size());
    return {terms_, add_call(graph_, numeric::Philox{}, last, numbers_, {{DType::kU32, followed_by({count})}})[0]};
  }

  Symbol uniforms(const Length& count, DType type) const {
    if (type == DType::kF32) return top_bits(words(count), 24, Op::kToF32) * 0x1p-24;
    const auto [first, second] = pairs_of(words(2 * count), count);
    const Symbol leading = top_bits(first, 27, Op::kToF64) * 0x1p-27;
    return leading + top_bits(second, 26, Op::kToF64) * 0x1p-53;
  }

  // Box and Muller's transform.
  Symbol normals(const Length& count, DType type) const {
    const Length pairs = (count + 1) / 2;
    const auto [first, second] = pairs_of(uniforms(2 * pairs, type), pairs);
    const Symbol radius = apply(Op::kSqrt, -2 * apply(Op::kLog, 1 - first));
    const Symbol angle = 2 * std::numbers::pi * second;
    const ValueId both =
        add_stack(graph_, {(radius * apply(Op::kCos, angle)).value(), (radius * apply(Op::kSin, angle)).value()}, -1);
    std::vector<Subscript> wanted(shape_.size());
    wanted.push_back({.stop = count});
    return {terms_, add_slice(graph_, shaped(both, {2 * pairs}), wanted)};
  }

 private:
  // They fit an i32, whose conversion is the cheapest.
  static Symbol top_bits(Symbol word, int count, Op cast) {
    return apply(cast, apply(Op::kToI32, apply(Op::kShiftRight, word, 32 - count)));
  }

  std::pair<Symbol, Symbol> pairs_of(Symbol stream, const Length& pairs) const {
    const auto member = [&](int which) {
      std::vector<Subscript> subscripts(shape_.size() + 1);
      subscripts.push_back({.start = which, .is_index = true});
      return stream.like(add_slice(graph_, shaped(stream.value(), {pairs, 2}), subscripts));
    };
    return {member(0), member(1)};
  }

  Lengths followed_by(const Lengths& each_stream) const {
    Lengths whole = shape_;
    whole.insert(whole.end(), each_stream.begin(), each_stream.end());
    return whole;
  }

  Graph& graph_;
  Terms& terms_;
  std::vector<ValueId> numbers_;  // The seeds and the draws.
  Lengths shape_;
};

Lengths shape_of_each_stream(Graph& graph, const Argument& shape) {
  Lengths lengths = shape.lengths();
  for (const Length& length : lengths) {
    if (!graph.require_at_most(0, length)) fail(errors::kBadLength, "{} has a negative length", shape.what());
  }
  return lengths;
}

DType float_type(const Argument& dtype) {
  const DType type = dtype.dtype();
  if (type != DType::kF32 && type != DType::kF64) {
    fail(errors::kWrongType, "{} must be f32 or f64, not {}", dtype.what(), name_of(type));
  }
  return type;
}

}  // namespace

Term random_bits(Graph& graph, Argument seed, Argument shape, Argument draw) {
  const Streams streams{graph, seed, draw};
  const Lengths lengths = shape_of_each_stream(graph, shape);
  return streams.shaped(streams.words(product_of(lengths)).value(), lengths);
}

Term random_uniform(Graph& graph, Argument seed, Argument shape, Argument draw, Argument dtype) {
  const Streams streams{graph, seed, draw};
  const Lengths lengths = shape_of_each_stream(graph, shape);
  return streams.shaped(streams.uniforms(product_of(lengths), float_type(dtype)).value(), lengths);
}

Term random_normal(Graph& graph, Argument seed, Argument shape, Argument draw, Argument dtype) {
  const Streams streams{graph, seed, draw};
  const Lengths lengths = shape_of_each_stream(graph, shape);
  return streams.shaped(streams.normals(product_of(lengths), float_type(dtype)).value(), lengths);
}

}  // namespace warpsmith::ops::rules
