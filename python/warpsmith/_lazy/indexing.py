"""NumPy's advanced indexing, by arrays of ids and by masks. bindings/array_views.cpp has the basic kind."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .operands import (
    INT64,
    Array,
    as_array,
    as_scalar,
    astype,
    axis_order,
    broadcast_to,
    count_true,
    in_type_of,
    iota,
    is_lazy,
    is_ndarray,
    number,
    permute,
    reshape,
    where,
)
from .table import ops

_WHOLE = slice(None)

# With more elements than this to each that a mask picks, it is better to work on those alone.
_SPARSE = 64


class _Selection(NamedTuple):
    """`view` has had the basic items applied. The picks are for its axes from `axis` on, as many as each covers."""

    view: Array
    axis: int
    picks: list[Array]

    @property
    def end(self) -> int:
        return self.axis + sum(map(_axes_covered, self.picks))

    @property
    def table_shape(self) -> tuple[int, ...]:
        """The view's shape, with the picked axes as one."""
        shape = self.view.shape
        return (*shape[: self.axis], math.prod(shape[self.axis : self.end]), *shape[self.end :])

    @property
    def mask(self) -> Array | None:
        first = self.picks[0]
        return first if len(self.picks) == 1 and first.dtype == bool and first.size > 0 else None


def _axes_covered(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return int(item.ndim) if is_lazy(item) and item.dtype == bool else 1


def _read_item(item: Any, x: Array) -> Any:
    """It gives None, an ellipsis, a slice, an int or a lazy array."""
    if item is None or item is Ellipsis or type(item) is slice:
        return item
    if (
        not isinstance(item, bool | np.bool_)
        and not is_lazy(item)
        and not is_ndarray(item)
        and hasattr(item, "__index__")
    ):
        return operator.index(item)
    if isinstance(item, list | tuple | range | bool | np.bool_) or is_lazy(item) or hasattr(item, "__array__"):
        ids = as_array(item, x)
        if ids.size == 0 and isinstance(item, list | tuple):
            return astype(ids, INT64)
        if ids.dtype.kind not in "biu":
            raise IndexError("arrays used as indices must be of integer (or boolean) type")
        # In NumPy an integer scalar is a basic item, and gives a view.
        return operator.index(ids) if ids._is_scalar and ids.dtype != bool else ids
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean arrays are valid "
        "indices"
    )


def _read_items(index: Any, x: Array) -> tuple[Any, ...]:
    return tuple(_read_item(item, x) for item in (index if isinstance(index, tuple) else (index,)))


def _select(x: Array, items: tuple[Any, ...]) -> _Selection:
    spare = x.ndim - sum(map(_axes_covered, items))
    basic: list[Any] = []
    picked_axes: list[int] = []
    picks, places = [], []
    axis = 0
    for place, item in enumerate(items):
        if type(item) is int or is_lazy(item):
            places.append(place)
        if not is_lazy(item):
            basic.append(item)
            axis += spare if item is Ellipsis else type(item) is not int
            continue
        # A lone truth value picks along a new axis.
        is_truth = item.ndim == 0 and item.dtype == bool
        picks.append(item[None] if is_truth else item)
        count = _axes_covered(picks[-1])
        basic += [None] if is_truth else [_WHOLE] * count
        picked_axes += range(axis, axis + count)
        axis += count
    view = x[tuple(basic)]
    if places[-1] - places[0] < len(places):
        selection = _Selection(view, picked_axes[0], picks)
    else:
        selection = _Selection(
            permute(view, picked_axes + [a for a in range(view.ndim) if a not in picked_axes]), 0, picks
        )
    _require_masks_fit(selection)
    return selection


def _lengths_of_picks(selection: _Selection) -> list[tuple[int, ...]]:
    lengths = iter(selection.view.shape[selection.axis :])
    return [tuple(next(lengths) for _ in range(_axes_covered(pick))) for pick in selection.picks]


def _require_masks_fit(selection: _Selection) -> None:
    """A mask's axis of length 0 fits any."""
    for pick, lengths in zip(selection.picks, _lengths_of_picks(selection), strict=True):
        if pick.dtype == bool and any(own not in (0, length) for own, length in zip(pick.shape, lengths, strict=True)):
            raise IndexError(
                f"boolean index did not match indexed array; the axes are {lengths} but it is {pick.shape}"
            )


def flatnonzero(mask: Array) -> Array:
    return _places_in(mask, count_true(mask))


@_core.taped
def _places_in(mask: Array, count: int) -> Array:
    return ops.flatnonzero(mask, number(count, INT64, mask))


def _flat_ids(selection: _Selection) -> Array:
    """Positions along the picked axes, counted as one."""
    picks = [flatnonzero(pick) if pick.dtype == bool else pick for pick in selection.picks]
    if len(picks) == 1:
        return picks[0]
    try:
        shape = np.broadcast_shapes(*(pick.shape for pick in picks))
    except ValueError:
        shapes = " ".join(str(pick.shape) for pick in picks)
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
        ) from None
    if 0 in shape:
        return reshape(iota(0, selection.view), shape)
    flat = None
    for pick, lengths in zip(picks, _lengths_of_picks(selection), strict=True):
        # Taking from iota reads no memory. It checks each id against its own axis, and counts negative ones back.
        ids = ops.take(iota(math.prod(lengths), pick), pick)
        flat = ids if flat is None else flat * math.prod(lengths) + ids
    return flat


def get(x: Array, index: Any) -> Array:
    items = _read_items(index, x)
    if not any(map(is_lazy, items)):
        return x[items]
    selection = _select(x, items)
    table, axis = reshape(selection.view, selection.table_shape), selection.axis
    if (mask := selection.mask) is not None:
        # It is needed twice, and an assignment can then recognise it.
        _core.settle([mask])
        result = ops.compress(table, reshape(mask, -1), number(count_true(mask), INT64, x), axis=axis)
    else:
        result = ops.take(table, _flat_ids(selection), axis=axis)
    # NumPy puts the axes of the ids outermost in memory.
    added = result.ndim - table.ndim
    others = [each + added * (each > axis) for each in axis_order(table, "K") if each != axis]
    return as_scalar(result._copy([*range(axis, axis + added + 1), *others]))


def _fitted(values: Array, shape: tuple[int, ...]) -> Array:
    extra = max(values.ndim - len(shape), 0)
    try:
        return broadcast_to(reshape(values, values.shape[extra:]) if extra else values, shape)
    except ValueError:
        raise ValueError(
            f"shape mismatch: value array of shape {values.shape} could not be broadcast to indexing result {shape}"
        ) from None


def _scatter(selection: _Selection, values: Array, scatter: Callable[..., Array]) -> None:
    view, axis = selection.view, selection.axis
    ids, shape = _flat_ids(selection), selection.table_shape
    before, after = shape[:axis], shape[axis + 1 :]
    if values.ndim > 0:
        values = reshape(_fitted(values, (*before, *ids.shape, *after)), (*before, ids.size, *after))
    table = reshape(view, shape)
    updated = scatter(table, reshape(ids, -1), values, axis=axis)
    if table._shares_storage(view):
        table._assign(updated)
    else:
        view._assign(reshape(updated, view.shape))


def _put_in_one_loop(selection: _Selection, values: Array, is_spent: bool) -> bool:
    """It can if the values are elementwise work on what the same mask has picked, as in `x[mask] *= 2`."""
    view, mask = selection.view, selection.mask
    if mask is None or selection.axis > 0 or values.shape[1:] != view.shape[selection.end :]:
        return False
    _core.settle([mask])
    count = count_true(mask)
    if count != len(values) or count * _SPARSE < mask.size:
        return False
    return bool(view._assign_where(_lined_up(selection, mask), reshape(mask, -1), values, is_spent))


def _lined_up(selection: _Selection, mask: Array) -> Array:
    return mask[(..., *[None] * (selection.view.ndim - selection.end))]


def put(x: Array, index: Any, value: Any, is_spent: bool = False) -> None:
    """If the value `is_spent`, nobody will use it again."""
    items = _read_items(index, x)
    if not any(map(is_lazy, items)):
        x[items] = value
        return
    selection = _select(x, items)
    values = in_type_of(x, value)
    view, mask = selection.view, selection.mask
    if mask is not None and values.ndim == 0:
        # One value needs no count of the mask, so this fuses.
        view._assign(where(_lined_up(selection, mask), values, view))
    elif not _put_in_one_loop(selection, values, is_spent):
        _scatter(selection, values, ops.scatter)


def accumulate_at(x: Array, index: Any, values: Array, scatter: Callable[..., Array]) -> None:
    """As `ufunc.at`, with one of the language's scatters. The values have the type of `x`."""
    items = _read_items(index, x)
    if not any(map(is_lazy, items)):
        x, items = x[(None, *items)], (iota(1, x),)
    _scatter(_select(x, items), values, scatter)
