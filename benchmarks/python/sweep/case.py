"""One operation on some arrays, spelled for each contender."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# The language's names for NumPy's types.
TYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}

# A peer's call has this where it can take an output. It is dropped for a case that makes a fresh one.
OUT = ", out=out"


@dataclass(frozen=True)
class Case:
    name: str
    inputs: dict[str, Array]
    text: str  # An expression of the language, after any assignments that it needs.
    numpy: str | None  # An expression with `np`, if NumPy has the operation.
    torch: str | None  # An expression with `torch`, and `F` for `torch.nn.functional`.
    is_checked: bool = True  # The peers give the same values, within rounding.
