#include "language/functions.h"

#include "language/vocabulary.h"

namespace warpsmith::expr {
namespace {

// `operands` starts with the tensor that is sliced.
std::vector<Expr> with_bounds(std::vector<Expr> operands, const std::vector<Range>& ranges, TextPosition position) {
  for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
    const auto& [start, stop] = ranges[axis];
    operands.push_back(start.value_or(0));
    operands.push_back(stop ? *stop : Expr{TensorOp::kLength, {operands.front(), axis}, position});
  }
  return operands;
}

}  // namespace

Expr relu2(const Expr& x) { return call_function("relu2", {x}); }
Expr relu2_backward(const Expr& x, const Expr& dy) { return call_function("relu2_backward", {x, dy}); }

Expr slice(const Expr& x, const std::vector<Range>& ranges, TextPosition position) {
  return {TensorOp::kSlice, with_bounds({x}, ranges, position), position};
}

Expr reshape(const Expr& x, std::vector<Expr> lengths) {
  lengths.insert(lengths.begin(), x);
  return {TensorOp::kReshape, std::move(lengths)};
}

Assignment assign_slice(std::string target, const std::vector<Range>& ranges, const Expr& value,
                        TextPosition position) {
  const Expr before{target, {}, position};
  const Expr after{TensorOp::kUpdate, with_bounds({before, value}, ranges, position), position};
  return {.target = std::move(target), .value = after, .position = position};
}

}  // namespace warpsmith::expr
