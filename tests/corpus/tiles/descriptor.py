"""How a case passes a host-side tensor descriptor. The corpus is compiled before `warpsmith.triton` can be imported."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy


@dataclass(frozen=True)
class Descriptor:
    array: numpy.ndarray
    block_shape: Sequence[int]
    padding: str = "zero"
