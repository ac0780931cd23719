"""Linear and bilinear layers, and the distances between all pairs of rows."""

import math
from typing import Any

import torch

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers, replaces, rewrites_as
from ..._types import Tensor, is_supported
from ..common import require, vector_norm
from .common import computed_in, require_floats


@replaces(aten.linear.default)
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    """PyTorch rounds to 16 bits before the bias too unless `x` is contiguous, which can depend on the batch's size."""
    if bias is None or x.element_size() > 2 or x.dim() == 2 or not is_supported(x) or x.is_contiguous():
        return NotImplemented
    return aten.linear(x.contiguous(), weight, bias)


_WITHOUT_PRODUCT = 2


@replaces(aten.cdist.default)
def _cdist_by_differences(a: Tensor, b: Tensor, p: float = 2, compute_mode: int | None = None) -> Any:
    """Left to choose, PyTorch changes to a matrix product at 26 rows, so a row's bits would depend on its batch."""
    return NotImplemented if compute_mode else aten.cdist(a, b, p, _WITHOUT_PRODUCT)


@lowers(aten._cdist_forward)
def _cdist(call: Call, a: Expr, b: Expr, power: float, _: Any) -> Any:
    require_floats(call, a, b)
    differences = a[..., :, None, :] - b[..., None, :, :]
    return vector_norm(differences, power) if call.count(differences) else 0


@lowers(aten._cdist_backward)
def _cdist_backward(call: Call, dy: Expr, a: Expr, b: Expr, power: float, distances: Expr) -> Any:
    if power == 0 or not call.count(dy):
        return 0
    differences = a[..., :, None, :] - b[..., None, :, :]
    if power == 2:
        return expr.sum(differences * expr.where(distances == 0, 0, dy / distances)[..., None], axis=-2)
    shares = expr.abs(differences) / distances[..., None]
    slopes = call.cast(shares == 1, computed_in(a)) if power == math.inf else shares ** (power - 1)
    return expr.sum(expr.where(differences == 0, 0, expr.sign(differences) * slopes * dy[..., None]), axis=-2)


def _pairs(x: Tensor) -> Any:
    return torch.triu_indices(x.shape[0], x.shape[0], 1, device=x.device).unbind()


@rewrites_as(aten._pdist_forward)
def _pdist(x: Tensor, power: float = 2) -> Tensor:
    require(x.dim() == 2, f"pdist only supports 2D tensors, got: {x.dim()}D")
    return aten._cdist_forward(x, x, power, None)[_pairs(x)]


@rewrites_as(aten._pdist_backward)
def _pdist_backward(dy: Tensor, x: Tensor, power: float, distances: Tensor) -> Tensor:
    def symmetric(values: Tensor) -> Tensor:
        upper = x.new_zeros(x.shape[0], x.shape[0]).index_put(_pairs(x), values)
        return upper + upper.T

    return aten._cdist_backward(symmetric(dy), x, x, power, symmetric(distances))


@rewrites_as(aten._trilinear)
def _trilinear(*arguments: Any) -> Tensor:
    """Each operand lacks some axes of their product, which is then summed over some."""
    operands, lacks, summed = arguments[:3], arguments[3:6], arguments[6]
    rank = operands[0].dim() + len(lacks[0])

    def letters_without(axes: list[int]) -> str:
        return "".join(chr(ord("a") + axis) for axis in range(rank) if axis not in axes and axis - rank not in axes)

    first, second, third, result = map(letters_without, (*lacks, summed))
    return torch.einsum(f"{first},{second},{third}->{result}", *operands).contiguous()
