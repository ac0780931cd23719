// The two operands of a product, of any storage type and strides, read in the pieces that the routines take.
// Each thread has readers of its own, since they hold working memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cpu/kernel.h"
#include "cpu/routines.h"
#include "cpu/walk.h"

namespace warpsmith::cpu {

// Element (row, k) is at rows.offset(row, 0) + depth.offset(k, 0).
struct LeftOperand {
  const std::byte* data;
  DType dtype;
  Walk rows;
  Walk depth;
};

class LeftReader {
 public:
  LeftReader(const LeftOperand& operand, const Routines& routines)
      : operand_(operand), widen_(routines.widen(operand.dtype)) {}

  // Up to kProductBlock values of a row, from k on, as f32: where they lie if that will do, or else in `space`.
  const float* read(std::int64_t row, std::int64_t k, std::int64_t depth, float* space);

 private:
  const LeftOperand& operand_;
  Map widen_;
  std::array<std::int64_t, kProductBlock> offsets_;
  std::array<std::byte, kProductBlock * sizeof(std::uint16_t)> halves_;
};

// Copies the rows [k, k + depth) of the strip that starts at `column`, one after another. Zeros fill a short strip.
void copy_strip(const Matrix& matrix, std::int64_t k, std::int64_t depth, std::int64_t column, std::byte* out);

class RightReader {
 public:
  // `packed`, unless it is null, has every strip of the matrix as copy_strip gives it.
  RightReader(const Matrix& matrix, const std::byte* packed, const Routines& routines);

  // To another matrix of the same batch.
  void move_to(const std::byte* data) { matrix_.data = data; }

  // Whether memory is crossed in order by taking a few rows of each strip in turn, rather than each strip whole.
  bool prefers_rows() const;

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

 private:
  struct Piece {
    StripOrder order;
    Strip strip;
  };

  static constexpr std::int64_t kCopiedRows = 64;

  Piece next_piece(std::int64_t k, std::int64_t depth, std::int64_t column);

  Matrix matrix_;
  const std::byte* packed_;
  StripRoutines by_rows_;
  StripRoutines transposed_;
  alignas(kCacheLine) std::array<std::byte, kCopiedRows * kStripColumns * sizeof(float)> copy_;
};

}  // namespace warpsmith::cpu
