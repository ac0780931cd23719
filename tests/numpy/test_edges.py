"""Rare arguments and extreme values, which random calls seldom meet."""

import numpy as np
import pytest
from like_numpy import check

import warpsmith
from warpsmith import _core

REALS = np.array([1.5, -2, 3, 0, 7.25, 3])
MATRIX = np.arange(12.0).reshape(3, 4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize("value", [np.nan, np.inf, 2.5, 3000, -1, 7])
def test_a_scalar_is_assigned_to_integers_or_refused_as_in_numpy(dtype, value):
    def element(counts, x):
        counts[0] = x.max()

    def part(counts, x):
        counts[1:] = x.max()

    for function in element, part, lambda counts, x: counts.fill(x[0]), lambda counts, x: np.array([x[0]], dtype):
        check(function, np.zeros(3, dtype), np.array([value]))


def test_a_scalar_that_numpy_casts_as_an_array_wraps():
    def write(small, x):
        small[[0]] = x[0]
        np.put(small, 1, x[0])
        np.copyto(small[2:], x[0])
        return np.sum(x, out=np.zeros((), np.int8))

    assert check(write, np.zeros(3, np.int8), np.array([3000]))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("count", [2, 3, 40])
def test_an_infinite_tap_does_not_reach_beyond_the_signal(mode, count):
    taps = np.ones(count)
    taps[-1] = np.inf
    signal = np.arange(1.0, 50)
    assert check(lambda a, v: (np.convolve(a, v, mode), np.correlate(v, a, mode)), signal, taps)


def test_a_histogram_with_given_edges_sums_integers_exactly():
    weights = np.array([2**62 + 1, 3, -(2**62), 5, 2**53 + 1, 1])
    assert check(lambda x, w: np.histogram(x, [-2, 2, 8], weights=w), REALS, weights)


@pytest.mark.parametrize("order", ["c", "f", "a", "k", None])
def test_an_order_in_lower_case_shares_memory_as_in_upper_case(order):
    def write(m):
        np.asarray(m, order=order)[0] = -1
        np.asarray(m.T, order=order)[0] = -2
        return m.astype(np.float32, order=order), m.reshape((2, 6), order=None if order == "k" else order)

    assert check(write, MATRIX)


@pytest.mark.parametrize("index", [slice(None, None, 2), slice(2), [1, 2, 5], [[0, 1], [7, 8]], 3])
@pytest.mark.parametrize("values", [[], [-1, -2], [-1, -2, -3], -1])
def test_flat_repeats_or_cuts_its_values(index, values):
    def write(m):
        m.T.flat[index] = values

    check(write, MATRIX)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.divmod(x, 2, signature="ff->ff"),
        lambda x: np.matmul(x, x, signature="ff->f"),
        lambda x: np.matmul(x, x, dtype=np.float32),
        lambda x: np.nanmax(x, None, None, False, 9.0),
        lambda x: np.nanmin(x, 0, None, False, np.nan, x > 0),
        lambda x: x.sum().imag,
    ],
)
def test_rare_arguments_have_their_effect(function):
    assert check(function, REALS)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.concatenate([x, x > 0], casting="no"),
        lambda x: np.divmod(x, 2, dtype=int),
        lambda x: np.matmul(x, x, dtype=np.float32, casting="no"),
        lambda x: np.astype(x, np.float32, device="gpu"),
        lambda x: np.isin(x, x, kind="table"),
        lambda x: np.eye(2, order="K"),
        lambda x: np.zeros(2**63),
        lambda x: np.nansum(x, where=x),
        lambda x: np.nanmean(x, where=x),
        lambda x: x.fill(x),
        lambda x: x.imag.fill(1),
    ],
)
def test_what_numpy_refuses_is_refused(function):
    assert not check(function, REALS)


@pytest.mark.parametrize("ufunc", [np.multiply, np.fmax, np.subtract])
def test_segments_of_unlike_length_are_reduced(ufunc):
    x = np.random.default_rng(0).choice([1.0, -1.0, 2.0, 0.5], (2, 90))
    starts = [40, *range(20), 25, 24, 30, 31, 33]
    assert check(lambda x: ufunc.reduceat(x, starts, 1), x, ulps=4)


def test_one_long_segment_does_not_lengthen_the_others():
    """Padded to the longest, these would have 10^10 elements."""
    x = np.random.default_rng(0).choice([1.0, -1.0], 200_000)
    assert check(lambda x, starts: np.multiply.reduceat(x, starts), x, np.arange(100_000))


def test_a_range_of_another_length_keeps_its_program():
    shifted = warpsmith.fuse(lambda x: np.arange(len(x)) + x)
    for length in 100, 200:
        shifted(np.ones(length))
    before = _core.programs_made()
    assert shifted(np.ones(300)).tolist() == list(range(1, 301))
    assert _core.programs_made() == before


@pytest.mark.parametrize("value", [2.0, np.inf])
def test_interpolating_one_point_gives_its_value_even_at_nan(value):
    check(np.interp, np.array([np.nan, -np.inf, 0, 1, np.inf]), np.array([1.0]), np.array([value]))


@pytest.mark.parametrize("starts", [[0, 5, 10], [3, 7, 11], [0, 4, 8], [12, 13, 14], [14], [5, 5, 14], [9, 3, 9]])
def test_segments_of_one_length_need_no_padding(starts):
    x = np.random.default_rng(0).integers(-9, 9, (15, 15)) / 4
    assert check(lambda x: (np.add.reduceat(x, starts), np.maximum.reduceat(x, starts, 1)), x)
