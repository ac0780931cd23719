"""Functions that make an array, or take one from another library."""

from typing import Any, Literal

import numpy as np

from .. import _core
from .._error import Error
from .._exchange import Exchange
from .._lazy import operands
from .._lazy.elementwise import DType
from .._lazy.functions import creation, selection
from .._lazy.operands import INT64, first_lazy, is_lazy, is_ndarray, is_weak
from .._lazy.table import in_standard_mode
from .._libraries import DEFAULT_STREAM
from ._array import Array, CopyNeeded, device_named
from ._dtypes import usable

__all__ = [
    "arange", "asarray", "astype", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "linspace",
    "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

Shape = int | tuple[int, ...]


def own(x: Any) -> Array:
    """Where the standard wants an array, we also take whatever `asarray` does."""
    return x if type(x) is Array else asarray(x)


def _on(device: object) -> Array:
    """What NumPy's functions take as `like`."""
    return _core.array_from_number(Array, 0, INT64, None if device is None else str(device))


def _beside(x: Array, device: str | None) -> Array:
    return x if device is None else _on(device)


def _converted(x: Array, dtype: DType | None, device: str, copy: bool | None) -> Array:
    if device == x.device and (dtype is None or dtype == x.dtype):
        return x._copy() if copy else x
    if copy is False:
        raise CopyNeeded(f"an array of {x.dtype} on {x.device} needs a copy to be of {dtype or x.dtype} on {device}")
    moved = x if device == x.device else x._copy(None, device)
    return moved if dtype is None else operands.astype(moved, dtype)


def _shared_by_dlpack(x: Any) -> Array:
    exchange = Exchange(DEFAULT_STREAM)
    try:
        capsule = exchange.take(x, is_written=False)
    except Error as error:
        if isinstance(error.__cause__, BufferError):
            raise error.__cause__ from None
        raise
    return _core.array_from_capsule(Array, capsule, exchange.gpu)


@in_standard_mode
def _shared_by_numpy(obj: Any, dtype: DType | None, copy: bool | None) -> Array:
    if is_ndarray(obj):
        operands.require_ordinary(obj)
    # Python's numbers go straight to the type, and so lose nothing on the way. An array is cast by our own kernels.
    is_of_numbers = isinstance(obj, int | float | list | tuple | range)
    obj = memoryview(obj) if isinstance(obj, bytes) else obj  # NumPy would take it for a string.
    host = np.asarray(obj, dtype if is_of_numbers else None, copy=False if copy is False else None)
    usable(host.dtype.newbyteorder("="))
    if copy is False and not (host.dtype.isnative and host.flags.aligned):
        raise CopyNeeded("an array whose elements are byte-swapped or not aligned needs a copy")
    return _core.array_from_numpy(Array, host)


def asarray(
    obj: object, /, *, dtype: DType | None = None, device: str | None = None, copy: bool | None = None
) -> Array:
    """Another library's array is copied unless `copy` is False, so that no later write to it changes a result.

    With no `device`, our own arrays and those on a GPU stay where they are, and any other copy goes to the default.
    """
    dtype = usable(dtype)
    if (inner := first_lazy((obj,))) is not None:
        if inner is not obj and copy is False:
            raise CopyNeeded("a sequence of arrays needs a copy")
        x = operands.as_array(obj, inner if type(inner) is Array else inner._as(Array))
        return _converted(x, dtype, x.device if device is None else device_named(device), copy)
    is_foreign = hasattr(obj, "__dlpack__") and not is_ndarray(obj)
    x = _shared_by_dlpack(obj) if is_foreign else _shared_by_numpy(obj, dtype, copy)
    stays = device is None and (copy is False or x.device != "cpu")
    return _converted(x, dtype, x.device if stays else device_named(device), copy is not False)


# A pickled array names this function.
asarray.__module__ = "warpsmith.array"


def from_dlpack(x: object, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """It shares the memory if it can. Work that reads shared memory is done at once, or is given a copy."""
    shared = x[...] if type(x) is Array else _shared_by_dlpack(x)
    return _converted(shared, None, shared.device if device is None else device_named(device), copy)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: str | None = None) -> Array:
    x = own(x)
    return _converted(x, usable(np.dtype(dtype)), x.device if device is None else device_named(device), copy or None)


@in_standard_mode
def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: str | None = None,
) -> Array:
    bounds = (start, step) if stop is None else (start, stop, step)
    dtype = creation.range_type(*bounds) if dtype is None else dtype
    return creation.arange(start, stop, step, usable(dtype), like=_on(device))


@in_standard_mode
def linspace(
    start: float,
    stop: float,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: str | None = None,
    endpoint: bool = True,
) -> Array:
    for end in (start, stop):
        usable(None if is_weak(end) else creation.range_type(end))
    return creation.linspace(start, stop, num, endpoint, dtype=usable(dtype), like=_on(device))


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DType | None = None, device: str | None = None
) -> Array:
    return creation.eye(n_rows, n_cols, k, usable(dtype), like=_on(device))


def empty(shape: Shape, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return creation.empty(shape, usable(dtype), like=_on(device))


def zeros(shape: Shape, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return creation.zeros(shape, usable(dtype), like=_on(device))


def ones(shape: Shape, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return creation.ones(shape, usable(dtype), like=_on(device))


@in_standard_mode
def full(shape: Shape, fill_value: float, *, dtype: DType | None = None, device: str | None = None) -> Array:
    dtype = np.asarray(fill_value).dtype if dtype is None and not is_lazy(fill_value) else dtype
    return creation.full(shape, fill_value, usable(dtype), like=_on(device))


def empty_like(x: Array, /, *, dtype: DType | None = None, device: str | None = None) -> Array:
    x = own(x)
    return creation.empty(x.shape, x.dtype if dtype is None else usable(dtype), like=_beside(x, device))


@in_standard_mode
def full_like(x: Array, /, fill_value: float, *, dtype: DType | None = None, device: str | None = None) -> Array:
    x = own(x)
    dtype = x.dtype if dtype is None else usable(dtype)
    return creation.filled(x.shape, fill_value, dtype, _beside(x, device), operands.axis_order(x, "K"))


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    return creation.meshgrid(*map(own, arrays), indexing=indexing)


def tril(x: Array, /, *, k: int = 0) -> Array:
    return selection.tril(own(x), k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    return selection.triu(own(x), k)
