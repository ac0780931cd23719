#include "language/expression.h"

#include <algorithm>
#include <iterator>

#include "core/fail.h"
#include "language/arguments.h"
#include "language/errors.h"
#include "language/recording.h"

namespace warpsmith {
namespace {

bool is_punctuation_head(const Expr::Head& head) {
  const auto* op = std::get_if<TensorOp>(&head);
  return op != nullptr && is_punctuation(*op);
}

void require_typed(const Expr& expression) {
  if (expression.is_typed() && !expression.is_punctuation()) return;
  fail(errors::kNotOfThisGraph, "this expression has no type or shape until it runs; build it from a Graph's inputs");
}

}  // namespace

struct Expr::Node {
  Node(Head root, std::vector<Expr> parts, TextPosition at)
      : head{std::move(root)}, operands{std::move(parts)}, position{at} {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  // Left to itself, destruction would recurse as deep as the tree, which a small stack cannot take. So the outermost
  // destructor on a thread collects the operands of those within it, and lets them go one at a time.
  ~Node() {
    if (operands.empty()) return;
    thread_local std::vector<Expr>* pending = nullptr;
    if (pending != nullptr) {
      std::ranges::move(operands, std::back_inserter(*pending));
      return;
    }
    for (pending = &operands; !operands.empty();) {
      const Expr last = std::move(operands.back());
      operands.pop_back();
    }
    pending = nullptr;
  }

  Head head;
  std::vector<Expr> operands;
  TextPosition position;
  int depth = 0;
  detail::Recording::Handle handle{};
  std::shared_ptr<detail::Recording> recording;  // Null unless this is typed.
};

Expr::Expr(Head head, std::vector<Expr> operands, TextPosition position) {
  require_operands(head, operands);
  auto node = std::make_shared<Node>(std::move(head), std::move(operands), position);
  for (const Expr& operand : node->operands) {
    node->depth = std::max(node->depth, operand.node_->depth);
    if (!node->recording) node->recording = operand.node_->recording;
  }
  if (!is_punctuation_head(node->head)) ++node->depth;
  if (node->recording) node->handle = node->recording->record(node->head, node->operands);
  node_ = std::move(node);
}

const Expr::Head& Expr::head() const { return node_->head; }
std::span<const Expr> Expr::operands() const { return node_->operands; }
TextPosition Expr::position() const { return node_->position; }
int Expr::depth() const { return node_->depth; }

bool Expr::is(TensorOp op) const {
  const auto* root = std::get_if<TensorOp>(&node_->head);
  return root != nullptr && *root == op;
}

bool Expr::is_punctuation() const { return is_punctuation_head(node_->head); }
bool Expr::is_typed() const { return node_->recording != nullptr; }

DType Expr::dtype() const {
  require_typed(*this);
  return node_->recording->dtype(node_->handle);
}

std::vector<AxisLength> Expr::shape() const {
  require_typed(*this);
  return node_->recording->shape(node_->handle);
}

Expr type_argument(DType type) { return {TensorOp::kType, {Expr{static_cast<int>(type)}}}; }

DType type_in(const Expr& operand) {
  const auto* number = std::get_if<Number>(&operand.head());
  const std::int64_t index = number != nullptr ? number->whole().value_or(-1) : -1;
  if (index < 0 || index > static_cast<int>(DType::kU64)) fail(errors::kUnknownType, "make a type with type_argument");
  return static_cast<DType>(index);
}

Expr detail::Recording::typed_name(std::string name, Handle value) {
  auto node = std::make_shared<Expr::Node>(std::move(name), std::vector<Expr>{}, TextPosition{});
  node->depth = 1;
  node->handle = value;
  node->recording = shared_from_this();
  return Expr{std::move(node)};
}

std::optional<detail::Recording::Handle> detail::Recording::handle_of(const Expr& expression) const {
  const Expr::Node& node = *expression.node_;
  if (!node.recording) return std::nullopt;
  if (node.recording.get() != this) {
    fail(errors::kNotOfThisGraph, "this value belongs to another graph; make it an output there, and an input here");
  }
  return node.handle;
}

}  // namespace warpsmith
