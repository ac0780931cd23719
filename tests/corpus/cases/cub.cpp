#include "corpus/cases/case_list.h"

namespace warpsmith::corpus {

void add_cub_cases(CaseList list) {
  list.add(
      "cub_block_sum", kTwoBlocks, {zeros<float>(2), list.floats(kThreads, 0, 1)},
      [](float* out, const float* x) {
        for (int i = 0; i < kThreads; ++i) out[i / 128] += x[i];
      },
      kFloatRounding);
  list.add("cub_block_max", kTwoBlocks, {zeros<I64>(2), list.bits(DType::kI64, kThreads)}, [](I64* out, const I64* x) {
    for (int block = 0; block < 2; ++block, x += 128) out[block] = *std::max_element(x, x + 128);
  });
  list.add("cub_block_scan", kTwoBlocks, {zeros<int>(1024), list.integers(1024, -999, 999)},
           [](int* out, const int* x) {
             for (int block = 0; block < 1024; block += 512)
               std::exclusive_scan(x + block, x + block + 512, out + block, 0);
           });
  list.add("cub_block_sort", kTwoBlocks, {list.bits(DType::kI32, 512)}, [](int* x) {
    for (int block = 0; block < 512; block += 256) std::sort(x + block, x + block + 256);
  });
  list.add(
      "cub_warp_sum", kTwoBlocks, {zeros<double>(8), list.doubles(kThreads)},
      [](double* out, const double* x) {
        for (int i = 0; i < kThreads; ++i) out[i / 32] += x[i];
      },
      kDoubleRounding);
  list.add("cub_warp_scan", kTwoBlocks, {zeros<int>(kThreads), list.integers(kThreads, -999, 999)},
           [](int* out, const int* x) {
             for (int group = 0; group < kThreads; group += 16)
               std::partial_sum(x + group, x + group + 16, out + group);
           });
}

}  // namespace warpsmith::corpus
