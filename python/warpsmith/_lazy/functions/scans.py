"""Running sums and products, and differences."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..operands import Array, arrays, as_array, astype, broadcast_to, deliver, first_lazy, reshape
from ..table import implements, ops
from .joining import concatenate
from .reductions import result_type_of

SCANS: dict[np.ufunc, Callable[..., Array]] = {
    np.add: ops.cumulative_sum,
    np.multiply: ops.cumulative_prod,
    np.maximum: ops.cumulative_max,
    np.minimum: ops.cumulative_min,
}


def accumulate(ufunc: np.ufunc, a: Any, axis: int = 0, dtype: Any = None, out: Any = None, **options: bool) -> Array:
    """The ufunc is one of `SCANS`, and the options are those of the language's function."""
    x = as_array(a, first_lazy((a, out)))
    if x.ndim == 0:
        raise TypeError("cannot accumulate on a scalar")
    wanted = result_type_of(ufunc, x, dtype, out)
    if dtype is not None or out is not None:
        x = astype(x, wanted)
    return deliver(astype(SCANS[ufunc](x, axis=normalize_axis_index(axis, x.ndim), **options), wanted), out)


def _flattening(ufunc: np.ufunc) -> Callable[..., Array]:
    def running(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
        x = as_array(a, first_lazy((a, out)))
        return accumulate(ufunc, reshape(x, -1) if axis is None or x.ndim == 0 else x, axis or 0, dtype, out)

    return running


def _standard(ufunc: np.ufunc) -> Callable[..., Array]:
    def running(
        x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
    ) -> Array:
        x = as_array(x, first_lazy((x, out)))
        if axis is None and x.ndim > 1:
            raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
        return accumulate(ufunc, x if x.ndim else x[None], axis or 0, dtype, out, include_initial=bool(include_initial))

    return running


cumsum = implements(np.cumsum)(_flattening(np.add))
cumprod = implements(np.cumprod)(_flattening(np.multiply))
cumulative_sum = implements(np.cumulative_sum)(_standard(np.add))
cumulative_prod = implements(np.cumulative_prod)(_standard(np.multiply))


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    if (n := operator.index(n)) == 0:
        return a
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    x = as_array(a, first_lazy((a, prepend, append)))
    if x.ndim == 0:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        parts = arrays(*(each for each in (prepend, x, append) if each is not None))
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        x = concatenate([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    before = (slice(None),) * axis
    for _ in range(min(n, x.shape[axis] + 1)):
        later, earlier = x[(*before, slice(1, None))], x[(*before, slice(-1))]
        x = later != earlier if x.dtype == bool else later - earlier
    return x
