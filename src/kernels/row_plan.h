// How a loop with reductions is laid over threads, and in what order its reductions are taken. No choice here changes
// a bit of any result.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/shapes.h"

namespace warpsmith::kernels {

// The threads that share a row: part of a warp, a warp, or all the warps of a block.
struct Team {
  int lanes = 1;  // A power of two, and 32 if there are several warps.
  int warps = 1;

  int threads() const { return lanes * warps; }
};

// What each thread holds at once.
struct RowLayout {
  // Whether the team holds the whole row in registers. If not, it reads the row again for each stage, a warp to a tile.
  bool resident = false;
  int width = 1;
  int vectors = 1;
};

// Reductions of which none needs another. The last stage also performs the stores that are not per_row.
struct Stage {
  std::vector<int> reductions;
};

struct RowPlan {
  Team team;
  int teams_per_block = 1;
  RowLayout layout;
  RowLayout unaligned;  // Used instead, if `layout` has vectors and they turn out not to be aligned.
  std::vector<Stage> stages;
};

RowPlan plan_rows(const ops::Loop& loop, Holding holding);

}  // namespace warpsmith::kernels
