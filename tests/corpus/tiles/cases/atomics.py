"""Atomics: of each operation and width, as vectors, and as a lock."""

import numpy
import triton
import triton.language as tl

from ..case import bf16, blank, case, expect_close, expect_equal, f16, f32, f64, tiles, values


@triton.jit
def add_rows(x, sums, before, n, WIDTH: tl.constexpr):
    at = tl.arange(0, WIDTH)
    row = tl.load(x + tl.program_id(0) * n + at, at < n)
    tl.atomic_add(sums + at, row, at < n, sem="relaxed")
    old = tl.atomic_add(sums + n + at, row, at < n)
    tl.store(before + tl.program_id(0) * n + at, old, at < n)


@triton.jit
def add_rows_of_each_width(x, sums, before, n):
    """With 32 threads, each takes 1, 2, 4 and then 8 elements at once."""
    for i in tl.static_range(4):
        add_rows(x + i * 3 * n, sums + i * 2 * n, before + i * 3 * n, n, 32 << i)


@case("f16", dtype=f16)
@case("bf16", dtype=bf16)
@case("f32", dtype=f32)
@case("f64", dtype=f64)
def vector_atomics(launch, random, dtype):
    x, sums, before = values(random, dtype, 4, 3, 240), numpy.zeros((4, 2, 240), dtype), numpy.zeros((4, 3, 240), dtype)
    launch(add_rows_of_each_width, [3], x, sums, before, 240, num_warps=1)
    x = numpy.where(numpy.arange(240) < 32 << numpy.arange(4)[:, None, None], x, dtype(0))
    # The emulator runs blocks in the order of the grid, so each rounding is known.
    running = numpy.stack([numpy.zeros_like(x[:, 0]), x[:, 0], x[:, 0] + x[:, 1], x[:, 0] + x[:, 1] + x[:, 2]], axis=1)
    expect_equal(before.astype(f64), running[:, :3].astype(f64))
    expect_equal(sums.astype(f64), running[:, [3, 3]].astype(f64))


@triton.jit
def scatter_each_way(x, ids, out, n, BINS: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value, bins = tl.load(x + at, at < n), out + tl.load(ids + at, at < n)
    tl.atomic_max(bins, value, at < n)
    tl.atomic_min(bins + BINS, value, at < n, sem="release")
    if value.dtype.is_int():
        tl.atomic_add(bins + 2 * BINS, value, at < n, sem="acquire")
        tl.atomic_and(bins + 3 * BINS, value, at < n, scope="sys")
        tl.atomic_or(bins + 4 * BINS, value, at < n, sem="relaxed")
        tl.atomic_xor(bins + 5 * BINS, value, at < n, sem="relaxed")


@case("i32", dtype=numpy.int32)
@case("u64", dtype=numpy.uint64)
@case("f32", dtype=f32)
def scatter(launch, random, dtype):
    x, ids, out = values(random, dtype, 150), random.integers(0, 50, 150), values(random, dtype, 6, 50)
    right = out.copy()
    launch(scatter_each_way, tiles(BLOCK=150), x, ids, out, 150, BINS=50, BLOCK=128)
    steps = [numpy.maximum, numpy.minimum, numpy.add, numpy.bitwise_and, numpy.bitwise_or, numpy.bitwise_xor]
    for row, step in zip(right, steps[:2] if dtype == f32 else steps, strict=False):
        step.at(row, ids, x)
    expect_equal(out, right)


@triton.jit
def add_by_id(x, ids, sums, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(sums + tl.load(ids + at, at < n), tl.load(x + at, at < n), at < n)


@case("f16", dtype=f16)
def single_halves(launch, random, dtype):
    """No instruction adds one half, so this is a loop of compare-and-swap."""
    x, ids, sums = random.integers(-9, 10, 150).astype(dtype), random.integers(0, 8, 150), numpy.zeros(8, dtype)
    launch(add_by_id, tiles(BLOCK=150), x, ids, sums, 150, BLOCK=128)
    expect_equal(sums, numpy.bincount(ids, x))


@triton.jit
def add_under_lock(x, total, lock, tickets, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + at, at < n)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + at, tl.load(total + at, at < n) + row, at < n)
    tl.store(tickets + tl.program_id(0), tl.atomic_add(lock + 1, 1))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@case()
def spin_lock(launch, random):
    x, total = values(random, f32, 5, 100), numpy.zeros(100, f32)
    lock, tickets = numpy.zeros(2, numpy.int32), blank(numpy.int32, 5)
    launch(add_under_lock, [5], x, total, lock, tickets, 100, BLOCK=128)
    expect_close(total, x.sum(axis=0, dtype=f64), 1e-6)
    expect_equal(numpy.sort(tickets), numpy.arange(5))
    expect_equal(lock, [0, 5])


@triton.jit
def count_values(x, counts, n, BINS: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(counts + tl.arange(0, BINS), tl.histogram(tl.load(x + at, at < n), BINS, mask=at < n))


@case()
def histogram(launch, random):
    x, counts = random.integers(0, 64, 700, numpy.int32), numpy.zeros(64, numpy.int32)
    launch(count_values, tiles(BLOCK=700), x, counts, 700, BINS=64, BLOCK=256)
    expect_equal(counts, numpy.bincount(x, minlength=64))
