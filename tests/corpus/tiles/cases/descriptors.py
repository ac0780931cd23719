"""Kernels that move tiles through tensor descriptors, which are TMA's from sm_90 on."""

import numpy
import triton
import triton.language as tl

from ..case import SINCE_HOPPER, bf16, blank, case, e4m3, expect_close, expect_equal, f16, f32, f64, tiles, values
from ..descriptor import Descriptor
from .products import K, M, N, expect_product


@triton.jit
def described_product(a, b, c, k, SUM: tl.constexpr, SPECIALISE: tl.constexpr):
    BM: tl.constexpr = a.block_shape[0]
    BN: tl.constexpr = b.block_shape[0]
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BM, BN), SUM)
    for step in tl.range(0, k, a.block_shape[1], warp_specialize=SPECIALISE):
        total = tl.dot(a.load([row, step]), b.load([column, step]).T, total, out_dtype=SUM)
    c.store([row, column], total.to(c.dtype))


@case("f16", dtype=f16, out=f16, BK=64)
@case("tf32", dtype=f32, error=2**-10, BK=16)
@case("int8", dtype=numpy.int8, out=numpy.int32, total=tl.int32, BK=32)
@case("e4m3", SINCE_HOPPER, dtype=e4m3, error=2**-11, BK=64)
@case("specialised", SINCE_HOPPER, dtype=f16, BK=32, SPECIALISE=True)
@case("cluster", ("sm_90a", "sm_100a"), dtype=bf16, BM=128, BK=32, num_ctas=2)
def host_tma_product(launch, random, dtype, BK, BM=64, BN=32, out=f32, total=tl.float32, error=2**-20, **options):
    a, b, c = values(random, dtype, M, K), values(random, dtype, N, K), blank(out, M, N)
    descriptors = Descriptor(a, [BM, BK]), Descriptor(b, [BN, BK]), Descriptor(c, [BM, BN])
    grid = triton.cdiv(M, BM), triton.cdiv(N, BN)
    launch(described_product, grid, *descriptors, K, SUM=total, **{"SPECIALISE": False} | options)
    expect_product(c, a, b.T, error)


@triton.jit
def persistent_product(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [BM, BK])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [BK, BN])
    out = tl.make_tensor_descriptor(c, [m, n], [n, 1], [BM, BN])
    across = tl.cdiv(n, BN)
    for tile in tl.range(tl.program_id(0), tl.cdiv(m, BM) * across, tl.num_programs(0), flatten=True):
        row, column = tile // across * BM, tile % across * BN
        total = tl.zeros((BM, BN), tl.float32)
        for step in range(0, k, BK):
            total = tl.dot(left.load([row, step]), right.load([step, column]), total)
        out.store([row, column], total.to(out.dtype))


@case("bf16", dtype=bf16)
def device_tma_product(launch, random, dtype):
    a, b, c = values(random, dtype, M, K), values(random, dtype, K, N), blank(dtype, M, N)
    launch(persistent_product, [3], a, b, c, M, N, K, BM=64, BN=32, BK=32)
    expect_product(c, a, b, 2**-20)


@triton.jit
def shifted_box(source, out):
    plane, row = tl.program_id(0) * 2, tl.program_id(1) * 8
    out.store([plane, row, 0], source.load([plane - 1, row + 3, 4]))


@case()
def host_tma_padding(launch, random):
    x, y = values(random, f32, 3, 13, 12), blank(f32, 3, 13, 12)
    launch(shifted_box, [2, 2], Descriptor(x, [2, 8, 16], padding="nan"), Descriptor(y, [2, 8, 16]))
    expect_equal(y, numpy.pad(x, [(1, 0), (0, 3), (0, 4)], constant_values=numpy.nan)[:3, 3:, 4:])


@triton.jit
def fold_tiles(x, sums, largest, rows, columns, BM: tl.constexpr, BN: tl.constexpr):
    column = tl.program_id(1) * BN
    tile = tl.make_tensor_descriptor(x, [rows, columns], [columns, 1], [BM, BN]).load([tl.program_id(0) * BM, column])
    tl.make_tensor_descriptor(sums, [BM, columns], [columns, 1], [BM, BN]).atomic_add([0, column], tile)
    whole = (tile * 100).to(tl.int32)
    tl.make_tensor_descriptor(largest, [BM, columns], [columns, 1], [BM, BN]).atomic_max([0, column], whole)


@case()
def device_tma_reductions(launch, random):
    x, sums, largest = values(random, f32, 3, 8, 40), numpy.zeros((8, 40), f32), numpy.zeros((8, 40), numpy.int32)
    launch(fold_tiles, tiles(BM=24, BN=40), x, sums, largest, 24, 40, BM=8, BN=32)
    expect_close(sums, x.sum(axis=0, dtype=f64), 1e-6)
    expect_equal(largest, (x * 100).astype(numpy.int32).max(axis=0, initial=0))


@triton.jit
def gather_rows(table, ids, out, rows, columns, COUNT: tl.constexpr, WIDTH: tl.constexpr):
    at = tl.arange(0, COUNT)
    found = tl.make_tensor_descriptor(table, [rows, columns], [columns, 1], [1, WIDTH]).gather(tl.load(ids + at), WIDTH)
    tl.store(out + at[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :], found)


@case(targets=("sm_86", "sm_100a", "sm_120a"))
def device_tma_gather(launch, random):
    table, ids, out = values(random, f32, 40, 64), random.integers(0, 40, 16, numpy.int32), blank(f32, 16, 32)
    launch(gather_rows, [1], table, ids, out, 40, 64, COUNT=16, WIDTH=32)
    expect_equal(out, table[ids, 32:])
