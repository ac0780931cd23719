"""Lets a fused function make lazy arrays with `np.zeros`, and keep them through `np.asarray`.

NumPy's protocols reach these functions only if they are given `like=`, and ordinary code does not give it. So a
function that names one is run with globals in which `numpy` is a stand-in. Every global is still read when it is used.
"""

import dis
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .. import _core
from .base import Traced
from .operands import INT64, first_lazy
from .table import FUNCTIONS, Unsupported

# Where the arrays of the call in hand are.
device = ContextVar("warpsmith_array_device", default="cpu")

_CREATING = ("zeros", "ones", "empty", "full", "arange", "linspace", "indices", "eye", "identity", "tri")
_CONVERTING = ("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray")


def _creating(function: Callable[..., Any]) -> Callable[..., Any]:
    def create(*arguments: Any, **keywords: Any) -> Any:
        if _core.is_fusing() and function in FUNCTIONS:
            like = _core.array_from_number(Traced, 0, INT64, device.get())
            try:
                return FUNCTIONS[function](*arguments, **{**keywords, "like": like})
            except Unsupported:
                pass  # An array of strings, say, is no business of ours.
        return function(*arguments, **keywords)

    return create


def _converting(function: Callable[..., Any]) -> Callable[..., Any]:
    def convert(*arguments: Any, **keywords: Any) -> Any:
        like = first_lazy(arguments[:1])
        return function(*arguments, **keywords) if like is None else like._call(function, arguments, keywords)

    return convert


class _Numpy:
    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = _stand_in(getattr(np, name))
        return value


_STAND_INS: dict[int, Any] = {
    id(np): _Numpy(),
    **{id(getattr(np, name)): _creating(getattr(np, name)) for name in _CREATING},
    **{id(getattr(np, name)): _converting(getattr(np, name)) for name in _CONVERTING},
}


def _stand_in(value: Any) -> Any:
    return _STAND_INS.get(id(value), value)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


@functools.lru_cache(maxsize=1024)
def _can_mirror(code: CodeType) -> bool:
    """These would use the stand-in globals as a plain dict."""
    direct = {dis.opmap[name] for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_BUILD_CLASS")}
    return not any(
        direct.intersection(each.co_code[::2]) or {"globals", "eval", "exec"}.intersection(each.co_names)
        for each in _with_nested(code)
    )


def names_used(function: FunctionType) -> tuple[str, ...]:
    """The globals and attributes that it names, and those of the functions of its module that it names."""
    names: dict[str, None] = {}
    pending = [function]
    while pending:
        for name in (name for code in _with_nested(pending.pop().__code__) for name in code.co_names):
            helper = function.__globals__.get(name)
            if name not in names and type(helper) is FunctionType and helper.__globals__ is function.__globals__:
                pending.append(helper)
            names[name] = None
    return tuple(names)


def needs_mirror(names: tuple[str, ...]) -> bool:
    return not set(names).isdisjoint(_CREATING + _CONVERTING)


class Mirror(dict[str, Any]):
    """Globals that look each name up in the real ones."""

    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__({name: value for name, value in real.items() if name.startswith("__") and name.endswith("__")})
        self._real = real

    def __missing__(self, name: str) -> Any:
        value = self._real[name]
        return (
            self.reflect(value) if type(value) is FunctionType and value.__globals__ is self._real else _stand_in(value)
        )

    def reflect(self, function: FunctionType) -> FunctionType:
        """The same function with these globals."""
        if not _can_mirror(function.__code__):
            return function
        twin = FunctionType(function.__code__, self, function.__name__, function.__defaults__, function.__closure__)
        twin.__kwdefaults__, twin.__dict__ = function.__kwdefaults__, function.__dict__
        return twin
