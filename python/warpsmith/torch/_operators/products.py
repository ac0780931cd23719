"""Matrix products."""

from typing import Any

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers


@lowers(aten.mm.default, aten.bmm.default, aten.mv, aten.dot)
def _product(call: Call, a: Expr, b: Expr) -> Expr:
    return expr.matmul(a, b)


@lowers(aten.addmm.default, aten.baddbmm.default, aten.addmv)
def _product_and_sum(call: Call, addend: Expr, a: Expr, b: Expr, beta: Any, alpha: Any) -> Expr:
    product = expr.matmul(a, b) if alpha == 1 else expr.matmul(a, b) * alpha
    # A NaN in the addend is ignored with it.
    return product if beta == 0 else product + (addend if beta == 1 else addend * beta)
