// CUTLASS's multistage product, with partial tiles on every axis, whole and split along the depth.
#include "cutlass/gemm/device/gemm_universal.h"
#include "product.cuh"

using Rows = cutlass::layout::RowMajor;
using cutlass::gemm::GemmShape;
using Gemm = cutlass::gemm::device::GemmUniversal<Half, Rows, Half, cutlass::layout::ColumnMajor, float, Rows, float,
                                                  cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
                                                  GemmShape<128, 128, 64>, GemmShape<64, 64, 64>, GemmShape<16, 8, 16>>;

int main() {
  constexpr int m = 136, n = 144, k = 208;
  for (const int slices : {1, 2}) {
    check_product(m, n, k, [&](const Half* a, const Half* b, const float* c, float* d) {
      const Gemm::Arguments arguments{
          cutlass::gemm::GemmUniversalMode::kGemm, {m, n, k}, slices, {2, 1}, a, b, c, d, 0, 0, 0, 0, k, k, n, n};
      const Buffer<char> workspace(Gemm::get_workspace_size(arguments));
      EXPECT(Gemm{}(arguments, workspace.data()) == cutlass::Status::kSuccess);
    });
  }
  std::puts("passed");
}
