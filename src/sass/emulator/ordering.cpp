#include "sass/emulator/ordering.h"

#include <algorithm>

namespace warpsmith::emulator {
namespace {

// Past this many, the warp counts as having met in full. That can hide a race, but never invents one.
constexpr std::size_t kMaxMeetings = 256;

}  // namespace

void Ordering::reset(int warps) {
  now_ = 0;
  clocks_.assign(warps, Clock{});
  fenced_ = {};
  meetings_.resize(warps);
  for (auto& meetings : meetings_) meetings.clear();
}

void Ordering::tick(int warp, Mask together, Mask live) {
  meet(warp, together, live);
  ++now_;
}

void Ordering::meet(int warp, Mask together, Mask live) {
  std::vector<Meeting>& meetings = meetings_[warp];
  if ((live & ~together) == 0 || meetings.size() == kMaxMeetings) {
    clocks_[warp][warp] = now_;
    meetings.clear();
  } else if (!meetings.empty() && meetings.back().lanes == together) {
    meetings.back().time = now_;
  } else {
    meetings.push_back({now_, together});
  }
}

void Ordering::publish(int warp, Clock& clock) const {
  for (int other = 0; other < kMaxWarps; ++other) clock[other] = std::max(clock[other], clocks_[warp][other]);
  clock[warp] = now_;
}

void Ordering::learn(int warp, const Clock& clock) {
  Clock& own = clocks_[warp];
  for (int other = 0; other < kMaxWarps; ++other) own[other] = std::max(own[other], clock[other]);
}

bool Ordering::have_met(int warp, int from, int to, Time since) const {
  Mask reached = kLaneBit[from];
  for (const Meeting& meeting : meetings_[warp]) {
    if (meeting.time >= since && (meeting.lanes & reached) != 0) reached |= meeting.lanes;
  }
  return has_lane(reached, to);
}

}  // namespace warpsmith::emulator
