"""Turns what NumPy accepts as an array into a lazy one, and has the steps that most functions share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._error import UNSUPPORTED_INPUT, Error
from .containers import are_plain, map_leaves
from .elementwise import DType, is_supported
from .table import Unsupported, ops

# An instance of a subclass of base.LazyArray.
Array = Any

BOOL, INT64 = np.dtype(bool), np.dtype(np.int64)

# The usual spellings of each type. They go by id, since a structure's spelling has no hash.
_USUAL_TYPES: dict[int, DType] = {id(each): np.dtype(each) for each in (bool, int, float, None)} | {
    id(each): dtype for dtype in map(np.dtype, "?bhilBHILefd") for each in (dtype, dtype.type)
}


class NotNumbers(Error):
    """An operand holds words or dates. A fused function leaves such a call to NumPy, since it has no arithmetic."""


def is_lazy(value: object) -> bool:
    return issubclass(type(value), _core.Array)


def is_ndarray(value: object) -> bool:
    """`isinstance` would also take a traced array, which passes for one."""
    return issubclass(type(value), np.ndarray)


def is_weak(value: object) -> bool:
    """A Python number takes the type of the array that it meets."""
    return type(value) is int or type(value) is float


def first_lazy(values: Iterable[object]) -> Array | None:
    """It looks into lists and tuples too."""
    for value in values:
        if is_lazy(value):
            return value
        if isinstance(value, list | tuple) and not are_plain(value) and (found := first_lazy(value)) is not None:
            return found
    return None


def known(value: Any) -> Any:
    """For a parameter, such as a count of bins, whose values are needed now."""
    return map_leaves(lambda each: each._peek().copy()[()] if is_lazy(each) else each, value)


def checked_dtype(dtype: Any) -> DType:
    if (usual := _USUAL_TYPES.get(id(dtype))) is not None:
        return usual
    given = np.dtype(dtype)
    if not is_supported(given) or not given.isnative:
        raise Unsupported(f"with the type {given}")
    plain: DType = np.dtype(given.type)
    return plain


def require_ordinary(array: Any) -> None:
    """A mask, a unit or a matrix's operators would be lost in silence."""
    if type(array) not in (np.ndarray, np.memmap):
        advice = ".filled(value), and the mask" if hasattr(array, "mask") else "numpy.asarray of it, which is plain"
        raise Error(UNSUPPORTED_INPUT, f"a {type(array).__name__} means more than its elements; give {advice}")


def as_array(value: Any, like: Array) -> Array:
    """It has the class of `like`, and its device unless it is lazy already. It may share the value's memory."""
    if type(value) is (kind := type(like)):
        return value
    if is_lazy(value):
        return value._as(kind)
    if isinstance(value, list | tuple) and first_lazy(value) is not None:
        return stacked(arrays(*value, like=like))
    if is_ndarray(value):
        require_ordinary(value)
    if (array := np.asarray(value)).dtype.kind in "SUTMm":
        raise NotNumbers(UNSUPPORTED_INPUT, f"an array of {array.dtype} cannot be used; programs take real numbers")
    return from_numpy(kind, array, like.device)


def stacked(parts: Sequence[Array]) -> Array:
    """The array for a list of these."""
    dtype = np.result_type(*(part.dtype for part in parts))
    return copy(ops.stack([astype(part, dtype) for part in parts]), "C")


def from_numpy(kind: type[Array], array: Any, device: str) -> Array:
    """On the CPU it shares the memory."""
    shared = _core.array_from_numpy(kind, array)
    return shared._copy(None, device) if device.startswith("cuda") else shared


def arrays(*values: Any, like: Array | None = None) -> list[Array]:
    """Unless `like` is given, one of the values must be or hold a lazy array."""
    like = first_lazy(values) if like is None else like
    return [as_array(value, like) for value in values]


def number(value: Any, dtype: DType, like: Array) -> Array:
    """It has no axes. Unlike a literal, it is given at each run, so a loop in which it changes keeps its program.

    An integer can serve as a length, a count or a shift in the language's functions.
    """
    return _core.array_from_number(type(like), value, dtype, like.device)


def iota(count: int, like: Array) -> Array:
    return ops.iota(number(count, INT64, like))


def astype(x: Array, dtype: DType) -> Array:
    """It is `x` itself if that has the type."""
    return x if x.dtype == dtype else _core.elementwise(checked_dtype(dtype), (x,))


def in_type_of(x: Array, value: Any) -> Array:
    """As `numpy.asarray(value, x.dtype)`, which unlike an assignment wraps a NumPy scalar that the type cannot hold."""
    if isinstance(value, np.generic):
        return astype(as_array(value, x), x.dtype)
    return x._convert(value, x.dtype, x.device)


def require_cast(source: DType, target: DType, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"Cannot cast array data from {source!r} to {target!r} according to the rule {casting!r}")


def where(condition: Any, a: Any, b: Any) -> Array:
    """One of them is lazy."""
    if (result := _core.elementwise(np.where, (condition, a, b))) is not None:
        return result
    like = first_lazy((condition, a, b))
    a, b = (each if is_weak(each) else as_array(each, like) for each in (a, b))
    dtype = np.result_type(*(each if is_weak(each) else each.dtype for each in (a, b)))
    # Here NumPy wraps an integer that the type cannot hold.
    choices = (np.asarray(each).astype(dtype)[()] if is_weak(each) else each for each in (a, b))
    return _core.elementwise(np.where, (as_array(condition, like), *choices))


def as_scalar(x: Array) -> Array:
    """In a fused function, a result with no axes then acts and is returned as a NumPy scalar. `x` is new."""
    if x._follows_numpy and x.ndim == 0:
        x._is_scalar, x._is_writable = True, False
    return x


def is_contiguous(x: Array, order: str) -> bool:
    step = x.dtype.itemsize
    for length, stride in list(zip(x.shape, x.strides, strict=True))[:: -1 if order == "C" else 1]:
        if length > 1 and stride != step and x.size > 0:
            return False
        step *= length
    return True


def is_only_in_columns(x: Array) -> bool:
    return is_contiguous(x, "F") and not is_contiguous(x, "C")


def axis_order(x: Array, order: str | None) -> Sequence[int]:
    """The axes from the outermost in memory, for one of NumPy's orders."""
    order = (order or "K").upper()
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    if order == "C" or x.ndim < 2 or (order != "F" and is_contiguous(x, "C")):
        return range(x.ndim)
    if order == "F" or is_contiguous(x, "F"):
        return range(x.ndim)[::-1]
    strides = x.strides
    return range(x.ndim) if order == "A" else sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))


def copy(x: Array, order: str | None = "K") -> Array:
    """Nothing is moved unless both it and `x` are needed in memory, so this is also how a result gets its layout."""
    return x._copy(axis_order(x, order))


def reshape(x: Array, shape: Any) -> Array:
    """A view if there is one, and otherwise a copy, in row-major order."""
    try:
        return x._view(x._phantom().reshape(shape, copy=False))
    except ValueError:
        x = copy(x, "C")
    return x._view(x._phantom().reshape(shape, copy=False))


def permute(x: Array, axes: Sequence[int] | None = None) -> Array:
    return x._view(x._phantom().transpose(axes))


def broadcast_to(x: Array, shape: Sequence[int]) -> Array:
    return x if x.shape == shape else x._view(np.broadcast_to(x._phantom(), shape))


def count_true(mask: Array) -> int:
    return int(ops.count_nonzero(mask, axis=None)._peek().item())


def deliver(result: Array, out: Any) -> Any:
    """What a function with an `out` parameter gives."""
    if out is None:
        return result
    if not (is_lazy(out) or is_ndarray(out)):
        raise TypeError("return arrays must be of ArrayType")
    if out.shape != result.shape:
        raise ValueError(f"the output has the shape {out.shape}, but the result has {result.shape}")
    as_array(out, result)._assign(as_ndarray(result))
    return out


def as_ndarray(x: Array) -> Array:
    """The opposite of `as_scalar`, for the functions that give an array even where it has no axes."""
    return x._copy() if x._is_scalar else x


def whole_number(value: int, like: Array) -> Any:
    """A count or a shift for the language. A small one is compiled in, and any other is given at each run."""
    return value if abs(value) <= 16 else number(value, INT64, like)


def common_type(*values: Any) -> DType:
    """Of lazy arrays and Python's numbers."""
    types = [each if is_weak(each) else each.dtype for each in values]
    if not is_weak(first := types[0]) and all(each is first for each in types):
        return first  # type: ignore[no-any-return]
    return checked_dtype(np.result_type(*types))
