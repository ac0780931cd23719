// Argmax in one pass, where the index is just the position. Argmin is the same with the order reversed.
//
// Along a wide row, each lane remembers the first stride in which it met its greatest value, so only one stride has to
// be searched at the end. Down columns, and along narrow rows once they are transposed, each lane has its own result.
#pragma once

#include "cpu/simd/narrow.h"
#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

template <typename T, Reduction kReduction>
class Argmax {
 public:
  static void along_rows(const std::byte* const* rows, std::int64_t count, std::int64_t columns, std::byte* values,
                         std::int32_t* positions) {
    const auto width = static_cast<std::int32_t>(columns);
    T* greatest = reinterpret_cast<T*>(values);
    if (width >= kStride) {
      along_wide_rows(rows, count, width, positions);
    } else if (count >= kBlockLanes<T>) {
      return along_narrow_rows(rows, count, width, greatest, positions);
    } else {
      for (std::int64_t i = 0; i < count; ++i) positions[i] = one_at_a_time(row(rows, i), width);
    }
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) greatest[i] = row(rows, i)[positions[i]];
  }

  static void down_columns(Rows<const std::byte> rows, std::int64_t count, std::int64_t columns, std::byte* values,
                           std::int32_t* positions) {
    for (std::int64_t next = 0; next < columns; next += kWidth) {
      const std::int64_t column = std::max<std::int64_t>(std::min(next, columns - kWidth), 0);
      const auto at = [&](int i)
                          HWY_ATTR { return load(reinterpret_cast<const T*>(rows.first + i * rows.pitch) + column); };
      Leaders leaders{at(0), splat<Position>(0)};
      for (int i = 1; i < count; ++i) leaders.challenge(at(i), i);
      store_first(leaders.best, columns, reinterpret_cast<T*>(values) + column);
      leaders.store_positions(positions + column);
    }
  }

 private:
  using V = Vector<T>;
  using Position = hwy::MakeSigned<T>;
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;
  static constexpr int kWidth = kLanes<T>;
  static constexpr int kStride = 4 * kWidth;
  static constexpr bool kIsReversed = kReduction == Reduction::kArgmin;

  static HWY_INLINE auto beats(V a, V b) { return kIsReversed ? hn::Lt(a, b) : hn::Gt(a, b); }
  static HWY_INLINE V better(V a, V b) { return kIsReversed ? hn::Min(a, b) : hn::Max(a, b); }

  struct Leaders {
    V best;
    Vector<Position> positions;

    // Meeting a position for a second time changes nothing.
    HWY_INLINE void challenge(V values, int position) {
      auto wins = beats(values, best);
      if constexpr (kIsFloat)
        wins = hn::AndNot(kIsReversed ? hn::Le(best, values) : hn::Le(values, best), hn::Eq(best, best));
      best = hn::IfThenElse(wins, values, best);
      positions = hn::IfThenElse(hn::RebindMask(Tag<Position>(), wins), splat<Position>(position), positions);
    }

    HWY_INLINE void store_positions(std::int32_t* out) const {
      if constexpr (sizeof(T) == sizeof(std::int32_t)) {
        store(positions, out);
      } else {
        store(bits_as<std::int32_t>(hn::TruncateTo(Tag<std::uint32_t, T>(), bits_as<std::uint64_t>(positions))), out);
      }
    }
  };

  struct Scan {
    V best;
    Vector<Position> strides;  // Their first columns.
    V total;                   // Adding is the cheapest way to notice a NaN.
  };

  static HWY_INLINE const T* row(const std::byte* const* rows, std::int64_t index) {
    return reinterpret_cast<const T*>(rows[index]);
  }

  static std::int32_t one_at_a_time(const T* values, std::int32_t width) {
    std::int32_t best = 0;
    for (std::int32_t column = 0; column < width; ++column) {
      if (kIsFloat && std::isnan(values[column])) return column;
      if (kIsReversed ? values[column] < values[best] : values[column] > values[best]) best = column;
    }
    return best;
  }

  // Finding a leader is one long chain of instructions, so those of several rows are put side by side to overlap.
  static HWY_NOINLINE void along_wide_rows(const std::byte* const* rows, std::int64_t count, std::int32_t width,
                                           std::int32_t* positions) {
    constexpr std::int64_t kBatch = 8;
    Scan scans[kBatch];
    for (std::int64_t first = 0; first < count; first += kBatch) {
      const std::int64_t end = std::min(count, first + kBatch);
      for (std::int64_t i = first; i < end; ++i) scans[i - first] = scan(row(rows, i), width);
      for (std::int64_t i = first; i < end; ++i) positions[i] = first_leader(scans[i - first], row(rows, i), width);
    }
  }

  static HWY_NOINLINE void along_narrow_rows(const std::byte* const* rows, std::int64_t count, int width, T* greatest,
                                             std::int32_t* positions) {
    constexpr int kColumns = kBlockLanes<T>;
    for (std::int64_t first = 0; first < count; first += kWidth) {
      const std::byte* lanes[kWidth];
      for (int i = 0; i < kWidth; ++i) lanes[i] = rows[std::min(first + i, count - 1)];
      Leaders leaders{splat(numeric::identity<T>(kReduction)), splat<Position>(0)};
      for (int next = 0; next < width; next += kColumns) {
        const int column = std::max(std::min(next, width - kColumns), 0);
        V columns[kColumns];
        load_columns<T>([&](int lane) { return lanes[lane] + column * sizeof(T); }, columns);
#pragma GCC unroll 4
        for (int i = 0; i < kColumns; ++i) {
          if (i < width) leaders.challenge(columns[i], column + i);
        }
      }
      store(leaders.best, greatest + first);
      leaders.store_positions(positions + first);
    }
  }

  static HWY_INLINE Scan scan(const T* values, std::int32_t width) {
    V best = splat(numeric::identity<T>(kReduction));
    Vector<Position> best_stride = splat<Position>(0);
    V total = splat<T>(0);
    const auto take = [&](std::int32_t column, Vector<Position> stride) HWY_ATTR {
      fetch_ahead(values + column, kStride * sizeof(T));
      const V a = load(values + column), b = load(values + column + kWidth);
      const V c = load(values + column + 2 * kWidth), d = load(values + column + 3 * kWidth);
      const V greatest = better(better(a, b), better(c, d));
      if constexpr (kIsFloat) total = hn::Add(total, hn::Add(hn::Add(a, b), hn::Add(c, d)));
      best_stride = hn::IfThenElse(hn::RebindMask(Tag<Position>(), beats(greatest, best)), stride, best_stride);
      best = better(best, greatest);
    };
    const std::int32_t last = width - kStride;  // It may overlap the one before.
    Vector<Position> stride = splat<Position>(0);
    for (std::int32_t column = 0; column < last; column += kStride) {
      take(column, stride);
      stride = hn::Add(stride, splat<Position>(kStride));
    }
    take(last, splat<Position>(last));
    return {best, best_stride, total};
  }

  static HWY_INLINE int first_in_stride(const T* stride, V wanted) {
    std::uint64_t found = 0;
#pragma GCC unroll 4
    for (int first = 0; first < kStride; first += kWidth) {
      std::uint64_t bits = 0;
      hn::StoreMaskBits(Tag<T>(), hn::Eq(load(stride + first), wanted), reinterpret_cast<std::uint8_t*>(&bits));
      found |= bits << first;
    }
    return std::countr_zero(found);
  }

  static HWY_INLINE std::int32_t first_leader(const Scan& scanned, const T* values, std::int32_t width) {
    if (kIsFloat && !hn::AllTrue(Tag<T>(), hn::Eq(scanned.total, scanned.total))) return one_at_a_time(values, width);
    const Tag<Position> integers;
    const V top = kIsReversed ? hn::MinOfLanes(Tag<T>(), scanned.best) : hn::MaxOfLanes(Tag<T>(), scanned.best);
    const auto is_top = hn::RebindMask(integers, hn::Eq(scanned.best, top));
    const auto first = static_cast<std::int32_t>(
        hn::GetLane(hn::MinOfLanes(integers, hn::IfThenElse(is_top, scanned.strides, splat<Position>(width)))));
    return first + first_in_stride(values + first, top);
  }
};

inline ArgmaxRoutines argmax_routines(Reduction reduction, DType type) {
  if (is_narrow_integer(type)) return narrow_argmax_routines(reduction, type);
  return with_number_type(type, [&]<typename T>(T) {
    using Greatest = Argmax<T, Reduction::kArgmax>;
    using Least = Argmax<T, Reduction::kArgmin>;
    return reduction == Reduction::kArgmax ? ArgmaxRoutines{Greatest::along_rows, Greatest::down_columns}
                                           : ArgmaxRoutines{Least::along_rows, Least::down_columns};
  });
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
