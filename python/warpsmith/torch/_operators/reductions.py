"""Reductions. Ours keep their axes, and the caller reshapes the result if PyTorch's do not."""

from collections.abc import Sequence
from typing import Any

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers


def axes_of(x: Expr, dim: Sequence[int] | int | None) -> Any:
    """To PyTorch, no axes means all of them, and a tensor that has none still has an axis 0."""
    return None if dim is None or dim == [] or not x.shape else dim


@lowers(aten.sum.default, aten.mean.default)
def _over_all(call: Call, x: Expr, *_: Any) -> Expr:
    return _over_axes(call, x, None)


@lowers(aten.sum.dim_IntList, aten.mean.dim)
def _over_axes(call: Call, x: Expr, dim: Any, *_: Any) -> Expr:
    reduce = expr.sum if call.operator.overloadpacket is aten.sum else expr.mean
    return reduce(call.cast(x, call.dtype), axis=axes_of(x, dim))
