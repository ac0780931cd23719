// Sklansky's scan on vectors, which takes the bits of a position from the lowest up.
//
// Along a row the lowest bits choose a lane, and each costs one permutation. Down columns no step crosses lanes. The
// next bits choose one of a step's vectors. For each higher bit that is set, the total of an earlier run is waiting.
#pragma once

#include "cpu/simd/provider.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

template <typename T, Reduction kReduction>
class Scanner {
 public:
  static void along_rows(const ScanPiece& piece, std::byte* carries) {
    const auto [from, to, rows, columns] = piece;
    if (columns <= kWidth) return along_short_rows(piece, reinterpret_cast<const T*>(carries));
    for (std::int64_t row = 0; row < rows; ++row) {
      T& carry = reinterpret_cast<T*>(carries)[row];
      carry = along_row(reinterpret_cast<const T*>(from.first) + row * from.pitch, columns, carry,
                        reinterpret_cast<T*>(to.first) + row * to.pitch);
    }
  }

  static void down_columns(const ScanPiece& piece, std::int64_t position, Rows<std::byte> waiting) {
    const auto from = piece.from;
    const auto to = piece.to;
    const std::int64_t rows = piece.rows;
    const std::int64_t columns = piece.columns;
    for (std::int64_t row = 0; row < rows; row += kScanRows) {
      const T* values = reinterpret_cast<const T*>(from.first) + row * from.pitch;
      T* out = reinterpret_cast<T*>(to.first) + row * to.pitch;
      const auto take_step = [&](std::int64_t column, std::int64_t height, std::int64_t width) HWY_ATTR
          __attribute__((always_inline)) {
        Step step;
#pragma GCC unroll 4
        for (int i = 0; i < kScanRows; ++i) step[i] = take(values + (i < height ? i : 0) * from.pitch + column, width);
        finish<false>(step, (position + row) / kScanRows,
                      {reinterpret_cast<T*>(waiting.first) + column, waiting.pitch});
#pragma GCC unroll 4
        for (int i = 0; i < kScanRows; ++i) {
          if (i < height) put(step[i], out + i * to.pitch + column, width);
        }
      };
      std::int64_t column = 0;
      for (; column + kWidth <= columns && row + kScanRows <= rows; column += kWidth)
        take_step(column, kScanRows, kWidth);
      for (; column < columns; column += kWidth) take_step(column, rows - row, columns - column);
    }
  }

 private:
  using V = Vector<T>;
  using Lane = hwy::MakeSigned<T>;
  using Lanes = Vector<Lane>;
  using Step = V[kScanRows];
  static constexpr int kWidth = kLanes<T>;
  static_assert(kScanRows == 4 && kScanRows << kScanLevels == numeric::kScanBlock);

  static HWY_INLINE HWY_FLATTEN V combine(V a, V b) {
    const VectorProvider<T> provider;
    return numeric::compute<numeric::row_of(kReduction).step.value()>(provider, a, b);
  }

  // These touch no more than `count` values. A prefix does not depend on what stands for the others.
  static HWY_INLINE V take(const T* from, std::int64_t count) {
    return count >= kWidth ? load(from) : load_first(from, count);
  }

  static HWY_INLINE void put(V x, T* to, std::int64_t count) {
    if constexpr (std::is_floating_point_v<T>) x = with_canonical_nan(x);
    if (!kHasMaskedAccess || count >= kWidth) return store_first(x, count, to);
    hn::BlendedStore(x, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
  }

  // Each lane whose place in its sequence has the bit `run` takes in the last value of the run before its own.
  static HWY_INLINE V take_in_run(V x, Lanes lanes, Lanes places, int run) {
    const auto is_second = hn::TestBit(places, splat<Lane>(run));
    const Lanes distance = hn::Add(hn::And(places, splat<Lane>(run - 1)), splat<Lane>(1));
    const V earlier = permuted(x, hn::Sub(lanes, hn::IfThenElseZero(is_second, distance)));
    return hn::IfThenElse(hn::RebindMask(Tag<T>(), is_second), combine(earlier, x), x);
  }

  static HWY_INLINE V scan_lanes(V x, Lanes places, std::int64_t length) {
#pragma GCC unroll 4
    for (int run = 1; run < kWidth; run *= 2) {
      if (run < length) x = take_in_run(x, hn::Iota(Tag<Lane>(), 0), places, run);
    }
    return x;
  }

  // The waiting totals are the digits of a binary counter of steps, with the carry as a top digit that is always set.
  // The step takes in those that are set, and its own total then counts them up by one.
  template <bool kAlongLanes>
  static HWY_INLINE void finish(Step& step, std::uint64_t number, Rows<T> waiting) {
    const auto last = [](V x) HWY_ATTR { return kAlongLanes ? permuted(x, splat<Lane>(kWidth - 1)) : x; };
    step[1] = combine(last(step[0]), step[1]);
    step[3] = combine(last(step[2]), step[3]);
    step[2] = combine(last(step[1]), step[2]);
    step[3] = combine(last(step[1]), step[3]);
    V total = last(step[3]);

    // Along lanes a block has fewer steps, so the lowest levels go unused. If the order is free, all do.
    constexpr bool kIsOrdered = numeric::is_ordered(kReduction, dtype_of<T>());
    constexpr int kUnused = !kIsOrdered ? kScanLevels : kAlongLanes ? std::countr_zero<unsigned>(kWidth) : 0;
    constexpr std::uint64_t kTop = 1U << (kScanLevels - kUnused);
    T* lowest = waiting.first + kUnused * waiting.pitch;
    const std::uint64_t digits = number % kTop + kTop;
    const int carried = std::countr_one(digits);
    for (std::uint64_t rest = digits; rest != 0; rest &= rest - 1) {
      const int level = std::countr_zero(rest);
      const V earlier = load(lowest + level * waiting.pitch);
#pragma GCC unroll 4
      for (V& x : step) x = combine(earlier, x);
      if (level < carried) total = combine(earlier, total);
    }
    store(total, lowest + std::min(carried, kScanLevels - kUnused) * waiting.pitch);
  }

  // Rows that follow on from each other share a vector.
  static HWY_INLINE void along_short_rows(const ScanPiece& piece, const T* carries) {
    const auto [from, to, rows, columns] = piece;
    const std::int64_t together = from.pitch == columns && to.pitch == columns ? kWidth / columns : 1;
    Lane places[kWidth];
    Lane owners[kWidth];
    for (int lane = 0; lane < kWidth; ++lane) {
      const bool starts_row = lane == 0 || places[lane - 1] + 1 == columns;
      places[lane] = starts_row ? 0 : places[lane - 1] + 1;
      owners[lane] = lane == 0 ? 0 : owners[lane - 1] + (starts_row ? 1 : 0);
    }
    const Lanes place = load(places);
    const Lanes owner = load(owners);
    for (std::int64_t row = 0; row < rows; row += together) {
      const std::int64_t count = std::min(together, rows - row) * columns;
      const V x = scan_lanes(take(reinterpret_cast<const T*>(from.first) + row * from.pitch, count), place, columns);
      put(combine(permuted(load(carries + row), owner), x), reinterpret_cast<T*>(to.first) + row * to.pitch, count);
    }
  }

  // Gives the next carry.
  static HWY_INLINE T along_row(const T* values, std::int64_t count, T carry, T* out) {
    constexpr std::int64_t kStep = kScanRows * kWidth;
    HWY_ALIGN T waiting[(kScanLevels + 1) * kWidth];
    store(splat(carry), waiting + kScanLevels * kWidth);
    const Lanes places = hn::Iota(Tag<Lane>(), 0);
    const auto take_step = [&](std::int64_t first, std::int64_t left) HWY_ATTR __attribute__((always_inline)) {
      Step step;
#pragma GCC unroll 4
      for (int i = 0; i < kScanRows; ++i) {
        step[i] = i * kWidth < left ? scan_lanes(take(values + first + i * kWidth, left - i * kWidth), places, kWidth)
                                    : splat<T>(0);
      }
      finish<true>(step, first / kStep, {waiting, kWidth});
#pragma GCC unroll 4
      for (int i = 0; i < kScanRows; ++i) {
        if (i * kWidth < left) put(step[i], out + first + i * kWidth, left - i * kWidth);
      }
    };
    std::int64_t first = 0;
    for (; first + kStep <= count; first += kStep) take_step(first, kStep);
    if (first < count) take_step(first, count - first);
    return waiting[kScanLevels * kWidth];
  }
};

inline ScanRoutines scan_routines(Reduction reduction, DType type) {
  const auto routines =
      []<Reduction kReduction, typename T>(numeric::ReductionInstance<kReduction, T>) -> ScanRoutines {
    if constexpr (!numeric::accumulates(kReduction) || numeric::total_type(dtype_of<T>()) == dtype_of<T>()) {
      return {Scanner<T, kReduction>::along_rows, Scanner<T, kReduction>::down_columns};
    }
    WS_UNREACHABLE();
  };
  return numeric::with_reduction(reduction, type, routines);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
