// Control flow: divergent loops, switches, calls and arrays in local memory.
#include "common.cuh"

KERNEL collatz_steps(int* out, const unsigned* start, int n) {
  const int i = thread_index();
  if (i >= n) return;
  int steps = 0;
  for (unsigned long long v = start[i]; v != 1; ++steps) v = v % 2 ? 3 * v + 1 : v / 2;
  out[i] = steps;
}

KERNEL greatest_divisor(unsigned* out, const unsigned* a, const unsigned* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  unsigned p = a[i];
  unsigned q = b[i];
  while (q != 0) {
    const unsigned rest = p % q;
    p = q;
    q = rest;
  }
  out[i] = p;
}

KERNEL binary_search(int* out, const int* sorted, const int* keys, int length, int n) {
  const int i = thread_index();
  if (i >= n) return;
  int low = 0;
  int high = length;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (sorted[middle] < keys[i]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  out[i] = low;
}

KERNEL sparse_product(int* out, const int* starts, const int* columns, const int* x, int rows) {
  const int row = thread_index();
  if (row >= rows) return;
  int sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += (k + 1) * x[columns[k]];
  out[row] = sum;
}

KERNEL nested_exits(int* out, const int* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  int total = 0;
  for (int outer = 0; outer < x[i] % 7; ++outer) {
    if ((x[i] >> outer & 3) == 0) continue;
    for (int inner = 0; inner < n; ++inner) {
      const int v = x[(i + inner + outer) % n];
      if (v % 5 == 0) break;
      if (v % 61 == 1) {
        out[i] = -total;
        return;
      }
      total += v;
    }
  }
  out[i] = total;
}

KERNEL switch_machine(unsigned* out, const uint8_t* code, int length, int n) {
  const int i = thread_index();
  if (i >= n) return;
  unsigned v = i;
  for (int step = 0; step < length; ++step) {
    switch (code[i * length + step]) {
      case 0:
        v += 17;
        break;
      case 1:
        v *= 5;
        break;
      case 2:
        v ^= v >> 3;
        break;
      case 3:
        v = ~v;
        [[fallthrough]];
      case 4:
        v -= step;
        break;
      case 5:
        v = v / 3 + 1;
        break;
      case 6:
        v = __brev(v);
        break;
      case 7:
        v += code[step];
        break;
      case 8:
        v = v << 4 | 9;
        break;
      case 9:
        v += __popc(v);
        break;
      default:
        v += 1000;
    }
  }
  out[i] = v;
}

__device__ __noinline__ float horner(const float* coefficients, int count, float x) {
  float value = 0;
  for (int k = 0; k < count; ++k) value = fmaf(value, x, coefficients[k]);
  return value;
}

KERNEL call_function(float* out, const float* coefficients, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float v = x[i];
  out[i] = v > 0 ? horner(coefficients, 1 + i % 8, v) : -horner(coefficients + 2, 3, horner(coefficients, 2, v));
}

__device__ __noinline__ int fibonacci(int k) { return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2); }

KERNEL call_recursively(int* out, const int* x, int n) {
  const int i = thread_index();
  if (i < n) out[i] = fibonacci(x[i]);
}

KERNEL sort_in_local_array(int* out, const int* x, int width, int rows) {
  const int row = thread_index();
  if (row >= rows) return;
  int sorted[24];
  for (int k = 0; k < width; ++k) {
    const int v = x[row * width + k];
    int place = k;
    for (; place > 0 && sorted[place - 1] > v; --place) sorted[place] = sorted[place - 1];
    sorted[place] = v;
  }
  for (int k = 0; k < width; ++k) out[row * width + k] = sorted[k];
}

KERNEL count_in_local_bytes(int* out, const uint8_t* x, int width, int rows) {
  const int row = thread_index();
  if (row >= rows) return;
  uint8_t counts[32] = {};
  for (int k = 0; k < width; ++k) ++counts[x[row * width + k] % 32];
  out[row] = counts[row % 32] + 100 * counts[x[row * width] % 32];
}

__device__ __noinline__ int add_three(const int* values) { return values[0] + 2 * values[1] + 3 * values[2]; }

// The callee cannot know which memory its pointer is in, so it loads through a generic address.
KERNEL generic_pointers(int* out, const int* x) {
  __shared__ int shared[66];
  const int t = threadIdx.x;
  for (int k = t; k < 66; k += blockDim.x) shared[k] = -x[k];
  __syncthreads();
  const int local[3] = {t, x[t], 7};
  out[t] = add_three(t % 3 == 0 ? x + t : t % 3 == 1 ? shared + t : local);
}

// Every thread takes the same path, so the counter and the weights can live in uniform registers.
KERNEL uniform_loop(unsigned* out, const unsigned* x, int rounds, int stride, unsigned mask) {
  const int i = thread_index();
  unsigned v = x[i];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    const unsigned weight = (round * stride + blockIdx.x ^ mask) >> 2;
    v = weight & 1 ? v * weight + 1 : v + x[weight % 64];
  }
  out[i] = v;
}
