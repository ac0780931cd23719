"""`reduce`, `accumulate`, `reduceat`, `outer` and `at`.

A ufunc that the language cannot reduce by is applied in steps. On integers it is left to NumPy.
"""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import indexing, ufuncs
from ..elementwise import DType, is_float
from ..operands import (
    Array,
    as_array,
    astype,
    axis_order,
    broadcast_to,
    checked_dtype,
    copy,
    deliver,
    iota,
    known,
    reshape,
)
from ..operands import where as choose
from ..table import Unsupported, implements, ops
from ..ufuncs import apply
from . import creation, joining, reductions, scans, selection
from .steps import along, as_rows, in_numpy, miniature, moved

_ASSOCIATIVE = (np.fmax, np.fmin, np.hypot, np.logaddexp, np.logaddexp2)
_SCATTERS: dict[np.ufunc, Any] = {np.add: ops.scatter_add, np.maximum: ops.scatter_max, np.minimum: ops.scatter_min}

# Segments are padded to one length, unless that would multiply their elements by more than this.
_MOST_PADDING = 3


def _only(out: Any) -> Any:
    return out[0] if isinstance(out, tuple) else out


def _type_of(example: Any) -> DType:
    return checked_dtype(example.dtype)


def _as_terms(x: Array, axis: int) -> Array:
    """To subtract the rest from the first along an axis is to add these."""
    return choose(creation.positions(x.shape[axis], x.ndim - axis - 1, x) == 0, x, -x)


def _fold(ufunc: np.ufunc, rows: Array) -> Array:
    """Along the last axis, which stays."""
    if ufunc is np.subtract:
        return reductions.reduce(np.add, _as_terms(rows, rows.ndim - 1), -1, keepdims=True)
    if ufunc not in _ASSOCIATIVE:
        total = rows[..., :1]
        for place in range(1, rows.shape[-1]):
            total = apply(ufunc, total, rows[..., place : place + 1])
        return total
    left_over = []
    while (width := rows.shape[-1]) > 1:
        if width % 2:
            left_over.append(rows[..., -1:])
        rows = apply(ufunc, rows[..., : width // 2], rows[..., width // 2 : width // 2 * 2])
    for each in left_over:
        rows = apply(ufunc, rows, each)
    return rows


@implements("reduce")
def reduce(
    ufunc: np.ufunc,
    array: Array,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    **options: Any,
) -> Any:
    """The options are `initial` and `where`."""
    out = _only(out)
    if ufunc in reductions.REDUCTIONS:
        return reductions.reduce(ufunc, array, axis, dtype, out, keepdims, **options)
    checked = {name: np.array(True) if name == "where" else known(value) for name, value in options.items()}
    dtype = _type_of(ufunc.reduce(miniature(array), axis, dtype, None, True, **checked))
    if not is_float(dtype):
        return in_numpy(ufunc.reduce, array, axis, dtype, out, keepdims, **options)
    axes = reductions.axes_of(array, axis)
    initial, array = options.get("initial", ufunc.identity), astype(array, dtype)
    if options.get("where", True) is not True:
        if ufunc not in _ASSOCIATIVE:
            raise Unsupported("with `where`")
        neutral = np.nan if ufunc.identity is None else float(ufunc.identity)
        array = choose(reductions.mask_for(array, options["where"]), array, neutral)
    rows = as_rows(array, axes)
    if initial is not None:
        start = creation.filled((*rows.shape[:-1], 1), initial, dtype, array)
        if rows.shape[-1] == 0:
            rows = start
        elif ufunc in _ASSOCIATIVE:
            rows = apply(ufunc, start, _fold(ufunc, rows))
        else:
            rows = joining.concatenate([start, rows], -1)
    kept = [1 if each in axes else length for each, length in enumerate(array.shape)]
    return reductions.finish(reshape(_fold(ufunc, rows), kept)._copy(axis_order(array, "K")), axes, keepdims, out)


@implements("accumulate")
def accumulate(ufunc: np.ufunc, array: Array, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    out = _only(out)
    wanted = _type_of(ufunc.accumulate(miniature(array), axis, dtype))
    axis = normalize_axis_index(np.ravel(axis or 0)[0], array.ndim)
    if ufunc in scans.SCANS:
        return scans.accumulate(ufunc, array, axis, dtype, out)
    if not is_float(wanted):
        return in_numpy(ufunc.accumulate, array, axis, dtype, out)
    if ufunc is np.subtract:
        sums = scans.accumulate(np.add, _as_terms(astype(array, wanted), axis), axis)
        return deliver(sums._copy(axis_order(array, "K")), out)
    result = copy(astype(array, wanted))
    steps, length = moved(result, axis, 0), array.shape[axis]
    if ufunc in _ASSOCIATIVE:
        for distance in (1 << level for level in range(max(length - 1, 0).bit_length())):
            steps[distance:] = apply(ufunc, steps[:-distance], steps[distance:])
    else:
        for place in range(1, length):
            steps[place] = apply(ufunc, steps[place - 1], steps[place])
    return deliver(result, out)


@implements("reduceat")
def reduceat(ufunc: np.ufunc, array: Array, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
    out = _only(out)
    wanted = _type_of(ufunc.reduceat(miniature(array), np.empty(0, int), axis, dtype))
    if not is_float(wanted):
        return in_numpy(ufunc.reduceat, array, indices, axis, dtype, out)
    axis, array = normalize_axis_index(axis, array.ndim), astype(array, wanted)
    starts, length = known(indices), array.shape[axis]
    np.add.reduceat(np.empty((length, 0)), starts)  # It checks the indices.
    starts = np.asarray(starts, int)
    lengths = np.maximum(np.diff(starts, append=length), 1)
    return deliver(_reduce_segments(ufunc, array, axis, starts, lengths)._copy(axis_order(array, "K")), out)


def _reduce_segments(ufunc: np.ufunc, array: Array, axis: int, starts: Any, lengths: Any) -> Array:
    """To pad or walk segments costs as much for each as for the longest, so those of unlike length go apart."""
    if starts.size == 0:
        return selection.take(array, starts, axis)
    if lengths.max() <= _MOST_PADDING * lengths.mean():
        return (_pad_segments if ufunc in scans.SCANS else _walk_segments)(ufunc, array, axis, starts, lengths)
    if ufunc in _SCATTERS:
        return _scatter_segments(ufunc, array, axis, starts, lengths)
    digits = np.frexp(lengths)[1]
    groups = [np.flatnonzero(digits == each) for each in np.unique(digits)]
    results = [_reduce_segments(ufunc, array, axis, starts[group], lengths[group]) for group in groups]
    return selection.take(joining.concatenate(results, axis), np.argsort(np.concatenate(groups)), axis)


def _pad_segments(ufunc: np.ufunc, array: Array, axis: int, starts: Any, lengths: Any) -> Array:
    """Each becomes a row of the same length. An extreme is not changed if the row's last element is repeated."""
    width = int(lengths.max())
    if lengths[-1] == width and np.all(np.diff(starts) == width):  # They are such rows already.
        part = moved(array, axis, -1)[..., starts[0] : starts[-1] + width]
        return moved(reductions.reduce(ufunc, reshape(part, (*part.shape[:-1], starts.size, width)), -1), -1, axis)
    steps, last = iota(width, array), as_array(lengths[:, None] - 1, array)
    rows = selection.take(moved(array, axis, -1), apply(np.minimum, steps, last) + as_array(starts[:, None], array), -1)
    if ufunc.identity is not None:
        rows = choose(steps <= last, rows, -0.0 if ufunc is np.add else 1.0)
    return moved(reductions.reduce(ufunc, rows, -1), -1, axis)


def _walk_segments(ufunc: np.ufunc, array: Array, axis: int, starts: Any, lengths: Any) -> Array:
    total = selection.take(array, starts, axis)
    for step in range(1, lengths.max()):
        goes_on = as_array((step < lengths).reshape(-1, *[1] * (array.ndim - axis - 1)), array)
        following = selection.take(array, np.minimum(starts + step, array.shape[axis] - 1), axis)
        total = choose(goes_on, apply(ufunc, total, following), total)
    return total


def _scatter_segments(ufunc: np.ufunc, array: Array, axis: int, starts: Any, lengths: Any) -> Array:
    segments = np.repeat(np.arange(starts.size), lengths)
    if np.all(starts[1:] > starts[:-1]):
        values = along(array, axis, slice(starts[0], None))
    else:
        values = selection.take(array, np.arange(segments.size) + (starts + lengths - lengths.cumsum())[segments], axis)
    firsts = selection.take(array, starts, axis)
    if ufunc is np.add:
        firsts = creation.filled(firsts.shape, -0.0, array.dtype, array)
    return astype(_SCATTERS[ufunc](firsts, as_array(segments, array), values, axis=axis), array.dtype)


@implements("outer")
def outer(ufunc: np.ufunc, a: Array, b: Any, /, **options: Any) -> Any:
    b = as_array(b, a)
    return ufuncs.call(ufunc, (a[(..., *[None] * b.ndim)], b), a, **options)


@implements("at")
def at(ufunc: np.ufunc, a: Array, indices: Any, b: Any = None, /) -> None:
    if (b is None) != (ufunc.nin == 1):
        raise ValueError(f"{ufunc.__name__}.at needs a second operand only if the ufunc takes two")
    others = [] if b is None else [as_array(b, a)]
    loop = ufunc.resolve_dtypes((a.dtype, *(each.dtype for each in others), None))
    # Rounding or wrapping the values first gives what doing so after each step would, or all but the last bit.
    commutes = is_float(a.dtype) or (loop[-1].kind in "iu" and (loop[-1] == a.dtype or ufunc in (np.add, np.subtract)))
    # NumPy rounds a 16-bit sum after each step, so that it can stop growing. A scatter would round only the total.
    is_narrow_sum = is_float(a.dtype) and a.dtype.itemsize == 2 and ufunc in (np.add, np.subtract)
    if commutes and not is_narrow_sum and a.dtype != bool and (ufunc in _SCATTERS or ufunc is np.subtract):
        values = astype(others[0], a.dtype)
        indexing.accumulate_at(
            a, indices, -values if ufunc is np.subtract else values, _SCATTERS.get(ufunc, ops.scatter_add)
        )
    elif not any(map(is_float, loop)):
        in_numpy(ufunc.at, a, indices, *others)
    else:
        _at_in_rounds(ufunc, a, indices, others)


def _at_in_rounds(ufunc: np.ufunc, a: Array, indices: Any, others: list[Array]) -> None:
    """Each round takes the first remaining use of every element."""
    picked = reshape(iota(a.size, a), a.shape)[indices]
    others = [reshape(broadcast_to(each, picked.shape), -1) for each in others]
    places, result = picked._peek().flatten(), reshape(copy(a, "C"), -1)
    order = np.argsort(places, kind="stable")
    ranks = np.arange(places.size) - np.searchsorted(places[order], places[order])
    for uses in np.split(order[np.argsort(ranks, kind="stable")], np.bincount(ranks).cumsum()[:-1]):
        result[places[uses]] = apply(ufunc, result[places[uses]], *(each[uses] for each in others))
    a._assign(reshape(result, a.shape))
