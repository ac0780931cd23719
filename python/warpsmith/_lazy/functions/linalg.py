"""`numpy.linalg`: norms, and what elimination gives. That takes a column at a time, in f64 as NumPy does."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from ... import _core
from ..operands import (
    BOOL,
    INT64,
    Array,
    arrays,
    astype,
    axis_order,
    broadcast_to,
    copy,
    count_true,
    iota,
    number,
    where,
)
from ..table import Unsupported, implements, ops
from ..ufuncs import apply
from . import joining, products, reductions
from .steps import FLOAT32, FLOAT64, diagonal, floating, working_type

_FEWEST_ROWS_TO_SPLIT = 64


def _vector_norm(x: Array, order: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order is None or order == 2:
        wide = astype(x, working_type(x.dtype))
        return astype(apply(np.sqrt, reductions.sum(wide * wide, axes, keepdims=keepdims)), x.dtype)
    if order == math.inf:
        return reductions.max(abs(x), axes, keepdims=keepdims, initial=0)
    if order == -math.inf:
        return reductions.min(abs(x), axes, keepdims=keepdims)
    if order in (0, 1):
        return reductions.sum(abs(x) if order else x != 0, axes, x.dtype, keepdims=keepdims)
    return reductions.sum(abs(x) ** float(order), axes, keepdims=keepdims) ** (1 / float(order))


def _matrix_norm(x: Array, order: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, axes, keepdims)
    if order in (2, -2, "nuc"):
        raise Unsupported(f"of a matrix with ord={order!r}, which needs its singular values,")
    if order not in (1, -1, math.inf, -math.inf):
        raise ValueError("Invalid norm order for matrices.")
    sums = _vector_norm(x, 1, axes[:1] if abs(order) == 1 else axes[1:], True)
    return _vector_norm(sums, math.copysign(math.inf, order), axes, keepdims)


@implements(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return _vector_norm(floating(x), ord, axes, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    return _matrix_norm(floating(x), ord, axes, keepdims)


@implements(np.linalg.vector_norm)
def vector_norm(x: Array, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    return _vector_norm(
        floating(x), ord, normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim), keepdims
    )


@implements(np.linalg.matrix_norm)
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


def _require_square(a: Array) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square, but its shape is {a.shape}")


def _result_type(*operands: Array) -> Any:
    if any(each.dtype == np.float16 for each in operands):
        raise TypeError("array type float16 is unsupported in linalg")
    return FLOAT32 if all(each.dtype == FLOAT32 for each in operands) else FLOAT64


def _identity(a: Array) -> Array:
    places = iota(a.shape[-1], a)
    return broadcast_to(places[:, None] == places, a.shape)


@_core.taped
def _eliminate_column(m: Array, is_odd: Array, here: Array, displaced: Array, column: Array, corner: Array) -> Any:
    """Masks keep the shapes the same, so every column takes the same tape and kernels."""
    rows = iota(m.shape[-2], m)[:, None]
    best = ops.argmax(where(rows >= here, abs(column), -1), axis=-2)
    top, pivot = ops.take_along_axis(m, best, axis=-2), ops.take_along_axis(column, best, axis=-2)
    factors = where(pivot == 0, 0, where(rows == best, corner, column) / pivot)
    m = where(rows > here, where(rows == best, displaced, m) - factors * top, where(rows == here, top, m))
    return copy(m, "C"), copy(is_odd ^ (best != here), "C")


def _eliminate(m: Array) -> tuple[Array, Array]:
    """Partial pivoting makes its square part upper triangular. The second result says if the swaps were odd.

    Nothing below the diagonal is of use, so after some of the columns it goes on with what lies below and after them.
    """
    m, size = copy(astype(m, FLOAT64), "C"), m.shape[-2]
    is_odd = copy(broadcast_to(number(False, BOOL, m), (*m.shape[:-2], 1, 1)), "C")
    count = size // 4 if size >= _FEWEST_ROWS_TO_SPLIT else size - 1
    for k in range(count):
        _core.settle([m, is_odd])
        row, column = m[..., k : k + 1, :], m[..., k : k + 1]
        parts = (each._copy() for each in (row, column, row[..., k : k + 1]))
        m, is_odd = _eliminate_column(m, is_odd, number(k, INT64, m), *parts)
    if count == size - 1:
        return m, is_odd[..., 0, 0]
    _core.settle([m, is_odd])
    m[..., count:, count:], is_rest_odd = _eliminate(m[..., count:, count:])
    return m, is_odd[..., 0, 0] ^ is_rest_odd


@_core.taped
def _substitute(x: Array, here: Array, row: Array, column: Array, corner: Array) -> Array:
    rows, found = iota(x.shape[-2], x)[:, None], row / corner
    return where(rows < here, x - column * found, where(rows == here, found, x))


def _solve(a: Array, b: Array) -> Array:
    n, batch = a.shape[-1], np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if b.shape[-2] != n:
        raise ValueError(f"the matrix has {n} rows, but the right side has {b.shape[-2]}")
    sides = [broadcast_to(astype(each, FLOAT64), (*batch, *each.shape[-2:])) for each in (a, b)]
    m = _eliminate(joining.concatenate(sides, -1))[0]
    _core.settle([m])
    if count_true(diagonal(m) == 0):
        raise LinAlgError("Singular matrix")
    x = m[..., n:]._copy()
    for k in reversed(range(n)):
        parts = (each._copy() for each in (x[..., k : k + 1, :], m[..., k : k + 1], m[..., k : k + 1, k : k + 1]))
        _core.settle([x := _substitute(x, number(k, INT64, x), *parts)])
    return x


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Array:
    a, b = arrays(a, b)
    _require_square(a)
    if b.ndim == 0:
        raise ValueError("the right side does not have enough dimensions")
    dtype = _result_type(a, b)
    return copy(astype(_solve(a, b[:, None])[..., 0] if b.ndim == 1 else _solve(a, b), dtype), "C")


@implements(np.linalg.inv)
def inv(a: Array) -> Array:
    _require_square(a)
    dtype = _result_type(a)
    return copy(astype(_solve(a, _identity(a)), dtype), "C")


@implements(np.linalg.det)
def det(a: Array) -> Array:
    _require_square(a)
    dtype, (m, is_odd) = _result_type(a), _eliminate(a)
    size = reductions.prod(diagonal(m), -1)
    return astype(where(is_odd, 0 - size, size), dtype)


# NumPy does not export this named tuple.
_SlogdetResult: Any = type(np.linalg.slogdet(np.empty((0, 0))))


@implements(np.linalg.slogdet)
def slogdet(a: Array) -> Any:
    _require_square(a)
    dtype, (m, is_odd) = _result_type(a), _eliminate(a)
    sign, size = reductions.prod(ops.sign(diagonal(m)), -1), reductions.sum(ops.log(abs(diagonal(m))), -1)
    return _SlogdetResult(astype(where(is_odd, 0 - sign, sign), dtype), astype(size, dtype))


@implements(np.linalg.cholesky)
def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    _require_square(a)
    dtype, m, columns = _result_type(a), astype(a.mT if upper else a, FLOAT64), iota(a.shape[-1], a)
    for k in range(a.shape[-1]):
        _core.settle([m := copy(m, "C")])
        column = m[..., k : k + 1] / ops.sqrt(m[..., k : k + 1, k : k + 1])
        m = where(columns > k, m - column * column.mT, where(columns == k, column, m))
    if count_true(~(diagonal(m) > 0)):
        raise LinAlgError("Matrix is not positive definite")
    lower = astype(where(columns[:, None] >= columns, m, 0), dtype)
    return copy(lower.mT if upper else lower, "C")


@implements(np.linalg.matrix_power)
def matrix_power(a: Array, n: Any) -> Array:
    _require_square(a)
    if not hasattr(n, "__index__"):
        raise TypeError("exponent must be an integer")
    square, result, n = inv(a) if n < 0 else a, None, abs(int(n))
    while n > 0:
        if n & 1:
            result = square if result is None else products.matmul(result, square)
        if n := n >> 1:
            square = products.matmul(square, square)
    return astype(_identity(a), a.dtype)._copy(axis_order(a, "K")) if result is None else result
