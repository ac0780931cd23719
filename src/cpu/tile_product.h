// One tile of a matrix product, which is what a thread takes at a time, for Matmul and Convolution alike.
//
// For each run of kProductBlock along k, the tile's part of the right operand is copied to narrow panels, which
// stay in the second cache. Each band of rows then sweeps them, one register tile after another. Threads split the
// outputs and never k, so their number changes no bit. T is the type of the product, as in ProductRoutines.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/cancellation.h"
#include "cpu/interpreter.h"
#include "cpu/operands.h"
#include "cpu/routines.h"
#include "cpu/tasks.h"

namespace warpsmith::cpu {

// For 32-bit values. Its panels take 256 KiB, which is half of the smaller second caches, and its totals about 1 MiB.
inline constexpr Extent kLargestTile{1056, 256};
template <typename T>
inline constexpr Extent kLargestTileOf{kLargestTile.rows, kLargestTile.columns / (sizeof(T) == 8 ? 2 : 1)};

// Fetching a column of the right operand costs about as much as this many rows of arithmetic on it, and a row of the
// left operand as this many columns, with the cache lines of the output that neighbouring tiles contend for.
inline constexpr Extent kFetchCost{12, 24};

// Cuts each group into tiles of about `largest` or less, in whole units, so that the last thread finishes soonest.
Grid cut_product(std::int64_t groups, Extent group, Extent largest, int threads,
                 Extent unit = {kTileRows, kStripColumns});

// Lets threads work on one tile together. Its work is a sequence of steps, each some rows of one run along k.
class alignas(kCacheLine) TileProgress {
 public:
  // The first thread to come lends its memory for the totals, and must stay until every step is finished.
  void* choose_totals(void* offered);

  std::int64_t next_step() const { return next_; }
  std::optional<std::int64_t> claim_step_before(std::int64_t end);
  void finish_step() { ++finished_; }
  // Counts every unclaimed step as finished, so that no thread waits for one.
  void abandon(std::int64_t steps) { finished_ += steps - next_.exchange(steps); }
  void await_steps(std::int64_t count) const;

 private:
  std::atomic<void*> totals_ = nullptr;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> finished_ = 0;
};

// Like run_tiles, but calls run(Block, TileProgress&, next), where `next` is the thread's next tile if it has one. A
// thread that finds no tile left joins in the last ones, since cores differ in speed and tiles in size.
template <typename Worker, typename... Arguments>
void share_tiles(const Grid& grid, int threads, const Arguments&... arguments) {
  const std::int64_t count = grid.count();
  const std::int64_t workers = std::min<std::int64_t>(count, threads);
  std::vector<TileProgress> last_tiles(workers > 1 ? workers : 0);
  const std::int64_t first_shared = count - std::ssize(last_tiles);
  std::atomic<std::int64_t> taken = 0;
  parallel_for(workers, threads, [&](std::int64_t thread) {
    Worker worker(arguments...);
    for (std::int64_t index = taken++, next = 0; index < first_shared; index = next) {
      // Near the end, a tile that one thread took early could have been another's.
      next = index + workers <= first_shared || workers == 1 ? taken++ : count;
      const std::int64_t own_next = next < first_shared ? next : first_shared + thread;
      TileProgress alone;
      worker.run(grid.at(index), alone, own_next < count ? std::optional(grid.at(own_next)) : std::nullopt);
    }
    for (std::int64_t tried = 0; tried < std::ssize(last_tiles); ++tried) {
      const std::int64_t index = (thread + tried) % workers;
      worker.run(grid.at(first_shared + index), last_tiles[index], std::nullopt);
    }
  });
}

template <typename T>
class BasicTileProduct {
 public:
  // If `output` is given, the whole product is summed in place there.
  BasicTileProduct(const LeftOperand& left, const Routines& routines, BasicMultiplyBand<T> multiply, Extent largest,
                   std::int64_t depth, Rows<T> output = {});

  // Where StripRoutines::widen is to put a strip, counting from the start of this run along k and of the tile.
  BasicPanels<T> panels(std::int64_t k, std::int64_t column) const {
    const std::int64_t width = routines_.panel_columns;
    return {memory_.values<T>() + column * kProductBlock + k * width, width, width * kProductBlock};
  }

  // fill_panels(k, depth) copies those rows of the right operand, for the tile's columns. Unless there is an `output`,
  // finish(block, values) gets the product a few rows at a time, while they are still in the first cache. Neither may
  // throw, since other threads wait for them.
  template <typename FillPanels, typename Finish>
  void compute(const Block& tile, TileProgress& progress, FillPanels fill_panels, Finish finish) {
    const std::int64_t steps_per_run = divide_up(tile.rows, rows_per_step_);
    const std::int64_t steps = steps_per_run * divide_up(depth_, kProductBlock);
    T* kept = static_cast<T*>(progress.choose_totals(own_totals()));
    const bool is_guest = kept != own_totals();
    // A guest has to make panels of its own, which pays only if enough is left.
    const std::int64_t steps_to_leave = is_guest ? kFetchCost.rows / rows_per_step_ : 0;

    for (std::int64_t next = 0; (next = progress.next_step()) < steps - steps_to_leave;) {
      const std::int64_t first = next - next % steps_per_run;
      const std::int64_t k = first / steps_per_run * kProductBlock;
      const std::int64_t run = std::min(kProductBlock, depth_ - k);
      if (is_cancelled(tile.count() * run)) {
        progress.abandon(steps);
        progress.await_steps(steps);  // Other threads may be using our totals.
        cancellation_point();
      }
      fill_panels(k, run);
      progress.await_steps(first);
      while (const std::optional<std::int64_t> step = progress.claim_step_before(first + steps_per_run)) {
        const std::int64_t row = (*step - first) * rows_per_step_;
        const Block rows{tile.row + row, std::min(rows_per_step_, tile.rows - row), tile.column, tile.columns};
        const Rows<T> totals = totals_of(rows, *step - first, kept);
        accumulate(rows, k, run, totals, tile.row + tile.rows);
        if (k + run == depth_ && output_.first == nullptr) finish(rows, Rows<const T>{totals.first, totals.pitch});
        progress.finish_step();
      }
    }
    if (!is_guest && keeps_totals()) progress.await_steps(steps);
  }

 private:
  bool keeps_totals() const { return output_.first == nullptr && depth_ > kProductBlock; }
  T* own_totals() const { return memory_.values<T>() + totals_start_; }
  Rows<T> totals_of(const Block& rows, std::int64_t step_in_run, T* kept) const;
  void accumulate(const Block& rows, std::int64_t k, std::int64_t depth, Rows<T> totals, std::int64_t end_row);

  const ProductRoutines<T>& routines_;
  BasicMultiplyBand<T> multiply_;
  BasicLeftReader<T> left_;
  std::int64_t depth_;
  Rows<T> output_;
  std::int64_t rows_per_copy_;
  std::int64_t rows_per_step_;
  // The memory has the panels, some rows of the left operand, and the totals of a step or of all. These count values.
  std::int64_t left_start_;
  std::int64_t totals_start_;
  std::int64_t totals_per_step_;  // With a group to read past the last.
  Scratch memory_;
};

using TileProduct = BasicTileProduct<float>;

}  // namespace warpsmith::cpu
