"""Sorts, searches, and the statistics that need them. Every sort is stable, so ties have one answer."""

from typing import Any

from ... import expr
from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, moves_data, rewrites_as
from .._types import FLOATS, Tensor
from .common import along, axis_of, flattened, never_negative, positions, require, shifted, widened, with_an_axis
from .elementwise import promoted

moves_data(
    aten._unique, aten._unique2, aten.unique_dim, aten.unique_consecutive, aten.unique_dim_consecutive, aten.isin
)


@rewrites_as(aten.unique_consecutive)
def _unique_consecutive(x: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: Any = None) -> Any:
    """PyTorch traces a wrong shape for a negative `dim`."""
    is_negative = dim is not None and -x.dim() <= dim < 0
    return aten.unique_consecutive(x, return_inverse, return_counts, dim + x.dim()) if is_negative else NotImplemented


@lowers(aten.sort.default)
def _sort(call: Call, x: Expr, dim: int, descending: bool = False) -> tuple[Expr, Expr]:
    x, axis = with_an_axis(x), axis_of(x, dim)
    return expr.sort(x, axis=axis, descending=descending), expr.argsort(x, axis=axis, descending=descending)


lowers(aten.sort.stable)(lambda call, x, is_stable, dim, descending: _sort(call, x, dim, descending))


@lowers(aten.topk)
def _top_k(call: Call, x: Expr, k: Any, dim: int, largest: bool, *_: Any) -> tuple[Expr, Expr]:
    x, axis, k = with_an_axis(x), axis_of(x, dim), k if x.shape else 1
    return expr.top_k(x, k, axis=axis, largest=largest), expr.top_k_indices(x, k, axis=axis, largest=largest)


@lowers(aten.kthvalue)
def _kth(call: Call, x: Expr, k: Any, dim: int, *_: Any) -> list[Expr]:
    return [along(each, axis_of(x, dim), k - 1) for each in _top_k(call, x, k, dim, False)]


@lowers(aten.median.dim, aten.nanmedian.dim)
def _median(call: Call, x: Expr, dim: int, *_: Any) -> list[Expr]:
    """It is the lower of two middle values. NaNs sort last, and the first is the median unless they are ignored."""
    x, axis = with_an_axis(x), axis_of(x, dim)
    length = call.shape_of(x)[axis]
    require(length, f"median(): Expected reduction dim {dim} to have non-zero size.", IndexError)
    count = expr.count_nonzero(x == x, axis=axis)
    if call.operator.overloadpacket is aten.nanmedian:
        rank = expr.maximum(count - 1, 0) // 2
    else:
        rank = expr.where(count < length, count, (count - 1) // 2)
    return [expr.take_along_axis(each, rank, axis=axis) for each in _sort(call, x, axis)]


@lowers(aten.median.default, aten.nanmedian.default)
def _median_of_all(call: Call, x: Expr) -> Any:
    return _median(call, flattened(call, x), 0)[0] if call.count(x) else float("nan")


@lowers(aten.mode)
def _mode(call: Call, x: Expr, dim: int, *_: Any) -> list[Expr]:
    """It is the least of the commonest values, and the last position that has it."""
    axis = axis_of(x, dim)
    values, order = _sort(call, widened(call, x), axis)
    places = positions(call, values, axis)
    starts = expr.cumulative_max(expr.where(values != shifted(call, values, axis, 1, 0), places, 0), axis=axis)
    end = expr.argmax(places - starts, axis=axis)
    return [expr.take_along_axis(each, end, axis=axis) for each in (values, order)]


@lowers(aten.searchsorted, takes_numbers=True)
def _search(call: Call, row: Expr, values: Any, _: bool, right: bool, side: Any = None, sorter: Any = None) -> Expr:
    require(side in (None, "left", "right"), f"side can only be 'left' or 'right' but got {side}")
    require(not (right and side == "left"), "side and right can't be set to opposites")
    if sorter is not None:
        row = expr.take_along_axis(row, never_negative(sorter))
    storage = promoted(*call.examples[:2])
    row, values = (widened(call, call.cast(each, storage)) for each in (row, values))
    found = expr.searchsorted(row, values, right=right or side == "right")
    # PyTorch puts a NaN after the NaNs of the row, whichever side is asked for.
    return expr.where(expr.isnan(values), call.shape_of(row)[-1], found) if storage in FLOATS else found


@lowers(aten.bucketize, takes_numbers=True)
def _bucketize(call: Call, values: Any, row: Expr, is_int32: bool, right: bool) -> Expr:
    return _search(call, row, values, is_int32, right)
