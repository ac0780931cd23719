// Products whose operands are read where they lie. A tile is some matrices along the last axis of the batch, or a part
// of one matrix.
#include "cpu/chains.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "cpu/blocking.h"
#include "cpu/interpreter.h"
#include "cpu/matmul_run.h"
#include "cpu/products.h"
#include "numeric/products.h"

namespace warpsmith::cpu {
namespace {

// The length of an axis of a loop, or an access's stride along it, counting from the end. A missing axis has `absent`.
std::int64_t from_end(const Run& run, const std::vector<ops::Size>& axes, int back, std::int64_t absent) {
  return back <= std::ssize(axes) ? run.value(axes.end()[-back]) : absent;
}

// One operand, a run along k at a time. It is copied if it must be widened, or if its columns are wanted side by side
// and are not.
template <typename T>
class ChainOperand {
 public:
  ChainOperand(const Run& run, const ops::Access& access, bool wants_adjacent_columns)
      : routines_(run.routines.products<T>()),
        size_(size_of(run.loop.buffers[access.buffer].dtype)),
        widen_(size_ < static_cast<int>(sizeof(T)) ? run.routines.widen(run.loop.buffers[access.buffer].dtype)
                                                   : nullptr),
        strides_{nullptr, from_end(run, access.strides, 3, 0), from_end(run, access.strides, 2, 0),
                 from_end(run, access.strides, 1, 0)},
        rearranges_(wants_adjacent_columns && strides_.column_stride != 1) {}

  const Matrices<const T>& strides() const { return strides_; }

  // A block of each of `count` matrices that are `apart` elements apart, of which the first starts at `origin`.
  Matrices<const T> read(const std::byte* origin, std::int64_t count, std::int64_t apart, const Block& block) {
    origin += (block.row * strides_.row_stride + block.column * strides_.column_stride) * size_;
    Matrices<const T> matrices{reinterpret_cast<const T*>(origin), apart, strides_.row_stride, strides_.column_stride};
    if (widen_ == nullptr && !rearranges_) return matrices;

    if (apart == 0) count = 1;
    const Extent extent{block.rows, block.columns};
    const bool has_lines =
        strides_.row_stride == 1 && (!rearranges_ || std::min(block.rows, block.columns) >= kLeastTransposed);
    if (!has_lines) return copy(matrices, count, extent);
    if (widen_ != nullptr) matrices = copy(matrices.transposed(), count, {block.columns, block.rows}).transposed();
    return rearranges_ ? transpose(matrices, count, extent) : matrices;
  }

 private:
  // The copy is widened and row-major. `from` is in the stored type.
  Matrices<const T> copy(const Matrices<const T>& from, std::int64_t count, Extent extent) {
    const std::int64_t each = extent.rows * extent.columns;
    const std::int64_t values = round_up(count * each, kGroup);
    auto* widened = copied_.room_for<std::byte>(values * (sizeof(T) + size_));
    std::byte* stored = widened + (widen_ != nullptr ? values * sizeof(T) : 0);

    const std::int64_t stride = extent.columns == 1 ? from.row_stride : from.column_stride;
    const std::int64_t lines = extent.rows == 1 || from.row_stride == extent.columns * stride ? 1 : extent.rows;
    starts_.resize(count * lines);
    for (std::int64_t matrix = 0; matrix < count; ++matrix) {
      for (std::int64_t line = 0; line < lines; ++line) {
        starts_[matrix * lines + line] = matrix * from.matrix_stride + line * from.row_stride;
      }
    }
    gather(reinterpret_cast<const std::byte*>(from.first), {starts_.data(), count * lines, each / lines, stride}, size_,
           stored);
    const Operand narrow{stored};
    if (widen_ != nullptr) widen_(&narrow, values, widened);
    return {reinterpret_cast<const T*>(widened), count == 1 ? 0 : each, extent.columns, 1};
  }

  Matrices<const T> transpose(const Matrices<const T>& from, std::int64_t count, Extent extent) {
    const std::int64_t lanes = routines_.lanes;
    const std::int64_t pitch = extent.columns <= lanes / 2 ? lanes / 2 : round_up(extent.columns, lanes);
    const Matrices<T> to{transposed_.room_for<T>(count * extent.rows * pitch + lanes),
                         count == 1 ? 0 : extent.rows * pitch, pitch, 1};
    for (std::int64_t matrix = 0; matrix < count; ++matrix) {
      routines_.transpose({from.at(matrix, 0, 0), from.column_stride}, extent.columns, extent.rows,
                          {to.at(matrix, 0, 0), pitch});
    }
    return {to.first, to.matrix_stride, pitch, 1};
  }

  const ProductRoutines<T>& routines_;
  int size_;
  Map widen_;
  Matrices<const T> strides_;
  bool rearranges_;
  std::vector<std::int64_t> starts_;
  GrowingScratch copied_;
  GrowingScratch transposed_;
};

// Whether a copy of the right operand that has its columns side by side is worth making.
bool is_right_worth_a_copy(const MatmulRun& matmul, std::int64_t rows, std::int64_t columns) {
  const bool is_transposed_by_vectors = matmul.right.first.depth_stride == 1 && columns >= kLeastTransposed;
  return columns > 1 && rows >= (is_transposed_by_vectors ? 2 : 4);
}

template <typename T>
class ChainWorker {
 public:
  ChainWorker(const MatmulRun& matmul, Extent largest)
      : matmul_(matmul),
        matrix_rows_(from_end(matmul.run, matmul.run.loop.extents, 2, 1)),
        // A row that meets transposed lines is read along with them.
        left_(matmul.run, matmul.matmul.a,
              matrix_rows_ == 1 && largest.columns > 4 && matmul.right.first.column_stride != 1),
        right_(matmul.run, matmul.matmul.b, is_right_worth_a_copy(matmul, matrix_rows_, largest.columns)),
        output_(plain_output<T>(matmul.run)) {
    if (output_.first != nullptr) return;
    totals_.emplace((largest.rows * largest.columns + kGroup) * sizeof(T));
    epilogue_.emplace(matmul.run, matmul.run.block_for(largest.columns));
  }

  void run(const Block& tile) {
    if (!epilogue_) return multiply(tile, {output_.first + tile.row * output_.pitch + tile.column, output_.pitch});
    T* totals = totals_->values<T>();
    multiply(tile, {totals, tile.columns});
    std::fill_n(totals + tile.count(), kGroup, T{0});  // Stale values could be denormal and slow.
    epilogue_->run(tile, Rows<const T>{totals, tile.columns});
  }

 private:
  // Some matrices of a tile. The origins are those of their first row, and of column 0.
  struct Batch {
    const std::byte* a;
    const std::byte* b;
    std::int64_t matrices;
    Block block;
  };

  void multiply(const Block& tile, Rows<T> totals) {
    constexpr std::int64_t kEnoughChains = 8;  // To keep two multipliers busy.
    const std::int64_t rows = std::min(tile.rows, matrix_rows_);
    const auto batch_at = [&](std::int64_t row, std::int64_t count) {
      return Batch{matmul_.left.data + matmul_.left.rows.offset(row, 0) * size_of(matmul_.left.dtype),
                   matmul_.right.of_row(row),
                   count,
                   {0, rows, tile.column, tile.columns}};
    };
    const std::int64_t matrices = tile.rows / rows;
    const std::int64_t depth = matmul_.right.first.depth;
    const std::int64_t run_depth = matmul_.matmul.is_one_chain ? depth : kProductBlock;
    const std::int64_t lanes = matmul_.run.routines.products<T>().lanes;
    const bool are_side_by_side =
        matrices > 2 && left_.strides().matrix_stride == 1 && right_.strides().matrix_stride == 1;
    const bool has_few_chains = tile.columns <= 2 * lanes && rows * divide_up(tile.columns, lanes) < kEnoughChains &&
                                matrices < lanes && !are_side_by_side;
    if (has_few_chains && depth / run_depth > matrices) {
      for (std::int64_t row = 0; row < tile.rows; row += rows) {
        multiply_runs_together(batch_at(tile.row + row, 1), {totals.first + row * totals.pitch, totals.pitch});
      }
      return;
    }
    const Batch batch = batch_at(tile.row, matrices);
    for (std::int64_t k = 0; k < depth; k += run_depth) {
      add_run(batch, {left_.strides().matrix_stride, right_.strides().matrix_stride}, k, std::min(run_depth, depth - k),
              {totals.first, rows * totals.pitch, totals.pitch, 1}, k == 0);
    }
  }

  // For a product with few chains. Its runs are taken for a batch, and a row of ones then adds their sums in order.
  void multiply_runs_together(Batch batch, Rows<T> totals) {
    constexpr std::int64_t kRunsAtOnce = 32;
    static constexpr T kOne = 1;
    const Block& block = batch.block;
    const std::int64_t depth = matmul_.right.first.depth;
    const std::array apart{kProductBlock * left_.strides().column_stride, kProductBlock * right_.strides().row_stride};
    std::array<T, (kRunsAtOnce + 2) * 8 * kCacheLine / sizeof(T)> space;  // The first sums are those of earlier runs.
    const Matrices<T> sums{space.data(), block.count(), block.columns, 1};
    for (std::int64_t k = 0, count = 0; k < depth; count = 1) {
      batch.matrices = std::min(kRunsAtOnce, (depth - k) / kProductBlock);
      add_run(batch, apart, k, kProductBlock, sums.from(count, 0, 0), true);
      count += batch.matrices;
      k += batch.matrices * kProductBlock;
      if (k < depth && depth - k < kProductBlock) {
        batch.matrices = 1;
        add_run(batch, apart, k, depth - k, sums.from(count++, 0, 0), true);
        k = depth;
      }
      matmul_.run.routines.products<T>().add_chains_in_place(
          {.left = {&kOne},
           .right = {sums.first, block.columns, block.count(), 1},
           .totals = k == depth ? Matrices<T>{totals.first, totals.pitch, 0, 1}
                                : Matrices<T>{sums.first, block.columns, 0, 1},
           .matrices = block.rows,
           .rows = 1,
           .columns = block.columns,
           .depth = count,
           .is_first = true});
    }
  }

  void add_run(const Batch& batch, std::array<std::int64_t, 2> apart, std::int64_t k, std::int64_t depth,
               const Matrices<T>& totals, bool is_first) {
    const Block& block = batch.block;
    cancellation_point(batch.matrices * block.count() * depth);
    matmul_.run.routines.products<T>().add_chains_in_place(
        {.left = left_.read(batch.a, batch.matrices, apart[0], {0, block.rows, k, depth}),
         .right = right_.read(batch.b, batch.matrices, apart[1], {k, depth, block.column, block.columns}),
         .totals = totals,
         .matrices = batch.matrices,
         .rows = block.rows,
         .columns = block.columns,
         .depth = depth,
         .is_first = is_first});
  }

  const MatmulRun& matmul_;
  std::int64_t matrix_rows_;
  ChainOperand<T> left_;
  ChainOperand<T> right_;
  Rows<T> output_;
  std::optional<Scratch> totals_;
  std::optional<Interpreter> epilogue_;
};

constexpr std::int64_t kChainTotals = 8192;
constexpr std::int64_t kChainOperands = 1 << 16;
// Rows or matrices that fill every register tile, and a vector of dot products.
constexpr std::int64_t kChainRows = 16;

// Long rows are best for the memory of the results, and of a right operand that has its columns side by side. Long
// columns are best read a few at a time, from end to end.
std::int64_t widest_chains(const MatmulRun& matmul) {
  const Matrix& right = matmul.right.first;
  const std::int64_t rows = matmul.run.whole.rows;
  if (right.column_stride != 1 && right.depth > 2 * kProductBlock) return kStripColumns;
  if (right.column_stride != 1 && rows > 1) return kChainTotals / kChainRows;
  return std::max(kChainTotals / kChainRows,
                  rows < kChainRows ? kChainTotals / rows : kChainOperands / 4 / right.depth);
}

// A tile's totals stay in a near cache, and its operands for one run along k in the second.
Grid cut_chains(const MatmulRun& matmul, int threads) {
  const Run& run = matmul.run;
  const std::int64_t m = from_end(run, run.loop.extents, 2, 1);
  const std::int64_t batch = from_end(run, run.loop.extents, 3, 1);
  const std::int64_t depth = std::min(matmul.right.first.depth, kProductBlock);
  const std::int64_t widest = widest_chains(matmul);
  // With few rows, it is the columns that threads share.
  const std::int64_t sharers =
      run.whole.rows < kChainRows * threads && run.whole.columns >= 4 * kStripColumns ? threads : 1;
  const std::int64_t across = round_up(divide_up(run.whole.columns, widest), sharers);
  const std::int64_t columns =
      std::min(run.whole.columns, round_up(divide_up(run.whole.columns, across), std::min(widest, 2 * kStripColumns)));
  const std::int64_t rows = round_up(std::min({divide_up(kChainTotals, columns), kChainOperands / depth,
                                               divide_up(run.whole.rows * sharers, threads)}),
                                     kChainRows);
  if (m > rows) return {run.whole.rows / m, {m, run.whole.columns}, {round_up(rows, 2 * kTileRows), columns}};
  const std::int64_t matrices =
      std::min({batch, rows / m, round_up(divide_up(kChainOperands, depth * columns), kChainRows)});
  return {run.whole.rows / (batch * m), {batch * m, run.whole.columns}, {matrices * m, columns}};
}

}  // namespace

// The bounds are where this was measured to stop being faster than panels or strips.
bool suits_chains_in_place(const MatmulRun& matmul) {
  constexpr std::int64_t kFew = 32;
  if (matmul.matmul.is_one_chain || matmul.packed != nullptr) return matmul.matmul.is_one_chain;
  const Matrix& right = matmul.right.first;
  const std::int64_t rows = matmul.group().rows;
  // A large left operand that does not run along k needs its copy, to use the whole of each cache line.
  if (rows > kFew && right.depth > kFew && matmul.left.depth_stride != 1) return false;
  if (right.columns < kStripColumns) return true;
  if (is_half(right.dtype)) return false;
  constexpr std::int64_t kShallow = 16;
  const std::int64_t bytes = right.depth * right.columns * size_of(right.dtype);
  const std::int64_t cache = 2 * half_of_second_cache();
  const bool is_narrow = right.columns <= 4 * kStripColumns;
  if (right.column_stride != 1) {
    return rows == 1 ? bytes <= cache || right.depth <= kShallow
                     : (rows <= kFew / 2 && is_narrow) || (right.depth <= kShallow && bytes <= cache / 16);
  }
  // Each band of rows reads down the whole right operand. If many do, that should be in the first cache.
  if (rows <= 8) return bytes <= (rows == 1 ? 4 : 1) * cache || is_narrow || right.depth <= kFew;
  return right.depth <= kShallow || right.columns == kStripColumns ||
         bytes <= (rows <= kFew / 2 ? cache / 2 : 32 << 10);
}

void run_chains_in_place(const MatmulRun& matmul, int threads) {
  const Grid grid = cut_chains(matmul, threads);
  numeric::with_product_type(matmul.matmul.type,
                             [&]<typename T>(T) { run_tiles<ChainWorker<T>>(grid, threads, matmul, grid.tile); });
}

}  // namespace warpsmith::cpu
