// Conversions between floats and integers of every width. Each rounds once.
#include <algorithm>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

// `first` is kU8 or kFromU8, which each head the list U8 S8 U16 S16 U32 S32 U64 S64.
IntegerType integer_type(const Issue& issue, Mod first) {
  for (int n = 0; n < 8; ++n) {
    if (issue.has(static_cast<Mod>(static_cast<int>(first) + n))) return {8 << (n / 2), n % 2 == 1};
  }
  return {};
}
static_assert(static_cast<int>(Mod::kS64) - static_cast<int>(Mod::kU8) == 7);
static_assert(static_cast<int>(Mod::kFromS64) - static_cast<int>(Mod::kFromU8) == 7);

// The type is kF16, kBF16, kF64, or else f32.
Lanes<double> float_source(const Issue& issue, Mod type) {
  if (type == Mod::kF64) return doubles(issue, 0);
  const Lanes<float> values = type == Mod::kF16 || type == Mod::kBF16
                                  ? half_source(issue, 0, {type == Mod::kBF16}, part_shift(issue.source(0)))
                                  : floats(issue, 0);
  return each([&](int l) { return double{values[l]}; });
}

Mod source_type(const Issue& issue) {
  if (issue.has(Mod::kFromF64)) return Mod::kF64;
  return issue.has(Mod::kFromF16) ? Mod::kF16 : issue.has(Mod::kFromBF16) ? Mod::kBF16 : Mod::kF32;
}

Mod result_type(const Issue& issue) { return issue.which({Mod::kF16, Mod::kBF16, Mod::kF64}); }

std::uint32_t half_nan_of(double nan) {
  const auto bits = std::bit_cast<std::uint64_t>(nan);
  return static_cast<std::uint32_t>((bits >> 48 & kHalfSignBit) | 0x7E00 | (bits >> 42 & 0x1FF));
}

// Between f32 and f64, and from f64 to f16, a NaN keeps its sign and the top of its payload.
void set_float_result(const Issue& issue, const Lanes<double>& values) {
  const Mod type = result_type(issue);
  if (type == Mod::kF64) return issue.set(values);
  if (type != Mod::kNone) {
    const HalfFormat format{type == Mod::kBF16};
    const bool keeps_half_nan = type == Mod::kF16 && issue.has(Mod::kFromF64);
    return issue.set(each([&](int l) {
      return keeps_half_nan && std::isnan(values[l]) ? half_nan_of(values[l])
                                                     : format.narrow(values[l], rounding_of(issue));
    }));
  }
  const bool keeps_nan = issue.has(Mod::kFromF64);
  issue.set(each([&](int l) {
    const auto value = static_cast<float>(values[l]);
    const std::uint32_t bits = keeps_nan ? std::bit_cast<std::uint32_t>(value) : canonical_bits(value);
    return issue.has(Mod::kFTZ) ? flushed(bits) : bits;
  }));
}

void f2f(const Issue& issue) { set_float_result(issue, float_source(issue, source_type(issue))); }

double rounded_to_integer(const Issue& issue, double value) {
  if (issue.has(Mod::kTRUNC)) return std::trunc(value);
  if (issue.has(Mod::kFLOOR)) return std::floor(value);
  return issue.has(Mod::kCEIL) ? std::ceil(value) : std::nearbyint(value);
}

void frnd(const Issue& issue) {
  const Lanes<double> values = float_source(issue, result_type(issue));
  set_float_result(issue, each([&](int l) { return rounded_to_integer(issue, values[l]); }));
}

// Saturates. As in PTX's cvt, a NaN gives zero only if neither type has 64 bits, and otherwise the top bit.
std::uint64_t to_integer(const Issue& issue, double value, const IntegerType& type) {
  const std::uint64_t top_bit = std::uint64_t{1} << (type.width - 1);
  if (std::isnan(value)) return type.width == 64 || issue.has(Mod::kFromF64) ? top_bit : 0;
  const double whole = rounded_to_integer(issue, value);
  const auto half_range = static_cast<double>(top_bit);
  if (!type.is_signed)
    return whole <= 0 ? 0 : whole >= 2 * half_range ? 2 * top_bit - 1 : static_cast<std::uint64_t>(whole);
  return whole >= half_range ? top_bit - 1 : whole <= -half_range ? -top_bit : static_cast<std::int64_t>(whole);
}

void f2i(const Issue& issue) {
  const IntegerType type = integer_type(issue, Mod::kU8);
  const Lanes<double> values = float_source(issue, source_type(issue));
  const Pairs results = each([&](int l) { return to_integer(issue, values[l], type); });
  if (type.width == 64) return issue.set(results);
  issue.set(each([&](int l) { return static_cast<std::uint32_t>(results[l]); }));
}

// I2FP too. The halves of an integer are exact doubles, so their sum is the one rounding.
void i2f(const Issue& issue) {
  const IntegerType type = integer_type(issue, Mod::kFromU8);
  if (type.width < 64) {
    const int shift = part_shift(issue.source(0));
    return set_float_result(issue, issue.read(issue.source(0), 0, [&](std::uint32_t word) {
      return static_cast<double>(field(word, shift, type.width, type.is_signed));
    }));
  }
  // An immediate is the high word, as it is of a double: ptxas uses one only for a multiple of 2^32.
  const bool immediate = issue.source(0).is(Kind::kImmediate);
  const Words low = immediate ? Words{} : issue.words(0, 0);
  const Words high = issue.words(0, immediate ? 0 : 1);
  const bool narrows = result_type(issue) != Mod::kF64;
  set_float_result(issue, each([&](int l) {
                     const std::int64_t upper = field(high[l], 0, 32, type.is_signed);
                     std::int64_t lower = low[l];
                     // Beyond 53 bits, one sticky bit stands for the lowest eleven.
                     if (narrows && std::abs(upper) >= 1 << 20 && (lower & 0x7FF) != 0)
                       lower = (lower & ~0x7FF) | 0x800;
                     return static_cast<double>(upper) * 0x1p32 + static_cast<double>(lower);
                   }));
}

void i2i(const Issue& issue) {
  const IntegerType type = integer_type(issue, Mod::kU8);
  issue.set(issue.read(issue.source(0), 0, [&](std::uint32_t word) {
    return static_cast<std::uint32_t>(type.clamp(static_cast<std::int32_t>(word)) & low_bits(type.width));
  }));
}

IntegerType packed_integer_type(const Issue& issue) {
  if (issue.has(Mod::kU2) || issue.has(Mod::kS2)) return {2, issue.has(Mod::kS2)};
  if (issue.has(Mod::kU4) || issue.has(Mod::kS4)) return {4, issue.has(Mod::kS4)};
  return integer_type(issue, Mod::kU8);
}

// I2IP and F2IP: c, shifted up to make room for a and then b.
void pack_integers(const Issue& issue) {
  const IntegerType type = packed_integer_type(issue);
  const auto converted = [&](int n) {
    const Lanes<float> values = floats(issue, n);
    const Words words = issue.words(n);
    return each([&](int l) {
      std::int64_t value = issue.has(Mod::kFromF32) ? static_cast<std::int64_t>(to_integer(issue, values[l], type))
                                                    : type.clamp(static_cast<std::int32_t>(words[l]));
      if (issue.has(Mod::kRELU)) value = std::max<std::int64_t>(value, 0);
      return value & low_bits(type.width);
    });
  };
  const Pairs a = converted(0);
  const Pairs b = converted(1);
  const Words c = issue.words(2);
  const int shift = part_shift(issue.source(2));
  issue.set(each([&](int l) {
    return static_cast<std::uint32_t>((std::uint64_t{c[l] >> shift} << type.width | a[l]) << type.width | b[l]);
  }));
}

}  // namespace

std::span<const Meaning> conversion_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  constexpr Modifiers kToFloat{Mod::kF16, Mod::kBF16, Mod::kF32, Mod::kF64, Mod::kFTZ};
  constexpr Modifiers kFromFloat{Mod::kFromF16, Mod::kFromBF16, Mod::kFromF32, Mod::kFromF64, Mod::kFTZ};
  constexpr Modifiers kToInteger{Mod::kU8, Mod::kS8, Mod::kU16, Mod::kS16, Mod::kU32, Mod::kS32, Mod::kU64, Mod::kS64};
  constexpr Modifiers kFromInteger{Mod::kFromU8,  Mod::kFromS8,  Mod::kFromU16, Mod::kFromS16,
                                   Mod::kFromU32, Mod::kFromS32, Mod::kFromU64, Mod::kFromS64};
  constexpr Modifiers kWhole{Mod::kFLOOR, Mod::kCEIL, Mod::kTRUNC, Mod::kNTZ};
  constexpr Modifiers kNarrow{Mod::kU8, Mod::kS8, Mod::kU16, Mod::kS16, Mod::kFromS32, Mod::kSAT};
  static const Meaning meanings[] = {
      {kF2F, kUF2F, rounded<f2f>, kToFloat | kFromFloat | kRoundings},
      {kFRND, kUFRND, frnd, kToFloat | kWhole},
      {kF2I, kUF2I, f2i, kToInteger | kFromFloat | kWhole},
      {kI2F, kUI2F, rounded<i2f>, kToFloat | kFromInteger | kRoundings},
      {kI2FP, kUI2FP, rounded<i2f>, kToFloat | kFromInteger | kRoundings},
      {kI2I, kUI2I, i2i, kNarrow},
      {kI2IP, kUI2IP, pack_integers, kNarrow | Modifiers{Mod::kU2, Mod::kS2, Mod::kU4, Mod::kS4}},
      {kF2IP, kUF2IP, pack_integers, kNarrow | kWhole | Modifiers{Mod::kFromF32, Mod::kRELU}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
