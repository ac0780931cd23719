"""Reads and writes at positions that a tensor gives.

Where ids repeat, the writes happen in the order of the ids, so the last wins and sums have one order.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, moves_data, rewrites_as
from .._types import FLOATS, Tensor
from .common import (
    axis_of,
    broadcast,
    doubling_scan,
    filled,
    flattened,
    iota,
    is_traced,
    never_negative,
    require,
    require_one_type,
    scalar,
    shifted,
    widened,
    with_an_axis,
)

moves_data(aten.index.Tensor, aten.index_select, aten.gather)


def _require_ids(ids: Expr) -> Expr:
    require(ids.dtype in ("i32", "i64"), f"Expected dtype int32 or int64 for index, but got {ids.dtype}")
    return ids


def _list_of_ids(ids: Expr) -> Expr:
    require(len(ids.shape) <= 1, "Index is supposed to be a vector", IndexError)
    return with_an_axis(_require_ids(ids))


def _corner(call: Call, x: Expr, ids: Expr, whole_axis: int | None = None) -> Expr:
    """The part of `x` that has the shape of the ids, but for one axis. PyTorch cuts where NumPy would broadcast."""
    wanted, found = call.shape_of(ids), call.shape_of(x)
    require(len(wanted) == len(found), "Index tensor must have the same number of dimensions as the other tensors")
    cuts = [found[axis] if axis == whole_axis else length for axis, length in enumerate(wanted)]
    require(all(map(operator.le, cuts, found)), f"Expected index {ids.shape} to be no larger than {x.shape}")
    return x if tuple(cuts) == found else x[tuple(slice(0, cut) for cut in cuts)]


# Reads.


@lowers(aten.index_select)
def _index_select(call: Call, x: Expr, dim: int, ids: Expr) -> Expr:
    return expr.take(with_an_axis(x), never_negative(_list_of_ids(ids)), axis=axis_of(x, dim))


@lowers(aten.gather)
def _gather(call: Call, x: Expr, dim: int, ids: Expr, *_: Any) -> Expr:
    x, axis, ids = with_an_axis(x), axis_of(x, dim), with_an_axis(_require_ids(ids))
    return expr.take_along_axis(_corner(call, x, ids, axis), never_negative(ids), axis=axis)


lowers(aten.take)(lambda call, x, ids: expr.take(flattened(call, x), _require_ids(ids)))


def _span(indices: Sequence[object]) -> range:
    """The axes that subscripts join into one. Ids that are not neighbours put their axes first, so those start at 0."""
    axes = [axis for axis, ids in enumerate(indices) if ids is not None]
    require(axes, "at least one index must be provided", IndexError)
    return range(axes[0] if axes[-1] - axes[0] < len(axes) else 0, axes[-1] + 1)


def _joined(call: Call, x: Expr, indices: Sequence[Expr | None]) -> tuple[Expr, Expr, int]:
    """Ids for several axes, as a view of `x`, ids for one axis of it, and that axis."""
    require(len(indices) <= len(x.shape), f"too many indices for tensor of dimension {len(x.shape)}", IndexError)
    span, shape = _span(indices), call.shape_of(x)
    given = {axis: _require_ids(ids) for axis, ids in enumerate(indices) if ids is not None}
    if len(span) == 1:
        return x, given[span.start], span.start
    whole = [axis for axis in span if axis not in given]
    joined: Any = 0
    for axis in span:
        if axis in whole:
            places = iota(call, shape[axis], len(whole) - 1 - whole.index(axis))
        else:
            # Taking from the positions themselves counts a negative id from the end, and refuses one out of range.
            places = expr.take(iota(call, shape[axis]), given[axis])
            places = expr.reshape(places, (*call.shape_of(places), *[1] * len(whole)))
        joined = joined * shape[axis] + places
    return expr.reshape(x, (*shape[: span.start], call.count(x, span), *shape[span.stop :])), joined, span.start


def _is_mask(ids: Tensor | None) -> bool:
    return ids is not None and ids.dtype in (torch.bool, torch.uint8)


def _has_no_mask(x: Tensor, indices: Sequence[Tensor | None], *_: Any) -> bool:
    return not any(map(_is_mask, indices))


@lowers(aten.index.Tensor, aten._unsafe_index, when=_has_no_mask)
def _index(call: Call, x: Expr, indices: Sequence[Expr | None]) -> Expr:
    view, ids, axis = _joined(call, x, indices)
    return expr.take(view, ids, axis=axis)


# Writes.


def _scatter_product(call: Call, x: Expr, ids: Expr, values: Expr, axis: int) -> Expr:
    """A sort brings the factors of each place together. The last of their running products then wins a scatter."""
    if len(ids.shape) < len(x.shape):
        ids = expr.reshape(ids, [call.count(ids) if each == axis else 1 for each in range(len(x.shape))])
    ids = expr.broadcast_to(ids, call.shape_of(values))
    ids, values = expr.sort(ids, axis=axis), expr.take_along_axis(values, expr.argsort(ids, axis=axis), axis=axis)

    def combine(products: Expr, step: int) -> Expr:
        earlier = shifted(call, products, axis, step, 1)
        return expr.where(shifted(call, ids, axis, step, 0) == ids, earlier * products, products)

    products = doubling_scan(call, values, axis, combine)
    return expr.scatter(x, ids, expr.take_along_axis(x, ids, axis=axis) * products, axis=axis)


def _write(call: Call, x: Expr, ids: Expr, values: Expr, axis: int, how: str | None, includes_x: bool = True) -> Expr:
    """The ids are as `expr.scatter` takes them. `how` combines the values of a place, or with None the last wins."""
    if not call.count(ids) or not call.count(values):
        return x
    if how is None:
        return expr.scatter(x, ids, values, axis=axis)
    if x.dtype == "bool":
        how = {"sum": "amax", "mean": "amax", "prod": "amin"}.get(how, how)
    if x.dtype == "bool" or how in ("prod", "mean"):
        x, values = widened(call, x), widened(call, values)
    if not includes_x:
        # An extreme can start from any one of its values.
        x = expr.scatter(x, ids, {"sum": 0, "mean": 0, "prod": 1}.get(how, values), axis=axis)
    if how == "prod":
        return _scatter_product(call, x, ids, values, axis)
    if how != "mean":
        return {"sum": expr.scatter_add, "amax": expr.scatter_max, "amin": expr.scatter_min}[how](
            x, ids, values, axis=axis
        )
    total = expr.scatter_add(x, ids, values, axis=axis)
    count = expr.maximum(expr.scatter_add(filled(call, call.shape_of(x), int(includes_x), "i64"), ids, 1, axis=axis), 1)
    return total / call.cast(count, x.dtype) if x.dtype in FLOATS else expr.i64(total) // count


def _reduction_named(name: str, known: Sequence[str]) -> str:
    require(name in known, f"reduce argument must be one of {', '.join(known)}, but got {name}")
    return {"add": "sum", "multiply": "prod"}.get(name, name)


def _scatter(call: Call, x: Expr, dim: int, ids: Expr, values: Any, how: str | None, includes_x: bool = True) -> Expr:
    x, axis, ids = with_an_axis(x), axis_of(x, dim), with_an_axis(ids)
    if not call.count(ids):
        return x
    if isinstance(call.examples[3], torch.Tensor):
        require_one_type(call, x, values)
        values = _corner(call, with_an_axis(values), ids)
    else:
        values = expr.broadcast_to(scalar(call, values, x.dtype), call.shape_of(ids))
    part = _corner(call, x, ids, axis)
    written = call.cast(_write(call, part, never_negative(_require_ids(ids)), values, axis, how, includes_x), x.dtype)
    return written if part is x else call.graph.update(part, written)


@lowers(aten.scatter)
def _scatter_or_combine(call: Call, x: Expr, dim: int, ids: Expr, values: Any, how: str | None = None) -> Expr:
    return _scatter(call, x, dim, ids, values, None if how is None else _reduction_named(how, ("add", "multiply")))


lowers(aten.scatter_add)(lambda call, x, dim, ids, values: _scatter(call, x, dim, ids, values, "sum"))


@lowers(aten.scatter_reduce)
def _scatter_reduce(call: Call, x: Expr, dim: int, ids: Expr, values: Expr, how: str, includes_x: bool) -> Expr:
    how = _reduction_named(how, ("sum", "prod", "mean", "amax", "amin"))
    return _scatter(call, x, dim, ids, values, how, includes_x)


def _slices(call: Call, x: Expr, dim: int, ids: Expr, values: Expr) -> tuple[Expr, Expr, Expr, int]:
    """The operands of `_write`, for an operator that takes one whole slice of `values` for each id."""
    require_one_type(call, x, values)
    x, axis, ids, values = with_an_axis(x), axis_of(x, dim), _list_of_ids(ids), with_an_axis(values)
    wanted = tuple(call.count(ids) if each == axis else length for each, length in enumerate(call.shape_of(x)))
    require(call.shape_of(values) == wanted, f"source has shape {values.shape}, which does not suit self and index")
    return x, never_negative(ids), values, axis


lowers(aten.index_copy)(lambda call, *operands: _write(call, *_slices(call, *operands), None))


@lowers(aten.index_add)
def _index_add(call: Call, x: Expr, dim: int, ids: Expr, values: Expr, alpha: Any) -> Expr:
    x, ids, values, axis = _slices(call, x, dim, ids, values)
    if alpha != 1:
        values = call.cast(widened(call, values) * widened(call, alpha, x.dtype), x.dtype)
    return _write(call, x, ids, values, axis, "sum")


@lowers(aten.index_reduce)
def _index_reduce(call: Call, x: Expr, dim: int, ids: Expr, values: Expr, how: str, includes_x: bool) -> Expr:
    how = _reduction_named(how, ("prod", "mean", "amax", "amin"))
    return _write(call, *_slices(call, x, dim, ids, values), how, includes_x)


@lowers(aten.index_fill)
def _index_fill(call: Call, x: Expr, dim: int, ids: Expr, value: Any) -> Expr:
    return _write(call, with_an_axis(x), _list_of_ids(ids), scalar(call, value, x.dtype), axis_of(x, dim), None)


@lowers(aten.put)
def _put(call: Call, x: Expr, ids: Expr, values: Expr, accumulates: bool) -> Expr:
    require_one_type(call, x, values)
    require(call.count(ids) == call.count(values), "put_(): source and index differ in number of elements", IndexError)
    x, ids, values = (flattened(call, each) for each in (x, _require_ids(ids), values))
    return _write(call, x, ids, values, 0, "sum" if accumulates else None)


@lowers(aten.index_put, aten._unsafe_index_put, aten._index_put_impl, when=_has_no_mask)
def _index_put(call: Call, x: Expr, indices: Sequence[Expr | None], values: Expr, accumulates: bool, *_: Any) -> Expr:
    require_one_type(call, x, values)
    view, ids, axis = _joined(call, x, indices)
    before, after = call.shape_of(view)[:axis], call.shape_of(view)[axis + 1 :]
    values = broadcast(call, values, (*before, *call.shape_of(ids), *after))
    values = expr.reshape(values, (*before, call.count(ids), *after))
    return _write(call, view, flattened(call, ids), values, axis, "sum" if accumulates else None)


@rewrites_as(aten.index_put_.default)
def _put_in_place(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Tensor:
    """A program copies a tensor to scatter into a reshape of it, so PyTorch makes that view, as for a cache of keys."""
    view, span = x, _span(indices)
    if len(span) > 1 and span.stop < x.dim() and x.numel() and x.is_contiguous() and _has_no_mask(x, indices):
        view = x.flatten(span.start, span.stop - 1)
        places = torch.arange(view.shape[span.start], device=x.device).view(x.shape[span.start : span.stop])
        indices = [*[None] * span.start, aten.index(places, indices[span.start : span.stop])]
    aten._index_put_impl_(view, indices, values, accumulate)
    return x


# Masks.


@rewrites_as(
    aten.index_put, aten._unsafe_index_put, aten._index_put_impl, when=lambda x, ids, *_, **__: not _has_no_mask(x, ids)
)
def _put_under_masks(
    x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False, unsafe: bool = False
) -> Any:
    """One value under one mask is a choice for each element. Otherwise each mask gives way to the ids that it holds."""
    ids: list[Tensor | None] = []
    is_choice = sum(each is not None for each in indices) == 1 and values.numel() == 1 and values.dtype == x.dtype
    if not is_choice and is_traced(x, indices, values):
        return NotImplemented
    for each in indices:
        if each is None or not _is_mask(each):
            ids.append(each)
            continue
        fits = each.shape == x.shape[len(ids) : len(ids) + each.dim()]
        require(fits, f"The shape of the mask {list(each.shape)} does not match that of the tensor", IndexError)
        if is_choice:
            mask = each.to(x.device, torch.bool)[(..., *[None] * (x.dim() - len(ids) - each.dim()))]
            value = values.reshape(()).to(x.device)
            return aten.copy(x, torch.where(mask, x + value if accumulate else value, x))
        ids += each.nonzero().unbind(1)
    return aten.index_put(x, ids, values, accumulate)


@lowers(aten.masked_fill)
def _masked_fill(call: Call, x: Expr, mask: Expr, value: Any) -> Expr:
    return expr.where(mask, scalar(call, value, x.dtype), x)


@lowers(aten.masked_scatter)
def _masked_scatter(call: Call, x: Expr, mask: Expr, source: Expr) -> Expr:
    """A source that is too short is an id out of range."""
    require_one_type(call, x, source)
    mask = flattened(call, expr.broadcast_to(mask, call.shape))
    if call.count(source):
        source, ids = flattened(call, source), expr.where(mask, expr.cumulative_sum(mask) - 1, 0)
    else:
        source, ids = filled(call, (1,), 0, x.dtype), expr.i64(mask)
    return expr.where(mask, expr.take(source, ids), flattened(call, expr.broadcast_to(x, call.shape)))


@lowers(aten.masked_scatter_backward)
def _masked_scatter_backward(call: Call, dy: Expr, mask: Expr, shape: Sequence[Any]) -> Any:
    return expr.compress(dy, mask, math.prod(shape), axis=None) if call.count(dy) else 0
