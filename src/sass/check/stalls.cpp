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
      findings_.push_back(origin.finding(
          kind, index, number, strf("only {} {} after", visit.distance, visit.distance == 1 ? "cycle" : "cycles"),
          strf("it needs {}, so add {} to the stalls from {} up to it", least, least - visit.distance,
               Flow::offset_text(origin.index()))));
    });
  }

  const Flow& flow_;
  Budget& budget_;
  std::vector<Finding>& findings_;
  int horizon_ = 0;  // No access needs this distance or more.
  std::vector<Visit> pending_;
  std::vector<Visit> seen_;
};

}  // namespace

void check_stalls(const Flow& flow, Budget& budget, std::vector<Finding>& findings) {
  StallSearch search{flow, budget, findings};
  for (int index = 0; index < flow.size(); ++index) {
    const Footprint& touched = flow[index].footprint;
    for (int i = 0; i < touched.count; ++i) {
      if (!touched.accesses[i].late) search.run({flow, index, touched.accesses[i], i < touched.write_count});
    }
  }
}

}  // namespace warpsmith::sass
