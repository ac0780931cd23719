"""Reductions and running sums. Ours keep their axes, and the caller reshapes the result if PyTorch's do not."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, rewrites_as
from .._types import FLOATS, Tensor
from .common import axes_of, axis_of, doubling_scan, positions, require, shifted, vector_norm, widened, with_an_axis


def _reduction(operator: Any, reduce: Callable[..., Any], converts: bool = False) -> None:
    """One that `converts` takes its operand to the result's type first."""

    @lowers(operator)
    def lower(call: Call, x: Expr, *arguments: Any) -> Any:
        names = [each.name for each in call.operator._schema.arguments]
        dim = arguments[0] if names[1:2] == ["dim"] else None
        return reduce(call.cast(x, call.dtype) if converts else x, axis=axes_of(x, dim))


def _without_nans(x: Expr) -> Expr:
    return expr.where(expr.isnan(x), 0, x) if x.dtype in FLOATS else x


_reduction(aten.sum, expr.sum, converts=True)
_reduction(aten.prod, expr.prod, converts=True)
_reduction(aten.amax, expr.max)
_reduction(aten.amin, expr.min)
_reduction(aten.max.default, expr.max)
_reduction(aten.min.default, expr.min)
_reduction(aten.argmax, expr.argmax)
_reduction(aten.argmin, expr.argmin)
_reduction(aten.max.dim, lambda x, axis: (expr.max(x, axis=axis), expr.argmax(x, axis=axis)))
_reduction(aten.min.dim, lambda x, axis: (expr.min(x, axis=axis), expr.argmin(x, axis=axis)))
_reduction(aten.aminmax, lambda x, axis: (expr.min(x, axis=axis), expr.max(x, axis=axis)))
_reduction(aten.count_nonzero, expr.count_nonzero)
_reduction(aten._is_all_true, expr.all)
_reduction(aten._is_any_true, expr.any)


@lowers(aten.mean)
def _mean(call: Call, x: Expr, *arguments: Any) -> Expr:
    axes = axes_of(x, arguments[0] if call.operator is aten.mean.dim else None)
    return expr.mean(widened(call, x, call.dtype), axis=axes)


@lowers(aten.nansum)
def _nansum(call: Call, x: Expr, dim: Any, *_: Any) -> Expr:
    return expr.sum(call.cast(_without_nans(x), call.dtype), axis=axes_of(x, dim))


@lowers(aten.any, aten.all)
def _any_or_all(call: Call, x: Expr, dim: Any = None, *_: Any) -> Expr:
    """To these two alone, an empty list of axes means none."""
    reduce = expr.any if call.operator.overloadpacket is aten.any else expr.all
    return reduce(x, axis=() if dim == [] else axes_of(x, dim))


@lowers(aten.var.correction, aten.std.correction, aten.var_mean.correction, aten.std_mean.correction)
def _spread(call: Call, x: Expr, dim: Any, correction: Any, *_: Any) -> Any:
    require(x.dtype in FLOATS, "std and var only support floating point and complex dtypes")
    name, axes = call.operator.overloadpacket.__name__, axes_of(x, dim)
    mean = expr.mean(x, axis=axes)
    freedom = call.cast(call.count(x, axes), "f64") - call.cast(1 if correction is None else correction, "f64")
    spread = expr.sum(expr.square(x - mean), axis=axes) / call.cast(expr.maximum(freedom, 0), mean.dtype)
    spread = expr.sqrt(spread) if name.startswith("std") else spread
    return (spread, mean) if name.endswith("mean") else spread


@lowers(aten.logsumexp)
def _logsumexp(call: Call, x: Expr, dim: Any, *_: Any) -> Any:
    return expr.logsumexp(widened(call, x, call.dtype), axis=axes_of(x, dim)) if call.count(x) else -math.inf


@lowers(aten.linalg_vector_norm, aten.norm)
def _norm(call: Call, x: Expr, order: Any, dim: Any = None, *_: Any) -> Any:
    order, axes = 2 if order is None else order, axes_of(x, None if isinstance(dim, torch.dtype) else dim)
    if not call.count(x):
        return math.inf if order < 0 else 0
    return vector_norm(widened(call, call.cast(x, call.dtype)), order, axes)


@rewrites_as(aten.allclose)
def _allclose(a: Tensor, b: Tensor, *arguments: Any, **options: Any) -> Any:
    return torch.isclose(a, b, *arguments, **options).all().item()


@lowers(aten.cumsum, aten.cumprod)
def _running(call: Call, x: Expr, dim: int, *_: Any) -> Expr:
    scan = expr.cumulative_sum if call.operator.overloadpacket is aten.cumsum else expr.cumulative_prod
    return scan(with_an_axis(call.cast(x, call.dtype)), axis=axis_of(x, dim))


@lowers(aten.cummax, aten.cummin)
def _running_extreme(call: Call, x: Expr, dim: int) -> tuple[Expr, Expr]:
    """Of those that tie, the last gives its position."""
    x, axis = with_an_axis(widened(call, x)), axis_of(x, dim)
    best = (expr.cumulative_max if call.operator is aten.cummax.default else expr.cumulative_min)(x, axis=axis)
    return best, expr.cumulative_max(expr.where((x == best) | expr.isnan(x), positions(call, x, axis), 0), axis=axis)


@lowers(aten.logcumsumexp, aten._logcumsumexp)
def _logcumsumexp(call: Call, x: Expr, dim: int) -> Expr:
    axis = axis_of(x, dim)

    def combine(sums: Expr, step: int) -> Expr:
        return expr.logaddexp(shifted(call, sums, axis, step, -math.inf), sums)

    return doubling_scan(call, with_an_axis(widened(call, x)), axis, combine)
