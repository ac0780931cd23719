// An operand, as a small value, and the functions that spell one: `-reg(4)`, `!pred(0)`, `cbank(0, 0x160)`.
// A register operand names its first register; the instruction decides how many follow (footprint.h).
#pragma once

#include <bit>
#include <cstdint>

namespace warpsmith::sass {

// The registers that read as zero or true, and discard what is written.
inline constexpr int kZeroRegister = 255;
inline constexpr int kZeroUniform = 255;  // On every target, however many bits its words give the number.
inline constexpr int kTruePredicate = 7;

enum class OperandKind : std::uint8_t {
  kNone,
  kRegister,           // R4: `index`.
  kUniform,            // UR4: `index`.
  kPredicate,          // P0: `index`.
  kUniformPredicate,   // UP0: `index`.
  kImmediate,          // `value`: an integer, an f32, the high half of an f64, or two halves, the first on top.
                       // MOV.64 and SEL.64 have an upper word too, which `high` gives.
  kConstant,           // c[`bank`][R`index` + UR`uniform` + `value`]
  kAddress,            // [R`index` + UR`uniform` + `value`], as its flags and `select` qualify it.
  kLabel,              // `value`: a signed distance in bytes from the next instruction.
  kSpecial,            // SR_TID.X: `index` is a Special.
  kConvergence,        // B0: `index`.
  kScoreboard,         // SB0: `index`.
  kGroupScoreboard,    // gsb0, which counts the groups of a warpgroup's products. There is no other.
  kMatrixDescriptors,  // gdesc[UR`index`]: A's descriptor in the first two of four registers, and B's in the others.
  kAllPredicates,      // PR, of P2R and R2P; or UPR.
  kReturnAddress,      // Rpc.LO or Rpc.HI: `index` is 0 or 1.
};

// The part of a register that an operand takes, or the scale of a shared address.
enum class Select : std::uint8_t {
  kNone,
  kH0H0,
  kH1H1,
  kH0NH1,
  kH1,
  kB1,
  kB2,
  kB3,
  kSign,
  kX4,
  kX8,
  kX16,
  kH0,
  kB0,
  kLow24,  // The bits of I2IP's third source that are kept.
  kLow28,
  // Two floats: a pair as it is, a pair swapped, or one register twice. Each has a form that negates only the first.
  kHiLo,
  kLoHi,
  kScalar,
  kHiLoNP,
  kLoHiNP,
  kScalarNP,
};

// The special registers that have a use here. The rest are known by their numbers alone.
enum class Special : std::uint8_t {
  kLaneId = 0x00,
  kVirtId = 0x03,
  kTid = 0x20,
  kTidX = 0x21,
  kTidY = 0x22,
  kTidZ = 0x23,
  kCtaIdX = 0x25,
  kCtaIdY = 0x26,
  kCtaIdZ = 0x27,
  kNTid = 0x28,
  kLocalWindowHigh = 0x2e,
  kSharedWindowHigh = 0x2f,
  kSharedWindowLow = 0x30,
  kSharedSize = 0x32,
  kLocalWindowLow = 0x34,
  kEqMask = 0x38,
  kLtMask = 0x39,
  kLeMask = 0x3a,
  kGtMask = 0x3b,
  kGeMask = 0x3c,
  kVirtualSmId = 0x43,
  kClockLo = 0x50,
  kClockHi = 0x51,
  kGlobalTimerLo = 0x52,
  kGlobalTimerHi = 0x53,
  kCgaCtaId = 0x88,
  kCgaSize = 0x8a,
  kZero = 0xff,
};

struct Operand {
  enum Flag : std::uint8_t {
    kNegate = 1,            // -R4, !P0, and the ~R4 of an addition with .X.
    kAbsolute = 2,          // |R4|, taken before kNegate.
    kWide = 4,              // [R4.64]. With .E and no uniform register, [R4] is a pair too.
    kAddsUniform = 8,       // The address or constant has a UR`uniform` term.
    kDescriptor = 16,       // UR`uniform` is a memory descriptor, and no part of the address.
    kShownDescriptor = 32,  // With kDescriptor, before sm_90: nvdisasm prints it, as for a cache hint.
  };

  OperandKind kind = OperandKind::kNone;
  std::uint8_t flags = 0;
  Select select = Select::kNone;
  std::uint8_t bank = 0;
  std::uint16_t index = 0;  // Wider than any encoding, so that a compiler can keep virtual registers here.
  std::uint16_t uniform = 0;
  std::uint32_t value = 0;

  constexpr bool is(OperandKind other) const { return kind == other; }
  constexpr bool has(Flag flag) const { return (flags & flag) != 0; }
  constexpr bool negated() const { return has(kNegate); }
  constexpr bool absolute() const { return has(kAbsolute); }
  constexpr std::int32_t offset() const { return static_cast<std::int32_t>(value); }

  constexpr std::uint32_t high() const { return index | std::uint32_t{uniform} << 16; }

  constexpr Operand with(Flag flag) const { return with_flags(flags | flag); }
  constexpr Operand with(Select part) const { return {kind, flags, part, bank, index, uniform, value}; }
  constexpr Operand operator-() const { return with_flags(flags ^ kNegate); }
  constexpr Operand operator!() const { return -*this; }
  constexpr Operand operator~() const { return -*this; }

  constexpr bool operator==(const Operand&) const = default;

 private:
  constexpr Operand with_flags(int all) const {
    return {kind, static_cast<std::uint8_t>(all), select, bank, index, uniform, value};
  }
};

constexpr Operand numbered(OperandKind kind, int index) {
  return {.kind = kind, .index = static_cast<std::uint16_t>(index)};
}
constexpr Operand reg(int index) { return numbered(OperandKind::kRegister, index); }
constexpr Operand ureg(int index) { return numbered(OperandKind::kUniform, index); }
constexpr Operand pred(int index) { return numbered(OperandKind::kPredicate, index); }
constexpr Operand upred(int index) { return numbered(OperandKind::kUniformPredicate, index); }
constexpr Operand convergence(int index) { return numbered(OperandKind::kConvergence, index); }
constexpr Operand scoreboard(int index) { return numbered(OperandKind::kScoreboard, index); }
constexpr Operand special(Special which) { return numbered(OperandKind::kSpecial, static_cast<int>(which)); }

inline constexpr Operand kRZ = reg(kZeroRegister);
inline constexpr Operand kURZ = ureg(kZeroUniform);
inline constexpr Operand kPT = pred(kTruePredicate);
inline constexpr Operand kUPT = upred(kTruePredicate);

constexpr Operand imm(std::uint32_t bits) { return {.kind = OperandKind::kImmediate, .value = bits}; }
constexpr Operand imm64(std::uint64_t bits) {
  return {.kind = OperandKind::kImmediate,
          .index = static_cast<std::uint16_t>(bits >> 32),
          .uniform = static_cast<std::uint16_t>(bits >> 48),
          .value = static_cast<std::uint32_t>(bits)};
}
constexpr Operand imm_f32(float value) { return imm(std::bit_cast<std::uint32_t>(value)); }

constexpr Operand label(std::int32_t bytes_from_next) {
  return {.kind = OperandKind::kLabel, .value = static_cast<std::uint32_t>(bytes_from_next)};
}

// c[bank][offset], or with LDC c[bank][R`index` + offset].
constexpr Operand cbank(int bank, std::uint32_t offset, int index = kZeroRegister) {
  return {.kind = OperandKind::kConstant,
          .bank = static_cast<std::uint8_t>(bank),
          .index = static_cast<std::uint16_t>(index),
          .value = offset};
}

// [R`base` + offset]: a shared or local address, or a global one in the form that takes no descriptor.
constexpr Operand address(int base, std::int32_t offset = 0) {
  return {.kind = OperandKind::kAddress,
          .index = static_cast<std::uint16_t>(base),
          .value = static_cast<std::uint32_t>(offset)};
}

// desc[UR`descriptor`][R`base`.64 + offset], the form that ptxas gives every global access.
constexpr Operand global_address(int descriptor, int base, std::int32_t offset = 0) {
  Operand operand = address(base, offset).with(Operand::kWide).with(Operand::kDescriptor);
  operand.uniform = static_cast<std::uint16_t>(descriptor);
  return operand;
}

}  // namespace warpsmith::sass
