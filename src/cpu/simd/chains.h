// The inner loops of products whose matrices are too small or too narrow to be worth a copy. One chain would wait for
// each fma in turn, so several rows advance together.
#pragma once

#include "cpu/chains.h"
#include "cpu/simd/panels.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// A register tile: kRows by kVectors in each of kMatrices. A lane is a column, and only the last vector may be partial.
template <typename D, int kMatrices, int kRows, int kVectors>
class ChainTile {
 public:
  using T = hn::TFromD<D>;

  // The operands start at the tile's corner.
  static HWY_INLINE void add(Matrices<const T> left, Matrices<const T> right, Matrices<T> totals, std::int64_t depth,
                             bool is_first, const FirstLanes<D>& last) {
    hn::Vec<D> chains[kCells];
#pragma GCC unroll 16
    for (hn::Vec<D>& chain : chains) chain = hn::Zero(D());
    for (; depth > 0; --depth, left.first += left.column_stride, right.first += right.row_stride) {
      hn::Vec<D> values[kVectors];
#pragma GCC unroll 16
      for (int cell = 0; cell < kCells; ++cell) {
        const int vector = cell % kVectors;
        if (row_of(cell) == 0) values[vector] = read(right.at(matrix_of(cell), 0, 0), vector, last);
        const hn::Vec<D> factor = hn::Set(D(), *left.at(matrix_of(cell), row_of(cell), 0));
        chains[cell] = multiply_add(factor, values[vector], chains[cell]);
      }
    }
    // A load would have to wait for a masked store beside it, so all the loads come first.
#pragma GCC unroll 16
    for (int cell = 0; cell < kCells; ++cell) {
      const T* row = totals.at(matrix_of(cell), row_of(cell), 0);
      chains[cell] = as_stored(hn::Add(is_first ? hn::Zero(D()) : read(row, cell % kVectors, last), chains[cell]));
    }
#pragma GCC unroll 16
    for (int cell = 0; cell < kCells; ++cell) {
      T* to = totals.at(matrix_of(cell), row_of(cell), 0) + cell % kVectors * FirstLanes<D>::kAll;
      cell % kVectors + 1 < kVectors ? store(chains[cell], to) : last.write(chains[cell], to);
    }
  }

 private:
  static constexpr int kCells = kMatrices * kRows * kVectors;

  static constexpr int matrix_of(int cell) { return cell / (kRows * kVectors); }
  static constexpr int row_of(int cell) { return cell / kVectors % kRows; }
  static HWY_INLINE hn::Vec<D> read(const T* row, int vector, const FirstLanes<D>& last) {
    const T* from = row + vector * FirstLanes<D>::kAll;
    return vector + 1 < kVectors ? hn::LoadU(D(), from) : last.read(from);
  }
};

// Covers the products with such tiles. Their columns are a whole number of tiles, or fewer than one has.
template <typename D, int kMatrices, int kRows, int kVectors>
HWY_NOINLINE void add_tiles(const Chains<hn::TFromD<D>>& products) {
  using T = hn::TFromD<D>;
  constexpr int kColumns = kVectors * FirstLanes<D>::kAll;
  const auto [left, right, totals, matrices, rows, columns, depth, is_first] = products;
  const FirstLanes<D> last(std::min<std::int64_t>(columns, kColumns) - (kColumns - FirstLanes<D>::kAll));
  for (std::int64_t matrix = 0; matrix < matrices; matrix += kMatrices) {
    for (std::int64_t column = 0; column < columns; column += kColumns) {
      Matrices<const T> a = left.from(matrix, 0, 0);
      const Matrices<const T> b = right.from(matrix, 0, column);
      Matrices<T> sums = totals.from(matrix, 0, column);
      for (std::int64_t row = 0; row < rows; row += kRows, a = a.from(0, kRows, 0), sums = sums.from(0, kRows, 0)) {
        ChainTile<D, kMatrices, kRows, kVectors>::add(a, b, sums, depth, is_first, last);
      }
    }
  }
}

// Takes as many rows as tiles of kRows cover, and leaves the rest to lower tiles. A low tile spans several matrices, so
// that it still has enough chains.
template <typename D, int kVectors, int kRows = (kVectors == 1 || kBandRows > 8 ? 8 : 4)>
void add_rows(const Chains<hn::TFromD<D>>& of) {
  constexpr int kMatrices = std::clamp(8 / (kRows * kVectors), 1, 4);
  const std::int64_t rows = of.rows - of.rows % kRows;
  const std::int64_t grouped = of.matrices - of.matrices % kMatrices;
  if (rows > 0) {
    add_tiles<D, kMatrices, kRows, kVectors>(of.part(0, grouped, {0, rows, 0, of.columns}));
    if (grouped < of.matrices) {
      add_tiles<D, 1, kRows, kVectors>(of.part(grouped, of.matrices - grouped, {0, rows, 0, of.columns}));
    }
  }
  if constexpr (kRows > 1) {
    if (rows < of.rows)
      add_rows<D, kVectors, kRows / 2>(of.part(0, of.matrices, {rows, of.rows - rows, 0, of.columns}));
  }
}

template <typename T>
void add_wide_columns(const Chains<T>& of) {
  for (std::int64_t matrix = 0; matrix < of.matrices; ++matrix) {
    multiply_panels<T>({.left = {of.left.at(matrix, 0, 0), of.left.row_stride},
                        .right = {of.right.at(matrix, 0, 0), of.right.row_stride, kPanelColumns<T>},
                        .totals = {of.totals.at(matrix, 0, 0), of.totals.row_stride},
                        .rows = of.rows,
                        .columns = of.columns,
                        .depth = of.depth,
                        .is_first = of.is_first,
                        .is_stored = true});
  }
}

// For columns that are adjacent, or just one. An access of 512 bits nearly always spans two cache lines, masked or not,
// so a few columns take narrower vectors.
template <typename T>
void add_columns(const Chains<T>& of) {
  using Narrow = hn::CappedTag<T, 32 / sizeof(T)>;
  const bool is_one_run = of.depth <= kProductBlock;
  if (of.left.column_stride == 1 && is_one_run && of.columns >= 3 * kLanes<T> && kTileVectors < T >> 2) {
    return add_wide_columns(of);
  }
  const std::int64_t whole = of.columns - of.columns % (2 * kLanes<T>);
  if (whole > 0) add_rows<Tag<T>, 2>(of.part(0, of.matrices, {0, of.rows, 0, whole}));
  if (whole == of.columns) return;
  const Chains<T> rest = of.part(0, of.matrices, {0, of.rows, whole, of.columns - whole});
  if (rest.columns > kLanes<T>) return add_rows<Tag<T>, 2>(rest);
  if constexpr (FirstLanes<Narrow>::kAll < kLanes<T>) {
    if (rest.columns <= FirstLanes<Narrow>::kAll) return add_rows<Narrow, 1>(rest);
  }
  add_rows<Tag<T>, 1>(rest);
}

// A lane is a pair of vectors, which are transposed 128 bits at a time. It leaves out the first `skipped` products.
template <typename T>
HWY_INLINE Vector<T> extend_dot_products(Vector<T> chains, Rows<const T> left, Rows<const T> right, std::int64_t k,
                                         int skipped) {
  Vector<T> a[kBlockLanes<T>];
  Vector<T> b[kBlockLanes<T>];
  load_columns<T>(left.first + k, left.pitch * sizeof(T), a);
  load_columns<T>(right.first + k, right.pitch * sizeof(T), b);
#pragma GCC unroll 4
  for (int i = 0; i < kBlockLanes<T>; ++i) {
    if (i >= skipped) chains = multiply_add(a[i], b[i], chains);
  }
  return chains;
}

// It fetches the next pairs meanwhile.
template <typename T>
HWY_INLINE Vector<T> chain_dot_products(Rows<const T> left, Rows<const T> right, std::int64_t depth) {
  constexpr int kStep = kBlockLanes<T>;
  constexpr int kLinesPerStep = std::max<int>(kLanes<T> * kStep * sizeof(T) / kCacheLine, 1);
  const std::int64_t left_pitch = left.pitch * sizeof(T);
  const std::int64_t right_pitch = right.pitch * sizeof(T);
  Vector<T> chains = splat(T{0});
  const int rest = static_cast<int>(depth % kStep);
  int fetched = 0;  // The rows take turns.
  for (std::int64_t k = 0; k < depth - rest; k += kStep) {
#pragma GCC unroll 4
    for (int line = 0; line < kLinesPerStep; ++line) {
      prefetch(left.first + k, (kLanes<T> + fetched + line) * left_pitch);
      prefetch(right.first + k, (kLanes<T> + fetched + line) * right_pitch);
    }
    fetched = (fetched + kLinesPerStep) & (kLanes<T> - 1);
    chains = extend_dot_products(chains, left, right, k, 0);
  }
  if (rest > 0) chains = extend_dot_products(chains, left, right, depth - kStep, kStep - rest);
  return chains;
}

// For products of one row and one column. The last vector of them overlaps the one before it.
template <typename T>
HWY_NOINLINE HWY_FLATTEN void add_dot_products(const Chains<T> of) {
  for (std::int64_t matrix = 0; matrix < of.matrices; matrix += kLanes<T>) {
    const std::int64_t first = std::min(matrix, of.matrices - kLanes<T>);
    const Vector<T> chains = chain_dot_products<T>({of.left.at(first, 0, 0), of.left.matrix_stride},
                                                   {of.right.at(first, 0, 0), of.right.matrix_stride}, of.depth);
    T* totals = of.totals.at(first, 0, 0);
    const std::int64_t stride = of.totals.matrix_stride;
    if (stride == 1 && first == matrix) {
      store(as_stored(hn::Add(of.is_first ? splat(T{0}) : load(totals), chains)), totals);
      continue;
    }
    T sums[kLanes<T>] = {};
    for (std::int64_t i = matrix - first; !of.is_first && i < kLanes<T>; ++i) sums[i] = totals[i * stride];
    store(as_stored(hn::Add(load(sums), chains)), sums);
    for (std::int64_t i = matrix - first; i < kLanes<T>; ++i) totals[i * stride] = sums[i];
  }
}

template <typename T>
void add_chains_in_place(const Chains<T>& of) {
  if (of.columns > 1 && of.right.column_stride == 1) return add_columns(of);
  const bool are_dot_products = of.rows == 1 && of.left.column_stride == 1 && of.right.row_stride == 1 &&
                                of.matrices >= kLanes<T> && of.depth >= kBlockLanes<T> && kLanes<T> > 1;
  if (!are_dot_products && of.rows == 1) {  // As rows, the columns can advance together.
    return add_columns<T>({of.right.transposed(), of.left.transposed(), of.totals.transposed(), of.matrices, of.columns,
                           1, of.depth, of.is_first});
  }
  for (std::int64_t column = 0; column < of.columns; ++column) {
    const Chains<T> one = of.part(0, of.matrices, {0, of.rows, column, 1});
    are_dot_products ? add_dot_products(one) : add_columns(one);
  }
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
