"""The table from NumPy's functions to ours, and what happens to a call that is not in it."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numpy as np

from .. import _core, expr
from .._error import UNSUPPORTED_CALL, Error

Function = TypeVar("Function", bound=Callable[..., Any])


class _Operations:
    """The language's functions, which give an array for arrays, and a tree for trees."""

    def __getattr__(self, name: str) -> Any:
        function = vars(self)[name] = _core.taped(getattr(expr, name))
        return function


ops = _Operations()

# By NumPy's function or ufunc, or by the name of a ufunc's method, such as "reduce". Each has NumPy's parameters.
FUNCTIONS: dict[object, Callable[..., Any]] = {}

# These only move data or handle integers, so NumPy's own cannot give other bits.
LEFT_TO_NUMPY: set[object] = set()

# NumPy dispatches these on `like`, and then leaves it out of the arguments.
TAKE_LIKE: set[object] = set()

allows_fallback = ContextVar("warpsmith_fallback", default=False)


def in_standard_mode(function: Function) -> Function:
    """Shields a function's own arithmetic and conversions from the thread's flush-to-zero and rounding settings.

    `_core.taped` does the same, so this is for the entry points that have no tape.
    """

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return _core.call_in_standard_mode(function, arguments, keywords)

    return cast(Function, call)


def implements(*functions: object) -> Callable[[Function], Function]:
    def register(implementation: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def creates(*functions: object) -> Callable[[Function], Function]:
    """As `implements`, for a function that may have no lazy array among its arguments, and so takes `like`."""
    TAKE_LIKE.update(functions)
    return implements(*functions)


class Unsupported(Exception):
    """We cannot take these arguments. The message, such as "with mode='wrap'", follows the call's name."""


def _keywords_lacked(function: Any, keywords: dict[str, Any]) -> list[str]:
    """A newer NumPy may have more parameters. A keyword that NumPy lacks too is the caller's mistake."""
    ours = inspect.signature(FUNCTIONS[function]).parameters
    if any(each.kind is each.VAR_KEYWORD for each in ours.values()):
        return []
    lacked = [name for name in keywords if name not in ours]
    with contextlib.suppress(ValueError):  # Some functions in C have no signature.
        lacked = [name for name in lacked if name in inspect.signature(function).parameters]
    return lacked


def implement(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls ours in place of one of NumPy's functions, or raises `Unsupported`."""
    if (implementation := FUNCTIONS.get(function)) is None:
        raise Unsupported
    try:
        return implementation(*arguments, **keywords)
    except TypeError:
        if keywords and (lacked := _keywords_lacked(function, keywords)):
            raise Unsupported(f"with `{lacked[0]}`") from None
        raise


def name_of(function: Any) -> str:
    """Another library's ufunc does not say whose it is."""
    name = function.__name__
    module = getattr(function, "__module__", "numpy" if getattr(np, name, None) is function else None)
    return f"{module}.{name}" if module else f"the ufunc {name}"


def refusal(call: str, detail: object = "") -> Error:
    advice = "move it out of the fused function, or allow NumPy's own arithmetic with fuse(fallback=True)"
    return Error(UNSUPPORTED_CALL, f"{call}{f' {detail}' if str(detail) else ''} is not supported; {advice}")
