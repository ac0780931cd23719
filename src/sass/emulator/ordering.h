// Which memory accesses of a block are certain to have happened before which.
//
// Time ticks once for each memory instruction of the block. Each warp keeps a vector clock: for every warp, the time up
// to which that one's accesses are behind it. Barriers pass clocks on, and so does a fence followed by an atomic.
// Within a warp, two lanes are ordered from the moment that they run together.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

using Time = std::uint32_t;
using Clock = std::array<Time, kMaxWarps>;

class Ordering {
 public:
  void reset(int warps);

  Time now() const { return now_; }

  // Starts a memory instruction of these lanes, which run together.
  void tick(int warp, Mask together, Mask live);

  // These lanes have run together up to now.
  void meet(int warp, Mask together, Mask live);

  // Adds to `clock` all that the warp has done or has seen done; and the reverse.
  void publish(int warp, Clock& clock) const;
  void learn(int warp, const Clock& clock);

  // Any atomic counts as seeing every earlier fence of the block, whatever address it is for.
  void fence(int warp) { publish(warp, fenced_); }
  void acquire(int warp) { learn(warp, fenced_); }

  // Whether what the thread `earlier` did at a time is behind the thread `current`.
  bool precedes(int earlier, Time time, int current) const {
    const int warp = current / kWarpSize;
    if (time <= clocks_[warp][earlier / kWarpSize]) return true;
    if (earlier == current) return time <= now_;
    return earlier / kWarpSize == warp && have_met(warp, earlier % kWarpSize, current % kWarpSize, time);
  }

 private:
  struct Meeting {
    Time time = 0;
    Mask lanes = 0;
  };

  bool have_met(int warp, int from, int to, Time since) const;

  Time now_ = 0;
  std::vector<Clock> clocks_;
  Clock fenced_{};
  std::vector<std::vector<Meeting>> meetings_;  // Of parts of each warp, since the whole of it last ran together.
};

}  // namespace warpsmith::emulator
