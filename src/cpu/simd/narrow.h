// Reductions that read bools and narrow integers as they are stored, so that a vector holds two or four times as many.
// The order of the values makes no difference to any of them.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// A sum is of bools alone, of which a byte holds a run's count.
template <typename Stored, Reduction kReduction>
class NarrowReducer {
 public:
  static void fold(Rows<const std::byte> rows, std::int64_t count, std::int64_t columns, Rows<std::byte> out) {
    constexpr int kWide = 2 * kCacheLine / sizeof(T);
    for (std::int64_t row = 0; row < count; row += kGroup) {
      const Rows<const std::byte> run{rows.first + row * rows.pitch, rows.pitch};
      auto* results = reinterpret_cast<std::int32_t*>(out.first + row / kGroup * out.pitch);
      (columns >= kWide ? fold_run<kWide> : fold_run<kGroup>)(run, std::min(kGroup, count - row), columns, results);
    }
  }

  // It finds each extreme, and then looks for that.
  static void locate(const std::byte* const* rows, std::int64_t count, std::int64_t columns, std::byte* values,
                     std::int32_t* positions) {
    for (std::int64_t i = 0; i < count; ++i) {
      const T* row = reinterpret_cast<const T*>(rows[i]);
      const T* found = columns >= kLanes<T> ? first_extreme(Tag<T>(), row, columns)
                       : columns >= kGroup  ? first_extreme(hn::CappedTag<T, kGroup>(), row, columns)
                       : kIsGreatest        ? std::max_element(row, row + columns)
                                            : std::min_element(row, row + columns);
      positions[i] = static_cast<std::int32_t>(found - row);
      reinterpret_cast<std::int32_t*>(values)[i] = *found;  // NOLINT(bugprone-signed-char-misuse): it is a number.
    }
  }

 private:
  static constexpr bool kIsBool = std::is_same_v<Stored, bool>;
  static constexpr bool kIsGreatest = kReduction == Reduction::kMax;
  using T = std::conditional_t<kIsBool, std::uint8_t, Stored>;

  template <typename D>
  static HWY_INLINE hn::Vec<D> read(D tag, const T* from) {
    return kIsBool ? hn::Min(hn::LoadU(tag, from), hn::Set(tag, 1)) : hn::LoadU(tag, from);
  }

  template <typename V>
  static HWY_INLINE V combine(V a, V b) {
    return kReduction == Reduction::kSum ? hn::Add(a, b) : kIsGreatest ? hn::Max(a, b) : hn::Min(a, b);
  }

  static HWY_INLINE Vector<std::int32_t> widened(const T* from) {
    return hn::PromoteTo(Tag<std::int32_t>(), hn::LoadU(Tag<T, std::int32_t>(), from));
  }

  // It takes kColumns at a time, of which the last may overlap those before.
  template <int kColumns>
  static HWY_NOINLINE void fold_run(Rows<const std::byte> rows, std::int64_t count, std::int64_t columns,
                                    std::int32_t* out) {
    const hn::CappedTag<T, kColumns> tag;
    constexpr int kStep = hn::MaxLanes(tag);
    constexpr int kVectors = kColumns / kStep;
    for (std::int64_t next = 0; next < columns; next += kColumns) {
      const std::int64_t column = std::max<std::int64_t>(std::min(next, columns - kColumns), 0);
      const auto at = [&](std::int64_t row) {
        return reinterpret_cast<const T*>(rows.first + row * rows.pitch) + column;
      };
      hn::Vec<decltype(tag)> totals[kVectors];
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) totals[i] = read(tag, at(0) + i * kStep);
      for (std::int64_t row = 1; row < count; ++row) {
        if (kColumns > kGroup) fetch_ahead(at(row), kColumns * sizeof(T), kFetchDistance / 4);
#pragma GCC unroll 8
        for (int i = 0; i < kVectors; ++i) totals[i] = combine(totals[i], read(tag, at(row) + i * kStep));
      }
      T results[kColumns];
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) store(totals[i], results + i * kStep);
      for (int i = 0; i < kColumns && i < columns; i += kLanes<std::int32_t>) {
        store_first(widened(results + i), columns - i, out + column + i);
      }
    }
  }

  template <typename V>
  static HWY_INLINE T extreme_of_lanes(V x) {
    constexpr int kCount = hn::MaxLanes(hn::DFromV<V>());
    T lanes[kCount];
    store(x, lanes);
    Vector<std::int32_t> best = widened(lanes);
    for (int i = kLanes<std::int32_t>; i < kCount; i += kLanes<std::int32_t>) best = combine(best, widened(lanes + i));
    const Tag<std::int32_t> words;
    return static_cast<T>(hn::GetLane(kIsGreatest ? hn::MaxOfLanes(words, best) : hn::MinOfLanes(words, best)));
  }

  // The last vector may overlap the one before it.
  template <typename D>
  static const T* first_extreme(D tag, const T* row, std::int64_t columns) {
    constexpr int kStep = hn::MaxLanes(D());
    const T* last = row + columns - kStep;
    hn::Vec<D> best = read(tag, last);
    for (const T* at = row; at < last; at += kStep) {
      fetch_ahead(at, sizeof best);
      best = combine(best, read(tag, at));
    }
    const hn::Vec<D> wanted = hn::Set(tag, extreme_of_lanes(best));
    const T* at = row;
    while (at < last && hn::AllFalse(tag, hn::Eq(read(tag, at), wanted))) at += kStep;
    at = std::min(at, last);
    return at + hn::FindFirstTrue(tag, hn::Eq(read(tag, at), wanted));
  }
};

// Calls `action` with the reducer for the greatest or the least of a narrow integer.
template <typename Action>
auto with_narrow_extreme(bool is_greatest, DType stored, Action action) {
  const auto with_type = [&]<typename T>(T) {
    return is_greatest ? action(NarrowReducer<T, Reduction::kMax>{}) : action(NarrowReducer<T, Reduction::kMin>{});
  };
  if (size_of(stored) == 1) return is_unsigned(stored) ? with_type(std::uint8_t{}) : with_type(std::int8_t{});
  return is_unsigned(stored) ? with_type(std::uint16_t{}) : with_type(std::int16_t{});
}

inline Fold narrow_fold_routine(Reduction reduction, DType stored) {
  WS_CHECK(has_narrow_fold(reduction, stored));
  if (stored != DType::kBool)
    return with_narrow_extreme(reduction == Reduction::kMax, stored,
                               []<typename Each>(Each) -> Fold { return Each::fold; });
  if (reduction == Reduction::kSum) return NarrowReducer<bool, Reduction::kSum>::fold;
  return reduction == Reduction::kMax ? NarrowReducer<bool, Reduction::kMax>::fold
                                      : NarrowReducer<bool, Reduction::kMin>::fold;
}

inline ArgmaxRoutines narrow_argmax_routines(Reduction reduction, DType stored) {
  return with_narrow_extreme(reduction == Reduction::kArgmax, stored, []<typename Each>(Each) {
    return ArgmaxRoutines{Each::locate, nullptr};
  });
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
