// Products of a row or a few. The right operand is read once, in place and in order.
#include <algorithm>
#include <bit>
#include <cstring>

#include "core/cancellation.h"
#include "cpu/chains.h"
#include "cpu/interpreter.h"
#include "cpu/matmul_run.h"
#include "cpu/operands.h"
#include "cpu/tile_sharing.h"
#include "numeric/products.h"

namespace warpsmith::cpu {
namespace {

constexpr std::int64_t kMostThinRows = 8;
constexpr std::int64_t kMostThinColumns = 24 * Bundle::kMostStrips * kStripColumns;

// The runs of a tile's left operand, as StripRoutines::chain takes them. Every strip needs them all, so they are kept.
template <typename T>
class ThinRows {
 public:
  static std::int64_t values_for(std::int64_t rows, std::int64_t depth) {
    return (rows == 1 ? 1 : std::min(divide_up(depth, kProductBlock), kKeptRuns)) * rows * kLeftPitch;
  }

  ThinRows(const MatmulRun& matmul, std::int64_t rows, T* memory)
      : reader_(matmul.left, matmul.run.routines), rows_(rows), memory_(memory) {}

  const T* read(const Block& tile, std::int64_t k, std::int64_t depth) {
    if (rows_ == 1) return reader_.read(tile.row, k, depth, memory_);
    const std::int64_t run = k / kProductBlock;
    if (tile.row != row_ || run < first_run_) first_run_ = end_run_ = run;
    row_ = tile.row;
    T* first = memory_ + run % kKeptRuns * rows_ * kLeftPitch;
    if (run < end_run_) return first;
    reader_.copy({tile.row, tile.rows, k, depth}, first);
    // The spare rows are multiplied too, and stale values there could be denormal and slow.
    for (std::int64_t row = tile.rows; row < rows_; ++row) std::fill_n(first + row * kLeftPitch, depth, T{0});
    first_run_ = std::max(first_run_, ++end_run_ - kKeptRuns);
    return first;
  }

 private:
  static constexpr std::int64_t kKeptRuns = 64;

  BasicLeftReader<T> reader_;
  std::int64_t rows_;
  T* memory_;
  std::int64_t row_ = -1;
  std::int64_t first_run_ = 0;
  std::int64_t end_run_ = 0;
};

template <typename T>
class ThinWorker {
 public:
  ThinWorker(const MatmulRun& matmul, Extent largest)
      : routines_(matmul.run.routines.products<T>()),
        is_packed_(matmul.packed != nullptr),
        operands_(matmul.right),
        right_(operands_.first, matmul.packed, matmul.run.routines, BasicRightReader<T>::Next::kRun),
        rows_(static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(largest.rows))),
        pitch_(round_up(largest.columns, kStripColumns) + (rows_ > 1 ? kCacheLine / sizeof(T) : 0)),
        length_(rows_ * pitch_ + kGroup),
        memory_((2 * length_ + ThinRows<T>::values_for(rows_, operands_.first.depth)) * sizeof(T)),
        left_(matmul, rows_, memory_.values<T>() + 2 * length_),
        epilogue_(matmul.run, matmul.run.block_for(largest.columns)) {}

  void run(const Block& tile) {
    right_.move_to(operands_.of_row(tile.row));
    std::memset(memory_.bytes(), 0, length_ * sizeof(T));
    // A short strip would have to be copied, which pays only if several rows then share its transposition.
    const bool is_plain = !is_packed_ && size_of(operands_.first.dtype) == sizeof(T) &&
                          (tile.rows == 1 || operands_.first.column_stride == 1);
    const std::int64_t columns = tile.columns - (is_plain ? tile.columns % kStripColumns : 0);
    if (right_.prefers_rows()) {
      multiply(tile, right_.sweep_depth(), [&](auto use) { right_.for_each_bundle(columns, use); });
    } else {
      right_.for_each_bundle(columns, [&](std::int64_t column, const Bundle& bundle) {
        multiply(tile, kProductBlock, [&](auto use) { use(column, bundle); });
      });
    }
    if (columns < tile.columns) multiply_in_place(tile, columns);
    epilogue_.run(tile, Rows<const T>{totals(), pitch_});
  }

 private:
  T* totals() const { return memory_.values<T>(); }
  T* chains() const { return totals() + length_; }

  // Works out the totals of some bundles, taking `step` rows of each in turn.
  template <typename ForEachBundle>
  void multiply(const Block& tile, std::int64_t step, ForEachBundle for_each_bundle) {
    for (std::int64_t first = 0; first < operands_.first.depth; first += kProductBlock) {
      if (first % (64 * kProductBlock) == 0) cancellation_point(tile.count() * (operands_.first.depth - first));
      const std::int64_t depth = std::min(kProductBlock, operands_.first.depth - first);
      const T* left = left_.read(tile, first, depth);
      for (std::int64_t done = 0; done < depth; done += step) {
        for_each_bundle([&](std::int64_t column, const Bundle& bundle) {
          right_.read(first + done, std::min(step, depth - done), tile.column + column,
                      [&](const BasicStripRoutines<T>& routines, const Strip& strip, std::int64_t k) {
                        routines.chain(strip, bundle, left + (k - first),
                                       {chains() + column, totals() + column, k == first,
                                        k + strip.depth == first + depth, tile.rows, pitch_});
                      });
        });
      }
    }
  }

  void multiply_in_place(const Block& tile, std::int64_t first_column) {
    const Matrix& matrix = operands_.first;
    const Matrices<const T> right{reinterpret_cast<const T*>(operands_.of_row(tile.row)), 0, matrix.depth_stride,
                                  matrix.column_stride};
    for (std::int64_t k = 0; k < matrix.depth; k += kProductBlock) {
      const std::int64_t depth = std::min(kProductBlock, matrix.depth - k);
      cancellation_point(tile.rows * kStripColumns * depth);
      routines_.add_chains_in_place({.left = {left_.read(tile, k, depth), 0, kLeftPitch, 1},
                                     .right = right.from(0, k, tile.column + first_column),
                                     .totals = {totals() + first_column, 0, pitch_, 1},
                                     .matrices = 1,
                                     .rows = tile.rows,
                                     .columns = tile.columns - first_column,
                                     .depth = depth});
    }
  }

  const ProductRoutines<T>& routines_;
  bool is_packed_;
  const RightOperands& operands_;
  BasicRightReader<T> right_;
  std::int64_t rows_;  // With the spare ones.
  std::int64_t pitch_;
  std::int64_t length_;  // Of the totals, and of the chains that follow them. Last come rows of the left operand.
  Scratch memory_;
  ThinRows<T> left_;
  Interpreter epilogue_;
};

}  // namespace

// Rows that the registers cannot hold together would each transpose the operand again.
bool suits_thin_product(const MatmulRun& matmul) {
  const std::int64_t rows = matmul.group().rows;
  if (matmul.packed != nullptr || matmul.right.first.column_stride == 1) return rows <= kMostThinRows;
  return numeric::with_product_type(matmul.matmul.type, [&]<typename T>(T) {
    return rows <= std::clamp<std::int64_t>(matmul.run.routines.products<T>().rows_in_step, 3, kMostThinRows);
  });
}

void run_thin_product(const MatmulRun& matmul, int threads) {
  const Extent group = matmul.group();
  const std::int64_t columns = kMostThinColumns / divide_up(group.rows, 3);  // The chains stay in the first cache.
  const Grid grid = cut_product(matmul.run.whole.rows / group.rows, group, {group.rows, columns}, threads);
  numeric::with_product_type(matmul.matmul.type,
                             [&]<typename T>(T) { run_tiles<ThinWorker<T>>(grid, threads, matmul, grid.tile); });
}

}  // namespace warpsmith::cpu
