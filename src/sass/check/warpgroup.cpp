// The rules of wgmma. A product uses its registers from some time after the last WARPGROUP.ARRIVE until a
// WARPGROUP.DEPBAR has waited for its group, so nothing else may come between either of those and the product.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/format.h"
#include "sass/check/hazard.h"
#include "sass/isa/matrix.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {
namespace {

bool is_warpgroup_fence(const Instruction& instruction) {
  return instruction.opcode == Opcode::kWARPGROUP && instruction.has(Mod::kARRIVE) && !instruction.is_guarded();
}

// The first general register that one of `these` and one of `those` share.
std::optional<int> first_shared(std::span<const Access> these, std::span<const Access> those) {
  for (const Access& one : these) {
    for (const Access& other : those) {
      const int first = std::max(one.first, other.first);
      const bool general = one.file == RegisterFile::kGeneral && other.file == RegisterFile::kGeneral;
      if (general && first < std::min(one.first + one.count, other.first + other.count)) return first;
    }
  }
  return std::nullopt;
}

struct RegisterClash {
  FindingKind kind;
  int number;
};

std::optional<RegisterClash> clash_between(const Node& earlier, const Node& later) {
  std::span<const Access> reads = later.footprint.reads();
  const bool both_products = is_warpgroup_product(earlier.instruction) && is_warpgroup_product(later.instruction);
  // Products run in order, so only A must be ready, and not the sums. It is the first read, if it is in registers.
  if (both_products) reads = reads.first(!reads.empty() && reads[0].operand == 1 ? 1 : 0);
  if (const auto read = first_shared(earlier.footprint.writes(), reads)) return {{FindingKind::kReadAfterWrite, *read}};
  if (both_products) return std::nullopt;
  const std::span<const Access> writes = later.footprint.writes();
  if (const auto write = first_shared(earlier.footprint.writes(), writes))
    return {{FindingKind::kWriteAfterWrite, *write}};
  if (const auto write = first_shared(earlier.footprint.reads(), writes))
    return {{FindingKind::kWriteAfterRead, *write}};
  return std::nullopt;
}

// The least distance that ptxas leaves from one instruction of wgmma's to another, or after a wait to anything.
int least_distance(const Instruction& first, const Instruction& second) {
  if (first.has(Mod::kDEPBAR)) return 2;
  if (first.has(Mod::kARRIVE)) return is_warpgroup_product(second) ? 6 : 1;
  return is_warpgroup_product(second) || second.has(Mod::kDEPBAR) ? 3 : 1;
}

// A transfer of control stalls for so long that only the straight path matters.
void check_distances_after(const Flow& flow, int first, std::vector<Finding>& findings) {
  constexpr int kLongest = 6;
  int distance = cycles(flow[first].instruction.control);
  for (int index = first + 1; distance < kLongest && flow.runs_straight_on(index - 1); ++index) {
    const int least = least_distance(flow[first].instruction, flow[index].instruction);
    if (distance < least) return findings.push_back(issues_too_soon(flow, first, index, distance, least));
    distance += cycles(flow[index].instruction.control);
  }
}

class WarpgroupSearch {
 public:
  WarpgroupSearch(const Flow& flow, Budget& budget, std::vector<Finding>& findings)
      : flow_(flow), budget_(budget), findings_(findings), predecessors_(flow.predecessors()) {}

  // Follows every path from the product, counting the groups that are committed with it or after it.
  void find_missing_wait(int product) {
    std::map<std::pair<int, int>, int> fewest;  // For each position, since fewer groups are worse.
    std::vector<std::pair<Position, int>> pending;
    const auto go_on = [&](Position from, int groups) {
      const Instruction& passed = flow_[from.index].instruction;
      if (is_warpgroup_product(passed) && commits_group(passed) && (from.index == product || !passed.is_guarded()))
        ++groups;
      flow_.for_each_successor(from, [&](Position next) {
        const auto [known, is_new] = fewest.try_emplace({next.index, next.return_to}, groups);
        if (!is_new && known->second <= groups) return;
        known->second = groups;
        pending.emplace_back(next, groups);
      });
    };
    go_on({product}, 0);
    while (!pending.empty() && budget_.spend()) {
      const auto [position, groups] = pending.back();
      pending.pop_back();
      if (!waits_for(flow_[position.index].instruction, groups) && is_safe_after(product, position.index, groups)) {
        go_on(position, groups);
      }
    }
  }

  // Follows every path back from the product to a fence.
  void find_missing_fence(int product) {
    std::vector<bool> seen(flow_.size());
    std::vector<int> pending{product};
    while (!pending.empty() && budget_.spend()) {
      const int index = pending.back();
      pending.pop_back();
      if (index == 0) {
        findings_.push_back(finding_at(FindingKind::kControlFlow, product,
                                       strf("{} can be reached with no WARPGROUP.ARRIVE", flow_.describe(product)),
                                       "put one before it"));
        return;
      }
      for (const int earlier : predecessors_[index]) {
        const Node& node = flow_[earlier];
        if (seen[earlier] || is_warpgroup_fence(node.instruction)) continue;
        seen[earlier] = true;
        pending.push_back(earlier);
        const auto clash = is_warpgroup_product(node.instruction) ? std::nullopt : clash_between(node, flow_[product]);
        if (clash) return report(*clash, earlier, product, "with no WARPGROUP.ARRIVE after", "put one between them");
      }
    }
  }

 private:
  static bool waits_for(const Instruction& wait, int groups) {
    return wait.opcode == Opcode::kWARPGROUP && wait.has(Mod::kDEPBAR) && !wait.is_guarded() &&
           groups > wait.operands[1].offset();
  }

  bool is_safe_after(int product, int later, int groups) {
    const std::optional<RegisterClash> clash = clash_between(flow_[product], flow_[later]);
    if (!clash) return true;
    report(
        *clash, product, later, "with no wait after",
        strf("{}put 'WARPGROUP.DEPBAR.LE gsb0, {:#x}' before {}", groups == 0 ? "commit its group with gsb0, and " : "",
             std::clamp(groups - 1, 0, 7), Flow::offset_text(later)));
    return false;
  }

  void report(const RegisterClash& clash, int earlier, int later, std::string_view how, std::string fix) {
    const char* verb = clash.kind == FindingKind::kReadAfterWrite ? "reads" : "writes";
    const char* earlier_verb = clash.kind == FindingKind::kWriteAfterRead ? "reads" : "writes";
    findings_.push_back(finding_at(clash.kind, later,
                                   strf("{} {} R{} {} {} {} it", flow_.describe(later), verb, clash.number, how,
                                        flow_.describe(earlier), earlier_verb),
                                   std::move(fix)));
    findings_.back().cause = earlier * kWordBytes;
  }

  const Flow& flow_;
  Budget& budget_;
  std::vector<Finding>& findings_;
  std::vector<std::vector<int>> predecessors_;
};

}  // namespace

void check_warpgroup_products(const Flow& flow, Budget& budget, std::vector<Finding>& findings) {
  std::optional<WarpgroupSearch> search;
  for (int index = 0; index < flow.size(); ++index) {
    const bool is_product = flow[index].footprint.queue == Queue::kWarpgroup;
    if (is_product || flow[index].instruction.opcode == Opcode::kWARPGROUP)
      check_distances_after(flow, index, findings);
    // ptxas commits an empty group with a product that has no registers.
    if (!is_product || flow[index].footprint.write_count == 0) continue;
    if (!search) search.emplace(flow, budget, findings);
    search->find_missing_fence(index);
    search->find_missing_wait(index);
  }
}

}  // namespace warpsmith::sass
