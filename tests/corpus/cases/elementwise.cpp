#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

void add_linear_cases(CaseList& c) {
  c.add("vector_add", kTwoBlocks, {zeros<float>(kLength), c.floats(kLength), c.floats(kLength), scalar(kLength)},
        [](float* out, const float* a, const float* b, int n) {
          for (int i = 0; i < n; ++i) out[i] = a[i] + b[i];
        });
  c.add("saxpy", kTwoBlocks, {c.floats(1500), c.floats(1500), scalar(0.3F), scalar(1500)},
        [](float* y, const float* x, float a, int n) {
          for (int i = 0; i < n; ++i) y[i] = std::fma(a, x[i], y[i]);
        });
  c.add("daxpy", kTwoBlocks, {c.doubles(1500), c.doubles(1500), scalar(0.3), scalar<I64>(1500)},
        [](double* y, const double* x, double a, I64 n) {
          for (int i = 0; i < n; ++i) y[i] = std::fma(a, x[i], y[i]);
        });
  c.add("scale_float4", kTwoBlocks, {zeros<float>(4 * kLength), c.floats(4 * kLength), scalar(1.7F), scalar(kLength)},
        [](float* out, const float* x, float scale, int quads) {
          for (int i = 0; i < 4 * quads; i += 4) {
            put(out, i, 1, x[i] * scale, -x[i + 1] * scale, std::abs(x[i + 2]) * 0.5F, x[i + 3] * -3.0F);
          }
        });
  c.add(
      "complex_multiply", kTwoBlocks,
      {zeros<float>(2 * kLength), c.floats(2 * kLength), c.floats(2 * kLength), scalar(kLength)},
      [](float* out, const float* a, const float* b, int n) {
        for (int i = 0; i < 2 * n; i += 2) {
          put(out, i, 1, a[i] * b[i] - a[i + 1] * b[i + 1], a[i] * b[i + 1] + a[i + 1] * b[i]);
        }
      },
      kFloatRounding);
  c.add("clamp_and_select", kTwoBlocks,
        {zeros<float>(5 * kLength), c.floats(kLength), scalar(-1.5F), scalar(2.5F), scalar(kLength)},
        [](float* out, const float* x, float low, float high, int n) {
          for (int i = 0; i < n; ++i) {
            const float v = x[i];
            put(out, i, n, std::clamp(v, low, high), v > 0 ? v : v / 8, std::clamp(v, 0.0F, 1.0F),
                std::copysign(high, v), v >= low);
          }
        });
  c.add("compare_floats", kTwoBlocks,
        {zeros<U32>(kLength), c.awkward(DType::kF32, kLength), c.awkward(DType::kF32, kLength), scalar(kLength)},
        [](U32* out, const float* a, const float* b, int n) {
          for (int i = 0; i < n; ++i) {
            const float p = a[i];
            const float q = b[i];
            out[i] = (p < q) | (p <= q) << 1 | (p == q) << 2 | (p != q) << 3 | !(p > q) << 4 | !(p >= q) << 5 |
                     std::isnan(p) << 6 | std::isinf(q) << 7 | (p > 0 && std::abs(q) < 1) << 8;
          }
        });
}

void add_function_cases(CaseList& c) {
  c.add(
      "activations", kTwoBlocks, {zeros<float>(4 * kLength), c.floats(kLength), scalar(kLength)},
      [](float* out, const float* x, int n) {
        for (int i = 0; i < n; ++i) {
          const double v = x[i];
          put(out, i, n, 1 / (1 + std::exp(-v)), v / 2 * (1 + std::tanh(0.7978845608 * (v + 0.044715 * v * v * v))),
              std::log1p(std::exp(v)), std::erf(v));
        }
      },
      kFloatRounding);
  // The least accurate of these is the hardware's tanh, at 2^-11.
  c.add("fast_functions", kTwoBlocks, {zeros<float>(8 * kLength), c.floats(kLength, 0.1, 3), scalar(kLength)},
        [](float* out, const float* x, int n) {
          for (int i = 0; i < n; ++i) {
            const double v = x[i];
            put(out, i, n, std::exp(v), std::log(v), std::sin(v), std::cos(v), 3 / v, 1 / std::sqrt(v), std::tanh(v),
                std::sqrt(v));
          }
        },
        {.absolute = 1e-5, .relative = 5e-4});
  c.add("sine_and_logarithm", kTwoBlocks, {zeros<float>(2 * kLength), c.awkward(DType::kF32, kLength), scalar(kLength)},
        [](float* out, const float* x, int n) {
          for (int i = 0; i < n; ++i) put(out, i, n, std::sin(double{x[i]}), std::log(std::abs(double{x[i]})));
        },
        {.relative = 4e-7});
  c.add(
      "adam_step", kTwoBlocks,
      {c.floats(kLength), c.floats(kLength), c.floats(kLength, 0.1), c.floats(kLength), scalar(0.01F), scalar(kLength)},
      [](float* weight, float* mean, float* variance, const float* gradient, float rate, int n) {
        for (int i = 0; i < n; ++i) {
          mean[i] = 0.9F * mean[i] + 0.1F * gradient[i];
          variance[i] = 0.99F * variance[i] + 0.01F * gradient[i] * gradient[i];
          weight[i] -= rate * mean[i] / (std::sqrt(variance[i]) + 1e-6F);
        }
      },
      kFloatRounding);
}

void add_indexing_cases(CaseList& c) {
  using enum DType;
  c.add("grey_pixels", {{2, 2}, {16, 8}}, {zeros<U8>(21 * 11), c.bits(kU8, 4 * 21 * 11), scalar(21), scalar(11)},
        [](U8* out, const U8* p, int width, int height) {
          for (int i = 0; i < width * height; ++i)
            out[i] = (77 * p[4 * i] + 150 * p[4 * i + 1] + 29 * p[4 * i + 2]) >> 8;
        });
  c.add("narrow_integers", kTwoBlocks,
        {zeros<std::int16_t>(kLength), c.bits(kI8, kLength), c.bits(kU8, kLength), c.bits(kI16, kLength),
         c.bits(kU16, kLength), scalar<std::int16_t>(-300), scalar<std::int8_t>(-7), scalar(kLength)},
        [](std::int16_t* out, const std::int8_t* a, const U8* b, const std::int16_t* s, const U16* d, std::int16_t bias,
           std::int8_t gain, int n) {
          for (int i = 0; i < n; ++i) out[i] = std::clamp(a[i] * gain + b[i] + s[i] - d[i] / 2 + bias, -32768, 32767);
        });
  c.add("gather_rows", {{5}, {32}}, {zeros<float>(5 * 45), c.floats(9 * 45), c.integers(5, 0, 8, kI64), scalar(45)},
        [](float* out, const float* table, const I64* ids, int width) {
          for (int row = 0; row < 5; ++row) std::copy_n(table + ids[row] * width, width, out + row * width);
        });
  c.add("index_in_three_axes", {{2, 3, 2}, {5, 3, 4}}, {zeros<U32>(12 * 60)}, [](U32* out) {
    for (int i = 0; i < 12 * 60; ++i) {
      const int t = i % 60;
      const int b = i / 60;
      out[i] = t % 5 | (t / 5 % 3) << 4 | (t / 15) << 8 | (b % 2) << 12 | (b / 2 % 3) << 16 | (b / 6) << 20 | 2 << 24;
    }
  });
  c.add("cache_hints", kTwoBlocks, {zeros<int>(4 * kLength), c.integers(kLength, -999, 999), scalar(kLength)},
        [](int* out, const int* x, int n) {
          for (int i = 0; i < n; ++i) put(out, i, n, x[i] + 1, x[i] + 2, 2 * x[i], x[i] ^ x[i] >> 1);
        });
}

}  // namespace

void add_elementwise_cases(CaseList list) {
  add_linear_cases(list);
  add_function_cases(list);
  add_indexing_cases(list);
}

}  // namespace warpsmith::corpus
