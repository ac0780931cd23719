// A convolution with its run-time sizes filled in. For each group it is a matrix product: its output channels are the
// rows, a column is an image and a position, and a k is a channel and a tap.
//
// So columns and ks are alike. Each is a point of a lattice whose first axis counts planes (images, or channels) and
// whose others slide, and they are numbered in row-major order. A convolution of fewer axes has leading ones of 1.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/convolution/box_copy.h"
#include "cpu/run.h"
#include "numeric/sliding.h"

namespace warpsmith::cpu::convolution {

inline constexpr int kLatticeAxes = 1 + numeric::kMostSlidingAxes;
using Point = std::array<std::int64_t, kLatticeAxes>;

// The points in one step along an axis. With no axis, it is all of them.
inline std::int64_t points_within(const Point& counts, int axis = -1) {
  std::int64_t points = 1;
  while (++axis < kLatticeAxes) points *= counts[axis];
  return points;
}

inline Point dense_strides(const Point& counts, std::int64_t innermost = 1) {
  Point strides;
  for (int axis = 0; axis < kLatticeAxes; ++axis) strides[axis] = points_within(counts, axis) * innermost;
  return strides;
}

inline std::int64_t offset_at(const Point& point, const Point& strides) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < kLatticeAxes; ++axis) offset += point[axis] * strides[axis];
  return offset;
}

// Points that are numbered in turn. It has one along its first axes, some along the next, and all along the others.
struct Box {
  Point first{};
  Point counts{};

  std::int64_t size() const { return points_within(counts); }
  bool operator==(const Box&) const = default;
};

struct Stretch {
  std::int64_t first = 0;
  std::int64_t count = 0;

  std::int64_t end() const { return first + count; }
  bool operator==(const Stretch&) const = default;
};

// The box of up to `length` steps along `axis`, from the step that has this point. It stops at the end of the axis.
Box box_from(const Point& lattice, std::int64_t point, int axis, std::int64_t length);

// Boxes that have up to `counts[axis]` steps along `axis`.
struct Cut {
  int axis = 0;
  Point counts{};
};

Cut cut_along(Point lattice, int axis, std::int64_t length);
// Into about so many boxes. Along the last axis their length is a multiple of `unit`.
Cut cut_into(const Point& lattice, std::int64_t parts, std::int64_t unit = 1);
std::int64_t count_boxes(const Point& lattice, const Cut& cut);
Box box_of(const Point& lattice, const Cut& cut, std::int64_t number);

// Calls visit(box, done) for boxes that make up the stretch. `done` counts the points before each.
template <typename Visit>
void for_each_box(const Point& lattice, Stretch points, Visit visit) {
  for (std::int64_t done = 0; done < points.count;) {
    int axis = 0;
    std::int64_t step = points_within(lattice, 0);
    while (step > points.count - done || (points.first + done) % step != 0) step = points_within(lattice, ++axis);
    const Box box = box_from(lattice, points.first + done, axis, (points.count - done) / step);
    visit(box, done);
    done += box.size();
  }
}

// Some rows of some groups, at some points.
struct GroupBox {
  Stretch groups;
  Stretch rows;
  Box points;

  GroupBox from_zero() const { return {{0, groups.count}, {0, rows.count}, {{}, points.counts}}; }
};

// Strides over groups, the rows of one group, and a lattice.
struct GroupStrides {
  std::int64_t group = 0;
  std::int64_t row = 0;
  Point points{};

  // Whether they differ only along axes that are never stepped along.
  bool agree_within(const GroupBox& box, const GroupStrides& other) const;
};

// The weights, over ks, or an operand or a result of the loop, over columns.
struct GroupView {
  std::byte* first = nullptr;
  DType dtype = DType::kF32;
  GroupStrides strides;

  std::byte* address_of(const GroupBox& part) const;
  BoxCopy copy_of(const GroupBox& part, const GroupStrides& to) const;
};

// Which of a loop's axes counts the output channels.
enum class ChannelAxis : std::uint8_t { kSecond, kLast };

struct Geometry {
  Geometry(const Run& of, const ops::Convolution& convolution, ChannelAxis channels);

  std::int64_t depth() const { return points_within(ks); }
  // Of an access of the loop.
  GroupView view_of(const ops::Access& access) const;

  const Run& run;
  ChannelAxis channel_axis;
  bool rounds_products;
  std::int64_t groups;
  std::int64_t rows;
  Point columns{1, 1, 1, 1};
  Point ks{1, 1, 1, 1};
  Point lengths{1, 1, 1, 1};
  std::array<numeric::Sliding, kLatticeAxes> slidings;
  GroupView image;  // Its rows are a group's channels, and its points are an image and coordinates.
  GroupView weight;

 private:
  void merge_pointwise_axes();
};

}  // namespace warpsmith::cpu::convolution
