// MUFU, the approximate functions. Their real tables are not public, so a result is the nearest one; or, given a seed,
// any that the bounds of the PTX manual allow, with the two extremes each a quarter of the time.
#include <algorithm>

#include <numbers>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

// The true value, and how far from it a result may be.
struct Approximation {
  double value = 0;
  double error = 0;
};

double float_ulp(double value) {
  const auto power_of_two = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7FF0'0000'0000'0000);
  return std::max(power_of_two, 0x1p-126) * 0x1p-23;
}

Approximation approximation(Mod function, double x) {
  const auto relative = [](double value, double error) { return Approximation{value, std::abs(value) * error}; };
  const auto radians = [&] { return 2 * std::numbers::pi * std::remainder(x, 1.0); };  // The input counts turns.
  switch (function) {
    case Mod::kRCP:
      return {1 / x, float_ulp(1 / x)};
    case Mod::kRSQ:
      return relative(1 / std::sqrt(x), std::exp2(-22.9));
    case Mod::kSQRT:
      return relative(std::sqrt(x), 0x1p-23);
    case Mod::kTANH:
      return relative(std::tanh(x), 0x1p-11);
    case Mod::kSIN:
      return {std::sin(radians()), std::exp2(-20.5)};
    case Mod::kCOS:
      return {std::cos(radians()), std::exp2(-20.5)};
    case Mod::kLG2:
      return {std::log2(x), 0x1p-22 * std::max(1.0, std::abs(std::log2(x)))};
    case Mod::kEX2: {
      const double nearest = static_cast<float>(std::exp2(x));
      return {nearest, 2 * float_ulp(nearest)};
    }
    // The manual gives these two no bound. Their results have 20 bits of fraction, and this allows the last to be
    // wrong.
    case Mod::kRCP64H:
      return relative(1 / x, 0x1p-19);
    default:
      return relative(1 / std::sqrt(x), 0x1p-19);
  }
}

// Steele, Lea and Flood's SplitMix64.
std::uint64_t mixed(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
  return bits ^ bits >> 31;
}

// A result is an f32, or the upper word of an f64. In both, the next value up in magnitude has the next bits.
struct ResultFormat {
  bool is_upper_word = false;

  double value(std::uint32_t bits) const {
    return is_upper_word ? std::bit_cast<double>(std::uint64_t{bits} << 32) : std::bit_cast<float>(bits);
  }
  std::uint32_t nearest(double value) const {
    if (!is_upper_word) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return static_cast<std::uint32_t>((std::bit_cast<std::uint64_t>(value) + (1U << 31)) >> 32);
  }
  std::uint32_t flush(std::uint32_t bits) const {
    return is_upper_word ? ((bits & 0x7FF0'0000) == 0 ? bits & kSignBit : bits) : flushed(bits);
  }
};

std::uint32_t perturbed(const ResultFormat& format, const Approximation& bound, std::uint64_t random) {
  const std::uint64_t kind = random & 3;
  const double fraction = kind < 2 ? (kind == 0 ? -1 : 1) : static_cast<double>(random >> 11) * 0x1p-52 - 1;
  std::uint32_t bits = format.nearest(bound.value + fraction * bound.error);
  if (const double result = format.value(bits); std::abs(result - bound.value) > bound.error) {
    bits += (result > bound.value) == std::signbit(result) ? 1 : -1;  // Rounding took it outside.
  }
  const bool is_normal = format.flush(bits) == bits && std::isnormal(format.value(bits));
  return is_normal ? bits : format.nearest(bound.value);
}

// The manual fixes the results for zeros and infinities. Only TANH takes denormals.
std::uint32_t approximate(Mod function, std::uint32_t input, const std::optional<std::uint64_t>& seed) {
  const ResultFormat format{function == Mod::kRCP64H || function == Mod::kRSQ64H};
  const auto flush = [&](std::uint32_t bits) { return function == Mod::kTANH ? bits : format.flush(bits); };
  const double x = format.value(flush(input));
  const Approximation bound = approximation(function, x);
  if (std::isnan(bound.value)) return numeric::kF32Nan;
  const std::uint32_t nearest = flush(format.nearest(bound.value));
  if (!seed || !std::isnormal(x) || !std::isnormal(format.value(nearest))) return nearest;
  return perturbed(format, bound, mixed(mixed(*seed + static_cast<std::uint64_t>(function)) + input));
}

void mufu(const Issue& issue) {
  const Mod function = issue.which({Mod::kRCP, Mod::kRSQ, Mod::kEX2, Mod::kLG2, Mod::kSQRT, Mod::kTANH, Mod::kSIN,
                                    Mod::kCOS, Mod::kRCP64H, Mod::kRSQ64H});
  Words results{};
  if (const Mod halves = issue.which({Mod::kF16, Mod::kBF16, Mod::kF16x2, Mod::kBF16x2}); halves != Mod::kNone) {
    const HalfFormat format{halves == Mod::kBF16 || halves == Mod::kBF16x2};
    const int end = halves == Mod::kF16x2 || halves == Mod::kBF16x2 ? 32 : 16;
    for (int shift = 0; shift < end; shift += 16) {
      const Lanes<float> x = half_source(issue, 0, format, part_shift(issue.source(0)) + shift);
      for_lanes(issue.lanes, [&](int l) { results[l] |= format.narrow(approximation(function, x[l]).value) << shift; });
    }
  } else {
    const Words x = signed_words(issue, 0, 0);
    const std::optional<std::uint64_t>& seed = issue.block.grid().options().mufu_seed;
    for_lanes(issue.lanes, [&](int l) { results[l] = approximate(function, x[l], seed); });
  }
  issue.set(results);
}

}  // namespace

std::span<const Meaning> mufu_meanings() {
  static const Meaning meanings[] = {
      {Opcode::kMUFU,
       Opcode::kMUFU,
       mufu,
       {Mod::kRCP, Mod::kRSQ, Mod::kEX2, Mod::kLG2, Mod::kSQRT, Mod::kTANH, Mod::kSIN, Mod::kCOS, Mod::kRCP64H,
        Mod::kRSQ64H, Mod::kF16, Mod::kBF16, Mod::kF16x2, Mod::kBF16x2}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
