// Reductions in the contract's order: a butterfly over each run of 32 values, and another over the results.
//
// The butterfly's long steps combine whole vectors. Its short steps would cross lanes, so they are taken on the
// vectors of many runs at once. The order makes no difference to max and min, which share the code.
// Down columns no step crosses lanes.
#pragma once

#include "cpu/simd/provider.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

template <typename T, Reduction kReduction>
class Reducer {
 public:
  static void reduce(const std::byte* values, std::int64_t rows, std::int64_t width, std::byte* out) {
    reduce_in_place({values, width}, rows, width, out);
  }

  static void reduce_in_place(RowStarts starts, std::int64_t rows, std::int64_t width, std::byte* out) {
    T* results = reinterpret_cast<T*>(out);
    // The second butterfly would only add padding, and a short run has had that already.
    if (width < kRun) return fold_runs(starts, rows, width, results);
    constexpr std::int64_t kMostRuns = kWidestReduce / kRun;
    T folded[kMostRuns + kWidth];
    const std::int64_t runs = divide_up(width, kRun);
    const std::int64_t batch = std::min<std::int64_t>(kMostRuns / runs, 4 * kRun);
    for (std::int64_t row = 0; row < rows; row += batch) {
      const RowStarts some = starts.offsets != nullptr
                                 ? RowStarts{starts.first, 0, starts.offsets + row}
                                 : RowStarts{starts.first + row * starts.pitch * kSize, starts.pitch};
      fold_runs(some, std::min(batch, rows - row), width, folded);
      fold_results(folded, std::min(batch, rows - row), runs, results + row);
    }
  }

  static void finish(std::byte* folded, std::int64_t rows, std::int64_t runs, std::byte* out) {
    T* values = reinterpret_cast<T*>(folded);
    T* results = reinterpret_cast<T*>(out);
    if (!numeric::is_ordered(kReduction, dtype_of<T>())) return fold_each_vector(values, rows, results);
    fold_each_vector(values, rows * runs, values);
    fold_results(values, rows, runs, results);
  }

  static void fold(Rows<const std::byte> rows, std::int64_t count, std::int64_t columns, Rows<std::byte> out) {
    const Rows<const T> from{reinterpret_cast<const T*>(rows.first), rows.pitch / kSize};
    const Rows<T> to{reinterpret_cast<T*>(out.first), out.pitch / kSize};
    if (count <= kStreams) return fold_streams(from, count, columns, to.first, columns, padding());
    const std::int64_t strip = std::min(columns, kSpareValues / kQuarters);
    const std::int64_t batch = kSpareValues / (kQuarters * strip) * kRun;
    for (std::int64_t row = 0; row < count; row += batch) {
      for (std::int64_t next = 0; next < columns; next += strip) {
        const std::int64_t column = std::max<std::int64_t>(std::min(next, columns - kWidth), 0);
        const std::int64_t width = std::min(strip, columns - column);
        fold_batch({from.first + row * from.pitch + column, from.pitch}, std::min(batch, count - row), width,
                   {to.first + row / kRun * to.pitch + column, to.pitch}, count > kRun ? kWidth : width);
      }
    }
  }

 private:
  using V = Vector<T>;
  static constexpr int kRun = 32;
  static constexpr int kWidth = kLanes<T>;
  static_assert(kRun * kRun == kSumTile && kWidth < kRun);
  static constexpr std::int64_t kSize = sizeof(T);
  // More rows at once could overflow a set of the first cache, when their pitch is a power of two.
  static constexpr int kStreams = 8;
  static constexpr int kQuarters = kRun / kStreams;
  static constexpr std::int64_t kSpareValues = (16 << 10) / kSize;
  static constexpr T kPadding = numeric::padding<T>(kReduction);

  static HWY_INLINE V padding() { return splat(kPadding); }

  static HWY_INLINE HWY_FLATTEN V combine(V a, V b) {
    const VectorProvider<T> provider;
    return numeric::compute<numeric::row_of(kReduction).step.value()>(provider, a, b);
  }

  template <int kCount>
  static HWY_INLINE V butterfly(V* vectors) {
    if constexpr (kCount == 1) {
      return vectors[0];
    } else {
#pragma GCC unroll 16
      for (int i = 0; i < kCount / 2; ++i) vectors[i] = combine(vectors[i], vectors[i + kCount / 2]);
      return butterfly<kCount / 2>(vectors);
    }
  }

  // The part of a butterfly that combines the rows kFirst, kFirst + kStep and so on, as far as there are any.
  template <int kFirst, int kStep>
  static HWY_INLINE V fold_rows(const T* first, std::int64_t pitch, std::int64_t count, std::int64_t ahead) {
    if constexpr (kStep == kStreams) {
      fetch_ahead(first + kFirst * pitch, sizeof(V), ahead);
      return load(first + kFirst * pitch);
    } else {
      const V some = fold_rows<kFirst, 2 * kStep>(first, pitch, count, ahead);
      return kFirst + kStep < count ? combine(some, fold_rows<kFirst + kStep, 2 * kStep>(first, pitch, count, ahead))
                                    : some;
    }
  }

  // Folds up to kStreams rows, and then `extra`, into one. If that is narrower than a vector, `out` has room for
  // `room`.
  static HWY_INLINE void fold_streams(Rows<const T> rows, std::int64_t count, std::int64_t columns, T* out,
                                      std::int64_t room, V extra) {
    // After a short row come the same columns of later rows.
    const std::int64_t ahead = columns * kSize > kFetchDistance ? kFetchDistance / 4 : kStreams * rows.pitch * kSize;
    const auto at = [&](std::int64_t column) HWY_ATTR {
      return combine(fold_rows<0, 1>(rows.first + column, rows.pitch, count, ahead), extra);
    };
    if (columns <= kWidth) return store_first(at(0), room, out);
    const std::int64_t last = columns - kWidth;  // It may overlap the one before.
    for (std::int64_t column = 0; column < last; column += kWidth) store(at(column), out + column);
    store(at(last), out + last);
  }

  // The butterfly's first three steps combine every fourth row, and leave four rows for the last two. If the rows are
  // adjacent, four of them can be taken for one. Padding only turns -0 into +0, so it is added once, at the end.
  static HWY_NOINLINE void fold_batch(Rows<const T> rows, std::int64_t count, std::int64_t columns, Rows<T> out,
                                      std::int64_t room) {
    HWY_ALIGN T spare[kSpareValues + kWidth];
    const V nothing = splat(numeric::identity<T>(kReduction));
    const std::int64_t pitch = kQuarters * rows.pitch;
    for (std::int64_t row = 0; row < count; row += kRun) {
      const T* run = rows.first + row * rows.pitch;
      T* quarters = spare + row / kStreams * columns;
      const std::int64_t length = std::min<std::int64_t>(kRun, count - row);
      if (length == kRun && rows.pitch == columns) {
        fold_streams({run, pitch}, kStreams, pitch, quarters, kWidth, nothing);
        continue;
      }
      for (int i = 0; i < kQuarters && i < length; ++i) {
        fold_streams({run + i * rows.pitch, pitch}, divide_up(length - i, kQuarters), columns, quarters + i * columns,
                     kWidth, nothing);
      }
    }
    for (std::int64_t row = 0; row < count; row += kRun) {
      fold_streams({spare + row / kStreams * columns, columns}, std::min<std::int64_t>(kQuarters, count - row), columns,
                   out.first + row / kRun * out.pitch, room, count - row < kRun ? padding() : nothing);
    }
  }

  // The long steps, for a run of `length` values.
  static HWY_INLINE V fold_vectors(const T* run, std::int64_t length) {
    V vectors[kRun / kWidth];
#pragma GCC unroll 32
    for (int i = 0; i < kRun / kWidth; ++i) {
      const T* first = reinterpret_cast<const T*>(unchecked_offset(run, i * sizeof(V)));
      const std::int64_t count = std::clamp<std::int64_t>(length - i * kWidth, 0, kWidth);
      vectors[i] = length == kRun ? load(first)
                                  : hn::IfThenElse(hn::FirstN(Tag<T>(), count), load_first(first, count), padding());
    }
    fetch_ahead(run, kRun * kSize, 2 * kFetchDistance);
    return butterfly<kRun / kWidth>(vectors);
  }

  // The short steps, for kWidth adjacent runs of `length` values each. It reads to the end of a block.
  static HWY_INLINE V fold_lanes(const T* runs, std::int64_t length) {
    V columns[kWidth];
#pragma GCC unroll 16
    for (int i = 0; i < kWidth; ++i) columns[i] = padding();
#pragma GCC unroll 16
    for (int i = 0; i < kWidth; i += kBlockLanes<T>) {
      if (i >= length) break;
      load_columns<T>(runs + i, length * sizeof(T), columns + i);
      fetch_ahead(runs + i * kWidth, kBlockLanes<T> * sizeof(V));
#pragma GCC unroll 4
      for (int j = i + 1; j < i + kBlockLanes<T>; ++j) columns[j] = j < length ? columns[j] : padding();
    }
    return butterfly<kWidth>(columns);
  }

  // The same for the whole vectors that vector_at gives for kFirst, kFirst + kStep and so on. At each step two vectors
  // share one, and each takes half of its lanes.
  template <int kFirst = 0, int kStep = 1, typename VectorAt>
  static HWY_INLINE V fold_in_pairs(VectorAt vector_at) {
    if constexpr (kStep == kWidth) {
      return vector_at(kFirst);
    } else {
      using Lane = hwy::MakeSigned<T>;
      const V a = fold_in_pairs<kFirst, 2 * kStep>(vector_at);
      const V b = fold_in_pairs<kFirst + kStep, 2 * kStep>(vector_at);
      const Vector<Lane> lanes = hn::Iota(Tag<Lane>(), 0);
      const auto is_upper = hn::RebindMask(Tag<T>(), hn::TestBit(lanes, splat<Lane>(kStep)));
      const V other = permuted(hn::IfThenElse(is_upper, a, b), hn::Xor(lanes, splat<Lane>(kStep)));
      return combine(hn::IfThenElse(is_upper, b, a), other);
    }
  }

  static HWY_NOINLINE HWY_FLATTEN void fold_each_vector(const T* vectors, std::int64_t count, T* out) {
    for (std::int64_t i = 0; i < count; i += kWidth, vectors += kWidth * kWidth) {
      // What lies past the last vector could be denormal, and so slow.
      const std::int64_t last = (count - i - 1) * kWidth;
      const auto at = [&](std::int64_t lane) HWY_ATTR { return load(vectors + std::min(lane * kWidth, last)); };
      store(fold_in_pairs(at), out + i);
    }
  }

  // For a multiple of kWidth whole runs. They stay in registers, so the short steps hide behind the loads.
  static HWY_NOINLINE HWY_FLATTEN void fold_adjacent_runs(const T* runs, std::int64_t count, T* out) {
    for (std::int64_t i = 0; i < count; i += kWidth, runs += kWidth * kRun) {
      store(fold_in_pairs([&](int lane) HWY_ATTR { return fold_vectors(runs + lane * kRun, kRun); }), out + i);
    }
  }

  // out[row][run] is the butterfly over that run of that row. It may be where dense rows start.
  static HWY_NOINLINE void fold_runs(RowStarts starts, std::int64_t rows, std::int64_t width, T* out) {
    const T* values = reinterpret_cast<const T*>(starts.first);
    const bool is_dense = starts.pitch == width && starts.offsets == nullptr;
    if (is_dense && width % kRun == 0) width *= std::exchange(rows, 1);
    std::int64_t row = 0;
    if (is_dense && width <= kWidth) {
      // The long steps would add only padding, which turns -0 into +0 and is as well added last.
      for (; (row + kWidth - 1) * width + round_up(width, kBlockLanes<T>) <= rows * width; row += kWidth, out += kWidth)
        store(combine(fold_lanes(values + row * width, width), padding()), out);
    }
    constexpr int kMostWaiting = 4 * kWidth;
    HWY_ALIGN T waiting[kMostWaiting * kWidth];
    const std::int64_t adjacent = width / (kWidth * kRun) * kWidth, rest = width % kRun;
    const std::int64_t batch =
        adjacent > 0 ? 1 : std::min<int>(std::bit_floor<unsigned>(kMostWaiting / divide_up(width, kRun)), kWidth);
    while (row < rows) {
      T* next = waiting;
      for (const std::int64_t end = std::min(row + batch, rows); row < end; ++row, out += adjacent) {
        const T* first = values + (starts.offsets != nullptr ? starts.offsets[row] : row * starts.pitch);
        if (adjacent > 0) fold_adjacent_runs(first, adjacent, out);
        const T* run = first + adjacent * kRun;
        for (; run < first + width - rest; run += kRun, next += kWidth) store(fold_vectors(run, kRun), next);
        if (rest > 0) store(fold_vectors(run, rest), std::exchange(next, next + kWidth));
      }
      const std::int64_t runs = (next - waiting) / kWidth;
      fold_each_vector(waiting, runs, out);
      out += runs;
    }
  }

  // From the results of each row's runs, which it overwrites, to that of the row.
  static void fold_results(T* values, std::int64_t rows, std::int64_t runs, T* out) {
    const auto fold = [&](std::int64_t width, T* to) {
      fold_runs({reinterpret_cast<const std::byte*>(values), width}, rows, width, to);
    };
    if (runs <= kRun) return fold(runs, out);
    const std::int64_t tiles = divide_up(runs, kRun);
    fold(runs, values);
    fold(tiles, values);
    fold(divide_up(tiles, kRun), out);
  }
};

inline ReductionRoutines reduction_routine(Reduction reduction, DType type) {
  const auto routines = []<Reduction kReduction, typename T>(numeric::ReductionInstance<kReduction, T>) {
    using Each = Reducer<T, kReduction>;
    return ReductionRoutines{Each::reduce, Each::reduce_in_place, Each::finish, Each::fold};
  };
  return numeric::with_reduction(reduction, type, routines);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
