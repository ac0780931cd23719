#include "sass/emulator/convergence.h"

#include <algorithm>
#include <utility>

namespace warpsmith::emulator {

void Convergence::reset(Mask lanes, int warp, Ordering* ordering) {
  live_ = active_ = lanes;
  strays_ = 0;
  next_ = 0;
  yields_ = 0;
  warp_ = warp;
  ordering_ = ordering;
  parked_.clear();
  joins_in_use_ = 0;
  continuations_ = {};
}

void Convergence::note_meeting(Mask lanes) {
  if (ordering_ != nullptr) ordering_->meet(warp_, lanes, quorum());
}

void Convergence::park(const Group& group) {
  note_meeting(active_);
  active_ &= ~group.lanes;
  parked_.push_back(group);
}

void Convergence::jump(Mask lanes, std::uint32_t target) {
  if (lanes == active_) {
    next_ = target;
  } else if (lanes != 0) {
    park({lanes, target});
  }
}

void Convergence::exit(Mask lanes) {
  note_meeting(active_);
  active_ &= ~lanes;
  live_ &= ~lanes;
  if (active_ == 0) strays_ |= lanes;
}

void Convergence::wait(Mask lanes, Wait reason, std::uint32_t key) { park({lanes, next_, reason, key}); }

const Words& Convergence::members(int join) {
  if (!has_lane(joins_in_use_, join)) members_[join] = {};
  joins_in_use_ |= kLaneBit[join];
  return members_[join];
}

void Convergence::set_members(int join, Mask lanes, const Words& members) {
  members_[join] = blend(lanes, members, this->members(join));
}

void Convergence::leave(int join, Mask lanes) {
  const Words& old = members(join);
  members_[join] = each([&](int lane) { return has_lane(lanes, lane) ? 0 : old[lane] & ~lanes; });
}

bool Convergence::release_from_barrier(std::uint32_t barrier) {
  Group* first = nullptr;
  for (Group& group : parked_) {
    if (group.wait != Wait::kBarrier || group.key != barrier) continue;
    group.wait = Wait::kNothing;
    if (first == nullptr) {
      first = &group;
    } else if (group.next == first->next) {
      first->lanes |= std::exchange(group.lanes, 0);
    }
  }
  const bool any = first != nullptr;
  if (any) await_strays();
  std::erase_if(parked_, [](const Group& group) { return group.lanes == 0; });
  return any;
}

// Merges the groups that wait as `waiter` does, if all of its partners are among them.
bool Convergence::release_if_complete(Group waiter) {
  const Mask named =
      waiter.wait == Wait::kJoin ? members(static_cast<int>(waiter.key))[first_lane(waiter.lanes)] : waiter.key;
  const Mask partners = (named & live_) | waiter.lanes;
  // Lanes that are inside a function may use the same join for a meeting of their own, and come to this one later.
  const auto means_this = [&](const Group& group) {
    return waiter.wait != Wait::kJoin || group.lanes == waiter.lanes ||
           (members(static_cast<int>(group.key))[first_lane(group.lanes)] & waiter.lanes) != 0;
  };
  const auto is_partner = [&](const Group& group) {
    return group.wait == waiter.wait && group.key == waiter.key && (group.lanes & partners) != 0 && means_this(group);
  };
  Mask arrived = 0;
  for (const Group& group : parked_) arrived |= is_partner(group) ? group.lanes : 0;
  if ((partners & ~arrived) != 0) return false;

  // The lanes of a collective all run one copy of it, and part again at its end.
  Group merged{.next = waiter.next};
  for (Group& group : parked_) {
    if (!is_partner(group)) continue;
    group.wait = Wait::kNothing;
    if (group.next == waiter.next || waiter.wait == Wait::kCollective) merged.lanes |= std::exchange(group.lanes, 0);
  }
  std::erase_if(parked_, [](const Group& group) { return group.lanes == 0; });
  active_ = merged.lanes;
  next_ = merged.next;
  await_strays();
  note_meeting(arrived);
  if (active_ == live_) yields_ = 0;
  return true;
}

bool Convergence::resume_parked() {
  for (const Group& group : parked_) {
    if (group.wait != Wait::kNothing && group.wait != Wait::kBarrier && release_if_complete(group)) return true;
  }
  const auto ready = std::ranges::find(parked_, Wait::kNothing, &Group::wait);
  if (ready == parked_.end()) return false;
  active_ = ready->lanes;
  next_ = ready->next;
  parked_.erase(ready);
  return true;
}

bool Convergence::can_run() const {
  return active_ != 0 || std::ranges::find(parked_, Wait::kNothing, &Group::wait) != parked_.end();
}

bool Convergence::abandon_joins() {
  bool any = false;
  for (Group& group : parked_) {
    if (group.wait != Wait::kJoin) continue;
    leave(static_cast<int>(group.key), group.lanes);
    group.wait = Wait::kNothing;
    any = true;
  }
  return any;
}

void Convergence::end_turn() {
  paused_ = false;
  if (!is_spinning()) return;
  yields_ = 0;
  if (active_ == 0 || parked_.empty()) return;
  abandon_joins();
  wait(active_, Wait::kNothing, 0);
}

}  // namespace warpsmith::emulator
