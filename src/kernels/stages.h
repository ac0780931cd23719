// What the kernels of loops with reductions share: the order in which reductions are taken, and how a thread's elements
// enter them.
#pragma once

#include <span>
#include <vector>

#include "kernels/compile.h"
#include "kernels/emitter.h"
#include "kernels/partials.h"

namespace warpsmith::kernels {

inline constexpr int kSharingBlockThreads = 128;  // Of a block whose teams are no more than a warp.
inline constexpr int kMaxTeamWarps = 16;          // Leaves each thread 128 registers.

// Each takes up to 10 KiB of shared memory, of 48.
inline constexpr int kMaxStageParts = 4;

// Reductions of which none needs another.
struct Stage {
  std::vector<int> reductions;
  std::vector<int> kept;  // The nodes that it computes for each element, and that a later stage uses too.
  int parts = 0;          // Of them all.
  bool is_last = false;   // It also performs the stores that are not per_row.
};

std::vector<Stage> plan_stages(const ops::Loop& loop);

// The size of the largest part of any reduction.
int part_bytes(const ops::Loop& loop);

// The most elements of a row that a thread has registers for, up to the 32 of a Strip.
int elements_that_fit(const ops::Loop& loop);

// A team of threads for each row, or for each tile of a tiled loop.
Partition partition_by_rows(const ops::Loop& loop, int teams_per_block, int team_threads);

// That of the row, or of a tiled loop's tile that begins at `start`.
U32 length_to_reduce(Frame& frame, const Index& start);

// Writes the code for one stage.
class StageWriter {
 public:
  StageWriter(Frame& frame, const Stage& stage);

  std::span<const Reducer> reducers() const { return reducers_; }

  // Computes what the stage needs that is per_row, so that a loop over the elements does not.
  void hoist(Emitter& row) const { row.compute(roots_, /*only_per_row=*/true); }

  // Does the stage's work at the emitter's elements, and gives them as input to each reduction. `spread` says where the
  // elements of other lanes and warps lie. With `keeps`, the emitter goes on to the later stages.
  std::vector<Partials> visit(Emitter& elements, Spread spread, bool keeps = false) const;

  // Gives the row its results, from the totals of its `count` elements.
  void conclude(Emitter& row, std::span<const Parts> totals, const U32& count) const;

 private:
  const ops::Loop& loop_;
  const Stage& stage_;
  std::vector<Reducer> reducers_;
  std::vector<int> roots_;
};

}  // namespace warpsmith::kernels
