#include "cpu/tile_sharing.h"

#include <algorithm>
#include <thread>

namespace warpsmith::cpu {
namespace {

// Fetching a column of the right operand costs about as much as this many rows of arithmetic on it, and a row of the
// left operand as this many columns, with the cache lines of the output that neighbouring tiles contend for.
constexpr Extent kFetchCost{12, 24};

// The time until the last thread is done, in units of one output's arithmetic.
double time_of(const Grid& grid, int threads) {
  const std::int64_t tile = (grid.tile.rows + kFetchCost.rows) * (grid.tile.columns + kFetchCost.columns);
  return static_cast<double>(divide_up(grid.count(), threads)) * static_cast<double>(tile);
}

}  // namespace

Grid cut_product(std::int64_t groups, Extent group, Extent largest, int threads, Extent unit) {
  const auto part = [](std::int64_t length, std::int64_t parts, std::int64_t multiple) {
    return std::min(length, round_up(divide_up(length, parts), multiple));
  };
  const Extent fewest{divide_up(group.rows, largest.rows), divide_up(group.columns, largest.columns)};
  const auto cut = [&](std::int64_t down, std::int64_t across) {
    return Grid{groups, group, {part(group.rows, down, unit.rows), part(group.columns, across, unit.columns)}};
  };
  // For each number of rows of tiles, the fewest columns that give the threads equal turns, and the fewest of all.
  Grid best = cut(fewest.rows, fewest.columns);
  for (std::int64_t down = fewest.rows; down < fewest.rows + threads && down <= divide_up(group.rows, unit.rows);
       ++down) {
    const std::int64_t even = round_up(groups * down * fewest.columns, threads) / (groups * down);
    for (const Grid& grid : {cut(down, even), cut(down, fewest.columns)}) {
      if (time_of(grid, threads) < time_of(best, threads)) best = grid;
    }
  }
  return best;
}

void* TileProgress::choose_totals(void* offered) {
  void* chosen = nullptr;
  return totals_.compare_exchange_strong(chosen, offered) ? offered : chosen;
}

std::optional<std::int64_t> TileProgress::claim_step_before(std::int64_t end) {
  for (std::int64_t step = next_; step < end;) {
    if (next_.compare_exchange_weak(step, step + 1)) return step;
  }
  return std::nullopt;
}

// No step starts before the blocks ahead of its own are finished, so a count of whole blocks means those very steps.
void TileProgress::await_steps(std::int64_t count) const {
  while (finished_ < count) std::this_thread::yield();
}

}  // namespace warpsmith::cpu
