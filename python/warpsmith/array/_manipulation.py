"""Functions that rearrange, join or pick elements. Those that give views in NumPy give views here."""

from collections.abc import Sequence

import numpy as np

from .._lazy import operands
from .._lazy.functions import joining, selection, views
from .._lazy.table import FUNCTIONS
from ._array import Array
from ._creation import own

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "concat", "expand_dims", "flip", "matrix_transpose",
    "moveaxis", "permute_dims", "repeat", "reshape", "roll", "squeeze", "stack", "take", "take_along_axis", "tile",
    "unstack",
]  # fmt: skip

Axes = int | tuple[int, ...]


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    return views.broadcast_arrays(*map(own, arrays))


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    return np.broadcast_shapes(*shapes)


def broadcast_to(x: Array, /, shape: tuple[int, ...]) -> Array:
    """The view is read-only."""
    return FUNCTIONS[np.broadcast_to](own(x), shape)


def expand_dims(x: Array, /, axis: Axes = 0) -> Array:
    return FUNCTIONS[np.expand_dims](own(x), axis)


def squeeze(x: Array, /, axis: Axes) -> Array:
    return FUNCTIONS[np.squeeze](own(x), axis)


def flip(x: Array, /, *, axis: Axes | None = None) -> Array:
    return views.flip(own(x), axis)


def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    return FUNCTIONS[np.moveaxis](own(x), source, destination)


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    return operands.permute(own(x), axes)


def matrix_transpose(x: Array, /) -> Array:
    return own(x).mT


def reshape(x: Array, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Array:
    return views.reshape_function(own(x), shape, copy=copy)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return views.unstack(own(x), axis=axis)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    return joining.concatenate(map(own, arrays), axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return joining.stack(map(own, arrays), axis)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    return joining.repeat(own(x), repeats, axis)


def roll(x: Array, /, shift: Axes, *, axis: Axes | None = None) -> Array:
    return joining.roll(own(x), shift, axis)


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    return joining.tile(own(x), repetitions)


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    """An index out of range raises `IdError` when the result is computed."""
    return selection.take(own(x), indices, axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    return selection.take_along_axis(own(x), indices, axis)
