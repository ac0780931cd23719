// Which memory accesses of a cluster of blocks are certain to have happened before which.
//
// Time ticks once for each memory instruction of the cluster. Accesses are made by agents: the warps, numbered across
// the cluster, and after them the queues of asynchronous operations, each of which finishes its work in order. Each
// warp keeps a vector clock: for every agent, the time up to which that one's accesses are behind it. Barriers and
// mbarriers pass clocks on, and so does a fence followed by an atomic. Within a warp, two lanes are ordered from the
// moment that they run together.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "sass/emulator/lanes.h"

namespace warpsmith::emulator {

using Time = std::uint32_t;
using Agent = std::uint16_t;

// A way to memory. What a thread has written is seen by any but the first only after a fence for that proxy.
enum class Proxy : std::uint8_t { kGeneric, kAsyncShared, kAsyncGlobal, kTensorMap };

class Clock {
 public:
  Time of(int agent, Proxy proxy = Proxy::kGeneric) const {
    return static_cast<std::size_t>(agent) < entries_.size() ? entries_[agent][static_cast<int>(proxy)] : 0;
  }

  const std::array<Time, 4>* entries() const { return entries_.data(); }

  void advance(int agent, Time time) {
    if (static_cast<std::size_t>(agent) >= entries_.size()) entries_.resize(agent + 1);
    entries_[agent][0] = std::max(entries_[agent][0], time);
  }

  // Whether it has all that `other` has of every agent but one.
  bool covers(const Clock& other, int except) const;

  void join(const Clock& other);
  void show_to(Proxy proxy);
  void clear() { entries_.clear(); }

 private:
  std::vector<std::array<Time, 4>> entries_;  // For each agent, a time for each proxy.
};

// Times at which only warps' accesses were made that are all behind one warp, so that no clock need be asked.
struct SettledTimes {
  Time barrier = 0;     // All up to this,
  Time turn = 0;        // and from this on,
  Time turn_ticks = 0;  // so many.

  bool has(Time time) const { return time <= barrier || time - turn < turn_ticks; }
};

class Ordering {
 public:
  void reset(int warps);

  Time now() const { return now_; }

  // Starts a memory instruction of these lanes, which run together.
  void tick(int warp, Mask together, Mask quorum);

  // These lanes have run together up to now.
  void meet(int warp, Mask together, Mask quorum);

  // Adds to `clock` all that the warp has done or has seen done; and the reverse.
  void publish(int warp, Clock& clock) const;
  void learn(int warp, const Clock& clock) { clocks_[warp].join(clock); }

  // A barrier has let go this many warps, with none still under way, and has put each behind all the rest.
  void settle(int warps) { settled_ = warps == std::ssize(clocks_) ? now_ : settled_; }

  Time last_barrier() const { return settled_; }

  // For the warp that ticked last.
  SettledTimes settled() const {
    const Time own = clocks_[last_warp_].of(last_warp_);
    return {settled_, turn_, own >= turn_ ? own - turn_ + 1 : 0};
  }

  // It has an entry for every warp.
  const Clock& clock(int warp) const { return clocks_[warp]; }

  // The warp has waited for what the agent began up to this time.
  void finish(int warp, Agent agent, Time time) { clocks_[warp].advance(agent, time); }

  void fence(int warp, Proxy proxy);

  // Any atomic counts as seeing every earlier fence of the cluster, whatever address it is for.
  void fence(int warp) { publish(warp, fenced_); }
  void acquire(int warp) { learn(warp, fenced_); }

  // Whether what the thread `earlier` did at a time is behind the thread `current`.
  bool precedes(int earlier, Time time, int current) const {
    const int warp = current / kWarpSize;
    if (time <= clocks_[warp].of(earlier / kWarpSize)) return true;
    if (earlier == current) return true;
    return earlier / kWarpSize == warp && have_met(warp, earlier % kWarpSize, current % kWarpSize, time);
  }

 private:
  struct Meeting {
    Time time = 0;
    Mask lanes = 0;
  };

  bool have_met(int warp, int from, int to, Time since) const;

  Time now_ = 0;
  Time settled_ = 0;
  Time turn_ = 0;  // Since this time, only one warp has ticked.
  int last_warp_ = 0;
  std::vector<Clock> clocks_;
  Clock fenced_;
  std::vector<std::vector<Meeting>> meetings_;  // Of parts of each warp, since the whole of it last ran together.
};

}  // namespace warpsmith::emulator
