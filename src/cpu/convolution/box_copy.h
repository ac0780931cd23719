// A copy of a box of floats from one set of strides to another, which count elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/convolution/routines.h"

namespace warpsmith::cpu::convolution {

class BoxCopy {
 public:
  // It starts as the one element at `first`.
  BoxCopy(const std::byte* first, DType dtype) : first_(first), dtype_(dtype) {}

  // Adds an axis, in any order. Its count is at least 1.
  BoxCopy& along(std::int64_t count, std::int64_t from, std::int64_t to);

  // Widens the elements if they have 16 bits.
  template <typename T>
  void write(T* to, const Routines& routines);

 private:
  static constexpr int kMostAxes = 8;

  template <typename Key>
  void sort_axes(int first, Key key);
  // Orders the axes by one of their strides, the least first, and merges those that follow on from each other.
  void order_by(std::int64_t CopyAxis::*stride);
  // Calls visit(from, to) at each point of the axes from `first_axis` on.
  template <typename Visit>
  void for_each_point(int first_axis, Visit visit) const;
  void write_widened(float* to, const Routines& routines);

  const std::byte* first_;
  DType dtype_;
  std::int64_t to_offset_ = 0;
  std::array<CopyAxis, kMostAxes> axes_;  // No stride of the source is negative.
  int rank_ = 0;
};

}  // namespace warpsmith::cpu::convolution
