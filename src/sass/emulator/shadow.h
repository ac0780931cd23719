// Who last wrote and read each piece of a page of memory: what it takes to find a race.
//
// A page starts with one cell for each 128 bytes, and splits its cells when a narrower access comes. So a report is
// exact to the byte, and a page that sees only coalesced accesses stays small.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "sass/emulator/ordering.h"

namespace warpsmith::emulator {

// One thread's access, or one that it began; or those of neighbouring lanes to neighbouring places.
struct Visit {
  static constexpr Time kNever = 0;
  static constexpr Agent kMostAgents = 0x3FFF;

  Time time = kNever;
  std::uint32_t cluster = 0;
  std::uint32_t index : 29 = 0;   // Of the instruction.
  std::uint32_t density : 3 = 0;  // 2 to this power of lanes would fill the widest cell.
  std::uint16_t thread = 0;       // Its warp's number in the cluster, times 32, plus its first lane.
  Agent agent : 14 = 0;           // Of an asynchronous access. The warps come first, so 0 is none.
  bool atomic : 1 = false;        // Or volatile. Two such accesses never race.
  bool undefined : 1 = false;     // What it wrote came from unwritten memory.

  bool happened() const { return time != kNever; }
  bool defines() const { return happened() && !undefined; }
};

// One thread's access, as the race detector needs to know it.
struct Probe {
  std::uint64_t address = 0;  // From the start of the cluster's shared memory, or global.
  std::uint32_t size = 0;
  bool shared = false;
  bool reads = false;
  bool writes = false;
  bool changes = true;    // What it writes differs from what is there.
  bool polls = false;     // See DecodedWord::polls.
  bool detached = false;  // It is to shared memory, and the block that owns that could exit before it is over.
  bool repeats = false;   // It changes nothing only because an earlier lane of the instruction has written the same.
  Proxy proxy = Proxy::kGeneric;
  Visit visit;
};

class ShadowPage {
 public:
  static constexpr std::uint32_t kBytes = 1024;
  static constexpr std::uint32_t kWidestShift = 7;

  struct Cells {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  // Two readers that nothing orders are enough: a later write cannot be by both.
  using Readers = std::array<Visit, 2>;

  // The cells of an access within the page. Earlier results, and references to cells, become invalid.
  Cells cells(std::uint32_t offset, std::uint32_t size) {
    if (((offset | size) & ((1U << shift_) - 1)) != 0) [[unlikely]]
      split(std::countr_zero(offset | size));
    return {offset >> shift_, (offset + size) >> shift_};
  }

  std::uint32_t shift() const { return shift_; }  // A cell has 2 to this power of the bytes.
  bool has_writers() const { return !writers_.empty(); }
  bool has_readers() const { return !readers_.empty(); }
  Visit& writer(std::uint32_t cell) { return at(writers_, cell); }
  Readers& readers(std::uint32_t cell) { return at(readers_, cell); }

  // Keeps the two readers that are furthest apart: of different clusters, or else of different warps. One that is
  // asynchronous and still under way is the likeliest to be overtaken, so it gives way only to another such.
  template <typename IsBehind>
  [[gnu::always_inline]] static Visit* place_among(Readers& readers, const Visit& visit, const IsBehind& is_behind) {
    auto& [first, second] = readers;
    const bool own_cluster = first.cluster == visit.cluster;
    if ((own_cluster && first.time == visit.time) || (visit.atomic && first.happened())) return nullptr;
    if (is_behind(first) || first.atomic || (own_cluster && first.agent != 0 && first.agent == visit.agent)) {
      return &first;
    }
    if (own_cluster && second.happened() && second.cluster != visit.cluster) return nullptr;
    return second.agent == 0 || visit.agent != 0 || !own_cluster || is_behind(second) ? &second : nullptr;
  }

  // Calls `action` with the offset and size of each stretch that has been written, and whether its value is defined.
  template <typename Action>
  void for_written(const Action& action) const {
    for (std::uint32_t first = 0, end = 1; first < writers_.size(); first = end++) {
      const Visit& writer = writers_[first];
      if (!writer.happened()) continue;
      while (end < writers_.size() && writers_[end].happened() && writers_[end].undefined == writer.undefined) ++end;
      action(first << shift_, (end - first) << shift_, !writer.undefined);
    }
  }

  // The cells keep their size, which the next block is likely to need too.
  void clear() {
    writers_.clear();
    readers_.clear();
  }

 private:
  template <typename Cell>
  Cell& at(std::vector<Cell>& all, std::uint32_t cell) {
    if (all.empty()) [[unlikely]]
      start(all);
    return all[cell];
  }

  template <typename Cell>
  [[gnu::noinline]] void start(std::vector<Cell>& all) {
    all.resize(kBytes >> shift_);
  }

  // The part of a visit that starts this many bytes into its cell.
  static Visit part_of(Visit visit, std::uint32_t bytes) {
    visit.thread += bytes << visit.density >> kWidestShift;
    return visit;
  }
  static Readers part_of(const Readers& readers, std::uint32_t bytes) {
    return {part_of(readers[0], bytes), part_of(readers[1], bytes)};
  }

  template <typename Cell>
  void split_each(std::vector<Cell>& all, std::uint32_t shift) const {
    const std::uint32_t steps = shift_ - shift;
    all.resize(all.size() << steps);
    for (std::size_t cell = all.size(); cell-- > 0;) {
      all[cell] = part_of(all[cell >> steps], (cell << shift) & ((1U << shift_) - 1));
    }
  }

  [[gnu::noinline]] void split(std::uint32_t shift) {
    split_each(writers_, shift);
    split_each(readers_, shift);
    shift_ = shift;
  }

  std::uint32_t shift_ = kWidestShift;
  std::vector<Visit> writers_;  // Empty until the first write.
  std::vector<Readers> readers_;
};

}  // namespace warpsmith::emulator
