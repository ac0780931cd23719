// The inner loops of convolutions and pools: a product whose operands are found through tables of offsets, a line of
// windows, and the copies that lay their operands out. Offsets and strides count values of T, which is float or double.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "cpu/routines.h"

namespace warpsmith::cpu {

// One run along k. Total (row, lane) gets the products of left[rows[row] + left_ks[k]] and right[right_ks[k] + lane].
template <typename T>
struct IndexedProduct {
  const T* left = nullptr;
  std::span<const std::int32_t> rows;
  const std::int32_t* left_ks = nullptr;
  const T* right = nullptr;
  const std::int32_t* right_ks = nullptr;
  // At least a vector, and whole vectors for Terms::kLanewise. Otherwise the last may overlap the one before it.
  std::int64_t lanes = 0;
  std::int64_t depth = 0;
  Rows<T> totals;
  bool is_first = false;   // The totals are taken to be +0, and are not read.
  bool is_stored = false;  // They are the loop's output, and complete, so a NaN must be the canonical one.

  // One vector has too few chains to hide the multipliers' latency. So each row may stand for a twin too, which is this
  // much further on in the left operand. The twins' totals follow those of all the rows.
  std::optional<std::int64_t> twins;
};

enum class Terms : std::uint8_t {
  kFused,     // Each total gets one fma chain from +0.
  kLanewise,  // The same, but the lane is added to the left operand's offset too.
  kRounded,   // It gets the rounded products, one at a time. Only f32 has this.
};

// The rows of a register tile.
inline constexpr int kIndexedRows = 6;

struct CopyAxis {
  std::int64_t count = 1;
  std::int64_t from = 0;
  std::int64_t to = 0;
};

// The taps of one window that lie in the image, along one axis.
struct PoolWindow {
  std::int32_t first = 0;
  std::int32_t count = 0;
  std::int32_t counted = 0;  // Its factor of a mean's divisor.
};

// Where a row of the image starts, in memory and among the positions of its plane.
struct PoolRow {
  std::int64_t offset;
  std::int64_t position;
};

// Windows along one axis, which all span the same rows. Lanes fill at least one vector, and their results
// are adjacent.
template <typename T>
struct PoolLine {
  const T* image = nullptr;
  std::int64_t stride = 0;
  std::int64_t dilation = 1;
  std::span<const PoolWindow> windows;
  std::span<const PoolRow> rows;
  std::int64_t counted = 1;
  std::int64_t lanes = 0;
  std::int64_t lane_stride = 1;  // In the image. For a maximum or a mean it can be 2.
  void* results = nullptr;       // Positions are i64, and the others T.
  std::int64_t result_stride = 0;
};

// A sum has the order of `sum`, but for the sign of a zero. It takes up to kSumTile taps, and no rows or dilation.
enum class PoolStep : std::uint8_t { kMaximum, kPosition, kMean, kSum };

template <typename T>
struct ConvolutionRoutines {
  std::int64_t lanes;
  std::int64_t tile_vectors;
  void (*multiply)(const IndexedProduct<T>& product, Terms terms);
  void (*pool)(const PoolLine<T>& line, PoolStep step);

  // Copies a box of three axes. It is quick if the first has a stride of 1 in the copy, and in the source either it has
  // a stride of 0, 1 or 2, or the second has a stride of 1. Nothing outside the box is written.
  void (*copy)(const T* from, const std::array<CopyAxis, 3>& axes, T* to);
};

}  // namespace warpsmith::cpu
