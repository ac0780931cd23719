// A value is a function of an index. An Index says which element of a value each point of a loop wants, and a view
// turns the index of its result into the index of its operand, so that nothing is stored in between.
//
// Every coordinate is affine in the loop's axes. A reshape that would need a division asks for an axis to be split
// instead, which keeps every access on the vector path.
#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "ops/graph/value.h"
#include "ops/plan/view.h"

namespace warpsmith::ops {

// `offset + sum(point[axis] * steps[axis])`, at a point of the loop.
struct Affine {
  Length offset;
  Lengths steps;

  void add(const Affine& other, const Length& times);
  bool operator==(const Affine& other) const;

  // The least and the greatest value over these extents. Nothing unless the steps are fixed.
  std::optional<std::pair<Length, Length>> range(const Lengths& extents) const;
};

// Holds where `0 <= position < limit`.
struct Condition {
  Affine position;
  Length limit;

  bool operator==(const Condition& other) const {
    return position == other.position && limit.has_formula_of(other.limit);
  }
};

// Why an index cannot be given in another shape.
struct Misfit {
  // Making two axes of this one, with the extent `inner` for the second, would help.
  struct Split {
    std::size_t axis;
    Length inner;
  };
  std::optional<Split> split;
};

class Index {
 public:
  // Each point wants its own element of a value that is broadcast to `extents`. Those outlive the index.
  Index(const Lengths& extents, const Lengths& shape);

  const Lengths& shape() const { return shape_; }
  const Affine& coordinate(std::size_t axis) const { return coordinates_[axis]; }

  // Where one of these fails, no element is wanted, and the coordinates may be out of range.
  const std::vector<Condition>& mask() const { return mask_; }

  // The index into the operand of each kind of value, from the index into its result.
  Index before_broadcast(const Lengths& operand) const;
  Index before_slice(const kind::Slice& slice, const Lengths& operand) const;
  Index before_permute(const kind::Permute& permute) const;
  Index before_concat(std::size_t axis, const Length& start, const Length& length) const;
  Index within_piece(std::size_t axis, const Length& start, const Length& length) const;  // It adds no condition.
  Index along(Axes axes) const;

  Index after_permute(const kind::Permute& permute) const;
  std::variant<Index, Misfit> reshaped(const Lengths& wanted) const;

  // The wanted elements of a view that has this shape, as a view with the loop's extents.
  View locate(const View& view) const;

  bool operator==(const Index& other) const;
  std::size_t hash() const;

 private:
  struct Division {
    Affine quotient;
    Affine remainder;
  };

  Affine zero() const { return {0, Lengths(extents_->size())}; }
  // The first element of this shape.
  Index(const Lengths* extents, const Lengths& shape, std::vector<Condition> mask);
  Index with_shape(const Lengths& shape) const { return {extents_, shape, mask_}; }

  std::variant<Division, Misfit> divide(const Affine& dividend, const Length& divisor) const;

  const Lengths* extents_;
  Lengths shape_;
  std::vector<Affine> coordinates_;
  std::vector<Condition> mask_;
};

}  // namespace warpsmith::ops
