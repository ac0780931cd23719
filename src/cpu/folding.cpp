#include "cpu/folding.h"

#include <algorithm>
#include <vector>

#include "cpu/interpreter.h"

namespace warpsmith::cpu {

ColumnReducer::ColumnReducer(const StageReduction& of, const Routines& routines) : reduction_(of) {
  if (numeric::parts_of(of.reduction) == 1) {
    fold_ = routines.reduction(of.reduction, of.types[0]).fold;
    fold_yielded_ = of.narrow ? routines.narrow_fold(of.reduction, *of.narrow) : fold_;
    return;
  }
  tuples_.emplace(of.reduction, of.types, routines);
  if (of.yields[1] < 0) argmax_ = routines.argmax(of.reduction, of.types[0]);
}

Tuple<std::byte*> ColumnReducer::at(const ResultRows& rows, std::int64_t row, std::int64_t column) const {
  const std::int64_t index = row * rows.pitch + column;
  return {unchecked_offset(rows.first[0], index * size(0)), unchecked_offset(rows.first[1], index * size(1))};
}

void ColumnReducer::reduce_runs(Tuple<Rows<const std::byte>> rows, const Block& place, std::int32_t* positions,
                                const ResultRows& out) const {
  if (!tuples_) return fold_yielded_(rows[0], place.rows, place.columns, {out.first[0], out.pitch * size(0)});
  for (std::int64_t row = 0; row < place.rows; row += kGroup) {
    const std::int64_t count = std::min(kGroup, place.rows - row);
    const auto first = [&](int part) { return rows[part].first + row * rows[part].pitch; };
    const Tuple<std::byte*> to = at(out, row / kGroup, 0);
    if (argmax_) {
      argmax_->down_columns({first(0), rows[0].pitch}, count, place.columns, to[0], positions);
      write_indices(positions, place.columns, place.row + row, size(1), to[1]);
    } else {
      tuples_->reduce({{first(0), first(1)}, place.columns, 1, count, place.columns}, to);
    }
  }
}

void ColumnReducer::reduce_results(const ResultRows& rows, Extent extent, Tuple<std::byte*> out) const {
  if (tuples_)
    return tuples_->reduce({{rows.first[0], rows.first[1]}, extent.columns, 1, extent.rows, rows.pitch}, out);
  fold_({rows.first[0], rows.pitch * size(0)}, extent.rows, extent.columns, {out[0]});
}

namespace {

// Room for the same number of results of each reducer. A group past the last can be read.
class Results {
 public:
  Results(std::span<const ColumnReducer> reducers, Extent extent)
      : length_(round_up(extent.rows * extent.columns + kGroup, kCacheLine)), scratch_(length_ * bytes_for(reducers)) {
    std::byte* next = scratch_.bytes();
    rows_.reserve(reducers.size());
    for (const ColumnReducer& reducer : reducers) {
      rows_.push_back({{next, next + length_ * reducer.size(0)}, extent.columns});
      next += length_ * bytes_for({&reducer, 1});
    }
  }

  const std::vector<ResultRows>& rows() const { return rows_; }

 private:
  static std::int64_t bytes_for(std::span<const ColumnReducer> reducers) {
    std::int64_t bytes = 0;
    for (const ColumnReducer& reducer : reducers) bytes += reducer.size(0) + reducer.size(1);
    return bytes;
  }

  std::int64_t length_;
  Scratch scratch_;
  std::vector<ResultRows> rows_;
};

struct Folding {
  const Run& run;
  std::span<const ColumnReducer> reducers;
  std::int64_t length;  // Of a column.
  std::int64_t tiles;   // Likewise.
  Extent block;
  std::vector<ResultRows> out;  // By reducer, with a row for each tile.
};

// One thread's state. Its tasks are one tile of some columns, or several whole columns that lie one below another.
class Folder {
 public:
  explicit Folder(const Folding& folding)
      : folding_(folding),
        interpreter_(folding.run, folding.block),
        runs_(folding.reducers,
              {divide_up(std::min(folding.length, kSumTile), kGroup), round_up(folding.block.columns, kGroup)}),
        positions_((folding.block.columns + kGroup) * sizeof(std::int32_t)) {}

  void run(const Block& task) {
    for (std::int64_t row = 0; row < task.rows; row += folding_.block.rows) {
      const Block block{task.row + row, std::min(folding_.block.rows, task.rows - row), task.column, task.columns};
      interpreter_.run(block);
      for (std::size_t reducer = 0; reducer < folding_.reducers.size(); ++reducer) reduce(reducer, block);
    }
  }

 private:
  void reduce(std::size_t index, const Block& block) {
    const ColumnReducer& reducer = folding_.reducers[index];
    const ResultRows& runs = runs_.rows()[index];
    Tuple<Rows<const std::byte>> rows;
    for (int part = 0; part < reducer.parts(); ++part) {
      const int yield = reducer.reduction().yields[part];
      if (yield >= 0) rows[part] = interpreter_.yielded(yield, block);
    }
    const Block place{block.row % folding_.length, std::min(block.rows, folding_.length), block.column, block.columns};
    const std::int64_t before = place.row % kSumTile;
    const bool ends_tile = before + place.rows == kSumTile || place.row + place.rows == folding_.length;
    // The second butterfly would only add padding, and a short run has had that already.
    const bool is_one_short_run = before + place.rows < kGroup;
    std::int64_t tile = block.row / folding_.length * folding_.tiles + place.row / kSumTile;
    for (std::int64_t row = 0; row < block.rows; row += place.rows, ++tile) {
      const Tuple<std::byte*> out = reducer.at(folding_.out[index], tile, place.column);
      reducer.reduce_runs(rows, place, reinterpret_cast<std::int32_t*>(positions_.bytes()),
                          {is_one_short_run ? out : reducer.at(runs, before / kGroup, 0), runs.pitch});
      if (ends_tile && !is_one_short_run)
        reducer.reduce_results(runs, {divide_up(before + place.rows, kGroup), place.columns}, out);
      for (Rows<const std::byte>& part : rows) part.first = unchecked_offset(part.first, place.rows * part.pitch);
    }
  }

  const Folding& folding_;
  Interpreter interpreter_;
  Results runs_;
  Scratch positions_;
};

// A block is whole runs. Long stretches of each row suit the prefetcher, but several steps must share the near caches.
Extent block_for(const Schedule& schedule, std::int64_t length, const Block& region, int threads) {
  constexpr std::int64_t kValues = 4 * kBlockValues;
  constexpr std::int64_t kWidestStrip = 2048;
  constexpr std::int64_t kTasksPerThread = 2;
  const std::size_t steps = schedule.passes[0].element_steps.size();
  const std::int64_t widest = steps <= 1 ? kWidestStrip : kValues / kGroup;
  const std::int64_t tasks_down = region.rows / length * divide_up(length, kSumTile);
  const std::int64_t strips =
      std::max(divide_up(region.columns, widest), threads > 1 ? divide_up(threads * kTasksPerThread, tasks_down) : 1);
  const std::int64_t columns = std::min(region.columns, round_up(divide_up(region.columns, strips), kLongestStride));
  const std::int64_t rows = std::clamp((steps == 0 ? 2 : 1) * kValues / columns / kGroup * kGroup, kGroup, kSumTile);
  return {length <= rows ? std::min(rows / length * length, region.rows) : rows, columns};
}

// The tiles' results are a thousandth of the work, so one thread reduces them.
void reduce_tiles(const Folding& folding, const Block& region, std::span<const ResultRows> out) {
  const Extent extent{divide_up(folding.tiles, kGroup), region.columns};
  const Results runs(folding.reducers, extent);
  for (std::size_t index = 0; index < out.size(); ++index) {
    const ColumnReducer& reducer = folding.reducers[index];
    for (std::int64_t outer = region.row / folding.length; outer < (region.row + region.rows) / folding.length;
         ++outer) {
      for (std::int64_t run = 0; run < extent.rows; ++run) {
        const ResultRows tiles{reducer.at(folding.out[index], outer * folding.tiles + run * kGroup, region.column),
                               folding.out[index].pitch};
        reducer.reduce_results(tiles, {std::min(kGroup, folding.tiles - run * kGroup), region.columns},
                               reducer.at(runs.rows()[index], run, 0));
      }
      reducer.reduce_results(runs.rows()[index], extent, reducer.at(out[index], outer, region.column));
    }
  }
}

void fold_tiles(const Folding& folding, const Block& region, int threads, double cost) {
  Grid grid{.groups = region.rows / folding.length,
            .group = {folding.length, region.columns},
            .tile = {kSumTile, folding.block.columns},
            .first_row = region.row,
            .first_column = region.column};
  if (folding.block.rows >= folding.length) {
    grid.groups = 1;
    grid.group.rows = region.rows;
    grid.tile.rows = folding.block.rows;
  }
  const auto operations =
      static_cast<std::int64_t>(cost * std::min(grid.tile.rows, grid.group.rows) * grid.tile.columns);
  run_stretches<Folder>(grid, threads, operations, folding);
}

}  // namespace

void run_folding(const Run& run, std::span<const ColumnReducer> reducers, std::span<std::byte* const> homes,
                 const Block& region, bool tiled, int threads) {
  const Schedule& schedule = run.compiled != nullptr ? *run.compiled : run.schedule;
  const double cost = schedule.cost + 0.25 * static_cast<double>(reducers.size());
  threads = useful_threads(cost * static_cast<double>(region.count()), threads);
  const std::int64_t length = run.value(run.loop.extents[run.loop.extents.size() - 2]);
  Folding folding{run, reducers, length, divide_up(length, kSumTile), block_for(schedule, length, region, threads)};
  for (const ColumnReducer& reducer : reducers) {
    const Tuple<int>& in = reducer.reduction().homes;
    folding.out.push_back({{homes[in[0]], in[1] >= 0 ? homes[in[1]] : nullptr}, run.whole.columns});
  }
  if (tiled || folding.tiles == 1) return fold_tiles(folding, region, threads, cost);

  const std::vector<ResultRows> out = folding.out;
  const Results tiles(reducers, {region.rows / length * folding.tiles, region.columns});
  for (std::size_t i = 0; i < reducers.size(); ++i) {
    folding.out[i] = {reducers[i].at(tiles.rows()[i], -region.row / length * folding.tiles, -region.column),
                      region.columns};
  }
  fold_tiles(folding, region, threads, cost);
  reduce_tiles(folding, region, out);
}

}  // namespace warpsmith::cpu
