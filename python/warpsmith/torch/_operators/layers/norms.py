"""Layer, group, batch, RMS and weight norms. An instance norm is a batch norm to ATen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers, replaces, rewrites_as
from ..._types import HALVES, Tensor, is_supported
from ..common import require
from .common import laid_out_as, lifted, require_floats, total


class _Moments(NamedTuple):
    """They keep the reduced axes, with length 1."""

    mean: Expr
    variance: Expr
    rstd: Expr


def _moments(x: Expr, axes: tuple[int, ...], eps: float) -> _Moments:
    variance = expr.var(x, axis=axes)
    return _Moments(expr.mean(x, axis=axes), variance, expr.rsqrt(variance + eps))


def _saved(call: Call, x: Expr, axes: tuple[int, ...], mean: Expr, rstd: Expr) -> tuple[Expr, Expr]:
    """The statistics that the forward pass left, in a shape that broadcasts with `x`.

    For 16-bit input the CPU saves them in 16 bits and a GPU in f32. So the mean is found again, and `rstd` is rounded
    on both, since the backward pass is not told `eps`.
    """
    shape = tuple(1 if axis in axes else length for axis, length in enumerate(call.shape_of(x)))
    if x.dtype in HALVES:
        return expr.mean(x, axis=axes), expr.reshape(call.cast(rstd, x.dtype), shape)
    return expr.reshape(mean, shape), expr.reshape(rstd, shape)


def _affine(x: Expr, weight: Expr | None, bias: Expr | None = None) -> Expr:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _input_gradient(g: Expr, normal: Expr, rstd: Expr, axes: tuple[int, ...]) -> Expr:
    """`g` is the gradient for `normal`, which is the input after it has been normalised."""
    return (g - expr.mean(g, axis=axes) - normal * expr.mean(g * normal, axis=axes)) * rstd


def _check_parameters(call: Call, x: Expr, shape: Sequence[Any], *parameters: Expr | None) -> None:
    """Those of 16-bit input may be f32."""
    given = [each for each in parameters if each is not None]
    require_floats(call, x)
    require_floats(call, *given, None if x.dtype in HALVES and given and given[0].dtype == "f32" else x)
    for each in given:
        require(call.shape_of(each) == tuple(shape), f"expected parameters of shape {shape}, but got {each.shape}")


def _statistics(device: Any, x: Tensor, shape: Sequence[int], *parameters: Tensor | None) -> tuple[Tensor, Tensor]:
    like = next((each for each in parameters if each is not None), x)
    dtype = like.dtype if device.type == "cpu" else torch.promote_types(x.dtype, torch.float32)
    return x.new_empty(shape, dtype=dtype), x.new_empty(shape, dtype=dtype)


def _layer_norm_meta(device: Any, x: Tensor, shape: list[int], weight: Any, bias: Any, _: float) -> Any:
    message = f"Given normalized_shape={shape}, expected input that ends with it, but got input of size {list(x.shape)}"
    require(shape and list(x.shape[-len(shape) :]) == list(shape), message)
    return x.new_empty(x.shape), *_statistics(device, x, [*x.shape[: -len(shape)], *[1] * len(shape)], weight, bias)


def _last_axes(x: Expr, shape: Sequence[Any]) -> tuple[int, ...]:
    return tuple(range(len(x.shape) - len(shape), len(x.shape)))


@lowers(aten.native_layer_norm, meta=_layer_norm_meta)
def _layer_norm(call: Call, x: Expr, shape: list[Any], weight: Expr | None, bias: Expr | None, eps: float) -> Any:
    _check_parameters(call, x, shape, weight, bias)
    mean, _, rstd = _moments(x, _last_axes(x, shape), eps)
    return _affine((x - mean) * rstd, weight, bias), mean if call.count(x) else 0, rstd


@lowers(aten.native_layer_norm_backward)
def _layer_norm_backward(
    call: Call, dy: Expr, x: Expr, shape: list[Any], mean: Expr, rstd: Expr, weight: Expr | None, *_: Any
) -> Any:
    axes = _last_axes(x, shape)
    mean, rstd = _saved(call, x, axes, mean, rstd)
    normal = (x - mean) * rstd
    rows = range(axes[0])
    return _input_gradient(_affine(dy, weight), normal, rstd, axes), total(dy * normal, rows), total(dy, rows)


def _group_norm_meta(
    device: Any, x: Tensor, weight: Any, bias: Any, batch: int, channels: int, size: int, groups: int, _: float
) -> Any:
    require(groups > 0 and channels % groups == 0, f"{groups} groups do not divide {channels} channels")
    require(x.numel() == batch * channels * size, f"input of size {list(x.shape)} is not {batch, channels, size}")
    return laid_out_as(x, x.shape), *_statistics(device, x, (batch, groups), weight, bias)


def _in_groups(parameter: Expr | None, groups: Any) -> Expr | None:
    return None if parameter is None else expr.reshape(parameter, (groups, -1, 1))


@lowers(aten.native_group_norm, meta=_group_norm_meta)
def _group_norm(call: Call, x: Expr, weight: Expr | None, bias: Expr | None, *options: Any) -> Any:
    batch, channels, size, groups, eps = options
    _check_parameters(call, x, [channels], weight, bias)
    x = expr.reshape(x, (batch, groups, channels // groups, size))
    mean, _, rstd = _moments(x, (2, 3), eps)
    return _affine((x - mean) * rstd, _in_groups(weight, groups), _in_groups(bias, groups)), mean, rstd


@lowers(aten.native_group_norm_backward)
def _group_norm_backward(call: Call, dy: Expr, x: Expr, mean: Expr, rstd: Expr, weight: Any, *options: Any) -> Any:
    batch, channels, size, groups, _ = options
    x, dy = (expr.reshape(each, (batch, groups, channels // groups, size)) for each in (x, dy))
    mean, rstd = _saved(call, x, (2, 3), mean, rstd)
    normal = (x - mean) * rstd
    dx = _input_gradient(_affine(dy, _in_groups(weight, groups)), normal, rstd, (2, 3))
    return dx, total(dy * normal, (0, 3)), total(dy, (0, 3))


def _all_but_channels(x: Expr) -> tuple[int, ...]:
    return (0, *range(2, len(x.shape)))


def _by_channel(call: Call, x: Expr, *parameters: Expr | None) -> list[Any]:
    return [None if each is None else lifted(call, each, len(x.shape) - 2) for each in parameters]


def _batch_norm(call: Call, x: Expr, parameters: Sequence[Any], training: bool, momentum: float, eps: float) -> Any:
    """The result, the two saved statistics, and the two running ones as they should now be."""
    _check_parameters(call, x, call.shape_of(x)[1:2], *parameters)
    weight, bias, old_mean, old_variance = _by_channel(call, x, *parameters)
    require((old_mean is None) == (old_variance is None), "running_mean and running_var must be given together")
    require(training or old_mean is not None, "running_mean must be defined in evaluation mode")
    new = parameters[2:]
    if training:
        axes = _all_but_channels(x)
        mean, variance, rstd = _moments(x, axes, eps)
        if old_mean is not None:
            count = call.count(x, axes)
            pairs = ((mean, old_mean), (variance * count / (count - 1), old_variance))
            new = [expr.reshape(found * momentum + old * (1 - momentum), (-1,)) for found, old in pairs]
    else:
        mean, rstd = old_mean, expr.rsqrt(old_variance + eps)
    return _affine((x - mean) * _affine(rstd, weight), None, bias), mean, rstd, *new


def _batch_norm_meta(device: Any, x: Tensor, *arguments: Any) -> Any:
    parameters = [each for each in arguments if isinstance(each, torch.Tensor)]
    training = any(each is True for each in arguments)
    require(x.dim() >= 2, f"batch_norm needs an axis of channels, but got input of size {list(x.shape)}")
    require(x.numel() or not training, "input tensor must have at least one element")
    shape = [x.shape[1] if training or device.type != "cpu" else 0]
    return laid_out_as(x, x.shape), *_statistics(device, x, shape, *parameters)


@lowers(aten.native_batch_norm.default, aten._native_batch_norm_legit.default, meta=_batch_norm_meta)
def _batch_norm_in_place(call: Call, x: Expr, *arguments: Any) -> Any:
    *parameters, training, momentum, eps = arguments
    *results, mean, variance = _batch_norm(call, x, parameters, training, momentum, eps)
    if training and mean is not None:
        call.writes.update({3: mean, 4: variance})
    return results


@lowers(aten._native_batch_norm_legit_functional)
def _batch_norm_functional(call: Call, x: Expr, *arguments: Any) -> Any:
    return _batch_norm(call, x, arguments[:4], *arguments[4:])


@lowers(aten._native_batch_norm_legit.no_stats, meta=_batch_norm_meta)
def _batch_norm_without_statistics(call: Call, x: Expr, weight: Any, bias: Any, *options: Any) -> Any:
    return _batch_norm(call, x, [weight, bias, None, None], *options)[:3]


@lowers(aten._native_batch_norm_legit_no_training, meta=_batch_norm_meta)
def _batch_norm_in_evaluation(call: Call, x: Expr, *arguments: Any) -> Any:
    return _batch_norm(call, x, arguments[:4], False, *arguments[4:])[:3]


@lowers(aten.native_batch_norm_backward)
def _batch_norm_backward(call: Call, dy: Expr, x: Expr, *arguments: Any) -> Any:
    weight, mean, variance = _by_channel(call, x, *arguments[:3])
    saved_mean, saved_rstd, training, eps, _ = arguments[3:]
    axes = _all_but_channels(x)
    if not training:
        rstd = expr.rsqrt(variance + eps)
    elif x.dtype in HALVES:
        mean, _, rstd = _moments(x, axes, eps)
    else:
        mean, rstd = _saved(call, x, axes, saved_mean, saved_rstd)
    normal = (x - mean) * rstd
    scale = _affine(rstd, weight)
    dx = _input_gradient(dy, normal, scale, axes) if training else dy * scale
    return dx, total(dy * normal, axes), total(dy, axes)


def _reserve(x: Tensor) -> Tensor:
    """cuDNN's workspace. PyTorch's decompositions take cuDNN's own spellings to the native ones."""
    return x.new_empty(0, dtype=torch.uint8)


@rewrites_as(aten._batch_norm_with_update.default)
def _batch_norm_with_update(x: Tensor, *arguments: Any) -> Any:
    return *aten._native_batch_norm_legit(x, *arguments[:4], True, *arguments[4:]), _reserve(x)


@rewrites_as(aten._batch_norm_with_update_functional)
def _batch_norm_with_update_functional(x: Tensor, *arguments: Any) -> Any:
    results = aten._native_batch_norm_legit_functional(x, *arguments[:4], True, *arguments[4:])
    return *results[:3], _reserve(x), *results[3:]


rewrites_as(aten._batch_norm_no_update)(
    lambda x, *arguments: (*aten._native_batch_norm_legit_no_training(x, *arguments), _reserve(x))
)
rewrites_as(aten.batch_norm_backward)(lambda *arguments: aten.native_batch_norm_backward(*arguments[:-1]))


@replaces(aten.rms_norm.default)
def _rms_norm(x: Tensor, shape: list[Any], weight: Tensor | None = None, eps: float | None = None) -> Any:
    """A GPU has a fused kernel with a gradient of its own, and the CPU has this."""
    fits = shape and list(x.shape[-len(shape) :]) == list(shape) and (weight is None or list(weight.shape) == shape)
    if not (fits and x.is_floating_point() and is_supported(x)):
        return NotImplemented
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    squares = (wide * wide).mean(list(range(-len(shape), 0)), keepdim=True)
    normal = wide * torch.rsqrt(squares + (torch.finfo(wide.dtype).eps if eps is None else eps))
    return (normal if weight is None else normal * weight).to(x.dtype)


def _all_but(x: Expr, kept: int) -> list[int]:
    return [axis for axis in range(len(x.shape)) if axis != kept]


def _weight_norm_meta(device: Any, v: Tensor, g: Tensor, _: int) -> Any:
    return v.new_empty(v.shape), g.new_empty(g.shape, dtype=torch.promote_types(g.dtype, torch.float32))


@lowers(aten._weight_norm_interface, meta=_weight_norm_meta)
def _weight_norm(call: Call, v: Expr, g: Expr, axis: int) -> Any:
    norm = expr.sqrt(total(v * v, _all_but(v, axis)))
    return v * (expr.reshape(g, call.shape_of(norm)) / norm), norm


@lowers(
    aten._weight_norm_interface_backward, meta=lambda _, dw, v, g, *__: (v.new_empty(v.shape), g.new_empty(g.shape))
)
def _weight_norm_backward(call: Call, dw: Expr, v: Expr, g: Expr, _: Expr, axis: int) -> Any:
    norm = expr.sqrt(total(v * v, _all_but(v, axis)))
    dg = total(dw * v, _all_but(v, axis)) / norm
    return (dw - v * (dg / norm)) * (expr.reshape(g, call.shape_of(norm)) / norm), dg
