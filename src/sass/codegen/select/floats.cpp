// Selection for floats and conversions. Nothing here flushes denormals or changes a rounding.
#include "core/fail.h"
#include "sass/codegen/select/selector.h"

namespace warpsmith::codegen {
namespace {

// These tables are indexed by Rounding, Type and Approximation.
constexpr std::array kRoundings{Mod::kNone, Mod::kRM, Mod::kRP, Mod::kRZ};
constexpr std::array kIntegerRoundings{Mod::kNone, Mod::kFLOOR, Mod::kCEIL, Mod::kTRUNC};
constexpr std::array kToTypes{Mod::kNone, Mod::kNone, Mod::kNone, Mod::kU32, Mod::kF64, Mod::kS64, Mod::kU64};
constexpr std::array kFromTypes{Mod::kNone,    Mod::kNone,    Mod::kNone,   Mod::kFromU32,
                                Mod::kFromF64, Mod::kFromS64, Mod::kFromU64};
constexpr std::array kFunctions{Mod::kEX2,  Mod::kLG2,  Mod::kRCP,    Mod::kRSQ,
                                Mod::kSQRT, Mod::kTANH, Mod::kRCP64H, Mod::kRSQ64H};

constexpr std::uint32_t kSignBit = 0x8000'0000;

// An immediate has no modifiers, so they go into its bits. ptxas writes -0 as -RZ.
Arg modified(Arg source, int flags) {
  if (!source.is(OperandKind::kImmediate)) return source.with_flags(flags);
  std::uint32_t bits = source.number();
  if ((flags & sass::Operand::kAbsolute) != 0) bits &= ~kSignBit;
  if ((flags & sass::Operand::kNegate) != 0) bits ^= kSignBit;
  return (bits == kSignBit ? -kZeroArg : immediate(bits)).components(0, source.count());
}

Arg negated_float(Arg source) {
  return source.is(OperandKind::kImmediate) ? modified(source, sass::Operand::kNegate) : -source;
}

}  // namespace

// A float operand, with any negation and magnitude before it absorbed.
Arg Selector::float_source(ir::Id id, Type type) {
  int flags = 0;
  for (; definition(id).type == type; id = definition(id).operands[0]) {
    if (definition(id).code == ir::Code::kAbs) {
      flags |= sass::Operand::kAbsolute;
    } else if (definition(id).code != ir::Code::kNegate) {
      break;
    } else if ((flags & sass::Operand::kAbsolute) == 0) {
      flags ^= sass::Operand::kNegate;
    }
  }
  const Location& source = locations_[id];
  if (type == Type::kF32) return modified(source.low, flags);
  const bool fits_immediate = source.low.is_zero() && source.high.is(OperandKind::kImmediate);
  return modified(fits_immediate ? source.high.components(0, 2) : flexible_pair(source), flags);
}

// Most of any kernel is FADD, FMUL and FFMA with operands that are already legal, and this is the fast path for them.
// For anything else it does nothing and gives false.
bool Selector::plain_single(const Operation& operation, Arg& result) {
  using enum ir::Code;
  const bool fused = operation.code == kFma;
  if (!fused && operation.code != kAdd && operation.code != kMultiply) return false;
  const auto& ids = operation.operands;
  const ir::Id last = fused ? ids[2] : ids[0];
  const auto modifies = [&](ir::Id id) { return definition(id).code == kNegate || definition(id).code == kAbs; };
  if (modifies(ids[0]) || modifies(ids[1]) || modifies(last)) return false;
  const Arg& a = locations_[ids[0]].low;
  const Arg& b = locations_[ids[1]].low;
  const Arg& c = locations_[last].low;
  const bool b_is_register = b.kind == OperandKind::kRegister;
  const bool c_is_register = c.kind == OperandKind::kRegister;
  const OperandKind other = b_is_register ? c.kind : b.kind;
  if (a.kind != OperandKind::kRegister || !(b_is_register || c_is_register) || other == OperandKind::kConstant)
    return false;

  result = fused ? compute(Opcode::kFFMA, {kRoundings[operation.mode]}, {a, b, c})
                 : compute(operation.code == kAdd ? Opcode::kFADD : Opcode::kFMUL, {}, {a, b});
  return true;
}

Arg Selector::single(const Operation& operation) {
  using enum ir::Code;
  const ir::Code code = operation.code;
  const auto source = [&](int index) __attribute__((always_inline)) {
    const ir::Id id = operation.operands[index];
    const bool modifies = definition(id).code == kNegate || definition(id).code == kAbs;
    return Arg::from_bits(modifies ? float_source(id, Type::kF32).bits() : locations_[id].low.bits());
  };
  Arg x = source(0);
  if (code == kFma) {
    const Sources in = commuted(x, source(1), source(2));
    return compute(Opcode::kFFMA, {kRoundings[operation.mode]}, {in.a, in.b, in.c});
  }
  const bool unary = code == kNegate || code == kAbs;
  if (unary) x = code == kNegate ? negated_float(x) : modified(x, sass::Operand::kAbsolute);
  const Arg y = unary ? -kZeroArg : source(1);
  const Sources in = commuted(x, code == kSubtract ? negated_float(y) : y);
  if (code < kMinimum) return compute(code == kMultiply ? Opcode::kFMUL : Opcode::kFADD, {}, {in.a, in.b});
  return compute(Opcode::kFMNMX, {Mod::kNan}, {in.a, in.b, code == kMinimum ? kTrueArg : !kTrueArg});
}

Location Selector::floating(const Operation& operation) {
  using enum ir::Code;
  const auto source = [&](int i) { return float_source(operation.operands[i], Type::kF64); };
  const auto result = [&](Opcode opcode, const MachineInstr::Mods& mods, Args sources) {
    return location_of(compute(opcode, mods, sources, is_wide(operation.type) ? 2 : 1));
  };
  const auto binary = [&](Opcode opcode, Arg x, Arg y) {
    const Sources in = commuted(x, y);
    return result(opcode, {}, {in.a, in.b});
  };
  switch (operation.code) {
    case kAdd:
      return binary(Opcode::kDADD, source(0), source(1));
    case kSubtract:
      return binary(Opcode::kDADD, source(0), negated_float(source(1)));
    case kMultiply:
      return binary(Opcode::kDMUL, source(0), source(1));
    case kNegate:
      return binary(Opcode::kDADD, negated_float(source(0)), -kZeroArg);
    case kAbs:
      return binary(Opcode::kDADD, modified(source(0), sass::Operand::kAbsolute), -kZeroArg);
    case kFma: {
      const Sources in = commuted(source(0), source(1), source(2));
      return result(Opcode::kDFMA, {kRoundings[operation.mode]}, {in.a, in.b, in.c});
    }
    case kApproximate:
      return result(Opcode::kMUFU, {kFunctions[operation.mode]}, {in_register(word(operation, 0))});
    case kPackHalves: {
      const Mod format = static_cast<Half>(operation.mode) == Half::kBF16 ? Mod::kBF16 : Mod::kNone;
      return result(Opcode::kF2FP, {format, Mod::kPackAB},
                    {in_register(word(operation, 1)), in_register(word(operation, 0))});
    }
    case kWidenF16: {
      Arg half = word(operation, 0).is_zero() ? materialise({}, 1) : in_register(word(operation, 0));
      half.select = operation.mode == 0 ? sass::Select::kH0H0 : sass::Select::kH1H1;
      return result(Opcode::kHADD2, {Mod::kF32}, {-kZeroArg, half});
    }
    default:
      WS_UNREACHABLE();
  }
}

Location Selector::convert(const Operation& operation) {
  const Type to = operation.type;
  const auto from = static_cast<Type>(operation.detail);
  const Arg source = is_wide(from) ? in_pair(location(operation, 0)) : in_register(word(operation, 0));
  const auto result = [&](Opcode opcode, const MachineInstr::Mods& mods) {
    return location_of(compute(opcode, mods, {source}, bits_of(to) / 32));
  };
  const Mod to_type = kToTypes[static_cast<int>(to)];
  const Mod from_type = kFromTypes[operation.detail];
  const Mod rounding = kRoundings[operation.mode];
  const bool narrow = !is_wide(to) && !is_wide(from);

  if (!is_float(to)) {
    return result(Opcode::kF2I,
                  {to_type, from_type, kIntegerRoundings[operation.mode], narrow ? Mod::kNTZ : Mod::kNone});
  }
  if (from == Type::kF32) return result(Opcode::kF2F, {Mod::kF64, Mod::kFromF32});
  if (from == Type::kF64) return result(Opcode::kF2F, {Mod::kF32, Mod::kFromF64, rounding});
  if (narrow && target_.has_i2fp && (rounding == Mod::kNone || rounding == Mod::kRZ)) {
    return result(Opcode::kI2FP, {Mod::kF32, is_signed(from) ? Mod::kFromS32 : Mod::kFromU32, rounding});
  }
  return result(Opcode::kI2F, {to_type, from_type, rounding});
}

}  // namespace warpsmith::codegen
