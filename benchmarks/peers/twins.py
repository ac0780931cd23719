"""Programs that are written both in our language and in CUDA, for benchmarks/python/compiling and scripts/hardware."""

from typing import NamedTuple

# NVRTC gets the plainest CUDA, and no header to read. Each $ becomes a new number for every compilation.
POINTWISE_CUDA = """
__device__ float round_bf16(float x) {{
  unsigned short half;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return __uint_as_float(half << 16);
}}
extern "C" __global__ void kernel(const float* xs, float* ys, long long n) {{
  for (long long i = blockIdx.x * 256LL + threadIdx.x; i < n; i += gridDim.x * 256LL) {{
    const float x = xs[i];
    ys[i] = {};
  }}
}}"""
SOFTMAX_CUDA = """
template <typename Combine> __device__ float reduce(float value, Combine combine) {{
  __shared__ float parts[8];
  for (int lane = 16; lane > 0; lane /= 2) value = combine(value, __shfl_xor_sync(~0u, value, lane));
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < 8; ++warp) value = combine(value, parts[warp]);
  __syncthreads();
  return value;
}}
extern "C" __global__ void kernel(const float* x, float* y, long long rows) {{
  for (long long first = blockIdx.x * {0}LL; first < rows * {0}; first += gridDim.x * {0}LL) {{
    float top = -3e38f, sum = 0;
    for (int i = threadIdx.x; i < {0}; i += 256) top = fmaxf(top, x[first + i] * $f);
    top = reduce(top, [](float a, float b) {{ return fmaxf(a, b); }});
    for (int i = threadIdx.x; i < {0}; i += 256) sum += expf(x[first + i] * $f - top);
    sum = reduce(sum, [](float a, float b) {{ return a + b; }});
    for (int i = threadIdx.x; i < {0}; i += 256) y[first + i] = __fdividef(expf(x[first + i] * $f - top), sum);
  }}
}}"""


class Twin(NamedTuple):
    """Each makes y from x, whose rows have `width` elements. The CUDA takes blocks of 256 threads."""

    width: int
    text: str
    cuda: str


def relu2() -> Twin:
    rounded = "round_bf16(fmaxf(x - $f, 0))"
    return Twin(1, "y = relu2(x - $)", POINTWISE_CUDA.format(f"round_bf16({rounded} * {rounded})"))


def tanh_chain(length: int) -> Twin:
    text = "y = " + "tanh(" * length + "x" + " * $ + x)" * length
    return Twin(1, text, POINTWISE_CUDA.format("tanhf(" * length + "x" + " * $f + x)" * length))


def softmax(width: int) -> Twin:
    return Twin(width, "let s = x * $; let e = exp(s - max(s)); y = e / sum(e)", SOFTMAX_CUDA.format(width))
