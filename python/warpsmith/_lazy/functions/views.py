"""Functions that give views, or only ask about a shape. NumPy does each of them itself, on a phantom."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..operands import Array, arrays, axis_order, copy, is_contiguous, is_lazy, is_only_in_columns, permute, reshape
from ..table import implements
from .steps import moved


def _plain(value: Any) -> Any:
    """One element becomes a scalar, since `rot90` would write to an array for its `k`."""
    return value._peek()[()] if is_lazy(value) else value


def _on_phantom(function: Callable[..., Any], first: str) -> Callable[..., Any]:
    """`first` is the name of the array's parameter."""

    def view(*arguments: Any, **keywords: Any) -> Any:
        given, *rest = arguments or (keywords.pop(first),)
        if not is_lazy(given):
            return function(given, *map(_plain, rest), **{name: _plain(value) for name, value in keywords.items()})
        made = function(given._phantom(), *map(_plain, rest), **keywords)
        return type(made)(map(given._view, made)) if isinstance(made, list | tuple) else given._view(made)

    return view


_VIEWS: dict[str, tuple[Any, ...]] = {
    "a": (np.diagonal, np.expand_dims, np.moveaxis, np.rollaxis, np.squeeze, np.swapaxes, np.transpose),
    "array": (np.broadcast_to,),
    "ary": (np.array_split, np.dsplit, np.hsplit, np.split, np.vsplit),
    "m": (np.fliplr, np.flipud, np.rot90),
    "x": (np.linalg.diagonal, np.linalg.matrix_transpose, np.matrix_transpose, sliding_window_view),
}
for _first, _functions in _VIEWS.items():
    for _function in _functions:
        implements(_function)(_on_phantom(_function, _first))


@implements(np.flip)
def flip(m: Array, axis: Any = None) -> Array:
    return m._view(np.flip(m._phantom(), axis)) if m.ndim > 0 or axis is not None else m[()]


@implements(np.unstack)
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    if x.ndim == 0:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moved(x, axis, 0))


def _at_least(function: Callable[..., Any]) -> Callable[..., Any]:
    def views(*values: Any) -> Any:
        made = tuple(each._view(function(each._phantom())) for each in arrays(*values))
        return made[0] if len(made) == 1 else made

    return views


for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    implements(_function)(_at_least(_function))


@implements(np.broadcast_arrays)
def broadcast_arrays(*values: Any, subok: bool = False) -> tuple[Array, ...]:
    given = arrays(*values)
    shape = np.broadcast_shapes(*(each.shape for each in given))
    return tuple(each if each.shape == shape else each._view(np.broadcast_to(each._phantom(), shape)) for each in given)


@implements(np.reshape)
def reshape_function(
    a: Array, /, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: Any = None
) -> Array:
    shape = _plain(newshape if shape is None else shape)
    order = _reading_order(a, order)
    if copy is False:
        return a._view(a._phantom().reshape(shape, order=order, copy=False))
    if order == "C":
        return reshape(a._copy(range(a.ndim)) if copy else a, shape)
    reversed_shape = tuple(shape)[::-1] if np.iterable(shape) else shape
    return permute(reshape_function(permute(a), reversed_shape, copy=copy))


def _reading_order(x: Array, order: str | None) -> str:
    if (order := order.upper() if order else "C") not in ("C", "F", "A"):
        raise ValueError(f"order {order!r} is not permitted for reshaping")
    return order if order != "A" else "F" if is_only_in_columns(x) else "C"


@implements(np.ravel)
def ravel(a: Array, order: str = "C") -> Array:
    ordered = permute(a, axis_order(a, order))
    return reshape(ordered if is_contiguous(ordered, "C") else copy(ordered, "C"), -1)


@implements(np.shape)
def _shape(a: Array) -> Any:
    return a.shape


@implements(np.ndim)
def _ndim(a: Array) -> Any:
    return a.ndim


@implements(np.size)
def _size(a: Array, axis: Any = None) -> Any:
    return np.size(a._phantom(), axis)
