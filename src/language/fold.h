// The one traversal of an expression. Analysis, and the graph that is evaluated and lowered, are folds.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "language/expression.h"

namespace warpsmith {
namespace detail {

template <typename Value, typename Combine>
struct Folder {
  Combine& combine;
  std::vector<Value> stack;
  std::unordered_map<const void*, Value> shared;

  void push(const Expr& expression) {
    const void* identity = expression.operands().empty() ? nullptr : expression.shared_identity();
    if (const auto seen = shared.find(identity); seen != shared.end()) {
      stack.push_back(seen->second);
      return;
    }
    const std::size_t first = stack.size();
    for (const Expr& operand : expression.operands()) push(operand);
    Value value = combine(expression, std::span<const Value>{stack}.subspan(first));
    stack.erase(stack.begin() + first, stack.end());
    if (identity != nullptr) shared.emplace(identity, value);
    stack.push_back(std::move(value));
  }
};

}  // namespace detail

// Gives `combine(expression, values of its operands)`, from the leaves up and from left to right.
// A shared operation is combined once, so the time is linear even where the written-out tree is exponential.
template <typename Value, typename Combine>
Value fold(const Expr& expression, Combine combine) {
  detail::Folder<Value, Combine> folder{combine};
  folder.stack.reserve(8);
  folder.push(expression);
  return std::move(folder.stack.back());
}

}  // namespace warpsmith
