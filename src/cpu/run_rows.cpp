// Shares a loop that has no product among threads.
#include <algorithm>
#include <deque>
#include <utility>

#include "core/float_mode.h"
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

// For rows with reductions that are too few to go round. The threads meet after each pass along a row.
void share_each_row(const Run& run, const Schedule& schedule, const Block& region, Extent block, int threads) {
  const std::int64_t blocks = divide_up(region.columns, block.columns);
  const StandardFloatMode mode;
  std::deque<Interpreter> team;
  while (std::ssize(team) < std::min<std::int64_t>(threads, blocks)) team.emplace_back(run, block);
  for (std::int64_t index = region.row; index < region.row + region.rows; ++index) {
    const Block row{index, 1, 0, region.columns};
    for (std::size_t pass = 0; pass < schedule.passes.size(); ++pass) {
      const bool is_leaders_alone = pass + 1 == schedule.passes.size() && schedule.passes[pass].element_steps.empty();
      const std::int64_t members = is_leaders_alone ? 1 : std::ssize(team);
      parallel_for(members, static_cast<int>(members), [&](std::int64_t member) {
        const Interval share{blocks * member / members, blocks * (member + 1) / members};
        team[member].run_share(pass, row, share, team.front());
      });
    }
    team.front().end_shared(row);
    cancellation_point(static_cast<std::int64_t>(schedule.cost * static_cast<double>(region.columns)));
  }
}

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

  if (threads > whole.rows && schedule.reduces() && !run.loop.tiled && block.columns < whole.columns) {
    const int for_each_row = useful_threads(operations / static_cast<double>(whole.rows), threads);
    if (for_each_row > whole.rows)
      return share_each_row(run, schedule, region, {1, std::min(block.columns, 8 * kBlockValues)}, for_each_row);
  }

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
