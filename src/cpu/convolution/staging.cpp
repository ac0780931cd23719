#include "cpu/convolution/staging.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

namespace warpsmith::cpu::convolution {

Staging::Axis Staging::lay_out(const numeric::Sliding& sliding, std::int64_t positions, std::int64_t taps,
                               Lanes lanes) {
  const auto with = [&](std::int64_t step, std::int64_t phases) {
    Axis axis{step, phases, sliding.stride / step, phases * sliding.dilation / step};
    axis.entries = axis.entries_for(positions, taps);
    return axis;
  };
  if (sliding.stride == 1 && sliding.dilation == 1) return with(1, 1);
  const std::int64_t common = std::gcd(sliding.stride, sliding.dilation);
  const Axis padded = with(common, 1);
  const Axis phased = with(sliding.stride, std::min(taps, sliding.stride / common));
  const bool suits_phases = phased.phases * phased.entries <= taps * positions;
  const Axis least = suits_phases ? phased : with(sliding.stride, taps);
  // The padded image is the quickest to copy.
  return lanes != Lanes::kColumns && 4 * padded.entries <= 5 * least.phases * least.entries ? padded : least;
}

// The innermost axis is that of the lanes. If those are rows any will do, so it is the image's own, unless
// that would part the columns of one register tile.
Staging::Staging(const Geometry& geometry, Lanes lanes, std::int64_t width, std::int64_t groups, const Point& columns,
                 const Point& ks)
    : geometry_(&geometry), ks_(ks) {
  const GroupStrides& from = geometry.image.strides;
  const auto add = [&](std::int64_t count, std::int64_t stride) {
    if (size_ == 1) innermost_ = {count, stride, 1};
    return std::exchange(size_, size_ * count);
  };
  const bool has_channels_inside = lanes == Lanes::kRows && from.row == 1;
  const bool has_images_inside =
      lanes == Lanes::kRows && from.points[0] == 1 && points_within(geometry.columns, 0) == 1;
  if (lanes == Lanes::kGroups) {
    add(groups, from.group);
    size_ = round_up(size_, width);
  }
  if (has_channels_inside) channel_stride_ = add(ks[0], from.row);
  if (has_images_inside) column_strides_[0] = add(columns[0], from.points[0]);
  for (int index = kLatticeAxes - 1; index > 0; --index) {
    Axis& axis = axes_[index] = lay_out(geometry.slidings[index], columns[index], ks[index], lanes);
    axis.entry_stride = add(axis.entries, axis.step * from.points[index]);
    column_strides_[index] = axis.per_position * axis.entry_stride;
    is_cut_[index] = columns[index] < geometry.columns[index] || ks[index] < geometry.ks[index];
  }
  if (!has_images_inside) column_strides_[0] = add(columns[0], from.points[0]);
  // An odd number of vectors keeps the channels out of each other's cache sets.
  if (!has_channels_inside && size_ > 2 * width) size_ = (divide_up(size_, width) | 1) * width;
  if (!has_channels_inside) channel_stride_ = add(ks[0], from.row);
  for (int index = kLatticeAxes - 1; index > 0; --index) {
    axes_[index].phase_stride = std::exchange(size_, size_ * axes_[index].phases);
  }
  size_ = round_up(size_, width);
}

Staging::Staging(const Geometry& geometry, const Point& ks)
    : geometry_(&geometry),
      ks_(ks),
      channel_stride_(geometry.image.strides.row),
      column_strides_(geometry.image.strides.points),
      size_(0) {
  for (int axis = 1; axis < kLatticeAxes; ++axis) {
    axes_[axis] = {.per_turn = geometry.slidings[axis].dilation, .entry_stride = column_strides_[axis]};
    column_strides_[axis] *= geometry.slidings[axis].stride;
  }
}

bool Staging::can_read_in_place(const Geometry& geometry, std::int64_t size) {
  const GroupStrides& strides = geometry.image.strides;
  std::int64_t reach = geometry.ks[0] * std::abs(strides.row) + geometry.columns[0] * std::abs(strides.points[0]);
  for (int axis = 1; axis < kLatticeAxes; ++axis) {
    const auto& [stride, dilation, padding] = geometry.slidings[axis];
    const std::int64_t last = (geometry.columns[axis] - 1) * stride + (geometry.ks[axis] - 1) * dilation - padding;
    if (padding > 0 || last >= geometry.lengths[axis]) return false;
    reach += last * std::abs(strides.points[axis]);
  }
  return size_of(geometry.image.dtype) == size && reach <= std::numeric_limits<std::int32_t>::max();
}

void Staging::list_ks(std::int32_t* offsets) const {
  const auto offset_of = [&](int index, std::int64_t k) {
    const Axis& axis = axes_[index];
    if (index == 0) return k * channel_stride_;
    if (axis.phases == 1) return k * axis.per_turn * axis.entry_stride;
    return k % axis.phases * axis.phase_stride + k / axis.phases * axis.per_turn * axis.entry_stride;
  };
  list_offsets(ks_, offset_of, offsets);
}

Staging::Inside Staging::inside(int axis, const Box& columns, const Box& ks, std::int64_t phase) const {
  const auto& [stride, dilation, padding] = geometry_->slidings[axis];
  const std::int64_t step = axes_[axis].step;
  const std::int64_t start = columns.first[axis] * stride + (ks.first[axis] + phase) * dilation - padding;
  const std::int64_t needed = axes_[axis].entries_for(columns.counts[axis], ks.counts[axis] - phase);
  const auto before = [&](std::int64_t coordinate) {
    return std::min(divide_up(std::max<std::int64_t>(coordinate - start, 0), step), needed);
  };
  const std::int64_t first = before(0);
  return {first, before(geometry_->lengths[axis]), needed, start + first * step};
}

template <typename T>
const T* Staging::stage(Stretch groups, const Box& columns, const Box& ks, T* room) const {
  GroupBox planes{groups, {ks.first[0], ks.counts[0]}, {{columns.first[0]}, {columns.counts[0], 1, 1, 1}}};
  if (size_ == 0) {
    for (int axis = 1; axis < kLatticeAxes; ++axis) planes.points.first[axis] = inside(axis, columns, ks, 0).coordinate;
    return reinterpret_cast<const T*>(geometry_->image.address_of(planes));
  }
  std::array<Inside, kLatticeAxes> entries;
  const auto for_each_phase = [&](int axis, T* first, auto use) {
    for (std::int64_t phase = 0; phase < std::min(axes_[axis].phases, ks.counts[axis]); ++phase) {
      entries[axis] = inside(axis, columns, ks, phase);
      use(first + phase * axes_[axis].phase_stride);
    }
  };
  static_assert(kLatticeAxes == 4);
  for_each_phase(1, room, [&](T* volume) {
    for_each_phase(2, volume,
                   [&](T* plane) { for_each_phase(3, plane, [&](T* phase) { copy_phase(planes, entries, phase); }); });
  });
  return room;
}

template const float* Staging::stage(Stretch groups, const Box& columns, const Box& ks, float* room) const;
template const double* Staging::stage(Stretch groups, const Box& columns, const Box& ks, double* room) const;

template <typename T>
void Staging::copy_phase(const GroupBox& planes, const std::array<Inside, kLatticeAxes>& entries, T* to) const {
  GroupStrides strides{1, channel_stride_, {column_strides_[0]}};
  GroupBox needed = planes;
  for (int axis = 1; axis < kLatticeAxes; ++axis) {
    strides.points[axis] = axes_[axis].entry_stride;
    needed.points.counts[axis] = entries[axis].needed;
  }
  T zero = 0;
  const GroupView zeros{reinterpret_cast<std::byte*>(&zero), dtype_of<T>()};
  const auto clear = [&](int axis, std::int64_t first, std::int64_t end) {
    if (!is_cut_[axis] || first == end) return;
    GroupBox padding = needed;
    padding.points.counts[axis] = end - first;
    zeros.copy_of(padding, strides).write(to + first * strides.points[axis], geometry_->run.routines);
  };
  GroupView image = geometry_->image;
  GroupBox part = planes;
  std::int64_t offset = 0;
  for (int axis = 1; axis < kLatticeAxes; ++axis) {
    const Inside& along = entries[axis];
    clear(axis, 0, along.first);
    clear(axis, along.end, along.needed);
    image.first = unchecked_offset(image.first, along.coordinate * image.strides.points[axis] * size_of(image.dtype));
    image.strides.points[axis] *= axes_[axis].step;
    part.points.counts[axis] = along.end - along.first;
    offset += along.first * strides.points[axis];
  }
  if (part.points.size() > 0) image.copy_of(part, strides).write(to + offset, geometry_->run.routines);
}

}  // namespace warpsmith::cpu::convolution
