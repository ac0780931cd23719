// Shares a loop that has no product among threads.
#include <algorithm>
#include <utility>

#include "cpu/interpreter.h"

namespace warpsmith::cpu {
namespace {

// Two interpreters take blocks in turn, so that one block is stored while the next is computed.
class Overlapper {
 public:
  Overlapper(const Run& run, Extent block) : one_(run, block), other_(run, block, &one_), block_rows_(block.rows) {}
  ~Overlapper() { behind_->end(); }
  Overlapper(const Overlapper&) = delete;
  Overlapper& operator=(const Overlapper&) = delete;

  void run(const Block& region) {
    for (std::int64_t row = 0; row < region.rows; row += block_rows_) {
      ahead_->begin({region.row + row, std::min(block_rows_, region.rows - row), 0, region.columns}, *behind_);
      std::swap(ahead_, behind_);
    }
  }

 private:
  Interpreter one_;
  Interpreter other_;
  Interpreter* ahead_ = &one_;
  Interpreter* behind_ = &other_;
  std::int64_t block_rows_;
};

}  // namespace

void run_rows(const Run& run, const Block& region, int threads) {
  constexpr int kTasksPerThread = 4;
  // With less than this for each, threads lose more by looking at one another's tasks than they gain by helping.
  constexpr double kOperationsWorthBalancing = 1 << 17;
  constexpr std::int64_t kMostTaskValues = 1 << 17;
  // Even one thread takes more than this in tiles, so that it can be cancelled between them.
  constexpr double kMostUncutOperations = 1 << 28;
  constexpr std::int64_t kMostUncutValues = 1 << 26;
  const Schedule& schedule = run.compiled != nullptr ? *run.compiled : run.schedule;
  const Extent whole{region.rows, region.columns};
  Extent block = run.block_for(whole.columns);
  const std::int64_t count = whole.rows * whole.columns;
  const double operations = static_cast<double>(count) * schedule.cost;
  threads = useful_threads(operations, threads);

  Grid grid{.group = whole, .tile = whole, .first_row = region.row, .first_column = region.column};
  if (threads > 1 || operations > kMostUncutOperations || count > kMostUncutValues) {
    const int tasks = threads * (operations < threads * kOperationsWorthBalancing ? 1 : kTasksPerThread);
    const std::int64_t task = std::min(divide_up(count, tasks), kMostTaskValues);
    if (schedule.mode.whole_rows) block.rows = std::clamp<std::int64_t>(task / block.columns, 1, block.rows);
    if (!schedule.reduces() || run.loop.tiled) {
      grid.tile.columns = std::min(whole.columns, round_up(divide_up(task, block.rows), kBlockValues));
    }
    grid.tile.rows = round_up(std::max<std::int64_t>(task / grid.tile.columns, 1), block.rows);
  }
  const auto tile_operations = static_cast<std::int64_t>(schedule.cost * grid.tile.rows * grid.tile.columns);
  if (schedule.overlap) {
    run_stretches<Overlapper>(grid, threads, tile_operations, run, block);
  } else {
    run_stretches<Interpreter>(grid, threads, tile_operations, run, block);
  }
}

}  // namespace warpsmith::cpu
