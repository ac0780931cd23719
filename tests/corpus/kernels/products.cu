// Matrix products and convolution: plain, tiled, and on tensor cores.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include "common.cuh"

KERNEL matmul_plain(float* c, const float* a, const float* b, int m, int n, int k) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int p = 0; p < k; ++p) sum += a[row * k + p] * b[p * n + column];
  c[row * n + column] = sum;
}

template <typename T>
__device__ __forceinline__ void multiply_tiles(T* c, const T* a, const T* b, int m, int n, int k) {
  __shared__ T left[16][16];
  __shared__ T right[16][16];
  const int tx = threadIdx.x;
  const int ty = threadIdx.y;
  const int column = blockIdx.x * 16 + tx;
  const int row = blockIdx.y * 16 + ty;
  T sum = 0;
  for (int start = 0; start < k; start += 16) {
    left[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : 0;
    right[ty][tx] = column < n && start + ty < k ? b[(start + ty) * n + column] : 0;
    __syncthreads();
    for (int p = 0; p < 16; ++p) sum += left[ty][p] * right[p][tx];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

KERNEL matmul_tiled(float* c, const float* a, const float* b, int m, int n, int k) { multiply_tiles(c, a, b, m, n, k); }

KERNEL matmul_tiled_f64(double* c, const double* a, const double* b, int m, int n, int k) {
  multiply_tiles(c, a, b, m, n, k);
}

// 64 threads make 32 x 32 results, 4 x 4 each. m and n are multiples of 32, and k of 8.
KERNEL __launch_bounds__(64) matmul_register_tiles(float* c, const float* a, const float* b, int m, int n, int k) {
  __shared__ __align__(16) float left[8][32];
  __shared__ __align__(16) float right[8][32];
  const int t = threadIdx.x;
  const int top = blockIdx.y * 32;
  const int side = blockIdx.x * 32;
  float sums[4][4] = {};
  for (int start = 0; start < k; start += 8) {
    for (int e = t; e < 256; e += 64) {
      left[e % 8][e / 8] = a[(top + e / 8) * k + start + e % 8];
      right[e / 32][e % 32] = b[(start + e / 32) * n + side + e % 32];
    }
    __syncthreads();
#pragma unroll
    for (int p = 0; p < 8; ++p) {
      for (int e = 0; e < 16; ++e) sums[e / 4][e % 4] += left[p][t / 8 * 4 + e / 4] * right[p][t % 8 * 4 + e % 4];
    }
    __syncthreads();
  }
  for (int e = 0; e < 16; ++e) c[(top + t / 8 * 4 + e / 4) * n + side + t % 8 * 4 + e % 4] = sums[e / 4][e % 4];
}

KERNEL matrix_times_vector(float* y, const float* __restrict__ a, const float* __restrict__ x, int k) {
  const int row = thread_index() / 32;
  float sum = 0;
  for (int p = lane_index(); p < k; p += 32) sum += a[row * k + p] * x[p];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(kWholeWarp, sum, distance);
  if (lane_index() == 0) y[row] = sum;
}

KERNEL convolve_3x3(float* out, const float* image, const float* taps, int height, int width) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    const int row = y + tap / 3 - 1;
    const int column = x + tap % 3 - 1;
    if (row >= 0 && row < height && column >= 0 && column < width) sum += image[row * width + column] * taps[tap];
  }
  out[y * width + x] = sum;
}

// One warp makes a 16 x 16 tile of c.
template <typename In, typename Out>
__device__ __forceinline__ void multiply_fragments(Out* c, const In* a, const In* b, int n, int k) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, In, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, In, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, Out> sums;
  wmma::fill_fragment(sums, Out(0));
  for (int start = 0; start < k; start += 16) {
    wmma::load_matrix_sync(left, a + blockIdx.y * 16 * k + start, k);
    wmma::load_matrix_sync(right, b + start * n + blockIdx.x * 16, n);
    wmma::mma_sync(sums, left, right, sums);
  }
  wmma::store_matrix_sync(c + blockIdx.y * 16 * n + blockIdx.x * 16, sums, n, wmma::mem_row_major);
}

KERNEL wmma_f16(float* c, const __half* a, const __half* b, int n, int k) { multiply_fragments(c, a, b, n, k); }

KERNEL wmma_f16_sums(__half* c, const __half* a, const __half* b, int n, int k) { multiply_fragments(c, a, b, n, k); }

KERNEL wmma_bf16(float* c, const __nv_bfloat16* a, const __nv_bfloat16* b, int n, int k) {
  multiply_fragments(c, a, b, n, k);
}

// In the kernels below one warp makes c[16,8]. A thread holds two neighbours in row lane / 4, and two in row 8 + that.
template <typename T>
__device__ __forceinline__ void store_16x8(T* c, const T (&sums)[4]) {
  for (int e = 0; e < 4; ++e) c[e / 2 * 64 + 2 * lane_index() + e % 2] = sums[e];
}

// a[16,16] and b[16,8] go through shared memory, and b is transposed as it is loaded.
KERNEL mma_ldmatrix(float* c, const uint4* a, const uint4* b) {
  __shared__ uint4 left[32];
  __shared__ uint4 right[16];
  const int lane = lane_index();
  left[lane] = a[lane];
  if (lane < 16) right[lane] = b[lane];
  __syncthreads();
  unsigned p[4];
  unsigned q[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(p[0]), "=r"(p[1]), "=r"(p[2]), "=r"(p[3])
               : "r"(unsigned(__cvta_generic_to_shared(&left[lane % 16 * 2 + lane / 16])))
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(q[0]), "=r"(q[1])
               : "r"(unsigned(__cvta_generic_to_shared(&right[lane % 16])))
               : "memory");
  float sums[4] = {};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(p[0]), "r"(p[1]), "r"(p[2]), "r"(p[3]), "r"(q[0]), "r"(q[1]));
  store_16x8(c, sums);
}

// a[16,8] times the transpose of b[8,8].
KERNEL mma_tf32(float* c, const unsigned* a, const unsigned* b) {
  const int at = lane_index() / 4 * 8 + lane_index() % 4;
  float sums[4] = {};
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[at]), "r"(a[at + 64]), "r"(a[at + 4]), "r"(a[at + 68]), "r"(b[at]), "r"(b[at + 4]));
  store_16x8(c, sums);
}

// a[16,32] times the transpose of b[8,32], in signed bytes.
KERNEL mma_i8(int* c, const unsigned* a, const unsigned* b) {
  const int at = lane_index() / 4 * 8 + lane_index() % 4;
  int sums[4] = {};
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[at]), "r"(a[at + 64]), "r"(a[at + 4]), "r"(a[at + 68]), "r"(b[at]), "r"(b[at + 4]));
  store_16x8(c, sums);
}
