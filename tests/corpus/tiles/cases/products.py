"""Matrix products through pointers, in each type. No length is a whole number of tiles."""

import numpy
import triton
import triton.language as tl

from ..case import SINCE_HOPPER, bf16, blank, case, e4m3, e5m2, expect_close, expect_equal, f16, f32, f64, tiles, values

M, N, K = 80, 48, 176


def expect_product(c, a, b, error):
    """`error` is relative to the sum of the terms' magnitudes."""
    a, b = a.astype(f64), b.astype(f64)
    if c.dtype == numpy.int32:
        expect_equal(c, a @ b)
    else:
        expect_close(c, a @ b, error * (abs(a) @ abs(b)))


@triton.jit
def tiled_product(
    a, b, c, m, n, k, a_row, a_step, b_step, b_column,
    SUM: tl.constexpr, PRECISION: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), SUM)
    for start in range(0, k, BK):
        steps = start + tl.arange(0, BK)
        left = tl.load(a + rows * a_row + steps[None, :] * a_step, (rows < m) & (steps[None, :] < k), 0.0)
        right = tl.load(b + steps[:, None] * b_step + columns * b_column, (steps[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=SUM)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@case("f16", dtype=f16, out=f16)
@case("f16_sums", dtype=f16, out=f16, total=tl.float16, error=2**-9, order="FF")
@case("bf16", dtype=bf16, order="FC")
@case("tf32", dtype=f32, precision="tf32", error=2**-10, order="CF")
@case("tf32x3", dtype=f32, precision="tf32x3", BK=16)
@case("f32", dtype=f32, precision="ieee", BM=32, BN=32, BK=16)
@case("f64", dtype=f64, out=f64, total=tl.float64, precision="ieee", error=2**-50, BM=32, BN=32, BK=16)
@case("int8", dtype=numpy.int8, out=numpy.int32, total=tl.int32, order="CF", BK=64)
@case("e4m3", SINCE_HOPPER, dtype=e4m3, error=2**-11, order="CF", BK=64)
@case("e5m2", dtype=e5m2, error=2**-11)
def product(launch, random, dtype, out=f32, total=tl.float32, precision=None, error=2**-20, order="CC", **sizes):
    a = numpy.asarray(values(random, dtype, M, K), order=order[0])
    b = numpy.asarray(values(random, dtype, K, N), order=order[1])
    c = blank(out, M, N)
    strides = [stride // a.itemsize for stride in a.strides + b.strides]
    sizes = {"BM": 64, "BN": 32, "BK": 32} | sizes
    launch(tiled_product, tiles(BM=M, BN=N), a, b, c, M, N, K, *strides, SUM=total, PRECISION=precision, **sizes)
    expect_product(c, a, b, error)


@triton.jit
def split_product(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    steps = tl.program_id(2) * BK + tl.arange(0, BK)
    left = tl.load(a + rows * k + steps[None, :], (rows < m) & (steps[None, :] < k), 0.0)
    right = tl.load(b + steps[:, None] * n + columns, (steps[:, None] < k) & (columns < n), 0.0)
    tl.atomic_add(c + rows * n + columns, tl.dot(left, right), (rows < m) & (columns < n), sem="relaxed")


@case()
def product_split_along_k(launch, random):
    a, b, c = values(random, f16, M, K), values(random, f16, K, N), numpy.zeros((M, N), f32)
    launch(split_product, tiles(BM=M, BN=N, BK=K), a, b, c, M, N, K, BM=64, BN=32, BK=64)
    expect_product(c, a, b, 2**-20)


@triton.jit
def nibble_product(a, packed, scales, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BN, BM), tl.float32)
    for start in range(0, k, BK):
        steps = start + tl.arange(0, BK)
        left = tl.load(a + rows * k + steps[None, :], (rows < m) & (steps[None, :] < k), 0.0)
        pairs = tl.load(packed + steps[:, None] // 2 * n + columns, (steps[:, None] < k) & (columns < n), 0)
        weights = (pairs >> (steps[:, None] % 2 * 4) & 15).to(tl.bfloat16) - 8
        total = tl.dot(weights.T, left.T, total)
    tl.store(c + rows * n + columns, total.T * tl.load(scales + columns, columns < n), (rows < m) & (columns < n))


@case()
def product_of_4_bit_weights(launch, random):
    a, packed, c = values(random, bf16, M, K), values(random, numpy.uint8, K // 2, N), blank(bf16, M, N)
    scales = values(random, f32, N)
    launch(nibble_product, tiles(BM=M, BN=N), a, packed, scales, c, M, N, K, BM=16, BN=64, BK=32)
    weights = numpy.stack([packed & 15, packed >> 4], axis=1).reshape(K, N) - 8.0
    expect_product(c, a, weights * scales, 2**-20)


@triton.jit
def batched_product(a, b, c, BATCH: tl.constexpr, SIDE: tl.constexpr):
    matrices = tl.program_id(0) * BATCH + tl.arange(0, BATCH)[:, None, None]
    at = (matrices * SIDE + tl.arange(0, SIDE)[None, :, None]) * SIDE + tl.arange(0, SIDE)[None, None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


@case()
def product_of_batches(launch, random):
    a, b, c = values(random, f16, 8, 16, 16), values(random, f16, 8, 16, 16), blank(f32, 8, 16, 16)
    launch(batched_product, tiles(BATCH=8), a, b, c, BATCH=4, SIDE=16)
    expect_product(c, a, b, 2**-20)
