// A product of small whole numbers, which is exact in any order: d = 2 * a @ b.T + c.
#pragma once

#include "cutlass/numeric_types.h"
#include "expect.cuh"

using Half = cutlass::half_t;

// `multiply` takes a, b, c and d.
template <typename Multiply>
void check_product(int m, int n, int k, Multiply multiply) {
  const std::vector<Half> a = random_values<Half>(m * k, -3, 3);
  const std::vector<Half> b = random_values<Half>(n * k, -3, 3);
  const std::vector<float> c = random_values<float>(m * n, -9, 9);
  const Buffer<Half> device_a{a}, device_b{b};
  const Buffer<float> device_c{c}, device_d(m * n);
  multiply(device_a.data(), device_b.data(), device_c.data(), device_d.data());

  const std::vector<float> wide_a(a.begin(), a.end());
  const std::vector<float> wide_b(b.begin(), b.end());
  std::vector<float> expected = c;
  for (int i = 0; i < m * n; ++i) {
    for (int j = 0; j < k; ++j) expected[i] += 2 * wide_a[i / n * k + j] * wide_b[i % n * k + j];
  }
  EXPECT(device_d.read() == expected);
}
