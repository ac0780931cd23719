// Integer arithmetic, comparison and shifts.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

// A term of a sum. Negated, it is the complement; the one that completes it is added by `set_sum`.
Words term(const Words& value, bool negated) {
  const std::uint32_t flip = negated ? ~0U : 0;
  return each([&](int l) { return value[l] ^ flip; });
}

Words term(const Issue& issue, int n) { return term(issue.words(n), issue.source(n).negated()); }

// Writes a + b + c and its carries. In the upper part of a wider sum (.X), carries come in from predicates, and bring
// with them the ones of the negated terms.
void set_sum(const Issue& issue, const Words& a, const Words& b, const Words& c) {
  const bool extended = issue.has(Mod::kX);
  const Mask first = extended ? issue.predicate(0, 0) : 0;
  const Mask second = extended ? issue.predicate(1, 0) : 0;
  std::uint32_t ones = 0;
  for (int n = 0; n < 3 && !extended; ++n) ones += issue.source(n).negated() ? 1 : 0;
  const Words in = each([&](int l) { return ones + Mask{has_lane(first, l)} + Mask{has_lane(second, l)}; });
  issue.set(each([&](int l) { return a[l] + b[l] + c[l] + in[l]; }));
  if (!issue.wants_predicate(0) && !issue.wants_predicate(1)) return;

  const auto carries = each([&](int l) {
    const std::uint32_t lower = (a[l] & 0xFFFF) + (b[l] & 0xFFFF) + (c[l] & 0xFFFF) + in[l];
    return static_cast<std::int32_t>(((a[l] >> 16) + (b[l] >> 16) + (c[l] >> 16) + (lower >> 16)) >> 16);
  });
  issue.set_predicate(0, lanes_where([&](int l) { return carries[l] >= 1; }));
  if (issue.wants_predicate(1)) issue.set_predicate(1, lanes_where([&](int l) { return carries[l] >= 2; }));
}

// The same sum, of register pairs.
void set_pair_sum(const Issue& issue) {
  const bool extended = issue.has(Mod::kX);
  Pairs sum{};
  Words carries{};
  for (int n = 0; n < issue.source_count(); ++n) {
    const Operand& source = issue.source(n);
    const auto add = [&](const Pairs& terms) {
      for (int l = 0; l < kWarpSize; ++l) carries[l] += (sum[l] += terms[l]) < terms[l] ? 1 : 0;
    };
    if (is_predicate(source)) {
      const Mask carried = extended ? issue.warp.predicate(source) : 0;
      add(each([&](int l) { return std::uint64_t{has_lane(carried, l)}; }));
      continue;
    }
    const Pairs bits = issue.pairs(n);
    add(source.negated() ? each([&](int l) { return ~bits[l]; }) : bits);
    if (source.negated() && !extended) add(each([](int) { return std::uint64_t{1}; }));
  }
  issue.set(sum);
  issue.set_predicate(0, lanes_where([&](int l) { return carries[l] >= 1; }));
  issue.set_predicate(1, lanes_where([&](int l) { return carries[l] >= 2; }));
}

void iadd3(const Issue& issue) {
  if (issue.has(Mod::kBits64)) return set_pair_sum(issue);
  set_sum(issue, term(issue, 0), term(issue, 1), term(issue, 2));
}

void iadd(const Issue& issue) {
  if (issue.has(Mod::kBits64)) return set_pair_sum(issue);
  set_sum(issue, term(issue, 0), term(issue, 1), kZeros);
}

Words signed_source(const Issue& issue, int n) {
  const std::uint32_t flip = issue.source(n).negated() ? ~0U : 0;
  return issue.read(issue.source(n), 0, [&](std::uint32_t bits) { return (bits ^ flip) - flip; });
}

// IMAD.WIDE and IMAD.HI: a 64-bit product plus a register pair.
void imad_wide(const Issue& issue, const Words& a, const Words& b) {
  const Pairs product =
      issue.has(Mod::kU32) ? each([&](int l) { return std::uint64_t{a[l]} * b[l]; }) : each([&](int l) {
        return static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(a[l])} *
                                          static_cast<std::int32_t>(b[l]));
      });
  const bool negated = issue.source(2).negated();
  const std::uint64_t flip = negated ? ~std::uint64_t{0} : 0;
  const Mask carry = issue.has(Mod::kX) ? issue.predicate(0, 0) : negated ? kAllLanes : 0;
  const Pairs addend = issue.pairs(2);
  Pairs sum = each([&](int l) { return product[l] + (addend[l] ^ flip); });
  for_lanes(carry, [&](int l) { ++sum[l]; });
  if (issue.wants_predicate(0)) {
    issue.set_predicate(0, lanes_where([&](int l) { return sum[l] < product[l]; }) |
                               (carry & lanes_where([&](int l) { return sum[l] == product[l]; })));
  }
  if (issue.has(Mod::kWIDE)) return issue.set(sum);
  issue.set(each([&](int l) { return static_cast<std::uint32_t>(sum[l] >> 32); }));
}

void imad(const Issue& issue) {
  const Words a = issue.words(0);
  const Words b = issue.words(1);
  if (issue.has(Mod::kWIDE) || issue.has(Mod::kHI)) return imad_wide(issue, a, b);
  set_sum(issue, each([&](int l) { return a[l] * b[l]; }), kZeros, term(issue, 2));
}

// The upper word of (high:low) << shift, for a shift from 0 to 31.
constexpr std::uint32_t funnel_left(std::uint32_t low, std::uint32_t high, std::uint32_t shift) {
  return high << shift | (low >> 1) >> (31 - shift);
}

constexpr std::uint32_t sign_of(std::uint32_t word) { return -(word >> 31); }

// LEA d, a, b, shift is (a << shift) + b. With .HI, a's upper word comes before the shift, unless .SX32 implies it.
void lea(const Issue& issue) {
  const bool has_upper = issue.has(Mod::kHI) && !issue.has(Mod::kSX32);
  const std::uint32_t shift = issue.source(has_upper ? 3 : 2).value & 31;
  const Words a = issue.words(0);
  const Words upper = has_upper ? issue.words(2) : each([&](int l) { return sign_of(a[l]); });
  const std::uint32_t high_part = issue.has(Mod::kHI) ? ~0U : 0;
  const Words shifted =
      each([&](int l) { return funnel_left(a[l] & high_part, (upper[l] & high_part) | (a[l] & ~high_part), shift); });
  set_sum(issue, term(shifted, issue.source(0).negated()), term(issue, 1), kZeros);
}

// SHF d, low, shift, high: one word of the shifted pair. The shift stops at the type's width, or with .W wraps there.
void shf(const Issue& issue) {
  const std::uint32_t width = issue.has(Mod::kU64) || issue.has(Mod::kS64) ? 64 : 32;
  const std::uint32_t wrap = issue.has(Mod::kW) ? width - 1 : ~0U;
  const std::uint32_t extend = issue.has(Mod::kR) && (issue.has(Mod::kS32) || issue.has(Mod::kS64)) ? ~0U : 0;
  const Words low = issue.words(0);
  const Words amount = issue.words(1);
  const Words high = issue.words(2);

  // The result is 32 bits of the row (sign, sign, high, low, 0, 0), from a position that is 64 where `low` starts.
  const std::uint32_t origin = issue.has(Mod::kHI) ? 96 : 64;
  const std::uint32_t leftward = issue.has(Mod::kR) ? 0 : ~0U;
  issue.set(each([&](int l) {
    const std::uint32_t position = origin + ((std::min(amount[l] & wrap, width) ^ leftward) - leftward);
    const auto word = [&](std::uint32_t n) {
      const auto where = [](bool condition) { return -static_cast<std::uint32_t>(condition); };
      return (low[l] & where(n == 2)) | (high[l] & where(n == 3)) | (sign_of(high[l]) & extend & where(n > 3));
    };
    return word(position / 32) >> (position % 32) | (word(position / 32 + 1) << 1) << (31 - position % 32);
  }));
}

bool is_on_pairs(const Issue& issue) { return issue.has(Mod::kU64) || issue.has(Mod::kS64); }

// Where the first source is less than the second, and where they are equal, in the instruction's type.
std::pair<Mask, Mask> order_of_sources(const Issue& issue) {
  const auto order = [](const auto& a, const auto& b, auto bias) {
    return std::pair{lanes_where([&](int l) { return (a[l] ^ bias) < (b[l] ^ bias); }),
                     lanes_where([&](int l) { return a[l] == b[l]; })};
  };
  if (is_on_pairs(issue)) return order(issue.pairs(0), issue.pairs(1), std::uint64_t{issue.has(Mod::kS64)} << 63);
  return order(issue.words(0), issue.words(1), issue.has(Mod::kU32) ? 0 : kSignBit);
}

// With .EX these are upper words, and where they are equal the last predicate has the outcome for the lower ones.
void isetp(const Issue& issue) {
  const auto [less, equal] = order_of_sources(issue);
  Mask outcome = comparison_holds(issue, less, equal, ~(less | equal));
  if (issue.has(Mod::kEX) && !issue.has(Mod::kF) && !issue.has(Mod::kT)) {
    outcome = (outcome & ~equal) | (issue.predicate(1, kAllLanes) & equal);
  }
  set_comparison(issue, outcome);
}

// The numbers that a word holds: one, two or four.
IntegerType packed_type(const Issue& issue) {
  const bool in_halves = issue.which({Mod::kU16x2, Mod::kS16x2, Mod::kPacked16x2}) != Mod::kNone;
  const bool in_bytes = issue.which({Mod::kU8x4, Mod::kS8x4}) != Mod::kNone;
  return {in_bytes    ? 8
          : in_halves ? 16
                      : 32,
          issue.which({Mod::kU32, Mod::kBits32, Mod::kU16x2, Mod::kPacked16x2, Mod::kU8x4}) == Mod::kNone};
}

// Applies a function of two numbers to each of those in a word.
template <typename Function>
Words by_type(const IntegerType& type, const Words& a, const Words& b, const Function& function) {
  return each([&](int l) {
    std::uint64_t result = 0;
    for (int shift = 0; shift < 32; shift += type.width) {
      const std::int64_t part =
          function(l, field(a[l], shift, type.width, type.is_signed), field(b[l], shift, type.width, type.is_signed));
      result |= (static_cast<std::uint64_t>(part) & low_bits(type.width)) << shift;
    }
    return static_cast<std::uint32_t>(result);
  });
}

Words packed_sum(const Issue& issue) {
  const IntegerType type = packed_type(issue);
  return by_type(type, issue.words(0), issue.words(1), [&](int, std::int64_t a, std::int64_t b) {
    const std::int64_t sum = (issue.source(0).negated() ? -a : a) + (issue.source(1).negated() ? -b : b);
    return issue.has(Mod::kISAT) ? type.clamp(sum) : sum;
  });
}

// The least where the predicate is true, and elsewhere the greatest.
Words extreme(const Issue& issue, const Words& a, const Words& b) {
  const Mask least = issue.predicate(0, kAllLanes);
  const bool relu = issue.has(Mod::kRELU);
  return by_type(packed_type(issue), a, b, [&](int l, std::int64_t x, std::int64_t y) {
    const std::int64_t result = has_lane(least, l) ? std::min(x, y) : std::max(x, y);
    return relu ? std::max<std::int64_t>(result, 0) : result;
  });
}

// ptxas is not seen to use IMNMX's predicate results.
void imnmx(const Issue& issue) {
  if (issue.wants_predicate(0) || issue.wants_predicate(1)) {
    issue.fail(errors::kNotEmulated, "the emulator lacks the predicate results of IMNMX; run this kernel on a GPU");
  }
  const Mask first = ~(order_of_sources(issue).first ^ issue.predicate(0, kAllLanes));
  const Words low = blend(first, issue.words(0), issue.words(1));
  if (is_on_pairs(issue)) issue.set(blend(first, issue.words(0, 1), issue.words(1, 1)), 1);
  issue.set(low);
}

// The predicates say that the result is the first source: one for each half, if there are halves.
void vimnmx(const Issue& issue) {
  const Words a = issue.words(0);
  const Words result = extreme(issue, a, issue.words(1));
  const bool in_halves = packed_type(issue).width == 16;
  for (int half = 0; half < 2; ++half) {
    if (!issue.wants_predicate(half)) continue;
    const std::uint32_t compared = in_halves ? 0xFFFFU << 16 * half : ~0U;
    issue.set_predicate(half, lanes_where([&](int l) { return ((result[l] ^ a[l]) & compared) == 0; }));
  }
  issue.set(result);
}

void vimnmx3(const Issue& issue) {
  issue.set(extreme(issue, extreme(issue, issue.words(0), issue.words(1)), issue.words(2)));
}

void viaddmnmx(const Issue& issue) { issue.set(extreme(issue, packed_sum(issue), issue.words(2))); }

void viadd(const Issue& issue) {
  if (packed_type(issue).width < 32 || issue.has(Mod::kISAT)) return issue.set(packed_sum(issue));
  const Words a = signed_source(issue, 0);
  const Words b = signed_source(issue, 1);
  issue.set(each([&](int l) { return a[l] + b[l]; }));
}

void iabs(const Issue& issue) {
  issue.set(issue.read(issue.source(0), 0, [](std::uint32_t x) { return (x ^ sign_of(x)) - sign_of(x); }));
}

// A position or a width stops at 32, or with .W wraps there.
Words bit_counts(const Issue& issue, int n) {
  const std::uint32_t wrap = issue.has(Mod::kW) ? 31 : ~0U;
  return issue.read(issue.source(n), 0, [&](std::uint32_t count) { return std::min(count & wrap, 32U); });
}

void sgxt(const Issue& issue) {
  const Words a = issue.words(0);
  const Words width = bit_counts(issue, 1);
  issue.set(each([&](int l) {
    return width[l] == 0 ? 0 : static_cast<std::uint32_t>(field(a[l], 0, width[l], !issue.has(Mod::kU32)));
  }));
}

void bmsk(const Issue& issue) {
  const Words position = bit_counts(issue, 0);
  const Words width = bit_counts(issue, 1);
  issue.set(each([&](int l) { return static_cast<std::uint32_t>(low_bits(width[l]) << position[l]); }));
}

Words complemented_source(const Issue& issue) {
  const std::uint32_t flip = issue.source(0).negated() ? ~0U : 0;
  return issue.read(issue.source(0), 0, [&](std::uint32_t bits) { return bits ^ flip; });
}

void brev(const Issue& issue) {
  issue.set(issue.read(issue.source(0), 0, [](std::uint32_t bits) {
    std::uint32_t reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed |= (bits >> bit & 1) << (31 - bit);
    return reversed;
  }));
}

// The highest bit that is set, or for a signed type that differs from the sign; all ones if there is none.
void flo(const Issue& issue) {
  const Words a = complemented_source(issue);
  const Words position = each([&](int l) -> std::uint32_t {
    const std::uint32_t bits = issue.has(Mod::kU32) ? a[l] : a[l] ^ sign_of(a[l]);
    if (bits == 0) return ~0U;
    return issue.has(Mod::kSH) ? std::countl_zero(bits) : 31 - std::countl_zero(bits);
  });
  issue.set_predicate(0, ~lanes_equal_to(position, ~0U));
  issue.set(position);
}

void popc(const Issue& issue) {
  const Words a = complemented_source(issue);
  issue.set(each([&](int l) { return std::popcount(a[l]); }));
}

// c, plus the four bytes or two halves of a times as many bytes of b.
void idp(const Issue& issue) {
  const Words a = issue.words(0);
  const Words b = issue.words(1);
  const Words c = signed_source(issue, 2);
  const int terms = issue.has(Mod::kDot2A) ? 2 : 4;
  const int first_byte = issue.has(Mod::kHI) ? 2 : 0;
  const bool a_signed = issue.has(Mod::kFromS8) || issue.has(Mod::kFromS16);
  issue.set(each([&](int l) {
    std::int64_t sum = c[l];
    for (int i = 0; i < terms; ++i) {
      sum += field(a[l], i * 32 / terms, 32 / terms, a_signed) *
             field(b[l], (first_byte + i) * 8, 8, issue.has(Mod::kByS8));
    }
    return static_cast<std::uint32_t>(sum);
  }));
}

// VABSDIFF4 gives four bytes, or with .ACC adds them to c, as VABSDIFF does its one word.
void vabsdiff(const Issue& issue) {
  const Words a = issue.words(0);
  const Words b = issue.words(1);
  const Words c = issue.words(2);
  const int width = issue.opcode() == Opcode::kVABSDIFF4 ? 8 : 32;
  const bool is_signed = issue.which({Mod::kU8, Mod::kU32}) == Mod::kNone;
  const bool accumulates = width == 32 || issue.has(Mod::kACC);
  issue.set(each([&](int l) {
    std::int64_t result = accumulates ? c[l] : 0;
    for (int shift = 0; shift < 32; shift += width) {
      const std::int64_t difference = field(a[l], shift, width, is_signed) - field(b[l], shift, width, is_signed);
      result += std::abs(difference) << (accumulates ? 0 : shift);
    }
    return static_cast<std::uint32_t>(result);
  }));
}

}  // namespace

std::span<const Meaning> integer_meanings() {
  using enum Opcode;
  constexpr sass::Modifiers kPacked{Mod::kU32, Mod::kS32, Mod::kU16x2, Mod::kS16x2, Mod::kU8x4, Mod::kS8x4, Mod::kRELU};
  constexpr sass::Modifiers kOrdered{Mod::kU32, Mod::kU64, Mod::kS64};
  static const Meaning meanings[] = {
      {kIADD3, kUIADD3, vectorised<iadd3>(), {Mod::kX, Mod::kBits64}},
      {kIADD, kIADD, vectorised<iadd>(), {Mod::kX, Mod::kBits64}},
      {kIMAD, kUIMAD, vectorised<imad>(), {Mod::kX, Mod::kU32, Mod::kWIDE, Mod::kHI}},
      {kLEA, kULEA, vectorised<lea>(), {Mod::kX, Mod::kHI, Mod::kSX32}},
      {kSHF,
       kUSHF,
       vectorised<shf>(),
       {Mod::kL, Mod::kR, Mod::kW, Mod::kHI, Mod::kU32, Mod::kS32, Mod::kU64, Mod::kS64}},
      {kISETP, kUISETP, vectorised<isetp>(), kComparisons | kOrdered | sass::Modifiers{Mod::kEX}},
      {kIMNMX, kUIMNMX, vectorised<imnmx>(), kOrdered},
      {kVIMNMX, kUVIMNMX, vimnmx, kPacked},
      {kVIMNMX3, kVIMNMX3, vimnmx3, kPacked},
      {kVIADDMNMX, kVIADDMNMX, viaddmnmx, kPacked},
      {kVIADD, kUVIADD, vectorised<viadd>(), kPacked | sass::Modifiers{Mod::kBits32, Mod::kPacked16x2, Mod::kISAT}},
      {kIABS, kUIABS, vectorised<iabs>()},
      {kSGXT, kUSGXT, sgxt, {Mod::kW, Mod::kU32}},
      {kBMSK, kUBMSK, bmsk, {Mod::kW}},
      {kBREV, kUBREV, brev},
      {kFLO, kUFLO, flo, {Mod::kU32, Mod::kSH}},
      {kPOPC, kUPOPC, vectorised<popc>()},
      {kIDP,
       kIDP,
       idp,
       {Mod::kDot2A, Mod::kDot4A, Mod::kLO, Mod::kHI, Mod::kFromU8, Mod::kFromS8, Mod::kFromU16, Mod::kFromS16,
        Mod::kByU8, Mod::kByS8}},
      {kVABSDIFF, kVABSDIFF4, vabsdiff, {Mod::kU8, Mod::kU32, Mod::kACC}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
