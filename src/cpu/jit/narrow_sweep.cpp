#include "cpu/jit/narrow_sweep.h"

#include <algorithm>

#include "numeric/properties.h"
#include "numeric/reductions.h"
#include "numeric/types.h"

namespace warpsmith::cpu::jit {
namespace {

constexpr std::uint32_t kEvenBytes = 0x00FF'00FF;

Lanes every_half(Builder& b, std::uint32_t half, const Lanes& like) { return b.constant(half * 0x1'0001, like); }

Lanes even_bytes(Builder& b, const Lanes& x) { return b.apply(Opcode::kAnd, x, b.constant(kEvenBytes, x)); }
Lanes odd_bytes(Builder& b, const Lanes& x) { return b.apply(Opcode::kShiftHalvesRight, x, 8); }

// `even` has no bits in its odd bytes.
Lanes joined_bytes(Builder& b, const Lanes& even, const Lanes& odd) {
  return b.apply(Opcode::kOr, even, b.apply(Opcode::kShiftHalvesLeft, odd, 8));
}

Opcode extreme_opcode(bool is_greatest, bool has_no_sign) {
  if (has_no_sign) return is_greatest ? Opcode::kUnsignedMax : Opcode::kUnsignedMin;
  return is_greatest ? Opcode::kIntMax : Opcode::kIntMin;
}

// The step whose value a row repeats.
int unspread(const Schedule& schedule, int id) {
  while (schedule.steps[id].action == Action::kSpread) id = schedule.steps[id].inputs[0];
  return id;
}

}  // namespace

std::optional<NarrowSweep> NarrowSweep::of(const Schedule& schedule, const Sweep& sweep) {
  const auto moves_elements = [](const Stream& stream) {
    return stream.kind == StreamKind::kIn || stream.kind == StreamKind::kStore;
  };
  const auto first = std::ranges::find_if(sweep.streams, moves_elements);
  if (first == sweep.streams.end() || first->size > 2) return std::nullopt;
  NarrowSweep narrow{schedule, first->size};
  const auto fits = [&](const Stream& stream) {
    if (moves_elements(stream)) return stream.size == narrow.size_;
    return stream.kind != StreamKind::kOut && stream.kind != StreamKind::kRunSums;
  };
  if (!std::ranges::all_of(sweep.streams, fits)) return std::nullopt;

  for (const int id : sweep.steps) {
    const BlockStep& step = schedule.steps[id];
    if (is_float(step.type) || step.type == DType::kI64) return std::nullopt;
    const bool is_choice = step.action == Action::kMap && has_condition(step.op);
    const int bools = step.type == DType::kBool && step.action != Action::kWiden ? 3 : is_choice ? 1 : 0;
    for (const int input : std::span(step.inputs).first(bools)) {
      if (input < 0 || (narrow.extensions_.contains(input) && !narrow.masks_.contains(input))) continue;
      if (step.action != Action::kMap) return std::nullopt;
      narrow.masks_.insert(input);
      narrow.extensions_.emplace(input, Extension{true, true});
    }
    if (step.action == Action::kStore) continue;

    const std::optional<Extension> extension =
        step.action == Action::kWiden ? narrow.extension_of(id) : narrow.extension_of_result(step);
    if (!extension) return std::nullopt;
    if (step.action != Action::kReduce) narrow.extensions_.emplace(id, *extension);
  }
  return narrow;
}

std::optional<std::uint32_t> NarrowSweep::literal(int id) const {
  const BlockStep& step = schedule_->steps[unspread(*schedule_, id)];
  return step.action == Action::kConstant ? std::optional<std::uint32_t>{step.bits} : std::nullopt;
}

NarrowSweep::Extension NarrowSweep::extension_of(int id) const {
  if (const auto known = extensions_.find(id); known != extensions_.end()) return known->second;
  const DType with_sign = integer_type(size_, true);
  const DType without = integer_type(size_, false);
  if (const std::optional<std::uint32_t> bits = literal(id)) {
    const auto value = static_cast<std::int32_t>(*bits);
    return {value >= lowest_of(with_sign) && value < -lowest_of(with_sign), *bits <= highest_of(without)};
  }
  const BlockStep& step = schedule_->steps[unspread(*schedule_, id)];
  const auto gives = [&](DType type) {
    if (step.action == Action::kWiden) return step.type == type || step.type == DType::kBool;
    return step.action == Action::kMap && step.op == rounding_to(type);
  };
  return {gives(with_sign), gives(without)};
}

NarrowSweep::Extension NarrowSweep::shared_extension(const BlockStep& step) const {
  Extension shared{true, true};
  for (int i = 0; i < arity(step.op); ++i) shared = shared & extension_of(step.inputs[i]);
  return shared;
}

// Nothing if the operation has no narrow form here.
std::optional<NarrowSweep::Extension> NarrowSweep::extension_of_result(const BlockStep& step) const {
  constexpr Extension kEither{true, true};
  if (step.action == Action::kReduce) {
    const bool is_extreme = step.reduction == Reduction::kMax || step.reduction == Reduction::kMin;
    const Extension given = extension_of(step.inputs[0]);
    const bool adds_bytes = step.reduction == Reduction::kSum && size_ == 1 && given.by_zeros;
    return is_extreme || adds_bytes ? given.if_known() : std::nullopt;
  }
  if (step.op == rounding_to(integer_type(size_, true))) return Extension{.by_sign = true};
  if (step.op == rounding_to(integer_type(size_, false))) return Extension{.by_zeros = true};
  const Extension first = extension_of(step.inputs[0]);
  const Extension shared = shared_extension(step);
  const bool is_by_literal = arity(step.op) == 2 && literal(step.inputs[1]);
  switch (step.op) {
    case Op::kNegate:
    case Op::kInvert:
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kSquare:
    case Op::kMultiply:
      return Extension{};
    case Op::kAbs:
      return first.if_known() ? std::optional{Extension{.by_zeros = true}} : std::nullopt;
    case Op::kBitwiseAnd:
      return Extension{shared.by_sign, first.by_zeros || extension_of(step.inputs[1]).by_zeros};
    case Op::kBitwiseXor: {
      // Floor division flips a negative value by its own sign, which leaves none.
      const BlockStep& other = schedule_->steps[step.inputs[1]];
      const bool is_own_sign = other.action == Action::kMap && other.op == Op::kShiftRight &&
                               other.inputs[0] == step.inputs[0] && literal(other.inputs[1]) == 31U;
      return is_own_sign && first.by_sign ? kEither : shared;
    }
    case Op::kBitwiseOr:
    case Op::kWhere:
    case Op::kToI32:
    case Op::kNot:
    case Op::kAnd:
    case Op::kOr:
    case Op::kXor:
      return shared;
    case Op::kShiftLeft:
      return is_by_literal ? std::optional{Extension{}} : std::nullopt;
    case Op::kShiftRight:
      return is_by_literal ? first.if_known() : std::nullopt;
    case Op::kUnsignedShiftRight:
      return is_by_literal && first.by_zeros ? std::optional{first} : std::nullopt;
    case Op::kMultiplyHigh:
      return is_by_literal && first.by_zeros && (size_ == 2 || multiplier_of_bytes(step)) ? std::optional{first}
                                                                                          : std::nullopt;
    case Op::kMinimum:
    case Op::kMaximum:
    case Op::kClip:
      return shared.if_known();
    case Op::kLess:
    case Op::kLessEqual:
    case Op::kGreater:
    case Op::kGreaterEqual:
    case Op::kEqual:
    case Op::kNotEqual:
      return shared.if_known() ? std::optional{kEither} : std::nullopt;
    default:
      return std::nullopt;
  }
}

// A multiplier of 16 bits that gives every byte the same high product as the step's own does.
std::optional<std::uint32_t> NarrowSweep::multiplier_of_bytes(const BlockStep& step) const {
  const std::uint64_t whole = literal(step.inputs[1]).value();
  const auto half = static_cast<std::uint16_t>((whole >> 16) + 1);
  for (std::uint64_t byte = 0; byte <= 0xFF; ++byte) {
    if (byte * half >> 16 != byte * whole >> 32) return std::nullopt;
  }
  return half;
}

Lanes NarrowSweep::constant(Builder& b, std::uint64_t bits) const {
  return every_half(b, size_ == 1 ? (bits & 0xFF) * 0x101 : bits & 0xFFFF, shape());
}

// A value must not stay in memory, where a store may be about to write.
Lanes NarrowSweep::load(Builder& b, DType stored, Place first) const {
  const Lanes bits = b.in_memory(first, size_, b.vectors().bytes);
  return stored == DType::kBool ? apply(b, Opcode::kUnsignedMin, constant(b, 1), bits) : b.apply(Opcode::kCopy, bits);
}

Lanes NarrowSweep::map(Builder& b, const BlockStep& step, std::span<const Lanes, 3> operands) const {
  const auto operand = [&](int i) {
    return masks_.contains(step.inputs[i]) ? b.apply(Opcode::kAnd, operands[i], constant(b, 1)) : operands[i];
  };
  const Lanes x = operand(0), y = operand(1), z = operand(2);
  if (is_comparison(step.op)) return compared(b, step, x, y);
  const Opcode least = extreme_opcode(false, shared_extension(step).by_zeros);
  const Opcode greatest = extreme_opcode(true, shared_extension(step).by_zeros);
  // clang-format off
  switch (step.op) {
    case Op::kNegate:       return negated(b, x);
    case Op::kAbs:          return apply(b, greatest, x, greatest == Opcode::kIntMax ? negated(b, x) : x);
    case Op::kAdd:          return apply(b, Opcode::kIntAdd, x, y);
    case Op::kSubtract:     return apply(b, Opcode::kIntSubtract, x, y);
    case Op::kSquare:       return product(b, x, x);
    case Op::kMultiply:     return product(b, x, y);
    case Op::kMultiplyHigh: return high_product(b, step, x);
    case Op::kMinimum:      return apply(b, least, x, y);
    case Op::kMaximum:      return apply(b, greatest, x, y);
    case Op::kClip:         return apply(b, least, apply(b, greatest, x, y), z);
    case Op::kInvert:       return b.apply(Opcode::kXor, x, constant(b, 0xFFFF));
    case Op::kNot:          return b.apply(Opcode::kXor, x, constant(b, 1));
    case Op::kAnd:
    case Op::kBitwiseAnd:   return b.apply(Opcode::kAnd, x, y);
    case Op::kOr:
    case Op::kBitwiseOr:    return b.apply(Opcode::kOr, x, y);
    case Op::kXor:
    case Op::kBitwiseXor:   return b.apply(Opcode::kXor, x, y);
    case Op::kShiftLeft:
    case Op::kShiftRight:
    case Op::kUnsignedShiftRight: return shifted(b, step, x);
    case Op::kWhere:        return chosen(b, x, y, z);
    default:                return x;  // A wrap, or a cast of 0 or 1.
  }
  // clang-format on
}

Lanes NarrowSweep::identity(Builder& b, const BlockStep& step) const {
  const DType type = integer_type(size_, !extension_of(step.inputs[0]).by_zeros);
  return constant(b, numeric::identity(step.reduction, type).bits);
}

Lanes NarrowSweep::padded_past_the_row(Builder& b, const BlockStep& step, const Lanes& x) const {
  Lanes columns = shape();
  const int per_vector = b.vectors().bytes / size_;
  for (int part = 0; part < columns.count; ++part) {
    VectorBits numbers{};
    for (int i = 0; i < per_vector; ++i) numbers[i * size_ / 4] |= (part * per_vector + i) << (i * width() % 32);
    columns.parts[part] = b.constant(numbers, columns).parts[0];
  }
  const Lanes length = b.apply(Opcode::kBroadcast, b.resident(Routine::kTailLength, columns), size_);
  const Lanes left = apply(b, Opcode::kIntSubtract, apply(b, Opcode::kUnsignedMax, length, columns), columns);
  return chosen(b, apply(b, Opcode::kUnsignedMin, left, constant(b, 1)), x, identity(b, step));
}

// A total of bytes is in words. A stride of them is one vector, so only an accumulator is ever the first operand.
Lanes NarrowSweep::combined(Builder& b, const BlockStep& step, const Lanes& total, const Lanes& x) const {
  if (step.reduction == Reduction::kSum)
    return b.apply(Opcode::kIntAdd, total, b.apply(Opcode::kDistanceOfBytes, x, constant(b, 0).part(0)));
  return apply(b, extreme_opcode(step.reduction == Reduction::kMax, extension_of(step.inputs[0]).by_zeros), total, x);
}

// The extreme of each word's lanes gathers in its highest.
Lanes NarrowSweep::finished(Builder& b, const BlockStep& step, const Lanes& accumulator) const {
  if (step.reduction == Reduction::kSum) return accumulator;
  Lanes x = accumulator;
  for (int bits = 16; bits >= width(); bits /= 2) x = combined(b, step, x, b.apply(Opcode::kShiftLeft, x, bits));
  const Opcode shift = extension_of(step.inputs[0]).by_zeros ? Opcode::kShiftRightBy : Opcode::kSignedShiftRightBy;
  return b.apply(shift, x, b.constant(32 - width(), x));
}

Lanes NarrowSweep::negated(Builder& b, const Lanes& x) const {
  return apply(b, Opcode::kIntSubtract, constant(b, 0), x);
}

Lanes NarrowSweep::chosen(Builder& b, const Lanes& condition, const Lanes& yes, const Lanes& no) const {
  const Lanes mask = negated(b, condition);
  return b.apply(Opcode::kXor, no, b.apply(Opcode::kAnd, mask, b.apply(Opcode::kXor, yes, no)));
}

Lanes NarrowSweep::apply(Builder& b, Opcode opcode, const Lanes& x, const Lanes& y) const {
  return b.apply_narrow(opcode, size_, x, y);
}

// The processor multiplies and shifts nothing narrower than halves.
Lanes NarrowSweep::product(Builder& b, const Lanes& x, const Lanes& y) const {
  const Lanes halves = b.apply_narrow(Opcode::kIntMultiply, 2, x, y);
  if (size_ == 2) return halves;
  const Lanes even = even_bytes(b, halves);
  const Lanes odd_of_x = odd_bytes(b, x);
  return joined_bytes(b, even, b.apply_narrow(Opcode::kIntMultiply, 2, odd_of_x, odd_bytes(b, y)));
}

Lanes NarrowSweep::high_product(Builder& b, const BlockStep& step, const Lanes& x) const {
  const auto high = [&](const Lanes& halves, std::uint32_t factor) {
    return b.apply(Opcode::kHighProductOfHalves, halves, every_half(b, factor, x));
  };
  if (size_ == 1) {
    const std::uint32_t multiplier = multiplier_of_bytes(step).value();
    const Lanes even = high(even_bytes(b, x), multiplier);
    return joined_bytes(b, even, high(odd_bytes(b, x), multiplier));
  }
  // The two partial products overlap in the middle half, whose sum has carried if it is less than one of its terms.
  const std::uint32_t multiplier = literal(step.inputs[1]).value();
  const Lanes from_below = high(x, multiplier & 0xFFFF);
  const Lanes middle = apply(b, Opcode::kIntAdd, from_below, product(b, x, constant(b, multiplier >> 16)));
  const Lanes shortfall = apply(b, Opcode::kIntSubtract, apply(b, Opcode::kUnsignedMax, middle, from_below), middle);
  const Lanes carry = apply(b, Opcode::kUnsignedMin, shortfall, constant(b, 1));
  return apply(b, Opcode::kIntAdd, high(x, multiplier >> 16), carry);
}

Lanes NarrowSweep::shifted(Builder& b, const BlockStep& step, const Lanes& x) const {
  const bool is_left = step.op == Op::kShiftLeft;
  const bool has_sign = !is_left && !extension_of(step.inputs[0]).by_zeros;
  const auto count =
      static_cast<int>(std::min<std::uint32_t>(literal(step.inputs[1]).value(), width() - (has_sign ? 1 : 0)));
  if (has_sign && size_ == 2) return b.apply(Opcode::kShiftSignedHalvesRight, x, count);
  const Lanes halves = b.apply(is_left ? Opcode::kShiftHalvesLeft : Opcode::kShiftHalvesRight, x, count);
  if (size_ == 2) return halves;
  const Lanes bytes = b.apply(Opcode::kAnd, halves, constant(b, is_left ? 0xFF << count : 0xFF >> count));
  if (!has_sign) return bytes;
  const Lanes sign = constant(b, 0x80 >> count);
  return apply(b, Opcode::kIntSubtract, b.apply(Opcode::kXor, bytes, sign), sign);
}

// x < y where the greater of the two is not x.
Lanes NarrowSweep::compared(Builder& b, const BlockStep& step, const Lanes& x, const Lanes& y) const {
  const Op op = step.op;
  const Opcode greatest = extreme_opcode(true, shared_extension(step).by_zeros);
  const Lanes difference =
      op == Op::kEqual || op == Op::kNotEqual
          ? b.apply(Opcode::kXor, x, y)
          : b.apply(Opcode::kXor, apply(b, greatest, x, y), op == Op::kLess || op == Op::kGreaterEqual ? x : y);
  const Lanes differs = apply(b, Opcode::kUnsignedMin, difference, constant(b, 1));
  const bool allows_equal = op == Op::kEqual || op == Op::kLessEqual || op == Op::kGreaterEqual;
  return allows_equal ? b.apply(Opcode::kXor, differs, constant(b, 1)) : differs;
}

}  // namespace warpsmith::cpu::jit
