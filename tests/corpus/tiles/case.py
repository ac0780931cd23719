"""The words in which the cases are written.

A case is a function that makes its inputs, calls `launch(kernel, grid, *arguments, **keywords)` once, and holds what
the kernel wrote to NumPy's result. Grids are functions of the block sizes, so that a sweep can try other sizes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import ml_dtypes
import numpy

TARGETS = ("sm_86", "sm_90a", "sm_100a", "sm_120a")
SINCE_HOPPER = TARGETS[1:]

# The instructions of sm_100's tensor cores, which the emulator refuses.
TCGEN05 = re.compile(r"\b(UTC[A-Z]+|LDTM|STTM|UVIRTCOUNT)\b")

f16, f32, f64 = numpy.float16, numpy.float32, numpy.float64
bf16, e4m3, e5m2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    targets: tuple[str, ...]

    def run(self, launch):
        self.function(launch, numpy.random.default_rng(list(self.name.encode())))


CASES: dict[str, Case] = {}


def case(suffix="", targets=TARGETS, **settings):
    """Adds a function to the corpus. Several of these on one function give it several settings."""

    def add(function):
        name = f"{function.__name__}_{suffix}" if suffix else function.__name__
        CASES[name] = Case(name, partial(function, **settings), targets)
        return function

    return add


def values(random, dtype, *shape):
    """Any integers of the type, or floats from the normal distribution."""
    if numpy.issubdtype(dtype, numpy.integer):
        limits = numpy.iinfo(dtype)
        return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return random.standard_normal(shape).astype(dtype)


def blank(dtype, *shape):
    """An output whose every byte is 0x7f, so that an element which the kernel leaves out is far from right."""
    return numpy.full([*shape, numpy.dtype(dtype).itemsize], 0x7F, numpy.uint8).view(dtype).reshape(shape)


def tiles(**lengths):
    """The grid that covers each length in steps of the block size that it is named by."""
    return lambda sizes: [-(-length // sizes[block]) for block, length in lengths.items()]


def expect_equal(actual, right):
    numpy.testing.assert_array_equal(actual, right)


def expect_close(actual, right, error=0.0):
    """Allows the rounding to the result's type, and an absolute `error` from the steps before it."""
    rounding = float(ml_dtypes.finfo(actual.dtype).eps)
    excess = numpy.abs(actual.astype(f64) - right) - (error + rounding * numpy.abs(right))
    worst = numpy.unravel_index(numpy.argmax(excess), excess.shape)  # A NaN counts as the greatest.
    assert excess[worst] <= 0, f"element {tuple(map(int, worst))} is {actual[worst]}, but should be {right[worst]}"
