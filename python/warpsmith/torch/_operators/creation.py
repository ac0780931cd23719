"""New tensors. Sequences and windows are worked out in f64, or in i64 if they are whole, and rounded once."""

import math
from collections.abc import Callable
from typing import Any

from ... import expr
from ..._core import Expr
from ...expr import Storage
from .._builder import Call
from .._table import aten, lowers, moves_data
from .._types import FLOATS, HALVES, Tensor
from .common import iota, require, scalar
from .special import bessel_i0

moves_data(aten.zeros, aten.zeros_like, aten.new_zeros, aten.zero, aten.ones, aten.ones_like, aten.new_ones)
moves_data(
    aten.full, aten.full_like, aten.new_full, aten.fill, aten.scalar_tensor, aten.tril_indices, aten.triu_indices
)


def _has_no_repeats(x: Tensor, *_: Any) -> bool:
    """PyTorch can fill an expanded tensor, but no program writes one."""
    return not any(
        isinstance(step, int) and step == 0 and size > 1 for size, step in zip(x.shape, x.stride(), strict=True)
    )


lowers(aten.zeros.default, aten.zeros_like, aten.new_zeros, aten._efficientzerotensor)(lambda *_: 0)
lowers(aten.zero, when=_has_no_repeats)(lambda *_: 0)
lowers(aten.ones.default, aten.ones_like, aten.new_ones)(lambda *_: 1)


@lowers(aten.scalar_tensor)
def _constant(call: Call, value: Any, *_: Any) -> Expr:
    # PyTorch lets a single 16-bit value overflow, and `torch.where(mask, x, -1e9)` relies on it.
    is_lenient = call.dtype in HALVES and all(length == 1 for length in call.shape)
    return call.cast(value, call.dtype) if is_lenient else scalar(call, value, call.dtype)


lowers(aten.full.default, aten.full_like)(lambda call, _, value, *options: _constant(call, value))
lowers(aten.fill.Scalar, when=_has_no_repeats)(lambda call, x, value: _constant(call, value))
lowers(aten.new_full)(lambda call, x, shape, value, *options: _constant(call, value))


@lowers(aten.fill.Tensor, when=_has_no_repeats)
def _fill(call: Call, x: Expr, value: Expr) -> Expr:
    require(not value.shape, f"fill_ only supports a value with no dimensions, but got {len(value.shape)}")
    return value


@lowers(aten.eye)
def _eye(call: Call, *_: Any) -> Expr:
    return iota(call, call.shape[0], 1) == iota(call, call.shape[1])


@lowers(aten.arange.start_step, aten.range.step)
def _arange(call: Call, start: Any, end: Any, step: Any, *_: Any) -> Expr:
    storage: Storage = "f64" if call.dtype in FLOATS else "i64"
    return call.cast(start, storage) + call.cast(step, storage) * call.cast(iota(call, call.shape[0]), storage)


lowers(aten.arange.default)(lambda call, *_: iota(call, call.shape[0]))
lowers(aten.arange.start, aten.range.default)(lambda call, start, end, *_: _arange(call, start, end, 1))


def _evenly_spaced(call: Call, start: Any, end: Any) -> Expr:
    """Each half counts from its own end, so both ends are exact."""
    first, last, count = call.cast(start, "f64"), call.cast(end, "f64"), call.shape[0]
    if count == 1:
        return first
    index, steps = iota(call, count), call.cast(count - 1, "f64")
    step = (last - first) / steps
    return expr.where(index < count // 2, first + step * expr.f64(index), last - step * (steps - expr.f64(index)))


@lowers(aten.linspace)
def _linspace(call: Call, start: Any, end: Any, *_: Any) -> Expr:
    if call.dtype not in FLOATS:
        start, end = call.cast(start, call.dtype), call.cast(end, call.dtype)
    return _evenly_spaced(call, start, end)


@lowers(aten.logspace)
def _logspace(call: Call, start: Any, end: Any, count: int, base: float, *_: Any) -> Expr:
    return call.cast(base, "f64") ** _linspace(call, start, end)


def _window(operator: Any, shape: Callable[..., Expr]) -> None:
    """`shape` takes each place as a fraction from 0 to 1, and then the window's own parameters."""

    @lowers(operator)
    def lower(call: Call, length: int, *arguments: Any) -> Any:
        require(call.dtype in FLOATS, f"{call.operator} expects a floating point dtype")
        is_periodic, *parameters = arguments[:-4] or [True]  # The last four say where the result goes.
        if length == 1:
            return 1
        return shape(expr.f64(iota(call, length)) / (length if is_periodic else length - 1), *parameters)


def _cosine(t: Expr, harmonic: int = 1) -> Expr:
    return expr.cos(t * (2 * harmonic * math.pi))


def _kaiser(t: Expr, beta: float = 12.0) -> Expr:
    return bessel_i0(beta * expr.sqrt(4 * t * (1 - t))) / bessel_i0(t * 0 + beta)


_window(aten.hann_window, lambda t: 0.5 - 0.5 * _cosine(t))
_window(aten.hamming_window, lambda t, alpha=0.54, beta=0.46: alpha - beta * _cosine(t))
_window(aten.blackman_window, lambda t: 0.42 - 0.5 * _cosine(t) + 0.08 * _cosine(t, 2))
_window(aten.bartlett_window, lambda t: 1 - abs(2 * t - 1))
_window(aten.kaiser_window, _kaiser)
