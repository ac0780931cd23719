// From each late access, follows every path until a wait proves that the access is over.
//
// A wait proves it if the scoreboard was taken by the instruction itself, or by a later one that cannot overtake it.
// DEPBAR.LE lets some takers stay outstanding, so it proves the access over only if at least that many came after.
#include <algorithm>

#include "core/format.h"
#include "sass/check/hazard.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {
namespace {

// For each scoreboard, how many of its takers cannot finish before the access does. More is safer.
using Cover = std::array<std::uint8_t, kScoreboards>;

// The scoreboards that must be free before the instruction lets the warp go on.
unsigned full_waits(const Instruction& instruction) {
  const int set = is_partial_wait(instruction) ? 2 : 0;
  const bool has_set =
      instruction.opcode == Opcode::kDEPBAR && set < instruction.operand_count && !instruction.is_guarded();
  return instruction.control.wait | (has_set ? instruction.operands[set].value : 0);
}

// Whether only a write barrier can cover the access.
bool needs_result(const Origin& origin) { return origin.is_write() && !origin.access().with_sources; }

class ScoreboardSearch {
 public:
  ScoreboardSearch(const Flow& flow, Budget& budget, std::vector<Finding>& findings)
      : flow_(flow), budget_(budget), findings_(findings), latest_(flow.size(), kNoVisit) {
    most_useful_.fill(1);
    for (int index = 0; index < flow.size(); ++index) {
      const Instruction& wait = flow[index].instruction;
      if (!is_partial_wait(wait) || wait.operands[0].index >= kScoreboards) continue;
      std::uint8_t& most = most_useful_[wait.operands[0].index];
      most = std::max<int>(most, wait.operands[1].offset() + 1);
    }
  }

  void run(const Origin& origin) {
    Visit first{{origin.index()}, origin.start()};
    take_scoreboards(origin, flow_[origin.index()], true, first.cover);
    if (moves_straight_on(first)) {
      follow(origin, first);
    }
    for (std::size_t next = 0; next < visits_.size() && !budget_.exhausted();) follow(origin, visits_[next++]);
    for (const Visit& visit : visits_) latest_[visit.position.index] = kNoVisit;
    visits_.clear();
  }

 private:
  static constexpr int kNoVisit = -1;

  struct Visit {
    Position position;
    Watched watched;
    Cover cover{};
    int earlier = kNoVisit;  // The visit before this one to the same instruction.
  };

  // Whether anything that could go wrong after `visit` would also have gone wrong after `old`.
  static bool subsumes(const Visit& old, const Visit& visit) {
    return old.position.return_to == visit.position.return_to && old.watched == visit.watched &&
           std::equal(old.cover.begin(), old.cover.end(), visit.cover.begin(), std::less_equal{});
  }

  // Paths part only at a transfer, so only there are the next visits queued and remembered.
  bool moves_straight_on(Visit& visit) {
    if (flow_.runs_straight_on(visit.position.index)) return ++visit.position.index, true;
    queue_successors(visit);
    return false;
  }

  void queue_successors(Visit visit) {
    flow_.for_each_successor(visit.position, [&](Position next) {
      visit.position = next;
      visit.earlier = latest_[next.index];
      for (int old = visit.earlier; old != kNoVisit; old = visits_[old].earlier) {
        if (!budget_.spend() || subsumes(visits_[old], visit)) return;
      }
      latest_[next.index] = static_cast<int>(visits_.size());
      visits_.push_back(visit);
    });
  }

  bool follows(const Origin& origin, const Node& node) const {
    const Queue earlier = flow_[origin.index()].footprint.queue;
    return needs_result(origin) ? writes_in_order(earlier, node.footprint.queue)
                                : reads_in_order(earlier, node.footprint.queue);
  }

  // Whether a queued write needs no wait. ptxas does not lean on the order where LDTM overwrites the sources of STTM.
  bool lands_later(const Origin& origin, const Node& writer, FindingKind kind) const {
    if (kind == FindingKind::kWriteAfterRead && writer.footprint.queue == Queue::kTensorMemory) return false;
    return kind != FindingKind::kReadAfterWrite && follows(origin, writer);
  }

  // A follower counts whatever its guard, as it does for ptxas.
  void take_scoreboards(const Origin& origin, const Node& node, bool is_origin, Cover& cover) const {
    if (!is_origin && !follows(origin, node)) return;
    const auto take = [&](int scoreboard) {
      if (scoreboard < kScoreboards && cover[scoreboard] < most_useful_[scoreboard]) ++cover[scoreboard];
    };
    take(node.instruction.control.write_barrier);
    if (!needs_result(origin)) take(node.instruction.control.read_barrier);
  }

  static bool proves_over(const Instruction& instruction, const Cover& cover) {
    for (unsigned waits = full_waits(instruction); waits != 0; waits &= waits - 1) {
      if (cover[std::countr_zero(waits)] > 0) return true;
    }
    if (!is_partial_wait(instruction) || instruction.is_guarded()) return false;
    const int scoreboard = instruction.operands[0].index;
    return scoreboard < kScoreboards && cover[scoreboard] > instruction.operands[1].value;
  }

  std::string fix(const Origin& origin, int later) const {
    const Control& control = flow_[origin.index()].instruction.control;
    const int own =
        needs_result(origin) || control.read_barrier >= kScoreboards ? control.write_barrier : control.read_barrier;
    if (own < kScoreboards) return strf("wait on scoreboard {} at {}", own, Flow::offset_text(later));
    return strf("give {} a {} barrier, and wait on it at {}", Flow::offset_text(origin.index()),
                origin.is_write() ? "write" : "read", Flow::offset_text(later));
  }

  // Whether the access may still be under way after this instruction.
  bool step(const Origin& origin, Visit& visit) {
    const int index = visit.position.index;
    const Node& node = flow_[index];
    if (proves_over(node.instruction, visit.cover)) return false;
    const bool is_shared_read = !origin.is_write() && flow_[origin.index()].footprint.queue == Queue::kShared;
    if (is_shared_read && drains_shared_reads(node.instruction)) return false;
    bool found = false;
    origin.for_each_clash(node, visit.watched, [&](const Access& later, FindingKind kind, int number) {
      if (found || (later.late && lands_later(origin, node, kind))) return;
      findings_.push_back(origin.finding(kind, index, number, "with no wait after", fix(origin, index)));
      found = true;
    });
    if (found) return false;
    if (node.leaves_the_code()) {
      findings_.push_back(origin.finding_at_exit(index, "with no wait after", fix(origin, index)));
      return false;
    }
    take_scoreboards(origin, node, false, visit.cover);
    visit.watched = origin.past(node, visit.watched, false);
    return true;
  }

  void follow(const Origin& origin, Visit visit) {
    bool going = true;
    while (going) going = budget_.spend() && step(origin, visit) && moves_straight_on(visit);
  }

  const Flow& flow_;
  Budget& budget_;
  std::vector<Finding>& findings_;
  Cover most_useful_;  // Counting past the largest DEPBAR.LE would only keep loops from settling.
  std::vector<Visit> visits_;
  std::vector<int> latest_;  // For each instruction, its last visit in this search.
};

// A scoreboard is not seen to be taken until a little after its taker issues.
void check_setup(const Flow& flow, int index, std::vector<Finding>& findings) {
  const Control& control = flow[index].instruction.control;
  const unsigned taken = (1U << control.write_barrier | 1U << control.read_barrier) & ((1U << kScoreboards) - 1);
  if (taken == 0 || cycles(control) >= kScoreboardSetup) return;
  flow.for_each_successor({index}, [&](Position next) {
    const unsigned early = taken & flow[next.index].instruction.control.wait;
    if (early == 0) return;
    findings.push_back(
        finding_at(FindingKind::kScoreboardSetup, next.index,
                   strf("{} waits on scoreboard {} only 1 cycle after {} takes it, too soon to see it taken",
                        flow.describe(next.index), std::countr_zero(early), flow.describe(index)),
                   strf("raise the stall at {} to {}", Flow::offset_text(index), kScoreboardSetup)));
    findings.back().cause = index * kWordBytes;
    findings.back().missing_cycles = kScoreboardSetup - cycles(control);
  });
}

}  // namespace

void check_scoreboards(const Flow& flow, Budget& budget, std::vector<Finding>& findings) {
  ScoreboardSearch search{flow, budget, findings};
  for (int index = 0; index < flow.size(); ++index) {
    check_setup(flow, index, findings);
    const Footprint& touched = flow[index].footprint;
    if (touched.queue == Queue::kWarpgroup) continue;
    for (int i = 0; i < touched.count; ++i) {
      if (touched.accesses[i].late) search.run({flow, index, touched.accesses[i], i < touched.write_count});
    }
  }
}

}  // namespace warpsmith::sass
