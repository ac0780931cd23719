"""Small whole and half powers by multiplying, which is several times as fast as `pow` and as accurate.

Each step keeps its rounding error in a second float, so that only the last sum rounds.
"""

from typing import Any, NamedTuple

from .table import ops

Tree = Any


class _Pair(NamedTuple):
    value: Tree
    error: Tree = None  # None if the value is exact.


def _times(a: _Pair, b: _Pair) -> _Pair:
    value = a.value * b.value
    error = ops.fma(a.value, b.value, -value)
    for small, large in (a.error, b.value), (b.error, a.value):
        error = error if small is None else ops.fma(small, large, error)
    return _Pair(value, error)


def _root(x: Tree) -> _Pair:
    value = x**0.5
    return _Pair(value, ops.fma(-value, value, x) / (value + value))


def _reciprocal(a: _Pair) -> _Pair:
    value = 1 / a.value
    missing = ops.fma(-value, a.value, 1)
    return _Pair(value, value * (missing if a.error is None else ops.fma(-value, a.error, missing)))


def small_power(x: Tree, exponent: float) -> Tree:
    """Twice the exponent is whole, and it is neither 0 nor 1."""
    is_whole = exponent == int(exponent)
    base = _Pair(x) if is_whole else _root(x)
    result = base = base if exponent > 0 else _reciprocal(base)
    for bit in f"{int(abs(exponent) * (1 if is_whole else 2)):b}"[1:]:
        result = _times(result, result)
        result = _times(result, base) if bit == "1" else result
    # An infinity or a zero on the way leaves no error worth the name, and adding one could lose a zero's sign.
    return ops.where(abs(result.error) < abs(result.value), result.value + result.error, result.value)
