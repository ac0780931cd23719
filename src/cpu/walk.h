// Where the elements of a block lie in a strided buffer, and copies between there and a dense array.
// Offsets and strides count elements.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

#include "core/tensor.h"
#include "cpu/tasks.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

// An access with its run-time sizes filled in, and with the axes that follow on from each other merged.
//
// A row with jumps is several runs of evenly spaced elements. The walk then takes each run for a row of its own, and
// every Block that it is given must come from for_each_piece.
class Walk {
 public:
  // One row.
  Walk(std::int64_t offset, std::int64_t width, std::int64_t column_stride)
      : offset_(offset), width_(width), column_stride_(column_stride) {}
  Walk(std::int64_t offset, std::int64_t width, std::int64_t column_stride, std::span<const ops::Jump> jumps,
       std::span<const std::int64_t> sizes);

  // Repeats all the rows so far, `extent` times.
  void add_outer_axis(std::int64_t extent, std::int64_t stride);
  void add_outer_axis(std::int64_t extent, std::int64_t stride, std::span<const ops::Jump> jumps,
                      std::span<const std::int64_t> sizes);
  // The same for each of `extents`, the last first, with as many of the leading strides.
  void add_outer_axes(std::span<const ops::Size> extents, std::span<const ops::Size> strides,
                      std::span<const std::int64_t> sizes);

  bool has_jumps() const { return runs_per_row_ > 1; }

  // Calls visit(piece, done) for rectangles of runs that make up the block. `done` counts the elements before it.
  template <typename Visit>
  void for_each_piece(const Block& block, Visit visit) const {
    if (!has_jumps()) return visit(block, 0);
    if (block.columns == runs_per_row_ * width_) {
      return visit(Block{block.row * runs_per_row_, block.rows * runs_per_row_, 0, width_}, 0);
    }
    for (std::int64_t done = 0; done < block.count();) {
      const std::int64_t column = block.column + done % block.columns;
      const std::int64_t left = block.columns - done % block.columns;
      Block piece{(block.row + done / block.columns) * runs_per_row_ + column / width_, 1, column % width_};
      piece.columns = std::min(left, width_ - piece.column);
      if (piece.columns == width_) piece.rows = left / width_;
      visit(piece, done);
      done += piece.count();
    }
  }

  std::int64_t column_stride() const { return column_stride_; }
  std::int64_t offset(std::int64_t row, std::int64_t column) const;
  // Of the block's first column, in each of its rows.
  void row_offsets(const Block& block, std::int64_t* offsets) const;
  // Every row's address is a multiple of each power of two that this is.
  std::uint64_t row_address_bits(const std::byte* buffer, int size) const;

  // How many elements lie side by side from the block's first on, taking the block's and then those that follow it.
  std::int64_t adjacent(const Block& block) const;
  // From each of the block's rows to the next, if that is always the same.
  std::optional<std::int64_t> row_pitch(const Block& block) const {
    const bool is_even = rank_ == 1 || block.row % axes_[0].extent + block.rows <= axes_[0].extent;
    return is_even ? std::optional(axes_[0].stride) : std::nullopt;
  }
  // So many rows from this one on are each pitch() from the next.
  std::int64_t even_rows(std::int64_t row) const {
    return axes_[0].extent - (rank_ == 1 ? row : row % axes_[0].extent);
  }
  std::int64_t pitch() const { return axes_[0].stride; }
  // Whether Routines::copy_rows is the quickest way to move a piece so wide.
  bool suits_row_copies(std::int64_t columns, int size) const {
    constexpr std::int64_t kFewestBytes = 256;  // For each call.
    return column_stride_ == 1 && columns * size >= kShortestCopy &&
           (rank_ == 1 || axes_[0].extent * columns * size >= kFewestBytes);
  }
  // How many rows in turn are at one place.
  std::int64_t repeated_rows() const { return axes_[0].stride == 0 ? axes_[0].extent : 1; }
  bool has_one_row() const { return rank_ == 1 && axes_[0].stride == 0; }
  // Whether it is the rows, and not the columns, that share cache lines.
  bool is_transposed() const {
    return !has_jumps() && axes_[0].stride == 1 && (column_stride_ > 1 || column_stride_ < -1);
  }

  // Rows that are `period` apart lie side by side in memory, `count` at a time.
  struct Neighbours {
    std::int64_t period = 1;
    std::int64_t count = 1;
  };
  Neighbours neighbours() const;
  std::int64_t width() const { return width_; }
  std::int64_t runs_per_row() const { return runs_per_row_; }

 private:
  struct Axis {
    std::int64_t extent = 1;
    std::int64_t stride = 0;
  };

  void add_jumps(std::int64_t extent, std::int64_t stride, std::span<const ops::Jump> jumps,
                 std::span<const std::int64_t> sizes);

  std::int64_t offset_;
  std::int64_t width_;
  std::int64_t column_stride_;
  std::int64_t runs_per_row_ = 1;
  int rank_ = 1;
  std::array<Axis, kMaxRank> axes_;  // The innermost first.
};

inline constexpr std::int64_t kLongestMove = 64;  // In bytes.

// Rows of `columns` elements, each `stride` apart, that start at the given offsets.
struct ScatteredRows {
  const std::int64_t* offsets = nullptr;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t stride = 1;

  // A short contiguous row is two moves of a fixed size, which may overlap. A call of memcpy would cost more than both.
  bool has_short_rows(int size) const { return stride == 1 && columns > 1 && columns * size <= 2 * kLongestMove; }
};

// Calls `action` with the size of those moves as a constant.
template <int kMove = kLongestMove, typename Action>
void with_move_size(std::int64_t bytes, Action action) {
  if constexpr (kMove > 2) {
    if (bytes < kMove) return with_move_size<kMove / 2>(bytes, action);
  }
  action(std::integral_constant<int, kMove>{});
}

// Calls `action` with 1, 2, 4 or 8 as a constant, so that a copy of that many bytes becomes one move.
template <typename Action>
void with_element_size(int size, Action action) {
  if (size == 1) return action(std::integral_constant<int, 1>{});
  if (size == 2) return action(std::integral_constant<int, 2>{});
  if (size == 4) return action(std::integral_constant<int, 4>{});
  action(std::integral_constant<int, 8>{});
}

// `size` is an element's, in bytes.
void gather(const std::byte* buffer, const ScatteredRows& from, int size, std::byte* dense);
void scatter(const std::byte* dense, const ScatteredRows& to, int size, std::byte* buffer);

// A copy that goes round the caches, and so does not read what it overwrites. Other threads may not see it until
// this one has called finish_streaming.
void stream(const std::byte* from, std::int64_t bytes, std::byte* to);
void finish_streaming();

}  // namespace warpsmith::cpu
