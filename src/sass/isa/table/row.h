// A row of the instruction table: where one family of forms keeps each operand and modifier in the word.
//
// A row explains every bit. What no operand, modifier, guard or control field covers must equal the row's fixed bits.
// All positions were learned by flipping bits of ptxas's words under nvdisasm; none was confirmed on a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>

#include "sass/isa/instruction.h"
#include "sass/isa/target.h"
#include "sass/isa/traits.h"
#include "sass/isa/word.h"

namespace warpsmith::sass::table {

// A field of one or two runs of bits, the low run first. No run crosses from bit 63 to bit 64.
struct Bits {
  std::uint8_t at = 0;
  std::uint8_t width = 0;
  std::uint8_t upper_at = 0;
  std::uint8_t upper_width = 0;

  constexpr int size() const { return width + upper_width; }
  constexpr std::uint64_t max() const { return ones(size()); }

  constexpr std::uint64_t get(const Word& word) const {
    const std::uint64_t low = run(word, at, width);
    return upper_width == 0 ? low : low | run(word, upper_at, upper_width) << width;
  }

  // Sets the value's bits, dropping those that do not fit.
  constexpr void put(Word& word, std::uint64_t value) const {
    (at < 64 ? word.low : word.high) |= (value & ones(width)) << (at % 64);
    if (upper_width != 0)
      (upper_at < 64 ? word.low : word.high) |= (value >> width & ones(upper_width)) << (upper_at % 64);
  }

 private:
  static constexpr std::uint64_t ones(int count) { return (std::uint64_t{1} << count) - 1; }
  static constexpr std::uint64_t run(const Word& word, int from, int count) {
    return (from < 64 ? word.low : word.high) >> (from % 64) & ones(count);
  }
};

// One bit, or no field at all if `at` is 0.
constexpr Bits bit(std::uint8_t at) { return {at, at != 0}; }

using Families = std::uint8_t;
constexpr Families only(Family family) { return 1 << static_cast<int>(family); }
inline constexpr Families kEveryFamily = (1 << kFamilies) - 1;
constexpr Families before(Family family) { return only(family) - 1; }
constexpr Families since(Family family) { return kEveryFamily & ~before(family); }

inline constexpr Families kSinceGa10x = since(Family::kGa10x);
inline constexpr Families kBeforeAda = before(Family::kAda);
inline constexpr Families kSinceAda = since(Family::kAda);
inline constexpr Families kBeforeHopper = before(Family::kHopper);
inline constexpr Families kOnlyHopper = only(Family::kHopper);
inline constexpr Families kSinceHopper = since(Family::kHopper);
inline constexpr Families kBeforeBlackwell = before(Family::kGb100);
inline constexpr Families kSinceBlackwell = since(Family::kGb100);
inline constexpr Families kOnlyGb1xx = only(Family::kGb100) | only(Family::kGb110);
inline constexpr Families kBeforeGb20x = before(Family::kGb20x);
inline constexpr Families kHopperToGb1xx = kSinceHopper & kBeforeGb20x;
inline constexpr Families kSinceGb20x = since(Family::kGb20x);

// A row gives a uniform register's number eight bits. A target with fewer has the lowest of them.
inline constexpr std::uint8_t kUniformWidth = 8;
constexpr Bits uniform_field(const Target& target, Bits bits) {
  return bits.width == kUniformWidth ? Bits{bits.at, target.uniform_bits} : bits;
}

// The addressing mode, bits 9 to 11 with bit 91 above them, says which source is not a register. That source takes
// bits 32 to 63. If it is C, register B moves to C's bits.
enum AddressingMode : std::uint8_t {
  kImmediateC = 2,
  kConstantC = 3,
  kImmediateB = 4,
  kConstantB = 5,
  kUniformBit = 8,
  kUniformAddress = 12,
  kUniformB = 14,
  kUniformC = 15,
};
inline constexpr Bits kOperationBits{0, 9};
inline constexpr Bits kModeBits{9, 3, 91, 1};

// Sets of the modes that a row has besides the one in its code.
using AddressingModes = std::uint16_t;
inline constexpr AddressingModes kOneMode = 0;
inline constexpr AddressingModes kAnyB = 1 << kImmediateB | 1 << kConstantB | 1 << kUniformB;
inline constexpr AddressingModes kAnyC = 1 << kImmediateC | 1 << kConstantC | 1 << kUniformC;
inline constexpr AddressingModes kAnyBC = kAnyB | kAnyC;
inline constexpr AddressingModes kConstantModes = 1 << kConstantB | 1 << kConstantC;
inline constexpr AddressingModes kAnyAddress = 1 << kUniformAddress;

// The modes in which B, or C, is not a register, on either datapath.
inline constexpr AddressingModes kSpecialB = kAnyB | 1 << (kUniformBit | kImmediateB);
inline constexpr AddressingModes kSpecialC = kAnyC | 1 << (kUniformBit | kImmediateC);

constexpr bool in(AddressingModes modes, int mode) { return (modes >> mode & 1) != 0; }

enum class Placement : std::uint8_t {
  kFixed,
  kB,
  kC,
  kBOrC,  // A register sits where B does, and anything else takes C's modes.
  kEcho,  // The operand before, printed again.
};

// How many registers an operand covers.
enum class Width : std::uint8_t {
  kOne,
  kTwo,
  kFour,
  kByType,
  kBySourceType,
  kByCount,
  kMatrixA,
  kMatrixB,
  kMatrixC,
  kBySelect,   // Two floats, unless one register gives both.
  kByLowMask,  // A register for each of four bits of the last operand.
  kByHighMask,
  kCoordinates,    // Of a tensor copy;
  kTile,           // after a shared address;
  kSignalledTile,  // or after that and an mbarrier's.
  kByRepeats,      // Of a transfer to or from tensor memory.
  kFirstTexels,    // Of a texture's channels, the first two that are wanted;
  kLastTexels,     // and any others.
  kFirstArguments,
  kLastArguments,
  kImageCoordinates,
  kByChannels,
};

enum class Spelling : std::uint8_t {
  kHex,
  kSigned,
  kIntegerOfSourceType,
  kF32,
  kF64,
  kHalves,
  kFloatOfType,
  kFloatOfSourceType,
  kSet,                    // {0,3}
  kDistance,               // A label that is printed as it is stored, not as an address.
  kMask,                   // nvdisasm leaves it out if it is full.
  kTensorMemory,           // tmem[UR4]
  kInstructionDescriptor,  // idesc[UR5]
  kRow,                    // R4.ROW
  kColumn,                 // R4.COL
  kPolicy,                 // desc[UR4], as an operand of its own.
  kPair,                   // [R4.64], in a form that has no other kind of address.
};

// The group of a field that prints as if it were an operand, as a texture's shape does. See Slot::suffixes.
inline constexpr std::uint8_t kKeyword = 0xff;

// What each value of a select field means. kNone after the first is a value that means nothing.
using Selects = std::array<Select, 7>;

// Where an operand's marks are. 0 is nowhere.
struct Marks {
  std::uint8_t negate = 0;
  std::uint8_t absolute = 0;
  Bits select;
};

struct Slot {
  static constexpr std::uint8_t kNoPort = 0xff;
  static constexpr std::uint8_t kUnprintedPort = 3;  // nvdisasm does not show its reuse flag.

  OperandKind kind = OperandKind::kNone;
  Bits bits;                    // The register's number, or the value.
  std::uint8_t port = kNoPort;  // Its bit in Control::reuse.
  Placement placement = Placement::kFixed;
  Marks marks;
  Marks marks_at_c;  // Of B or C, when it is in bits 64 to 71.
  Selects selects{};
  Width width = Width::kOne;
  Spelling spelling = Spelling::kHex;
  bool simple = false;  // One general register or predicate with no rule of its own, which the hot paths take quickly.
  bool result = false;
  bool optional = false;      // Left out when it is RZ, PT or 0.
  bool unused = false;        // Never written, and always RZ or PT: negated, if `inverts`.
  bool never_blank = false;   // nvdisasm would print RZ or PT here as another form.
  bool inverts = false;       // Its negation is written ~.
  bool complemented = false;  // The word has the complement of its number.
  bool follows = false;       // Its uniform register has no field: it is the one after that of the operand before.
  std::uint8_t suffixes = 0;  // If not 0, the fields of this group print after it, and not after the mnemonic.
  bool no_comma = false;      // A space alone comes before it.

  // Of an address or constant. A label keeps its sign in `offset`, and an immediate its upper word.
  Bits offset;
  Bits uniform;
  std::uint8_t wide = 0;
  std::uint8_t descriptor = 0;
  std::uint8_t step = 1;  // The bytes in one unit of a label's distance, or of an address's offset.

  // The number that means "nothing": RZ, URZ, PT, or a value of 0.
  constexpr std::uint32_t blank() const { return kind == OperandKind::kImmediate ? 0 : bits.max(); }

  // No mask uses more than eight of its bits.
  constexpr std::uint32_t full_mask() const { return bits.max() & 0xff; }
};

// One value of a modifier field, and the suffixes that it prints.
struct Choice {
  static constexpr std::uint8_t kByPosition = 0xff;

  std::array<Mod, 3> mods{};
  std::uint8_t stated = 0;  // How many of them are in Instruction::modifiers. The rest are implied.
  std::uint8_t value = kByPosition;
  Families families = kEveryFamily;

  constexpr Choice(Mod first = Mod::kNone, Mod second = Mod::kNone, Mod third = Mod::kNone)
      : mods{first, second, third} {
    for (const Mod mod : mods) stated += mod != Mod::kNone && mod != Mod::kRN;
  }
};

// Where Instruction::number is, which is (the field + bias) * step.
struct Number {
  Bits bits;
  std::uint8_t step = 1;
  std::uint8_t bias = 0;

  // For a number that is not so regular: the field goes up by `stride` from `first`, and the steps may double.
  std::uint8_t stride = 1;
  std::uint8_t first = 0;
  std::uint16_t doubles_above = 0xffff;
  std::uint16_t most = 0xffff;

  constexpr std::optional<std::uint16_t> of(std::uint64_t field) const {
    const int even = (static_cast<int>(field) / stride + bias) * step;
    const int number = even > doubles_above ? 2 * even - doubles_above : even;
    if (field % stride != first || number > most) return std::nullopt;
    return static_cast<std::uint16_t>(number);
  }
};

struct Field {
  Bits bits;
  std::uint8_t group = 0;  // See Slot::suffixes.
  Number number;           // If its suffixes have a #. A row has at most one.
  std::array<Choice, 16> choices{};
  std::uint8_t count = 0;

  constexpr Field(Bits where, std::initializer_list<Choice> values) : bits(where) {
    std::uint8_t position = 0;
    for (Choice choice : values) {
      if (choice.value == Choice::kByPosition) choice.value = position;
      position = choice.value + 1;
      if (choice.families != 0) choices.at(count++) = choice;
    }
  }
};

// A row's modifier fields, in the order that they print, packed so that the table holds no pointers.
// Within a field the choices that state the most come first, so the first that fits is the best, and a default is last.
class Fields {
 public:
  static constexpr int kMax = 10;

  constexpr Fields(std::initializer_list<Field> fields = {}) {
    for (const Field& field : fields) {
      std::uint8_t end = ends_[count_];
      for (int stated = 3; stated >= 0; --stated) {
        for (int i = 0; i < field.count; ++i) {
          if (field.choices[i].stated == stated) choices_.at(end++) = field.choices[i];
        }
      }
      if (field.number.bits.width != 0) number_ = field.number;
      bits_.at(count_) = field.bits;
      groups_.at(count_) = field.group;
      ends_[++count_] = end;
    }
  }

  constexpr int size() const { return count_; }
  constexpr const Number& number() const { return number_; }
  constexpr int group(int field) const { return groups_[field]; }
  constexpr Bits bits(int field) const { return bits_[field]; }
  constexpr std::span<const Choice> choices(int field) const {
    return {choices_.data() + ends_[field], choices_.data() + ends_[field + 1]};
  }

 private:
  std::uint8_t count_ = 0;
  std::array<std::uint8_t, kMax + 1> ends_{};
  std::array<Bits, kMax> bits_{};
  std::array<std::uint8_t, kMax> groups_{};
  Number number_;
  std::array<Choice, 44> choices_{};
};

// A row's operands, in the order that they print.
struct Slots {
  std::uint8_t count = 0;
  std::array<Slot, Instruction::kMaxOperands> slots{};
  Word fixed;          // The blanks in the unused ones, but for URZ.
  Word zero_uniforms;  // The lowest bit of each unused uniform register.

  constexpr Slots(std::initializer_list<Slot> all = {}) {
    for (const Slot& slot : all) {
      if (slot.unused) {
        slot.kind == OperandKind::kUniform ? slot.bits.put(zero_uniforms, 1) : slot.bits.put(fixed, slot.blank());
        bit(slot.marks.negate).put(fixed, slot.inverts);
      } else {
        slots.at(count) = slot;
        slots[count++].simple = is_simple(slot);
      }
    }
  }

  constexpr const Slot& operator[](int i) const { return slots[i]; }

  constexpr Word fixed_on(const Target& target) const {
    const std::uint64_t zero = (1U << target.uniform_bits) - 1;
    return {fixed.low | zero_uniforms.low * zero, fixed.high | zero_uniforms.high * zero};
  }

 private:
  static constexpr bool is_simple(const Slot& slot) {
    const bool numbered = slot.kind >= OperandKind::kRegister && slot.kind <= OperandKind::kUniformPredicate;
    return numbered && slot.kind != OperandKind::kUniform && slot.width == Width::kOne &&
           slot.placement != Placement::kEcho && !slot.never_blank && !slot.complemented &&
           slot.selects[0] == Select::kNone;
  }
};

// Where an instruction executes, which decides its timing.
enum class Unit : std::uint8_t {
  kAlu,
  kPairAlu,  // 64-bit integers, in one instruction.
  kPairCompare,
  kFma,
  kPairFloat,  // Two floats, in one instruction.
  kFloat,      // FADD, FMUL and FFMA, which some families have a second pipe for.
  kWideFma,
  kHalf,
  kHalfCompare,
  kHalfToFloat,
  kHalfMma,
  kDouble,
  kTensor,
  kClock,
  kBranch,
  kUniformAlu,
  kUniformMove,
  kUniformVote,
  kToUniform,
  // The rest have a variable latency on every target.
  kDoubleTensor,
  kWarpgroup,
  kTranscendental,
  kWideConversion,  // One with a 64-bit side.
  kShared,
  kGlobal,
  kConstant,
  kUniformConstant,
  kBarrier,
  kBarrierResult,
  kWarpReduction,
  kUniformSpecial,
  kBulk,  // The unit that does bulk and tensor copies.
  kTensorMemory,
  kTexture,
  kSurface,
  kSystem,  // Any other. Its instructions may finish in any order.
};

struct Row {
  Opcode opcode{};
  std::uint16_t code = 0;  // Bits 0 to 11 when every source is a register, with bit 91 as 0x1000.
  AddressingModes modes = kOneMode;
  Unit unit{};
  Slots operands;
  Fields modifiers;
  Families families = kEveryFamily;
  Traits traits = 0;

  constexpr bool is(Traits trait) const { return (traits & trait) != 0; }
  constexpr int operation() const { return code & 0x1ff; }
  constexpr int plain_mode() const { return code >> 9; }
  constexpr bool has_mode(const Target& target, int mode) const {
    return mode == plain_mode() || (in(modes, mode) && (target.constant_modes || !in(kConstantModes, mode)));
  }
  constexpr bool has_uniform_guard() const {
    return unit == Unit::kUniformAlu || unit == Unit::kUniformMove || unit == Unit::kUniformConstant ||
           unit == Unit::kUniformSpecial || unit == Unit::kBulk || is(trait::kUniformGuard);
  }
};

}  // namespace warpsmith::sass::table
