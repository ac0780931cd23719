// The register tiles of an IndexedProduct. A lane is always one total, so each sum is taken in order along k.
#pragma once

#include "cpu/convolution/routines.h"
#include "cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// A tile takes three quarters of the vector registers, and each of its rows takes a register for its address.
inline constexpr int kIndexedVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

// Some parts of one size, in turn.
struct EqualParts {
  std::int64_t first = 0;
  std::int64_t size = 0;
  std::int64_t end = 0;
};

// The fewest parts of at most `most`, as nearly equal as can be, since a small tile cannot keep the multipliers busy.
// The larger come last, so two vectors that overlap are in one tile, which reads both totals before it writes either.
template <int kMost>
HWY_INLINE std::array<EqualParts, 2> even_parts(std::int64_t count) {
  const std::int64_t parts = divide_up(count, kMost);
  const std::int64_t size = divide_up(count, parts);
  const std::int64_t in_smaller = (parts * size - count) * (size - 1);
  return {{{0, size - 1, in_smaller}, {in_smaller, size, count}}};
}

template <typename T, Terms kTerms, int kRows, int kVectors, bool kHasTwins>
class IndexedTile {
 public:
  HWY_INLINE IndexedTile(const IndexedProduct<T>& product, std::int64_t row, std::int64_t lane)
      : totals_{product.totals.first + row * product.totals.pitch + lane, product.totals.pitch},
        right_(product.right + lane),
        twin_left_(product.twins.value_or(0)),
        twin_totals_(std::ssize(product.rows) * product.totals.pitch),
        last_lane_(std::min<std::int64_t>((kVectors - 1) * kLanes<T>, product.lanes - kLanes<T> - lane)) {
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      left_[i] = product.left + product.rows[row + i] + (kTerms == Terms::kLanewise ? lane : 0);
      asm("" : "+r"(left_[i]));  // Or the compiler may add the row's offset again for each k.
    }
    const bool carries_on = kTerms == Terms::kRounded && !product.is_first;
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) sums_[cell] = carries_on ? load(total(cell)) : splat(T{0});
  }

  HWY_INLINE void add_products(std::int64_t left_k, std::int64_t right_k) {
    const T* right = right_ + right_k;
    asm("" : "+r"(right));  // So that the address is worked out once.
    std::int64_t twin_k = left_k + twin_left_;
    if (kHasTwins) asm("" : "+r"(twin_k));
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) {
      const std::int64_t lane = lane_of(cell);
      const T* left = left_[cell / kVectors % kRows] + (cell < kOwnCells ? left_k : twin_k);
      const Vector<T> a = kTerms == Terms::kLanewise ? load(left + lane) : splat(*left);
      const Vector<T> b = load(right + lane);
      sums_[cell] =
          kTerms == Terms::kRounded ? hn::Add(sums_[cell], hn::Mul(a, b)) : fused_multiply_add(a, b, sums_[cell]);
    }
  }

  HWY_INLINE void finish(bool is_first, bool is_stored) {
    if (kTerms != Terms::kRounded && is_first) {
#pragma GCC unroll 24
      for (Vector<T>& sum : sums_) sum = hn::Add(splat(T{0}), sum);  // A chain that underflows may be -0.
    } else if (kTerms != Terms::kRounded) {
#pragma GCC unroll 24
      for (int cell = 0; cell < kCells; ++cell) sums_[cell] = hn::Add(load(total(cell)), sums_[cell]);
    }
    if (is_stored) {
#pragma GCC unroll 24
      for (Vector<T>& sum : sums_) sum = with_canonical_nan(sum);
    }
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) store(sums_[cell], total(cell));
  }

 private:
  static constexpr int kOwnCells = kRows * kVectors;
  static constexpr int kCells = (kHasTwins ? 2 : 1) * kOwnCells;

  HWY_INLINE std::int64_t lane_of(int cell) const {
    const bool may_overlap = kTerms != Terms::kLanewise && kVectors > 1 && cell % kVectors == kVectors - 1;
    return may_overlap ? last_lane_ : cell % kVectors * kLanes<T>;
  }

  HWY_INLINE T* total(int cell) const {
    return totals_.first + (cell < kOwnCells ? 0 : twin_totals_) + cell / kVectors % kRows * totals_.pitch +
           lane_of(cell);
  }

  Rows<T> totals_;
  const T* right_;
  std::int64_t twin_left_;
  std::int64_t twin_totals_;
  std::int64_t last_lane_;
  const T* left_[kRows];
  Vector<T> sums_[kCells];
};

template <typename T, Terms kTerms, int kRows, int kVectors, bool kHasTwins>
HWY_FLATTEN void multiply_tiles(const IndexedProduct<T>& product, const EqualParts& rows, const EqualParts& vectors) {
  // Taking two ks at a time was measured to gain up to 8%. That is worth its code in the tiles that do most work.
  constexpr bool kTakesPairs =
      kTerms == Terms::kFused && std::is_same_v<T, float> && kVectors > 1 && kRows >= kIndexedRows - 1;
  for (std::int64_t vector = vectors.first; vector < vectors.end; vector += kVectors) {
    for (std::int64_t row = rows.first; row < rows.end; row += kRows) {
      IndexedTile<T, kTerms, kRows, kVectors, kHasTwins> tile(product, row, vector * kLanes<T>);
      const auto add = [&](std::int64_t k) HWY_ATTR { tile.add_products(product.left_ks[k], product.right_ks[k]); };
      std::int64_t k = 0;
      if constexpr (kTakesPairs) {
        for (; k < product.depth - 1; k += 2) {
          add(k);
          add(k + 1);
        }
        if (k < product.depth) add(k);
      } else {
        for (; k < product.depth; ++k) add(k);
      }
      tile.finish(product.is_first, product.is_stored);
    }
  }
}

template <typename T, Terms kTerms, bool kHasTwins, int... kShape>
void multiply_in_parts(const IndexedProduct<T>& product, std::integer_sequence<int, kShape...>) {
  constexpr int kMost = kHasTwins ? 1 : kIndexedVectors;
  static constexpr std::array kByShape{multiply_tiles<T, kTerms, kShape / kMost + 1, kShape % kMost + 1, kHasTwins>...};
  for (const EqualParts& vectors : even_parts<kIndexedVectors>(divide_up(product.lanes, kLanes<T>))) {
    for (const EqualParts& rows : even_parts<kIndexedRows>(std::ssize(product.rows))) {
      if (rows.first == rows.end || vectors.first == vectors.end) continue;
      kByShape[(rows.size - 1) * kMost + vectors.size - 1](product, rows, vectors);
    }
  }
}

template <typename T, Terms kTerms>
void multiply_with(const IndexedProduct<T>& product) {
  if (product.twins)
    return multiply_in_parts<T, kTerms, true>(product, std::make_integer_sequence<int, kIndexedRows>());
  multiply_in_parts<T, kTerms, false>(product, std::make_integer_sequence<int, kIndexedRows * kIndexedVectors>());
}

template <typename T>
void multiply_indexed(const IndexedProduct<T>& product, Terms terms) {
  if constexpr (std::is_same_v<T, float>) {
    if (terms == Terms::kRounded) return multiply_with<T, Terms::kRounded>(product);
  }
  (terms == Terms::kLanewise ? multiply_with<T, Terms::kLanewise> : multiply_with<T, Terms::kFused>)(product);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
