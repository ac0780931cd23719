"""Functions that join, repeat or rotate arrays."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import operands
from ..operands import (
    INT64,
    Array,
    as_array,
    astype,
    broadcast_to,
    checked_dtype,
    common_type,
    copy,
    count_true,
    deliver,
    first_lazy,
    iota,
    is_lazy,
    is_weak,
    require_cast,
    reshape,
    whole_number,
)
from ..table import implements, ops
from .creation import as_shape


def _require_joinable(parts: list[Array], axis: int) -> None:
    first = parts[0].shape
    for index, shape in enumerate(part.shape for part in parts):
        if len(shape) != len(first) or shape[:axis] + shape[axis + 1 :] != first[:axis] + first[axis + 1 :]:
            raise ValueError(
                "all the input array dimensions except for the concatenation axis must match exactly, but the array "
                f"at index 0 has the shape {first} and the array at index {index} has {shape}"
            )


def _joined_order(parts: list[Array]) -> list[int]:
    """The axes from the outermost in memory. One goes outside another only if no part has them the other way round."""
    order: list[int] = []
    layouts = {(part.shape, part.strides) for part in parts}
    for axis in range(parts[0].ndim):
        place = axis
        for earlier, other in reversed(list(enumerate(order))):
            votes = [abs(step[axis]) > abs(step[other]) for shape, step in layouts if shape[axis] != 1 != shape[other]]
            if not all(votes):
                break
            place = earlier if votes else place
        order.insert(place, axis)
    return order


@implements(np.concatenate)
def concatenate(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Array:
    if out is not None and dtype is not None:
        raise TypeError("concatenate() only takes `out` or `dtype` as an argument, but both were provided.")
    if not (given := list(arrays)):
        raise ValueError("need at least one array to concatenate")
    parts = operands.arrays(*given, like=first_lazy((given, out)))
    if is_inferred := out is None and dtype is None:
        dtype = common_type(*(each if is_weak(each) else part for each, part in zip(given, parts, strict=True)))
    else:
        dtype = checked_dtype(dtype if out is None else out.dtype)
    for each, part in zip(given, parts, strict=True):
        if part.dtype != dtype and not (is_weak(each) and is_inferred):
            require_cast(part.dtype, dtype, casting)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    if parts[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, parts[0].ndim)
    _require_joinable(parts, axis)
    joined = astype(ops.concat([astype(part, dtype) for part in parts], axis=axis), dtype)
    return deliver(joined._copy(_joined_order(parts)) if joined.ndim > 1 else joined, out)


@implements(np.stack)
def stack(arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    if not (given := list(arrays)):
        raise ValueError("need at least one array to stack")
    parts = operands.arrays(*given, like=first_lazy((given, out)))
    if len({part.shape for part in parts}) != 1:
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    expanded = (*[slice(None)] * axis, None)
    return concatenate([part[expanded] for part in parts], axis, out, dtype=dtype, casting=casting)


def _spread(x: Array, lengths: list[int], counts: list[int], shape: list[int]) -> Array:
    """Views `x` with these lengths, repeats each axis of length 1 by its count, and merges the axes into `shape`."""
    kept = [(length, length * count) for length, count in zip(lengths, counts, strict=True) if length * count != 1]
    repeated = broadcast_to(reshape(x, [length for length, _ in kept]), tuple(total for _, total in kept))
    return reshape(copy(repeated, "C"), shape)


@implements(np.tile)
def tile(A: Any, reps: Any) -> Array:
    x, counts = as_array(A, first_lazy((A, reps))), as_shape(reps)
    extra = len(counts) - x.ndim
    pairs = list(zip((1,) * -extra + counts, (1,) * extra + x.shape, strict=True))
    if all(count == 1 for count in counts):
        return copy(x[(*[None] * extra, ...)])
    return _spread(
        x,
        [each for _, length in pairs for each in (1, length)],
        [each for count, _ in pairs for each in (count, 1)],
        [count * length for count, length in pairs],
    )


@implements(np.repeat)
def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    if axis is None or a.ndim == 0:
        a = reshape(a, -1)
    axis = normalize_axis_index(axis or 0, a.ndim)
    counts = as_array(repeats, a)
    if counts.dtype.kind not in "biu" and hasattr(repeats, "dtype"):
        require_cast(counts.dtype, INT64, "safe")
    before, length, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if counts.shape in ((), (1,)):
        (count,) = as_shape(int(counts.item() if is_lazy(repeats) or counts.ndim else repeats))
        spread = [*[1] * (axis + 1), count, *[1] * len(after)]
        return _spread(a, [*before, length, 1, *after], spread, [*before, length * count, *after])
    if counts.shape != (length,):
        raise ValueError(f"operands could not be broadcast together with shape {(length,)} {counts.shape}")
    counts = astype(counts, INT64)
    if count_true(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    ids = ops.searchsorted(ops.cumulative_sum(counts), iota(ops.sum(counts).item(), a), right=True)
    return copy(astype(ops.take(a, ids, axis=axis), a.dtype), "C")


@implements(np.roll)
def roll(a: Array, shift: Any, axis: Any = None) -> Array:
    if axis is None:
        return roll(a, shift, 0) if a.ndim == 1 else reshape(roll(reshape(a, -1), shift, 0), a.shape)
    if type(shift) is int and type(axis) is int:
        totals = {normalize_axis_index(axis, a.ndim): shift}
    else:
        totals = _total_shifts(shift, normalize_axis_tuple(axis, a.ndim, allow_duplicate=True))
    amounts, axes, shape = [], [], a.shape
    for each, amount in totals.items():
        if a.size > 0 and amount % shape[each]:
            amounts.append(whole_number(amount if abs(amount) < shape[each] else amount % shape[each], a))
            axes.append(each)
    return astype(ops.roll(a, amounts, axis=tuple(axes)), a.dtype) if axes else copy(a)


def _total_shifts(shift: Any, axes: tuple[int, ...]) -> dict[int, int]:
    shifts = tuple(map(operator.index, shift)) if np.iterable(shift) else (int(shift),)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"shape mismatch: {len(shifts)} shifts cannot be broadcast to {len(axes)} axes")
    totals = dict.fromkeys(axes, 0)
    for each, amount in zip(axes * len(shifts), shifts * len(axes) if len(shifts) == 1 else shifts, strict=False):
        totals[each] += amount
    return totals
