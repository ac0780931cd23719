// One warp often waits for what another began, and which threads take which path depends on values. So these checks
// report only what is wrong on every path.
#include "sass/check/asynchronous.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "core/rounding.h"
#include "sass/isa/resources.h"

namespace warpsmith::sass {
namespace {

using Test = bool (*)(const Instruction&);

bool is_any(const Instruction& instruction, std::initializer_list<Opcode> opcodes) {
  return std::ranges::find(opcodes, instruction.opcode) != opcodes.end();
}

bool is_bulk(const Instruction& i) { return is_any(i, {Opcode::kUBLKCP, Opcode::kUBLKRED}); }
bool stores_tile(const Instruction& i) { return is_any(i, {Opcode::kUTMASTG, Opcode::kUTMAREDG}); }
bool stores_in_bulk(const Instruction& i) { return stores_tile(i) || (is_bulk(i) && i.has(Mod::kG)); }
bool copies_from_shared(const Instruction& i) { return stores_tile(i) || i.has(Mod::kFromS); }
bool commits_bulk(const Instruction& i) { return i.opcode == Opcode::kUTMACMDFLUSH; }
bool tests_phase(const Instruction& i) { return i.has(Mod::kPHASECHK); }
bool arrives_at_cluster(const Instruction& i) { return i.opcode == Opcode::kUCGABAR_ARV; }
bool waits_for_cluster(const Instruction& i) { return i.opcode == Opcode::kUCGABAR_WAIT; }

// Where plain stores initialise, IVALL follows them. Two blocks agree on tensor memory through mbarriers that the
// driver has initialised.
bool initialises(const Instruction& i) {
  return (i.opcode == Opcode::kSYNCS && (i.has(Mod::kEXCH) || i.has(Mod::kIVALL))) ||
         (i.opcode == Opcode::kUTCATOMSWS && i.has(Mod::kTwoBlocks));
}

bool delivers(const Instruction& i) {
  return is_any(i, {Opcode::kUTMALDG, Opcode::kSTAS, Opcode::kREDAS}) || (is_bulk(i) && i.has(Mod::kS));
}

bool may_arrive(const Instruction& i) {
  return is_any(i, {Opcode::kARRIVES, Opcode::kUTCBAR}) ||
         (i.has(Mod::kARRIVE) && i.modifiers.which({Mod::kA0T1, Mod::kA0TR, Mod::kA0TX}) == Mod::kNone);
}

bool expects_bytes(const Instruction& i) {
  return i.has(Mod::kARRIVE) && i.modifiers.which({Mod::kA1T0, Mod::kART0, Mod::kA0TX}) == Mod::kNone;
}

// What a copy has written needs no fence before another copy reads it.
bool may_show_shared(const Instruction& i) {
  return (i.opcode == Opcode::kFENCE && i.has(Mod::kS)) || i.opcode == Opcode::kLDGSTS ||
         (delivers(i) && !i.has(Mod::kFromS));
}

struct Partnership {
  Test needs;
  Test partner;
  std::string_view fault;
  std::string_view fix;
};

constexpr std::array<Partnership, 7> kPartnerships{{
    {delivers, tests_phase, "signals an mbarrier, but nothing waits on one",
     "wait for its phase before using the data"},
    {delivers, expects_bytes, "counts its bytes on an mbarrier, but nothing expects any", "expect them with expect_tx"},
    {delivers, may_arrive, "signals an mbarrier, but nothing arrives at one", "arrive, so that its phase can end"},
    {delivers, initialises, "signals an mbarrier, but nothing initialises one", "initialise it first"},
    {stores_in_bulk, commits_bulk, "is never committed, so nothing can wait for it",
     "commit its group and wait for that"},
    {copies_from_shared, may_show_shared,
     "reads shared memory through the asynchronous proxy, but there is no fence for that",
     "put fence.proxy.async (FENCE.VIEW.ASYNC.S) between the stores and the copy"},
    {waits_for_cluster, arrives_at_cluster, "waits at the cluster's barrier, but nothing arrives at it",
     "arrive first"},
}};

bool may_wait_on(const Instruction& instruction, int scoreboard) {
  if ((instruction.control.wait >> scoreboard & 1) != 0) return true;
  if (instruction.opcode != Opcode::kDEPBAR) return false;
  const std::span<const Operand> sources = instruction.sources();
  const std::size_t set = instruction.has(Mod::kLE) ? 2 : 0;
  return (set == 2 && sources[0].index == scoreboard) ||
         (set < sources.size() && (sources[set].value >> scoreboard & 1) != 0);
}

// Calls `visit` with each instruction that follows `from`, for as long as it says that the path goes on.
template <typename Visit>
void walk_from(const Flow& flow, int from, Visit visit) {
  for (std::vector<int> open{from}; !open.empty();) {
    const int index = open.back();
    open.pop_back();
    flow.for_each_successor({index}, [&](Position next) {
      if (visit(index, next.index)) open.push_back(next.index);
    });
  }
}

bool is_ever_awaited(const Flow& flow, int commit) {
  const int scoreboard = flow[commit].instruction.control.read_barrier;
  std::vector<bool> seen(flow.size());
  bool awaited = false;
  walk_from(flow, commit, [&](int, int next) {
    awaited = awaited || (scoreboard < kScoreboards && may_wait_on(flow[next].instruction, scoreboard));
    if (awaited || seen[next]) return false;
    seen[next] = true;
    return true;
  });
  return awaited;
}

// A partner may be in a word that does not decode, or on the other side of a call or return. A call that a kernel
// makes to the driver is no such place, but cannot be told from one.
bool is_whole(const Flow& flow) {
  for (int index = 0; index < flow.size(); ++index) {
    if (!flow[index].decoded || flow[index].leaves_the_code()) return false;
  }
  return true;
}

int first_where(const Flow& flow, Test test) {
  int index = 0;
  while (index < flow.size() && !test(flow[index].instruction)) ++index;
  return index;
}

}  // namespace

void check_partners(const Flow& flow, std::vector<Finding>& findings) {
  const auto is_subject = [](const Instruction& i) { return delivers(i) || stores_in_bulk(i) || waits_for_cluster(i); };
  if (first_where(flow, is_subject) == flow.size() || !is_whole(flow)) return;
  const auto report = [&](int index, std::string_view fault, std::string_view fix) {
    findings.push_back(
        finding_at(FindingKind::kAsynchronous, index, strf("{} {}", flow.describe(index), fault), std::string{fix}));
  };
  for (const Partnership& rule : kPartnerships) {
    const int index = first_where(flow, rule.needs);
    if (index < flow.size() && first_where(flow, rule.partner) == flow.size()) report(index, rule.fault, rule.fix);
  }
  for (int index = 0; index < flow.size(); ++index) {
    if (commits_bulk(flow[index].instruction) && is_ever_awaited(flow, index)) return;
  }
  const int commit = first_where(flow, commits_bulk);
  if (commit < flow.size() && first_where(flow, stores_in_bulk) < flow.size()) {
    report(commit, "commits bulk copies, but nothing waits for them", "wait for the group before the block exits");
  }
}

void check_register_pool(const Kernel& kernel, const Flow& flow, std::vector<Finding>& findings) {
  const auto sets_limit = [](const Instruction& i) { return i.opcode == Opcode::kUSETMAXREG; };
  if (first_where(flow, sets_limit) == flow.size()) return;
  std::vector<int> most(flow.size(), -1);  // That a warp can have at each instruction.
  most[0] = static_cast<int>(round_up(kernel.registers, kRegisterStep));
  walk_from(flow, 0, [&](int index, int next) {
    const Instruction& instruction = flow[index].instruction;
    int after = most[index];
    if (sets_limit(instruction)) after = std::max(instruction.source(0).offset(), instruction.is_guarded() ? after : 0);
    return after > most[next] && (most[next] = after, true);
  });
  for (int index = 0; index < flow.size(); ++index) {
    const int needed = registers_needed(flow[index].footprint);
    if (most[index] < 0 || needed <= std::max(most[index], kReservedRegisters)) continue;
    findings.push_back(finding_at(FindingKind::kResources, index,
                                  strf("{} uses R{}, but the warp has at most {} registers there", flow.describe(index),
                                       needed - kReservedRegisters - 1, most[index]),
                                  strf("give it {} with setmaxnreg first", round_up(needed, kRegisterStep))));
    return;
  }
}

}  // namespace warpsmith::sass
