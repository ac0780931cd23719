"""Reductions, norms and losses."""

import numpy
import triton
import triton.language as tl

from ..case import SINCE_HOPPER, bf16, blank, case, e4m3, expect_close, expect_equal, f16, f32, f64, values

ROWS, COLUMNS = 3, 200


def softmax_of(x):
    powers = numpy.exp(x.astype(f64))
    return powers / powers.sum(axis=-1, keepdims=True)


@triton.jit
def softmax_rows(x, out, rows, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        tl.store(out + row * n + at, tl.softmax(tl.load(x + row * n + at, at < n, -float("inf"))), at < n)


@case()
def softmax(launch, random):
    x, out = values(random, f32, 5, COLUMNS), blank(f32, 5, COLUMNS)
    launch(softmax_rows, [2], x, out, 5, COLUMNS, BLOCK=256)
    expect_close(out, softmax_of(x), 1e-7)


@triton.jit
def merge_moments(mean, squares, count, other_mean, other_squares, other_count):
    gap, both = other_mean - mean, count + other_count
    share = tl.where(both == 0, 0.0, other_count / both)
    return mean + gap * share, squares + other_squares + gap * gap * count * share, both


@triton.jit
def normalise(x, gain, bias, out, n, epsilon, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + at, at < n, 0.0).to(tl.float32)
    mean, squares, _ = tl.reduce((row, tl.zeros_like(row), (at < n).to(tl.float32)), 0, merge_moments)
    scaled = (row - mean) / tl.sqrt(squares / n + epsilon) * tl.load(gain + at, at < n)
    tl.store(out + tl.program_id(0) * n + at, scaled + tl.load(bias + at, at < n), at < n)


@case()
def layer_norm(launch, random):
    x, (gain, bias), out = (
        values(random, f16, ROWS, COLUMNS),
        values(random, f16, 2, COLUMNS),
        blank(f16, ROWS, COLUMNS),
    )
    launch(normalise, [ROWS], x, gain, bias, out, COLUMNS, 1e-5, BLOCK=256)
    x = x.astype(f64)
    centred = x - x.mean(axis=1, keepdims=True)
    expect_close(out, centred / numpy.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * gain + bias, 1e-5)


@triton.jit
def rms_to_fp8(x, out, scales, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + at, at < n, 0.0).to(tl.float32)
    row *= tl.rsqrt(tl.sum(row * row) / n)
    scale = tl.max(tl.abs(row)) / 448
    tl.store(out + tl.program_id(0) * n + at, tl.clamp(row / scale, -448.0, 448.0), at < n)
    tl.store(scales + tl.program_id(0), scale)


@case(targets=SINCE_HOPPER)
def quantised_rms_norm(launch, random):
    x, out, scales = values(random, bf16, ROWS, 400), blank(e4m3, ROWS, 400), blank(f32, ROWS)
    launch(rms_to_fp8, [ROWS], x, out, scales, 400, BLOCK=512)
    normal = x.astype(f64) / numpy.sqrt(numpy.mean(x.astype(f64) ** 2, axis=1, keepdims=True))
    expect_close(scales, abs(normal).max(axis=1) / 448, 1e-8)
    expect_close(out, normal / scales[:, None], 2**-10)


@triton.jit
def loss_and_gradient(logits, labels, losses, n, BLOCK: tl.constexpr):
    label = tl.load(labels + tl.program_id(0))
    at = tl.arange(0, BLOCK)
    row = logits + tl.program_id(0).to(tl.int64) * n
    if label < 0:
        tl.store(row + at, 0.0, at < n)
        return
    x = tl.load(row + at, at < n, -float("inf")).to(tl.float32)
    log_sum = tl.max(x) + tl.log(tl.sum(tl.exp(x - tl.max(x))))
    tl.store(losses + tl.program_id(0), log_sum - tl.sum(tl.where(at == label, x, 0.0)))
    tl.store(row + at, tl.exp(x - log_sum) - (at == label), at < n)


@case()
def cross_entropy(launch, random):
    logits, labels, losses = values(random, bf16, ROWS, COLUMNS), numpy.int64([7, -100, 199]), numpy.zeros(ROWS, f32)
    chances, hot = softmax_of(logits), numpy.arange(COLUMNS) == labels[:, None]
    launch(loss_and_gradient, [ROWS], logits, labels, losses, COLUMNS, BLOCK=256)
    expect_close(losses, -(numpy.log(chances) * hot).sum(axis=1), 1e-5)
    expect_close(logits, (chances - hot) * (labels[:, None] >= 0), 1e-6)


@triton.jit
def reduce_both_ways(x, extremes, places, sums, SIDE: tl.constexpr):
    at = tl.arange(0, SIDE)
    tile = tl.load(x + at[:, None] * SIDE + at[None, :])
    tl.store(extremes + at, tl.max(tile, 0))
    tl.store(extremes + SIDE + at, tl.min(tile, 1))
    tl.store(places + at, tl.argmin(tile, 0))
    tl.store(places + SIDE + at, tl.argmax(tile, 1))
    tl.store(sums, tl.sum(tile.to(sums.dtype.element_ty)))


@case("i8", dtype=numpy.int8, total=numpy.int32)
@case("bf16", dtype=bf16, total=f64)
def reductions(launch, random, dtype, total):
    x, extremes, places, sums = values(random, dtype, 32, 32), blank(dtype, 2, 32), blank("i4", 2, 32), blank(total, 1)
    launch(reduce_both_ways, [1], x, extremes, places, sums, SIDE=32)
    x = x.astype(f64)
    expect_equal(extremes.astype(f64), [x.max(axis=0), x.min(axis=1)])
    expect_equal(places, [x.argmin(axis=0), x.argmax(axis=1)])
    expect_equal(sums, [x.sum()])


@triton.jit
def scale_by_energies(x, out, R: tl.constexpr, C: tl.constexpr):
    at = tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :]
    tile = tl.load(x + at)
    tl.store(out + at, tile * tl.sum(tile * tile, 0)[None, :] + tl.sum(tile * tile, 1)[:, None] + tl.sum(tile * tile))


@case("in_a_cluster", ("sm_90a", "sm_100a"), num_ctas=4)
@case("with_spills", maxnreg=32, num_warps=1)
def sums_of_squares(launch, random, **options):
    x, out = values(random, f32, 32, 64), blank(f32, 32, 64)
    launch(scale_by_energies, [1], x, out, R=32, C=64, **options)
    squares = x.astype(f64) ** 2
    expect_close(out, x * squares.sum(axis=0) + squares.sum(axis=1, keepdims=True) + squares.sum(), 1e-3)
