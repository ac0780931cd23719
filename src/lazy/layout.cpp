#include "lazy/layout.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "ops/graph/errors.h"
#include "ops/plan/layout.h"

namespace warpsmith::lazy {
namespace {

bool has_no_gap(const Shape& shape, const Strides& strides, std::int64_t size) {
  // Each turn takes the axis that steps over all that the earlier ones cover.
  for (std::int64_t covered = 1; covered < size;) {
    std::size_t axis = shape.size();
    while (axis > 0 && (shape[axis - 1] == 1 || strides[axis - 1] != covered)) --axis;
    if (axis == 0) return false;
    covered *= shape[axis - 1];
  }
  return true;
}

// How far the operand moves along an axis of the result.
std::int64_t distance_along(const Layout& operand, std::size_t axis, std::size_t rank) {
  if (rank - axis > operand.shape.size()) return 0;
  const std::size_t own = operand.shape.size() - (rank - axis);
  return operand.shape[own] == 1 ? 0 : std::abs(operand.strides[own]);
}

}  // namespace

Layout::Layout(Shape lengths, Strides steps)
    : shape{std::move(lengths)},
      strides{std::move(steps)},
      size{element_count(shape)},
      is_dense{has_no_gap(shape, strides, size)} {
  if (size == 0) return;
  extent = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t reach = (shape[axis] - 1) * strides[axis];
    lowest += std::min<std::int64_t>(reach, 0);
    extent += std::abs(reach);
  }
}

bool Layout::has_strides(const Strides& others) const {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (size > 0 && shape[axis] > 1 && strides[axis] != others[axis]) return false;
  }
  return true;
}

LayoutPtr layout_of(std::span<const std::int64_t> shape, const std::int64_t* strides, int stride_shift) {
  constexpr int kBitsOfPlace = 8;
  constexpr std::uint64_t kOddMultiplier = 0x9e37'79b9'7f4a'7c15;
  static auto& recent = *new std::array<LayoutPtr, 1 << kBitsOfPlace>;

  std::uint64_t hash = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const std::int64_t word : {shape[axis], strides[axis] >> stride_shift})
      hash = (hash + static_cast<std::uint64_t>(word)) * kOddMultiplier;
  }
  LayoutPtr& kept = recent[hash >> (64 - kBitsOfPlace)];
  bool is_same = kept != nullptr && kept->shape.size() == shape.size();
  for (std::size_t axis = 0; is_same && axis < shape.size(); ++axis)
    is_same = kept->shape[axis] == shape[axis] && kept->strides[axis] == strides[axis] >> stride_shift;
  if (is_same) return kept;

  Strides steps(strides, strides + shape.size());
  for (std::int64_t& step : steps) step >>= stride_shift;
  return kept = make_ref<const Layout>(Shape(shape.begin(), shape.end()), std::move(steps));
}

LayoutPtr row_major_layout(Shape shape) {
  element_count(shape);
  Strides strides = row_major_strides(shape);
  return make_ref<const Layout>(std::move(shape), std::move(strides));
}

LayoutPtr layout_like(Shape shape, std::span<const Layout* const> operands) {
  if (shape.size() < 2 || element_count(shape) == 0) return row_major_layout(std::move(shape));
  // One vote for the order as written settles it.
  const ops::AxisOrder order = ops::order_axes(shape.size(), [&](std::size_t outer, std::size_t inner) {
    int verdict = 0;
    for (const Layout* operand : operands) {
      const std::int64_t of_outer = distance_along(*operand, outer, shape.size());
      const std::int64_t of_inner = distance_along(*operand, inner, shape.size());
      if (of_outer == 0 || of_inner == 0) continue;
      if (of_outer >= of_inner) return 1;
      verdict = -1;
    }
    return verdict;
  });
  Strides strides = ops::dense_strides(shape, order);
  return make_ref<const Layout>(std::move(shape), std::move(strides));
}

LayoutPtr dense_like(const LayoutPtr& layout) {
  if (layout->is_dense) return layout;
  if (layout->dense == nullptr) layout->dense = layout_like(layout->shape, std::array{layout.get()});
  return layout->dense;
}

LayoutPtr broadcast_layout(std::span<const Layout* const> operands) {
  const Layout* widest = *std::ranges::max_element(operands, {}, [](const auto& each) { return each->shape.size(); });
  const auto agrees = [&](const Layout* each) {
    return each == widest || each->shape.empty() || each->is_like(*widest);
  };
  if (std::ranges::all_of(operands, agrees)) return dense_like(LayoutPtr{widest});

  static auto& known = *new LruCache<LayoutPtr>{256};
  ByteKey key;
  for (const Layout* operand : operands) operand->add_to(key);
  if (const LayoutPtr* found = known.find(key.bytes())) return *found;

  Shape shape = widest->shape;
  for (const Layout* operand : operands) {
    auto length = shape.end() - std::ssize(operand->shape);
    for (const std::int64_t given : operand->shape) {
      if (*length == 1) *length = given;
      if (given != *length++ && given != 1) {
        fail(errors::kCannotBroadcast, "operands could not be broadcast together with shapes {}",
             join(operands, " ", [](const Layout* each) { return describe_shape(each->shape); }));
      }
    }
  }
  LayoutPtr joint = layout_like(std::move(shape), operands);
  known.add(key.bytes(), joint);
  return joint;
}

std::string describe_shape(const Shape& shape) {
  const auto text = [](std::int64_t length) { return std::to_string(length); };
  return strf("({}{})", join(shape, ",", text), shape.size() == 1 ? "," : "");
}

}  // namespace warpsmith::lazy
