#include "sass/emulator/hazards.h"

#include <algorithm>
#include <utility>

#include "sass/emulator/fault.h"
#include "sass/isa/timing.h"

namespace warpsmith::emulator {
namespace {

using sass::Access;

// A loop may store for ever without a wait. The hardware's queues are shorter than this, so the oldest are done.
constexpr std::size_t kMaxInFlight = 256;

Mask lanes_of(const Access& access, Mask active, Mask lanes) {
  return access.operand == Access::kGuard ? active : lanes;
}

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

void Hazards::reset(const Program& program) {
  program_ = &program;
  distances_ = &sass::Distances::of(program.target());
  cycle_ += sass::kLongestDistance;  // Puts every recorded access out of reach.
  slots_.resize(kFirstGeneralSlot + program.registers());
  in_flight_.clear();
  reuse_ = {};
  being_read_.reset();
  being_written_.reset();
  finished_ = {};
}

bool Hazards::issue(const DecodedWord& decoded, Mask active, Mask lanes, Time now) {
  const int lane = first_lane(active);
  if (!decoded.legal_control) {
    fault(errors::kStallTooShort, lane, "{}", sass::control_fault(program_->target(), decoded.instruction));
  }
  for_lanes(decoded.instruction.control.wait, [&](int scoreboard) { wait(decoded, scoreboard, 0, lane); });
  if (may_clash(decoded)) check_in_flight(decoded, active, lanes);
  if (decoded.is_runnable) check_distances(decoded, active, lanes);
  if (decoded.instruction.opcode == sass::Opcode::kDEPBAR && lanes != 0) wait_for_count(decoded, lane);
  if (decoded.instruction.opcode == sass::Opcode::kBAR) pass_barrier(decoded);
  if (decoded.ports.reuse != 0 || !reuse_.is_empty()) pass_reuse_cache(decoded, lane);
  record(decoded, active, lanes, now);
  cycle_ += decoded.cycles;
  return std::exchange(has_finished_group_, false);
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
void Hazards::wait_for_count(const DecodedWord& decoded, int lane) {
  std::span<const sass::Operand> sources = decoded.instruction.sources();
  if (sources.size() >= 2 && sources[0].is(sass::OperandKind::kScoreboard)) {
    if (sources[0].index < sass::kScoreboards) wait(decoded, sources[0].index, sources[1].value, lane);
    sources = sources.subspan(2);
  }
  if (sources.empty()) return;
  const Mask scoreboards = sources[0].value & ((1U << sass::kScoreboards) - 1);
  for_lanes(scoreboards, [&](int scoreboard) { wait(decoded, scoreboard, 0, lane); });
}

// Completes all but the newest `allowed` holders of the scoreboard, and whatever is ahead of them in their queues.
void Hazards::wait(const DecodedWord& decoded, int scoreboard, unsigned allowed, int lane) {
  const Touch& taken = taken_[scoreboard];
  if (cycle_ - taken.cycle < sass::kScoreboardSetup && decoded.instruction.opcode != sass::Opcode::kDEPBAR) {
    fault(errors::kStallTooShort, lane, "waits on scoreboard {} only 1 cycle after {} takes it; stall that for {}",
          scoreboard, program_->describe(taken.decoded->index), sass::kScoreboardSetup);
  }
  static const QueueOrder order = make_queue_order();
  QueuesAhead done;
  bool any_over = false;
  for (auto entry = in_flight_.rbegin(); entry != in_flight_.rend(); ++entry) {
    bool written = entry->write_barrier == scoreboard;
    bool read = written || entry->read_barrier == scoreboard;
    if (read && allowed > 0) --allowed, read = written = false;
    if (written || (read && is_bulk_commit(*entry->decoded))) finish_group(*entry);
    written = written || has_lane(done.writing, entry->queue);
    read = read || written || has_lane(done.reading, entry->queue);
    if (!read) continue;

    if (written) entry->writing = false, done.writing |= order[entry->queue].writing;
    entry->reading = false, done.reading |= order[entry->queue].reading;
    any_over = any_over || entry->is_over();
  }
  if (any_over) std::erase_if(in_flight_, [](const InFlight& entry) { return entry.is_over(); });
}

// It also trims the two sets to what is still in flight, which a wait does not stop to do.
void Hazards::check_in_flight(const DecodedWord& decoded, Mask active, Mask lanes) {
  being_read_.reset();
  being_written_.reset();
  for (const InFlight& entry : in_flight_) {
    if (entry.reading) being_read_ |= entry.decoded->late_reads;
    if (entry.writing) being_written_ |= entry.decoded->late_writes;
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
    fault(errors::kUnwaitedScoreboard, first_lane(lanes), "{} {} while {} may still be {} it; {}",
          writes ? "writes" : "reads", sass::register_name(access.file, access.first + i),
          program_->describe(earlier.decoded->index), after_write ? "writing" : "reading",
          remedy(earlier.decoded->instruction.control, after_write));
  }
}

void Hazards::check_distances(const DecodedWord& decoded, Mask active, Mask lanes) const {
  const auto check = [&](const Access& access, Touch Slot::*kind, auto least_distance, const char* verb) {
    for (int i = 0; i < access.count; ++i) {
      const Touch& earlier = slots_[first_slot(access) + i].*kind;
      const std::uint64_t distance = cycle_ - earlier.cycle;
      if (distance >= earlier.horizon) continue;
      const Mask both = lanes_of(access, active, lanes) & earlier.lanes;
      if (both == 0) continue;
      const int needed = least_distance(earlier, access);
      if (static_cast<int>(distance) >= needed) continue;
      fault(errors::kStallTooShort, first_lane(both),
            "{} {} at a distance of {} from {}, which {} it, but needs {} cycles; raise the stalls between them", verb,
            sass::register_name(access.file, access.first + i), distance, program_->describe(earlier.decoded->index),
            kind == &Slot::write ? "writes" : "reads", needed);
    }
  };
  const sass::Target& target = program_->target();
  const auto read_after_write = [&](const Touch& first, const Access& second) {
    return sass::read_after_write(target, *first.access, second);
  };
  const auto write_after_write = [&](const Touch& first, const Access& second) {
    return sass::write_after_write(target, *first.access, second, first.decoded->instruction.is_guarded());
  };
  const auto write_after_read = [&](const Touch& first, const Access& second) {
    return sass::write_after_read(target, *first.access, second);
  };
  for (const Access& read : decoded.footprint.reads()) check(read, &Slot::write, read_after_write, "reads");
  for (const Access& write : decoded.footprint.writes()) {
    check(write, &Slot::write, write_after_write, "writes");
    check(write, &Slot::read, write_after_read, "writes");
  }
}

void Hazards::pass_reuse_cache(const DecodedWord& decoded, int lane) {
  if (const int stale = reuse_.stale_register(decoded.ports); stale != sass::kZeroRegister) {
    fault(errors::kStallTooShort, lane,
          "may read the R{0} that a reuse flag kept before it was written; remove .reuse from the last read of R{0}",
          stale);
  }
  reuse_.read(decoded.ports);
  reuse_.write(decoded.footprint);
}

void Hazards::record(const DecodedWord& decoded, Mask active, Mask lanes, Time now) {
  const auto touch = [&](const Access& access, Touch Slot::*kind, int horizon) {
    const Touch made{&decoded, &access, cycle_, lanes_of(access, active, lanes), static_cast<std::uint32_t>(horizon)};
    if (made.lanes == 0) return;
    for (Slot& slot : std::span{slots_}.subspan(first_slot(access), access.count)) slot.*kind = made;
  };
  if (decoded.is_runnable) {
    for (const Access& read : decoded.footprint.reads()) touch(read, &Slot::read, sass::kLongestReadDistance);
    for (const Access& write : decoded.footprint.writes()) {
      touch(write, &Slot::write, distances_->longest(sass::Distances::row_of(write)));
    }
  }

  const sass::Control& control = decoded.instruction.control;
  bool takes_scoreboard = false;
  for (const std::uint8_t scoreboard : {control.write_barrier, control.read_barrier}) {
    if (scoreboard >= sass::kScoreboards) continue;
    taken_[scoreboard] = {.decoded = &decoded, .cycle = cycle_};
    takes_scoreboard = true;
  }
  if (!takes_scoreboard && !decoded.footprint.variable_latency) return;
  if (decoded.footprint.queue == sass::Queue::kWarpgroup) return;  // ProductGroups watches those.
  if (in_flight_.size() == kMaxInFlight) {
    for (InFlight& oldest : std::span{in_flight_}.first(kMaxInFlight / 2)) finish_group(oldest);
    in_flight_.erase(in_flight_.begin(), in_flight_.begin() + kMaxInFlight / 2);
  }
  const bool commits =
      (decoded.instruction.opcode == sass::Opcode::kLDGDEPBAR || is_bulk_commit(decoded)) && lanes != 0;
  in_flight_.push_back({.decoded = &decoded,
                        .lanes = lanes,
                        .queue = static_cast<std::uint8_t>(decoded.footprint.queue),
                        .write_barrier = control.write_barrier,
                        .read_barrier = control.read_barrier,
                        .writing = control.write_barrier != sass::kNoScoreboard || decoded.late_writes.any(),
                        .committed = commits ? now : 0});
  being_read_ |= decoded.late_reads;
  being_written_ |= decoded.late_writes;
}

}  // namespace warpsmith::emulator
