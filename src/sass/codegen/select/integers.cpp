// Selection for integer arithmetic. A 64-bit operation is two of 32 bits, unless the target has one for it.
#include <utility>

#include "core/fail.h"
#include "sass/codegen/select/selector.h"
#include "sass/isa/cautions.h"

namespace warpsmith::codegen {
namespace {

bool is_integer(const ir::Operation& operation, ir::Code code) {
  return operation.code == code && !is_float(operation.type);
}

}  // namespace

Location Selector::integer(const Operation& operation) {
  using enum ir::Code;
  if (operation.type == Type::kPred) return predicate_logic(operation);
  const ir::Id x = operation.operands[0];
  const ir::Id y = operation.operands[1];
  switch (operation.code) {
    case kAdd:
      return is_wide(operation.type) ? add_wide(x, y) : Location{add(x, y)};
    case kSubtract:
      return subtract(operation);
    case kMultiply:
      return multiply(operation);
    case kMultiplyWide:
      return multiply_wide(locations_[x].low, locations_[y].low, is_signed(operation.type), {});
    case kMultiplyHigh: {
      if (sass::cautions_of(target_.family).avoids_imad_hi)
        return {multiply_wide(locations_[x].low, locations_[y].low, is_signed(operation.type), {}).high};
      const Sources in = commuted(locations_[x].low, locations_[y].low);
      return {compute(Opcode::kIMAD, {Mod::kHI, unless_signed(operation.type)}, {in.a, in.b, kZeroArg})};
    }
    case kAbs:
      return {compute(Opcode::kIABS, {}, {in_register(locations_[x].low)})};
    case kMinimum:
    case kMaximum: {
      const Sources in = commuted(locations_[x].low, locations_[y].low);
      const Opcode opcode = target_.has_vimnmx ? Opcode::kVIMNMX : Opcode::kIMNMX;
      const Arg least = operation.code == kMinimum ? kTrueArg : !kTrueArg;
      return {compute(opcode, {unless_signed(operation.type)}, {in.a, in.b, least})};
    }
    case kShiftLeft:
    case kShiftRight:
      return shift(operation);
    case kPermute: {
      const Arg selector = immediate(static_cast<std::uint32_t>(operation.immediate));
      return {compute(Opcode::kPRMT, {}, {in_register(locations_[x].low), selector, in_register(locations_[y].low)})};
    }
    default:
      return logic(operation);
  }
}

bool Selector::shifts_by_constant(const Operation& shift) const {
  return word(shift, 0).is_register() && word(shift, 1).is(OperandKind::kImmediate) && word(shift, 1).number() < 32;
}

// Whether the operation is a shift that LEA can absorb.
bool Selector::is_scaling(ir::Id id) const {
  return definition(id).code == ir::Code::kShiftLeft && shifts_by_constant(definition(id));
}

Arg Selector::add(ir::Id x, ir::Id y) {
  if (locations_[x].is_zero()) return locations_[y].low;  // The base of shared memory, on most targets.
  for (const auto& [term, rest] : {std::pair{y, x}, std::pair{x, y}}) {
    const Operation& inner = definition(term);
    const Arg other = locations_[rest].low;
    if (is_integer(inner, ir::Code::kMultiply)) return multiply_add(word(inner, 0), word(inner, 1), other);
    if (is_scaling(term)) return compute(Opcode::kLEA, {}, {word(inner, 0), flexible(other), word(inner, 1)});
  }
  for (const auto& [term, rest] : {std::pair{y, x}, std::pair{x, y}}) {
    const Operation& inner = definition(term);
    const Arg other = locations_[rest].low;
    if (const std::optional<Arg> sum = add_three(term, other)) return *sum;
    // LEA.HI adds the high word of a 64-bit left shift.
    if (inner.code == ir::Code::kShiftRight && inner.type == Type::kU32 && shifts_by_constant(inner) &&
        is_unread(term)) {
      const Arg count = immediate(32 - word(inner, 1).number());
      return compute(Opcode::kLEA, {Mod::kHI}, {word(inner, 0), flexible(other), kZeroArg, count});
    }
  }
  const Sources in = commuted(locations_[x].low, locations_[y].low);
  return compute(Opcode::kIADD3, {}, {in.a, in.b, kZeroArg});
}

// Makes `sum + other` one IADD3, if `sum` is the latest instruction and has room for a third term. Absorbing an older
// sum would keep its terms live for longer.
std::optional<Arg> Selector::add_three(ir::Id sum, Arg other) {
  if (!is_integer(definition(sum), ir::Code::kAdd) || !is_unread(sum)) return std::nullopt;
  const MachineInstr& latest = machine_.instrs.back();
  if (latest.opcode != Opcode::kIADD3 || latest.operand_count != 4 || latest.args[0] != locations_[sum].low)
    return std::nullopt;
  const Arg a = latest.args[1];
  const Arg b = latest.args[2];
  if (latest.args[3] != kZeroArg || a.flags != 0 || b.flags != 0) return std::nullopt;
  if (!b.is_register() && !other.is_register()) return std::nullopt;
  if (other.is_register()) return compute(Opcode::kIADD3, {}, {a, b, other});
  return compute(Opcode::kIADD3, {}, {a, flexible(other), b});
}

Location Selector::add_wide(ir::Id x, ir::Id y) {
  for (const auto& [term, rest] : {std::pair{y, x}, std::pair{x, y}}) {
    const Operation& inner = definition(term);
    const Location& other = locations_[rest];
    if (other.low.is(OperandKind::kImmediate)) continue;
    if (inner.code == ir::Code::kMultiplyWide) {
      return multiply_wide(word(inner, 0), word(inner, 1), is_signed(inner.type), other);
    }
    if (is_scaling(term)) {
      const Arg result = machine_.new_register(2);
      const Arg carry = machine_.new_predicate();
      const Arg count = word(inner, 1);
      const Arg high = in_register(location(inner, 0).high);
      emit(Opcode::kLEA, {}, {result.components(0), carry}, {word(inner, 0), flexible(other.low), count});
      emit(Opcode::kLEA, {Mod::kHI, Mod::kX}, {result.components(1)},
           {word(inner, 0), flexible(other.high), high, count, carry});
      return location_of(result);
    }
  }
  const std::optional<Location> sum = sum_of_pairs(locations_[x], locations_[y], false);
  return sum ? *sum : sum_wide(locations_[x], locations_[y]);
}

// One IADD.64, if the target has it and the terms are where it can read them.
std::optional<Location> Selector::sum_of_pairs(const Location& x, const Location& y, bool subtracts) {
  if (!target_.has_wide_integers) return std::nullopt;
  std::optional<Arg> a = wide_source(x);
  std::optional<Arg> b = wide_source(y);
  if (!a || !b || a->is_zero() || b->is_zero()) return std::nullopt;
  if (subtracts && b->is(OperandKind::kImmediate)) return std::nullopt;
  if (subtracts) b = -*b;
  if (!a->is_register()) std::swap(a, b);
  if (!a->is_register()) return std::nullopt;
  return location_of(compute(Opcode::kIADD, {Mod::kBits64}, {*a, flexible(*b)}, 2));
}

Location Selector::sum_wide(const Location& x, const Location& y) {
  const Sources low = commuted(x.low, y.low);
  const Sources high = commuted(x.high, y.high);
  const Arg result = machine_.new_register(2);
  const Arg carry = machine_.new_predicate();
  emit(Opcode::kIADD3, {}, {result.components(0), carry}, {low.a, low.b, kZeroArg});
  emit(Opcode::kIADD3, {Mod::kX}, {result.components(1)}, {high.a, high.b, kZeroArg, carry, !kTrueArg});
  return location_of(result);
}

// A negated source of IADD3 is its complement plus one, and of IADD3.X its complement alone. Only a real register, or
// a parameter, is trusted to give the right carry when negated.
Location Selector::subtract(const Operation& operation) {
  const auto is_literal = [](Arg arg) { return arg.is_zero() || arg.is(OperandKind::kImmediate); };
  const Location& y = location(operation, 1);
  if (!is_wide(operation.type)) {
    const Operation& inner = definition(operation.operands[1]);
    const bool shifts = is_scaling(operation.operands[1]);
    if (shifts || (is_integer(inner, ir::Code::kMultiply) && word(inner, 1).is(OperandKind::kImmediate))) {
      const std::uint32_t factor = shifts ? 1U << word(inner, 1).number() : word(inner, 1).number();
      return {multiply_add(word(inner, 0), immediate(-factor), word(operation, 0))};
    }
  } else if (const std::optional<Location> difference = sum_of_pairs(location(operation, 0), y, true)) {
    return *difference;
  }
  const Arg low = -(is_literal(y.low) ? materialise({y.low}, 1) : y.low);
  if (is_wide(operation.type)) {
    return sum_wide(location(operation, 0), {low, is_literal(y.high) ? immediate(~y.high.number()) : -y.high});
  }
  if (const std::optional<Arg> sum = add_three(operation.operands[0], low)) return {*sum};
  const Sources in = commuted(word(operation, 0), low);
  return {compute(Opcode::kIADD3, {}, {in.a, in.b, kZeroArg})};
}

Arg Selector::multiply_add(Arg x, Arg y, Arg addend) {
  if (x.is_zero() || y.is_zero()) return addend;
  const Sources in = commuted(x, y, addend);
  return compute(Opcode::kIMAD, {}, {in.a, in.b, in.c});
}

// ptxas never adds a pair of uniform registers.
Location Selector::multiply_wide(Arg x, Arg y, bool is_signed, const Location& addend) {
  const Sources in = commuted(x, y, target_.constant_operands ? flexible_pair(addend) : in_pair(addend));
  return location_of(compute(Opcode::kIMAD, {Mod::kWIDE, is_signed ? Mod::kNone : Mod::kU32}, {in.a, in.b, in.c}, 2));
}

Location Selector::multiply(const Operation& operation) {
  const Location& x = location(operation, 0);
  const Location& y = location(operation, 1);
  if (!is_wide(operation.type)) return {multiply_add(x.low, y.low, kZeroArg)};
  const Location product = multiply_wide(x.low, y.low, false, {});
  return {product.low, multiply_add(x.high, y.low, multiply_add(x.low, y.high, product.high))};
}

// SHF shifts the 64 bits of its third and first sources. Its 32-bit types clamp the count at 32.
Location Selector::shift(const Operation& operation) {
  const bool left = operation.code == ir::Code::kShiftLeft;
  const bool sign = is_signed(operation.type);
  const Arg low = in_register(word(operation, 0));
  const Arg count = flexible(word(operation, 1));
  const Arg result = new_value(operation.type);
  const Arg top = result.count() == 2 ? in_register(location(operation, 0).high) : low;
  // Each word is written after the last read of the one it replaces, so that a variable can shift in place.
  if (left) {
    if (result.count() == 2)
      emit(Opcode::kSHF, {Mod::kL, Mod::kU64, Mod::kHI}, {result.components(1)}, {low, count, top});
    emit(Opcode::kSHF, {Mod::kL, Mod::kU32}, {result.components(0)}, {low, count, kZeroArg});
  } else {
    const Mod wide_type = sign ? Mod::kS64 : Mod::kU64;
    if (result.count() == 2) emit(Opcode::kSHF, {Mod::kR, wide_type}, {result.components(0)}, {low, count, top});
    emit(Opcode::kSHF, {Mod::kR, sign ? Mod::kS32 : Mod::kU32, Mod::kHI}, {result.components(result.count() - 1)},
         {kZeroArg, count, top});
  }
  return location_of(result);
}

}  // namespace warpsmith::codegen
