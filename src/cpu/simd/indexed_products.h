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
template <int kMost>
HWY_INLINE std::array<EqualParts, 2> even_parts(std::int64_t count) {
  const std::int64_t parts = divide_up(count, kMost);
  const std::int64_t size = divide_up(count, parts);
  const std::int64_t in_smaller = (parts * size - count) * (size - 1);
  return {{{0, size, count - in_smaller}, {count - in_smaller, size - 1, count}}};
}

HWY_INLINE void fetch_piece(Fetches& fetches) {
  constexpr int kToSecondCache = 2;
  const std::byte* piece = *fetches.next++;
#pragma GCC unroll 4
  for (int done = 0; done < Fetches::kPieceBytes; done += kCacheLine) {
    __builtin_prefetch(unchecked_offset(piece, done), 0, kToSecondCache);
  }
  fetches.wait = fetches.next == fetches.end ? Fetches::kNever : fetches.period;
}

template <typename T, Terms kTerms, int kRows, int kVectors>
class IndexedTile {
 public:
  HWY_INLINE IndexedTile(const IndexedProduct<T>& product, std::int64_t row, std::int64_t lane)
      : totals_{product.totals.first + row * product.totals.pitch + lane, product.totals.pitch},
        right_(product.right + lane) {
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
#pragma GCC unroll 24
    for (int cell = 0; cell < kCells; ++cell) {
      const int lane = cell % kVectors * kLanes<T>;
      const T* left = left_[cell / kVectors] + left_k;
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
  static constexpr int kCells = kRows * kVectors;

  HWY_INLINE T* total(int cell) const {
    return totals_.first + cell / kVectors * totals_.pitch + cell % kVectors * kLanes<T>;
  }

  Rows<T> totals_;
  const T* right_;
  const T* left_[kRows];
  Vector<T> sums_[kCells];
};

template <typename T, Terms kTerms, int kRows, int kVectors>
HWY_FLATTEN void multiply_tiles(const IndexedProduct<T>& product, const EqualParts& rows, const EqualParts& vectors,
                                Fetches& fetches) {
  // That was measured to gain up to 8%, so it is worth its code in the tiles that do most of the work.
  constexpr bool kIsUnrolled = kTerms == Terms::kFused && std::is_same_v<T, float> && kRows >= kIndexedRows - 1;
  for (std::int64_t vector = vectors.first; vector < vectors.end; vector += kVectors) {
    for (std::int64_t row = rows.first; row < rows.end; row += kRows) {
      IndexedTile<T, kTerms, kRows, kVectors> tile(product, row, vector * kLanes<T>);
      std::int64_t k = 0;
      do {
        const std::int64_t steps = std::min(product.depth - k, fetches.wait);
        const std::int64_t end = k + steps;
        const auto step = [&](std::int64_t at)
                              HWY_ATTR { tile.add_products(product.left_ks[at], product.right_ks[at]); };
        if constexpr (kIsUnrolled) {
          for (; k < end - 1; k += 2) {
            step(k);
            step(k + 1);
          }
          if (k != end) step(k++);
        } else {
          do step(k);
          while (++k != end);
        }
        if ((fetches.wait -= steps) == 0) fetch_piece(fetches);
      } while (k != product.depth);
      tile.finish(product.is_first, product.is_stored);
    }
  }
}

template <typename T, Terms kTerms, int... kShape>
void multiply_in_parts(const IndexedProduct<T>& product, Fetches& fetches, std::integer_sequence<int, kShape...>) {
  static constexpr std::array kByShape{
      multiply_tiles<T, kTerms, kShape / kIndexedVectors + 1, kShape % kIndexedVectors + 1>...};
  for (const EqualParts& vectors : even_parts<kIndexedVectors>(product.vectors)) {
    for (const EqualParts& rows : even_parts<kIndexedRows>(std::ssize(product.rows))) {
      if (rows.first == rows.end || vectors.first == vectors.end) continue;
      kByShape[(rows.size - 1) * kIndexedVectors + vectors.size - 1](product, rows, vectors, fetches);
    }
  }
}

template <typename T>
void multiply_indexed(const IndexedProduct<T>& product, Terms terms, Fetches& fetches) {
  constexpr auto kShapes = std::make_integer_sequence<int, kIndexedRows * kIndexedVectors>();
  if constexpr (std::is_same_v<T, float>) {
    if (terms == Terms::kRounded) return multiply_in_parts<T, Terms::kRounded>(product, fetches, kShapes);
  }
  if (terms == Terms::kLanewise) return multiply_in_parts<T, Terms::kLanewise>(product, fetches, kShapes);
  multiply_in_parts<T, Terms::kFused>(product, fetches, kShapes);
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
