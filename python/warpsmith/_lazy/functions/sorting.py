"""Sorting, searching and sets. Every sort is stable, whatever kind is asked for."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..indexing import flatnonzero
from ..operands import (
    BOOL,
    INT64,
    Array,
    arrays,
    as_array,
    as_scalar,
    astype,
    common_type,
    copy,
    first_lazy,
    iota,
    reshape,
)
from ..table import implements, ops
from ..ufuncs import apply
from .creation import filled
from .steps import moved

# Up to this many candidates, to compare with each costs less than to search among them.
_FEW = 16


def _check_options(kind: Any, order: Any, stable: Any) -> None:
    if kind is not None or order is not None:
        np.empty(0).sort(kind=kind, order=order, stable=stable)


@implements(np.sort)
def sort(
    a: Array,
    axis: int | None = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    _check_options(kind, order, stable)
    x = reshape(a, -1) if axis is None else a
    return astype(ops.sort(x, axis=normalize_axis_index(axis or 0, x.ndim), descending=bool(descending)), x.dtype)


@implements(np.argsort)
def argsort(
    a: Array,
    axis: int | None = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    _check_options(kind, order, stable)
    x = reshape(a, -1) if axis is None or a.ndim == 0 else a
    return copy(ops.argsort(x, axis=normalize_axis_index(axis or 0, x.ndim), descending=bool(descending)), "C")


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Array:
    x, values = arrays(a, v, like=first_lazy((a, v, sorter)))
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    if x.ndim != 1:
        raise ValueError(f"the array to search must have one axis, but it has {x.ndim}")
    if sorter is not None:
        order = as_array(sorter, x)
        if order.dtype.kind not in "iu":
            raise TypeError("sorter must only contain integers")
        if order.shape != x.shape:
            raise ValueError("sorter.size must equal a.size")
        x = ops.take(x, order)
    dtype = common_type(x, values)
    return as_scalar(copy(ops.searchsorted(astype(x, dtype), astype(values, dtype), right=side == "right"), "C"))


def _row_order(rows: Array) -> Array:
    """The positions that put the rows of a matrix in lexicographic order."""
    order = iota(rows.shape[0], rows)
    for column in reversed(range(rows.shape[1])):
        order = ops.take(order, ops.argsort(ops.take(rows[:, column], order)))
    return order


def _starts_of_runs(ordered: Array, equal_nan: bool) -> Array:
    """Whether each element of a vector, or row of a matrix, differs from the one before."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim == 2:
        differs = ops.any(differs)[:, 0]
    elif equal_nan and ordered.dtype.kind not in "biu":
        differs &= ~apply(np.isnan, ordered[:-1])
    return ops.concat([filled((min(len(ordered), 1),), True, BOOL, ordered), differs])


@implements(np.unique)
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    if axis is None or (normalize_axis_index(axis, ar.ndim) == 0 and ar.ndim == 1):
        items = reshape(ar, -1)
        order, ordered, shape = ops.argsort(items), sort(items), ar.shape
    else:
        items = moved(ar, axis, 0)
        rows = reshape(items, (len(items), math.prod(items.shape[1:])))
        order = _row_order(rows)
        ordered, shape = astype(ops.take(rows, order), ar.dtype), (len(items),)
    is_start = _starts_of_runs(ordered, equal_nan)
    starts = flatnonzero(is_start)
    values = reshape(copy(astype(ops.take(ordered, starts), ar.dtype), "C"), (len(starts), *items.shape[1:]))
    results = [moved(values, 0, axis or 0)]
    if return_index:
        results.append(ops.take(order, starts))
    if return_inverse:
        results.append(reshape(ops.scatter(order, order, ops.cumulative_sum(is_start) - 1), shape))
    if return_counts:
        bounds = ops.concat([starts, filled((1,), len(items), INT64, ar)])
        results.append(bounds[1:] - bounds[:-1])
    return results[0] if len(results) == 1 else tuple(results)


# NumPy does not export the classes of its named tuples.
_UniqueAll: Any = type(np.unique_all([]))
_UniqueCounts: Any = type(np.unique_counts([]))
_UniqueInverse: Any = type(np.unique_inverse([]))


@implements(np.unique_all)
def unique_all(x: Array) -> Any:
    return _UniqueAll(*unique(x, True, True, True, equal_nan=False))


@implements(np.unique_counts)
def unique_counts(x: Array) -> Any:
    return _UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


@implements(np.unique_inverse)
def unique_inverse(x: Array) -> Any:
    return _UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


@implements(np.unique_values)
def unique_values(x: Array) -> Array:
    return unique(x, equal_nan=False)


@implements(np.isin)
def isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, *, kind: Any = None
) -> Array:
    x, candidates = arrays(element, test_elements)
    if kind is not None:  # NumPy checks it, and every kind gives the same answer.
        np.isin(np.empty(0, x.dtype), np.empty(0, candidates.dtype), kind=kind)
    candidates = reshape(candidates, -1)
    if candidates.size <= _FEW:
        found = ops.any(x[..., None] == candidates)[..., 0]
    else:
        # No type holds both an int64 and a uint64, but they can be equal only where both fit the first.
        dtype = common_type(x, candidates)
        is_mixed = dtype.kind == "f" and x.dtype.kind in "iu" and candidates.dtype.kind in "iu"
        x, candidates = (astype(each, INT64 if is_mixed else dtype) for each in (x, candidates))
        ordered = sort(candidates)
        found = ops.take(ordered, ops.searchsorted(ordered[:-1], x)) == x
        found = found & (x >= 0) if is_mixed else found
    return copy(~found if invert else found, "C")
