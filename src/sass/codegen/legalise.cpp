// Puts operands where an instruction can read them. Its first source is always a register. One other may be an
// immediate, or a parameter: read from the constant bank or, where arithmetic cannot do that, from a uniform register.
#include <algorithm>
#include <optional>

#include "sass/codegen/selector.h"

namespace warpsmith::codegen {
namespace {

// Only the latest constants are used again, which bounds the registers that they hold.
constexpr std::ptrdiff_t kRememberedConstants = 8;

// The two words as one operand, if they lie side by side. Bundles and parameters are aligned.
std::optional<Arg> as_pair(const Machine& machine, const Place& place) {
  const auto& [low, high] = place;
  if (place.is_zero()) return low.lanes(0, 2);
  if (low.is(OperandKind::kConstant) && low.value % 8 == 0 && high == low.lanes(4)) return low.lanes(0, 2);
  const bool adjacent = low.is_virtual() && high == low.lanes(1);
  if (adjacent && machine.registers[high.value].lane % 2 == 1) return low.lanes(0, 2);
  return std::nullopt;
}

// The prologue will load it.
std::optional<Arg> as_uniform(const sass::Target& target, Machine& machine, const Arg& constant) {
  if (constant.value < target.parameter_base) return std::nullopt;
  const std::uint32_t index = kFirstParameterUniform + (constant.value - target.parameter_base) / 4;
  if (index + constant.width >= sass::kZeroUniform) return std::nullopt;
  machine.uniforms_read[index] = machine.uniforms_read[index + constant.width - 1] = true;
  return Arg{OperandKind::kUniform, constant.flags, constant.select, constant.width, index};
}

}  // namespace

Arg Selector::new_value(Type type) {
  return type == Type::kPred ? machine_.new_predicate() : machine_.new_register(bits_of(type) / 32);
}

Step& Selector::emit(Opcode opcode, const Step::Mods& mods, Args results, Args sources) {
  return machine_.steps.emplace_back(Role::kInstruction, opcode, mods, results, sources);
}

Arg Selector::compute(Opcode opcode, const Step::Mods& mods, Args sources, int width) {
  const Arg result = machine_.new_register(width);
  emit(opcode, mods, {result}, sources);
  return result;
}

void Selector::copy(const Arg& to, const Arg& from) {
  if (from.is_virtual() || from.is(OperandKind::kPredicate)) {
    machine_.steps.emplace_back(Role::kCopy, Opcode::kMOV, Step::Mods{}, Args{to}, Args{from});
  } else if (!from.is(OperandKind::kConstant) || target_.constant_operands) {
    emit(Opcode::kMOV, {}, {to}, {from});
  } else if (const std::optional<Arg> uniform = as_uniform(target_, machine_, from)) {
    emit(Opcode::kMOV, {}, {to}, {*uniform});
  } else {
    emit(Opcode::kLDC, {}, {to}, {from});
  }
}

void Selector::copy(const Arg& to, const Place& from) {
  if (to.width == 1) return copy(to, from.low);
  const std::optional<Arg> pair = as_pair(machine_, from);
  if (pair && pair->is_virtual()) {
    copy(to, *pair);
  } else if (pair && pair->is(OperandKind::kConstant) && !target_.constant_operands) {
    emit(Opcode::kLDC, {Mod::kBits64}, {to}, {*pair});
  } else {
    copy(to.lanes(0), from.low);
    copy(to.lanes(1), from.high);
  }
}

Arg Selector::materialise(const Place& place, int width) {
  const auto recent = materialised_.end() - std::min(std::ssize(materialised_), kRememberedConstants);
  const auto same = [&](const Materialised& known) { return known.place == place && known.registers.width == width; };
  const auto found = std::find_if(recent, materialised_.end(), same);
  if (found != materialised_.end()) return found->registers;
  const Arg registers = machine_.new_register(width);
  copy(registers, place);
  materialised_.push_back({place, registers});
  return registers;
}

// An immediate of width 2 is the high word of an f64.
Arg Selector::in_register(const Arg& arg) {
  if (arg.is_register()) return arg;
  const Arg bare = arg.with_flags(0).lanes(0);
  if (arg.width == 1) return materialise({bare}, 1).with_flags(arg.flags);
  const Place words = arg.is(OperandKind::kImmediate) ? Place{kZeroArg, bare} : Place{bare, bare.lanes(4)};
  return materialise(words, 2).with_flags(arg.flags);
}

Arg Selector::in_pair(const Place& place) { return in_register(flexible_pair(place)); }

Arg Selector::flexible(const Arg& arg) {
  if (!arg.is(OperandKind::kConstant) || target_.constant_operands) return arg;
  const std::optional<Arg> uniform = as_uniform(target_, machine_, arg);
  return uniform ? *uniform : in_register(arg);
}

Arg Selector::flexible_pair(const Place& place) {
  const std::optional<Arg> pair = as_pair(machine_, place);
  return pair ? *pair : materialise(place, 2);
}

// `a` and `b` may change places. Of two that are outside the registers, an immediate is the one to move.
Selector::Sources Selector::commuted(const Arg& a, const Arg& b, const Arg& c) {
  if (!a.is_register() && (b.is_register() || (b.is(OperandKind::kImmediate) && !a.is(OperandKind::kImmediate)))) {
    return commuted(b, a, c);
  }
  const Arg first = in_register(a);
  if (b.is_register() || c.is_register()) return {first, flexible(b), flexible(c)};
  if (c.is(OperandKind::kImmediate)) return {first, flexible(b), in_register(c)};
  return {first, in_register(b), flexible(c)};
}

}  // namespace warpsmith::codegen
