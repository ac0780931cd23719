#include "sass/emulator/barriers.h"

#include "core/format.h"

namespace warpsmith::emulator {

void Barriers::reset(std::span<Warp> warps, Ordering* ordering) {
  warps_ = warps;
  ordering_ = ordering;
  live_warps_ = kAllLanes >> (kMaxWarps - warps.size());
  in_use_ = 0;
  exited_.clear();
}

void Barriers::arrive(const Warp& warp, const Arrival& arrival) {
  Barrier& barrier = barriers_[arrival.barrier];
  if (!has_lane(in_use_, static_cast<int>(arrival.barrier))) barrier = {};
  in_use_ |= 1U << arrival.barrier;
  barrier.threads = arrival.threads;
  barrier.reduction = arrival.reduction;
  barrier.ayes += std::popcount(arrival.lanes & arrival.votes);
  barrier.noes += std::popcount(arrival.lanes & ~arrival.votes);
  barrier.lanes_arrived[warp.index] |= arrival.lanes;
  settle(arrival.barrier, warp);
}

void Barriers::note_exit(const Warp& warp) {
  if (warp.flow.live() == 0) {
    live_warps_ &= ~kLaneBit[warp.index];
    if (ordering_ != nullptr) ordering_->publish(warp.id, exited_);
  }
  for_lanes(in_use_, [&](int number) { settle(number, warp); });
}

std::uint32_t Barriers::warps_expected(const Barrier& barrier) const {
  if (barrier.threads == 0) return std::popcount(live_warps_ | barrier.warps);
  return (barrier.threads + kWarpSize - 1) / kWarpSize;
}

void Barriers::settle(std::uint32_t number, const Warp& warp) {
  Barrier& barrier = barriers_[number];
  Mask& lanes = barrier.lanes_arrived[warp.index];
  if (lanes != 0 && (warp.flow.live() & ~lanes) == 0) {
    lanes = 0;
    ++barrier.warps_arrived;
    barrier.warps |= kLaneBit[warp.index];
    if (ordering_ != nullptr) ordering_->publish(warp.id, barrier.clock);
  }
  if (barrier.warps == 0 || barrier.warps_arrived < warps_expected(barrier)) return;

  std::uint32_t result = barrier.ayes;
  if (barrier.reduction == sass::Mod::kAND) result = barrier.noes == 0 ? 1 : 0;
  if (barrier.reduction == sass::Mod::kOR) result = barrier.ayes != 0 ? 1 : 0;
  Mask released = 0;
  for_lanes(barrier.warps, [&](int index) {
    if (!warps_[index].flow.release_from_barrier(number)) return;
    released |= kLaneBit[index];
    warps_[index].barrier_result = result;
    if (ordering_ == nullptr) return;
    ordering_->learn(warps_[index].id, barrier.clock);
    if (barrier.threads == 0) ordering_->learn(warps_[index].id, exited_);
  });
  if (ordering_ != nullptr && barrier.threads == 0 && released == live_warps_) {
    ordering_->settle(static_cast<int>(warps_.size()));
  }
  barrier = {.threads = barrier.threads, .lanes_arrived = barrier.lanes_arrived};
}

std::string Barriers::describe(std::uint32_t barrier) const {
  const Barrier& state = barriers_[barrier];
  return strf("{} of the {} warps that it expects have arrived", state.warps_arrived, warps_expected(state));
}

}  // namespace warpsmith::emulator
