// The code between selection and layout: real instructions over virtual registers, in one flat list.
//
//   - Control flow is still the nested markers of ir.h.
//   - A register is 32 bits or a predicate. Those made together are a bundle, which is allocated as an aligned pair or
//     quad. An operand names one register, or an aligned run within a bundle.
//   - A register may be written many times, but its first mention in the list is a write that comes before every read.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sass/codegen/ir.h"
#include "sass/isa/instruction.h"

namespace warpsmith::codegen {

using sass::Mod;
using sass::Opcode;
using sass::OperandKind;

using Register = std::uint32_t;
inline constexpr Register kNoRegister = 0;  // RZ or PT.

// The uniform registers, as ptxas starts them: the global memory descriptor, and then the first parameters, on targets
// whose arithmetic cannot read constants.
inline constexpr std::uint32_t kDescriptorUniform = 4;
inline constexpr std::uint32_t kFirstParameterUniform = 6;

// An operand.
struct Arg {
  OperandKind kind = OperandKind::kRegister;
  std::uint8_t flags = 0;  // Of sass::Operand.
  sass::Select select = sass::Select::kNone;
  std::uint8_t width = 1;             // In registers.
  std::uint32_t value = kNoRegister;  // A Register; or bits, an offset in bank 0, a uniform or a special register.

  bool is(OperandKind other) const { return kind == other; }
  bool is_register() const { return is(OperandKind::kRegister); }
  bool is_zero() const { return is_register() && value == kNoRegister; }
  bool is_virtual() const {
    return value != kNoRegister && (is_register() || is(OperandKind::kPredicate) || is(OperandKind::kAddress));
  }

  Arg with_flags(int all) const { return {kind, static_cast<std::uint8_t>(all), select, width, value}; }
  Arg operator-() const { return with_flags(flags ^ sass::Operand::kNegate); }
  Arg operator!() const { return -*this; }
  Arg lanes(std::uint32_t first, std::uint8_t count = 1) const { return {kind, flags, select, count, value + first}; }

  bool operator==(const Arg&) const = default;
};

inline constexpr Arg kZeroArg{};
inline constexpr Arg kTrueArg{.kind = OperandKind::kPredicate};
constexpr Arg immediate(std::uint32_t bits) { return {.kind = OperandKind::kImmediate, .value = bits}; }

enum class Role : std::uint8_t {
  kInstruction,
  kCopy,       // Between registers of any width, or predicates. It vanishes if both are given the same place.
  kUndefined,  // Starts the life of its result, and emits nothing.
  // The rest end a straight run. Where there is a condition, it is the guard.
  kExit,
  kIf,
  kElse,
  kEndIf,
  kLoop,
  kBreak,
  kEndLoop,
};

struct Step {
  using Mods = std::array<Mod, 5>;

  Role role = Role::kInstruction;
  Opcode opcode = Opcode::kNOP;
  std::uint8_t result_count = 0;
  std::uint8_t operand_count = 0;
  Mods mods{};
  Space space = Space::kGlobal;  // Of the address, if there is one.
  bool diverges = false;         // Of kIf and kLoop: the threads of a warp may part here.
  std::int32_t offset = 0;       // Of the address.
  std::array<Arg, 8> args;       // Results, sources, and then the guard.

  Step(Role kind, Opcode operation, const Mods& modifiers, std::initializer_list<Arg> results,
       std::initializer_list<Arg> sources)
      : role{kind}, opcode{operation}, result_count{static_cast<std::uint8_t>(results.size())}, mods{modifiers} {
    for (const Arg& result : results) args[operand_count++] = result;
    for (const Arg& source : sources) args[operand_count++] = source;
    guard() = kTrueArg;
  }

  bool ends_run() const { return role >= Role::kExit; }
  bool is_guarded() const { return guard() != kTrueArg; }
  bool writes_memory() const { return role == Role::kInstruction && result_count == 0; }  // A barrier counts.
  bool is_collective() const { return opcode == Opcode::kSHFL || opcode == Opcode::kVOTE || opcode == Opcode::kBAR; }

  Arg& guard() { return args[operand_count]; }
  const Arg& guard() const { return args[operand_count]; }
  std::span<Arg> all() { return {args.data(), operand_count + 1U}; }
  std::span<const Arg> all() const { return {args.data(), operand_count + 1U}; }
  std::span<const Arg> writes() const { return all().first(result_count); }
  std::span<const Arg> reads() const { return all().subspan(result_count); }
};

// Calls visit(register) for each virtual register that the operands name.
template <typename Visit>
void for_each_register(std::span<const Arg> args, Visit visit) {
  for (const Arg& arg : args) {
    if (!arg.is_virtual()) continue;
    for (Register r = arg.value; r < arg.value + arg.width; ++r) visit(r);
  }
}

struct RegisterInfo {
  bool is_predicate = false;
  bool carried = false;  // A loop may read what an earlier turn wrote.
  std::uint8_t lane = 0;
  std::uint8_t bundle_width = 1;
};

struct Machine {
  std::vector<Step> steps;
  std::vector<RegisterInfo> registers{RegisterInfo{}};

  Arg new_register(int width = 1) {
    const Arg first{.width = static_cast<std::uint8_t>(width), .value = static_cast<Register>(registers.size())};
    for (std::uint8_t lane = 0; lane < first.width; ++lane) {
      registers.push_back({.lane = lane, .bundle_width = first.width});
    }
    return first;
  }

  Arg new_predicate() {
    registers.push_back({.is_predicate = true});
    return {.kind = OperandKind::kPredicate, .value = static_cast<Register>(registers.size() - 1)};
  }
};

}  // namespace warpsmith::codegen
