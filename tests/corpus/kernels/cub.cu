// CUB's block and warp algorithms, for blocks of 128 threads. They are in one file because CUB is slow to compile.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "common.cuh"

constexpr int kThreads = 128;

KERNEL cub_block_sum(float* out, const float* x) {
  using Reduce = cub::BlockReduce<float, kThreads>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(x[thread_index()]);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

KERNEL cub_block_max(long long* out, const long long* x) {
  using Reduce = cub::BlockReduce<long long, kThreads, cub::BLOCK_REDUCE_RAKING>;
  __shared__ Reduce::TempStorage storage;
  const long long peak = Reduce(storage).Reduce(x[thread_index()], [](long long a, long long b) { return max(a, b); });
  if (threadIdx.x == 0) out[blockIdx.x] = peak;
}

KERNEL cub_block_scan(int* out, const int* x) {
  using Load = cub::BlockLoad<int, kThreads, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, kThreads>;
  using Store = cub::BlockStore<int, kThreads, 4, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int items[4];
  Load(storage.load).Load(x + blockIdx.x * kThreads * 4, items);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items);
  __syncthreads();
  Store(storage.store).Store(out + blockIdx.x * kThreads * 4, items);
}

KERNEL cub_block_sort(int* x) {
  using Sort = cub::BlockRadixSort<int, kThreads, 2>;
  __shared__ Sort::TempStorage storage;
  int keys[2] = {x[2 * thread_index()], x[2 * thread_index() + 1]};
  Sort(storage).Sort(keys);
  x[2 * thread_index()] = keys[0];
  x[2 * thread_index() + 1] = keys[1];
}

KERNEL cub_warp_sum(double* out, const double* x) {
  using Reduce = cub::WarpReduce<double>;
  __shared__ Reduce::TempStorage storage[kThreads / 32];
  const double sum = Reduce(storage[threadIdx.x / 32]).Sum(x[thread_index()]);
  if (lane_index() == 0) out[thread_index() / 32] = sum;
}

KERNEL cub_warp_scan(int* out, const int* x) {
  using Scan = cub::WarpScan<int, 16>;
  __shared__ Scan::TempStorage storage[kThreads / 16];
  Scan(storage[threadIdx.x / 16]).InclusiveSum(x[thread_index()], out[thread_index()]);
}
