"""Draws the types, shapes, layouts and values of a case."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from .case import TYPES, Array, Case

T = TypeVar("T")
Shape = tuple[int, ...]

# Each choice has a weight, so that what is common in programs is common here.
FLOATS = {"f32": 6, "f64": 3, "f16": 1, "bf16": 1}
INTEGERS = {"i64": 2, "i32": 2, "u8": 1, "i16": 0.5, "i8": 0.25, "u16": 0.25, "u32": 0.25, "u64": 0.25}
NUMBERS = FLOATS | INTEGERS
EVERY_TYPE = NUMBERS | {"bool": 1}
RANKS = {1: 3, 2: 4, 3: 2, 4: 1}
LAYOUTS = {"C": 6, "Fortran": 1, "permuted": 1, "window": 1, "stepped": 1}


# A family has the weight of each function that draws a case.
Family = Mapping[Callable[["Draw"], Case], float]


@functools.cache
def _uniform() -> Array:
    """Values are cut from one array, since making them would take longer than the timing."""
    return np.random.default_rng(0).random(1 << 24, np.float32)


class Draw:
    """`elements` is about the size of the largest array. `scale` multiplies it through one length, and no other."""

    def __init__(self, random: np.random.Generator, elements: int, scale: int = 1) -> None:
        self.random = random
        self.elements = elements
        self.scale = scale
        self.layout = self.weighted(LAYOUTS)

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self.random.integers(len(choices)))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        shares = np.array(list(weights.values()), float)
        return list(weights)[self.random.choice(len(shares), p=shares / shares.sum())]

    def length(self, least: float, most: float) -> int:
        """Each factor of two in the range is as likely as another."""
        return round(math.exp(self.random.uniform(math.log(least), math.log(max(least, most)))))

    def rest(self, *lengths: float) -> int:
        """The length that makes up the size with these others."""
        return max(1, round(self.elements / math.prod(lengths))) * self.scale

    def shape(self, rank: int | None = None) -> Shape:
        rank = rank or self.weighted(RANKS)
        lengths: list[int] = []
        for axes_left in range(rank - 1, 0, -1):
            lengths.append(self.length(2, (self.elements / math.prod(lengths)) ** (1.5 / (axes_left + 2))))
        lengths.append(self.rest(*lengths))
        return tuple(lengths[axis] for axis in self.random.permutation(rank))

    def axis(self, shape: Shape) -> int:
        return min(int(self.random.integers(len(shape) + 1)), len(shape) - 1)  # The last is twice as likely.

    def array(self, shape: Shape, dtype: str, low: float = -10, high: float = 10, layout: str | None = None) -> Array:
        """The values are uniform from `low` up to `high`. An unsigned type's start at 0, and half of all bools hold."""
        layout = layout or self.layout
        order = list(range(len(shape)))
        if layout == "Fortran":
            order.reverse()
        elif layout == "permuted" and len(shape) > 1:
            order.append(order.pop(1 if len(shape) > 2 else 0))  # With four axes, this is channels-last.
        whole = [shape[axis] for axis in order]
        last = slice(None)
        if layout == "window":
            last, whole[-1] = slice(1, -2), whole[-1] + 3
        elif layout == "stepped":
            last, whole[-1] = slice(None, None, 2), 2 * whole[-1]
        return self._values(whole, dtype, low, high)[..., last].transpose(np.argsort(order))

    def ids(self, shape: Shape, count: int) -> Array:
        return np.random.default_rng(self.random.integers(2**32)).integers(0, count, shape)

    def _values(self, shape: Sequence[int], dtype: str, low: float, high: float) -> Array:
        count = math.prod(shape)
        uniform = np.resize(_uniform()[self.random.integers(4096) :][:count], shape)
        if dtype == "bool":
            return uniform < 0.5
        low = max(low, 0) if dtype[0] == "u" else low
        uniform *= high - low
        uniform += low
        return uniform.astype(TYPES[dtype], copy=False)
