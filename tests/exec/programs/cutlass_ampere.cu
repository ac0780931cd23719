// CUTLASS's multistage product, with partial tiles on every axis: whole, split along the depth, and as stream-K.
#include "cutlass/gemm/device/gemm_universal.h"
#include "product.cuh"

using Rows = cutlass::layout::RowMajor;
using cutlass::gemm::GemmShape;

template <typename Swizzle>
using Product = cutlass::gemm::device::GemmUniversal<Half, Rows, Half, cutlass::layout::ColumnMajor, float, Rows, float,
                                                     cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
                                                     GemmShape<64, 64, 32>, GemmShape<32, 32, 32>, GemmShape<16, 8, 16>,
                                                     cutlass::epilogue::thread::LinearCombination<float, 4>, Swizzle>;

template <typename Gemm>
void check(int m, int n, int k, int slices) {
  check_product(m, n, k, [&](const Half* a, const Half* b, const float* c, float* d) {
    const typename Gemm::Arguments arguments(cutlass::gemm::GemmUniversalMode::kGemm, {m, n, k}, slices, {2, 1}, a, b,
                                             c, d, 0, 0, 0, 0, k, k, n, n);
    const Buffer<char> workspace(Gemm::get_workspace_size(arguments));
    EXPECT(Gemm{}(arguments, workspace.data()) == cutlass::Status::kSuccess);
  });
}

int main() {
  using namespace cutlass::gemm::threadblock;
  for (const int slices : {1, 2}) check<Product<GemmIdentityThreadblockSwizzle<>>>(136, 144, 208, slices);
  check<Product<ThreadblockSwizzleStreamK>>(200, 136, 1032, 1);
  check<Product<ThreadblockSwizzleStreamK>>(60, 56, 4104, 1);
  std::puts("passed");
}
