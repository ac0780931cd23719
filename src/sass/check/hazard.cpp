#include "sass/check/hazard.h"

#include <algorithm>

#include "core/format.h"

namespace warpsmith::sass {
namespace {

bool writes_guard(const Node& node, const Operand& guard) {
  const RegisterFile file =
      guard.is(OperandKind::kPredicate) ? RegisterFile::kPredicate : RegisterFile::kUniformPredicate;
  const auto writes = node.footprint.writes();
  return std::any_of(writes.begin(), writes.end(), [&](const Access& write) {
    return write.file == file && write.first <= guard.index && guard.index < write.first + write.count;
  });
}

}  // namespace

std::string only_cycles(int distance) { return strf("only {} {}", distance, distance == 1 ? "cycle" : "cycles"); }

std::string more_stalls(int least, int distance, int from) {
  return strf("it needs {}, so add {} to the stalls from {} up to it", least, least - distance,
              Flow::offset_text(from));
}

Finding issues_too_soon(const Flow& flow, int earlier, int later, int distance, int least) {
  Finding finding =
      finding_at(FindingKind::kControlCode, later,
                 strf("{} issues {} after {}", flow.describe(later), only_cycles(distance), flow.describe(earlier)),
                 more_stalls(least, distance, earlier));
  finding.cause = earlier * kWordBytes;
  finding.missing_cycles = least - distance;
  return finding;
}

Origin::Origin(const Flow& flow, int index, const Access& access, bool is_write)
    : flow_(flow),
      index_(index),
      access_(access),
      is_write_(is_write),
      guard_(flow[index].instruction.guard),
      filter_(filter_of(access)) {}

Watched Origin::start() const {
  const Node& node = flow_[index_];
  return {.registers = static_cast<std::uint8_t>(overlap(access_)),
          .guard_holds = node.instruction.is_guarded() && !writes_guard(node, guard_)};
}

unsigned Origin::overlap(const Access& other) const {
  const int from = std::max(access_.first, other.first);
  const int to = std::min(access_.first + access_.count, other.first + other.count);
  if (other.file != access_.file || to <= from) return 0;
  // A longer run is always late, so none of it is ever taken to be replaced, and one bit will do.
  return access_.count > 8 ? 1 : ((1U << (to - from)) - 1) << (from - access_.first);
}

bool Origin::excludes(const Node& node, Watched watched) const {
  // All threads share a uniform register, so only a guard that they also share can keep its users apart.
  const bool shared = access_.file == RegisterFile::kUniform || access_.file == RegisterFile::kUniformPredicate;
  return watched.guard_holds && node.instruction.guard == !guard_ &&
         (!shared || guard_.is(OperandKind::kUniformPredicate));
}

bool Origin::is_sure_to_run(const Node& node, Watched watched) const {
  return !node.instruction.is_guarded() || (watched.guard_holds && node.instruction.guard == guard_);
}

Watched Origin::past(const Node& node, Watched watched, bool replaces) const {
  if (replaces && (node.writes & filter_) != 0 && is_sure_to_run(node, watched)) {
    for (const Access& write : node.footprint.writes()) watched.registers &= ~overlap(write);
  }
  watched.guard_holds = watched.guard_holds && !writes_guard(node, guard_);
  return watched;
}

Finding Origin::finding(FindingKind kind, int later, int number, std::string_view how, std::string fix) const {
  Finding made = finding_at(
      kind, later,
      strf("{} {} {} {} {} {} it", flow_.describe(later), kind == FindingKind::kReadAfterWrite ? "reads" : "writes",
           register_name(access_.file, number), how, flow_.describe(index_), is_write_ ? "writes" : "reads"),
      std::move(fix));
  made.cause = index_ * kWordBytes;
  return made;
}

// Every caller relies on a return. What a callee does with a register is not known here.
Finding Origin::finding_at_exit(int exit, std::string_view how, std::string fix) const {
  const bool returns = flow_[exit].transfer == Node::Transfer::kReturn;
  const FindingKind hazard = is_write_ ? FindingKind::kReadAfterWrite : FindingKind::kWriteAfterRead;
  Finding made = finding_at(
      returns ? hazard : FindingKind::kUnchecked, exit,
      strf("{} {} {} {} {} {}", flow_.describe(exit), returns ? "returns to its caller" : "leaves the kernel's code",
           how, flow_.describe(index_), is_write_ ? "writes" : "reads", register_name(access_.file, access_.first)),
      std::move(fix));
  made.cause = index_ * kWordBytes;
  return made;
}

}  // namespace warpsmith::sass
