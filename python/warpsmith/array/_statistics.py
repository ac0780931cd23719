"""Reductions, running sums and products of matrices, in the orders of the numeric contract."""

import math
from collections.abc import Callable, Sequence

from .._lazy.elementwise import DType
from .._lazy.functions import products, reductions, scans
from .._lazy.table import in_standard_mode
from ._array import Array
from ._creation import own
from ._dtypes import usable
from ._manipulation import concat

__all__ = [
    "all", "any", "count_nonzero", "cumulative_prod", "cumulative_sum", "diff", "matmul", "max", "mean", "min",
    "prod", "std", "sum", "tensordot", "var", "vecdot",
]  # fmt: skip

Axes = int | tuple[int, ...] | None


def sum(x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    return reductions.sum(own(x), axis, usable(dtype), keepdims=keepdims)


def prod(x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    return reductions.prod(own(x), axis, usable(dtype), keepdims=keepdims)


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return reductions.max(own(x), axis, keepdims=keepdims)


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return reductions.min(own(x), axis, keepdims=keepdims)


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return reductions.mean(own(x), axis, keepdims=keepdims)


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return reductions.all(own(x), axis, keepdims=keepdims)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return reductions.any(own(x), axis, keepdims=keepdims)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return reductions.count_nonzero(own(x), axis, keepdims=keepdims)


@in_standard_mode
def _spread(spread: Callable[..., Array], x: Array, axis: Axes, correction: float, keepdims: bool) -> Array:
    """With no degree of freedom left, NumPy gives an infinity and the standard a NaN."""
    result = spread(x, axis, correction=correction, keepdims=keepdims)
    return result if x.size > correction * result.size else result * math.nan


def var(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    return _spread(reductions.var, own(x), axis, correction, keepdims)


def std(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    return _spread(reductions.std, own(x), axis, correction, keepdims)


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return scans.cumulative_sum(own(x), axis=axis, dtype=usable(dtype), include_initial=include_initial)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return scans.cumulative_prod(own(x), axis=axis, dtype=usable(dtype), include_initial=include_initial)


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    if n == 0:
        return concat([each for each in (prepend, x, append) if each is not None], axis=axis)
    return scans.diff(own(x), n, axis, prepend, append)


def matmul(x1: Array, x2: Array, /) -> Array:
    return products.matmul(own(x1), own(x2))


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    return products.tensordot(own(x1), own(x2), axes)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return products.vecdot(own(x1), own(x2), axis=axis)
