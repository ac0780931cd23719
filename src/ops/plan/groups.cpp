#include "ops/plan/groups.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace warpsmith::ops {
namespace {

// Equal for two groups that can be one. Lengths of 1 are left out, since same_shape sets some of them aside.
std::size_t hash_of(const Group& group) {
  std::size_t hash = group.product;
  for (const Length& length : group.domain) {
    if (length.hint() != 1) hash = mixed_hash(hash, length.hint() ? *length.hint() : length.hash_of_formula());
  }
  return hash;
}

Group group_for(const Graph& graph, const Write& write) {
  if (!write.anchor) return {.domain = write.destination.shape};
  Group group{.domain = domain_of_anchor(graph, write.anchor.value)};
  if (const auto* reduce = std::get_if<kind::Reduce>(&graph[write.anchor.value].kind)) {
    group.reduced = reduce->axes;
    group.is_tiled = reduce->by_tiles;
  } else {
    group.product = write.anchor.value;
  }
  return group;
}

// Pointwise work can join reductions over any axes.
bool can_be_one(const Group& a, const Group& b) {
  return a.product == b.product && a.is_tiled == b.is_tiled &&
         (a.reduced == b.reduced || a.reduced.none() || b.reduced.none()) && same_shape(a.domain, b.domain);
}

std::vector<Group> group_by_extents(const Graph& graph, std::span<const Write> writes) {
  std::vector<Group> groups;
  std::unordered_map<std::size_t, std::vector<std::size_t>> groups_by_hash;
  for (const Write& write : writes) {
    Group wanted = group_for(graph, write);
    // A reshape can hide from its result that an anchor has no rows, or the other way round.
    if (is_empty(write.destination.shape) || is_empty(wanted.domain)) continue;
    std::vector<std::size_t>& candidates = groups_by_hash[hash_of(wanted)];
    auto found = std::ranges::find_if(candidates, [&](std::size_t index) { return can_be_one(groups[index], wanted); });
    if (found == candidates.end()) {
      found = candidates.insert(found, groups.size());
      groups.push_back(std::move(wanted));
    } else if (Group& group = groups[*found]; wanted.reduced.any()) {
      group.reduced = wanted.reduced;
      if (group.domain.size() < wanted.domain.size()) group.domain = std::move(wanted.domain);
    }
    groups[*found].writes.push_back(write);
  }
  return groups;
}

// Joining regions saves launches, and loads that they share, but takes registers and more streams of memory than a
// processor can follow. So a loop takes a few regions, or else many tiny ones.
bool has_room(int regions, int size, int budget) {
  constexpr int kFewRegions = 8;
  constexpr int kSmallLoop = 128;
  return size <= budget && (regions <= kFewRegions || size <= kSmallLoop);
}

void add_parts(Group whole, Regions& regions, std::span<const int> phases, const LoopLimits& limits, int budget,
               std::vector<Group>& parts) {
  const std::vector<Write> writes = std::exchange(whole.writes, {});
  std::unordered_map<ValueId, std::size_t> part_of_region;
  int regions_in_last = 0;
  int size_of_last = 0;
  for (const Write& write : writes) {
    const ValueId root = regions.root_of(write.value);
    auto found = part_of_region.find(root);
    if (found == part_of_region.end() || std::ssize(parts[found->second].writes) >= budget) {
      ++regions_in_last;
      size_of_last += regions.size_of(root) + 1;
      if (part_of_region.empty() || std::ssize(parts.back().writes) >= budget ||
          !has_room(regions_in_last, size_of_last, budget) ||
          (phases[write.value] != phases[parts.back().writes[0].value] && !whole.product.exists() &&
           limits.is_large(whole.domain))) {
        parts.push_back(whole);
        regions_in_last = 1;
        size_of_last = regions.size_of(root) + 1;
      }
      found = part_of_region.insert_or_assign(root, parts.size() - 1).first;
    }
    parts[found->second].writes.push_back(write);
  }
}

}  // namespace

std::vector<Group> group_writes(const Graph& graph, std::span<const Write> writes, Regions& regions,
                                std::span<const int> phases, const PlanOptions& options) {
  std::vector<Group> groups = group_by_extents(graph, writes);
  if (groups.size() == writes.size()) return groups;
  std::vector<Group> parts;
  for (Group& group : groups) {
    int budget = options.limits.budget;
    for (const Write& write : group.writes) budget = std::min(budget, options.budget_of(write.value));
    add_parts(std::move(group), regions, phases, options.limits, budget, parts);
  }
  return parts;
}

}  // namespace warpsmith::ops
