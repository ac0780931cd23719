// Blackwell's ordinary instructions: those that are new, and those whose bits or spelling it changed.
#pragma once

#include <algorithm>

#include "sass/isa/table/float_rows.h"
#include "sass/isa/table/integer_rows.h"
#include "sass/isa/table/memory_rows.h"

namespace warpsmith::sass::table {

// The row of this code in an older list. If several have it, `skipped` of them are passed over.
template <std::size_t kSize>
constexpr Row row_coded(const std::array<Row, kSize>& list, std::uint16_t code, int skipped = 0) {
  return *std::find_if(list.begin(), list.end(), [&](const Row& row) { return row.code == code && skipped-- == 0; });
}

// Blackwell's nvdisasm prints IADD3's carries even when they are PT.
constexpr Row with_every_carry(Row row) {
  for (Slot& slot : row.operands.slots) slot.optional = false;
  return on(kSinceBlackwell, row);
}

// GB20x keeps no operands for its double-precision unit.
constexpr Row without_reuse(Row row) {
  for (Slot& slot : row.operands.slots) slot = no_reuse(slot);
  return on(kSinceGb20x, row);
}

// The same instruction on 64-bit integers, which its first suffix then says.
constexpr Row on_pairs(std::uint16_t code, Row row, Fields modifiers) {
  for (Slot& slot : row.operands.slots) {
    if (slot.kind == OperandKind::kUniform) slot = pair(slot);
  }
  row.modifiers = modifiers;
  return recoded(code, row);
}

constexpr Row gb20x_twin(Opcode opcode, std::uint16_t code, Row row) {
  return on(kSinceGb20x, recoded(code, twin(opcode, row)));
}

// A source in B's bits, whatever the addressing mode is.
inline constexpr Slot kFixedB = source(32, 1, Placement::kFixed);
inline constexpr Slot kLongValue = having(value_in({24, 32}), &Slot::offset, Bits{56, 8, 64, 24});
inline constexpr Slot kSignedValue = signed_int(having(value_in({32, 32}), &Slot::offset, bit(64)));
inline constexpr Slot kUPp = on_uniform_path(kPp);
inline constexpr Field kOfPairs = always(kBits64);
inline constexpr Field kPairType{bit(73), {kU64, kS64}};

// clang-format off
inline constexpr Row kPairIsetp{Opcode::kISETP, 0x20c, kAnyB, Unit::kPairCompare,
    {kPu, kPv, pair(kA), pair(signed_int(kB)), kPp, unused(kPr)},
    {kIntegerComparison, kPairType, always(kNone, 80), kCombine}, kSinceGb20x};
inline constexpr Row kPairIsetpEx{Opcode::kISETP, 0x20c, kAnyB, Unit::kPairCompare,
    {kPu, kPv, pair(kA), pair(signed_int(kB)), kPp, kPr},
    {kIntegerComparison, kPairType, always(kNone, 80), kCombine, always(kEX, 72)}, kSinceGb20x};
inline constexpr Row kPairImnmx{Opcode::kIMNMX, 0x217, kAnyB, Unit::kPairCompare,
    {kPu, kPv, pair(kRd), pair(kA), pair(signed_int(kB)), kPp, kPq}, {kPairType, always(kNone, 74)}, kSinceGb20x};
inline constexpr Row kImnmx = with(kEitherPipe, {Opcode::kIMNMX, 0x217, kAnyB, Unit::kAlu,
    {kPu, kPv, kRd, kA, signed_int(kB), kPp, kPq}, {kUnsigned}, kSinceGb20x});
inline constexpr Row kVimnmx = with(kEitherPipe, {Opcode::kVIMNMX, 0x248, kAnyB, Unit::kAlu,
    {kRd, unused(kPu), unused(kPv), kA, signed_int(kB), kPp},
    {{{72, 3}, {kU32, kS32, kU16x2, kS16x2, kU8x4, kS8x4}}, flag(kRELU, 76)}, kSinceGb20x});
inline constexpr Row kViadd = with(kEitherPipe, {Opcode::kVIADD, 0x236, kAnyB, Unit::kAlu,
    {kRd, negatable(kA), negatable(kB)},
    {{{73, 3}, {kBits32, kPacked16x2, kS32, kS16x2, kU8x4, kS8x4}}, flag(kISAT, 80)}, kSinceGb20x});

inline constexpr auto kBlackwellIntegerRows = rows({
    with_every_carry(kIadd3), with_every_carry(kIadd3X),
    with_every_carry(twin(Opcode::kUIADD3, kIadd3)), with_every_carry(twin(Opcode::kUIADD3, kIadd3X)),
    on(kOnlyHopper, on_pairs(0x1297, twin(Opcode::kUIADD3, kIadd3), {kOfPairs})),  // For the address of a bulk copy.
    on_pairs(0x1297, with_every_carry(twin(Opcode::kUIADD3, kIadd3)), {kOfPairs}),
    on_pairs(0x1297, with_every_carry(twin(Opcode::kUIADD3, kIadd3X)), {kOfPairs, kExtended}),
    {Opcode::kVIMNMX, 0x248, kAnyB, Unit::kAlu, {kRd, kPu, kPv, kA, signed_int(kB), kPp},
     {kVectorType, flag(kRELU, 76)}, kOnlyGb1xx},
    with(kSlowPredicates, on(kSinceBlackwell, row_coded(kIntegerRows, 0x204))),
    with(kEitherPipe, {Opcode::kMOV, 0x1c02, kOneMode, Unit::kAlu, {kRd, uniform_at(32)},
     {always(kSPILL, 88), always(kNone, {72, 4}, 0xf)}, kSinceBlackwell}),
    {Opcode::kR2UR, 0x2ca, kOneMode, Unit::kToUniform, {optional(kPu), kURd, kA}, {always(kFILL, 86)}, kSinceBlackwell},
    {Opcode::kCREDUX, 0x2cc, kOneMode, Unit::kToUniform, {kURd, kA},
     {{{78, 2}, {kMAX, kMAXABS, kMIN, kMINABS}}, {{73, 2}, {kNone, kS32, kF32}}, flag(kNan, 77)}, kOnlyGb1xx},

    with(kEitherPipe, {Opcode::kIADD, 0x235, kAnyB, Unit::kAlu,
     {kRd, optional(kPu), negatable(kA), signed_int(negatable(kB)), unused_false(kPp)}, {}, kSinceGb20x}),
    with(kEitherPipe, {Opcode::kIADD, 0x235, kAnyB, Unit::kAlu,
     {kRd, optional(kPu), invertible(kA), signed_int(invertible(kB)), kPp}, {kExtended}, kSinceGb20x}),
    {Opcode::kIADD, 0x235, kAnyB, Unit::kPairAlu,
     {pair(kRd), optional(kPu), pair(negatable(kA)), pair(signed_int(negatable(kB))), unused_false(kPp)},
     {always(kBits64, 73)}, kSinceGb20x},
    {Opcode::kIADD, 0x235, kAnyB, Unit::kPairAlu,
     {pair(kRd), optional(kPu), pair(invertible(kA)), pair(signed_int(invertible(kB))), kPp},
     {always(kBits64, 73), kExtended}, kSinceGb20x},
    {Opcode::kMOV, 0x402, kOneMode, Unit::kPairAlu, {pair(kRd), kLongValue}, {kOfPairs}, kSinceGb20x},
    {Opcode::kMOV, 0x202, 1 << kUniformB, Unit::kPairAlu, {pair(kRd), pair(kB)},
     {always(kBits64, 80), always(kNone, {72, 4}, 0xf)}, kSinceGb20x},
    {Opcode::kSEL, 0x607, kOneMode, Unit::kPairAlu, {pair(kRd), pair(kA), pair(kFixedB), kPp}, {kOfPairs}, kSinceGb20x},
    {Opcode::kSEL, 0x407, kOneMode, Unit::kPairAlu, {pair(kRd), pair(kA), kSignedValue, kPp}, {kOfPairs}, kSinceGb20x},
    {Opcode::kSEL, 0x1e07, kOneMode, Unit::kPairAlu, {pair(kRd), pair(kA), pair(uniform_at(32)), kPp}, {kOfPairs},
     kSinceGb20x},
    kPairIsetp, kPairIsetpEx, kPairImnmx, kImnmx, kVimnmx, kViadd,

    twin(Opcode::kUISETP, kPairIsetp), twin(Opcode::kUISETP, kPairIsetpEx),
    gb20x_twin(Opcode::kUIMNMX, 0x1285, kPairImnmx), gb20x_twin(Opcode::kUIMNMX, 0x1285, kImnmx),
    gb20x_twin(Opcode::kUVIMNMX, 0x124a, kVimnmx), gb20x_twin(Opcode::kUVIADD, 0x1249, kViadd),
    gb20x_twin(Opcode::kUIABS, 0x124d, row_coded(kIntegerRows, 0x213)),
    gb20x_twin(Opcode::kUIMAD, 0x12a6, row_coded(kIntegerRows, 0x227)),
    gb20x_twin(Opcode::kUIMAD, 0x12a6, row_coded(kIntegerRows, 0x227, 1)),
    {Opcode::kUMOV, 0x1c82, kOneMode, Unit::kUniformMove, {pair(kURd), pair(uniform_at(32))}, {always(kBits64, 80)},
     kSinceGb20x},
    {Opcode::kUMOV, 0x1482, kOneMode, Unit::kUniformMove, {pair(kURd), kLongValue}, {kOfPairs}, kSinceGb20x},
    {Opcode::kUSEL, 0x1c87, kOneMode, Unit::kUniformAlu, {pair(kURd), pair(uniform_at(24)), pair(uniform_at(32)), kUPp},
     {kOfPairs}, kSinceGb20x},
    {Opcode::kUSEL, 0x1487, kOneMode, Unit::kUniformAlu, {pair(kURd), pair(uniform_at(24)), kSignedValue, kUPp},
     {kOfPairs}, kSinceGb20x},
    {Opcode::kCS2UR, 0x8cb, kOneMode, Unit::kUniformAlu, {pair(kURd), kSpecialRegister}, {always(kNone, 80)}, kSinceGb20x},
    {Opcode::kCS2UR, 0x8cb, kOneMode, Unit::kUniformAlu, {kURd, kSpecialRegister}, {always(kBits32)}, kSinceGb20x},
});
// clang-format on

constexpr Slot two_floats(Slot slot, Bits select) {
  return sized(selecting(f32(slot), select,
                         {Select::kHiLo, Select::kLoHi, Select::kScalar, Select::kNone, Select::kHiLoNP,
                          Select::kLoHiNP, Select::kScalarNP}),
               Width::kBySelect);
}

inline constexpr Slot kPairedA = two_floats(kA, {81, 3});
inline constexpr Slot kPairedB = two_floats(kB, {87, 2});
inline constexpr Slot kPairedC = two_floats(kC, {84, 3});

// An immediate serves as both floats, and its select field says so.
inline constexpr Slot kBothFloats = spelled(value_in({32, 32}), Spelling::kF32);
inline constexpr Field kScalarB = always(kNone, 88);
inline constexpr Field kScalarC = always(kNone, 85);

// clang-format off
// A sum in f32 whose first terms or factors are halves.
inline constexpr Fields kMixedSum{always(kNone, 81), flag(kBF16, 82), kRounding, kSaturate};
inline constexpr Row kFhadd{Opcode::kFHADD, 0x221, kOneMode, Unit::kFloat,
    {kRd, either_half(f32(kA), 83), f32(kBOrC)}, kMixedSum, kSinceBlackwell};
inline constexpr Row kFhfma{Opcode::kFHFMA, 0x223, kOneMode, Unit::kFloat,
    {kRd, either_half(f32(kA), 83), either_half(f32(kB), 84), f32(kC)}, kMixedSum, kSinceBlackwell};

inline constexpr auto kBlackwellFloatRows = rows({
    kFhadd, kFhfma,
    {Opcode::kMUFU, 0x308, 1 << kUniformB, Unit::kTranscendental, {kRd, kOwnType},
     {always(kEX2, {74, 4}, 2), {{72, 2, 80, 1}, {valued(3, kF16x2), kBF16x2}}}, only(Family::kGb110)},
    without_reuse(row_coded(kFloatRows, 0x228)), without_reuse(row_coded(kFloatRows, 0x229)),
    without_reuse(row_coded(kFloatRows, 0x22a)), without_reuse(row_coded(kFloatRows, 0x22b)),
    {Opcode::kFMNMX3, 0x276, kAnyB, Unit::kAlu, {kRd, f32(kA), f32(kB), f32(kC), kPp}, {kFlush, flag(kNan, 81)}, kOnlyGb1xx},
    {Opcode::kFADD2, 0x24b, 1 << kUniformC, Unit::kPairFloat, {pair(kRd), kPairedA, two_floats(kBOrC, {84, 3})},
     {kFlush, kRounding}, kOnlyGb1xx},
    {Opcode::kFADD2, 0x44b, kOneMode, Unit::kPairFloat, {pair(kRd), kPairedA, kBothFloats},
     {kFlush, kRounding, kScalarC}, kOnlyGb1xx},
    {Opcode::kFMUL2, 0x24a, 1 << kUniformB, Unit::kPairFloat, {pair(kRd), kPairedA, kPairedB},
     {kFlushProduct, kRounding}, kOnlyGb1xx},
    {Opcode::kFMUL2, 0x84a, kOneMode, Unit::kPairFloat, {pair(kRd), kPairedA, kBothFloats},
     {kFlushProduct, kRounding, kScalarB}, kOnlyGb1xx},
    {Opcode::kFFMA2, 0x249, 1 << kUniformB | 1 << kUniformC, Unit::kPairFloat, {pair(kRd), kPairedA, kPairedB, kPairedC},
     {kFlushProduct, kRounding}, kOnlyGb1xx},
    {Opcode::kFFMA2, 0x849, kOneMode, Unit::kPairFloat, {pair(kRd), kPairedA, kBothFloats, kPairedC},
     {kFlushProduct, kRounding, kScalarB}, kOnlyGb1xx},
    {Opcode::kFFMA2, 0x449, kOneMode, Unit::kPairFloat, {pair(kRd), kPairedA, kPairedB, kBothFloats},
     {kFlushProduct, kRounding, kScalarC}, kOnlyGb1xx},
});

inline constexpr auto kUniformFloatRows = rows({
    gb20x_twin(Opcode::kUFMNMX, 0x1250, row_coded(kFloatRows, 0x209)),
    gb20x_twin(Opcode::kUFSEL, 0x1251, row_coded(kFloatRows, 0x208)),
    gb20x_twin(Opcode::kUFSET, 0x1252, row_coded(kFloatRows, 0x20a)),
    gb20x_twin(Opcode::kUFSETP, 0x1253, row_coded(kFloatRows, 0x20b)),
    gb20x_twin(Opcode::kUFADD, 0x1254, {{}, 0, kAnyC, {}, {kRd, f32(kA), f32(kC)}, {kFlush, kRounding, kSaturate}}),
    gb20x_twin(Opcode::kUFFMA, 0x1255, row_coded(kFloatRows, 0x223)),
    gb20x_twin(Opcode::kUFMUL, 0x1256, row_coded(kFloatRows, 0x220)),
    gb20x_twin(Opcode::kUFHADD, 0x1254, {{}, 0, kOneMode, {}, {kRd, either_half(f32(kA), 83), f32(kC)}, kMixedSum}),
    gb20x_twin(Opcode::kUFHFMA, 0x1255, kFhfma),
    gb20x_twin(Opcode::kUI2F, 0x125a, row_coded(kConversionRows, 0x306)),
    gb20x_twin(Opcode::kUI2F, 0x125a, row_coded(kConversionRows, 0x306, 1)),
    gb20x_twin(Opcode::kUI2F, 0x125a, row_coded(kConversionRows, 0x306, 2)),
    gb20x_twin(Opcode::kUF2F, 0x125b, row_coded(kConversionRows, 0x304)),
    gb20x_twin(Opcode::kUF2I, 0x125c, row_coded(kConversionRows, 0x305)),
    gb20x_twin(Opcode::kUFRND, 0x125d, row_coded(kConversionRows, 0x307)),
    gb20x_twin(Opcode::kUI2FP, 0x125e, row_coded(kConversionRows, 0x245)),
    gb20x_twin(Opcode::kUI2I, 0x124e, row_coded(kConversionRows, 0x238)),
    gb20x_twin(Opcode::kUI2IP, 0x124f, row_coded(kConversionRows, 0x239)),
    gb20x_twin(Opcode::kUI2IP, 0x124f, row_coded(kConversionRows, 0x239, 1)),
    gb20x_twin(Opcode::kUI2IP, 0x124f, row_coded(kConversionRows, 0x239, 2)),
    gb20x_twin(Opcode::kUI2IP, 0x124f, row_coded(kConversionRows, 0x239, 3)),
    gb20x_twin(Opcode::kUF2IP, 0x1259, row_coded(kConversionRows, 0x243)),
    gb20x_twin(Opcode::kUF2FP, 0x12ba, {{}, 0, kAnyB, {}, {kRd, kA, kPackedF32, unused(kC)},
     {{bit(75), {kBF16, implied(kF16)}}, always(implied(kFromF32), 85), always(kPackAB), kPackRounding}}),
});

// F2FP to and from floats of eight bits or fewer. E8 is a bare exponent, and RS rounds by the random bits in C.
inline constexpr Bits kPackedFormat{76, 1, 85, 3};
inline constexpr Bits kUnpackedFormat{73, 2, 82, 2};
inline constexpr Bits kPacking{78, 1, 89, 2};
inline constexpr Field kFinite = always(kSATFINITE, 77);
inline constexpr Field kRelu = flag(kRELU, 75);
inline constexpr Field kToNarrow{kPackedFormat, {valued(3, kE2M1), valued(6, kE2M3), kE3M2, kE5M2, kE4M3}};
inline constexpr Field kToExponent = always(kE8, kPackedFormat, 12);
inline constexpr Field kExponentRounding{{79, 2}, {valued(2, kRP), kRZ}};
inline constexpr Field kOfBytes{kUnpackedFormat, {valued(2, kFromE5M2), kFromE4M3, valued(6, kFromE2M3), kFromE3M2}};
inline constexpr Field kOfNibbles = always(kFromE2M1, kUnpackedFormat, 5);
inline constexpr Field kMergesFloats = always({kFromF32, kPackABMergeC}, kPacking, 5);
inline constexpr Field kMergesHalves = always(kUnpackBMergeC, kPacking, 4);
inline constexpr Field kUnpacks = always(kUnpackB, kPacking, 2);
inline constexpr AddressingModes kNoImmediate = 1 << kUniformB;

constexpr Slot two_bytes(Slot slot) { return either_half(slot, 88); }
constexpr Slot two_nibbles(Slot slot) {
  return selecting(slot, {72, 1, 88, 1}, {Select::kNone, Select::kB1, Select::kB2, Select::kB3});
}

// To BF16, times a pair of exponents. Its addressing modes have numbers of their own.
constexpr Row scaled_unpack(std::uint16_t code, Slot values, Slot scale, bool nibbles) {
  scale = selecting(scale, {24, 3}, {Select::kH0, Select::kH1, Select::kB0, Select::kB1, Select::kB2, Select::kB3});
  return {Opcode::kF2FP, code, kOneMode, Unit::kAlu, {kRd, nibbles ? two_nibbles(values) : two_bytes(values), scale},
          {flag(kSATFINITE, 77), kRelu, always(kBF16, 76), nibbles ? kOfNibbles : kOfBytes, kUnpacks}, kSinceBlackwell};
}
inline constexpr Slot kValuesAtC = source(64, 1, Placement::kFixed);
inline constexpr Slot kScaleAtC = source(64, 2, Placement::kFixed);

inline constexpr auto kNarrowFloatRows = rows({
    {Opcode::kF2FP, 0x23e, kAnyBC, Unit::kAlu, {kRd, kA, kPackedF32, spelled(kC, Spelling::kF32)},
     {flag(kSATFINITE, 77), kRelu, {bit(76), {implied(kF16), kBF16}}, always(implied(kFromF32)), always(kPackAB),
      always(kRS, 81)}, kOnlyGb1xx},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, kA, kPackedF32, kC}, {kFinite, kRelu, kToNarrow, kMergesFloats},
     kSinceBlackwell},
    {Opcode::kF2FP, 0x23e, kAnyBC, Unit::kAlu, {kRd, kA, kPackedF32, spelled(kC, Spelling::kF32)},
     {kFinite, kRelu, kToNarrow, kMergesFloats, always(kRS, 81)}, kOnlyGb1xx},
    {Opcode::kF2FP, 0x23e, kNoImmediate, Unit::kAlu, {kRd, unused(kA), kB, kC},
     {kFinite, kRelu, kToNarrow, {kUnpackedFormat, {kGap, kFromF16, valued(9, kFromBF16)}}, kMergesHalves}, kSinceBlackwell},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, kA, kPackedF32, kC},
     {flag(kSATFINITE, 77), kToExponent, kMergesFloats, kExponentRounding}, kSinceBlackwell},
    {Opcode::kF2FP, 0x23e, kNoImmediate, Unit::kAlu, {kRd, unused(kA), kB, kC},
     {flag(kSATFINITE, 77), kToExponent, always(kFromBF16, kUnpackedFormat, 9), kMergesHalves, kExponentRounding},
     kSinceBlackwell},
    {Opcode::kF2FP, 0x23e, kNoImmediate, Unit::kAlu, {kRd, unused(kA), two_bytes(kB), unused(kC)},
     {kRelu, always(kF16), kOfBytes, kUnpacks}, kSinceBlackwell},
    {Opcode::kF2FP, 0x23e, kNoImmediate, Unit::kAlu, {kRd, unused(kA), two_nibbles(kB), unused(kC)},
     {kRelu, always(kF16), kOfNibbles, kUnpacks}, kSinceBlackwell},
    {Opcode::kF2FP, 0x23e, kNoImmediate, Unit::kAlu, {kRd, unused(kA), two_bytes(kB), unused(kC)},
     {always(kBF16, 76), always(kFromE8, kUnpackedFormat, 11), kUnpacks}, kSinceBlackwell},
    scaled_unpack(0x63e, kFixedB, kScaleAtC, false), scaled_unpack(0x63e, kFixedB, kScaleAtC, true),
    scaled_unpack(0xe3e, kValuesAtC, kBothFloats, false), scaled_unpack(0xe3e, kValuesAtC, kBothFloats, true),
    scaled_unpack(0x123e, uniform_at(32), kScaleAtC, false), scaled_unpack(0x123e, uniform_at(32), kScaleAtC, true),
    scaled_unpack(0x143e, kValuesAtC, uniform_at(32), false), scaled_unpack(0x143e, kValuesAtC, uniform_at(32), true),
});

// A uniform register's two further bits displaced the marks of these addresses.
inline constexpr Slot kMovedAtomicAddress = global(address_with(64, {40, 23}), 63, 76);
inline constexpr Slot kMovedFloatAddress = global(address_with(64, {40, 23}), 63, 90);
inline constexpr Slot kMovedReductionAddress = global(address_with(64), 90, 81);
inline constexpr Fields kMovedAsyncCopy{
    always(kE), {bit(81), {kBYPASS, kNone}}, kEviction, {{72, 2}, {kNone, kLTC64B, kLTC128B, kLTC256B}},
    {{74, 2}, {kNone, kBits64, kBits128}}, flag(kZFILL, 82), {{77, 4}, {kNone, valued(4, kCONSTANT)}}};
inline constexpr Fields kIntegerAtomic{kLong, kAtomic, kEviction, kAtomicType, kOrder};
inline constexpr Fields kRealAtomic{kLong, kFloatAtomic, kEviction, kFloatAtomicType, kOrder};

// An access of 256 bits has a mask of its eight words. Those in use fill each of its two runs of registers in order.
constexpr Slot long_address(std::uint8_t uniform, std::uint8_t offset_bits) {
  const Slot slot = global(address_with(uniform, {40, offset_bits}), 75, 76);
  return having(having(slot, &Slot::step, 32), &Slot::never_blank, true);
}
inline constexpr Field kL2Eviction{{81, 2}, {kEFL2, kENL2, kELL2}};
inline constexpr Slot kLoadedConstant = having(kFixedConstant, &Slot::offset, Bits{37, 17});

inline constexpr auto kBlackwellMemoryRows = rows({
    {Opcode::kLDCU, 0x17ac, kOneMode, Unit::kUniformConstant, {typed(kURd), kLoadedConstant, unused(uniform_at(24))},
     {kSize}, kSinceBlackwell},
    {Opcode::kLDCU, 0x17ac, kOneMode, Unit::kUniformConstant,
     {typed(kURd), having(kLoadedConstant, &Slot::uniform, kUniformConstant.uniform)}, {kSize}, kSinceBlackwell},
    with(kNeverYields, {Opcode::kLDG, 0x197e, kOneMode, Unit::kGlobal,
     {sized(result(register_at(64)), Width::kByHighMask), sized(kRd, Width::kByLowMask), long_address(32, 17),
      spelled(value_in({57, 7, 72, 1}), Spelling::kMask)},
     {always(kE), kEviction, kL2Eviction, {{73, 2}, {kNone, kLTC64B, kLTC128B, kLTC256B}}, always(kBits256), kLoadOrder},
     kSinceBlackwell}),
    with(kNoWriteBarrier | kNeverYields, {Opcode::kSTG, 0x197f, kOneMode, Unit::kGlobal,
     {long_address(64, 19), sized(register_at(32), Width::kByLowMask), sized(register_at(16), Width::kByHighMask),
      spelled(value_in({59, 5, 88, 3}), Spelling::kMask)},
     {always(kE), kEviction, kL2Eviction, always(kBits256), kOrder}, kSinceBlackwell}),
    with(kNoZeroAddend, {Opcode::kLDGSTS, 0x1fae, kOneMode, Unit::kGlobal,
     {signed_int(address_with(0, {44, 20}, 16)), global(address_with(64, {32, 12}), 83, 76), optional(kPp)},
     kMovedAsyncCopy, kSinceBlackwell}),
    {Opcode::kLDGSTS, 0x1dae, kOneMode, Unit::kGlobal, {kCopiedTo, copied_from(83), optional(kPp)}, kMovedAsyncCopy,
     kSinceBlackwell},

    {Opcode::kATOMG, 0x3a8, kOneMode, Unit::kGlobal, {kPu, typed(kRd), kPlainAddress, kData}, kIntegerAtomic,
     kSinceBlackwell},
    with(kPredicateWithSources, {Opcode::kATOM, 0x38a, kOneMode, Unit::kGlobal,
     {kPu, typed(kRd), kPlainAddress, kData}, kIntegerAtomic, kSinceBlackwell}),
    {Opcode::kATOMG, 0x19a8, kOneMode, Unit::kGlobal, {kPu, typed(kRd), kMovedAtomicAddress, kData}, kIntegerAtomic,
     kSinceBlackwell},
    {Opcode::kATOMG, 0x3a3, kOneMode, Unit::kGlobal, {kPu, typed(kRd), kPlainAddress, kData}, kRealAtomic, kSinceBlackwell},
    with(kPredicateWithSources, {Opcode::kATOM, 0x3a2, kOneMode, Unit::kGlobal,
     {kPu, typed(kRd), kPlainAddress, kData}, kRealAtomic, kSinceBlackwell}),
    {Opcode::kATOMG, 0x19a3, kOneMode, Unit::kGlobal, {kPu, typed(kRd), kMovedFloatAddress, kData}, kRealAtomic,
     kSinceBlackwell},
    with(kPredicateWithSources, {Opcode::kATOM, 0x198a, kOneMode, Unit::kGlobal,
     {kPu, typed(kRd), kMovedAtomicAddress, kData}, kIntegerAtomic, kSinceBlackwell}),
    with(kPredicateWithSources, {Opcode::kATOM, 0x19a2, kOneMode, Unit::kGlobal,
     {kPu, typed(kRd), kMovedFloatAddress, kData}, kRealAtomic, kSinceBlackwell}),
    with(kNoWriteBarrier, {Opcode::kREDG, 0x98e, kAnyAddress, Unit::kGlobal, {kMovedReductionAddress, kData},
     {kLong, kReduction, kEviction, kReducedType, kOrder}, kSinceBlackwell}),
    with(kNoWriteBarrier, {Opcode::kREDG, 0x9a6, kAnyAddress, Unit::kGlobal, {kMovedReductionAddress, kData}, kRealAtomic,
     kSinceBlackwell}),
    {Opcode::kATOMS, 0x58d, kOneMode, Unit::kShared, {kPu, shared_address(0), kData, kMoreData},
     {always({kCAST, kSPIN}, {87, 2}, 3), kSwappedType}, kSinceBlackwell},
});
// clang-format on

}  // namespace warpsmith::sass::table
