"""Matrix products beside three BLAS libraries and the processor's peak, and a convolution beside PyTorch."""

import ctypes
import functools
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional

from .contenders import address, compiled, our_program
from .race import race, require_agreement
from .workload import OURS, Goal, Setting, Timing, Workload

PEAK = "FMA peak"

# Independent chains of fused multiply-adds on the widest vectors, which touch no memory.
PEAK_SOURCE = """
#if defined(__AVX512F__)
constexpr int kLanes = 16, kChains = 24;
#elif defined(__AVX__)
constexpr int kLanes = 8, kChains = 12;
#else
constexpr int kLanes = 4, kChains = 24;
#endif
using Vector = float __attribute__((vector_size(4 * kLanes)));
extern "C" float multiply_add(long count, float factor, int threads) {
  float result = 0;
#pragma omp parallel num_threads(threads) reduction(+ : result)
  {
    Vector chains[kChains];
    for (int i = 0; i < kChains; ++i) chains[i] = Vector{} + float(i);
    for (long left = count / (threads * kLanes * kChains); left > 0; --left) {
#pragma GCC unroll 24
      for (Vector& chain : chains) chain = chain * factor + factor;
    }
    for (int i = 0; i < kChains * kLanes; ++i) result += chains[i / kLanes][i % kLanes];
  }
  return result;
}"""

# Its matmul primitive, which is made once, and copies or packs the operands on each call as it sees fit.
ONEDNN_SOURCE = """
#include <oneapi/dnnl/dnnl.hpp>
struct Product {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::matmul matmul;
  std::unordered_map<int, dnnl::memory> arguments;
};
extern "C" void prepare(Product** made, long size, bool is_transposed, float* a, float* b, float* y) {
  using Memory = dnnl::memory;
  const Memory::desc plain{{size, size}, Memory::data_type::f32, Memory::format_tag::ab};
  const Memory::desc right = is_transposed ? plain.permute_axes({1, 0}) : plain;
  Product& product = *(*made = new Product);
  product.matmul = dnnl::matmul{{product.engine, plain, right, plain}};
  product.arguments = {{DNNL_ARG_SRC, {plain, product.engine, a}},
                       {DNNL_ARG_WEIGHTS, {right, product.engine, b}},
                       {DNNL_ARG_DST, {plain, product.engine, y}}};
}
extern "C" void multiply(Product* product) {
  product->matmul.execute(product->stream, product->arguments);
  product->stream.wait();
}"""

LIBRARIES = Path(sys.prefix, "lib")


def cblas(
    library: str, set_threads: str, threads: int, is_transposed: bool, *tensors: torch.Tensor
) -> Callable[[], object]:
    row_major, as_it_is, transposed = 101, 111, 112  # Of <cblas.h>.
    blas = ctypes.CDLL(str(LIBRARIES / library))
    blas[set_threads](threads)
    a, b, y = map(address, tensors)
    size = len(tensors[0])
    layout = row_major, as_it_is, transposed if is_transposed else as_it_is, size, size, size
    is_f64 = tensors[0].dtype == torch.float64
    one, zero = (ctypes.c_double(value) if is_f64 else ctypes.c_float(value) for value in (1, 0))
    gemm = blas.cblas_dgemm if is_f64 else blas.cblas_sgemm
    return functools.partial(gemm, *layout, one, a, size, b, size, zero, y, size)


def onednn(is_transposed: bool, *tensors: torch.Tensor) -> Callable[[], object]:
    """It has OpenMP's number of threads, as PyTorch has."""
    flags = f"-I{sys.prefix}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES},--no-as-needed", "-ldnnl"
    library = compiled(ONEDNN_SOURCE, *flags)
    product = ctypes.c_void_p()
    library.prepare(ctypes.byref(product), ctypes.c_long(len(tensors[0])), is_transposed, *map(address, tensors))
    return functools.partial(library.multiply, product)


def peak(threads: int, products: int) -> Callable[[], object]:
    return functools.partial(compiled(PEAK_SOURCE).multiply_add, ctypes.c_long(products), ctypes.c_float(0.5), threads)


def timing(size: str, products: int, seconds: dict[str, float]) -> Timing:
    return Timing(size, seconds, f"{2e-9 * products / seconds[OURS]:.0f} GFLOP/s")


def square_product(function: str, usual_size: int, dtype: torch.dtype, setting: Setting) -> Timing:
    size = max(1, round(usual_size * setting.scale ** (1 / 3)))
    a, b, y = (torch.randn(size, size, dtype=dtype) for _ in range(3))
    operands = function == "linear", a, b, y
    contenders = {
        OURS: our_program(f"y = {function}(a, b)", setting.threads, y, a=a, b=b),
        "OpenBLAS": cblas("libopenblas.so.0", "openblas_set_num_threads", setting.threads, *operands),
        "MKL": cblas("libmkl_rt.so", "MKL_Set_Num_Threads", setting.threads, *operands),
    }
    if dtype == torch.float32:
        contenders["oneDNN"] = onednn(*operands)
    require_agreement(contenders, y, 1e-5)
    in_f32 = size**3 * dtype.itemsize // 4  # A vector holds half as many of f64.
    return timing(f"{size:,} x {size:,}", size**3, race(contenders | {PEAK: peak(setting.threads, in_f32)}))


def convolution(setting: Setting) -> Timing:
    channels, width = 64, 56
    height = setting.scaled(width)
    x, w = torch.randn(1, channels, height, width), torch.randn(channels, channels, 3, 3)
    y = torch.empty_like(x)
    contenders = {
        OURS: our_program("y = conv2d(x, w, 1, 1)", setting.threads, y, x=x, w=w),
        "PyTorch": lambda: functional.conv2d(x, w, padding=1),
    }
    require_agreement(contenders, y, 1e-5)
    return timing(f"{channels} x {height} x {width}", w.numel() * height * width, race(contenders))


def product_workload(function: str, size: int, dtype: torch.dtype = torch.float32) -> Workload:
    is_f64 = dtype == torch.float64  # oneDNN has none on the CPU.
    goals = [Goal(("OpenBLAS", "MKL") if is_f64 else ("OpenBLAS", "oneDNN", "MKL"), 1), Goal((PEAK,))]
    name = f"{function} {size:,}{' in f64' * is_f64}"
    return Workload(name, functools.partial(square_product, function, size, dtype), goals)


WORKLOADS = [
    *(product_workload("matmul", size) for size in (256, 512, 1024, 2048, 777)),
    *(product_workload("matmul", size, torch.float64) for size in (256, 512, 1024, 2048)),
    product_workload("linear", 1024),
    Workload("3 x 3 convolution", convolution, [Goal(("PyTorch",), 0.5)]),
]
