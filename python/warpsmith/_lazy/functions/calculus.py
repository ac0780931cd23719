"""Derivatives, integrals, convolution and interpolation of sampled functions."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from ..elementwise import is_float
from ..operands import (
    Array,
    arrays,
    as_array,
    as_scalar,
    astype,
    axis_order,
    copy,
    count_true,
    first_lazy,
    is_weak,
    where,
)
from ..table import implements, ops
from . import joining, products, reductions, scans, sorting
from .steps import FLOAT32, FLOAT64, along, flat, floating, moved, promoted, with_rank

# Up to this many taps, a sum of shifted slices is faster than a product with the windows.
_MOST_UNROLLED_TAPS = 32

# Only the ends of a longer signal are padded, so that it is not copied.
_MOST_PADDED = 1 << 16


def _even_derivative(f: Array, step: Any, edge_order: int) -> list[Array]:
    """The first element, those inside and the last, along the last axis."""
    inside = (f[..., 2:] - f[..., :-2]) / (2.0 * step)
    if edge_order == 1:
        return [(f[..., 1:2] - f[..., :1]) / step, inside, (f[..., -1:] - f[..., -2:-1]) / step]
    first = -1.5 / step * f[..., :1] + 2.0 / step * f[..., 1:2] - 0.5 / step * f[..., 2:3]
    return [first, inside, 0.5 / step * f[..., -3:-2] - 2.0 / step * f[..., -2:-1] + 1.5 / step * f[..., -1:]]


def _by_divided_differences(f: Array, steps: Array, edge_order: int) -> list[Array]:
    slopes = (f[..., 1:] - f[..., :-1]) / steps
    bends = (slopes[..., 1:] - slopes[..., :-1]) / (steps[1:] + steps[:-1])
    first, inside, last = slopes[..., :1], slopes[..., :-1] + bends * steps[:-1], slopes[..., -1:]
    if edge_order == 1:
        return [first, inside, last]
    return [first - bends[..., :1] * steps[:1], inside, last + bends[..., -1:] * steps[-1:]]


def _by_weights(f: Array, steps: Array, edge_order: int) -> list[Array]:
    def weighted(start: int, stop: int | None, *numerators: Array) -> Array:
        denominators = (before * span, before * after, after * span)
        values = (f[..., :-2], f[..., 1:-1], f[..., 2:])
        terms = [(n / d * value)[..., start:stop] for n, d, value in zip(numerators, denominators, values, strict=True)]
        return terms[0] + terms[1] + terms[2]

    before, after = steps[:-1], steps[1:]
    span = before + after
    inside = weighted(0, None, -after, after - before, before)
    if edge_order == 1:
        return [(f[..., 1:2] - f[..., :1]) / steps[:1], inside, (f[..., -1:] - f[..., -2:-1]) / steps[-1:]]
    first = weighted(0, 1, -(2.0 * before + after), span, -before)
    return [first, inside, weighted(-1, None, after, -span, 2.0 * after + before)]


def _uneven_derivative(f: Array, places: Array, edge_order: int) -> list[Array]:
    """The slope of the parabola through three neighbours.

    Divided differences lose the least to cancellation. But at a repeated coordinate, or beside a value that is not
    finite, the formula decides between an infinity, a NaN and a number. So there it is the one that NumPy uses.
    """
    steps = places[1:] - places[:-1]
    is_even = reductions.all(steps == steps[0])
    formulas = (
        _by_divided_differences(f, steps, edge_order),
        _even_derivative(f, steps[0], edge_order),
        _by_weights(f, steps, edge_order),
    )
    return [
        where(abs(usual) < math.inf, usual, where(is_even, even, weighted))
        for usual, even, weighted in zip(*formulas, strict=True)
    ]


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = floating(as_array(f, first_lazy((f, varargs))))
    axes = normalize_axis_tuple(range(f.ndim) if axis is None else axis, f.ndim)
    spacings = [each if is_weak(each) else floating(as_array(each, f)) for each in varargs or (1.0,)]
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2 or any(f.shape[each] <= edge_order for each in axes):
        raise ValueError("'edge_order' is at most 2, and each axis needs at least (edge_order + 1) elements")
    results = []
    for each, spacing in zip(axes, spacings, strict=True):
        if np.shape(spacing) not in ((), (f.shape[each],)):
            raise ValueError("distances must be scalars, or match the length of the corresponding dimension")
        derive = _uneven_derivative if np.ndim(spacing) else _even_derivative
        pieces = [moved(astype(piece, f.dtype), -1, each) for piece in derive(moved(f, each, -1), spacing, edge_order)]
        results.append(joining.concatenate(pieces, each)._copy(axis_order(f, "K")))
    return results[0] if len(axes) == 1 else tuple(results)


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = as_array(y, first_lazy((y, x)))
    own_axis = normalize_axis_index(axis, y.ndim)
    if x is not None:
        x = as_array(x, y)
        dx = scans.diff(x)[(..., *[None] * (y.ndim - own_axis - 1))] if x.ndim == 1 else scans.diff(x, axis=axis)
    return reductions.sum(dx * (along(y, own_axis, slice(1, None)) + along(y, own_axis, slice(-1))) / 2.0, axis)


@implements(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    ary = flat(as_array(ary, first_lazy((ary, to_end, to_begin))))
    pieces = [flat(as_array(each, ary)) for each in (to_begin, ary[1:] - ary[:-1], to_end) if each is not None]
    return joining.concatenate(pieces, dtype=ary.dtype)


@implements(np.unwrap)
def unwrap(p: Array, discont: Any = None, axis: int = -1, *, period: Any = math.tau) -> Array:
    steps = scans.diff(p, axis=axis)
    axis, is_whole = normalize_axis_index(axis, p.ndim), not is_float((steps + period).dtype)
    half = period // 2 if is_whole else period / 2
    wrapped = (steps + half) % period - half
    if not is_whole or period % 2 == 0:
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    corrections = where(abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    result = copy(astype(p, wrapped.dtype))
    along(result, axis, slice(1, None))._assign(along(p, axis, slice(1, None)) + scans.cumsum(corrections, axis))
    return result


def _sliding_products(signal: Array, taps: Array, mode: Any, is_swapped: bool = False) -> Array:
    """The signal is the longer. The centre of an even count of taps depends on which operand they were."""
    dtype, count = signal.dtype, taps.size
    if mode not in ("valid", "same", "full", 0, 1, 2):
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got {mode!r})")
    if dtype.itemsize < 4:  # A product would widen every window.
        signal, taps = (astype(each, FLOAT32 if is_float(dtype) else np.dtype(np.int32)) for each in (signal, taps))
    if mode in ("valid", 0) or count == 1:
        return astype(_whole_windows(signal, taps), dtype)
    widths = (count - 1,) * 2 if mode in ("full", 2) else (count // 2, (count - 1) // 2)[:: -1 if is_swapped else 1]
    if is_float(dtype) and count_true(~ops.isfinite(taps)):
        # Zeros beyond the signal's ends would turn such a tap into NaN there, so the products are padded instead.
        length = signal.size + sum(widths) - count + 1
        terms = (ops.pad(signal * tap, widths)[place : place + length] for place, tap in enumerate(taps))
        return astype(functools.reduce(operator.add, terms), dtype)
    if signal.size <= _MOST_PADDED:
        return astype(_whole_windows(ops.pad(signal, widths), taps), dtype)
    pieces = ops.pad(signal[: count - 1], widths[0], 0), signal, ops.pad(signal[1 - count :], 0, widths[1])
    return astype(ops.concat([_whole_windows(each, taps) for each in pieces if each.size >= count]), dtype)


def _whole_windows(signal: Array, taps: Array) -> Array:
    if taps.size > _MOST_UNROLLED_TAPS:
        return products.matmul(signal._view(sliding_window_view(signal._phantom(), taps.size)), taps)
    length = signal.size - taps.size + 1
    total = signal[:length] * taps[0]
    for place in range(1, taps.size):
        total = total + signal[place : place + length] * taps[place]
    return total


def _signals(a: Any, v: Any) -> list[Array]:
    both = promoted(*arrays(a, v))
    if any(each.ndim > 1 or each.size == 0 for each in both):
        raise ValueError("each array must have one axis, and cannot be empty")
    return [with_rank(each, 1) for each in both]


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Array:
    a, v = _signals(a, v)
    return _sliding_products(a, v[::-1], mode) if a.size >= v.size else _sliding_products(v, a[::-1], mode)


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Array:
    a, v = _signals(a, v)
    return _sliding_products(a, v, mode) if a.size >= v.size else _sliding_products(v[::-1], a[::-1], mode, True)


def _one_period(xp: Array, fp: Array, period: Any) -> tuple[Array, Array]:
    """The points in order, with one more from each neighbouring period."""
    order = sorting.argsort(xp % period)
    xp, fp = (xp % period)[order], fp[order]
    return joining.concatenate([xp[-1:] - period, xp, xp[:1] + period]), joining.concatenate([fp[-1:], fp, fp[:1]])


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Array:
    x, xp, fp = (astype(each, FLOAT64) for each in arrays(x, xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0:
        raise ValueError("xp and fp must have one axis of the same length, and cannot be empty")
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        return interp(x % abs(period), *_one_period(xp, fp, abs(period)))
    # After an infinite value, the line stays there unless the next value is one too.
    slopes = where(ops.isinf(fp[:-1]), where(ops.isfinite(fp[1:]), 0, fp[1:]), scans.diff(fp) / scans.diff(xp))
    below = ops.maximum(sorting.searchsorted(xp, x, "right") - 1, 0)
    start, value, slope = (ops.take(each, below) for each in (xp, fp, ops.pad(slopes, 0, 1)))
    line = value if xp.size == 1 else where(x == start, value, slope * (x - start) + value)
    left, right = (
        astype(as_array(each, x), FLOAT64)
        for each in (fp[0] if left is None else left, fp[-1] if right is None else right)
    )
    return as_scalar(copy(where(x < xp[0], left, where(x > xp[-1], right, line)), "C"))
