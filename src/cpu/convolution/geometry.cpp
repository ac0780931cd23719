#include "cpu/convolution/geometry.h"

#include <algorithm>

namespace warpsmith::cpu::convolution {

Box box_from(const Point& lattice, std::int64_t point, int axis, std::int64_t length) {
  Box box{{}, lattice};
  point /= points_within(lattice, axis);
  for (int outer = axis; outer >= 0; --outer) {
    box.first[outer] = point % lattice[outer];
    box.counts[outer] = 1;
    point /= lattice[outer];
  }
  box.counts[axis] = std::min(length, lattice[axis] - box.first[axis]);
  return box;
}

Cut cut_along(Point lattice, int axis, std::int64_t length) {
  std::fill_n(lattice.begin(), axis, 1);
  lattice[axis] = std::min(lattice[axis], length);
  return {axis, lattice};
}

Cut cut_into(const Point& lattice, std::int64_t parts, std::int64_t unit) {
  int axis = 0;
  for (; axis < kLatticeAxes - 1 && lattice[axis] < parts; ++axis) parts = divide_up(parts, lattice[axis]);
  return cut_along(lattice, axis, round_up(divide_up(lattice[axis], parts), axis == kLatticeAxes - 1 ? unit : 1));
}

std::int64_t count_boxes(const Point& lattice, const Cut& cut) {
  return points_within(lattice) / points_within(lattice, cut.axis - 1) *
         divide_up(lattice[cut.axis], cut.counts[cut.axis]);
}

Box box_of(const Point& lattice, const Cut& cut, std::int64_t number) {
  const std::int64_t length = cut.counts[cut.axis];
  const std::int64_t along = divide_up(lattice[cut.axis], length);
  const std::int64_t steps = number / along * lattice[cut.axis] + number % along * length;
  return box_from(lattice, steps * points_within(lattice, cut.axis), cut.axis, length);
}

bool GroupStrides::agree_within(const GroupBox& box, const GroupStrides& other) const {
  for (int axis = 0; axis < kLatticeAxes; ++axis) {
    if (box.points.counts[axis] > 1 && points[axis] != other.points[axis]) return false;
  }
  return (box.groups.count == 1 || group == other.group) && (box.rows.count == 1 || row == other.row);
}

std::byte* GroupView::address_of(const GroupBox& part) const {
  const std::int64_t offset =
      part.groups.first * strides.group + part.rows.first * strides.row + offset_at(part.points.first, strides.points);
  return first + offset * size_of(dtype);
}

BoxCopy GroupView::copy_of(const GroupBox& part, const GroupStrides& to) const {
  BoxCopy copy(address_of(part), dtype);
  for (int axis = kLatticeAxes; axis-- > 0;)
    copy.along(part.points.counts[axis], strides.points[axis], to.points[axis]);
  copy.along(part.rows.count, strides.row, to.row).along(part.groups.count, strides.group, to.group);
  return copy;
}

namespace {

GroupView start_of(const Run& run, const ops::Access& access) {
  const DType dtype = run.loop.buffers[access.buffer].dtype;
  return {unchecked_offset(run.arguments.buffers[access.buffer], run.value(access.offset) * size_of(dtype)), dtype};
}

}  // namespace

Geometry::Geometry(const Run& of, const ops::Convolution& convolution, ChannelAxis channels)
    : run(of),
      channel_axis(channels),
      rounds_products(convolution.rounds_products),
      groups(run.value(convolution.groups)),
      rows(run.value(convolution.group_rows)),
      image(start_of(run, convolution.image)),
      weight(start_of(run, convolution.weight)) {
  const auto of_image = [&](std::size_t axis) { return run.value(convolution.image.strides[axis]); };
  const auto of_weight = [&](std::size_t axis) { return run.value(convolution.weight.strides[axis]); };
  columns[0] = run.value(convolution.images);
  ks[0] = run.value(convolution.channels);
  image.strides = {of_image(1), of_image(2), {of_image(0)}};
  weight.strides = {rows * of_weight(0), of_weight(0), {of_weight(1)}};
  for (std::size_t given = 0; given < convolution.axes.size(); ++given) {
    const auto& [length, taps, positions, sliding] = convolution.axes[given];
    const std::size_t axis = kLatticeAxes - convolution.axes.size() + given;
    lengths[axis] = run.value(length);
    columns[axis] = run.value(positions);
    ks[axis] = run.value(taps);
    slidings[axis] = sliding;
    // A step that is never taken may as well be the other one, so that the two have all factors in common.
    if (columns[axis] == 1) slidings[axis].stride = sliding.dilation;
    if (ks[axis] == 1) slidings[axis].dilation = slidings[axis].stride;
    image.strides.points[axis] = of_image(3 + given);
    weight.strides.points[axis] = of_weight(2 + given);
  }
  if (run.loop.extents.size() == 3) merge_pointwise_axes();
}

// With one tap and no stride or padding, the positions are one long axis, which tiles can cut anywhere.
void Geometry::merge_pointwise_axes() {
  constexpr int kLast = kLatticeAxes - 1;
  const auto is_pointwise = [&](int axis) {
    return ks[axis] == 1 && columns[axis] == lengths[axis] && slidings[axis] == numeric::Sliding{};
  };
  const Point& strides = image.strides.points;
  for (int axis = kLast - 1; axis > 0 && is_pointwise(kLast) && is_pointwise(axis); --axis) {
    if (strides[axis] != strides[kLast] * lengths[kLast]) return;
    lengths[kLast] = columns[kLast] *= columns[axis];
    lengths[axis] = columns[axis] = 1;
  }
}

// The loop's other axes are the lattice's, of which some may be merged.
GroupView Geometry::view_of(const ops::Access& access) const {
  const std::size_t rank = run.loop.extents.size();
  const std::size_t channel = channel_axis == ChannelAxis::kLast ? rank - 1 : 1;
  Walk walk(0, 1, 0);
  for (std::size_t axis = rank; axis-- > 0;) {
    if (axis != channel) walk.add_outer_axis(run.value(run.loop.extents[axis]), run.value(access.strides[axis]));
  }
  GroupView view = start_of(run, access);
  view.strides = {rows * run.value(access.strides[channel]), run.value(access.strides[channel])};
  for (int axis = 0; axis < kLatticeAxes; ++axis) {
    if (columns[axis] > 1) view.strides.points[axis] = walk.offset(points_within(columns, axis), 0);
  }
  return view;
}

}  // namespace warpsmith::cpu::convolution
