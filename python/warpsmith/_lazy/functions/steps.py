"""Small steps that the composed functions share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..elementwise import DType, is_bfloat16, is_float
from ..operands import (
    INT64,
    Array,
    astype,
    common_type,
    copy,
    first_lazy,
    is_only_in_columns,
    permute,
    require_cast,
    reshape,
)

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def miniature(x: Array, limit: int = 2) -> Any:
    """A few ones with the type, axes and order in memory of `x`. From it, NumPy gives a result's type or its error."""
    return np.ones_like(x._phantom()[(*[slice(limit)] * x.ndim, ...)], x.dtype)


def promoted(*operands: Array) -> list[Array]:
    dtype = common_type(*operands)
    return [astype(each, dtype) for each in operands]


def working_type(dtype: DType) -> DType:
    """Halves are worked on in float32."""
    return FLOAT32 if dtype.itemsize == 2 and is_float(dtype) else dtype


def require_device(device: Any, like: Array) -> None:
    if device is not None and device not in ("cpu", like.device):
        raise ValueError(f'Device not understood. Only "cpu" is allowed, but received: {device}')


def limits_of(dtype: DType) -> Any:
    """As `numpy.finfo`, which does not know bfloat16."""
    if not is_bfloat16(dtype):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def floating(x: Array) -> Array:
    return x if is_float(x.dtype) else astype(x, FLOAT64)


def as_ids(x: Array) -> Array:
    if x.dtype.kind not in "biu" and x.size > 0:
        require_cast(x.dtype, INT64, "safe")
    return astype(x, INT64)


def flat(x: Array) -> Array:
    return x if x.ndim == 1 else reshape(x, -1)


def with_rank(x: Array, rank: int) -> Array:
    """New axes go in front."""
    return x if x.ndim >= rank else x[(None,) * (rank - x.ndim)]


def along(x: Array, axis: int, index: Any) -> Array:
    """A view. The axis is not negative."""
    return x[(*[slice(None)] * axis, index, ...)]


def moved(x: Array, source: Any, destination: Any) -> Array:
    return x._view(np.moveaxis(x._phantom(), source, destination))


def diagonal(x: Array, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Array:
    return x._view(x._phantom().diagonal(offset, axis1, axis2))


def as_rows(x: Array, axes: Sequence[int]) -> Array:
    """These axes become one, which is the last."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    shape = x.shape
    width = math.prod(shape[axis] for axis in axes)
    return reshape(permute(x, [*others, *axes]), (*(shape[axis] for axis in others), width))


def in_numpy(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """For work on integers, whose bits cannot differ."""
    like: Array = first_lazy((arguments, tuple(keywords.values())))
    return like._in_numpy(function, arguments, keywords)


def laid_out_as(result: Array, x: Array) -> Array:
    """A copy in columns if `x` is only so, and otherwise in rows."""
    return copy(result, "F" if is_only_in_columns(x) else "C")


def write_flat(target: Array, index: Any, values: Any) -> None:
    elements = reshape(target, -1)
    elements[index] = values
    if not elements._shares_storage(target):
        target._assign(reshape(elements, target.shape))
