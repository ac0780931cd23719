// Every rounding of every float format, against MPFR.
#include <mpfr.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "sass/emulator/float_format.h"
#include "sass/emulator/formulas.h"

namespace warpsmith::test {
namespace floats {

using In = const Operands&;

struct Rounding {
  std::string_view name;
  mpfr_rnd_t mode;
  double (*whole)(double);
};
constexpr Rounding kRoundings[] = {{"rn", MPFR_RNDN, std::nearbyint},
                                   {"rz", MPFR_RNDZ, std::trunc},
                                   {"rm", MPFR_RNDD, std::floor},
                                   {"rp", MPFR_RNDU, std::ceil}};

// Near each edge of every narrower format, with short fractions that make ties. An f64 NaN carries its payload, so
// there is only the one that arithmetic makes.
std::vector<U64> awkward_floats(const Format& format) {
  std::mt19937_64 random{3};
  std::vector<U64> values{
      0, format.sign(), 1, format.infinity(), format.infinity() - 1, format.infinity() | format.sign(), format.nan()};
  for (const int exponent : {-1023, -149, -133, -127, -126, -64, -25, -24, -15, -14, -3, -1,  0,   0,
                             0,     1,    7,    8,    15,   16,  23,  31,  32,  63,  64, 127, 1023}) {
    const auto field = static_cast<U64>(std::clamp(exponent + format.bias(), 0, 2 * format.bias()));
    for (const int kept : {0, 1, 4, 8, 11, 24, 52, 52}) {
      const int dropped = std::max(0, format.fraction_bits - kept);
      const U64 fraction = random() >> (64 - format.fraction_bits) >> dropped << dropped;
      values.push_back((random() & format.sign()) | field << format.fraction_bits | fraction);
    }
  }
  if (format.width() == 16) {
    for (U64& value : values) value |= values[random() % values.size()] << 16;
  }
  return values;
}

void add_arithmetic(std::vector<Formula>& formulas, Format f, Rounding r) {
  const std::string operands = strf("{}.{} {},{},{}", r.name, f.name, f.reg('d'), f.reg('a'), f.reg('b'));
  formulas.push_back({"add." + operands, [=](In x) { return f.fma(f.value(x.a), 1, f.value(x.b), r.mode); }});
  formulas.push_back({"mul." + operands, [=](In x) { return f.product(f.value(x.a), f.value(x.b), r.mode); }});
  formulas.push_back({"fma." + operands + "," + f.reg('c'),
                      [=](In x) { return f.fma(f.value(x.a), f.value(x.b), f.value(x.c), r.mode); }});
}

void add_narrowing(std::vector<Formula>& formulas, Format to, Format from, Rounding r) {
  formulas.push_back({strf("cvt.{}.{}.{} {},{}", r.name, to.name, from.name, to.reg('d'), from.reg('a')), [=](In x) {
                        const bool keeps_payload =
                            from.width() == 64 && to.name != "bf16" && std::isnan(from.value(x.a));
                        const U64 same_nan = to.sign() | to.infinity() | U64{1} << (to.fraction_bits - 1);
                        return keeps_payload ? same_nan : to.product(from.value(x.a), 1, r.mode);
                      }});
}

void add_whole_numbers(std::vector<Formula>& formulas, Format f, Rounding r) {
  formulas.push_back({strf("cvt.{0}i.{1}.{1} {2},{3}", r.name, f.name, f.reg('d'), f.reg('a')),
                      [=](In x) { return f.bits(r.whole(f.value(x.a))); }});
  for (const int width : {16, 32, 64}) {
    for (const bool is_signed : {true, false}) {
      const std::string ptx = strf("cvt.{}i.{}{}.{} {},{}", r.name, is_signed ? 's' : 'u', width, f.name,
                                   width == 64   ? "D"
                                   : width == 32 ? "d"
                                                 : "hd",
                                   f.reg('a'));
      formulas.push_back({ptx, [=](In x) -> U64 {
                            const long double whole = r.whole(f.value(x.a));
                            if (std::isnan(whole)) return width == 64 || f.width() == 64 ? U64{1} << (width - 1) : 0;
                            const long double limit = std::ldexp(1.0L, is_signed ? width - 1 : width);
                            const long double kept = std::clamp(whole, is_signed ? -limit : 0, limit - 1);
                            return is_signed ? static_cast<std::int64_t>(kept) : static_cast<U64>(kept);
                          }});
    }
  }
}

double extreme(double a, double b, bool least) {
  if (a == 0 && b == 0) return std::signbit(a) == least ? a : b;
  return least ? std::fmin(a, b) : std::fmax(a, b);
}

double saturated(double value) { return value > 0 ? std::min(value, 1.0) : 0; }

void add_comparisons(std::vector<Formula>& formulas, Format f) {
  const auto add = [&](std::string_view name, bool (*holds)(double, double)) {
    formulas.push_back({strf("setp.{}.{} p,{},{}; selp.b32 d,c,5,p", name, f.name, f.reg('a'), f.reg('b')),
                        [=](In x) { return holds(f.value(x.a), f.value(x.b)) ? x.c : 5; }});
  };
  add("lt", [](double a, double b) { return a < b; });
  add("le", [](double a, double b) { return a <= b; });
  add("eq", [](double a, double b) { return a == b; });
  add("ne", [](double a, double b) { return a < b || a > b; });
  add("ltu", [](double a, double b) { return !(a >= b); });
  add("leu", [](double a, double b) { return !(a > b); });
  add("nan", [](double a, double b) { return std::isunordered(a, b); });
  for (const bool least : {true, false}) {
    formulas.push_back({strf("{}.{} {},{},{}", least ? "min" : "max", f.name, f.reg('d'), f.reg('a'), f.reg('b')),
                        [=](In x) { return f.bits(extreme(f.value(x.a), f.value(x.b), least)); }});
  }
}

std::vector<Formula> formulas_of_any_width(Format f) {
  std::vector<Formula> formulas;
  for (const Rounding& rounding : kRoundings) {
    if (f.width() > 16 || rounding.mode == MPFR_RNDN) add_arithmetic(formulas, f, rounding);
    if (f.width() > 16) add_narrowing(formulas, kF16, f, rounding);
    if (f.width() > 32) add_narrowing(formulas, kF32, f, rounding);
    add_whole_numbers(formulas, f, rounding);
  }
  add_comparisons(formulas, f);
  return formulas;
}

void expect_on_each_target(Format format, std::vector<Formula> formulas) {
  std::ranges::copy(formulas_of_any_width(format), std::back_inserter(formulas));
  for (const std::string_view target : kDistinctTargets) expect_formulas(formulas, awkward_floats(format), target);
  if (format.width() == 32) expect_formulas(formulas, awkward_floats(format), "sm_120", /*uniform=*/true);
}

double f32(U64 bits) { return kF32.value(bits); }
float single(U64 bits) { return static_cast<float>(f32(bits)); }

TEST(Floats, F32RoundsAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const auto ftz = [](U64 bits) { return f32(kF32.flushed(bits)); };
  const auto relu = [](double value) { return value <= 0 ? 0 : value; };
  expect_on_each_target(
      kF32,
      {
          {"fma.rn.ftz.f32 d,a,b,c", [=](In x) { return kF32.flushed(kF32.fma(ftz(x.a), ftz(x.b), ftz(x.c))); }},
          {"add.sat.f32 d,a,b", [](In x) { return kF32.bits(saturated(single(x.a) + single(x.b))); }},
          {"abs.f32 e,b; sub.rn.f32 d,a,e", [](In x) { return kF32.bits(single(x.a) - std::abs(single(x.b))); }},
          {"mul.f32 e,a,c; mul.f32 d,e,0f40800000", [](In x) { return kF32.product(4 * f32(x.a), f32(x.c)); }},
          {"div.rn.f32 d,a,b", [](In x) { return kF32.bits(single(x.a) / single(x.b)); }},
          {"rcp.rn.f32 d,a", [](In x) { return kF32.bits(1 / single(x.a)); }},
          {"sqrt.rn.f32 d,a", [](In x) { return kF32.bits(std::sqrt(single(x.a))); }},
          {"max.NaN.f32 d,a,b",
           [](In x) {
             return kF32.bits(std::isunordered(f32(x.a), f32(x.b)) ? NAN : extreme(f32(x.a), f32(x.b), false));
           }},
          {"set.geu.ftz.f32.f32 d,a,b", [=](In x) { return kF32.bits(ftz(x.a) < ftz(x.b) ? 0 : 1); }},
          {"cvt.rzi.u8.f32 d,a", [](In x) { return static_cast<U64>(f32(x.a) > 0 ? std::min(f32(x.a), 255.0) : 0); }},
          {"cvt.rz.bf16x2.f32 d,a,b",
           [](In x) { return kBF16.product(f32(x.a), 1, MPFR_RNDZ) << 16 | kBF16.product(f32(x.b), 1, MPFR_RNDZ); }},
          {"cvt.rn.relu.bf16.f32 hd,a", [=](In x) { return kBF16.product(relu(f32(x.a)), 1); }},
          {"cvt.rn.satfinite.f16x2.f32 d,0f00000000,a",
           [](In x) { return kF16.product(std::clamp(f32(x.a), -65504.0, 65504.0), 1); }},
      });
}

TEST(Floats, F64RoundsAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_on_each_target(kF64, {{"div.rn.f64 D,A,B", [](In x) { return kF64.bits(kF64.value(x.a) / kF64.value(x.b)); }},
                               {"sqrt.rn.f64 D,A", [](In x) { return kF64.bits(std::sqrt(kF64.value(x.a))); }}});
}

// Both were seen on an RTX 3060.
TEST(Floats, ANanKeepsItsSignThroughDaddAndItsPayloadInF16) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  constexpr U64 kQuiet = U64{1} << 51;
  const auto same_nan = [](In x) { return x.a | kQuiet; };
  expect_formulas(
      {{"sub.rn.f64 D,0d3FF0000000000000,A", same_nan},
       {"abs.f64 E,A; add.rn.f64 D,E,0d3FF0000000000000", same_nan},
       {"cvt.rn.f16.f64 hd,A", [](In x) { return (x.a >> 48 & 0x8000) | 0x7C00 | ((x.a | kQuiet) >> 42 & 0x3FF); }}},
      {0x7FF8'0000'0000'0000, 0xFFFA'BCDE'0000'0001, 0x7FF4'5678'0000'0000, 0xFFF0'0000'0000'0001}, "sm_86");
}

// `half` gives the bits of one half of the result.
template <typename Half>
Formula packed(std::string ptx, Format f, Half half) {
  return {std::move(ptx), [=](In x) {
            const auto at = [&](int shift) -> U64 {
              return half(f.value(x.a >> shift), f.value(x.b >> shift), f.value(x.c >> shift)) << shift;
            };
            return at(0) | at(16);
          }};
}

TEST(Floats, F16RoundsAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_on_each_target(
      kF16,
      {
          {"cvt.f32.f16 d,ha", [](In x) { return kF32.bits(kF16.value(x.a)); }},
          packed("sub.rn.f16x2 d,a,b", kF16, [](double a, double b, double) { return kF16.fma(b, -1, a); }),
          packed("fma.rn.sat.f16x2 d,a,b,c", kF16,
                 [](double a, double b, double c) { return kF16.bits(saturated(kF16.value(kF16.fma(a, b, c)))); }),
          packed("fma.rn.relu.f16x2 d,a,b,c", kF16,
                 [](double a, double b, double c) { return kF16.fma(a, b, c) >= kF16.sign() ? 0 : kF16.fma(a, b, c); }),
          packed("max.f16x2 e,b,c; max.f16x2 d,e,a", kF16,
                 [](double a, double b, double c) { return kF16.bits(extreme(extreme(b, c, false), a, false)); }),
          packed("set.ltu.f16x2.f16x2 d,a,b", kF16,
                 [](double a, double b, double) { return kF16.bits(a >= b ? 0 : 1); }),
          packed("set.gt.u32.f16x2 d,a,b", kF16, [](double a, double b, double) { return U64{a > b ? 0xFFFFU : 0}; }),
      });
}

TEST(Floats, BF16RoundsAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::vector<Formula> everywhere{
      packed("fma.rn.bf16x2 d,a,b,c", kBF16, [](double a, double b, double c) { return kBF16.fma(a, b, c); }),
      packed("min.bf16x2 d,a,b", kBF16, [](double a, double b, double) { return kBF16.bits(extreme(a, b, true)); }),
      packed("max.xorsign.abs.bf16x2 d,a,b", kBF16, [](double a, double b, double) {
        return kBF16.bits(
            std::copysign(std::fmax(std::abs(a), std::abs(b)), std::signbit(a) == std::signbit(b) ? 1 : -1));
      })};
  expect_formulas(everywhere, awkward_floats(kBF16), "sm_86");
  for (const char* target : {"sm_90", "sm_120"})
    expect_formulas(formulas_of_any_width(kBF16), awkward_floats(kBF16), target);
}

TEST(Floats, IntegersConvertInOneRounding) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<Formula> formulas;
  for (const Format& f : {kF16, kF32, kF64}) {
    for (const Rounding& r : kRoundings) {
      const auto add = [&]<typename T>(std::string_view type, std::string_view source, T) {
        formulas.push_back({strf("cvt.{}.{}.{} {},{}", r.name, f.name, type, f.reg('d'), source),
                            [=](In x) { return f.product(static_cast<T>(x.a), 1, r.mode); }});
      };
      add("s8", "a", std::int8_t{}), add("u16", "a", std::uint16_t{}), add("s32", "a", std::int32_t{});
      add("u32", "a", std::uint32_t{}), add("s64", "A", std::int64_t{}), add("u64", "A", U64{});
    }
  }
  std::vector<U64> values{0};
  for (int top = 0; top < 64; ++top) {
    for (const int gap : {11, 24, 53}) {  // Ties, and values just past them.
      const U64 tie = U64{1} << top | U64{1} << std::max(0, top - gap);
      values.insert(values.end(), {tie, tie + 1, tie - 1, -tie, -tie - 1});
    }
  }
  for (const std::string_view target : kDistinctTargets) expect_formulas(formulas, values, target);
}

TEST(Floats, EightBitFormatsAndTf32RoundAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  // E4M3 spends its top exponent on numbers, so it is rounded in a format with more range and the same denormals.
  const auto e4m3 = [](double value) -> U64 {
    constexpr Format kWider{"", 5, 3};
    const U64 bits = kWider.product(std::clamp(value, -448.0, 448.0), 0x1p-8);
    return std::isnan(value) ? 0x7F : (bits >> 1 & 0x80) | (bits & 0x7F);
  };
  const auto e5m2 = [](double value) { return Format{"", 5, 2}.product(std::clamp(value, -57344.0, 57344.0), 1); };
  std::vector<Formula> formulas{
      {"cvt.rn.satfinite.e4m3x2.f32 hd,a,b", [=](In x) { return e4m3(f32(x.a)) << 8 | e4m3(f32(x.b)); }},
      {"cvt.rn.satfinite.e5m2x2.f16x2 hd,a",
       [=](In x) { return e5m2(kF16.value(x.a >> 16)) << 8 | e5m2(kF16.value(x.a)); }},
      {"cvt.rn.f16x2.e5m2x2 d,ha",
       [](In x) { return kF16.bits(kF16.value(x.a & 0xFF00)) << 16 | kF16.bits(kF16.value(x.a << 8)); }},
      {"cvt.rn.f16x2.e4m3x2 e,ha; cvt.rn.satfinite.e4m3x2.f16x2 hd,e", [](In x) {
         const auto byte = [&](int shift) {
           return ((x.a >> shift & 0x7F) == 0x7F ? 0x7F : x.a >> shift & 0xFF) << shift;
         };
         return byte(8) | byte(0);
       }}};
  expect_formulas(formulas, awkward_floats(kF32), "sm_89");
  formulas.push_back({"cvt.rn.tf32.f32 d,a", [](In x) { return Format{"", 8, 10}.product(f32(x.a), 1) << 13; }});
  for (const char* target : {"sm_90", "sm_100", "sm_120"}) expect_formulas(formulas, awkward_floats(kF32), target);
}

// A format with no infinity is rounded in one with a further bit of exponent and the same denormals.
struct FiniteFormat {
  Format narrow;
  double largest;

  Format wider() const { return {"", narrow.exponent_bits + 1, narrow.fraction_bits}; }
  double scale() const { return std::ldexp(1.0, narrow.bias() - wider().bias()); }
  double value(U64 bits) const {
    return wider().value((bits & narrow.sign()) << 1 | (bits & (narrow.sign() - 1))) / scale();
  }
  U64 bits(double value) const {
    const U64 rounded = wider().product(std::isnan(value) ? largest : std::clamp(value, -largest, largest), scale());
    return (rounded >> 1 & narrow.sign()) | (rounded & (narrow.sign() - 1));
  }
};

TEST(Floats, FourAndSixBitFormatsRoundAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<Formula> formulas;
  for (const FiniteFormat& f : {FiniteFormat{{"e2m3", 2, 3}, 7.5}, FiniteFormat{{"e3m2", 3, 2}, 28}}) {
    formulas.push_back({strf("cvt.rn.satfinite.{}x2.f32 hd,a,b", f.narrow.name),
                        [=](In x) { return f.bits(f32(x.a)) << 8 | f.bits(f32(x.b)); }});
    formulas.push_back({strf("and.b16 he,ha,0x3f3f; cvt.rn.f16x2.{}x2 d,he", f.narrow.name),
                        [=](In x) { return kF16.bits(f.value(x.a >> 8)) << 16 | kF16.bits(f.value(x.a)); }});
  }
  constexpr FiniteFormat kE2M1{{"e2m1", 2, 1}, 6};
  const auto pair = [=](U64 upper, U64 lower) { return kE2M1.bits(f32(upper)) << 4 | kE2M1.bits(f32(lower)); };
  formulas.push_back(
      {"{.reg .b8 w,x,y,z; cvt.rn.satfinite.e2m1x2.f32 w,a,b; cvt.rn.satfinite.e2m1x2.f32 x,b,c;"
       "cvt.rn.satfinite.e2m1x2.f32 y,c,a; cvt.rn.satfinite.e2m1x2.f32 z,a,c; mov.b32 d,{w,x,y,z};} mov.b32 d,d",
       [=](In x) { return pair(x.a, x.b) | pair(x.b, x.c) << 8 | pair(x.c, x.a) << 16 | pair(x.a, x.c) << 24; }});
  formulas.push_back({"{.reg .b8 w,x,y,z; mov.b32 {w,x,y,z},a; cvt.rn.f16x2.e2m1x2 d,y;} mov.b32 d,d", [=](In x) {
                        return kF16.bits(kE2M1.value(x.a >> 20)) << 16 | kF16.bits(kE2M1.value(x.a >> 16));
                      }});
  for (const char* target : {"sm_100a", "sm_120a"}) expect_formulas(formulas, awkward_floats(kF32), target);
}

TEST(Floats, BareExponentsRoundToPowersOfTwoAndScaleOtherFormats) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const auto power = [](U64 bits) { return (bits & 0xFF) == 0xFF ? NAN : std::ldexp(1.0, int(bits & 0xFF) - 127); };
  const auto exponent = [](double (*whole)(double), double most, double value) {
    return std::isnan(value) ? 0xFF : static_cast<U64>(std::clamp(whole(std::log2(std::abs(value))) + 127, 0.0, most));
  };
  const auto scaled = [=](In x, int shift) {
    return kBF16.product(kF16.value(x.a >> shift << 8), power(x.b >> shift)) << 2 * shift;
  };
  expect_formulas(
      {{"cvt.rz.ue8m0x2.f32 hd,a,b",
        [=](In x) { return exponent(std::floor, 255, f32(x.a)) << 8 | exponent(std::floor, 255, f32(x.b)); }},
       {"cvt.rp.satfinite.ue8m0x2.bf16x2 hd,a",
        [=](In x) {
          return exponent(std::ceil, 254, kBF16.value(x.a >> 16)) << 8 | exponent(std::ceil, 254, kBF16.value(x.a));
        }},
       {"cvt.rn.bf16x2.ue8m0x2 d,ha", [=](In x) { return kBF16.bits(power(x.a >> 8)) << 16 | kBF16.bits(power(x.a)); }},
       {"cvt.rn.scaled::n2::ue8m0.bf16x2.e5m2x2 d,ha,hb", [=](In x) { return scaled(x, 8) | scaled(x, 0); }}},
      awkward_floats(kF32), "sm_120a", false, Tool::kTritonPtxas);
}

TEST(Floats, BlackwellsPairsAndMixedSumsRoundAsMpfrDoes) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::vector<Formula> formulas{
      {"mov.b64 E,{a,b}; mov.b64 F,{c,a}; fma.rm.f32x2 D,E,F,F",
       [](In x) {
         return kF32.fma(f32(x.b), f32(x.a), f32(x.a), MPFR_RNDD) << 32 |
                kF32.fma(f32(x.a), f32(x.c), f32(x.c), MPFR_RNDD);
       }},
      {"mov.b64 {d,e},A; mov.b64 E,{e,d}; mov.b64 F,{b,b}; mul.rn.f32x2 D,E,F",
       [](In x) { return kF32.product(f32(x.a), f32(x.b)) << 32 | kF32.product(f32(x.a >> 32), f32(x.b)); }},
      {"neg.f32 e,b; mov.b64 E,{a,e}; add.rn.f32x2 D,E,C",
       [](In x) { return kF32.fma(f32(x.b), -1, f32(x.c >> 32)) << 32 | kF32.fma(f32(x.a), 1, f32(x.c)); }},
      {"{.reg .b16 l; mov.b32 {l,he},a;} sub.rz.f32.bf16 d,he,b",
       [](In x) { return kF32.fma(kBF16.value(x.a >> 16), 1, -f32(x.b), MPFR_RNDZ); }},
      {"fma.rn.f32.f16 d,ha,hb,c", [](In x) { return kF32.fma(kF16.value(x.a), kF16.value(x.b), f32(x.c)); }},
      {"min.f32 d,a,b,c", [](In x) { return kF32.bits(extreme(extreme(f32(x.a), f32(x.b), true), f32(x.c), true)); }}};
  for (const char* target : {"sm_100", "sm_120"}) expect_formulas(formulas, awkward_floats(kF32), target);
}

TEST(Floats, APackedPowerOfTwoIsTheNearestInEachHalf) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const Formula powers =
      packed("ex2.approx.f16x2 d,a", kF16, [](double a, double, double) { return kF16.product(std::exp2(a), 1); });
  for (const char* target : {"sm_90", "sm_103"}) expect_formulas({powers}, awkward_floats(kF16), target);
}

TEST(Floats, AWarpFindsItsExtremeFloat) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = ptx_kernel(R"(mad.wide.u32 X,t,4,X; ld.global.f32 a,[X]; redux.sync.max.f32 b,a,-1;
      redux.sync.min.abs.f32 c,a,-1; redux.sync.min.NaN.f32 d,a,-1; st.global.v4.f32 [Y],{b,c,d,b};)",
                                         "sm_100a");
  const Tensor x = Tensor::from<float>({4}, {-5, NAN, 3, -2});
  const Tensor y = Tensor::zeros(DType::kF32, {4});
  emulate(kernel, {.block = {4}}, {x, y});
  EXPECT_TRUE(same_bits(y, Tensor::from<float>({4}, {3, 2, std::bit_cast<float>(0x7FFF'FFFF), 3})));
}

}  // namespace floats
}  // namespace warpsmith::test
