// Loads, stores, atomics and fences.
#pragma once

#include "sass/isa/table/vocabulary.h"

namespace warpsmith::sass::table {

// [R + offset], to which the mode kUniformAddress adds the uniform register at `uniform`.
constexpr Slot address_with(std::uint8_t uniform, Bits offset = {40, 24}, std::uint8_t base = 24) {
  return {.kind = OperandKind::kAddress,
          .bits = {base, 8},
          .offset = offset,
          .uniform = {uniform, static_cast<std::uint8_t>(uniform != 0 ? kUniformWidth : 0)}};
}

constexpr Slot shared_address(std::uint8_t uniform) {
  return selecting(address_with(uniform), {78, 2}, {Select::kNone, Select::kX4, Select::kX8, Select::kX16});
}

// It is 64 bits wide with .E. In the uniform mode, one bit says whether the register is a pair, and another whether the
// uniform register is a descriptor or an addend.
constexpr Slot global(Slot slot, std::uint8_t wide = 0, std::uint8_t descriptor = 0) {
  slot.wide = wide;
  slot.descriptor = descriptor;
  return pair(slot);
}

inline constexpr Slot kLoadAddress = global(address_with(32), 90, 76);
inline constexpr Slot kStoreAddress = global(address_with(64), 90, 76);
inline constexpr Slot kAtomicAddress = global(address_with(64), 70, 71);
inline constexpr Slot kReductionAddress = global(address_with(64), 90, 71);
inline constexpr Slot kPlainAddress = global(address_with(0));
inline constexpr Slot kLongAddress = global(address_with(0, {32, 32}));
inline constexpr Slot kCopiedTo = signed_int(address_with(64, {44, 20}, 16));
constexpr Slot copied_from(std::uint8_t wide) {
  return having(global(address_with(0, {32, 12}), wide, 76), &Slot::follows, true);
}
inline constexpr Slot kData = typed(register_at(32));
inline constexpr Slot kMoreData = typed(register_at(64));
inline constexpr Slot kFixedConstant{.kind = OperandKind::kConstant, .offset = {38, 16}};
inline constexpr Slot kIndexedConstant = having(kFixedConstant, &Slot::bits, Bits{24, 8});
inline constexpr Slot kUniformConstant = having(kFixedConstant, &Slot::uniform, Bits{24, kUniformWidth});

inline constexpr Field kLong = always(kE, 72);
inline constexpr Field kSize{{73, 3}, {kU8, kS8, kU16, kS16, kNone, kBits64, kBits128}};
inline constexpr Field kConstantSize{{73, 3}, {kU8, kS8, kU16, kS16, kNone, kBits64}};
inline constexpr Field kEviction{{84, 3}, {kEF, kNone, kEL, kLU, kEU, kNA}};
inline constexpr Field kPrefetch{{68, 2}, {kNone, kLTC64B, kLTC128B, kLTC256B}};

// clang-format off
inline constexpr Field kOrder{{77, 4},
    {kNone, valued(5, {kSTRONG, kSM}), valued(7, {kSTRONG, kGPU}), {kMMIO, kGPU}, valued(10, {kSTRONG, kSYS}),
     valued(12, {kMMIO, kSYS})}};
inline constexpr Field kLoadOrder{{77, 4},
    {kNone, valued(4, kCONSTANT), {kSTRONG, kSM}, valued(7, {kSTRONG, kGPU}), {kMMIO, kGPU}, valued(10, {kSTRONG, kSYS}),
     valued(12, {kMMIO, kSYS})}};
inline constexpr Field kAtomic{{87, 4}, {kADD, kMIN, kMAX, kINC, kDEC, kAND, kOR, kXOR, kEXCH}};
inline constexpr Field kReduction{{87, 3}, {kADD, kMIN, kMAX, kINC, kDEC, kAND, kOR, kXOR}};
inline constexpr Field kSwap{{87, 2}, {kCAS, kCAST, kGap, {kCAST, kSPIN}}};
inline constexpr Field kSwappedType{{73, 3}, {kNone, kS32, kBits64, kGap, on(kSinceHopper, kBits128)}};
constexpr Field atomic_type(Choice widest) {
  return {{73, 3},
          {kNone, kS32, kBits64, on(kBeforeHopper, {kF32, kFTZ, kRN}), on(kBeforeHopper, {kF16x2, kRN}),
           on(kBeforeHopper, kS64), on(kBeforeHopper, {kF64, kRN}), valued(3, on(kSinceHopper, kS64)), widest}};
}
inline constexpr Field kAtomicType = atomic_type(on(kSinceHopper, kBits128));
inline constexpr Field kReducedType = atomic_type(kGap);
inline constexpr Field kFloatAtomic{{88, 2}, {kADD, kMIN, kMAX}};
inline constexpr Field kFloatAtomicType{{73, 4},
    {{kF16x2, kRN}, {kF16x4, kRN}, {kF16x8, kRN}, {kBF16x2, kRN}, {kBF16x4, kRN}, {kBF16x8, kRN},
     valued(9, {kF32, kFTZ, kRN}), {kF32x2, kFTZ, kRN}, {kF32x4, kFTZ, kRN}, {kF32, kRN}, {kF32x2, kRN}, {kF32x4, kRN},
     {kF64, kRN}}};
inline constexpr Field kSpace{{73, 2}, {kG, kL, kS, on(kSinceHopper, kD)}};
inline constexpr Fields kAsyncCopy{
    always(kE), {bit(81), {kBYPASS, kNone}}, kEviction, {{71, 2}, {kNone, kLTC64B, kLTC128B, kLTC256B}},
    {{73, 3}, {valued(4, kNone), kBits64, kBits128}}, flag(kZFILL, 82), {{77, 4}, {kNone, valued(4, kCONSTANT)}}};

inline constexpr auto kMemoryRows = rows({
    with(kNeverYields, {Opcode::kLDG, 0x381, kAnyAddress, Unit::kGlobal, {optional(kPu), typed(kRd), kLoadAddress},
     {kLong, kEviction, kPrefetch, kSize, kLoadOrder}}),
    with(kNoWriteBarrier | kNeverYields, {Opcode::kSTG, 0x386, kAnyAddress, Unit::kGlobal,
     {kStoreAddress, kData}, {kLong, kEviction, kSize, kOrder}}),
    {Opcode::kLD, 0x980, kOneMode, Unit::kGlobal, {typed(kRd), kLongAddress}, {kLong, kEviction, kPrefetch, kSize, kLoadOrder}},
    {Opcode::kLD, 0x1980, kOneMode, Unit::kGlobal, {typed(kRd), kLoadAddress}, {kLong, kEviction, kPrefetch, kSize, kLoadOrder}},
    with(kNoWriteBarrier, {Opcode::kST, 0x385, kOneMode, Unit::kGlobal,
     {kLongAddress, kMoreData}, {kLong, kEviction, kSize, kOrder}}),
    with(kNoWriteBarrier, {Opcode::kST, 0x1985, kOneMode, Unit::kGlobal,
     {kStoreAddress, kData}, {kLong, kEviction, kSize, kOrder}}),
    {Opcode::kLDL, 0x983, kAnyAddress, Unit::kGlobal, {typed(kRd), address_with(32)}, {kEviction, kSize}},
    with(kNoWriteBarrier, {Opcode::kSTL, 0x387, kAnyAddress, Unit::kGlobal,
     {address_with(64), kData}, {kEviction, kSize}}),
    with(kNeverYields, {Opcode::kLDS, 0x984, kAnyAddress, Unit::kShared, {typed(kRd), shared_address(32)}, {kSize}}),
    with(kNoWriteBarrier | kNeverYields, {Opcode::kSTS, 0x388, kAnyAddress, Unit::kShared,
     {shared_address(64), kData}, {kSize}}),
    {Opcode::kLDC, 0xb82, kOneMode, Unit::kConstant, {typed(kRd), kIndexedConstant}, {kConstantSize}},
    {Opcode::kULDC, 0xab9, kOneMode, Unit::kUniformMove, {typed(kURd), kFixedConstant}, {kConstantSize}, kBeforeBlackwell},
    {Opcode::kULDC, 0x1abb, kOneMode, Unit::kUniformMove, {typed(kURd), kUniformConstant}, {kConstantSize}, kBeforeBlackwell},

    with(kNoZeroAddend, {Opcode::kLDGSTS, 0x1fae, kOneMode, Unit::kGlobal,
     {signed_int(address_with(0, {44, 20}, 16)), global(address_with(64, {32, 12}), 70, 76), optional(kPp)},
     kAsyncCopy, kBeforeBlackwell}),
    {Opcode::kLDGSTS, 0x1dae, kOneMode, Unit::kGlobal, {kCopiedTo, copied_from(70), optional(kPp)}, kAsyncCopy, kOnlyHopper},
    with(kNoPipe, {Opcode::kLDGDEPBAR, 0x9af, kOneMode, Unit::kGlobal}),

    {Opcode::kATOMG, 0x3a8, kAnyAddress, Unit::kGlobal, {kPu, typed(kRd), kAtomicAddress, kData},
     {kLong, kAtomic, kEviction, kAtomicType, kOrder}, kBeforeBlackwell},
    {Opcode::kATOMG, 0x3a9, kOneMode, Unit::kGlobal, {kPu, typed(kRd), kPlainAddress, kData, kMoreData},
     {kLong, always(kCAS), kEviction, kSwappedType, kOrder}},
    {Opcode::kATOMG, 0x3a3, kAnyAddress, Unit::kGlobal, {kPu, typed(kRd), kAtomicAddress, kData},
     {kLong, kFloatAtomic, kEviction, kFloatAtomicType, kOrder}, kOnlyHopper},
    with(kPredicateWithSources, {Opcode::kATOM, 0x38a, kAnyAddress, Unit::kGlobal,
     {kPu, typed(kRd), kAtomicAddress, kData},
     {kLong, kAtomic, kEviction, kAtomicType, kOrder}, kBeforeBlackwell}),
    with(kPredicateWithSources, {Opcode::kATOM, 0x38b, kOneMode, Unit::kGlobal,
     {kPu, typed(kRd), kPlainAddress, kData, kMoreData},
     {kLong, kSwap, kEviction, kSwappedType, kOrder}}),
    with(kPredicateWithSources, {Opcode::kATOM, 0x3a2, kAnyAddress, Unit::kGlobal,
     {kPu, typed(kRd), kAtomicAddress, kData},
     {kLong, kFloatAtomic, kEviction, kFloatAtomicType, kOrder}, kOnlyHopper}),
    with(kNoWriteBarrier, {Opcode::kRED, 0x98e, kAnyAddress, Unit::kGlobal, {kReductionAddress, kData},
     {kLong, kReduction, kEviction, kReducedType, kOrder}, kBeforeHopper}),
    with(kNoWriteBarrier, {Opcode::kREDG, 0x98e, kAnyAddress, Unit::kGlobal, {kReductionAddress, kData},
     {kLong, kReduction, kEviction, kReducedType, kOrder}, kOnlyHopper}),
    with(kNoWriteBarrier, {Opcode::kREDG, 0x9a6, kAnyAddress, Unit::kGlobal, {kReductionAddress, kData},
     {kLong, kFloatAtomic, kEviction, kFloatAtomicType, kOrder}, kOnlyHopper}),
    {Opcode::kATOMS, 0x38c, kAnyAddress, Unit::kShared, {typed(kRd), shared_address(64), kData}, {kAtomic, kSwappedType}},
    {Opcode::kATOMS, 0x38d, kOneMode, Unit::kShared, {typed(kRd), shared_address(0), kData, kMoreData}, {kSwap, kSwappedType}},
    {Opcode::kATOMS, 0x1f8c, kOneMode, Unit::kShared, {kRd, shared_address(64)},
     {{{87, 4}, {valued(10, on(kBeforeHopper, {kPOPC, kINC})), on(kSinceHopper, {kPOPC, kINC})}}, always(kBits32)}},

    {Opcode::kQSPC, 0x3aa, kAnyAddress, Unit::kShared, {kPu, kRd, global(address_with(32), 90)}, {kLong, kSpace}},
    with(kNoBarriers, {Opcode::kCCTL, 0x98f, kOneMode, Unit::kGlobal, {unused(kA)}, {always(kIVALL, {87, 4}, 4)}}),
    with(kNoWriteBarrier, {Opcode::kCCTL, 0x98f, kOneMode, Unit::kGlobal,
     {kLongAddress}, {kLong, {{87, 4}, {kPF1, kPF2, valued(9, kPML2), kDML2, kRML2}}}}),
    with(kNoWriteBarrier, {Opcode::kCCTLL, 0x990, kOneMode, Unit::kGlobal, {address_with(0)}, {{bit(87), {kPF1, kPF2}}}}),
    with(kNoWriteBarrier, {Opcode::kMEMBAR, 0x992, kOneMode, Unit::kGlobal, {},
     {{bit(79), {kSC, kALL}}, {{76, 3}, {kCTA, kSM, kGPU, kSYS, kGap, kVC}}}}),
    {Opcode::kERRBAR, 0x9ab, kOneMode, Unit::kBranch},
    {Opcode::kCGAERRBAR, 0x5ab, kOneMode, Unit::kSystem, {}, {}, kSinceHopper},
});
// clang-format on

}  // namespace warpsmith::sass::table
