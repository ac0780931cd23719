// The asynchronous machinery: mbarriers, bulk and tensor copies, proxy fences, clusters, and the pool of registers.
#pragma once

#include "sass/isa/table/memory_rows.h"
#include "sass/isa/table/vocabulary.h"

namespace warpsmith::sass::table {

// [UR4], which names the first of a run of uniform registers.
constexpr Slot uniform_address(std::uint8_t at, Width width, Bits offset = {}) {
  return sized(having(address_with(at, offset), &Slot::bits, Bits{}), width);
}

// A bulk copy's end in shared memory is one register, or if it is the destination, that and an mbarrier's address.
inline constexpr Slot kBulkDestination = uniform_address(32, Width::kTwo);
inline constexpr Slot kBulkGlobal = uniform_address(24, Width::kTwo);
inline constexpr Slot kBulkShared = uniform_address(24, Width::kOne);
inline constexpr Slot kLoadedTile = uniform_address(32, Width::kSignalledTile);
inline constexpr Slot kStoredTile = uniform_address(32, Width::kTile);
inline constexpr Slot kFetchedTile = uniform_address(32, Width::kCoordinates);

// Its low half is a size in units of 16 bytes, or im2col's offsets. Its high half is a mask of blocks, or of bytes.
inline constexpr Slot kBulkExtra = uniform_at(64);

inline constexpr Slot kSharedPlace = uniform_address(24, Width::kOne, {40, 24});
inline constexpr Slot kReleasedPlace = uniform_address(24, Width::kTwo, {40, 24});
inline constexpr Slot kRemotePlace = having(spelled(pair(address_with(0)), Spelling::kPair), &Slot::never_blank, true);
inline constexpr Slot kReturnHalf{.kind = OperandKind::kReturnAddress, .bits = bit(31)};
inline constexpr Slot kSecondOfPair{.kind = OperandKind::kAddress, .follows = true};
inline constexpr Slot kOnlyZero{.kind = OperandKind::kUniform};  // URZ, which takes no bits.
inline constexpr Slot kRegisterCount = value_in({32, 10});

constexpr Row bulk(Opcode opcode, std::uint16_t code, Slots operands, Fields modifiers,
                   Families families = kSinceHopper) {
  return with(kNoZeroAddend, {opcode, code, kOneMode, Unit::kBulk, operands, modifiers, families});
}

// clang-format off
inline constexpr Field kAxes{{79, 3}, {kAxes1, kAxes2, kAxes3, kAxes4, kAxes5}};
inline constexpr Field kImageAxes{{79, 3}, {valued(2, kAxes3), kAxes4, kAxes5}};
inline constexpr Field kTwoAxes = always(kAxes2, 79);
inline constexpr Field kImage{{82, 2}, {valued(1, kIM2COL), on(kOnlyGb1xx, kW128), on(kSinceBlackwell, kW)}};
inline constexpr Field kMulticast = flag(kMULTICAST, 75);
inline constexpr Field kBlockPair{bit(85), {kNone, on(kOnlyGb1xx, kTwoBlocks)}};
inline constexpr Field kReleaseOrder{{77, 4},
    {valued(7, {kSTRONG, kGPU}), {kMMIO, kGPU}, valued(10, {kSTRONG, kSYS}), valued(12, {kMMIO, kSYS})}};
inline constexpr Field kBulkType{{81, 4},
    {kNone, kS32, kU64, kS64, {kF16, kRN}, {kF32, kRN}, {kF32, kFTZ, kRN}, {kF64, kRN}, {kBF16, kRN}}};

// Each copy may end with a cache policy, so these rows are made once with one and once without.
constexpr auto copy_rows(bool hinted) {
  const Slot policy = hinted ? spelled(pair(uniform_at(40)), Spelling::kPolicy) : unused(value_in({}));
  const Field hint = always(kNone, bit(76), hinted);
  const Field to_shared = always(kS, 73);
  const Field from_shared = always(kFromS, 74);
  return rows({
      bulk(Opcode::kUBLKCP, 0x13ba, {kBulkDestination, kBulkGlobal, kBulkExtra, policy},
           {to_shared, always(kFromG), kMulticast, hint}),
      bulk(Opcode::kUBLKCP, 0x13ba, {kBulkDestination, kBulkShared, kBulkExtra, policy}, {to_shared, from_shared, hint}),
      bulk(Opcode::kUBLKCP, 0x13ba, {kBulkDestination, kBulkShared, kBulkExtra, policy},
           {always(kG), from_shared, {bit(84), {kNone, on(kSinceBlackwell, kByteMask)}}, hint}),
      bulk(Opcode::kUBLKRED, 0x13bb, {kBulkDestination, kBulkShared, kBulkExtra, policy},
           {{bit(73), {kG, kS}}, from_shared, kReduction, kBulkType, hint}),
      bulk(Opcode::kUBLKPF, 0x13bc, {kBulkGlobal, kBulkExtra, policy}, {always(kL2), hint}),

      bulk(Opcode::kUTMALDG, 0x15b4, {kLoadedTile, kBulkGlobal, policy}, {kAxes, kBlockPair, hint}),
      bulk(Opcode::kUTMALDG, 0x13b4, {kLoadedTile, kBulkGlobal, kBulkExtra, policy},
           {kAxes, always(kMULTICAST, 75), kBlockPair, hint}),
      bulk(Opcode::kUTMALDG, 0x13b4, {kLoadedTile, kBulkGlobal, kBulkExtra, policy},
           {kImageAxes, kImage, kMulticast, kBlockPair, hint}),
      bulk(Opcode::kUTMALDG, 0x15b4, {kLoadedTile, kBulkGlobal, policy},
           {kTwoAxes, always(kGATHER4, 84), kBlockPair, hint}, kSinceBlackwell),
      bulk(Opcode::kUTMALDG, 0x13b4, {kLoadedTile, kBulkGlobal, kBulkExtra, policy},
           {kTwoAxes, always(kGATHER4, 84), always(kMULTICAST, 75), kBlockPair, hint}, kOnlyGb1xx),
      bulk(Opcode::kUTMASTG, 0x13b5, {kStoredTile, kBulkGlobal, policy}, {kAxes, hint}),
      bulk(Opcode::kUTMASTG, 0x13b5, {kStoredTile, kBulkGlobal, policy}, {kImageAxes, always(kIM2COL, 82), hint}),
      bulk(Opcode::kUTMASTG, 0x13b5, {kStoredTile, kBulkGlobal, policy}, {kTwoAxes, always(kSCATTER4, 83), hint}, kOnlyGb1xx),
      bulk(Opcode::kUTMAREDG, 0x13b6, {kStoredTile, kBulkGlobal, policy}, {kAxes, kReduction, hint}),
      bulk(Opcode::kUTMAREDG, 0x13b6, {kStoredTile, kBulkGlobal, policy}, {kImageAxes, always(kIM2COL, 82), kReduction, hint}),
      bulk(Opcode::kUTMAPF, 0x15b8, {kFetchedTile, kBulkGlobal, policy}, {always(kL2), kAxes, hint}),
      bulk(Opcode::kUTMAPF, 0x15b8, {kFetchedTile, kBulkGlobal, policy},
           {always(kL2), kTwoAxes, always(kGATHER4, 84), hint}, kSinceBlackwell),
      bulk(Opcode::kUTMAPF, 0x13b8, {kFetchedTile, kBulkGlobal, kBulkExtra, policy}, {always(kL2), kImageAxes, kImage, hint}),
  });
}

inline constexpr auto kPlainCopyRows = copy_rows(false);
inline constexpr auto kHintedCopyRows = copy_rows(true);

// Blackwell's wider uniform registers displaced a field of these two.
constexpr Row phase_check(std::uint8_t at, Families families) {
  return with(kSkipsAddressUnit, {Opcode::kSYNCS, 0x15a7, kOneMode, Unit::kShared, {kPu, address_with(64), register_at(32)},
              {always({kPHASECHK, kTRANS64}, at), flag(kTRYWAIT, 72)}, families});
}
constexpr Row copies_arrival(Field counted, Families families) {
  return with(kNoWriteBarrier, {Opcode::kARRIVES, 0x19b0, kOneMode, Unit::kGlobal, {address_with(64)},
              {always({kLDGSTSBAR, kBits64}, {73, 3}, 5), counted}, families});
}

inline constexpr auto kAsyncRows = rows({
    // Before Hopper an mbarrier is a word of shared memory, which plain stores and loads initialise and test.
    {Opcode::kATOMS, 0x1f8c, kOneMode, Unit::kShared, {pair(kRd), shared_address(64)},
     {always(kARRIVE, {87, 4}, 9), always(kBits64, 74)}, kBeforeHopper},
    {Opcode::kATOM, 0x1f8a, kOneMode, Unit::kGlobal, {kPu, pair(kRd), global(address_with(64), 70)},
     {kLong, always(kARRIVE, {87, 4}, 9), kEviction, always(kBits64, 74), kOrder}, kBeforeHopper, kPredicateWithSources},
    {Opcode::kATOM, 0x1f8a, kOneMode, Unit::kGlobal, {kPu, kRd, global(address_with(64), 70)},
     {kLong, always({kPOPC, kINC}, {87, 4}, 10), kEviction, always(kBits32), kOrder}, kBeforeHopper, kPredicateWithSources},
    copies_arrival(always(kNone), kBeforeHopper),
    copies_arrival({{70, 2}, {valued(1, kARVCNT), kTRANSCNT}}, kOnlyHopper),
    copies_arrival({{76, 2}, {valued(1, kARVCNT), kTRANSCNT}}, kSinceBlackwell),
    phase_check(70, kOnlyHopper),
    phase_check(76, kSinceBlackwell),
    with(kSkipsAddressUnit, {Opcode::kSYNCS, 0x19a7, kOneMode, Unit::kShared, {pair(kRd), address_with(64), register_at(32)},
     {always({kARRIVE, kTRANS64}), {{73, 2}, {kNone, kTMASK, kRED}}, flag(kOPTOUT, 75),
      {{84, 3}, {kNone, kA1T0, kA0T1, kA0TR, kA0TX, kART0}}}, kSinceHopper}),
    with(kSkipsAddressUnit | kUniformGuard, {Opcode::kSYNCS, 0x15b2, kOneMode, Unit::kShared,
     {pair(kURd), kSharedPlace, pair(uniform_at(32))}, {always({kEXCH, kBits64}, 72)}, kSinceHopper}),
    with(kSkipsAddressUnit, {Opcode::kSYNCS, 0x19b1, kOneMode, Unit::kShared,
     {address_with(64)}, {always({kCCTL, kIV})}, kSinceHopper}),
    {Opcode::kSYNCS, 0x9b1, kOneMode, Unit::kShared, {}, {always({kCCTL, kIVALL})}, kSinceHopper},

    // The pair is a shared address and an mbarrier's.
    {Opcode::kSTAS, 0x1dbd, kOneMode, Unit::kGlobal, {kRemotePlace, unused(uniform_at(64)), kData},
     {always(kNone, 90), {{73, 3}, {valued(4, kNone), kBits64, kBits128}}}, kSinceHopper},
    {Opcode::kREDAS, 0x1dbe, kOneMode, Unit::kGlobal, {kRemotePlace, unused(uniform_at(64)), kData},
     {always(kNone, 72), kReduction, {{73, 2}, {kNone, kS32, kBits64}}}, kSinceHopper},

    // st.async and red.async to global memory, which release.
    with(kNoWriteBarrier, bulk(Opcode::kUSTGR, 0x1377, {kReleasedPlace, typed(uniform_at(32))},
     {always({kE, kNA}, 83), {{73, 3}, {kU8, kS8, kU16, kS16, kNone, kBits64}}, kReleaseOrder}, kOnlyGb1xx)),
    with(kNoWriteBarrier, bulk(Opcode::kUREDGR, 0x1378, {kReleasedPlace, typed(uniform_at(32))},
     {always({kE, kADD, kNA}, 83), {{73, 2}, {kNone, kS32, kBits64}}, kReleaseOrder}, kOnlyGb1xx)),

    bulk(Opcode::kUTMACMDFLUSH, 0x9b7, {}, {}),
    bulk(Opcode::kUTMACCTL, 0x19b9, {kBulkGlobal}, {{bit(82), {kIV, kPF}}}),
    with(kNoWriteBarrier, bulk(Opcode::kUMEMSETS, 0x13cb, {kSharedPlace, kOnlyZero, unused(uniform_at(32)), uniform_at(64)},
     {always(implied(kBits64))}, kSinceBlackwell)),
    with(kNoWriteBarrier | kUniformGuard | kNoZeroAddend, {Opcode::kUGETNEXTWORKID, 0x13ca, kOneMode, Unit::kSystem,
     {kBulkGlobal, kSecondOfPair}, {{bit(72), {kSELFCAST, kBROADCAST}}}, kSinceBlackwell}),
    with(kNoReadBarrier, {Opcode::kFENCE, 0x3c6, kOneMode, Unit::kSystem,
     {}, {always({kVIEW, kASYNC}), {{72, 2}, {kS, kG, on(kOnlyGb1xx, kT)}}}, kSinceHopper}),
    with(kNoZeroAddend, {Opcode::kCCTL, 0x1540, kOneMode, Unit::kSystem, {uniform_address(24, Width::kTwo, {32, 32})},
     {always({kE, kConstantCache, kUniformCache}, 79), always({kIV, kDEEP}, {86, 3}, 7)}, kSinceBlackwell}),

    with(kPredicateFromAlu, {Opcode::kELECT, 0x82f, kOneMode, Unit::kUniformVote, {kPu, kURd, kPp}, {}, kSinceHopper}),
    {Opcode::kUCGABAR_ARV, 0x19c7, kOneMode, Unit::kUniformAlu, {}, {}, kSinceHopper},
    {Opcode::kUCGABAR_WAIT, 0x1dc7, kOneMode, Unit::kUniformAlu, {}, {}, kSinceHopper},
    with(kUniformGuard, {Opcode::kUSETMAXREG, 0x19c8, kOneMode, Unit::kSystem, {unused(kPu), kRegisterCount},
     {always(kDEALLOC, 72), always(kCTAPOOL, 74)}, kSinceHopper}),
    with(kUniformGuard, {Opcode::kUSETMAXREG, 0x19c8, kOneMode, Unit::kSystem, {on_uniform_path(kPu), kRegisterCount},
     {always(kTryAlloc, 73), always(kCTAPOOL, 74)}, kSinceHopper}),
    {Opcode::kRPCMOV, 0x352, kOneMode, Unit::kAlu, {result(kReturnHalf), source(32, 1, Placement::kFixed)}, {always(kBits32)}},
    {Opcode::kRPCMOV, 0x353, kOneMode, Unit::kAlu, {kRd, kReturnHalf}, {always(kBits32)}},
});
// clang-format on

}  // namespace warpsmith::sass::table
