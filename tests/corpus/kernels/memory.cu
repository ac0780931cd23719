// Atomics, shared memory, asynchronous copies and a module's own data. No result depends on the order of the atomics.
#include <cuda_pipeline_primitives.h>

#include "common.cuh"

__constant__ float kTaps[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};
__constant__ int kPrimes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__device__ int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
__device__ int scratch[128];
__device__ unsigned finished_blocks;

KERNEL histogram_global(unsigned* bins, const uint8_t* x, int n) {
  for (int i = thread_index(); i < n; i += thread_count()) atomicAdd(&bins[x[i] % 16], 1);
}

KERNEL histogram_shared(unsigned* bins, const uint8_t* x, int n) {
  __shared__ unsigned counts[64];
  if (threadIdx.x < 64) counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) atomicAdd(&counts[x[i] % 64], 1);
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

__device__ __forceinline__ void apply_every_atomic(int* cells, int v) {
  atomicAdd(cells, v);
  atomicMin(cells + 1, v);
  atomicMax(cells + 2, v);
  atomicAnd(cells + 3, v | 0x55);
  atomicOr(cells + 4, v & 0x0f0f);
  atomicXor(cells + 5, v);
  atomicMax(reinterpret_cast<unsigned*>(cells + 6), unsigned(v));
  atomicInc(reinterpret_cast<unsigned*>(cells + 7), 9);
}

KERNEL atomics_global(int* cells, const int* x) { apply_every_atomic(cells, x[thread_index()]); }

KERNEL atomics_shared(int* cells, const int* x) {
  __shared__ int shared[8];
  if (threadIdx.x < 8) shared[threadIdx.x] = cells[threadIdx.x];
  __syncthreads();
  apply_every_atomic(shared, x[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x < 8) cells[threadIdx.x] = shared[threadIdx.x];
}

// The values are small whole numbers, so their floating-point sums are exact in any order.
KERNEL atomic_sums(float* single, double* wide, unsigned long long* whole, const int* x) {
  __shared__ float block_total;
  const int v = x[thread_index()];
  if (threadIdx.x == 0) block_total = 0;
  __syncthreads();
  atomicAdd(&block_total, float(v));
  atomicAdd(wide + v % 2, double(v));
  atomicAdd(whole, static_cast<unsigned long long>(v) << 28);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(single, block_total);
}

KERNEL atomic_product(unsigned* product, const unsigned* x) {
  const unsigned factor = x[thread_index()] | 1;
  unsigned seen = 1;
  unsigned assumed;
  do {
    assumed = seen;
    seen = atomicCAS(product, assumed, assumed * factor);
  } while (seen != assumed);
}

// Whichever thread draws a ticket, each ticket is drawn once.
KERNEL atomic_tickets(int* out, int* counter, int* swapped) {
  const int ticket = atomicAdd(counter, 1);
  out[ticket] = ticket * ticket;
  swapped[thread_count() + thread_index()] = atomicExch(swapped + thread_index(), -1);
}

// The block that finishes last adds up the others' results. The fences order the stores before the count.
KERNEL last_block_sums(int* total, int* partial, const int* x) {
  const int sum = __reduce_add_sync(kWholeWarp, x[thread_index()]);
  if (threadIdx.x != 0) return;
  atomicExch(partial + blockIdx.x, sum);
  __threadfence();
  if (atomicInc(&finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  int all = 0;
  for (int block = 0; block < gridDim.x; ++block) all += atomicAdd(partial + block, 0);
  *total = all;
}

KERNEL reverse_dynamic_shared(double* out, const double* x, int width) {
  extern __shared__ double row[];
  for (int j = threadIdx.x; j < width; j += blockDim.x) row[j] = x[blockIdx.x * width + j];
  __syncthreads();
  for (int j = threadIdx.x; j < width; j += blockDim.x) out[blockIdx.x * width + j] = row[width - 1 - j];
}

KERNEL shared_of_every_width(int* out, const int4* x) {
  __shared__ int4 quads[64];
  __shared__ int16_t shorts[64];
  __shared__ int8_t bytes[64];
  const int t = threadIdx.x;
  const int4 v = x[t];
  quads[t] = v;
  shorts[t] = v.x;
  bytes[t] = v.y;
  __syncthreads();
  const int4 w = quads[63 - t];
  out[t] = (w.x ^ w.y ^ w.z ^ w.w) / 2 + shorts[t ^ 1] + bytes[t ^ 2] + uint16_t(shorts[t ^ 3]) + uint8_t(bytes[t ^ 4]);
}

KERNEL transpose_tiles(float* out, const float* x, int rows, int columns) {
  __shared__ float tile[16][17];
  const int top = blockIdx.y * 16;
  const int left = blockIdx.x * 16;
  const int tx = threadIdx.x;
  const int ty = threadIdx.y;
  if (top + ty < rows && left + tx < columns) tile[ty][tx] = x[(top + ty) * columns + left + tx];
  __syncthreads();
  if (left + ty < columns && top + tx < rows) out[(left + ty) * rows + top + tx] = tile[tx][ty];
}

KERNEL constant_filter(float* out, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < 5; ++k) sum = fmaf(kTaps[k], x[i + k], sum);
  out[i] = sum;
}

KERNEL constant_lookup(int* out, const int* x) {
  out[thread_index()] = kPrimes[x[thread_index()] % 8] * kPrimes[blockIdx.x % 8];
}

KERNEL device_variables(int* out, const int* x) {
  scratch[threadIdx.x] = squares[x[threadIdx.x] % 8];
  __syncthreads();
  out[threadIdx.x] = scratch[127 - threadIdx.x];
}

KERNEL copy_async(int* out, const int4* quads, const int* words) {
  __shared__ int4 staged_quads[64];
  __shared__ int staged_words[64];
  const int t = threadIdx.x;
  __pipeline_memcpy_async(&staged_quads[t], &quads[thread_index()], 16);
  __pipeline_memcpy_async(&staged_words[t], &words[thread_index()], 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  const int4 v = staged_quads[63 - t];
  out[thread_index()] = v.x + 2 * v.y + 3 * v.z + 4 * v.w + staged_words[t ^ 1];
}

// Two buffers: one tile arrives while the other is summed. Past the end, the copy fills with zeros.
KERNEL copy_async_pipeline(int* out, const int2* x, int pairs) {
  __shared__ int2 tiles[2][64];
  const int t = threadIdx.x;
  const auto fetch = [&](int tile) {
    const int i = tile * 64 + t;
    const unsigned to = __cvta_generic_to_shared(&tiles[tile % 2][t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(x + min(i, pairs - 1)),
                 "r"(i < pairs ? 8 : 0)
                 : "memory");
    __pipeline_commit();
  };
  int sum = 0;
  fetch(0);
  for (int tile = 0; tile * 64 < pairs; ++tile) {
    fetch(tile + 1);
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += tiles[tile % 2][63 - t].x - tiles[tile % 2][63 - t].y;
    __syncthreads();
  }
  __pipeline_wait_prior(0);
  out[t] = sum;
}
