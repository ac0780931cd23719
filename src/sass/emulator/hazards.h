// Holds one warp to the timing model along the path that it really takes.
//
// Results are computed at issue, so a missing wait would go unnoticed; this is what notices. Two accesses conflict only
// in lanes that take part in both.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sass/emulator/lanes.h"
#include "sass/emulator/ordering.h"
#include "sass/emulator/program.h"
#include "sass/emulator/stream.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {

class Hazards {
 public:
  void reset(const Program& program);

  // Faults if the instruction may not issue now. Its guard is read by the `active` lanes, and the rest by those in
  // `lanes`. True if it has waited for a group of asynchronous copies.
  bool issue(const DecodedWord& decoded, Mask active, Mask lanes, Time now);

  // When the latest group that has been waited for was committed.
  Time finished(Stream stream) const { return finished_[static_cast<int>(stream)]; }

 private:
  // The latest access of one kind to a register.
  struct Touch {
    const DecodedWord* decoded = nullptr;
    const sass::Access* access = nullptr;
    std::uint64_t cycle = 0;
    Mask lanes = 0;
    std::uint32_t horizon = 0;  // From this distance on, nothing can clash with it.
  };
  struct Slot {
    Touch write;
    Touch read;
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

  void wait(const DecodedWord& decoded, int scoreboard, unsigned allowed, int lane);
  void wait_for_count(const DecodedWord& decoded, int lane);
  void pass_barrier(const DecodedWord& decoded);
  bool may_clash(const DecodedWord& decoded) const {
    return ((decoded.touched & being_written_) | (decoded.written & being_read_)).any();
  }
  void check_in_flight(const DecodedWord& decoded, Mask active, Mask lanes);
  void check_against(const InFlight& earlier, const DecodedWord& decoded, const sass::Access& access, bool writes,
                     Mask lanes) const;
  void check_distances(const DecodedWord& decoded, Mask active, Mask lanes) const;
  void pass_reuse_cache(const DecodedWord& decoded, int lane);
  void record(const DecodedWord& decoded, Mask active, Mask lanes, Time now);
  void finish_group(InFlight& commit);

  const Program* program_ = nullptr;
  const sass::Distances* distances_ = nullptr;
  std::uint64_t cycle_ = 0;
  std::vector<Slot> slots_;
  std::array<Touch, sass::kScoreboards> taken_;
  std::vector<InFlight> in_flight_;  // Oldest first.
  SlotSet being_read_;               // At least the registers that those in flight still need.
  SlotSet being_written_;
  sass::ReuseCache reuse_;
  std::array<Time, kWarpStreams> finished_{};
  bool has_finished_group_ = false;
};

}  // namespace warpsmith::emulator
