"""The standard's linear algebra extension, but for what needs eigenvalues, singular values or a QR factorisation."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from .._lazy.elementwise import DType
from ._array import Array, lacking
from ._creation import own
from ._dtypes import usable
from ._manipulation import matrix_transpose as matrix_transpose
from ._statistics import matmul as matmul
from ._statistics import tensordot as tensordot
from ._statistics import vecdot as vecdot

if not TYPE_CHECKING:
    __getattr__ = lacking(__name__, "eig", "eigh", "eigvals", "eigvalsh", "matrix_rank", "pinv", "qr", "svd", "svdvals")


def _as_numpy(function: Any, x: Array, *others: Any, **keywords: Any) -> Any:
    x = own(x)
    return x._call(function, (x, *others), keywords)


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    return _as_numpy(np.linalg.cholesky, x, upper=upper)


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return _as_numpy(np.linalg.cross, x1, x2, axis=axis)


def det(x: Array, /) -> Array:
    return _as_numpy(np.linalg.det, x)


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return _as_numpy(np.linalg.diagonal, x, offset=offset)


def inv(x: Array, /) -> Array:
    return _as_numpy(np.linalg.inv, x)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro") -> Array:
    return _as_numpy(np.linalg.matrix_norm, x, keepdims=keepdims, ord=ord)


def matrix_power(x: Array, n: int, /) -> Array:
    return _as_numpy(np.linalg.matrix_power, x, n)


def outer(x1: Array, x2: Array, /) -> Array:
    return _as_numpy(np.linalg.outer, x1, x2)


def slogdet(x: Array, /) -> SlogdetResult:
    return SlogdetResult(*_as_numpy(np.linalg.slogdet, x))


def solve(x1: Array, x2: Array, /) -> Array:
    return _as_numpy(np.linalg.solve, x1, x2)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    return _as_numpy(np.linalg.trace, x, offset=offset, dtype=usable(dtype))


def vector_norm(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    return _as_numpy(np.linalg.vector_norm, x, axis=axis, keepdims=keepdims, ord=ord)
