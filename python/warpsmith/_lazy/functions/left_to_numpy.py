"""Functions that only move, compare, print or save elements, or that work on integers."""

from typing import Any

import numpy as np

from ..operands import Array
from ..table import LEFT_TO_NUMPY, implements

_NAMES = (
    *("partition", "argpartition", "lexsort", "trim_zeros"),
    *("in1d", "intersect1d", "setdiff1d", "setxor1d", "union1d"),
    *("packbits", "unpackbits", "ix_", "ravel_multi_index", "unravel_index"),
    *("busday_count", "busday_offset", "is_busday", "datetime_as_string"),
    *("array2string", "array_repr", "array_str", "save", "savetxt", "savez", "savez_compressed"),
    *("may_share_memory", "shares_memory", "min_scalar_type"),
)
LEFT_TO_NUMPY.update(getattr(np, name) for name in _NAMES if hasattr(np, name))


def _from_shape(function: Any) -> Any:
    return lambda arr, *arguments, **keywords: function(np.broadcast_to(0, arr.shape), *arguments, **keywords)


for _function in (np.diag_indices_from, np.tril_indices_from, np.triu_indices_from):
    implements(_function)(_from_shape(_function))


@implements(np.common_type)
def _common_type(*arrays: Array) -> Any:
    return np.common_type(*(np.empty(0, each.dtype) for each in arrays))
