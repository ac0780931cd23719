// Threads that work together: votes, shuffles, barriers, reductions and norms.
#include "common.cuh"

__device__ __forceinline__ float warp_sum(float v) {
  for (int distance = 16; distance > 0; distance /= 2) v += __shfl_xor_sync(kWholeWarp, v, distance);
  return v;
}

__device__ __forceinline__ float block_sum(float v) {
  __shared__ float partial[32];
  v = warp_sum(v);
  __syncthreads();  // An earlier call may still be reading.
  if (lane_index() == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  return warp_sum(lane_index() < blockDim.x / 32 ? partial[lane_index()] : 0);
}

KERNEL warp_votes(unsigned* out, const int* x) {
  const int i = thread_index();
  const int n = thread_count();
  const int v = x[i];
  out[i] = __ballot_sync(kWholeWarp, v & 1);
  out[n + i] = __any_sync(kWholeWarp, v > 97) + 2 * __all_sync(kWholeWarp, v > 1) + 4 * __uni_sync(kWholeWarp, v < 98);
  out[2 * n + i] = __match_any_sync(kWholeWarp, v % 4);
}

KERNEL warp_shuffles(int* out, const int* x) {
  const int i = thread_index();
  const int n = thread_count();
  const int v = x[i];
  out[i] = __shfl_sync(kWholeWarp, v, 5);
  out[n + i] = __shfl_sync(kWholeWarp, v, v % 32);
  out[2 * n + i] = __shfl_up_sync(kWholeWarp, v, 3);
  out[3 * n + i] = __shfl_down_sync(kWholeWarp, v, 2, 8);
  out[4 * n + i] = __shfl_xor_sync(kWholeWarp, v, 9);
}

KERNEL warp_reductions(int* out, const int* x) {
  const int i = thread_index();
  const int n = thread_count();
  const int v = x[i];
  out[i] = __reduce_add_sync(kWholeWarp, v);
  out[n + i] = __reduce_min_sync(kWholeWarp, v);
  out[2 * n + i] = __reduce_max_sync(kWholeWarp, unsigned(v));
  out[3 * n + i] = __reduce_xor_sync(kWholeWarp, v);
}

KERNEL warp_scan_f64(double* out, const double* x) {
  double v = x[thread_index()];
  for (int distance = 1; distance < 32; distance *= 2) {
    const double before = __shfl_up_sync(kWholeWarp, v, distance);
    if (lane_index() >= distance) v += before;
  }
  out[thread_index()] = v;
}

// Moves each warp's positive values to its front. Only the threads that hold one take part in the shuffle.
KERNEL warp_compact(int* out, const int* x) {
  const int i = thread_index();
  const int v = x[i];
  const unsigned keep = __ballot_sync(kWholeWarp, v > 0);
  if (v > 0) {
    const int first = __shfl_sync(keep, v, __ffs(keep) - 1);
    out[i - lane_index() + __popc(keep & (1u << lane_index()) - 1)] = v + first;
  }
}

KERNEL warp_exchange(int* out, const int* x) {
  __shared__ int slots[128];
  slots[threadIdx.x] = x[thread_index()];
  __syncwarp();
  out[thread_index()] = slots[threadIdx.x ^ 31];
}

KERNEL block_votes(int* out, const int* x) {
  const int v = x[thread_index()];
  const int count = __syncthreads_count(v > 50);
  const bool all = __syncthreads_and(v > 0);
  const bool any = __syncthreads_or(v == 99);
  out[thread_index()] = 4 * count + 2 * all + any;
}

// Warp 0 produces and warp 1 consumes, through a named barrier.
KERNEL named_barrier(int* out, const int* x) {
  __shared__ int slots[32];
  const int i = blockIdx.x * 32 + lane_index();
  if (threadIdx.x < 32) {
    slots[lane_index()] = 3 * x[i];
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[i] = slots[31 - lane_index()];
  }
}

KERNEL tree_sum(int* out, const int* x, int n) {
  __shared__ int partial[128];
  partial[threadIdx.x] = thread_index() < n ? x[thread_index()] : 0;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

KERNEL bitonic_sort(float* x) {
  __shared__ float keys[128];
  const unsigned t = threadIdx.x;
  keys[t] = x[thread_index()];
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned distance = run / 2; distance > 0; distance /= 2) {
      __syncthreads();
      const unsigned other = t ^ distance;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        const float kept = keys[t];
        keys[t] = keys[other];
        keys[other] = kept;
      }
    }
  }
  __syncthreads();
  x[thread_index()] = keys[t];
}

KERNEL row_argmax(int* out, const float* x, int width) {
  float best = -INFINITY;
  int where = 0;
  for (int j = threadIdx.x; j < width; j += 32) {
    const float v = x[blockIdx.x * width + j];
    if (v > best) best = v, where = j;
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    const float rival = __shfl_down_sync(kWholeWarp, best, distance);
    const int there = __shfl_down_sync(kWholeWarp, where, distance);
    if (rival > best || (rival == best && there < where)) best = rival, where = there;
  }
  if (threadIdx.x == 0) out[blockIdx.x] = where;
}

KERNEL rms_norm(float* out, const float* x, const float* weight, int width) {
  const float* row = x + blockIdx.x * width;
  float squares = 0;
  for (int j = threadIdx.x; j < width; j += blockDim.x) squares += row[j] * row[j];
  const float scale = rsqrtf(block_sum(squares) / width + 1e-5f);
  for (int j = threadIdx.x; j < width; j += blockDim.x) out[blockIdx.x * width + j] = row[j] * scale * weight[j];
}

KERNEL layer_norm(float* out, const float* x, const float* weight, const float* bias, int width) {
  const float* row = x + blockIdx.x * width;
  float sum = 0;
  for (int j = threadIdx.x; j < width; j += blockDim.x) sum += row[j];
  const float mean = block_sum(sum) / width;
  float squares = 0;
  for (int j = threadIdx.x; j < width; j += blockDim.x) squares += (row[j] - mean) * (row[j] - mean);
  const float scale = 1 / sqrtf(block_sum(squares) / width + 1e-5f);
  for (int j = threadIdx.x; j < width; j += blockDim.x) {
    out[blockIdx.x * width + j] = (row[j] - mean) * scale * weight[j] + bias[j];
  }
}

KERNEL softmax(float* out, const float* x, int width) {
  const float* row = x + blockIdx.x * width;
  float peak = -INFINITY;
  for (int j = threadIdx.x; j < width; j += 32) peak = fmaxf(peak, row[j]);
  for (int distance = 16; distance > 0; distance /= 2) peak = fmaxf(peak, __shfl_xor_sync(kWholeWarp, peak, distance));
  float sum = 0;
  for (int j = threadIdx.x; j < width; j += 32) sum += expf(row[j] - peak);
  sum = warp_sum(sum);
  for (int j = threadIdx.x; j < width; j += 32) out[blockIdx.x * width + j] = expf(row[j] - peak) / sum;
}
