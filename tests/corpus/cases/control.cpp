#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

int nested_exits_at(const int* x, int i, int n) {
  int total = 0;
  for (int outer = 0; outer < x[i] % 7; ++outer) {
    for (int inner = 0; inner < n && (x[i] >> outer & 3) != 0; ++inner) {
      const int v = x[(i + inner + outer) % n];
      if (v % 5 == 0) break;
      if (v % 61 == 1) return -total;
      total += v;
    }
  }
  return total;
}

U32 machine_step(U32 v, int operation, int step, const U8* code) {
  const std::array<U32, 10> results{
      v + 17,           v * 5,          v ^ v >> 3, ~v - step,           v - step, v / 3 + 1,
      reversed_bits(v), v + code[step], v << 4 | 9, v + std::popcount(v)};
  return operation < 10 ? results.at(operation) : v + 1000;
}

float horner(const float* coefficients, int count, float x) {
  float value = 0;
  for (int k = 0; k < count; ++k) value = std::fma(value, x, coefficients[k]);
  return value;
}

Tensor sorted(Tensor numbers) {
  std::sort(numbers.values<int>().begin(), numbers.values<int>().end());
  return numbers;
}

void add_loop_cases(CaseList& c) {
  using enum DType;
  c.add("collatz_steps", kTwoBlocks, {zeros<int>(kLength), c.integers(kLength, 1, 999), scalar(kLength)},
        [](int* out, const int* start, int n) {
          for (int i = 0; i < n; ++i) {
            for (U64 v = start[i]; v != 1; ++out[i]) v = v % 2 == 1 ? 3 * v + 1 : v / 2;
          }
        });
  c.add("greatest_divisor", kTwoBlocks,
        {zeros<U32>(kLength), c.bits(kU32, kLength), c.integers(kLength, 0, 9999, kU32), scalar(kLength)},
        [](U32* out, const U32* a, const U32* b, int n) {
          for (int i = 0; i < n; ++i) out[i] = std::gcd(a[i], b[i]);
        });
  c.add("binary_search", kTwoBlocks,
        {zeros<int>(kLength), sorted(c.integers(77, -99, 99)), c.integers(kLength, -120, 120), scalar(77),
         scalar(kLength)},
        [](int* out, const int* table, const int* keys, int length, int n) {
          for (int i = 0; i < n; ++i) out[i] = std::lower_bound(table, table + length, keys[i]) - table;
        });
  c.add("sparse_product", kTwoBlocks,
        {zeros<int>(kLength), sorted(c.integers(kLength + 1, 0, 999)), c.integers(999, 0, 49), c.integers(50, -99, 99),
         scalar(kLength)},
        [](int* out, const int* starts, const int* columns, const int* x, int rows) {
          for (int row = 0; row < rows; ++row) {
            for (int k = starts[row]; k < starts[row + 1]; ++k) out[row] += (k + 1) * x[columns[k]];
          }
        });
  c.add("nested_exits", kTwoBlocks, {zeros<int>(kLength), c.integers(kLength, 0, 250), scalar(kLength)},
        [](int* out, const int* x, int n) {
          for (int i = 0; i < n; ++i) out[i] = nested_exits_at(x, i, n);
        });
  c.add("switch_machine", kTwoBlocks,
        {zeros<U32>(kLength), c.integers(6 * kLength, 0, 11, kU8), scalar(6), scalar(kLength)},
        [](U32* out, const U8* code, int length, int n) {
          for (int i = 0; i < n; ++i) {
            out[i] = i;
            for (int step = 0; step < length; ++step)
              out[i] = machine_step(out[i], code[i * length + step], step, code);
          }
        });
  c.add("uniform_loop", kTwoBlocks,
        {zeros<U32>(kThreads), c.bits(kU32, kThreads), scalar(9), scalar(13), scalar(0x5aU)},
        [](U32* out, const U32* x, int rounds, int stride, U32 mask) {
          for (int i = 0; i < kThreads; ++i) {
            out[i] = x[i];
            for (int round = 0; round < rounds; ++round) {
              const U32 weight = ((round * stride + i / 128) ^ mask) >> 2;
              out[i] = weight % 2 == 1 ? out[i] * weight + 1 : out[i] + x[weight % 64];
            }
          }
        });
}

void add_call_cases(CaseList& c) {
  c.add("call_function", kTwoBlocks, {zeros<float>(kLength), c.floats(8), c.floats(kLength), scalar(kLength)},
        [](float* out, const float* terms, const float* x, int n) {
          for (int i = 0; i < n; ++i) {
            out[i] = x[i] > 0 ? horner(terms, 1 + i % 8, x[i]) : -horner(terms + 2, 3, horner(terms, 2, x[i]));
          }
        });
  c.add("call_recursively", {{1}, {64}}, {zeros<int>(40), c.integers(40, 0, 7), scalar(40)},
        [](int* out, const int* x, int n) {
          constexpr std::array kFibonacci{0, 1, 1, 2, 3, 5, 8, 13};
          for (int i = 0; i < n; ++i) out[i] = kFibonacci.at(x[i]);
        });
  c.add("sort_in_local_array", {{1}, {64}}, {zeros<int>(40 * 19), c.integers(40 * 19, -99, 99), scalar(19), scalar(40)},
        [](int* out, const int* x, int width, int rows) {
          std::copy_n(x, rows * width, out);
          for (int row = 0; row < rows; ++row) std::sort(out + row * width, out + (row + 1) * width);
        });
  c.add("count_in_local_bytes", {{1}, {64}}, {zeros<int>(40), c.bits(DType::kU8, 40 * 51), scalar(51), scalar(40)},
        [](int* out, const U8* x, int width, int rows) {
          for (int i = 0; i < rows * width; ++i) {
            const int row = i / width;
            out[row] += (x[i] % 32 == row % 32) + 100 * (x[i] % 32 == x[row * width] % 32);
          }
        });
  c.add("generic_pointers", {{1}, {64}}, {zeros<int>(64), c.integers(66, -99, 99)}, [](int* out, const int* x) {
    for (int t = 0; t < 64; ++t) {
      const int global = x[t] + 2 * x[t + 1] + 3 * x[t + 2];
      out[t] = std::array{global, -global, t + 2 * x[t] + 21}.at(t % 3);
    }
  });
}

}  // namespace

void add_control_cases(CaseList list) {
  add_loop_cases(list);
  add_call_cases(list);
}

}  // namespace warpsmith::corpus
