#include "cpu/operands.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace warpsmith::cpu {

LeftOperand as_left_operand(const Matrix& matrix) {
  LeftOperand left{matrix.data, matrix.dtype, Walk(0, 1, 0), matrix.column_stride};
  left.rows.add_outer_axis(matrix.depth, matrix.depth_stride);
  return left;
}

Matrix rows_of(Matrix matrix, std::int64_t first, std::int64_t count) {
  matrix.data = unchecked_offset(matrix.data, first * matrix.depth_stride * size_of(matrix.dtype));
  matrix.depth = std::min(count, matrix.depth - first);
  return matrix;
}

Matrix columns_of(const Matrix& matrix, std::int64_t first, std::int64_t count) {
  return transposed(rows_of(transposed(matrix), first, count));
}

Matrix transposed(Matrix matrix) {
  std::swap(matrix.depth, matrix.columns);
  std::swap(matrix.depth_stride, matrix.column_stride);
  return matrix;
}

template <typename T>
const T* BasicLeftReader<T>::read(std::int64_t row, std::int64_t k, std::int64_t depth, T* space) {
  const int size = size_of(operand_.dtype);
  auto* out = reinterpret_cast<std::byte*>(space);
  Operand stored{first_of({row, 1, k, depth})};
  if ((operand_.depth_stride != 1 && depth > 1) || (widen_ != nullptr && depth % kGroup != 0)) {
    std::byte* dense = widen_ == nullptr ? out : halves_.data();
    const std::int64_t start = 0;
    gather(stored.data, {&start, 1, depth, operand_.depth_stride}, size, dense);
    stored.data = dense;
  }
  if (widen_ == nullptr) return reinterpret_cast<const T*>(stored.data);
  widen_(&stored, depth, out);
  return space;
}

template <typename T>
void BasicLeftReader<T>::copy(const Block& block, T* to) {
  if (is_transposed(block)) {
    const Matrix matrix{first_of(block), operand_.dtype, block.rows, block.columns, 1, operand_.depth_stride};
    BasicRightReader<T> reader(matrix, nullptr, routines_);
    for (std::int64_t column = 0; column < block.columns; column += kStripColumns) {
      reader.read(
          0, block.rows, column, [&](const BasicStripRoutines<T>& routines, const Strip& strip, std::int64_t row) {
            routines.widen(strip, {to + row * kLeftPitch + column, kLeftPitch, routines_.products<T>().panel_columns});
          });
    }
    return;
  }
  const Rows<const std::byte> stored = widen_ == nullptr ? place_of(block) : Rows<const std::byte>{};
  for (std::int64_t row = 0; row < block.rows; ++row, to += kLeftPitch) {
    const void* values = stored.first != nullptr
                             ? stored.first + row * stored.pitch
                             : static_cast<const void*>(read(block.row + row, block.column, block.columns, to));
    if (values != to) std::memcpy(to, values, block.columns * sizeof(T));
  }
}

template <typename T>
Rows<const std::byte> BasicLeftReader<T>::place_of(const Block& block) const {
  const std::optional<std::int64_t> pitch = operand_.rows.row_pitch(block);
  if (!pitch || (operand_.depth_stride != 1 && block.columns > 1)) return {};
  return {first_of(block), *pitch * size_of(operand_.dtype)};
}

template <typename T>
bool BasicLeftReader<T>::is_transposed(const Block& block) const {
  return operand_.rows.row_pitch(block) == 1 && operand_.depth_stride > 1;
}

template <typename T>
const std::byte* BasicLeftReader<T>::first_of(const Block& block) const {
  const std::int64_t offset = operand_.rows.offset(block.row, 0) + block.column * operand_.depth_stride;
  return operand_.data + offset * size_of(operand_.dtype);
}

void copy_strip(const Matrix& matrix, std::int64_t k, std::int64_t depth, std::int64_t column, std::byte* out) {
  constexpr std::int64_t kRowsAtOnce = 32;
  const int size = size_of(matrix.dtype);
  const std::int64_t columns = std::min(kStripColumns, matrix.columns - column);
  // The rows of a short strip are not adjacent in the copy, so they go one at a time.
  const std::int64_t step = columns == kStripColumns ? kRowsAtOnce : 1;
  if (columns < kStripColumns) std::memset(out, 0, depth * kStripColumns * size);
  if (matrix.column_stride == 1) {
    for (std::int64_t row = 0; row < depth; ++row) {
      std::memcpy(out + row * kStripColumns * size, matrix.data + ((k + row) * matrix.depth_stride + column) * size,
                  columns * size);
    }
    return;
  }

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

template <typename T>
BasicRightReader<T>::BasicRightReader(const Matrix& matrix, const std::byte* packed, const Routines& routines,
                                      Next next)
    : matrix_(matrix),
      packed_(packed),
      next_(next),
      has_long_vectors_(routines.products<T>().lanes * sizeof(T) == kCacheLine),
      by_rows_(routines.products<T>().strips(matrix.dtype, StripOrder::kRows)),
      transposed_(routines.products<T>().strips(matrix.dtype, StripOrder::kTransposed)) {}

template <typename T>
bool BasicRightReader<T>::prefers_rows() const {
  constexpr std::int64_t kFewColumns = 4 * kStripColumns;
  return packed_ == nullptr && matrix_.column_stride == 1 && matrix_.columns > kFewColumns;
}

template <typename T>
void BasicRightReader<T>::fill(const Block& block, const PanelSpace<T>& to) {
  const std::int64_t step = prefers_rows() ? sweep_depth() : kProductBlock;
  for (std::int64_t done = 0; done < block.rows; done += step) {
    for (std::int64_t column = 0; column < block.columns; column += kStripColumns) {
      read(block.row + done, std::min(step, block.rows - done), block.column + column,
           [&](const BasicStripRoutines<T>& routines, const Strip& strip, std::int64_t k) {
             routines.widen(strip, to.at(k - block.row, column));
           });
    }
  }
}

// These two count elements. With AVX2, a product that streams long rows was measured to do best by leaving them to the
// hardware.
template <typename T>
std::int64_t BasicRightReader<T>::rows_ahead() const {
  constexpr std::int64_t kLongRow = 512;
  const bool is_left_to_hardware = !has_long_vectors_ && next_ == Next::kRun && matrix_.columns >= kLongRow;
  return is_left_to_hardware ? 0 : sweep_depth() * matrix_.depth_stride;
}

// The same run of the next strip will do, unless so much comes first that it would be evicted.
template <typename T>
std::int64_t BasicRightReader<T>::transposed_ahead(std::int64_t k) const {
  const std::int64_t next_strip = kStripColumns * matrix_.column_stride;
  if (next_ == Next::kStrip || matrix_.depth <= 4 * kProductBlock) return next_strip;
  return k + kProductBlock < matrix_.depth ? kProductBlock : next_strip - k;
}

template <typename T>
typename BasicRightReader<T>::Piece BasicRightReader<T>::next_piece(std::int64_t k, std::int64_t depth,
                                                                    std::int64_t column) {
  constexpr std::int64_t kPackedAhead = 1024;  // Bytes.
  const int size = size_of(matrix_.dtype);
  if (packed_ != nullptr) {
    return {StripOrder::kRows,
            {packed_ + (column * matrix_.depth + k * kStripColumns) * size, kStripColumns, depth, kPackedAhead}};
  }
  const std::byte* first = matrix_.data + (k * matrix_.depth_stride + column * matrix_.column_stride) * size;
  const std::int64_t columns = std::min(kStripColumns, matrix_.columns - column);
  if (matrix_.column_stride == 1 && columns == kStripColumns) {
    return {StripOrder::kRows, {first, matrix_.depth_stride, depth, rows_ahead() * size}};
  }
  if (!can_transpose(depth)) {
    const std::int64_t rows = std::min(depth, kCopiedRows);
    copy_strip(matrix_, k, rows, column, copy_.data());
    return {StripOrder::kRows, {copy_.data(), kStripColumns, rows}};
  }

  if (columns == kStripColumns) {
    // The processor follows one stream in each page, so it loses track of columns that share one.
    constexpr std::int64_t kPage = 4096;
    const bool sweeps = next_ == Next::kRun && matrix_.column_stride == matrix_.depth && matrix_.depth * size < kPage;
    return {
        StripOrder::kTransposed,
        {first, matrix_.column_stride, depth, transposed_ahead(k) * size, sweeps ? std::optional{k} : std::nullopt}};
  }
  depth = std::min(depth, kCopiedRows);
  const std::int64_t bytes = depth * size;
  for (std::int64_t i = 0; i < columns; ++i)
    std::memcpy(&copy_[i * bytes], first + i * matrix_.column_stride * size, bytes);
  std::memset(&copy_[columns * bytes], 0, (kStripColumns - columns) * bytes);
  return {StripOrder::kTransposed, {copy_.data(), depth, depth}};
}

template class BasicLeftReader<float>;
template class BasicLeftReader<double>;
template class BasicLeftReader<std::uint32_t>;
template class BasicLeftReader<std::uint64_t>;
template class BasicRightReader<float>;
template class BasicRightReader<double>;
template class BasicRightReader<std::uint32_t>;
template class BasicRightReader<std::uint64_t>;

}  // namespace warpsmith::cpu
