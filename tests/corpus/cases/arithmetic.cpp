#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

float round_toward(double exact, float limit) {
  const auto nearest = static_cast<float>(exact);
  const bool too_far = limit > exact ? nearest < exact : nearest > exact;
  return too_far ? std::nextafter(nearest, limit) : nearest;
}

// Divisors of every size and both signs, none of them 0 or -1.
template <typename T>
Tensor divisors(CaseList& c) {
  Tensor tensor = c.bits(dtype_of<T>(), kLength);
  for (int i = 0; i < kLength; ++i) {
    T& divisor = tensor.values<T>()[i];
    divisor >>= i % (8 * sizeof(T));
    if (divisor == 0 || divisor == -1) divisor = 1;
  }
  return tensor;
}

template <typename T>
void quotient_and_reciprocal(T* out, const T* a, const T* b, int n) {
  for (int i = 0; i < n; ++i) put(out, i, n, a[i] / b[i], 1 / b[i]);
}

template <typename Byte>
int dot_of_bytes(int p, int q) {
  int sum = 0;
  for (int shift = 0; shift < 32; shift += 8) sum += static_cast<Byte>(p >> shift) * static_cast<Byte>(q >> shift);
  return sum;
}

void add_division_cases(CaseList& c) {
  using enum DType;
  c.add("divide_i32", kTwoBlocks, {zeros<int>(4 * kLength), c.bits(kI32, kLength), divisors<int>(c), scalar(kLength)},
        [](int* out, const int* a, const int* b, int n) {
          for (int i = 0; i < n; ++i) {
            const U32 p = a[i];
            put(out, i, n, a[i] / b[i], a[i] % b[i], p / static_cast<U32>(b[i]), a[i] / 7 + p % 1000 + a[i] / 16);
          }
        });
  c.add("divide_i64", kTwoBlocks, {zeros<I64>(3 * kLength), divisors<I64>(c), divisors<I64>(c), scalar(kLength)},
        [](I64* out, const I64* a, const I64* b, int n) {
          for (int i = 0; i < n; ++i) {
            put(out, i, n, a[i] / b[i], static_cast<U64>(a[i]) % static_cast<U64>(b[i]), a[i] / 1000003);
          }
        });
  c.add("divide_f32", kTwoBlocks,
        {zeros<float>(2 * kLength), c.awkward(kF32, kLength), c.awkward(kF32, kLength), scalar(kLength)},
        quotient_and_reciprocal<float>);
  c.add("divide_f64", kTwoBlocks,
        {zeros<double>(2 * kLength), c.awkward(kF64, kLength), c.awkward(kF64, kLength), scalar(kLength)},
        quotient_and_reciprocal<double>);
  c.add("root_f32", kTwoBlocks, {zeros<float>(kLength), c.awkward(kF32, kLength), scalar(kLength)},
        [](float* out, const float* x, int n) {
          for (int i = 0; i < n; ++i) out[i] = std::sqrt(x[i]);
        });
  // CUDA's rsqrt is within one unit in the last place.
  c.add("root_f64", kTwoBlocks, {zeros<double>(2 * kLength), c.awkward(kF64, kLength), scalar(kLength)},
        [](double* out, const double* x, int n) {
          for (int i = 0; i < n; ++i) put(out, i, n, std::sqrt(x[i]), 1 / std::sqrt(static_cast<long double>(x[i])));
        },
        {.relative = 2.3e-16});
  c.add(
      "functions_f64", kTwoBlocks, {zeros<double>(4 * kLength), c.doubles(kLength), scalar(kLength)},
      [](double* out, const double* x, int n) {
        for (int i = 0; i < n; ++i) {
          const double v = x[i];
          put(out, i, n, std::exp(v), std::log(std::abs(v)), std::max(v, 0.25) - std::min(-v, 1.5),
              v < 1 ? std::floor(v) : v * 3);
        }
      },
      kDoubleRounding);
}

void add_conversion_cases(CaseList& c) {
  c.add("directed_rounding", kTwoBlocks,
        {zeros<float>(6 * kLength), c.floats(kLength), c.floats(kLength, -99, 99), scalar(kLength)},
        [](float* out, const float* a, const float* b, int n) {
          for (int i = 0; i < n; ++i) {
            const double sum = double{a[i]} + b[i];
            const double product = double{a[i]} * b[i];
            put(out, i, n, round_toward(sum, -INFINITY), round_toward(sum, INFINITY), round_toward(product, 0),
                round_toward(product, INFINITY), round_toward(product, -INFINITY), round_toward(product, 0));
          }
        });
  const Tensor with_ties = c.floats(kLength);
  for (int i = 0; i < 8; ++i) with_ties.values<float>()[i] = i - 3.5F;
  c.add("round_to_whole", kTwoBlocks, {zeros<float>(5 * kLength), with_ties, scalar(kLength)},
        [](float* out, const float* x, int n) {
          for (int i = 0; i < n; ++i) {
            put(out, i, n, std::floor(x[i]), std::ceil(x[i]), std::trunc(x[i]), std::rint(x[i]), std::round(x[i]));
          }
        });
  c.add("floats_to_integers", kTwoBlocks,
        {zeros<I64>(8 * kLength), with_ties, c.doubles(kLength, -1e9, 1e9), scalar(kLength)},
        [](I64* out, const float* x, const double* y, int n) {
          for (int i = 0; i < n; ++i) {
            put(out, i, n, x[i], std::rint(x[i]), std::floor(x[i]), std::ceil(std::abs(x[i])), x[i] * 1048576,
                std::rint(y[i]), y[i] * 4294967296, std::abs(y[i]));
          }
        });
  c.add("integers_to_floats", kTwoBlocks,
        {zeros<float>(6 * kLength), zeros<double>(3 * kLength), c.bits(DType::kI64, kLength), scalar(kLength)},
        [](float* single, double* wide, const I64* x, int n) {
          for (int i = 0; i < n; ++i) {
            const I64 v = x[i];
            const auto low = static_cast<U32>(v);
            put(single, i, n, static_cast<int>(v), low, v, static_cast<std::int16_t>(v), low >> 8 & 255, v * 0.3);
            put(wide, i, n, static_cast<int>(v), static_cast<U64>(v), static_cast<float>(low));
          }
        });
}

void add_bit_cases(CaseList& c) {
  using enum DType;
  const Tensor words = c.bits(kU32, kLength);
  for (int i = 0; i < 32; ++i) words.values<U32>()[i] >>= i;
  words.values<U32>()[32] = 0;
  c.add("count_bits", kTwoBlocks, {zeros<U32>(6 * kLength), words, scalar(kLength)}, [](U32* out, const U32* x, int n) {
    for (int i = 0; i < n; ++i) {
      const U32 v = x[i];
      const U32 permuted = v >> 24 | (~v >> 16 & 255) << 8 | (v >> 8 & 255) << 16 | ~v << 24;
      put(out, i, n, std::popcount(v), std::countl_zero(v), v == 0 ? 0 : std::countr_zero(v) + 1, reversed_bits(v),
          permuted, ((1U << v % 32) - 1) & v >> 3);
    }
  });
  c.add("shift_and_rotate", kTwoBlocks,
        {zeros<U64>(6 * kLength), c.bits(kU64, kLength), c.integers(kLength, 0, 63), scalar(kLength)},
        [](U64* out, const U64* x, const int* by, int n) {
          for (int i = 0; i < n; ++i) {
            const auto low = static_cast<U32>(x[i]);
            put(out, i, n, x[i] << by[i], x[i] >> by[i], static_cast<I64>(x[i]) >> by[i], std::rotl(low, by[i]),
                std::rotr(low, 7), static_cast<int>(low << 5) >> 20);
          }
        });
  c.add("hash_counter", kTwoBlocks, {zeros<U32>(kLength), scalar<U64>(0xfeed'beef'ffff'ffc0), scalar(kLength)},
        [](U32* out, U64 seed, int n) {
          for (int i = 0; i < n; ++i) {
            U64 state = seed + i;
            for (int round = 0; round < 3; ++round) state = (state ^ state >> 29) * 0xd1342543de82ef95 + round;
            const U32 high = state >> 32;
            const U32 low = state;
            out[i] = ((high & low) ^ (~high & i)) | low >> 31;
          }
        });
}

void add_integer_product_cases(CaseList& c) {
  using enum DType;
  c.add("multiply_wide", kTwoBlocks,
        {zeros<U64>(5 * kLength), c.bits(kU64, kLength), c.bits(kU64, kLength), scalar(kLength)},
        [](U64* out, const U64* a, const U64* b, int n) {
          for (int i = 0; i < n; ++i) {
            const U64 p = a[i];
            const U64 q = b[i];
            const I64 of_lows = I64{static_cast<int>(p)} * static_cast<int>(q);
            put(out, i, n, p * q - p, __uint128_t{p} * q >> 64, of_lows >> 32, of_lows + 5,
                std::min(p, q) ^ std::max<I64>(p, q));
          }
        });
  c.add("integer_distances", kTwoBlocks,
        {zeros<int>(5 * kLength), c.bits(kI32, kLength), c.bits(kI32, kLength), scalar(kLength)},
        [](int* out, const int* a, const int* b, int n) {
          for (int i = 0; i < n; ++i) {
            const int p = a[i];
            const int q = b[i];
            put(out, i, n, std::abs(p >> 1) - std::min(p >> 2, q >> 2), std::max<U32>(p, q),
                std::abs((p >> 2) - (q >> 2)) + 3, dot_of_bytes<std::int8_t>(p, q) + 11, dot_of_bytes<U8>(p, q));
          }
        });
}

}  // namespace

void add_arithmetic_cases(CaseList list) {
  add_division_cases(list);
  add_conversion_cases(list);
  add_bit_cases(list);
  add_integer_product_cases(list);
}

}  // namespace warpsmith::corpus
