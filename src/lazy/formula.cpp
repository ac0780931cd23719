#include "lazy/formula.h"

#include <algorithm>
#include <charconv>

#include "core/fail.h"
#include "core/lru_cache.h"
#include "language/arguments.h"
#include "language/errors.h"
#include "language/fold.h"
#include "numeric/properties.h"
#include "numeric/scalar.h"

namespace warpsmith::lazy {
namespace {

// No name of a user's starts with this.
constexpr char kPlaceholderSign = '$';

std::size_t operand_named(const std::string& name) {
  if (!name.starts_with(kPlaceholderSign))
    fail(errors::kNotOfThisGraph, "the name '{}' has no value, so it cannot be combined with an array", name);
  std::size_t operand = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), operand);
  return operand;
}

bool only_moves(TensorOp op) {
#define WS_TENSOR_FUNCTION(Name, ...) || op == TensorOp::k##Name
  return op == TensorOp::kSlice || is_punctuation(op) WARPSMITH_VIEWS WARPSMITH_BITS;
#undef WS_TENSOR_FUNCTION
}

}  // namespace

Expr Formula::placeholder(std::size_t operand) { return {kPlaceholderSign + std::to_string(operand), {}}; }

Formula::Formula(Expr tree) : tree_{std::move(tree)} {
  require_value(tree_);
  std::uint32_t parts = 0;
  fold<std::uint32_t>(tree_, [&](const Expr& part, std::span<const std::uint32_t> operands) {
    note(part.head());
    // An operation on elements always has the same count of operands.
    if (std::holds_alternative<TensorOp>(part.head())) append_bytes(key_, static_cast<std::uint32_t>(operands.size()));
    for (const std::uint32_t operand : operands) append_bytes(key_, operand);
    return parts++;
  });
  key_.push_back(static_cast<char>(std::variant_size_v<Expr::Head>));
}

void Formula::note(const Expr::Head& head) {
  key_.push_back(static_cast<char>(head.index()));
  if (const auto* name = std::get_if<std::string>(&head)) {
    const std::size_t operand = operand_named(*name);
    operand_count_ = std::max(operand_count_, operand + 1);
    append_bytes(key_, static_cast<std::uint32_t>(operand));
  } else if (const auto* number = std::get_if<Number>(&head)) {
    append_bytes(key_, number->is_integer(), number->as(DType::kF64).value().bits, number->as(DType::kF32).value().bits,
                 static_cast<std::uint64_t>(number->exact().value_or(0)));
  } else if (const auto* op = std::get_if<Op>(&head)) {
    append_bytes(key_, *op);
    work_ += properties_of(*op).cost.cpu;
  } else {
    append_bytes(key_, std::get<TensorOp>(head));
    is_elementwise_ = false;
    work_ += only_moves(std::get<TensorOp>(head)) ? 0 : kWorthStoring;
  }
  work_ = std::min(work_, kWorthStoring);
}

Expr Formula::on(std::span<const Expr> operands) const {
  WS_CHECK(operands.size() >= operand_count_);
  return fold<Expr>(tree_, [&](const Expr& part, std::span<const Expr> parts) {
    if (const auto* name = std::get_if<std::string>(&part.head())) return operands[operand_named(*name)];
    return parts.empty() ? part : Expr{part.head(), {parts.begin(), parts.end()}};
  });
}

bool Formula::is_scatter() const {
  using enum TensorOp;
  return tree_.is(kScatter) || tree_.is(kScatterAdd) || tree_.is(kScatterMax) || tree_.is(kScatterMin);
}

bool Formula::is_compress() const {
  const auto is_operand = [&](std::size_t place) {
    const auto* name = std::get_if<std::string>(&tree_.operands()[place].head());
    return name != nullptr && operand_named(*name) == place;
  };
  return tree_.is(TensorOp::kCompress) && is_operand(0) && is_operand(1);
}

}  // namespace warpsmith::lazy
