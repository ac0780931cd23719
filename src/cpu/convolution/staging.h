// A copy of the part of the image that a box of columns and a box of ks read, with its padding written out as +0.
//
// In it, the element of a column and a k lies at the sum of an offset for each, so no matrix of patches is made.
// Along each axis it has one or more *phases*: runs of evenly spaced coordinates, which the taps take in turn. One
// phase is the padded image itself. With a phase for each remainder of the stride, neighbouring positions are
// neighbours. With one for each tap, it is no larger than the patches, whatever the dilation. Where no padding is read,
// the image may also serve as it is.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/convolution/geometry.h"

namespace warpsmith::cpu::convolution {

// What the lanes of a vector run along.
enum class Lanes : std::uint8_t { kRows, kColumns, kGroups };

class Staging {
 public:
  // For boxes with at most these counts, and vectors of `width` values. Only with Lanes::kGroups are there several
  // groups.
  Staging(const Geometry& geometry, Lanes lanes, std::int64_t width, std::int64_t groups, const Point& columns,
          const Point& ks);

  // The image itself, which must be readable in place.
  Staging(const Geometry& geometry, const Point& ks);

  // Whether no padding is read, the values have this size, and every offset fits in 32 bits.
  static bool can_read_in_place(const Geometry& geometry, std::int64_t size);

  std::int64_t size() const { return size_; }
  const Point& column_strides() const { return column_strides_; }
  // How many values are copied side by side, and their stride in the image.
  CopyAxis innermost() const { return innermost_; }
  // Of each k of the largest box, in order.
  void list_ks(std::int32_t* offsets) const;

  // Gives the element of the first column and k. The room must start as zeros, since padding that every box has is
  // never written.
  template <typename T>
  const T* stage(Stretch groups, const Box& columns, const Box& ks, T* room) const;

 private:
  struct Axis {
    std::int64_t step = 1;  // The coordinates from one entry of a phase to the next.
    std::int64_t phases = 1;
    std::int64_t per_position = 1;  // The entries from one position to the next,
    std::int64_t per_turn = 0;      // and from one tap to the next that has its phase.
    std::int64_t entries = 1;
    std::int64_t entry_stride = 0;
    std::int64_t phase_stride = 0;

    std::int64_t entries_for(std::int64_t positions, std::int64_t taps) const {
      return (positions - 1) * per_position + (taps - 1) / phases * per_turn + 1;
    }
  };

  // The entries of one phase that some boxes need. Those from `first` to `end` are in the image.
  struct Inside {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::int64_t needed = 0;
    std::int64_t coordinate = 0;  // Of the first.
  };

  static Axis lay_out(const numeric::Sliding& sliding, std::int64_t positions, std::int64_t taps, Lanes lanes);
  Inside inside(int axis, const Box& columns, const Box& ks, std::int64_t phase) const;
  template <typename T>
  void copy_phase(const GroupBox& planes, const std::array<Inside, kLatticeAxes>& entries, T* to) const;

  const Geometry* geometry_;
  Point ks_;
  std::array<Axis, kLatticeAxes> axes_;
  std::array<bool, kLatticeAxes> is_cut_{};  // Whether boxes differ along an axis.
  std::int64_t channel_stride_ = 0;
  Point column_strides_{};
  CopyAxis innermost_;
  std::int64_t size_ = 1;
};

// Lists the offset of each point of a box. offset_of(axis, index) is 0 for an index of 0.
template <typename OffsetOf>
void list_offsets(const Point& counts, OffsetOf offset_of, std::int32_t* offsets) {
  offsets[0] = 0;
  std::int64_t listed = 1;
  for (int axis = kLatticeAxes; axis-- > 0; listed *= counts[axis]) {
    for (std::int64_t index = 1; index < counts[axis]; ++index) {
      const auto further = static_cast<std::int32_t>(offset_of(axis, index));
      for (std::int64_t i = 0; i < listed; ++i) offsets[index * listed + i] = offsets[i] + further;
    }
  }
}

}  // namespace warpsmith::cpu::convolution
