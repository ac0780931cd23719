"""Products that are composed of others, and diagonals."""

import functools
import math
from typing import Any

import numpy as np

from .. import operands
from ..operands import Array, arrays, as_array, as_ndarray, as_scalar, copy, deliver, first_lazy, iota, reshape, where
from ..table import Unsupported, implements
from . import creation, joining, products, reductions
from .steps import diagonal, flat, miniature, moved, promoted, with_rank


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = arrays(a, b, like=first_lazy((a, b, out)))
    return deliver(copy(flat(a)[:, None] * flat(b), "C"), out)


@implements(np.linalg.outer)
def _outer_of_vectors(x1: Any, x2: Any, /) -> Any:
    x1, x2 = arrays(x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"Input arrays must be one-dimensional, but they are {x1.ndim=} and {x2.ndim=}.")
    return outer(x1, x2)


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Array:
    a, b = arrays(a, b)
    return a * b if a.ndim == 0 or b.ndim == 0 else as_scalar(products.tensordot(a, b, (-1, -1)))


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return products.dot(*map(flat, arrays(a, b)))


def _matvec(a: Any, b: Any, **core_axes: Any) -> Array:
    a, b = _matrix_and_vector(a, b, core_axes)
    return products.matmul(a, b[..., None])[..., 0]


def _vecmat(a: Any, b: Any, **core_axes: Any) -> Array:
    b, a = _matrix_and_vector(b, a, core_axes)
    return products.matmul(a[..., None, :], b)[..., 0, :]


def _matrix_and_vector(matrix: Any, vector: Any, core_axes: dict[str, Any]) -> list[Array]:
    if core_axes:
        raise Unsupported(f"with `{next(iter(core_axes))}`")
    both = arrays(matrix, vector)
    if both[0].ndim < 2 or both[1].ndim < 1:
        raise ValueError("an operand does not have enough dimensions")
    return both


if hasattr(np, "matvec"):  # They came with NumPy 2.2.
    implements(np.matvec)(_matvec)
    implements(np.vecmat)(_vecmat)


@implements(np.kron)
def kron(a: Any, b: Any) -> Array:
    a, b = arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    a, b = with_rank(a, b.ndim), with_rank(b, a.ndim)
    blocks = a[(slice(None), None) * a.ndim] * b[(None, slice(None)) * b.ndim]
    return reshape(blocks, [m * n for m, n in zip(a.shape, b.shape, strict=True)])


@implements(np.cross)
def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Array:
    a, b = promoted(*arrays(a, b))
    np.cross(miniature(a, 4), miniature(b, 4), axisa, axisb, axisc, axis)
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    u, v = list(moved(a, axisa, 0)), list(moved(b, axisb, 0))

    def minor(i: int, j: int) -> Array:
        """A vector of length 2 has no third term."""
        if max(i, j) < min(len(u), len(v)):
            return u[i] * v[j] - u[j] * v[i]
        return u[i] * v[j] if i < len(u) and j < len(v) else -(u[j] * v[i])

    if len(u) == len(v) == 2:
        return as_ndarray(copy(minor(0, 1), "C"))
    return moved(copy(joining.stack([minor(1, 2), minor(2, 0), minor(0, 1)], -1), "C"), -1, axisc)


@implements(np.linalg.cross)
def _cross_in_space(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    x1, x2 = arrays(x1, x2)
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return cross(x1, x2, axis=axis)


@implements(np.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    a = as_array(a, first_lazy((a, out)))
    return reductions.sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


@implements(np.linalg.trace)
def _trace_of_last_axes(x: Array, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return trace(x, offset, -2, -1, dtype)


@implements(np.diagflat)
def diagflat(v: Array, k: int = 0) -> Array:
    v, zero = flat(v), np.zeros((), v.dtype)[()]
    places = iota(v.size + abs(k), v)
    padded = joining.concatenate([creation.filled((abs(k),), 0, v.dtype, v), v]) if k else v
    return copy(where(places[:, None] + k == places, padded if k >= 0 else padded[:, None], zero), "C")


@implements(np.diag)
def diag(v: Array, k: int = 0) -> Array:
    if v.ndim not in (1, 2):
        raise ValueError("Input must be 1- or 2-d.")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


@implements(np.linalg.multi_dot)
def multi_dot(arrays: Any, *, out: Any = None) -> Any:
    """The brackets go where they take the fewest multiplications."""
    chain = operands.arrays(*arrays)
    if len(chain) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(chain) == 2:
        return products.dot(chain[0], chain[1], out)
    if any(each.ndim != 2 for each in chain[1:-1]) or any(each.ndim not in (1, 2) for each in chain):
        raise np.linalg.LinAlgError("Each array must be two-dimensional, though the first and the last may be vectors")
    lengths = [math.prod(chain[0].shape[:-1]), *(each.shape[0] for each in chain[1:]), math.prod(chain[-1].shape[1:])]

    @functools.cache
    def best(start: int, stop: int) -> tuple[int, int]:
        """The cost of this part of the chain, and where to cut it."""
        costs = (
            (best(start, cut)[0] + best(cut, stop)[0] + lengths[start] * lengths[cut] * lengths[stop], cut)
            for cut in range(start + 1, stop)
        )
        return min(costs, default=(0, start))

    def product(start: int, stop: int) -> Array:
        cut = best(start, stop)[1]
        return chain[start] if cut == start else products.dot(product(start, cut), product(cut, stop))

    return deliver(product(0, len(chain)), out)
