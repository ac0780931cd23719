"""What the layers' rows share."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch._prims_common import suggest_memory_format

from .... import expr
from ...._core import Expr
from ....expr import Storage
from ..._builder import Call
from ..._types import FLOATS, Tensor
from ..common import filled, require


def require_floats(call: Call, *values: Expr | None) -> None:
    """They must all have one type."""
    kinds = sorted({str(value.dtype) for value in values if value is not None})
    name = call.operator.overloadpacket.__name__
    require(len(kinds) == 1 and kinds[0] in FLOATS, f"{name} takes floats of one type, not {' and '.join(kinds)}")


def takes_floats(x: Tensor, *_: Any) -> bool:
    """A `when` that leaves integers to PyTorch."""
    return bool(x.is_floating_point())


def computed_in(x: Expr) -> Storage:
    return "f64" if x.dtype == "f64" else "f32"


def for_each_axis(option: Sequence[Any], count: int) -> tuple[int, ...]:
    """One number stands for every axis. The numbers are compiled in."""
    require(len(option) in (1, count), f"expected one number or {count}, but got {len(option)}")
    return tuple(map(int, option)) * (count // len(option))


def lifted(call: Call, values: Expr, after: int) -> Expr:
    """The values, shaped to broadcast with a tensor that has `after` more axes after theirs."""
    return expr.reshape(values, (*call.shape_of(values), *[1] * after))


def total(x: Expr, axes: Iterable[int]) -> Expr:
    axes = tuple(axes)
    return expr.sum(x, axis=axes) if axes else x


def take_backward(call: Call, dy: Expr, ids: Expr, axis: int, length: Any) -> Expr:
    """The gradient of `take` with ids of one axis, for a tensor that had this length there."""
    shape = list(call.shape_of(dy))
    shape[axis] = length
    return expr.scatter_add(filled(call, shape, 0, computed_in(dy)), ids, dy, axis=axis)


def laid_out_as(x: Tensor, shape: Sequence[Any]) -> Tensor:
    """An empty result that is channels-last if `x` is."""
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=suggest_memory_format(x))
