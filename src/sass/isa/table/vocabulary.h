// The words that rows are written in: the usual operands and modifier fields, and functions that qualify them.
#pragma once

#include <algorithm>

#include "sass/isa/table/row.h"

namespace warpsmith::sass::table {

using enum Mod;
using namespace trait;

// Operands.

constexpr Slot register_at(std::uint8_t at) { return {.kind = OperandKind::kRegister, .bits = {at, 8}}; }
constexpr Slot uniform_at(std::uint8_t at) { return {.kind = OperandKind::kUniform, .bits = {at, kUniformWidth}}; }
constexpr Slot value_in(Bits bits) { return {.kind = OperandKind::kImmediate, .bits = bits}; }
constexpr Slot predicate_at(std::uint8_t at, std::uint8_t negate = 0) {
  return {.kind = OperandKind::kPredicate, .bits = {at, 3}, .marks = {.negate = negate}};
}

template <typename Member, typename Value>
constexpr Slot having(Slot slot, Member Slot::*member, Value value) {
  slot.*member = value;
  return slot;
}
constexpr Slot result(Slot slot) { return having(slot, &Slot::result, true); }
constexpr Slot optional(Slot slot) { return having(slot, &Slot::optional, true); }
constexpr Slot unused(Slot slot) { return having(slot, &Slot::unused, true); }
constexpr Slot unused_false(Slot slot) { return having(unused(slot), &Slot::inverts, true); }
constexpr Slot sized(Slot slot, Width width) { return having(slot, &Slot::width, width); }
constexpr Slot pair(Slot slot) { return sized(slot, Width::kTwo); }
constexpr Slot typed(Slot slot) { return sized(slot, Width::kByType); }
constexpr Slot spelled(Slot slot, Spelling spelling) { return having(slot, &Slot::spelling, spelling); }
constexpr Slot signed_int(Slot slot) { return spelled(slot, Spelling::kSigned); }
constexpr Slot no_reuse(Slot slot) { return having(slot, &Slot::port, Slot::kNoPort); }

constexpr Slot source(std::uint8_t at, std::uint8_t port, Placement placement) {
  return {.kind = OperandKind::kRegister, .bits = {at, 8}, .port = port, .placement = placement};
}

inline constexpr Slot kRd = result(register_at(16));
inline constexpr Slot kURd = result(uniform_at(16));
inline constexpr Slot kA = source(24, 0, Placement::kFixed);
inline constexpr Slot kB = source(32, 1, Placement::kB);
inline constexpr Slot kC = source(64, 2, Placement::kC);
inline constexpr Slot kBOrC = source(32, 2, Placement::kBOrC);
inline constexpr Slot kPu = result(predicate_at(81));
inline constexpr Slot kPv = result(predicate_at(84));
inline constexpr Slot kPp = predicate_at(87, 90);
inline constexpr Slot kPq = predicate_at(77, 80);
inline constexpr Slot kPr = predicate_at(68, 71);

constexpr Slot negatable(Slot slot) {
  slot.marks.negate = slot.placement == Placement::kFixed ? 72 : 63;
  slot.marks_at_c.negate = 75;
  return slot;
}

constexpr Slot invertible(Slot slot) { return having(negatable(slot), &Slot::inverts, true); }

constexpr Slot real(Slot slot, Spelling spelling) {
  slot.marks.absolute = slot.placement == Placement::kFixed ? 73 : 62;
  slot.marks_at_c.absolute = 74;
  return spelled(negatable(slot), spelling);
}

constexpr Slot f32(Slot slot) { return real(slot, Spelling::kF32); }
constexpr Slot f64(Slot slot) { return pair(real(slot, Spelling::kF64)); }

constexpr Slot selecting(Slot slot, Bits bits, Selects selects) {
  slot.marks.select = bits;
  slot.marks_at_c.select = bits;
  slot.selects = selects;
  return slot;
}

constexpr Slot either_half(Slot slot, std::uint8_t at) {
  return selecting(slot, bit(at), {Select::kNone, Select::kH1});
}
constexpr Slot any_byte(Slot slot, std::uint8_t at) {
  return selecting(slot, {at, 2}, {Select::kNone, Select::kB1, Select::kB2, Select::kB3});
}

constexpr Slot on_uniform_path(Slot slot) {
  if (slot.kind == OperandKind::kPredicate) slot.kind = OperandKind::kUniformPredicate;
  if (slot.kind == OperandKind::kRegister) slot.kind = OperandKind::kUniform, slot.simple = false;
  return no_reuse(slot);
}

// Modifiers.

constexpr Choice on(Families families, Choice choice) { return choice.families = families, choice; }
constexpr Choice valued(std::uint8_t value, Choice choice) { return choice.value = value, choice; }
constexpr Choice implied(Choice choice) { return choice.stated = 0, choice; }

// A value that nvdisasm rejects, or that no compute kernel has a use for.
inline constexpr Choice kGap = on(0, kNone);

constexpr Field flag(Mod modifier, std::uint8_t at) { return {bit(at), {kNone, modifier}}; }

// The row always has this suffix, or these bits, or both.
constexpr Field always(Choice choice, Bits bits = {}, std::uint8_t value = 0) {
  return {bits, {valued(value, choice)}};
}
constexpr Field always(Choice choice, std::uint8_t at) { return always(choice, bit(at), 1); }

// The fields of a group print after the operand that has the same number.
constexpr Slot suffixed(std::uint8_t group, Slot slot) { return having(slot, &Slot::suffixes, group); }
constexpr Field in_group(std::uint8_t group, Field field) { return field.group = group, field; }

// The # in the field's suffixes is (what `bits` hold + bias) * step.
constexpr Field with_number(Field field, Bits bits, std::uint8_t step = 1, std::uint8_t bias = 0) {
  return field.number = {bits, step, bias}, field;
}

inline constexpr Field kUnsigned{bit(73), {kU32, kNone}};
inline constexpr Field kCombine{{74, 2}, {kAND, kOR, kXOR}};

// Rows.

constexpr Row on(Families families, Row row) { return row.families = families, row; }
constexpr Row with(Traits traits, Row row) { return row.traits |= traits, row; }

template <std::size_t kSize>
constexpr std::array<Row, kSize> rows(const Row (&list)[kSize]) {
  return std::to_array(list);
}

template <std::size_t... kSizes>
constexpr auto concatenate(const std::array<Row, kSizes>&... parts) {
  std::array<Row, (kSizes + ...)> all;
  auto next = all.begin();
  ((next = std::copy(parts.begin(), parts.end(), next)), ...);
  return all;
}

}  // namespace warpsmith::sass::table
