"""Large arrays take paths of their own through the planner and the engine. None may change a value."""

import functools
import operator
from fractions import Fraction

import numpy as np
import pytest
from like_numpy import assert_same, check, sample

import warpsmith


def awkward(rng, shape, dtype):
    """Floats have full significands, so that the order of a sum shows, and some zeros, infinities and NaNs."""
    x = sample(rng, shape, dtype)
    if x.dtype.kind == "f":
        x[...] = np.where(rng.random(shape) < 0.5, x, rng.normal(size=shape))
        x.flat[rng.integers(x.size, size=8)] = [-0.0, -0.0, 0.0, np.nan, np.nan, np.inf, np.inf, -np.inf]
    return x


def assert_reference_bits(function, *arguments):
    """The reference evaluates the graph as it is written."""
    found = warpsmith.fuse(function)(*arguments)
    with warpsmith.use(device="reference"):
        expected = warpsmith.fuse(function)(*arguments)
    assert (found.shape, found.tobytes()) == (expected.shape, expected.tobytes())


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "argmax", "argmin", "any"])
def test_a_short_axis_of_a_broadcast_is_reduced_in_the_contracts_order(name):
    rng = np.random.default_rng(0)
    reduce = getattr(np, name)
    for width, dtype in (2, "f4"), (3, "f8"), (5, "i1"), (8, "f2"), (19, "f4"), (32, "u8"), (3, "f8"):
        count = int(np.sqrt(17_000 / width)) + int(rng.integers(9))
        a, b = awkward(rng, (count, width), dtype), awkward(rng, (count + 3, width), dtype)
        assert_reference_bits(lambda a, b: reduce(a[:, None] * b, axis=2), a, b)
        assert_reference_bits(lambda a, b: reduce(a[:, None] - b, axis=1), a, b)
        assert_reference_bits(lambda a, b: reduce(a[:, :, None] + b[:, None], axis=0), a.T.copy(), b.T.copy())


def test_a_sum_of_negative_zeros_over_a_short_axis_is_positive():
    a = np.full((100, 3), -0.0)
    assert not np.signbit(warpsmith.fuse(lambda a: (a[:, None] * -a).sum(axis=2))(a)).any()


def test_nested_short_axes_find_the_nearest_centre():
    rng = np.random.default_rng(1)
    points, centres = sample(rng, (3000, 4), "f8"), sample(rng, (9, 4), "f8")
    assert check(lambda p, c: ((p[:, None] - c) ** 2).sum(axis=2).argmin(axis=1), points, centres)


def test_rolls_and_pads_are_right_at_their_borders_as_shapes_and_shifts_change():
    def stencil(x, shifts, width):
        axes = tuple(range(x.ndim))
        padded = np.pad(x, width)[(slice(None, -2 * width),) * x.ndim]
        return np.roll(x, shifts, axes) * 3 - np.roll(x * x, -shifts[0], -1)[::-1] + padded

    rng = np.random.default_rng(2)
    for _ in range(60):
        rank = int(rng.integers(1, 4))
        shape = int(20_000 ** (1 / rank)) + rng.integers(1, 9, rank)
        shifts = tuple(int(each) for each in rng.choice([-40, -2, -1, 0, 1, 1, 2, 3, 17, 60], rank))
        assert check(stencil, sample(rng, shape, rng.choice(["f8", "u1"])), shifts, int(rng.integers(1, 4)))


def test_what_is_repeated_in_each_row_may_be_computed_strided_or_written_later():
    def outer(x, w):
        y = x * (w[:, 0] / 4 + 1) + w[::-1, 1]
        w[:, 1] = 7
        return y, x - w[:, 1]

    rng = np.random.default_rng(3)
    for rows in 1, 200, 3, 300:
        assert check(outer, sample(rng, (rows, 150), "f8"), sample(rng, (150, 2), "f8"))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_each_channel_is_read_up_to_the_last_element(dtype):
    rng = np.random.default_rng(4)
    for channels in 3, 4:
        for count in 33, 64, 65, 1000, 1057:
            assert check(lambda x: [x[:, i] + 1 for i in range(x.shape[1])], sample(rng, (count, channels), dtype))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("is_private", [False, True])
def test_steps_in_place_keep_borders_views_and_earlier_values(order, is_private):
    def steps(u):
        u = u.copy(order) if is_private else u
        corner, inside, history = u[:3, :3], u[1:-1, 2:-1], []
        for _ in range(3):
            history.append(u + 1)
            inside += 0.5 * (u[2:, 2:-1] - u[:-2, 1:-2])
            u[1:] = u[:-1] * 2
            u[:, :-1] = u[:, 1:]
            u -= u * 0.25
            corner += 1
        return u, corner, history

    assert check(steps, np.asarray(sample(np.random.default_rng(5), (120, 130), "f8"), order=order))


def test_an_operand_that_can_still_be_reached_keeps_its_value():
    def update(x):
        held, pair, named = [x * 2], (x, x * 3), x * 4
        add_five = functools.partial(x.__iadd__, x * 5)
        x += held[0]
        operator.iadd(*pair)
        x[:] = named
        add_five()
        add_five()
        x += (walrus := x * 6)
        return held[0], pair[1], named, walrus

    assert check(update, sample(np.random.default_rng(6), 20_000, "f8"))


@pytest.mark.parametrize("shape", [(7,), (20_000,), (150, 140), (30, 30, 30)])
def test_work_under_a_mask_is_numpys(shape):
    def masked(x, y):
        mask, rows = y > 0, y.reshape(len(y), -1)[:, 0] < 1
        x[mask] *= -2
        x[x < 1] = 3 - x[x < 1]
        x[mask] = x[mask] * y[mask] + x[mask].max()
        x[rows] += y[rows] * (y[0] + 1)
        y.T[mask.T] -= x.T[mask.T]
        kept = x[mask] + 1
        x[mask] = kept
        x[mask] = x[mask][::-1]
        x[np.flip(mask)] = y[mask] + 1
        x[y == 100] += 1
        return kept

    rng = np.random.default_rng(7)
    assert check(masked, sample(rng, shape, "f8"), sample(rng, shape, "f8"))
    assert check(masked, sample(rng, shape, "i4"), sample(rng, shape, "i4"))
    assert not check(lambda x: x.__setitem__(x > 0, x[x > -9] + 1), sample(rng, shape, "f8"))


def test_bincount_grows_past_its_least_length_and_refuses_a_negative_id():
    for ids in [0, 3, 3], [0, 4], [9, 1], [2, -1]:
        check(lambda x: (np.bincount(x, minlength=4), np.bincount(x, x * 0.5, 4)), np.array(ids, np.int8))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_small_powers_are_within_an_ulp_of_the_exact_value_and_have_pows_special_values(dtype):
    x = np.random.default_rng(8).uniform(0.01, 30, 40).astype(dtype)
    info = np.finfo(dtype)
    special = np.array([0, -0.0, 1, -1, 4, -4, np.inf, -np.inf, np.nan, info.max, -info.max, info.tiny], dtype)
    for doubled in [each for each in range(-32, 33) if each not in (-2, -1, 0, 1, 2, 4, 6, 8)]:
        power = warpsmith.fuse(lambda x, doubled=doubled: x ** (doubled / 2))
        for base, found in zip(x.tolist(), power(x), strict=True):
            low, high = (
                Fraction(float(found)) + Fraction(float(np.spacing(found))) * side * 6 / 10 for side in (-1, 1)
            )
            assert low**2 <= Fraction(base) ** doubled <= high**2
        with np.errstate(all="ignore"):
            expected = special ** (doubled / 2)
        assert_same(power(special), expected)
        assert_same(np.signbit(power(special)[expected == 0]), np.signbit(expected[expected == 0]))
