"""Operators on each element, with PyTorch's promotion."""

from collections.abc import Callable
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from ... import expr
from ..._core import Expr
from ...expr import Storage
from .._builder import Call
from .._table import Function, aten, lowers
from .._types import HALVES, STORAGES


def promoted(*examples: Any) -> Storage:
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.NO_OPMATH
    return STORAGES[elementwise_dtypes(*examples, type_promotion_kind=kind)[1]]


def operand(call: Call, value: Any, example: Any, storage: Storage) -> Expr:
    """In the type that the arithmetic is done in. A scalar skips the rounding to 16 bits, as it does in PyTorch."""
    if storage in HALVES and not (isinstance(example, torch.Tensor) and example.dim() > 0):
        storage = "f32"
    value = call.cast(value, storage)
    return call.cast(value, "u8") if storage == "bool" else value


def elementwise(*operators: Any, compares: bool = False) -> Callable[[Function], Function]:
    """The formula takes each tensor or scalar in the result's type, or in their common type if it `compares`."""

    def enter(formula: Function) -> Function:
        @lowers(*operators, takes_numbers=True)
        def lower(call: Call, *arguments: Any) -> Any:
            storage = promoted(*call.examples) if compares else call.dtype
            pairs = zip(arguments, call.examples, strict=True)
            return formula(*(x if x is None or isinstance(x, str) else operand(call, x, y, storage) for x, y in pairs))

        return formula

    return enter


for _name in (
    "abs",
    "ceil",
    "cos",
    "erf",
    "exp",
    "floor",
    "log",
    "reciprocal",
    "rsqrt",
    "sigmoid",
    "sin",
    "sqrt",
    "tanh",
):
    elementwise(getattr(aten, _name).default)(getattr(expr, _name))
for _operator, _function in [
    (aten.eq, expr.equal),
    (aten.ne, expr.not_equal),
    (aten.lt, expr.less),
    (aten.le, expr.less_equal),
    (aten.gt, expr.greater),
    (aten.ge, expr.greater_equal),
]:
    elementwise(_operator, compares=True)(_function)
elementwise(aten.neg)(expr.negative)
elementwise(aten.relu)(expr.relu)
elementwise(aten.mul)(expr.multiply)
elementwise(aten.div.Tensor, aten.div.Scalar)(expr.divide)
elementwise(aten.add)(lambda a, b, alpha: a + b * alpha)
elementwise(aten.sub)(lambda a, b, alpha: a - b * alpha)


@lowers(aten.where.self)
def _where(call: Call, condition: Expr, a: Expr, b: Expr) -> Expr:
    return expr.where(call.cast(condition, "bool"), call.cast(a, call.dtype), call.cast(b, call.dtype))
