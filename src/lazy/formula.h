// What one operation on arrays computes: an expression of the language, in which placeholders stand for the arrays.
// It has no types, so one formula serves every call of an operation.
#pragma once

#include <span>
#include <string>

#include "language/expression.h"
#include "lazy/counted.h"

namespace warpsmith::lazy {

class Formula : public Counted<Formula> {
 public:
  // Work is counted as Cost::cpu is. From this much, to store a value is cheaper than to compute it again.
  static constexpr int kWorthStoring = 64;

  static Expr placeholder(std::size_t operand);

  // Throws if the tree reads any other name.
  explicit Formula(Expr tree);

  Expr on(std::span<const Expr> operands) const;

  // Two formulas with one key mean the same.
  const std::string& key() const { return key_; }

  std::size_t operand_count() const { return operand_count_; }
  int work() const { return work_; }

  // In the place of its first operand, it costs only the elements that it touches.
  bool is_scatter() const;

  // Each element comes from the same element of each operand, as broadcasting gives it.
  bool is_elementwise() const { return is_elementwise_; }

  // It is `compress` of its first operand by its second.
  bool is_compress() const;

 private:
  void note(const Expr::Head& head);

  Expr tree_;
  std::string key_;
  std::size_t operand_count_ = 0;
  int work_ = 0;
  bool is_elementwise_ = true;
};

using FormulaPtr = Ref<const Formula>;

}  // namespace warpsmith::lazy
