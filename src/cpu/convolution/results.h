// Hands a tile's finished totals to the rest of the loop, while they are still in cache.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/convolution/geometry.h"
#include "cpu/interpreter.h"

namespace warpsmith::cpu::convolution {

// One thread's state. T is the type of the totals.
template <typename T>
class ResultWriter {
 public:
  // No tile has more channels and columns than `largest` has rows and columns.
  ResultWriter(const Geometry& geometry, Extent largest);

  // Where the totals go, if the loop only stores them. They must then have canonical NaNs.
  const std::optional<GroupView>& output() const { return output_; }
  // `totals` starts at the tile's first. A group past its last can be read.
  void write(const GroupBox& tile, const GroupView& totals);

 private:
  void run_channel_rows(const Block& block, Rows<const T> values);

  const Geometry& geometry_;
  Extent largest_;
  std::optional<GroupView> output_;
  std::optional<Interpreter> interpreter_;
  GrowingScratch rearranged_;
};

}  // namespace warpsmith::cpu::convolution
