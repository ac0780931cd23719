// How a loop with reductions is laid over threads when its rows run down the columns of memory: elements of a row lie
// far apart, and those of neighbouring rows lie side by side. No choice here changes a bit of an exact result.
//
// A team of threads takes `across` neighbouring rows, one for each of its lowest lanes. The other lanes of a warp take
// turns along those rows, so a warp reads a run of 32 positions in `across` requests. The team's warps take turns at
// the runs.
#pragma once

#include <optional>
#include <vector>

#include "kernels/stages.h"

namespace warpsmith::kernels {

struct ColumnPlan {
  int axis = 0;  // The kept axis along which memory is contiguous.
  int across = 1;
  int down = 1;  // The lanes of a warp that share a row. If there are several warps, across * down is 32.
  int warps = 1;
  int run_elements = 1;  // What a thread holds of one run.

  // The runs that each warp holds, if the team holds whole rows in registers. If this is 0, it reads the rows again for
  // each stage, a run at a time.
  int resident_runs = 0;
  std::vector<Stage> stages;

  int team_threads() const { return across * down * warps; }
};

// Nothing, if the row kernel would waste less of the memory that it reads.
std::optional<ColumnPlan> plan_columns(const ops::Loop& loop);

Partition partition_of(const ops::Loop& loop, const ColumnPlan& plan);

}  // namespace warpsmith::kernels
