// The inner loops of matrix products. A lane is always one output column, so each sum is taken in order along k
// whatever the vector width.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

template <typename T>
inline constexpr int kStripVectors = kStripColumns / kLanes<T>;

// A copy of the right operand is made of panels this wide, so that a register tile reads one or two in order.
inline constexpr int kPanelVectors = HWY_TARGET == HWY_NEON ? 4 : 2;
template <typename T>
inline constexpr int kPanelColumns = kLanes<T>* kPanelVectors;
template <typename T>
inline constexpr int kPanelBytes = sizeof(T) * kPanelColumns<T>;
static_assert(kStripColumns % kPanelColumns<float> == 0);

// From the start of a row of the first panel to one of the row's vectors.
template <typename T>
HWY_INLINE std::int64_t panel_offset(std::int64_t vector, std::int64_t panel_pitch) {
  return vector / kPanelVectors * panel_pitch + vector % kPanelVectors * kLanes<T>;
}

// The storage of an operand that has the product's own type.
template <typename T>
struct Unwidened {
  using Stored = T;

  static HWY_INLINE Vector<T> widen(Vector<T> x) { return x; }
};

template <typename V>
HWY_INLINE V multiply_add(V a, V b, V chain) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::Add(hn::Mul(a, b), chain);
  } else {
    return fused_multiply_add(a, b, chain);
  }
}

// A finished total, with a NaN in its stored form. A chain that underflows may be -0, which no total is.
template <typename V>
HWY_INLINE V as_stored(V total) {
  using T = hn::TFromV<V>;
  if constexpr (std::is_integral_v<T>) {
    return total;
  } else {
#if HWY_TARGET == HWY_AVX3
    // From the lowest digit: NaNs of both kinds give the first operand, a zero gives +0, and all else is kept.
    constexpr int kResponses = 0x1111'1800;
    if constexpr (std::is_same_v<V, Floats>) {
      const V nan = bits_as<T>(splat(numeric::kF32Nan));
      return V{_mm512_fixupimm_ps(nan.raw, total.raw, splat<std::int32_t>(kResponses).raw, 0)};
    } else if constexpr (std::is_same_v<V, Vector<double>>) {
      const V nan = bits_as<T>(splat(numeric::kF64Nan));
      return V{_mm512_fixupimm_pd(nan.raw, total.raw, splat<std::int64_t>(kResponses).raw, 0)};
    }
#endif
    return with_canonical_nan(hn::Add(hn::Zero(hn::DFromV<V>()), total));
  }
}

// It emits nothing, but keeps GCC from giving each address of an unrolled loop a register of its own.
template <typename T>
HWY_INLINE T* pinned(T* address) {
  asm("" : "+r"(address));
  return address;
}

// To the second cache, for what would be evicted from the first before it is needed.
HWY_INLINE void prefetch_far(const void* base, std::int64_t bytes) {
  __builtin_prefetch(unchecked_offset(base, bytes), 0, 2);
}

// Less than a line is left to the hardware.
template <int kBytes>
HWY_INLINE void prefetch_lines(const void* base, std::int64_t offset) {
#pragma GCC unroll 2
  for (int done = 0; done + kCacheLine <= kBytes; done += kCacheLine) prefetch(base, offset + done);
}

// The readers call use(k, vector, values) for each vector of a strip's columns, with k ascending for each.

template <typename T, typename Storage>
struct RowReader {
  using Stored = typename Storage::Stored;
  static constexpr int kRowBytes = kStripColumns * sizeof(Stored);

  // The vectors of the strips after the first are numbered on from its.
  template <int kStrips = 1, typename Use>
  static HWY_INLINE void read(const Strip& strip, Use use, std::int64_t bytes_apart = 0) {
    const std::byte* first = strip.data;
    const std::int64_t pitch = strip.stride * sizeof(Stored);
    const std::int64_t ahead = strip.ahead;
    for (std::int64_t k = 0, depth = strip.depth; k < depth; ++k, first += pitch) {
#pragma GCC unroll 3
      for (int index = 0; index < kStrips; ++index) {
        const auto* row = reinterpret_cast<const Stored*>(first + index * bytes_apart);
        prefetch_lines<kRowBytes>(row, ahead);
#pragma GCC unroll 8
        for (int vector = 0; vector < kStripVectors<T>; ++vector) {
          const auto stored = hn::LoadU(Tag<Stored, T>(), row + vector * kLanes<T>);
          use(k, index * kStripVectors<T> + vector, Storage::widen(stored));
        }
      }
    }
  }
};

// It goes down a few columns at a time: enough that their chains keep up with memory, and no more, since columns that
// are a power of two apart evict each other from the first cache.
template <typename T, typename Storage>
struct TransposedReader {
  using Stored = typename Storage::Stored;
  using Word = hwy::MakeUnsigned<T>;
  static constexpr int kPerWord = sizeof(Stored) == 2 ? 2 : 1;
  static constexpr int kWords = kBlockLanes<T>;
  static constexpr int kStepDepth = kWords * kPerWord;
  static constexpr int kColumns = std::max(8 * kPerWord, kLanes<T>);
  static constexpr int kLinesPerStep = std::max<int>(kColumns * kStepDepth * sizeof(Stored) / kCacheLine, 1);
  static_assert(kStepDepth * sizeof(Stored) <= kTransposedBytes);

  // Streams through memory, which take turns to fetch a line. By default each is a column.
  struct Fetcher {
    const std::byte* first;
    std::int64_t bytes_apart;
    int streams = kColumns;
    int turn = 0;

    HWY_INLINE void step() {
#pragma GCC unroll 4
      for (int line = 0; line < kLinesPerStep; ++line) prefetch(first, (turn + line) * bytes_apart);
      turn = (turn + kLinesPerStep) & (streams - 1);
      first = unchecked_offset(first, streams == kColumns ? kStepDepth * sizeof(Stored) : kBytesPerSweep);
    }
  };
  static constexpr int kBytesPerSweep = kColumns * kStepDepth * sizeof(Stored) / kLinesPerStep;

  // Each stream has an equal share of the next strip, and is as far through it as the reading is through this one.
  static HWY_INLINE Fetcher sweeping(const Strip& strip, int first_column) {
    constexpr std::int64_t kSize = sizeof(Stored);
    const std::int64_t before = strip.swept.value_or(0);
    const std::int64_t whole = kStripColumns * strip.stride;
    const std::int64_t done = kStripColumns * before + first_column * strip.depth;
    return {unchecked_offset(strip.data, (whole - before + done / kLinesPerStep) * kSize),
            whole / kLinesPerStep * kSize, kLinesPerStep};
  }

  template <int kStrips = 1, typename Use>
  static HWY_INLINE void read(const Strip& strip, Use use, std::int64_t /*bytes_apart*/ = 0) {
    static_assert(kStrips == 1);
    const auto [data, stride, depth, ahead, swept] = strip;
    const std::int64_t pitch = stride * sizeof(Stored);
    const int rest = static_cast<int>(depth % kStepDepth);
#pragma GCC unroll 4
    for (int first = 0; first < kStripColumns; first += kColumns) {
      const std::byte* from = data + first * pitch;
      Fetcher fetcher = swept ? sweeping(strip, first) : Fetcher{unchecked_offset(from, ahead), pitch};
      for (std::int64_t k = 0; k < depth - rest; k += kStepDepth, from += kStepDepth * sizeof(Stored)) {
        fetcher.step();
        read_step(from, pitch, k, first, 0, use);
      }
      // The last step overlaps the one before it.
      const int repeated = kStepDepth - rest;
      if (rest > 0) read_step(from - repeated * sizeof(Stored), pitch, depth - kStepDepth, first, repeated, use);
    }
  }

  // It leaves out the first `skipped` values of each column. 16-bit values are transposed in pairs.
  template <typename Use>
  static HWY_INLINE void read_step(const std::byte* from, std::int64_t pitch, std::int64_t k, int first, int skipped,
                                   Use use) {
#pragma GCC unroll 4
    for (int column = 0; column < kColumns; column += kLanes<T>) {
      const int vector = (first + column) / kLanes<T>;
      Vector<Word> words[kWords];
      load_columns<Word>(from + column * pitch, pitch, words);
#pragma GCC unroll 8
      for (int i = 0; i < kStepDepth; ++i) {
        if (i < skipped) continue;
        if constexpr (kPerWord == 1) {
          use(k + i, vector, bits_as<T>(words[i]));
        } else {
          use(k + i, vector, i % 2 == 0 ? Storage::widen_low(words[i / 2]) : Storage::widen_high(words[i / 2]));
        }
      }
    }
  }
};

// The chains of a strip's rows take up to half of the registers.
template <typename T>
inline constexpr int kRowsInStep = std::is_integral_v<T>
                                       ? 1
                                       : std::max((HWY_TARGET == HWY_AVX2 ? 8 : 16) / kStripVectors<T>, 1);

template <typename T, typename Reader, int kStrips, int kRows>
HWY_NOINLINE HWY_FLATTEN void chain_strips(const Strip& first, const Bundle& bundle, const T* left,
                                           const BasicRowSums<T>& sums) {
  constexpr int kVectors = kStrips * kStripVectors<T>;
  constexpr int kCells = kRows * kVectors;
  const auto place = [apart = bundle.columns_apart, pitch = sums.pitch](int cell) {
    const int vector = cell % kVectors;
    return cell / kVectors * pitch + vector / kStripVectors<T> * apart + vector % kStripVectors<T> * kLanes<T>;
  };
  Vector<T> chains[kCells];
#pragma GCC unroll 24
  for (int cell = 0; cell < kCells; ++cell)
    chains[cell] = sums.starts_run ? splat(T{0}) : load(sums.chains + place(cell));
  const auto extend = [&](std::int64_t k, int vector, Vector<T> values) HWY_ATTR {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      Vector<T>& chain = chains[row * kVectors + vector];
      chain = multiply_add(splat(left[row * kLeftPitch + k]), values, chain);
    }
  };
  Reader::template read<kStrips>(first, extend, bundle.bytes_apart);
  T* to = sums.ends_run ? sums.totals : sums.chains;
  if (sums.ends_run) {
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) chains[cell] = hn::Add(load(to + place(cell)), chains[cell]);
  }
#pragma GCC unroll 24
  for (int cell = 0; cell < kCells; ++cell) store(chains[cell], to + place(cell));
}

// Takes as many rows as kRows will cover with less than half to spare, and leaves the rest to a lower tile.
template <typename T, typename Reader, int kRows = kRowsInStep<T>>
HWY_INLINE void chain_rows(const Strip& strip, const T* left, BasicRowSums<T> sums) {
  for (; sums.rows > kRows / 2; sums.rows -= kRows, left += kRows * kLeftPitch) {
    chain_strips<T, Reader, 1, kRows>(strip, {}, left, sums);
    if (sums.rows <= kRows) return;
    sums.chains += kRows * sums.pitch;
    sums.totals += kRows * sums.pitch;
  }
  if constexpr (kRows > 1) chain_rows<T, Reader, kRows / 2>(strip, left, sums);
}

// A row's chains for a few strips may fit the registers, and then those are read in step.
template <typename T, typename Reader, bool kIsInStep>
void chain_bundle(const Strip& first, const Bundle& bundle, const T* left, const BasicRowSums<T>& sums) {
  Strip strip = first;
  BasicRowSums<T> own = sums;
  for (std::int64_t rest = bundle.strips, count = 1; rest > 0; rest -= count) {
    if constexpr (kIsInStep) count = sums.rows == 1 ? std::min<std::int64_t>(rest, Bundle::kMostStrips) : 1;
    if (count == 1) {
      chain_rows<T, Reader>(strip, left, own);
    } else if constexpr (kIsInStep) {
      static_assert(Bundle::kMostStrips == 3);
      (count == 2 ? chain_strips<T, Reader, 2, 1> : chain_strips<T, Reader, 3, 1>)(strip, bundle, left, own);
    }
    if (rest == count) return;
    strip.data += count * bundle.bytes_apart;
    own.chains += count * bundle.columns_apart;
    own.totals += count * bundle.columns_apart;
  }
}

template <typename T, typename Reader>
HWY_FLATTEN void widen_strip(const Strip& strip, const BasicPanels<T>& to) {
  Reader::read(strip, [to](std::int64_t k, int vector, Vector<T> values) HWY_ATTR {
    store(values, to.first + k * to.row_pitch + panel_offset<T>(vector, to.panel_pitch));
  });
}

template <typename T, typename Storage>
BasicStripRoutines<T> strip_routines_for(StripOrder order) {
  using ByRows = RowReader<T, Storage>;
  using Transposed = TransposedReader<T, Storage>;
  if (order == StripOrder::kTransposed) return {chain_bundle<T, Transposed, false>, widen_strip<T, Transposed>};
  constexpr bool kIsInStep = sizeof(T) == 4 || HWY_TARGET == HWY_AVX3;
  return {chain_bundle<T, ByRows, kIsInStep>, widen_strip<T, ByRows>};
}

template <typename T>
BasicStripRoutines<T> strip_routines(DType stored, StripOrder order) {
  if constexpr (std::is_same_v<T, float>) {
    if (stored == DType::kBF16) return strip_routines_for<T, BF16>(order);
    if (stored == DType::kF16) return strip_routines_for<T, F16>(order);
  }
  return strip_routines_for<T, Unwidened<T>>(order);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
