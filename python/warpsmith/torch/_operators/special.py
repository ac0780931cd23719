"""Functions that the language lacks, as formulas in f64. They are rare, so they aim to be short rather than fast."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, rewrites_as
from .common import require
from .elementwise import promoted

# B(2), B(4) and so on.
_BERNOULLI = [Fraction(each) for each in ("1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510")]
_RECURRENCE_STEPS = 12
_BESSEL_SERIES_END = 20
_GAMMA_TERMS = 100


def _in_f64(operator: Any, formula: Callable[[Expr], Expr]) -> None:
    lowers(operator)(lambda call, x: formula(call.cast(x, "f64")))


def _polynomial(x: Expr, coefficients: Sequence[Fraction | int]) -> Expr:
    """The constant term comes first."""
    total: Any = float(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + float(coefficient)
    return total  # type: ignore[no-any-return]


def _erfinv(x: Expr) -> Expr:
    """Winitzki's estimate, which has three digits, and then Halley's method."""
    size = abs(x)
    logarithm = expr.log1p(-size) + expr.log1p(size)
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    y = expr.sqrt(-logarithm / 0.147 / (expr.sqrt(middle * middle - logarithm / 0.147) + middle))
    for _ in range(3):
        excess = expr.where(size < 0.5, expr.erf(y) - size, (1 - size) - expr.erfc(y))
        y = y - excess / (2 / math.sqrt(math.pi) * expr.exp(-y * y) + y * excess)
    return expr.copysign(expr.where(size == 1, math.inf, y), x)


def _polygamma_of_positive(order: int, x: Expr) -> Expr:
    """The recurrence takes x to where the asymptotic series serves."""
    r = 1 / (x + _RECURRENCE_STEPS)
    terms = [b * math.factorial(2 * k + order + 1) / math.factorial(2 * k + 2) for k, b in enumerate(_BERNOULLI)]
    total = (math.factorial(order) / 2 + r * _polynomial(r * r, terms)) * r ** (order + 1)
    total = total + (float(math.factorial(order - 1)) * r**order if order else expr.log(r))
    for step in reversed(range(_RECURRENCE_STEPS)):
        total = total + float(math.factorial(order)) / (x + step if step else x) ** (order + 1)
    return total if order % 2 else -total


def _polygamma(order: int, x: Expr) -> Expr:
    """The reflection formula has the derivative of pi cot(pi x), which is a polynomial in the cotangent."""
    terms = [0, 1]
    for _ in range(order):
        slope = [power * term for power, term in enumerate(terms)][1:]
        terms = [-a - b for a, b in zip([*slope, 0, 0], [0, 0, *slope], strict=True)]
    fraction = x - expr.round(x)
    cotangent = expr.where(abs(fraction) == 0.5, 0, 1 / expr.tan(math.pi * fraction))
    value = _polygamma_of_positive(order, expr.where(x < 0, 1 - x, x))
    reflected = (-value if order % 2 else value) - math.prod([math.pi] * (order + 1)) * _polynomial(cotangent, terms)
    at_pole = math.nan if order == 0 else math.inf if order % 2 else -math.inf
    return expr.where(x < 0, expr.where(fraction == 0, at_pole, reflected), value)


@lowers(aten.polygamma)
def _polygamma_row(call: Call, order: int, x: Expr) -> Expr:
    require(order >= 0, "polygamma(n, x) does not support negative n.")
    return _polygamma(order, call.cast(x, "f64"))


rewrites_as(aten.polygamma_.default)(lambda x, order: x.copy_(aten.polygamma(order, x)))


def _incomplete_gamma(a: Expr, x: Expr, is_upper: bool) -> Expr:
    """A series or a continued fraction gives the smaller tail. For a large `a`, it is Temme's expansion."""
    series: Any = 1
    fraction: Any = 0
    for k in range(_GAMMA_TERMS, 0, -1):
        series = 1 + series * x / (a + k)
        fraction = k * (k - a) / (x - a + (2 * k + 1) - fraction)
    scale, is_low = expr.exp(a * expr.log(x) - x - expr.lgamma(a + 1)), x < a + 1
    tail = expr.where(x == math.inf, 0, scale * expr.where(is_low, series, a / (x - a + 1 - fraction)))

    mu = (x - a) / a
    eta = expr.copysign(expr.sqrt(2 * (mu - expr.log1p(mu))), mu)
    closed = 1 / mu - 1 / eta + (1 / eta**3 - 1 / mu**3 - 1 / mu**2 - 1 / (12 * mu)) / a
    terms = expr.where(abs(mu) < 0.01, eta * (1 / 12 - eta * 2 / 135) - 1 / 3 - 1 / (540 * a), closed)
    rest = expr.exp(-a * eta * eta / 2) / expr.sqrt(2 * math.pi * a) * terms
    large = expr.erfc(abs(eta) * expr.sqrt(a / 2)) / 2 + expr.where(mu < 0, -rest, rest)

    is_large = (a > _GAMMA_TERMS) & (abs(mu) < 0.5)
    tail = expr.where((a == math.inf) & (x < a), 0, expr.where(is_large, large, tail))
    is_lower_tail = expr.where(is_large, mu < 0, is_low)
    value = expr.where(is_lower_tail ^ is_upper, tail, 1 - tail)
    return expr.where((a >= 0) & (x >= 0) & ((a < math.inf) | (x < a)), value, math.nan)


@lowers(aten.igamma, aten.igammac, when=lambda a, x: promoted(a, x) != "f64")
def _igamma(call: Call, a: Expr, x: Expr) -> Expr:
    """The expansion has too few terms for an f64."""
    return _incomplete_gamma(call.cast(a, "f64"), call.cast(x, "f64"), call.operator is aten.igammac.default)


def _bessel(order: int, x: Expr, is_scaled: bool) -> Expr:
    """The modified function of the first kind and order 0 or 1, times e^-|x| if it `is_scaled`."""
    size = abs(x)
    near = _polynomial(x * x / 4, [Fraction(1, math.factorial(k) * math.factorial(k + order)) for k in range(40)])
    near = near * size / 2 if order else near
    terms = [Fraction(1)]
    for k in range(1, 28):
        terms.append(terms[-1] * ((2 * k - 1) ** 2 - 4 * order) / (8 * k))
    far = _polynomial(1 / size, terms) / expr.sqrt(2 * math.pi * size)
    near, far = (near * expr.exp(-size), far) if is_scaled else (near, far * expr.exp(size))
    value = expr.where(size < _BESSEL_SERIES_END, near, far)
    return expr.copysign(value, x) if order else value


def bessel_i0(x: Expr) -> Expr:
    return _bessel(0, x, is_scaled=False)


_in_f64(aten.erfinv, _erfinv)
_in_f64(aten.digamma, lambda x: _polygamma(0, x))
_in_f64(aten.i0, bessel_i0)
_in_f64(aten.special_i0e, lambda x: _bessel(0, x, is_scaled=True))
_in_f64(aten.special_i1, lambda x: _bessel(1, x, is_scaled=False))
_in_f64(aten.special_i1e, lambda x: _bessel(1, x, is_scaled=True))
