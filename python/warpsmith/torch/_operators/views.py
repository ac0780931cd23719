"""Views. Only a compiled graph lowers them, since PyTorch makes one with no kernel."""

from typing import Any

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers


@lowers(aten.view.default, aten._unsafe_view, aten.squeeze, aten.unsqueeze, aten.alias, aten.detach)
def _reshape(call: Call, x: Expr, *_: Any) -> Expr:
    return expr.reshape(x, call.shape)


@lowers(aten.expand)
def _expand(call: Call, x: Expr, *_: Any) -> Expr:
    return expr.broadcast_to(x, call.shape)


@lowers(aten.permute)
def _permute(call: Call, x: Expr, axes: list[int]) -> Expr:
    return expr.permute_dims(x, axes)


@lowers(aten.transpose.int, aten.t)
def _transpose(call: Call, x: Expr, first: int = 0, second: int = -1) -> Expr:
    return expr.transpose(x, first, second) if x.shape else x


@lowers(aten.slice.Tensor)
def _slice(call: Call, x: Expr, axis: int, start: Any, end: Any, step: Any) -> Expr:
    axis %= len(x.shape)
    start = start or 0
    if start < 0:
        start = max(start + call.shape_of(x)[axis], 0)
    return x[(*[slice(None)] * axis, slice(start, start + (call.shape[axis] - 1) * step + 1, step))]
