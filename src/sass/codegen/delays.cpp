// The hardware does not check fixed latencies, so each line is held back until the timing model allows it.
//
// One sweep follows the path that falls through every branch. A branch itself lasts until everything before it has
// settled, so the paths that take it carry no hazard with them.
#include <algorithm>

#include "sass/codegen/passes.h"
#include "sass/isa/timing.h"

namespace warpsmith::codegen {
namespace {

class Clock {
 public:
  Clock(const sass::Target& target, std::size_t lines) : target_{target} {
    events_.reserve(5 * lines);
    events_.push_back({.time = kLongAgo});
    barrier_set_.fill(kLongAgo);
  }

  // The first cycle from `time` on at which the line may issue.
  int earliest(const Line& line, int time) const {
    for (const sass::Access& read : line.footprint.reads()) {
      time = after(last_write_, read, time, sass::read_after_write);
    }
    for (const sass::Access& write : line.footprint.writes()) {
      time = after(last_write_, write, time, sass::write_after_write);
      time = after(last_read_, write, time, sass::write_after_read);
    }
    for (unsigned wait = line.instruction.control.wait; wait != 0; wait &= wait - 1) {
      time = std::max(time, barrier_set_[std::countr_zero(wait)] + sass::kScoreboardSetup);
    }
    return time;
  }

  void issue(const Line& line, int time) {
    for (const sass::Access& read : line.footprint.reads()) note(last_read_, read, time);
    for (const sass::Access& write : line.footprint.writes()) note(last_write_, write, time);
    barrier_set_[line.instruction.control.write_barrier] = time;
    barrier_set_[line.instruction.control.read_barrier] = time;
  }

  // When every access so far is safe from any that may follow.
  int settled(int time) const {
    int result = time;
    for (auto event = events_.rbegin(); event->time + sass::kLongestDistance > time; ++event) {
      if (event->writes) result = std::max(result, event->time + sass::settling_time(target_, event->access));
    }
    return result;
  }

 private:
  static constexpr int kLongAgo = -sass::kLongestDistance;

  // An access to one register, which names the one before it of the same kind.
  struct Event {
    sass::Access access;
    int time = 0;
    std::uint32_t previous = 0;
    bool writes = false;
  };
  using Latest = std::array<std::uint32_t, kSlots>;

  template <typename Distance>
  int after(const Latest& latest, const sass::Access& access, int time, Distance distance) const {
    for (int slot = first_slot(access); slot < first_slot(access) + access.count; ++slot) {
      const Event* event = &events_[latest[slot]];
      for (; event->time + sass::kLongestDistance > time; event = &events_[event->previous]) {
        time = std::max(time, event->time + distance(target_, event->access, access));
      }
    }
    return time;
  }

  void note(Latest& latest, const sass::Access& access, int time) {
    for (int slot = first_slot(access); slot < first_slot(access) + access.count; ++slot) {
      events_.push_back({access, time, latest[slot], &latest == &last_write_});
      latest[slot] = static_cast<std::uint32_t>(events_.size() - 1);
    }
  }

  const sass::Target& target_;
  std::vector<Event> events_;
  Latest last_write_{};
  Latest last_read_{};
  std::array<int, sass::kNoScoreboard + 1> barrier_set_{};
};

// The model allows less after these two, but this is what ptxas usually leaves.
int least_delay(const sass::Target& target, const sass::Instruction& instruction) {
  const bool synchronises = instruction.opcode == Opcode::kBAR || instruction.opcode == Opcode::kWARPSYNC;
  return synchronises ? 6 : sass::least_stall(target, instruction);
}

}  // namespace

void assign_delays(const sass::Target& target, std::span<Line> lines) {
  Clock clock{target, lines.size()};
  int time = 0;
  Line* previous = nullptr;
  for (Line& line : lines) {
    int issue = clock.earliest(line, time);
    line.delay = least_delay(target, line.instruction);
    if (line.branches()) {
      // NOPs after a branch would not be on the path that takes it.
      const int settled = clock.settled(issue);
      issue = std::max(issue, settled - sass::kMaxStallWithoutYield);
      line.delay = std::max(line.delay, settled - issue);
    }
    if (previous != nullptr) previous->delay += issue - time;
    clock.issue(line, issue);
    time = issue + line.delay;
    previous = &line;
  }
}

}  // namespace warpsmith::codegen
