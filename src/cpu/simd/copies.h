// Copies in which vectors shuffle the elements into place. None reads before the first element or after the last.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// Each row is moves of kMove bytes, of which the last may overlap the one before it.
template <int kMove>
HWY_INLINE void copy_rows_by(Rows<const std::byte> from, std::int64_t rows, std::int64_t bytes, Rows<std::byte> to) {
  if constexpr (kMove > kShortestCopy) {
    if (bytes < kMove) return copy_rows_by<kMove / 2>(from, rows, bytes, to);
  }
  const std::int64_t rows_ahead = divide_up(kFetchDistance, bytes), last = bytes - kMove;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::byte* source = from.first + row * from.pitch;
    std::byte* target = to.first + row * to.pitch;
    const auto move = [&](std::int64_t at) HWY_ATTR {
      if constexpr (kMove > kShortestCopy) {
        const hn::CappedTag<std::uint8_t, kMove> tag;
        store(hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(source + at)),
              reinterpret_cast<std::uint8_t*>(target + at));
      } else {
        std::memcpy(target + at, source + at, kMove);
      }
    };
    std::int64_t at = 0;
    do {
      fetch_ahead(source + at, kMove, rows_ahead * from.pitch);
      fetch_ahead(target + at, kMove, rows_ahead * to.pitch);
      move(at);
    } while ((at += kMove) < last);
    move(last);
  }
}

inline void copy_rows(Rows<const std::byte> from, std::int64_t rows, std::int64_t bytes, Rows<std::byte> to) {
  constexpr int kWidestMove = std::max<int>(sizeof(Floats), kShortestCopy);
  constexpr std::int64_t kLongRow = 64 * kWidestMove;  // The C library's copy is then worth its call.
  if (bytes < kLongRow) return copy_rows_by<kWidestMove>(from, rows, bytes, to);
  for (std::int64_t row = 0; row < rows; ++row)
    std::memcpy(to.first + row * to.pitch, from.first + row * from.pitch, bytes);
}

#if HWY_TARGET == HWY_SCALAR

inline StridedCopy strided_copy_routine(int /*size*/, std::int64_t /*stride*/) { return nullptr; }
inline Transpose transpose_routine(int /*size*/) { return nullptr; }

#else

// The last vector overlaps the one before it. It takes the last of each kStride elements where the others take the
// first, so that it ends with the last element.
template <typename T, int kStride>
class StridedCopier {
 public:
  static void copy(const std::byte* first, std::int64_t count, std::byte* out) {
    const T* from = reinterpret_cast<const T*>(first);
    T* to = reinterpret_cast<T*>(out);
    const std::int64_t last = count - kCount;
    for (std::int64_t i = 0; i < last; i += kCount) {
      if (kStride != 0)
        fetch_ahead(from + kStride * i, kSpan * sizeof(V), kStride < 0 ? -kFetchDistance : kFetchDistance);
      store(read<false>(from + kStride * i), to + i);
    }
    store(read<true>(from + kStride * last - (kSpan - 1)), to + last);
  }

 private:
  using D = hn::CappedTag<T, kGroup>;
  using V = hn::Vec<D>;
  static constexpr int kCount = hn::MaxLanes(D());
  static constexpr int kSpan = std::max(kStride, 1);  // The vectors that are read for each that is written.

  // Highway reverses nothing smaller than pairs of bytes.
  static HWY_INLINE V reversed(V x) {
    if constexpr (sizeof(T) > 1) {
      return hn::Reverse(D(), x);
    } else {
      const hn::Repartition<std::uint16_t, D> halves;
      const auto pairs = hn::Reverse(halves, hn::BitCast(halves, x));
      return hn::BitCast(D(), hn::Or(hn::ShiftLeft<8>(pairs), hn::ShiftRight<8>(pairs)));
    }
  }

  template <bool kTakesLast>
  static HWY_INLINE V read(const T* from) {
    const D tag;
    if constexpr (kStride == -1) {
      return reversed(hn::LoadU(tag, from - (kCount - 1)));
    } else if constexpr (kStride == 0) {
      return hn::Set(tag, *from);
    } else if constexpr (kStride == 2) {
      const V lower = hn::LoadU(tag, from), upper = hn::LoadU(tag, from + kCount);
      return kTakesLast ? hn::ConcatOdd(tag, upper, lower) : hn::ConcatEven(tag, upper, lower);
    } else {
      V front, second, third, back;
      if constexpr (kStride == 3) {
        hn::LoadInterleaved3(tag, from, front, second, back);
      } else {
        hn::LoadInterleaved4(tag, from, front, second, third, back);
      }
      return kTakesLast ? back : front;
    }
  }
};

// Each step reads one block from as many rows of `from` as there are lanes. The last steps overlap earlier ones.
template <typename D, typename T = hn::TFromD<D> >
HWY_INLINE void transpose_by(D /*tag*/, Rows<const T> from, std::int64_t rows, std::int64_t columns, Rows<T> to) {
  constexpr int kColumns = hn::MaxLanes(D());
  constexpr int kRows = kBlockLanes<T>;
  constexpr std::int64_t kSize = sizeof(T);
  // The processor's own prefetcher follows neither long strides nor many streams. What is wanted next is further along
  // the same rows of `from` if they are few, and else in the next ones.
  const std::int64_t ahead = columns <= 2 * kGroup ? 4 * kCacheLine : kColumns * from.pitch * kSize;
  for (std::int64_t next_column = 0; next_column < columns; next_column += kColumns) {
    const std::int64_t column = std::min(next_column, columns - kColumns);
    for (std::int64_t next_row = 0; next_row < rows; next_row += kRows) {
      const std::int64_t row = std::min(next_row, rows - kRows);
      const T* corner = from.first + column * from.pitch + row;
      if (next_row * kSize % kCacheLine == 0) {
        for (int lane = 0; lane < kColumns; ++lane) prefetch(corner + lane * from.pitch, ahead);
      }
      hn::Vec<D> turned[kRows];
      load_columns<T>([&](int lane) { return corner + lane * from.pitch; }, turned);
#pragma GCC unroll 16
      for (int i = 0; i < kRows; ++i) {
        T* target = to.first + (row + i) * to.pitch + column;
        if (columns > 2 * kGroup) fetch_ahead(target, sizeof turned[i], 2 * kCacheLine);
        store(turned[i], target);
      }
    }
  }
}

template <typename T>
void transpose(Rows<const std::byte> from, std::int64_t rows, std::int64_t columns, Rows<std::byte> to) {
  static_assert(kBlockLanes<T> * sizeof(T) == kTransposedBytes);
  const Rows<const T> source{reinterpret_cast<const T*>(from.first), from.pitch};
  const Rows<T> target{reinterpret_cast<T*>(to.first), to.pitch};
  // More rows of `from` at once would not stay in the first cache until their lines are used up.
  using Wide = hn::CappedTag<T, 16>;
  if (columns >= static_cast<int>(hn::MaxLanes(Wide()))) return transpose_by(Wide(), source, rows, columns, target);
  if constexpr (sizeof(T) > 1) transpose_by(hn::CappedTag<T, kBlockLanes<T> >(), source, rows, columns, target);
}

// Calls `action` with a zero of the unsigned type of this size.
template <typename Action>
auto with_word_of_size(int size, Action action) {
  return size == 8   ? action(std::uint64_t{})
         : size == 4 ? action(std::uint32_t{})
         : size == 2 ? action(std::uint16_t{})
                     : action(std::uint8_t{});
}

inline StridedCopy strided_copy_routine(int size, std::int64_t stride) {
  return with_word_of_size(size, [&]<typename T>(T) -> StridedCopy {
    if (stride == -1) return StridedCopier<T, -1>::copy;
    if (stride == 0) return StridedCopier<T, 0>::copy;
    if (stride == 2) return StridedCopier<T, 2>::copy;
    if (stride == 3) return StridedCopier<T, 3>::copy;
    return stride == 4 ? StridedCopier<T, 4>::copy : nullptr;
  });
}

inline Transpose transpose_routine(int size) {
  return with_word_of_size(size, []<typename T>(T) -> Transpose { return transpose<T>; });
}

#endif

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
