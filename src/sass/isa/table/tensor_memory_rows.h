// PTX's tcgen05, on sm_100 and sm_103: tensor memory, and the products that one thread starts on it.
// These are listed, assembled and checked for their registers. Nothing models what they do to that memory.
#pragma once

#include "sass/isa/table/matrix_rows.h"
#include "sass/isa/table/memory_rows.h"

namespace warpsmith::sass::table {

// [UR + offset], with no general register.
constexpr Slot uniform_address(std::uint8_t at, Bits offset = {}) {
  return having(address_with(at, offset), &Slot::bits, Bits{});
}
constexpr Slot tmem(std::uint8_t at, Bits offset = {}) {
  return spelled(uniform_address(at, offset), Spelling::kTensorMemory);
}

inline constexpr Bits kTensorOffset{40, 24, 72, 8};
inline constexpr Slot kTransferred = sized(register_at(32), Width::kByRepeats);
inline constexpr Slot kLoaded = sized(kRd, Width::kByRepeats);
inline constexpr Slot kIdesc =
    having(spelled(uniform_address(0), Spelling::kInstructionDescriptor), &Slot::follows, true);

// clang-format off
inline constexpr Field kLaneShape{{81, 2, 87, 1},
    {kLanes16x128, kLanes16x256, kNone, kLanes16x64, kLowLanes16x32, kHighLanes16x32}};
inline constexpr Field kRepeats{{83, 3},
    {kNone, kRepeat2, kRepeat4, kRepeat8, kRepeat16, kRepeat32, kRepeat64, kRepeat128}};
inline constexpr Field kCopiedShape{{83, 2, 88, 1},
    {kNone, kGap, kLanes4x256, kLanes128x128, kEvenOddWarps, kPairedWarps, kFourWarps}};
inline constexpr Field kOnTwoBlocks = flag(kTwoBlocks, 85);

// Of LDTM or STTM. No form that PTX has takes more than 128.
constexpr int tensor_memory_registers(const Instruction& transfer) {
  int registers = transfer.has(kLanes16x256) ? 4 : transfer.has(kLanes16x128) ? 2 : 1;
  for (int i = 0; i < kRepeats.count; ++i) {
    if (transfer.has(kRepeats.choices[i].mods[0])) registers <<= kRepeats.choices[i].value;
  }
  return std::min(registers, 128);
}

constexpr Row once_a_warp(Row row) { return with(kUniformGuard, on(kOnlyGb1xx, row)); }

// A is in shared memory, through a descriptor, or in tensor memory.
constexpr Slot first_factor(bool in_tensor_memory) {
  return suffixed(1, in_tensor_memory ? tmem(24) : descriptors_at(24, Width::kTwo));
}
inline constexpr Slot kSecondFactor = suffixed(2, descriptors_at(32, Width::kTwo));
inline constexpr Slot kAddsToSum = on_uniform_path(kPp);
inline constexpr Field kKeptA = in_group(1, {{84, 1, 86, 1}, {kNone, kKeepA, kReuseA, {kReuseA, kKeepA}}});
inline constexpr Field kKeptB = in_group(2, {{81, 2}, {kNone, kKeepB, kReuseB, {kReuseB, kKeepB}}});
inline constexpr Field kBufferOfB = in_group(2, {{79, 2}, {kNone, kBUFFER1, kBUFFER2, kBUFFER3}});

// After the factors come the sum, the sparsity's metadata, the shape's descriptor and a mask of lanes or columns.
// Only a product of one block can be weight-stationary (WS), and only that keeps B.
constexpr auto tensor_products(Opcode opcode, std::uint8_t kind, bool from_tensor_memory) {
  const std::uint16_t code = from_tensor_memory ? 0x19ea : 0x15ea;
  const Slot sum_scale = opcode == Opcode::kUTCHMMA ? optional(value_in({75, 4})) : unused(value_in({}));
  const Slots operands{first_factor(from_tensor_memory), kSecondFactor, tmem(64), tmem(40), kIdesc,
                       optional(uniform_at(48)), kAddsToSum, sum_scale};
  const Field type = always(kNone, {72, 2}, kind);
  const Field shift = from_tensor_memory ? flag(kASHIFT, 74) : always(kNone);
  const Families families = opcode == Opcode::kUTCIMMA ? only(Family::kGb100) : kOnlyGb1xx;  // As ptxas has it.
  const auto row = [&](Row plain) { return on(families, once_a_warp(plain)); };
  return rows({row({opcode, code, kOneMode, Unit::kSystem, operands, {type, kOnTwoBlocks, shift, kKeptA}}),
               row({opcode, code, kOneMode, Unit::kSystem, operands, {type, always(kWS, 83), kKeptB, kBufferOfB}})});
}

// The factors' scales take the mask's place.
constexpr Row scaled_product(Opcode opcode, std::uint16_t code, bool from_tensor_memory, Field kind) {
  return {opcode, code, kOneMode, Unit::kSystem,
          {first_factor(from_tensor_memory), kSecondFactor, tmem(64), tmem(40), kIdesc, tmem(48), kAddsToSum},
          {kOnTwoBlocks, kind, kKeptA}, kOnlyGb1xx, kUniformGuard};
}
inline constexpr Field kOfScaledBytes = always(kNone, {72, 2}, 3);
inline constexpr Field kOfScaledNibbles{{62, 2},
    {valued(2, on(only(Family::kGb100), kFourScales)), valued(2, on(only(Family::kGb110), kBLOCK16)), kNone}};

inline constexpr auto kUnscaledProductRows = concatenate(
    tensor_products(Opcode::kUTCHMMA, 0, false), tensor_products(Opcode::kUTCHMMA, 0, true),
    tensor_products(Opcode::kUTCIMMA, 1, false), tensor_products(Opcode::kUTCIMMA, 1, true),
    tensor_products(Opcode::kUTCQMMA, 3, false), tensor_products(Opcode::kUTCQMMA, 3, true));

inline constexpr auto kTensorMemoryRows = rows({
    scaled_product(Opcode::kUTCQMMA, 0x1dea, false, kOfScaledBytes),
    scaled_product(Opcode::kUTCQMMA, 0x1fea, true, kOfScaledBytes),
    scaled_product(Opcode::kUTCOMMA, 0x15ea, false, kOfScaledNibbles),
    scaled_product(Opcode::kUTCOMMA, 0x19ea, true, kOfScaledNibbles),

    once_a_warp({Opcode::kLDTM, 0x19ee, kOneMode, Unit::kTensorMemory, {kLoaded, tmem(32, kTensorOffset)},
                 {kLaneShape, kRepeats, flag(kPACK16BIT, 80)}}),
    with(kUniformGuard, {Opcode::kLDTM, 0x15ee, kOneMode, Unit::kTensorMemory,
     {result(register_at(24)), kLoaded, tmem(32, kTensorOffset)},
     {always(kSTAT, 82), {{83, 3}, {kGap, kRepeat2, kRepeat4, kRepeat8, kRepeat16, kRepeat32, kRepeat64, kRepeat128}},
      {{66, 2}, {kMAX, kMAXABS, kMIN, kMINABS}}, {{64, 2}, {kNone, kS32, kF32}}, flag(kNan, 68)}, only(Family::kGb110)}),
    once_a_warp({Opcode::kSTTM, 0x19ed, kOneMode, Unit::kTensorMemory, {tmem(64, kTensorOffset), kTransferred},
                 {kLaneShape, kRepeats, flag(kEXPAND16BIT, 80)}}),
    once_a_warp({Opcode::kUTCCP, 0x19e7, kOneMode, Unit::kSystem, {tmem(24, kTensorOffset), descriptors_at(32, Width::kTwo)},
                 {always({kT, kS}), kOnTwoBlocks, kCopiedShape, {{80, 2}, {kNone, kFromU4x16, kFromU6x16}}}}),
    once_a_warp({Opcode::kUTCSHIFT, 0x19e6, kOneMode, Unit::kSystem, {tmem(24, kTensorOffset)}, {kOnTwoBlocks, always(kDOWN, 80)}}),
    once_a_warp({Opcode::kUTCBAR, 0x13e9, kOneMode, Unit::kSystem,
                 {uniform_address(24), uniform_at(32), optional(uniform_at(64))}, {kOnTwoBlocks, flag(kMULTICAST, 75)}}),

    // Allocation.
    once_a_warp({Opcode::kUTCATOMSWS, 0x15e3, kOneMode, Unit::kSystem, {on_uniform_path(kPu), kURd, uniform_at(32)},
                 {kOnTwoBlocks, always(kFindAndSet), flag(kALIGN, 75)}}),
    once_a_warp({Opcode::kUTCATOMSWS, 0x19e3, kOneMode, Unit::kSystem, {kURd, uniform_at(32)},
                 {kOnTwoBlocks, {bit(87), {kAND, kOR}}}}),
    once_a_warp({Opcode::kUVIRTCOUNT, 0x84c, kOneMode, Unit::kSystem, {value_in({32, 32})}, {always({kDEALLOC, kSMPOOL})}}),
    {Opcode::kACQSHMINIT, 0x877, kOneMode, Unit::kBranch, {}, {}, kSinceBlackwell},
    with(kNoReadBarrier, {Opcode::kFENCE, 0x3c6, kOneMode, Unit::kSystem, {}, {always({kVIEW, kASYNC, kT}, 73)}, kOnlyGb1xx}),
});
// clang-format on

}  // namespace warpsmith::sass::table
