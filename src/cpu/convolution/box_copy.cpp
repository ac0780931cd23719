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

template <typename Key>
void BoxCopy::sort_axes(int first, Key key) {
  for (int next = first + 1; next < rank_; ++next) {
    for (int i = next; i > first && key(axes_[i]) < key(axes_[i - 1]); --i) std::swap(axes_[i], axes_[i - 1]);
  }
}

void BoxCopy::order_by(std::int64_t CopyAxis::*stride) {
  sort_axes(0, [stride](const CopyAxis& axis) { return std::abs(axis.*stride); });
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
  while (true) {
    visit(from, to);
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
  // The axis along which the source is dense comes second, so that the two can be transposed. The others follow the
  // side that is more spread out, since that is the one in memory.
  const auto spread = [transposes = axes_[0].from > 1](const CopyAxis& axis) {
    return transposes && axis.from == 1 ? 0 : std::max(axis.from, std::abs(axis.to));
  };
  sort_axes(1, spread);
  const auto copy = routines.products<T>().convolutions->copy;
  const std::array inner{axes_[0], axes_[1], axes_[2]};
  for_each_point(3, [&](std::int64_t source, std::int64_t target) {
    copy(reinterpret_cast<const T*>(first_) + source, inner, to + target);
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
  for_each_point(1, [&](std::int64_t source, std::int64_t /*target*/) { lines[listed++] = source; });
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

}  // namespace warpsmith::cpu::convolution
