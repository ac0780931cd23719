"""Arithmetic, conversions, library functions and random numbers."""

import math

import numpy
import triton
import triton.language as tl
from triton.language.extra import libdevice

from ..case import SINCE_HOPPER, bf16, blank, case, e4m3, e5m2, expect_close, expect_equal, f16, f32, f64, tiles, values

LENGTH = 400


@triton.jit
def store_each(out, at, n, results):
    for i in tl.static_range(len(results)):
        tl.store(out + i * n + at, results[i], at < n)


@triton.jit
def convert(x, outs, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < n)
    for i in tl.static_range(len(outs)):
        tl.store(outs[i] + at, value.to(outs[i].dtype.element_ty), at < n)


@case("f32", source=f32, results=[f16, bf16, f64, "i1", "i2", "i4", "i8", bool])
@case("f16", source=f16, results=[bf16, f32, f64, "i1", "i2", "i8"])
@case("i16", source="i2", results=[f16, bf16, f32, f64, "u1", "i8"])
@case("to_fp8", SINCE_HOPPER, source=bf16, results=[e4m3, e5m2])
@case("e4m3", SINCE_HOPPER, source=e4m3, results=[f16, bf16, f32])
@case("e5m2", source=e5m2, results=[f16, bf16, f32])
def conversions(launch, random, source, results):
    x = (random.uniform(-120, 120, LENGTH) * random.choice([1, 0.01], LENGTH)).astype(source)
    outs = tuple(blank(dtype, LENGTH) for dtype in results)
    launch(convert, tiles(BLOCK=LENGTH), x, outs, LENGTH, BLOCK=512)
    for out in outs:
        right = x.astype(out.dtype) if source == "i2" else x.astype(f32).astype(out.dtype)
        expect_equal(out.astype(f64), right.astype(f64))


@triton.jit
def integer_steps(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(x + at, at < n), tl.load(y + at, at < n, 1)
    chosen = tl.where(a < b, a ^ b, ~a & b)
    results = a * b - a, a // b, a % b, a // 7, a >> (b & 7), a << (b & 7), tl.minimum(a, b), tl.abs(a), chosen
    store_each(out, at, n, results)


@case("i16", dtype=numpy.int16)
@case("i64", dtype=numpy.int64)
def integers(launch, random, dtype):
    a, out = values(random, dtype, LENGTH), blank(dtype, 9, LENGTH)
    b = values(random, dtype, LENGTH) >> random.integers(0, 8 * a.itemsize - 4, LENGTH, dtype) | 1
    a >>= random.integers(0, 8 * a.itemsize - 4, LENGTH, dtype)
    launch(integer_steps, tiles(BLOCK=LENGTH), a, b, out, LENGTH, BLOCK=256)
    quotients = [(a - numpy.fmod(a, b)) // b, numpy.fmod(a, b), (a - numpy.fmod(a, 7)) // 7]  # Triton's are C's.
    chosen = numpy.where(a < b, a ^ b, ~a & b)
    expect_equal(out, [a * b - a, *quotients, a >> (b & 7), a << (b & 7), numpy.minimum(a, b), abs(a), chosen])


@triton.jit
def float_steps(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(x + at, at < n), tl.load(y + at, at < n)
    largest = tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)
    store_each(out, at, n, (a + b, a * b, tl.abs(a) - b, largest, tl.minimum(a, b), tl.where(a > b, a, -b)))


@case("f16", dtype=f16)
@case("bf16", dtype=bf16)
@case("f32", dtype=f32)
def arithmetic(launch, random, dtype):
    (a, b), out = values(random, dtype, 2, LENGTH), blank(dtype, 6, LENGTH)
    a[::7], b[::11] = numpy.nan, numpy.inf
    launch(float_steps, tiles(BLOCK=LENGTH), a, b, out, LENGTH, BLOCK=512)
    a, b = a.astype(f64), b.astype(f64)
    right = [a + b, a * b, abs(a) - b, numpy.maximum(a, b), numpy.fmin(a, b), numpy.where(a > b, a, -b)]
    expect_equal(out.astype(f64), numpy.array(right).astype(dtype).astype(f64))


@triton.jit
def library_functions(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(x + at, at < n, 1.0)
    own = tl.sigmoid(a), tl.erf(a), tl.sin(a * 1e6), tl.log(tl.abs(a)), tl.floor(a)
    store_each(out, at, n, own + (libdevice.tanh(a), libdevice.pow(tl.abs(a), a), libdevice.atan2(a, 1 - a)))


@case("f32", dtype=f32, error=1e-6)
@case("f64", dtype=f64, error=2e-15)
def functions(launch, random, dtype, error):
    x, out = random.uniform(-2, 2, 200).astype(dtype), blank(dtype, 8, 200)
    launch(library_functions, tiles(BLOCK=200), x, out, 200, BLOCK=128)
    a, angle = x.astype(f64), (x * dtype(1e6)).astype(f64)
    own = [1 / (1 + numpy.exp(-a)), [*map(math.erf, a)], numpy.sin(angle), numpy.log(abs(a)), numpy.floor(a)]
    right = numpy.array([*own, numpy.tanh(a), abs(a) ** a, numpy.arctan2(a, 1 - a)])
    expect_close(out, right, error * numpy.maximum(abs(right), 1))


def philox(seed, counters):
    """The first word of Philox4x32-10, as Salmon and others define it."""
    low = numpy.uint64(0xFFFFFFFF)
    c0, c1, c2, c3 = counters.astype(numpy.uint64), 0, numpy.uint64(0), 0
    for step in range(10):
        k0, k1 = (seed + step * 0x9E3779B9) & low, ((seed >> 32) + step * 0xBB67AE85) & low
        first, second = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = second >> 32 ^ c1 ^ k0, second & low, first >> 32 ^ c3 ^ k1, first & low
    return c0.astype(numpy.uint32)


@triton.jit
def drop(x, out, bits, n, seed, chance, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(bits + at, tl.randint(seed, at), at < n)
    tl.store(out + at, tl.where(tl.rand(seed, at) > chance, tl.load(x + at, at < n) / (1 - chance), 0.0), at < n)


@case()
def dropout(launch, random):
    x, out, bits, seed = values(random, f32, LENGTH), blank(f32, LENGTH), blank("u4", LENGTH), 0x1234_5678_9ABC
    launch(drop, tiles(BLOCK=LENGTH), x, out, bits, LENGTH, seed, 0.25, BLOCK=256)
    expect_equal(bits, philox(seed, numpy.arange(LENGTH)))
    uniform = abs(bits.view(numpy.int32) + 0.5) / 2**31
    expect_close(out, numpy.where(uniform > 0.25, x / f64(0.75), 0), 1e-6)


@triton.jit
def rotate_embeddings(table, ids, out, HALF: tl.constexpr):
    position, at = tl.program_id(0), tl.arange(0, HALF)
    row = table + tl.load(ids + position) * 2 * HALF
    real = tl.load(row + at, eviction_policy="evict_last").to(tl.float32)
    imaginary = tl.load(row + HALF + at, cache_modifier=".cg").to(tl.float32)
    angle = position * tl.exp2(at * (-13.0 / HALF))
    cosine, sine = tl.cos(angle), tl.sin(angle)
    tl.store(out + position * 2 * HALF + at, real * cosine - imaginary * sine, cache_modifier=".cs")
    tl.store(out + position * 2 * HALF + HALF + at, real * sine + imaginary * cosine, eviction_policy="evict_first")


@case()
def rotary_embedding(launch, random):
    table, ids, out = values(random, bf16, 20, 2, 64), random.integers(0, 20, 6), blank(bf16, 6, 2, 64)
    launch(rotate_embeddings, [6], table, ids, out, HALF=64, num_warps=2)
    rows = table[ids].astype(f64)
    turned = (rows[:, 0] + 1j * rows[:, 1]) * numpy.exp(1j * numpy.outer(range(6), 2 ** (numpy.arange(64) * -13 / 64)))
    expect_close(out, numpy.stack([turned.real, turned.imag], axis=1), 1e-5)


@triton.jit
def step_with_momentum(weights, momenta, gradients, steps, n, BLOCK: tl.constexpr):
    """Every warp loads these tensors, which are smaller than the block, and one stores them."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    momentum = 0.5 * tl.load(momenta + at, at < n) + tl.load(gradients + at, at < n)
    tl.store(weights + at, tl.load(weights + at, at < n) - 0.25 * momentum, at < n)
    tl.store(momenta + at, momentum, at < n)
    tl.store(steps + tl.program_id(0), tl.load(steps + tl.program_id(0)) + 1)


@case()
def updates_in_place(launch, random):
    weights, momenta, gradients = values(random, f32, 3, 27)
    steps, momentum = numpy.array([5], numpy.int32), 0.5 * momenta + gradients
    right = weights - 0.25 * momentum
    launch(step_with_momentum, [1], weights, momenta, gradients, steps, 27, BLOCK=32)
    expect_equal([weights, momenta], [right, momentum])
    expect_equal(steps, [6])
