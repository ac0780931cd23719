// The hardware does not check fixed latencies, so each line is held back until the timing model allows it.
//
// One sweep follows the path that falls through every branch. The branch itself lasts for as long as the lines at its
// target need, so the paths that take it carry no hazard with them.
#include <algorithm>

#include "sass/codegen/emit/emit.h"
#include "sass/isa/cautions.h"

namespace warpsmith::codegen {
namespace {

using sass::Pipe;

class Clock {
 public:
  static constexpr int kStart = sass::kLongestDistance;  // Puts the blank history out of reach.

  Clock(const sass::Target& target, bool has_products)
      : distances_{sass::Distances::to_generate(target, has_products)},
        around_products_{sass::cautions_of(target.family, has_products).product_write_distance} {}

  // The first cycle from `time` on at which the line's registers and pipe allow it to issue.
  template <typename Arity>
  int earliest(const Line& line, Arity arity, int time) const {
    const Form& form = *line.form;
    time = std::max(time, pipe_free_[static_cast<int>(form.pipe.pipe)]);
    int i = 0;
    for (; i < arity.writes; ++i) {
      const Write& past = writes_[line.slots[i]];
      const sass::Distances::Entry& distance = distances_.at(past.row, form.refs[i].column);
      time = std::max(time, past.time + (form.guarded ? distance.guarded_write : distance.write));
    }
    for (; i < arity.refs; ++i) {
      const Write& past = writes_[line.slots[i]];
      time = std::max(time, past.time + distances_.at(past.row, form.refs[i].column).read);
    }
    if (time < all_read_ && (around_products_ != 0 || !form.writes_from_afar())) {
      for (i = 0; i < arity.writes; ++i) time = std::max(time, read_until_[line.slots[i]]);
    }
    if (!arity.plain && around_products_ != 0 && form.pipe.pipe == Pipe::kTensor) {
      for (i = 0; i < arity.writes; ++i) time = std::max(time, last_read_[line.slots[i]] + around_products_);
    }
    return time;
  }

  template <typename Arity>
  void issue(const Line& line, Arity arity, int time) {
    const Form& form = *line.form;
    for (int i = 0; i < arity.writes; ++i) writes_[line.slots[i]] = {time, form.refs[i].row};
    pipe_free_[static_cast<int>(form.pipe.pipe)] = time + form.pipe.interval;
    settled_ = std::max(settled_, time + form.settling);
    if (around_products_ != 0) {
      for (int i = arity.writes; i < arity.refs; ++i) last_read_[line.slots[i]] = time;
      settled_ = std::max(settled_, time + form.settling + around_products_);
    }
    if (arity.plain) return;
    if (form.lingering != 0) {
      all_read_ = std::max(all_read_, time + form.lingering);
      settled_ = std::max(settled_, all_read_);
      for (int i = arity.writes; i < arity.refs; ++i) read_until_[line.slots[i]] = all_read_;
    }
    if (form.opcode == Opcode::kBAR) {
      for (const Pipe pipe : {Pipe::kShared, Pipe::kGlobal, Pipe::kControl}) {
        pipe_free_[static_cast<int>(pipe)] = time + sass::kAfterBarrier;
      }
    }
  }

  // The first cycle from `time` on at which a branch may reach these lines. Their delays can only grow.
  int earliest_arrival(std::span<const Line> lines, int time) const {
    int distance = 0;
    for (const Line& line : lines) {
      if (time + distance >= settled_) break;
      time = earliest(line, AnyArity{line.form->write_count, line.form->ref_count}, time + distance) - distance;
      distance += line.delay;
      if (line.branches()) return std::max(time, settled_ - (distance - line.delay + line.form->least_stall));
      if (!line.falls_through()) break;
    }
    return time;
  }

 private:
  struct Write {
    int time = 0;
    int row = 0;
  };

  const sass::Distances& distances_;
  int around_products_;  // If not zero, how far a product's write stays from any read, and any write from its reads.
  std::array<Write, kSlots> writes_{};
  std::array<int, kSlots> last_read_{};   // Kept only for that.
  std::array<int, kSlots> read_until_{};  // When each register's lingering reads end.
  std::array<int, sass::kPipes> pipe_free_{};
  int all_read_ = 0;
  int settled_ = 0;  // When every access so far is safe from whatever may follow.
};

// A scoreboard is not seen to be taken in the very next cycle.
bool waits_too_soon(const Line& previous, const Line& line) {
  static_assert(sass::kScoreboardSetup == 2);
  const unsigned taken = 1U << previous.control.write_barrier | 1U << previous.control.read_barrier;
  return (line.control.wait & taken) != 0;
}

// A queued or tensor core instruction may not overwrite a register in the cycle after it was read. NAK lets CS2R do
// so, but ptxas does so only on Hopper.
bool overwrites_too_soon(const Line& previous, const Line& line) {
  const auto reads = std::span{previous.slots}.first(previous.form->ref_count).subspan(previous.form->write_count);
  const auto writes = std::span{line.slots}.first(line.form->write_count);
  const bool must_wait = line.form->writes_from_afar() || line.form->opcode == Opcode::kCS2R;
  return must_wait && std::ranges::find_first_of(reads, writes) != reads.end();
}

}  // namespace

void assign_delays(const sass::Target& target, std::span<Line> lines, bool has_products) {
  Clock clock{target, has_products};
  int previous_issue = Clock::kStart;
  clock.issue(lines[0], AnyArity{1, 1}, previous_issue);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    Line& previous = lines[i - 1];
    Line& line = lines[i];
    with_padded_arity(*line.form, [&](auto arity) {
      int issue = clock.earliest(line, arity, previous_issue + previous.delay);
      if (line.control.wait != 0 && waits_too_soon(previous, line)) issue = std::max(issue, previous_issue + 2);
      if (!arity.plain && issue == previous_issue + 1 && overwrites_too_soon(previous, line)) ++issue;
      if (!arity.plain && line.branches()) {
        // NOPs after a branch would not be on the path that takes it.
        const int arrival = clock.earliest_arrival(lines.subspan(line.target), issue + line.delay);
        issue = std::max(issue, arrival - sass::kMaxStallWithoutYield);
        line.delay = static_cast<std::uint16_t>(arrival - issue);
      }
      previous.delay = static_cast<std::uint16_t>(issue - previous_issue);
      clock.issue(line, arity, issue);
      previous_issue = issue;
    });
  }
}

}  // namespace warpsmith::codegen
