#include "sass/emulator/recent_issues.h"

namespace warpsmith::emulator {
namespace {

// The least distance between two accesses to one register, or 0 if both only read it.
int distance_needed(const sass::Target& target, const DecodedWord& earlier, const sass::Access& first,
                    bool first_writes, const sass::Access& second, bool second_writes) {
  if (!first_writes) return second_writes ? sass::write_after_read(target, first, second) : 0;
  return second_writes ? sass::write_after_write(target, first, second, earlier.instruction.is_guarded())
                       : sass::read_after_write(target, first, second);
}

}  // namespace

void RecentIssues::note_jump(std::uint32_t index) {
  jumps_[jumped_++ % kKept] = {std::uint64_t{next_index_} << 32 | index, cycle_};
  jumped_at_ = cycle_;
  std::uint64_t hash = 0;
  for (std::uint32_t back = 1; back <= kKept; ++back) {
    const Jump& jump = jumps_[(jumped_ - back) % kKept];
    if (cycle_ - jump.cycle >= sass::kLongestDistance) break;
    hash = (hash ^ hash >> 29 ^ jump.ends) * 0xBF58'476D'1CE4'E5B9;
  }
  path_ = static_cast<std::uint32_t>(hash >> 32) | 1;
}

// Only the latest write of a register counts, and the latest read, since each was held to those before it.
RecentIssues::Verdict RecentIssues::examine(const sass::Target& target, const DecodedWord& decoded, Mask active,
                                            Mask lanes) const {
  Verdict verdict;
  std::array<SlotSet, 2> passed;  // Read since, and written since.
  const auto compare = [&](const Issued& issued, int i, int j) {
    const sass::Access& first = issued.decoded->footprint.accesses[i];
    const sass::Access& second = decoded.footprint.accesses[j];
    const int begin = std::max(first_slot(first), first_slot(second));
    const int end = std::min(first_slot(first) + first.count, first_slot(second) + second.count);
    if (begin >= end) return;
    const bool first_writes = i < issued.decoded->footprint.write_count;
    const bool writes = j < decoded.footprint.write_count;
    const int needed = distance_needed(target, *issued.decoded, first, first_writes, second, writes);
    const auto distance = static_cast<int>(cycle_ - issued.cycle);
    if (distance >= needed) return;
    verdict.depends_on_lanes = true;
    const Mask both = lanes_of(first, issued.active, issued.lanes) & lanes_of(second, active, lanes);
    for (int slot = begin; slot < end && both != 0 && !verdict.clash; ++slot) {
      if (passed[first_writes][slot]) continue;
      verdict.clash = {issued.decoded, &second, slot - first_slot(second), writes, first_writes, distance,
                       needed,         both};
    }
  };
  for (std::uint32_t back = 1; back <= kKept; ++back) {
    const Issued& issued = issues_[(issued_ - back) % kKept];
    if (cycle_ - issued.cycle >= sass::kLongestDistance) break;
    const DecodedWord& earlier = *issued.decoded;
    if (!earlier.touched.meets(decoded.touched)) continue;
    const sass::Footprint& footprint = earlier.footprint;
    for (int i = 0; i < footprint.count; ++i) {
      for (int j = decoded.footprint.count; j-- > 0;) compare(issued, i, j);
    }
    for (int i = 0; i < footprint.count; ++i) {
      const sass::Access& access = footprint.accesses[i];
      if (lanes_of(access, issued.active, issued.lanes) != 0) add_slots(passed[i < footprint.write_count], access);
    }
  }
  return verdict;
}

}  // namespace warpsmith::emulator
