// Branches, calls and convergence. A relative address is a byte offset in the code; calls.h has the absolute ones.
#include "sass/emulator/semantics/calls.h"
#include "sass/emulator/semantics/meaning.h"

namespace warpsmith::emulator {
namespace {

using Wait = Convergence::Wait;

// Predicate sources narrow the guard. A branch may have a uniform one too.
Mask taking_part(const Issue& issue) {
  return issue.lanes & issue.predicate(0, kAllLanes) & issue.predicate(1, kAllLanes);
}

std::uint32_t index_at(const Issue& issue, std::int64_t address, int lane) {
  const auto size = static_cast<std::int64_t>(issue.block.program().kernel().code.size() * sass::kWordBytes);
  if (address < 0 || address >= size || address % sass::kWordBytes != 0) {
    fault(errors::kIllegalInstruction, lane, "jumps to {:#x}, where there is no instruction; the code ends at {:#x}",
          address, size);
  }
  return static_cast<std::uint32_t>(address / sass::kWordBytes);
}

// The last source is a distance from the next instruction.
std::int64_t labelled_address(const Issue& issue) {
  const Operand& last = issue.source(issue.source_count() - 1);
  const std::int64_t distance = last.is(Kind::kLabel) || last.is(Kind::kImmediate) ? last.offset() : 0;
  return (std::int64_t{issue.decoded.index} + 1) * sass::kWordBytes + distance;
}

void jump_to_label(const Issue& issue, Mask lanes) {
  if (lanes != 0) issue.warp.flow.jump(lanes, index_at(issue, labelled_address(issue), first_lane(lanes)));
}

const Operand* register_source(const Issue& issue) {
  for (const Operand& operand : issue.decoded.instruction.sources()) {
    if (operand.is(Kind::kRegister) || operand.is(Kind::kUniform)) return &operand;
  }
  return nullptr;
}

// BRX, RET and CALL: to the label, plus any register pair.
void jump_indirectly(const Issue& issue) {
  const Operand* base = register_source(issue);
  if (issue.has(Mod::kABS)) {
    const std::uint64_t callee = base == nullptr ? issue.block.program().space().callee_at(issue.decoded.index) : 0;
    return jump_absolutely(issue, taking_part(issue),
                           base == nullptr ? each([&](int) { return callee; }) : issue.pairs(*base));
  }
  const Pairs offsets = issue.pairs(base == nullptr ? sass::kRZ : *base);
  for_each_value(taking_part(issue), offsets, [&](Mask lanes, int lane) {
    const auto address = static_cast<std::int64_t>(offsets[lane] + labelled_address(issue));
    go_to(issue, lanes, index_at(issue, address, lane));
  });
}

Words lane_masks(const Issue& issue, const Operand& operand) {
  const Mask flip = operand.negated() ? kAllLanes : 0;
  return issue.read(operand, 0, [&](Mask mask) { return mask ^ flip; });
}

// .DIV and .CONV ask whether the running lanes are just those of a mask, with the guard true in all of them.
void bra(const Issue& issue) {
  const Convergence& flow = issue.warp.flow;
  const Mask lanes = taking_part(issue);
  if (lanes == 0) return;
  if (issue.has(Mod::kDIV) || issue.has(Mod::kCONV)) {
    const Operand* mask = register_source(issue);
    const Mask expected = flow.live() & (mask != nullptr ? lane_masks(issue, *mask)[0] : kAllLanes);
    const bool converged = lanes == flow.active() && lanes == expected;
    return jump_to_label(issue, converged == issue.has(Mod::kCONV) ? flow.active() : 0);
  }
  if (issue.has(Mod::kANY)) return jump_to_label(issue, flow.active());
  jump_to_label(issue, issue.has(Mod::kU) && lanes != flow.active() ? 0 : lanes);
}

void exit_threads(const Issue& issue) {
  issue.warp.flow.exit(taking_part(issue));
  issue.block.barriers().note_exit(issue.warp);
  issue.block.cluster().barrier().note_exit(issue.warp);
}

int join_of(const Issue& issue) {
  return issue.decoded.instruction.find(Kind::kConvergence)->index % Convergence::kJoins;
}

void bssy(const Issue& issue) {
  const Mask lanes = taking_part(issue);
  issue.warp.flow.set_members(join_of(issue), lanes, each([&](int) { return lanes; }));
}

void bsync(const Issue& issue) {
  if (const Mask lanes = taking_part(issue)) issue.warp.flow.wait(lanes, Wait::kJoin, join_of(issue));
}

void break_from_join(const Issue& issue) { issue.warp.flow.leave(join_of(issue), taking_part(issue)); }

// A function saves and restores the joins of its caller.
void bmov(const Issue& issue) {
  Convergence& flow = issue.warp.flow;
  const int join = join_of(issue);
  if (!issue.source(0).is(Kind::kConvergence)) return flow.set_members(join, issue.lanes, issue.words(0));
  issue.set(flow.members(join));
  if (issue.has(Mod::kCLEAR)) flow.set_members(join, issue.lanes, kZeros);
}

// Each lane waits for those in its own mask. Lanes with different masks stay together only if none has to wait.
void warpsync(const Issue& issue) {
  Convergence& flow = issue.warp.flow;
  const Mask lanes = taking_part(issue);
  const int mask_source = is_predicate(issue.source(0)) ? 1 : 0;
  const Words masks =
      issue.has(Mod::kALL) ? each([](int) { return kAllLanes; }) : lane_masks(issue, issue.source(mask_source));
  if (const Mask absent = lanes & lanes_where([&](int l) { return !has_lane(masks[l], l); })) {
    const int lane = first_lane(absent);
    issue.faults().report(errors::kInactiveLane, issue.site(lane), issue.decoded.index, [&] {
      return strf("gives the mask {:#010x}, which lacks its own lane, {}; name every lane that runs this", masks[lane],
                  lane);
    });
  }
  const bool collective = issue.has(Mod::kCOLLECTIVE);
  const Mask waiting = lanes & lanes_where([&](int l) { return (masks[l] & flow.live() & ~lanes) != 0; });
  if (waiting == 0 && !collective && !issue.has(Mod::kEXCLUSIVE)) return flow.await_strays();
  if (collective && lanes != 0) {
    const std::uint32_t after = index_at(issue, labelled_address(issue), first_lane(lanes));
    for_lanes(lanes, [&](int l) { flow.continuations()[l] = after; });
  }
  for_each_value(lanes, masks, [&](Mask same, int lane) {
    flow.wait(same, collective ? Wait::kCollective : Wait::kWarpSync, masks[lane]);
  });
}

void endcollective(const Issue& issue) {
  Convergence& flow = issue.warp.flow;
  const Words& after = flow.continuations();
  for_each_value(issue.lanes, after, [&](Mask lanes, int lane) { flow.jump(lanes, after[lane]); });
}

void yield(const Issue& issue) { issue.warp.flow.yield(); }

// A debug build checks its stack, and traps if that has overflowed.
void trap(const Issue& issue) {
  for_lanes(issue.lanes, [&](int lane) { require_room_on_stack(issue, lane); });
  const bool lacks_workspace = issue.block.program().reads_grid_workspace() && issue.block.grid().barrier() == nullptr;
  issue.fail(errors::kKernelTrapped, "the thread trapped{}",
             lacks_workspace ? "; grid.sync() does that unless the launch is cooperative" : "");
}

}  // namespace

std::span<const Meaning> control_meanings() {
  using enum Opcode;
  constexpr sass::Modifiers kJoinKinds{Mod::kRECONVERGENT, Mod::kRELIABLE};  // Every join here is both.
  static const Meaning meanings[] = {
      {kBRA, kBRA, bra, {Mod::kU, Mod::kANY, Mod::kDIV, Mod::kCONV}},
      {kBRX, kBRXU, jump_indirectly},
      {kCALL, kRET, jump_indirectly, {Mod::kREL, Mod::kABS, Mod::kNOINC, Mod::kNODEC}},
      {kEXIT, kEXIT, exit_threads},
      {kBSSY, kBSSY, bssy, kJoinKinds},
      {kBSYNC, kBSYNC, bsync, kJoinKinds},
      {kBREAK, kBREAK, break_from_join, kJoinKinds},
      {kBMOV, kBMOV, bmov, {Mod::kBits32, Mod::kCLEAR}},
      {kWARPSYNC, kWARPSYNC, warpsync, {Mod::kALL, Mod::kEXCLUSIVE, Mod::kCOLLECTIVE}},
      {kENDCOLLECTIVE, kENDCOLLECTIVE, endcollective},
      {kYIELD, kNANOSLEEP, yield, {Mod::kSYNCS}},
      {kBPT, kBPT, trap, {Mod::kTRAP}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
