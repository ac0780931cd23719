"""Padding. ATen lists the widths from the last axis back, and a negative one crops."""

from collections.abc import Iterator, Sequence
from typing import Any

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers, rewrites_as
from ..common import along, iota, require
from .common import take_backward


def _padded_axes(call: Call, x: Expr, widths: Sequence[Any]) -> Iterator[tuple[int, Any, Any, Any]]:
    """Each axis that changes, with its length and the widths before and after it."""
    for index, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True)):
        if before or after:
            yield -1 - index, call.shape_of(x)[-1 - index], before, after


@lowers(aten.constant_pad_nd)
def _constant_pad(call: Call, x: Expr, widths: list[Any], value: Any) -> Expr:
    added = [(0, 0)] * len(x.shape)
    for axis, length, before, after in _padded_axes(call, x, widths):
        if before < 0 or after < 0:
            x = along(x, axis, slice(max(-before, 0), length + min(after, 0)))
        added[axis] = (max(before, 0), max(after, 0))
    return expr.pad(x, tuple(added), value=call.cast(value, call.dtype)) if x.shape else x


def _sources(call: Call, length: Any, before: Any, after: Any) -> Expr:
    """Where in the axis each element of the padded one comes from."""
    ids = iota(call, before + length + after) - before
    if "replication" in call.operator.__name__:
        return expr.clip(ids, 0, length - 1)
    require(before < length and after < length, "Padding size should be less than the corresponding input dimension")
    return expr.subtract(length - 1, expr.abs(expr.abs(ids) - (length - 1)))


_PADS = [f"{kind}_pad{rank}d" for kind in ("reflection", "replication") for rank in (1, 2, 3)]


@lowers(*(getattr(aten, name) for name in _PADS))
def _pad_from_edges(call: Call, x: Expr, widths: list[Any]) -> Expr:
    for axis, *sizes in _padded_axes(call, x, widths):
        x = expr.take(x, _sources(call, *sizes), axis=axis)
    return x


@lowers(*(getattr(aten, f"{name}_backward") for name in _PADS))
def _pad_from_edges_backward(call: Call, dy: Expr, x: Expr, widths: list[Any]) -> Expr:
    for axis, *sizes in _padded_axes(call, x, widths):
        dy = take_backward(call, dy, _sources(call, *sizes), axis, sizes[0])
    return dy


rewrites_as(aten.native_channel_shuffle)(aten.channel_shuffle)
