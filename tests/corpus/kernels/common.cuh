// What every kernel of the corpus shares. The kernels are ordinary CUDA, free of races, and know nothing of Warpsmith.
#pragma once

#include <cstdint>

#define KERNEL extern "C" __global__ void

constexpr unsigned kWholeWarp = 0xffffffff;

__device__ __forceinline__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ int thread_count() { return gridDim.x * blockDim.x; }
__device__ __forceinline__ int lane_index() { return threadIdx.x % 32; }
