#include "kernels/column_plan.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace warpsmith::kernels {
namespace {

constexpr int kBurstBytes = 64;  // What DRAM moves at once.
constexpr int kUsualWarps = 8;
constexpr int kEnoughTeams = 256;           // About two for each multiprocessor.
constexpr int kUnrolledInstructions = 512;  // For all of a thread's elements. Compile time grows with this.

// Three levels of results and 64-bit indices leave room for this many loads in the 32 registers of full occupancy.
constexpr int kElementsWhenCrowded = 8;

// How a loop's accesses lie, with respect to the row and to one kept axis.
struct Directions {
  int down_columns = 0;
  int along_rows = 0;
  int element_bytes = kSectorBytes;  // The least, of those that run down columns.
  bool is_aligned = true;            // Each of those steps along its row by whole sectors, as far as is known.
};

Directions directions_of(const ops::Loop& loop, int axis) {
  Directions found;
  const auto visit = [&](const ops::Access& access, const ops::Size& step) {
    const int bytes = size_of(loop.buffers[access.buffer].dtype);
    const ops::Size& kept = access.strides[axis];
    if (kept.is(0) || step.is(0)) return;
    const std::int64_t next_row = kept.is_fixed() ? std::abs(kept.fixed) * bytes : kSectorBytes;
    const std::int64_t next_element = step.is_fixed() ? std::abs(step.fixed) * bytes : kSectorBytes;
    if (next_row < std::min<std::int64_t>(next_element, kSectorBytes)) {
      ++found.down_columns;
      found.element_bytes = std::min(found.element_bytes, bytes);
      found.is_aligned = found.is_aligned && next_element % kSectorBytes == 0;
    } else if (next_element < kSectorBytes) {
      ++found.along_rows;
    }
  };
  for (const ops::Node& node : loop.nodes) {
    if (node.per_row || (node.kind != ops::NodeKind::kLoad && node.kind != ops::NodeKind::kLookup)) continue;
    const bool steps_by_id = node.kind == ops::NodeKind::kLookup && !loop.nodes[node.operands[0]].per_row;
    const ops::Access& access = source_of(loop, node);
    visit(access, steps_by_id ? loop.lookups[node.item].row_stride : access.strides.back());
  }
  for (const ops::Store& store : loop.stores) {
    if (!store.per_row) visit(store.access, store.access.strides.back());
  }
  return found;
}

int power_of_two_for(std::int64_t count, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(count, most))));
}

// What a team reduces at once: a row or a tile. A run-time row may be as long as any.
std::int64_t longest_piece(const ops::Loop& loop) {
  const std::int64_t row = loop.extents.back().is_fixed() ? loop.extents.back().fixed : ops::kMaxRowWidth;
  return loop.tiled ? std::min(row, kSumTile) : row;
}

bool has_few_teams(const ops::Loop& loop, int axis, int across) {
  std::int64_t teams = 1;
  for (int each = 0; each < std::ssize(loop.extents) && teams < kEnoughTeams; ++each) {
    const bool is_row = each + 1 == std::ssize(loop.extents);
    if (is_row && !loop.tiled) break;
    if (!loop.extents[each].is_fixed()) return false;
    teams *= divide_up(loop.extents[each].fixed, is_row ? kSumTile : each == axis ? across : 1);
  }
  return teams < kEnoughTeams;
}

// A wider team wastes less of each sector and burst. A narrower one has shorter code, needs fewer registers, and makes
// more blocks.
int choose_across(const ops::Loop& loop, int axis, const Directions& found, int runs_held) {
  const std::int64_t run = std::min<std::int64_t>(longest_piece(loop), kRun);
  const auto elements = [&](int across) { return divide_up(run * across, kWarp) * runs_held; };
  const int fitting = elements_that_fit(loop);
  const bool is_crowded = loop.wide && longest_piece(loop) > kRun * kSumTile;
  const int comfortable = std::min({fitting, kUnrolledInstructions / instructions_per_element(loop),
                                    is_crowded ? kElementsWhenCrowded : kMaxStripElements});
  const auto gains_by_halving = [&](int across) {
    if (elements(across) > comfortable || found.along_rows > 0) return true;
    if (!found.is_aligned) return false;
    return (across * found.element_bytes > kBurstBytes && run == kRun) || has_few_teams(loop, axis, across);
  };
  int across = loop.extents[axis].is_fixed() ? power_of_two_for(loop.extents[axis].fixed, kWarp) : kWarp;
  while (across * found.element_bytes > kSectorBytes && gains_by_halving(across)) across /= 2;
  while (across > 1 && elements(across) / runs_held > fitting) across /= 2;
  return across;
}

ColumnPlan plan_across(const ops::Loop& loop, int axis, const Directions& found) {
  ColumnPlan plan{.axis = axis, .stages = plan_stages(loop)};
  const std::int64_t length = longest_piece(loop);
  const std::int64_t runs = divide_up(length, kRun);

  // Within a tile, a thread can add its own runs before it needs another warp's. With one stage, holding several runs
  // would save no reading.
  const auto runs_each = static_cast<int>(divide_up(runs, kMaxTeamWarps));
  const bool is_one_tile = loop.extents.back().is_fixed() && loop.extents.back().fixed <= kSumTile;
  const bool would_hold = is_one_tile && (runs_each == 1 || plan.stages.size() > 1);
  plan.across = choose_across(loop, axis, found, would_hold ? runs_each : 1);
  plan.down = power_of_two_for(length, kWarp / plan.across);
  plan.run_elements = static_cast<int>(divide_up(std::min<std::int64_t>(length, kRun), plan.down));
  if (would_hold && runs_each * plan.run_elements <= elements_that_fit(loop)) plan.resident_runs = runs_each;
  const bool takes_most = plan.resident_runs > 0 || has_few_teams(loop, axis, plan.across);
  plan.warps = power_of_two_for(runs, takes_most ? kMaxTeamWarps : kUsualWarps);
  return plan;
}

}  // namespace

// The row kernel uses as little as one element of each sector that lies across rows. This one still uses about half of
// each that lies along a row.
std::optional<ColumnPlan> plan_columns(const ops::Loop& loop) {
  for (int axis = static_cast<int>(loop.extents.size()) - 2; axis >= 0; --axis) {
    if (loop.extents[axis].is(1)) continue;
    const Directions found = directions_of(loop, axis);
    if (found.down_columns > 0 && 2 * found.down_columns >= found.along_rows) return plan_across(loop, axis, found);
  }
  return std::nullopt;
}

Partition partition_of(const ops::Loop& loop, const ColumnPlan& plan) {
  const int teams = plan.warps > 1 ? 1 : kSharingBlockThreads / plan.team_threads();
  Partition partition = partition_by_rows(loop, teams, plan.team_threads());
  partition.axes[plan.axis].piece = plan.across;
  return partition;
}

}  // namespace warpsmith::kernels
