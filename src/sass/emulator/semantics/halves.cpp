// Arithmetic and comparison on pairs of f16 or bf16. Half 0 is the lower one.
#include <algorithm>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

using sass::Select;

HalfFormat format_of(const Issue& issue) { return {issue.has(Mod::kBF16V2)}; }

// The value that a source gives to one half of the operation.
Lanes<float> halves(const Issue& issue, int n, int half) {
  const Select select = issue.source(n).select;

  const int chosen = select == Select::kH0H0 ? 0 : select == Select::kH1H1 ? 1 : half;
  const Lanes<float> values = half_source(issue, n, format_of(issue), 16 * chosen);
  return select == Select::kH0NH1 && half == 1 ? each([&](int l) { return -values[l]; }) : values;
}

// `compute` gives the unrounded results of one half. With .F32 there is just one, and it is an f32.
template <typename Compute>
void set_halves(const Issue& issue, const Compute& compute) {
  const HalfFormat format = format_of(issue);
  const auto limited = [&](double value) {
    if (issue.has(Mod::kSAT)) return saturated(value);
    return issue.has(Mod::kRELU) && value <= 0 ? 0 : value;
  };
  const Lanes<double> low = compute(0);
  if (issue.has(Mod::kF32)) {
    return issue.set(each([&](int l) { return canonical_bits(static_cast<float>(limited(low[l]))); }));
  }
  const Lanes<double> high = compute(1);
  const auto bits = [&](double value) {
    const std::uint32_t narrowed = format.narrow(limited(value));
    return flushes(issue) ? format.flush(narrowed) : narrowed;
  };
  issue.set(each([&](int l) { return bits(high[l]) << 16 | bits(low[l]); }));
}

void hadd2(const Issue& issue) {
  set_halves(issue, [&](int half) {
    const auto a = issue.has(Mod::kF32) ? floats(issue, 0) : halves(issue, 0, half);
    const auto b = halves(issue, 1, half);
    return each([&](int l) { return sum_for_narrowing(a[l], b[l]); });
  });
}

// HMUL2 too. The product of two halves is exact in a double.
void hfma2(const Issue& issue) {
  set_halves(issue, [&](int half) {
    const auto a = halves(issue, 0, half);
    const auto b = halves(issue, 1, half);
    const bool zero_wins = issue.has(Mod::kFMZ);
    const auto product = each([&](int l) { return zero_wins && (a[l] == 0 || b[l] == 0) ? 0 : double{a[l]} * b[l]; });
    if (issue.opcode() == Opcode::kHMUL2) return product;
    const auto c = halves(issue, 2, half);
    return each([&](int l) { return sum_for_narrowing(product[l], c[l]); });
  });
}

// VHMNMX has a third candidate. With .XORSIGN, the result's sign is that of the product of the sources as they stand.
void hmnmx2(const Issue& issue) {
  const Mask least = issue.predicate(0, kAllLanes);
  const int candidates = issue.opcode() == Opcode::kVHMNMX ? 3 : 2;
  set_halves(issue, [&](int half) {
    Lanes<float> extreme = halves(issue, 0, half);
    Mask negative = 0;
    for (int n = 0; n < candidates; ++n) {
      const Lanes<float> next = halves(issue, n, half);
      extreme = each([&](int l) { return float_extreme(issue, extreme[l], next[l], has_lane(least, l)); });
      const int shift = issue.source(n).select == Select::kNone ? 16 * half : part_shift(issue.source(n));
      const Words bits = issue.words(n);
      negative ^= lanes_where([&](int l) { return (bits[l] >> shift & kHalfSignBit) != 0; });
    }
    return each([&](int l) -> double {
      return issue.has(Mod::kXORSIGN) ? std::copysign(extreme[l], has_lane(negative, l) ? -1.0F : 1.0F) : extreme[l];
    });
  });
}

Mask compare_halves(const Issue& issue, int half) {
  const Mask outcome = compare(issue, halves(issue, 0, half), halves(issue, 1, half));
  return join_predicates(issue, outcome, issue.predicate(0, kAllLanes));
}

void hsetp2(const Issue& issue) {
  const Mask low = compare_halves(issue, 0);
  const Mask high = compare_halves(issue, 1);
  const bool as_one = issue.has(Mod::kHAnd);
  issue.set_predicate(0, as_one ? low & high : low);
  issue.set_predicate(1, as_one ? ~(low & high) : high);
}

void hset2(const Issue& issue) {
  const Mask low = compare_halves(issue, 0);
  const Mask high = compare_halves(issue, 1);
  const std::uint32_t truth = issue.has(Mod::kBF) ? format_of(issue).narrow(1) : 0xFFFF;
  issue.set(each([&](int l) { return (has_lane(high, l) ? truth << 16 : 0) | (has_lane(low, l) ? truth : 0); }));
}

}  // namespace

std::span<const Meaning> half_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  constexpr Modifiers kArithmetic{Mod::kBF16V2, Mod::kF32, Mod::kFTZ, Mod::kFMZ, Mod::kSAT, Mod::kRELU, Mod::kMMA};
  static const Meaning meanings[] = {
      {kHADD2, kHADD2, hadd2, kArithmetic},
      {kHFMA2, kHMUL2, hfma2, kArithmetic},
      {kHMNMX2, kVHMNMX, hmnmx2, {Mod::kBF16V2, Mod::kFTZ, Mod::kNan, Mod::kXORSIGN}},
      {kHSETP2, kHSETP2, hsetp2, kComparisons | Modifiers{Mod::kBF16V2, Mod::kFTZ, Mod::kHAnd}},
      {kHSET2, kHSET2, hset2, kComparisons | Modifiers{Mod::kBF16V2, Mod::kFTZ, Mod::kBF}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
