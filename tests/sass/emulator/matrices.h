// Random matrices for the tensor cores, their fragments as PTX's manual lays them out, and a model of their product.
// The model is the rule of docs/reference/tensor-cores.md in MPFR, and shares nothing with the emulator.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "sass/emulator/float_format.h"

namespace warpsmith::test::matrices {

using floats::U64;

struct Type {
  std::string_view name;
  int bits = 0;  // In a register.
  int exponent_bits = 0;
  int fraction_bits = 0;
  int shift = 0;  // Of the number within those bits.

  bool is_float() const { return exponent_bits != 0; }
  floats::Format format() const { return {name, exponent_bits, fraction_bits}; }
  U64 mask() const { return ~U64{0} >> (64 - bits); }

  double value(U64 code) const {
    if (!is_float()) return static_cast<double>(code) - (name[0] == 's' && code > mask() / 2 ? std::ldexp(1, bits) : 0);
    code >>= shift;
    const U64 magnitude = code & (format().sign() - 1);
    if (exponent_bits > 4 || magnitude < format().infinity()) return format().value(code);
    // The smallest formats spend their top exponent on numbers.
    return name == "e4m3" && magnitude == 0x7F ? NAN : 2 * format().value(code - (U64{1} << fraction_bits));
  }

  // A denormal has the exponent of the least normal number.
  int exponent(double value) const { return std::max(std::ilogb(value), 1 - format().bias()); }
};

inline constexpr Type kF64{"f64", 64, 11, 52};
inline constexpr Type kF32{"f32", 32, 8, 23};
inline constexpr Type kTF32{"tf32", 32, 8, 10, 13};
inline constexpr Type kF16{"f16", 16, 5, 10};
inline constexpr Type kBF16{"bf16", 16, 8, 7};
inline constexpr Type kE5M2{"e5m2", 8, 5, 2};
inline constexpr Type kE4M3{"e4m3", 8, 4, 3};
inline constexpr Type kE3M2{"e3m2", 8, 3, 2};
inline constexpr Type kE2M3{"e2m3", 8, 2, 3};
inline constexpr Type kE2M1{"e2m1", 8, 2, 1, 2};
inline constexpr Type kS32{"s32", 32};
inline constexpr Type kS8{"s8", 8};
inline constexpr Type kU8{"u8", 8};
inline constexpr Type kS4{"s4", 4};
inline constexpr Type kU4{"u4", 4};
inline constexpr Type kBit{"b1", 1};

struct Problem {
  int depth = 0;
  Type a;
  Type b;
  Type sum;
  std::string_view suffix;
  std::optional<int> selector;  // If A is sparse.

  int stored_depth() const { return selector ? depth / 2 : depth; }
};

// Floats are small whole numbers, which add exactly in any order; near 1; of the greatest significand and one sign;
// near and among the denormals; of any finite size; or anything, infinities and NaNs too.
enum class Spread { kWhole, kOrdinary, kFull, kTiny, kFinite, kAny };
inline constexpr std::initializer_list<Spread> kEverySpread{Spread::kWhole, Spread::kOrdinary, Spread::kFull,
                                                            Spread::kTiny,  Spread::kFinite,   Spread::kAny};

// `scale` multiplies the exponent of a tiny number, so that a product of two can be about as tiny as a sum.
inline U64 draw_code(const Type& type, Spread spread, double scale, std::mt19937_64& random) {
  if (type.name == "s32")
    return (random() % 2 == 0 ? random() : 0x8000'0000 + random() % 20'000 - 10'000) & type.mask();
  if (!type.is_float()) return random() & type.mask();
  const floats::Format format = type.format();
  if (spread == Spread::kWhole) return format.bits(static_cast<int>(random() % 7) - 3) << type.shift;
  const U64 unused = type.name == "tf32" ? random() % (1 << type.shift) : 0;
  const U64 top_fraction = (U64{1} << type.fraction_bits) - 1;
  const auto number = [&](int exponent, U64 fraction, U64 sign) {
    const U64 field = std::clamp(exponent + format.bias(), 0, 2 * format.bias());
    return ((sign & format.sign()) | field << type.fraction_bits | (fraction & top_fraction)) << type.shift | unused;
  };
  const U64 fraction = random();
  const U64 sign = random();
  const int jitter = static_cast<int>(random() % 7) - 4;
  if (spread == Spread::kFull) return number(0, top_fraction, 0);
  if (random() % 8 == 0) return number(-format.bias(), 0, sign);
  if (spread == Spread::kTiny) return number(static_cast<int>(-format.bias() * scale) + jitter, fraction >> 62, sign);
  if (spread == Spread::kFinite)
    return number(static_cast<int>(random() % (2 * format.bias() + 1)) - format.bias(), fraction, sign);
  if (spread == Spread::kAny && random() % 40 == 0)
    return ((sign & format.sign()) | format.infinity() | (fraction % 4 == 0 ? top_fraction : 0)) << type.shift;
  return number(jitter, fraction, sign);
}

using Matrix = std::vector<std::vector<U64>>;

struct Operands {
  Matrix a;       // By row, as it is stored.
  Matrix depths;  // Where each element of A lies.
  Matrix places;  // Of a sparse A: the two bits of metadata for each byte, or for each 16 bits of a wider type.
  Matrix b;       // By column.
  Matrix c;       // By row.
};

inline Operands draw(const Problem& p, int rows, int columns, Spread spread, std::mt19937_64& random) {
  const auto matrix = [&](const Type& type, int count, int length, double scale) {
    Matrix codes(count, std::vector<U64>(length));
    for (auto& row : codes) std::ranges::generate(row, [&] { return draw_code(type, spread, scale, random); });
    return codes;
  };
  const double scale = p.a.exponent_bits == 8 ? 0.52 : 0.85;
  Operands o{.a = matrix(p.a, rows, p.stored_depth(), scale), .depths = Matrix(rows), .places = Matrix(rows)};
  o.b = matrix(p.b, columns, p.depth, scale);
  o.c = matrix(p.sum, rows, columns, 1.02);
  for (int row = 0; row < rows; ++row) {
    // Two of four elements are kept; or one of two for tf32, or two of four pairs for 4 bits.
    const int group = p.a.bits == 32 ? 2 : p.a.bits == 4 ? 8 : 4;
    for (int first = 0; first < p.depth; first += group) {
      const U64 low = p.a.bits == 32 ? random() % 2 * 2 : random() % 3;
      const U64 high = p.a.bits == 32 ? low + 1 : low + 1 + random() % (3 - low);
      o.places[row].insert(o.places[row].end(), {low, high});
      for (int i = 0; i < group; ++i) {
        const U64 place = i * 4 / group;
        if (!p.selector || place == low || place == high) o.depths[row].push_back(first + i);
      }
    }
  }
  return o;
}

struct Rule {
  int terms = 0;
  int kept_bits = 0;
  int least_exponent = 0;
  int least_half_exponent = 0;
};

inline Rule rule_of(std::string_view target, const Type& factor) {
  const bool ampere = target.starts_with("sm_8");
  const bool short_sums = factor.bits == 8 && !target.starts_with("sm_120");
  const int terms = (ampere ? 128 : 256) / factor.bits;
  return ampere ? Rule{terms, short_sums ? 13 : 24, -132, -20} : Rule{terms, short_sums ? 13 : 25, -133, -21};
}

using Factors = std::span<const std::array<double, 2>>;

inline double model_step(const Problem& p, const Rule& rule, Factors factors, double addend) {
  double plain = addend;
  for (const auto& [x, y] : factors) plain += x * y;
  if (!std::isfinite(plain)) return plain;

  const bool to_half = p.sum.bits == 16;
  int top = to_half ? rule.least_half_exponent : rule.least_exponent;
  if (addend != 0) top = std::max(top, kF32.exponent(addend));
  for (const auto& [x, y] : factors) {
    if (x != 0 && y != 0) top = std::max(top, p.a.exponent(x) + p.b.exponent(y));
  }
  MPFR_DECL_INIT(term, 128);
  MPFR_DECL_INIT(sum, 128);
  mpfr_set_zero(sum, 1);
  const auto add = [&](double x, double y) {
    mpfr_set_d(term, x, MPFR_RNDN);
    mpfr_mul_d(term, term, y, MPFR_RNDN);
    mpfr_mul_2si(term, term, rule.kept_bits - top, MPFR_RNDN);
    mpfr_trunc(term, term);
    mpfr_add(sum, sum, term, MPFR_RNDN);
  };
  add(addend, 1);
  for (const auto& [x, y] : factors) add(x, y);
  const double exact = std::ldexp(mpfr_get_d(sum, MPFR_RNDN), top - rule.kept_bits);
  if (to_half) return floats::kF16.value(floats::kF16.product(exact, 1));
  if (std::abs(exact) >= 0x1p128) return exact * INFINITY;
  const floats::Format kept{"", 8, std::min(rule.kept_bits, 23)};
  return kept.value(kept.product(exact, 1, MPFR_RNDZ));
}

inline U64 model_sum(const Problem& p, const Rule& rule, Factors factors, double sum) {
  if (p.sum.is_float() && p.sum.bits != 64) {
    for (std::size_t k = 0; k < factors.size(); k += rule.terms) {
      sum = model_step(p, rule, factors.subspan(k, std::min<std::size_t>(rule.terms, factors.size() - k)), sum);
    }
    return p.sum.format().bits(sum);
  }
  for (const auto& [x, y] : factors) sum += p.suffix == ".xor.popc" ? std::abs(x - y) : x * y;
  if (p.sum.is_float()) return p.sum.format().bits(sum);
  if (p.suffix == ".satfinite") sum = std::clamp(sum, -0x1p31, 0x1p31 - 1);
  return static_cast<U64>(static_cast<std::int64_t>(sum)) & p.sum.mask();
}

inline Matrix model_product(const Problem& p, const Operands& o, const Rule& rule, double sign = 1, bool adds = true) {
  Matrix d = o.c;
  for (std::size_t row = 0; row < o.a.size(); ++row) {
    for (std::size_t column = 0; column < o.b.size(); ++column) {
      std::vector<std::array<double, 2>> factors(o.a[row].size());
      for (std::size_t k = 0; k < factors.size(); ++k) {
        factors[k] = {sign * p.a.value(o.a[row][k]), p.b.value(o.b[column][o.depths[row][k]])};
      }
      d[row][column] = model_sum(p, rule, factors, adds ? p.sum.value(o.c[row][column]) : 0);
    }
  }
  return d;
}

// Each thread has a record with the fragments of these, each at a fixed place.
enum Part { kA, kB, kMetadata, kC, kD };
inline constexpr std::array kPartOffsets{0, 64, 96, 128, 640};
inline constexpr int kRecordBytes = 1152;

// The PTX that moves a thread's fragments between its record, in X, and registers. The metadata is in e.
class Registers {
 public:
  explicit Registers(int word_bits)
      : word_bits_(word_bits),
        before_(strf(".reg .b{} v<300>; mad.wide.u32 X, t, {}, X; ld.global.b32 e, [X+{}];", word_bits, kRecordBytes,
                     kPartOffsets[kMetadata])) {}

  // A list of registers that hold so many bits.
  std::string loaded(Part part, int bits) { return list(bits, part, std::nullopt); }
  std::string stored(Part part, int bits, std::optional<Part> from = std::nullopt) { return list(bits, from, part); }

  const std::string& before() const { return before_; }
  const std::string& after() const { return after_; }

 private:
  std::string list(int bits, std::optional<Part> from, std::optional<Part> to) {
    std::vector<std::string> names;
    for (int bit = 0; bit < bits; bit += word_bits_) {
      names.push_back(strf("v{}", used_++));
      if (from) before_ += strf("ld.global.b{} {}, [X+{}];", word_bits_, names.back(), kPartOffsets[*from] + bit / 8);
      if (to) after_ += strf("st.global.b{} [X+{}], {};", word_bits_, kPartOffsets[*to] + bit / 8, names.back());
    }
    return "{" + join(names) + "}";
  }

  int word_bits_;
  int used_ = 0;
  std::string before_;
  std::string after_;
};

// The records of one warp, or of a warpgroup, whose B is elsewhere.
class Fragments {
 public:
  Fragments(const Problem& p, const Operands& o, int threads)
      : sum_(p.sum),
        halves_(static_cast<int>(o.a.size()) * 4 / threads),
        records_(Tensor::zeros(DType::kU64, {threads, kRecordBytes / 8})) {
    const int run = std::max(1, 32 / p.a.bits);
    for (int t = 0; t < threads; ++t) {
      const auto k_of = [&](int chunk, int i) { return chunk * 4 * run + t % 4 * run + i % run; };
      for (int i = 0; i < halves_ * p.stored_depth() / 4; ++i) {
        put(t, kA, p.a.bits, i, o.a[row_of(t, i / run % halves_)][k_of(i / run / halves_, i)]);
      }
      for (int i = 0; threads == 32 && i < p.depth / 4; ++i) put(t, kB, p.b.bits, i, o.b[t / 4][k_of(i / run, i)]);
      for (int i = 0; i < halves_ * std::ssize(o.b) / 4; ++i) put(t, kC, sum_.bits, i, sum_of(o.c, t, i));
      if (p.selector) put_metadata(p, o, t);
    }
  }

  const Tensor& tensor() const { return records_; }

  void expect_d(const Matrix& d, Spread spread) const {
    for (int t = 0; t < records_.shape()[0]; ++t) {
      for (int i = 0; i < halves_ * std::ssize(d[0]) / 4; ++i) {
        const U64 actual = word(t, kD, i * sum_.bits) >> i * sum_.bits % 64 & sum_.mask();
        if (actual == sum_of(d, t, i)) continue;
        ADD_FAILURE() << strf("with spread {}, sum {} of thread {} is {:#x}, not {:#x}", static_cast<int>(spread), i, t,
                              actual, sum_of(d, t, i));
        return;
      }
    }
  }

 private:
  int row_of(int t, int half) const { return t / 32 * 16 + t % 32 / 4 + half * 8; }
  U64 sum_of(const Matrix& sums, int t, int i) const {
    return sums[row_of(t, i / 2 % halves_)][i / 2 / halves_ * 8 + t % 4 * 2 + i % 2];
  }

  U64& word(int t, Part part, int bit) const {
    return records_.values<U64>()[(t * kRecordBytes + kPartOffsets[part]) / 8 + bit / 64];
  }
  void put(int t, Part part, int bits, int index, U64 code) {
    word(t, part, index * bits) |= code << index * bits % 64;
  }

  // The selector names one, two or all four of a quad's threads. With 16 bits or more, each has some of both its rows.
  void put_metadata(const Problem& p, const Operands& o, int t) {
    const int sharers = static_cast<int>(o.places[0].size()) / 8;
    const int turn = t % 4 - *p.selector * sharers;
    for (int i = 0; turn >= 0 && turn < sharers && i < 16; ++i) {
      put(t, kMetadata, 2, i,
          p.a.bits >= 16 ? o.places[row_of(t, i / 8)][turn * 8 + i % 8]
                         : o.places[row_of(t, turn % 2)][turn / 2 * 16 + i]);
    }
  }

  Type sum_;
  int halves_;  // The groups of eight rows that a warp has.
  Tensor records_;
};

}  // namespace warpsmith::test::matrices
