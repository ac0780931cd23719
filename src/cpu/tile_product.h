// One tile of a matrix product, which is what a thread takes at a time, for Matmul and Convolution alike.
//
// For each run of kProductBlock along k, the right operand is copied as f32 to narrow panels, and the left operand
// some rows at a time. A panel then stays in the first cache, and the rows in the second, while register tiles sweep
// them. Threads split the outputs and never k, so their number changes no bit.
#pragma once

#include <cstdint>

#include "cpu/interpreter.h"
#include "cpu/operands.h"
#include "cpu/routines.h"
#include "cpu/tasks.h"

namespace warpsmith::cpu {

// A larger tile spreads the cost of copying over more arithmetic. At this size its totals take about 1 MiB.
inline constexpr Extent kLargestTile{528, 512};

// Cuts each group into tiles no larger than `largest`, so that the threads get nearly even shares.
Grid cut_product(std::int64_t groups, Extent group, Extent largest, int threads);

class TileProduct {
 public:
  TileProduct(const LeftOperand& left, const Routines& routines, MultiplyPanel multiply, Extent largest);

  // Where StripRoutines::widen is to put a strip, counting from the start of this run along k and of the tile.
  float* panels(std::int64_t k, std::int64_t column) const {
    return panels_.floats() + column * kProductBlock + k * routines_.panel_columns;
  }

  // fill_panels(k, depth) copies those rows of the right operand, for the tile's columns.
  template <typename FillPanels>
  ProductValues compute(const Block& tile, std::int64_t depth, FillPanels fill_panels) {
    clear(tile);
    for (std::int64_t k = 0; k < depth; k += kProductBlock) {
      const std::int64_t run = std::min(kProductBlock, depth - k);
      fill_panels(k, run);
      accumulate(tile, k, run);
    }
    return {totals_.floats(), pitch_};
  }

 private:
  void clear(const Block& tile);
  void accumulate(const Block& tile, std::int64_t k, std::int64_t depth);

  const Routines& routines_;
  MultiplyPanel multiply_;
  LeftReader left_;
  std::int64_t pitch_;
  Scratch rows_;
  Scratch panels_;
  Scratch totals_;
};

}  // namespace warpsmith::cpu
