// Moves, integer arithmetic and predicate logic, and their twins on the uniform datapath.
#pragma once

#include "sass/isa/table/vocabulary.h"

namespace warpsmith::sass::table {

// A uniform twin has bits 7 and 91 set, uniform registers and predicates throughout, and no constant operands.
constexpr Row twin(Opcode opcode, Row row) {
  row.opcode = opcode;
  row.code |= 0x1080;
  row.modes = (row.modes & (1 << kImmediateB | 1 << kImmediateC)) << kUniformBit;
  row.unit = Unit::kUniformAlu;
  for (Slot& slot : row.operands.slots) slot = on_uniform_path(slot);
  if (kC.bits.get(row.operands.fixed) == kZeroRegister) {
    row.operands.fixed.high ^= kZeroRegister;
    kC.bits.put(row.operands.zero_uniforms, 1);
  }
  return row;
}

constexpr Row recoded(std::uint16_t code, Row row) { return row.code = code, row; }
// Its marks exist only while it is in its own bits.
constexpr Slot in_place(Slot slot) { return having(slot, &Slot::marks_at_c, Marks{}); }
constexpr Slot sign_of(Slot slot) { return selecting(slot, {}, {Select::kSign}); }

inline constexpr Slot kSpecialRegister{.kind = OperandKind::kSpecial, .bits = {72, 8}};
inline constexpr Slot kPR{.kind = OperandKind::kAllPredicates};
inline constexpr Slot kMask = spelled(value_in({32, 32}), Spelling::kMask);
inline constexpr Slot kShift = value_in({75, 5});
inline constexpr Slot kTruthTable = value_in({72, 8});
inline constexpr Slot kSplitTruthTable = value_in({64, 3, 72, 5});
inline constexpr Slot kSecondTruthTable = value_in({16, 8});

inline constexpr Field kExtended = always(kX, 74);
inline constexpr Field kIntegerComparison{{76, 3}, {kF, kLT, kEQ, kLE, kGT, kNE, kGE, kT}};
inline constexpr Field kVectorType{{72, 2}, {kU32, kNone, kU16x2, kS16x2}};
inline constexpr Field kSecondByteType{bit(74), {kByU8, kByS8}};
inline constexpr Field kBroadcast{bit(87), {kNone, on(kSinceBlackwell, kBROADCAST)}};
inline constexpr Field kResultByte{{76, 2}, {kNone, kB1, kB2, kB3}};
inline constexpr AddressingModes kWideModes = kAnyBC & ~(1 << kImmediateC);

// clang-format off
inline constexpr Row kSel = with(kEitherPipe, {Opcode::kSEL, 0x207, kAnyB, Unit::kAlu, {kRd, kA, kB, kPp}});
inline constexpr Row kIsetp = with(kEitherPipe, {Opcode::kISETP, 0x20c, kAnyB, Unit::kAlu,
    {kPu, kPv, kA, signed_int(kB), kPp, unused(kPr)}, {kIntegerComparison, kUnsigned, kCombine}});
inline constexpr Row kIsetpEx = with(kEitherPipe, {Opcode::kISETP, 0x20c, kAnyB, Unit::kAlu,
    {kPu, kPv, kA, signed_int(kB), kPp, kPr}, {kIntegerComparison, kUnsigned, kCombine, always(kEX, 72)}});
inline constexpr Row kIadd3{Opcode::kIADD3, 0x210, kAnyB, Unit::kAlu,
    {kRd, optional(kPu), optional(kPv), negatable(kA), signed_int(negatable(kB)), negatable(kC),
     unused_false(kPp), unused_false(kPq)}, {}, kBeforeBlackwell};
inline constexpr Row kIadd3X{Opcode::kIADD3, 0x210, kAnyB, Unit::kAlu,
    {kRd, optional(kPu), optional(kPv), invertible(kA), signed_int(invertible(kB)), invertible(kC), kPp, kPq},
    {kExtended}, kBeforeBlackwell};
inline constexpr Row kLea{Opcode::kLEA, 0x211, kAnyB, Unit::kAlu,
    {kRd, optional(kPu), negatable(kA), negatable(kB), unused(kC), kShift, unused_false(kPp)}};
inline constexpr Row kLeaX{Opcode::kLEA, 0x211, kAnyB, Unit::kAlu,
    {kRd, optional(kPu), invertible(kA), invertible(kB), unused(kC), kShift, kPp}, {kExtended}};
inline constexpr Row kLeaHi{Opcode::kLEA, 0x211, kAnyB | 1 << kImmediateC, Unit::kAlu,
    {kRd, optional(kPu), negatable(kA), in_place(negatable(kB)), kC, kShift, unused_false(kPp)}, {always(kHI, 80)}};
inline constexpr Row kLeaHiX{Opcode::kLEA, 0x211, kAnyB | 1 << kImmediateC, Unit::kAlu,
    {kRd, optional(kPu), invertible(kA), in_place(invertible(kB)), kC, kShift, kPp}, {always(kHI, 80), kExtended}};
inline constexpr Row kLeaSigned{Opcode::kLEA, 0x211, kAnyB, Unit::kAlu,
    {kRd, optional(kPu), negatable(kA), negatable(kB), unused(kC), kShift, unused_false(kPp)},
    {always(kHI, 80), always(kSX32, 73)}};
inline constexpr Row kLeaSignedX{Opcode::kLEA, 0x211, kAnyB, Unit::kAlu,
    {kRd, optional(kPu), invertible(kA), invertible(kB), unused(kC), kShift, kPp},
    {always(kHI, 80), kExtended, always(kSX32, 73)}};
inline constexpr Row kLop3{Opcode::kLOP3, 0x212, kAnyB, Unit::kAlu,
    {optional(kPu), kRd, kA, kB, kC, kTruthTable, kPp}, {always(implied(kLUT)), flag(kPAND, 80)}};
inline constexpr Row kShf{Opcode::kSHF, 0x219, kAnyBC, Unit::kAlu, {kRd, kA, kB, kC},
    {{bit(76), {kL, kR}}, flag(kW, 75), {{73, 2}, {kS64, kU64, kS32, kU32}}, flag(kHI, 80)}};
inline constexpr Row kSgxt{Opcode::kSGXT, 0x21a, kAnyB, Unit::kAlu, {kRd, kA, kB}, {flag(kW, 75), kUnsigned}};
inline constexpr Row kBmsk{Opcode::kBMSK, 0x21b, kAnyB, Unit::kAlu, {kRd, kA, kB}, {flag(kW, 75)}};
inline constexpr Row kPlop3{Opcode::kPLOP3, 0x81c, kOneMode, Unit::kAlu,
    {kPu, kPv, kPp, kPq, kPr, kSplitTruthTable, kSecondTruthTable}, {always(implied(kLUT))}};
inline constexpr Row kImad{Opcode::kIMAD, 0x224, kAnyBC, Unit::kFma,
    {kRd, unused(kPu), kA, signed_int(kB), signed_int(negatable(kC)), unused_false(kPp)}, {kUnsigned}};
inline constexpr Row kImadX{Opcode::kIMAD, 0x224, kAnyBC, Unit::kFma,
    {kRd, unused(kPu), kA, signed_int(kB), signed_int(invertible(kC)), kPp}, {kUnsigned, kExtended}};
inline constexpr Row kImadWide{Opcode::kIMAD, 0x225, kWideModes, Unit::kWideFma,
    {pair(kRd), optional(kPu), kA, signed_int(kB), pair(negatable(kC)), unused_false(kPp)}, {always(kWIDE), kUnsigned}};
inline constexpr Row kImadWideX{Opcode::kIMAD, 0x225, kWideModes, Unit::kWideFma,
    {pair(kRd), optional(kPu), kA, signed_int(kB), pair(invertible(kC)), kPp}, {always(kWIDE), kUnsigned, kExtended}};
inline constexpr Row kFlo{Opcode::kFLO, 0x300, kAnyB, Unit::kTranscendental,
    {kRd, optional(kPu), invertible(no_reuse(kB))}, {kUnsigned, flag(kSH, 74)}};
inline constexpr Row kBrev{Opcode::kBREV, 0x301, kAnyB, Unit::kTranscendental, {kRd, no_reuse(kB)}};
inline constexpr Row kPopc{Opcode::kPOPC, 0x309, kAnyB, Unit::kTranscendental, {kRd, invertible(no_reuse(kB))}};

inline constexpr auto kIntegerRows = rows({
    with(kEitherPipe, {Opcode::kMOV, 0x202, kAnyB, Unit::kAlu, {kRd, kB}, {always(kNone, {72, 4}, 0xf)}}),  // All four bytes.
    kSel, kIsetp, kIsetpEx, kIadd3, kIadd3X, kLea, kLeaHiX, kLeaHi, kLeaSignedX, kLeaSigned, kLeaX, kLop3,
    kShf, kSgxt, kBmsk, kPlop3, kImad, kImadWide, kImadX, kImadWideX, kFlo, kBrev, kPopc,
    {Opcode::kIMAD, 0x227, kWideModes, Unit::kWideFma,
     {kRd, optional(kPu), kA, signed_int(kB), pair(negatable(kC)), unused_false(kPp)}, {always(kHI), kUnsigned}},
    {Opcode::kIMAD, 0x227, kWideModes, Unit::kWideFma,
     {kRd, optional(kPu), kA, signed_int(kB), pair(invertible(kC)), kPp}, {always(kHI), kUnsigned, kExtended}},
    {Opcode::kPLOP3, 0x81c, kOneMode, Unit::kAlu,
     {kPu, kPv, kPp, kPq, on_uniform_path(kPr), kSplitTruthTable, kSecondTruthTable}, {always(implied(kLUT), 67)}},
    {Opcode::kPLOP3, 0x21d, kAnyB & ~(1 << kImmediateB), Unit::kAlu,
     {kPu, kPv, kPp, sign_of(kB), kPr, kTruthTable, kSecondTruthTable}, {always(implied(kLUT))}},
    {Opcode::kPLOP3, 0x21e, kAnyB & ~(1 << kImmediateB), Unit::kAlu,
     {kPu, kPv, kPp, sign_of(kB), sign_of(kC), kTruthTable, kSecondTruthTable}, {always(implied(kLUT))}},
    {Opcode::kPLOP3, 0x21f, kAnyB & ~(1 << kImmediateB), Unit::kAlu,
     {kPu, kPv, sign_of(kA), sign_of(kB), sign_of(kC), kTruthTable, kSecondTruthTable}, {always(implied(kLUT))}},
    {Opcode::kP2R, 0x203, kAnyB, Unit::kAlu, {kRd, kPR, kA, signed_int(kB)}, {kResultByte}, kBeforeHopper},
    {Opcode::kP2R, 0x203, kAnyB, Unit::kAlu, {kRd, kPR, kA, kB}, {kResultByte}, kSinceHopper},
    {Opcode::kR2P, 0x204, kAnyB, Unit::kAlu, {result(kPR), any_byte(kA, 76), spelled(kB, Spelling::kMask)}, {},
     kBeforeBlackwell},
    {Opcode::kIABS, 0x213, kAnyB, Unit::kAlu, {kRd, signed_int(kB)}},
    {Opcode::kVABSDIFF, 0x214, kAnyBC, Unit::kAlu, {kRd, optional(kPu), kA, kB, kC}, {kUnsigned}, kBeforeGb20x},
    {Opcode::kVABSDIFF4, 0x215, kAnyBC, Unit::kAlu, {kRd, optional(kPu), kA, kB, kC},
     {{bit(73), {kU8, kNone}}, flag(kACC, 75)}, kBeforeGb20x},
    {Opcode::kPRMT, 0x216, kAnyBC, Unit::kAlu, {kRd, kA, kB, kC},
     {{{72, 3}, {kNone, kF4E, kB4E, kRC8, kECL, kECR, kRC16}}}},
    {Opcode::kIMNMX, 0x217, kAnyB, Unit::kAlu, {kRd, kA, signed_int(kB), kPp}, {kUnsigned}, kBeforeHopper},
    {Opcode::kIDP, 0x226, kAnyB & ~(1 << kImmediateB), Unit::kFma, {kRd, kA, kB, negatable(kC)},
     {always(kDot4A), {bit(73), {kFromU8, kFromS8}}, kSecondByteType}},
    {Opcode::kIDP, 0x226, kAnyB & ~(1 << kImmediateB), Unit::kFma, {kRd, kA, kB, negatable(kC)},
     {always(kDot2A, 76), {bit(77), {kLO, kHI}}, {bit(73), {kFromU16, kFromS16}}, kSecondByteType}},
    {Opcode::kVIADD, 0x236, kAnyB, Unit::kFma, {kRd, kA, negatable(kB)}, {flag(kPacked16x2, 73)}, kHopperToGb1xx},
    {Opcode::kVIADDMNMX, 0x246, kAnyBC, Unit::kAlu, {kRd, kA, negatable(kB), kC, kPp},
     {kVectorType, flag(kRELU, 76)}, kHopperToGb1xx},
    {Opcode::kVIMNMX, 0x248, kAnyB, Unit::kAlu, {kRd, unused(kPu), unused(kPv), kA, signed_int(kB), kPp},
     {kVectorType, flag(kRELU, 76)}, kOnlyHopper},
    {Opcode::kVIMNMX, 0x248, kAnyB, Unit::kAlu,
     {kRd, having(kPu, &Slot::never_blank, true), having(kPv, &Slot::never_blank, true), kA, signed_int(kB), kPp},
     {kVectorType, flag(kRELU, 76)}, kOnlyHopper},
    {Opcode::kVIMNMX3, 0x20f, kAnyB, Unit::kAlu, {kRd, kA, kB, kC, kPp}, {kVectorType, flag(kRELU, 76)}, kHopperToGb1xx},
    {Opcode::kCS2R, 0x805, kOneMode, Unit::kClock, {pair(kRd), kSpecialRegister}, {always(kNone, 80)}},
    with(kEitherPipe, {Opcode::kCS2R, 0x805, kOneMode, Unit::kAlu, {kRd, kSpecialRegister}, {always(kBits32)}}),
    with(kNeverYields, {Opcode::kS2R, 0x919, kOneMode, Unit::kSystem, {kRd, kSpecialRegister}}),
});

inline constexpr auto kUniformRows = rows({
    {Opcode::kUMOV, 0x882, kOneMode, Unit::kUniformMove, {kURd, value_in({32, 32})}},
    {Opcode::kUMOV, 0x1c82, kOneMode, Unit::kUniformMove, {kURd, uniform_at(32)}},
    twin(Opcode::kUSEL, kSel), twin(Opcode::kUISETP, kIsetp), twin(Opcode::kUISETP, kIsetpEx),
    twin(Opcode::kUIADD3, kIadd3), twin(Opcode::kUIADD3, kIadd3X),
    twin(Opcode::kULEA, kLea), twin(Opcode::kULEA, kLeaHiX), twin(Opcode::kULEA, kLeaHi),
    twin(Opcode::kULEA, kLeaSignedX), twin(Opcode::kULEA, kLeaSigned), twin(Opcode::kULEA, kLeaX),
    twin(Opcode::kULOP3, kLop3), twin(Opcode::kUSHF, kShf), twin(Opcode::kUSGXT, kSgxt), twin(Opcode::kUBMSK, kBmsk),
    twin(Opcode::kUIMAD, kImad), twin(Opcode::kUIMAD, kImadX),
    twin(Opcode::kUIMAD, kImadWide), twin(Opcode::kUIMAD, kImadWideX),
    recoded(0x89c, twin(Opcode::kUPLOP3, kPlop3)), recoded(0x12bd, twin(Opcode::kUFLO, kFlo)),
    recoded(0x12be, twin(Opcode::kUBREV, kBrev)), recoded(0x12bf, twin(Opcode::kUPOPC, kPopc)),
    {Opcode::kUPRMT, 0x1296, 1 << (kUniformBit | kImmediateB), Unit::kUniformAlu,
     {kURd, uniform_at(24), on_uniform_path(kB), uniform_at(64)}},
    {Opcode::kUP2UR, 0x1883, kOneMode, Unit::kUniformAlu, {kURd, kPR, uniform_at(24), value_in({32, 32})}, {kResultByte}},
    {Opcode::kUR2UP, 0x1884, kOneMode, Unit::kUniformAlu, {result(kPR), any_byte(uniform_at(24), 76), kMask}},
    {Opcode::kR2UR, 0x3c2, kOneMode, Unit::kToUniform, {optional(kPu), kURd, register_at(24)}, {}, kBeforeHopper},
    {Opcode::kR2UR, 0x3c2, kOneMode, Unit::kToUniform, {kPu, kURd, register_at(24)}, {always(kOR, 84)}, kBeforeHopper},
    {Opcode::kR2UR, 0x2ca, kOneMode, Unit::kToUniform, {optional(kPu), kURd, kA}, {kBroadcast}, kSinceHopper},
    {Opcode::kR2UR, 0x2ca, kOneMode, Unit::kToUniform, {kPu, kURd, kA}, {always(kOR, 84), kBroadcast}, kSinceHopper},
    {Opcode::kS2UR, 0x9c3, kOneMode, Unit::kUniformSpecial, {kURd, kSpecialRegister}},
});
// clang-format on

}  // namespace warpsmith::sass::table
