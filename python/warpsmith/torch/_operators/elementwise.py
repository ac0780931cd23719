"""Operators on each element, with PyTorch's promotion."""

import math
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from ... import expr
from ..._core import Expr
from ...expr import Storage
from .._builder import Call
from .._table import Function, aten, decomposes, lowers, moves_data, rewrites_as
from .._types import FLOATS, HALVES, STORAGES, Tensor, tensors_in
from .common import require, scalar, sinc, widened

_LN_2 = 0.6931471805599453


def promoted(*examples: Any) -> Storage:
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.NO_OPMATH
    return STORAGES[elementwise_dtypes(*examples, type_promotion_kind=kind)[1]]


def operand(call: Call, value: Any, example: Any, storage: Storage, is_rounded: bool = False) -> Expr:
    """In the type that the arithmetic is done in. A scalar skips the rounding to 16 bits, unless it `is_rounded`."""
    if is_rounded or (isinstance(example, torch.Tensor) and example.dim() > 0):
        value = call.cast(value, storage)
    return widened(call, value, storage)


def elementwise(
    *operators: Any, compares: bool = False, rounds: Collection[int] = ()
) -> Callable[[Function], Function]:
    """The formula takes each tensor or scalar in the result's type, or in their common type if it `compares`.

    `rounds` has the positions at which PyTorch's CPU kernel rounds a scalar to 16 bits, as it does any other operand.
    """

    def enter(formula: Function) -> Function:
        @lowers(*operators, takes_numbers=True)
        def lower(call: Call, *arguments: Any) -> Any:
            storage = promoted(*call.examples) if compares else call.dtype
            operands = [
                x if x is None or isinstance(x, str) else operand(call, x, example, storage, position in rounds)
                for position, (x, example) in enumerate(zip(arguments, call.examples, strict=True))
            ]
            return formula(*operands)

        return formula

    return enter


_EVERY = range(3)

# One operand.

for _name in (
    *("abs", "ceil", "floor", "round", "trunc", "reciprocal", "sqrt", "rsqrt", "erf", "erfc", "lgamma", "sigmoid"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
):
    elementwise(getattr(aten, _name).default)(getattr(expr, _name))
for _name in ("isnan", "isinf", "signbit"):
    elementwise(getattr(aten, _name).default, compares=True)(getattr(expr, _name))
elementwise(aten.neg)(expr.negative)
elementwise(aten.relu)(lambda x: expr.maximum(x, 0))
elementwise(aten.frac)(lambda x: x - expr.trunc(x))
elementwise(aten.sign, aten.sgn)(lambda x: expr.where(expr.isnan(x), 0, expr.sign(x)))
elementwise(aten.angle)(lambda x: expr.where(x < 0, math.pi, expr.where(expr.isnan(x), x, 0)))
elementwise(aten.sinc)(sinc)
elementwise(aten.isposinf, compares=True)(lambda x: expr.isinf(x) & (x > 0))
elementwise(aten.isneginf, compares=True)(lambda x: expr.isinf(x) & (x < 0))
lowers(aten.bitwise_not)(lambda call, x: ~x)
lowers(aten.logical_not)(lambda call, x: ~call.cast(x, "bool"))


@lowers(aten.round.decimals)
def _round_to_decimals(call: Call, x: Expr, decimals: int) -> Expr:
    if x.dtype not in FLOATS:
        require(decimals == 0, "round with decimals is not implemented for integers")
        return x
    scale = widened(call, float(f"1e{abs(decimals)}"), x.dtype)
    return expr.round(x / scale) * scale if decimals < 0 else expr.round(x * scale) / scale


@lowers(aten.nan_to_num)
def _nan_to_num(call: Call, x: Expr, nan: Any, high: Any, low: Any) -> Expr:
    if x.dtype not in FLOATS:
        return x
    most = torch.finfo(call.result.dtype).max
    finite = expr.where(x == -math.inf, -most if low is None else low, expr.where(expr.isnan(x), nan or 0, x))
    return expr.where(x == math.inf, most if high is None else high, finite)


@lowers(aten.logit)
def _logit(call: Call, x: Expr, eps: float | None) -> Expr:
    x = widened(call, x, call.dtype)
    if eps is not None and eps >= 0:
        low = widened(call, eps, call.dtype)
        x = expr.where(x < low, low, expr.where(x > 1 - low, 1 - low, x))
    return expr.log(x / (1 - x))


# Two operands.

for _operator, _function in [
    (aten.eq, expr.equal),
    (aten.ne, expr.not_equal),
    (aten.lt, expr.less),
    (aten.le, expr.less_equal),
    (aten.gt, expr.greater),
    (aten.ge, expr.greater_equal),
]:
    elementwise(_operator, compares=True, rounds=_EVERY)(_function)
for _name in (
    *("maximum", "minimum", "atan2", "hypot", "logaddexp", "copysign", "remainder"),
    *("bitwise_and", "bitwise_or", "bitwise_xor"),
):
    elementwise(getattr(aten, _name), rounds=_EVERY)(getattr(expr, _name))
elementwise(aten.bitwise_left_shift, aten.__lshift__)(expr.bitwise_left_shift)
elementwise(aten.bitwise_right_shift, aten.__rshift__)(expr.bitwise_right_shift)
elementwise(aten.mul, rounds=[0])(expr.multiply)
elementwise(aten.div.Tensor, aten.div.Scalar, rounds=[0])(expr.divide)
elementwise(aten.pow.Tensor_Tensor, aten.pow.Scalar, rounds=_EVERY)(expr.pow)
elementwise(aten.fmax)(lambda a, b: expr.where(expr.isnan(b) | (a > b), a, b))
elementwise(aten.fmin)(lambda a, b: expr.where(expr.isnan(b) | (a < b), a, b))
elementwise(aten.xlogy)(lambda x, y: expr.where((x == 0) & ~expr.isnan(y), 0, x * expr.log(y)))
lowers(aten.logical_and)(lambda call, a, b: call.cast(a, "bool") & call.cast(b, "bool"))
lowers(aten.logical_or)(lambda call, a, b: call.cast(a, "bool") | call.cast(b, "bool"))
lowers(aten.logical_xor)(lambda call, a, b: call.cast(a, "bool") ^ call.cast(b, "bool"))
lowers(aten.nextafter, when=lambda a, b: promoted(a, b) not in HALVES)(
    lambda call, a, b: expr.nextafter(call.cast(a, call.dtype), call.cast(b, call.dtype))
)
moves_data(aten.where.self, aten.nextafter, aten.frexp, aten.gcd, aten.lcm)


@lowers(aten.add, aten.sub, aten.rsub, takes_numbers=True)
def _add(call: Call, a: Any, b: Any, alpha: Any) -> Expr:
    family = call.operator.overloadpacket
    if family is not aten.add:
        has_bool = any(isinstance(x, bool) or getattr(x, "dtype", None) == "bool" for x in (a, b))
        require(not has_bool, "Subtraction, the `-` operator, with a bool tensor is not supported")
    is_whole = call.dtype in FLOATS or not isinstance(call.examples[2], float)
    require(is_whole, "For integral input tensors, argument alpha must not be a floating point number")
    is_scaled = not (isinstance(alpha, int) and alpha == 1)
    ordered = (b, a, alpha) if family is aten.rsub else (a, b, alpha)
    first, second, scale = (operand(call, x, None, call.dtype, is_rounded=True) for x in ordered)
    term = second * scale if is_scaled else second
    return first + term if family is aten.add else first - term


@decomposes(aten.mul)
def _complex_product(a: Tensor, b: Any) -> Any:
    """Rotary embeddings are often written so, and it is all the arithmetic that they do on complex numbers."""
    dtype = torch.result_type(a, b)
    if not dtype.is_complex or any(x.layout != torch.strided for x in tensors_in((a, b))):
        return NotImplemented
    a, b = (x.to(dtype).resolve_conj() if isinstance(x, torch.Tensor) else complex(x) for x in (a, b))
    return torch.complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


# PyTorch's decomposition writes in place, which a traced graph may not.
decomposes(aten.polar)(lambda length, angle: torch.complex(length * angle.cos(), length * angle.sin()))


@elementwise(aten.logaddexp2)
def _logaddexp2(a: Expr, b: Expr) -> Expr:
    rest = expr.log1p(expr.exp2(-abs(a - b))) / _LN_2
    return expr.where(expr.isinf(a) & (a == b), a, expr.maximum(a, b) + rest)


@lowers(aten.pow.Tensor_Scalar)
def _power(call: Call, x: Expr, exponent: Any) -> Expr:
    """The exponent is compiled in, since a few have much faster forms."""
    x = widened(call, x, call.dtype)
    if call.dtype not in FLOATS:
        require(exponent >= 0, "Integers to negative integer powers are not allowed.")
    elif exponent in (0.5, -0.5):
        return expr.sqrt(x) if exponent > 0 else expr.rsqrt(x)
    elif exponent in (1, 2, 3, 4, -1, -2):
        return 1 / (x * x) if exponent == -2 else x if exponent == 1 else x ** int(exponent)
    return x ** widened(call, scalar(call, exponent, call.dtype))


def _rounds_down(a: Expr, b: Expr) -> Expr:
    """Whether the quotient of two integers is negative and not whole."""
    return (a % b != 0) & ((a < 0) ^ (b < 0))


@elementwise(aten.fmod, rounds=_EVERY)
def _fmod(a: Expr, b: Expr) -> Expr:
    if a.dtype in FLOATS:
        return expr.copysign(abs(a) % abs(b), a)
    return expr.where(_rounds_down(a, b), a % b - b, a % b)


@elementwise(aten.div.Tensor_mode, aten.div.Scalar_mode, aten.floor_divide, rounds=[0])
def _divide(a: Expr, b: Expr, mode: str | None = "floor") -> Expr:
    if mode is None:
        return a / b
    if mode == "trunc":
        return expr.trunc(a / b) if a.dtype in FLOATS else expr.where(_rounds_down(a, b), a // b + 1, a // b)
    if a.dtype not in FLOATS:
        return a // b
    # With an infinity, our `//` follows the Array API, and PyTorch follows Python.
    is_just_below_zero = expr.isinf(b) & (expr.sign(a) == -expr.sign(b))
    return expr.where(expr.isinf(a) & (b != 0), math.nan, expr.where(is_just_below_zero, -1, a // b))


def _may_divide_by_zero(a: Any, b: Any, rounding_mode: str | None = "floor") -> bool:
    for x in (a, b):
        if isinstance(x, torch.Tensor):
            if not (x.is_cpu and x.numel()) or x.is_floating_point() or x.is_complex():
                return False
        elif isinstance(x, float | complex | torch.SymFloat):
            return False
    return rounding_mode is not None and (isinstance(b, torch.Tensor) or (isinstance(b, int) and b == 0))


_DIVISIONS = (aten.div.Tensor_mode, aten.div.Scalar_mode, aten.floor_divide, aten.remainder, aten.fmod)


@rewrites_as(*_DIVISIONS, when=_may_divide_by_zero)
def _refuse_zero_divisor(a: Any, b: Any, *_: Any, **__: Any) -> Any:
    """PyTorch refuses to divide integers by zero on the CPU. On a GPU it gives any value, and we give 0."""
    require(isinstance(b, torch.Tensor), "ZeroDivisionError")
    aten._assert_async.msg(b.all(), "ZeroDivisionError")
    return NotImplemented


# More operands.

elementwise(aten.addcmul)(lambda x, a, b, value: x + value * a * b)
elementwise(aten.addcdiv)(lambda x, a, b, value: x + value * a / b)


@elementwise(aten.lerp)
def _lerp(start: Expr, end: Expr, weight: Expr) -> Expr:
    """It works from the nearer end, so weights of 0 and 1 give the ends themselves."""
    span = end - start
    return expr.where(abs(weight) < 0.5, start + weight * span, end - span * (1 - weight))


@lowers(aten.clamp, aten.clamp_min)
def _clamp(call: Call, x: Expr, low: Any, high: Any = None) -> Expr:
    x = operand(call, x, None, call.dtype, is_rounded=True)
    for bound, keep in ((low, expr.maximum), (high, expr.minimum)):
        if bound is not None:
            x = keep(x, widened(call, scalar(call, bound, call.dtype)))
    return x


lowers(aten.clamp_max)(lambda call, x, high: _clamp(call, x, None, high))


@lowers(aten.where.self)
def _where(call: Call, condition: Expr, a: Expr, b: Expr) -> Expr:
    return expr.where(call.cast(condition, "bool"), call.cast(a, call.dtype), call.cast(b, call.dtype))
