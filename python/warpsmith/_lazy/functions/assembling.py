"""Arrays that are put together from others, or from what a function gives for each slice."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import operands
from ..operands import (
    Array,
    arrays,
    as_array,
    broadcast_to,
    first_lazy,
    in_type_of,
    iota,
    known,
    permute,
    reshape,
)
from ..table import implements
from . import creation, joining, selection
from .steps import along, flat, laid_out_as, moved, with_rank


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    parts = [with_rank(each, 1) for each in arrays(*tup)]
    return joining.concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    return joining.concatenate([with_rank(each, 2) for each in arrays(*tup)], 0, dtype=dtype, casting=casting)


@implements(np.dstack)
def dstack(tup: Any) -> Array:
    return joining.concatenate([each._view(np.atleast_3d(each._phantom())) for each in arrays(*tup)], 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Array:
    return joining.concatenate([each if each.ndim > 1 else with_rank(each, 2).T for each in arrays(*tup)], 1)


@implements(np.block)
def block(arrays: Any) -> Array:
    like = first_lazy((arrays,))

    def measure(part: Any) -> tuple[int, int]:
        """The depth of its lists, and the most axes that an array in it has."""
        if isinstance(part, tuple):
            raise TypeError("only lists can arrange blocks, and this is a tuple")
        if not isinstance(part, list):
            return 0, np.ndim(part)
        sizes = [measure(each) for each in part]
        if len({depth for depth, _ in sizes}) != 1:
            raise ValueError("each list must hold something, and its items must have the same depth")
        return sizes[0][0] + 1, max(rank for _, rank in sizes)

    def join(part: Any, depth: int) -> Array:
        if depth == 0:
            return with_rank(as_array(part, like), rank)
        return joining.concatenate([join(each, depth - 1) for each in part], -depth)

    depth, rank = measure(arrays)
    rank = max(depth, rank)
    return operands.copy(join(arrays, depth))


@implements(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    parts = arrays(arr, values)
    return joining.concatenate(list(map(flat, parts)) if axis is None else parts, axis or 0)


def _along_or_flat(arr: Array, axis: int | None) -> tuple[Array, int]:
    return (flat(arr), 0) if axis is None else (arr, normalize_axis_index(axis, arr.ndim))


def _is_one_place(obj: Any) -> bool:
    return type(obj) is int or isinstance(obj, np.integer)


def _spliced(arr: Array, axis: int, start: int, stop: int, *values: Array) -> Array:
    pieces = [along(arr, axis, slice(start)), *values, along(arr, axis, slice(stop, None))]
    return laid_out_as(joining.concatenate(pieces, axis), arr)


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    arr, axis = _along_or_flat(as_array(arr, first_lazy((arr, obj))), axis)
    obj = known(obj)
    if _is_one_place(obj):
        place = range(arr.shape[axis])[obj]
        return _spliced(arr, axis, place, place + 1)
    result = arr[(*[slice(None)] * axis, np.delete(np.arange(arr.shape[axis]), obj))]
    return laid_out_as(result, arr) if np.size(obj) == 1 else result


@implements(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """NumPy inserts positions among positions, and those pick from the old elements followed by the new."""
    arr, axis = _along_or_flat(as_array(arr, first_lazy((arr, obj, values))), axis)
    obj, length = known(obj), arr.shape[axis]
    values = with_rank(in_type_of(arr, values), arr.ndim)
    if not isinstance(obj, slice) and np.ndim(obj) == 0:
        values = moved(values, 0, axis)
    count = np.insert(np.empty(length, bool), obj, False).size - length
    count = values.shape[axis] if count == 1 else count
    values = broadcast_to(values, (*arr.shape[:axis], count, *arr.shape[axis + 1 :]))
    if _is_one_place(obj):
        return _spliced(arr, axis, obj, obj, values)
    places = np.insert(np.arange(length), obj, np.arange(length, length + count))
    return laid_out_as(selection.take(joining.concatenate([arr, values], axis), places, axis), arr)


@implements(np.resize)
def resize(a: Array, new_shape: Any) -> Array:
    shape = creation.as_shape(new_shape)
    if a.size == 0:
        return creation.filled(shape, 0, a.dtype, a)
    return reshape(selection.take(flat(a), iota(int(np.prod(shape)), a) % a.size), shape)


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Array, *args: Any, **kwargs: Any) -> Array:
    axis = normalize_axis_index(axis, arr.ndim)
    rows, results = moved(arr, axis, -1), None
    for index in np.ndindex(rows.shape[:-1]):
        value = as_array(func1d(rows[(*index, ...)], *args, **kwargs), arr)
        if results is None:
            results = creation.empty((*rows.shape[:-1], *value.shape), value.dtype, like=arr)
        results[(*index, ...)] = value
    if results is None:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    others = arr.ndim - 1
    return permute(results, [*range(axis), *range(others, results.ndim), *range(axis, others)])


@implements(np.apply_over_axes)
def apply_over_axes(func: Callable[..., Any], a: Array, axes: Any) -> Array:
    for axis in np.ravel(axes).tolist():
        result = as_array(func(a, axis), a)
        if result.ndim not in (a.ndim, a.ndim - 1):
            raise ValueError("function is not returning an array of the correct shape")
        a = result if result.ndim == a.ndim else result._view(np.expand_dims(result._phantom(), axis))
    return a
