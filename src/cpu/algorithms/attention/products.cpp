#include "cpu/algorithms/attention/products.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cancellation.h"
#include "cpu/operands.h"

namespace warpsmith::cpu {
namespace {

constexpr std::int64_t kAttentionColumns = 256;

Matrix matrix_of_weights(Rows<const float> weights, std::int64_t queries, std::int64_t keys) {
  return {reinterpret_cast<const std::byte*>(weights.first), DType::kF32, queries, keys, weights.pitch, 1};
}

PanelSpace<float> copy_to_panels(const Matrix& right, const Routines& routines, GrowingScratch& memory) {
  const std::int64_t values = PanelSpace<float>::values_for(right.depth, right.columns) + kReadAhead;
  const PanelSpace<float> panels(memory.room_for<float>(values), right.depth, routines);
  RightReader(right, nullptr, routines).fill({0, right.depth, 0, right.columns}, panels);
  return panels;
}

}  // namespace

const PanelSpace<float>& HeldFactor::panels_of(const Matrix& whole, const Routines& routines) {
  if (matrix_ != whole) panels_ = copy_to_panels(whole, routines, memory_);
  matrix_ = whole;
  return panels_;
}

void AttentionProducts::of_pairs(const Matrix& by_query, const Matrix& by_key, std::int64_t diagonal,
                                 Rows<float> totals, Held held) {
  for (std::int64_t query = 0; by_query.columns == 0 && query < by_query.depth; ++query)
    std::fill_n(totals.first + query * totals.pitch, by_key.depth, 0.0F);
  multiply(by_query, transposed(by_key), held, {.end_column = diagonal + 1}, totals, false);
}

void AttentionProducts::add_over_keys(Rows<const float> weights, std::int64_t queries, const Matrix& by_key,
                                      std::int64_t diagonal, Rows<float> totals, Held held) {
  multiply(matrix_of_weights(weights, queries, by_key.depth), by_key, held, {.end_term = diagonal + 1}, totals, true);
}

void AttentionProducts::add_over_queries(Rows<const float> weights, std::int64_t keys, const Matrix& by_query,
                                         std::int64_t diagonal, Rows<float> totals) {
  multiply(transposed(matrix_of_weights(weights, by_query.depth, keys)), by_query, nullptr, {.first_term = -diagonal},
           totals, true);
}

void AttentionProducts::multiply(const Matrix& left, const Matrix& right, Held held, const Staircase& stairs,
                                 Rows<float> totals, bool adds) {
  if (left.depth == 1) return multiply_row(left, right, stairs, totals.first, adds);
  for (std::int64_t column = 0; column < right.columns; column += kAttentionColumns) {
    for (std::int64_t k = 0; k < right.depth; k += kProductBlock) {
      const Matrix part = columns_of(rows_of(right, k, kProductBlock), column, kAttentionColumns);
      cancellation_point(left.depth * part.depth * part.columns);
      multiply_run(columns_of(left, k, kProductBlock),
                   held != nullptr ? held->from(k, column) : copy_to_panels(part, routines_, panels_), part.columns,
                   {stairs.first_term - k, stairs.end_term - k, stairs.end_column - column},
                   {totals.first + column, totals.pitch}, adds || k > 0);
    }
  }
}

// With one row, a copy of the right factor would cost more than it saves, so that is read where it lies.
void AttentionProducts::multiply_row(const Matrix& left, const Matrix& right, const Staircase& stairs, float* totals,
                                     bool adds) {
  if (!adds) std::fill_n(totals, round_up(right.columns, kStripColumns), 0.0F);
  const LeftOperand operand = as_left_operand(left);
  LeftReader row(operand, routines_);
  RightReader reader(right, nullptr, routines_, RightReader::Next::kRun);
  alignas(kCacheLine) std::array<float, kStripColumns> chains;
  alignas(kCacheLine) std::array<float, kProductBlock> space;
  const std::int64_t end = std::min(stairs.end_term, right.depth);
  for (std::int64_t first = std::max<std::int64_t>(stairs.first_term, 0), stop = 0; first < end; first = stop) {
    stop = std::min(round_up(first + 1, kProductBlock), end);
    cancellation_point((stop - first) * right.columns);
    const float* terms = row.read(0, first, stop - first, space.data());
    for (std::int64_t column = 0; column < right.columns; column += kStripColumns) {
      reader.read(first, stop - first, column, [&](const StripRoutines& routines, const Strip& strip, std::int64_t k) {
        routines.chain(strip, {}, terms + (k - first),
                       {chains.data(), totals + column, k == first, k + strip.depth == stop});
      });
    }
  }
}

// A sum that overflows gives a false alarm, which only costs time.
bool AttentionProducts::are_finite(const PanelSpace<float>& panels, std::int64_t first_term, std::int64_t end_term,
                                   std::int64_t columns) const {
  if (first_term >= end_term) return true;
  const std::int64_t width = routines_.panel_columns;
  const Reduce add_up = routines_.reduction(Reduction::kSum, DType::kF32).reduce;
  std::array<float, 2 * kGroup> sum;
  for (std::int64_t column = 0; column < columns; column += width) {
    for (std::int64_t done = first_term * width; done < end_term * width; done += kSumTile) {
      add_up(reinterpret_cast<const std::byte*>(panels.at(0, column).first + done), 1,
             std::min(kSumTile, end_term * width - done), reinterpret_cast<std::byte*>(sum.data()));
      if (!std::isfinite(sum[0])) return false;
    }
  }
  return true;
}

Rows<const float> AttentionProducts::rows_along_k(const Matrix& left) {
  if (left.dtype == DType::kF32 && left.column_stride == 1) {
    return {reinterpret_cast<const float*>(left.data), left.depth_stride};
  }
  auto* copy = left_rows_.room_for<float>(left.depth * kLeftPitch);
  const LeftOperand operand = as_left_operand(left);
  LeftReader(operand, routines_).copy({0, left.depth, 0, left.columns}, copy);
  return {copy, kLeftPitch};
}

void AttentionProducts::multiply_run(const Matrix& left, const PanelSpace<float>& panels, std::int64_t columns,
                                     const Staircase& stairs, Rows<float> totals, bool adds) {
  constexpr std::int64_t kRowsAtOnce = 8 * kBandHeight;
  const std::int64_t rows = left.depth;
  const auto term = [&](std::int64_t unbounded) { return std::clamp<std::int64_t>(unbounded, 0, left.columns); };
  // A band takes every term that any of its rows has. Zero weights make the others harmless, unless they meet an
  // infinity or a NaN.
  const bool takes_bands = are_finite(panels, term(stairs.first_term), term(stairs.first_term + rows - 1), columns) &&
                           are_finite(panels, term(stairs.end_term), term(stairs.end_term + rows - 1), columns);
  const bool is_level =
      stairs.first_term + rows <= 1 && stairs.end_term >= left.columns && stairs.end_column >= columns;
  const std::int64_t height = is_level ? kRowsAtOnce : takes_bands ? kBandHeight : 1;

  Rows<const float> some;
  for (std::int64_t row = 0; row < rows; row += height) {
    if (row % kRowsAtOnce == 0) some = rows_along_k(rows_of(left, row, kRowsAtOnce));
    const std::int64_t count = std::min(height, rows - row);
    const std::int64_t first = term(stairs.first_term + row);
    const std::int64_t end = term(stairs.end_term + row + count - 1);
    const std::int64_t wanted = std::min(columns, stairs.end_column + row + count - 1);
    if (first >= end || wanted <= 0) continue;
    routines_.multiply_panels({.left = {some.first + row % kRowsAtOnce * some.pitch + first, some.pitch},
                               .right = panels.values(first),
                               .totals = {totals.first + row * totals.pitch, totals.pitch},
                               .rows = count,
                               .columns = round_up(wanted, routines_.lanes),
                               .depth = end - first,
                               .is_first = !adds});
  }
}

}  // namespace warpsmith::cpu
