"""Lets a fused function make lazy arrays with `np.zeros`, and keep them through `np.asarray`.

NumPy's protocols reach these functions only if they are given `like=`, and ordinary code does not give it. So a
function that calls one is run with globals in which `numpy` is a stand-in, and so are the user's functions that it
calls. Every global is still read when it is used. Only a callee is replaced, so a test such as `f is relu` holds.
"""

import dis
import functools
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .. import _core
from .base import Traced
from .callees import Path, callees, owners_of, with_nested
from .elementwise import is_supported
from .operands import INT64, as_scalar, first_lazy
from .table import FUNCTIONS, Unsupported, in_standard_mode

# Where the arrays of the call in hand are.
device = ContextVar("warpsmith_array_device", default="cpu")

_CREATING = ("zeros", "ones", "empty", "full", "arange", "linspace", "indices", "eye", "identity", "tri")
_CONVERTING = ("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray")

# The interpreter reads these from a function's globals as from a plain dict.
_DIRECTLY_READ = ("__builtins__", "__file__", "__loader__", "__name__", "__package__", "__spec__")


def _creating(function: Callable[..., Any]) -> Callable[..., Any]:
    @_core.taped
    def create_like(like: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return FUNCTIONS[function](*arguments, **(keywords | {"like": like}))

    def create(*arguments: Any, **keywords: Any) -> Any:
        if _core.is_fusing():
            try:
                return create_like(_core.array_from_number(Traced, 0, INT64, device.get()), arguments, keywords)
            except Unsupported:
                pass  # An array of strings, say, is no business of ours.
        return function(*arguments, **keywords)

    return create


def _converting(function: Callable[..., Any]) -> Callable[..., Any]:
    @in_standard_mode
    def convert(*arguments: Any, **keywords: Any) -> Any:
        like = first_lazy(arguments[:1] or keywords.values())
        return function(*arguments, **keywords) if like is None else like._call(function, arguments, keywords)

    return convert


def _casting(kind: type[np.generic]) -> Callable[..., Any]:
    def cast(*arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != 1 or type(arguments[0]) is not Traced:
            return kind(*arguments, **keywords)
        x: Any = arguments[0]
        return x.astype(kind, copy=False) if x.ndim > 0 else as_scalar(x.astype(kind))

    return cast


_STAND_INS: dict[int, Callable[..., Any]] = {
    **{id(getattr(np, name)): _creating(getattr(np, name)) for name in _CREATING},
    **{id(getattr(np, name)): _converting(getattr(np, name)) for name in _CONVERTING},
    **{id(kind): _casting(kind) for kind in np.sctypeDict.values() if is_supported(np.dtype(kind))},
}


@functools.lru_cache(maxsize=1024)
def _can_mirror(code: CodeType) -> bool:
    """These would use the stand-in globals as a plain dict."""
    direct = {dis.opmap[name] for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_BUILD_CLASS")}
    return not any(
        direct.intersection(each.co_code[::2]) or {"globals", "eval", "exec"}.intersection(each.co_names)
        for each in with_nested(code)
    )


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The real ones, even for a function that a mirrored one has defined."""
    scope = function.__globals__
    return scope.real if type(scope) is _Globals else scope


def _package_of(scope: dict[str, Any]) -> str:
    return str(scope.get("__name__")).partition(".")[0]


def _is_helper(value: Any, caller: dict[str, Any]) -> bool:
    """An installed library is left alone, since it converts its arguments in order to hand them to compiled code."""
    if type(value) is not FunctionType:
        return False
    package, file = _package_of(globals_of(value)), value.__code__.co_filename
    is_library = package in sys.stdlib_module_names or package in ("numpy", "warpsmith") or "-packages" in file
    return package == _package_of(caller) or not is_library


def names_used(function: FunctionType) -> tuple[str, ...]:
    """The globals and attributes that it names, and those of the functions of its module that it names."""
    names: dict[str, None] = {}
    pending, scope = [function], globals_of(function)
    while pending:
        for name in (name for code in with_nested(pending.pop().__code__) for name in code.co_names):
            helper = scope.get(name)
            if name not in names and type(helper) is FunctionType and globals_of(helper) is scope:
                pending.append(helper)
            names[name] = None
    return tuple(names)


def _names_a_callee(code: CodeType, scope: dict[str, Any]) -> bool:
    """Whether any of its names could lead to a stand-in or a helper. That is far quicker to tell than what it calls."""
    names = {name for each in with_nested(code) for name in each.co_names}
    spaces, seen = [scope], set()
    while spaces:
        for value in map(spaces.pop().get, names):
            if id(value) in _STAND_INS or _is_helper(value, scope):
                return True
            if type(value) is ModuleType and value not in seen:
                spaces.append(vars(value))
                seen.add(value)
    return False


def needs_mirror(function: FunctionType) -> bool:
    """Whether it or a helper calls something that has a stand-in."""
    pending, seen = [function], {function}
    while pending:
        scope = globals_of(caller := pending.pop())
        for first, *rest in callees(caller.__code__) if _names_a_callee(caller.__code__, scope) else ():
            value = scope.get(first)
            for name in rest:
                value = vars(value).get(name) if type(value) is ModuleType else None
            if id(value) in _STAND_INS:
                return True
            if _is_helper(value, scope) and value not in seen:
                pending.append(value)  # type: ignore[arg-type]
                seen.add(value)  # type: ignore[arg-type]
    return False


class Mirror:
    """It keeps the stand-in globals of one fused function and of its helpers."""

    def __init__(self) -> None:
        self._scopes: dict[tuple[int, int], _Globals] = {}

    def reflect(self, function: FunctionType) -> FunctionType:
        """The same function with such globals."""
        code, real = function.__code__, globals_of(function)
        if (scope := self._scopes.get(key := (id(code), id(real)))) is None:
            if not _can_mirror(code):
                return function
            scope = self._scopes[key] = _Globals(self, code, real)
        twin = FunctionType(code, scope, function.__name__, function.__defaults__, function.__closure__)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin


class _Globals(dict[str, Any]):
    """They look each name up in the real ones."""

    def __init__(self, mirror: Mirror, code: CodeType, real: dict[str, Any]) -> None:
        super().__init__({name: real[name] for name in _DIRECTLY_READ if name in real})
        self.real = real
        self._mirror, self._code, self._callees = mirror, code, callees(code)  # The code's id is in a key.
        self._owners = {owner for path in self._callees for owner in owners_of(path)}
        self._first_names = {path[0] for path in self._callees}
        self._modules: dict[tuple[Path, ModuleType], _Module] = {}

    def __missing__(self, name: str) -> Any:
        return self.replace((name,), self.real[name]) if name in self._first_names else self.real[name]

    def replace(self, path: Path, value: Any) -> Any:
        if path in self._callees:
            return self._mirror.reflect(value) if _is_helper(value, self.real) else _STAND_INS.get(id(value), value)
        if type(value) is not ModuleType or path not in self._owners:
            return value
        if (module := self._modules.get((path, value))) is None:
            module = self._modules[path, value] = _Module(self, path, value)
        return module


class _Module:
    def __init__(self, scope: _Globals, path: Path, module: ModuleType) -> None:
        self.__origin = scope, path, module

    def __getattr__(self, name: str) -> Any:
        scope, path, module = self.__origin
        value = scope.replace((*path, name), getattr(module, name))
        if module is np:  # Any other module's names may change.
            vars(self)[name] = value
        return value
