"""The functions that the Array API shares with NumPy, in a fused function and with NumPy's own parameters."""

import numpy as np
import pytest
from like_numpy import TYPES, check
from random_calls import FLAG, any_axes, axis_or_none, call, check_cases, one_axis, one_of, pick, random_array

import warpsmith


def reduction(name, *options):
    def case(rng, x):
        choices = {
            "dtype": pick(rng, np.float64, np.float32, *([] if name in ("var", "std") else [np.int16])),
            "initial": 3,
            "where": random_array(rng, x.shape[1:], bool),
            "ddof": pick(rng, 1, 0.5),
        }
        keywords = {"axis": any_axes(rng, x), "keepdims": pick(rng, False, True)}
        keywords.update({option: choices[option] for option in options if rng.random() < 0.3})
        if name == "prod":
            x = np.sign(x) if x.dtype.kind == "f" else x
        return (lambda x: getattr(np, name)(x, **keywords)), x

    return case


def joined(name):
    def case(rng, x):
        axis = one_axis(rng, x) if name == "stack" else axis_or_none(rng, x)
        return (lambda x, y: getattr(np, name)([x, y, x], axis=axis)), x, x.astype(pick(rng, *TYPES))

    return case


def product(name, *shapes, **keywords):
    def case(rng, x):
        a, b = (random_array(rng, shape, pick(rng, x.dtype, x.dtype, None)) for shape in pick(rng, *shapes))
        return (lambda a, b: getattr(np, name)(a, b, **keywords)), np.array(a, order="C"), np.array(b, order="C")

    return case


def take(rng, x):
    axis, mode = axis_or_none(rng, x), pick(rng, "raise", "wrap", "clip")
    ids = rng.integers(-2, 3, pick(rng, (), (4,), (2, 2))).astype(pick(rng, np.int8, np.int64))
    return (lambda x, ids: np.take(x, ids, axis, mode=mode)), x if x.size else np.ones(3), ids


def take_along_axis(rng, x):
    axis = one_axis(rng, x)
    return (lambda x: np.take_along_axis(x, np.argsort(x, axis, stable=True), axis)), x


def repeat(rng, x):
    axis = int(rng.integers(x.ndim)) if x.ndim and rng.random() < 0.7 else None
    counts = pick(rng, 0, 3, [2], rng.integers(0, 4, x.size if axis is None else x.shape[axis]))
    return (lambda x, counts: np.repeat(x, counts, axis)), x, counts


def clip(rng, x):
    low, high = pick(rng, None, -300, 1, 0.5, random_array(rng, x.shape[1:])), pick(rng, 4, 300, 2.5, np.int8(3))
    return (lambda x, low: np.clip(x, low, high)), x, low


def searchsorted(rng, x):
    side, table = pick(rng, "left", "right"), random_array(rng, (pick(rng, 0, 1, 9),))
    return (lambda table, x: np.searchsorted(table, x, side, np.argsort(table))), table, x


def isin(rng, x):
    invert = pick(rng, False, True)
    return (lambda x, y: np.isin(x, y, invert=invert)), x, random_array(rng)


ORDER = one_of("C", "F", "A", "K")
DTYPE = one_of(None, None, np.float32, np.int16, bool)
MATRICES = [((5,), (5,)), ((3, 5), (5,)), ((5,), (5, 2)), ((3, 5), (5, 2)), ((2, 3, 5), (2, 5, 4)), ((2, 0), (0, 3))]

CASES = {
    **{name: reduction(name, "dtype", "initial", "where") for name in ("sum", "prod")},
    **{name: reduction(name, "initial", "where") for name in ("max", "min")},
    **{name: reduction(name, "where") for name in ("any", "all")},
    **{name: reduction(name, "dtype", "where", "ddof") for name in ("var", "std")},
    "mean": reduction("mean", "dtype", "where"),
    "count_nonzero": reduction("count_nonzero"),
    **{name: call(name, axis=axis_or_none, keepdims=FLAG) for name in ("argmax", "argmin")},
    "cumsum": call("cumsum", axis=axis_or_none, dtype=DTYPE),
    "cumprod": call("cumprod", axis=axis_or_none, dtype=one_of(np.int64, np.float64)),
    "cumulative_sum": call("cumulative_sum", axis=axis_or_none, dtype=DTYPE, include_initial=FLAG),
    "diff": call("diff", n=one_of(0, 1, 2, 9), axis=one_axis, prepend=one_of(0, np.int8(1))),
    **{name: call(name, axis=axis_or_none, stable=one_of(True)) for name in ("sort", "argsort")},
    "unique": call("unique", return_index=FLAG, return_inverse=FLAG, return_counts=FLAG, axis=axis_or_none),
    **{name: call(name) for name in ("unique_all", "unique_counts", "unique_inverse", "real", "imag", "where")},
    **{name: call(name) for name in ("nonzero", "flatnonzero", "ascontiguousarray", "asfortranarray", "result_type")},
    **{name: call(name, k=one_of(0, 1, -2, 99)) for name in ("tril", "triu")},
    **{name: call(name, dtype=DTYPE, order=ORDER, shape=one_of(None, (2, 3))) for name in ("zeros_like", "ones_like")},
    "full_like": call("full_like", fill_value=one_of(2, 1.5, True, 300), order=ORDER),
    "copy": call("copy", order=ORDER),
    "round": call("round", decimals=one_of(0, 1, -1)),
    "tile": call("tile", reps=one_of(1, 2, 0, (2, 1), (1, 1, 1, 1), (2, 1, 3))),
    "roll": call("roll", shift=one_of(1, -2, 19, 10**6, (1, 2)), axis=lambda rng, x: any_axes(rng, x) or None),
    **{name: joined(name) for name in ("concatenate", "stack")},
    "matmul": product("matmul", *MATRICES, ((3, 5), (4, 2)), ((), (3,))),
    "dot": product("dot", *MATRICES, ((3, 5), (4, 2)), ((), (3,))),
    "vecdot": product("vecdot", ((3, 5), (3, 1)), ((3,), (3, 4)), ((3,), (3,)), ((1,), (3,)), axis=0),
    "tensordot": product("tensordot", ((3, 5), (5, 3)), ((3, 5, 2), (5, 3, 4)), axes=((0, 1), (1, 0))),
    **{case.__name__: case for case in (take, take_along_axis, repeat, clip, searchsorted, isin)},
}

ROUNDED = {"sum", "mean", "var", "std", "cumsum", "cumprod", "cumulative_sum", "matmul", "dot", "vecdot", "tensordot"}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", CASES)
def test_a_function_has_numpys_values_types_layouts_and_errors(name):
    check_cases(name, CASES[name], 30, ulps=16 if name in ROUNDED else 0)


CREATIONS = [
    lambda: (np.zeros(3), np.ones((2, 3), np.int8, "F"), np.full((2, 2), 7), np.full((2, 3), [1, 2, 3.5], np.float32)),
    lambda: (
        np.zeros(()),
        np.empty((0, 2), bool),
        np.full(2, np.nan, np.float16),
        np.full(2, 2**63),
        np.ones([2], bool),
    ),
    lambda: (np.arange(5), np.arange(2, 40, 3, np.uint8), np.arange(9, -9, -4), np.arange(3, 1), np.arange(stop=2)),
    lambda: (np.arange(0.1, 7, 0.3), np.arange(-1, 1, 0.1, np.float32), np.arange(1, 9, 0.7, np.float16)),
    lambda: (np.arange(0, 5, 0.5, int), np.arange(np.float32(4)), np.arange(-0.0, 4), np.arange(0, 1, np.inf)),
    lambda: (np.linspace(0, 1), np.linspace(-3, 7.1, 13, False, True), np.linspace(1, 2, 1), np.linspace(0, 5e-324, 4)),
    lambda: (np.linspace(-5, 5, 7, dtype=int), np.linspace([0, 1], np.float32(3), 4, axis=1), np.linspace(0, 1, 0)),
    lambda: (np.eye(3), np.eye(2, 4, 1, int, "F"), np.identity(2, bool), np.tri(3, 4, -1), np.eye(0)),
    lambda: (np.indices((2, 3)), np.indices((2, 3), np.int8, sparse=True), np.indices(())),
    lambda: (np.meshgrid(np.arange(3), [1.5, 2]), np.meshgrid(np.arange(3), [1, 2], 5, indexing="ij", sparse=True)),
    lambda: (
        np.array([np.arange(3), [1.5, 2, 3]]),
        np.array(np.ones(2), np.int8, ndmin=3),
        np.asarray(np.ones(3).sum()),
    ),
    lambda: (np.zeros(2, like=np.arange(3)), np.asarray([1, 2], like=np.arange(3))),
    lambda: np.asarray(np.arange(3), float, copy=False),
    lambda: np.arange(np.datetime64("2020-01"), np.datetime64("2020-04")),
    lambda: np.linspace(0, 1j, 3),
    lambda: np.zeros(-1),
    lambda: np.zeros(2.0),
    lambda: np.arange(0, 1, 0),
    lambda: np.full(2, [1, 2, 3]),
]


@pytest.mark.parametrize("creation", CREATIONS)
def test_a_new_array_is_numpys(creation):
    check(creation)


def test_a_result_goes_to_out():
    def write(x, total, joined, clipped):
        np.sum(x, axis=0, out=total)
        np.concatenate([x, x], out=joined)
        return np.clip(x, 2, 4, out=clipped) is clipped

    check(write, np.arange(6).reshape(2, 3), np.zeros(3), np.zeros((4, 3), np.float32), np.zeros((2, 3), int))


def test_nans_are_one_value_to_unique_and_many_to_the_standards_forms():
    check(lambda x: (np.unique(x, True, True, True), np.unique_counts(x)), np.array([np.nan, 1, np.nan, 0, 1, np.inf]))


def test_isin_tells_large_integers_of_mixed_sign_apart():
    """NumPy compares these as floats."""
    sought, among = [-1, 2**62 + 1, 2**62], [2**64 - 1, 2**62, *range(20)]
    found = warpsmith.fuse(np.isin)(np.array(sought), np.array(among, np.uint64))
    assert found.tolist() == [each in among for each in sought]
