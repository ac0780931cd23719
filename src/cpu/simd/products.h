// The inner loops of matrix products. A lane is always one output column, so each sum is taken in order along k
// whatever the vector width.
#pragma once

#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

inline constexpr int kFloatLanes = kLanes<float>;
inline constexpr int kStripVectors = kStripColumns / kFloatLanes;

// A register tile takes three quarters of the registers: 12 of AVX2's 16, and 24 of the others' 32.
inline constexpr int kPanelVectors = HWY_TARGET == HWY_NEON ? 4 : 2;
inline constexpr int kRegisterRows = HWY_TARGET == HWY_AVX3 ? 12 : 6;
inline constexpr int kPanelColumns = kPanelVectors * kFloatLanes;
static_assert(kTileRows % kRegisterRows == 0 && kStripColumns % kPanelColumns == 0);

// The readers call use(k, vector, values) for each vector of a strip's columns, with k ascending for each.

template <typename Storage>
struct RowReader {
  using Stored = typename Storage::Stored;
  static constexpr int kRowBytes = kStripColumns * sizeof(Stored);

  template <typename Use>
  static HWY_INLINE void read(const Strip& strip, Use use) {
    const auto* row = reinterpret_cast<const Stored*>(strip.data);
    const std::int64_t stride = strip.stride;
    const std::int64_t ahead = strip.ahead;
    for (std::int64_t k = 0, depth = strip.depth; k < depth; ++k, row += stride) {
#pragma GCC unroll 2
      for (int line = 0; line < kRowBytes; line += kCacheLine) prefetch(row, ahead + line);
#pragma GCC unroll 8
      for (int vector = 0; vector < kStripVectors; ++vector) {
        use(k, vector, Storage::widen(hn::LoadU(Tag<Stored, float>(), row + vector * kFloatLanes)));
      }
    }
  }
};

template <typename Storage>
struct TransposedReader {
  using Stored = typename Storage::Stored;
  static constexpr int kPerWord = sizeof(Stored) == 2 ? 2 : 1;
  static constexpr int kWords = kBlockLanes<float>;
  static constexpr int kStepBytes = kStripColumns * kWords * sizeof(float);
  static_assert(kTransposedDepth % (kWords * kPerWord) == 0);

  template <typename Use>
  static HWY_INLINE void read(const Strip& strip, Use use) {
    const std::int64_t pitch = strip.stride * sizeof(Stored);
    std::int64_t ahead = strip.ahead;
    const std::byte* columns = strip.data;
    for (std::int64_t k = 0, depth = strip.depth; k < depth; k += kWords * kPerWord) {
#pragma GCC unroll 8
      for (int done = 0; done < kStepBytes; done += kCacheLine) prefetch(strip.data, ahead + done);
      ahead += kStepBytes;
#pragma GCC unroll 8
      for (int vector = 0; vector < kStripVectors; ++vector) {
        read_words(columns + vector * kFloatLanes * pitch, pitch, k, vector, use);
      }
      columns += kWords * sizeof(float);
    }
  }

  // 16-bit values are transposed in pairs.
  template <typename Use>
  static HWY_INLINE void read_words(const std::byte* from, std::int64_t pitch, std::int64_t k, int vector, Use use) {
    Words words[kWords];
    load_columns<std::uint32_t>(from, pitch, words);
#pragma GCC unroll 4
    for (int i = 0; i < kWords; ++i) {
      if constexpr (kPerWord == 1) {
        use(k + i, vector, bits_as<float>(words[i]));
      } else {
        use(k + 2 * i, vector, Storage::widen_low(words[i]));
        use(k + 2 * i + 1, vector, Storage::widen_high(words[i]));
      }
    }
  }
};

template <typename Reader>
HWY_FLATTEN void chain_strip(const Strip& strip, const float* row, float* sums) {
  Floats chains[kStripVectors];
#pragma GCC unroll 8
  for (int vector = 0; vector < kStripVectors; ++vector) chains[vector] = load(sums + vector * kFloatLanes);
  Reader::read(strip, [&](std::int64_t k, int vector, Floats values)
                          HWY_ATTR { chains[vector] = fused_multiply_add(splat(row[k]), values, chains[vector]); });
#pragma GCC unroll 8
  for (int vector = 0; vector < kStripVectors; ++vector) store(chains[vector], sums + vector * kFloatLanes);
}

template <typename Reader>
HWY_FLATTEN void widen_strip(const Strip& strip, float* panels) {
  Reader::read(strip, [panels](std::int64_t k, int vector, Floats values) HWY_ATTR {
    const std::int64_t panel_row = vector / kPanelVectors * kProductBlock + k;
    store(values, panels + panel_row * kPanelColumns + vector % kPanelVectors * kFloatLanes);
  });
}

template <typename Storage>
StripRoutines strip_routines_for(StripOrder order) {
  if (order == StripOrder::kRows) return {chain_strip<RowReader<Storage>>, widen_strip<RowReader<Storage>>};
  return {chain_strip<TransposedReader<Storage>>, widen_strip<TransposedReader<Storage>>};
}

inline StripRoutines strip_routines(DType stored, StripOrder order) {
  if (stored == DType::kF32) return strip_routines_for<F32>(order);
  return stored == DType::kBF16 ? strip_routines_for<BF16>(order) : strip_routines_for<F16>(order);
}

// With kFused, a chain starts at +0 and is added to its total. Without, it carries on from the total.
template <bool kFused, int kRows>
HWY_INLINE void multiply_tile(const float* left, const float* panel, std::int64_t depth, float* totals,
                              std::int64_t pitch) {
  constexpr int kCells = kRows * kPanelVectors;
  const auto total = [=](int cell) {
    return totals + cell / kPanelVectors * pitch + cell % kPanelVectors * kFloatLanes;
  };
  Floats sums[kCells];
#pragma GCC unroll 24
  for (int cell = 0; cell < kCells; ++cell) {
    if (kFused) prefetch(total(cell), 0);
    sums[cell] = kFused ? splat(0.0F) : load(total(cell));
  }
#pragma GCC unroll 2
  for (std::int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) {
      const Floats a = splat(left[cell / kPanelVectors * kLeftPitch + k]);
      const Floats b = load(panel + k * kPanelColumns + cell % kPanelVectors * kFloatLanes);
      sums[cell] = kFused ? fused_multiply_add(a, b, sums[cell]) : hn::Add(sums[cell], hn::Mul(a, b));
    }
  }
#pragma GCC unroll 24
  for (int cell = 0; cell < kCells; ++cell) {
    store(kFused ? hn::Add(load(total(cell)), sums[cell]) : sums[cell], total(cell));
  }
}

template <bool kFused>
void multiply_panel(const float* left, std::int64_t rows, const float* panel, std::int64_t depth, float* totals,
                    std::int64_t pitch) {
  constexpr int kShortRows = kRegisterRows * 2 / 3;
  for (; rows > kShortRows; rows -= kRegisterRows) {
    multiply_tile<kFused, kRegisterRows>(left, panel, depth, totals, pitch);
    left += kRegisterRows * kLeftPitch;
    totals += kRegisterRows * pitch;
  }
  if (rows > 0) multiply_tile<kFused, kShortRows>(left, panel, depth, totals, pitch);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
