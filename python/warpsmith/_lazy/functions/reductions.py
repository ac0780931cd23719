"""Reductions over any axes. Floats are combined in the order of the numeric contract, and not in NumPy's."""

import builtins
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ... import _core
from .. import operands
from ..elementwise import DType, is_float
from ..operands import (
    BOOL,
    INT64,
    Array,
    as_array,
    as_scalar,
    astype,
    broadcast_to,
    checked_dtype,
    copy,
    count_true,
    deliver,
    first_lazy,
    is_lazy,
    require_cast,
)
from ..table import implements, ops
from ..ufuncs import apply
from .creation import filled
from .steps import FLOAT64, working_type

Axes = tuple[int, ...]

_UINT64 = np.dtype(np.uint64)
_WHOLE = slice(None)

REDUCTIONS: dict[np.ufunc, Callable[..., Array]] = {
    np.add: ops.sum,
    np.multiply: ops.prod,
    np.maximum: ops.max,
    np.minimum: ops.min,
    np.logical_and: ops.all,
    np.logical_or: ops.any,
}

# NumPy gives an intp from 2.3 on. An int differs from that, since it takes the type of an array that it meets.
_COUNTS_IN_PYTHON = type(np.count_nonzero(0)) is int


def axes_of(x: Array, axis: Any) -> Axes:
    """In ascending order."""
    if axis is None:
        return tuple(range(x.ndim))
    if type(axis) is tuple:
        return tuple(sorted(normalize_axis_tuple(axis, x.ndim)))
    return () if x.ndim == 0 and operator.index(axis) in (0, -1) else (normalize_axis_index(axis, x.ndim),)


def finish(kept: Array, axes: Axes, keepdims: bool, out: Any = None) -> Array:
    """What NumPy gives for a new result in which the reduced axes have the length 1."""
    if axes and not keepdims:
        kept = kept[tuple([0 if axis in axes else _WHOLE for axis in range(kept.ndim)])]
    return deliver(as_scalar(kept), out)


def _over(reduction: Callable[..., Array], x: Array, axes: Axes, **options: Any) -> Array:
    """The language wants an axis, so where there is none this reduces a new one."""
    return reduction(x, axis=axes, **options) if axes else reduction(x[..., None], **options)[..., 0]


@functools.cache
def _total(reduction: Callable[..., Array]) -> Any:
    """The formula for a reduction over every axis, which is so common that it is recorded as one node."""
    return ops.reshape(reduction(_core.placeholder(0), axis=None), ())


def result_type_of(ufunc: np.ufunc, x: Array, dtype: Any, out: Any) -> DType:
    """The type in which NumPy reduces or accumulates."""
    if dtype is not None:
        return checked_dtype(dtype)
    if ufunc in (np.logical_and, np.logical_or):
        return BOOL
    given: DType = x.dtype if out is None else checked_dtype(np.result_type(x.dtype, out.dtype))
    if ufunc in (np.add, np.multiply) and out is None and not is_float(given):
        return _UINT64 if given.kind == "u" else INT64
    return given


def mask_for(x: Array, where: Any) -> Array:
    """The `where` of a call, with the shape of `x`."""
    mask = as_array(where, x)
    if hasattr(where, "dtype"):
        require_cast(mask.dtype, BOOL, "safe")
    return broadcast_to(astype(mask, BOOL), x.shape)


def reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The ufunc is one of `REDUCTIONS`."""
    x = a if is_lazy(a) else as_array(a, first_lazy((out, where)))
    axes, wanted = axes_of(x, axis), result_type_of(ufunc, x, dtype, out)
    # The language widens integers, and tests for zero, as it reduces.
    if dtype is not None or out is not None:
        x = astype(x, wanted)
    first = None if initial is None else filled((), initial, wanted, x)
    if ufunc.identity is None and builtins.any(x.shape[each] == 0 for each in axes):
        if first is None:
            raise ValueError(f"zero-size array to reduction operation {ufunc.__name__} which has no identity")
        shape = tuple(1 if each in axes else length for each, length in enumerate(x.shape))
        return finish(filled(shape, first, wanted, x), axes, keepdims, out)
    if where is not True:
        if ufunc.identity is None and first is None:
            raise ValueError(
                f"reduction operation {ufunc.__name__!r} does not have an identity, so to use a where mask one has to "
                "specify 'initial'"
            )
        neutral = first if ufunc.identity is None else x.dtype.type(ufunc.identity)
        x = operands.where(mask_for(x, where), x, neutral)
    if axis is None and axes and first is None and not keepdims:
        return deliver(astype(_core.record(_total(REDUCTIONS[ufunc]), x), wanted), out)
    kept = astype(_over(REDUCTIONS[ufunc], x, axes), wanted)
    return finish(kept if first is None else apply(ufunc, first, kept), axes, keepdims, out)


@implements(np.sum)
def sum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.add, a, axis, dtype, out, keepdims, initial, where)


@implements(np.prod)
def prod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.multiply, a, axis, dtype, out, keepdims, initial, where)


@implements(np.max, np.amax)
def max(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    return reduce(np.maximum, a, axis, None, out, keepdims, initial, where)


@implements(np.min, np.amin)
def min(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Array:
    return reduce(np.minimum, a, axis, None, out, keepdims, initial, where)


@implements(np.any)
def any(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Array:
    return reduce(np.logical_or, a, axis, None, out, keepdims, None, where)


@implements(np.all)
def all(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Array:
    return reduce(np.logical_and, a, axis, None, out, keepdims, None, where)


def _mean_type(x: Array, dtype: Any) -> DType:
    return checked_dtype(dtype) if dtype is not None else x.dtype if is_float(x.dtype) else FLOAT64


def _masked_mean(x: Array, axes: Axes, dtype: DType, where: Any, ddof: Any = 0) -> Array:
    """It keeps the axes."""
    working = working_type(dtype)
    total = reduce(np.add, x, axes, working, keepdims=True, where=where)
    if where is True:
        return astype(total / builtins.max(math.prod(x.shape[axis] for axis in axes) - ddof, 0), working)
    count = _over(ops.count_nonzero, mask_for(x, where), axes)
    quotient = total / (apply(np.maximum, count - ddof, 0) if ddof else count)
    return astype(quotient, working)._copy(operands.axis_order(total, "K"))


@implements(np.mean)
def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Array:
    x = a if is_lazy(a) else as_array(a, first_lazy((out, where)))
    axes, wanted = axes_of(x, axis), _mean_type(x, dtype)
    is_plain = where is True and is_float(wanted)
    if is_plain and axis is None and axes and not keepdims:
        return deliver(astype(_core.record(_total(ops.mean), astype(x, wanted)), wanted), out)
    kept = _over(ops.mean, astype(x, wanted), axes) if is_plain else _masked_mean(x, axes, wanted, where)
    return finish(astype(kept, wanted), axes, keepdims, out)


def lost_freedom(ddof: Any, correction: Any) -> float:
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return float(ddof if correction is None else correction)


def _spread(is_root: bool) -> Callable[..., Array]:
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> Array:
        ddof = lost_freedom(ddof, correction)
        x = a if is_lazy(a) else as_array(a, first_lazy((out, where, mean)))
        axes, wanted = axes_of(x, axis), _mean_type(x, dtype)
        if where is True and mean is None and is_float(wanted):
            kept = _over(ops.std if is_root else ops.var, astype(x, wanted), axes, correction=ddof)
        else:
            deviation = x - (_masked_mean(x, axes, wanted, where) if mean is None else as_array(mean, x))
            kept = _masked_mean(deviation * deviation, axes, wanted, where, ddof)
            kept = apply(np.sqrt, kept) if is_root else kept
        return finish(astype(kept, wanted), axes, keepdims, out)

    return spread


var = implements(np.var)(_spread(is_root=False))
std = implements(np.std)(_spread(is_root=True))


def _position_of(extreme: Callable[..., Array]) -> Callable[..., Array]:
    def position(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
        x = a if is_lazy(a) else as_array(a, out)
        axes = axes_of(x, None if axis is None else operator.index(axis))
        if builtins.any(x.shape[each] == 0 for each in axes):
            raise ValueError(f"attempt to get {extreme.__name__} of an empty sequence")
        kept = _over(extreme, x, axes)
        return finish(copy(kept, "C") if kept.ndim > 2 else kept, axes, keepdims, out)

    return position


argmax = implements(np.argmax)(_position_of(ops.argmax))
argmin = implements(np.argmin)(_position_of(ops.argmin))


@implements(np.count_nonzero)
def count_nonzero(a: Array, axis: Any = None, *, keepdims: bool = False) -> Any:
    if axis is None and not keepdims and a._follows_numpy and _COUNTS_IN_PYTHON:
        return count_true(a)
    axes = axes_of(a, axis)
    return finish(_over(ops.count_nonzero, a, axes), axes, keepdims)
