#include "sass/emulator/cluster_barrier.h"

#include <algorithm>

#include "sass/emulator/fault.h"

namespace warpsmith::emulator {

void ClusterBarrier::reset(Ordering* ordering) {
  ordering_ = ordering;
  in_use_ = false;
  arriving_.clear();
  completed_.clear();
  for (Member& member : members_) member = {member.warp};
}

void ClusterBarrier::arrive(const Warp& warp, Mask lanes) {
  Member& member = members_[warp.id];
  if (const Mask twice = member.arrived & lanes) {
    fault(errors::kBarrierMisused, first_lane(twice),
          "arrives twice in one phase of the cluster's barrier; wait at it between the arrivals");
  }
  member.arrived |= lanes;
  member.may_wait |= lanes;
  in_use_ = true;
  if (ordering_ != nullptr) ordering_->publish(warp.id, arriving_);
  settle();
}

void ClusterBarrier::wait(Warp& warp, Mask lanes) {
  Member& member = members_[warp.id];
  if (const Mask absent = lanes & ~member.may_wait) {
    fault(errors::kBarrierDeadlock, first_lane(absent),
          "waits for ever at the cluster's barrier, at which it has not arrived itself; arrive first");
  }
  member.may_wait &= ~lanes;
  if ((lanes & member.arrived) != 0) return warp.flow.wait(lanes, Convergence::Wait::kBarrier, kKey);
  if (ordering_ != nullptr) ordering_->learn(warp.id, completed_);
}

void ClusterBarrier::note_exit(const Warp& warp) {
  if (ordering_ != nullptr && warp.flow.live() == 0) ordering_->publish(warp.id, arriving_);
  if (in_use_) settle();
}

void ClusterBarrier::settle() {
  if (std::ranges::any_of(members_, &Member::is_missing)) return;
  in_use_ = false;
  completed_ = arriving_;
  for (Member& member : members_) {
    member.arrived = 0;
    if (member.warp->flow.release_from_barrier(kKey) && ordering_ != nullptr) {
      ordering_->learn(member.warp->id, completed_);
    }
  }
}

std::string ClusterBarrier::describe() const {
  const auto live = std::ranges::count_if(members_, [](const Member& member) { return member.warp->flow.live() != 0; });
  return strf("{} of the {} warps that it expects have arrived",
              live - std::ranges::count_if(members_, &Member::is_missing), live);
}

}  // namespace warpsmith::emulator
