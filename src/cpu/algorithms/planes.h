// Where an operand of an algorithm lies: along its first core axis, and across neighbouring calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <type_traits>

#include "cpu/tasks.h"
#include "cpu/walk.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

template <int kSize>
using BitsOfSize = std::conditional_t<kSize <= 2, std::conditional_t<kSize == 1, std::uint8_t, std::uint16_t>,
                                      std::conditional_t<kSize == 4, std::uint32_t, std::uint64_t>>;

// The strides are along the core axis, and across the calls of one row of the loop.
struct Plane {
  std::byte* first = nullptr;
  std::int64_t along = 0;
  std::int64_t across = 0;

  template <typename T>
  T& at(std::int64_t position, std::int64_t column) const {
    return reinterpret_cast<T*>(first)[position * along + column * across];
  }
  std::byte* address(std::int64_t position, int size) const { return first + position * along * size; }
};

class Planes {
 public:
  Planes(const ops::Loop& loop, const ops::CoreAccess& access, const ops::LoopArguments& arguments)
      : Planes(loop, access, arguments, loop.extents.size() - 1) {}

  // Neighbouring calls are those along this axis of the loop.
  Planes(const ops::Loop& loop, const ops::CoreAccess& access, const ops::LoopArguments& arguments, std::size_t axis)
      : buffer_(arguments.buffers[access.start.buffer]),
        size_(size_of(loop.buffers[access.start.buffer].dtype)),
        length_(access.shape[0].value(arguments.sizes)),
        along_(access.strides[0].value(arguments.sizes)),
        columns_(loop.extents[axis].value(arguments.sizes)),
        walk_(access.start.offset.value(arguments.sizes), columns_, access.start.strides[axis].value(arguments.sizes)) {
    for (std::size_t outer = loop.extents.size(); outer-- > 0;) {
      if (outer == axis) continue;
      walk_.add_outer_axis(loop.extents[outer].value(arguments.sizes),
                           access.start.strides[outer].value(arguments.sizes));
    }
  }

  int size() const { return size_; }
  std::int64_t length() const { return length_; }
  std::int64_t across() const { return walk_.column_stride(); }
  bool is_closer_across() const { return length_ == 1 || std::abs(across()) < std::abs(along_); }
  Plane at(std::int64_t row, std::int64_t column) const {
    return {unchecked_offset(buffer_, walk_.offset(row, column) * size_), along_, across()};
  }
  // The calls are numbered in row-major order.
  Plane of_call(std::int64_t number) const { return at(number / columns_, number % columns_); }

 private:
  std::byte* buffer_;
  int size_;
  std::int64_t length_;
  std::int64_t along_;
  std::int64_t columns_;
  Walk walk_;
};

inline Extent calls_of(const ops::Loop& loop, const ops::LoopArguments& arguments) {
  Extent calls;
  for (const ops::Size& extent : loop.extents) calls = {calls.rows * calls.columns, extent.value(arguments.sizes)};
  return calls;
}

}  // namespace warpsmith::cpu
