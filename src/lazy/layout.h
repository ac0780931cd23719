// An array's shape, and where its elements lie in memory or will lie once they are computed. The rules are NumPy's.
#pragma once

#include <span>

#include "core/byte_key.h"
#include "core/tensor.h"
#include "lazy/counted.h"

namespace warpsmith::lazy {

// It never changes, and most results share their operand's.
struct Layout : Counted<Layout> {
  Layout(Shape lengths, Strides steps);

  // Whether the strides are these, on every axis that has more than one element.
  bool has_strides(const Strides& others) const;
  bool is_like(const Layout& other) const {
    return this == &other || (shape == other.shape && has_strides(other.strides));
  }

  void add_to(ByteKey& key) const {
    key.add(static_cast<char>(shape.size()));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) key.add(shape[axis], strides[axis]);
  }

  Shape shape;
  Strides strides;  // In elements.
  std::int64_t size;
  bool is_dense;  // In some order of the axes, the elements follow one another with no gap.

  // Its elements lie among the `extent` that start `lowest` from the one whose indices are zero.
  std::int64_t lowest = 0;
  std::int64_t extent = 0;

  mutable Ref<const Layout> dense;  // What `dense_like` has given for it.
};

using LayoutPtr = Ref<const Layout>;

// These give a recent one if they can, which costs no allocation. The shift turns the strides into counts of elements.
LayoutPtr layout_of(std::span<const std::int64_t> shape, const std::int64_t* strides, int stride_shift = 0);
inline LayoutPtr layout_of(const Tensor& tensor) { return layout_of(tensor.shape(), tensor.strides().data()); }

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
