// From each access at a fixed time, follows every path for as long as anything could still be too early.
#include <algorithm>

#include "core/format.h"
#include "sass/check/hazard.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {
namespace {

class StallSearch {
 public:
  StallSearch(const Flow& flow, Budget& budget, std::vector<Finding>& findings)
      : flow_(flow), budget_(budget), findings_(findings) {}

  void run(const Origin& origin) {
    const Access& access = origin.access();
    horizon_ = origin.is_write() ? horizon_of_write(flow_.target(), access) : horizon_of_read(flow_.target(), access);

    seen_.clear();
    if (Visit first{{origin.index()}, origin.start()}; moves_straight_on(first)) follow(origin, first);
    while (!pending_.empty()) {
      const Visit visit = pending_.back();
      pending_.pop_back();
      follow(origin, visit);
    }
  }

 private:
  struct Visit {
    Position position;
    Watched watched;
    int distance = 0;
  };

  static int horizon_of_write(const Target& target, const Access& write) {
    return Distances::of(target).longest(Distances::row_of(write));
  }

  static int horizon_of_read(const Target& target, const Access& read) {
    return std::max(write_after_read(target, read, {.file = read.file, .port = Port::kMemory, .late = true}),
                    write_after_read(target, read, {.file = read.file, .port = Port::kUniformVote}));
  }

  void follow(const Origin& origin, Visit visit) {
    do {
      check_against(origin, visit);
      if (flow_[visit.position.index].leaves_the_code()) check_exit(origin, visit);
      visit.watched = origin.past(flow_[visit.position.index], visit.watched, true);
    } while (visit.watched.registers != 0 && budget_.spend() && moves_straight_on(visit));
  }

  // Paths part only at a transfer, so only there are the next visits queued and remembered.
  bool moves_straight_on(Visit& visit) {
    visit.distance += cycles(flow_[visit.position.index].instruction.control);
    if (visit.distance >= horizon_) return false;
    if (flow_.runs_straight_on(visit.position.index)) return ++visit.position.index, true;
    flow_.for_each_successor(visit.position, [&](Position next) {
      const auto subsumes = [&](const Visit& old) {
        return old.position == next && old.watched == visit.watched && old.distance <= visit.distance;
      };
      if (!budget_.spend(seen_.size()) || std::any_of(seen_.begin(), seen_.end(), subsumes)) return;
      seen_.push_back({next, visit.watched, visit.distance});
      pending_.push_back(seen_.back());
    });
    return false;
  }

  int needed(const Origin& origin, const Access& later, FindingKind kind) const {
    if (kind == FindingKind::kReadAfterWrite) return read_after_write(flow_.target(), origin.access(), later);
    if (!origin.is_write()) return write_after_read(flow_.target(), origin.access(), later);
    return write_after_write(flow_.target(), origin.access(), later, flow_[origin.index()].instruction.is_guarded());
  }

  void check_against(const Origin& origin, const Visit& visit) {
    const int index = visit.position.index;
    origin.for_each_clash(flow_[index], visit.watched, [&](const Access& later, FindingKind kind, int number) {
      const int least = needed(origin, later, kind);
      if (visit.distance >= least) return;
      findings_.push_back(origin.finding(kind, index, number, only_cycles(visit.distance) + " after",
                                         more_stalls(least, visit.distance, origin.index())));
      findings_.back().missing_cycles = least - visit.distance;
    });
  }

  void check_exit(const Origin& origin, const Visit& visit) {
    const int distance = visit.distance + cycles(flow_[visit.position.index].instruction.control);
    if (distance >= horizon_) return;
    findings_.push_back(origin.finding_at_exit(visit.position.index, only_cycles(distance) + " after",
                                               more_stalls(horizon_, distance, origin.index())));
    findings_.back().missing_cycles = horizon_ - distance;
  }

  const Flow& flow_;
  Budget& budget_;
  std::vector<Finding>& findings_;
  int horizon_ = 0;  // No access needs this distance or more.
  std::vector<Visit> pending_;
  std::vector<Visit> seen_;
};

bool may_be_overwritten_soon(const Flow& flow, int reader) {
  int distance = 0;
  for (int index = reader; index + 1 < flow.size(); ++index) {
    distance += cycles(flow[index].instruction.control);
    if (distance >= kLongestReadDistance) return false;
    if (flow[index].transfer != Node::Transfer::kNone || (flow[index + 1].writes & flow[reader].reads) != 0)
      return true;
  }
  return flow[flow.size() - 1].transfer != Node::Transfer::kNone;
}

bool must_trail_barrier(const Node& node) {
  const Queue queue = node.footprint.queue;
  return queue == Queue::kShared || queue == Queue::kGlobal || node.transfer != Node::Transfer::kNone ||
         node.instruction.opcode == Opcode::kEXIT;
}

// Any transfer of control ends the search, so there is only one path.
void check_after_barrier(const Flow& flow, int barrier, std::vector<Finding>& findings) {
  int distance = cycles(flow[barrier].instruction.control);
  for (int index = barrier + 1; index < flow.size() && distance < kAfterBarrier; ++index) {
    if (must_trail_barrier(flow[index]))
      return findings.push_back(issues_too_soon(flow, barrier, index, distance, kAfterBarrier));
    distance += cycles(flow[index].instruction.control);
  }
}

}  // namespace

void check_stalls(const Flow& flow, Budget& budget, std::vector<Finding>& findings) {
  StallSearch search{flow, budget, findings};
  for (int index = 0; index < flow.size(); ++index) {
    if (flow[index].instruction.opcode == Opcode::kBAR) check_after_barrier(flow, index, findings);
    const Footprint& touched = flow[index].footprint;
    // Only a quick overwrite can harm a read, and the next few instructions mostly make none.
    const int count = may_be_overwritten_soon(flow, index) ? touched.count : touched.write_count;
    for (int i = 0; i < count; ++i) {
      if (!touched.accesses[i].late) search.run({flow, index, touched.accesses[i], i < touched.write_count});
    }
  }
}

}  // namespace warpsmith::sass
