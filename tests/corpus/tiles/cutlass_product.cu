// CUTLASS's Hopper product, d = alpha * a @ b.T + beta * c: one warp group loads tiles by TMA, and multicasts them to
// a cluster of two blocks, while two others multiply. This builds as a library that tells Python how to launch it.
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL

#include <cstring>

#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

namespace {

using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
using Tile = cute::Shape<cute::_128, cute::_64, cute::_64>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
    float, float, Half, Rows, 8, Half, Rows, 8, cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Half, Rows, 8, Half, Columns, 8, float, Tile, Cluster,
    cutlass::gemm::collective::StageCount<3>, cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Product = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>;

decltype(&cuTensorMapEncodeTiled) encode_tensor_map;

}  // namespace

extern "C" __global__ void __launch_bounds__(Product::MaxThreadsPerBlock, 1)
    cutlass_product(const __grid_constant__ Product::Params parameters) {
  extern __shared__ char shared[];
  Product{}(parameters, shared);
}

// CUTLASS calls the driver for this alone.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* shape, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode_tensor_map(map, type, rank, address, shape, strides, box, steps, interleave, swizzle, promotion, fill);
}

struct Launch {
  unsigned grid[3], threads, shared_bytes, parameter_bytes;
  char parameters[4096];
};

extern "C" void plan(Launch* launch, decltype(encode_tensor_map) encode, const Half* a, const Half* b, const Half* c,
                     Half* d, int m, int n, int k, float alpha, float beta, int multiprocessors) {
  encode_tensor_map = encode;
  const auto rows_of = [](std::int64_t length) { return cute::make_stride(length, cute::_1{}, std::int64_t{0}); };
  Product::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                               {m, n, k},
                               {a, rows_of(k), b, rows_of(k)},
                               {{alpha, beta}, c, rows_of(n), d, rows_of(n)}};
  arguments.hw_info.sm_count = multiprocessors;
  const Product::Params parameters = Product::to_underlying_arguments(arguments, nullptr);
  const dim3 grid = Product::get_grid_shape(parameters);
  *launch = {{grid.x, grid.y, grid.z}, Product::get_block_shape().x, Product::SharedStorageSize, sizeof parameters, {}};
  std::memcpy(launch->parameters, &parameters, sizeof parameters);
}
