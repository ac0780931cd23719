"""Functions that make an array. Its elements are a formula, so they reach memory only if they are needed there."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core
from ..elementwise import DType, is_supported
from ..operands import (
    INT64,
    Array,
    arrays,
    as_array,
    as_ndarray,
    astype,
    axis_order,
    broadcast_to,
    checked_dtype,
    common_type,
    copy,
    first_lazy,
    from_numpy,
    iota,
    is_lazy,
    is_weak,
    number,
    reshape,
    where,
)
from ..table import Unsupported, creates, implements, ops
from ..ufuncs import apply
from .methods import convert
from .steps import FLOAT64, moved, require_device

Shape = tuple[int, ...]


def as_shape(shape: Any) -> Shape:
    is_one_length = type(shape) is int or (type(shape) is not tuple and not np.iterable(shape))
    lengths = (operator.index(shape),) if is_one_length else tuple(map(operator.index, shape))
    for length in lengths:
        if length >> 63:
            raise ValueError("negative dimensions are not allowed" if length < 0 else "a dimension is too large")
    return lengths


def _new_order(rank: int, order: str | None) -> Sequence[int]:
    if order not in ("C", "F", "c", "f", None):
        raise ValueError("only 'C' or 'F' order is permitted")
    return range(rank - 1, -1, -1) if order in ("F", "f") else range(rank)


def filled(shape: Shape, value: Any, dtype: DType, like: Array, order: Sequence[int] | None = None) -> Array:
    """The value is cast as `numpy.full` casts it. `order` has the axes from the outermost in memory."""
    needs_no_cast = 0 <= value <= 1 if type(value) is int else type(value) is float and dtype is FLOAT64
    if needs_no_cast or (isinstance(value, int | float | np.generic) and not is_lazy(value)):
        one = number(value if needs_no_cast else np.full((), value, dtype).item(), dtype, like)
        repeated = one._reinterpret(dtype, shape, [0] * len(shape))
    else:
        values = astype(as_array(value, like), dtype)
        extra = max(values.ndim - len(shape), 0)
        repeated = broadcast_to(reshape(values, values.shape[extra:]), shape)
    return repeated._copy(range(len(shape)) if order is None else order)


def positions(count: int, axes_after: int, like: Array) -> Array:
    """0 to `count` - 1, along the axis that has so many after it."""
    return iota(count, like)[(..., *[None] * axes_after)] if axes_after else iota(count, like)


@creates(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", *, device: Any = None, like: Array) -> Array:
    require_device(device, like)
    if dtype is None and type(fill_value) is float:
        dtype = FLOAT64
    elif dtype is None:
        dtype = (np.asarray(fill_value) if first_lazy((fill_value,)) is None else as_array(fill_value, like)).dtype
    shape = as_shape(shape)
    return filled(shape, fill_value, checked_dtype(dtype), like, _new_order(len(shape), order))


@creates(np.zeros)
def zeros(shape: Any, dtype: Any = None, order: str = "C", *, device: Any = None, like: Array) -> Array:
    return full(shape, 0, float if dtype is None else dtype, order, device=device, like=like)


@creates(np.ones)
def ones(shape: Any, dtype: Any = None, order: str = "C", *, device: Any = None, like: Array) -> Array:
    return full(shape, 1, float if dtype is None else dtype, order, device=device, like=like)


@creates(np.empty)
def empty(shape: Any, dtype: Any = None, order: str = "C", *, device: Any = None, like: Array) -> Array:
    require_device(device, like)
    shape = as_shape(shape)
    return _core.empty_array(type(like), shape, checked_dtype(dtype), _new_order(len(shape), order), like.device)


def _form_like(a: Array, dtype: Any, order: str, shape: Any, device: Any) -> tuple[Shape, DType, Sequence[int]]:
    require_device(device, a)
    shape = a.shape if shape is None else as_shape(shape)
    axes = axis_order(a, order)
    if len(shape) != a.ndim:
        is_fortran = order == "F" or (order == "A" and axes != range(a.ndim))
        axes = _new_order(len(shape), "F" if is_fortran else "C")
    return shape, a.dtype if dtype is None else checked_dtype(dtype), axes


@implements(np.full_like)
def full_like(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    shape, dtype, axes = _form_like(a, dtype, order, shape, device)
    return filled(shape, fill_value, dtype, a, axes)


@implements(np.zeros_like)
def zeros_like(
    a: Array, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> Array:
    return full_like(a, 0, dtype, order, subok, shape, device=device)


@implements(np.ones_like)
def ones_like(
    a: Array, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> Array:
    return full_like(a, 1, dtype, order, subok, shape, device=device)


@implements(np.empty_like)
def empty_like(
    prototype: Array, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> Array:
    return _core.empty_array(type(prototype), *_form_like(prototype, dtype, order, shape, device), prototype.device)


def _count_steps(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ZeroDivisionError("division by zero")
    if all(isinstance(each, int | np.integer) for each in (start, stop, step)):
        return max(-((int(start) - int(stop)) // int(step)), 0)
    steps = float((stop - start) / step)
    if not steps < 2**63:
        raise ValueError("arange: cannot compute length")
    # The quotient may underflow.
    is_under_way = stop != start and math.copysign(1, steps) > 0
    return max(math.ceil(steps), 1) if is_under_way else 0


def range_type(*bounds: Any) -> DType:
    """The type of an `arange` that is given none."""
    if all(is_weak(each) and abs(each) < 2**63 for each in bounds):
        return FLOAT64 if float in map(type, bounds) else INT64
    types = [(each if is_lazy(each) else np.asarray(each)).dtype for each in bounds]
    others = [each for each in types if not is_supported(each)]
    return others[0] if others else np.result_type(INT64, *types)


@creates(np.arange)
def arange(
    start: Any = 0, stop: Any = None, step: Any = None, dtype: Any = None, *, device: Any = None, like: Array
) -> Array:
    require_device(device, like)
    if type(start) is int and 2 < start < 2**63 and stop is None and step is None and dtype is None:
        return iota(start, like)
    given = (*((0, start) if stop is None else (start, stop)), 1 if step is None else step)
    start, stop, step = (each._peek()[()] if is_lazy(each) else each for each in given)
    dtype, count = checked_dtype(range_type(*given) if dtype is None else dtype), _count_steps(start, stop, step)
    head = np.array([start, start + step][:count], dtype)
    if count <= 2:
        return from_numpy(type(like), head, like.device)._copy(None, like.device)
    if dtype.kind == "b":
        raise TypeError("arange() is only supported for booleans when the result has at most length 2.")
    # As in NumPy, the step is the difference of the first two elements, once they have the result's type.
    head = head.astype(np.float32 if dtype.kind not in "iu" and dtype.itemsize == 2 else dtype)
    first, stride = head[:1], head[1:] - head[:1]
    index = iota(count, like)
    values = astype(index, head.dtype)
    if first.item() != 0 or stride.item() != 1:
        values = values * stride[0] + first[0]
    if dtype.kind not in "iu" and (np.arange(2, dtype=head.dtype) * stride + first).tobytes() != head.tobytes():
        values = where(index == 0, head[0], where(index == 1, head[1], values))
    return astype(values, dtype)


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
    like: Array = None,
) -> Any:
    like = first_lazy((start, stop, like))
    require_device(device, like)
    if (num := operator.index(num)) < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    if any(first_lazy((each,)) is None and np.iscomplexobj(each) for each in (start, stop)):
        raise Unsupported("of complex numbers")
    ends = [each if is_weak(each) else as_array(each, like) for each in (start, stop)]
    real = common_type(*ends, 0.0)
    start, stop = (number(float(each), real, like) if is_weak(each) else astype(each, real) for each in ends)
    span, parts = stop - start, num - bool(endpoint)
    index = positions(num, span.ndim, like)
    counts = astype(index, real)
    step = span / parts if parts > 0 else math.nan
    if parts <= 0:
        values = counts * span
    elif all(map(is_weak, ends)) and (ends[1] - ends[0]) / parts != 0:
        values = counts * step
    else:
        # A step that underflows would lose the whole span.
        values = where(reshape(ops.any(step == 0, axis=None), ()), counts / parts * span, counts * step)
    values = values + start
    if endpoint and num > 1:
        values = where(index == parts, stop, values)
    dtype = real if dtype is None else checked_dtype(dtype)
    values = copy(astype(apply(np.floor, values) if dtype.kind in "iu" else values, dtype), "C")
    values = moved(values, 0, axis) if axis else values
    return (values, step) if retstep else values


def diagonal_numbers(rows: int, columns: int | None, k: int, like: Array) -> tuple[Array, Array]:
    """They broadcast to a matrix. Its diagonal `k` is where they are equal, and above that the first is less."""
    rows, columns = as_shape((rows, rows if columns is None else columns))
    k = min(max(operator.index(k), -rows - 1), columns + 1)
    return positions(rows, 1, like) + k, iota(columns, like)


@creates(np.eye)
def eye(
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, order: str = "C", *, device: Any = None, like: Array
) -> Array:
    require_device(device, like)
    row, column = diagonal_numbers(N, M, k, like)
    return astype(row == column, checked_dtype(dtype))._copy(_new_order(2, order))


@creates(np.identity)
def identity(n: int, dtype: Any = None, *, like: Array) -> Array:
    return eye(n, dtype=dtype, like=like)


@creates(np.tri)
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, like: Array) -> Array:
    row, column = diagonal_numbers(N, M, k, like)
    return astype(row >= column, checked_dtype(dtype))


@creates(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: bool = False, *, like: Array) -> Any:
    shape, dtype = as_shape(tuple(dimensions)), checked_dtype(dtype)
    if not shape:
        return () if sparse else filled((0,), 0, dtype, like)
    grids = meshgrid(*(astype(iota(length, like), dtype) for length in shape), indexing="ij", sparse=sparse)
    return tuple(grids) if sparse else astype(ops.stack(grids), dtype)


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    places = list(range(len(xi)))
    if indexing == "xy":
        places[:2] = places[:2][::-1]
    grids = [
        reshape(each, [-1 if axis == place else 1 for axis in range(len(xi))])
        for each, place in zip(arrays(*xi), places, strict=True)
    ]
    if not sparse:
        shape = np.broadcast_shapes(*(grid.shape for grid in grids))
        grids = [broadcast_to(grid, shape) for grid in grids]
    return tuple(grid._copy(range(len(xi))) if copy else grid for grid in grids)


@creates(np.array)
def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: Array = None,
) -> Array:
    holds_lazy = (inner := first_lazy((object,))) is not None
    if inner is not None and dtype is not None and not is_lazy(object):
        object = [inner._convert(item, checked_dtype(dtype), inner.device) for item in object]
    x = as_array(object if holds_lazy else np.asanyarray(object, dtype), inner if holds_lazy else like)
    result = convert(as_ndarray(x), x.dtype if dtype is None else checked_dtype(dtype), order, "unsafe", bool(copy))
    if copy is False and (result is not x or isinstance(object, list | tuple)):
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return result[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else result


@creates(np.asarray, np.asanyarray)
def asarray(
    a: Any,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: Any = None,
    copy: bool | None = None,
    like: Array = None,
) -> Array:
    is_as_wanted = dtype is None and order is None and not copy and is_lazy(a) and not a._is_scalar
    result = a if is_as_wanted else array(a, dtype, copy=copy, order=order, like=like)
    require_device(device, result)
    return result


@creates(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None, *, like: Array = None) -> Array:
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


@creates(np.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None, *, like: Array = None) -> Array:
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


@implements(np.copy)
def _copy(a: Array, order: str = "K", subok: bool = False) -> Array:
    return copy(a, order)
