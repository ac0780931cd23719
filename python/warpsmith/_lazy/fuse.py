"""`fuse`. The function runs at every call, on lazy arrays, so there is no trace that could be stale."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from types import CellType, FunctionType, MappingProxyType, MethodType
from typing import Any, ParamSpec, TypeVar, overload

import numpy as np

from .. import _core
from .._error import UNSUPPORTED_CALL, Error
from . import mirror
from .base import Traced
from .containers import are_plain, are_same, contents, holding, is_container, is_mutable, refill, replace_leaves
from .elementwise import is_supported
from .operands import is_lazy, is_ndarray, require_ordinary
from .table import allows_fallback

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_NOTHING: Mapping[int, Any] = MappingProxyType({})

_LOCK_NOTE = (
    "An argument of a fused function is read-only under its other names until the call ends. "
    "Write to it through the parameter."
)

_CHANGED_TWICE = (
    "a fused function is given a copy of a {} that holds arrays, and this one was also changed under another name; "
    "change it only through the parameter"
)


@contextlib.contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _finish(result: Any, kind: type[_core.Array] | None = None, known: Mapping[int, Any] = _NOTHING) -> Any:
    """The traced arrays in it become NumPy's, or arrays of `kind`. All are computed together."""
    traced: dict[int, Traced] = {}

    def collect(value: Any) -> Any:
        if type(value) is Traced:
            traced[id(value)] = value
        return value

    restored = replace_leaves(collect, result, dict(known))
    if not traced:
        return restored
    if kind is None:
        _core.settle(list(traced.values()))
    finished = {key: each._finish() if kind is None else _as_kind(each, kind) for key, each in traced.items()}
    originals = {id(each): each for each in known.values()}
    return replace_leaves(_same, restored, originals | finished)


def _same(value: Any) -> Any:
    return value


def _as_kind(array: Traced, kind: type[_core.Array]) -> _core.Array:
    return (array._copy() if array._is_scalar else array)._as(kind)


class _Call:
    """The arguments of a call that has more than plain arrays and numbers."""

    def __init__(self, loan: _core.Loan) -> None:
        self._loan = loan
        self.like: Any = None  # An array of `warpsmith.array`, if one was given.
        self.is_nested = False
        self._given: dict[int, Any] = {}  # What the function has in place of each container, by the caller's id.
        self._originals: dict[int, Any] = {}  # The other way round, for arrays too.
        self._lent: list[Any] = []  # It keeps those ids from being used again.
        # Those that the function may change, what they held, and what the caller's held.
        self._containers: list[tuple[Any, list[Any], list[Any]]] = []
        self._copies: list[tuple[Any, Any]] = []  # An array that kernels cannot use where it is, and its copy.

    def lend(self, value: Any) -> Any:
        if id(value) in self._given:
            return self._given[id(value)]
        if (before := contents(value)) is None:
            given = self._lend_leaf(value)
            if given is value:
                return value
        else:
            self._given[id(value)] = value  # A container may lead back to itself.
            items = before if are_plain(before) else [self.lend(item) for item in before]
            given = self._given[id(value)] = value if are_same(items, before) else holding(value, items)
            if is_mutable(value):
                self._containers.append((given, items, before))
                self._originals[id(value)] = value
        if before is None or is_mutable(value):
            self._originals[id(given)] = value
        self._lent.append(given)
        return given

    def _lend_leaf(self, value: Any) -> Any:
        if type(value) is Traced:
            self.is_nested = self._loan.is_nested()
        elif is_lazy(value):
            self.like = value
            return value._as(Traced)
        # An array of strings or dates takes no part in arithmetic.
        is_numeric = is_ndarray(value) and (value.dtype.kind in "fc" or is_supported(value.dtype))
        return self._lend_array(value) if is_numeric else value

    def _lend_array(self, array: Any) -> Any:
        require_ordinary(array)
        if not is_supported(array.dtype):
            return array if allows_fallback.get() else _core.array_from_numpy(Traced, array)
        if (lent := self._loan.lend(np.asarray(array))) is not None:
            return lent
        plain = array.astype(array.dtype.newbyteorder("="))
        plain.flags.writeable = array.flags.writeable
        self._copies.append((array, plain))
        return self._loan.lend(plain)

    def give_back(self, result: Any) -> Any:
        """What the function did to its containers and to our copies also reaches the caller."""
        for array, plain in self._copies:
            if array.flags.writeable and array.astype(plain.dtype).tobytes() != plain.tobytes():
                array[...] = plain
        changed = []
        for given, items, before in self._containers:
            if are_same(now := contents(given) or [], items):
                continue
            changed.append((given, now))
            original = self._originals[id(given)]
            if original is not given and not are_same(contents(original) or [], before):
                raise Error(UNSUPPORTED_CALL, _CHANGED_TWICE.format(type(original).__name__))
        outcome = result, [now for _, now in changed]
        if self.is_nested:
            result, held = replace_leaves(_same, outcome, dict(self._originals))
        else:
            result, held = _finish(outcome, None if self.like is None else type(self.like), self._originals)
        for (given, _), items in zip(changed, held, strict=True):
            refill(self._originals[id(given)], items)
        return result


class Fused(_core.FusedFunction[Parameters, Result]):
    """A function whose NumPy calls are fused. It can be a method, and it pickles as its function does."""

    def __init__(self, function: Callable[Parameters, Result], fallback: bool) -> None:
        super().__init__()
        functools.update_wrapper(self, function)
        self._function: Any = function
        self._fallback = fallback
        self._scope: tuple[dict[str, Any], tuple[str, ...], tuple[Any, ...]] | None = None
        self._mirror: mirror.Mirror | None = None

    def _find_scope(self) -> tuple[dict[str, Any], tuple[str, ...], tuple[Any, ...]]:
        """It waits for the first call, by when the module's other functions exist."""
        function = self._function
        if type(function) is not FunctionType:
            return {}, (), (CellType(getattr(function, "__self__", function)),)  # Its object may hold arrays.
        names = mirror.names_used(function)
        if mirror.needs_mirror(function):
            self._mirror = mirror.Mirror()
        return mirror.globals_of(function), names, function.__closure__ or ()

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The base class comes here for what it cannot do itself."""
        if self._scope is None:
            self._scope = self._find_scope()
            if not (self._fallback or self._mirror):
                self._keep_usual_call(self._function, Traced, self._scope, _finish)
        function = self._function if self._mirror is None else self._mirror.reflect(self._function)
        token = allows_fallback.set(True) if self._fallback else None
        try:
            result = _core.call_fused(function, args, kwargs, Traced, self._scope, _finish)
            if result is not NotImplemented:
                return result
            loan = _core.Loan(Traced, *self._scope)
            try:
                return self._call_in_full(function, loan, args, kwargs)
            finally:
                loan.end()
        finally:
            if token is not None:
                allows_fallback.reset(token)

    @staticmethod
    def _explain(error: ValueError) -> None:
        """The base class shows it each such error of a call, and then raises that."""
        if "read-only" in str(error) and sys.version_info >= (3, 11):
            error.add_note(_LOCK_NOTE)

    def _call_in_full(self, function: Any, loan: _core.Loan, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = _Call(loan)
        for argument in (*args, *kwargs.values()):
            if not is_container(argument):
                loan.search(argument)
        args, kwargs = call.lend(args), {name: call.lend(value) for name, value in kwargs.items()}
        try:
            with _setting(mirror.device, mirror.device.get() if call.like is None else call.like.device):
                result = function(*args, **kwargs)
        except BaseException:
            call.give_back(None)
            raise
        return call.give_back(result)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        """A decorated function's name leads here, so it is pickled by that name, unless only `__main__` has it."""
        module, name = self.__module__, getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self and module != "__main__" else (Fused, (self._function, self._fallback))

    def __repr__(self) -> str:
        return f"warpsmith.fuse({self._function!r})"


@overload
def fuse(function: Callable[Parameters, Result], /, *, fallback: bool = False) -> Fused[Parameters, Result]: ...
@overload
def fuse(*, fallback: bool = False) -> Callable[[Callable[Parameters, Result]], Fused[Parameters, Result]]: ...
def fuse(function: Any = None, /, *, fallback: bool = False) -> Any:
    """Fuses the array operations of an ordinary NumPy function. NumPy arrays go in and come out.

    A call that no kernel of ours does raises `Error`. With `fallback`, NumPy does it, with its own arithmetic.
    """
    return functools.partial(fuse, fallback=fallback) if function is None else Fused(function, fallback)
