"""The table from NumPy's functions to ours, and what happens to a call that is not in it."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from .. import expr
from .._error import UNSUPPORTED_CALL, Error

Function = TypeVar("Function", bound=Callable[..., Any])

# The language's functions give an array for arrays, and a tree for trees, which their stubs do not say.
ops: Any = expr

# By NumPy's function or ufunc, or by the name of a ufunc's method, such as "reduce". Each has NumPy's parameters.
FUNCTIONS: dict[object, Callable[..., Any]] = {}

# These only move data or handle integers, so NumPy's own cannot give other bits.
LEFT_TO_NUMPY: set[object] = set()

# NumPy dispatches these on `like`, and then leaves it out of the arguments.
TAKE_LIKE: set[object] = set()

allows_fallback = ContextVar("warpsmith_fallback", default=False)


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


def name_of(function: Any) -> str:
    return f"{getattr(function, '__module__', 'numpy')}.{function.__name__}"


def refusal(call: str, detail: object = "") -> Error:
    advice = "move it out of the fused function, or allow NumPy's own arithmetic with fuse(fallback=True)"
    return Error(UNSUPPORTED_CALL, f"{call}{f' {detail}' if str(detail) else ''} is not supported; {advice}")
