// F2FP, which converts two floats at once: to and from the formats of 16 bits or fewer.
#include <algorithm>
#include <cmath>

#include "sass/emulator/semantics/numbers.h"
#include "sass/emulator/semantics/small_floats.h"

namespace warpsmith::emulator {
namespace {

// Of the result or of the source, whichever is small.
SmallFloat small_format(const Issue& issue) {
  if (issue.has(Mod::kE5M2) || issue.has(Mod::kFromE5M2)) return kE5M2Float;
  if (issue.has(Mod::kE3M2) || issue.has(Mod::kFromE3M2)) return kE3M2Float;
  if (issue.has(Mod::kE2M3) || issue.has(Mod::kFromE2M3)) return kE2M3Float;
  if (issue.has(Mod::kE2M1) || issue.has(Mod::kFromE2M1)) return kE2M1Float;
  return kE4M3Float;
}

// A float of six bits takes a whole byte.
int stride_of(const SmallFloat& format) { return format.sign() == kE2M1Float.sign() ? 4 : 8; }

// To E8, as the host code of NVIDIA's cuda_fp8.hpp does.
std::uint32_t to_exponent(const Issue& issue, float value) {
  if (std::isnan(value)) return kE8Nan;
  std::uint32_t exponent = std::bit_cast<std::uint32_t>(std::abs(value)) >> 23;
  if (issue.has(Mod::kRP) && std::abs(value) > e8_value(exponent)) ++exponent;
  return issue.has(Mod::kSATFINITE) ? std::min(exponent, kE8Nan - 1) : exponent;
}

template <typename Float>
Lanes<Float> rectified(const Issue& issue, const Lanes<Float>& values) {
  return issue.has(Mod::kRELU) ? each([&](int l) { return values[l] <= 0 ? 0 : values[l]; }) : values;
}

template <typename Float>
Words narrowed_to_halves(const Issue& issue, const Lanes<Float>& values) {
  const HalfFormat format{issue.has(Mod::kBF16)};
  const Mod rounding = rounding_of(issue);
  const bool stays_finite = issue.has(Mod::kSATFINITE);
  const Lanes<Float> kept = rectified(issue, values);
  return each([&](int l) {
    const std::uint32_t bits = format.narrow(kept[l], rounding);
    return stays_finite && (bits & ~kHalfSignBit) == format.infinity() ? bits - 1 : bits;
  });
}

void set_pair(const Issue& issue, const Words& upper, const Words& lower) {
  issue.set(each([&](int l) { return upper[l] << 16 | lower[l]; }));
}

template <typename Float>
void pack_halves(const Issue& issue, const Lanes<Float>& upper, const Lanes<Float>& lower) {
  set_pair(issue, narrowed_to_halves(issue, upper), narrowed_to_halves(issue, lower));
}

// The last source is shifted up to make room for the pair.
void pack_small(const Issue& issue, const Lanes<float>& first, const Lanes<float>& second) {
  const SmallFloat format = small_format(issue);
  const auto narrow = [&](float value) {
    return issue.has(Mod::kE8) ? to_exponent(issue, value) : format.narrow(value);
  };
  const auto a = rectified(issue, first);
  const auto b = rectified(issue, second);
  const Words c = issue.words(issue.source_count() - 1);
  const int stride = stride_of(format);
  issue.set(each([&](int l) { return (c[l] << stride | narrow(a[l])) << stride | narrow(b[l]); }));
}

// One of a pair, times its power of two if a second source has those.
Lanes<double> unpacked(const Issue& issue, int which) {
  const SmallFloat format = small_format(issue);
  const int shift = part_shift(issue.source(0)) + which * stride_of(format);
  const Lanes<double> values = issue.read(issue.source(0), 0, [&](std::uint32_t word) -> double {
    return issue.has(Mod::kFromE8) ? e8_value(word >> shift) : as_float(format.widen(word >> shift));
  });
  if (issue.source_count() == 1) return values;
  const Operand& scale = issue.source(1);
  if (scale.select != sass::Select::kH0 && scale.select != sass::Select::kH1) {
    issue.fail(errors::kNotEmulated, "the emulator lacks F2FP with one byte of scale; run this kernel on a GPU");
  }
  const Words scales = issue.words(scale);
  return each([&](int l) { return values[l] * e8_value(scales[l] >> (part_shift(scale) + 8 * which)); });
}

void to_tf32(const Issue& issue) {
  constexpr std::uint32_t kUnit = 1U << 13;
  const auto values = rectified(issue, floats(issue, 0));
  issue.set(each([&](int l) {
    std::uint32_t bits = canonical_bits(values[l]);
    if (std::isfinite(values[l]) && !issue.has(Mod::kRZ)) bits += kUnit / 2 - 1 + (bits / kUnit & 1);
    bits &= -kUnit;
    return issue.has(Mod::kSATFINITE) && std::isinf(std::bit_cast<float>(bits)) ? bits - kUnit : bits;
  }));
}

void f2fp(const Issue& issue) {
  if (issue.has(Mod::kPackAB)) return pack_halves(issue, floats(issue, 0), floats(issue, 1));
  if (issue.has(Mod::kMergeC)) return set_pair(issue, issue.words(1), narrowed_to_halves(issue, floats(issue, 0)));
  if (issue.has(Mod::kPackABMergeC)) return pack_small(issue, floats(issue, 0), floats(issue, 1));
  if (issue.has(Mod::kUnpackBMergeC)) {
    const HalfFormat format{issue.has(Mod::kFromBF16)};
    return pack_small(issue, half_source(issue, 0, format, 16), half_source(issue, 0, format, 0));
  }
  if (issue.has(Mod::kTF32)) return to_tf32(issue);
  pack_halves(issue, unpacked(issue, 1), unpacked(issue, 0));
}

}  // namespace

std::span<const Meaning> float_pack_meanings() {
  using enum Mod;
  constexpr sass::Modifiers kResults{kF16, kBF16, kTF32, kE4M3, kE5M2, kE3M2, kE2M3, kE2M1, kE8};
  constexpr sass::Modifiers kSources{kFromF32,  kFromF16,  kFromBF16, kFromE4M3, kFromE5M2,
                                     kFromE3M2, kFromE2M3, kFromE2M1, kFromE8};
  constexpr sass::Modifiers kPackings{kPackAB, kMergeC, kPackB, kUnpackB, kPackABMergeC, kUnpackBMergeC};
  constexpr sass::Modifiers kLimits{kRZ, kRP, kRELU, kSATFINITE};
  static const Meaning meanings[] = {{Opcode::kF2FP, Opcode::kUF2FP, f2fp, kResults | kSources | kPackings | kLimits}};
  return meanings;
}

}  // namespace warpsmith::emulator
