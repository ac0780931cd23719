"""Medians and quantiles. Each sorts its rows, in which NaN comes last, and then picks from them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..elementwise import is_float
from ..operands import (
    INT64,
    Array,
    arrays,
    as_array,
    as_scalar,
    astype,
    copy,
    deliver,
    first_lazy,
    known,
    number,
    reshape,
    where,
)
from ..table import Unsupported, implements, ops
from . import creation
from .steps import FLOAT32, FLOAT64, as_rows, floating, moved, with_rank, working_type


def _plotted(alpha: float, beta: float) -> Callable[[Array, Array], Array]:
    """The continuous methods of Hyndman and Fan, "Sample quantiles in statistical packages"."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _halfway(place: Array) -> Array:
    return (ops.floor(place) + ops.ceil(place)) / 2


# Where quantile q lies among n sorted values, counted from 0.
_PLACES: dict[str, Callable[[Array, Array], Array]] = {
    "linear": lambda n, q: (n - 1) * q,
    "lower": lambda n, q: ops.floor((n - 1) * q),
    "higher": lambda n, q: ops.ceil((n - 1) * q),
    "nearest": lambda n, q: ops.round((n - 1) * q),
    "midpoint": lambda n, q: _halfway((n - 1) * q),
    "inverted_cdf": lambda n, q: ops.ceil(n * q - 1),
    "averaged_inverted_cdf": lambda n, q: (ops.ceil(n * q - 1) + ops.floor(n * q)) / 2,
    "closest_observation": lambda n, q: ops.round(n * q) - 1,
    "interpolated_inverted_cdf": _plotted(0, 1),
    "hazen": _plotted(1 / 2, 1 / 2),
    "weibull": _plotted(0, 0),
    "median_unbiased": _plotted(1 / 3, 1 / 3),
    "normal_unbiased": _plotted(3 / 8, 3 / 8),
}
_DISCRETE = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


class _Rows(NamedTuple):
    """`count` says how many of each row take part, and `shape` is that of one result."""

    values: Array
    count: Array
    shape: tuple[int, ...]
    skips_nan: bool

    @staticmethod
    def of(a: Array, axis: Any, keepdims: bool, skips_nan: bool) -> "_Rows":
        axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
        shape = tuple(1 if each in axes else n for each, n in enumerate(a.shape) if keepdims or each not in axes)
        rows, skips_nan = as_rows(a, axes), skips_nan and is_float(a.dtype)
        if rows.shape[-1] == 0:
            rows = creation.filled((*rows.shape[:-1], 1), math.nan, floating(a).dtype, a)
        count = ops.count_nonzero(~ops.isnan(rows)) if skips_nan else number(rows.shape[-1], INT64, a)
        return _Rows(astype(ops.sort(rows), rows.dtype), count, shape, skips_nan)

    def at(self, places: Array) -> Array:
        ids = ops.maximum(ops.minimum(astype(places, INT64), self.count - 1), 0)
        return astype(ops.take_along_axis(self.values, with_rank(ids, self.values.ndim)), self.values.dtype)

    def finish(self, picked: Array, leading: tuple[int, ...], order: str, out: Any) -> Any:
        if is_float(self.values.dtype) and not self.skips_nan:
            picked = where(ops.isnan(self.values[..., -1:]), math.nan, picked)
        picked = copy(moved(picked, -1, 0), order)
        return deliver(as_scalar(reshape(picked, (*leading, *self.shape))), out)


def _median(skips_nan: bool) -> Callable[..., Any]:
    def median(a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False) -> Any:
        a = as_array(a, first_lazy((a, out)))
        rows = _Rows.of(a, axis, keepdims, skips_nan)
        low, high = floating(rows.at((rows.count - 1) >> 1)), floating(rows.at(rows.count >> 1))
        total = astype(low, working_type(low.dtype)) + high
        return rows.finish(where(rows.count & 1, low, astype(total / 2, low.dtype)), (), "K", out)

    return median


def _interpolate(rows: _Rows, places: Array, dtype: Any) -> Array:
    """It starts from the nearer neighbour, so that both ends are exact."""
    wide = FLOAT64 if dtype.itemsize > 4 else FLOAT32
    below = ops.floor(places)
    low, high, share = astype(rows.at(below), wide), astype(rows.at(below + 1), wide), astype(places - below, wide)
    return astype(where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share)), dtype)


def _quantile(function: Callable[..., Any], whole: int, skips_nan: bool) -> Callable[..., Any]:
    """`whole` is the q of the greatest value."""

    def quantile(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
        interpolation: str | None = None,
    ) -> Any:
        if weights is not None:
            raise Unsupported("with `weights`")
        a, fractions = arrays(a, q, like=first_lazy((a, q, out)))
        method = interpolation or method
        rows = _Rows.of(a, axis, keepdims, skips_nan)
        example = np.ones(int(a.size > 0 or rows.values.size == 0), a.dtype)
        dtype = np.asarray(function(example, known(q), method=method)).dtype
        places = _PLACES[method](astype(rows.count, FLOAT64), astype(reshape(fractions, -1), FLOAT64) / whole)
        is_discrete = method in _DISCRETE or not is_float(dtype)
        picked = astype(rows.at(places), dtype) if is_discrete else _interpolate(rows, places, dtype)
        return rows.finish(picked, fractions.shape, "C", out)

    return quantile


implements(np.median)(_median(False))
implements(np.nanmedian)(_median(True))
implements(np.quantile)(_quantile(np.quantile, 1, False))
implements(np.percentile)(_quantile(np.percentile, 100, False))
implements(np.nanquantile)(_quantile(np.nanquantile, 1, True))
implements(np.nanpercentile)(_quantile(np.nanpercentile, 100, True))
