// Conversions to and from the two 16-bit formats, which are held as their bits.
//
// Narrowing rounds once, to nearest even, keeps denormals and gives kHalfNan for any NaN. Widening is exact.
// Only integers are used, so the processor's float mode makes no difference.
#pragma once

#include <bit>
#include <cstdint>

namespace warpsmith::numeric {

// The canonical NaNs, which are what a computed NaN is stored as.
inline constexpr std::uint16_t kHalfNan = 0x7FFF;
inline constexpr std::uint32_t kF32Nan = 0x7FFF'FFFF;
inline constexpr std::uint64_t kF64Nan = 0x7FF8'0000'0000'0000;

namespace detail {

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr std::uint64_t sign() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr std::uint64_t infinity() const { return sign() - (std::uint64_t{1} << fraction_bits); }
};

inline constexpr FloatFormat kBF16Format{8, 7};
inline constexpr FloatFormat kF16Format{5, 10};
inline constexpr FloatFormat kF32Format{8, 23};
inline constexpr FloatFormat kF64Format{11, 52};

constexpr std::uint16_t narrow(std::uint64_t bits, FloatFormat from, FloatFormat to) {
  const std::uint64_t magnitude = bits & (from.sign() - 1);
  if (magnitude > from.infinity()) return kHalfNan;
  const std::uint64_t sign = (bits & from.sign()) != 0 ? to.sign() : 0;

  // A denormal has the exponent of the smallest normal number, and no leading one.
  const int field = static_cast<int>(magnitude >> from.fraction_bits);
  const int from_exponent = field == 0 ? 1 : field;
  const std::uint64_t significand = magnitude - (static_cast<std::uint64_t>(from_exponent - 1) << from.fraction_bits);
  const int exponent = from_exponent - from.bias() + to.bias();
  const int dropped = from.fraction_bits - to.fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > from.fraction_bits + 1) return sign;

  const std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
  const std::uint64_t rounded = (significand + below_half + (significand >> dropped & 1)) >> dropped;
  // The leading one, and any carry from rounding, add to the exponent.
  const std::uint64_t result =
      rounded + (static_cast<std::uint64_t>(exponent < 1 ? 0 : exponent - 1) << to.fraction_bits);
  return sign | (result < to.infinity() ? result : to.infinity());
}

}  // namespace detail

constexpr std::uint16_t to_bf16(float value) {
  return detail::narrow(std::bit_cast<std::uint32_t>(value), detail::kF32Format, detail::kBF16Format);
}

constexpr std::uint16_t to_bf16(double value) {
  return detail::narrow(std::bit_cast<std::uint64_t>(value), detail::kF64Format, detail::kBF16Format);
}

constexpr std::uint16_t to_f16(float value) {
  return detail::narrow(std::bit_cast<std::uint32_t>(value), detail::kF32Format, detail::kF16Format);
}

constexpr std::uint16_t to_f16(double value) {
  return detail::narrow(std::bit_cast<std::uint64_t>(value), detail::kF64Format, detail::kF16Format);
}

constexpr float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

constexpr float from_f16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7FFFU;
  if (magnitude == 0) return std::bit_cast<float>(sign);
  if (magnitude >= 0x7C00) return std::bit_cast<float>(sign | 0x7F80'0000 | magnitude << 13);
  const int shift = magnitude < 0x400 ? std::countl_zero(magnitude) - 21 : 0;  // Normalises a denormal.
  return std::bit_cast<float>(sign | ((magnitude << (13 + shift)) + ((127 - 15 - shift) << 23)));
}

}  // namespace warpsmith::numeric
