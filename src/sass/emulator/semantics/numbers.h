// How the instructions read and write numbers: bit fields, NVIDIA's floats, and the 16-bit formats.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "numeric/half.h"
#include "sass/emulator/semantics/meaning.h"

namespace warpsmith::emulator {

inline constexpr std::uint32_t kSignBit = 1U << 31;
inline constexpr std::uint32_t kHalfSignBit = 1U << 15;

// For a width up to 63.
constexpr std::uint64_t low_bits(int width) { return (std::uint64_t{1} << width) - 1; }

// For a width from 1 to 32.
constexpr std::int64_t field(std::uint32_t word, int shift, int width, bool is_signed) {
  const std::uint64_t on_top = std::uint64_t{word} >> shift << (64 - width);
  return is_signed ? static_cast<std::int64_t>(on_top) >> (64 - width)
                   : static_cast<std::int64_t>(on_top >> (64 - width));
}

struct IntegerType {
  int width = 32;
  bool is_signed = true;

  // For a width up to 32.
  std::int64_t clamp(std::int64_t value) const {
    const auto largest = static_cast<std::int64_t>(low_bits(is_signed ? width - 1 : width));
    return std::clamp(value, is_signed ? -largest - 1 : 0, largest);
  }
};

// The first bit of the byte or half that an operand selects.
constexpr int part_shift(const Operand& operand) {
  switch (operand.select) {
    case sass::Select::kB1:
      return 8;
    case sass::Select::kB2:
    case sass::Select::kH1:
    case sass::Select::kH1H1:
      return 16;
    case sass::Select::kB3:
      return 24;
    default:
      return 0;
  }
}

// A denormal becomes the zero of its sign.
constexpr std::uint32_t flushed(std::uint32_t bits) { return (bits & 0x7F80'0000) == 0 ? bits & kSignBit : bits; }

// Every f32 NaN that arithmetic gives has the same bits.
inline std::uint32_t canonical_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return static_cast<std::int32_t>(bits & ~kSignBit) > 0x7F80'0000 ? numeric::kF32Nan : bits;
}

inline bool flushes(const Issue& issue) { return issue.has(Mod::kFTZ) || issue.has(Mod::kFMZ); }

// A word of a source whose top bit is a sign, with its |x| and -x applied.
inline Words signed_words(const Issue& issue, int n, int word) {
  const std::uint32_t keep = issue.source(n).absolute() ? ~kSignBit : ~0U;
  const std::uint32_t flip = issue.source(n).negated() ? kSignBit : 0;
  return issue.read(issue.source(n), word, [&](std::uint32_t bits) { return (bits & keep) ^ flip; });
}

inline Lanes<float> floats(const Issue& issue, int n, int word = 0) {
  const Words bits = signed_words(issue, n, word);
  if (flushes(issue)) return each([&](int l) { return std::bit_cast<float>(flushed(bits[l])); });
  return each([&](int l) { return std::bit_cast<float>(bits[l]); });
}

// An immediate is the upper word.
Lanes<double> doubles(const Issue& issue, int n);

// .SAT: into [0, 1], with NaN and -0 as +0.
template <typename Float>
Float saturated(Float value) {
  return value > 1 ? 1 : value > 0 ? value : 0;
}

// As FMNMX: -0 is below +0, and a NaN loses to a number.
template <typename Float>
bool first_is_extreme(Float a, Float b, bool least) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
  return a == b ? std::signbit(a) == least : (a < b) == least;
}

// The minimum or maximum, as FMNMX and HMNMX2 qualify it.
float float_extreme(const Issue& issue, float a, float b, bool least);

struct HalfFormat {
  bool is_bf16 = false;

  float widen(std::uint32_t bits) const {
    const auto half = static_cast<std::uint16_t>(bits);
    return is_bf16 ? numeric::from_bf16(half) : numeric::from_f16(half);
  }
  std::uint32_t infinity() const { return is_bf16 ? 0x7F80 : 0x7C00; }
  std::uint32_t flush(std::uint32_t bits) const { return (bits & infinity()) == 0 ? bits & kHalfSignBit : bits; }

  // The rounding is kRM, kRP, kRZ, or kNone for the nearest.
  std::uint32_t narrow(double value, Mod rounding = Mod::kNone) const;
};

// The half of a source that starts at a bit, with its |x|, -x and .FTZ applied.
Lanes<float> half_source(const Issue& issue, int n, HalfFormat format, int shift);

// a + b, rounded to odd, so that narrowing it gives what rounding the true sum would.
double sum_for_narrowing(double a, double b);

inline Mod rounding_of(const Issue& issue) { return issue.which({Mod::kRM, Mod::kRP, Mod::kRZ}); }

// Runs a handler with this thread rounding as the instruction's kRM, kRP or kRZ says. The indirect call is what keeps
// the compiler from moving arithmetic across the change of mode.
void run_rounded(const Issue& issue, Handler body);

template <Handler Body>
void rounded(const Issue& issue) {
  static const Handler body = vectorised<Body>();
  const bool is_directed = issue.has(Mod::kRM) || issue.has(Mod::kRP) || issue.has(Mod::kRZ);
  return is_directed ? run_rounded(issue, body) : body(issue);
}

}  // namespace warpsmith::emulator
