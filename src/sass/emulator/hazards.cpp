#include "sass/emulator/hazards.h"

#include <algorithm>
#include <utility>

#include "core/format.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/grid.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {
namespace {

using sass::Access;

// A loop may store for ever without a wait. The hardware's queues are shorter than this, so the oldest are done.
constexpr std::size_t kMaxInFlight = 256;

// For each queue, a bit for every queue that one of its instructions cannot overtake.
struct QueuesAhead {
  Mask reading = 0;
  Mask writing = 0;
};
using QueueOrder = std::array<QueuesAhead, static_cast<int>(sass::Queue::kUnordered) + 1>;

QueueOrder make_queue_order() {
  QueueOrder order;
  for (std::size_t later = 0; later < order.size(); ++later) {
    for (std::size_t earlier = 0; earlier < order.size(); ++earlier) {
      const auto first = static_cast<sass::Queue>(earlier);
      const auto second = static_cast<sass::Queue>(later);
      order[later].reading |= static_cast<Mask>(sass::reads_in_order(first, second)) << earlier;
      order[later].writing |= static_cast<Mask>(sass::writes_in_order(first, second)) << earlier;
    }
  }
  return order;
}

bool is_written_with_sources(const DecodedWord& decoded, int slot) {
  return std::ranges::any_of(decoded.footprint.writes(),
                             [&](const Access& write) { return write.with_sources && first_slot(write) == slot; });
}

// It holds its read barrier until the copies before it are done, where LDGDEPBAR holds its write barrier.
bool is_bulk_commit(const DecodedWord& decoded) { return decoded.instruction.opcode == sass::Opcode::kUTMACMDFLUSH; }

std::string remedy(const sass::Control& earlier, bool is_write) {
  const bool by_read_barrier = !is_write && earlier.read_barrier != sass::kNoScoreboard;
  const int scoreboard = by_read_barrier ? earlier.read_barrier : earlier.write_barrier;
  if (scoreboard != sass::kNoScoreboard) return strf("wait on scoreboard {} first", scoreboard);
  return strf("give that instruction a {} barrier and wait on it", is_write ? "write" : "read");
}

}  // namespace

void Hazards::reset(Grid& grid, VerifiedPaths& verified, const Site& warp) {
  program_ = &grid.program();
  faults_ = grid.options().has(Check::kControlCodes) ? &grid.faults() : nullptr;
  verified_ = &verified;
  verified.resize(program_->code().size());
  warp_ = warp;
  recent_.reset();
  in_flight_.clear();
  reuse_ = {};
  being_read_.reset();
  being_written_.reset();
  finished_ = {};
}

template <typename Message>
[[gnu::noinline, gnu::cold]] void Hazards::report(const ErrorCode& code, const DecodedWord& decoded, Mask lanes,
                                                  const DecodedWord& earlier, const Message& message) const {
  if (faults_ == nullptr) return;
  faults_->report(code, {warp_.cluster, warp_.thread + first_lane(lanes), decoded.index},
                  {decoded.index, earlier.index}, message);
}

void Hazards::wait_for_mask(const DecodedWord& decoded, Mask active) {
  for_lanes(decoded.instruction.control.wait, [&](int scoreboard) {
    const Taker& taken = taken_[scoreboard];
    if (recent_.cycle() - taken.cycle < sass::kScoreboardSetup && decoded.instruction.opcode != sass::Opcode::kDEPBAR) {
      report(errors::kStallTooShort, decoded, active, *taken.decoded, [&] {
        return strf("waits on scoreboard {} only 1 cycle after {} takes it; stall that for {}", scoreboard,
                    program_->describe(taken.decoded->index), sass::kScoreboardSetup);
      });
    }
    wait(scoreboard, 0);
  });
}

void Hazards::finish_group(InFlight& commit) {
  if (commit.committed == 0) return;
  const Stream stream = is_bulk_commit(*commit.decoded) ? Stream::kBulkStores : Stream::kCopies;
  Time& finished = finished_[static_cast<int>(stream)];
  finished = std::max(finished, std::exchange(commit.committed, 0));
  has_finished_group_ = true;
}

void Hazards::pass_barrier(const DecodedWord& decoded) {
  if (!sass::drains_shared_reads(decoded.instruction)) return;
  for (InFlight& entry : in_flight_) {
    if (entry.decoded->footprint.queue == sass::Queue::kShared) entry.reading = false;
  }
  std::erase_if(in_flight_, [](const InFlight& entry) { return entry.is_over(); });
}

// DEPBAR.LE SB0, n lets the newest n be. A further operand is a mask of scoreboards that must be free.
void Hazards::wait_for_count(const DecodedWord& decoded) {
  std::span<const sass::Operand> sources = decoded.instruction.sources();
  if (sources.size() >= 2 && sources[0].is(sass::OperandKind::kScoreboard)) {
    if (sources[0].index < sass::kScoreboards) wait(sources[0].index, sources[1].value);
    sources = sources.subspan(2);
  }
  if (sources.empty()) return;
  const Mask scoreboards = sources[0].value & ((1U << sass::kScoreboards) - 1);
  for_lanes(scoreboards, [&](int scoreboard) { wait(scoreboard, 0); });
}

// Completes all but the newest `allowed` holders of the scoreboard, and whatever is ahead of them in their queues.
void Hazards::wait(int scoreboard, unsigned allowed) {
  if (!has_lane(held_, scoreboard)) return;
  if (allowed == 0) held_ &= ~kLaneBit[scoreboard];
  static const QueueOrder order = make_queue_order();
  QueuesAhead done;
  bool any_over = false;
  const auto holds = [&](const InFlight& one) {
    return one.write_barrier == scoreboard || one.read_barrier == scoreboard;
  };
  for (auto entry = std::find_if(in_flight_.rbegin(), in_flight_.rend(), holds); entry != in_flight_.rend(); ++entry) {
    bool written = entry->write_barrier == scoreboard;
    bool read = written || entry->read_barrier == scoreboard;
    if (read && allowed > 0) --allowed, read = written = false;
    if (written || (read && is_bulk_commit(*entry->decoded))) finish_group(*entry);
    written = written || has_lane(done.writing, entry->queue);
    read = read || written || has_lane(done.reading, entry->queue);
    if (!read) continue;

    if (written && entry->writing && !writers_overlap_) being_written_ &= ~entry->decoded->late_writes;
    if (written) entry->writing = false, done.writing |= order[entry->queue].writing;
    entry->reading = false, done.reading |= order[entry->queue].reading;
    any_over = any_over || entry->is_over();
  }
  if (any_over) std::erase_if(in_flight_, [](const InFlight& entry) { return entry.is_over(); });
}

// It also trims the two sets to what is still in flight, which a wait does only where that is easy.
void Hazards::check_in_flight(const DecodedWord& decoded, Mask active, Mask lanes) {
  SlotSet sources;
  for (const InFlight& entry : in_flight_) {
    if (entry.reading) sources |= entry.decoded->late_reads;
  }
  being_read_ = sources;
  if (decoded.touched.meets(being_written_)) {
    being_written_.reset();
    writers_overlap_ = false;
    for (const InFlight& entry : in_flight_) {
      if (!entry.writing) continue;
      writers_overlap_ = writers_overlap_ || being_written_.meets(entry.decoded->late_writes);
      being_written_ |= entry.decoded->late_writes;
    }
  }
  if (!may_clash(decoded)) return;
  for (auto earlier = in_flight_.rbegin(); earlier != in_flight_.rend(); ++earlier) {
    if (((decoded.touched & earlier->decoded->late_writes) | (decoded.written & earlier->decoded->late_reads)).none())
      continue;
    for (const Access& read : decoded.footprint.reads()) {
      check_against(*earlier, decoded, read, false, lanes_of(read, active, lanes));
    }
    for (const Access& write : decoded.footprint.writes()) check_against(*earlier, decoded, write, true, lanes);
  }
}

void Hazards::check_against(const InFlight& earlier, const DecodedWord& decoded, const Access& access, bool writes,
                            Mask lanes) const {
  lanes &= earlier.lanes;
  if (lanes == 0) return;
  const sass::Queue before = earlier.decoded->footprint.queue;
  const bool queued = writes && access.late;
  const bool still_writing = earlier.writing && !(queued && sass::writes_in_order(before, decoded.footprint.queue));
  const bool still_reading = earlier.reading && !(queued && sass::reads_in_order(before, decoded.footprint.queue));
  for (int i = 0; i < access.count; ++i) {
    const int slot = first_slot(access) + i;
    const bool after_write = still_writing && earlier.decoded->late_writes[slot] &&
                             (earlier.reading || !is_written_with_sources(*earlier.decoded, slot));
    const bool after_read = writes && still_reading && earlier.decoded->late_reads[slot];
    if (!after_write && !after_read) continue;
    report(errors::kUnwaitedScoreboard, decoded, lanes, *earlier.decoded, [&] {
      return strf("{} {} while {} may still be {} it; {}", writes ? "writes" : "reads",
                  sass::register_name(access.file, access.first + i), program_->describe(earlier.decoded->index),
                  after_write ? "writing" : "reading", remedy(earlier.decoded->instruction.control, after_write));
    });
  }
}

// True if the instruction is safe on this path, whatever the lanes.
[[gnu::noinline]] bool Hazards::check_stalls(const DecodedWord& decoded, Mask active, Mask lanes) const {
  if (!decoded.legal_control) {
    report(errors::kStallTooShort, decoded, active, decoded,
           [&] { return sass::control_fault(program_->target(), decoded.instruction); });
  }
  const RecentIssues::Verdict verdict = recent_.examine(program_->target(), decoded, active, lanes);
  if (verdict.clash) {
    const RecentIssues::Clash& clash = *verdict.clash;
    report(errors::kStallTooShort, decoded, clash.lanes, *clash.earlier, [&] {
      return strf("{} {} at a distance of {} from {}, which {} it, but needs {} cycles; raise the stalls between them",
                  clash.writes ? "writes" : "reads",
                  sass::register_name(clash.access->file, clash.access->first + clash.offset), clash.distance,
                  program_->describe(clash.earlier->index), clash.earlier_writes ? "writes" : "reads", clash.needed);
    });
  }
  return !verdict.depends_on_lanes;
}

void Hazards::pass_reuse_cache(const DecodedWord& decoded, Mask active) {
  if (const int stale = reuse_.stale_register(decoded.ports); stale != sass::kZeroRegister) {
    report(errors::kStallTooShort, decoded, active, decoded, [&] {
      return strf(
          "may read the R{0} that a reuse flag kept before it was written; remove .reuse from the last read of R{0}",
          stale);
    });
  }
  reuse_.read(decoded.ports);
  reuse_.write(decoded.footprint);
}

void Hazards::start(const DecodedWord& decoded, Mask lanes, Time now) {
  const sass::Control& control = decoded.instruction.control;
  for (const std::uint8_t scoreboard : {control.write_barrier, control.read_barrier}) {
    if (scoreboard >= sass::kScoreboards) continue;
    taken_[scoreboard] = {&decoded, recent_.cycle()};
    held_ |= kLaneBit[scoreboard];
  }
  if (decoded.footprint.queue == sass::Queue::kWarpgroup) return;  // ProductGroups watches those.
  if (in_flight_.size() == kMaxInFlight) {
    for (InFlight& oldest : std::span{in_flight_}.first(kMaxInFlight / 2)) finish_group(oldest);
    in_flight_.erase(in_flight_.begin(), in_flight_.begin() + kMaxInFlight / 2);
  }
  const bool commits =
      (decoded.instruction.opcode == sass::Opcode::kLDGDEPBAR || is_bulk_commit(decoded)) && lanes != 0;
  // It is filled in place, since a copy would stall on the narrow stores that made it.
  InFlight& entry = in_flight_.emplace_back();
  entry.decoded = &decoded;
  entry.lanes = lanes;
  entry.queue = static_cast<std::uint8_t>(decoded.footprint.queue);
  entry.write_barrier = control.write_barrier;
  entry.read_barrier = control.read_barrier;
  entry.writing = control.write_barrier != sass::kNoScoreboard || decoded.late_writes.any();
  entry.committed = commits ? now : 0;
  being_read_ |= decoded.late_reads;
  writers_overlap_ = writers_overlap_ || being_written_.meets(decoded.late_writes);
  being_written_ |= decoded.late_writes;
}

}  // namespace warpsmith::emulator
