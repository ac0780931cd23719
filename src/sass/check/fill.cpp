#include "sass/check/fill.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "sass/check/hazard.h"
#include "sass/isa/control_choices.h"
#include "sass/isa/encoding.h"

namespace warpsmith::sass {
namespace {

int index_at(std::uint32_t offset) { return static_cast<int>(offset / kWordBytes); }

// What ptxas gives at the least, where that is more than the checker asks. ERRBAR's stall of 0 is the longest of all.
int usual_stall(const Target& target, const Instruction& instruction) {
  if (instruction.opcode == Opcode::kERRBAR) return 0;
  if (instruction.opcode == Opcode::kMEMBAR || instruction.opcode == Opcode::kCGAERRBAR) return 6;
  return least_stall(target, instruction);
}

// These act on something other than registers, so no hazard calls for their barriers. ptxas waits for them all the
// same.
bool acts_unseen(const Instruction& instruction) {
  using enum Opcode;
  constexpr std::array kAlways{kFENCE, kUSETMAXREG, kUTMACCTL};
  return std::ranges::count(kAlways, instruction.opcode) != 0 ||
         (instruction.opcode == kMEMBAR && instruction.has(Mod::kCTA)) ||
         (instruction.opcode == kCCTL && instruction.has(Mod::kUniformCache)) ||
         (instruction.opcode == kSYNCS && (instruction.has(Mod::kEXCH) || instruction.has(Mod::kCCTL)));
}

class Filler {
 public:
  Filler(Kernel& kernel, const std::vector<bool>& open)
      : kernel_(kernel), open_(open), budget_(kernel), flow_(kernel, budget_, ignored_), before_(flow_.predecessors()) {
    for (int index = 0; index < flow_.size(); ++index) {
      const Instruction& instruction = flow_[index].instruction;
      if (open_[index]) flow_.control(index).stall = usual_stall(flow_.target(), instruction);
      if (is_partial_wait(instruction) && instruction.operands[0].index < kScoreboards)
        counted_ |= 1U << instruction.operands[0].index;
    }
  }

  NopsWanted fill() && {
    give_barriers();
    // A search stops at the first clash on each path, so mending those can show others. Codes only ever grow.
    for (int round = 0; round < kMostRounds && add_waits(); ++round) nops_.clear();
    const NopsWanted for_waits = nops_;
    for (int round = 0; round < kMostRounds && add_stalls(); ++round) nops_ = for_waits;
    for (int index = 0; index < flow_.size(); ++index) {
      if (open_[index]) set_control(kernel_.code[index], with_yield(index));
    }
    return std::move(nops_);
  }

 private:
  static constexpr int kMostRounds = 16;

  // The hazards that need more cycles, or else those that need a wait, in the order of the later instruction.
  std::vector<Finding> find_hazards(bool of_cycles) const {
    Budget budget{kernel_};
    std::vector<Finding> found;
    check_scoreboards(flow_, budget, found);
    if (of_cycles) {
      check_stalls(flow_, budget, found);
      check_warpgroup_products(flow_, budget, found);
    }
    std::erase_if(found, [&](const Finding& finding) { return (finding.missing_cycles != 0) != of_cycles; });
    std::ranges::stable_sort(found, {}, &Finding::offset);
    return found;
  }

  // Calls `visit`, until it gives true, with the instructions between the two that every path passes: back from the
  // later one as far as a join, and then back from the first fork after the earlier one, which is itself the last.
  template <typename Visit>
  bool any_between(int earlier, int later, Visit visit) const {
    int first = later;
    for (int steps = 0; before_[first].size() == 1 && steps < flow_.size(); ++steps) {
      first = before_[first][0];
      if (visit(first)) return true;
      if (first == earlier) return false;
    }
    int last = earlier;
    while (flow_.runs_straight_on(last) && last + 1 != first) ++last;
    for (; last >= earlier; --last) {
      if (visit(last)) return true;
    }
    return false;
  }

  // Whether the writer gave the codes of both instructions and of a whole path between them. A hazard there is theirs.
  bool is_all_given(int earlier, int later) const {
    if (open_[earlier] || open_[later]) return false;
    std::vector<bool> seen(flow_.size());
    for (std::vector pending{later}; !pending.empty();) {
      const int index = pending.back();
      pending.pop_back();
      for (const int previous : before_[index]) {
        if (previous == earlier) return true;
        if (!open_[previous] && !seen[previous]) seen[previous] = true, pending.push_back(previous);
      }
    }
    return false;
  }

  // Every path into an instruction passes a NOP that stands between its label and it.
  void want_nops(int earlier, int later, int count) {
    if (!is_all_given(earlier, later)) nops_[later] = std::max(nops_[later], count);
  }

  bool needs_result(const Finding& hazard) const {
    const std::span<const Access> writes = flow_[index_at(*hazard.cause)].footprint.writes();
    return hazard.kind != FindingKind::kWriteAfterRead && std::ranges::any_of(writes, &Access::late);
  }

  // Times are as ScoreboardAllocator counts them.
  int time_of(int index) const { return flow_.size() + 1 - index; }

  struct Need {
    int wanted = 0;  // When it is first waited for, or 0 for never.
    int user = 0;
  };

  void give_barriers() {
    std::vector<Need> results(flow_.size());
    std::vector<Need> sources(flow_.size());
    for (const Finding& hazard : find_hazards(false)) {
      const int earlier = index_at(*hazard.cause);
      const int later = index_at(hazard.offset);
      Need& need = (needs_result(hazard) ? results : sources)[earlier];
      if (const int wanted = later > earlier ? time_of(later) : 1; wanted > need.wanted) need = {wanted, later};
    }
    ScoreboardAllocator allocator{counted_};
    for (int index = 0; index < flow_.size(); ++index) {
      Control& control = flow_.control(index);
      const Queue queue = flow_[index].footprint.queue;
      if (!open_[index]) {
        if (control.write_barrier < kScoreboards) allocator.hold(control.write_barrier, time_of(index), 1, queue);
        continue;
      }
      give_special_barrier(index, allocator);
      if (results[index].wanted != 0 && control.write_barrier == kNoScoreboard)
        control.write_barrier = choose(index, results[index], queue, allocator);
      // The write barrier covers the sources too, and is enough if it is waited for first anyway.
      if (sources[index].wanted > results[index].wanted && control.read_barrier == kNoScoreboard) {
        const Traits traits = traits_of(flow_.target(), flow_[index].instruction);
        std::uint8_t& barrier = (traits & trait::kNoReadBarrier) == 0 ? control.read_barrier : control.write_barrier;
        if (barrier == kNoScoreboard) barrier = choose(index, sources[index], Queue::kNone, allocator);
      }
    }
  }

  // A user whose code was given can only be served by a scoreboard that it already waits on.
  std::uint8_t choose(int index, Need need, Queue kind, ScoreboardAllocator& allocator) const {
    const unsigned given = open_[need.user] ? 0 : flow_[need.user].instruction.control.wait & ~counted_;
    if (given == 0) return allocator.assign(time_of(index), need.wanted, kind);
    allocator.hold(std::countr_zero(given), time_of(index), need.wanted, kind);
    return std::countr_zero(given);
  }

  void give_special_barrier(int index, ScoreboardAllocator& allocator) {
    const Instruction& instruction = flow_[index].instruction;
    if (!flow_.runs_straight_on(index)) return;
    const Instruction& next = flow_[index + 1].instruction;
    // A commit of asynchronous copies holds the scoreboard that DEPBAR.LE counts. Where nothing counts it, and for a
    // bulk commit before a NOP, which is how ptxas writes some waits, it is waited for at once.
    const bool is_bulk_commit = instruction.opcode == Opcode::kUTMACMDFLUSH;
    const bool is_commit = is_bulk_commit || instruction.opcode == Opcode::kLDGDEPBAR;
    if (!is_commit && !acts_unseen(instruction)) return;
    const bool takes_write_barrier = (traits_of(flow_.target(), instruction) & trait::kNoWriteBarrier) == 0;
    const bool by_write = takes_write_barrier && !is_bulk_commit && instruction.opcode != Opcode::kUTMACCTL &&
                          instruction.opcode != Opcode::kMEMBAR;
    std::uint8_t& barrier = by_write ? flow_.control(index).write_barrier : flow_.control(index).read_barrier;
    if (is_commit && counted_ != 0 && !(is_bulk_commit && next.opcode == Opcode::kNOP)) {
      const bool is_next = is_partial_wait(next) && next.operands[0].index < kScoreboards;
      barrier = is_next ? next.operands[0].index : std::countr_zero(counted_);
      return;
    }
    barrier = choose(index, {time_of(index + 1), index + 1}, Queue::kNone, allocator);
    unseen_.emplace_back(index, barrier);
  }

  // A given instruction may have no barrier, and rely on that of a later one which cannot overtake it.
  std::uint8_t barrier_for(const Finding& hazard) {
    const int earlier = index_at(*hazard.cause);
    const int later = index_at(hazard.offset);
    const bool of_result = needs_result(hazard);
    const Queue queue = flow_[earlier].footprint.queue;
    for (int index = earlier; index == earlier || index < (later > earlier ? later : flow_.size()); ++index) {
      const Queue own = flow_[index].footprint.queue;
      if (index != earlier && !(of_result ? writes_in_order(queue, own) : reads_in_order(queue, own))) continue;
      Control& control = flow_.control(index);
      if (!of_result && control.read_barrier < kScoreboards) return control.read_barrier;
      if (control.write_barrier < kScoreboards) return control.write_barrier;
      const Traits denied = of_result ? trait::kNoWriteBarrier : trait::kNoReadBarrier;
      if (!open_[index] || (traits_of(flow_.target(), flow_[index].instruction) & denied) != 0) continue;
      std::uint8_t& barrier = of_result ? control.write_barrier : control.read_barrier;
      return barrier = ScoreboardAllocator{counted_}.assign(0, 0, Queue::kNone);
    }
    return kNoScoreboard;
  }

  // Each of these says whether it changed a code.
  bool add_wait(int earlier, int later, std::uint8_t barrier) {
    const auto waits = [&](int index) { return (flow_[index].instruction.control.wait >> barrier & 1) != 0; };
    if (waits(later)) return false;
    int place = later;
    const auto takes_it = [&](int index) { return place = index, open_[index] && index != earlier; };
    if (!open_[later] && !any_between(earlier, later, takes_it)) return want_nops(earlier, later, 1), false;
    if (waits(place)) return false;
    flow_.control(place).wait |= 1U << barrier;
    return true;
  }

  bool add_waits() {
    bool changed = false;
    for (const auto& [index, barrier] : unseen_) changed |= add_wait(index, index + 1, barrier);
    for (const Finding& hazard : find_hazards(false)) {
      const std::uint8_t barrier = barrier_for(hazard);
      if (barrier < kScoreboards) changed |= add_wait(index_at(*hazard.cause), index_at(hazard.offset), barrier);
    }
    return changed;
  }

  bool add_stalls() {
    std::vector<int> added(flow_.size());  // In this round, which the findings do not know of.
    for (const Finding& hazard : find_hazards(true)) {
      const int earlier = index_at(*hazard.cause);
      const int later = index_at(hazard.offset);
      int missing = hazard.missing_cycles;
      if (any_between(earlier, later, [&](int index) { return (missing -= added[index]) <= 0; })) continue;
      const auto lengthen = [&](int index) {
        const int more = open_[index] ? std::clamp(room_to_stall(index), 0, missing) : 0;
        flow_.control(index).stall += more;
        added[index] += more;
        return (missing -= more) == 0;
      };
      if (!any_between(earlier, later, lengthen)) want_nops(earlier, later, (missing + kMaxStall - 1) / kMaxStall);
    }
    return std::ranges::any_of(added, [](int cycles) { return cycles != 0; });
  }

  // A reuse flag works only without a yield.
  bool must_not_yield(int index) const {
    const Instruction& instruction = flow_[index].instruction;
    return never_yields(instruction.opcode) || instruction.control.reuse != 0;
  }

  int room_to_stall(int index) const {
    return (must_not_yield(index) ? kMaxStallWithoutYield : kMaxStall) - cycles(flow_[index].instruction.control);
  }

  Control with_yield(int index) const {
    const Instruction& instruction = flow_[index].instruction;
    const int threshold =
        yield_threshold(instruction.opcode, pipe_use(flow_.target(), instruction).pipe,
                        flow_[index].footprint.queue != Queue::kNone, cautions_of(flow_.target().family));
    Control control = instruction.control;
    control.yield = control.stall == 0 || (control.stall > threshold && !must_not_yield(index));
    return control;
  }

  Kernel& kernel_;
  const std::vector<bool>& open_;
  Budget budget_;
  std::vector<Finding> ignored_;
  Flow flow_;  // Until the end, every open instruction yields, so that any stall is legal.
  std::vector<std::vector<int>> before_;
  unsigned counted_ = 0;                              // The scoreboards whose holders a DEPBAR.LE counts.
  std::vector<std::pair<int, std::uint8_t>> unseen_;  // Instructions that the next must wait for, with their barriers.
  NopsWanted nops_;
};

}  // namespace

NopsWanted fill_control_codes(Kernel& kernel, const std::vector<bool>& open) { return Filler{kernel, open}.fill(); }

}  // namespace warpsmith::sass
