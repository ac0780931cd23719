"""Holds a fused function to the same function run by NumPy."""

import copy

import numpy as np

import warpsmith

TYPES = [np.dtype(code) for code in "?bhilBHILefd"]


def sample(rng, shape, dtype):
    """Values of mixed sign and size, with repeats and zeros."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(rng.integers(-40, 41, shape) / 8).astype(dtype)
    return np.asarray(rng.integers(0 if dtype.kind != "i" else -9, 2 if dtype.kind == "b" else 10, shape)).astype(dtype)


def memory_order(array):
    axes = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.size > 0]
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


def assert_same(ours, theirs, ulps=0, layout=True):
    """The same class, type, shape and order in memory, and values within `ulps` of the largest."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, ulps, layout)
        return
    if isinstance(theirs, dict):
        assert_same(list(ours.items()), list(theirs.items()), ulps, layout)
        return
    if not isinstance(theirs, np.ndarray | np.generic):
        assert ours == theirs or (ours != ours and theirs != theirs)
        return
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    if layout and theirs.ndim > 1:
        assert memory_order(ours) == memory_order(theirs)
    if ulps and theirs.dtype.kind == "f":
        largest = np.max(np.abs(theirs), where=np.isfinite(theirs), initial=0)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=ulps * float(np.spacing(largest)))
    else:
        np.testing.assert_array_equal(ours, theirs)


def check(function, *arguments, ulps=0, layout=True):
    """Results, writes to the arguments and the class of any error must be NumPy's. False if that was an error."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    try:
        with np.errstate(all="ignore"):
            expected = function(*theirs)
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        kinds = tuple(kind for kind in (ArithmeticError, IndexError, TypeError, ValueError) if isinstance(error, kind))
        try:
            warpsmith.fuse(function)(*ours)
        except kinds:
            return False
        raise AssertionError(f"NumPy raises {error!r}") from None
    # The first call records tapes, and the second plays them.
    for given in (ours, copy.deepcopy(arguments)):
        assert_same(warpsmith.fuse(function)(*given), expected, ulps, layout)
        assert_same(given, theirs, ulps, layout)
    return True
