#include "kernels/row_plan.h"

#include <algorithm>
#include <bit>

#include "kernels/emitter.h"
#include "kernels/vectors.h"

namespace warpsmith::kernels {
namespace {

constexpr int kSharingBlockThreads = 128;  // Of a block whose teams are no more than a warp.
constexpr int kMaxTeamWarps = 16;          // Leaves each thread 128 registers.
constexpr int kRunTimeTeamWarps = 4;
constexpr int kRegistersForElements = 96;
constexpr int kUsualElements = 16;  // For each thread: more makes the code longer, fewer makes more shuffles.
constexpr int kMaxElements = 32;
// Each takes up to 8 KiB of shared memory, of 48.
constexpr std::size_t kMaxStageReductions = 4;

// The registers that one element needs at the worst point of the loop.
int registers_per_element(const ops::Loop& loop) {
  const std::size_t end = loop.nodes.size();
  std::vector<std::size_t> last_use(end);
  for (std::size_t node = 0; node < end; ++node) {
    for (const int operand : loop.nodes[node].operands) {
      if (operand >= 0) last_use[operand] = node;
    }
  }
  for (const ops::Store& store : loop.stores) last_use[store.node] = end;

  std::vector<int> freed(end + 1);
  int live = 0;
  int peak = 1;
  for (std::size_t node = 0; node < end; ++node) {
    const int words = loop.nodes[node].per_row ? 0 : size_of(loop.nodes[node].type) == 8 ? 2 : 1;
    freed[last_use[node]] += words;
    peak = std::max(peak, live + words);
    live += words - freed[node];
  }
  return peak;
}

std::vector<Stage> plan_stages(const ops::Loop& loop) {
  std::vector<Stage> stages;
  std::vector<std::size_t> ready(loop.nodes.size());  // The first stage that can use each node.
  for (std::size_t node = 0; node < loop.nodes.size(); ++node) {
    std::size_t stage = 0;
    for (const int operand : loop.nodes[node].operands) {
      if (operand >= 0) stage = std::max(stage, ready[operand]);
    }
    if (loop.nodes[node].kind == ops::NodeKind::kReduce) {
      while (stage < stages.size() && stages[stage].reductions.size() == kMaxStageReductions) ++stage;
      if (stage == stages.size()) stages.emplace_back();
      stages[stage++].reductions.push_back(static_cast<int>(node));
    }
    ready[node] = stage;
  }
  for (const int node : stored_nodes(loop)) {
    if (ready[node] == stages.size()) stages.emplace_back();
  }
  return stages;
}

RowLayout by_passes(int width, int max_elements) {
  const int elements = std::min(width == 1 ? 4 : 8, max_elements);
  return {.resident = false, .width = width, .vectors = std::max(elements / width, 1)};
}

RowLayout in_registers(std::int64_t extent, const Team& team, int width) {
  return {.resident = true,
          .width = width,
          .vectors = static_cast<int>(divide_up(extent, std::int64_t{team.threads()} * width))};
}

// Threads enough that each has at most `elements` of the row.
Team team_for(std::int64_t extent, int width, int elements) {
  const auto lanes =
      std::bit_ceil(static_cast<std::uint64_t>(divide_up(extent, std::min(std::max(width, 4), elements))));
  if (lanes <= kWarp) return {.lanes = static_cast<int>(lanes)};
  return {.lanes = kWarp, .warps = static_cast<int>(divide_up(extent, std::int64_t{kWarp} * elements))};
}

void choose_layout(const ops::Loop& loop, Holding holding, RowPlan& plan) {
  const ops::Size& extent = loop.extents.back();
  const int fitting = std::clamp(kRegistersForElements / registers_per_element(loop), 1, kMaxElements);
  const int max_elements = holding == Holding::kOne ? 1 : static_cast<int>(std::bit_floor<unsigned>(fitting));
  const int width = std::min(choose_vector_width(loop, true), max_elements);

  plan.team = {.lanes = kWarp};
  plan.layout = by_passes(width, max_elements);
  plan.unaligned = by_passes(1, max_elements);
  if (loop.tiled) return;
  if (!extent.is_fixed()) {
    plan.team.warps = kRunTimeTeamWarps;
    return;
  }
  if (holding == Holding::kOne || extent.fixed > std::int64_t{kMaxTeamWarps} * kWarp * max_elements) {
    plan.team.warps = static_cast<int>(std::min<std::int64_t>(divide_up(extent.fixed, kSumTile), kMaxTeamWarps / 2));
    return;
  }
  plan.team = team_for(extent.fixed, width, std::min(kUsualElements, max_elements));
  plan.team.warps = std::min(plan.team.warps, kMaxTeamWarps);
  plan.layout = in_registers(extent.fixed, plan.team, width);
  // Only a stray pointer or stride leads here, so the code had better be short than fast. Passes need a whole warp.
  const RowLayout unaligned = in_registers(extent.fixed, plan.team, 1);
  const bool stays_resident = plan.team.lanes < kWarp || unaligned.vectors <= 4;
  plan.unaligned = stays_resident ? unaligned : by_passes(1, std::min(max_elements, 2));
}

}  // namespace

RowPlan plan_rows(const ops::Loop& loop, Holding holding) {
  RowPlan plan;
  choose_layout(loop, holding, plan);
  plan.teams_per_block = plan.team.warps > 1 ? 1 : kSharingBlockThreads / plan.team.lanes;
  plan.stages = plan_stages(loop);
  return plan;
}

}  // namespace warpsmith::kernels
