#include "sass/check/check.h"

#include <algorithm>
#include <tuple>

#include "core/fail.h"
#include "sass/check/asynchronous.h"
#include "sass/check/errors.h"
#include "sass/check/flow.h"
#include "sass/check/hazard.h"
#include "sass/isa/demangle.h"
#include "sass/isa/resources.h"
#include "sass/isa/timing.h"

namespace warpsmith::sass {
namespace {

// A fault's text is "what is wrong; what would do", or has the second part folded in.
void report_fault(const Flow& flow, FindingKind kind, int index, std::string_view fault, std::string_view fix,
                  std::vector<Finding>& findings) {
  if (fault.empty()) return;
  const std::size_t split = fault.find("; ");
  if (split != std::string_view::npos) fix = fault.substr(split + 2);
  findings.push_back(
      finding_at(kind, index, strf("in {}, {}", flow.describe(index), fault.substr(0, split)), std::string{fix}));
}

void check_instructions(const Flow& flow, std::vector<Finding>& findings) {
  for (int index = 0; index < flow.size(); ++index) {
    if (!flow[index].decoded) continue;
    report_fault(flow, FindingKind::kControlCode, index, control_fault(flow.target(), flow[index].instruction), "",
                 findings);
    report_fault(flow, FindingKind::kAlignment, index, alignment_fault(flow.target(), flow[index].footprint),
                 "move the value", findings);
  }
}

// A barrier that is numbered by a register could be the first.
int least_barriers(const Instruction& instruction) {
  const int most = barriers_needed(instruction);
  return instruction.operands[0].is(OperandKind::kImmediate) ? most : std::min(most, 1);
}

void check_resources(const Kernel& kernel, const Flow& flow, std::vector<Finding>& findings) {
  int registers = 0;
  int barriers = 0;
  int registers_at = 0;
  int barriers_at = 0;
  int granted = 0;
  for (int index = 0; index < flow.size(); ++index) {
    granted = std::max(granted, registers_granted(flow[index].instruction));
    const int own_registers = registers_needed(flow[index].footprint);
    const int own_barriers = least_barriers(flow[index].instruction);
    if (own_registers > registers) registers = own_registers, registers_at = index;
    if (own_barriers > barriers) barriers = own_barriers, barriers_at = index;
  }
  const auto report = [&](int index, const std::string& what, std::string fix) {
    findings.push_back(
        finding_at(FindingKind::kResources, index, strf("{} {}", flow.describe(index), what), std::move(fix)));
  };
  const int highest = registers - kReservedRegisters - 1;
  if (registers > kMaxRegisters) {
    report(registers_at, strf("uses R{}, which the hardware reserves", highest),
           strf("use none above R{}", kMaxRegisters - kReservedRegisters - 1));
  } else if (highest >= 0 && registers > std::max(kernel.registers, granted)) {
    report(registers_at, strf("uses R{}, but the kernel declares {} registers", highest, kernel.registers),
           strf("declare {}, since the hardware keeps {} above the highest", registers, kReservedRegisters));
  }
  if (barriers > kernel.barriers) {
    report(barriers_at, strf("uses barrier {}, but the kernel declares {} barriers", barriers - 1, kernel.barriers),
           strf("declare {}", barriers));
  }
}

// Declarations that no launch could meet.
void check_limits(const Kernel& kernel, std::vector<Finding>& findings) {
  const auto at_most = [&](std::int64_t declared, std::int64_t most, std::string_view what) {
    if (declared <= most) return;
    findings.push_back(finding_at(FindingKind::kResources, 0, strf("the kernel declares {} {}", declared, what),
                                  strf("declare at most {}", most)));
  };
  at_most(kernel.registers, kMaxRegisters, "registers");
  at_most(kernel.barriers, kMaxBarriers, "barriers");
  at_most(kernel.shared_bytes, kernel.target->max_shared_bytes, "bytes of shared memory");
}

}  // namespace

std::string_view name_of(FindingKind kind) {
  switch (kind) {
    case FindingKind::kReadAfterWrite:
      return "read-after-write";
    case FindingKind::kWriteAfterWrite:
      return "write-after-write";
    case FindingKind::kWriteAfterRead:
      return "write-after-read";
    case FindingKind::kScoreboardSetup:
      return "scoreboard-setup";
    case FindingKind::kControlCode:
      return "control-code";
    case FindingKind::kAlignment:
      return "alignment";
    case FindingKind::kResources:
      return "resources";
    case FindingKind::kControlFlow:
      return "control-flow";
    case FindingKind::kAsynchronous:
      return "asynchronous";
    case FindingKind::kUnchecked:
      return "unchecked";
  }
  WS_UNREACHABLE();
}

std::vector<Finding> check(const Kernel& kernel) {
  std::vector<Finding> findings;
  Budget budget{kernel};
  const Flow flow{kernel, budget, findings};
  check_instructions(flow, findings);
  check_resources(kernel, flow, findings);
  check_limits(kernel, findings);
  check_register_pool(kernel, flow, findings);
  check_partners(flow, findings);

  check_reuse(flow, findings);
  check_stalls(flow, budget, findings);
  check_scoreboards(flow, budget, findings);
  check_warpgroup_products(flow, budget, findings);
  if (budget.exhausted()) {
    findings.push_back(finding_at(FindingKind::kUnchecked, 0, "the kernel has too many paths to follow them all",
                                  "wait sooner on its scoreboards, or split it"));
  }

  // Two instructions may clash on several registers and along several paths. One finding will do for a hazard.
  const auto key = [](const Finding& finding) { return std::tuple{finding.offset, finding.cause, finding.kind}; };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return key(a) < key(b); });
  const auto repeats = [&](const Finding& a, const Finding& b) {
    return a.cause && a.cause == b.cause && a.offset == b.offset;
  };
  findings.erase(std::unique(findings.begin(), findings.end(), repeats), findings.end());
  return findings;
}

std::string describe(const Finding& finding) {
  return strf("{}: {}; {}", name_of(finding.kind), finding.message, finding.fix);
}

void require_no_faults(const Kernel& kernel) {
  constexpr std::size_t kMostListed = 10;
  std::vector<Finding> faults = check(kernel);
  std::erase_if(faults, [](const Finding& finding) { return finding.kind == FindingKind::kUnchecked; });
  if (faults.empty()) return;
  const std::span listed{faults.data(), std::min(faults.size(), kMostListed)};
  throw Error{errors::kCheckFailed,
              strf("kernel '{}' has {} {}:\n  {}{}", brief_name(kernel.name), faults.size(),
                   faults.size() == 1 ? "fault" : "faults", join(listed, "\n  ", describe),
                   listed.size() < faults.size() ? "\n  and more, which `warpsmith check` lists" : "")};
}

}  // namespace warpsmith::sass
