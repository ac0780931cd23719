"""`pad`. It pads one axis after another, so a corner comes from the padding of the earlier axes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..elementwise import is_float
from ..operands import (
    Array,
    as_array,
    astype,
    broadcast_to,
    in_type_of,
    known,
)
from ..table import FUNCTIONS, Unsupported, implements, ops
from . import creation, joining, selection
from .steps import FLOAT64, along, laid_out_as

_STATISTICS = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}
_OPTIONS = {
    **dict.fromkeys(("edge", "wrap", "empty"), None),
    **dict.fromkeys(("reflect", "symmetric"), "reflect_type"),
    **dict.fromkeys(_STATISTICS, "stat_length"),
    "constant": "constant_values",
    "linear_ramp": "end_values",
}

# What goes before `x` along an axis, given the width and the option for that side. The other side is its mirror image.
Border = Callable[[Array, int, int, Any], Array]


def _border_shape(x: Array, axis: int, width: int) -> tuple[int, ...]:
    return (*x.shape[:axis], width, *x.shape[axis + 1 :])


def _constant(x: Array, axis: int, width: int, value: Any) -> Array:
    return broadcast_to(in_type_of(x, value), _border_shape(x, axis, width))


def _edge(x: Array, axis: int, width: int, _: Any) -> Array:
    return broadcast_to(along(x, axis, slice(1)), _border_shape(x, axis, width))


def _ramp(x: Array, axis: int, width: int, end: Any) -> Array:
    steps = creation.positions(width, x.ndim - axis - 1, x)
    end = astype(as_array(end, x), FLOAT64)
    ramp = steps * ((along(x, axis, slice(1)) - end) / width) + end
    return astype(ramp if is_float(x.dtype) else ops.floor(ramp), x.dtype)


def _statistic(function: Any) -> Border:
    def border(x: Array, axis: int, width: int, length: Any) -> Array:
        part = along(x, axis, slice(None if length is None else round(float(length))))
        value = FUNCTIONS[function](part, axis, keepdims=True)
        is_rounded = is_float(value.dtype) and x.dtype.kind in "iu"
        return broadcast_to(astype(ops.round(value) if is_rounded else value, x.dtype), _border_shape(x, axis, width))

    return border


def _repeating(mode: Any) -> Border:
    def border(x: Array, axis: int, width: int, kind: Any) -> Array:
        length, skipped = x.shape[axis], int(mode == "reflect")
        if width > length - skipped:
            if kind == "odd":
                raise Unsupported("with reflect_type='odd' and a width beyond the array's own")
            return selection.take(x, np.pad(np.arange(length), (width, 0), mode)[:width], axis)
        if mode == "wrap":
            return along(x, axis, slice(length - width, None))
        image = _reversed(along(x, axis, slice(skipped, width + skipped)), axis)
        return astype(2 * along(x, axis, slice(1)) - image, x.dtype) if kind == "odd" else image

    return border


def _reversed(x: Array, axis: int) -> Array:
    return along(x, axis, slice(None, None, -1))


_BORDERS: dict[str, Border] = {
    **{mode: _repeating(mode) for mode in ("reflect", "symmetric", "wrap")},
    **{mode: _statistic(function) for mode, function in _STATISTICS.items()},
    **dict.fromkeys(("constant", "empty"), _constant),
    "edge": _edge,
    "linear_ramp": _ramp,
}


def _widths(given: Any, rank: int) -> list[list[int]]:
    if isinstance(given, dict):
        given = {range(rank)[axis]: width for axis, width in given.items()}
        given = [np.broadcast_to(given.get(axis, 0), 2) for axis in range(rank)]
    widths = np.asarray(given)
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    pairs: list[list[int]] = np.broadcast_to(widths, (rank, 2)).tolist() if widths.ndim else [[int(widths)] * 2] * rank
    if any(width < 0 for pair in pairs for width in pair):
        raise ValueError("index can't contain negative values")
    return pairs


def _pad_axis(x: Array, axis: int, border: Border, widths: list[int], options: Any) -> Array:
    before = [border(x, axis, widths[0], options[0])] if widths[0] else []
    after = [_reversed(border(_reversed(x, axis), axis, widths[1], options[1]), axis)] if widths[1] else []
    return joining.concatenate([*before, x, *after], axis) if before or after else x


@implements(np.pad)
def pad(array: Array, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    if callable(mode):
        raise Unsupported("with a function for `mode`")
    widths = _widths(known(pad_width), array.ndim)
    if mode not in _BORDERS:
        raise ValueError(f"mode '{mode}' is not supported")
    option = kwargs.pop(_OPTIONS[mode] or "", None if mode in _STATISTICS else 0)
    if kwargs:
        raise ValueError(f"unsupported keyword arguments for mode '{mode}': {set(kwargs)}")
    is_single = option is None or isinstance(option, int | float | str | np.generic) and np.ndim(option) == 0
    option = np.asarray(option)[()] if type(option) is int else option  # NumPy wraps one that is out of range.
    result, border = array, _BORDERS[mode]
    if border is not _constant and any(sum(pair) and not n for pair, n in zip(widths, array.shape, strict=True)):
        raise ValueError("can't extend an empty axis using modes other than 'constant' or 'empty'")
    if border is _constant and is_single and array.size > 0 and array.ndim > 0:
        result = ops.pad(array, widths, value=in_type_of(array, option))
    else:
        options = [[option] * 2] * array.ndim if is_single else np.broadcast_to(known(option), (array.ndim, 2))
        for axis, pair in enumerate(widths):
            result = _pad_axis(result, axis, border, pair, options[axis])
    return laid_out_as(astype(result, array.dtype), array)
