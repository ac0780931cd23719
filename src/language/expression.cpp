#include "language/expression.h"

#include <algorithm>

#include "core/fail.h"
#include "language/errors.h"
#include "language/vocabulary.h"

namespace warpsmith {

struct Expr::Node {
  Head head;
  std::vector<Expr> operands;
  TextPosition position;
  int depth;
};

Expr::Expr(Head head, std::vector<Expr> operands, TextPosition position) {
  require_operand_count(head, operands.size());
  int depth = 1;
  for (const Expr& operand : operands) depth = std::max(depth, operand.node_->depth + 1);
  if (depth > kMaxDepth) {
    fail(errors::kTooDeep, "this expression is more than {} operations deep; name a part of it with 'let'", kMaxDepth);
  }
  node_ = std::make_shared<const Node>(Node{std::move(head), std::move(operands), position, depth});
}

const Expr::Head& Expr::head() const { return node_->head; }
std::span<const Expr> Expr::operands() const { return node_->operands; }
TextPosition Expr::position() const { return node_->position; }

}  // namespace warpsmith
