// Floating-point arithmetic in every precision, and conversions.
#pragma once

#include "sass/isa/table/vocabulary.h"

namespace warpsmith::sass::table {

constexpr Slot whole_halves(Slot slot) {
  slot = real(slot, Spelling::kHalves);
  slot.marks_at_c = {.negate = 84, .absolute = 83};
  return slot;
}

// Two halves, which may be swizzled.
constexpr Slot halves(Slot slot) {
  slot = whole_halves(slot);
  slot.marks.select = slot.placement == Placement::kFixed ? Bits{74, 2} : Bits{60, 2};
  slot.marks_at_c.select = {81, 2};
  slot.selects = {Select::kNone, Select::kNone, Select::kH0H0, Select::kH1H1, Select::kH0NH1};
  return slot;
}

// HFMA2's second factor alone has a third bit of swizzle, for H0_NH1.
constexpr Slot second_factor() {
  Slot slot = halves(kB);
  slot.marks.select = {60, 2, 86, 1};
  slot.marks_at_c.select = {81, 2, 86, 1};
  return slot;
}

// VHMNMX keeps modifiers where C's swizzle usually is.
constexpr Slot third_candidate() {
  Slot slot = halves(kC);
  slot.marks_at_c.select = {76, 2};
  return slot;
}

inline constexpr Slot kOwnType = typed(real(no_reuse(kB), Spelling::kFloatOfType));
inline constexpr Slot kFloatSource = sized(real(no_reuse(kB), Spelling::kFloatOfSourceType), Width::kBySourceType);
inline constexpr Slot kIntegerSource =
    sized(spelled(no_reuse(kB), Spelling::kIntegerOfSourceType), Width::kBySourceType);
inline constexpr Slot kPackedF32 = spelled(kB, Spelling::kF32);

inline constexpr Field kFlush = flag(kFTZ, 80);
inline constexpr Field kFlushProduct{{76, 1, 80, 1}, {kNone, kFMZ, kFTZ}};
inline constexpr Field kFlushOrBound{{76, 1, 80, 1}, {kNone, kFMZ, kFTZ, on(kSinceHopper, kOOB)}};
inline constexpr Field kSaturate = flag(kSAT, 77);
inline constexpr Field kRounding{{78, 2}, {kNone, kRM, kRP, kRZ}};
inline constexpr Field kToInteger{{78, 2}, {kNone, kFLOOR, kCEIL, kTRUNC}};
inline constexpr Field kComparison{
    {76, 4}, {kF, kLT, kEQ, kLE, kGT, kNE, kGE, kNUM, kNan, kLTU, kEQU, kLEU, kGTU, kNEU, kGEU, kT}};
inline constexpr Field kDoubleComparison{
    {76, 4}, {kMIN, kLT, kEQ, kLE, kGT, kNE, kGE, kNUM, kNan, kLTU, kEQU, kLEU, kGTU, kNEU, kGEU, kMAX}};
inline constexpr Field kHalfCombine{{69, 2}, {kAND, kOR, kXOR}};
inline constexpr Field kHopperBf16{bit(85), {kNone, on(kSinceHopper, kBF16V2)}};
inline constexpr Field kComparedBf16{bit(65), {kNone, on(kSinceHopper, kBF16V2)}};
inline constexpr Families kWithHalfMma = only(Family::kGa100) | kOnlyHopper;

// clang-format off
constexpr Row half_fma(Families families, Slot factor, bool relu) {
  const Slots plain{kRd, halves(kA), factor, halves(kC)};
  const Slots conditional{kRd, halves(kA), factor, halves(kC), optional(kPp)};
  return {Opcode::kHFMA2, 0x231, kAnyBC, Unit::kHalf, relu ? conditional : plain,
          {flag(kBF16V2, 85), kFlushOrBound, relu ? always(kRELU, 79) : kSaturate}, families};
}

inline constexpr auto kFloatRows = rows({
    with(kEitherPipe, {Opcode::kFSEL, 0x208, kAnyB, Unit::kAlu, {kRd, f32(kA), f32(kB), kPp}, {kFlush}}),
    with(kEitherPipe, {Opcode::kFMNMX, 0x209, kAnyB, Unit::kAlu, {kRd, f32(kA), f32(kB), kPp},
     {kFlush, flag(kNan, 81), {bit(82), {kNone, on(kSinceGa10x, kXORSIGN)}}}}),
    with(kEitherPipe, {Opcode::kFSET, 0x20a, kAnyB, Unit::kAlu,
     {kRd, f32(kA), f32(kB), kPp}, {always(kBF), kComparison, kFlush, kCombine}}),
    with(kEitherPipe, {Opcode::kFSETP, 0x20b, kAnyB, Unit::kAlu,
     {kPu, kPv, f32(kA), f32(kB), kPp}, {kComparison, kFlush, kCombine}}),
    {Opcode::kFMUL, 0x220, kAnyB, Unit::kFloat, {kRd, f32(kA), f32(kB)},
     {kFlushProduct, {{84, 3}, {kGap, kD8, kD4, kD2, kNone, kM2, kM4, kM8}}, kRounding, kSaturate}},
    {Opcode::kFADD, 0x221, kAnyC, Unit::kFloat, {kRd, f32(kA), f32(kBOrC)}, {kFlush, kRounding, kSaturate}},
    {Opcode::kFFMA, 0x223, kAnyBC, Unit::kFloat, {kRd, f32(kA), f32(kB), f32(kC)}, {kFlushProduct, kRounding, kSaturate}},
    {Opcode::kFCHK, 0x302, kAnyB, Unit::kTranscendental, {kPu, f32(no_reuse(kA)), f32(no_reuse(kB))}},
    {Opcode::kMUFU, 0x308, kAnyB, Unit::kTranscendental, {kRd, kOwnType},
     {{{74, 4}, {kCOS, kSIN, kEX2, kLG2, kRCP, kRSQ, kRCP64H, kRSQ64H, kSQRT, kTANH}}}},
    {Opcode::kMUFU, 0x308, kAnyB, Unit::kTranscendental, {kRd, either_half(kOwnType, 60)},
     {{{74, 4}, {valued(2, kEX2), valued(9, kTANH)}},
      {{72, 2}, {valued(1, on(kSinceHopper, kF16)), on(kSinceHopper, kBF16), valued(2, on(kBeforeHopper, kF16))}}}},

    {Opcode::kDMUL, 0x228, kAnyB, Unit::kDouble, {pair(kRd), f64(kA), f64(kB)}, {kRounding}, kBeforeGb20x},
    {Opcode::kDADD, 0x229, kAnyC, Unit::kDouble, {pair(kRd), f64(kA), f64(kC)}, {kRounding}, kBeforeGb20x},
    {Opcode::kDSETP, 0x22a, kAnyC, Unit::kDouble, {kPu, kPv, f64(kA), f64(kBOrC), kPp}, {kDoubleComparison, kCombine},
     kBeforeGb20x},
    {Opcode::kDFMA, 0x22b, kAnyBC, Unit::kDouble, {pair(kRd), f64(kA), f64(kB), f64(kC)}, {kRounding}, kBeforeGb20x},

    {Opcode::kHADD2, 0x230, kAnyC, Unit::kHalf, {kRd, halves(kA), halves(kBOrC)}, {kHopperBf16, kFlush, kSaturate}},
    {Opcode::kHADD2, 0x230, kAnyC & ~(1 << kImmediateC), Unit::kHalfToFloat, {kRd, negatable(no_reuse(kA)), halves(kBOrC)},
     {always(kF32, 78), kFlush, kSaturate}},
    half_fma(kSinceGa10x, second_factor(), false), half_fma(kSinceGa10x, second_factor(), true),
    half_fma(only(Family::kGa100), halves(kB), false), half_fma(only(Family::kGa100), halves(kB), true),
    {Opcode::kHFMA2, 0x235, kAnyBC, Unit::kHalfMma, {kRd, whole_halves(kA), whole_halves(kB), whole_halves(kC)},
     {always(kMMA), kHopperBf16, kFlushProduct, kSaturate}, kWithHalfMma},
    {Opcode::kHFMA2, 0x235, kAnyBC, Unit::kHalfMma,
     {kRd, whole_halves(kA), whole_halves(kB), whole_halves(kC), optional(kPp)},
     {always(kMMA), kHopperBf16, kFlushProduct, always(kRELU, 79)}, kWithHalfMma},
    {Opcode::kHMUL2, 0x232, kAnyB, Unit::kHalf, {kRd, halves(kA), halves(kB)}, {kHopperBf16, kFlushProduct, kSaturate}},
    {Opcode::kHSET2, 0x233, kAnyC, Unit::kHalfCompare, {kRd, halves(kA), halves(kBOrC), kPp},
     {kComparedBf16, flag(kBF, 71), kComparison, kFlush, kHalfCombine}},
    {Opcode::kHSETP2, 0x234, kAnyC, Unit::kHalfCompare, {kPu, kPv, halves(kA), halves(kBOrC), kPp},
     {kComparedBf16, kComparison, flag(kHAnd, 71), kFlush, kHalfCombine}},
    {Opcode::kVHMNMX, 0x247, kAnyB, Unit::kAlu, {kRd, halves(kA), halves(kB), third_candidate(), kPp},
     {flag(kBF16V2, 85), kFlush, flag(kNan, 81), flag(kXORSIGN, 82)}, kHopperToGb1xx},
    {Opcode::kHMNMX2, 0x240, kAnyB, Unit::kHalfCompare, {kRd, halves(kA), halves(kB), kPp},
     {flag(kBF16V2, 85), kFlush, flag(kNan, 81), {bit(82), {kNone, on(kSinceGa10x, kXORSIGN)}}}},
});

// A conversion keeps its result's format in bits 75 to 77, and its source's in bits 84 to 86. One that has a 64-bit
// side has an opcode of its own.
inline constexpr Bits kResultFormat{75, 3};
inline constexpr Bits kSourceFormat{84, 3};
inline constexpr Bits kResultInteger{72, 1, 75, 2};
inline constexpr Bits kSourceInteger{74, 1, 84, 2};
inline constexpr Choice kToBf16 = valued(4, on(kSinceHopper, kBF16));
inline constexpr Choice kOfBf16 = valued(4, on(kSinceHopper, kFromBF16));
inline constexpr Field kToNarrowInteger{kResultInteger, {kU8, kS8, kU16, kS16, kU32, kNone}};
inline constexpr Field kToNarrowFloat{kResultFormat, {kGap, kF16, kNone, kToBf16}};
inline constexpr Field kToDouble = always(kF64, kResultFormat, 3);
inline constexpr Field kOfByte{kSourceInteger, {kFromU8, kFromS8}};
inline constexpr Field kOfShort{kSourceInteger, {valued(2, kFromU16), kFromS16}};
inline constexpr Field kOfWord{kSourceInteger, {valued(4, kFromU32), kNone}};
inline constexpr Field kPackRounding{{79, 2}, {kNone, valued(3, kRZ)}};
inline constexpr Field kPackSaturates{bit(74), {on(kBeforeHopper, kSAT), on(kSinceHopper, kSAT)}};
inline constexpr Field kToFp8{{76, 1, 87, 1}, {valued(2, kE5M2), kE4M3}};

inline constexpr auto kConversionRows = rows({
    {Opcode::kF2F, 0x304, kAnyB, Unit::kTranscendental, {kRd, kFloatSource},
     {kFlush, {kResultFormat, {kGap, kF16, valued(4, kBF16)}}, always(kFromF32, kSourceFormat, 2), kRounding}},
    {Opcode::kF2F, 0x304, kAnyB, Unit::kTranscendental, {kRd, either_half(kFloatSource, 60)},
     {kFlush, {kResultFormat, {kGap, kF16, kF32}}, {kSourceFormat, {kOfBf16}}, kRounding}, kSinceHopper},
    {Opcode::kF2F, 0x304, kAnyB, Unit::kTranscendental, {kRd, either_half(kFloatSource, 60)},
     {kFlush, {kResultFormat, {valued(2, kF32), kToBf16}}, always(kFromF16, kSourceFormat, 1), kRounding}},
    {Opcode::kF2F, 0x310, kAnyB, Unit::kWideConversion, {pair(kRd), kFloatSource},
     {kFlush, kToDouble, always(kFromF32, kSourceFormat, 2), kRounding}},
    {Opcode::kF2F, 0x310, kAnyB, Unit::kWideConversion, {pair(kRd), either_half(kFloatSource, 60)},
     {kFlush, kToDouble, {kSourceFormat, {kGap, kFromF16, kOfBf16}}, kRounding}},
    {Opcode::kF2F, 0x310, kAnyB, Unit::kWideConversion, {kRd, kFloatSource},
     {kFlush, {kResultFormat, {kGap, kF16, kF32, kToBf16}}, always(kFromF64, kSourceFormat, 3), kRounding}},

    {Opcode::kF2I, 0x305, kAnyB, Unit::kTranscendental, {kRd, kFloatSource},
     {kFlush, kToNarrowInteger, always(kNone, kSourceFormat, 2), kToInteger, flag(kNTZ, 77)}},
    {Opcode::kF2I, 0x305, kAnyB, Unit::kTranscendental, {kRd, either_half(kFloatSource, 60)},
     {kFlush, kToNarrowInteger, {kSourceFormat, {kGap, kFromF16, kOfBf16}}, kToInteger, flag(kNTZ, 77)}},
    {Opcode::kF2I, 0x311, kAnyB, Unit::kWideConversion, {kRd, kFloatSource},
     {kFlush, kToNarrowInteger, always(kFromF64, kSourceFormat, 3), kToInteger, flag(kNTZ, 77)}},
    {Opcode::kF2I, 0x311, kAnyB, Unit::kWideConversion, {pair(kRd), kFloatSource},
     {kFlush, {kResultInteger, {valued(6, kU64), kS64}}, {kSourceFormat, {valued(2, kNone), kFromF64}}, kToInteger,
      flag(kNTZ, 77)}},
    {Opcode::kF2I, 0x311, kAnyB, Unit::kWideConversion, {pair(kRd), either_half(kFloatSource, 60)},
     {kFlush, {kResultInteger, {valued(6, kU64), kS64}}, {kSourceFormat, {kGap, kFromF16, kOfBf16}}, kToInteger,
      flag(kNTZ, 77)}},

    {Opcode::kI2F, 0x306, kAnyB, Unit::kTranscendental, {kRd, kIntegerSource}, {kToNarrowFloat, kOfWord, kRounding}},
    {Opcode::kI2F, 0x306, kAnyB & ~(1 << kImmediateB), Unit::kTranscendental, {kRd, either_half(kIntegerSource, 60)},
     {kToNarrowFloat, kOfShort, kRounding}},
    {Opcode::kI2F, 0x306, kAnyB & ~(1 << kImmediateB), Unit::kTranscendental, {kRd, any_byte(kIntegerSource, 60)},
     {kToNarrowFloat, kOfByte, kRounding}},
    {Opcode::kI2F, 0x312, kAnyB, Unit::kWideConversion, {typed(kRd), kIntegerSource},
     {{kResultFormat, {kGap, kF16, kNone, kF64, kToBf16}}, {kSourceInteger, {valued(6, kFromU64), kFromS64}}, kRounding}},
    {Opcode::kI2F, 0x312, kAnyB, Unit::kWideConversion, {pair(kRd), kIntegerSource}, {kToDouble, kOfWord, kRounding}},
    {Opcode::kI2F, 0x312, kAnyB & ~(1 << kImmediateB), Unit::kWideConversion,
     {pair(kRd), either_half(kIntegerSource, 60)}, {kToDouble, kOfShort, kRounding}},
    {Opcode::kI2F, 0x312, kAnyB & ~(1 << kImmediateB), Unit::kWideConversion, {pair(kRd), any_byte(kIntegerSource, 60)},
     {kToDouble, kOfByte, kRounding}},

    {Opcode::kFRND, 0x307, kAnyB, Unit::kTranscendental, {kRd, kOwnType},
     {kFlush, always(kNone, {75, 3, 84, 3}, 022), kToInteger}},
    {Opcode::kFRND, 0x307, kAnyB, Unit::kTranscendental, {kRd, either_half(kOwnType, 60)},
     {kFlush, {{75, 3, 84, 3}, {valued(011, kF16), valued(044, on(kSinceHopper, kBF16))}}, kToInteger}},
    {Opcode::kFRND, 0x313, kAnyB, Unit::kWideConversion, {pair(kRd), kOwnType},
     {kFlush, always(kF64, {75, 3, 84, 3}, 033), kToInteger}},

    {Opcode::kI2FP, 0x245, kAnyB, Unit::kAlu, {kRd, spelled(kB, Spelling::kIntegerOfSourceType)},
     {always(kF32, kResultFormat, 2), {kSourceInteger, {valued(4, kFromU32), kFromS32}},
      {{78, 2}, {kNone, valued(3, kRZ)}}}, kSinceGa10x},
    {Opcode::kI2I, 0x238, kAnyB, Unit::kAlu, {kRd, signed_int(kB)},
     {{{76, 2}, {kU8, kS8, kU16, kS16}}, always({kFromS32, kSAT})}},
    {Opcode::kI2IP, 0x239, kAnyB, Unit::kAlu, {kRd, kA, signed_int(kB), either_half(kC, 72)},
     {{{76, 2}, {kU8, kS8}}, always(kFromS32), kPackSaturates}},
    {Opcode::kI2IP, 0x239, kAnyB, Unit::kAlu, {kRd, kA, signed_int(kB), kC},
     {{{76, 2}, {valued(2, kU16), kS16}}, always(kFromS32), kPackSaturates}},
    {Opcode::kI2IP, 0x239, kAnyB, Unit::kAlu, {kRd, kA, signed_int(kB), selecting(kC, {}, {Select::kLow24})},
     {{{76, 3}, {valued(6, kU4), kS4}}, always(kFromS32, {72, 2}, 2), kPackSaturates}},
    {Opcode::kI2IP, 0x239, kAnyB, Unit::kAlu, {kRd, kA, signed_int(kB), selecting(kC, {}, {Select::kLow28})},
     {{{76, 3}, {valued(4, kU2), kS2}}, always(kFromS32, {72, 2}, 3), kPackSaturates}},
    {Opcode::kF2IP, 0x243, kAnyB, Unit::kAlu, {kRd, kA, kPackedF32, either_half(kC, 72)},
     {{bit(76), {kU8, kS8}}, always(kFromF32), {{78, 2}, {kNone, valued(3, kTRUNC)}}, flag(kNTZ, 74), flag(kRELU, 75)},
     kSinceGa10x},

    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, kA, kPackedF32, unused(kC)},
     {flag(kSATFINITE, 77), flag(kRELU, 75), flag(kBF16, 76), always(kPackAB), kPackRounding}, kBeforeAda},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, kA, kPackedF32, unused(kC)},
     {flag(kSATFINITE, 77), flag(kRELU, 75), {bit(76), {implied(kF16), kBF16}}, always(implied(kFromF32)),
      always(kPackAB), kPackRounding}, kSinceAda},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, unused(kA), kPackedF32, kC},
     {flag(kSATFINITE, 77), flag(kRELU, 75), flag(kBF16, 76), always(kMergeC, 78), kPackRounding}, kBeforeAda},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, unused(kA), kPackedF32, kC},
     {flag(kSATFINITE, 77), flag(kRELU, 75), {bit(76), {implied(kF16), kBF16}}, always(implied(kFromF32)),
      always(kMergeC, 78), kPackRounding}, kSinceAda},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, unused(kA), kPackedF32, unused(kC)},
     {{bit(77), {kNone, on(kSinceBlackwell, kSATFINITE)}}, flag(kRELU, 75), always({kTF32, kFromF32}, {76, 1, 86, 1}, 3),
      always(kPackB, {78, 1, 89, 1}, 3), kPackRounding}, kSinceHopper},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, kA, kPackedF32, kC},
     {always(kSATFINITE, 77), flag(kRELU, 75), kToFp8, always({kFromF32, kPackABMergeC}, {78, 1, 90, 1}, 3)}, kSinceAda},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, unused(kA), kPackedF32, kC},
     {always(kSATFINITE, 77), flag(kRELU, 75), kToFp8, always({kFromF16, kUnpackBMergeC}, {73, 1, 90, 1}, 3)}, kSinceAda},
    {Opcode::kF2FP, 0x23e, kAnyB, Unit::kAlu, {kRd, unused(kA), either_half(kPackedF32, 88), unused(kC)},
     {flag(kRELU, 75), always(kF16), {{73, 2}, {valued(2, kFromE5M2), kFromE4M3}}, always(kUnpackB, 89)}, kSinceAda},
});
// clang-format on

}  // namespace warpsmith::sass::table
