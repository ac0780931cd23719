#include "cpu/convolution/box_copy.h"

#include <algorithm>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "cpu/walk.h"

namespace warpsmith::cpu::convolution {

BoxCopy& BoxCopy::along(std::int64_t count, std::int64_t from, std::int64_t to) {
  if (count == 1) return *this;
  if (from < 0) {
    first_ += (count - 1) * from * size_of(dtype_);
    to_offset_ += (count - 1) * to;
  }
  axes_[rank_++] = {count, std::abs(from), from < 0 ? -to : to};
  return *this;
}

void BoxCopy::order_by(std::int64_t CopyAxis::*stride) {
  for (int next = 1; next < rank_; ++next) {
    for (int i = next; i > 0 && std::abs(axes_[i].*stride) < std::abs(axes_[i - 1].*stride); --i) {
      std::swap(axes_[i], axes_[i - 1]);
    }
  }
  int last = 0;
  for (int next = 1; next < rank_; ++next) {
    const CopyAxis axis = std::exchange(axes_[next], {});
    CopyAxis& inner = axes_[last];
    if (axis.from == inner.count * inner.from && axis.to == inner.count * inner.to) {
      inner.count *= axis.count;
    } else {
      axes_[++last] = axis;
    }
  }
  rank_ = std::min(rank_, last + 1);
}

template <typename Visit>
void BoxCopy::for_each_point(int first_axis, Visit visit) const {
  std::array<std::int64_t, kMostAxes> index{};
  std::int64_t from = 0;
  std::int64_t to = to_offset_;
  while (visit(from, to)) {
    int axis = first_axis;
    for (; axis < rank_ && ++index[axis] == axes_[axis].count; ++axis) {
      index[axis] = 0;
      from -= (axes_[axis].count - 1) * axes_[axis].from;
      to -= (axes_[axis].count - 1) * axes_[axis].to;
    }
    if (axis >= rank_) return;
    from += axes_[axis].from;
    to += axes_[axis].to;
  }
}

template <typename T>
void BoxCopy::write(T* to, const Routines& routines) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype_ != DType::kF32) return write_widened(to, routines);
  }
  order_by(&CopyAxis::to);
  // The axis along which the source is dense comes second, so that the two can be transposed.
  for (int axis = 2; axis < rank_ && axes_[0].from > 1; ++axis) {
    if (axes_[axis].from == 1) std::rotate(&axes_[1], &axes_[axis], &axes_[axis] + 1);
  }
  const auto copy = routines.products<T>().convolutions->copy;
  const std::array inner{axes_[0], axes_[1], axes_[2]};
  for_each_point(3, [&](std::int64_t source, std::int64_t target) {
    copy(reinterpret_cast<const T*>(first_) + source, inner, to + target);
    return true;
  });
}

template void BoxCopy::write(float* to, const Routines& routines);
template void BoxCopy::write(double* to, const Routines& routines);

// The box is halved until it fits the first cache. There it is made dense in the order of the source, and widened.
void BoxCopy::write_widened(float* to, const Routines& routines) {
  constexpr std::int64_t kMostValues = 2048;
  order_by(&CopyAxis::from);
  std::int64_t count = 1;
  for (const CopyAxis& axis : axes_) count *= axis.count;
  if (count > kMostValues) {
    const auto longest = std::ranges::max_element(axes_, {}, &CopyAxis::count) - axes_.begin();
    const CopyAxis whole = axes_[longest];
    const std::int64_t half = whole.count > kGroup ? round_up(whole.count / 2, kGroup / 2) : whole.count / 2;
    BoxCopy rest = *this;
    rest.first_ += half * whole.from * size_of(dtype_);
    rest.axes_[longest].count -= half;
    axes_[longest].count = half;
    write_widened(to, routines);
    return rest.write_widened(to + half * whole.to, routines);
  }
  std::array<std::int64_t, kMostValues> lines;
  std::array<std::uint16_t, kMostValues> halves;
  std::array<float, kMostValues> floats;
  std::int64_t listed = 0;
  for_each_point(1, [&](std::int64_t source, std::int64_t /*target*/) {
    lines[listed++] = source;
    return true;
  });
  const Operand dense{reinterpret_cast<std::byte*>(halves.data())};
  gather(first_, {lines.data(), listed, axes_[0].count, axes_[0].from}, sizeof(std::uint16_t),
         reinterpret_cast<std::byte*>(halves.data()));
  std::fill_n(halves.data() + count, round_up(count, kGroup) - count, 0);
  routines.widen(dtype_)(&dense, count, reinterpret_cast<std::byte*>(floats.data()));
  BoxCopy widened(reinterpret_cast<std::byte*>(floats.data()), DType::kF32);
  std::int64_t pitch = 1;
  for (const CopyAxis& axis : axes_) widened.along(axis.count, std::exchange(pitch, pitch * axis.count), axis.to);
  widened.write(to + to_offset_, routines);
}

std::size_t BoxCopy::list_pieces(std::span<const std::byte*> room) {
  order_by(&CopyAxis::from);
  // The first axes make one stretch, as long as they leave no whole line out.
  const std::int64_t size = size_of(dtype_);
  std::int64_t bytes = size;
  int axis = 0;
  for (; axis < rank_ && axes_[axis].from * size < bytes + kCacheLine; ++axis) {
    bytes += (axes_[axis].count - 1) * axes_[axis].from * size;
  }
  std::size_t count = 0;
  for_each_point(axis, [&](std::int64_t source, std::int64_t /*target*/) {
    const std::byte* start = first_ + source * size;
    const auto into_line = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(start) % kCacheLine);
    for (std::int64_t done = -into_line; done < bytes && count < room.size(); done += Fetches::kPieceBytes) {
      room[count++] = unchecked_offset(start, done);
    }
    return count < room.size();
  });
  return count;
}

}  // namespace warpsmith::cpu::convolution
