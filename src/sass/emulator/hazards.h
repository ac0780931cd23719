// Holds one warp to the timing model along the path that it really takes.
//
// Results are computed at issue, so a missing wait would go unnoticed; this is what notices. Two accesses conflict only
// in lanes that take part in both.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "sass/emulator/fault_log.h"
#include "sass/emulator/lanes.h"
#include "sass/emulator/ordering.h"
#include "sass/emulator/program.h"
#include "sass/emulator/recent_issues.h"
#include "sass/emulator/stream.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {

class Hazards {
 public:
  // `warp` names the cluster and the warp's first thread.
  void reset(Grid& grid, VerifiedPaths& verified, const Site& warp);

  // Reports the instruction if it may not issue now. Its guard is read by the `active` lanes, and the rest by those in
  // `lanes`. True if it has waited for a group of asynchronous copies.
  bool issue(const DecodedWord& decoded, Mask active, Mask lanes, Time now);

  // When the latest group that has been waited for was committed.
  Time finished(Stream stream) const { return finished_[static_cast<int>(stream)]; }

 private:
  // The latest instruction to take a scoreboard.
  struct Taker {
    const DecodedWord* decoded = nullptr;
    std::uint64_t cycle = 0;
  };

  // A variable-latency instruction that no wait has covered yet.
  struct InFlight {
    const DecodedWord* decoded = nullptr;
    Mask lanes = 0;
    std::uint8_t queue = 0;
    std::uint8_t write_barrier = sass::kNoScoreboard;
    std::uint8_t read_barrier = sass::kNoScoreboard;
    bool reading = true;
    bool writing = true;
    Time committed = 0;  // If it commits a group of copies that has not been waited for.

    bool is_over() const { return !reading && !writing && committed == 0; }
  };

  template <typename Message>
  void report(const ErrorCode& code, const DecodedWord& decoded, Mask lanes, const DecodedWord& earlier,
              const Message& message) const;
  void wait_for_mask(const DecodedWord& decoded, Mask active);
  void wait(int scoreboard, unsigned allowed);
  void wait_for_count(const DecodedWord& decoded);
  void pass_barrier(const DecodedWord& decoded);
  bool may_clash(const DecodedWord& decoded) const {
    return decoded.touched.meets(being_written_) || decoded.written.meets(being_read_);
  }
  void check_in_flight(const DecodedWord& decoded, Mask active, Mask lanes);
  void check_against(const InFlight& earlier, const DecodedWord& decoded, const sass::Access& access, bool writes,
                     Mask lanes) const;
  bool check_stalls(const DecodedWord& decoded, Mask active, Mask lanes) const;
  void pass_reuse_cache(const DecodedWord& decoded, Mask active);
  void start(const DecodedWord& decoded, Mask lanes, Time now);
  void finish_group(InFlight& commit);

  const Program* program_ = nullptr;
  FaultLog* faults_ = nullptr;  // Null if the check is off. Groups of copies are still counted.
  VerifiedPaths* verified_ = nullptr;
  Site warp_;
  RecentIssues recent_;
  std::array<Taker, sass::kScoreboards> taken_;
  Mask held_ = 0;                    // At least the scoreboards that those in flight hold.
  std::vector<InFlight> in_flight_;  // Oldest first.
  SlotSet being_read_;               // At least the registers that those in flight still need.
  SlotSet being_written_;
  bool writers_overlap_ = false;  // Two in flight may write one register.
  sass::ReuseCache reuse_;
  std::array<Time, kWarpStreams> finished_{};
  bool has_finished_group_ = false;
};

[[gnu::always_inline]] inline bool Hazards::issue(const DecodedWord& decoded, Mask active, Mask lanes, Time now) {
  const sass::Instruction& instruction = decoded.instruction;
  if (instruction.control.wait != 0) wait_for_mask(decoded, active);
  if (faults_ != nullptr) {
    if (may_clash(decoded)) check_in_flight(decoded, active, lanes);
    const std::uint32_t path = recent_.path_to(decoded.index);
    if (!verified_->has(decoded.index, path) && check_stalls(decoded, active, lanes))
      verified_->add(decoded.index, path);
    if (decoded.may_keep_stale || !reuse_.is_empty()) pass_reuse_cache(decoded, active);
  }
  if (instruction.opcode == sass::Opcode::kDEPBAR && lanes != 0) wait_for_count(decoded);
  if (instruction.opcode == sass::Opcode::kBAR) pass_barrier(decoded);
  if (decoded.footprint.variable_latency || instruction.control.write_barrier < sass::kScoreboards ||
      instruction.control.read_barrier < sass::kScoreboards) {
    start(decoded, lanes, now);
  }
  recent_.add(decoded, active, lanes);
  return std::exchange(has_finished_group_, false);
}

}  // namespace warpsmith::emulator
