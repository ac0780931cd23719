// Where each thread of a warp is in the code. One group of lanes runs; the others are parked, ready or waiting.
//
// Groups part at a branch and merge only where the code says so, at BSYNC or WARPSYNC. Positions count instructions.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sass/emulator/lanes.h"
#include "sass/emulator/ordering.h"

namespace warpsmith::emulator {

class Convergence {
 public:
  static constexpr int kJoins = 16;  // The convergence barriers, B0 to B15.

  enum class Wait : std::uint8_t { kNothing, kJoin, kWarpSync, kCollective, kBarrier };

  struct Group {
    Mask lanes = 0;
    std::uint32_t next = 0;
    Wait wait = Wait::kNothing;
    std::uint32_t key = 0;  // The number of a join or a barrier, or the mask of a WARPSYNC.
  };

  // `ordering`, if given, hears which lanes of this warp run together.
  void reset(Mask lanes, int warp, Ordering* ordering);

  Mask active() const { return active_; }
  Mask live() const { return live_; }

  // The lanes that must run together for all that the warp has done to be behind each: those that are live, and those
  // that exited apart from the rest and have not been waited for since.
  Mask quorum() const { return live_ | strays_; }
  void await_strays() { strays_ = 0; }

  std::span<const Group> parked() const { return parked_; }

  // The instruction that the running group issues now.
  std::uint32_t advance() { return next_++; }

  // If no group is running, starts one that is ready. False if there is none.
  bool resume() { return active_ != 0 || resume_parked(); }

  bool can_run() const;

  // Each of these takes some of the running lanes.
  void jump(Mask lanes, std::uint32_t target);
  void exit(Mask lanes);
  void wait(Mask lanes, Wait reason, std::uint32_t key);

  // For each lane, the lanes that it waits for at a BSYNC.
  const Words& members(int join);
  void set_members(int join, Mask lanes, const Words& members);
  void leave(int join, Mask lanes);

  // Where each lane goes on from after its collective.
  Words& continuations() { return continuations_; }

  // False if no lane was waiting there.
  bool release_from_barrier(std::uint32_t barrier);

  // A join is only a hint, which gives way so that every thread makes progress. False if none was waiting at one.
  bool abandon_joins();

  // A group that keeps yielding may be waiting for others, so its turn ends and they run.
  void yield() { ++yields_; }
  bool is_spinning() const { return yields_ >= kPatience; }
  void end_turn();

  // A group whose test of an mbarrier has failed ends its turn at once, and one whose test has passed starts afresh.
  void pause() { yield(), paused_ = true; }
  void note_progress() { yields_ = 0; }
  bool gives_way() const { return paused_ || is_spinning(); }

 private:
  static constexpr int kPatience = 64;  // More than the retries of an atomic that a whole warp contends for.

  void note_meeting(Mask lanes);
  void park(const Group& group);
  bool resume_parked();
  bool release_if_complete(Group waiter);

  Mask live_ = 0;
  Mask active_ = 0;
  Mask strays_ = 0;
  std::uint32_t next_ = 0;
  int yields_ = 0;
  bool paused_ = false;
  int warp_ = 0;
  Ordering* ordering_ = nullptr;
  std::vector<Group> parked_;
  Mask joins_in_use_ = 0;  // The others are empty, whatever members_ holds.
  std::array<Words, kJoins> members_;
  Words continuations_{};
};

}  // namespace warpsmith::emulator
