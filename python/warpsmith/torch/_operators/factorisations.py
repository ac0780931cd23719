"""QR, Cholesky and triangular systems, which orthogonal initialisation, Gaussians and linear attention need.

Each takes one column at a time, with LAPACK's signs. They write in place and would make long graphs, so a compiled
graph keeps them whole.
"""

from typing import Any

import torch

from .._table import aten, decomposes
from .._types import Tensor, is_supported, leaves
from .common import is_traced


def _serves(*matrices: Tensor) -> bool:
    return all(is_supported(x) and x.is_floating_point() for x in matrices) and not is_traced(matrices)


def _empty_results(operator: Any, *args: Any, **kwargs: Any) -> list[Tensor]:
    """The meta kernel checks the arguments, and lays the results out by columns."""
    examples = (x.to("meta") if isinstance(x, torch.Tensor) else x for x in args)
    return [
        args[0].new_empty_strided(x.shape, x.stride(), dtype=x.dtype) for x in leaves(operator(*examples, **kwargs))
    ]


def _reflect(x: Tensor, normal: Tensor, scale: Tensor) -> None:
    x -= (normal * scale) * (normal.mT @ x)


@decomposes(aten.linalg_qr)
def _qr(a: Tensor, mode: str = "reduced") -> Any:
    """Householder's method. Masks keep the shapes the same, so every column takes the same few kernels."""
    if not _serves(a):
        return NotImplemented
    q, r = _empty_results(aten.linalg_qr, a, mode)
    a, rows = a.clone(), torch.arange(a.shape[-2], device=a.device)[:, None]
    reflections = []
    for index in range(min(a.shape[-2:])):
        column, pivot = a[..., index, None], a[..., index, None, index, None]
        below = torch.where(rows > index, column, 0)
        length = torch.linalg.vector_norm(below, dim=-2, keepdim=True, dtype=torch.float64).to(a.dtype)
        diagonal, is_done = -torch.hypot(pivot, length).copysign(pivot), length == 0
        normal = torch.where(is_done, 0, below / (pivot - diagonal)) + (rows == index)
        reflections.append((normal, torch.where(is_done, 0, (diagonal - pivot) / diagonal)))
        _reflect(a, *reflections[-1])
    if q.numel():
        identity = torch.eye(*q.shape[-2:], dtype=a.dtype, device=a.device).expand(q.shape).contiguous()
        for reflection in reversed(reflections):
            _reflect(identity, *reflection)
        q.copy_(identity)
    return q, r.copy_(a[..., : r.shape[-2], :].triu())


@decomposes(aten.linalg_cholesky_ex)
def _cholesky(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> Any:
    """The second result is the order of the first leading minor that is not positive, or 0."""
    if not _serves(a):
        return NotImplemented
    result, failure = _empty_results(aten.linalg_cholesky_ex, a, upper=upper)
    a, lower = (a.mT if upper else a), a.new_zeros(a.shape)
    rows = torch.arange(a.shape[-1], device=a.device)
    failure.zero_()
    for index in range(a.shape[-1]):
        column = a[..., index] - (lower @ lower[..., index, :, None])[..., 0]
        pivot = column[..., index]
        failure += ((failure == 0) & ~(pivot > 0)) * (index + 1)
        lower[..., index] = torch.where(rows >= index, column / pivot.sqrt()[..., None], 0)
    if check_errors:
        aten._linalg_check_errors(failure, "torch.linalg.cholesky_ex", is_matrix=a.dim() == 2)
    return result.copy_(lower.mT if upper else lower), failure


@decomposes(aten.linalg_solve_triangular)
def _solve_triangular(a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Any:
    if not _serves(a, b):
        return NotImplemented
    [result] = _empty_results(aten.linalg_solve_triangular, a, b, upper=upper, left=left)
    x, b = result, b.expand(result.shape)
    if not left:
        a, b, x, upper = a.mT, b.mT, x.mT, not upper
    # A row that is not yet found is zero, so one product of whole rows takes in just those that are.
    others, found = (a.triu(1) if upper else a.tril(-1)), a.new_zeros(x.shape)
    for index in range(a.shape[-1])[:: -1 if upper else 1]:
        row = b[..., index, :] - (others[..., index, None, :] @ found)[..., 0, :]
        found[..., index, :] = row if unitriangular else row / a[..., index, index, None]
    x.copy_(found)
    return result
