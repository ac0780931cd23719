// The one barrier of a cluster, whose arrival and wait are separate instructions.
//
// It expects every thread of the cluster that has not exited. A thread may arrive once in each phase, and its wait ends
// with the phase of its last arrival.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sass/emulator/ordering.h"
#include "sass/emulator/warp.h"
#include "sass/isa/resources.h"

namespace warpsmith::emulator {

class ClusterBarrier {
 public:
  // What a group that waits here is parked with. It follows the numbers of a block's own barriers.
  static constexpr std::uint32_t kKey = sass::kMaxBarriers;

  // The warps join in the order of their ids.
  void add(Warp& warp) { members_.push_back({&warp}); }
  void reset(Ordering* ordering);

  void arrive(const Warp& warp, Mask lanes);
  void wait(Warp& warp, Mask lanes);
  void note_exit(const Warp& warp);

  // Such as "4 of the 8 warps that it expects have arrived".
  std::string describe() const;

 private:
  struct Member {
    Warp* warp = nullptr;
    Mask arrived = 0;   // In this phase.
    Mask may_wait = 0;  // They have arrived since their last wait.

    bool is_missing() const { return (warp->flow.live() & ~arrived) != 0; }
  };

  void settle();

  std::vector<Member> members_;
  Ordering* ordering_ = nullptr;
  bool in_use_ = false;
  Clock arriving_;
  Clock completed_;
};

}  // namespace warpsmith::emulator
