"""Scans, sorts and the other ways in which a tile's elements change places."""

import numpy
import triton
import triton.language as tl

from ..case import blank, case, expect_close, expect_equal, f16, f32, f64, tiles, values


@triton.jit
def running_sums(x, out, n, BLOCK: tl.constexpr):
    carried = tl.zeros([], out.dtype.element_ty)
    for start in range(0, n, BLOCK):
        at = tl.program_id(0) * n + start + tl.arange(0, BLOCK)
        inside = start + tl.arange(0, BLOCK) < n
        piece = tl.load(x + at, inside, 0).to(carried.dtype)
        tl.store(out + at, carried + tl.cumsum(piece, 0), inside)
        carried += tl.sum(piece)


@case()
def cumulative_sum(launch, random):
    x, out = values(random, numpy.int32, 2, 600), blank(numpy.int64, 2, 600)
    launch(running_sums, [2], x, out, 600, BLOCK=256)
    expect_equal(out, x.cumsum(axis=1))


@triton.jit
def compose(first_gain, first_value, gain, value):
    return first_gain * gain, first_value * gain + value


@triton.jit
def backward_recurrence(gains, x, out, STEPS: tl.constexpr, WIDTH: tl.constexpr):
    at = tl.arange(0, STEPS)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    tl.store(out + at, tl.associative_scan((tl.load(gains + at), tl.load(x + at)), 0, compose, reverse=True)[1])


@case()
def linear_recurrence(launch, random):
    gains, x, out = random.random((32, 16), f32), values(random, f32, 32, 16), blank(f32, 32, 16)
    launch(backward_recurrence, [1], gains, x, out, STEPS=32, WIDTH=16)
    right = x.astype(f64)
    for step in reversed(range(31)):
        right[step] += gains[step] * right[step + 1]
    expect_close(out, right, 2e-6)


@triton.jit
def sort_rows(x, ordered, largest, N: tl.constexpr, TOP: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    row = tl.load(x + at)
    tl.store(ordered + at, tl.sort(row))
    tl.store(largest + tl.program_id(0) * TOP + tl.arange(0, TOP), tl.topk(row, TOP))


@case("f16", dtype=f16)
@case("i64", dtype=numpy.int64)
def sort(launch, random, dtype):
    x, ordered, largest = values(random, dtype, 2, 64), blank(dtype, 2, 64), blank(dtype, 2, 4)
    launch(sort_rows, [2], x, ordered, largest, N=64, TOP=4, num_warps=1)
    expect_equal(ordered, numpy.sort(x))
    expect_equal(largest, numpy.sort(x)[:, :-5:-1])


@triton.jit
def keep_positive(x, out, count, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < n, 0.0)
    kept = (value > 0).to(tl.int32)
    tl.store(out + tl.atomic_add(count, tl.sum(kept)) + tl.cumsum(kept, 0) - 1, value, value > 0)


@case()
def compaction(launch, random):
    x, out, count = values(random, f32, 700), blank(f32, 700), numpy.zeros(1, numpy.int32)
    launch(keep_positive, tiles(BLOCK=700), x, out, count, 700, BLOCK=256)
    expect_equal(out[: count[0]], x[x > 0])


@triton.jit
def rearrange(x, ids, out, SIDE: tl.constexpr):
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    tile = tl.load(x + at)
    even, odd = tl.split(tile.reshape(SIDE, SIDE // 2, 2))
    tl.store(out + at, tile.T)
    tl.store(out + SIDE * SIDE + at, tl.flip(tile, 1))
    tl.store(out + 2 * SIDE * SIDE + at, tl.interleave(odd, even))
    tl.store(out + 3 * SIDE * SIDE + at, tl.gather(tile, tl.load(ids + at), 0))


@case("u8", dtype=numpy.uint8)
@case("f16", dtype=f16)
def rearrangements(launch, random, dtype):
    x, ids, out = values(random, dtype, 32, 32), random.integers(0, 32, (32, 32), numpy.int32), blank(dtype, 4, 32, 32)
    launch(rearrange, [1], x, ids, out, SIDE=32)
    expect_equal(out, [x.T, x[:, ::-1], x[:, numpy.arange(32) ^ 1], numpy.take_along_axis(x, ids, 0)])
