// Finding rows, and reading a row for one instruction. Encoder, decoder, printer, parser and footprint all start here.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sass/isa/footprint.h"
#include "sass/isa/table/row.h"

namespace warpsmith::sass::table {

using sass::name_of;

std::span<const Row> all_rows();

// Indices into all_rows(), for every family.
std::span<const std::uint16_t> rows_of(Opcode opcode);
std::span<const std::uint16_t> rows_of_operation(int operation);

constexpr bool exists_on(const Target& target, Families families) { return (families & only(target.family)) != 0; }

// An instruction's row, and how the instruction fills it.
struct Match {
  static constexpr std::uint8_t kLeftOut = 0xff;

  const Row* row = nullptr;
  int mode = 0;
  std::array<std::uint8_t, Instruction::kMaxOperands> operand_of_slot;
  std::array<const Choice*, Fields::kMax> choices;
};

// By the kinds of the operands and by the modifiers, not by values. Throws if the target has no such form.
Match match(const Target& target, const Instruction& instruction);

// For a caller that has the match already.
void fill_footprint(const Target& target, const Instruction& instruction, const Match& matched, Footprint& footprint);

// Where a slot's operand is in one addressing mode.
struct Layout {
  OperandKind kind;
  Bits bits;
  Marks marks;
};

// What the mode puts in a slot: the slot's own kind, unless the slot is the one that takes bits 32 to 63.
constexpr OperandKind kind_in(const Slot& slot, int mode) {
  if (slot.placement == Placement::kFixed || slot.placement == Placement::kEcho) return slot.kind;
  if (!in(slot.placement == Placement::kB ? kSpecialB : kSpecialC, mode)) return slot.kind;
  if (mode >= kUniformB) return OperandKind::kUniform;
  return mode == kConstantB || mode == kConstantC ? OperandKind::kConstant : OperandKind::kImmediate;
}

// Whether a register in this slot is in bits 64 to 71, as C always is and B is when C displaces it.
constexpr bool is_at_c(const Slot& slot, int mode) {
  return slot.placement == Placement::kC || (slot.placement == Placement::kB && in(kSpecialC, mode));
}

[[gnu::always_inline]] constexpr Layout layout_of(const Slot& slot, int mode) {
  const OperandKind kind = kind_in(slot, mode);
  if (kind == slot.kind) {
    return is_at_c(slot, mode) ? Layout{kind, {64, slot.bits.width}, slot.marks_at_c}
                               : Layout{kind, slot.bits, slot.marks};
  }
  if (kind == OperandKind::kImmediate) return {kind, {32, 32}, {}};
  return {kind, kind == OperandKind::kUniform ? Bits{32, kUniformWidth} : Bits{}, slot.marks};
}

// Whether the operand is what an optional slot holds when it is left out.
constexpr bool is_blank(const Slot& slot, const Operand& operand) {
  return operand.flags == 0 && (operand.is(OperandKind::kImmediate) ? operand.value : operand.index) == slot.blank();
}

// How many registers the slot's operand covers.
int width_of(const Slot& slot, const Instruction& instruction);
inline int width_of(const Slot& slot, const Instruction& instruction, const Operand& operand) {
  if (slot.width == Width::kOne) return 1;
  const bool scalar = operand.select == Select::kScalar || operand.select == Select::kScalarNP;
  return scalar ? 1 : width_of(slot, instruction);
}

constexpr int alignment_of(int width) { return width > 2 ? 4 : width; }

// Whether a constant's offset has a sign and still reaches the whole bank.
constexpr bool spans_bank(const Slot& slot) { return slot.offset.size() > 16; }

// What is written before an address's bracket.
constexpr std::string_view space_of(const Slot& slot) {
  return slot.spelling == Spelling::kTensorMemory            ? "tmem"
         : slot.spelling == Spelling::kInstructionDescriptor ? "idesc"
                                                             : "";
}

// False for the corners of an address's form that nvdisasm rejects, or prints as something else.
bool is_real_address(const Target& target, const Row& row, const Slot& slot, const Operand& address);

// How many registers, and how many uniform ones, an address covers.
int base_width(const Slot& slot, const Instruction& instruction, const Operand& address);
inline int uniform_width(const Slot& slot, const Instruction& instruction) {
  return slot.follows ? 1 : width_of(slot, instruction);
}

// What the mnemonic's rows take, for a message: "FFMA[.FMZ|.FTZ]... R, R, R|UR|c[][]|number, ...".
std::string usage(const Target& target, Opcode opcode);

std::optional<Opcode> opcode_named(std::string_view name);

// Whether the mnemonic has a suffix of this name that is written as an operand.
bool is_keyword(std::string_view mnemonic, std::string_view name);

// Empty for a number that the table does not know.
std::string_view special_name(const Target& target, int number);
std::optional<int> special_named(std::string_view name);

std::string_view name_of(OperandKind kind);
std::string_view name_of(Select select);
std::optional<Select> select_named(std::string_view name);

}  // namespace warpsmith::sass::table
