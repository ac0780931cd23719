#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {
namespace {

constexpr int kRows = 3;
constexpr int kWidth = 173;

// The lanes of thread i's warp whose values pass the test.
template <typename Test>
U32 ballot(const int* x, int i, Test test) {
  U32 lanes = 0;
  for (int lane = 0; lane < 32; ++lane) lanes |= (test(x[i / 32 * 32 + lane]) ? 1U : 0U) << lane;
  return lanes;
}

double mean_power(const float* row, int width, double centre, int power) {
  double sum = 0;
  for (int j = 0; j < width; ++j) sum += std::pow(row[j] - centre, power);
  return sum / width;
}

void add_vote_cases(CaseList& c) {
  c.add("warp_votes", kTwoBlocks, {zeros<U32>(3 * kThreads), c.integers(kThreads, 0, 99)}, [](U32* out, const int* x) {
    for (int i = 0; i < kThreads; ++i) {
      const U32 large = ballot(x, i, [](int v) { return v > 97; });
      const bool all = ballot(x, i, [](int v) { return v <= 1; }) == 0;
      put(out, i, kThreads, ballot(x, i, [](int v) { return v % 2 == 1; }),
          (large != 0) + 2 * all + 4 * (large == 0 || large == ~0U),
          ballot(x, i, [&](int v) { return v % 4 == x[i] % 4; }));
    }
  });
  c.add("warp_compact", kTwoBlocks, {zeros<int>(kThreads), c.integers(kThreads, -99, 99)}, [](int* out, const int* x) {
    for (int warp = 0; warp < kThreads; warp += 32) {
      int* end = std::copy_if(x + warp, x + warp + 32, out + warp, [](int v) { return v > 0; });
      std::for_each(out + warp, end, [first = out[warp]](int& v) { v += first; });
    }
  });
  c.add("block_votes", {{4}, {64}}, {zeros<int>(kThreads), c.integers(kThreads, 0, 99)}, [](int* out, const int* x) {
    for (int i = 0; i < kThreads; ++i) {
      const int* block = x + i / 64 * 64;
      out[i] = 4 * std::count_if(block, block + 64, [](int v) { return v > 50; }) +
               2 * (std::count(block, block + 64, 0) == 0) + (std::count(block, block + 64, 99) != 0);
    }
  });
}

void add_exchange_cases(CaseList& c) {
  c.add("warp_shuffles", kTwoBlocks, {zeros<int>(5 * kThreads), c.integers(kThreads, 0, 999)},
        [](int* out, const int* x) {
          for (int i = 0; i < kThreads; ++i) {
            const int* warp = x + i / 32 * 32;
            put(out, i, kThreads, warp[5], warp[x[i] % 32], x[i % 32 >= 3 ? i - 3 : i], x[i % 8 < 6 ? i + 2 : i],
                x[i ^ 9]);
          }
        });
  c.add("warp_reductions", kTwoBlocks, {zeros<int>(4 * kThreads), c.integers(kThreads, -999, 999)},
        [](int* out, const int* x) {
          for (int i = 0; i < kThreads; ++i) {
            const int* warp = x + i / 32 * 32;
            put(out, i, kThreads, std::accumulate(warp, warp + 32, 0), *std::min_element(warp, warp + 32),
                *std::max_element(warp, warp + 32, [](U32 a, U32 b) { return a < b; }),
                std::accumulate(warp, warp + 32, 0, std::bit_xor{}));
          }
        });
  c.add(
      "warp_scan_f64", kTwoBlocks, {zeros<double>(kThreads), c.doubles(kThreads)},
      [](double* out, const double* x) {
        for (int warp = 0; warp < kThreads; warp += 32) std::partial_sum(x + warp, x + warp + 32, out + warp);
      },
      kDoubleRounding);
  c.add("warp_exchange", kTwoBlocks, {zeros<int>(kThreads), c.bits(DType::kI32, kThreads)}, [](int* out, const int* x) {
    for (int i = 0; i < kThreads; ++i) out[i] = x[i ^ 31];
  });
  c.add("named_barrier", {{2}, {64}}, {zeros<int>(64), c.integers(64, -999, 999)}, [](int* out, const int* x) {
    for (int i = 0; i < 64; ++i) out[i] = 3 * x[i ^ 31];
  });
  c.add("tree_sum", kTwoBlocks, {zeros<int>(2), c.integers(kLength, -999, 999), scalar(kLength)},
        [](int* out, const int* x, int n) {
          for (int i = 0; i < n; ++i) out[i / 128] += x[i];
        });
  c.add("bitonic_sort", kTwoBlocks, {c.floats(kThreads)}, [](float* x) {
    for (int block = 0; block < kThreads; block += 128) std::sort(x + block, x + block + 128);
  });
}

void add_row_cases(CaseList& c) {
  constexpr int kSize = kRows * kWidth;
  c.add("row_argmax", {{kRows}, {32}}, {zeros<int>(kRows), c.floats(kSize), scalar(kWidth)},
        [](int* out, const float* x, int width) {
          for (int row = 0; row < kRows; ++row, x += width) out[row] = std::max_element(x, x + width) - x;
        });
  c.add(
      "rms_norm", {{kRows}, {96}}, {zeros<float>(kSize), c.floats(kSize), c.floats(kWidth), scalar(kWidth)},
      [](float* out, const float* x, const float* weight, int width) {
        for (int row = 0; row < kRows; ++row, x += width, out += width) {
          const double root = std::sqrt(mean_power(x, width, 0, 2) + 1e-5);
          for (int j = 0; j < width; ++j) out[j] = x[j] / root * weight[j];
        }
      },
      kFloatRounding);
  c.add(
      "layer_norm", {{kRows}, {96}},
      {zeros<float>(kSize), c.floats(kSize), c.floats(kWidth), c.floats(kWidth), scalar(kWidth)},
      [](float* out, const float* x, const float* weight, const float* bias, int width) {
        for (int row = 0; row < kRows; ++row, x += width, out += width) {
          const double mean = mean_power(x, width, 0, 1);
          const double root = std::sqrt(mean_power(x, width, mean, 2) + 1e-5);
          for (int j = 0; j < width; ++j) out[j] = (x[j] - mean) / root * weight[j] + bias[j];
        }
      },
      kFloatRounding);
  c.add("softmax", {{kRows}, {32}}, {zeros<float>(kSize), c.floats(kSize), scalar(kWidth)},
        [](float* out, const float* x, int width) {
          for (int row = 0; row < kRows; ++row, x += width, out += width) {
            double sum = 0;
            for (int j = 0; j < width; ++j) sum += std::exp(x[j]);
            for (int j = 0; j < width; ++j) out[j] = std::exp(x[j]) / sum;
          }
        },
        {.relative = 1e-5});
}

}  // namespace

void add_warp_cases(CaseList list) {
  add_vote_cases(list);
  add_exchange_cases(list);
  add_row_cases(list);
}

}  // namespace warpsmith::corpus
