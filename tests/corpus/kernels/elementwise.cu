// One thread to an element: loads and stores of every width, indexing, comparisons and activations.
#include "common.cuh"

KERNEL vector_add(float* out, const float* a, const float* b, int n) {
  const int i = thread_index();
  if (i < n) out[i] = a[i] + b[i];
}

KERNEL saxpy(float* y, const float* __restrict__ x, float a, int n) {
  for (int i = thread_index(); i < n; i += thread_count()) y[i] = fmaf(a, x[i], y[i]);
}

KERNEL daxpy(double* y, const double* __restrict__ x, double a, long long n) {
  for (long long i = thread_index(); i < n; i += thread_count()) y[i] = fma(a, x[i], y[i]);
}

KERNEL scale_float4(float4* out, const float4* __restrict__ x, float scale, unsigned quads) {
  const unsigned i = thread_index();
  if (i >= quads) return;
  const float4 v = x[i];
  out[i] = make_float4(v.x * scale, -v.y * scale, fabsf(v.z) * 0.5f, v.w * -3.0f);
}

KERNEL complex_multiply(float2* out, const float2* a, const float2* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float2 p = a[i];
  const float2 q = b[i];
  out[i] = make_float2(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x);
}

KERNEL clamp_and_select(float* out, const float* x, float low, float high, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float v = x[i];
  out[i] = fminf(fmaxf(v, low), high);
  out[n + i] = v > 0 ? v : v * 0.125f;
  out[2 * n + i] = __saturatef(v);
  out[3 * n + i] = copysignf(high, v);
  out[4 * n + i] = v >= low ? 1.0f : 0.0f;
}

KERNEL compare_floats(unsigned* out, const float* a, const float* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float p = a[i];
  const float q = b[i];
  out[i] = (p < q) | (p <= q) << 1 | (p == q) << 2 | (p != q) << 3 | !(p > q) << 4 | !(p >= q) << 5 | isnan(p) << 6 |
           isinf(q) << 7 | (p > 0 && fabsf(q) < 1) << 8;
}

KERNEL activations(float* out, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float v = x[i];
  out[i] = 1 / (1 + expf(-v));
  out[n + i] = 0.5f * v * (1 + tanhf(0.7978845608f * (v + 0.044715f * v * v * v)));
  out[2 * n + i] = log1pf(expf(v));
  out[3 * n + i] = erff(v);
}

KERNEL fast_functions(float* out, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float v = x[i];
  out[i] = __expf(v);
  out[n + i] = __logf(v);
  out[2 * n + i] = __sinf(v);
  out[3 * n + i] = __cosf(v);
  out[4 * n + i] = __fdividef(3.0f, v);
  out[5 * n + i] = rsqrtf(v);
  asm("tanh.approx.f32 %0, %1;" : "=f"(out[6 * n + i]) : "f"(v));
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(out[7 * n + i]) : "f"(v));
}

// The accurate sine reduces a large argument with a table in global memory and an array in local memory.
KERNEL sine_and_logarithm(float* out, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  out[i] = sinf(x[i]);
  out[n + i] = logf(fabsf(x[i]));
}

KERNEL adam_step(float* weight, float* mean, float* variance, const float* gradient, float rate, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float g = gradient[i];
  const float m = mean[i] = 0.9f * mean[i] + 0.1f * g;
  const float v = variance[i] = 0.99f * variance[i] + 0.01f * g * g;
  weight[i] -= rate * m / (sqrtf(v) + 1e-6f);
}

KERNEL grey_pixels(uint8_t* out, const uchar4* pixels, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const uchar4 p = pixels[y * width + x];
  out[y * width + x] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
}

KERNEL narrow_integers(int16_t* out, const int8_t* a, const uint8_t* b, const int16_t* c, const uint16_t* d,
                       int16_t bias, int8_t gain, int n) {
  const int i = thread_index();
  if (i < n) out[i] = max(-32768, min(32767, a[i] * gain + b[i] + c[i] - d[i] / 2 + bias));
}

KERNEL gather_rows(float* out, const float* __restrict__ table, const long long* ids, int width) {
  const float* row = table + ids[blockIdx.x] * width;
  for (int j = threadIdx.x; j < width; j += blockDim.x) out[size_t{blockIdx.x} * width + j] = row[j];
}

KERNEL index_in_three_axes(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] = threadIdx.x | threadIdx.y << 4 | threadIdx.z << 8 |
                                                               blockIdx.x << 12 | blockIdx.y << 16 | blockIdx.z << 20 |
                                                               gridDim.z << 24;
}

KERNEL cache_hints(int* out, const int* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  __stcs(out + i, __ldg(x + i) + 1);
  __stcg(out + n + i, __ldcg(x + i) + 2);
  __stwt(out + 2 * n + i, __ldcs(x + i) + __ldca(x + i));
  static_cast<volatile int*>(out)[3 * n + i] = static_cast<const volatile int*>(x)[i] ^ __ldlu(x + i) >> 1;
}
