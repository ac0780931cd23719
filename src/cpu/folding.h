// Runs a stage that has reductions: it folds what the stage yields down each column, in the contract's order.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "cpu/run.h"
#include "cpu/stages.h"

namespace warpsmith::cpu {

// Rows of results, which lie in one array for each part.
struct ResultRows {
  Tuple<std::byte*> first{};
  std::int64_t pitch = 0;  // In values.
};

class ColumnReducer {
 public:
  ColumnReducer(const StageReduction& of, const Routines& routines);

  const StageReduction& reduction() const { return reduction_; }
  int parts() const { return tuples_ ? 2 : 1; }
  int size(int part) const { return part < parts() ? value_size(reduction_.types[part]) : 0; }
  Tuple<std::byte*> at(const ResultRows& rows, std::int64_t row, std::int64_t column) const;

  // Reduces each run of the yielded rows to one row of `out`. `place.row` is the first one's index in its column, and
  // `positions` has room for a value for each column and a group more.
  void reduce_runs(Tuple<Rows<const std::byte>> rows, const Block& place, std::int32_t* positions,
                   const ResultRows& out) const;
  // Reduces the results of up to kGroup runs.
  void reduce_results(const ResultRows& rows, Extent extent, Tuple<std::byte*> out) const;

 private:
  StageReduction reduction_;
  Fold fold_yielded_ = nullptr;
  Fold fold_ = nullptr;
  std::optional<ArgmaxRoutines> argmax_;
  std::optional<TupleReducer> tuples_;
};

// The region is of whole columns. With `tiled`, each kSumTile of a column has a result of its own. `homes` are the
// addresses at which the whole loop's results would start.
void run_folding(const Run& run, std::span<const ColumnReducer> reducers, std::span<std::byte* const> homes,
                 const Block& region, bool tiled, int threads);

}  // namespace warpsmith::cpu
