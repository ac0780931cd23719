#include "cpu/operands.h"

#include <algorithm>
#include <cstring>

namespace warpsmith::cpu {

const float* LeftReader::read(std::int64_t row, std::int64_t k, std::int64_t depth, float* space) {
  const int size = size_of(operand_.dtype);
  const std::byte* origin = operand_.data + operand_.rows.offset(row, 0) * size;
  const Block run{k, depth};
  auto* out = reinterpret_cast<std::byte*>(space);

  Operand stored{origin + operand_.depth.offset(k, 0) * size};
  if (operand_.depth.adjacent(run) < depth || (widen_ != nullptr && depth % kGroup != 0)) {
    std::byte* dense = widen_ == nullptr ? out : halves_.data();
    operand_.depth.row_offsets(run, offsets_.data());
    gather(origin, {offsets_.data(), depth}, size, dense);
    stored.data = dense;
  }
  if (widen_ == nullptr) return reinterpret_cast<const float*>(stored.data);
  widen_(&stored, depth, out);
  return space;
}

void copy_strip(const Matrix& matrix, std::int64_t k, std::int64_t depth, std::int64_t column, std::byte* out) {
  constexpr std::int64_t kRowsAtOnce = 32;
  const int size = size_of(matrix.dtype);
  const std::int64_t columns = std::min(kStripColumns, matrix.columns - column);
  // The rows of a short strip are not adjacent in the copy, so they go one at a time.
  const std::int64_t step = columns == kStripColumns ? kRowsAtOnce : 1;
  if (columns < kStripColumns) std::memset(out, 0, depth * kStripColumns * size);

  std::array<std::int64_t, kRowsAtOnce> offsets;
  for (std::int64_t first = 0; first < depth; first += step) {
    const std::int64_t rows = std::min(step, depth - first);
    for (std::int64_t row = 0; row < rows; ++row) {
      offsets[row] = (k + first + row) * matrix.depth_stride + column * matrix.column_stride;
    }
    gather(matrix.data, {offsets.data(), rows, columns, matrix.column_stride}, size,
           out + first * kStripColumns * size);
  }
}

RightReader::RightReader(const Matrix& matrix, const std::byte* packed, const Routines& routines)
    : matrix_(matrix),
      packed_(packed),
      by_rows_(routines.strips(matrix.dtype, StripOrder::kRows)),
      transposed_(routines.strips(matrix.dtype, StripOrder::kTransposed)) {}

bool RightReader::prefers_rows() const {
  constexpr std::int64_t kFewColumns = 4 * kStripColumns;
  return packed_ == nullptr && matrix_.column_stride == 1 && matrix_.columns > kFewColumns;
}

RightReader::Piece RightReader::next_piece(std::int64_t k, std::int64_t depth, std::int64_t column) {
  constexpr std::int64_t kPackedAhead = 4096;
  const int size = size_of(matrix_.dtype);
  if (packed_ != nullptr) {
    return {StripOrder::kRows,
            {packed_ + (column * matrix_.depth + k * kStripColumns) * size, kStripColumns, depth, kPackedAhead}};
  }
  const std::byte* first = matrix_.data + (k * matrix_.depth_stride + column * matrix_.column_stride) * size;
  const std::int64_t columns = std::min(kStripColumns, matrix_.columns - column);
  if (matrix_.column_stride == 1 && columns == kStripColumns) {
    return {StripOrder::kRows, {first, matrix_.depth_stride, depth, 2 * kStripColumns * size}};
  }
  if (matrix_.depth_stride != 1 || depth < kTransposedDepth) {
    const std::int64_t rows = std::min(depth, kCopiedRows);
    copy_strip(matrix_, k, rows, column, copy_.data());
    return {StripOrder::kRows, {copy_.data(), kStripColumns, rows}};
  }

  depth -= depth % kTransposedDepth;
  if (columns == kStripColumns) {
    // Memory is quickest in order, so the next strip of a dense matrix is fetched that way while this one is crossed.
    const std::int64_t ahead = matrix_.column_stride == matrix_.depth ? kStripColumns * (matrix_.depth + k) - k : 0;
    return {StripOrder::kTransposed, {first, matrix_.column_stride, depth, ahead * size}};
  }
  depth = std::min(depth, kCopiedRows);
  const std::int64_t bytes = depth * size;
  for (std::int64_t i = 0; i < columns; ++i)
    std::memcpy(&copy_[i * bytes], first + i * matrix_.column_stride * size, bytes);
  std::memset(&copy_[columns * bytes], 0, (kStripColumns - columns) * bytes);
  return {StripOrder::kTransposed, {copy_.data(), depth, depth}};
}

}  // namespace warpsmith::cpu
