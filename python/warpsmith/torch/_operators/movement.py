"""Copies, conversions and joins, and what PyTorch keeps because it computes nothing."""

import functools
from typing import Any

import torch
from torch._higher_order_ops import effects
from torch._higher_order_ops.auto_functionalize import auto_functionalized_v2, auto_functionalized_v2_dense

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, moves_data, prims, rewrites_as
from .._types import Operator, Tensor
from .common import axes_of, axis_of, broadcast, flattened, positions

# These have no lowering: they allocate, ask, check, or give a shape that depends on values.
moves_data(aten.empty, aten.empty_like, aten.empty_strided, aten.empty_permuted, aten.new_empty, aten.new_empty_strided)
moves_data(aten.resize, aten.resize_as, aten._resize_output, aten.set, aten._lazy_clone, aten.lift, aten.from_file)
moves_data(aten._local_scalar_dense, aten.equal, aten.is_same_size, aten.is_set_to, aten._has_same_storage_numel)
moves_data(aten.dense_dim, aten.sparse_dim, aten.is_pinned, aten._pin_memory, aten.record_stream.default)
moves_data(aten._assert_async, aten._assert_scalar, aten._assert_tensor_metadata, aten._functional_assert_async)
moves_data(aten.nonzero, aten.nonzero_static, aten.masked_select, aten._pack_padded_sequence, aten.hash_tensor)
moves_data(aten._new_zeros_with_same_feature_meta, aten.complex, aten._conj_physical, prims.device_put)
# These have one, but not for complex numbers, 8-bit floats or sparse tensors.
moves_data(aten.clone, aten._to_copy, aten.copy, aten.lift_fresh_copy, aten.cat, aten.stack, aten.flip, aten.repeat)
# A compiled graph wraps a check, or a custom operator that writes, in these. The operator inside follows the table.
rewrites_as(auto_functionalized_v2)(auto_functionalized_v2_dense)
rewrites_as(effects.with_effects)(effects.with_effects_dense)


@lowers(aten.clone, aten._to_copy, aten.lift_fresh_copy)
def _same_values(call: Call, x: Expr, *_: Any) -> Expr:
    return x


@lowers(aten.copy, takes_numbers=True)
def _copy(call: Call, x: Expr, source: Any, *_: Any) -> Expr:
    return broadcast(call, call.cast(source, call.dtype), call.shape)


def _crosses(source: Any, device: Any) -> bool:
    """Whether a copy goes between the CPU and a GPU, or between two GPUs."""
    if device is None or not isinstance(source, torch.Tensor) or source.device == device:
        return False
    if source.is_cuda and device.type == "cuda" and device.index is None:
        return bool(source.device.index != torch.cuda.current_device())
    return {source.device.type, device.type} <= {"cpu", "cuda"} and source.layout == torch.strided


def _names_other_device(x: Tensor, *_: Any, device: Any = None, **__: Any) -> bool:
    return device is not None and device != x.device


@rewrites_as(aten._to_copy, when=_names_other_device)
def _to_other_device(x: Tensor, *, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    """We convert the values where they are, and PyTorch then moves the bytes."""
    if not _crosses(x, device):
        return NotImplemented
    dtype, order = options.get("dtype") or x.dtype, options.get("memory_format") or torch.preserve_format
    if dtype != x.dtype or order != torch.preserve_format:
        x = aten._to_copy(x, dtype=dtype, memory_format=order)
    return prims.device_put(x, device, non_blocking)


@rewrites_as(aten.copy, when=lambda x, source, *_, **__: getattr(source, "device", x.device) != x.device)
def _from_other_device(x: Tensor, source: Any, non_blocking: bool = False) -> Any:
    if not _crosses(source, x.device):
        return NotImplemented
    # Our kernel reads the bytes next, and on the CPU nothing would make it wait for them.
    return aten.copy(
        x, _to_other_device(source, device=x.device, dtype=x.dtype, non_blocking=non_blocking and x.is_cuda)
    )


def _like_on_other_device(operator: Operator, x: Tensor, *arguments: Any, **options: Any) -> Any:
    """The new tensor takes no values from `x`, so a stand-in on its own device serves."""
    if not _crosses(x, options.get("device")):
        return NotImplemented
    return operator(torch.empty_like(x, device=options["device"]), *arguments, **options)


for _name in ("zeros_like", "ones_like", "full_like", "rand_like", "randn_like", "new_zeros", "new_ones", "new_full"):
    _operator = getattr(aten, _name).default
    rewrites_as(_operator, when=_names_other_device)(functools.partial(_like_on_other_device, _operator))


@lowers(aten.cat.default)
def _cat(call: Call, parts: list[Expr], axis: int) -> Expr:
    """An empty part may have any shape."""
    return expr.concat([call.cast(part, call.dtype) for part in parts if call.count(part)], axis=axis)


@lowers(aten.stack, aten._stack)
def _stack(call: Call, parts: list[Expr], axis: int) -> Expr:
    return expr.stack([call.cast(part, call.dtype) for part in parts], axis=axis)


@lowers(aten.flip)
def _flip(call: Call, x: Expr, axes: list[int]) -> Expr:
    return expr.flip(x, axis=axes_of(x, axes)) if axes and x.shape else x


@lowers(aten.roll)
def _roll(call: Call, x: Expr, shifts: list[Any], axes: list[int]) -> Expr:
    if not axes:
        x, axes = flattened(call, x), [0]
    for shift, axis in zip(shifts, axes, strict=True):
        x = expr.roll(x, shift, axis=axis_of(x, axis))
    return x


@lowers(aten.repeat)
def _repeat(call: Call, x: Expr, counts: list[Any]) -> Expr:
    shape = (1,) * (len(counts) - len(x.shape)) + call.shape_of(x)
    spaced = expr.reshape(x, [each for length in shape for each in (1, length)])
    return expr.broadcast_to(spaced, [each for pair in zip(counts, shape, strict=True) for each in pair])


@lowers(aten.tril, aten.triu)
def _triangle(call: Call, x: Expr, diagonal: Any) -> Expr:
    above = positions(call, x, -1) - positions(call, x, -2)
    keeps = above <= diagonal if call.operator is aten.tril.default else above >= diagonal
    return expr.where(keeps, x, call.cast(0, x.dtype))
