"""Running sums, products and extremes, held to NumPy and to the contract's order written in NumPy."""

import numpy as np
import pytest
from algorithms import sklansky
from everywhere import outputs, value
from numpy.testing import assert_allclose, assert_array_equal

import warpsmith as ws

INTEGERS = [np.bool_, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def normal(shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def assert_same(found, expected):
    assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        *[((3, width), -1) for width in (1, 2, 3, 7, 17, 33, 256, 1025)],
        ((2, 4097), 1),
        ((5120,), 0),
        ((37, 35), 0),
        ((1100, 3), 0),
        ((4200, 9), 0),
        ((3, 6, 5), 1),
        ((70, 6, 3), 1),
        ((1100, 20, 2), 1),
    ],
)
def test_floats_are_summed_and_multiplied_in_the_contracts_order(shape, axis, dtype):
    x = normal(shape, dtype)
    z = 1 + x / 64
    found = outputs(f"s = cumulative_sum(x, axis={axis}); p = cumulative_prod(z, axis={axis})", x=x, z=z)
    assert_same(found["s"], sklansky(x, axis))
    assert_same(found["p"], sklansky(z, axis, np.multiply))
    assert_allclose(found["s"], np.cumsum(x, axis, np.float64), atol=1e-4)


@pytest.mark.parametrize(("shape", "axis"), [((300_000,), 0), ((2, 150_000), 1), ((70_000, 5), 0), ((300, 1100), 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_threads_share_a_long_scan_without_changing_its_bits(shape, axis, dtype):
    x = normal(shape, dtype)
    expected = np.insert(sklansky(x.astype(np.float32), axis), 0, 0, axis)
    program = ws.Program(f"y = cumulative_sum(x, axis={axis}, include_initial=True)")
    for threads in (1, 2, 7):
        assert_same(program.run({"x": x}, device="cpu", threads=threads)["y"], expected)


def test_a_sum_of_weights_never_steps_down_and_stands_still_at_a_zero():
    x = np.exp(8 * normal(3000)) * (np.arange(3000) % 3 > 0)
    steps = np.diff(value("cumulative_sum(x)", x=x.astype(np.float32)))
    assert (steps >= 0).all()
    assert (steps[x[1:] == 0] == 0).all()


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(("shape", "axis"), [((5, 70), 1), ((70, 5), 0), ((4300,), 0)])
def test_integers_and_bools_widen_to_64_bits_and_then_wrap(shape, axis, dtype):
    bits = np.random.default_rng(1).integers(-(2**63), 2**63, shape)
    x = bits % 9 > 0 if dtype == np.bool_ else (bits | 1).astype(dtype)
    text = "s = cumulative_sum(x, axis=A); p = cumulative_prod(x, axis=A); hi = cumulative_max(x, axis=A)"
    found = outputs(text.replace("A", str(axis)), x=x)
    assert_same(found["s"], np.cumsum(x, axis))
    assert_same(found["p"], np.cumprod(x, axis))
    assert_same(found["hi"], np.maximum.accumulate(x, axis))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_nan_stays_in_running_extremes_and_sums(axis):
    x = normal((40, 41))
    x[7, 9], x[3, 3], x[3, 30] = -np.nan, np.inf, -np.inf
    text = "hi = cumulative_max(x, axis=A); lo = cumulative_min(x, axis=A); s = cumulative_sum(x, axis=A)"
    found = outputs(text.replace("A", str(axis)), x=x)
    assert_same(found["hi"], np.maximum.accumulate(x, axis))
    assert_same(found["lo"], np.minimum.accumulate(x, axis))
    with np.errstate(invalid="ignore"):
        assert_same(found["s"], sklansky(x, axis))


def test_negative_zeros_sum_to_a_negative_zero_after_a_positive_initial_one():
    found = value("cumulative_sum(x, include_initial=True)", x=np.full(4200, -0.0, np.float32))
    assert_same(np.signbit(found), np.arange(4201) > 0)


@pytest.mark.parametrize("shape", [(3, 4), (3, 0), (0, 3), (1, 5120)])
@pytest.mark.parametrize("axis", [0, 1])
def test_include_initial_starts_with_the_total_of_nothing(shape, axis):
    x = np.random.default_rng(2).integers(-3, 4, shape)
    text = f"s = cumulative_sum(x, axis={axis}, include_initial=True); t = cumulative_sum(x, axis={axis})"
    found = outputs(f"{text}; p = cumulative_prod(x, axis={axis}, include_initial=True)", x=x)
    assert_same(found["s"], np.insert(np.cumsum(x, axis), 0, 0, axis))
    assert_same(found["t"], np.cumsum(x, axis))
    assert_same(found["p"], np.insert(np.cumprod(x, axis), 0, 1, axis))


def test_no_axis_scans_the_flattened_tensor():
    x = np.arange(12).reshape(3, 4).T
    assert_same(value("cumulative_sum(x, axis=None)", x=x), np.cumsum(x))
    assert_same(value("cumulative_sum(x, axis=None)", x=np.array(5)), np.array([5]))


def test_scans_take_views_and_feed_other_work():
    x = normal((6, 50))
    assert_same(value("flip(cumulative_sum(flip(x)))", x=x), sklansky(x[::-1, ::-1])[::-1, ::-1])
    assert_same(value("cumulative_sum(broadcast_to(x[:, :1], 6, 9))", x=x), sklansky(np.repeat(x[:, :1], 9, 1)))
    assert_same(value("cumulative_sum(cumulative_sum(x * x), axis=0) + x", x=x), sklansky(sklansky(x * x), 0) + x)
    assert_same(value("cumulative_sum(iota(40))"), np.cumsum(np.arange(40)))


@pytest.mark.parametrize("device", ["cpu", "emulator"])
def test_a_scan_can_replace_its_operand(device):
    x = normal((4, 90))
    expected = sklansky(x)
    ws.Program("x = cumulative_sum(x)").run({"x": x}, out={"x": x}, device=device)
    assert_same(x, expected)


@pytest.mark.parametrize("device", ["cpu", "emulator"])
def test_one_program_scans_rows_of_many_lengths(device):
    program = ws.Program("y = cumulative_sum(x, include_initial=True)")
    for width in [*range(2, 12), 0, 300, 1024, 4097, 5120, 6000]:
        x = normal((2, width))
        assert_same(program.run({"x": x}, device=device)["y"], np.insert(sklansky(x), 0, 0, 1))


@pytest.mark.parametrize("declared", ["f32[?]", "bool[?,?]", "f64[?,7]", "bf16[3000000000]"])
def test_a_scan_compiles_for_unknown_and_huge_lengths(declared):
    ws.Program("y = cumulative_sum(x, axis=0, include_initial=True)").compile({"x": declared}, target="sm_86")


@pytest.mark.parametrize("seed", range(20))
def test_any_layout_gives_the_same_sums(seed):
    random = np.random.default_rng(seed)
    rank = random.integers(1, 5)
    x = normal(random.integers(1, 2 + int(3000 ** (1 / rank)), rank), random.choice(["f2", "f4", "f8"]))
    x = x[tuple(slice(None, None, random.choice([1, 1, -1, 2])) for _ in x.shape)].transpose(random.permutation(rank))
    axis = random.integers(rank)
    assert_same(value(f"cumulative_sum(x, axis={axis})", x=x), sklansky(x.astype(np.result_type(x, "f4")), axis))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("cumulative_sum(x, axis=2)", "use -2 to 1"),
        ("cumulative_sum(x[0, 0])", "has no axis -1"),
        ("cumulative_prod(x, include_initial=2)", "True or False"),
    ],
)
def test_a_bad_argument_is_named(expression, words):
    with pytest.raises(ws.Error, match=words) as error:
        value(expression, x=normal((2, 3)))
    assert error.value.code == "WS-SHAPE-004"
