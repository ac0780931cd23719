// Products whose operands are read where they lie. A tile is some matrices along the last axis of the batch, or a part
// of one matrix.
#include "cpu/chains.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/interpreter.h"
#include "cpu/matmul_run.h"
#include "cpu/products.h"
#include "numeric/products.h"

namespace warpsmith::cpu {
namespace {

constexpr std::int64_t kRowsWorthACopy = 4;  // Of a right operand whose columns are not adjacent.

// The length of an axis of a loop, or an access's stride along it, counting from the end. A missing axis has `absent`.
std::int64_t from_end(const Run& run, const std::vector<ops::Size>& axes, int back, std::int64_t absent) {
  return back <= std::ssize(axes) ? run.value(axes.end()[-back]) : absent;
}

// One operand, a run along k at a time. If it is copied, the copy is widened and row-major.
template <typename T>
class ChainOperand {
 public:
  ChainOperand(const Run& run, const ops::Access& access, bool wants_copy)
      : size_(size_of(run.loop.buffers[access.buffer].dtype)),
        widen_(run.routines.widen(run.loop.buffers[access.buffer].dtype)),
        is_copied_(wants_copy || widen_ != nullptr),
        strides_{nullptr, from_end(run, access.strides, 3, 0), from_end(run, access.strides, 2, 0),
                 from_end(run, access.strides, 1, 0)} {}

  // A block of each of `count` matrices, of which the first starts at `origin`.
  Matrices<const T> read(const std::byte* origin, std::int64_t count, const Block& block) {
    Matrices<const T> matrices = strides_;
    origin += (block.row * matrices.row_stride + block.column * matrices.column_stride) * size_;
    matrices.first = reinterpret_cast<const T*>(origin);
    if (!is_copied_) return matrices;

    if (matrices.matrix_stride == 0) count = 1;
    const std::int64_t values = round_up(count * block.count(), kGroup);
    auto* widened = memory_.room_for<std::byte>(values * (sizeof(T) + size_));
    std::byte* stored = widened + (widen_ != nullptr ? values * sizeof(T) : 0);
    copy(origin, count, block, stored);
    const Operand narrow{stored};
    if (widen_ != nullptr) widen_(&narrow, values, widened);
    return {reinterpret_cast<const T*>(widened), count == 1 ? 0 : block.count(), block.columns, 1};
  }

 private:
  void copy(const std::byte* origin, std::int64_t count, const Block& block, std::byte* to) {
    const std::int64_t stride = block.columns == 1 ? strides_.row_stride : strides_.column_stride;
    const bool is_one_line = block.rows == 1 || strides_.row_stride == block.columns * stride;
    const std::int64_t lines = is_one_line ? 1 : block.rows;
    starts_.resize(count * lines);
    for (std::int64_t matrix = 0; matrix < count; ++matrix) {
      for (std::int64_t line = 0; line < lines; ++line) {
        starts_[matrix * lines + line] = matrix * strides_.matrix_stride + line * strides_.row_stride;
      }
    }
    gather(origin, {starts_.data(), count * lines, block.count() / lines, stride}, size_, to);
  }

  int size_;
  Map widen_;
  bool is_copied_;
  Matrices<const T> strides_;
  std::vector<std::int64_t> starts_;
  GrowingScratch memory_;
};

template <typename T>
class ChainWorker {
 public:
  ChainWorker(const MatmulRun& matmul, Extent largest)
      : matmul_(matmul),
        matrix_rows_(from_end(matmul.run, matmul.run.loop.extents, 2, 1)),
        left_(matmul.run, matmul.matmul.a, false),
        right_(matmul.run, matmul.matmul.b,
               largest.columns > 1 && matmul.right.first.column_stride != 1 && matrix_rows_ >= kRowsWorthACopy),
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
  void multiply(const Block& tile, Rows<T> totals) {
    const std::int64_t rows = std::min(tile.rows, matrix_rows_);
    const std::int64_t matrices = tile.rows / rows;
    const std::byte* a = matmul_.left.data + matmul_.left.rows.offset(tile.row, 0) * size_of(matmul_.left.dtype);
    const std::byte* b = matmul_.right.of_row(tile.row);
    const std::int64_t whole_depth = matmul_.right.first.depth;
    const std::int64_t run_depth = matmul_.matmul.is_one_chain ? whole_depth : kProductBlock;
    for (std::int64_t k = 0; k < whole_depth; k += run_depth) {
      const std::int64_t depth = std::min(run_depth, whole_depth - k);
      cancellation_point(tile.count() * depth);
      matmul_.run.routines.products<T>().add_chains_in_place(
          {.left = left_.read(a, matrices, {0, rows, k, depth}),
           .right = right_.read(b, matrices, {k, depth, tile.column, tile.columns}),
           .totals = {totals.first, rows * totals.pitch, totals.pitch, 1},
           .matrices = matrices,
           .rows = rows,
           .columns = tile.columns,
           .depth = depth,
           .is_first = k == 0});
    }
  }

  const MatmulRun& matmul_;
  std::int64_t matrix_rows_;
  ChainOperand<T> left_;
  ChainOperand<T> right_;
  Rows<T> output_;
  std::optional<Scratch> totals_;
  std::optional<Interpreter> epilogue_;
};

// A tile's totals stay in the first cache, and its operands for one run along k in the second.
Grid cut_chains(const MatmulRun& matmul, int threads) {
  constexpr std::int64_t kTotals = 8192;
  constexpr std::int64_t kOperands = 1 << 16;
  constexpr std::int64_t kUnit = 16;  // Rows or matrices that fill every register tile, and a vector of dot products.
  const Run& run = matmul.run;
  const std::int64_t m = from_end(run, run.loop.extents, 2, 1);
  const std::int64_t batch = from_end(run, run.loop.extents, 3, 1);
  const std::int64_t depth = std::min(matmul.right.first.depth, kProductBlock);
  const std::int64_t columns = std::min(run.whole.columns, kTotals / kUnit);
  const std::int64_t rows =
      round_up(std::min({kTotals / columns, kOperands / depth, divide_up(run.whole.rows, threads)}), kUnit);
  if (m > rows) return {run.whole.rows / m, {m, run.whole.columns}, {rows, columns}};
  const std::int64_t matrices = std::min({batch, rows / m, round_up(divide_up(kOperands, depth * columns), kUnit)});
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
  if (rows > kFew && right.depth > kFew && matmul.left_depth_stride() != 1) return false;
  if (right.columns < kStripColumns) return true;
  if (is_half(right.dtype)) return false;
  if (right.column_stride != 1) return rows == 1 && right.depth * size_of(right.dtype) < kTransposedBytes;
  // Each register tile reads down the whole right operand. If many do, that should be in the first cache.
  const std::int64_t most_values = rows <= 8 && right.columns >= 4 * kStripColumns ? 1 << 17 : 1 << 13;
  return right.columns == kStripColumns || right.depth * right.columns <= most_values ||
         (rows <= kFew && right.depth <= kFew);
}

void run_chains_in_place(const MatmulRun& matmul, int threads) {
  const Grid grid = cut_chains(matmul, threads);
  numeric::with_product_type(matmul.matmul.type,
                             [&]<typename T>(T) { run_tiles<ChainWorker<T>>(grid, threads, matmul, grid.tile); });
}

}  // namespace warpsmith::cpu
