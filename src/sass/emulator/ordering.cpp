#include "sass/emulator/ordering.h"

#include <algorithm>
#include <utility>

namespace warpsmith::emulator {
namespace {

// Past this many, the warp counts as having met in full. That can hide a race, but never invents one.
constexpr std::size_t kMaxMeetings = 256;

}  // namespace

bool Clock::covers(const Clock& other, int except) const {
  for (int agent = 0; agent < std::ssize(other.entries_); ++agent) {
    if (agent != except && other.of(agent) > of(agent)) return false;
  }
  return true;
}

void Clock::join(const Clock& other) {
  if (other.entries_.size() > entries_.size()) entries_.resize(other.entries_.size());
  for (std::size_t agent = 0; agent < other.entries_.size(); ++agent) {
    auto& times = entries_[agent];
    for (std::size_t i = 0; i < times.size(); ++i) times[i] = std::max(times[i], other.entries_[agent][i]);
  }
}

void Clock::show_to(Proxy proxy) {
  for (auto& times : entries_) times[static_cast<int>(proxy)] = times[0];
}

void Ordering::reset(int warps) {
  now_ = 1;  // A warp that has touched no memory can then still be known to have started.
  settled_ = 0;
  turn_ = now_;
  last_warp_ = 0;
  clocks_.resize(warps);
  for (Clock& clock : clocks_) {
    clock.clear();
    clock.advance(warps - 1, 0);
  }
  fenced_.clear();
  meetings_.resize(warps);
  for (auto& meetings : meetings_) meetings.clear();
}

void Ordering::tick(int warp, Mask together, Mask quorum) {
  meet(warp, together, quorum);
  ++now_;
  if (std::exchange(last_warp_, warp) != warp) turn_ = now_;
}

void Ordering::meet(int warp, Mask together, Mask quorum) {
  std::vector<Meeting>& meetings = meetings_[warp];
  if ((quorum & ~together) == 0 || meetings.size() == kMaxMeetings) {
    clocks_[warp].advance(warp, now_);
    meetings.clear();
  } else if (!meetings.empty() && meetings.back().lanes == together) {
    meetings.back().time = now_;
  } else {
    meetings.push_back({now_, together});
  }
}

void Ordering::publish(int warp, Clock& clock) const {
  clock.join(clocks_[warp]);
  clock.advance(warp, now_);
}

void Ordering::fence(int warp, Proxy proxy) {
  clocks_[warp].advance(warp, now_);
  clocks_[warp].show_to(proxy);
}

bool Ordering::have_met(int warp, int from, int to, Time since) const {
  Mask reached = kLaneBit[from];
  for (const Meeting& meeting : meetings_[warp]) {
    if (meeting.time >= since && (meeting.lanes & reached) != 0) reached |= meeting.lanes;
  }
  return has_lane(reached, to);
}

}  // namespace warpsmith::emulator
