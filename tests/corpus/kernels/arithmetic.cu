// Integer, float and double arithmetic that takes more than one instruction, and conversions between them.
#include "common.cuh"

KERNEL divide_i32(int* out, const int* a, const int* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const int p = a[i];
  const int q = b[i];
  out[i] = p / q;
  out[n + i] = p % q;
  out[2 * n + i] = unsigned(p) / unsigned(q);
  out[3 * n + i] = p / 7 + unsigned(p) % 1000 + p / 16;
}

KERNEL divide_i64(long long* out, const long long* a, const long long* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const long long p = a[i];
  const long long q = b[i];
  out[i] = p / q;
  out[n + i] = uint64_t(p) % uint64_t(q);
  out[2 * n + i] = p / 1000003;
}

KERNEL divide_f32(float* out, const float* a, const float* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  out[i] = a[i] / b[i];
  out[n + i] = 1 / b[i];
}

KERNEL divide_f64(double* out, const double* a, const double* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  out[i] = a[i] / b[i];
  out[n + i] = 1 / b[i];
}

KERNEL root_f32(float* out, const float* x, int n) {
  const int i = thread_index();
  if (i < n) out[i] = sqrtf(x[i]);
}

KERNEL root_f64(double* out, const double* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  out[i] = sqrt(x[i]);
  out[n + i] = rsqrt(x[i]);
}

KERNEL functions_f64(double* out, const double* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const double v = x[i];
  out[i] = exp(v);
  out[n + i] = log(fabs(v));
  out[2 * n + i] = fmax(v, 0.25) - fmin(-v, 1.5);
  out[3 * n + i] = v < 1 ? floor(v) : v * 3;
}

KERNEL directed_rounding(float* out, const float* a, const float* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float p = a[i];
  const float q = b[i];
  out[i] = __fadd_rd(p, q);
  out[n + i] = __fadd_ru(p, q);
  out[2 * n + i] = __fmul_rz(p, q);
  out[3 * n + i] = __fmul_ru(p, q);
  out[4 * n + i] = __double2float_rd(__dmul_rz(p, q));
  out[5 * n + i] = __fmaf_rz(p, q, 0.0f);
}

KERNEL round_to_whole(float* out, const float* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float v = x[i];
  out[i] = floorf(v);
  out[n + i] = ceilf(v);
  out[2 * n + i] = truncf(v);
  out[3 * n + i] = rintf(v);
  out[4 * n + i] = roundf(v);
}

KERNEL floats_to_integers(long long* out, const float* x, const double* y, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const float v = x[i];
  const double w = y[i];
  out[i] = int(v);
  out[n + i] = __float2int_rn(v);
  out[2 * n + i] = __float2int_rd(v);
  out[3 * n + i] = __float2uint_ru(fabsf(v));
  out[4 * n + i] = static_cast<long long>(v * 1048576.0f);
  out[5 * n + i] = __double2int_rn(w);
  out[6 * n + i] = static_cast<long long>(w * 4294967296.0);
  out[7 * n + i] = static_cast<unsigned long long>(fabs(w));
}

KERNEL integers_to_floats(float* single, double* wide, const long long* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const long long v = x[i];
  single[i] = int(v);
  single[n + i] = unsigned(v);
  single[2 * n + i] = v;
  single[3 * n + i] = int16_t(v);
  single[4 * n + i] = uint8_t(v >> 8);
  single[5 * n + i] = float(double(v) * 0.3);
  wide[i] = int(v);
  wide[n + i] = uint64_t(v);
  wide[2 * n + i] = float(unsigned(v));
}

KERNEL count_bits(unsigned* out, const unsigned* x, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const unsigned v = x[i];
  out[i] = __popc(v);
  out[n + i] = __clz(v);
  out[2 * n + i] = __ffs(v);
  out[3 * n + i] = __brev(v);
  out[4 * n + i] = __byte_perm(v, ~v, 0x4163);
  out[5 * n + i] = (1u << v % 32) - 1 & v >> 3;
}

KERNEL shift_and_rotate(unsigned long long* out, const unsigned long long* x, const int* amounts, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const unsigned long long v = x[i];
  const int by = amounts[i];
  const unsigned low = v;
  out[i] = v << by;
  out[n + i] = v >> by;
  out[2 * n + i] = static_cast<long long>(v) >> by;
  out[3 * n + i] = __funnelshift_l(low, low, by);
  out[4 * n + i] = low >> 7 | low << 25;
  out[5 * n + i] = int(low << 5) >> 20;
}

KERNEL multiply_wide(unsigned long long* out, const unsigned long long* a, const unsigned long long* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const unsigned long long p = a[i];
  const unsigned long long q = b[i];
  out[i] = p * q - p;
  out[n + i] = __umul64hi(p, q);
  out[2 * n + i] = __mulhi(int(p), int(q));
  out[3 * n + i] = static_cast<long long>(int(p)) * int(q) + 5;
  out[4 * n + i] = min(p, q) ^ max(static_cast<long long>(p), static_cast<long long>(q));
}

KERNEL integer_distances(int* out, const int* a, const int* b, int n) {
  const int i = thread_index();
  if (i >= n) return;
  const int p = a[i];
  const int q = b[i];
  out[i] = abs(p >> 1) - min(p >> 2, q >> 2);
  out[n + i] = max(unsigned(p), unsigned(q));
  out[2 * n + i] = __sad(p >> 2, q >> 2, 3);
  out[3 * n + i] = __dp4a(p, q, 11);
  out[4 * n + i] = __dp4a(unsigned(p), unsigned(q), 0u);
}

KERNEL hash_counter(unsigned* out, unsigned long long seed, int n) {
  const int i = thread_index();
  if (i >= n) return;
  unsigned long long state = seed + i;
  for (int round = 0; round < 3; ++round) state = (state ^ state >> 29) * 0xd1342543de82ef95 + round;
  const unsigned high = state >> 32;
  const unsigned low = state;
  out[i] = (high & low) ^ (~high & i) | low >> 31;
}
