// What sm_80 has too.
#include <cuda/barrier>

#include "ptx.cuh"

// Each of 128 threads takes its neighbour's value, `rounds` times over. Its own comes by cp.async.
KERNEL rotate(const int* x, int* y, int rounds, int plant) {
  __shared__ int values[2][128];
  __shared__ u64 barrier, copied;
  const int t = threadIdx.x;
  if (t == 0) init(&barrier, plant == 1 ? 160 : 128), init(&copied, 128);
  if (plant != 2) __syncthreads();
  PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(at(&values[1][t])), "l"(x + t));
  if (plant == 3) {
    arrive(&copied);
  } else if (rounds % 2 == 0) {
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(at(&copied)));
  } else {
    PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", "r"(at(&copied)));
    arrive(&copied);
  }
  wait(&copied, 0);
  int value = values[1][(t + 1) % 128];
  for (int round = 0; round < rounds; ++round) {
    values[round % 2][t] = value;
    arrive(&barrier);
    if (plant != 4) wait(&barrier, round % 2);
    value = values[round % 2][(t + 1) % 128];
  }
  y[t] = value;
}

// One warp arrives twice over, and another drops out. The state before each thread's first arrival counts down.
KERNEL count_down(int* pending, int* y) {
  __shared__ int values[64];
  __shared__ u64 barrier;
  const int t = threadIdx.x;
  if (t == 0) init(&barrier, 96);
  __syncthreads();
  values[t] = t;
  if (t < 32) {
    u64 state;
    asm volatile("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2;" : "=l"(state) : "r"(at(&barrier)) : "memory");
    asm("mbarrier.pending_count.b64 %0, %1;" : "=r"(pending[t]) : "l"(state));
  }
  __syncthreads();
  if (t >= 32) {
    PTX("mbarrier.arrive_drop.b64 _, [%0];", "l"(&barrier));
    return;
  }
  wait(&barrier, 0);
  arrive(&barrier);
  arrive(&barrier);
  wait(&barrier, 1);
  y[t] = values[63 - t];
}

KERNEL library(const int* x, int* y) {
  __shared__ alignas(16) int values[256];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  int sum = 0;
  for (int tile = 0; tile < 3; ++tile) {
    cuda::memcpy_async(&values[threadIdx.x * 4], x + tile * 256 + threadIdx.x * 4, cuda::aligned_size_t<16>(16),
                       barrier);
    barrier.arrive_and_wait();
    sum += values[255 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  y[threadIdx.x] = sum;
}
