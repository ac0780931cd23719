// A tile's sums are kept by column, so that the 16 rows fill vectors and each element of B is broadcast over them.
// The loops are free of branches, for the compiler to vectorise. `exact_step` is the rule itself, one sum at a time.
#include "sass/emulator/semantics/products.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "sass/emulator/semantics/numbers.h"
#include "sass/emulator/semantics/small_floats.h"

namespace warpsmith::emulator {
namespace {

using sass::Element;

constexpr int kTileRows = 16;
constexpr int kTileColumns = 8;
constexpr int kQuad = 4;  // The lanes that share a row.
constexpr int kHalfTile = kQuad * kTileRows;
constexpr int kTileSums = kTileRows * kTileColumns;

template <typename T, int kCount>
struct alignas(64) Values : std::array<T, kCount> {};

template <int kCount, typename Value>
auto tabulate(const Value& value) {
  Values<decltype(value(0)), kCount> values;
  for (int i = 0; i < kCount; ++i) values[i] = value(i);
  return values;
}

// Sixteen rows of each column, the even columns first.
template <typename T>
using Tile = Values<T, kTileSums>;

constexpr int column_at(int place) { return place % kQuad * 2 + place / kQuad; }

// Two registers, of the upper and the lower eight rows, as 16 rows for each lane of a quad.
Values<std::uint32_t, kHalfTile> by_column(const Words& upper, const Words& lower) {
  Values<std::uint32_t, kHalfTile> rows;
  for (int l = 0; l < kWarpSize; ++l) rows[l] = upper[l], rows[kWarpSize + l] = lower[l];
  Values<std::uint32_t, kHalfTile> columns;
  for (int row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 4
    for (int q = 0; q < kQuad; ++q) columns[q * kTileRows + row] = rows[row * kQuad + q];
  }
  return columns;
}

void set_by_row(const std::uint32_t* columns, Words& upper, Words& lower) {
  Values<std::uint32_t, kHalfTile> rows;
  for (int row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 4
    for (int q = 0; q < kQuad; ++q) rows[row * kQuad + q] = columns[q * kTileRows + row];
  }
  for (int l = 0; l < kWarpSize; ++l) upper[l] = rows[l];
  for (int l = 0; l < kWarpSize; ++l) lower[l] = rows[kWarpSize + l];
}

// Exponents.

// A sum of two exponents shows whether a factor was zero, and above all whether one was infinite or NaN.
constexpr int kZeroExponent = -1000;
constexpr int kSpecialExponent = 4000;

// A denormal has the exponent of the least normal number.
int f32_exponent(std::uint32_t bits) {
  const auto magnitude = static_cast<std::int32_t>(bits & ~kSignBit);
  const int biased = magnitude >> 23;
  const int finite = magnitude == 0 ? kZeroExponent : std::max(biased, 1) - 127;
  return biased == 0xFF ? kSpecialExponent : finite;
}

int small_exponent(const SmallFloat& format, std::uint32_t bits) {
  const int finite = format.magnitude(bits) == 0 ? kZeroExponent : format.biased_exponent(bits) - format.bias();
  return format.magnitude(bits) > format.largest ? kSpecialExponent : finite;
}

// Factors.

// One element from each word of 16 bytes of depth: of every row of A, by column, or of every column of a tile of B.
template <int kCount>
struct Slice {
  Values<float, kCount> value;
  Values<int, kCount> exponent;
};
using SliceOfA = Slice<kHalfTile>;
using SliceOfB = Slice<kWarpSize>;

// The deepest factor is 128 integers of 4 bits.
constexpr int kMaxSlices = 128 / kQuad;

SmallFloat small_float(Element element) {
  if (element == Element::kE5M2) return kE5M2Float;
  if (element == Element::kE4M3) return kE4M3Float;
  if (element == Element::kE3M2) return kE3M2Float;
  return element == Element::kE2M3 ? kE2M3Float : kE2M1Float;
}

template <int kCount>
void unpack(const std::uint32_t* __restrict words, Element element, int shift, std::uint32_t flip,
            Slice<kCount>& __restrict slice) {
  const int above = 32 - shift - sass::bits_of(element);
  const auto unpack_small = [&](const SmallFloat format, int from) {
    for (int i = 0; i < kCount; ++i) {
      slice.value[i] = as_float(format.widen(words[i] >> from) ^ flip);
      slice.exponent[i] = small_exponent(format, words[i] >> from);
    }
  };
  if (element == Element::kF16) {
    unpack_small(kHalfFloat, shift);
  } else if (element == Element::kBF16 || element == Element::kTF32) {
    const std::uint32_t kept = element == Element::kBF16 ? 0xFFFF'0000 : 0xFFFF'E000;
    for (int i = 0; i < kCount; ++i) {
      slice.value[i] = as_float((words[i] << above & kept) ^ flip);
      slice.exponent[i] = f32_exponent(words[i] << above & kept);
    }
  } else if (element <= Element::kS32) {
    const int mask = element == Element::kS4 || element == Element::kS8 ? -1 : (1 << sass::bits_of(element)) - 1;
    for (int i = 0; i < kCount; ++i) {
      slice.value[i] = static_cast<float>(static_cast<std::int32_t>(words[i] << above) >> (above + shift) & mask);
    }
  } else {
    unpack_small(small_float(element), element == Element::kE2M1 ? shift + 2 : shift);  // In the middle of its byte.
  }
}

// `line` is a row of A or a column of B.
double scale_of(const Scales& scales, int line, int k, int depth) {
  const std::uint32_t word = (*scales.words)[line % 8 * kQuad + scales.lane + line / 8];
  const std::uint32_t byte = word >> (scales.first_byte + k * scales.count / depth) % 4 * 8 & 0xFF;
  return scales.are_e4m3 ? as_float(kE4M3Float.widen(byte & 0x7F)) : e8_value(byte);
}

// Sums.

// How a step of floats is rounded.
struct StepRule {
  int slices;
  int kept_bits;  // Below the largest exponent.
  int least_exponent;
  bool to_half;

  // A sum has no more fraction bits than its terms were given.
  std::uint32_t sum_mask() const { return to_half ? ~0U : ~0U << std::max(23 - kept_bits, 0); }
};

StepRule step_rule(const Product& product) {
  const sass::TensorCores& cores = product.cores;
  const int bits = sass::bits_of(product.form.a);
  const bool to_half = product.form.sum == Element::kF16;
  return {.slices = 8 * cores.step_bytes / bits / kQuad,
          .kept_bits = bits == 8 ? cores.fp8_kept_bits : cores.kept_bits,
          .least_exponent = to_half ? cores.least_half_exponent : cores.least_exponent,
          .to_half = to_half};
}

// The products of one sum in one step. Each is exact as a double.
struct Terms {
  std::array<double, 64> values;
  int count = 0;
  int top = kZeroExponent;
};

[[gnu::noinline]] std::uint32_t exact_step(const Terms& terms, std::uint32_t addend, const StepRule& rule) {
  const int top = std::max({terms.top, f32_exponent(addend), rule.least_exponent});
  const bool finite = top < kSpecialExponent / 2;
  const double unit = finite ? std::ldexp(1, top - rule.kept_bits) : 1;
  double units = std::trunc(as_float(addend) / unit);
  for (int i = 0; i < terms.count; ++i) units += std::trunc(terms.values[i] / unit);
  const double sum = units * unit;
  if (std::isnan(sum)) return numeric::kF32Nan;
  if (sum == 0) return 0;
  if (rule.to_half) return as_bits(numeric::from_f16(numeric::to_f16(sum)));
  if (std::abs(sum) >= 0x1p128) return kF32Infinity | (sum < 0 ? kSignBit : 0);
  const auto nearest = static_cast<float>(sum);
  return (as_bits(nearest) - (std::abs(nearest) > std::abs(sum) ? 1 : 0)) & rule.sum_mask();
}

// Calls `take` with each sum's place in the tile, and the four elements of its row and of its column in two slices.
template <typename T, typename Take>
void for_each_sum(const Values<T, kHalfTile>& a, const Values<T, kWarpSize>& b, const Take& take) {
#pragma GCC unroll 8
  for (int place = 0; place < kTileColumns; ++place) {
    const int lane = column_at(place) * kQuad;
    const std::array column{b[lane], b[lane + 1], b[lane + 2], b[lane + 3]};
    for (int row = 0; row < kTileRows; ++row) {
      take(place * kTileRows + row,
           std::array{a[row], a[kTileRows + row], a[2 * kTileRows + row], a[3 * kTileRows + row]}, column);
    }
  }
}

// The same as exact_step, in f32 and 32-bit integers. It declines if an exponent is too extreme for those.
bool quick_step(std::span<const SliceOfA> a, const SliceOfB* b, const StepRule rule, Tile<std::uint32_t>& sums) {
  constexpr int kLeastTop = -100;
  constexpr int kGreatestTop = 119;
  constexpr int kLowBits = 12;  // A sum may need 34 bits, so it is kept in two parts.
  constexpr int kSlicesInAWord = 4;

  Tile<int> top = tabulate<kTileSums>([&](int i) { return f32_exponent(sums[i]); });
  for (std::size_t s = 0; s < a.size(); ++s) {
    for_each_sum(a[s].exponent, b[s].exponent, [&](int i, const auto& x, const auto& y) {
      const int first = std::max(x[0] + y[0], x[1] + y[1]);
      const int second = std::max(x[2] + y[2], x[3] + y[3]);
      top[i] = std::max(int{top[i]}, std::max(first, second));
    });
  }
  int extreme = 0;
  for (const int one : top)
    extreme |= static_cast<int>(one > kGreatestTop) | ((one < kLeastTop) & (one > kZeroExponent / 2));
  if (extreme != 0) return false;

  const int least = std::max(rule.least_exponent, kLeastTop);
  const auto scale =
      tabulate<kTileSums>([&](int i) { return power_of_two(rule.kept_bits - std::max(int{top[i]}, least)); });
  Tile<int> low = tabulate<kTileSums>([&](int i) { return static_cast<int>(as_float(sums[i]) * scale[i]); });
  Tile<int> high = tabulate<kTileSums>([&](int i) { return low[i] >> kLowBits; });
  for (int& part : low) part &= (1 << kLowBits) - 1;
  for (std::size_t s = 0; s < a.size(); ++s) {
    for_each_sum(a[s].value, b[s].value, [&](int i, const auto& x, const auto& y) {
      const auto term = [&](int q) { return static_cast<int>(x[q] * y[q] * scale[i]); };
      low[i] += (term(0) + term(1)) + (term(2) + term(3));
    });
    if (s % kSlicesInAWord != kSlicesInAWord - 1 && s + 1 != a.size()) continue;
    for (int i = 0; i < kTileSums; ++i) high[i] += low[i] >> kLowBits, low[i] &= (1 << kLowBits) - 1;
  }

  // Toward zero; or for f16 to odd, so that rounding again is the same as rounding once.
  const std::uint32_t sticky = rule.to_half ? 1 : 0;
  const std::uint32_t mask = rule.sum_mask();
  for (int i = 0; i < kTileSums; ++i) {
    const float upper = static_cast<float>(high[i]) * (1 << kLowBits);
    const float nearest = upper + static_cast<float>(low[i]);
    const std::uint32_t error = as_bits(static_cast<float>(low[i]) - (nearest - upper));
    const std::uint32_t inexact = std::min(error << 1, 1U);
    const std::uint32_t units = (as_bits(nearest) - (inexact & (error ^ as_bits(nearest)) >> 31)) | (inexact & sticky);
    sums[i] = as_bits(as_float(units & mask) * as_float(2 * as_bits(1.0F) - as_bits(scale[i])));
  }
  if (rule.to_half) {
    for (std::uint32_t& sum : sums) sum = rounded_to_half(sum);
  }
  return true;
}

class Multiplier {
 public:
  explicit Multiplier(const Product& product)
      : product_(product),
        form_(product.form),
        bits_(sass::bits_of(form_.a)),
        run_(32 / bits_),
        halves_(form_.rows / 8),
        a_chunks_(form_.a_registers() / halves_),
        b_chunks_(form_.sparse ? 2 * a_chunks_ : a_chunks_) {}

  void run() {
    if (form_.a != Element::kBit) unpack_a();
    const int registers = form_.sum == Element::kF16 ? 2 : 2 * halves_;
    for (std::ptrdiff_t tile = 0; tile < form_.tiles(); ++tile) {
      Tile<std::uint32_t> sums;
      load_sums(product_.c == nullptr ? kNoSums.data() : product_.c + tile * registers, sums);
      const Words* b = product_.b + tile * b_chunks_;
      if (form_.a != Element::kBit) unpack_b(b);
      form_.sum == Element::kS32 ? add_integers(b, sums) : add_floats(sums);
      store_sums(sums, product_.d + tile * registers);
    }
  }

 private:
  static constexpr std::array<Words, 4> kNoSums{};

  bool is_scaled() const { return product_.a_scales.words != nullptr; }

  void unpack_a() {
    for (int chunk = 0; chunk < a_chunks_; ++chunk) {
      const auto words = by_column(product_.a[chunk * halves_], product_.a[chunk * halves_ + halves_ - 1]);
      for (int i = 0; i < run_; ++i) {
        unpack(words.data(), form_.a, i * bits_, product_.negated ? kSignBit : 0, a_[chunk * run_ + i]);
      }
    }
  }

  void unpack_b(const Words* b) {
    for (int chunk = 0; chunk < b_chunks_; ++chunk) {
      for (int i = 0; i < run_; ++i) unpack(b[chunk].values, form_.b, i * bits_, 0, b_[chunk * run_ + i]);
    }
  }

  // Sums of f16 are held as f32. With only eight rows, the lower eight repeat the upper.
  void load_sums(const Words* c, Tile<std::uint32_t>& sums) const {
    for (int odd = 0; odd < 2; ++odd) {
      const bool halves = form_.sum == Element::kF16;
      auto words = halves ? by_column(c[0], c[1]) : by_column(c[odd], c[odd + 2 * (halves_ - 1)]);
      if (halves) {
        for (std::uint32_t& word : words) word = kHalfFloat.widen(word >> 16 * odd);
      }
      for (int i = 0; i < kHalfTile; ++i) sums[odd * kHalfTile + i] = words[i];
    }
  }

  void store_sums(const Tile<std::uint32_t>& sums, Words* d) const {
    if (form_.sum == Element::kF16) {
      const auto pairs =
          tabulate<kHalfTile>([&](int i) { return half_bits(sums[kHalfTile + i]) << 16 | half_bits(sums[i]); });
      return set_by_row(pairs.data(), d[0], d[1]);
    }
    for (int odd = 0; odd < 2; ++odd) set_by_row(&sums[odd * kHalfTile], d[odd], d[odd + 2 * (halves_ - 1)]);
  }

  // Where along the depth lies the `stored`th element that A holds of a row. Two bits of metadata place each byte, or
  // each 16 bits of a wider type, within a group of four.
  int depth_of(int row, int stored) const {
    if (!form_.sparse) return stored;
    const int unit_bits = bits_ <= 8 ? 8 : 16;
    const int unit = stored * bits_ / unit_bits;
    const int chunk = stored * bits_ / 128;
    const int lane = unit_bits == 8 ? 2 * (product_.selector + chunk) + row / 8 : product_.selector * a_chunks_ + chunk;
    const int shift = unit_bits == 8 ? 2 * (unit % 16) : 2 * (unit % 8) + row / 8 * 16;
    const auto place = static_cast<int>((*product_.metadata)[row % 8 * kQuad + lane % kQuad] >> shift & 3);
    return ((unit / 2 * 4 + place) * unit_bits + stored * bits_ % unit_bits) / bits_;
  }

  // The terms of the sum at a place in the tile, from `count` of the elements that A holds.
  [[gnu::noinline]] Terms terms_of(int place, int first, int count) const {
    const auto slice_of = [&](int k) { return k / (kQuad * run_) * run_ + k % run_; };
    const int row = place % kTileRows;
    Terms terms;
    for (int stored = first; stored < first + count; ++stored) {
      const int k = depth_of(row, stored);
      const SliceOfA& a = a_[slice_of(stored)];
      const SliceOfB& b = b_[slice_of(k)];
      const int in_a = stored / run_ % kQuad * kTileRows + row;
      const int in_b = column_at(place / kTileRows) * kQuad + k / run_ % kQuad;
      double value = double{a.value[in_a]} * b.value[in_b];
      int exponent = form_.sum == Element::kS32 ? 0 : a.exponent[in_a] + b.exponent[in_b];
      if (is_scaled()) {
        const double scale = scale_of(product_.a_scales, row, k, form_.depth) *
                             scale_of(product_.b_scales, in_b / kQuad, k, form_.depth);
        value *= scale;
        exponent += scale > 0 ? std::ilogb(scale) : kZeroExponent;
      }
      terms.values[terms.count++] = value;
      terms.top = std::max(terms.top, exponent);
    }
    return terms;
  }

  void add_floats(Tile<std::uint32_t>& sums) const {
    const StepRule rule = step_rule(product_);
    const int slices = a_chunks_ * run_;
    for (int first = 0; first < slices; first += rule.slices) {
      const int count = std::min(rule.slices, slices - first);
      if (!form_.sparse && !is_scaled() && quick_step(std::span{a_}.subspan(first, count), &b_[first], rule, sums))
        continue;
      for (int i = 0; i < kTileSums; ++i)
        sums[i] = exact_step(terms_of(i, first * kQuad, count * kQuad), sums[i], rule);
    }
  }

  [[gnu::noinline]] int count_bits(const Words* b, int place) const {
    const int row = place % form_.rows;
    int count = 0;
    for (int word = 0; word < a_chunks_ * kQuad; ++word) {
      const std::uint32_t x = product_.a[word / kQuad * halves_ + row / 8][row % 8 * kQuad + word % kQuad];
      const std::uint32_t y = b[word / kQuad][column_at(place / kTileRows) * kQuad + word % kQuad];
      count += std::popcount(product_.counts_differences ? x ^ y : x & y);
    }
    return count;
  }

  // No dot product reaches 2^24, so it is exact in f32.
  void add_integers(const Words* b, Tile<std::uint32_t>& sums) const {
    Tile<float> dots{};
    if (form_.a == Element::kBit) {
      dots = tabulate<kTileSums>([&](int i) { return static_cast<float>(count_bits(b, i)); });
    } else if (form_.sparse) {
      for (int chunk = 0; chunk < a_chunks_; ++chunk) {
        for (int i = 0; i < kTileSums; ++i) {
          const Terms terms = terms_of(i, chunk * run_ * kQuad, run_ * kQuad);
          for (int t = 0; t < terms.count; ++t) dots[i] += static_cast<float>(terms.values[t]);
        }
      }
    } else {
      for (int s = 0; s < a_chunks_ * run_; ++s) {
        for_each_sum(a_[s].value, b_[s].value, [&](int i, const auto& x, const auto& y) {
          dots[i] += (x[0] * y[0] + x[1] * y[1]) + (x[2] * y[2] + x[3] * y[3]);
        });
      }
    }
    const std::uint32_t saturates = product_.saturates ? kSignBit : 0;
    for (int i = 0; i < kTileSums; ++i) {
      const auto dot = static_cast<std::uint32_t>(static_cast<int>(dots[i]));
      const std::uint32_t sum = sums[i] + dot;
      const bool overflows = ((sum ^ dot) & (sum ^ sums[i]) & saturates) != 0;
      sums[i] = overflows ? ~kSignBit + (dot >> 31) : sum;
    }
  }

  const Product& product_;
  const sass::MatrixForm form_;
  const int bits_;
  const int run_;       // The elements in a word.
  const int halves_;    // A's groups of eight rows.
  const int a_chunks_;  // The registers that a row of A is in, and a column of B.
  const int b_chunks_;
  std::array<SliceOfA, kMaxSlices / 2> a_;
  std::array<SliceOfB, kMaxSlices> b_;
};

// Each is flattened, since a loop vectorises only if what it calls is inlined.
[[gnu::flatten]] void multiply_plainly(const Product& product) { Multiplier{product}.run(); }

#if defined(__x86_64__)
[[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]] void multiply_with_avx2(const Product& product) {
  multiply_plainly(product);
}

[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,bmi,bmi2,popcnt"), gnu::flatten]] void multiply_with_avx512(
    const Product& product) {
  multiply_plainly(product);
}
#endif

}  // namespace

std::span<const Multiply> multipliers() {
#if defined(__x86_64__)
  static constexpr std::array<Multiply, 3> kAll{multiply_plainly, multiply_with_avx2, multiply_with_avx512};
  static const bool avx512 =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  static const std::size_t count = !processor_has_avx2() ? 1 : avx512 ? 3 : 2;
  return std::span{kAll}.first(count);
#else
  static constexpr std::array<Multiply, 1> kAll{multiply_plainly};
  return kAll;
#endif
}

}  // namespace warpsmith::emulator
