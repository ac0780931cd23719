// An array's shape, and where its elements lie in memory or will lie once they are computed. The rules are NumPy's.
#pragma once

#include <span>

#include "core/tensor.h"
#include "lazy/counted.h"

namespace warpsmith::lazy {

// It never changes, and most results share their operand's.
struct Layout : Counted<Layout> {
  Layout(Shape lengths, Strides steps);

  // Whether the strides are these, on every axis that has more than one element.
  bool has_strides(const Strides& others) const;
  bool is_like(const Layout& other) const { return shape == other.shape && has_strides(other.strides); }

  Shape shape;
  Strides strides;  // In elements.
  std::int64_t size;
  bool is_dense;  // In some order of the axes, the elements follow one another with no gap.
};

using LayoutPtr = Ref<const Layout>;

LayoutPtr layout_of(const Tensor& tensor);
LayoutPtr row_major_layout(Shape shape);

// Dense, with the axes in the order that they have in the operands, whose last axes line up with those of `shape`.
LayoutPtr layout_like(Shape shape, std::span<const Layout* const> operands);

// The layout itself if it is dense.
LayoutPtr dense_like(const LayoutPtr& layout);

// That of an elementwise result. Throws if the operands do not broadcast.
LayoutPtr broadcast_layout(std::span<const Layout* const> operands);

// As Python prints a tuple: "(3,)" or "(2,3)".
std::string describe_shape(const Shape& shape);

}  // namespace warpsmith::lazy
