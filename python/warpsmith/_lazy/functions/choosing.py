"""Functions that choose among elements by conditions or ids, and those that write the chosen ones."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ... import _core
from .. import indexing, operands
from ..operands import (
    BOOL,
    Array,
    arrays,
    as_array,
    as_ndarray,
    as_scalar,
    astype,
    broadcast_to,
    common_type,
    copy,
    count_true,
    deliver,
    first_lazy,
    in_type_of,
    iota,
    is_lazy,
    is_ndarray,
    is_weak,
    require_cast,
    reshape,
)
from ..table import implements
from . import creation, joining, selection
from .steps import as_ids, flat, write_flat

_take = _core.taped(selection.take)


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("there must be one case for each condition, and at least one")
    like = first_lazy((condlist, choicelist, default))
    conditions = arrays(*condlist, like=like)
    if any(each.dtype != bool for each in conditions):
        raise TypeError("invalid entry in condlist: should be boolean ndarray")
    given = [each if is_weak(each) else as_array(each, like) for each in (*choicelist, default)]
    dtype = common_type(*given)
    *choices, result = (astype(as_array(each, like), dtype) for each in given)
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = operands.where(condition, choice, result)
    return as_ndarray(copy(result, "C"))


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Array:
    """As in NumPy, a function is given only the elements of its piece. `select` fuses better."""
    x = as_array(x, first_lazy((x, condlist)))
    is_single = np.ndim(condlist) == 0 if not isinstance(condlist, list | tuple) else False
    if is_single or (x.ndim > 0 and np.ndim(condlist[0]) == 0):
        condlist = [condlist]
    conditions = [astype(each, BOOL) for each in arrays(*condlist, like=x)]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~functools.reduce(operator.or_, conditions))
    if len(funclist) != len(conditions):
        raise ValueError(f"with {len(conditions)} condition(s), as many functions or one more are expected")
    result = creation.zeros_like(x)
    for condition, function in zip(conditions, funclist, strict=True):
        if not callable(function):
            result[condition] = function
        elif (piece := x[condition]).size > 0:
            result[condition] = function(piece, *args, **kw)
    return result


@implements(np.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    ids, *options = arrays(a, *choices, like=first_lazy((a, choices, out)))
    if not options:
        raise ValueError("0-length sequence.")
    dtype = common_type(*(each if is_weak(each) else own for each, own in zip(choices, options, strict=True)))
    ids = selection.ids_within(as_ids(ids), len(options), mode)
    if mode == "raise" and count_true((ids < 0) | (ids >= len(options))):
        raise ValueError("invalid entry in choice array")
    result = astype(options[0], dtype)
    for place, option in enumerate(options):
        result = operands.where(ids == place, astype(option, dtype), result)
    return deliver(as_scalar(copy(result, "C")), out)


@implements(np.compress)
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    condition, a = arrays(condition, a, like=first_lazy((condition, a, out)))
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return _take(a, indexing.flatnonzero(condition), axis, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return compress(*map(flat, arrays(condition, arr)))


@implements(np.argwhere)
def argwhere(a: Array) -> Array:
    if a.ndim == 0:
        return argwhere(a[None])[:, :0]
    return copy(joining.stack(selection.nonzero(a)), "C").T


def _target(array: Any, *others: Any) -> Array:
    if not (is_lazy(array) or is_ndarray(array)):
        raise TypeError(f"the array to write must be a numpy.ndarray, not {type(array).__name__}")
    return as_array(array, first_lazy((array, others)))


def _repeated(values: Any, count: int, target: Array) -> Array:
    """The values in the target's type, over and over. One value has no axes."""
    values = flat(in_type_of(target, values))
    if values.size == 1:
        return values[0]
    return values[:count] if values.size >= count or values.size == 0 else values[iota(count, target) % values.size]


@implements(np.put)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    a = _target(a, ind, v)
    ids = flat(as_array(ind, a))
    ids = as_ids(ids) if is_lazy(ind) or is_ndarray(ind) else astype(ids, operands.INT64)
    if ids.size > 0 and a.size == 0:
        raise IndexError("cannot replace elements of an empty array")
    if (values := _repeated(v, ids.size, a)).size > 0:
        write_flat(a, selection.ids_within(ids, a.size, mode), values)


def _mask_for(target: Array, mask: Any) -> Array:
    if (mask := as_array(mask, target)).size != target.size:
        raise ValueError("mask and data must be the same size")
    return reshape(astype(mask, BOOL), target.shape)


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    a = _target(a, mask, values)
    if is_lazy(values) or is_ndarray(values):
        require_cast(values.dtype, a.dtype, "safe")
    mask, values = _mask_for(a, mask), _repeated(values, a.size, a)
    if values.size > 0:
        a._assign(operands.where(mask, reshape(values, a.shape) if values.ndim else values, a))


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    arr = _target(arr, mask, vals)
    if is_lazy(vals) or is_ndarray(vals):
        require_cast(vals.dtype, arr.dtype, "safe")
    mask = _mask_for(arr, mask)
    arr[mask] = _repeated(vals, 1 if as_array(vals, arr).size == 1 else count_true(mask), arr)


@implements(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    dst = _target(dst, src, where)
    if is_weak(src):
        np.copyto(typed := np.empty((), dst.dtype), src, casting)
        src = typed[()]
    src = as_array(src, dst)
    require_cast(src.dtype, dst.dtype, casting)
    if where is not True:
        mask = as_array(where, dst)
        require_cast(mask.dtype if hasattr(where, "dtype") else BOOL, BOOL, "safe")
        src = operands.where(broadcast_to(mask, dst.shape), astype(src, dst.dtype), dst)
    dst._assign(as_ndarray(src))


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    arr = _target(arr, indices, values)
    ids, values = as_array(indices, arr), in_type_of(arr, values)
    if ids.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if ids.ndim != (1 if axis is None else arr.ndim):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if axis is None:
        return write_flat(arr, ids, values)
    axis = normalize_axis_index(axis, arr.ndim)
    others = (creation.positions(length, arr.ndim - each - 1, arr) for each, length in enumerate(arr.shape))
    arr[tuple(ids if each == axis else places for each, places in enumerate(others))] = values


@implements(np.fill_diagonal)
def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError("array must be at least 2-d, and beyond that all dimensions must be of equal length")
    if wrap and a.ndim == 2:
        return put(a, np.arange(0, a.size, a.shape[1] + 1), val)
    values = _repeated(val, min(a.shape), a)
    if a.ndim == 2 and values.ndim == 0:
        # With a mask, a matrix of distances that is still pending need never be stored.
        a._assign(operands.where(iota(a.shape[0], a)[:, None] == iota(a.shape[1], a), values, a))
    elif values.size > 0:
        a._reinterpret(a.dtype, [min(a.shape)], [sum(a.strides) // a.dtype.itemsize])._assign(values)
