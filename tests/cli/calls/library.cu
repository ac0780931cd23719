// What calls.cu uses from another file. Without -rdc the two are compiled as one.
#include "library.cuh"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int weights[4] = {50, 60, 70, 80};

__device__ int weighted(int x) { return x * table[x & 3] + weights[x & 3]; }

__device__ int is_odd(int n) { return n == 0 ? 0 : is_even(n - 1); }

__device__ int from_neighbour(int x) {
  __shared__ int exchanged[64];
  exchanged[threadIdx.x] = x;
  __syncthreads();
  return exchanged[63 - threadIdx.x];
}

__device__ int by_switch(int x) {
  switch (x % 12) {
    case 0:
      return x + table[0];
    case 1:
      return x * x;
    case 2:
      return weighted(x);
    case 3:
      return x / 3;
    case 4:
      return -x;
    case 5:
      return x ^ weights[1];
    case 6:
      return x << 4;
    case 7:
      return table[3] - x;
    case 8:
      return __popc(x);
    case 9:
      return x % 7;
    default:
      return 0;
  }
}

__device__ double wave(double x) { return sin(x) * exp(-x / 1e9) + pow(x, 0.25); }
