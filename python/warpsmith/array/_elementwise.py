"""The elementwise functions. NumPy has a ufunc of each name, whose meaning is recorded as an operator's is."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from .._core import elementwise
from .._lazy import operands
from .._lazy.elementwise import is_bfloat16, is_float
from .._lazy.functions import selection
from .._lazy.table import in_standard_mode
from ._array import Array
from ._creation import asarray, own, zeros_like

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "ceil", "clip", "conj", "copysign",
    "cos", "cosh", "divide", "equal", "exp", "expm1", "floor", "floor_divide", "greater", "greater_equal", "hypot",
    "imag", "isfinite", "isinf", "isnan", "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp",
    "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative",
    "nextafter", "not_equal", "positive", "pow", "real", "reciprocal", "remainder", "round", "sign", "signbit",
    "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh", "trunc",
]  # fmt: skip

Function = TypeVar("Function", bound=Callable[..., Array])


class Unary(Protocol):
    def __call__(self, x: Array, /) -> Array: ...


class Binary(Protocol):
    def __call__(self, x1: Array | float, x2: Array | float, /) -> Array: ...


def beside_an_array(*values: Any) -> list[Any]:
    """Python's numbers stay as they are, to take an array's type, unless there is no array."""
    if all(map(operands.is_weak, values)):
        return [asarray(values[0]), *values[1:]]
    like = operands.first_lazy(values)
    device = None if like is None else like.device
    return [
        each if operands.is_weak(each) or operands.is_lazy(each) else asarray(each, device=device) for each in values
    ]


def _in_full(ufunc: np.ufunc, *values: Any) -> Array:
    given = beside_an_array(*values)
    if (like := operands.first_lazy(given)) is not None and is_bfloat16(like.dtype):
        given = [operands.number(each, like.dtype, like) if type(each) is float else each for each in given]
    return Array._ufunc(ufunc, "__call__", tuple(given), {})


def _named(function: Function, name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__module__ = "warpsmith.array"
    function.__doc__ = f"The standard's `{name}`, element by element."
    return function


def _unary(name: str) -> Unary:
    ufunc = getattr(np, name)

    def function(x: Array, /) -> Array:
        result = elementwise(ufunc, (x,))
        return _in_full(ufunc, x) if result is None else result

    return _named(function, name)


def _binary(name: str) -> Binary:
    ufunc = getattr(np, name)

    def function(x1: Array | float, x2: Array | float, /) -> Array:
        result = elementwise(ufunc, (x1, x2))
        return _in_full(ufunc, x1, x2) if result is None else result

    return _named(function, name)


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
add = _binary("add")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atan2 = _binary("atan2")
atanh = _unary("atanh")
bitwise_and = _binary("bitwise_and")
bitwise_invert = _unary("bitwise_invert")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
ceil = _unary("ceil")
conj = _unary("conj")
copysign = _binary("copysign")
cos = _unary("cos")
cosh = _unary("cosh")
divide = _binary("divide")
equal = _binary("equal")
exp = _unary("exp")
expm1 = _unary("expm1")
floor = _unary("floor")
floor_divide = _binary("floor_divide")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
less = _binary("less")
less_equal = _binary("less_equal")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_not = _unary("logical_not")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
negative = _unary("negative")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
positive = _unary("positive")
pow = _binary("pow")
reciprocal = _unary("reciprocal")
remainder = _binary("remainder")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
subtract = _binary("subtract")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")


# NumPy's functions of these names are not ufuncs.


@in_standard_mode
def clip(x: Array, /, min: Array | float | None = None, max: Array | float | None = None) -> Array:
    x = own(x)
    clipped = selection.clip(x, min, max)
    return operands.astype(clipped, x.dtype) if is_float(clipped.dtype) == is_float(x.dtype) else clipped


def round(x: Array, /) -> Array:
    return selection.round(own(x))


def real(x: Array, /) -> Array:
    return own(x)


def imag(x: Array, /) -> Array:
    return zeros_like(x)
