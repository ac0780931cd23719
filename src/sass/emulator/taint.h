// A value that a kernel must not rely on, and where it came from.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

inline constexpr std::uint32_t kAllBits = ~std::uint32_t{0};

struct Origin {
  // Unwritten memory of three kinds; a lane that had no part in a shuffle; or an access that faulted and was left out.
  enum Kind : std::uint8_t { kShared, kGlobal, kLocal, kLane, kFault };

  // It may be a struct's padding, which can be stored anywhere; it has only been moved or masked, as the word of a bit
  // field is; or it has been computed with. A value only moves down this list, until it is stored where it came from.
  enum History : std::uint8_t { kPadding, kMoved, kComputed };

  std::uint64_t place = 0;  // The byte of that memory, a local word's depth, or the lane.
  std::uint32_t index = 0;  // Of the load or the shuffle.
  Kind kind = kFault;
  History history = kMoved;
  std::uint32_t bits = kAllBits;  // Those of the word that are undefined.

  // Those that led to a shuffle, which ptxas or a debug build may put in a function of its own. See CallStacks.
  std::array<std::uint32_t, 2> calls{};

  bool is_whole() const { return bits == kAllBits; }

  // For some bytes of the word, as a value of their own. There is none if they are defined.
  std::optional<Origin> of_bytes(std::uint32_t first, std::uint32_t count) const {
    const std::uint32_t all = kAllBits >> (32 - 8 * count);
    Origin part = *this;
    part.bits = bits >> 8 * first & all;
    if (part.bits == 0) return std::nullopt;
    if (part.bits == all) part.bits = kAllBits;
    return part;
  }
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
