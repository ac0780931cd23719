// Classic mistakes in CUDA, each beside its mended twin. bugs_test.cpp has the launches.
//
// A kernel is right if kMended is true. Otherwise the report must name each of its lines that is marked "Fault".
// `out` and `in` have 256 elements. `fresh` has too, but nothing has been written to it.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cstdio>

#define BUG(name)                                                                                        \
  template <bool kMended>                                                                                \
  __device__ __forceinline__ void name##_body(int* out, const int* in, int* fresh, int n, int t, int i); \
  extern "C" __global__ void name(int* out, const int* in, int* fresh, int n) {                          \
    name##_body<false>(out, in, fresh, n, threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);           \
  }                                                                                                      \
  extern "C" __global__ void name##_mended(int* out, const int* in, int* fresh, int n) {                 \
    name##_body<true>(out, in, fresh, n, threadIdx.x, blockIdx.x * blockDim.x + threadIdx.x);            \
  }                                                                                                      \
  template <bool kMended>                                                                                \
  __device__ __forceinline__ void name##_body(int* out, const int* in, int* fresh, int n, int t, int i)

constexpr unsigned kFull = 0xFFFFFFFF;

BUG(missing_barrier) {
  __shared__ int s[64];
  s[t] = in[t];  // Fault
  if (kMended) __syncthreads();
  out[t] = s[63 - t];  // Fault
}

BUG(missing_barrier_in_reduction) {
  __shared__ int s[128];
  s[t] = in[t];
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) s[t] += s[t + half];  // Fault
    if (kMended) __syncthreads();
  }
  if (t == 0) out[0] = s[0];
}

BUG(missing_second_barrier) {
  __shared__ int tile[64];
  int sum = 0;
  for (int base = 0; base < n; base += 64) {
    tile[t] = in[base + t];  // Fault
    __syncthreads();
    for (int k = 0; k < 64; ++k) sum += tile[k] * (t + k);  // Fault
    if (kMended) __syncthreads();
  }
  out[t] = sum;
}

BUG(scan_in_place) {
  __shared__ int s[64];
  s[t] = in[t];
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    const int before = t >= step ? s[t - step] : 0;  // Fault
    if (kMended) __syncthreads();
    s[t] += before;  // Fault
  }
  out[t] = s[t];
}

BUG(syncwarp_for_a_block) {
  __shared__ int s[64];
  s[t] = 0;
  __syncthreads();
  s[t] = in[t];  // Fault
  kMended ? __syncthreads() : __syncwarp();
  out[t] = s[(t + 1) % 64];  // Fault
}

BUG(barrier_inside_condition) {
  __shared__ int s[64];
  s[t] = in[t];
  __syncthreads();
  for (int half = n; half > 0; half /= 2) {
    if (t < half) {
      s[t] += s[t + half];
      if (!kMended) __syncthreads();  // Fault
    }
    if (kMended) __syncthreads();
  }
  if (t == 0) out[0] = s[0];
}

BUG(barrier_in_both_branches) {
  __shared__ int s[64];
  if (t % 2 == 0) {
    s[t] = in[t];
    if (!kMended) __syncthreads();  // Fault
    out[t] = t;
  } else {
    s[t] = in[t] / n;
    if (!kMended) __syncthreads();  // Fault
    out[t + 64] = n;
  }
  if (kMended) __syncthreads();
  out[t + 128] = s[t ^ 1];
}

BUG(barrier_for_one_warp) {
  __shared__ int s[64];
  s[t] = in[t];
  if (t < n || kMended) __syncthreads();  // Fault
  out[t] = t;
  __syncthreads();
  out[t + 64] = s[63 - t];
}

BUG(barrier_in_uneven_loop) {
  __shared__ int s[64];
  int sum = 0;
  for (int k = t; k - (kMended ? t : 0) < n; k += 64) {
    s[t] = k < n ? in[k] : 0;
    __syncthreads();  // Fault
    sum += s[t];
    __syncthreads();
  }
  out[t] = sum;
}

BUG(barrier_counts_too_many) {
  out[t] = in[t];
  asm volatile("bar.sync 1, %0;" : : "n"(kMended ? 64 : 96) : "memory");  // Fault
  out[t + 64] = out[63 - t];
}

BUG(no_bounds_check) {
  if (!kMended || i < n) out[i] = i;  // Fault
}

BUG(off_by_one) {
  int sum = 0;
  for (int k = t; kMended ? k < n : k <= n; k += 32) sum += in[k];  // Fault
  out[t] = sum;
}

BUG(negative_index) {
  const int left = !kMended || t > 0 ? in[t - 1] : 0;  // Fault
  out[t] = in[t] - left;
}

BUG(index_from_an_overrun) {
  const int k = !kMended || t + n < 256 ? in[t + n] : 0;  // Fault
  if (k != 5) out[t] = in[k];
}

BUG(shared_overrun) {
  __shared__ int s[64];
  s[kMended ? (t + 1) % 64 : t + 1] = in[t];  // Fault
  __syncthreads();
  out[t] = s[t];
}

BUG(too_little_dynamic_shared) {
  extern __shared__ int dynamic[];  // The launch gives a byte for each of 64 threads.
  const int count = kMended ? 16 : 64;
  if (t < count) dynamic[t] = in[t];  // Fault
  __syncthreads();
  out[t] = dynamic[t % 16];
}

BUG(local_overrun) {
  int counts[16] = {};
  for (int k = 0; k < n; ++k) ++counts[in[k] % (kMended ? 16 : 17)];  // Fault
  out[t] = counts[t % 16];
}

BUG(null_pointer) {
  const int* bias = reinterpret_cast<const int* const*>(out)[100];
  out[t] = kMended && bias == nullptr ? 0 : bias[t];  // Fault
}

BUG(misaligned_vector) {
  const int4 quad = reinterpret_cast<const int4*>(in + (kMended ? 4 : 1) * n)[t];  // Fault
  out[t] = quad.x + quad.y + quad.z + quad.w;
}

BUG(misaligned_shared) {
  extern __shared__ int dynamic[];
  double* sums = reinterpret_cast<double*>(dynamic + (kMended ? n + 1 : n));
  if (t < 4) sums[t] = in[t];  // Fault
  __syncthreads();
  out[t] = dynamic[n + 1];
}

BUG(lost_update_in_a_warp) {
  if (kMended) {
    atomicAdd(&out[t & 3], 1);
  } else {
    out[t & 3] += 1;  // Fault
  }
}

BUG(lost_update_in_shared_bins) {
  __shared__ int bins[32];
  bins[t] = 0;
  __syncthreads();
  for (int k = t; k < n; k += 32) {
    if (kMended) atomicAdd(&bins[in[k] % 8], 1);
    if (!kMended) ++bins[in[k] % 8];  // Fault
  }
  __syncthreads();
  out[t] = bins[t];
}

BUG(lost_update_across_warps) {
  if (t % 32 != 0) return;
  if (kMended) atomicAdd(out, in[t]);
  if (!kMended) *out += in[t];  // Fault
}

BUG(lost_update_across_blocks) {
  if (t != 0) return;
  if (kMended) atomicMax(out, in[i]);
  if (!kMended) *out = max(*out, in[i]);  // Fault
}

BUG(forgotten_block_offset) {
  out[kMended ? i : t] = in[i];  // Fault
}

BUG(stencil_in_place) {
  const int* from = kMended ? in : out;
  out[i] = from[(i + 1) % n] + 1;  // Fault
}

BUG(missing_threadfence) {
  if (t != 0) return;
  out[1 + blockIdx.x] = in[i];  // Fault
  if (kMended) __threadfence();
  if (atomicAdd(out, 1) != gridDim.x - 1) return;
  int sum = 0;
  for (int block = 0; block < gridDim.x; ++block) sum += out[1 + block];  // Fault
  out[255] = sum;
}

BUG(missing_copy_wait) {
  __shared__ int s[64];
  __pipeline_memcpy_async(&s[t], &in[t], sizeof(int));  // Fault
  __pipeline_commit();
  if (kMended) __pipeline_wait_prior(0);
  __syncthreads();
  out[t] = s[63 - t];  // Fault
}

// The loops keep the two halves of the warp apart.
BUG(missing_syncwarp) {
  __shared__ int s[32];
  s[t] = 0;
  __syncthreads();
  if (t >= 16) {
    for (int k = 0; k < n; ++k) static_cast<volatile int*>(s)[t] += in[k];  // Fault
    if (kMended) __syncwarp();
  } else {
    if (kMended) __syncwarp();
    for (int k = 0; k < n; ++k) out[t + 16 * k] = static_cast<volatile int*>(s)[t + 16];  // Fault
  }
}

BUG(shuffle_from_an_exited_lane) {
  if (!kMended && t >= n) return;
  const int next = __shfl_down_sync(kFull, in[t], 1);  // Fault
  if (t < n) out[t] = next;
}

BUG(reduction_of_a_partial_warp) {
  int sum = t < n ? in[t] : 0;
  if (kMended || t < n) {
    const unsigned mask = kMended ? kFull : (1U << n) - 1;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(mask, sum, step);  // Fault
  }
  if (t == 0) out[0] = sum;
}

BUG(full_mask_in_a_branch) {
  int value = in[t];
  if (t < n) value += __shfl_xor_sync(kMended ? 0xFFFF : kFull, value, kMended ? 8 : 16);  // Fault
  out[t] = value;
}

BUG(ballot_mask_too_narrow) {
  int votes = 0;
  if (t < n) votes = __ballot_sync(kMended ? (1U << n) - 1 : 0xFFFF, in[t] % 3 == 0);  // Fault
  out[t] = votes;
}

BUG(uninitialised_shared_sum) {
  __shared__ int total;
  if (kMended && t == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, in[t]);  // Fault
  __syncthreads();
  out[t] = total;
}

BUG(uninitialised_halo) {
  __shared__ int s[66];
  s[t + 1] = in[t];
  if (kMended && t < 2) s[65 * t] = 0;
  __syncthreads();
  out[t] = s[t] + s[t + 1];  // Fault
}

BUG(uninitialised_tail_of_a_reduction) {
  __shared__ int s[64];
  if (kMended || t < n) s[t] = t < n ? in[t] : 0;
  __syncthreads();
  if (t >= 32) return;
  int sum = s[t] + s[t + 32];  // Fault
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(kFull, sum, step);
  if (t == 0) out[0] = sum;
}

BUG(uninitialised_local_array) {
  int counts[16];
  for (int k = 0; k < (kMended ? 16 : n); ++k) counts[k] = in[k];
  out[t] = counts[in[t] % 16];  // Fault
}

BUG(accumulates_into_fresh_memory) {
  if (kMended) fresh[t] = 0;
  __syncthreads();
  fresh[t] += in[t];  // Fault
}

BUG(counts_in_fresh_memory) {
  if (kMended && t == 0) *fresh = 0;
  __syncthreads();
  atomicAdd(fresh, 1);  // Fault
}

BUG(endless_loop) {
  unsigned k = t;
  while (kMended ? k < 64 : k != 64) k += static_cast<const volatile int*>(in)[2];  // Fault
  out[t] = k;
}

BUG(counter_cleared_with_no_barrier) {
  __shared__ int count;
  if (t == 0) count = 0;  // Fault
  if (kMended) __syncthreads();
  atomicAdd(&count, in[t]);  // Fault
  __syncthreads();
  out[t] = count;
}

BUG(sum_cleared_by_the_first_block) {
  if (i == 0 && !kMended) out[0] = 0;  // Fault
  __syncthreads();
  atomicAdd(out, in[i]);  // Fault
}

struct Fields {
  unsigned low : 3, middle : 7, high : 12;
};

BUG(unwritten_bit_field) {
  __shared__ Fields fields[64];
  fields[t].low = in[t];  // Fault
  __syncthreads();
  if (kMended) fields[63 - t].middle = in[t];
  __syncthreads();
  out[t] = fields[t ^ 1].low + fields[t ^ 2].middle;  // Fault
}

BUG(unwritten_channel) {
  __shared__ uchar4 pixels[64];
  pixels[t].x = in[t], pixels[t].y = t;
  if (kMended) pixels[t].z = n;
  __syncthreads();
  const uchar4 pixel = pixels[63 - t];   // Fault
  out[t] = pixel.x + pixel.y + pixel.z;  // Fault
}

BUG(sets_bits_in_fresh_memory) {
  if (kMended) fresh[t] = 0;
  fresh[t] |= 1 << in[t] % 8;  // Fault
}

BUG(masks_fresh_memory) {
  out[t] = (kMended ? in : fresh)[t] & 0xF0;  // Fault
}

// Triton's atomics release by default, so each has such a fence before it.
BUG(sum_cleared_before_a_fence) {
  if (i == 0 && !kMended) out[0] = 0;  // Fault
  __threadfence();
  __syncthreads();
  atomicAdd(out, in[i]);  // Fault
}

BUG(half_stored_under_an_atomic) {
  __half* halves = reinterpret_cast<__half*>(out) + n;
  if (t < 32) atomicAdd(halves, __half{1.0F});             // Fault
  if (t == 32) halves[kMended ? 1 - 2 * (n % 2) : 0] = 2;  // Fault
}

BUG(bitmap_never_cleared) {
  __shared__ unsigned bits[2];
  if (in[t] % 3 == 0) {
    atomicOr(bits + t % 2, 1U << t / 2);  // Fault
  } else if (kMended) {
    atomicAnd(bits + t % 2, ~(1U << t / 2));
  }
  __syncthreads();
  out[t] = bits[t % 2];  // Fault
}

BUG(tests_and_sets_an_unwritten_bit) {
  __shared__ unsigned bits[2];
  if (kMended) atomicAnd(bits + t % 2, ~(1U << t / 2));
  out[t] = atomicOr(bits + t % 2, 1U << t / 2) >> t / 2 & 1;  // Fault
}

BUG(prints_fresh_memory) {
  if (kMended) fresh[t] = t;
  if (t == n) printf("%.0d", fresh[t]);  // Fault
}

// The rest are right as they are, though each looks like one of the above.
#define SOUND(name) extern "C" __global__ void name(int* out, const int* in, int* fresh, int n)

SOUND(returns_before_a_barrier) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  if (t >= n) {
    out[t] = -1;
    return;
  }
  s[t] = in[t];
  __syncthreads();
  out[t] = s[n - 1 - t];
}

SOUND(warps_have_their_own_barriers) {
  __shared__ int s[32];
  const int t = threadIdx.x;
  if (t < 32) {
    for (int k = 0; k < n; ++k) {
      s[t] = in[t + k];
      __syncthreads();
      __syncthreads();
    }
  } else {
    for (int k = 0; k < n; ++k) {
      __syncthreads();
      out[t] += s[t - 32];
      __syncthreads();
    }
  }
}

SOUND(lanes_meet_at_a_groups_barrier) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  if (t % 2 == 0) {
    s[t] = in[t];
    cooperative_groups::this_thread_block().sync();
    out[t] = s[t ^ 33];
  } else {
    s[t] = t;
    cooperative_groups::this_thread_block().sync();
    out[t + 64] = s[t ^ 3] * t;
  }
}

SOUND(lanes_set_one_flag) {
  if (threadIdx.x < 32) out[0] |= 4;
  out[1] = in[n] + 1;
}

SOUND(lanes_agree_on_an_update) {
  __shared__ int count;
  if (threadIdx.x >= 32) return;
  count = in[n];
  for (int k = 0; k < n; ++k) {
    __syncwarp();
    const int old = count;
    __syncwarp();
    count = old + in[k];
  }
  out[threadIdx.x] = count;
}

SOUND(exits_before_a_syncwarp) {
  __shared__ int s[32];
  const int t = threadIdx.x;
  if (t >= 32) return;
  if (t >= 16) {
    int sum = 0;
    for (int k = 0; k < n; ++k) sum += in[k];
    s[t] = sum;
    return;
  }
  __syncwarp();
  out[t] = s[t + 16];
}

SOUND(discards_what_idle_lanes_give) {
  const int t = threadIdx.x;
  if (t >= n) return;
  int sum = in[t];
  for (int step = 16; step > 0 && t < 32; step /= 2) {
    const int other = __shfl_down_sync(kFull, sum, step);
    if (t + step < n) sum += other;
  }
  if (t == 0) out[0] = sum;
}

SOUND(reduces_in_step_with_volatile) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  s[t] = in[t];
  __syncthreads();
  if (t >= 32) return;
  volatile int* v = s;
  for (int step = 32; step > 0; step /= 2) v[t] += v[t + step];
  if (t == 0) out[0] = v[0];
}

struct alignas(16) Padded {
  int x, y, z;
};

SOUND(copies_padding) {
  Padded* items = reinterpret_cast<Padded*>(fresh);
  const int t = threadIdx.x;
  if (t < 32) fresh[4 * t] = fresh[4 * t + 1] = fresh[4 * t + 2] = t;
  __syncthreads();
  if (t >= 32) items[t] = items[63 - t];
  __syncthreads();
  out[t] = items[t].x + items[t].z;
}

SOUND(copies_padding_from_shared) {
  __shared__ Padded items[64];
  const int t = threadIdx.x;
  volatile int* own = &items[t].x;
  own[0] = own[1] = own[2] = t;
  __syncthreads();
  reinterpret_cast<int4*>(out)[t] = reinterpret_cast<const int4*>(items)[63 - t];
}

SOUND(copies_padding_within_words) {
  struct Mixed {
    char small;
    double large;
    short medium;
  };
  __shared__ Mixed items[32];
  const int t = threadIdx.x;
  if (t < 32) items[t].small = in[t], items[t].large = t, items[t].medium = n;
  __syncthreads();
  if (t < 32) reinterpret_cast<Mixed*>(out)[t] = items[31 - t];
}

SOUND(copies_padding_word_by_word) {
  struct Tagged {
    short tag;
    int value;
  };
  __shared__ Tagged items[64];
  const int t = threadIdx.x;
  items[t].tag = in[t], items[t].value = t;
  __syncthreads();
  const volatile int* words = reinterpret_cast<const volatile int*>(&items[63 - t]);
  out[2 * t] = words[0], out[2 * t + 1] = words[1];
}

SOUND(sets_bit_fields_in_fresh_memory) {
  Fields* fields = reinterpret_cast<Fields*>(fresh);
  Fields own[16];
  const int t = threadIdx.x;
  for (int k = 0; k < n % 16; ++k) own[k].high = in[t + k];
  fields[t].low = in[t], fields[t].middle = t;
  __syncthreads();
  out[t] = fields[t ^ 1].middle + own[t % (n % 16)].high;
}

SOUND(adds_to_an_odd_number_of_halves) {
  __shared__ __half sums[3];
  const int t = threadIdx.x;
  if (t < 3) sums[t] = 0;
  __syncthreads();
  atomicAdd(sums + t % 3, __half{1.0F});
  __syncthreads();
  out[t] = sums[t % 3];
}

SOUND(tests_a_halo_only_where_it_has_one) {
  __shared__ float row[66];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + t;
  row[t + 1] = in[i];
  if (t == 0 && blockIdx.x > 0) row[0] = in[i - 1];
  if (t == 63 && i < 63) row[65] = in[i + 1];
  __syncthreads();
  const float left = row[t];
  const float right = row[t + 2];
  out[i] = (i > 0 && left > 3) || (i < 63 && right > 3) ? 5 : in[t];
}

SOUND(sleeps_until_a_flag_is_set) {
  __shared__ volatile int ready, value;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x == 63) {
    value = in[n];
    __threadfence_block();
    ready = 1;
  }
  if (threadIdx.x != 0) return;
  while (!ready) __nanosleep(20);
  __threadfence_block();
  out[0] = value;
}

SOUND(adds_to_a_sum_once_it_is_cleared) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    out[0] = 0;
    __threadfence();
    atomicExch(out + 1, 1);
  }
  while (atomicAdd(out + 1, 0) == 0) continue;
  atomicAdd(out, in[blockIdx.x]);
}

// Four mistakes that have nothing to do with one another.
extern "C" __global__ void four_mistakes(int* out, const int* in, int* fresh, int n) {
  __shared__ int s[64];
  const int t = threadIdx.x;
  int* own = out + 64 * blockIdx.x;
  s[t] = in[t];
  __syncthreads();
  own[t] = in[t + n];  // Fault
  __syncthreads();
  own[t] = fresh[t] / 2;  // Fault
  __syncthreads();
  s[t] += s[63 - t];  // Fault
  __syncthreads();
  if (t == 0) out[255] = s[0] + blockIdx.x;  // Fault
}
