"""Functions that choose elements: by a condition, by bounds or by position."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import indexing, operands, ufuncs
from ..operands import (
    INT64,
    Array,
    arrays,
    as_array,
    as_ndarray,
    as_scalar,
    astype,
    common_type,
    copy,
    deliver,
    first_lazy,
    is_weak,
    number,
    require_cast,
    reshape,
)
from ..table import implements, ops
from ..ufuncs import apply
from .creation import diagonal_numbers, zeros_like


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if len(choices) == 2:
        return as_ndarray(operands.where(condition, *choices))
    if choices:
        raise ValueError("either both or neither of x and y should be given")
    return nonzero(condition)


@implements(np.clip)
def clip(
    a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None, **options: Any
) -> Array:
    if (min is not None or max is not None) and (a_min is not None or a_max is not None):
        raise ValueError("Passing `min` or `max` keyword argument when `a_min` and `a_max` are provided is forbidden.")
    low, high = a_min if min is None else min, a_max if max is None else max
    if is_weak(low) and is_weak(high) and out is None and not options and a.dtype.kind == "f":
        return apply(np.minimum, apply(np.maximum, a, low), high)
    x = as_array(a, first_lazy((a, low, high, out)))
    if x.dtype.kind in "iu":
        # A bound that the type cannot reach has no effect.
        low = None if type(low) is int and low <= np.iinfo(x.dtype).min else low
        high = None if type(high) is int and high >= np.iinfo(x.dtype).max else high
    steps = [
        (ufunc, bound if is_weak(bound) else as_array(bound, x))
        for ufunc, bound in ((np.maximum, low), (np.minimum, high))
        if bound is not None
    ]
    if len(steps) == 2:
        x = apply(np.maximum, astype(x, common_type(x, steps[0][1], steps[1][1])), steps[0][1])
    last, *bound = steps[-1] if steps else (np.positive,)
    if out is None and not options:
        return apply(last, x, *bound)
    return ufuncs.call(last, (x, *bound), x, out=out if out is None or type(out) is tuple else (out,), **options)


@implements(np.round, np.around)
def round(a: Any, decimals: int = 0, out: Any = None) -> Array:
    x, decimals = as_array(a, first_lazy((a, out))), operator.index(decimals)
    if x.dtype.kind in "iu" and decimals >= 0:
        return deliver(as_scalar(copy(x)), out)
    if decimals == 0:
        return deliver(apply(np.rint, x), out)
    if x.dtype.kind == "b":
        raise TypeError(f"a bool cannot be rounded to {decimals} decimals")
    scale = math.prod([10.0] * min(abs(decimals), 309))
    rounded = apply(np.rint, x * scale) / scale if decimals > 0 else apply(np.rint, x / scale) * scale
    return deliver(as_scalar(astype(rounded, x.dtype)._copy(operands.axis_order(x, "A"))), out)


@implements(np.real)
def real(val: Array) -> Array:
    return val


@implements(np.imag)
def imag(val: Array) -> Array:
    zeros = zeros_like(val, order="A")
    zeros._is_writable = False
    return as_scalar(zeros) if val._is_scalar else zeros


def ids_within(ids: Array, length: int, mode: str) -> Array:
    """With the mode "raise", or nothing to pick, whatever uses the ids refuses them."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    return ids if mode == "raise" or length == 0 else ids % length if mode == "wrap" else clip(ids, 0, length - 1)


@implements(np.take)
def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Array:
    x, ids = arrays(a, indices, like=first_lazy((a, indices, out)))
    if axis is None or x.ndim == 0:
        x = reshape(x, -1)
    axis = normalize_axis_index(axis or 0, x.ndim)
    if hasattr(indices, "dtype"):
        require_cast(ids.dtype, INT64, "same_kind")
    if mode != "raise" or ids.dtype.kind not in "iu":
        ids = ids_within(astype(ids, INT64), x.shape[axis], mode)
    return deliver(as_scalar(copy(astype(ops.take(x, ids, axis=axis), x.dtype), "C")), out)


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Array:
    x, ids = arrays(arr, indices)
    if axis is None:
        x, axis = reshape(x, -1), 0
    axis = normalize_axis_index(axis, x.ndim)
    if ids.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if ids.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if any(
        m != n and 1 not in (m, n) and each != axis for each, (m, n) in enumerate(zip(x.shape, ids.shape, strict=True))
    ):
        raise IndexError(f"shape mismatch: indices of shape {ids.shape} cannot be broadcast to {x.shape}")
    return astype(ops.take_along_axis(x, ids, axis=axis), x.dtype)._copy(operands.axis_order(ids, "K"))


@implements(np.flatnonzero)
def flatnonzero(a: Array) -> Array:
    return indexing.flatnonzero(reshape(a, -1))


@implements(np.nonzero)
def nonzero(a: Array) -> tuple[Array, ...]:
    if a.ndim == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero() instead.")
    flat, inner = indexing.flatnonzero(a), []
    for length in a.shape[:0:-1]:
        inner.append(flat % length)
        flat = flat // length
    return (flat, *inner[::-1])


def _triangle(m: Array, k: int, keeps: np.ufunc) -> Array:
    if m.ndim == 0:
        raise TypeError("an array with no axes has no triangle")
    row, column = diagonal_numbers(m.shape[-2:][0], m.shape[-1], k, m)
    return operands.where(apply(keeps, row, column), m, number(0, m.dtype, m))


@implements(np.tril)
def tril(m: Array, k: int = 0) -> Array:
    return _triangle(m, k, np.greater_equal)


@implements(np.triu)
def triu(m: Array, k: int = 0) -> Array:
    return _triangle(m, k, np.less_equal)
