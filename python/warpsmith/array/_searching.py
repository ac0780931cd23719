"""Searching, sorting and sets. A function whose result's length depends on values computes those values at once."""

from typing import Literal, NamedTuple

from .._lazy import operands
from .._lazy.functions import reductions, selection, sorting
from ._array import Array
from ._creation import asarray, own
from ._elementwise import beside_an_array

__all__ = [
    "argmax", "argmin", "argsort", "isin", "nonzero", "searchsorted", "sort", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "where",
]  # fmt: skip


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return reductions.argmax(own(x), axis, keepdims=keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    return reductions.argmin(own(x), axis, keepdims=keepdims)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    return selection.nonzero(own(x))


def where(condition: Array, x1: Array | float, x2: Array | float, /) -> Array:
    return operands.where(own(condition), x1, x2)


def searchsorted(
    x1: Array, x2: Array | float, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    x1 = own(x1)
    if operands.is_weak(x2) and x1.dtype.kind not in "biu":
        x2 = asarray(x2, dtype=x1.dtype, device=x1.device)
    return sorting.searchsorted(x1, x2, side, sorter)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    """It is always stable. NaN is greatest."""
    return sorting.sort(own(x), axis, descending=descending)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return sorting.argsort(own(x), axis, descending=descending)


def isin(x1: Array | int, x2: Array | int, /, *, invert: bool = False) -> Array:
    element, candidates = beside_an_array(x1, x2)
    return sorting.isin(element, candidates, invert=invert)


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: Array, /) -> UniqueAll:
    return UniqueAll(*sorting.unique_all(own(x)))


def unique_counts(x: Array, /) -> UniqueCounts:
    return UniqueCounts(*sorting.unique_counts(own(x)))


def unique_inverse(x: Array, /) -> UniqueInverse:
    return UniqueInverse(*sorting.unique_inverse(own(x)))


def unique_values(x: Array, /) -> Array:
    """They are in ascending order."""
    return sorting.unique_values(own(x))
