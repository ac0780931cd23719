// The floats that have fewer exponent bits than f32, for conversions and for the tensor cores. All but `narrow` are
// free of branches, so that loops over them vectorise.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {

inline constexpr std::uint32_t kF32Infinity = 0x7F80'0000;

constexpr float as_float(std::uint32_t bits) { return std::bit_cast<float>(bits); }
constexpr std::uint32_t as_bits(float value) { return std::bit_cast<std::uint32_t>(value); }
constexpr float power_of_two(int exponent) { return as_float(static_cast<std::uint32_t>(exponent + 127) << 23); }

// Each function takes a number in the lowest bits of a word, and ignores the bits above it.
struct SmallFloat {
  int exponent_bits;
  int fraction_bits;
  int largest;  // A greater magnitude, where there is one, is infinite if it has no fraction and otherwise NaN.

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr std::uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }

  constexpr int magnitude(std::uint32_t bits) const { return static_cast<int>(bits & (sign() - 1)); }

  // A denormal has that of the least normal number.
  constexpr int biased_exponent(std::uint32_t bits) const { return std::max(magnitude(bits) >> fraction_bits, 1); }

  // Gives the bits of an f32.
  constexpr std::uint32_t widen(std::uint32_t bits) const {
    const int significand = magnitude(bits) - ((biased_exponent(bits) - 1) << fraction_bits);
    const float value = static_cast<float>(significand) * power_of_two(biased_exponent(bits) - bias() - fraction_bits);
    const std::uint32_t special = magnitude(bits) > largest ? kF32Infinity : 0;
    return as_bits(value) | special | (bits << (31 - exponent_bits - fraction_bits) & kSignBit);
  }

  // To the nearest, stopping at the largest finite value. A NaN sets every bit but the sign.
  std::uint32_t narrow(float value) const {
    if (std::isnan(value)) return sign() - 1;
    const float size = std::min(std::abs(value), as_float(widen(largest)));
    const int exponent = size == 0 ? 1 : std::max(1, std::ilogb(size) + bias());
    const float significand = std::nearbyint(std::ldexp(size, bias() + fraction_bits - exponent));
    const std::uint32_t bits = ((exponent - 1) << fraction_bits) + static_cast<std::uint32_t>(significand);
    return std::signbit(value) ? bits | sign() : bits;
  }
};

inline constexpr SmallFloat kHalfFloat{5, 10, 0x7BFF};
inline constexpr SmallFloat kE5M2Float{5, 2, 0x7B};
inline constexpr SmallFloat kE4M3Float{4, 3, 0x7E};
inline constexpr SmallFloat kE3M2Float{3, 2, 0x1F};
inline constexpr SmallFloat kE2M3Float{2, 3, 0x1F};
inline constexpr SmallFloat kE2M1Float{2, 1, 0x7};

// E8 is a power of two with no sign and no zero, or NaN. This follows the host code of NVIDIA's cuda_fp8.hpp.
inline constexpr std::uint32_t kE8Nan = 0xFF;

inline double e8_value(std::uint32_t bits) {
  const auto exponent = static_cast<int>(bits & 0xFF);
  return exponent == kE8Nan ? NAN : std::ldexp(1.0, exponent - 127);
}

// To the nearest f16, as an f32. Adding a large number drops the bits that f16 lacks.
inline std::uint32_t rounded_to_half(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & ~kSignBit;
  const float large = power_of_two(std::max(static_cast<int>(magnitude >> 23) - 127, -14) + 13);
  const std::uint32_t rounded = as_bits(as_float(magnitude) + large - large);
  return (rounded >= as_bits(0x1p16F) ? kF32Infinity : rounded) | (bits & kSignBit);
}

// Of an f32 that f16 can hold. The last place of 0.5 is that of an f16 denormal.
inline std::uint32_t half_bits(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & ~kSignBit;
  const std::uint32_t denormal = as_bits(as_float(std::min(magnitude, as_bits(0x1p-14F))) + 0.5F) - as_bits(0.5F);
  const std::uint32_t above = (std::clamp(magnitude, as_bits(0x1p-14F), as_bits(0x1p16F)) - as_bits(0x1p-14F)) >> 13;
  return (denormal + above) | (bits >> 16 & kHalfSignBit) | (magnitude > kF32Infinity ? numeric::kHalfNan : 0);
}

}  // namespace warpsmith::emulator
