// CUTLASS's persistent ping-pong product, with tensor maps, clusters and partial tiles on every axis.
#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/gemm_universal.hpp"
#include "product.cuh"

using Rows = cutlass::layout::RowMajor;
using Tile = cute::Shape<cute::_64, cute::_64, cute::_64>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
    float, float, float, Rows, 4, float, Rows, 4, cutlass::epilogue::TmaWarpSpecialized>::CollectiveOp;
using Mainloop =
    cutlass::gemm::collective::CollectiveBuilder<cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Half, Rows, 8,
                                                 Half, cutlass::layout::ColumnMajor, 8, float, Tile, Cluster,
                                                 cutlass::gemm::collective::StageCount<3>,
                                                 cutlass::gemm::KernelTmaWarpSpecializedPingpong>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>>;

int main() {
  constexpr int m = 328, n = 200, k = 264;
  check_product(m, n, k, [&](const Half* a, const Half* b, const float* c, float* d) {
    const auto rows_of = [](std::int64_t length) { return cute::make_stride(length, cute::_1{}, std::int64_t{0}); };
    const Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                    {m, n, k},
                                    {a, rows_of(k), b, rows_of(k)},
                                    {{2, 1}, c, rows_of(n), d, rows_of(n)}};
    const Buffer<char> workspace(Gemm::get_workspace_size(arguments));
    EXPECT(Gemm{}(arguments, workspace.data()) == cutlass::Status::kSuccess);
  });
  std::puts("passed");
}
