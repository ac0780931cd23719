#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

// Tensor cores add in an order, and with a truncation, that NVIDIA does not document.
constexpr Tolerance kTensorCore{.absolute = 1e-4, .relative = 1e-5};

template <typename T>
void multiply_matrices(T* c, const T* a, const T* b, int m, int n, int k) {
  for (int i = 0; i < m * n; ++i) {
    double sum = 0;
    for (int p = 0; p < k; ++p) sum += double{a[i / n * k + p]} * b[p * n + i % n];
    c[i] = static_cast<T>(sum);
  }
}

double product_element(DType type, const U16* a, const U16* b, int i, int n, int k) {
  double sum = 0;
  for (int p = 0; p < k; ++p) sum += from_16_bits(type, a[i / n * k + p]) * from_16_bits(type, b[p * n + i % n]);
  return sum;
}

template <DType Type, int Rows>
void multiply_halves(float* c, const U16* a, const U16* b, int n, int k) {
  for (int i = 0; i < Rows * n; ++i) c[i] = product_element(Type, a, b, i, n, k);
}

template <typename Out, typename In, int Depth>
void multiply_16x8_by_transpose(Out* c, const In* a, const In* b) {
  for (int i = 0; i < 128; ++i) {
    c[i] = std::inner_product(a + i / 8 * Depth, a + (i / 8 + 1) * Depth, b + i % 8 * Depth, Out{0});
  }
}

// Floats that TF32 holds exactly.
Tensor tf32_values(CaseList& c, int count) {
  Tensor tensor = c.floats(count);
  for (float& value : tensor.values<float>()) value = std::bit_cast<float>(std::bit_cast<U32>(value) & 0xffffe000);
  return tensor;
}

void add_plain_product_cases(CaseList& c) {
  const auto matrices = [&c](DType type, int m, int n, int k) {
    return Arguments{Tensor::zeros(type, {m * n}),
                     c.reals(type, m * k, -1, 1),
                     c.reals(type, k * n, -1, 1),
                     scalar(m),
                     scalar(n),
                     scalar(k)};
  };
  const LaunchShape tiles{{2, 2}, {16, 16}};
  c.add("matmul_plain", tiles, matrices(DType::kF32, 19, 21, 23), multiply_matrices<float>, kFloatRounding);
  c.add("matmul_tiled", tiles, matrices(DType::kF32, 19, 21, 37), multiply_matrices<float>, kFloatRounding);
  c.add("matmul_tiled_f64", tiles, matrices(DType::kF64, 19, 21, 23), multiply_matrices<double>, kDoubleRounding);
  c.add("matmul_register_tiles", {{2, 1}, {64}}, matrices(DType::kF32, 32, 64, 24), multiply_matrices<float>,
        kFloatRounding);
  c.add(
      "matrix_times_vector", kTwoBlocks, {zeros<float>(8), c.floats(8 * 301, -1, 1), c.floats(301, -1, 1), scalar(301)},
      [](float* y, const float* a, const float* x, int k) { multiply_matrices(y, a, x, 8, 1, k); }, kFloatRounding);
  c.add(
      "convolve_3x3", {{2, 2}, {16, 8}},
      {zeros<float>(11 * 21), c.floats(11 * 21), c.floats(9), scalar(11), scalar(21)},
      [](float* out, const float* image, const float* taps, int height, int width) {
        for (int i = 0; i < height * width; ++i) {
          for (int tap = 0; tap < 9; ++tap) {
            const int y = i / width + tap / 3 - 1;
            const int x = i % width + tap % 3 - 1;
            if (y >= 0 && y < height && x >= 0 && x < width) out[i] += image[y * width + x] * taps[tap];
          }
        }
      },
      kFloatRounding);
}

void add_tensor_core_cases(CaseList& c) {
  using enum DType;
  const auto matrices = [&c](DType out, DType in) {
    return Arguments{Tensor::zeros(out, {32 * 48}), c.reals(in, 32 * 80, -1, 1), c.reals(in, 80 * 48, -1, 1),
                     scalar(48), scalar(80)};
  };
  const LaunchShape tiles{{3, 2}, {32}};
  const LaunchShape one_warp{{1}, {32}};
  c.add("wmma_f16", tiles, matrices(kF32, kF16), multiply_halves<kF16, 32>, kTensorCore);
  c.add("wmma_bf16", tiles, matrices(kF32, kBF16), multiply_halves<kBF16, 32>, kTensorCore);
  c.add("wmma_f16_sums", tiles, matrices(kF16, kF16),
        [](U16* out, const U16* a, const U16* b, int n, int k) {
          for (int i = 0; i < 32 * n; ++i) out[i] = to_16_bits(kF16, product_element(kF16, a, b, i, n, k));
        },
        {.absolute = 0.03});
  c.add(
      "mma_ldmatrix", one_warp, {zeros<float>(128), c.reals(kF16, 256), c.reals(kF16, 128)},
      [](float* out, const U16* a, const U16* b) { multiply_halves<kF16, 16>(out, a, b, 8, 16); }, kTensorCore);
  c.add("mma_tf32", one_warp, {zeros<float>(128), tf32_values(c, 128), tf32_values(c, 64)},
        multiply_16x8_by_transpose<float, float, 8>, kTensorCore);
  c.add("mma_i8", one_warp, {zeros<int>(128), c.bits(kI8, 512), c.bits(kI8, 256)},
        multiply_16x8_by_transpose<int, std::int8_t, 32>);
}

}  // namespace

void add_products_cases(CaseList list) {
  add_plain_product_cases(list);
  add_tensor_core_cases(list);
}

}  // namespace warpsmith::corpus
