"""Activations and softmax."""

from collections.abc import Callable
from typing import Any

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import Function, aten, lowers, rewrites_as
from ..._types import FLOATS
from ..common import require, with_an_axis
from .common import require_floats

_SQRT_HALF = 0.7071067811865476
_RSQRT_TWO_PI = 0.3989422804014327
_SQRT_TWO_OVER_PI = 0.7978845608028654
_GELU_CUBE = 0.044715


def _of_floats(*operators: Any) -> Callable[[Function], Function]:
    """The formula takes the operator's own arguments."""

    def enter(formula: Function) -> Function:
        @lowers(*operators)
        def lower(call: Call, *arguments: Any) -> Any:
            for argument in arguments:
                if isinstance(argument, Expr):
                    require_floats(call, argument)
            return formula(*arguments)

        return formula

    return enter


_of_floats(aten.sigmoid_backward)(lambda dy, y: dy * (1 - y) * y)
_of_floats(aten.tanh_backward)(lambda dy, y: dy * (1 - y * y))
_of_floats(aten.silu)(expr.silu)
_of_floats(aten.mish)(expr.mish)
_of_floats(aten.hardsigmoid)(expr.hardsigmoid)
_of_floats(aten.hardsigmoid_backward)(lambda dy, x: expr.where(expr.abs(x) < 3, dy / 6, 0))
_of_floats(aten.hardswish)(expr.hardswish)
_of_floats(aten.hardswish_backward)(lambda dy, x: expr.where(x <= -3, 0, expr.where(x < 3, dy * (x / 3 + 0.5), dy)))
_of_floats(aten.hardtanh_backward)(lambda dy, x, low, high: expr.where((x <= low) | (x >= high), 0, dy))
_of_floats(aten.leaky_relu)(lambda x, slope: expr.leaky_relu(x, negative_slope=slope))
_of_floats(aten._prelu_kernel)(lambda x, slope: expr.where(x > 0, x, x * slope))
_of_floats(aten._prelu_kernel_backward)(
    lambda dy, x, slope: (expr.where(x > 0, dy, dy * slope), expr.where(x > 0, 0, dy * x))
)
_of_floats(aten.hardshrink)(lambda x, bound: expr.where(expr.abs(x) <= bound, 0, x))
# Their meta kernels take no dynamic length.
rewrites_as(aten.hardshrink_backward, aten.softshrink_backward)(
    lambda dy, x, bound: dy.masked_fill(x.abs() <= bound, 0)
)
_of_floats(aten.log_sigmoid_forward)(lambda x: (expr.log_sigmoid(x), expr.exp(-expr.abs(x))))
_of_floats(aten.log_sigmoid_backward)(lambda dy, x, _: dy * expr.sigmoid(-x))


@lowers(aten.threshold)
def _threshold(call: Call, x: Expr, threshold: Any, value: Any) -> Expr:
    return expr.where(x <= _like(call, threshold, x), call.cast(value, call.dtype), x)


@lowers(aten.threshold_backward)
def _threshold_backward(call: Call, dy: Expr, x: Expr, threshold: Any) -> Expr:
    return expr.where(x <= _like(call, threshold, x), 0, dy)


@lowers(aten.hardtanh)
def _hardtanh(call: Call, x: Expr, low: Any, high: Any) -> Expr:
    return expr.clip(x, _like(call, low, x), _like(call, high, x))


def _like(call: Call, number: Any, x: Expr) -> Any:
    """Beside integers, a number loses its fraction."""
    return number if x.dtype in FLOATS else call.cast(number, call.dtype)


@_of_floats(aten.softshrink)
def _softshrink(x: Expr, bound: float) -> Expr:
    require(bound >= 0, f"lambda must be greater or equal to 0, but found to be {bound}.")
    return expr.where(expr.abs(x) <= bound, 0, x - expr.sign(x) * bound)


@_of_floats(aten.leaky_relu_backward)
def _leaky_relu_backward(dy: Expr, x: Expr, slope: float, is_result: bool) -> Expr:
    require(not is_result or slope >= 0, "leaky_relu in place has no gradient with a negative slope")
    return expr.where(x > 0, dy, dy * slope)


@_of_floats(aten.elu)
def _elu(x: Expr, alpha: float, scale: float, input_scale: float) -> Expr:
    return expr.where(x > 0, x * scale, expr.expm1(x * input_scale) * (alpha * scale))


@_of_floats(aten.celu)
def _celu(x: Expr, alpha: float) -> Expr:
    require(alpha != 0, "ZeroDivisionError: alpha cannot be 0 for CELU")
    return _elu(x, alpha, 1, 1 / alpha)


@_of_floats(aten.elu_backward)
def _elu_backward(dy: Expr, alpha: float, scale: float, input_scale: float, is_result: bool, x: Expr) -> Expr:
    require(not is_result or alpha >= 0, "elu in place has no gradient with a negative alpha")
    slope = x + alpha * scale if is_result else expr.exp(x * input_scale) * (alpha * scale)
    return expr.where(x <= 0, dy * input_scale * slope, dy * scale)


def _is_tanh(approximate: str) -> bool:
    require(approximate in ("none", "tanh"), "approximate argument must be either none or tanh.")
    return approximate == "tanh"


@_of_floats(aten.gelu)
def _gelu(x: Expr, approximate: str) -> Expr:
    return expr.gelu_tanh(x) if _is_tanh(approximate) else expr.gelu(x)


@_of_floats(aten.gelu_backward)
def _gelu_backward(dy: Expr, x: Expr, approximate: str) -> Expr:
    if not _is_tanh(approximate):
        return dy * (0.5 * (1 + expr.erf(x * _SQRT_HALF)) + x * (expr.exp(x * x * -0.5) * _RSQRT_TWO_PI))
    tanh = expr.tanh(_SQRT_TWO_OVER_PI * (x + _GELU_CUBE * (x * x * x)))
    inner_slope = _SQRT_TWO_OVER_PI * (1 + 3 * _GELU_CUBE * (x * x))
    return dy * (0.5 * (1 + tanh) + 0.5 * x * (1 - tanh * tanh) * inner_slope)


@_of_floats(aten.silu_backward)
def _silu_backward(dy: Expr, x: Expr) -> Expr:
    sigmoid = expr.sigmoid(x)
    return dy * sigmoid * (1 + x * (1 - sigmoid))


@_of_floats(aten.mish_backward)
def _mish_backward(dy: Expr, x: Expr) -> Expr:
    tanh = expr.tanh(expr.softplus(x))
    return dy * (tanh + x * expr.sigmoid(x) * (1 - tanh * tanh))


@_of_floats(aten.softplus)
def _softplus(x: Expr, beta: float, threshold: float) -> Expr:
    return expr.where(x * beta > threshold, x, expr.softplus(x * beta) / beta)


@_of_floats(aten.softplus_backward)
def _softplus_backward(dy: Expr, x: Expr, beta: float, threshold: float) -> Expr:
    return expr.where(x * beta > threshold, dy, dy * expr.sigmoid(x * beta))


_of_floats(aten._softmax)(lambda x, axis, _: expr.softmax(with_an_axis(x), axis=axis))
_of_floats(aten._log_softmax)(lambda x, axis, _: expr.log_softmax(with_an_axis(x), axis=axis))
_of_floats(aten._softmax_backward_data)(lambda dy, y, axis, _: y * (dy - expr.sum(with_an_axis(dy * y), axis=axis)))
_of_floats(aten._log_softmax_backward_data)(
    lambda dy, y, axis, _: dy - expr.exp(y) * expr.sum(with_an_axis(dy), axis=axis)
)
