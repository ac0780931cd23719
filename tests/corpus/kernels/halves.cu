// Half and BF16: conversions, and arithmetic on one value and on packed pairs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

KERNEL narrow_floats(__half* halves, __nv_bfloat16* brains, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  halves[i] = __float2half_rn(x[i]);
  brains[i] = __float2bfloat16_rn(x[i]);
}

KERNEL narrow_pairs(__half2* halves, __nv_bfloat162* brains, const float2* x, int pairs) {
  const int i = thread_index();
  if (i >= pairs) return;
  halves[i] = __float22half2_rn(x[i]);
  brains[i] = __float22bfloat162_rn(x[i]);
}

KERNEL widen_halves(float* out, const __half2* halves, const __nv_bfloat162* brains, int pairs) {
  const int i = thread_index();
  if (i >= pairs) return;
  const float2 h = __half22float2(halves[i]);
  const float2 b = __bfloat1622float2(brains[i]);
  out[2 * i] = h.x + b.x;
  out[2 * i + 1] = h.y + b.y;
}

KERNEL half_scalars(__half* out, const __half* a, const __half* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const __half p = a[i];
  const __half q = b[i];
  out[i] = __hadd(p, q);
  out[n + i] = __hmul(p, q);
  out[2 * n + i] = __hgt(p, q) ? p : __hneg(q);
  out[3 * n + i] = __int2half_rn(__half2int_rz(p));
}

KERNEL half_pairs(__half2* out, const __half2* a, const __half2* b, int pairs) {
  const int i = thread_index();
  if (i >= pairs) return;
  const __half2 p = a[i];
  const __half2 q = b[i];
  out[i] = __hsub2(p, __habs2(q));
  out[pairs + i] = __hfma2(p, q, __float2half2_rn(1.5f));
  out[2 * pairs + i] = __hmin2(p, q);
  out[3 * pairs + i] = __hfma2_relu(p, q, p);
  out[4 * pairs + i] = __hlt2(p, q);
  out[5 * pairs + i] = __hmul2(__lowhigh2highlow(p), q);
}

KERNEL bf16_pairs(__nv_bfloat162* out, const __nv_bfloat162* a, const __nv_bfloat162* b, int pairs) {
  const int i = thread_index();
  if (i >= pairs) return;
  const __nv_bfloat162 p = a[i];
  const __nv_bfloat162 q = b[i];
  out[i] = __hadd2(p, q);
  out[pairs + i] = __hmul2(p, q);
  out[2 * pairs + i] = __hfma2(p, q, p);
  out[3 * pairs + i] = __hmax2(p, q);
}

KERNEL bf16_swiglu(__nv_bfloat16* out, const __nv_bfloat16* gate, const __nv_bfloat16* up, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float g = __bfloat162float(gate[i]);
  out[i] = __float2bfloat16(g / (1 + __expf(-g)) * __bfloat162float(up[i]));
}
