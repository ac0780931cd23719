// A value that a kernel must not rely on, and where it came from.
#pragma once

#include <array>
#include <cstdint>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

struct Origin {
  // Unwritten memory of three kinds; a lane that had no part in a shuffle; or an access that faulted and was left out.
  enum Kind : std::uint8_t { kShared, kGlobal, kLocal, kLane, kFault };

  std::uint64_t place = 0;  // The byte of that memory, or the lane.
  std::uint32_t index = 0;  // Of the load or the shuffle.
  Kind kind = kFault;

  // It may be a struct's padding, and nothing has been computed from it. Stored, it only leaves that memory unwritten.
  bool is_copy = false;

  // Those that led to a shuffle, which ptxas or a debug build may put in a function of its own. See CallStacks.
  std::array<std::uint32_t, 2> calls{};
};

// Of one word in each lane.
struct Taint {
  Mask lanes = 0;
  Lanes<Origin> origins;

  void add(int lane, const Origin& origin) {
    origins[lane] = origin;
    lanes |= kLaneBit[lane];
  }

  // Takes in those of the lanes that `other` has tainted.
  void absorb(const Taint& other, Mask among) {
    for_lanes(other.lanes & among & ~lanes, [&](int lane) { add(lane, other.origins[lane]); });
  }
};

// Of the most words that a lane moves.
using Taints = std::array<Taint, 4>;

}  // namespace warpsmith::emulator
