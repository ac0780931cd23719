// Copy coalescing. Selection copies into every variable, pair and quad, and out of a variable that will change. A copy
// `to = from` is removed if
//   - `to` is written nowhere else, and its last use comes before `from` changes; or
//   - `from` was made earlier in the same basic block, `to` has been idle since, and the last use of `from` comes
//     before `to` changes again.
// The two registers are then merged under one name. A register cannot leave its bundle, so one side must be a whole
// bundle.
//
// Only the copies need a visit, because between two writes of a register nothing reads it but copies and the writer.
#include <algorithm>

#include "sass/codegen/simplify/simplify.h"

namespace warpsmith::codegen {
namespace {

class Coalescer {
 public:
  Coalescer(Machine& machine, const Journal& journal)
      : machine_{machine}, journal_{journal}, states_(machine.registers.size()), misnamed_{machine.instrs.size()} {
    std::uint32_t inside = 0;
    for (const std::uint32_t marker : journal.markers) {
      const Role role = machine.instrs[marker].role;
      if (role == Role::kLoop) {
        loops_.push_back({.start = Time::of_read(marker), .outer = inside});
        inside = static_cast<std::uint32_t>(loops_.size() - 1);
      } else if (role == Role::kEndLoop) {
        loops_[inside].end = Time::of_read(marker);
        inside = loops_[inside].outer;
      }
    }
  }

  void run(InstrSet& dropped) {
    auto marker = journal_.markers.begin();
    for (const std::uint32_t copy : journal_.copies) {
      if (dropped.contains(copy)) continue;
      for (; marker != journal_.markers.end() && *marker < copy; ++marker) basic_block_start_ = Time::of_read(*marker);
      now_ = Time::of_read(copy);
      while (started_ + 1 < loops_.size() && loops_[started_ + 1].start < now_) ++started_;
      const MachineInstr& instr = machine_.instrs[copy];
      if (absorb(instr.args[0], instr.args[1])) {
        dropped.add(copy);
      } else {
        instr.for_each_read([&](Register r) { stay_busy(name_of(r), now_); });
        misnamed_.add(copy);
      }
    }
    misnamed_.remove(dropped);
    for (const Register r : merged_) name_of(r);  // Each now leads straight to its last name.
    misnamed_.for_each([&](std::uint32_t i) { rename(machine_.instrs[i]); });
  }

 private:
  struct State {
    Register merged_into = kNoRegister;
    Time busy_until;  // The last use of what it has held so far.
    Time first;       // The instructions that may name the register itself, apart from copies and rewrites.
    Time last;
    RewriteId rewrite = RewriteId::kNone;  // The register's own first rewrite.
  };

  struct Loop {
    Time start;
    Time end = Time::never();
    std::uint32_t outer = 0;
  };

  Register name_of(Register r) {
    Register name = r;
    while (states_[name].merged_into != kNoRegister) name = states_[name].merged_into;
    if (name != r) states_[r].merged_into = name;
    return name;
  }

  void rename(MachineInstr& instr) const {
    for (Arg& arg : std::span{instr.args.data(), instr.operand_count + 1U}) {
      const Register name = states_[arg.virtual_register()].merged_into;
      arg.value = name | (arg.value & -static_cast<Register>(name == kNoRegister));  // A branch would be a toss-up.
    }
  }

  void stay_busy(Register r, Time until) {
    def_use_of(r);
    states_[r].busy_until = std::max(states_[r].busy_until, until);
  }

  // A value lasts through every loop that it enters.
  void extend_through_loops(DefUse& def_use) const {
    auto started = loops_.begin() + started_;
    if (started + 1 != loops_.end() && started[1].start < def_use.end) {
      started = std::ranges::upper_bound(loops_, def_use.end, {}, &Loop::start) - 1;
    }
    for (const Loop* loop = &*started; loop->start > def_use.start; loop = &loops_[loop->outer]) {
      if (loop->start < def_use.end) def_use.end = std::max(def_use.end, loop->end);
    }
  }

  // Covers all the registers that have been merged under this name. Its rewrites are only those still ahead.
  const DefUse& def_use_of(Register r) {
    DefUse& def_use = machine_.registers[r].def_use;
    Time& busy_until = states_[r].busy_until;
    if (states_[r].first == Time{}) {  // It is met for the first time.
      const Time last = machine_.registers[r].is_variable ? def_use.start : std::max(def_use.start, def_use.end);
      states_[r] = {.first = def_use.start, .last = last, .rewrite = def_use.rewrite};
      extend_through_loops(def_use);
    }
    if (def_use.start < now_) busy_until = std::max(busy_until, def_use.start);
    for (; journal_[def_use.rewrite].time < now_; def_use.rewrite = journal_[def_use.rewrite].next) {
      busy_until = std::max(busy_until, journal_[def_use.rewrite].time);
    }
    return def_use;
  }

  // The first rewrite after the copy in hand.
  RewriteId next_change(const DefUse& def_use) const {
    const Journal::Rewrite& first = journal_[def_use.rewrite];
    return first.time == now_.write() ? first.next : def_use.rewrite;
  }

  bool can_share(Register to_name, Register from_name) {
    const DefUse& to = def_use_of(to_name);
    const DefUse& from = def_use_of(from_name);
    const Time to_changes = journal_[next_change(to)].time;
    const Time from_changes = journal_[from.rewrite].time;
    if (to.start == now_.write() && to_changes == Time::never() && to.end < from_changes) return true;
    const bool local = from.start > basic_block_start_ && from_changes == Time::never();
    return local && states_[to_name].busy_until < from.start && from.end < to_changes;
  }

  bool absorb(Arg destination, Arg source) {
    if (!source.is_virtual() || source.flags != 0) return false;
    const Register to = name_of(destination.value);
    const Register from = name_of(source.value);
    if (to == from) return true;
    const int width = destination.width;
    const bool to_is_whole = machine_.registers[to].bundle_width == width;
    const bool from_is_whole = machine_.registers[from].bundle_width == width;
    if (!to_is_whole && !from_is_whole) return false;
    for (int component = 0; component < width; ++component) {
      if (!can_share(to + component, from + component)) return false;
    }
    const auto cost_to_rename = [&](Register r) { return states_[r].last - states_[r].first; };
    const bool rename_to = to_is_whole && (!from_is_whole || cost_to_rename(to) < cost_to_rename(from));
    for (int component = 0; component < width; ++component) merge(to + component, from + component, rename_to);
    return true;
  }

  // At most one side will be written again, and by then the other side's value is dead.
  void merge(Register to_name, Register from_name, bool rename_to) {
    const DefUse to = machine_.registers[to_name].def_use;
    const DefUse from = machine_.registers[from_name].def_use;
    const Register name = rename_to ? from_name : to_name;
    State& lost = states_[merged_.emplace_back(rename_to ? to_name : from_name)];
    lost.merged_into = name;
    misnamed_.add(lost.first.instr(), lost.last.instr());
    for (RewriteId i = lost.rewrite; i != RewriteId::kNone; i = journal_[i].next) {
      misnamed_.add(journal_[i].time.instr());
    }

    const bool from_changes = from.rewrite != RewriteId::kNone;
    machine_.registers[name].def_use = {.start = std::min(to.start, from.start),
                                        .end = std::max(to.end, from.end),
                                        .rewrite = from_changes ? from.rewrite : next_change(to)};
    states_[name].busy_until = std::max(
        {states_[to_name].busy_until, states_[from_name].busy_until, now_.write(), from_changes ? to.end : from.end});
  }

  Machine& machine_;
  const Journal& journal_;
  Recycled<State> states_;
  Recycled<Register> merged_;        // Those that have lost their names.
  std::vector<Loop> loops_{Loop{}};  // In the order of their starts, after one that stands for the whole kernel.
  InstrSet misnamed_;                // The instructions that may mention a register which was merged away.
  std::uint32_t started_ = 0;        // The last of loops_ that has started.
  Time now_;
  Time basic_block_start_;
};

}  // namespace

void coalesce_copies(Machine& machine, const Journal& journal, InstrSet& dropped) {
  Coalescer{machine, journal}.run(dropped);
}

}  // namespace warpsmith::codegen
