// ConvolutionRoutines::pool. Each lane has a plane of its own, or a whole window, so no window needs a mask.
#pragma once

#include "cpu/convolution/routines.h"
#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// With a stride of 2, the first half of the values go to the even lanes and the rest to the odd ones. That takes only a
// blend, and reads nothing past the last.
template <int kStride, typename T>
HWY_INLINE Vector<T> load_tap(const T* first) {
  if constexpr (kStride == 2 && kLanes < T >> 1) return hn::OddEven(load(first + kLanes<T> - 1), load(first));
  return load(first);
}

// Puts the lanes of `load_tap` back in order.
template <int kStride, typename T>
HWY_INLINE void store_pooled(Vector<T> values, T* to) {
  if constexpr (kStride == 2 && kLanes < T >> 1) {
    constexpr Tag<T> kTag;
    values = ConcatLowerLower(kTag, ConcatOdd(kTag, values, values), ConcatEven(kTag, values, values));
  }
  store(with_canonical_nan(values), to);
}

// Calls use(first, window, place) for each vector of each window. `place` counts from the first result.
template <int kStride = 1, typename T, typename Use>
HWY_INLINE void for_each_window(const PoolLine<T>& line, Use use) {
  const std::int64_t last = line.lanes - kLanes<T>;
  std::int64_t place = 0;
  for (const PoolWindow& window : line.windows) {
    const T* first = line.image + window.first * line.stride;
    for (std::int64_t next = 0; next < line.lanes; next += kLanes<T>) {
      const std::int64_t lane = std::min(next, last);
      use(first + lane * kStride, window, place + lane);
    }
    place += line.result_stride;
  }
}

// Calls use(values, position) for each element of a window, in row-major order.
template <int kStride = 1, typename T, typename Use>
HWY_INLINE void for_each_tap(const PoolLine<T>& line, const T* first, const PoolWindow& window, Use use) {
  const std::int64_t step = line.dilation * line.stride;
  for (const PoolRow& row : line.rows) {
    const T* tap = first + row.offset;
    std::int64_t position = row.position + window.first;
    for (std::int32_t left = window.count; left > 0; --left, tap += step, position += line.dilation) {
      use(load_tap<kStride>(tap), position);
    }
  }
}

// As signed integers, the greatest of some floats is the greatest if it is not negative, and otherwise the least. A
// NaN is the greatest as signed or as unsigned integers. These chains are far shorter than one of `maximum`.
template <typename T, int kStride>
void pool_maxima(const PoolLine<T> line) {
  using Signed = hwy::MakeSigned<T>;
  using Unsigned = hwy::MakeUnsigned<T>;
  for_each_window<kStride>(line, [&](const T* first, const PoolWindow& window, std::int64_t place) HWY_ATTR {
    auto greatest = splat(std::numeric_limits<Signed>::min());
    auto least = splat(std::numeric_limits<Signed>::max());
    auto most_negative = splat(Unsigned{0});
    for_each_tap<kStride>(line, first, window, [&](Vector<T> values, std::int64_t /*position*/) HWY_ATTR {
      greatest = hn::Max(greatest, bits_as<Signed>(values));
      least = hn::Min(least, bits_as<Signed>(values));
      most_negative = hn::Max(most_negative, bits_as<Unsigned>(values));
    });
    const Vector<T> best = bits_as<T>(hn::IfThenElse(hn::Lt(greatest, splat(Signed{0})), least, greatest));
    const Vector<T> other = bits_as<T>(most_negative);
    store_pooled<kStride>(hn::IfThenElse(hn::Eq(other, other), best, other), static_cast<T*>(line.results) + place);
  });
}

// The last NaN wins, or else the first maximum.
template <typename T>
void pool_positions(const PoolLine<T> line) {
  using Signed = hwy::MakeSigned<T>;
  for_each_window(line, [&](const T* first, const PoolWindow& window, std::int64_t place) HWY_ATTR {
    Vector<T> best = splat(-std::numeric_limits<T>::infinity());
    Vector<T> where = bits_as<T>(splat(static_cast<Signed>(line.rows[0].position + window.first)));
    for_each_tap(line, first, window, [&](Vector<T> values, std::int64_t position) HWY_ATTR {
      const auto wins = hn::Or(hn::Gt(values, best), hn::Not(hn::Eq(values, values)));
      best = hn::IfThenElse(wins, values, best);
      where = hn::IfThenElse(wins, bits_as<T>(splat(static_cast<Signed>(position))), where);
    });
    Signed positions[kLanes<T>];
    store(bits_as<Signed>(where), positions);
    std::copy_n(positions, kLanes<T>, static_cast<std::int64_t*>(line.results) + place);
  });
}

// A chain from +0 is never -0, so the padding's zeros can be left out.
template <typename T, int kStride>
void pool_means(const PoolLine<T> line) {
  for_each_window<kStride>(line, [&](const T* first, const PoolWindow& window, std::int64_t place) HWY_ATTR {
    Vector<T> sum = splat(T{0});
    for_each_tap<kStride>(line, first, window,
                          [&](Vector<T> values, std::int64_t /*position*/) HWY_ATTR { sum = hn::Add(sum, values); });
    const Vector<T> count = splat(static_cast<T>(line.counted * window.counted));
    store_pooled<kStride>(hn::Div(sum, count), static_cast<T*>(line.results) + place);
  });
}

// The fold of docs/reference/numerics.md, of the values from `index` on that are kApart apart. It adds no zeros.
template <typename T, int kApart = 1>
HWY_INLINE Vector<T> fold_from(const T* first, std::int64_t stride, std::int64_t count, std::int64_t index = 0) {
  if constexpr (kApart < kGroup) {
    if (index + kApart < count) {
      return hn::Add(fold_from<T, 2 * kApart>(first, stride, count, index),
                     fold_from<T, 2 * kApart>(first, stride, count, index + kApart));
    }
  }
  return load(first + index * stride);
}

template <typename T>
HWY_NOINLINE Vector<T> fold_vectors(const T* first, std::int64_t stride, std::int64_t count) {
  if (count <= kGroup) return fold_from(first, stride, count);
  T folds[kGroup * kLanes<T>];
  for (std::int64_t done = 0; done < count; done += kGroup) {
    store(fold_vectors(first + done * stride, stride, std::min(kGroup, count - done)),
          folds + done / kGroup * kLanes<T>);
  }
  return fold_vectors(folds, kLanes<T>, divide_up(count, kGroup));
}

template <typename T>
void pool_sums(const PoolLine<T> line) {
  for_each_window(line, [&](const T* first, const PoolWindow& window, std::int64_t place) HWY_ATTR {
    store(fold_vectors(first, line.stride, window.count), static_cast<T*>(line.results) + place);
  });
}

template <typename T>
void pool_line(const PoolLine<T>& line, PoolStep step) {
  if (line.lane_stride == 2) return (step == PoolStep::kMaximum ? pool_maxima<T, 2> : pool_means<T, 2>)(line);
  static constexpr std::array kByStep{pool_maxima<T, 1>, pool_positions<T>, pool_means<T, 1>, pool_sums<T>};
  kByStep[static_cast<int>(step)](line);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
