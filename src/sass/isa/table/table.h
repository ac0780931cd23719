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
  static constexpr std::int8_t kLeftOut = -1;

  const Row* row = nullptr;
  int form = 0;
  std::array<std::int8_t, Instruction::kMaxOperands> operand_of_slot;
  std::array<const Choice*, Fields::kMax> choices;
};

// By the kinds of the operands and by the modifiers, not by values. Throws if the target has no such form.
Match match(const Target& target, const Instruction& instruction);

// For a caller that has the match already.
Footprint footprint_of(const Target& target, const Instruction& instruction, const Match& matched);

// Where a slot's operand is in one form.
struct Layout {
  OperandKind kind;
  Bits bits;
  Marks marks;
};

constexpr Layout layout_of(const Slot& slot, int form) {
  if (slot.place == Place::kFixed || slot.place == Place::kEcho) return {slot.kind, slot.bits, slot.marks};
  const int shape = form % kUniformBit;
  const bool c_is_special = shape == kImmediateC || shape == kConstantC || form == kUniformC;
  const bool b_is_special = shape == kImmediateB || shape == kConstantB || form == kUniformB;
  const bool special = slot.place == Place::kB ? b_is_special : c_is_special;
  if (!special) {
    const bool at_c = slot.place == Place::kC || c_is_special;
    return at_c ? Layout{slot.kind, {64, slot.bits.width}, slot.marks_at_c} : Layout{slot.kind, slot.bits, slot.marks};
  }
  if (form >= kUniformB) return {OperandKind::kUniform, {32, 6}, slot.marks};
  if (shape == kConstantB || shape == kConstantC) return {OperandKind::kConstant, {}, slot.marks};
  return {OperandKind::kImmediate, {32, 32}, {}};
}

// Whether the operand is what an optional slot holds when it is left out.
constexpr bool is_blank(const Slot& slot, const Operand& operand) {
  return operand.flags == 0 && (operand.is(OperandKind::kImmediate) ? operand.value : operand.index) == slot.blank();
}

// How many registers the slot's operand covers.
int width_of(const Slot& slot, const Instruction& instruction);

// False for the corners of an address's form that nvdisasm rejects, or prints as something else.
bool is_real_address(const Target& target, const Row& row, const Slot& slot, const Operand& address);

// How many registers, and how many uniform ones, an address covers.
int base_width(const Slot& slot, const Operand& address);
inline int uniform_width(const Slot& slot) { return slot.width == Width::kTwo ? 2 : 1; }

// What the mnemonic's rows take, for a message: "FFMA[.FMZ|.FTZ]... R, R, R|UR|c[][]|number, ...".
std::string usage(const Target& target, Opcode opcode);

std::optional<Opcode> opcode_named(std::string_view name);

// Empty for a number that the table does not know.
std::string_view special_name(const Target& target, int number);
std::optional<int> special_named(std::string_view name);

std::string_view name_of(OperandKind kind);
std::string_view name_of(Select select);
std::optional<Select> select_named(std::string_view name);

}  // namespace warpsmith::sass::table
