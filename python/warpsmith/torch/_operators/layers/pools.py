"""Pools and their gradients. ATen has those over one axis as pools over two."""

import math
from collections.abc import Sequence
from typing import Any

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers
from ..._types import Tensor
from ..common import iota, require
from .common import computed_in, for_each_axis, laid_out_as, takes_floats


def _rank(call: Call) -> int:
    return 3 if "3d" in call.operator.__name__ else 2


def _window(call: Call, kernel: Any, stride: Any, padding: Any) -> dict[str, Any]:
    options = {"kernel": kernel, "stride": stride or kernel, "padding": padding}
    return {name: for_each_axis(option, _rank(call)) for name, option in options.items()}


def _lengths(call: Call, x: Expr) -> tuple[Any, ...]:
    return call.shape_of(x)[-_rank(call) :]


@lowers(aten.max_pool2d_with_indices, aten.max_pool3d_with_indices)
def _max_pool(call: Call, x: Expr, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool) -> Any:
    window = _window(call, kernel, stride, padding)
    window |= {"dilation": for_each_axis(dilation, _rank(call)), "ceil_mode": ceil_mode}
    return expr.max_pool(x, **window), expr.max_pool_indices(x, **window)


@lowers(
    aten.max_pool2d_with_indices_backward,
    aten.max_pool3d_with_indices_backward,
    aten.adaptive_max_pool2d_backward,
    aten.adaptive_max_pool3d_backward,
    aten.fractional_max_pool2d_backward,
    aten.fractional_max_pool3d_backward,
    meta=lambda _, dy, x, *__: laid_out_as(x, x.shape),
)
def _max_pool_backward(call: Call, dy: Expr, x: Expr, *options: Any) -> Expr:
    return expr.max_pool_backward(dy, options[-1], _lengths(call, x))


def _max_of_windows(call: Call, x: Expr, windows: Sequence[Expr]) -> Any:
    """Each pooled axis has ascending ids of shape [..., positions, taps]. The windows are laid side by side."""
    lengths, rank = _lengths(call, x), _rank(call)
    planes = call.shape_of(x)[:-rank]
    places: Any = 0
    for axis, (ids, length) in enumerate(zip(windows, lengths, strict=True)):
        shape = (*call.shape_of(ids)[:-2], *[1] * axis, -1, *[1] * (rank - 1 - axis))
        places = places * length + expr.reshape(ids, shape)
    spread = (*planes, *call.shape_of(places)[-rank:])

    def rows(values: Expr) -> Expr:
        return expr.reshape(values, (*planes, -1))

    places = rows(expr.broadcast_to(places, spread))
    values = expr.reshape(expr.take_along_axis(rows(x), places), spread)
    kernel = tuple(int(call.shape_of(ids)[-1]) for ids in windows)
    return expr.max_pool(values, kernel), expr.take_along_axis(places, rows(expr.max_pool_indices(values, kernel)))


@lowers(aten.adaptive_max_pool2d, aten.adaptive_max_pool3d)
def _adaptive_max_pool(call: Call, x: Expr, _: Any) -> Any:
    def window(length: int, count: int) -> Expr:
        """A narrower window than the widest repeats its last element."""
        taps = max(-(-(i + 1) * length // count) - i * length // count for i in range(count))
        scaled = iota(call, count, 1) * length
        return expr.minimum(scaled // count + iota(call, taps), (scaled + (length - 1)) // count)

    pairs = zip(_lengths(call, x), call.shape[-_rank(call) :], strict=True)
    return _max_of_windows(call, x, [window(int(length), int(count)) for length, count in pairs])


@lowers(aten.fractional_max_pool2d, aten.fractional_max_pool3d)
def _fractional_max_pool(call: Call, x: Expr, kernel: Any, size: Any, samples: Expr) -> Any:
    rank = _rank(call)
    planes = call.shape_of(x)[:-rank]
    samples = expr.reshape(samples[: planes[0] if len(planes) == 2 else 1], (*planes, rank))

    def window(axis: int, length: int, taps: int, count: int) -> Expr:
        require(count + taps - 1 <= length, f"{count} windows of {taps} are too many for a length of {length}")
        sample = samples[..., axis if rank == 3 else 1 - axis, None]
        step = (length - taps) / max(count - 1, 1)
        positions = iota(call, count)
        starts = expr.i64((call.cast(positions, computed_in(x)) + sample) * step) - expr.i64(sample * step)
        return expr.where(positions == count - 1, length - taps, starts)[..., None] + iota(call, taps)

    options = (for_each_axis(each, rank) for each in (_lengths(call, x), kernel, size))
    return _max_of_windows(call, x, list(map(window, range(rank), *options)))


def _whole_windows(window: dict[str, Any], lengths: Sequence[Any], positions: Sequence[Any]) -> list[tuple[Any, Any]]:
    """The padding that holds every window. With it in place all have one count, which a divisor can replace."""
    axes = zip(lengths, positions, window["kernel"], window["stride"], window["padding"], strict=True)
    return [(before, max((count - 1) * step + taps - before - length, 0)) for length, count, taps, step, before in axes]


@lowers(aten.avg_pool2d, aten.avg_pool3d, when=takes_floats)
def _avg_pool(call: Call, x: Expr, kernel: Any, stride: Any, padding: Any, *options: Any) -> Expr:
    ceil_mode, count_include_pad, divisor = options
    window, rank = _window(call, kernel, stride, padding), _rank(call)
    if divisor is None:
        return expr.avg_pool(x, **window, ceil_mode=ceil_mode, count_include_pad=count_include_pad)
    widths = _whole_windows(window, _lengths(call, x), call.shape[-rank:])
    x = expr.pad(x, (*[(0, 0)] * (len(x.shape) - rank), *widths))
    return expr.avg_pool(x, window["kernel"], stride=window["stride"]) * float(math.prod(window["kernel"]) / divisor)


@lowers(aten.avg_pool2d_backward, aten.avg_pool3d_backward)
def _avg_pool_backward(call: Call, dy: Expr, x: Expr, kernel: Any, stride: Any, padding: Any, *options: Any) -> Expr:
    ceil_mode, count_include_pad, divisor = options
    window, lengths = _window(call, kernel, stride, padding), _lengths(call, x)
    if divisor is None:
        return expr.avg_pool_backward(dy, lengths, **window, ceil_mode=ceil_mode, count_include_pad=count_include_pad)
    axes = list(zip(lengths, _whole_windows(window, lengths, _lengths(call, dy)), strict=True))
    padded = tuple(length + before + after for length, (before, after) in axes)
    dy = dy * (math.prod(window["kernel"]) / divisor)
    dx = expr.avg_pool_backward(dy, padded, window["kernel"], stride=window["stride"])
    return dx[(..., *(slice(before, before + length) for length, (before, _) in axes))]


def _adaptive_meta(device: Any, x: Tensor, size: list[int]) -> Tensor:
    require(x.dim() - len(size) in (1, 2), f"cannot pool input of size {list(x.shape)} to {size}")
    return laid_out_as(x, [*x.shape[: -len(size)], *size])


@lowers(aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d, meta=_adaptive_meta)
def _adaptive_avg_pool(call: Call, x: Expr, size: Any) -> Expr:
    return expr.adaptive_avg_pool(x, for_each_axis(size, _rank(call)))


@lowers(aten._adaptive_avg_pool2d_backward, aten._adaptive_avg_pool3d_backward)
def _adaptive_avg_pool_backward(call: Call, dy: Expr, x: Expr) -> Any:
    return expr.adaptive_avg_pool_backward(dy, _lengths(call, x)) if call.count(dy) else 0
