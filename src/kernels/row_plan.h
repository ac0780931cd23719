// How a loop with reductions is laid over threads. No choice here changes a bit of an exact result.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/shapes.h"
#include "kernels/stages.h"

namespace warpsmith::kernels {

// The threads that share a row: part of a warp, a warp, or all the warps of a block.
struct Team {
  int lanes = 1;  // 32 if there are several warps.
  int warps = 1;

  int threads() const { return lanes * warps; }
};

// What each thread holds at once: `vectors` runs of `width` neighbours.
struct RowLayout {
  int width = 1;
  int vectors = 1;

  // A thread's vectors come in twos, half a run of 32 apart, so that a sum's first additions need no shuffle.
  bool paired = false;

  int elements() const { return width * vectors; }
};

// A row of fixed width has one layout, and one of run-time width has two or three, tried in this order.
struct RowPlan {
  Team team;
  int teams_per_block = 1;
  std::optional<RowLayout> resident;   // The team holds the whole row in registers. Its warps are a power of two.
  std::optional<RowLayout> by_passes;  // It reads the row again for each stage, a warp to a tile.
  std::optional<RowLayout> unaligned;  // Likewise, without vectors.
  std::vector<Stage> stages;

  // The last stage of a resident row is written twice, with vectors and without, and not with a branch at each access.
  // A thread then need not hold its share of a weight all at once.
  bool branches_once = false;
};

RowPlan plan_rows(const ops::Loop& loop, Coarsening coarsening);

}  // namespace warpsmith::kernels
