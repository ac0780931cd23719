#include "ops/plan/index.h"

#include <algorithm>
#include <utility>

namespace warpsmith::ops {
namespace {

// Nothing unless the division certainly leaves no remainder. The divisor is positive.
std::optional<Length> exact_quotient(const Length& dividend, const Length& divisor) {
  if (dividend.is(0)) return 0;
  const Length sign = dividend.is_at_most(-1) ? -1 : 1;
  const Length quotient = dividend * sign / divisor * sign;
  return (quotient * divisor).equals(dividend) ? std::optional{quotient} : std::nullopt;
}

}  // namespace

void Affine::add(const Affine& other, const Length& times) {
  if (times.is(0)) return;
  if (!other.offset.is(0)) offset = offset + other.offset * times;
  for (std::size_t axis = 0; axis < steps.size(); ++axis) {
    if (!other.steps[axis].is(0)) steps[axis] = steps[axis] + other.steps[axis] * times;
  }
}

bool Affine::operator==(const Affine& other) const {
  return offset.has_formula_of(other.offset) && std::ranges::equal(steps, other.steps, &Length::has_formula_of);
}

std::optional<std::pair<Length, Length>> Affine::range(const Lengths& extents) const {
  std::pair ends{offset, offset};
  for (std::size_t axis = 0; axis < steps.size(); ++axis) {
    if (!steps[axis].is_fixed()) return std::nullopt;
    Length& end = steps[axis].is_at_most(-1) ? ends.first : ends.second;
    end = end + steps[axis] * (extents[axis] - 1);
  }
  return ends;
}

Index::Index(const Lengths* extents, const Lengths& shape, std::vector<Condition> mask)
    : extents_{extents}, shape_{shape}, coordinates_(shape.size()), mask_{std::move(mask)} {
  for (Affine& coordinate : coordinates_) coordinate.steps.resize(extents->size());
}

Index::Index(const Lengths& extents, const Lengths& shape) : Index{&extents, shape, {}} {
  for (std::size_t back = 1; back <= std::min(shape.size(), extents.size()); ++back) {
    if (!is_repeated(shape.end()[-back], extents.end()[-back])) coordinates_.end()[-back].steps.end()[-back] = 1;
  }
}

Index Index::before_broadcast(const Lengths& operand) const {
  Index index = with_shape(operand);
  for (std::size_t back = 1; back <= std::min(operand.size(), shape_.size()); ++back) {
    if (!is_repeated(operand.end()[-back], shape_.end()[-back]))
      index.coordinates_.end()[-back] = coordinates_.end()[-back];
  }
  return index;
}

Index Index::before_slice(const kind::Slice& slice, const Lengths& operand) const {
  Index index = with_shape(operand);
  for (std::size_t axis = 0; axis < operand.size(); ++axis) {
    index.coordinates_[axis].offset = slice.starts[axis];
    index.coordinates_[axis].add(coordinates_[axis], slice.steps[axis]);
  }
  return index;
}

Index Index::before_permute(const kind::Permute& permute) const {
  Index index = *this;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    index.shape_[permute.axes[axis]] = shape_[axis];
    index.coordinates_[permute.axes[axis]] = coordinates_[axis];
  }
  return index;
}

Index Index::after_permute(const kind::Permute& permute) const {
  Index index = *this;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    index.shape_[axis] = shape_[permute.axes[axis]];
    index.coordinates_[axis] = coordinates_[permute.axes[axis]];
  }
  return index;
}

Index Index::before_concat(std::size_t axis, const Length& start, const Length& length) const {
  Index index = within_piece(axis, start, length);
  index.mask_.push_back({index.coordinates_[axis], length});
  return index;
}

Index Index::within_piece(std::size_t axis, const Length& start, const Length& length) const {
  Index index = *this;
  index.shape_[axis] = length;
  index.coordinates_[axis].offset = coordinates_[axis].offset - start;
  return index;
}

Index Index::along(Axes axes) const {
  Index index = with_shape(lengths_along(shape_, axes));
  auto coordinate = index.coordinates_.begin();
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (has_axis(axes, shape_.size(), axis)) *coordinate++ = coordinates_[axis];
  }
  return index;
}

// From the last axis back, old coordinates are gathered into an element number, and new ones are divided out of it.
std::variant<Index, Misfit> Index::reshaped(const Lengths& wanted) const {
  Index index = with_shape(wanted);
  const auto outermost =
      std::ranges::find_if_not(wanted, [](const Length& length) { return length.is(1); }) - wanted.begin();
  Affine number = zero();
  Length count = 1;  // Of the elements that `number` ranges over.
  std::size_t next = shape_.size();
  for (auto axis = std::ssize(wanted); axis-- > outermost;) {
    const Length& length = wanted[axis];
    if (length.is(1)) continue;
    while (next > 0 && (axis == outermost || count.is(1) || !exact_quotient(count, length))) {
      if (shape_[--next].is(1)) continue;
      number.add(coordinates_[next], count);
      count = count * shape_[next];
    }
    if (axis == outermost || count.equals(length)) {
      index.coordinates_[axis] = std::exchange(number, zero());
      count = 1;
      continue;
    }
    std::variant<Division, Misfit> division = divide(number, length);
    if (const auto* misfit = std::get_if<Misfit>(&division)) return *misfit;
    index.coordinates_[axis] = std::move(std::get<Division>(division).remainder);
    number = std::move(std::get<Division>(division).quotient);
    count = count / length;
  }
  return index;
}

// The terms that are no multiple of the divisor are the remainder, if together they stay below it.
std::variant<Index::Division, Misfit> Index::divide(const Affine& dividend, const Length& divisor) const {
  Division result{zero(), zero()};
  if (const std::optional<Length> whole = exact_quotient(dividend.offset, divisor)) {
    result.quotient.offset = *whole;
  } else if (Length{0}.is_at_most(dividend.offset)) {
    result.quotient.offset = dividend.offset / divisor;
    result.remainder.offset = dividend.offset - result.quotient.offset * divisor;
  } else {
    return Misfit{};
  }
  Length lowest = result.remainder.offset;
  Length highest = result.remainder.offset;
  Misfit misfit;
  for (std::size_t axis = 0; axis < extents_->size(); ++axis) {
    const Length& step = dividend.steps[axis];
    const Length& extent = (*extents_)[axis];
    if (const std::optional<Length> whole = exact_quotient(step, divisor)) {
      result.quotient.steps[axis] = *whole;
      continue;
    }
    // Only a fixed coefficient tells the sign of a step whose value is unknown.
    if (!step.is_known()) return Misfit{};
    result.remainder.steps[axis] = step;
    const bool is_backwards = step.is_at_most(-1);
    Length& end = is_backwards ? lowest : highest;
    end = end + step * (extent - 1);
    const std::optional<Length> inner = exact_quotient(divisor, is_backwards ? step * -1 : step);
    if (inner && !inner->equals(extent) && exact_quotient(extent, *inner)) misfit.split = {axis, *inner};
  }
  if (Length{0}.is_at_most(lowest) && highest.is_at_most(divisor - 1)) return result;
  return misfit;
}

View Index::locate(const View& view) const {
  Affine number = zero();
  number.offset = view.offset;
  const Lengths strides = view.strides_over(shape_);
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) number.add(coordinates_[axis], strides[axis]);
  return {view.buffer, std::move(number.offset), *extents_, std::move(number.steps), view.is_initial};
}

bool Index::operator==(const Index& other) const {
  return coordinates_ == other.coordinates_ && mask_ == other.mask_ &&
         std::ranges::equal(shape_, other.shape_, &Length::has_formula_of);
}

std::size_t Index::hash() const {
  std::size_t hash = mask_.size();
  for (const Affine& coordinate : coordinates_) {
    hash = mixed_hash(hash, coordinate.offset.hash_of_formula());
    for (const Length& step : coordinate.steps) hash = mixed_hash(hash, step.hash_of_formula());
  }
  return hash;
}

}  // namespace warpsmith::ops
