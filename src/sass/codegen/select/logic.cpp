// Selection for bitwise logic, predicates and comparisons.
#include <array>
#include <utility>

#include "sass/codegen/select/selector.h"

namespace warpsmith::codegen {
namespace {

// LOP3 and PLOP3 take a truth table: the operation applied to these, which stand for their three sources.
constexpr std::uint32_t kTableA = 0xF0;
constexpr std::uint32_t kTableB = 0xCC;
constexpr std::uint32_t kTableC = 0xAA;

std::uint32_t truth_table(ir::Code code, std::uint32_t x, std::uint32_t y) {
  switch (code) {
    case ir::Code::kAnd:
      return x & y;
    case ir::Code::kOr:
      return x | y;
    case ir::Code::kXor:
      return x ^ y;
    default:
      return ~x & 0xFF;
  }
}

bool is_binary_logic(ir::Code code) { return code >= ir::Code::kAnd && code <= ir::Code::kXor; }

Mod comparison_modifier(const ir::Operation& operation, bool swapped) {
  constexpr std::array kAsWritten{Mod::kLT, Mod::kLE, Mod::kGT, Mod::kGE, Mod::kEQ, Mod::kNE};
  constexpr std::array kSwapped{Mod::kGT, Mod::kGE, Mod::kLT, Mod::kLE, Mod::kEQ, Mod::kNE};
  const Mod modifier = (swapped ? kSwapped : kAsWritten)[operation.mode];
  return modifier == Mod::kNE && is_float(operation.type) ? Mod::kNEU : modifier;
}

}  // namespace

// The legal sources of a LOP3, and its table.
struct Selector::Lookup {
  Arg a, b, c;
  std::uint32_t table = 0;
};

Selector::Lookup Selector::lookup_for(ir::Code code, Arg x, Arg y) {
  const Sources in = commuted(x, y);
  const bool complements_b = code == ir::Code::kNot && in.a.is_zero();
  return {in.a, in.b, kZeroArg, truth_table(code, complements_b ? kTableB : kTableA, kTableB)};
}

// One LOP3 does two operations of 32 bits, if at most one of their three operands must stay outside the registers.
Selector::Lookup Selector::lookup_for(const Operation& operation) {
  if (operation.code == ir::Code::kNot) return lookup_for(operation.code, word(operation, 0), kZeroArg);
  for (int side = 0; side < 2; ++side) {
    const Operation& inner = definition(operation.operands[side]);
    if (!is_binary_logic(inner.code) || !is_unread(operation.operands[side])) continue;
    // If neither of the inner one's operands was in a register, one is by now.
    const Sources first = commuted(word(inner, 0), word(inner, 1));
    const Arg other = word(operation, 1 - side);
    const bool other_is_b = first.b.is_register();
    if (!other_is_b && !other.is_register()) continue;
    const std::uint32_t partial = truth_table(inner.code, kTableA, other_is_b ? kTableC : kTableB);
    const std::uint32_t table = truth_table(operation.code, partial, other_is_b ? kTableB : kTableC);
    return other_is_b ? Lookup{first.a, flexible(other), first.b, table} : Lookup{first.a, first.b, other, table};
  }
  return lookup_for(operation.code, word(operation, 0), word(operation, 1));
}

Arg Selector::look_up(const Lookup& lookup) {
  return compute(Opcode::kLOP3, {}, {lookup.a, lookup.b, lookup.c, immediate(lookup.table), !kTrueArg});
}

Location Selector::logic(const Operation& operation) {
  if (!is_wide(operation.type)) return {look_up(lookup_for(operation))};
  const Location& x = location(operation, 0);
  const Location y = operation.code == ir::Code::kNot ? Location{} : location(operation, 1);
  const Arg result = machine_.new_register(2);
  for (int component = 0; component < 2; ++component) {
    const Lookup lookup = lookup_for(operation.code, component == 0 ? x.low : x.high, component == 0 ? y.low : y.high);
    emit(Opcode::kLOP3, {}, {result.components(component)},
         {lookup.a, lookup.b, lookup.c, immediate(lookup.table), !kTrueArg});
  }
  return location_of(result);
}

// Whether the comparison asks if the result of a LOP3 is zero, which the LOP3 can tell by itself.
bool Selector::is_bit_test(const Operation& comparison) const {
  const bool is_word = comparison.type == Type::kI32 || comparison.type == Type::kU32;
  return is_word && static_cast<Comparison>(comparison.mode) >= Comparison::kEqual &&
         is_binary_logic(definition(comparison.operands[0]).code) && word(comparison, 1).is_zero() &&
         is_unread(comparison.operands[0]);
}

Arg Selector::test(const Operation& comparison) {
  if (!is_bit_test(comparison)) return compare(comparison, Mod::kAND, kTrueArg);
  // Repeats the LOP3, with a predicate for its result.
  const MachineInstr& logic = machine_.instrs[machine_.registers[word(comparison, 0).value].def_use.start.instr()];
  const std::array sources{logic.args[1], logic.args[2], logic.args[3], logic.args[4]};
  const Arg any = machine_.new_predicate();
  emit(Opcode::kLOP3, {}, {any, kZeroArg}, {sources[0], sources[1], sources[2], sources[3], !kTrueArg});
  return static_cast<Comparison>(comparison.mode) == Comparison::kEqual ? !any : any;
}

Location Selector::predicate_logic(const Operation& operation) {
  if (operation.code == ir::Code::kNot) return {!word(operation, 0)};
  for (int side = 1; side >= 0 && operation.code != ir::Code::kXor; --side) {
    const Operation& inner = definition(operation.operands[side]);
    // Of 64 bits only AND is taken, which needs no form beyond those of a plain comparison.
    const bool takes_one = !is_wide(inner.type) ||
                           (target_.has_wide_integers && !is_float(inner.type) && operation.code == ir::Code::kAnd);
    if (inner.code != ir::Code::kCompare || !takes_one || is_bit_test(inner)) continue;
    return {compare(inner, operation.code == ir::Code::kAnd ? Mod::kAND : Mod::kOR, word(operation, 1 - side))};
  }
  const Arg result = machine_.new_predicate();
  const Arg table = immediate(truth_table(operation.code, kTableA, kTableB) & kTableC);
  emit(Opcode::kPLOP3, {}, {result, kTrueArg}, {word(operation, 0), word(operation, 1), kTrueArg, table, immediate(0)});
  return {result};
}

// Emits the comparison, with its result joined to the predicate `other`.
Arg Selector::compare(const Operation& operation, Mod join, Arg other) {
  const Type type = operation.type;
  const bool swapped = !word(operation, 0).is_register() && word(operation, 1).is_register();
  const ir::Id x = operation.operands[swapped ? 1 : 0];
  const ir::Id y = operation.operands[swapped ? 0 : 1];
  const Mod test = comparison_modifier(operation, swapped);
  const Mod sign = test == Mod::kEQ || test == Mod::kNE ? Mod::kNone : unless_signed(type);
  const Arg result = machine_.new_predicate();
  if (is_float(type)) {
    emit(type == Type::kF32 ? Opcode::kFSETP : Opcode::kDSETP, {test, join}, {result, kTrueArg},
         {in_register(float_source(x, type)), flexible(float_source(y, type)), other});
  } else if (is_wide(type)) {
    compare_wide(result, locations_[x], locations_[y], test, sign == Mod::kNone, join, other);
  } else {
    emit(Opcode::kISETP, {test, sign, join}, {result, kTrueArg},
         {in_register(locations_[x].low), flexible(locations_[y].low), other});
  }
  return result;
}

void Selector::compare_wide(Arg result, const Location& x, const Location& y, Mod test, bool is_signed, Mod join,
                            Arg other) {
  if (!target_.has_wide_integers) {
    const Arg low = machine_.new_predicate();
    emit(Opcode::kISETP, {test, Mod::kU32, Mod::kAND}, {low, kTrueArg},
         {in_register(x.low), flexible(y.low), kTrueArg});
    emit(Opcode::kISETP, {test, is_signed ? Mod::kNone : Mod::kU32, join, Mod::kEX}, {result, kTrueArg},
         {in_register(x.high), flexible(y.high), other, low});
  } else {
    const std::optional<Arg> bound = wide_source(y);
    emit(Opcode::kISETP, {test, is_signed ? Mod::kS64 : Mod::kU64, join}, {result, kTrueArg},
         {in_pair(x), bound ? flexible(*bound) : in_pair(y), other});
  }
}

}  // namespace warpsmith::codegen
