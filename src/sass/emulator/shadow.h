// Who last wrote and read each piece of a page of memory: what it takes to find a race.
//
// A page starts with one cell for each 16 bytes, and splits its cells when a narrower access comes. So a report is
// exact to the byte, and a page that sees only vector accesses stays small.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sass/emulator/ordering.h"

namespace warpsmith::emulator {

// One thread's access, or one that it began.
struct Visit {
  static constexpr Time kNever = 0;
  static constexpr Agent kMostAgents = 0x3FFF;

  Time time = kNever;
  std::uint32_t cluster = 0;
  std::uint32_t index = 0;     // Of the instruction.
  std::uint16_t thread = 0;    // Its warp's number in the cluster, times 32, plus its lane.
  Agent agent : 14 = 0;        // Of an asynchronous access. The warps come first, so 0 is none.
  bool atomic : 1 = false;     // Or volatile. Two such accesses never race.
  bool undefined : 1 = false;  // What it wrote came from unwritten memory.

  bool happened() const { return time != kNever; }
  bool defines() const { return happened() && !undefined; }
};

class ShadowPage {
 public:
  static constexpr std::uint32_t kBytes = 1024;

  struct Cells {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  // Two readers that nothing orders are enough: a later write cannot be by both.
  using Readers = std::array<Visit, 2>;

  // The cells of an access within the page. Earlier results, and references to cells, become invalid.
  Cells cells(std::uint32_t offset, std::uint32_t size) {
    while (((offset | size) & ((1U << shift_) - 1)) != 0) split();
    return {offset >> shift_, (offset + size) >> shift_};
  }

  bool has_writers() const { return !writers_.empty(); }
  bool has_readers() const { return !readers_.empty(); }
  Visit& writer(std::uint32_t cell) { return at(writers_, cell); }
  Readers& readers(std::uint32_t cell) { return at(readers_, cell); }

  void clear() {
    writers_.clear();
    readers_.clear();
    shift_ = kWidestShift;
  }

 private:
  static constexpr std::uint32_t kWidestShift = 4;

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

  template <typename Cell>
  static void double_each(std::vector<Cell>& all) {
    all.resize(all.size() * 2);
    for (std::size_t cell = all.size(); cell-- > 0;) all[cell] = all[cell / 2];
  }

  [[gnu::noinline]] void split() {
    --shift_;
    double_each(writers_);
    double_each(readers_);
  }

  std::uint32_t shift_ = kWidestShift;
  std::vector<Visit> writers_;  // Empty until the first write.
  std::vector<Readers> readers_;
};

}  // namespace warpsmith::emulator
