"""The array object. `_core.Array` has its operators and indexing, and `LazyArray` its conversions."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from .. import _core
from .._error import UNSUPPORTED_CALL, Error
from .._exchange import GpuArray
from .._lazy.base import LazyArray
from .._lazy.containers import map_leaves
from .._lazy.elementwise import is_bfloat16
from .._lazy.table import Unsupported
from .._libraries import GPU_KINDS, HOST_KINDS

API_VERSION = "2025.12"
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", API_VERSION)
_USE_NUMPY = "convert the arrays with numpy.asarray and call NumPy, whose arithmetic is its own"

_OPERATORS = {
    *(np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.power, np.matmul),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.left_shift, np.right_shift),
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
}


class CopyNeeded(BufferError, ValueError):
    """`copy=False` cannot be met. In different places the standard asks for each of these classes."""


class Absent(Error, AttributeError):
    """The standard has this name and we do not. Portable code asks with `hasattr`."""


def refusal(call: str, advice: str = _USE_NUMPY, kind: type[Error] = Error) -> Error:
    return kind(UNSUPPORTED_CALL, f"{call} is not supported by warpsmith.array; {advice}")


def lacking(module: str, *names: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of a module that lacks these names of the standard's."""

    def refuse(name: str) -> NoReturn:
        if name in names:
            raise refusal(f"{module}.{name}".removeprefix("warpsmith.array."), kind=Absent)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse


def device_named(device: object) -> str:
    """None stands for the default. PyTorch's devices print as we spell them."""
    return _core.device_named(None if device is None else str(device))


def _device_of_dlpack(kind: int, number: int) -> str:
    if kind not in (HOST_KINDS[0], GPU_KINDS[0]):
        raise BufferError(f"an array cannot be moved to DLPack's device type {int(kind)}")
    return "cpu" if kind == HOST_KINDS[0] else f"cuda:{number}"


def _converted(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Array) else value


class Array(LazyArray):
    """Its operations are recorded, and are fused and run when a value is needed. `asarray` makes one."""

    __slots__ = ()
    __module__ = "warpsmith.array"
    __hash__ = None  # type: ignore[assignment]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """`ndarray + array` and `ndarray += array` arrive here, and are ours. Any other call is NumPy's own."""
        is_operator = ufunc in _OPERATORS and method == "__call__" and keywords.keys() <= {"out"}
        if is_operator and isinstance(inputs[0], np.ndarray | np.generic):
            return self._ufunc(ufunc, method, inputs, keywords)
        plain_inputs, plain_keywords = map_leaves(_converted, (inputs, keywords))
        result = getattr(ufunc, method)(*plain_inputs, **plain_keywords)
        given = {
            id(plain): out for plain, out in zip(plain_keywords.get("out", ()), keywords.get("out", ()), strict=True)
        }
        return map_leaves(lambda value: given.get(id(value), value), result)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in _API_VERSIONS:
            raise ValueError(f"the version {api_version!r} of the Array API is not one of {', '.join(_API_VERSIONS)}")
        return sys.modules["warpsmith.array"]

    def to_device(self, device: str, /, *, stream: Any = None) -> "Array":
        """It is the array itself if that is there. A transfer is over before this returns, so it needs no stream."""
        wanted = device_named(device)
        return self if wanted == self.device else self._copy(None, wanted)

    @property
    def T(self) -> "Array":
        if self.ndim != 2:
            raise ValueError(f"T is for two axes, but this array has {self.ndim}; use mT or permute_dims")
        return self.mT

    def __dlpack_device__(self, /) -> tuple[int, int]:
        kind, _, number = self.device.partition(":")
        return (GPU_KINDS[0], int(number)) if kind == "cuda" else (HOST_KINDS[0], 0)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Our work goes on a GPU's default stream, so this waits only for a consumer that is on another."""
        own = self.__dlpack_device__()
        place = own if dl_device is None else tuple(dl_device)
        is_on_host = place[0] == HOST_KINDS[0]
        if is_on_host and stream not in (None, -1):
            raise ValueError("an array on the host has no streams")
        # Only NumPy's capsules, and only those of DLPack 1, can say that they are read-only.
        is_for_numpy = is_on_host and not is_bfloat16(self.dtype)
        can_be_shared = place == own and (self._is_writable or (is_for_numpy and (max_version or (0, 0))[0] >= 1))
        if copy is False and not can_be_shared:
            raise CopyNeeded(f"this {'read-only ' * (place == own)}array on {self.device} cannot be given uncopied")
        x = (
            self
            if can_be_shared and not copy
            else self._copy(None, None if place == own else _device_of_dlpack(*place))
        )
        if is_for_numpy:
            return x._export().__dlpack__(max_version=max_version)
        return GpuArray(x._result(), 0).__dlpack__(stream=-1 if is_on_host else stream, max_version=max_version)

    def __reduce__(self) -> tuple[Any, ...]:
        asarray = self.__array_namespace__().asarray
        return functools.partial(asarray, device=self.device), (np.array(self._peek()),)

    def __repr__(self) -> str:
        details = [f"dtype={self.dtype}"]
        if (self.size == 0 and self.ndim > 1) or self.size > np.get_printoptions()["threshold"]:
            details.insert(0, f"shape={self.shape}")
        if self.device != "cpu":
            details.append(f"device={self.device!r}")
        return f"Array({np.array2string(self._peek(), separator=', ', prefix='Array(')}, {', '.join(details)})"

    def __str__(self) -> str:
        return str(self._peek())

    def _fall_back(
        self, name: str, reason: Unsupported | Error, function: Any, arguments: Any, keywords: Any
    ) -> NoReturn:
        if isinstance(reason, Error):
            raise reason
        raise refusal(f"{name.removeprefix('numpy.')} {reason}".rstrip()) from None
