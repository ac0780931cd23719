// Kernels for test_cooperative.py.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

enum Mistake { kNone, kNoFirstSync, kNoSecondSync, kOneBlockLeaves };

// Each round moves every value to the thread a block and one further on, and adds one.
extern "C" __global__ void rotate(int* values, int rounds, Mistake mistake) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned t = grid.thread_rank();
  if (mistake == kOneBlockLeaves && grid.block_rank() == 1) return;
  for (int round = 0; round < rounds; ++round) {
    const int value = values[t];
    if (mistake != kNoFirstSync) grid.sync();
    values[(t + cg::this_thread_block().size() + 1) % grid.size()] = value + 1;
    if (mistake != kNoSecondSync) grid.sync();
  }
}

// The last block writes after the barrier what the first reads after it, and then arrives at the next.
extern "C" __global__ void between_barriers(int* values) {
  const cg::grid_group grid = cg::this_grid();
  grid.sync();
  if (grid.thread_rank() == grid.size() - 1) values[0] = 5;
  if (grid.thread_rank() == 0) values[1] = values[0];
  grid.sync();
}

extern "C" __global__ void total(int* values, int* sums) {
  const cg::grid_group grid = cg::this_grid();
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  const int sum = cg::reduce(tile, values[grid.thread_rank()], cg::plus<int>{});
  if (tile.thread_rank() == 0) atomicAdd(&sums[0], sum);
  if (!grid.is_valid()) return;
  auto token = grid.barrier_arrive();
  grid.barrier_wait(std::move(token));
  if (threadIdx.x == 0) sums[1 + blockIdx.x] = sums[0];
}

// A few lanes of one warp call a function that has joins of its own, while the other warps spin.
extern "C" __global__ void running_sums(int* values) {
  const auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  values[threadIdx.x] = cg::inclusive_scan(tile, values[threadIdx.x]);
}

// The barrier that programs wrote before cooperative groups, which needs every block to be resident.
extern "C" __global__ void own_barrier(int* values, int* arrived) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    atomicAdd(arrived, 1);
    while (*const_cast<volatile int*>(arrived) < gridDim.x) continue;
    __threadfence();
  }
  __syncthreads();
  arrived[1 + blockIdx.x] = values[(gridDim.x - 1 - blockIdx.x) * blockDim.x];
}
