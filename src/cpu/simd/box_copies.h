// ConvolutionRoutines::copy. Each form takes the widest vectors that fit its axis, and ends with one that overlaps the
// one before, so nothing outside the box is written, and nothing is read past its ends.
#pragma once

#include "cpu/convolution/routines.h"
#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

using CopyAxes = std::array<CopyAxis, 3>;

// Calls copy(from, to) at each point of the last two axes.
template <typename T, typename Copy>
HWY_INLINE void for_each_line(const T* from, const CopyAxes& axes, T* to, Copy copy) {
  const auto [along, lines, planes] = axes;
  for (std::int64_t plane = 0; plane < planes.count; ++plane) {
    const T* source = from + plane * planes.from;
    T* target = to + plane * planes.to;
    for (std::int64_t line = 0; line < lines.count; ++line) copy(source + line * lines.from, target + line * lines.to);
  }
}

template <typename T>
void copy_one_by_one(const T* from, CopyAxes axes, T* to) {
  constexpr std::int64_t kShortLine = 8;
  if (axes[0].count < std::min(kShortLine, axes[1].count)) std::swap(axes[0], axes[1]);
  for_each_line(from, axes, to, [along = axes[0]](const T* source, T* target) HWY_ATTR {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < along.count; ++i) target[i * along.to] = source[i * along.from];
  });
}

// The source has a stride of kStep.
template <typename T, int kStep, int kCount = kLanes<T>>
void copy_lines(const T* from, const CopyAxes& axes, T* to) {
  if constexpr (kCount < std::max(kBlockLanes<T>, 2)) {
    copy_one_by_one(from, axes, to);
  } else {
    const std::int64_t last = axes[0].count - kCount;
    if (last < (kStep == 2 ? 1 : 0)) return copy_lines<T, kStep, kCount / 2>(from, axes, to);
    for_each_line(from, axes, to, [last](const T* source, T* target) HWY_ATTR {
      const hn::CappedTag<T, kCount> tag;
      const auto read = [&](std::int64_t i)
                            HWY_ATTR { return kStep == 0 ? hn::Set(tag, *source) : hn::LoadU(tag, source + i); };
      for (std::int64_t i = 0; i < last; i += kCount) {
        hn::StoreU(kStep == 2 ? ConcatEven(tag, read(2 * i + kCount), read(2 * i)) : read(i), tag, target + i);
      }
      hn::StoreU(kStep == 2 ? ConcatOdd(tag, read(2 * last + kCount - 1), read(2 * last - 1)) : read(last), tag,
                 target + last);
    });
  }
}

// The source has a stride of 1 along the second axis.
template <typename T, int kCount = kLanes<T>>
void copy_transposing(const T* from, const CopyAxes& axes, T* to) {
  constexpr int kColumns = kBlockLanes<T>;
  if constexpr (kCount < std::max(kColumns, 2)) {
    copy_one_by_one(from, axes, to);
  } else {
    const auto [rows, columns, planes] = axes;
    if (rows.count < kCount || columns.count < kColumns) return copy_transposing<T, kCount / 2>(from, axes, to);
    const hn::CappedTag<T, kCount> tag;
    for (std::int64_t plane = 0; plane < planes.count; ++plane) {
      for (std::int64_t next_row = 0; next_row < rows.count; next_row += kCount) {
        const std::int64_t row = std::min(next_row, rows.count - kCount);
        const T* source = from + plane * planes.from + row * rows.from;
        T* target = to + plane * planes.to + row;
        for (std::int64_t next = 0; next < columns.count; next += kColumns) {
          const std::int64_t column = std::min(next, columns.count - kColumns);
          hn::Vec<decltype(tag)> vectors[kColumns];
          load_columns<T>([first = source + column, pitch = rows.from](int i) { return first + i * pitch; }, vectors);
#pragma GCC unroll 4
          for (int i = 0; i < kColumns; ++i) hn::StoreU(vectors[i], tag, target + (column + i) * columns.to);
        }
      }
    }
  }
}

template <typename T>
void copy_box(const T* from, const CopyAxes& axes, T* to) {
  if (axes[0].to != 1) return copy_one_by_one(from, axes, to);
  if (axes[0].from == 0) return copy_lines<T, 0>(from, axes, to);
  if (axes[0].from == 1) return copy_lines<T, 1>(from, axes, to);
  if (axes[1].from == 1 && axes[1].count >= kBlockLanes<T>) return copy_transposing(from, axes, to);
  if (axes[0].from == 2) return copy_lines<T, 2>(from, axes, to);
  copy_one_by_one(from, axes, to);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
