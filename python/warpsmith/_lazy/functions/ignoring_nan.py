"""Reductions that skip NaN. Unlike NumPy's, they do not warn of a slice that has nothing else."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import operands
from ..elementwise import is_float
from ..operands import Array, as_array, as_scalar, astype, count_true, deliver, first_lazy
from ..table import implements, ops
from ..ufuncs import apply
from . import reductions, scans


def _replaced(a: Array, value: float) -> Array:
    return operands.where(ops.isnan(a), value, a) if is_float(a.dtype) else a


def _counted(a: Array, mask: Any) -> Array:
    return ~ops.isnan(a) if mask is True else ~ops.isnan(a) & reductions.mask_for(a, mask)


def _with_identity(function: Callable[..., Any], identity: float) -> Callable[..., Any]:
    def skipping(a: Any, *arguments: Any, **keywords: Any) -> Any:
        like = first_lazy((a, arguments, tuple(keywords.values())))
        return function(_replaced(as_array(a, like), identity), *arguments, **keywords)

    return skipping


implements(np.nansum)(_with_identity(reductions.sum, 0))
implements(np.nanprod)(_with_identity(reductions.prod, 1))
implements(np.nancumsum)(_with_identity(scans.cumsum, 0))
implements(np.nancumprod)(_with_identity(scans.cumprod, 1))


def _extreme(function: Callable[..., Any], worst: float) -> Callable[..., Any]:
    def extreme(
        a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Any:
        a = as_array(a, first_lazy((a, out)))
        if not is_float(a.dtype) or (initial is not None and not math.isnan(initial)):
            return function(_replaced(a, worst), axis, out, keepdims, initial, where)
        best = function(_replaced(a, worst), axis, None, keepdims, None if initial is None else worst, where)
        has_some = reductions.any(_counted(a, where), axis, keepdims=keepdims)
        return deliver(operands.where(has_some, best, math.nan), out)

    return extreme


def _place_of_extreme(function: Callable[..., Any], worst: float) -> Callable[..., Any]:
    def place(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
        a = as_array(a, first_lazy((a, out)))
        if is_float(a.dtype) and a.size > 0 and count_true(reductions.all(ops.isnan(a), axis)):
            raise ValueError("All-NaN slice encountered")
        return function(_replaced(a, worst), axis, out, keepdims=keepdims)

    return place


implements(np.nanmax)(_extreme(reductions.max, -math.inf))
implements(np.nanmin)(_extreme(reductions.min, math.inf))
implements(np.nanargmax)(_place_of_extreme(reductions.argmax, -math.inf))
implements(np.nanargmin)(_place_of_extreme(reductions.argmin, math.inf))


def _float_type(a: Array, dtype: Any) -> Any:
    if dtype is not None and not is_float(np.dtype(dtype)):
        raise TypeError("If a is inexact, then dtype must be inexact")
    return a.dtype if dtype is None else np.dtype(dtype)


def _average(a: Array, mask: Array, axis: Any, dtype: Any, keepdims: bool, ddof: Any = 0) -> Array:
    total = reductions.sum(operands.where(mask, a, 0), axis, dtype, keepdims=keepdims)
    count = reductions.sum(mask, axis, keepdims=keepdims) - ddof
    return astype(operands.where(count > 0, total / count, math.nan), dtype)


@implements(np.nanmean)
def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    a = as_array(a, first_lazy((a, out)))
    if not is_float(a.dtype):
        return reductions.mean(a, axis, dtype, out, keepdims, where=where)
    return deliver(_average(a, _counted(a, where), axis, _float_type(a, dtype), keepdims), out)


@implements(np.nanvar)
def nanvar(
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
) -> Any:
    a = as_array(a, first_lazy((a, out)))
    ddof = reductions.lost_freedom(ddof, correction)
    if not is_float(a.dtype):
        return reductions.var(a, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    dtype, mask = _float_type(a, dtype), _counted(a, where)
    deviations = astype(a - (_average(a, mask, axis, dtype, True) if mean is None else mean), a.dtype)
    return deliver(_average(deviations * deviations, mask, axis, dtype, keepdims, ddof), out)


@implements(np.nanstd)
def nanstd(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *others: Any, **options: Any) -> Any:
    variance = nanvar(a, axis, dtype, None, *others, **options)
    return deliver(as_scalar(astype(apply(np.sqrt, variance), variance.dtype)), out)
