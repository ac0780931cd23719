// The work of ProductRoutines::add_chains_in_place.
#pragma once

#include <cstdint>

#include "cpu/tasks.h"

namespace warpsmith::cpu {

// A batch of matrices, with strides in elements.
template <typename T>
struct Matrices {
  T* first = nullptr;
  std::int64_t matrix_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;

  T* at(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return first + matrix * matrix_stride + row * row_stride + column * column_stride;
  }
  Matrices from(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
    return {at(matrix, row, column), matrix_stride, row_stride, column_stride};
  }
  Matrices transposed() const { return {first, matrix_stride, column_stride, row_stride}; }
};

// A batch of products whose operands are read where they lie.
template <typename T>
struct Chains {
  Matrices<const T> left;
  Matrices<const T> right;
  Matrices<T> totals;  // Their columns are adjacent, and nothing else is touched. A NaN is stored as the canonical one.
  std::int64_t matrices = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  bool is_first = false;  // The totals are taken to be +0, and are not read.

  Chains matrices_from(std::int64_t first, std::int64_t count) const {
    return part(first, count, {0, rows, 0, columns});
  }

  // A block of each of `count` products.
  Chains part(std::int64_t first, std::int64_t count, const Block& block) const {
    return {left.from(first, block.row, 0),
            right.from(first, 0, block.column),
            totals.from(first, block.row, block.column),
            count,
            block.rows,
            block.columns,
            depth,
            is_first};
  }
};

}  // namespace warpsmith::cpu
