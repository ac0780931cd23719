// How a convolution is cut up, and what the lanes of its vectors run along. Neither changes a bit.
//
// A thread takes a *tile* of outputs, and sums it a *block* of ks at a time. The totals and one block's operands fit in
// the second cache.
#pragma once

#include <cstdint>

#include "cpu/convolution/geometry.h"
#include "cpu/convolution/staging.h"

namespace warpsmith::cpu::convolution {

struct Tiling {
  std::int64_t count() const { return group_tiles * column_tiles * row_tiles; }
  // Neighbours differ first in their rows.
  GroupBox tile(const Geometry& geometry, std::int64_t index) const;
  Staging staging(const Geometry& geometry, std::int64_t width) const;

  Lanes lanes = Lanes::kRows;
  std::int64_t groups = 1;  // Of the largest tile, as the next two are.
  std::int64_t rows = 1;
  bool has_image_in_place = false;
  Cut columns;
  std::int64_t depth = 0;  // Of a block. It is whole runs, or all of k.
  Cut ks;                  // One or two such boxes cover any block.
  std::int64_t group_tiles = 1;
  std::int64_t row_tiles = 1;
  std::int64_t column_tiles = 1;
};

// The quickest by a rough count of cycles, for vectors of `width` values of `size` bytes.
Tiling choose_tiling(const Geometry& geometry, std::int64_t width, std::int64_t size, int threads);

// Whether a product can take the weights of a block where they lie, as its left operand.
bool has_dense_weights(const Geometry& geometry, std::int64_t size);

// From the first column of a box to past its last. With Lanes::kColumns, all that lies between is computed too.
inline std::int64_t span_of(const Point& counts, const Point& strides) {
  return offset_at(counts, strides) - offset_at({1, 1, 1, 1}, strides) + 1;
}

}  // namespace warpsmith::cpu::convolution
