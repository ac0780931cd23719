"""The operators on lists of tensors that optimisers, gradient clipping and loss scaling use."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.adagrad import adagrad
from torch.optim.sgd import sgd

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._own import define
from .._table import aten, lowers, rewrites_as
from .._types import Operator, Tensor

# Each `_foreach_` operator is the Tensor method of its name, but for these.
_SINGLE: dict[str, Callable[..., Any]] = {
    "addcdiv": lambda x, a, b, value=1: x.addcdiv(a, b, value=value),
    "addcdiv_": lambda x, a, b, value=1: x.addcdiv_(a, b, value=value),
    "addcmul": lambda x, a, b, value=1: x.addcmul(a, b, value=value),
    "addcmul_": lambda x, a, b, value=1: x.addcmul_(a, b, value=value),
    "maximum": torch.Tensor.clamp_min,
    "maximum_": torch.Tensor.clamp_min_,
    "minimum": torch.Tensor.clamp_max,
    "minimum_": torch.Tensor.clamp_max_,
    "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
    "pow": torch.pow,
    "powsum": lambda x, ord=2, dtype=None: x.to(dtype or x.dtype).abs().pow(ord).sum(),
}


def _for_each(operator: Operator, single: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A GPU's optimisers use these by default and a CPU's do not, so they must have the bits of the plain loop."""
    if operator._schema.arguments[-1].name == "scalars" and isinstance(args[-1], torch.Tensor):
        args = (*args[:-1], args[-1].tolist())
    counts = {len(each) for each in args if isinstance(each, list | tuple)}
    if len(counts) != 1 or 0 in counts:
        raise RuntimeError(f"{operator} takes lists of one length, which is at least 1, but got {sorted(counts)}")
    rows = ([each[index] if isinstance(each, list | tuple) else each for each in args] for index in range(min(counts)))
    results = [single(*row, **kwargs) for row in rows]
    if operator._schema.returns:
        return results
    # Autograd leaves it to these operators' kernels to count the write, by which it finds a saved tensor to be stale.
    torch.autograd.graph.increment_version(args[0])
    return None


def _enter_each_foreach() -> None:
    for name in dir(torch):
        if name.startswith("_foreach_"):
            method, packet = name.removeprefix("_foreach_"), getattr(aten, name)
            for operator in (getattr(packet, each) for each in packet.overloads() if not each.endswith("out")):
                single = _SINGLE.get(method) or getattr(torch.Tensor, method)
                rewrites_as(operator)(functools.partial(_for_each, operator, single))


_enter_each_foreach()
rewrites_as(aten._foreach_copy.default)(functools.partial(_for_each, aten._foreach_copy.default, aten.copy))
rewrites_as(aten._foreach_zero.default)(functools.partial(_for_each, aten._foreach_zero.default, torch.zeros_like))


@rewrites_as(aten._amp_foreach_non_finite_check_and_unscale_.default)
def _unscale(gradients: list[Tensor], found: Tensor, inverse_scale: Tensor) -> None:
    for gradient in gradients:
        found.masked_fill_(~gradient.isfinite().all(), 1)
        gradient.mul_(inverse_scale.reshape(()))


@rewrites_as(aten._amp_update_scale_.default)
def _update_scale(scale: Tensor, streak: Tensor, found: Tensor, growth: float, backoff: float, interval: int) -> Tensor:
    has_overflowed = found.reshape(()) != 0
    is_due = streak + 1 == interval
    grown = (scale.double() * growth).float()
    kept = torch.where(is_due & grown.isfinite(), grown, scale)
    streak.copy_(torch.where(has_overflowed | is_due, 0, streak + 1))
    return scale.copy_(torch.where(has_overflowed, scale.double() * backoff, kept))


def _fused_step(step: Callable[..., None], *operators: Operator) -> None:
    """A fused optimiser also does the loss scaler's work: it skips a step that overflowed, and unscales the others."""

    @rewrites_as(*operators)
    def run(*lists: list[Tensor], grad_scale: Tensor = None, found_inf: Tensor = None, **settings: Any) -> None:
        if found_inf is not None and found_inf.item():
            return
        if grad_scale is not None:
            torch._foreach_div_(lists[1], grad_scale.reshape(()))
        step(*lists, **settings)


def _sgd(weights: Any, gradients: Any, momenta: Any, *, is_first_step: bool, lr: Any, **settings: Any) -> None:
    buffers = list(momenta) if momenta and not is_first_step else [None] * len(weights)
    sgd(weights, gradients, buffers, foreach=False, fused=False, lr=float(lr), **settings)
    if momenta and is_first_step:
        torch._foreach_copy_(momenta, buffers)


def _adagrad(weights: Any, gradients: Any, sums: Any, steps: Any, *, lr: Any, **settings: Any) -> None:
    earlier_steps = [step - 1 for step in steps]  # The plain optimiser counts the step itself.
    adagrad(weights, gradients, sums, earlier_steps, foreach=False, fused=False, lr=float(lr), **settings)


_adam_operator = define(
    "adam_step(Tensor(a!) weight, Tensor gradient, Tensor(b!) mean, Tensor(c!) square, Tensor(d!)? greatest, "
    "Tensor step, Scalar rate, Scalar beta1, Scalar beta2, Scalar decay, Scalar eps, bool is_decoupled, bool maximize)"
    " -> Tensor[]",
    lambda *_: [],
)


def _adam(is_decoupled: bool, *lists: Any, lr: Any, amsgrad: bool, maximize: bool, **settings: float) -> None:
    weights, gradients, means, squares, greatest, steps = lists
    numbers = [float(lr), *(settings[name] for name in ("beta1", "beta2", "weight_decay", "eps"))]
    for row in zip(weights, gradients, means, squares, greatest or [None] * len(steps), steps, strict=True):
        _adam_operator(*row, *numbers, is_decoupled, maximize)


@lowers(_adam_operator, takes_numbers=True)
def _adam_step(call: Call, *arguments: Any) -> list[Expr]:
    """One pass over the weights. It raises the betas to their powers itself, where plain Adam asks Python to."""
    weight, gradient, mean, square, greatest, step, *numbers, is_decoupled, maximize = arguments
    rate, beta1, beta2, decay, eps = (call.cast(number, "f64") for number in numbers)
    narrow = expr.f64 if weight.dtype == "f64" else expr.f32
    gradient = -gradient if maximize else gradient
    if is_decoupled:
        weight = weight * narrow(1 - rate * decay)
    else:
        gradient = expr.where(decay == 0, gradient, gradient + weight * narrow(decay))
    mean = call.writes[2] = mean + (gradient - mean) * narrow(1 - beta1)
    square = call.writes[3] = square * narrow(beta2) + narrow(1 - beta2) * gradient * gradient
    if greatest is not None:
        square = call.writes[4] = expr.maximum(greatest, square)
    step = expr.f64(expr.reshape(step, ()))
    root = expr.sqrt(square) / narrow(expr.sqrt(1 - beta2**step)) + narrow(eps)
    call.writes[0] = weight - narrow(rate / (1 - beta1**step)) * mean / root
    return []


_fused_step(_sgd, aten._fused_sgd_.default, aten._fused_sgd_.tensor_lr)
_fused_step(_adagrad, aten._fused_adagrad_.default, aten._fused_adagrad_.tensor_lr)
_fused_step(functools.partial(_adam, False), aten._fused_adam_.default, aten._fused_adam_.tensor_lr)
_fused_step(functools.partial(_adam, True), aten._fused_adamw_.default, aten._fused_adamw_.tensor_lr)
