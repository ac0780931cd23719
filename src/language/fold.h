// The one traversal of an expression. Analysis, and the graph that is evaluated and lowered, are folds.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "language/expression.h"

namespace warpsmith {

// Gives `combine(expression, values of its operands)`, from the leaves up and from left to right.
// A shared operation is combined once, so the time is linear even where the written-out tree is exponential.
// It does not recurse, since the caller's thread may have a small stack.
template <typename Value, typename Combine>
Value fold(const Expr& root, Combine combine) {
  struct Visit {
    const Expr* expression;
    const void* identity;
    std::size_t operands_done = 0;
  };
  std::vector<Visit> path;
  std::vector<Value> values;
  std::unordered_map<const void*, Value> shared;
  path.reserve(32);
  values.reserve(16);
  for (path.push_back({&root, nullptr}); !path.empty();) {
    Visit& visit = path.back();
    const std::span<const Expr> operands = visit.expression->operands();
    if (visit.operands_done < operands.size()) {
      const Expr& operand = operands[visit.operands_done++];
      const void* identity = operand.operands().empty() ? nullptr : operand.shared_identity();
      const auto seen = identity == nullptr ? shared.end() : shared.find(identity);
      seen != shared.end() ? values.push_back(seen->second) : path.push_back({&operand, identity});
      continue;
    }
    Value value = combine(*visit.expression, std::span<const Value>{values}.last(operands.size()));
    values.erase(values.end() - std::ssize(operands), values.end());
    if (visit.identity != nullptr) shared.emplace(visit.identity, value);
    values.push_back(std::move(value));
    path.pop_back();
  }
  return std::move(values.back());
}

}  // namespace warpsmith
