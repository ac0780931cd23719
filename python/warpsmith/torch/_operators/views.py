"""Views, their copies and their gradients. PyTorch makes a view with no kernel, so only a compiled graph lowers one."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, moves_data
from .._types import DType, Tensor
from .common import along, axis_of, filled, iota, moved, padded, positions, require, with_an_axis


@lowers(aten.view.default, aten._unsafe_view, aten._reshape_alias, aten.squeeze, aten.unsqueeze)
@lowers(aten.view_copy.default, aten._reshape_copy, aten._reshape_alias_copy, aten.squeeze_copy, aten.unsqueeze_copy)
@lowers(aten.alias, aten.detach, aten.lift_fresh, aten.alias_copy, aten.detach_copy)
def _reshape(call: Call, x: Expr, *_: Any) -> Expr:
    return expr.reshape(x, call.shape)


@lowers(aten.expand, aten.expand_copy)
def _expand(call: Call, x: Expr, *_: Any) -> Expr:
    return expr.broadcast_to(x, call.shape)


@lowers(aten.permute, aten.permute_copy)
def _permute(call: Call, x: Expr, axes: list[int]) -> Expr:
    return expr.permute_dims(x, axes) if x.shape else x


@lowers(aten.transpose.int, aten.t, aten.transpose_copy, aten.t_copy)
def _transpose(call: Call, x: Expr, first: int = 0, second: int = -1) -> Expr:
    return expr.transpose(x, first, second) if x.shape else x


def _keeps_bits(x: Tensor, dtype: DType) -> bool:
    """A program would give a float's NaN its own bits, and does so to an f16 as it reads it."""
    is_plain = not dtype.is_floating_point and x.dtype != torch.float16 and torch.bool not in (x.dtype, dtype)
    return is_plain and x.dtype.itemsize == dtype.itemsize


lowers(aten.view.dtype, aten.view_copy.dtype, when=_keeps_bits)(lambda call, x, _: expr.bit_cast(x, call.dtype))
moves_data(aten.view_copy, aten.as_strided_copy, aten.as_strided_scatter)


# Parts of one axis.


def _from_start(index: Any, length: Any) -> Any:
    return max(index + length, 0) if index < 0 else index


def _part(x: Expr, axis: int, start: Any, count: Any, step: Any = 1) -> Expr:
    return along(x, axis, slice(start, start + (count - 1) * step + 1, step) if count else slice(0, 0))


@lowers(aten.slice.Tensor, aten.slice_copy)
def _slice(call: Call, x: Expr, axis: int, start: Any, end: Any, step: Any) -> Expr:
    return _part(x, axis, _from_start(start or 0, call.shape_of(x)[axis]), call.shape[axis], step)


lowers(aten.narrow_copy)(lambda call, x, axis, start, count: _slice(call, x, axis, start, None, 1))


@lowers(aten.select.int, aten.select_copy)
def _select(call: Call, x: Expr, axis: int, index: Any) -> Expr:
    return along(x, axis, _from_start(index, call.shape_of(x)[axis]))


@lowers(aten.split.Tensor, aten.split_with_sizes, aten.unsafe_split, aten.unsafe_split_with_sizes)
@lowers(aten.split_copy, aten.split_with_sizes_copy)
def _split(call: Call, x: Expr, _: Any, axis: int) -> list[Expr]:
    counts = [call.shape_of(piece)[axis] for piece in call.result]
    return [_part(x, axis, *place) for place in zip(itertools.accumulate(counts, initial=0), counts, strict=False)]


@lowers(aten.unbind.int, aten.unbind_copy)
def _unbind(call: Call, x: Expr, axis: int) -> list[Expr]:
    return [along(x, axis, index) for index in range(len(call.result))]


@lowers(aten.slice_scatter)
def _slice_scatter(call: Call, x: Expr, part: Expr, axis: int, start: Any, end: Any, step: Any) -> Expr:
    length = call.shape[axis]
    start = min(_from_start(start or 0, length), length)
    end = length if end is None else max(min(_from_start(end, length), length), start)
    return _replace(call, x, _part(x, axis, start, (end - start + step - 1) // step, step), part)


@lowers(aten.select_scatter)
def _select_scatter(call: Call, x: Expr, part: Expr, axis: int, index: Any) -> Expr:
    require(-call.shape[axis] <= index < call.shape[axis], f"select(): index {index} out of range", IndexError)
    return _replace(call, x, _select(call, x, axis, index), part)


def _replace(call: Call, x: Expr, old: Expr, new: Expr) -> Expr:
    require(call.shape_of(old) == call.shape_of(new), "expected src to have a size equal to the slice of self")
    return call.graph.update(old, call.cast(new, x.dtype)) if call.count(new) else x


@lowers(aten.slice_backward)
def _slice_backward(call: Call, dy: Expr, shape: Any, axis: int, start: Any, end: Any, step: Any) -> Expr:
    length, count = call.shape[axis], call.shape_of(dy)[axis]
    if step != 1 or not count:
        return _slice_scatter(call, filled(call, call.shape, 0, call.dtype), dy, axis, start, end, step)
    start = _from_start(start, length)
    return padded(dy, axis, start, length - start - count)


@lowers(aten.select_backward)
def _select_backward(call: Call, dy: Expr, shape: Any, axis: int, index: Any) -> Expr:
    return _slice_backward(call, expr.expand_dims(dy, axis), shape, axis, index, None, 1)


# Views whose axes are not those of the tensor.


def _with_last(x: Expr, *dims: int) -> list[int]:
    """The order of axes that has these at the end."""
    last = [axis_of(x, dim) for dim in dims]
    return [*(axis for axis in range(len(x.shape)) if axis not in last), *last]


@lowers(aten.diagonal.default, aten.diagonal_copy)
def _diagonal(call: Call, x: Expr, offset: int, first: int, second: int) -> Expr:
    matrices = expr.permute_dims(x, _with_last(x, first, second))
    *batch, rows, columns = call.shape_of(matrices)
    start = offset if offset >= 0 else -offset * columns
    places = start + iota(call, call.shape[-1]) * (columns + 1)
    return expr.take(expr.reshape(matrices, (*batch, rows * columns)), places, axis=-1)


@lowers(aten.diagonal_scatter)
def _diagonal_scatter(call: Call, x: Expr, part: Expr, offset: int, first: int, second: int) -> Expr:
    if offset < 0:
        offset, first, second = -offset, second, first
    order = _with_last(x, first, second)
    *batch, rows, columns = (call.shape[axis] for axis in order)
    count = max(min(rows, columns - offset), 0)
    require(call.shape_of(part) == (*batch, count), "expected src to have a size equal to the diagonal of self")
    if not count:
        return x
    column = expr.expand_dims(padded(call.cast(part, x.dtype), -1, 0, rows - count), -1)
    spread = expr.permute_dims(column, [order.index(axis) for axis in range(len(order))])
    return expr.where(positions(call, x, second) - positions(call, x, first) == offset, spread, x)


@lowers(aten.diag_embed)
def _diag_embed(call: Call, part: Expr, offset: int, first: int, second: int) -> Expr:
    return _diagonal_scatter(call, filled(call, call.shape, 0, call.dtype), part, offset, first, second)


lowers(aten.diagonal_backward)(lambda call, dy, shape, *place: _diag_embed(call, dy, *place))


@lowers(aten.unfold, aten.unfold_copy)
def _unfold(call: Call, x: Expr, axis: int, size: Any, step: Any) -> Expr:
    if not x.shape:
        return with_an_axis(x)
    axis = axis_of(x, axis)
    return moved(expr.take(x, iota(call, call.shape[axis], 1) * step + iota(call, size), axis=axis), axis + 1, -1)


def _memory_order(x: Tensor) -> list[int]:
    return sorted(range(x.dim()), key=x.stride, reverse=True)


def _stays_inside(x: Tensor, shape: Sequence[Any], strides: Sequence[Any], offset: Any) -> bool:
    """Whether `x` has every element that the view can reach. Any other view is made of the real memory."""
    numbers = (*x.shape, *x.stride(), x.storage_offset(), *shape, *strides, offset or 0)
    if not all(isinstance(each, int) for each in numbers) or x.storage_offset():
        return False
    last = (offset or 0) + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    order = _memory_order(x)
    is_dense = all(
        x.stride(axis) == math.prod(x.shape[each] for each in order[at + 1 :]) for at, axis in enumerate(order)
    )
    return bool(is_dense and last < x.numel())


@lowers(aten.as_strided, when=_stays_inside)
def _as_strided(call: Call, x: Expr, shape: Sequence[int], strides: Sequence[int], offset: int | None) -> Expr:
    memory = expr.reshape(_permute(call, x, _memory_order(call.examples[0])), (call.count(x),))
    terms = (iota(call, shape[axis], len(shape) - 1 - axis) * stride for axis, stride in enumerate(strides))
    return expr.take(memory, sum(terms, call.cast(offset or 0, "i64")))
