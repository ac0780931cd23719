// A loop with reductions, rewritten as pointwise loops whose last two axes are swapped. Its rows are then columns, and
// a vector holds one value from each of several.
//
// For `y = x - sum(x * z, axis=0) / n` there are three stages. The first yields `x * z`, which is folded down the
// columns into a home. The second divides that by n, once for each column, into another. The third subtracts and
// stores. A value with no home is computed again by each stage that needs it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/tuples.h"
#include "ops/loop/loop.h"

namespace warpsmith::cpu {

struct StageReduction {
  Reduction reduction = Reduction::kSum;
  Tuple<DType> types{};
  // Which of the stage's stores yields each part. An argmax whose index is its position has none for that.
  Tuple<int> yields{-1, -1};
  Tuple<int> homes{-1, -1};
  std::optional<DType> narrow;  // The type in which elements are yielded, if they are left as they are stored.
};

struct Stage {
  // Its axes are (outer..., reduced, kept). In a stage that runs once for each result, the reduced axis has one index
  // for each tile if the original is `tiled`, and else only one.
  ops::Loop loop;
  std::vector<StageReduction> reductions;
};

struct Stages {
  std::vector<Stage> stages;
  // Buffers that follow the original's own. Each holds a value for every result, in row-major order.
  std::vector<DType> homes;
};

// Null if the loop has no reduction, has lookups, or would have to compute too much again.
std::optional<Stages> split_into_stages(const ops::Loop& loop);

// The size arguments that the stages take, given the original's.
std::vector<std::int64_t> sizes_for_stages(const ops::Loop& loop, std::vector<std::int64_t> sizes);

}  // namespace warpsmith::cpu
