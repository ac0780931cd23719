"""The methods and attributes of an ndarray, for the arrays of a fused function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _core
from ..base import Traced
from ..elementwise import DType
from ..operands import (
    Array,
    as_scalar,
    astype,
    checked_dtype,
    copy,
    in_type_of,
    is_contiguous,
    is_lazy,
    permute,
    require_cast,
    reshape,
)
from ..table import Unsupported, implements, refusal
from .steps import require_device, write_flat


def _method(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Where it raises `Unsupported`, the error names the method, or NumPy's own is the fallback."""

    def register(implementation: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: Traced, *arguments: Any, **keywords: Any) -> Any:
            try:
                return implementation(self, *arguments, **keywords)
            except Unsupported as reason:
                own = getattr(np.ndarray, name)
                return self._fall_back(f"numpy.ndarray.{name}", reason, own, (self, *arguments), keywords)

        setattr(Traced, name, _core.taped(method))
        return implementation

    return register


def _as_function(function: Any) -> Callable[..., Any]:
    return _core.taped(lambda self, *arguments, **keywords: self._call(function, (self, *arguments), keywords))


def _in_numpy(name: str) -> Callable[..., Any]:
    return lambda self, *arguments, **keywords: self._in_numpy(getattr(np.ndarray, name), (self, *arguments), keywords)


# These take what the function of their name does, after the array.
for _name in (
    *("all", "any", "argmax", "argmin", "argpartition", "argsort", "choose", "cumprod", "cumsum", "diagonal", "dot"),
    *("max", "mean", "min", "nonzero", "prod", "put", "ravel", "repeat", "round", "searchsorted", "squeeze", "std"),
    *("sum", "swapaxes", "take", "trace", "var"),
):
    setattr(Traced, _name, _as_function(getattr(np, _name)))

# These only move bytes.
for _name in ("byteswap", "dump", "dumps", "partition", "tobytes", "tofile"):
    setattr(Traced, _name, _in_numpy(_name))


@_method("astype")
def _astype(
    x: Array, dtype: Any, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
) -> Array:
    return convert(x, checked_dtype(dtype), order, casting, copy)


def convert(x: Array, dtype: DType, order: str | None, casting: Any, always_copies: bool) -> Array:
    if casting != "unsafe":
        require_cast(x.dtype, dtype, casting)
    order = order.upper() if order else "K"
    fits = order == "K" or (order in "CFA" and any(is_contiguous(x, each) for each in order.replace("A", "CF")))
    if x.dtype == dtype and fits and not always_copies:
        return x
    result = astype(x, dtype)
    result = result if result is not x and order == "K" and x.ndim > 0 else copy(result, order)
    return as_scalar(result) if x._is_scalar else result


@implements(np.astype)
def _astype_function(x: Array, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    require_device(device, x)
    return convert(x, checked_dtype(dtype), "K", "unsafe", copy)


@_method("copy")
def _copy(x: Array, order: str = "C") -> Array:
    return x if x._is_scalar else copy(x, order)


@_method("view")
def _view(x: Array, dtype: Any = None, type: Any = None) -> Array:
    if type not in (None, np.ndarray):
        raise Unsupported(f"as a {type.__name__}")
    dtype = x.dtype if dtype is None or dtype is np.ndarray else checked_dtype(dtype)
    shape, strides = list(x.shape), list(x.strides)
    if dtype.itemsize != x.dtype.itemsize:
        if not shape or (shape[-1] > 1 and x.size > 0 and strides[-1] != x.dtype.itemsize):
            raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
        if shape[-1] * x.dtype.itemsize % dtype.itemsize:
            raise ValueError("When changing to a larger dtype, its size must be a divisor of the size of the last axis")
        shape[-1], strides[-1] = shape[-1] * x.dtype.itemsize // dtype.itemsize, dtype.itemsize
    if any(stride % dtype.itemsize for length, stride in zip(shape, strides, strict=True) if length > 1):
        raise Unsupported(f"as {dtype} with elements that are not aligned")
    return x._reinterpret(dtype, shape, [stride // dtype.itemsize for stride in strides])


@_method("reshape")
def _reshape(x: Array, *shape: Any, **options: Any) -> Array:
    wanted = shape[0] if len(shape) == 1 else shape
    return x._call(np.reshape, (x, wanted), options) if options or is_lazy(wanted) else reshape(x, wanted)


@_method("transpose")
def _transpose(x: Array, *axes: Any) -> Array:
    return x._view(x._phantom().transpose(*axes))


@_method("flatten")
def _flatten(x: Array, order: str = "C") -> Array:
    return reshape(copy(x, "C"), -1) if order == "C" else copy(x.ravel(order))


@_method("clip")
def _clip(x: Array, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Any:
    return x._call(np.clip, (x, min, max, out), options)


@_method("compress")
def _compress(x: Array, condition: Any, axis: int | None = None, out: Any = None) -> Any:
    return x._call(np.compress, (condition, x, axis, out), {})


@_method("fill")
def _fill(x: Array, value: Any) -> None:
    if np.ndim(value) > 0:
        raise ValueError("setting an array element with a sequence.")
    x._assign(value)


@_method("sort")
def _sort(x: Array, *arguments: Any, **keywords: Any) -> None:
    x._assign(x._call(np.sort, (x, *arguments), keywords))


def _refuse(x: Array, *arguments: Any, **keywords: Any) -> None:
    raise Unsupported


for _name in ("getfield", "resize", "setfield", "setflags"):
    _method(_name)(_refuse)

for _name in ("conj", "conjugate"):
    setattr(Traced, _name, lambda self: self)


def _of_value(name: str) -> Callable[..., Any]:
    return lambda self, *arguments, **keywords: getattr(self._finish(), name)(*arguments, **keywords)


for _name in ("__dlpack__", "__dlpack_device__", "__trunc__", "as_integer_ratio", "bit_count", "hex", "is_integer"):
    setattr(Traced, _name, _of_value(_name))


@_method("to_device")
def _to_device(x: Array, device: Any, /, *, stream: Any = None) -> Array:
    require_device(device, x)
    return x


class _Flat:
    """`x.flat`."""

    def __init__(self, x: Array) -> None:
        self._x = x

    def __len__(self) -> int:
        return int(self._x.size)

    def __iter__(self) -> Any:
        return (self._x[index] for index in np.ndindex(self._x.shape))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return reshape(self._x, -1).__array__(dtype, copy)

    def copy(self) -> Array:
        return self._x.flatten()

    def __getitem__(self, index: Any) -> Array:
        return reshape(self._x, -1)[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        """The values are repeated or cut short to fit."""
        values = in_type_of(self._x, value)
        if values.ndim > 0 and (shape := self[index].shape) not in ((), values.shape):
            if values.size == 0:
                return
            values = np.resize(values, shape)
        write_flat(self._x, index, values)


def _compare_flat(name: str) -> Callable[[_Flat, Any], Any]:
    return lambda self, other: getattr(self.copy(), name)(other.copy() if type(other) is _Flat else other)


for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(_Flat, _name, _compare_flat(_name))


_ATTRIBUTES: dict[str, Callable[[Array], Any]] = {
    "itemsize": lambda x: x.dtype.itemsize,
    "nbytes": lambda x: x.size * x.dtype.itemsize,
    "imag": np.imag,
    "T": _core.taped(lambda x: x if x._is_scalar else permute(x)),
    "ctypes": lambda x: x._export().ctypes,
    "data": lambda x: x._export().data,
}
for _name, _get in _ATTRIBUTES.items():
    setattr(Traced, _name, property(_get))


def _refuse_shape(x: Array, shape: Any) -> None:
    raise refusal("assigning to numpy.ndarray.shape, in place of calling reshape,")


for _name, _get, _set in [
    ("flat", _Flat, lambda x, values: np.put(x, np.arange(x.size), values)),
    ("real", lambda x: x, lambda x, values: x._assign(values)),
    ("shape", vars(_core.Array)["shape"].fget, _refuse_shape),
]:
    setattr(Traced, _name, property(_get, _set))
