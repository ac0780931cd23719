// Selection for floats and conversions. Nothing here flushes denormals or changes a rounding.
#include "core/fail.h"
#include "sass/codegen/selector.h"

namespace warpsmith::codegen {
namespace {

// By Rounding, Type and Approximation.
constexpr std::array kRoundings{Mod::kNone, Mod::kRM, Mod::kRP, Mod::kRZ};
constexpr std::array kIntegerRoundings{Mod::kNone, Mod::kFLOOR, Mod::kCEIL, Mod::kTRUNC};
constexpr std::array kToTypes{Mod::kNone, Mod::kNone, Mod::kNone, Mod::kU32, Mod::kF64, Mod::kS64, Mod::kU64};
constexpr std::array kFromTypes{Mod::kNone,    Mod::kNone,    Mod::kNone,   Mod::kFromU32,
                                Mod::kFromF64, Mod::kFromS64, Mod::kFromU64};
constexpr std::array kFunctions{Mod::kEX2,  Mod::kLG2,  Mod::kRCP,    Mod::kRSQ,
                                Mod::kSQRT, Mod::kTANH, Mod::kRCP64H, Mod::kRSQ64H};

constexpr std::uint32_t kSignBit = 0x8000'0000;

// An immediate has no modifiers, so they go into its bits. ptxas writes -0 as -RZ.
Arg modified(const Arg& source, int flags) {
  if (!source.is(OperandKind::kImmediate)) return source.with_flags(flags);
  Arg result = source;
  if ((flags & sass::Operand::kAbsolute) != 0) result.value &= ~kSignBit;
  if ((flags & sass::Operand::kNegate) != 0) result.value ^= kSignBit;
  return result.value == kSignBit ? -kZeroArg.lanes(0, source.width) : result;
}

Arg negated_float(const Arg& source) { return modified(source, source.flags ^ sass::Operand::kNegate); }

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
  const Place& source = places_[id];
  if (type == Type::kF32) return modified(source.low, flags);
  const bool fits_immediate = source.low.is_zero() && source.high.is(OperandKind::kImmediate);
  return modified(fits_immediate ? source.high.lanes(0, 2) : flexible_pair(source), flags);
}

Place Selector::floating(const Operation& operation) {
  using enum ir::Code;
  const bool wide = is_wide(operation.type);
  const auto source = [&](int i) { return float_source(operation.operands[i], wide ? Type::kF64 : Type::kF32); };
  const auto result = [&](Opcode opcode, const Step::Mods& mods, Args sources) {
    return place_of(compute(opcode, mods, sources, wide ? 2 : 1));
  };
  const auto binary = [&](Opcode opcode, const Arg& x, const Arg& y) {
    const Sources in = commuted(x, y);
    return result(opcode, {}, {in.a, in.b});
  };
  const Opcode addition = wide ? Opcode::kDADD : Opcode::kFADD;
  switch (operation.code) {
    case kAdd:
      return binary(addition, source(0), source(1));
    case kSubtract:
      return binary(addition, source(0), negated_float(source(1)));
    case kMultiply:
      return binary(wide ? Opcode::kDMUL : Opcode::kFMUL, source(0), source(1));
    case kNegate:
      return binary(addition, negated_float(source(0)), -kZeroArg);
    case kAbs:
      return binary(addition, modified(source(0), sass::Operand::kAbsolute), -kZeroArg);
    case kFma: {
      const Sources in = commuted(source(0), source(1), source(2));
      return result(wide ? Opcode::kDFMA : Opcode::kFFMA, {kRoundings[operation.mode]}, {in.a, in.b, in.c});
    }
    case kMinimum:
    case kMaximum: {
      const Sources in = commuted(source(0), source(1));
      return result(Opcode::kFMNMX, {Mod::kNan}, {in.a, in.b, operation.code == kMinimum ? kTrueArg : !kTrueArg});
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

Place Selector::convert(const Operation& operation) {
  const Type to = operation.type;
  const auto from = static_cast<Type>(operation.detail);
  const Arg source = is_wide(from) ? in_pair(place(operation, 0)) : in_register(word(operation, 0));
  const auto result = [&](Opcode opcode, const Step::Mods& mods) {
    return place_of(compute(opcode, mods, {source}, bits_of(to) / 32));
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
