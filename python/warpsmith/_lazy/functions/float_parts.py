"""The ufuncs that take a float apart or give two results, and those of number theory."""

import functools
import math
from typing import Any

import numpy as np

from ... import _core
from ..elementwise import type_name
from ..operands import (
    INT64,
    Array,
    astype,
    where,
)
from ..table import implements, ops
from ..ufuncs import apply, typed
from .steps import FLOAT64, in_numpy, limits_of

_BIAS, _FRACTION_BITS, _EXPONENT_MASK = 1023, 52, 0x7FF


@implements(np.divmod)
def _divmod(a: Any, b: Any) -> tuple[Array, Array]:
    return apply(np.floor_divide, a, b), apply(np.remainder, a, b)


@implements(np.modf)
def _modf(x: Array) -> tuple[Array, Array]:
    [x] = typed(np.modf, x)
    whole = apply(np.trunc, x)
    return apply(np.copysign, where(ops.isinf(x), 0, x - whole), x), whole


def _split(x: Array) -> tuple[Array, Array]:
    """`frexp` in f64 and i64. A subnormal is first scaled into the normal range."""
    x = astype(x, FLOAT64)
    is_tiny, is_ordinary = abs(x) < 2.0 ** (1 - _BIAS), ops.isfinite(x) & (x != 0)
    bits = ops.bit_cast(where(is_tiny, x * 2.0**64, x), "i64")
    exponent = (bits >> _FRACTION_BITS & _EXPONENT_MASK) - where(is_tiny, _BIAS + 63, _BIAS - 1)
    fraction = ops.bit_cast(bits & ~(_EXPONENT_MASK << _FRACTION_BITS) | (_BIAS - 1) << _FRACTION_BITS, "f64")
    return where(is_ordinary, fraction, x), where(is_ordinary, exponent, 0)


@implements(np.frexp)
def _frexp(x: Array) -> tuple[Array, Array]:
    [x] = typed(np.frexp, x)
    fraction, exponent = _split(x)
    return astype(fraction, x.dtype), astype(exponent, np.dtype(np.intc))


@implements(np.ldexp)
def _ldexp(x: Any, shift: Any) -> Array:
    """The power of two comes in halves, so that each is a float, and only the second product rounds."""
    x, shift = typed(np.ldexp, x, shift)
    result, exponent = _split(x)
    exponent = ops.clip(exponent + ops.clip(astype(shift, INT64), -4096, 4096), -1100, 1100)
    for half in (exponent >> 1, exponent - (exponent >> 1)):
        result = result * ops.bit_cast((half + _BIAS) << _FRACTION_BITS, "f64")
    return astype(result, x.dtype)


@implements(np.nextafter)
def _nextafter(a: Any, b: Any) -> Array:
    a, b = typed(np.nextafter, a, b)
    if a.dtype.itemsize > 2:
        return _core.elementwise(np.nextafter, (a, b))
    bits = ops.bit_cast(a, "i16")
    stepped = astype(ops.bit_cast(where((a < b) == (a > 0), bits + 1, bits - 1), type_name(a.dtype)), a.dtype)
    least = apply(np.copysign, float(limits_of(a.dtype).smallest_subnormal), b)
    result = where(ops.isnan(a) | ops.isnan(b), math.nan, where(a == b, a, where(a == 0, least, stepped)))
    return astype(result, a.dtype)


@implements(np.spacing)
def _spacing(x: Array) -> Array:
    """NumPy steps away from zero, but in f16 it steps up."""
    [x] = typed(np.spacing, x)
    goal = math.inf if x.dtype == np.float16 else astype(where(x < 0, -math.inf, math.inf), x.dtype)
    return where(ops.isinf(x), math.nan, _nextafter(x, goal) - x)


for _ufunc in (np.gcd, np.lcm):
    implements(_ufunc)(functools.partial(in_numpy, _ufunc))
