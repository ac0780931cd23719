#include "sass/emulator/semantics/numbers.h"

#include <cfenv>
#include <limits>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace warpsmith::emulator {
namespace {

void round_toward(int direction) {
#if defined(__x86_64__)
  // fesetround would also change the x87 unit's mode, which is still the caller's. SSE has the same field 3 bits up.
  _MM_SET_ROUNDING_MODE(direction << 3);
#else
  std::fesetround(direction);
#endif
}

}  // namespace

Lanes<double> doubles(const Issue& issue, int n) {
  const bool is_immediate = issue.source(n).is(Kind::kImmediate);
  const Words high = signed_words(issue, n, is_immediate ? 0 : 1);
  const Words low = is_immediate ? kZeros : issue.words(n);
  return each([&](int l) { return std::bit_cast<double>(std::uint64_t{high[l]} << 32 | low[l]); });
}

float float_extreme(const Issue& issue, float a, float b, bool least) {
  if (issue.has(Mod::kNan) && (std::isnan(a) || std::isnan(b))) return std::numeric_limits<float>::quiet_NaN();
  return first_is_extreme(a, b, least) ? a : b;
}

std::uint32_t HalfFormat::narrow(double value, Mod rounding) const {
  const std::uint32_t nearest = is_bf16 ? numeric::to_bf16(value) : numeric::to_f16(value);
  if (rounding == Mod::kNone || std::isnan(value)) return nearest;
  const bool outward = rounding == (std::signbit(value) ? Mod::kRM : Mod::kRP);
  const double magnitude = std::abs(double{widen(nearest)});
  if (outward) return magnitude < std::abs(value) ? nearest + 1 : nearest;
  return magnitude > std::abs(value) ? nearest - 1 : nearest;
}

Lanes<float> half_source(const Issue& issue, int n, HalfFormat format, int shift) {
  const Operand& operand = issue.source(n);
  const std::uint32_t keep = operand.absolute() ? 0x7FFF : 0xFFFF;
  const std::uint32_t flip = operand.negated() ? kHalfSignBit : 0;
  const bool flush = flushes(issue);
  return issue.read(operand, 0, [&](std::uint32_t word) {
    const std::uint32_t bits = (word >> shift & keep) ^ flip;
    return format.widen(flush ? format.flush(bits) : bits);
  });
}

double sum_for_narrowing(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  const double error = (a - (sum - b_part)) + (b - b_part);  // Knuth's two-sum.
  const auto bits = std::bit_cast<std::uint64_t>(sum);
  if (!std::isfinite(sum) || error == 0 || (bits & 1) != 0) return sum;
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

void run_rounded(const Issue& issue, Handler body) {
  struct Restore {
    ~Restore() { round_toward(FE_TONEAREST); }
  } const restore;
  const Mod rounding = rounding_of(issue);
  round_toward(rounding == Mod::kRM ? FE_DOWNWARD : rounding == Mod::kRP ? FE_UPWARD : FE_TOWARDZERO);
  const volatile Handler opaque = body;
  opaque(issue);
}

}  // namespace warpsmith::emulator
