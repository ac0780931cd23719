"""Matrix products and their kin."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..operands import Array, arrays, as_scalar, astype, common_type, copy, deliver, first_lazy, is_lazy
from ..table import Unsupported, implements, ops

_INT32 = np.dtype(np.int32)


def _product(function: Callable[..., Array], a: Array, b: Array, **options: Any) -> Array:
    """In NumPy's type. The language has no product of bools, so it counts the terms that are true."""
    dtype = a.dtype if a.dtype is b.dtype else common_type(a, b)
    working = _INT32 if dtype.kind == "b" else dtype
    return astype(function(astype(a, working), astype(b, working), **options), dtype)


def _require_axes(name: str, *operands: Array) -> None:
    for index, operand in enumerate(operands):
        if operand.ndim == 0:
            raise ValueError(f"{name}: Input operand {index} does not have enough dimensions (has 0, requires 1)")


def _require_aligned(a: Array, a_axis: int, b: Array, b_axis: int) -> None:
    if (m := a.shape[a_axis]) != (n := b.shape[b_axis]):
        raise ValueError(f"shapes {a.shape} and {b.shape} not aligned: {m} (dim {a_axis}) != {n} (dim {b_axis})")


@implements(np.matmul, np.linalg.matmul)
def matmul(x1: Any, x2: Any, /, **core_axes: Any) -> Array:
    if core_axes:
        raise Unsupported(f"with {', '.join(core_axes)}")
    a, b = (x1, x2) if type(x1) is type(x2) and is_lazy(x1) else arrays(x1, x2)
    _require_axes("matmul", a, b)
    _require_aligned(a, a.ndim - 1, b, max(b.ndim - 2, 0))
    result = _product(ops.matmul, a, b)
    return copy(result, "C") if result.ndim > 1 else result


@implements(np.vecdot, np.linalg.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: int = -1, **core_axes: Any) -> Array:
    if core_axes:
        raise Unsupported(f"with {', '.join(core_axes)}")
    a, b = arrays(x1, x2)
    _require_axes("vecdot", a, b)
    _require_aligned(a, normalize_axis_index(axis, a.ndim), b, normalize_axis_index(axis, b.ndim))
    return _product(ops.vecdot, a, b, axis=operator.index(axis))


@implements(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    a, b = arrays(a, b)
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim)
    if [a.shape[axis] for axis in of_a] != [b.shape[axis] for axis in of_b]:
        raise ValueError("shape-mismatch for sum")
    return copy(_product(ops.tensordot, a, b, axes=(of_a, of_b) if of_a else 0), "C")


@implements(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Array:
    a, b = arrays(a, b, like=first_lazy((a, b, out)))
    if a.ndim == 0 or b.ndim == 0:
        result = a * b
    elif b.ndim <= 2:
        result = matmul(a, b)
    else:
        _require_aligned(a, a.ndim - 1, b, b.ndim - 2)
        result = as_scalar(tensordot(a, b, (-1, -2)))
    if out is not None and out.dtype != result.dtype:
        raise ValueError("output array is not acceptable (must have the right datatype and number of dimensions)")
    return deliver(result, out)
