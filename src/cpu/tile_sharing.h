// How threads share the tiles of a product. They split the outputs and never k, so their number changes no bit.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/routines.h"
#include "cpu/tasks.h"

namespace warpsmith::cpu {

// Cuts each group into tiles of about `largest` or less, in whole units, so that the last thread finishes soonest.
Grid cut_product(std::int64_t groups, Extent group, Extent largest, int threads,
                 Extent unit = {kTileRows, kStripColumns});

// Lets threads work on one tile together. Its work is a sequence of steps, each some rows of one block along k.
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

}  // namespace warpsmith::cpu
