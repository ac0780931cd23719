// One warp's part in the asynchronous products of its warpgroup: the groups that it has committed, and the registers
// that they hold.
//
// A product is computed as it issues. On a GPU it uses its registers at any time from the last WARPGROUP.ARRIVE until a
// WARPGROUP.DEPBAR has waited for its group, so `watch` faults if another instruction could tell the difference.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sass/emulator/ordering.h"
#include "sass/emulator/program.h"

namespace warpsmith::emulator {

// Where the warps of a warpgroup wait for one another. It comes after the block's barriers and the cluster's.
inline constexpr std::uint32_t kWarpgroupBarrier = 17;

class ProductGroups {
 public:
  void reset() { *this = {}; }

  // Called before any instruction runs, with the checks on.
  void watch(const Issue& issue);

  void fence();
  void commit() { ++committed_; }
  std::uint32_t committed() const { return committed_; }

  // All four warps have issued the last group by this time.
  void close(Time time) { closed_[committed_ % closed_.size()] = time; }

  // Finishes all but the newest `allowed` groups, and gives the time by which those were issued.
  Time wait(std::uint32_t allowed);

 private:
  struct InFlight {
    const DecodedWord* product = nullptr;
    std::uint32_t group = 0;  // Counts from 1.
  };

  void start(const Issue& issue);
  void require_finished(const Issue& issue, const SlotSet& touched, const SlotSet& written) const;

  std::uint32_t committed_ = 0;
  std::array<Time, 8> closed_{};  // A wait can leave no more than seven.
  std::vector<InFlight> in_flight_;
  SlotSet being_read_;
  SlotSet being_written_;

  bool is_fenced_ = false;
  SlotSet touched_since_fence_;  // By other instructions than products.
  SlotSet written_since_fence_;
};

}  // namespace warpsmith::emulator
