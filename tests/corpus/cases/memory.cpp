#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

template <int Bins>
void histogram(U32* bins, const U8* x, int n) {
  for (int i = 0; i < n; ++i) ++bins[x[i] % Bins];
}

template <int Threads>
void every_atomic(int* cells, const int* x) {
  for (int i = 0; i < Threads; ++i) {
    const int v = x[i];
    put(cells, 0, 1, cells[0] + v, std::min(cells[1], v), std::max(cells[2], v), cells[3] & (v | 0x55),
        cells[4] | (v & 0x0f0f), cells[5] ^ v, std::max<U32>(cells[6], v), (cells[7] + 1) % 10);
  }
}

void add_atomic_cases(CaseList& c) {
  using enum DType;
  c.add("histogram_global", kTwoBlocks, {zeros<U32>(16), c.bits(kU8, 1500), scalar(1500)}, histogram<16>);
  c.add("histogram_shared", kTwoBlocks, {zeros<U32>(64), c.bits(kU8, 1500), scalar(1500)}, histogram<64>);
  const Tensor cells = Tensor::from<int>({8}, {5, 0, 0, -1, 0x1000, 77, 3, 2});
  c.add("atomics_global", kTwoBlocks, {cells, c.integers(kThreads, -9999, 9999)}, every_atomic<kThreads>);
  c.add("atomics_shared", {{1}, {96}}, {cells, c.integers(96, -9999, 9999)}, every_atomic<96>);
  c.add("atomic_sums", {{2}, {64}}, {zeros<float>(1), zeros<double>(2), zeros<U64>(1), c.integers(128, 0, 999)},
        [](float* single, double* wide, U64* whole, const int* x) {
          for (int i = 0; i < 128; ++i) {
            *single += x[i];
            wide[x[i] % 2] += x[i];
            *whole += static_cast<U64>(x[i]) << 28;
          }
        });
  c.add("atomic_product", {{2}, {40}}, {Tensor::from<U32>({1}, {3}), c.bits(kU32, 80)}, [](U32* product, const U32* x) {
    for (int i = 0; i < 80; ++i) *product *= x[i] | 1;
  });
  c.add("atomic_tickets", kTwoBlocks, {zeros<int>(kThreads), zeros<int>(1), c.bits(kI32, 2 * kThreads)},
        [](int* out, int* counter, int* swapped) {
          *counter = kThreads;
          for (int i = 0; i < kThreads; ++i) {
            out[i] = i * i;
            swapped[kThreads + i] = std::exchange(swapped[i], -1);
          }
        });
  c.add("last_block_sums", {{5}, {32}}, {zeros<int>(1), zeros<int>(5), c.integers(160, -999, 999)},
        [](int* total, int* partial, const int* x) {
          for (int i = 0; i < 160; ++i) partial[i / 32] += x[i];
          *total = std::accumulate(x, x + 160, 0);
        });
}

void add_shared_cases(CaseList& c) {
  c.add("reverse_dynamic_shared", {{2}, {64}, 8 * kLength},
        {zeros<double>(2 * kLength), c.doubles(2 * kLength), scalar(kLength)},
        [](double* out, const double* x, int width) {
          for (int row = 0; row < 2; ++row)
            std::reverse_copy(x + row * width, x + (row + 1) * width, out + row * width);
        });
  c.add("shared_of_every_width", {{1}, {64}}, {zeros<int>(64), c.bits(DType::kI32, 256)}, [](int* out, const int* x) {
    for (int t = 0; t < 64; ++t) {
      const int* w = x + 4 * (63 - t);
      out[t] = (w[0] ^ w[1] ^ w[2] ^ w[3]) / 2 + static_cast<std::int16_t>(x[4 * (t ^ 1)]) +
               static_cast<std::int8_t>(x[4 * (t ^ 2) + 1]) + (x[4 * (t ^ 3)] & 0xffff) + (x[4 * (t ^ 4) + 1] & 0xff);
    }
  });
  c.add("transpose_tiles", {{3, 2}, {16, 16}}, {zeros<float>(21 * 35), c.floats(21 * 35), scalar(21), scalar(35)},
        [](float* out, const float* x, int rows, int columns) {
          for (int i = 0; i < rows * columns; ++i) out[i % columns * rows + i / columns] = x[i];
        });
  c.add("copy_async", {{2}, {64}}, {zeros<int>(128), c.integers(512, -999, 999), c.integers(128, -999, 999)},
        [](int* out, const int* quads, const int* words) {
          for (int i = 0; i < 128; ++i) {
            const int* v = quads + 4 * (i ^ 63);
            out[i] = v[0] + 2 * v[1] + 3 * v[2] + 4 * v[3] + words[i ^ 1];
          }
        });
  c.add("copy_async_pipeline", {{1}, {64}}, {zeros<int>(64), c.integers(2 * 333, -999, 999), scalar(333)},
        [](int* out, const int* x, int pairs) {
          for (int i = 0; i < pairs; ++i) out[63 - i % 64] += x[2 * i] - x[2 * i + 1];
        });
}

void add_module_data_cases(CaseList& c) {
  c.add("constant_filter", kTwoBlocks, {zeros<float>(kLength), c.floats(kLength + 4), scalar(kLength)},
        [](float* out, const float* x, int n) {
          constexpr std::array kTaps{0.0625F, 0.25F, 0.375F, 0.25F, 0.0625F};
          for (int i = 0; i < n; ++i) {
            for (int k = 0; k < 5; ++k) out[i] = std::fma(kTaps.at(k), x[i + k], out[i]);
          }
        });
  c.add("constant_lookup", kTwoBlocks, {zeros<int>(kThreads), c.integers(kThreads, 0, 99)}, [](int* out, const int* x) {
    constexpr std::array kPrimes{2, 3, 5, 7, 11, 13, 17, 19};
    for (int i = 0; i < kThreads; ++i) out[i] = kPrimes.at(x[i] % 8) * kPrimes.at(i / 128);
  });
  c.add("device_variables", {{1}, {128}}, {zeros<int>(128), c.integers(128, 0, 99)}, [](int* out, const int* x) {
    for (int t = 0; t < 128; ++t) out[127 - t] = (x[t] % 8) * (x[t] % 8);
  });
}

}  // namespace

void add_memory_cases(CaseList list) {
  add_atomic_cases(list);
  add_shared_cases(list);
  add_module_data_cases(list);
}

}  // namespace warpsmith::corpus
