// The sixteen named barriers of a block.
//
// A barrier counts warps. A warp arrives when all of its live threads have, and a barrier with no count of its own
// expects every warp that has not exited.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "sass/emulator/ordering.h"
#include "sass/emulator/warp.h"
#include "sass/isa/modifiers.h"
#include "sass/isa/resources.h"

namespace warpsmith::emulator {

class Barriers {
 public:
  struct Arrival {
    std::uint32_t barrier = 0;
    std::uint32_t threads = 0;  // Expected, or 0 for the whole block.
    Mask lanes = 0;
    sass::Mod reduction = sass::Mod::kNone;  // kPOPC, kAND or kOR,
    Mask votes = 0;                          // of these.
  };

  void reset(std::span<Warp> warps, Ordering* ordering);

  // The lanes must already be parked, if they are to wait.
  void arrive(const Warp& warp, const Arrival& arrival);

  // Threads of the warp have exited, and so are no longer expected.
  void note_exit(const Warp& warp);

  // What the warps that have exited knew.
  const Clock& exited() const { return exited_; }

  // Such as "64 of the 128 threads that it expects have arrived".
  std::string describe(std::uint32_t barrier) const;

 private:
  struct Barrier {
    std::uint32_t threads = 0;
    std::uint32_t warps_arrived = 0;
    Mask warps = 0;
    sass::Mod reduction = sass::Mod::kNone;
    std::uint32_t ayes = 0;
    std::uint32_t noes = 0;
    std::array<Mask, kMaxWarps> lanes_arrived{};  // Of warps that have not arrived in full.
    Clock clock;
  };

  std::uint32_t warps_expected(const Barrier& barrier) const;
  void settle(std::uint32_t number, const Warp& warp);

  std::span<Warp> warps_;
  Ordering* ordering_ = nullptr;
  Mask live_warps_ = 0;
  Mask in_use_ = 0;  // The other barriers are idle, whatever barriers_ holds.
  Clock exited_;
  std::array<Barrier, sass::kMaxBarriers> barriers_;
};

}  // namespace warpsmith::emulator
