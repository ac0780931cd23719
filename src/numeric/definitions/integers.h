// Operations on the bits of integers, and their division and powers.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "numeric/primitives.h"
#include "numeric/properties.h"

namespace warpsmith::numeric {

// Flips every bit of an integer, or negates a bool.
struct Invert {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    return p.from_bits(p.xor_bits(p.bits(x), p.integer(~std::uint64_t{0})));
  }
};

// Also takes bools.
struct BitwiseAnd {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.from_bits(p.and_bits(p.bits(a), p.bits(b)));
  }
};

// Also takes bools.
struct BitwiseOr {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.from_bits(p.or_bits(p.bits(a), p.bits(b)));
  }
};

// Also takes bools.
struct BitwiseXor {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.from_bits(p.xor_bits(p.bits(a), p.bits(b)));
  }
};

// A count that is negative, or the width or more, gives 0.
struct ShiftLeft {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x, Value<P> count) {
    return p.shift_left_by(x, count);
  }
};

// A count that is negative, or the width or more, gives 0, or -1 for a negative x.
struct ShiftRight {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x, Value<P> count) {
    return p.shift_right_by(x, count);
  }
};

struct UnsignedShiftRight {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x, Value<P> count) {
    return p.unsigned_shift_right_by(x, count);
  }
};

// The upper half of the whole product, with the operands taken as unsigned.
struct MultiplyHigh {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{.cpu = 6, .gpu = 1};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    return p.multiply_high(a, b);
  }
};

// The quotient of the operands taken as unsigned, or 0 if `b` is 0.
struct UnsignedDivide {
  static constexpr TypeRule kTypes{Domain::kIntegers};
  static constexpr Cost kCost{.cpu = 24, .gpu = 20};
  static constexpr bool kBranches = true;
  template <Provider P>
  static Value<P> exact(P& p, Value<P> a, Value<P> b) {
    const auto zero = p.constant(0);
    const auto is_zero = p.equal(b, zero);
    return p.select(is_zero, zero, p.unsigned_divide(a, p.select(is_zero, p.constant(1), b)));
  }
};

// The i32 that a load gives after x has been stored as a Narrow.
template <typename Narrow>
struct Wrap {
  static constexpr TypeRule kTypes{.domain = Domain::kIntegers, .only = DType::kI32};
  static constexpr Cost kCost{};
  template <Provider P>
  static Value<P> exact(P& p, Value<P> x) {
    if constexpr (std::is_signed_v<Narrow>) {
      constexpr int kSpare = 32 - 8 * sizeof(Narrow);
      return p.shift_right_by(p.from_bits(p.shift_left(p.bits(x), kSpare)), p.constant(kSpare));
    } else {
      return BitwiseAnd::exact(p, x, p.constant(std::numeric_limits<Narrow>::max()));
    }
  }
};

struct WrapI8 : Wrap<std::int8_t> {};
struct WrapI16 : Wrap<std::int16_t> {};
struct WrapU8 : Wrap<std::uint8_t> {};
struct WrapU16 : Wrap<std::uint16_t> {};

// The forms that FloorDivide, Remainder and Pow take for integers.
namespace integers {

// A quotient that is to be negative is rounded up in magnitude. The least value over -1 wraps.
template <Provider P>
Value<P> floor_divide(P& p, Value<P> a, Value<P> b) {
  if constexpr (std::is_unsigned_v<typename P::Number>) return UnsignedDivide::exact(p, a, b);
  const auto zero = p.constant(0);
  const auto dividend = p.abs(a);
  const auto divisor = p.abs(b);
  const auto differ = p.less(BitwiseXor::exact(p, a, b), zero);
  const auto raised = p.add(dividend, p.subtract(divisor, p.constant(1)));
  const auto magnitude = UnsignedDivide::exact(p, p.select(differ, raised, dividend), divisor);
  return p.select(differ, p.negate(magnitude), magnitude);
}

template <Provider P>
Value<P> remainder(P& p, Value<P> a, Value<P> b) {
  const auto rest = p.subtract(a, p.multiply(floor_divide(p, a, b), b));
  return p.select(p.equal(b, p.constant(0)), b, rest);
}

// The values are the product so far, the base to the next power of two, and the bits of the exponent that are left.
struct SquareAndMultiply {
  template <typename P>
  static Mask<P> continues(P& p, const std::array<Value<P>, 3>& values) {
    return p.not_equal(values[2], p.constant(0));
  }

  template <typename P>
  static std::array<Value<P>, 3> step(P& p, const std::array<Value<P>, 3>& values) {
    const auto& [product, power, exponent] = values;
    const auto one = p.constant(1);
    const auto is_odd = p.equal(BitwiseAnd::exact(p, exponent, one), one);
    return {p.multiply(product, p.select(is_odd, power, one)), p.multiply(power, power),
            p.from_bits(p.shift_right(p.bits(exponent), 1))};
  }
};

// A negative power is truncated, so it is 0 unless x is 1 or -1. For those only the exponent's last bit matters.
template <Provider P>
Value<P> pow(P& p, Value<P> x, Value<P> y) {
  const auto zero = p.constant(0);
  const auto one = p.constant(1);
  const auto is_negative = p.less(y, zero);
  const auto exponent = p.select(is_negative, BitwiseAnd::exact(p, y, one), y);
  const auto power = p.template repeat<SquareAndMultiply>(std::array<Value<P>, 3>{one, x, exponent})[0];
  return p.select(is_negative, p.select(p.equal(p.abs(x), one), power, zero), power);
}

}  // namespace integers

}  // namespace warpsmith::numeric
