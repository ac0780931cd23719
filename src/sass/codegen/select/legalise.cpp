// Puts operands where an instruction can read them. Its first source is always a register. One other may be an
// immediate, or a parameter: read from the constant bank or, where arithmetic cannot do that, from a uniform register.
#include <algorithm>
#include <optional>

#include "sass/codegen/select/selector.h"

namespace warpsmith::codegen {
namespace {

// Only the latest constants are used again, which bounds the registers that they hold.
constexpr std::ptrdiff_t kRememberedConstants = 8;

// Gives the two words as one operand, if they lie side by side. Bundles and parameters are aligned.
[[gnu::always_inline]] inline std::optional<Arg> as_pair(const Machine& machine, const Location& location) {
  const auto& [low, high] = location;
  if (location.is_zero()) return low.components(0, 2);
  if (low.is(OperandKind::kConstant) && low.number() % 8 == 0 && high == low.components(4)) return low.components(0, 2);
  const bool adjacent = low.is_virtual() && high == low.components(1);
  if (adjacent && machine.registers[high.number()].component % 2 == 1) return low.components(0, 2);
  return std::nullopt;
}

// Gives the uniform register that holds a parameter, if one can. The prologue will load it.
std::optional<Arg> as_uniform(const sass::Target& target, Machine& machine, Arg constant) {
  if (constant.number() < target.parameter_base) return std::nullopt;
  const std::uint32_t index = kFirstParameterUniform + (constant.number() - target.parameter_base) / 4;
  if (index + constant.count() >= kUsedUniforms) return std::nullopt;
  machine.uniforms_read[index] = machine.uniforms_read[index + constant.count() - 1] = true;
  return Arg::of(OperandKind::kUniform, index).with_flags(constant.flags).components(0, constant.width);
}

}  // namespace

void Selector::copy(Arg to, Arg from) {
  if (from.is_virtual() || from.is(OperandKind::kPredicate)) {
    append(Role::kCopy, Opcode::kMOV, {}, {to}, {from});
    journal_.copies.push_back(now_.instr());
  } else if (!from.is(OperandKind::kConstant) || target_.constant_operands) {
    emit(Opcode::kMOV, {}, {to}, {from});
  } else {
    emit(Opcode::kLDC, {}, {to}, {from});
  }
}

void Selector::copy(Arg to, const Location& from) {
  if (to.count() == 1) return copy(to, from.low);
  const std::optional<Arg> pair = as_pair(machine_, from);
  if (from.is_zero()) {
    clear(to);
  } else if (pair && pair->is_virtual()) {
    copy(to, *pair);
  } else if (pair && pair->is(OperandKind::kConstant) && !target_.constant_operands) {
    emit(Opcode::kLDC, {Mod::kBits64}, {to}, {*pair});
  } else {
    copy(to.components(0), from.low);
    copy(to.components(1), from.high);
  }
}

// CS2R clears two registers at once.
void Selector::clear(Arg registers) {
  if (registers.count() == 1) return copy(registers, kZeroArg);
  const Arg zero = Arg::of(OperandKind::kSpecial, static_cast<std::uint32_t>(sass::Special::kZero));
  for (int component = 0; component < registers.count(); component += 2)
    emit(Opcode::kCS2R, {}, {registers.components(component, 2)}, {zero});
}

Arg Selector::materialise(const Location& location, int width) {
  const auto recent = materialised_.end() - std::min(std::ssize(materialised_), kRememberedConstants);
  const auto same = [&](const Materialised& known) {
    return known.location == location && known.registers.count() == width;
  };
  const auto found = std::find_if(recent, materialised_.end(), same);
  if (found != materialised_.end()) return found->registers;
  const Arg registers = machine_.new_register(width);
  copy(registers, location);
  materialised_.push_back({location, registers});
  return registers;
}

// An immediate of width 2 is the high word of an f64.
Arg Selector::moved_to_register(Arg arg) {
  const Arg bare = arg.with_flags(0).components(0);
  if (arg.count() == 1) return materialise({bare}, 1).with_flags(arg.flags);
  const Location words =
      arg.is(OperandKind::kImmediate) ? Location{kZeroArg, bare} : Location{bare, bare.components(4)};
  return materialise(words, 2).with_flags(arg.flags);
}

Arg Selector::in_pair(const Location& location) { return in_register(flexible_pair(location)); }

Arg Selector::parameter_operand(Arg constant) {
  if (target_.constant_operands) return constant;
  const std::optional<Arg> uniform = as_uniform(target_, machine_, constant);
  return uniform ? *uniform : in_register(constant);
}

// Gives a 64-bit integer as one operand, if that takes no move. An immediate is extended by its sign.
std::optional<Arg> Selector::wide_source(const Location& location) const {
  if (const std::optional<Arg> pair = as_pair(machine_, location)) return pair;
  const Arg sign = static_cast<std::int32_t>(location.low.number()) < 0 ? immediate(~0U) : kZeroArg;
  return location.low.is(OperandKind::kImmediate) && location.high == sign ? std::optional{location.low} : std::nullopt;
}

Arg Selector::flexible_pair(const Location& location) {
  const std::optional<Arg> pair = as_pair(machine_, location);
  return pair ? *pair : materialise(location, 2);
}

// Given both an immediate and a parameter, this moves to a register the one that costs no second instruction.
Selector::Sources Selector::legalised(Arg a, Arg b, Arg c) {
  const OperandKind to_move = target_.constant_operands ? OperandKind::kImmediate : OperandKind::kConstant;
  if (!a.is_register() && (b.is_register() || (b.is(to_move) && !a.is(to_move)))) std::swap(a, b);
  const Arg first = in_register(a);
  if (b.is_register() || c.is_register()) return {first, flexible(b), flexible(c)};
  if (c.is(to_move)) return {first, flexible(b), in_register(c)};
  return {first, in_register(b), flexible(c)};
}

}  // namespace warpsmith::codegen
