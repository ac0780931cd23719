"""Ranges, weighted averages and covariances."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..elementwise import is_float
from ..operands import (
    Array,
    arrays,
    as_array,
    as_scalar,
    astype,
    broadcast_to,
    checked_dtype,
    common_type,
    copy,
    count_true,
    deliver,
    first_lazy,
    permute,
    reshape,
)
from ..table import implements, ops
from ..ufuncs import apply
from . import joining, products, reductions
from .steps import FLOAT64, diagonal, with_rank


@implements(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = as_array(a, first_lazy((a, out)))
    return deliver(reductions.max(a, axis, keepdims=keepdims) - reductions.min(a, axis, keepdims=keepdims), out)


def _weights_for(a: Array, weights: Array, axis: Any) -> Array:
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = normalize_axis_tuple(axis, a.ndim)
    if weights.shape != tuple(a.shape[each] for each in axes):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    shape = [length if each in axes else 1 for each, length in enumerate(a.shape)]
    return reshape(permute(weights, np.argsort(axes).tolist()), shape)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    if weights is None:
        result = reductions.mean(a, axis, keepdims=keepdims)
        total = as_array(result.dtype.type(a.size / result.size), a)
    else:
        a, weights = arrays(a, weights)
        dtype = np.result_type(a.dtype if is_float(a.dtype) else FLOAT64, weights.dtype)
        weights = astype(_weights_for(a, weights, axis), dtype)
        total = reductions.sum(weights, axis, keepdims=keepdims)
        if count_true(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        result = reductions.sum(astype(a, dtype) * weights, axis, keepdims=keepdims) / total
    if not returned:
        return result
    return result, as_scalar(copy(broadcast_to(total, result.shape), "K" if total.shape == result.shape else "C"))


def _observation_weights(given: Any, name: str, x: Array) -> Array:
    weights = astype(as_array(given, x), FLOAT64)
    if name == "fweights" and count_true(weights != ops.round(weights)):
        raise TypeError("fweights must be integer")
    if weights.shape != x.shape[1:]:
        raise RuntimeError(f"incompatible numbers of samples and {name}")
    if count_true(weights < 0):
        raise ValueError(f"{name} cannot be negative")
    return weights


def _variables(m: Any, y: Any, rowvar: bool, dtype: Any) -> Array:
    """One to a row."""
    given = arrays(m) if y is None else arrays(m, y)
    if any(each.ndim > 2 for each in given):
        raise ValueError("an array has more than 2 dimensions")
    dtype = np.result_type(common_type(*given), FLOAT64) if dtype is None else checked_dtype(dtype)
    rows = [astype(each.T if each.ndim == 2 and not rowvar else with_rank(each, 2), dtype) for each in given]
    return rows[0] if y is None else joining.concatenate(rows)


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Array:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else int(ddof)
    x = _variables(as_array(m, first_lazy((m, y, fweights, aweights))), y, rowvar, dtype)
    if fweights is None and aweights is None:
        x = weighted = x - reductions.mean(x, 1, keepdims=True)
        freedom = max(x.shape[1] - ddof, 0)
    else:
        counts = 1 if fweights is None else _observation_weights(fweights, "fweights", x)
        trust = 1 if aweights is None else _observation_weights(aweights, "aweights", x)
        weights = counts * trust
        x = astype(x - average(x, 1, weights, keepdims=True), x.dtype)
        total, weighted = reductions.sum(weights), x * weights
        freedom = ops.maximum(total - ddof * reductions.sum(weights * trust) / total, 0)
    result = copy(products.matmul(x, weighted.T) / freedom, "C")
    return reshape(result, ()) if result.size == 1 else result


@implements(np.corrcoef)
def corrcoef(
    x: Any, y: Any = None, rowvar: bool = True, bias: Any = None, ddof: Any = None, *, dtype: Any = None
) -> Array:
    covariances = cov(x, y, rowvar, dtype=dtype)
    if covariances.ndim == 0:
        return covariances / covariances
    spreads = apply(np.sqrt, diagonal(covariances))
    return apply(np.minimum, apply(np.maximum, covariances / spreads[:, None] / spreads, -1), 1)
