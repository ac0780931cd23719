// A small cubin for the fuzzers to start from, with data, relocations, a subroutine and a jump table.
#include <cstdio>

__constant__ float weights[4] = {1, 2, 3, 4};
__device__ int numbers[3] = {7, 8, 9};
__device__ int* second = &numbers[1];

__device__ __noinline__ float weigh(float x, int n) { return x * weights[n & 3]; }

extern "C" __global__ void jumps(float* p, int n) {
  __shared__ float tile[32];
  tile[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  switch (n) {
    case 0:
      p[0] = weigh(tile[1], *second);
      break;
    case 1:
      p[1] = __shfl_xor_sync(~0U, tile[2], 1);
      break;
    case 2:
      printf("%d", n);
      break;
    case 3:
      atomicAdd(p, tile[3]);
      break;
    default:
      p[4] = __sinf(tile[4]);
  }
}
