// The inner loops of products whose matrices are too small or too narrow to be worth a copy. One chain would wait for
// each fma in turn, so several rows advance together.
#pragma once

#include "cpu/chains.h"
#include "cpu/simd/lines.h"
#include "cpu/simd/panels.h"

HWY_BEFORE_NAMESPACE();

namespace warpsmith::cpu::HWY_NAMESPACE {

// A register tile: kRows by kVectors in each of kMatrices. A lane is a column, and only the last vector may be partial.
// If the products have fewer rows or matrices, the last is computed several times, which a tile that waits for its
// chains does not feel.
template <typename D, int kMatrices, int kRows, int kVectors>
class ChainTile {
 public:
  using T = hn::TFromD<D>;
  static constexpr int kColumns = kVectors * FirstLanes<D>::kAll;

  HWY_INLINE explicit ChainTile(const Chains<T>& of)
      : last_(std::min<std::int64_t>(of.columns, kColumns) - (kColumns - FirstLanes<D>::kAll)),
        last_matrix_(of.matrices - 1),
        last_row_(of.rows - 1) {}

  // The operands start at the tile's corner.
  HWY_INLINE void add(Matrices<const T> left, Matrices<const T> right, Matrices<T> totals, std::int64_t depth,
                      bool is_first) const {
    hn::Vec<D> chains[kCells];
#pragma GCC unroll 16
    for (hn::Vec<D>& chain : chains) chain = hn::Zero(D());
    for (; depth > 0; --depth) {
      hn::Vec<D> values[kVectors];
#pragma GCC unroll 16
      for (int cell = 0; cell < kCells; ++cell) {
        const int vector = cell % kVectors;
        if (cell / kVectors % kRows == 0) values[vector] = read(right.at(matrix_of(cell), 0, 0), vector);
        const hn::Vec<D> factor = hn::Set(D(), *left.at(matrix_of(cell), row_of(cell), 0));
        chains[cell] = multiply_add(factor, values[vector], chains[cell]);
      }
      left.first = pinned(left.first + left.column_stride);
      right.first = pinned(right.first + right.row_stride);
    }
    // All the loads come first, since totals may be repeated, and a load would wait for a masked store beside it.
#pragma GCC unroll 16
    for (int cell = 0; cell < kCells; ++cell) {
      const T* row = totals.at(matrix_of(cell), row_of(cell), 0);
      chains[cell] = as_stored(is_first ? chains[cell] : hn::Add(read(row, cell % kVectors), chains[cell]));
    }
#pragma GCC unroll 16
    for (int cell = 0; cell < kCells; ++cell) {
      T* to = totals.at(matrix_of(cell), row_of(cell), 0) + cell % kVectors * FirstLanes<D>::kAll;
      cell % kVectors + 1 < kVectors ? store(chains[cell], to) : last_.write(chains[cell], to);
    }
  }

 private:
  static constexpr int kCells = kMatrices * kRows * kVectors;

  HWY_INLINE std::int64_t matrix_of(int cell) const {
    const int matrix = cell / (kRows * kVectors);
    return matrix <= 1 ? matrix : std::min<std::int64_t>(matrix, last_matrix_);
  }
  HWY_INLINE std::int64_t row_of(int cell) const {
    const int row = cell / kVectors % kRows;
    return row <= kRows / 2 ? row : std::min<std::int64_t>(row, last_row_);
  }
  HWY_INLINE hn::Vec<D> read(const T* row, int vector) const {
    const T* from = row + vector * FirstLanes<D>::kAll;
    return vector + 1 < kVectors ? hn::LoadU(D(), from) : last_.read(from);
  }

  FirstLanes<D> last_;
  std::int64_t last_matrix_;  // At least 1, if there are several.
  std::int64_t last_row_;     // At least half of kRows.
};

// Covers the products with such tiles. Along each axis they have a whole number of tiles, or less than one.
template <typename D, int kMatrices, int kRows, int kVectors>
HWY_NOINLINE void add_tiles(const Chains<hn::TFromD<D>>& products) {
  using T = hn::TFromD<D>;
  const auto [left, right, totals, matrices, rows, columns, depth, is_first] = products;
  const ChainTile<D, kMatrices, kRows, kVectors> tile(products);
  for (std::int64_t matrix = 0; matrix < matrices; matrix += kMatrices) {
    for (std::int64_t column = 0; column < columns; column += tile.kColumns) {
      Matrices<const T> a = left.from(matrix, 0, 0);
      const Matrices<const T> b = right.from(matrix, 0, column);
      Matrices<T> sums = totals.from(matrix, 0, column);
      for (std::int64_t row = 0; row < rows; row += kRows, a = a.from(0, kRows, 0), sums = sums.from(0, kRows, 0)) {
        tile.add(a, b, sums, depth, is_first);
      }
    }
  }
}

// A low tile spans several matrices, so that it still has enough chains.
template <typename D, int kVectors, int kRows>
void add_matrices(const Chains<hn::TFromD<D>>& of) {
  constexpr int kMatrices = std::clamp(8 / (kRows * kVectors), 1, 4);
  const std::int64_t rest = of.matrices % kMatrices;
  if (of.matrices > rest) add_tiles<D, kMatrices, kRows, kVectors>(of.matrices_from(0, of.matrices - rest));
  if (rest == 0) return;
  const Chains<hn::TFromD<D>> last = of.matrices_from(of.matrices - rest, rest);
  rest == 1 ? add_tiles<D, 1, kRows, kVectors>(last) : add_tiles<D, kMatrices, kRows, kVectors>(last);
}

// Takes as many rows as tiles of kRows cover. One more takes the rest if they are deep and fill over half of it, and
// otherwise they are left to lower tiles.
template <typename D, int kVectors, int kRows = (kVectors == 1 || HWY_TARGET == HWY_AVX3 ? 8 : 4)>
void add_rows(const Chains<hn::TFromD<D>>& of) {
  constexpr std::int64_t kDeep = 8;
  const std::int64_t rest = of.rows % kRows;
  if (of.rows > rest) add_matrices<D, kVectors, kRows>(of.part(0, of.matrices, {0, of.rows - rest, 0, of.columns}));
  if constexpr (kRows > 1) {
    if (rest == 0) return;
    const Chains<hn::TFromD<D>> last = of.part(0, of.matrices, {of.rows - rest, rest, 0, of.columns});
    rest > kRows / 2 && of.depth >= kDeep ? add_matrices<D, kVectors, kRows>(last)
                                          : add_rows<D, kVectors, kRows / 2>(last);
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
  constexpr bool kHasWideTiles = 2 < kTileVectors<T>;
  const bool is_one_run = of.depth <= kProductBlock;
  if (kHasWideTiles && of.left.column_stride == 1 && is_one_run && of.columns >= 3 * kLanes<T>) {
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

// For products of one row and one column, whose operands have their matrices side by side. A lane is a matrix.
template <typename T, int kVectors>
HWY_NOINLINE void add_adjacent_dot_products(const Chains<T>& of) {
  constexpr int kWidth = kVectors * kLanes<T>;
  const auto [left, right, totals, matrices, rows, columns, depth, is_first] = of;
  const std::int64_t end = kVectors == 1 ? matrices : matrices - matrices % kWidth;
  for (std::int64_t first = 0; first < end; first += kWidth) {
    const FirstLanes<Tag<T>> lanes(std::min<std::int64_t>(matrices - first, kLanes<T>));
    const auto read = [&](const T* from) HWY_ATTR { return kVectors == 1 ? lanes.read(from) : load(from); };
    Vector<T> chains[kVectors];
#pragma GCC unroll 8
    for (Vector<T>& chain : chains) chain = splat(T{0});
    for (std::int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        const std::int64_t matrix = first + i * kLanes<T>;
        chains[i] = multiply_add(read(left.first + k * left.column_stride + matrix),
                                 read(right.first + k * right.row_stride + matrix), chains[i]);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      T* total = totals.first + first + i * kLanes<T>;
      lanes.write(as_stored(is_first ? chains[i] : hn::Add(read(total), chains[i])), total);
    }
  }
  if constexpr (kVectors > 1) add_adjacent_dot_products<T, 1>(of.matrices_from(end, matrices - end));
}

template <typename T>
void add_chains_in_place(const Chains<T>& of) {
  if (of.columns > 1 && of.right.column_stride == 1) return add_columns(of);
  // A few lines take less time one value at a time than transposed.
  constexpr std::int64_t kFewestLines = kLanes<T> <= 4 ? 4 : 6;
  const bool are_along_k =
      of.left.column_stride == 1 && of.right.row_stride == 1 && of.depth >= kBlockLanes<T> && kLanes<T> > 1;
  if (are_along_k && of.columns >= kFewestLines) {
    for (std::int64_t row = 0; row < of.rows; ++row)
      add_rows_by_lines(of.part(0, of.matrices, {row, 1, 0, of.columns}));
    return;
  }
  const bool are_side_by_side =
      of.left.matrix_stride == 1 && of.right.matrix_stride == 1 && of.totals.matrix_stride == 1;
  const bool are_dot_products =
      of.rows < kLeastTransposed && of.matrices >= kFewestLines && (are_along_k || are_side_by_side);
  if (!are_dot_products && of.rows == 1) {  // As rows, the columns can advance together.
    return add_columns<T>({of.right.transposed(), of.left.transposed(), of.totals.transposed(), of.matrices, of.columns,
                           1, of.depth, of.is_first});
  }
  for (std::int64_t column = 0; column < of.columns; ++column) {
    if (!are_dot_products) add_columns(of.part(0, of.matrices, {0, of.rows, column, 1}));
    for (std::int64_t row = 0; are_dot_products && row < of.rows; ++row) {
      const Chains<T> one = of.part(0, of.matrices, {row, 1, column, 1});
      are_along_k ? add_dot_products(one) : add_adjacent_dot_products<T, 4>(one);
    }
  }
}

}  // namespace warpsmith::cpu::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();
