#include "kernels/row_plan.h"

#include <algorithm>
#include <bit>

#include "kernels/facts.h"
#include "kernels/vectors.h"

namespace warpsmith::kernels {
namespace {

constexpr int kRunTimeTeamWarps = 4;
constexpr int kUsualWords = 24;  // Of a row, at most, for each thread: more makes the code longer, fewer more shuffles.
constexpr int kRunTimeElements = 16;
constexpr int kBriefInstructions = 16;  // For an element.
constexpr int kWorthWritingTwice = 20;

bool has_ordered_sum(const ops::Loop& loop) {
  return std::ranges::any_of(loop.nodes, [&](const ops::Node& node) { return is_ordered(loop, node); });
}

// A thread of a brief loop would spend much of its time starting and finishing, and so takes all that a strip holds.
// It cannot if a sum in the contract's order needs the registers for its shuffles.
int usual_elements(const ops::Loop& loop) {
  const auto is_wide_value = [](const ops::Node& node) { return !node.per_row && size_of(node.type) == 8; };
  if (std::ranges::any_of(loop.nodes, is_wide_value)) return kUsualWords / 2;
  return !has_ordered_sum(loop) && instructions_per_element(loop) <= kBriefInstructions ? kMaxStripElements
                                                                                        : kUsualWords;
}

// Pairs make each request read pieces of 16 elements, which had better be the 64 bytes that DRAM moves at once.
bool gains_from_pairs(const ops::Loop& loop) {
  const auto is_narrow = [](const ops::LoopBuffer& buffer) { return size_of(buffer.dtype) < 4; };
  return has_ordered_sum(loop) && std::ranges::none_of(loop.buffers, is_narrow);
}

bool gains_from_one_branch(const ops::Loop& loop, const Stage& last) {
  const auto is_weight = [&](const ops::Node& node) { return !node.per_row && is_shared_by_rows(loop, node); };
  return last.reductions.empty() && std::ranges::any_of(loop.nodes, is_weight) &&
         instructions_per_element(loop) <= kWorthWritingTwice;
}

// Threads enough that each has at most `elements` of the row.
Team team_for(std::int64_t extent, int width, int elements) {
  const auto enough = [&](std::int64_t each) {
    return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(divide_up(extent, each))));
  };
  const int lanes = enough(std::min(std::max(width, extent > 2 * kWarp ? 8 : 4), elements));
  if (lanes <= kWarp) return {.lanes = lanes};
  return {.lanes = kWarp, .warps = std::min(enough(std::int64_t{kWarp} * elements), kMaxTeamWarps)};
}

void choose_layouts(const ops::Loop& loop, Coarsening coarsening, RowPlan& plan) {
  const ops::Size& extent = loop.extents.back();
  const int fitting = coarsening == Coarsening::kNone ? 1 : elements_that_fit(loop);
  const auto whole_power = static_cast<int>(std::bit_floor<unsigned>(fitting));
  const int width = std::min(choose_vector_width(loop, true), whole_power);
  const int max_elements = fitting / width * width;
  const bool pairs = gains_from_pairs(loop);
  const auto layout_of = [&](int vector_width, std::int64_t elements) {
    const auto vectors = static_cast<int>(divide_up(elements, vector_width));
    return RowLayout{vector_width, vectors, pairs && vectors % 2 == 0 && plan.team.lanes * vector_width >= kWarp};
  };

  plan.team = {.lanes = kWarp};
  const std::int64_t widest_resident = std::int64_t{kMaxTeamWarps} * kWarp * max_elements;
  if (!loop.tiled && coarsening == Coarsening::kFull && extent.is_fixed() && extent.fixed <= widest_resident) {
    plan.team = team_for(extent.fixed, width, std::min(usual_elements(loop) / width * width, max_elements));
    plan.resident = layout_of(width, divide_up(extent.fixed, plan.team.threads()));
    return;
  }
  plan.by_passes = layout_of(width, std::min(width == 1 ? 4 : 8, whole_power));
  if (!extent.is_fixed() && width > 1) plan.unaligned = layout_of(1, std::min(4, whole_power));
  if (loop.tiled) return;
  if (extent.is_fixed()) {
    plan.team.warps = static_cast<int>(std::min<std::int64_t>(divide_up(extent.fixed, kSumTile), kMaxTeamWarps / 2));
    return;
  }
  plan.team.warps = kRunTimeTeamWarps;
  if (plan.stages.size() > 1 && width > 1 && max_elements >= kRunTimeElements) {
    plan.resident = layout_of(width, kRunTimeElements);
  }
}

}  // namespace

RowPlan plan_rows(const ops::Loop& loop, Coarsening coarsening) {
  RowPlan plan;
  plan.stages = plan_stages(loop);
  choose_layouts(loop, coarsening, plan);
  plan.branches_once = plan.stages.size() > 1 && gains_from_one_branch(loop, plan.stages.back());
  plan.teams_per_block = plan.team.warps > 1 ? 1 : kSharingBlockThreads / plan.team.lanes;
  return plan;
}

bool gathers_wide_rows(const ops::Loop& loop) {
  constexpr std::int64_t kNarrowest = 256;
  constexpr std::int64_t kWidest = 8192;
  constexpr std::size_t kMostNodes = 16;
  const auto gathers_rows = [&](const ops::Node& node) {
    return node.kind == ops::NodeKind::kLookup && !node.per_row && loop.nodes[node.operands[0]].per_row;
  };
  const ops::Size& extent = loop.extents.back();
  return extent.is_fixed() && extent.fixed >= kNarrowest && extent.fixed <= kWidest &&
         loop.nodes.size() <= kMostNodes && std::ranges::any_of(loop.nodes, gathers_rows);
}

}  // namespace warpsmith::kernels
