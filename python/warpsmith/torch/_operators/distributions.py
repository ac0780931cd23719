"""Random values. Each call takes one seed, and its values depend only on that and on their row-major position."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch._prims import rng_prims

from ... import expr
from ..._core import Expr
from ...expr import Operand
from .._builder import Call
from .._table import aten, lowers, replaces, rewrites_as
from .._types import Tensor
from .common import require

_DIGITS = {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}


def _width(call: Call) -> str:
    require(call.dtype in _DIGITS, f"{call.operator.overloadpacket} gives floats, and not {call.dtype}")
    return "f64" if call.dtype == "f64" else "f32"


def _uniform(call: Call, dtype: Any = "f32") -> Expr:
    return expr.random_uniform(call.seed(), call.shape, dtype=dtype)


def _open_uniform(seed: Expr, shape: Any, draw: int = 0) -> Expr:
    """Never 0 or 1, and fine enough for a distribution's tails."""
    return expr.maximum(expr.random_uniform(seed, shape, draw=draw, dtype="f64"), math.ldexp(1, -54))


def _normal(call: Call) -> Expr:
    dtype: Any = _width(call)
    return expr.random_normal(call.seed(), call.shape, dtype=dtype)


def _words(call: Call) -> Expr:
    seed = call.seed()
    low, high = (expr.u64(expr.random_bits(seed, call.shape, draw=draw)) for draw in (0, 1))
    return high << 32 | low


@lowers(aten.rand.default, aten.rand.generator, aten.rand_like)
def _rand(call: Call, *_: Any) -> Expr:
    uniform = _uniform(call, _width(call))
    # Rounding to 16 bits could give 1.
    steps = 1 << _DIGITS[call.dtype]
    return uniform if uniform.dtype == call.dtype else expr.floor(uniform * steps) / steps


@lowers(aten.uniform)
def _between(call: Call, x: Expr, low: float, high: float, *_: Any) -> Expr:
    require(low <= high, f"uniform_ expects to return a [from, to) range, but found from={low} > to={high}")
    value = call.cast(_rand(call) * (high - low) + low, call.dtype)
    return expr.where(value == call.cast(high, call.dtype), low, value)


lowers(aten.randn.default, aten.randn.generator, aten.randn_like)(lambda call, *_: _normal(call))


@lowers(aten.normal)
def _scaled_normal(call: Call, mean: Operand, deviation: Operand, *_: Any) -> Expr:
    require(isinstance(deviation, Expr) or deviation >= 0, f"normal expects std >= 0.0, but found std {deviation}")
    return _normal(call) * deviation + mean


lowers(aten.normal_functional)(lambda call, x, *rest: _scaled_normal(call, *rest))


@rewrites_as(aten.normal.Tensor_Tensor, aten.normal.float_Tensor)
def _check_deviations(mean: Any, deviation: Tensor, **_: Any) -> Any:
    torch._assert_async((deviation >= 0).all(), "normal expects all elements of std >= 0.0")
    return NotImplemented


@lowers(aten.log_normal)
def _log_normal(call: Call, x: Expr, mean: float, deviation: float, *_: Any) -> Expr:
    require(deviation > 0, f"log_normal_ expects std > 0.0, but found std={deviation}")
    return expr.exp(_scaled_normal(call, mean, deviation))


@lowers(aten.exponential)
def _exponential(call: Call, x: Expr, rate: float, *_: Any) -> Expr:
    require(_width(call) and rate > 0, f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    return -expr.log(_open_uniform(call.seed(), call.shape)) / rate


@lowers(aten.cauchy)
def _cauchy(call: Call, x: Expr, median: float, scale: float, *_: Any) -> Expr:
    require(_width(call) and scale > 0, f"cauchy_ expects sigma > 0.0, but found sigma={scale}")
    return expr.tan((_open_uniform(call.seed(), call.shape) - 0.5) * math.pi) * scale + median


@lowers(aten.geometric)
def _geometric(call: Call, x: Expr, p: float, *_: Any) -> Expr:
    require(0 < p < 1, f"geometric_ expects p to be in (0, 1), but got p={p}")
    return expr.ceil(expr.log(_open_uniform(call.seed(), call.shape)) / expr.log1p(call.cast(-p, "f64")))


@lowers(aten.bernoulli)
def _bernoulli(call: Call, x: Expr, p: Operand, *_: Any) -> Expr:
    p = x if call.operator is aten.bernoulli.default else p
    require(isinstance(p, Expr) or 0 <= p <= 1, f"bernoulli_ expects p to be in [0, 1], but got p={p}")
    return _uniform(call, "f64" if getattr(p, "dtype", None) == "f64" else "f32") < p


@rewrites_as(aten.bernoulli.default, aten.bernoulli.Tensor)
def _check_chances(*tensors: Tensor, **_: Any) -> Any:
    torch._assert_async(((tensors[-1] >= 0) & (tensors[-1] <= 1)).all(), "bernoulli expects every p to be in [0, 1]")
    return NotImplemented


def _integers(call: Call, low: Any, high: Any) -> Any:
    """From `low` to below `high`, which is None for every whole number that the type has."""
    dtype = call.result.dtype
    if call.dtype in _DIGITS:
        least, most = -(1 << _DIGITS[call.dtype]), 1 << _DIGITS[call.dtype]
    else:
        least, most = (0, 1) if call.dtype == "bool" else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    high = most + 1 if high is None else high
    if isinstance(high, Expr):
        return expr.i64(_words(call) % expr.u64(expr.i64(high) - low)) + low
    require(low < high, f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}")
    require(call.dtype in _DIGITS or least <= low and high - 1 <= most, f"the range is out of bounds for {dtype}")
    is_every_word = isinstance(high - low, int) and high - low == 1 << 64
    return expr.i64(_words(call) if is_every_word else _words(call) % (high - low)) + low


def _lower_integers(bounds: Callable[..., tuple[Any, Any]], *operators: Any) -> None:
    lowers(*operators)(lambda call, *arguments: _integers(call, *bounds(*arguments)))


_lower_integers(lambda *_: (0, None), aten.random.default)
_lower_integers(lambda high, *_: (0, high), aten.randint.default, aten.randint.generator)
_lower_integers(lambda low, high, *_: (low, high), aten.randint.low, aten.randint.low_generator)
_lower_integers(
    lambda x, high, *_: (0, high),
    *(aten.random.to, aten.randint_like.default, aten.randint_like.generator),
    *(aten.randint_like.Tensor, aten.randint_like.Tensor_generator),
)
_lower_integers(
    lambda x, low, high, *_: (low, high),
    *(getattr(aten.random, "from"), aten.randint_like.low_dtype, aten.randint_like.low_generator_dtype),
)
lowers(aten.randperm)(lambda call, *_: expr.argsort(_words(call)))


@rewrites_as(aten.multinomial)
def _check_weights(weights: Tensor, count: int, replacement: bool = False, **_: Any) -> Any:
    require(weights.is_floating_point(), f"multinomial only supports floating-point dtypes, got: {weights.dtype}")
    require(count > 0, "cannot sample n_sample <= 0 samples")
    require(replacement or count <= weights.size(-1), "cannot sample n_sample > prob_dist.size(-1) samples")
    is_valid = ((weights >= 0) & (weights < math.inf)).all() & (weights > 0).any(-1).all()
    torch._assert_async(is_valid, "probability tensor contains either `inf`, `nan` or element < 0, or sums to 0")
    return NotImplemented


@lowers(aten.multinomial)
def _multinomial(call: Call, weights: Expr, count: Any, replacement: bool, *_: Any) -> Expr:
    weights, shape = expr.f64(weights), call.shape_of(weights)
    if replacement or count == 1:
        sums = expr.cumulative_sum(weights)
        return expr.minimum(expr.searchsorted(sums, _uniform(call, "f64") * sums[..., -1:], right=True), shape[-1] - 1)
    # Each outcome waits an exponential time at its own rate, and the first to arrive are the sample.
    return expr.top_k_indices(weights / -expr.log(_open_uniform(call.seed(), shape)), count)


def _first_accepted(candidates: Expr, is_accepted: Expr) -> Expr:
    """Rejection sampling, with all the rounds side by side along the last axis."""
    return expr.take_along_axis(candidates, expr.argmax(is_accepted))[..., 0]


if not torch._C._dispatch_has_kernel_for_dispatch_key("aten::_standard_gamma", "Meta"):  # PyTorch 2.11 has none.
    torch.library.impl("aten::_standard_gamma", "Meta", lambda alpha, generator=None: torch.empty_like(alpha))


@lowers(aten._standard_gamma)
def _gamma(call: Call, alpha: Expr, *_: Any) -> Expr:
    """Marsaglia and Tsang's method. A round accepts over 95%, so all fail less than once in 2^51."""
    seed, rounds, alpha = call.seed(), (*call.shape, 12), expr.f64(alpha)
    d = (expr.where(alpha < 1, alpha + 1, alpha) - 1 / 3)[..., None]
    x = expr.random_normal(seed, rounds, dtype="f64")
    v = (1 + x * expr.rsqrt(9 * d)) ** 3
    is_accepted = expr.log(_open_uniform(seed, rounds, 1)) < x * x / 2 + d * (1 - v + expr.log(v))
    boost = expr.where(alpha < 1, _open_uniform(seed, call.shape, 2) ** (1 / alpha), 1)
    return expr.maximum(_first_accepted(d * v, is_accepted) * boost, torch.finfo(call.result.dtype).tiny)


@rewrites_as(aten._sample_dirichlet)
def _dirichlet(alpha: Tensor, generator: Any = None) -> Tensor:
    gamma, limits = aten._standard_gamma(alpha.double(), generator), torch.finfo(alpha.dtype)
    return (gamma / gamma.sum(-1, keepdim=True)).clamp(limits.tiny, 1 - limits.eps / 2).to(alpha.dtype)


@rewrites_as(aten.poisson)
def _check_rates(rate: Tensor, *_: Any, **__: Any) -> Any:
    torch._assert_async((rate >= 0).all(), "invalid Poisson rate, expected rate to be non-negative")
    return NotImplemented


@lowers(aten.poisson)
def _poisson(call: Call, rate: Expr, *_: Any) -> Expr:
    """Inversion below a rate of 10, and from there Hörmann's transformed rejection, of which a round accepts 75%."""
    seed, rounds, rate = call.seed(), (*call.shape, 28), expr.f64(rate)[..., None]
    counts = call.cast(expr.iota(50), "f64")

    def log_chance(count: Expr) -> Expr:
        return expr.where(count == 0, 0, count * expr.log(rate)) - rate - expr.lgamma(count + 1)

    below = expr.cumulative_sum(expr.exp(log_chance(counts))) < _open_uniform(seed, (*call.shape, 1))
    u, v = _open_uniform(seed, rounds, 1) - 0.5, _open_uniform(seed, rounds, 2)
    margin, b = 0.5 - abs(u), 0.931 + 2.53 * expr.sqrt(rate)
    a = 0.02483 * b - 0.059
    count = expr.floor((2 * a / margin + b) * u + rate + 0.43)
    hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / expr.square(margin) + b)
    large = _first_accepted(count, (count >= 0) & (expr.log(v * hat) <= log_chance(count)))
    return expr.where(rate[..., 0] < 10, expr.f64(expr.count_nonzero(below))[..., 0], large)


@replaces(aten.dropout.default)
def _dropout(x: Tensor, p: float, train: bool) -> Any:
    """PyTorch takes this way only on a GPU."""
    return aten.native_dropout(x, p, train)[0] if train and 0 < p < 1 and x.is_floating_point() else NotImplemented


@lowers(aten.native_dropout)
def _native_dropout(call: Call, x: Expr, p: float, train: bool | None) -> tuple[Any, Any]:
    if train is False:
        return x, True
    is_kept = _uniform(call) >= p
    return _dropout_backward(call, x, is_kept, 0 if p == 1 else 1 / (1 - p)), is_kept


@lowers(aten.native_dropout_backward)
def _dropout_backward(call: Call, x: Expr, is_kept: Expr, scale: float) -> Expr:
    return call.cast(x, call.dtype) * expr.where(call.cast(is_kept, "bool"), scale, 0)


@lowers(aten.rrelu_with_noise_functional, aten.rrelu_with_noise.default)
def _rrelu(call: Call, x: Expr, noise: Expr, low: float, high: float, train: bool, *_: Any) -> Any:
    slope = expr.where(x > 0, 1, _uniform(call, _width(call)) * (high - low) + low if train else (low + high) / 2)
    noise = call.cast(slope, call.dtype) if train else noise
    result = x * (noise if train else slope)
    if call.operator is not aten.rrelu_with_noise.default:
        return result, noise
    if train:
        call.writes[1] = noise
    return result


@rewrites_as(aten.rrelu_with_noise_.default)
def _rrelu_in_place(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return x.copy_(aten.rrelu_with_noise(x, *args, **kwargs))


# A compiled graph recomputes a checkpointed operator with these. Ours follow the CPU's generator on any device.
@rewrites_as(rng_prims.run_and_save_rng_state)
def _run_and_save_state(operator: Any, *args: Any, **kwargs: Any) -> Any:
    return torch.get_rng_state(), operator(*args, **kwargs)


@rewrites_as(rng_prims.run_with_rng_state)
def _run_with_state(state: Tensor, operator: Any, *args: Any, **kwargs: Any) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.set_rng_state(state)
        return operator(*args, **kwargs)
