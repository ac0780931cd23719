// The two operands of a product, of any storage type and strides, read in the pieces that the routines take.
// Each thread has readers of its own, since they hold working memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/kernel.h"
#include "cpu/panels.h"
#include "cpu/routines.h"
#include "cpu/walk.h"

namespace warpsmith::cpu {

// Element (row, k) is at rows.offset(row, 0) + k * depth_stride.
struct LeftOperand {
  const std::byte* data;
  DType dtype;
  Walk rows;
  std::int64_t depth_stride;
};

LeftOperand as_left_operand(const Matrix& matrix);

// A Matrix has `depth` rows.
Matrix rows_of(Matrix matrix, std::int64_t first, std::int64_t count);
Matrix columns_of(const Matrix& matrix, std::int64_t first, std::int64_t count);
Matrix transposed(Matrix matrix);

// T is the type of the product, as in ProductRoutines.
template <typename T>
class BasicLeftReader {
 public:
  BasicLeftReader(const LeftOperand& operand, const Routines& routines)
      : operand_(operand), routines_(routines), widen_(routines.widen(operand.dtype)) {}

  // Up to kProductBlock values of a row, from k on, as T: where they lie if that will do, or else in `space`.
  const T* read(std::int64_t row, std::int64_t k, std::int64_t depth, T* space);

  // In these, a block's columns are along k, and there are at most kProductBlock.

  // Copies the block as T, to rows that are kLeftPitch apart.
  void copy(const Block& block, T* to);
  // Where the block lies, or null unless its rows are dense and evenly spaced. This block may be deeper than a run.
  Rows<const std::byte> place_of(const Block& block) const;

 private:
  bool is_transposed(const Block& block) const;
  const std::byte* first_of(const Block& block) const;

  const LeftOperand& operand_;
  const Routines& routines_;
  Map widen_;
  std::array<std::byte, kProductBlock * sizeof(std::uint16_t)> halves_;
};

// Copies the rows [k, k + depth) of the strip that starts at `column`, one after another. Zeros fill a short strip.
void copy_strip(const Matrix& matrix, std::int64_t k, std::int64_t depth, std::int64_t column, std::byte* out);

template <typename T>
class BasicRightReader {
 public:
  // What is read after one strip's run along k, and so should be fetched meanwhile.
  enum class Next : std::uint8_t { kStrip, kRun };

  // `packed`, unless it is null, has every strip of the matrix as copy_strip gives it.
  BasicRightReader(const Matrix& matrix, const std::byte* packed, const Routines& routines, Next next = Next::kStrip);

  // To another matrix of the same batch.
  void move_to(const std::byte* data) { matrix_.data = data; }

  // Whether memory is crossed in order by taking a few rows of each strip in turn, rather than each strip whole.
  bool prefers_rows() const;
  // How many that is.
  std::int64_t sweep_depth() const { return has_long_vectors_ && next_ == Next::kRun ? 16 : 8; }

  // Calls use(column, bundle) for bundles that cover so many columns, counting from the first.
  template <typename Use>
  void for_each_bundle(std::int64_t columns, Use use) const {
    constexpr int kMost = Bundle::kMostStrips;
    const bool is_packed = packed_ != nullptr;
    const std::int64_t strips = divide_up(columns, kStripColumns);
    const bool has_rows = is_packed || matrix_.column_stride == 1;
    const std::int64_t bundled = is_packed ? strips : has_rows || is_one_transposed_run() ? columns / kStripColumns : 0;
    const auto bundle = [&](std::int64_t count, std::int64_t strips_apart) {
      const std::int64_t apart = strips_apart * kStripColumns;
      return Bundle{static_cast<int>(count), apart,
                    apart * (is_packed ? matrix_.depth : matrix_.column_stride) * size_of(matrix_.dtype)};
    };
    // Each packed strip leads on to one of the next bundle, so the streams are never broken.
    const std::int64_t full = is_packed ? bundled / kMost : 0;
    for (std::int64_t i = 0; i < full; ++i) use(i * kStripColumns, bundle(kMost, full));
    if (bundled > full * kMost) use(full * kMost * kStripColumns, bundle(bundled - full * kMost, 1));
    for (std::int64_t strip = bundled; strip < strips; ++strip) use(strip * kStripColumns, Bundle{});
  }

  // Calls use(routines, strip, k) for the pieces of a strip's rows [k, k + depth), in order. The depth is at most
  // kProductBlock.
  template <typename Use>
  void read(std::int64_t k, std::int64_t depth, std::int64_t column, Use use) {
    for (const std::int64_t end = k + depth; k < end;) {
      const Piece piece = next_piece(k, end - k, column);
      use(piece.order == StripOrder::kRows ? by_rows_ : transposed_, piece.strip, k);
      k += piece.strip.depth;
    }
  }

  // Copies a block, whose rows are along k, to the corner of `to`.
  void fill(const Block& block, const PanelSpace<T>& to);

 private:
  struct Piece {
    StripOrder order;
    Strip strip;
  };

  static constexpr std::int64_t kCopiedRows = 64;

  bool can_transpose(std::int64_t depth) const {
    return matrix_.depth_stride == 1 && depth * size_of(matrix_.dtype) >= kTransposedBytes;
  }
  bool is_one_transposed_run() const { return matrix_.depth <= kProductBlock && can_transpose(matrix_.depth); }
  Piece next_piece(std::int64_t k, std::int64_t depth, std::int64_t column);
  std::int64_t rows_ahead() const;
  std::int64_t transposed_ahead(std::int64_t k) const;

  Matrix matrix_;
  const std::byte* packed_;
  Next next_;
  bool has_long_vectors_;  // A vector is a cache line.
  BasicStripRoutines<T> by_rows_;
  BasicStripRoutines<T> transposed_;
  alignas(kCacheLine) std::array<std::byte, kCopiedRows * kStripColumns * sizeof(T)> copy_;
};

using LeftReader = BasicLeftReader<float>;
using RightReader = BasicRightReader<float>;

}  // namespace warpsmith::cpu
