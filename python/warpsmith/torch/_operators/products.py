"""Matrix products."""

import itertools
from typing import Any

import torch

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, replaces, rewrites_as
from .._types import Tensor
from .common import is_traced, moved, require, require_one_type, widened


@lowers(aten.mm, aten.bmm, aten.mv, aten.dot, aten.vdot)
def _product(call: Call, a: Expr, b: Expr, *_: Any) -> Expr:
    require_one_type(call, a, b)
    require(a.dtype != "bool", f"{call.operator} is not implemented for bool")
    return expr.matmul(a, b)


lowers(aten._int_mm)(lambda call, a, b: expr.matmul(expr.i32(a), expr.i32(b)))


@lowers(aten.addmm, aten.baddbmm, aten.addmv)
def _product_and_sum(call: Call, addend: Expr, a: Expr, b: Expr, *options: Any) -> Expr:
    *out_dtype, beta, alpha = options
    if not out_dtype:
        require_one_type(call, addend, a)
    product = _product(call, a, b)
    if alpha != 1:
        product = product * widened(call, alpha, call.dtype)
    # A NaN in the addend is ignored with it.
    if beta == 0:
        return product
    return product + (addend if beta == 1 else addend * widened(call, beta, call.dtype))


@lowers(aten.addbmm)
def _sum_of_products(call: Call, addend: Expr, a: Expr, b: Expr, beta: Any, alpha: Any) -> Expr:
    (rows, columns), depth = call.shape, call.count(b, (0, 1))
    a, b = expr.reshape(moved(a, 0, 1), (rows, depth)), expr.reshape(b, (depth, columns))
    return _product_and_sum(call, addend, a, b, beta, alpha)


@replaces(aten.tensordot.default)
def _tensordot(a: Tensor, b: Tensor, first: list[int], second: list[int]) -> Any:
    """When every axis is summed, PyTorch chooses between `dot` and `sum` by the strides."""
    if not a.dim() == b.dim() == len(first) == len(second):
        return NotImplemented
    a, b = a.permute(first), b.permute(second)
    return torch.dot(a.flatten(), b.flatten()) if a.shape == b.shape else NotImplemented


@replaces(aten.einsum.default)
def _einsum(equation: str, operands: list[Tensor], *, path: list[int] | None = None) -> Any:
    """It works from left to right. A path would depend on the lengths, and on whether opt_einsum is installed."""
    return NotImplemented if path is None else aten.einsum(equation, operands)


@rewrites_as(aten._grouped_mm)
def _grouped_product(a: Tensor, b: Tensor, offs: Any = None, bias: Any = None, out_dtype: Any = None) -> Any:
    """A product for each expert of a mixture. `offs` has the end of each group, in an operand with two axes."""
    if is_traced(a, b):
        return NotImplemented
    # The meta kernel takes only bf16, but its helper gives the result's shape and its padded strides.
    shapes = (torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta") for x in (a, b))
    require(bias is None and out_dtype in (None, a.dtype), "_grouped_mm takes no bias, and keeps its operands' dtype")
    result = torch._meta_registrations._create_grouped_mm_output_tensor(*shapes, offs, a.dtype)
    result = a.new_empty_strided(result.shape, result.stride()).zero_()
    if offs is None:
        return result.copy_(torch.bmm(a, b))
    for index, group in enumerate(itertools.starmap(slice, itertools.pairwise([0, *offs.tolist()]))):
        if b.dim() == 3:
            result[group] = a[group] @ b[index]
        elif a.dim() == 3:
            result[:, group] = a[index] @ b[:, group]
        else:
            result[index] = a[:, group] @ b[group]
    return result
