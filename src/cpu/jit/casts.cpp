#include "cpu/jit/casts.h"

namespace warpsmith::cpu::jit {
namespace {

Lanes zero_for_nans(Builder& b, const Lanes& x) {
  return b.apply(Opcode::kAnd, x, b.compare(Predicate::kOrdered, x, x));
}

// The low word of each lane becomes that of the whole number in it, which is below 2^51 in magnitude.
Lanes in_last_bits(Builder& b, const Lanes& whole) { return b.apply(Opcode::kAdd, whole, real(b, 0x1.8p52, whole)); }

// AVX2 has no cast between 64-bit integers and floats, so an integer is made in two halves. 2^63 wraps to the least.
Lanes truncated_by_halves(Builder& b, const Lanes& x) {
  const Lanes raised = b.apply(Opcode::kGreater, x, real(b, -0x1p63, x));
  const Lanes whole = b.apply(Opcode::kRound, b.apply(Opcode::kLesser, raised, real(b, 0x1p63, x)),
                              static_cast<int>(Direction::kToZero));
  const Lanes scaled = b.apply(Opcode::kMultiply, whole, real(b, 0x1p-32, x));
  const Lanes high = b.apply(Opcode::kRound, scaled, static_cast<int>(Direction::kDown));
  const Lanes low = b.apply(Opcode::kFma, high, real(b, -0x1p32, x), whole);
  const Lanes upper_word = b.apply(Opcode::kShiftLeft, in_last_bits(b, high), 32);
  return b.apply(Opcode::kOr, upper_word, with_bits(b, Opcode::kAnd, in_last_bits(b, low), kAllOnes >> 32));
}

// Clears the last bits, and sets the next one if any of them was set. A later rounding that drops at least two more
// bits then gives what one rounding of x would.
Lanes rounded_to_odd(Builder& b, const Lanes& x, int bits) {
  const std::uint64_t dropped = (std::uint64_t{1} << bits) - 1;
  const Lanes carried = with_bits(b, Opcode::kIntAdd, with_bits(b, Opcode::kAnd, x, dropped), dropped);
  return with_bits(b, Opcode::kAnd, b.apply(Opcode::kOr, x, carried), ~dropped);
}

}  // namespace

// What is too large becomes the least integer, whose complement is the greatest.
Lanes truncated(Builder& b, const Lanes& floats) {
  const Lanes too_large = b.compare(Predicate::kGreaterEqual, floats, real(b, floats.wide ? 0x1p63 : 0x1p31, floats));
  const Lanes wrapped =
      floats.wide && !b.vectors().are_avx512() ? truncated_by_halves(b, floats) : b.apply(Opcode::kTruncate, floats);
  const Lanes saturated = b.apply(Opcode::kXor, wrapped, too_large);
  return b.apply(Opcode::kAnd, saturated, b.compare(Predicate::kOrdered, floats, floats));
}

Lanes f64_to_i32(Builder& b, const Lanes& x) {
  const Lanes lowered = b.apply(Opcode::kLesser, zero_for_nans(b, x), real(b, 0x1p31 - 1, x));
  return b.merge(Opcode::kJoin, b.apply(Opcode::kDoubleToInt, lowered));
}

Lanes f64_to_f32(Builder& b, const Lanes& x) {
  if (const std::optional<Lanes> floats = b.before_split(Opcode::kFloatToDouble, x))
    return b.apply(Opcode::kCopy, *floats);
  return b.merge(Opcode::kJoin, b.apply(Opcode::kDoubleToFloat, x));
}

// The last bits of 2^52 + n are those of n, so AVX2 can move an integer in two halves. Only the last sum rounds.
Lanes i64_to_f64(Builder& b, const Lanes& x) {
  if (b.vectors().are_avx512()) return b.apply(Opcode::kIntToFloat, x);
  const Lanes low = b.apply(Opcode::kOr, with_bits(b, Opcode::kAnd, x, kAllOnes >> 32), real(b, 0x1p52, x));
  const Lanes high = b.apply(Opcode::kXor, high_words(b, x), real(b, 0x1p84 + 0x1p63, x));
  return b.apply(Opcode::kAdd, b.apply(Opcode::kSubtract, high, real(b, 0x1p84 + 0x1p63 + 0x1p52, x)), low);
}

// On AVX2 it goes by way of an f64, which holds it exactly if it is within 2^53 of zero or has lost its last 11 bits.
Lanes i64_to_f32(Builder& b, const Lanes& x) {
  if (b.vectors().are_avx512()) return b.merge(Opcode::kJoin, b.apply(Opcode::kLongToFloat, x));
  const Lanes beyond = b.apply(Opcode::kShiftRight, with_bits(b, Opcode::kIntAdd, x, std::uint64_t{1} << 53), 54);
  const Lanes is_exact = with_bits(b, Opcode::kIntEqual, beyond, 0);
  return f64_to_f32(b, i64_to_f64(b, b.apply(Opcode::kSelect, is_exact, x, rounded_to_odd(b, x, 11))));
}

// It keeps 13 significant bits, which are two more than an f16 has. An f32 holds those exactly down to 2^-137, where a
// bf16 is zero.
Lanes f64_for_halves(Builder& b, const Lanes& x) { return f64_to_f32(b, rounded_to_odd(b, x, 53 - 13)); }

}  // namespace warpsmith::cpu::jit
