// One block's tile of a matrix product, which serves both matmul and convolution.
//
// The block walks along k. At each step it copies a slab of each factor into shared memory, widened to f32, while it
// multiplies the slabs of the step before. A thread keeps a square of sums in registers: neighbouring rows, and
// columns kTileLanes apart, so that a warp's stores are of neighbours.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "kernels/frame.h"

namespace warpsmith::kernels {

inline constexpr int kTileLanes = 16;  // Threads along each side.
inline constexpr Dim3 kTileBlock{kTileLanes * kTileLanes};

struct TileShape {
  int thread_side = 4;  // A multiple of 4.

  constexpr int side() const { return thread_side * kTileLanes; }
  constexpr int slab_depth() const {
    return 4 * static_cast<int>(kTileBlock.x) / side();
  }  // Each thread copies four elements.
};

// A matrix whose lines are the rows of the first factor, or the columns of the second.
struct Factor {
  struct Location {
    Index element;
    Pred exists = true;  // Otherwise it is +0.
  };
  using Line = std::function<Location(const Index& k)>;

  int buffer = -1;
  Index lines;
  bool runs_along_k = false;  // Neighbours in memory are more likely neighbours in k than in line.

  // Whatever this computes itself is outside the walk along k.
  std::function<Line(const Index& line)> line;
};

enum class Summation : std::uint8_t {
  kFmaBlocks,  // Matmul's.
  kRoundTwice  // Convolution's.
};

struct TileProduct {
  Factor a;
  Factor b;
  Index depth;
  Summation summation = Summation::kFmaBlocks;
};

// Takes the sums of a row that exists, at `column`, column + kTileLanes and so on. Those columns may not exist.
using StoreRow = std::function<void(const Index& row, const Index& column, std::span<const AnyValue> sums)>;

// The tile that starts at this row and column. A kernel records it once.
void multiply_tile(Frame& frame, const TileShape& shape, const TileProduct& product, const Index& first_row,
                   const Index& first_column, const StoreRow& store_row);

}  // namespace warpsmith::kernels
