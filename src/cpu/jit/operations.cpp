#include "cpu/jit/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/fail.h"
#include "cpu/jit/casts.h"
#include "cpu/routines.h"
#include "cpu/sweeps.h"
#include "numeric/definitions.h"
#include "numeric/half.h"
#include "numeric/scalar.h"

namespace warpsmith::cpu::jit {
namespace {

constexpr std::uint32_t kHighHalves = 0xFFFF'0000;

std::uint64_t sign_bit_of(const Lanes& x) { return std::uint64_t{1} << (x.wide ? 63 : 31); }

// NaN if it is not known.
double known_real(const Lanes& x) {
  if (!x.literal) return std::nan("");
  return x.wide ? std::bit_cast<double>(*x.literal) : std::bit_cast<float>(static_cast<std::uint32_t>(*x.literal));
}

// Whether it is known to be 2, 4, 8 or the like, and so has an exact reciprocal.
bool is_power_of_two(const Lanes& x) {
  int exponent = 0;
  return std::frexp(known_real(x), &exponent) == 0.5 && exponent > 0 && exponent < 100;
}

Lanes fitting_bf16(Lanes x, bool fits = true) {
  x.fits_bf16 = fits;
  return x;
}

// Packing leaves each block with a share of each of its `sources`. This brings each source's shares together.
Lanes in_column_order(Builder& b, const Lanes& packed, int sources) {
  constexpr int kBlockWords = kBlockBytes / 4;
  const int share = kBlockWords / sources;
  const int per_source = b.vectors().lanes() / sources;
  VectorBits order{};
  for (int word = 0; word < b.vectors().lanes(); ++word) {
    order[word] = word % per_source / share * kBlockWords + word / per_source * share + word % share;
  }
  return b.apply(Opcode::kPermute, b.constant(order, packed), packed);
}

// Words that are small enough, as elements of one or two bytes.
Lanes packed_to(Builder& b, int size, const Lanes& x) {
  const Lanes halves = b.merge(Opcode::kPackWords, x);
  return in_column_order(b, size == 2 ? halves : b.merge(Opcode::kPackHalves, halves), 4 / size);
}

Lanes low_words(Builder& b, const Lanes& x) { return in_column_order(b, b.merge(Opcode::kLowWords, x), 2); }

// `rounded`, with the canonical NaN wherever x is a NaN.
Lanes keeping_nans(Builder& b, const Lanes& x, const Lanes& rounded) {
  const Lanes is_nan = b.compare(Predicate::kUnordered, x, x);
  return b.apply(Opcode::kSelect, is_nan, b.constant(x.wide ? numeric::kF64Nan : numeric::kF32Nan, x), rounded);
}

Lanes with_canonical_nans(Builder& b, const Lanes& x) {
  if (!b.vectors().are_avx512()) return keeping_nans(b, x, x);
  // From the lowest digit: NaNs of both kinds give the first operand, and every other class gives x.
  constexpr std::uint64_t kResponses = 0x1111'1100;
  return b.apply(Opcode::kFixUp, b.constant(x.wide ? numeric::kF64Nan : numeric::kF32Nan, x), x,
                 b.constant(kResponses, x));
}

// The nearest bf16 is the high half of each word.
Lanes raised_to_bf16(Builder& b, const Lanes& x) {
  if (x.fits_bf16) return with_canonical_nans(b, x);
  const Lanes odd = with_bits(b, Opcode::kAnd, b.apply(Opcode::kShiftRight, x, 16), 1);
  const Lanes below_half = with_bits(b, Opcode::kIntAdd, odd, 0x7FFF);
  return keeping_nans(b, x, b.apply(Opcode::kIntAdd, below_half, x));
}

// kLesser and kGreater give their second operand for a NaN or a pair of zeros, so a known operand goes first.
Lanes float_extreme(Builder& b, Opcode pick, const Lanes& x, const Lanes& y) {
  if (y.literal && !x.literal) return float_extreme(b, pick, y, x);
  if (std::fabs(known_real(x)) > 0) return b.apply(pick, x, y);
  if (x.literal == 0 && pick == Opcode::kGreater)
    return b.apply(Opcode::kAdd, b.apply(pick, x, y), x);  // -0 + +0 is +0.
  const Lanes one = b.apply(pick, x, y);
  const Lanes other = b.apply(pick, y, x);
  if (pick == Opcode::kLesser) return b.apply(Opcode::kOr, one, other);
  const Lanes both = b.apply(Opcode::kAnd, one, other);
  return b.apply(Opcode::kOr, both, b.compare(Predicate::kUnordered, x, y));
}

Lanes integer_product(Builder& b, const Lanes& x, const Lanes& y) {
  if (!x.wide) return b.apply(Opcode::kIntMultiply, x, y);
  const Lanes one = b.apply(Opcode::kIntMultiply, high_words(b, x), y);
  const Lanes other = b.apply(Opcode::kIntMultiply, high_words(b, y), x);
  const Lanes high = b.apply(Opcode::kShiftLeft, b.apply(Opcode::kIntAdd, one, other), 32);
  return b.apply(Opcode::kIntAdd, high, b.apply(Opcode::kIntMultiply, x, y));
}

// Each two neighbouring lanes as one wide lane.
Lanes paired(Lanes x) {
  x.wide = true;
  if (x.literal) *x.literal |= *x.literal << 32;
  return x;
}

Lanes high_product_of_words(Builder& b, const Lanes& x, const Lanes& y) {
  const Lanes even = high_words(b, b.apply(Opcode::kIntMultiply, paired(x), paired(y)));
  const Lanes of_x = high_words(b, paired(x));
  const Lanes odd = b.apply(Opcode::kIntMultiply, of_x, high_words(b, paired(y)));
  Lanes joined = b.apply(Opcode::kOr, even, with_bits(b, Opcode::kAnd, odd, kAllOnes << 32));
  joined.wide = false;
  return joined;
}

Lanes high_product_of_wide_lanes(Builder& b, const Lanes& x, const Lanes& y) {
  const auto product_plus = [&](const Lanes& one, const Lanes& other, const Lanes& carry) {
    return b.apply(Opcode::kIntAdd, b.apply(Opcode::kIntMultiply, one, other), carry);
  };
  const Lanes of_x = high_words(b, x);
  const Lanes of_y = high_words(b, y);
  const Lanes first = product_plus(of_x, y, high_words(b, b.apply(Opcode::kIntMultiply, x, y)));
  const Lanes carry = high_words(b, product_plus(x, of_y, with_bits(b, Opcode::kAnd, first, kAllOnes >> 32)));
  return product_plus(of_x, of_y, b.apply(Opcode::kIntAdd, carry, high_words(b, first)));
}

// Of wide lanes below 2^52. An f64 holds one exactly, as the low bits of 2^52 plus it, and is too fine to round a
// quotient up to a whole number.
Lanes small_quotient(Builder& b, const Lanes& x, const Lanes& y) {
  const Lanes unit = real(b, 0x1p52, x);
  const Lanes dividend = b.apply(Opcode::kSubtract, b.apply(Opcode::kOr, x, unit), unit);
  const Lanes divisor = b.apply(Opcode::kSubtract, b.apply(Opcode::kOr, y, unit), unit);
  const Lanes whole =
      b.apply(Opcode::kRound, b.apply(Opcode::kDivide, dividend, divisor), static_cast<int>(Direction::kDown));
  return b.apply(Opcode::kXor, b.apply(Opcode::kAdd, whole, unit), unit);
}

Lanes quotient_of_words(Builder& b, const Lanes& x, const Lanes& y) {
  const Lanes even_of_x = with_bits(b, Opcode::kAnd, paired(x), kAllOnes >> 32);
  const Lanes even = small_quotient(b, even_of_x, with_bits(b, Opcode::kAnd, paired(y), kAllOnes >> 32));
  const Lanes odd_of_x = high_words(b, paired(x));
  const Lanes odd = small_quotient(b, odd_of_x, high_words(b, paired(y)));
  Lanes joined = b.apply(Opcode::kOr, even, b.apply(Opcode::kShiftLeft, odd, 32));
  joined.wide = false;
  return joined;
}

// A mask is as wide as the values that it was made from, or is to choose between.
template <typename T>
class LanesProvider {
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;
  static constexpr bool kIsWide = sizeof(T) == 8;

 public:
  using Number = T;
  using Value = Lanes;
  using Mask = Lanes;
  using Bits = Lanes;

  explicit LanesProvider(Builder& b) : b_{b} {}

  Lanes select(const Lanes& mask, const Lanes& yes, const Lanes& no) const {
    return fitting_bf16(b_.apply(Opcode::kSelect, mask, yes, no), yes.fits_bf16 && no.fits_bf16);
  }

  template <typename To>
  Lanes convert(const Lanes& x) const {
    if constexpr (std::is_same_v<T, To>) {
      return x;
    } else if constexpr (std::is_same_v<T, bool>) {
      const Lanes mask = mask_for(b_, x, lanes_of_size(sizeof(To)));
      return with_bits(b_, Opcode::kAnd, mask, Scalar::of(To{1}).bits);
    } else if constexpr (kIsFloat && std::is_integral_v<To>) {
      if constexpr (sizeof(To) == 8) return truncated(b_, convert<double>(x));
      return kIsWide ? f64_to_i32(b_, x) : truncated(b_, x);
    } else if constexpr (!kIsWide && sizeof(To) == 4) {
      return b_.apply(Opcode::kIntToFloat, x);
    } else if constexpr (kIsWide && !kIsFloat && std::is_floating_point_v<To>) {
      return sizeof(To) == 4 ? i64_to_f32(b_, x) : i64_to_f64(b_, x);
    } else if constexpr (!kIsWide) {
      return b_.split(kIsFloat                       ? Opcode::kFloatToDouble
                      : std::is_floating_point_v<To> ? Opcode::kIntToDouble
                                                     : Opcode::kSignExtend,
                      x);
    } else {
      static_assert(sizeof(To) == 4 && kIsFloat == std::is_floating_point_v<To>);
      return kIsFloat ? f64_to_f32(b_, x) : low_words(b_, x);
    }
  }

  Lanes logical_not(const Lanes& x) const { return with_bits(b_, Opcode::kXor, x, kAllOnes); }
  Lanes logical_and(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kAnd, x, y); }
  Lanes logical_or(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kOr, x, y); }

  Lanes constant(T value) const { return integer(Scalar::of(value).bits); }
  Lanes negate(const Lanes& x) const {
    return kIsFloat ? fitting_bf16(with_bits(b_, Opcode::kXor, x, sign_bit_of(x)), x.fits_bf16)
                    : subtract(b_.constant(0, x), x);
  }
  Lanes abs(const Lanes& x) const {
    return kIsFloat ? fitting_bf16(with_bits(b_, Opcode::kAnd, x, sign_bit_of(x) - 1), x.fits_bf16)
                    : maximum(x, negate(x));
  }
  Lanes add(const Lanes& x, const Lanes& y) const { return b_.apply(kIsFloat ? Opcode::kAdd : Opcode::kIntAdd, x, y); }
  Lanes subtract(const Lanes& x, const Lanes& y) const {
    return b_.apply(kIsFloat ? Opcode::kSubtract : Opcode::kIntSubtract, x, y);
  }
  Lanes multiply(const Lanes& x, const Lanes& y) const {
    if (!kIsFloat) return integer_product(b_, x, y);
    const bool fits = x.fits_bf16 && y.fits_bf16 && (is_power_of_two(x) || is_power_of_two(y));
    return fitting_bf16(b_.apply(Opcode::kMultiply, x, y), fits);
  }
  Lanes minimum(const Lanes& x, const Lanes& y) const {
    if (kIsFloat) return fitting_bf16(float_extreme(b_, Opcode::kLesser, x, y), x.fits_bf16 && y.fits_bf16);
    return has_every_form() ? b_.apply(Opcode::kIntMin, x, y) : select(greater(x, y), y, x);
  }
  Lanes maximum(const Lanes& x, const Lanes& y) const {
    if (kIsFloat) return fitting_bf16(float_extreme(b_, Opcode::kGreater, x, y), x.fits_bf16 && y.fits_bf16);
    return has_every_form() ? b_.apply(Opcode::kIntMax, x, y) : select(greater(x, y), x, y);
  }
  Lanes less(const Lanes& x, const Lanes& y) const {
    return kIsFloat ? b_.compare(Predicate::kLess, x, y) : b_.apply(Opcode::kIntGreater, y, x);
  }
  Lanes less_equal(const Lanes& x, const Lanes& y) const {
    return kIsFloat ? b_.compare(Predicate::kLessEqual, x, y) : logical_not(greater(x, y));
  }
  Lanes greater(const Lanes& x, const Lanes& y) const {
    return kIsFloat ? b_.compare(Predicate::kGreater, x, y) : b_.apply(Opcode::kIntGreater, x, y);
  }
  Lanes greater_equal(const Lanes& x, const Lanes& y) const {
    return kIsFloat ? b_.compare(Predicate::kGreaterEqual, x, y) : logical_not(less(x, y));
  }
  Lanes equal(const Lanes& x, const Lanes& y) const {
    return kIsFloat ? b_.compare(Predicate::kEqual, x, y) : b_.apply(Opcode::kIntEqual, x, y);
  }
  Lanes not_equal(const Lanes& x, const Lanes& y) const {
    return kIsFloat ? b_.compare(Predicate::kNotEqual, x, y) : logical_not(equal(x, y));
  }

  Lanes fma(const Lanes& x, const Lanes& y, const Lanes& z) const { return b_.apply(Opcode::kFma, x, y, z); }
  Lanes divide(const Lanes& x, const Lanes& y) const {
    return is_power_of_two(y) ? b_.apply(Opcode::kMultiply, x, real(b_, 1 / known_real(y), x))
                              : b_.apply(Opcode::kDivide, x, y);
  }
  Lanes sqrt(const Lanes& x) const { return b_.apply(Opcode::kSqrt, x); }
  Lanes divide_moderate(const Lanes& x, const Lanes& y) const { return divide(x, y); }
  Lanes at_least(const Lanes& x, const Lanes& lowest) const { return b_.apply(Opcode::kGreater, lowest, x); }
  Lanes at_most(const Lanes& x, const Lanes& highest) const { return b_.apply(Opcode::kLesser, highest, x); }
  Lanes round_to_bf16(const Lanes& x) const {
    if (kIsWide) return b_.split(Opcode::kFloatToDouble, LanesProvider<float>{b_}.round_to_bf16(f64_for_halves(b_, x)));
    return x.fits_bf16 ? x : fitting_bf16(with_bits(b_, Opcode::kAnd, raised_to_bf16(b_, x), kHighHalves));
  }
  Lanes round_to_f16(const Lanes& x) const {
    if (kIsWide) return b_.split(Opcode::kFloatToDouble, LanesProvider<float>{b_}.round_to_f16(f64_for_halves(b_, x)));
    return b_.apply(Opcode::kHalfToFloat, b_.apply(Opcode::kFloatToHalf, x));
  }

  Lanes shift_left_by(const Lanes& x, const Lanes& count) const { return b_.apply(Opcode::kShiftLeftBy, x, count); }
  Lanes unsigned_shift_right_by(const Lanes& x, const Lanes& count) const {
    return b_.apply(Opcode::kShiftRightBy, x, count);
  }
  Lanes shift_right_by(const Lanes& x, const Lanes& count) const {
    if (has_every_form()) return b_.apply(Opcode::kSignedShiftRightBy, x, count);
    const Lanes sign = less(x, constant(0));
    return count.literal == 63 ? sign : xor_bits(unsigned_shift_right_by(xor_bits(x, sign), count), sign);
  }
  Lanes multiply_high(const Lanes& x, const Lanes& y) const {
    return kIsWide ? high_product_of_wide_lanes(b_, x, y) : high_product_of_words(b_, x, y);
  }
  Lanes unsigned_divide(const Lanes& x, const Lanes& y) {
    if (!kIsWide) return quotient_of_words(b_, x, y);
    note_rare(shift_right(or_bits(x, y), 52));
    return small_quotient(b_, x, y);
  }

  template <typename Path, typename Values>
  Values select_rare(const Lanes& mask, const Lanes& /*x*/, const Values& usual) {
    note_rare(mask);
    return usual;
  }
  // A second turn is rare.
  template <typename Loop, typename Values, typename... Fixed>
  Values repeat(Values values, const Fixed&... fixed) {
    const Lanes continues = Loop::continues(*this, values, fixed...);
    const Values next = Loop::step(*this, values, fixed...);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = select(continues, next[i], values[i]);
    note_rare(Loop::continues(*this, values, fixed...));
    return values;
  }
  // One vector, which has a bit set if some result is not to be used. It has no part if that cannot happen.
  const Lanes& rare() const { return rare_; }

  template <typename To>
  static Lanes reinterpret(const Lanes& x) {
    return x;
  }
  static Lanes bits(const Lanes& x) { return x; }
  static Lanes from_bits(const Lanes& x) { return x; }
  Lanes integer(std::uint64_t value) const {
    return b_.constant(kIsWide ? value : static_cast<std::uint32_t>(value), lanes_of_size(sizeof(T)));
  }
  Lanes add_bits(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kIntAdd, x, y); }
  Lanes subtract_bits(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kIntSubtract, x, y); }
  Lanes and_bits(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kAnd, x, y); }
  Lanes or_bits(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kOr, x, y); }
  Lanes xor_bits(const Lanes& x, const Lanes& y) const { return b_.apply(Opcode::kXor, x, y); }
  Lanes shift_left(const Lanes& x, int count) const { return b_.apply(Opcode::kShiftLeft, x, count); }
  Lanes shift_right(const Lanes& x, int count) const { return b_.apply(Opcode::kShiftRight, x, count); }

  Lanes shortcut(numeric::Gate /*definition*/, const Lanes& x, const Lanes& other) const {
    const Lanes is_open = b_.compare(Predicate::kNotLessEqual, x, constant(0));
    return fitting_bf16(b_.apply(Opcode::kAnd, is_open, other), other.fits_bf16);
  }
  Lanes shortcut(numeric::Floor /*definition*/, const Lanes& x) const { return whole(x, Direction::kDown); }
  Lanes shortcut(numeric::Ceil /*definition*/, const Lanes& x) const { return whole(x, Direction::kUp); }
  Lanes shortcut(numeric::Round /*definition*/, const Lanes& x) const { return whole(x, Direction::kNearest); }
  Lanes shortcut(numeric::Trunc /*definition*/, const Lanes& x) const { return whole(x, Direction::kToZero); }
  // As signed integers, the negative floats are those up to -infinity.
  Lanes shortcut(numeric::Signbit /*definition*/, const Lanes& x) const {
    const std::uint64_t past_negatives = kIsFloat ? Scalar::of(-std::numeric_limits<T>::infinity()).bits + 1 : 0;
    return b_.apply(Opcode::kIntGreater, integer(past_negatives), x);
  }

  template <bool kIsDown>
  Lanes shortcut(numeric::elementary::Scale<kIsDown> step, const Lanes& value, const Lanes& rounded) const {
    if (!b_.vectors().are_avx512()) return step.exact(*this, value, rounded);
    return b_.apply(Opcode::kScale, value,
                    subtract(rounded, constant(numeric::elementary::kExponentRounder<LanesProvider>)));
  }
  std::array<Lanes, 2> shortcut(numeric::elementary::PartsOf step, const Lanes& x) const {
    if (!b_.vectors().are_avx512()) return step.exact(*this, x);
    const Lanes significand = b_.apply(Opcode::kSignificand, x);
    const Lanes is_lower = less(significand, constant(2 * numeric::elementary::Constants<T>::kSqrtHalf));
    const Lanes factor = select(is_lower, constant(1), constant(0.5));
    const Lanes k = subtract(b_.apply(Opcode::kExponent, x), b_.apply(Opcode::kExponent, factor));
    return {k, fma(significand, factor, constant(-1))};
  }
  Lanes shortcut(numeric::elementary::WithEndsOfLog step, const Lanes& logarithm, const Lanes& x) const {
    if (!b_.vectors().are_avx512()) return step.exact(*this, logarithm, x);
    // From the lowest digit: NaNs of both kinds give NaN, 0 gives -inf, 1 nothing new, -inf NaN, inf inf, and negative
    // numbers NaN.
    constexpr std::uint64_t kResponses = 0x0353'0422;
    return b_.apply(Opcode::kFixUp, logarithm, x, integer(kResponses));
  }

 private:
  // AVX2 lacks some instructions on wide integers.
  bool has_every_form() const { return !kIsWide || b_.vectors().are_avx512(); }

  void note_rare(const Lanes& bits) {
    for (int i = 0; i < bits.count; ++i) rare_ = rare_.count == 0 ? bits.part(i) : or_bits(rare_, bits.part(i));
  }

  Lanes whole(const Lanes& x, Direction direction) const {
    return kIsFloat ? b_.apply(Opcode::kRound, x, static_cast<int>(direction)) : x;
  }

  Builder& b_;
  Lanes rare_;
};

}  // namespace

Lanes mask_for(Builder& b, const Lanes& bools, const Lanes& like) {
  return like.wide ? b.split(Opcode::kSignExtend, bools) : bools;
}

Lanes operation(Builder& b, Op op, DType type, std::span<const Lanes, 3> operands, Map routine) {
  std::array given{operands[0], operands[1], operands[2]};
  if (has_condition(op)) given[0] = mask_for(b, given[0], given[1]);
  const auto on_operands = [&]<Op kOp, typename T, std::size_t... kIndex>(numeric::Instance<kOp, T, kIndex...>)->Lanes {
    if constexpr (has_no_straight_code(kOp, dtype_of<T>())) {
      WS_UNREACHABLE();
    } else {
      LanesProvider<T> provider{b};
      const Lanes usual = numeric::compute<kOp>(provider, given[kIndex]...);
      if (!numeric::Branches<numeric::Definition<kOp>> || provider.rare().count == 0) return usual;
      return b.unless_rare(usual, provider.rare(), routine, operands.first(sizeof...(kIndex)));
    }
  };
  const Lanes result = numeric::with_instance<Lanes>(op, type, on_operands);
  if (is_comparison(op)) return result.wide ? low_words(b, result) : result;
  // An operand that is handed back may lie where a store is about to write. One that fits bf16 never does.
  const bool is_operand = std::ranges::count(operands.first(arity(op)), result.parts, &Lanes::parts) > 0;
  return is_operand && !result.fits_bf16 ? b.apply(Opcode::kCopy, result) : result;
}

Lanes load_widened(Builder& b, DType stored, Place first) {
  const Lanes bits = b.in_memory(first, kVectorsPerStride, b.vectors().lanes() * size_of(stored));
  switch (encoding_of(stored)) {
    case Encoding::kNarrowSigned:
      return b.apply(size_of(stored) == 1 ? Opcode::kSignExtendBytes : Opcode::kSignExtendHalves, bits);
    case Encoding::kNarrowUnsigned:
      return b.apply(size_of(stored) == 1 ? Opcode::kExtendBytes : Opcode::kExtendHalves, bits);
    case Encoding::kBF16:
      return fitting_bf16(b.apply(Opcode::kShiftLeft, b.apply(Opcode::kExtendHalves, bits), 16));
    case Encoding::kF16:
      return b.apply(Opcode::kHalfToFloat, bits);
    case Encoding::kBool:
      return with_bits(b, Opcode::kIntGreater, b.apply(Opcode::kExtendBytes, bits), 0);
    case Encoding::kInteger:
    case Encoding::kFloat:
      break;
  }
  WS_UNREACHABLE();
}

Lanes load_ones(Builder& b, Place first) {
  const Lanes bytes = b.apply(Opcode::kExtendBytes, b.in_memory(first, kVectorsPerStride, b.vectors().lanes()));
  return with_bits(b, Opcode::kUnsignedMin, bytes, 1);
}

Lanes load_bf16_by_parity(Builder& b, Place first) {
  const Lanes pairs = b.in_memory(first, kVectorsPerStride / 2, b.vectors().bytes);
  const Lanes even = b.apply(Opcode::kShiftLeft, pairs, 16);
  return fitting_bf16(Lanes::alternate(even, with_bits(b, Opcode::kAnd, pairs, kHighHalves), false));
}

Lanes narrowed_to_bf16_by_parity(Builder& b, const Lanes& x) {
  const Lanes raised = raised_to_bf16(b, x);
  const Lanes even = b.apply(Opcode::kShiftRight, raised.every_other(0), 16);
  return b.apply(Opcode::kOr, even, with_bits(b, Opcode::kAnd, raised.every_other(1), kHighHalves));
}

Lanes narrowed(Builder& b, DType stored, const Lanes& x) {
  switch (encoding_of(stored)) {
    case Encoding::kNarrowSigned:
    case Encoding::kNarrowUnsigned:
      return packed_to(b, size_of(stored), with_bits(b, Opcode::kAnd, x, size_of(stored) == 1 ? 0xFF : 0xFFFF));
    case Encoding::kBF16:
      return packed_to(b, 2, b.apply(Opcode::kShiftRight, raised_to_bf16(b, x), 16));
    case Encoding::kF16:
      return b.merge(Opcode::kJoin, b.apply(Opcode::kFloatToHalf, with_canonical_nans(b, x)));
    case Encoding::kBool:
      return packed_to(b, 1, with_bits(b, Opcode::kAnd, x, 1));
    case Encoding::kFloat:
      return with_canonical_nans(b, x);
    case Encoding::kInteger:
      break;
  }
  return x;
}

}  // namespace warpsmith::cpu::jit
