"""Polynomials, whose coefficients start with the highest power, and ranges that are even on a logarithmic scale."""

from typing import Any

import numpy as np

from ..operands import (
    INT64,
    Array,
    arrays,
    as_array,
    astype,
    checked_dtype,
    copy,
    count_true,
    first_lazy,
    iota,
    where,
)
from ..table import Unsupported, implements, ops
from ..ufuncs import apply
from . import calculus, creation, joining, scans
from .steps import FLOAT64, moved, with_rank


def _coefficients(*given: Any) -> list[Array]:
    if any(isinstance(each, np.poly1d) for each in given):
        raise Unsupported("with a poly1d")
    return [with_rank(each, 1) for each in arrays(*given)]


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Array:
    if isinstance(x, np.poly1d):
        raise Unsupported("with a poly1d")
    p, x = arrays(p, x)
    result = creation.zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


def _aligned(a1: Any, a2: Any) -> list[Array]:
    both = _coefficients(a1, a2)
    length = max(map(len, both))
    return [astype(ops.pad(each, length - len(each), 0), each.dtype) for each in both]


@implements(np.polyadd)
def polyadd(a1: Any, a2: Any) -> Any:
    return apply(np.add, *_aligned(a1, a2))


@implements(np.polysub)
def polysub(a1: Any, a2: Any) -> Any:
    return apply(np.subtract, *_aligned(a1, a2))


@implements(np.polymul)
def polymul(a1: Any, a2: Any) -> Array:
    """NumPy drops leading zeros first."""
    return calculus.convolve(
        *(each[min(np.flatnonzero(each._peek()).tolist(), default=-1) :] for each in _coefficients(a1, a2))
    )


@implements(np.polyder)
def polyder(p: Array, m: int = 1) -> Array:
    if m < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    for _ in range(int(m)):
        p = p[:-1] * (len(p) - 1 - iota(max(len(p) - 1, 0), p))
    return p


@implements(np.polyint)
def polyint(p: Array, m: int = 1, k: Any = None) -> Array:
    constants = with_rank(as_array(0.0 if k is None else k, p), 1)
    if m < 0 or 1 != len(constants) < m:
        raise ValueError("the order cannot be negative, and k must be a scalar or have a constant for each order")
    for step in range(int(m)):
        p = joining.concatenate([p / (len(p) - iota(len(p), p)), constants[step % len(constants)][None]])
    return p


@implements(np.vander)
def vander(x: Array, N: int | None = None, increasing: bool = False) -> Array:
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    x = astype(x, np.promote_types(x.dtype, INT64))
    if (count := len(x) if N is None else N) < 0:
        raise ValueError("negative dimensions are not allowed")
    powers = scans.cumprod(where(iota(count, x) == 0, 1, x[:, None]), 1)
    return copy(powers if increasing else powers[:, ::-1], "C")


@implements(np.logspace)
def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Array:
    like = first_lazy((start, stop, base))
    if np.ndim(base) > 0:
        rank = max(map(np.ndim, (start, stop, base)))
        start, stop, base = (with_rank(each, rank) for each in arrays(start, stop, base))
    result = moved(apply(np.power, base, creation.linspace(start, stop, num, endpoint, like=like)), 0, axis)
    return result if dtype is None else astype(result, checked_dtype(dtype))


@implements(np.geomspace)
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Array:
    start, stop = (astype(each, FLOAT64) for each in arrays(start, stop))
    if count_true((start == 0) | (stop == 0)):
        raise ValueError("Geometric sequence cannot include zero")
    sign = ops.sign(start)
    result = logspace(ops.log10(start * sign), ops.log10(stop * sign), num, endpoint) * sign
    places = creation.positions(num, result.ndim - 1, start)
    result = where(places == 0, start, where(places == num - 1, stop, result) if endpoint else result)
    return astype(moved(copy(result, "C"), 0, axis), FLOAT64 if dtype is None else checked_dtype(dtype))
