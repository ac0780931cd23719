"""Closeness and equality, and small functions of each element that are not ufuncs."""

import math
from typing import Any

import numpy as np

from ..elementwise import is_float, is_supported
from ..operands import (
    Array,
    arrays,
    as_array,
    as_ndarray,
    as_scalar,
    astype,
    count_true,
    deliver,
    first_lazy,
    in_type_of,
    is_weak,
    where,
)
from ..table import implements, ops
from ..ufuncs import apply
from . import creation
from .steps import FLOAT64, floating, in_numpy, limits_of


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    like = first_lazy((a, b, rtol, atol))
    a, b, rtol, atol = (each if is_weak(each) else as_array(each, like) for each in (a, b, rtol, atol))
    b = float(b) if is_weak(b) else floating(b)
    is_finite = math.isfinite(b) if is_weak(b) else ops.isfinite(b)
    close = (abs(a - b) <= atol + rtol * abs(b)) & is_finite | (a == b)
    return close | (a != a) & (b != b) if equal_nan else close


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return count_true(~isclose(a, b, rtol, atol, equal_nan)) == 0


def _comparable(a1: Any, a2: Any) -> list[Array] | None:
    """None if one is not an array of real numbers."""
    like = first_lazy((a1, a2))
    try:
        given = [each if first_lazy((each,)) is not None else np.asarray(each) for each in (a1, a2)]
    except ValueError:
        return None
    is_real = all(type(each) is not np.ndarray or is_supported(each.dtype) for each in given)
    return arrays(*given, like=like) if is_real else None


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    if (both := _comparable(a1, a2)) is None:
        return in_numpy(np.array_equal, a1, a2, equal_nan)
    a, b = both
    return a.shape == b.shape and count_true((a != b) & ((a == a) | (b == b)) if equal_nan else a != b) == 0


@implements(np.array_equiv)
def array_equiv(a1: Any, a2: Any) -> Any:
    if (both := _comparable(a1, a2)) is None:
        return in_numpy(np.array_equiv, a1, a2)
    a, b = both
    fits = all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))
    return fits and count_true(a != b) == 0


@implements(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    return deliver(apply(np.equal, as_array(x, first_lazy((x, out))), math.inf), out)


@implements(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    return deliver(apply(np.equal, as_array(x, first_lazy((x, out))), -math.inf), out)


@implements(np.isreal)
def isreal(x: Array) -> Array:
    return as_scalar(creation.ones_like(x, bool, "A"))


@implements(np.iscomplex)
def iscomplex(x: Array) -> Array:
    return as_scalar(creation.filled(x.shape, False, np.dtype(bool), x))


@implements(np.real_if_close)
def real_if_close(a: Array, tol: float = 100) -> Array:
    return as_ndarray(a)


@implements(np.angle)
def angle(z: Array, deg: bool = False) -> Array:
    radians = apply(np.arctan2, 0, z)
    return radians * (180 / math.pi) if deg else radians


@implements(np.nan_to_num)
def nan_to_num(x: Array, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    result = x
    if is_float(x.dtype):
        largest = float(limits_of(x.dtype).max)
        for is_met, value in [
            (ops.isnan(x), nan),
            (x == math.inf, largest if posinf is None else posinf),
            (x == -math.inf, -largest if neginf is None else neginf),
        ]:
            result = where(is_met, in_type_of(x, value), result)
    if copy or x._is_scalar:
        return as_scalar(result._copy())
    x._assign(result)
    return x if x.ndim else x[()]


@implements(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return deliver(apply(np.trunc, as_array(x, first_lazy((x, out)))), out)


@implements(np.sinc)
def sinc(x: Array) -> Array:
    turned = floating(x) * math.pi
    return where(x == 0, 1, apply(np.sin, turned) / turned)


@implements(np.i0)
def i0(x: Array) -> Array:
    """Its power series up to 20, and its asymptotic series beyond. Each has converged in f64 by the last term here."""
    size = abs(astype(x, FLOAT64))
    near, far, step, inverse = 1, 1, size * size / 4, 1 / (8 * size)
    for k in range(36, 0, -1):
        near = 1 + near * step * (1 / (k * k))
    for k in range(26, 0, -1):
        far = 1 + far * inverse * ((2 * k - 1) ** 2 / k)
    result = where(size <= 20, near, ops.exp(size) * (far / ops.sqrt(2 * math.pi * size)))
    return as_ndarray(astype(result, floating(x).dtype))
