// From each access at a fixed time, follows every path for as long as anything could still be too early.
#include <algorithm>

#include "core/format.h"
#include "sass/check/hazard.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {
namespace {

std::string only_cycles(int distance) { return strf("only {} {}", distance, distance == 1 ? "cycle" : "cycles"); }

std::string more_stalls(int least, int distance, int from) {
  return strf("it needs {}, so add {} to the stalls from {} up to it", least, least - distance,
              Flow::offset_text(from));
}

class StallSearch {
 public:
  StallSearch(const Flow& flow, Budget& budget, std::vector<Finding>& findings)
      : flow_(flow), budget_(budget), findings_(findings) {}

  void run(const Origin& origin) {
    const Access& access = origin.access();
    horizon_ = origin.is_write() ? horizon_of_write(flow_.target(), access) : horizon_of_read(flow_.target(), access);
    if (cycles(flow_[origin.index()].instruction.control) >= horizon_) return;
    seen_.clear();
    leave({{origin.index()}, origin.start(), 0});
    while (!pending_.empty() && budget_.spend()) {
      const Visit visit = pending_.back();
      pending_.pop_back();
      const Node& node = flow_[visit.position.index];
      check_against(origin, visit);
      const Watched after = origin.past(node, visit.watched, true);
      if (after.registers != 0) leave({visit.position, after, visit.distance});
    }
    pending_.clear();
  }

 private:
  struct Visit {
    Position position;
    Watched watched;
    int distance = 0;
  };

  static int horizon_of_write(const Target& target, const Access& write) {
    return std::max(settling_time(target, write),
                    read_after_write(target, write, {.file = write.file, .port = Port::kTensor}));
  }

  static int horizon_of_read(const Target& target, const Access& read) {
    return std::max(write_after_read(target, read, {.file = read.file, .port = Port::kMemory, .late = true}),
                    write_after_read(target, read, {.file = read.file, .port = Port::kUniformMove}));
  }

  void leave(const Visit& from) {
    const Node& node = flow_[from.position.index];
    const int distance = from.distance + cycles(node.instruction.control);
    if (distance >= horizon_) return;
    flow_.for_each_successor(from.position, [&](Position next) {
      // Paths can meet only after a transfer, so only those visits need to be remembered.
      if (node.transfer != Node::Transfer::kNone) {
        const auto covers = [&](const Visit& old) {
          return old.position.index == next.index && old.position.return_to == next.return_to &&
                 old.watched == from.watched && old.distance <= distance;
        };
        if (!budget_.spend(seen_.size()) || std::any_of(seen_.begin(), seen_.end(), covers)) return;
        seen_.push_back({next, from.watched, distance});
      }
      pending_.push_back({next, from.watched, distance});
    });
  }

  int needed(const Origin& origin, const Access& later, FindingKind kind) const {
    if (kind == FindingKind::kReadAfterWrite) return read_after_write(flow_.target(), origin.access(), later);
    return origin.is_write() ? write_after_write(flow_.target(), origin.access(), later)
                             : write_after_read(flow_.target(), origin.access(), later);
  }

  void check_against(const Origin& origin, const Visit& visit) {
    const int index = visit.position.index;
    origin.for_each_clash(flow_[index], visit.watched, [&](const Access& later, FindingKind kind, int number) {
      const int least = needed(origin, later, kind);
      if (visit.distance >= least) return;
      findings_.push_back(origin.finding(kind, index, number, only_cycles(visit.distance) + " after",
                                         more_stalls(least, visit.distance, origin.index())));
    });
  }

  const Flow& flow_;
  Budget& budget_;
  std::vector<Finding>& findings_;
  int horizon_ = 0;  // No access needs this distance or more.
  std::vector<Visit> pending_;
  std::vector<Visit> seen_;
};

bool must_trail_barrier(const Node& node) {
  const Queue queue = node.footprint.queue;
  return queue == Queue::kShared || queue == Queue::kGlobal || node.transfer != Node::Transfer::kNone ||
         node.instruction.opcode == Opcode::kEXIT;
}

// Any transfer of control ends the search, so there is only one path.
void check_after_barrier(const Flow& flow, int barrier, std::vector<Finding>& findings) {
  int distance = cycles(flow[barrier].instruction.control);
  for (int index = barrier + 1; index < flow.size() && distance < kAfterBarrier; ++index) {
    if (must_trail_barrier(flow[index])) {
      findings.push_back(
          finding_at(FindingKind::kControlCode, index,
                     strf("{} issues {} after {}", flow.describe(index), only_cycles(distance), flow.describe(barrier)),
                     more_stalls(kAfterBarrier, distance, barrier)));
      findings.back().cause = barrier * kWordBytes;
      return;
    }
    distance += cycles(flow[index].instruction.control);
  }
}

}  // namespace

void check_stalls(const Flow& flow, Budget& budget, std::vector<Finding>& findings) {
  StallSearch search{flow, budget, findings};
  for (int index = 0; index < flow.size(); ++index) {
    if (flow[index].instruction.opcode == Opcode::kBAR) check_after_barrier(flow, index, findings);
    const Footprint& touched = flow[index].footprint;
    for (int i = 0; i < touched.count; ++i) {
      if (!touched.accesses[i].late) search.run({flow, index, touched.accesses[i], i < touched.write_count});
    }
  }
}

}  // namespace warpsmith::sass
