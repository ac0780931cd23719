"""Causal flash attention, forward and backward, and one step of decoding."""

import numpy
import triton
import triton.language as tl

from ..case import bf16, blank, case, expect_close, f16, f32, f64, tiles, values
from ..descriptor import Descriptor

HEADS, LENGTH, WIDTH = 2, 80, 32
SCALE = WIDTH**-0.5
LOG2_E = tl.constexpr(1.4426950408889634)


def causal_weights(q, k):
    """The softmax of the scores, and the base-2 logarithm of each row's divisor."""
    scores = numpy.exp(q.astype(f64) @ k.astype(f64).mT * SCALE) * numpy.tri(LENGTH)
    return scores / scores.sum(axis=-1, keepdims=True), numpy.log2(scores.sum(axis=-1))


@triton.jit
def attend_to_tile(query, key, value, visible, scale, top, divisor, total):
    scores = tl.where(visible, tl.dot(query, key.T) * (scale * LOG2_E), -float("inf"))
    new_top = tl.maximum(top, tl.max(scores, 1))
    weights, shrink = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
    total = tl.dot(weights.to(value.dtype), value, total * shrink[:, None])
    return new_top, divisor * shrink + tl.sum(weights, 1), total


@triton.jit
def rows_of(matrix, rows, length, D: tl.constexpr):
    return matrix + (tl.program_id(1) * length + rows[:, None]) * D + tl.arange(0, D)[None, :]


@triton.jit
def load_rows(matrix, rows, length, D: tl.constexpr):
    return tl.load(rows_of(matrix, rows, length, D), rows[:, None] < length, 0.0)


@triton.jit
def flash_forward(q, k, v, out, logs, length, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    query = load_rows(q, rows, length, D)
    top, divisor = tl.full([BM], -float("inf"), tl.float32), tl.zeros([BM], tl.float32)
    total = tl.zeros([BM, D], tl.float32)
    for start in range(0, tl.minimum((tl.program_id(0) + 1) * BM, length), BN):
        keys = start + tl.arange(0, BN)
        key, value = load_rows(k, keys, length, D), load_rows(v, keys, length, D)
        visible = keys[None, :] <= rows[:, None]
        top, divisor, total = attend_to_tile(query, key, value, visible, scale, top, divisor, total)
    tl.store(rows_of(out, rows, length, D), total / divisor[:, None], rows[:, None] < length)
    tl.store(logs + tl.program_id(1) * length + rows, top + tl.log2(divisor), rows < length)


@case()
def attention_forward(launch, random):
    q, k, v = (values(random, f16, HEADS, LENGTH, WIDTH) for _ in range(3))
    out, logs = blank(f16, *q.shape), blank(f32, HEADS, LENGTH)
    grid = lambda sizes: [*tiles(BM=LENGTH)(sizes), HEADS]  # noqa: E731
    launch(flash_forward, grid, q, k, v, out, logs, LENGTH, SCALE, D=WIDTH, BM=64, BN=32)
    weights, right_logs = causal_weights(q, k)
    expect_close(out, weights @ v, 2**-10 * (weights @ abs(v)))
    expect_close(logs, right_logs, 1e-5)


@triton.jit
def described_forward(q, k, v, out, length, scale, D: tl.constexpr):
    BM: tl.constexpr = q.block_shape[1]
    BN: tl.constexpr = k.block_shape[1]
    first, head = tl.program_id(0) * BM, tl.program_id(1)
    query = q.load([head, first, 0]).reshape(BM, D)
    top, divisor = tl.full([BM], -float("inf"), tl.float32), tl.zeros([BM], tl.float32)
    total = tl.zeros([BM, D], tl.float32)
    for start in range(0, tl.minimum(first + BM, length), BN):
        key, value = k.load([head, start, 0]).reshape(BN, D), v.load([head, start, 0]).reshape(BN, D)
        visible = start + tl.arange(0, BN)[None, :] <= first + tl.arange(0, BM)[:, None]
        top, divisor, total = attend_to_tile(query, key, value, visible, scale, top, divisor, total)
    out.store([head, first, 0], (total / divisor[:, None]).to(out.dtype).reshape(1, BM, D))


@case()
def attention_with_tma(launch, random, BM=64, BN=32):
    q, k, v = (values(random, bf16, HEADS, LENGTH, WIDTH) for _ in range(3))
    out = blank(bf16, *q.shape)
    described = [Descriptor(x, [1, rows, WIDTH]) for x, rows in [(q, BM), (k, BN), (v, BN), (out, BM)]]
    launch(described_forward, [triton.cdiv(LENGTH, BM), HEADS], *described, LENGTH, SCALE, D=WIDTH)
    weights, v = causal_weights(q, k)[0], v.astype(f64)
    expect_close(out, weights @ v, 2**-7 * (weights @ abs(v)))


@triton.jit
def flash_backward(
    q, k, v, d_out, logs, deltas, dq, dk, dv, length, scale, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    keys = tl.program_id(0) * BN + tl.arange(0, BN)
    key, value = load_rows(k, keys, length, D), load_rows(v, keys, length, D)
    d_key, d_value = tl.zeros([BN, D], tl.float32), tl.zeros([BN, D], tl.float32)
    for start in range(tl.program_id(0) * BN // BM * BM, length, BM):
        rows = start + tl.arange(0, BM)
        query, d_result = load_rows(q, rows, length, D), load_rows(d_out, rows, length, D)
        log = tl.load(logs + tl.program_id(1) * length + rows, rows < length, 0.0)
        delta = tl.load(deltas + tl.program_id(1) * length + rows, rows < length, 0.0)
        weights = tl.exp2(tl.dot(key, query.T) * (scale * LOG2_E) - log[None, :])
        weights = tl.where(keys[:, None] <= rows[None, :], weights, 0.0)
        d_scores = (weights * (tl.dot(value, d_result.T) - delta[None, :]) * scale).to(tl.float16)
        d_value = tl.dot(weights.to(tl.float16), d_result, d_value)
        d_key = tl.dot(d_scores, query, d_key)
        tl.atomic_add(rows_of(dq, rows, length, D), tl.dot(d_scores.T, key), rows[:, None] < length, sem="relaxed")
    tl.store(rows_of(dk, keys, length, D), d_key, keys[:, None] < length)
    tl.store(rows_of(dv, keys, length, D), d_value, keys[:, None] < length)


@case()
def attention_backward(launch, random):
    q, k, v, d_out = (values(random, f16, HEADS, LENGTH, WIDTH) for _ in range(4))
    weights, logs = causal_weights(q, k)
    deltas = (weights @ v * d_out).sum(axis=-1)
    dq, dk, dv = numpy.zeros(q.shape, f32), blank(f32, *q.shape), blank(f32, *q.shape)
    saved = logs.astype(f32), deltas.astype(f32)
    grid = lambda sizes: [*tiles(BN=LENGTH)(sizes), HEADS]  # noqa: E731
    launch(flash_backward, grid, q, k, v, d_out, *saved, dq, dk, dv, LENGTH, SCALE, D=WIDTH, BM=32, BN=64)
    d_scores = weights * (d_out.astype(f64) @ v.mT - deltas[..., None]) * SCALE
    for actual, left, right in [(dq, d_scores, k), (dk, d_scores.mT, q), (dv, weights.mT, d_out)]:
        expect_close(actual, left @ right, 2**-10 * (abs(left) @ abs(right)) + 1e-5)


@triton.jit
def paged_decode(q, k, v, pages, lengths, out, most_pages, scale, D: tl.constexpr, PAGE: tl.constexpr):
    sequence, across, slots = tl.program_id(0), tl.arange(0, D), tl.arange(0, PAGE)
    query, length = tl.load(q + sequence * D + across).to(tl.float32), tl.load(lengths + sequence)
    top, divisor, total = -float("inf"), 0.0, tl.zeros([D], tl.float32)
    for page in range(tl.cdiv(length, PAGE)):
        at = (tl.load(pages + sequence * most_pages + page) * PAGE + slots[:, None]) * D + across[None, :]
        scores = tl.where(page * PAGE + slots < length, tl.sum(tl.load(k + at) * query, 1) * scale, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores))
        weights, shrink = tl.exp(scores - new_top), tl.exp(top - new_top)
        total = total * shrink + tl.sum(weights[:, None] * tl.load(v + at), 0)
        top, divisor = new_top, divisor * shrink + tl.sum(weights)
    tl.store(out + sequence * D + across, total / divisor)


@case()
def attention_over_pages(launch, random):
    q, k, v = values(random, f16, 3, WIDTH), values(random, f16, 9, 16, WIDTH), values(random, f16, 9, 16, WIDTH)
    pages, lengths, out = random.permutation(9).reshape(3, 3), numpy.int32([48, 1, 21]), blank(f32, 3, WIDTH)
    launch(paged_decode, [3], q, k, v, pages, lengths, out, 3, SCALE, D=WIDTH, PAGE=16)
    for i, length in enumerate(lengths):
        keys, held = (x[pages[i]].reshape(-1, WIDTH)[:length].astype(f64) for x in (k, v))
        weights = numpy.exp(keys @ q[i] * SCALE)
        expect_close(out[i], weights @ held / weights.sum(), 1e-5)
