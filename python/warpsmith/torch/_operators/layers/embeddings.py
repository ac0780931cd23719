"""Embeddings, alone and in bags."""

import math
from typing import Any

import torch

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers, rewrites_as
from ..._types import Tensor
from ..common import filled, flattened, iota, require, vector_norm
from .common import computed_in, require_floats, take_backward

_SUM, _MEAN, _MAX = range(3)
_ROWS_PER_ID = 8  # From here on, the gradient of a table is mostly zeros.


def _rows(call: Call, table: Expr, ids: Expr) -> Expr:
    require(ids.dtype in ("i32", "i64"), f"Expected indices of type Long or Int, but got {ids.dtype}")
    return expr.gather(table, ids)


lowers(aten.embedding)(lambda call, table, ids, *_: _rows(call, table, ids))


def _counts(call: Call, ids: Expr, length: Any, amounts: Any = 1) -> Expr:
    return expr.scatter_add(filled(call, (length,), 0, "i64"), ids, amounts)


@lowers(aten.embedding_dense_backward)
def _embedding_backward(call: Call, dy: Expr, ids: Expr, rows: Any, padding: Any, by_frequency: bool) -> Expr:
    ids = flattened(call, ids)
    dy = expr.reshape(dy, (*call.shape_of(ids), call.shape_of(dy)[-1]))
    if by_frequency:
        dy = dy / call.cast(expr.take(_counts(call, ids, rows), ids), computed_in(dy))[:, None]
    dy = dy if padding < 0 else expr.where(ids[:, None] == padding, 0, dy)
    count = call.count(ids)
    if not 0 < count * _ROWS_PER_ID <= rows:
        return take_backward(call, dy, ids, 0, rows)
    # The rows that are used are summed in a small table, which ends with a row of zeros for all the others. The
    # gradient is then a lookup, so it fuses with what is added to it, such as the gradient of a tied output layer.
    slots = expr.scatter(filled(call, (rows,), count, "i64"), ids, iota(call, count))
    return expr.take(take_backward(call, dy, expr.take(slots, ids), 0, count + 1), slots)


@lowers(aten.embedding_renorm, meta=lambda _, table, *__: torch.empty_like(table))
def _renorm(call: Call, table: Expr, ids: Expr, most: float, power: float) -> Expr:
    ids = flattened(call, ids)
    rows = expr.take(table, ids)
    norms = call.cast(vector_norm(rows, power), computed_in(rows))
    return expr.scatter(table, ids, expr.where(norms > most, rows * (most / (norms + 1e-7)), rows))


class _Bags:
    """What the forward pass saves of this differs by device, so the backward pass works it out again."""

    def __init__(self, call: Call, ids: Expr, offsets: Expr, count: Any, padding: Any) -> None:
        owners = expr.searchsorted(offsets, iota(call, call.count(ids)), right=True) - 1
        self.is_member = (owners < count) & (ids != padding)
        self.owners = expr.minimum(owners, count - 1)
        self.sizes = _counts(call, self.owners, count, expr.i64(self.is_member))

    def of_members(self, values: Any, otherwise: Any) -> Expr:
        return expr.where(self.is_member[:, None], values, otherwise)

    def averaged(self, call: Call, sums: Expr) -> Expr:
        return sums / call.cast(expr.maximum(self.sizes, 1), computed_in(sums))[:, None]


@rewrites_as(aten._embedding_bag, aten._embedding_bag_forward_only)
def _check_offsets(table: Tensor, ids: Tensor, offsets: Tensor, *_: Any, **__: Any) -> Any:
    require(table.dim() == 2 and ids.dim() == offsets.dim() == 1, "embedding_bag takes a matrix and two vectors")
    if offsets.numel():
        is_valid = (offsets[0] == 0) & (offsets[-1] <= ids.numel()) & (offsets[:-1] <= offsets[1:]).all()
        aten._assert_async.msg(is_valid, "offsets must start at 0, and rise to at most the number of indices")
    return NotImplemented


@lowers(aten._embedding_bag, aten._embedding_bag_forward_only)
def _embedding_bag(call: Call, table: Expr, ids: Expr, offsets: Expr, *options: Any) -> Any:
    _, mode, _, weights, _, padding = options
    require_floats(call, table, weights)
    count = call.shape[0]
    if not count or not call.count(ids):
        return 0, 0, 0, 0
    bags, rows = _Bags(call, ids, offsets, count, padding), _rows(call, table, ids)
    sizes = expr.pad(bags.sizes, ((0, call.shape_of(call.result[2])[0] - count),))
    if mode != _MAX:
        rows = rows if weights is None else rows * weights[:, None]
        sums = take_backward(call, bags.of_members(rows, 0), bags.owners, 0, count)
        return bags.averaged(call, sums) if mode == _MEAN else sums, bags.owners, sizes, 0
    least = filled(call, call.shape, -math.inf, computed_in(table))
    maxima = expr.scatter_max(least, bags.owners, bags.of_members(rows, -math.inf))
    last = call.count(ids) - 1
    places = expr.where(rows == expr.take(maxima, bags.owners), iota(call, last + 1)[:, None], last)
    firsts = expr.scatter_min(filled(call, call.shape, last, "i64"), bags.owners, bags.of_members(places, last))
    is_empty = bags.sizes[:, None] == 0
    return expr.where(is_empty, 0, maxima), bags.owners, sizes, expr.where(is_empty, 0, expr.take(ids, firsts))


def _table_meta(device: Any, dy: Tensor, *arguments: Any) -> Tensor:
    return dy.new_empty(arguments[5], dy.shape[1])


@lowers(aten._embedding_bag_backward, when=lambda *arguments: not arguments[9], meta=_table_meta)
def _embedding_bag_backward(call: Call, dy: Expr, ids: Expr, offsets: Expr, *arguments: Any) -> Any:
    _, _, winners, rows, by_frequency, mode, _, weights, padding = arguments
    if not call.count(dy) or not call.count(ids):
        return 0
    bags = _Bags(call, ids, offsets, call.shape_of(dy)[0], padding)
    if mode == _MAX:
        dy = expr.where(bags.sizes[:, None] == 0, 0, dy)
        return expr.scatter_add(filled(call, call.shape, 0, computed_in(dy)), winners, dy)
    shares = expr.take(bags.averaged(call, dy) if mode == _MEAN else dy, bags.owners)
    shares = bags.of_members(shares if weights is None else shares * weights[:, None], 0)
    return _embedding_backward(call, shares, ids, rows, -1, by_frequency)


@lowers(aten._embedding_bag_per_sample_weights_backward)
def _bag_weights_backward(call: Call, dy: Expr, table: Expr, ids: Expr, offsets: Expr, *options: Any) -> Any:
    if not call.count(dy):
        return 0
    bags = _Bags(call, ids, offsets, call.shape_of(dy)[0], options[-1])
    return bags.of_members(expr.sum(expr.take(dy, bags.owners) * _rows(call, table, ids)), 0)
