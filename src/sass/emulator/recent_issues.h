// The instructions that a warp has issued so lately that a stall might be too short for them.
//
// Whether one is too close to those before it depends on the path, and rarely on the lanes. So each path is named by a
// hash of its recent jumps, and an instruction that is safe on a path whatever the lanes is not examined there again.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sass/emulator/lanes.h"
#include "sass/emulator/program.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {

// For each instruction, the last few paths on which it was found safe.
class VerifiedPaths {
 public:
  void resize(std::size_t instructions) { paths_.resize(instructions); }

  bool has(std::uint32_t index, std::uint32_t path) const {
    return paths_[index][0] == path || std::ranges::find(paths_[index], path) != paths_[index].end();
  }

  void add(std::uint32_t index, std::uint32_t path) {
    std::shift_right(paths_[index].begin(), paths_[index].end(), 1);
    paths_[index][0] = path;
  }

 private:
  std::vector<std::array<std::uint32_t, 8>> paths_;
};

class RecentIssues {
 public:
  // An access that comes too soon after another to the same register.
  struct Clash {
    const DecodedWord* earlier = nullptr;
    const sass::Access* access = nullptr;  // The later one.
    int offset = 0;                        // Of the register, within that.
    bool writes = false;
    bool earlier_writes = false;
    int distance = 0;
    int needed = 0;
    Mask lanes = 0;  // That take part in both.
  };

  struct Verdict {
    bool depends_on_lanes = false;
    std::optional<Clash> clash;
  };

  // Puts every recorded instruction out of reach.
  void reset() { cycle_ += sass::kLongestDistance, next_index_ = kNoIndex; }

  std::uint64_t cycle() const { return cycle_; }

  // The name of the path by which the warp has come to this instruction. It is never 0.
  std::uint32_t path_to(std::uint32_t index) {
    if (index != next_index_) note_jump(index);
    next_index_ = index + 1;
    return cycle_ - jumped_at_ >= sass::kLongestDistance ? kStraight : path_;
  }

  Verdict examine(const sass::Target& target, const DecodedWord& decoded, Mask active, Mask lanes) const;

  void add(const DecodedWord& decoded, Mask active, Mask lanes) {
    issues_[issued_++ % kKept] = {&decoded, cycle_, active, lanes};
    cycle_ += decoded.cycles;
  }

 private:
  static constexpr std::uint32_t kKept = 64;  // Each instruction takes at least a cycle.
  static_assert(kKept >= sass::kLongestDistance);
  static constexpr std::uint32_t kNoIndex = ~0U;
  static constexpr std::uint32_t kStraight = 2;  // Other paths have odd names.

  struct Issued {
    const DecodedWord* decoded = nullptr;
    std::uint64_t cycle = 0;
    Mask active = 0;
    Mask lanes = 0;
  };
  struct Jump {
    std::uint64_t ends = 0;  // From where, and to where.
    std::uint64_t cycle = 0;
  };

  void note_jump(std::uint32_t index);

  std::uint64_t cycle_ = 0;
  std::uint64_t jumped_at_ = 0;
  std::uint32_t next_index_ = kNoIndex;
  std::uint32_t path_ = 0;
  std::uint32_t issued_ = 0;
  std::uint32_t jumped_ = 0;
  std::array<Issued, kKept> issues_;
  std::array<Jump, kKept> jumps_;
};

// The lanes that make an access.
constexpr Mask lanes_of(const sass::Access& access, Mask active, Mask lanes) {
  return access.operand == sass::Access::kGuard ? active : lanes;
}

}  // namespace warpsmith::emulator
