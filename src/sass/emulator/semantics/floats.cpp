// Arithmetic and comparison in f32 and f64.
#include <initializer_list>

#include "sass/emulator/semantics/numbers.h"

namespace warpsmith::emulator {
namespace {

// What a GPU's f64 arithmetic gives for an invalid operation.
constexpr std::uint64_t kInvalidDouble = 0xFFF8'0000'0000'0000;
constexpr std::uint64_t kQuietBit = std::uint64_t{1} << 51;

void set_floats(const Issue& issue, Lanes<float> values, int word = 0) {
  if (issue.has(Mod::kSAT)) values = each([&](int l) { return saturated(values[l]); });
  if (flushes(issue)) return issue.set(each([&](int l) { return flushed(canonical_bits(values[l])); }), word);
  issue.set(each([&](int l) { return canonical_bits(values[l]); }), word);
}

// .FMZ: a product with a zero is +0, even if the other factor is infinite or NaN.
void zero_both_if_either(Lanes<float>& a, Lanes<float>& b) {
  for (int l = 0; l < kWarpSize; ++l) {
    if (a[l] == 0 || b[l] == 0) a[l] = b[l] = 0;
  }
}

// Each operation takes a function that gives the `n`th source.
struct FloatSum {
  static Lanes<float> of(const Issue&, const auto& source) {
    const Lanes<float> a = source(0);
    const Lanes<float> b = source(1);
    return each([&](int l) { return a[l] + b[l]; });
  }
};

double product_scale(const Issue& issue) {
  switch (issue.which({Mod::kD2, Mod::kD4, Mod::kD8, Mod::kM2, Mod::kM4, Mod::kM8})) {
    case Mod::kD2:
      return 0.5;
    case Mod::kD4:
      return 0.25;
    case Mod::kD8:
      return 0.125;
    case Mod::kM2:
      return 2;
    case Mod::kM4:
      return 4;
    case Mod::kM8:
      return 8;
    default:
      return 1;
  }
}

struct FloatProduct {
  static Lanes<float> of(const Issue& issue, const auto& source) {
    Lanes<float> a = source(0);
    Lanes<float> b = source(1);
    if (issue.has(Mod::kFMZ)) zero_both_if_either(a, b);
    const double scale = product_scale(issue);
    if (scale == 1) return each([&](int l) { return a[l] * b[l]; });
    return each([&](int l) { return static_cast<float>(scale * a[l] * b[l]); });  // Exact until narrowed.
  }
};

struct FusedSum {
  static Lanes<float> of(const Issue& issue, const auto& source) {
    Lanes<float> a = source(0);
    Lanes<float> b = source(1);
    const Lanes<float> c = source(2);
    if (issue.has(Mod::kFMZ)) zero_both_if_either(a, b);
    return each([&](int l) { return std::fma(a[l], b[l], c[l]); });
  }
};

template <typename Operation>
void on_floats(const Issue& issue) {
  set_floats(issue, Operation::of(issue, [&](int n) { return floats(issue, n); }));
}

// FHADD and FHFMA: every source but the last is a half.
template <typename Operation>
void on_halves_and_a_float(const Issue& issue) {
  set_floats(issue, Operation::of(issue, [&](int n) {
               if (n == issue.source_count() - 1) return floats(issue, n);
               return half_source(issue, n, {issue.has(Mod::kBF16)}, part_shift(issue.source(n)));
             }));
}

// What a source gives to the lower or the upper of two operations. .NP negates only the upper.
Lanes<float> float_of_pair(const Issue& issue, int n, int upper) {
  using enum sass::Select;
  const sass::Select select = issue.source(n).select;
  const int word = select == kHiLo || select == kHiLoNP ? upper : select == kLoHi || select == kLoHiNP ? 1 - upper : 0;
  const Lanes<float> values = floats(issue, n, word);
  const bool negates = upper == 1 && (select == kHiLoNP || select == kLoHiNP || select == kScalarNP);
  return negates ? each([&](int l) { return -values[l]; }) : values;
}

// FADD2, FMUL2 and FFMA2.
template <typename Operation>
void on_float_pairs(const Issue& issue) {
  const Lanes<float> lower = Operation::of(issue, [&](int n) { return float_of_pair(issue, n, 0); });
  set_floats(issue, Operation::of(issue, [&](int n) { return float_of_pair(issue, n, 1); }), 1);
  set_floats(issue, lower);
}

// FMNMX3 has a third candidate.
void fmnmx(const Issue& issue) {
  const Mask least = issue.predicate(0, kAllLanes);
  auto a = floats(issue, 0);
  for (int n = 1; n < (issue.opcode() == Opcode::kFMNMX3 ? 3 : 2); ++n) {
    const auto b = floats(issue, n);
    a = each([&](int l) { return float_extreme(issue, a[l], b[l], has_lane(least, l)); });
  }
  if (issue.has(Mod::kXORSIGN)) {
    const Words x = issue.words(0);
    const Words y = issue.words(1);
    a = each([&](int l) { return std::copysign(a[l], std::bit_cast<float>(x[l] ^ y[l])); });
  }
  set_floats(issue, a);
}

// A selection keeps a NaN's bits.
void fsel(const Issue& issue) {
  const auto a = std::bit_cast<Words>(floats(issue, 0));
  const auto b = std::bit_cast<Words>(floats(issue, 1));
  issue.set(blend(issue.predicate(0, kAllLanes), a, b));
}

void fsetp(const Issue& issue) { set_comparison(issue, compare(issue, floats(issue, 0), floats(issue, 1))); }

void fset(const Issue& issue) {
  const Mask outcome = compare(issue, floats(issue, 0), floats(issue, 1));
  const Mask holds = join_predicates(issue, outcome, issue.predicate(0, kAllLanes));
  const std::uint32_t truth = issue.has(Mod::kBF) ? std::bit_cast<std::uint32_t>(1.0F) : ~0U;
  issue.set(each([&](int l) { return has_lane(holds, l) ? truth : 0; }));
}

// True if a / b needs the slow path of nvcc's division. NVIDIA does not document the test, but the slow path is right
// for all operands, so this one only has to be cautious: no step of the fast path may leave the normal range.
void fchk(const Issue& issue) {
  const Words a = issue.words(0);
  const Words b = issue.words(1);
  issue.set_predicate(0, lanes_where([&](int l) {
                        const auto above = static_cast<int>(field(a[l], 23, 8, false)) - 127;
                        const auto below = static_cast<int>(field(b[l], 23, 8, false)) - 127;
                        return std::abs(above) > 70 || std::abs(below) > 120 || std::abs(above - below) > 90;
                      }));
}

// A NaN result is the first NaN among the operands, made quiet. Which comes first on a GPU is unconfirmed.
void set_doubles(const Issue& issue, Lanes<double> values, std::initializer_list<const Lanes<double>*> operands) {
  for_lanes(lanes_where([&](int l) { return std::isnan(values[l]); }), [&](int l) {
    std::uint64_t bits = kInvalidDouble;
    for (const auto* operand = operands.end(); operand-- != operands.begin();) {
      if (std::isnan((**operand)[l])) bits = std::bit_cast<std::uint64_t>((**operand)[l]) | kQuietBit;
    }
    values[l] = std::bit_cast<double>(bits);
  });
  issue.set(values);
}

// On an RTX 3060, DADD's -x and |x| leave the sign of a NaN alone.
Lanes<double> addend(const Issue& issue, int n) {
  const auto values = doubles(issue, n);
  if (!issue.source(n).negated() && !issue.source(n).absolute()) return values;
  const Pairs unmarked = issue.pairs(n);
  return each([&](int l) { return std::isnan(values[l]) ? std::bit_cast<double>(unmarked[l]) : values[l]; });
}

void dadd(const Issue& issue) {
  const auto a = addend(issue, 0);
  const auto b = addend(issue, 1);
  set_doubles(issue, each([&](int l) { return a[l] + b[l]; }), {&a, &b});
}

void double_product(const Issue& issue) {
  const auto a = doubles(issue, 0);
  const auto b = doubles(issue, 1);
  if (issue.opcode() == Opcode::kDMUL) return set_doubles(issue, each([&](int l) { return a[l] * b[l]; }), {&a, &b});
  const auto c = doubles(issue, 2);
  set_doubles(issue, each([&](int l) { return std::fma(a[l], b[l], c[l]); }), {&a, &b, &c});
}

// With .MIN or .MAX, the first result says to take a, and the second that both are NaN.
void dsetp(const Issue& issue) {
  const auto a = doubles(issue, 0);
  const auto b = doubles(issue, 1);
  if (!issue.has(Mod::kMIN) && !issue.has(Mod::kMAX)) return set_comparison(issue, compare(issue, a, b));
  const Mask other = issue.predicate(0, kAllLanes);
  const Mask first = lanes_where([&](int l) { return first_is_extreme(a[l], b[l], issue.has(Mod::kMIN)); });
  const Mask both_nan = lanes_where([&](int l) { return std::isnan(a[l]) && std::isnan(b[l]); });
  issue.set_predicate(0, join_predicates(issue, first, other));
  issue.set_predicate(1, join_predicates(issue, both_nan, other));
}

}  // namespace

std::span<const Meaning> float_meanings() {
  using enum Opcode;
  using sass::Modifiers;
  constexpr Modifiers kArithmetic = kRoundings | Modifiers{Mod::kFTZ, Mod::kFMZ, Mod::kSAT};
  constexpr Modifiers kScales{Mod::kD2, Mod::kD4, Mod::kD8, Mod::kM2, Mod::kM4, Mod::kM8};
  static const Meaning meanings[] = {
      {kFADD, kUFADD, rounded<on_floats<FloatSum>>, kArithmetic},
      {kFMUL, kUFMUL, rounded<on_floats<FloatProduct>>, kArithmetic | kScales},
      {kFFMA, kUFFMA, rounded<on_floats<FusedSum>>, kArithmetic},
      {kFADD2, kFADD2, rounded<on_float_pairs<FloatSum>>, kArithmetic},
      {kFMUL2, kFMUL2, rounded<on_float_pairs<FloatProduct>>, kArithmetic},
      {kFFMA2, kFFMA2, rounded<on_float_pairs<FusedSum>>, kArithmetic},
      {kFHADD, kUFHADD, rounded<on_halves_and_a_float<FloatSum>>, kArithmetic | Modifiers{Mod::kBF16}},
      {kFHFMA, kUFHFMA, rounded<on_halves_and_a_float<FusedSum>>, kArithmetic | Modifiers{Mod::kBF16}},
      {kFMNMX, kUFMNMX, vectorised<fmnmx>(), {Mod::kFTZ, Mod::kNan, Mod::kXORSIGN}},
      {kFMNMX3, kFMNMX3, fmnmx, {Mod::kFTZ, Mod::kNan}},
      {kFSEL, kUFSEL, vectorised<fsel>(), {Mod::kFTZ}},
      {kFSETP, kUFSETP, vectorised<fsetp>(), kComparisons | Modifiers{Mod::kFTZ}},
      {kFSET, kUFSET, fset, kComparisons | Modifiers{Mod::kFTZ, Mod::kBF}},
      {kFCHK, kFCHK, vectorised<fchk>()},
      {kDADD, kDADD, rounded<dadd>, kRoundings},
      {kDMUL, kDFMA, rounded<double_product>, kRoundings},
      {kDSETP, kDSETP, dsetp, kComparisons | Modifiers{Mod::kMIN, Mod::kMAX}},
  };
  return meanings;
}

}  // namespace warpsmith::emulator
