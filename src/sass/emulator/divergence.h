// Finds a `__syncthreads` that only some threads of a block reach, where that does not end in a deadlock.
//
// A GPU stops waiting for a thread that exits, and lets warps meet at different instructions. Working kernels rely on
// both, so neither is a fault. It is one if threads skip a barrier and go on with code that the others run too, or if
// the threads of one warp wait at different barriers.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

class Block;
class Issue;
struct Warp;

class Divergence {
 public:
  void reset();

  // Called before a BAR or a WARPSYNC that some lane runs.
  void watch(const Issue& issue);

  // Called when nothing can run, before the lanes that wait at joins are let go.
  static void watch_joins(Block& block, Warp& warp);

 private:
  void watch_warps(const Issue& issue);

  // Of one barrier instruction, a bit for each warp.
  struct Arrivals {
    std::uint32_t index = 0;
    Mask ever = 0;
    Mask elsewhere = 0;  // It has been paired with this one from another instruction.
  };
  Arrivals& arrivals_at(std::uint32_t index);

  std::vector<Arrivals> arrivals_;
};

}  // namespace warpsmith::emulator
