// Branches, convergence, barriers, and exchanges across a warp.
#pragma once

#include "sass/isa/table/vocabulary.h"

namespace warpsmith::sass::table {

// A distance in units of `step` bytes, with its sign repeated through `sign`.
constexpr Slot target_in(Bits bits, Bits sign, std::uint8_t step = 4) {
  return {.kind = OperandKind::kLabel, .bits = bits, .offset = sign, .step = step};
}
constexpr Slot after_space(Slot slot) { return having(slot, &Slot::no_comma, true); }
constexpr Slot warp_mask(std::uint8_t invert) {
  return having(having(uniform_at(24), &Slot::marks, Marks{.negate = invert}), &Slot::inverts, true);
}
constexpr Slot convergence_at(std::uint8_t at) { return {.kind = OperandKind::kConvergence, .bits = {at, 4}}; }

inline constexpr Traits kJumps = kNoBarriers | kTransfers;
inline constexpr Traits kHolds = kNoWriteBarrier | kNeverYields;

inline constexpr Slot kCondition = optional(kPp);
inline constexpr Slot kRelocated = value_in({});  // An address that is 0 until a linker or loader writes it.
inline constexpr Slot kCodeAddress = pair(register_at(24));
inline constexpr Field kOnDivergence{{32, 2}, {valued(2, kDIV), kCONV}};
inline constexpr Field kConvergenceKind{{72, 2},
                                        {kNone, on(kSinceBlackwell, kRELIABLE), on(kSinceBlackwell, kRECONVERGENT)}};

// clang-format off
// Hopper moved the low eight bits of a branch's distance, so these rows are made once for each layout.
constexpr auto branch_rows(Families families, Slot target) {
  const Slot base = after_space(target);
  const Slot distance = spelled(base, Spelling::kDistance);
  return rows({
      with(kJumps, {Opcode::kBRA, 0x947, kOneMode, Unit::kBranch, {kCondition, target},
       {{{32, 2, 84, 1}, {kNone, kU, kDIV, kCONV, valued(5, on(kSinceHopper, {kU, kANY}))}}}, families}),
      with(kJumps, {Opcode::kBRA, 0x1947, kOneMode, Unit::kBranch, {kCondition, warp_mask(30), target},
       {kOnDivergence}, static_cast<Families>(families & kBeforeBlackwell)}),
      with(kJumps, {Opcode::kBRX, 0x949, kOneMode, Unit::kBranch, {kCondition, kCodeAddress, distance}, {}, families}),
      with(kNoBarriers, {Opcode::kBRXU, 0x1958, kOneMode, Unit::kBranch,
       {kCondition, pair(uniform_at(24)), distance}, {}, families}),
      with(kNoBarriers | kCalls, {Opcode::kCALL, 0x944, kOneMode, Unit::kBranch,
       {kCondition, target}, {always(kREL), flag(kNOINC, 86)}, families}),
      with(kNoBarriers | kCalls, {Opcode::kCALL, 0x344, kOneMode, Unit::kBranch, {kCondition, kCodeAddress, base},
       {always(kREL), flag(kNOINC, 86)}, families}),
      with(kJumps, {Opcode::kRET, 0x950, kOneMode, Unit::kBranch, {kCondition, kCodeAddress, after_space(kRelocated)},
       {always(kABS, 85), flag(kNODEC, 86)}, families}),
      with(kJumps, {Opcode::kRET, 0x950, kOneMode, Unit::kBranch, {kCondition, kCodeAddress, base},
       {always(kREL), flag(kNODEC, 86)}, families}),
  });
}

inline constexpr Slot kAmpereTarget = target_in({34, 30}, {64, 18});
inline constexpr Slot kHopperTarget = target_in({16, 8, 34, 30}, {64, 18});
inline constexpr auto kAmpereBranchRows = branch_rows(kBeforeHopper, kAmpereTarget);
inline constexpr auto kHopperBranchRows = branch_rows(kSinceHopper, kHopperTarget);

inline constexpr Slot kBarrierNumber = value_in({54, 4});
inline constexpr Slot kThreadCount = value_in({42, 12});
inline constexpr Slot kCountRegister = having(register_at(32), &Slot::never_blank, true);
inline constexpr Slot kSameRegister{.kind = OperandKind::kRegister, .placement = Placement::kEcho};
inline constexpr Slot kScoreboardSet = spelled(value_in({32, 6}), Spelling::kSet);
inline constexpr Slot kLane = value_in({53, 5});
inline constexpr Slot kClamp = value_in({40, 13});
inline constexpr Fields kBarrierSync{always(kSYNC), flag(kDeferBlocking, 80)};
inline constexpr Fields kBarrierArrive{always(kARV, 77)};
inline constexpr Fields kBarrierReduce{always(kRED, 78), {{74, 2}, {kPOPC, kAND, kOR}}, flag(kDeferBlocking, 80)};
inline constexpr Field kShuffle{{58, 2}, {kIDX, kUP, kDOWN, kBFLY}};
inline constexpr Field kVote{{72, 2}, {kALL, kANY, kEQ}};

inline constexpr auto kControlRows = rows({
    with(kJumps, {Opcode::kBRA, 0x1947, kOneMode, Unit::kBranch, {kCondition, warp_mask(82), kHopperTarget},
     {kOnDivergence}, kSinceBlackwell}),
    with(kJumps, {Opcode::kBRA, 0x1547, kOneMode, Unit::kBranch,
     {kCondition, on_uniform_path(predicate_at(24, 27)), kHopperTarget}, {always(kU, {32, 2}, 1), flag(kANY, 84)},
     kSinceHopper}),
    with(kNoPipe, {Opcode::kNOP, 0x918, kOneMode, Unit::kAlu}),
    {Opcode::kPMTRIG, 0x801, kOneMode, Unit::kBranch, {kCondition, value_in({32, 16})}},
    {Opcode::kPREEXIT, 0x82d, kOneMode, Unit::kBranch, {}, {}, kSinceHopper},
    {Opcode::kACQBULK, 0x82e, kOneMode, Unit::kBranch, {}, {}, kSinceHopper},
    with(kJumps, {Opcode::kEXIT, 0x94d, kOneMode, Unit::kBranch, {kCondition}}),
    with(kNoBarriers | kNoPipe, {Opcode::kBSSY, 0x945, kOneMode, Unit::kBranch,
     {kCondition, convergence_at(16), target_in({34, 30}, {})}, {kConvergenceKind}}),
    with(kJumps | kNeverYields, {Opcode::kBSYNC, 0x941, kOneMode, Unit::kBranch,
     {kCondition, convergence_at(16)}, {kConvergenceKind}}),
    with(kNoBarriers, {Opcode::kBREAK, 0x942, kOneMode, Unit::kBranch, {kCondition, convergence_at(16)},
     {{bit(72), {kNone, on(kSinceBlackwell, kRELIABLE)}}}}),
    with(kNoBarriers, {Opcode::kYIELD, 0x946, kOneMode, Unit::kBranch, {kCondition}}),
    with(kNoBarriers | kCalls, {Opcode::kCALL, 0x343, kOneMode, Unit::kBranch,
     {kCondition, kCodeAddress}, {always(kABS), flag(kNOINC, 86)}}),
    with(kNoBarriers | kCalls, {Opcode::kCALL, 0x943, kOneMode, Unit::kBranch,
     {kCondition, kRelocated}, {always(kABS), flag(kNOINC, 86)}}),
    {Opcode::kLEPC, 0x34e, kOneMode, Unit::kClock, {pair(kRd)}},
    {Opcode::kLEPC, 0x94e, kOneMode, Unit::kClock, {pair(kRd), target_in({24, 32}, {56, 8, 64, 18}, 1)}, {}, kSinceHopper},
    with(kNoReadBarrier, {Opcode::kBMOV, 0x355, kOneMode, Unit::kSystem,
     {kRd, convergence_at(24)}, {always(kBits32), flag(kCLEAR, 84)}}),
    with(kNoWriteBarrier, {Opcode::kBMOV, 0x356, kOneMode, Unit::kSystem,
     {result(convergence_at(24)), register_at(32)}, {always(kBits32)}}),
    with(kNoBarriers, {Opcode::kBPT, 0x95c, kOneMode, Unit::kBranch,
     {optional(value_in({34, 3}))}, {always(kTRAP, {84, 3}, 3)}}),
    with(kNoBarriers, {Opcode::kNANOSLEEP, 0x35d, kAnyB, Unit::kBranch, {kCondition, no_reuse(kB)},
     {{bit(84), {kNone, on(kSinceHopper, kSYNCS)}}}}),
    with(kNoBarriers | kDrains | kAlwaysYields, {Opcode::kDEPBAR, 0x91a, kOneMode, Unit::kBranch,
     {{.kind = OperandKind::kScoreboard, .bits = {44, 3}}, value_in({38, 6}), optional(kScoreboardSet)}, {always(kLE, 47)}}),
    with(kNoBarriers | kDrains | kAlwaysYields, {Opcode::kDEPBAR, 0x91a, kOneMode, Unit::kBranch,
     {optional(kScoreboardSet)}}),

    with(kNoBarriers, {Opcode::kWARPSYNC, 0x348, kAnyB, Unit::kBranch, {kCondition, no_reuse(kB)}, {}, kBeforeHopper}),
    with(kNoBarriers, {Opcode::kWARPSYNC, 0x348, kOneMode, Unit::kBranch,
     {kCondition, register_at(32)}, {always(kEXCLUSIVE, 86)}, kBeforeHopper}),
    with(kNoBarriers, {Opcode::kWARPSYNC, 0x948, kOneMode, Unit::kBranch, {kCondition}, {always(kALL)}, kSinceHopper}),
    with(kNoBarriers, {Opcode::kWARPSYNC, 0x348, kOneMode, Unit::kBranch,
     {kCondition, register_at(24)}, {flag(kEXCLUSIVE, 85)}, kSinceHopper}),
    with(kNoBarriers, {Opcode::kWARPSYNC, 0x348, kOneMode, Unit::kBranch, {kCondition, register_at(24), kHopperTarget},
     {always(kCOLLECTIVE, 86)}, kSinceHopper}),
    with(kNoBarriers, {Opcode::kWARPSYNC, 0x948, kOneMode, Unit::kBranch,
     {kCondition, kHopperTarget}, {always({kCOLLECTIVE, kALL}, 86)}, kSinceHopper}),
    {Opcode::kENDCOLLECTIVE, 0x91b, kOneMode, Unit::kBranch, {kCondition}, {}, kSinceHopper},

    // With two registers, BAR takes both its number and its thread count from one.
    with(kHolds, {Opcode::kBAR, 0xb1d, kOneMode, Unit::kBarrier,
     {kBarrierNumber, optional(kThreadCount)}, kBarrierSync}),
    with(kHolds, {Opcode::kBAR, 0x51d, kOneMode, Unit::kBarrier,
     {register_at(32), optional(kThreadCount)}, kBarrierSync}),
    with(kHolds, {Opcode::kBAR, 0x91d, kOneMode, Unit::kBarrier, {kBarrierNumber, kCountRegister}, kBarrierSync}),
    with(kHolds, {Opcode::kBAR, 0x31d, kOneMode, Unit::kBarrier, {register_at(32), kSameRegister}, kBarrierSync}),
    with(kHolds, {Opcode::kBAR, 0xb1d, kOneMode, Unit::kBarrier, {kBarrierNumber, kThreadCount}, kBarrierArrive}),
    with(kHolds, {Opcode::kBAR, 0x51d, kOneMode, Unit::kBarrier, {register_at(32), kThreadCount}, kBarrierArrive}),
    with(kHolds, {Opcode::kBAR, 0x91d, kOneMode, Unit::kBarrier, {kBarrierNumber, kCountRegister}, kBarrierArrive}),
    with(kHolds, {Opcode::kBAR, 0x31d, kOneMode, Unit::kBarrier, {register_at(32), kSameRegister}, kBarrierArrive}),
    with(kHolds, {Opcode::kBAR, 0xb1d, kOneMode, Unit::kBarrier,
     {kBarrierNumber, optional(kThreadCount), kPp}, kBarrierReduce}),
    with(kHolds, {Opcode::kBAR, 0x51d, kOneMode, Unit::kBarrier,
     {register_at(32), optional(kThreadCount), kPp}, kBarrierReduce}),
    with(kHolds, {Opcode::kBAR, 0x91d, kOneMode, Unit::kBarrier,
     {kBarrierNumber, kCountRegister, kPp}, kBarrierReduce}),
    with(kHolds, {Opcode::kBAR, 0x31d, kOneMode, Unit::kBarrier,
     {register_at(32), kSameRegister, kPp}, kBarrierReduce}),
    {Opcode::kB2R, 0x31c, kOneMode, Unit::kBarrierResult, {kRd, optional(kPu)}, {always(kRESULT, 78)}},

    {Opcode::kSHFL, 0xf89, kOneMode, Unit::kShared, {kPu, kRd, register_at(24), kLane, kClamp}, {kShuffle}},
    {Opcode::kSHFL, 0x589, kOneMode, Unit::kShared, {kPu, kRd, register_at(24), register_at(32), kClamp}, {kShuffle}},
    {Opcode::kSHFL, 0x989, kOneMode, Unit::kShared, {kPu, kRd, register_at(24), kLane, register_at(64)}, {kShuffle}},
    {Opcode::kSHFL, 0x389, kOneMode, Unit::kShared, {kPu, kRd, register_at(24), register_at(32), register_at(64)}, {kShuffle}},
    with(kVotes | kEitherPipe, {Opcode::kVOTE, 0x806, kOneMode, Unit::kAlu, {optional(kRd), kPu, kPp}, {kVote}}),
    {Opcode::kVOTEU, 0x886, kOneMode, Unit::kUniformVote, {optional(kURd), on_uniform_path(kPu), kPp}, {kVote}},
    {Opcode::kMATCH, 0x3a1, kOneMode, Unit::kSystem, {kPu, kRd, typed(register_at(24))}, {always(kALL), flag(kU64, 73)}},
    {Opcode::kMATCH, 0x3a1, kOneMode, Unit::kSystem, {unused(kPu), kRd, typed(register_at(24))},
     {always(kANY, 79), flag(kU64, 73)}},
    {Opcode::kREDUX, 0x3c4, kOneMode, Unit::kWarpReduction, {kURd, register_at(24)},
     {{{78, 3}, {kNone, kOR, kXOR, kSUM, kMIN, kMAX}}, flag(kS32, 73)}},
});
// clang-format on

}  // namespace warpsmith::sass::table
