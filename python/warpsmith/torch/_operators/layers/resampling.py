"""`interpolate`: each axis in turn becomes weighted sums of a few of its elements.

That is linear, so one operator of our own serves for every kind and, transposed, for its gradient. ATen's own would be
taken apart while a model is traced, and then differentiated in another order.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .... import expr
from ...._core import Expr
from ....expr import Storage
from ..._builder import Call
from ..._own import define, is_transformed, needs_gradient
from ..._table import aten, lowers, replaces, rewrites_as
from ..._types import Tensor, is_supported
from ..common import along, iota, require, sinc
from .common import computed_in, laid_out_as, lifted, take_backward

_MOST_UNROLLED_TAPS = 4


def cubic(distance: Expr, a: float) -> Expr:
    """Keys's kernel, for distances from 0 to 2."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return expr.where(distance <= 1, near, (((distance - 5) * distance + 8) * distance - 4) * a)


# How far each filter reaches, and its value at a distance within that.
_FILTERS: dict[str, tuple[int, Callable[[Expr], Expr]]] = {
    "linear": (1, lambda distance: 1 - distance),
    "cubic": (2, lambda distance: cubic(distance, -0.75)),
    "linear_aa": (1, lambda distance: 1 - distance),
    "cubic_aa": (2, lambda distance: cubic(distance, -0.5)),
    "lanczos_aa": (3, lambda distance: sinc(distance) * sinc(distance / 3)),
}


class _Axis(NamedTuple):
    call: Call
    storage: Storage
    length: Any
    count: Any  # Of the result's elements.
    align_corners: bool
    factor: float  # What the caller scaled by, or 0.

    def step(self) -> Expr:
        """The distance in the input between two of the result's elements."""
        if self.align_corners:
            ratio = (self.length - 1, self.count - 1) if self.count > 1 else (0, 1)
        elif self.factor > 0:
            return self.call.cast(1 / self.factor, self.storage)
        else:
            ratio = (self.length, self.count)
        return self.call.cast(
            self.call.cast(ratio[0], self.storage) / self.call.cast(ratio[1], self.storage), self.storage
        )

    def positions(self) -> Expr:
        return self.call.cast(iota(self.call, self.count), self.storage)

    def doubles(self) -> bool:
        """The usual case needs no ids."""
        return self.factor in (0, 2) and bool(self.count == 2 * self.length)

    def nearest(self, is_exact: bool) -> Expr:
        source = (self.positions() + 0.5 if is_exact else self.positions()) * self.step()
        return expr.minimum(expr.i64(source), self.length - 1)

    def taps(self, kind: str) -> tuple[Expr, Expr]:
        """Ids and their weights, each of shape [count, taps]."""
        reach, weigh = _FILTERS[kind]
        if kind.endswith("_aa"):
            return self._widened_taps(reach, weigh)
        source = self.positions() * self.step() if self.align_corners else (self.positions() + 0.5) * self.step() - 0.5
        source = (expr.maximum(source, 0) if kind == "linear" else source)[:, None]
        offsets = iota(self.call, 2 * reach) - (reach - 1)
        first = expr.minimum(expr.i64(expr.floor(source)), self.length - 1)
        fraction = expr.clip(source - self.call.cast(first, self.storage), 0, 1)
        weights = weigh(expr.abs(fraction - self.call.cast(offsets, self.storage)))
        return expr.clip(first + offsets, 0, self.length - 1), weights

    def _widened_taps(self, reach: int, weigh: Callable[[Expr], Expr]) -> tuple[Expr, Expr]:
        """To shrink without aliasing, the filter is stretched by the step. Its part inside the image sums to 1."""
        length, count = int(self.length), int(self.count)
        widest = max(length / count, (length - 1) / max(count - 1, 1) * self.align_corners, 1 / (self.factor or 1), 1)
        stretch = expr.maximum(self.step(), 1)
        centres = (self.positions()[:, None] + 0.5) * self.step()
        first = expr.maximum(expr.i64(centres - stretch * reach + 0.5), 0)
        ids = first + iota(self.call, min(2 * math.ceil(widest * reach) + 1, length))
        distances = expr.abs((self.call.cast(ids, self.storage) - centres + 0.5) / stretch)
        weights = expr.where((distances < reach) & (ids < length), weigh(distances), 0)
        sums = expr.sum(weights)
        return expr.minimum(ids, length - 1), weights / expr.where(sums == 0, 1, sums)


def _resampled(x: Expr, index: int, axis: _Axis, kind: str) -> Expr:
    if kind in _FILTERS:
        return (_sums_of_bytes if x.dtype == "u8" else _sums)(axis.call, x, index, *axis.taps(kind))
    if axis.doubles():
        shape = axis.call.shape_of(x)
        twice = expr.broadcast_to(expr.expand_dims(x, index + 1), (*shape[: index + 1], 2, *shape[index + 1 :]))
        return expr.reshape(twice, (*shape[:index], axis.count, *shape[index + 1 :]))
    return expr.take(x, axis.nearest(kind == "nearest_exact"), axis=index)


def _sums_of_bytes(call: Call, x: Expr, index: int, ids: Expr, weights: Expr) -> Expr:
    """PyTorch follows Pillow here. A weight is a 16-bit integer, with all the fraction bits that fit."""
    if (taps := call.shape_of(ids)[1]) <= _MOST_UNROLLED_TAPS:
        # Taps that the border has brought to one element are joined before they are rounded.
        is_same = ids[:, :, None] == ids[:, None, :]
        joined = expr.sum(expr.where(is_same, weights[:, None, :], 0))[:, :, 0]
        weights = expr.where(expr.argmax(is_same)[:, :, 0] == iota(call, taps), joined, 0)
    trials = expr.f64(2 << iota(call, 22)) * expr.max(weights, axis=None)
    bits = expr.i32(expr.count_nonzero(trials + 0.5 < 1 << 15))[0, 0]
    whole = expr.i32(weights * expr.f64(1 << bits) + expr.copysign(0.5, weights))
    return expr.u8(expr.clip((_sums(call, expr.i32(x), index, ids, whole) + (1 << bits - 1)) >> bits, 0, 255))


def _sums(call: Call, x: Expr, index: int, ids: Expr, weights: Expr) -> Expr:
    after, taps = len(x.shape) - 1 - index, call.shape_of(ids)[1]
    if taps <= _MOST_UNROLLED_TAPS:
        terms = [expr.take(x, ids[:, tap], axis=index) * lifted(call, weights[:, tap], after) for tap in range(taps)]
        return functools.reduce(expr.add, terms)
    products = expr.take(x, ids, axis=index) * lifted(call, weights, after)
    return along(expr.sum(products, axis=index + 1), index + 1, 0)


def _transposed(dy: Expr, index: int, axis: _Axis, kind: str) -> Expr:
    call = axis.call
    if kind not in _FILTERS and axis.doubles():
        return along(dy, index, slice(0, None, 2)) + along(dy, index, slice(1, None, 2))
    if kind not in _FILTERS:
        return take_backward(call, dy, axis.nearest(kind == "nearest_exact"), index, axis.length)
    ids, weights = axis.taps(kind)
    shape = list(call.shape_of(dy))
    shape[index] = call.count(ids)
    shares = expr.expand_dims(dy, index + 1) * lifted(call, weights, len(shape) - 1 - index)
    return take_backward(call, expr.reshape(shares, tuple(shape)), expr.reshape(ids, (-1,)), index, axis.length)


def _meta(x: Tensor, size: list[Any], *_: Any) -> Tensor:
    require(x.dim() == len(size) + 2, f"Expected input of {len(size) + 2} axes, but got size {list(x.shape)}")
    require(all(each > 0 for each in (*x.shape[1:], *size)), "Input and output sizes should be greater than 0")
    return laid_out_as(x, [*x.shape[:2], *size])


_resample = define(
    "resample(Tensor x, SymInt[] size, str kind, bool align_corners, float[] factors, bool transposed) -> Tensor", _meta
)


@lowers(_resample)
def _lower(
    call: Call, x: Expr, size: list[Any], kind: str, align_corners: bool, factors: list[float], transposed: bool
) -> Expr:
    is_bytes, lengths = x.dtype == "u8", call.shape_of(x)[2:]
    storage: Storage = "f64" if is_bytes and kind in _FILTERS else computed_in(x)
    # The last axis is the slowest to pick from, so it has its turn when an enlarged tensor is smallest.
    for index in range(len(size))[:: 1 if transposed else -1]:
        length, count = (size[index], lengths[index]) if transposed else (lengths[index], size[index])
        # As in PyTorch, these kinds leave an axis alone if it keeps its length, whatever the factor.
        if (kind in ("nearest", "linear") or (is_bytes and kind in _FILTERS)) and length == count:
            continue
        axis = _Axis(call, storage, length, count, align_corners, factors[index])
        x = (_transposed if transposed else _resampled)(x, 2 + index, axis, kind)
    return x


class _Resample(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, x: Tensor, size: list[Any], options: tuple[Any, ...], transposed: bool) -> Tensor:
        context.inverse = (list(x.shape[2:]), options, not transposed)
        return _resample(x, size, *options, transposed)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> Any:
        return _Resample.apply(dy, *context.inverse), None, None, None


def _enter(name: str, kind: str, rank: int) -> None:
    """The operators of one kind and rank. Only those that weigh several elements take `align_corners`."""

    def serves(x: Tensor) -> bool:
        return is_supported(x) and (
            x.is_floating_point() or (x.dtype == torch.uint8 and (kind not in _FILTERS or rank == 2))
        )

    def options_of(arguments: Any) -> tuple[Any, ...]:
        align_corners, *factors = arguments if kind in _FILTERS else (False, *arguments)
        return kind, align_corners, [float(factor or 0) for factor in (*factors, *[0] * rank)[:rank]]

    @replaces(getattr(aten, name).vec)
    def by_size_or_factors(x: Tensor, size: list[Any] | None, *arguments: Any) -> Any:
        *flags, factors = arguments
        if not serves(x) or is_transformed() or (size is None) == (factors is None) or len(size or factors) != rank:
            return NotImplemented
        size = torch._decomp.decompositions.upsample_compute_output_size(x.shape, size, factors)
        options = options_of((*flags, *(factors or ())))
        return _Resample.apply(x, size, options, False) if needs_gradient(x) else _resample(x, size, *options, False)

    @rewrites_as(getattr(aten, name).default)
    def forward(x: Tensor, size: list[Any], *arguments: Any) -> Any:
        return _resample(x, size, *options_of(arguments), False) if serves(x) else NotImplemented

    @rewrites_as(getattr(aten, f"{name}_backward").default)
    def backward(dy: Tensor, _: list[Any], shape: list[Any], *arguments: Any) -> Any:
        return _resample(dy, shape[2:], *options_of(arguments), True) if serves(dy) else NotImplemented


for _rank, _linear in enumerate(("linear", "bilinear", "trilinear"), start=1):
    _enter(f"upsample_nearest{_rank}d", "nearest", _rank)
    _enter(f"_upsample_nearest_exact{_rank}d", "nearest_exact", _rank)
    _enter(f"upsample_{_linear}{_rank}d", "linear", _rank)
_enter("upsample_bicubic2d", "cubic", 2)
_enter("_upsample_bilinear2d_aa", "linear_aa", 2)
_enter("_upsample_bicubic2d_aa", "cubic_aa", 2)
if hasattr(aten, "_upsample_lanczos2d_aa"):  # Older versions of PyTorch lack it.
    _enter("_upsample_lanczos2d_aa", "lanczos_aa", 2)
