#include <algorithm>
#include <cstring>
#include <span>

#include "cpu/operands.h"
#include "cpu/products.h"
#include "cpu/tile_product.h"

namespace warpsmith::cpu {
namespace {

// With so few rows, a copy of the right operand would cost more than it saves.
constexpr Extent kLargestThinTile{3, 2048};
// How many rows of each strip to take in turn, where the reader prefers rows.
constexpr std::int64_t kSweepDepth = 16;

// The right operands, one for each row of the loop.
struct RightOperands {
  RightOperands(const ops::Loop& loop, const ops::Matmul& matmul, const ops::LoopArguments& arguments)
      : starts(0, 1, 0) {
    const std::span<const std::int64_t> sizes = arguments.sizes;
    const std::size_t batch_axes = loop.extents.size() - 2;
    const DType dtype = loop.buffers[matmul.b.buffer].dtype;
    const std::byte* buffer = arguments.buffers[matmul.b.buffer];
    first = {.data = buffer == nullptr ? nullptr : buffer + matmul.b.offset.value(sizes) * size_of(dtype),
             .dtype = dtype,
             .depth = matmul.depth.value(sizes),
             .columns = loop.extents.back().value(sizes),
             .depth_stride = matmul.b.strides[batch_axes].value(sizes),
             .column_stride = matmul.b.strides.back().value(sizes)};
    starts.add_outer_axis(loop.extents[batch_axes].value(sizes), 0);
    starts.add_outer_axes(std::span(loop.extents).first(batch_axes), matmul.b, sizes);
  }

  const std::byte* of_row(std::int64_t row) const { return first.data + starts.offset(row, 0) * size_of(first.dtype); }

  Matrix first;
  Walk starts;
};

LeftOperand left_operand(const Run& run, const ops::Matmul& matmul) {
  const ops::Access& a = matmul.a;
  LeftOperand left{run.arguments.buffers[a.buffer], run.loop.buffers[a.buffer].dtype, Walk(run.value(a.offset), 1, 0),
                   Walk(0, 1, 0)};
  left.rows.add_outer_axes(std::span(run.loop.extents).first(run.loop.extents.size() - 1), a, run.arguments.sizes);
  left.depth.add_outer_axis(run.value(matmul.depth), run.value(a.strides.back()));
  return left;
}

struct MatmulRun {
  const Run& run;
  LeftOperand left;
  RightOperands right;
  const std::byte* packed;
};

class MatrixWorker {
 public:
  MatrixWorker(const MatmulRun& matmul, Extent largest)
      : operands_(matmul.right),
        right_(operands_.first, matmul.packed, matmul.run.routines),
        product_(matmul.left, matmul.run.routines, matmul.run.routines.add_fma_chain, largest),
        epilogue_(matmul.run, matmul.run.block_for(largest.columns)) {}

  void run(const Block& tile) {
    right_.move_to(operands_.of_row(tile.row));
    const auto fill = [&](std::int64_t k, std::int64_t depth) { fill_panels(tile, k, depth); };
    epilogue_.run(tile, product_.compute(tile, operands_.first.depth, fill));
  }

 private:
  void fill_panels(const Block& tile, std::int64_t first, std::int64_t depth) {
    const std::int64_t step = right_.prefers_rows() ? kSweepDepth : depth;
    for (std::int64_t done = 0; done < depth; done += step) {
      for (std::int64_t column = 0; column < tile.columns; column += kStripColumns) {
        right_.read(first + done, std::min(step, depth - done), tile.column + column,
                    [&](const StripRoutines& routines, const Strip& strip, std::int64_t k) {
                      routines.widen(strip, product_.panels(k - first, column));
                    });
      }
    }
  }

  const RightOperands& operands_;
  RightReader right_;
  TileProduct product_;
  Interpreter epilogue_;
};

// For a row or a few, where the time goes in reading the right operand: it is read once, in place and in order.
class ThinWorker {
 public:
  ThinWorker(const MatmulRun& matmul, Extent largest)
      : operands_(matmul.right),
        left_(matmul.left, matmul.run.routines),
        right_(operands_.first, matmul.packed, matmul.run.routines),
        pitch_(round_up(largest.columns, kStripColumns)),
        length_(largest.rows * pitch_ + kGroup),
        memory_((2 * length_ + largest.rows * kProductBlock) * sizeof(float)),
        epilogue_(matmul.run, matmul.run.block_for(largest.columns)) {}

  void run(const Block& tile) {
    right_.move_to(operands_.of_row(tile.row));
    std::memset(memory_.bytes(), 0, 2 * length_ * sizeof(float));
    const std::int64_t depth = operands_.first.depth;
    const std::int64_t band = right_.prefers_rows() ? tile.columns : kStripColumns;
    for (std::int64_t column = 0; column < tile.columns; column += band) {
      for (std::int64_t k = 0; k < depth; k += kProductBlock) {
        run_chains(tile, column, column + band, k, std::min(kProductBlock, depth - k));
        add_chains(tile.rows, column, column + band);
      }
    }
    epilogue_.run(tile, {totals(0), pitch_});
  }

 private:
  float* totals(std::int64_t row) const { return memory_.floats() + row * pitch_; }
  float* chains(std::int64_t row) const { return totals(row) + length_; }

  void run_chains(const Block& tile, std::int64_t begin, std::int64_t end, std::int64_t first, std::int64_t depth) {
    std::array<const float*, kLargestThinTile.rows> rows{};
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      rows[row] = left_.read(tile.row + row, first, depth, memory_.floats() + 2 * length_ + row * kProductBlock);
    }
    const std::int64_t step = right_.prefers_rows() ? kSweepDepth : depth;
    for (std::int64_t done = 0; done < depth; done += step) {
      for (std::int64_t column = begin; column < end; column += kStripColumns) {
        right_.read(first + done, std::min(step, depth - done), tile.column + column,
                    [&](const StripRoutines& routines, const Strip& strip, std::int64_t k) {
                      for (std::int64_t row = 0; row < tile.rows; ++row) {
                        routines.chain(strip, rows[row] + (k - first), chains(row) + column);
                      }
                    });
      }
    }
  }

  // Leaves the chains at +0, for the next run along k.
  void add_chains(std::int64_t rows, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = begin; column < end; column += kStripColumns) {
        std::array<float, kStripColumns> finished;
        std::memcpy(finished.data(), chains(row) + column, sizeof finished);
        std::memset(chains(row) + column, 0, sizeof finished);
        float* sums = totals(row) + column;
        for (std::int64_t i = 0; i < kStripColumns; ++i) sums[i] += finished[i];
      }
    }
  }

  const RightOperands& operands_;
  LeftReader left_;
  RightReader right_;
  std::int64_t pitch_;
  std::int64_t length_;  // Of the totals, and of the chains that follow them. Last come rows of the left operand.
  Scratch memory_;
  Interpreter epilogue_;
};

}  // namespace

std::optional<Matrix> shared_right_operand(const ops::Loop& loop, const ops::Matmul& matmul,
                                           const ops::LoopArguments& arguments) {
  const RightOperands right(loop, matmul, arguments);
  return right.starts.has_one_row() ? std::optional(right.first) : std::nullopt;
}

void run_matmul(const Run& run, const ops::Matmul& matmul, const std::byte* packed, int threads) {
  const MatmulRun operands{run, left_operand(run, matmul), RightOperands(run.loop, matmul, run.arguments), packed};
  // Rows that share a right operand make one matrix, even across the batch.
  const Extent group{operands.right.starts.repeated_rows(), run.whole.columns};
  const bool thin = group.rows <= kLargestThinTile.rows;
  const double count = static_cast<double>(run.whole.rows) * static_cast<double>(run.whole.columns);
  threads = useful_threads(count * static_cast<double>(operands.right.first.depth), threads);

  const Grid grid = cut_product(run.whole.rows / group.rows, group, thin ? kLargestThinTile : kLargestTile, threads);
  if (thin) {
    run_tiles<ThinWorker>(grid, threads, operands, grid.tile);
  } else {
    run_tiles<MatrixWorker>(grid, threads, operands, grid.tile);
  }
}

}  // namespace warpsmith::cpu
