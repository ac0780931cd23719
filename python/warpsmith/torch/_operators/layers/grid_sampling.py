"""`grid_sample` over two or three axes, and its gradients."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers, rewrites_as
from ..common import filled, require
from .common import computed_in, require_floats
from .resampling import cubic

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)
_CUBIC_A = -0.75


class _Tap(NamedTuple):
    """One of the elements along an axis that each point of the grid reads."""

    place: Expr
    weight: Any
    slope: Any  # Of the weight, for the grid's coordinate.


def _padded(place: Expr, length: int, padding: int, align_corners: bool) -> tuple[Expr, Any]:
    """Where the padding takes a place, and the slope of that."""
    if padding == _ZEROS:
        return place, 1
    slope: Any = 1
    low, span = (0, length - 1) if align_corners else (-0.5, length)
    if padding == _REFLECTION and span:
        distance = expr.abs(place - low)
        is_flipped = expr.floor(distance / span) % 2 == 1
        slope = expr.where(is_flipped == (place < low), 1, -1)
        place = expr.where(is_flipped, span - distance % span, distance % span) + low
    return expr.clip(place, 0, length - 1), expr.where((place <= 0) | (place >= length - 1), 0, slope)


def _cubic_slope(distance: Expr) -> Expr:
    near = (3 * (_CUBIC_A + 2) * distance - 2 * (_CUBIC_A + 3)) * distance
    return expr.where(distance <= 1, near, ((3 * distance - 10) * distance + 8) * _CUBIC_A)


def _taps(coordinate: Expr, length: int, mode: int, padding: int, align_corners: bool) -> list[_Tap]:
    scale = (length - 1 if align_corners else length) / 2
    place = (coordinate + 1) * scale - (0 if align_corners else 0.5)
    if mode == _CUBIC:
        first = expr.floor(place)
        distances = {offset: expr.abs(place - first - offset) for offset in range(-1, 3)}
        return [
            _Tap(
                _padded(first + offset, length, padding, align_corners)[0],
                cubic(distance, _CUBIC_A),
                _cubic_slope(distance) * (-scale if offset > 0 else scale),
            )
            for offset, distance in distances.items()
        ]
    place, slope = _padded(place, length, padding, align_corners)
    if mode == _NEAREST:
        return [_Tap(expr.round(place), 1, 0)]
    first = expr.floor(place)
    return [_Tap(first, first + 1 - place, slope * -scale), _Tap(first + 1, place - first, slope * scale)]


class _Corner(NamedTuple):
    """One tap from each axis. The tensors are [batch, 1 or channels, points]."""

    taps: tuple[_Tap, ...]
    is_inside: Expr
    ids: Expr
    values: Expr

    def weighted(self, x: Expr, sloped: int | None = None) -> Expr:
        factors = (tap.slope if axis == sloped else tap.weight for axis, tap in enumerate(self.taps))
        return expr.where(self.is_inside, math.prod(factors, start=x), 0)


def _flattened(call: Call, x: Expr) -> Expr:
    batch, channels, *lengths = call.shape_of(x)
    return expr.reshape(x, (batch, channels, math.prod(lengths)))


def _corners(call: Call, x: Expr, grid: Expr, mode: int, padding: int, align_corners: bool) -> Iterator[_Corner]:
    require_floats(call, x, grid)
    batch, _, *lengths = call.shape_of(x)
    require(mode != _CUBIC or len(lengths) == 2, "grid_sampler(): bicubic interpolation only supports 4D input")
    points = expr.reshape(grid, (batch, 1, -1, len(lengths)))
    # A point's coordinates go from the last axis back.
    axes = [_taps(points[..., -1 - axis], int(n), mode, padding, align_corners) for axis, n in enumerate(lengths)]
    for taps in itertools.product(*axes):
        ids: Any = 0
        insides = []
        for tap, length in zip(taps, lengths, strict=True):
            insides.append((tap.place >= 0) & (tap.place < length))
            ids = ids * length + expr.clip(expr.i64(tap.place), 0, length - 1)
        yield _Corner(
            taps, functools.reduce(expr.logical_and, insides), ids, expr.take_along_axis(_flattened(call, x), ids)
        )


@lowers(aten.grid_sampler_2d, aten.grid_sampler_3d)
def _sample(call: Call, x: Expr, grid: Expr, *options: Any) -> Expr:
    return functools.reduce(expr.add, (corner.weighted(corner.values) for corner in _corners(call, x, grid, *options)))


@lowers(aten.grid_sampler_2d_backward, aten.grid_sampler_3d_backward)
def _sample_backward(call: Call, dy: Expr, x: Expr, grid: Expr, *options: Any) -> Any:
    if not call.count(dy):
        return 0, 0
    corners = list(_corners(call, x, grid, *options[:3]))
    dy = _flattened(call, dy)
    dx = filled(call, call.shape_of(_flattened(call, x)), 0, computed_in(x))
    for corner in corners:
        dx = expr.scatter_add(dx, corner.ids, corner.weighted(dy), axis=2)
    slopes = [
        expr.sum(dy * functools.reduce(expr.add, (corner.weighted(corner.values, axis) for corner in corners)), axis=1)
        for axis in reversed(range(len(x.shape) - 2))
    ]
    return dx, expr.stack(slopes, axis=-1)


# cuDNN takes one case on a GPU.
rewrites_as(aten.cudnn_grid_sampler)(lambda x, grid: aten.grid_sampler_2d(x, grid, _LINEAR, _ZEROS, True))
rewrites_as(aten.cudnn_grid_sampler_backward)(
    lambda x, grid, dy: aten.grid_sampler_2d_backward(dy, x, grid, _LINEAR, _ZEROS, True, [True, True])
)
