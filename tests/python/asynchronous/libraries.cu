// libcu++ and cooperative groups, as their guides use them. Each kernel of 256 threads adds up the `n` rows of `x`, and
// writes the sums in reverse.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "ptx.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;

KERNEL block_copies(const float* x, float* y, int n) {
  __shared__ alignas(16) float row[256];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, 256);
  block.sync();
  float sum = 0;
  for (int i = 0; i < n; ++i) {
    cuda::memcpy_async(block, row, x + 256 * i, cuda::aligned_size_t<16>(sizeof row), barrier);
    barrier.arrive_and_wait();
    sum += row[255 - threadIdx.x];
    block.sync();
  }
  y[threadIdx.x] = sum;
}

// Odd threads produce, and even ones consume.
KERNEL two_roles(const float* x, float* y, int n) {
  __shared__ float rows[2][256];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const bool produces = threadIdx.x % 2 != 0;
  const int t = threadIdx.x / 2 * 2;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                      produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  float first = 0, second = 0;
  for (int i = 0; i < n; ++i) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&rows[i % 2][t], x + 256 * i + t, 8, pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      first += rows[i % 2][255 - t], second += rows[i % 2][254 - t];
      pipeline.consumer_release();
    }
  }
  if (!produces) y[t] = first, y[t + 1] = second;
}

// A tile of several warps keeps its scratch in the reserved shared memory. A scan's last value cancels the reduction.
KERNEL wide_tiles(const float* x, float* y, int n) {
  __shared__ float sums[256];
  const auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += x[256 * i + threadIdx.x];
  const float total = cg::reduce(tile, sum, cg::plus<float>());
  sums[threadIdx.x] = sum + (tile.shfl(cg::inclusive_scan(tile, sum), 127) - total);
  __syncthreads();
  y[threadIdx.x] = sums[255 - threadIdx.x];
}

#if __CUDA_ARCH__ >= 900
// Each of the first threads initialises an mbarrier, and copies a row.
KERNEL barrier_for_each_row(const float* x, float* y, int n) {
  __shared__ alignas(16) float rows[8][256];
  __shared__ u64 barriers[8];
  const int t = threadIdx.x;
  if (t < n) init(&barriers[t], 1);
  __syncthreads();
  if (t < n) expect(&barriers[t], sizeof rows[t]), load_bulk(rows[t], x + 256 * t, sizeof rows[t], &barriers[t]);
  float sum = 0;
  for (int i = 0; i < n; ++i) wait(&barriers[i], 0), sum += rows[i][255 - t];
  y[t] = sum;
}
#endif

#if __CUDA_ARCH__ >= 1000
// The last block to count itself may read what the others released.
KERNEL release(u32* values, u64* count, u32* total) {
  PTX("st.async.release.gpu.global.u32 [%0], %1;", "l"(values + 32 * blockIdx.x + threadIdx.x), "r"(threadIdx.x + 1));
  PTX("red.async.release.gpu.global.add.u64 [%0], %1;", "l"(count), "l"(1ULL << 32));
  if (atomicAdd(count, 0) >> 32 == 32 * gridDim.x) total[threadIdx.x] = values[threadIdx.x] + 100;
}

// ptxas borrows a register that it does not declare.
KERNEL few_registers() {
  u32 bytes;
  asm volatile("mov.u32 %0, %%aggr_smem_size;" : "=r"(bytes));
  if (bytes == 3) __trap();
}
#endif
