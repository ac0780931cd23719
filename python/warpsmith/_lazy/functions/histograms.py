"""Counts and weighted sums by bin.

A histogram's edges are NumPy's own for the least and greatest value. They take only products and sums of two numbers,
which have the same bits everywhere.
"""

import contextlib
import math
import operator
from typing import Any

import numpy as np

from ... import _core
from ..elementwise import is_float
from ..operands import (
    INT64,
    Array,
    arrays,
    as_array,
    as_scalar,
    astype,
    copy,
    first_lazy,
    is_lazy,
    is_ndarray,
    known,
    reshape,
    where,
)
from ..table import Unsupported, implements, ops
from . import creation, reductions, sorting
from .steps import FLOAT64, as_ids, flat, promoted

# These choose a count of bins from long sums of the values, whose bits depend on NumPy's build.
_SUMMING_ESTIMATORS = ("doane", "scott", "stone")


def _extremes(*columns: Array) -> list[Any]:
    """The least and greatest value of each, in one run. A column that is empty has neither."""
    pairs = [(reductions.min(each), reductions.max(each)) if each.size else () for each in columns]
    _core.settle([each for pair in pairs for each in pair])
    return [np.array(known(pair), column.dtype) for pair, column in zip(pairs, columns, strict=True)]


def _totals(ids: Array, weights: Array | None, count: int) -> Array:
    dtype = INT64 if weights is None else weights.dtype
    return ops.scatter_add(creation.filled((count,), 0, dtype, ids), ids, 1 if weights is None else weights)


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    x, given = arrays(x, x if weights is None else weights)
    if x.ndim != 1 or given.shape != x.shape:
        raise ValueError("the list must have one axis, and the weights must have its shape")
    if (count := operator.index(minlength)) < 0:
        raise ValueError("'minlength' must not be negative")
    ids = x if x.dtype.kind in "iu" else as_ids(x)
    weights = None if weights is None or x.size == 0 else astype(given, FLOAT64)
    if x.size > 0 and not (x.dtype.kind == "u" and count > np.iinfo(x.dtype).max):
        if count > 0 and not x.device.startswith("cuda"):
            # The least length is nearly always the length, and the scatter checks that by itself. Unsigned ids do not
            # count from the end.
            with contextlib.suppress(IndexError):
                totals = _totals(astype(ids, np.dtype(np.uint64)), weights, count)
                _core.settle([totals])
                return totals
        least, greatest = _extremes(ids)[0].tolist()
        if least < 0 or greatest >> 63:  # NumPy takes them as signed.
            raise ValueError("'list' argument must have no negative elements")
        count = max(count, greatest + 1)
    return _totals(ids, weights, count)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    x, bins = arrays(x, bins)
    edges = known(bins)
    np.digitize(0, edges)  # It checks that they are in order.
    side = "left" if right else "right"
    if edges.size > 1 and edges[-1] < edges[0]:
        return edges.size - sorting.searchsorted(bins[::-1], x, side)
    return as_scalar(sorting.searchsorted(bins, x, side))


def _bin_of(x: Array, edges: Any, is_even: bool) -> tuple[Array, Array]:
    """Whether each value lies in a bin, and in which. The last bin includes its upper edge."""
    last = edges.size - 2
    span = float(edges[-1]) - float(edges[0])
    x, limits = promoted(x, as_array(edges, x))
    if is_even and 0 < (last + 1) / span < math.inf and np.all(edges[1:] > edges[:-1]):
        # Rounding can put the guess one bin out, so the edges have the last word.
        guess = astype((astype(x, FLOAT64) - float(edges[0])) * ((last + 1) / span), INT64)
        guess = ops.minimum(ops.maximum(guess, 0), as_array(last, x))
        ids = guess - (x < ops.take(limits, guess)) + (x >= ops.take(limits[1:], guess))
    else:
        ids = sorting.searchsorted(limits, x, "right") - 1
    return (x >= limits[0]) & (x <= limits[-1]), where(ids > last, last, ids)


def _counts(columns: list[Array], edges: list[Any], are_even: list[bool], weights: Any) -> Array:
    shape = tuple(max(each.size - 1, 0) for each in edges)
    size = math.prod(shape)
    if size == 0:
        return creation.filled(shape, 0, INT64, columns[0])
    is_inside, ids = _bin_of(columns[0], edges[0], are_even[0])
    for column, limits, is_even in list(zip(columns, edges, are_even, strict=True))[1:]:
        also_inside, more = _bin_of(column, limits, is_even)
        is_inside, ids = is_inside & also_inside, ids * (limits.size - 1) + more
    # One more bin takes what lies outside.
    return reshape(_totals(where(is_inside, ids, size), weights, size + 1)[:size], shape)


def _density(counts: Array, edges: list[Any]) -> Array:
    result = counts
    for axis, each in enumerate(edges):
        limits = as_array(each, counts)
        result = result / astype(limits[1:] - limits[:-1], FLOAT64)[(..., *[None] * (len(edges) - axis - 1))]
    return result / reductions.sum(counts)


def _edges(a: Array, bins: Any, limits: Any) -> Any:
    if not isinstance(bins, str):
        values = _extremes(a)[0] if limits is None and np.ndim(bins) == 0 else np.empty(0, a.dtype)
        return np.histogram_bin_edges(values, bins, limits).copy()
    if bins in _SUMMING_ESTIMATORS:
        raise Unsupported(f"with bins={bins!r}")
    return np.histogram_bin_edges(a._peek(), bins, limits)


def _samples(a: Any, bins: Any, weights: Any) -> tuple[Array, Array | None]:
    a = as_array(a, first_lazy((a, bins, weights)))
    a = astype(a, np.dtype(np.uint8)) if a.dtype == bool else a
    if weights is None:
        return flat(a), None
    if isinstance(bins, str):
        raise TypeError("Automated estimation of the number of bins is not supported for weighted data")
    if (weights := as_array(weights, a)).shape != a.shape:
        raise ValueError("weights should have the same shape as a.")
    return flat(a), flat(weights)


@implements(np.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    a = _samples(a, bins, weights)[0]
    return as_array(_edges(a, known(bins), known(range)), a)


@implements(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Array, Array]:
    a, weights = _samples(a, bins, weights)
    edges = _edges(a, bins := known(bins), known(range))
    is_even = np.ndim(bins) == 0
    if weights is None:
        counts = _counts([a], [edges], [is_even], None)
    else:
        # Between edges that it is given, NumPy sums integers exactly.
        summed = astype(weights, FLOAT64 if is_even or is_float(weights.dtype) else INT64)
        counts = astype(_counts([a], [edges], [is_even], summed), weights.dtype)
    return _density(counts, [edges]) if density else copy(counts), as_array(edges, a)


@implements(np.histogramdd)
def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    like = first_lazy((sample, bins, weights))
    if (is_lazy(sample) or is_ndarray(sample)) and sample.ndim == 2:
        sample = as_array(sample, like).T
    elif np.ndim(sample[0] if len(sample) else 0) == 0:
        sample = [sample]
    columns = promoted(*arrays(*sample, like=like))
    weights = None if weights is None else astype(as_array(weights, like), FLOAT64)
    if any(each.shape != (columns[0].size,) for each in [*columns, *([] if weights is None else [weights])]):
        raise ValueError("each coordinate, and the weights, must have one axis of the same length")
    bins, limits = known(bins), known(range)
    is_limited = limits is not None and all(each is not None for each in limits)
    values = np.empty((0, len(columns)), columns[0].dtype) if is_limited else np.stack(_extremes(*columns), 1)
    edges = [each.copy() for each in np.histogramdd(values, bins, limits)[1]]
    are_even = [np.ndim(each) == 0 for each in bins] if np.iterable(bins) else [True] * len(columns)
    counts = astype(_counts(columns, edges, are_even, weights), FLOAT64)
    return _density(counts, edges) if density else counts, arrays(*edges, like=like)


@implements(np.histogram2d)
def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    x, y = arrays(x, y, like=first_lazy((x, y, bins, weights)))
    bins = known(bins)
    are_shared_edges = hasattr(bins, "__len__") and len(bins) > 2
    counts, edges = histogramdd([x, y], [bins] * 2 if are_shared_edges else bins, range, density, weights)
    return counts, *edges
