"""NumPy's functions beyond the Array API's, on random shapes, types and layouts."""

import inspect
import os
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from like_numpy import check
from random_calls import FLAG, any_axes, axis_or_none, call, check_cases, one_axis, one_of, pick, random_array

from warpsmith._lazy.table import FUNCTIONS

SEEDS = int(os.environ.get("WARPSMITH_SEEDS", 16))
WIDE = (np.float64, np.float32, np.int64, np.int32)
METHODS = (
    *("linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf", "hazen", "weibull"),
    *("closest_observation", "interpolated_inverted_cdf", "median_unbiased", "normal_unbiased"),
)


def shaped(*shapes, types=(None,)):
    return lambda rng, x: random_array(rng, pick(rng, *shapes), pick(rng, *types))


def typed(*types):
    return lambda rng, x: random_array(rng, x.shape, pick(rng, *types))


def either(*draws):
    return lambda rng, x: pick(rng, *draws)(rng, x)


def several(*draws):
    return lambda rng, x: [draw(rng, x) for draw in draws]


def itself(rng, x):
    return x


def anything(rng, x):
    return random_array(rng)


def alike(rng, x):
    return random_array(rng, x.shape, x.dtype)


def trailing(rng, x):
    return random_array(rng, x.shape[rng.integers(x.ndim + 1) :])


def holes(rng, x):
    """Most often floats, of which some are NaN."""
    x = random_array(rng, x.shape, pick(rng, np.float64, np.float64, np.float32, np.int16))
    if x.dtype.kind == "f":
        x[rng.random(x.shape) < pick(rng, 0, 0.2, 0.8)] = np.nan
    return x


def awkward(rng, x):
    x = holes(rng, x)
    if x.dtype.kind == "f":
        x[rng.random(x.shape) < 0.3] = pick(rng, np.inf, -np.inf)
    return x


def ascending(count, dtype=np.float64):
    return lambda rng, x: (np.cumsum(rng.integers(1, 9, count(x) if callable(count) else count)) / 2 - 6).astype(dtype)


def ids(low, high, *shapes):
    return lambda rng, x: np.asarray(rng.integers(low, high, pick(rng, *shapes or [x.shape])))


def invertible(rng, x):
    """Its rows are shuffled, so pivots are needed."""
    n = pick(rng, 0, 1, 2, 5, 9)
    x = random_array(rng, (*pick(rng, (), (3,), (2, 1)), n, n), pick(rng, *WIDE))
    return (x + 50 * np.eye(n, dtype=x.dtype))[..., rng.permutation(n), :]


def definite(rng, x):
    x = invertible(rng, x)
    return x @ x.mT * pick(rng, 1, 1, 1, -1)


def right_side(rng, x):
    return random_array(rng, pick(rng, x.shape[-1:], (x.shape[-1], 2), x.shape, (4,)), pick(rng, *WIDE))


def stacked(name):
    return call(name, first=several(itself, typed(None), itself))


def einsum(rng, x):
    lengths = dict(zip("ijklA", rng.choice([1, 2, 3, 9, 12], 5).tolist(), strict=True))
    inputs = ["".join(rng.choice(list(lengths), rng.integers(4))) for _ in range(rng.integers(1, 4))]
    dots, labels = pick(rng, "", "", "..."), sorted(set("".join(inputs)))
    output = pick(rng, "", "->" + dots + "".join(rng.permutation(labels)[: rng.integers(len(labels) + 1)]))
    shapes = [(*(pick(rng, (), (2,), (1,)) if dots else ()), *map(lengths.get, each)) for each in inputs]
    arrays = [random_array(rng, shape, pick(rng, x.dtype if x.dtype != np.float16 else "f", "d")) for shape in shapes]
    return np.einsum, ",".join(dots + each for each in inputs) + output, *arrays


def pad(rng, x):
    options = pick(
        rng,
        *[{"mode": mode} for mode in ("constant", "edge", "reflect", "symmetric", "wrap", "maximum", "mean", "median")],
        *[{"constant_values": value} for value in (3, 1.5, (1, 2))],
        {"mode": "minimum", "stat_length": (1, 2)},
        {"mode": "linear_ramp", "end_values": (1, 4)},
    )
    widths = pick(rng, 0, 1, 8, (2, 0), rng.integers(0, 3, (x.ndim, 2)))
    x = x.astype("f") if x.dtype in (bool, np.float16) and options.get("mode") == "linear_ramp" else x
    return (lambda x: np.pad(x, widths, **options)), x if x.ndim else x[None]


def along_some_axis(name, draw):
    """The second argument has the length of the axis."""

    def case(rng, x):
        x = random_array(rng, pick(rng, (6,), (3, 5), (4, 3, 6)), pick(rng, *WIDE))
        axis = int(rng.integers(-x.ndim, x.ndim))
        return (lambda x, y: name(x, y, axis)), x, draw(rng, np.empty(x.shape[axis]))

    return case


def ufunc_method(method, *ufuncs, **draws):
    def case(rng, x):
        return call(f"{pick(rng, *ufuncs)}.{method}", *draws.get("others", ()), **draws.get("named", {}))(rng, x)

    return case


def at(rng, x):
    ufunc = pick(rng, np.add, np.subtract, np.maximum, np.minimum, np.multiply, np.bitwise_or, np.negative, np.fmax)
    x = random_array(rng, pick(rng, (5,), (4, 3)), pick(rng, *WIDE, np.uint8, bool))
    index = pick(rng, rng.integers(-4, 4, 6), (rng.integers(3, size=(2, 3)),) * x.ndim, 1, slice(2), x > 0)
    values = pick(rng, 2, abs(random_array(rng, np.shape(x[index]), pick(rng, x.dtype, np.float64))))
    return (lambda x, index, *values: ufunc.at(x, index, *values)), x, index, *[values][: ufunc.nin - 1]


def put_along_axis(rng, x):
    axis = axis_or_none(rng, x) if x.flags.c_contiguous else one_axis(rng, x)
    return (lambda x: np.put_along_axis(x, np.argsort(x, axis, stable=True)[..., :2], 1, axis)), x


def piecewise(rng, x):
    functions = pick(rng, [1, 0], [lambda v: v * 2, 1, np.square], [lambda v: v - v.min(), 2], [1])
    return (lambda x: np.piecewise(x, [x > 1, x < 1], functions)), x


def apply_along_axis(rng, x):
    function, axis = pick(rng, np.sum, np.sort, lambda row: np.outer(row, row), len), one_axis(rng, x)
    return (lambda x: np.apply_along_axis(function, axis, x)), x


NUMBERS = typed(*WIDE)
FLOATS = typed(np.float32, np.float64)
MASK = typed(bool)
VECTOR = shaped((1,), (4,), (9,), (40,), (70,))
MATRIX = shaped((3, 5), (4, 4), (6, 2), (2, 3, 3), (5,))
POLYNOMIAL = shaped((1,), (3,), (5,), types=WIDE)
OBSERVATIONS = shaped((9,), (3, 9), (9, 9), types=WIDE)
OVER_AXES = {"axis": any_axes, "keepdims": FLAG}
BINS = either(one_of(1, 7, 10), ascending(5))
FRACTIONS = (0.5, 0.25, 0.0, 1.0, [0.125, 0.75], np.array([[0.375], [0.5]]), 2.0)
MODE = one_of("raise", "wrap", "clip")
ORDER = one_of(None, 0, 1, 2, 3, np.inf, -np.inf)
COMBINING = (
    "add",
    "maximum",
    "subtract",
    "logical_xor",
    "bitwise_or",
    "fmin",
    "hypot",
    "logaddexp",
    "gcd",
    "logical_or",
)


def filled(draw):
    return lambda rng, x: draw(rng, x if x.size and x.ndim else np.ones((2, 6)))


def quantile(name, whole, first):
    q = one_of(*((np.array(each) * whole).tolist() if isinstance(each, list) else each * whole for each in FRACTIONS))
    return call(name, q, first=filled(first), axis=axis_or_none, keepdims=FLAG, method=one_of(*METHODS))


EXACT = {
    **{name: call(name, anything) for name in ("outer", "kron", "append")},
    **{name: call(name, k=one_of(0, 1, -2)) for name in ("diag", "diagflat")},
    **{name: stacked(name) for name in ("hstack", "vstack", "dstack", "column_stack", "block")},
    **{name: call(name, first=awkward, **OVER_AXES) for name in ("nanmax", "nanmin")},
    **{name: call(name, first=holes, axis=axis_or_none, keepdims=FLAG) for name in ("nanargmax", "nanargmin")},
    **{
        name: call(name, first=awkward)
        for name in ("isposinf", "isneginf", "isreal", "iscomplex", "real_if_close", "fix")
    },
    **{
        name: call(name, either(itself, awkward, trailing, one_of(1, 0.5)), first=awkward, equal_nan=FLAG)
        for name in ("isclose", "allclose", "array_equal")
    },
    **{name: call(name, first=MATRIX) for name in ("diag_indices_from", "tril_indices_from", "triu_indices_from")},
    **{name: call(name, POLYNOMIAL, first=POLYNOMIAL) for name in ("polyadd", "polysub", "polymul")},
    **{name: call(name, VECTOR, first=VECTOR) for name in ("linalg.outer", "union1d", "intersect1d", "setdiff1d")},
    "append": call("append", either(alike, typed(None), anything), axis=axis_or_none),
    "array_equiv": call("array_equiv", either(itself, trailing, anything)),
    "nan_to_num": call("nan_to_num", first=awkward, copy=FLAG, nan=one_of(0.0, 7), posinf=one_of(None, 9.5)),
    "ptp": call("ptp", **OVER_AXES),
    "cross": call("cross", shaped((3,), (4, 3), (1, 3), (5,)), first=shaped((3,), (4, 3), (2, 4, 3), types=WIDE)),
    "linalg.cross": call("linalg.cross", alike, first=shaped((3, 4), (3, 3), (3,), types=WIDE), axis=one_of(0, -1)),
    "median": call("median", first=filled(either(itself, holes)), **OVER_AXES),
    "nanmedian": call("nanmedian", first=filled(holes), axis=axis_or_none, keepdims=FLAG),
    "bincount": call(
        "bincount", either(one_of(None), NUMBERS), first=ids(0, 9, (20,), (0,), (2, 2)), minlength=one_of(0, 12)
    ),
    "digitize": call("digitize", either(ascending(4), one_of([3, 1, 1, -2], [1, 3, 2], [])), first=awkward, right=FLAG),
    "histogram_bin_edges": call("histogram_bin_edges", either(BINS, one_of("auto", "sqrt")), first=NUMBERS),
    "delete": call("delete", one_of(0, -1, [0, 2], slice(None, None, 2), []), axis=axis_or_none),
    "insert": call("insert", one_of(0, -1, [1], [0, 2, 2], slice(2)), either(one_of(1), trailing), axis=axis_or_none),
    "resize": call("resize", one_of(3, (2, 9), (0, 2), -1)),
    "select": lambda rng, x: (np.select, [MASK(rng, x), x > 0], [NUMBERS(rng, x), 2], pick(rng, 0.5, x)),
    "choose": call("choose", several(typed(None), one_of(1), trailing), first=ids(0, 3), mode=MODE),
    "compress": call("compress", anything, first=shaped((1,), (3,), (0,)), axis=one_of(None, 0, -1)),
    "extract": call("extract", typed(None)),
    "argwhere": call("argwhere"),
    "put": call(
        "put", ids(-3, 4, (), (5,), (2, 2)), either(one_of(1, [1, 0]), alike), first=filled(typed(None)), mode=MODE
    ),
    **{name: call(name, MASK, either(one_of(1, [1, 0, 1]), alike)) for name in ("putmask", "place")},
    "copyto": call("copyto", either(trailing, one_of(1, 0.5, 300)), where=either(one_of(True), MASK)),
    "fill_diagonal": call("fill_diagonal", one_of(1, [1, 0]), first=either(MATRIX, shaped((3, 3, 3))), wrap=FLAG),
    "apply_over_axes": lambda rng, x: ((lambda x: np.apply_over_axes(np.max, x, [0, -1])), x),
    "ediff1d": call("ediff1d", first=NUMBERS, to_end=either(one_of(None), alike), to_begin=either(one_of(None), alike)),
    "polyval": call("polyval", NUMBERS, first=POLYNOMIAL),
    "polyder": call("polyder", one_of(0, 1, 2, 7), first=POLYNOMIAL),
    "polyint": call("polyint", one_of(0, 1, 2), one_of(None, 3, [1, 2]), first=POLYNOMIAL),
    "vander": call("vander", one_of(None, 0, 3), FLAG, first=POLYNOMIAL),
    "common_type": call("common_type", anything),
    "partition": call("partition", one_of(0, 1), axis=axis_or_none),
    "unravel_index": call("unravel_index", one_of((3, 4)), first=ids(0, 12)),
    "packbits": call("packbits", axis=axis_or_none),
    "at": at,
    "outer of a ufunc": ufunc_method("outer", "add", "less", "divmod", "minimum", others=[either(anything, one_of(2))]),
    **{case.__name__: case for case in (put_along_axis, piecewise, apply_along_axis)},
}

VIEWS = {
    **{name: call(name) for name in ("atleast_1d", "atleast_2d", "atleast_3d", "fliplr", "flipud", "shape", "ndim")},
    **{name: call(name) for name in ("matrix_transpose", "linalg.matrix_transpose", "linalg.diagonal", "squeeze")},
    **{name: call(name, one_axis, one_axis) for name in ("moveaxis", "rollaxis", "swapaxes")},
    **{name: call(name, axis=axis_or_none) for name in ("flip", "size")},
    **{name: call(name, one_of(1, 2, [1, 2]), one_axis) for name in ("split", "array_split")},
    **{
        name: call(name, one_of(1, [1]), first=shaped((2, 3, 4), (2, 2), (3,)))
        for name in ("hsplit", "vsplit", "dsplit")
    },
    **{name: call(name, one_of(0, 1, -1)) for name in ("diagonal", "rot90")},
    "expand_dims": call("expand_dims", one_of(0, -1, (0, 2))),
    "transpose": call("transpose", lambda rng, x: pick(rng, None, rng.permutation(x.ndim).tolist())),
    "unstack": call("unstack", axis=one_axis),
    "broadcast_to": call("broadcast_to", lambda rng, x: (2, *x.shape)),
    "broadcast_arrays": call("broadcast_arrays", trailing),
    "reshape": call("reshape", one_of(-1, (1, -1), (-1, 3), (2, 2, -1)), order=one_of("C", "F", "A")),
    "ravel": call("ravel", one_of("C", "F", "A", "K")),
    "astype": call("astype", one_of(np.float32, bool, np.int16), copy=FLAG),
    "can_cast": call("can_cast", one_of(np.float32, np.int16), one_of("safe", "same_kind")),
    **{name: call(name) for name in ("iscomplexobj", "isrealobj", "amax", "amin", "around", "array", "asanyarray")},
    "cumulative_prod": call("cumulative_prod", first=typed(int), axis=axis_or_none, include_initial=FLAG),
    "empty_like": lambda rng, x: ((lambda x: np.empty_like(x, np.uint8) * 0), x),
    "unique_values": lambda rng, x: ((lambda x: np.sort(np.unique_values(x))), x),
    "sliding_window_view": call("lib.stride_tricks.sliding_window_view", one_of(1, 3), one_axis),
}

ROUNDED = {
    **{name: call(name, first=holes, **OVER_AXES) for name in ("nansum", "nanprod", "nanmean")},
    **{name: call(name, first=holes, ddof=one_of(0, 1), **OVER_AXES) for name in ("nanvar", "nanstd")},
    **{name: call(name, first=holes, axis=one_axis) for name in ("nancumsum", "nancumprod")},
    **{name: quantile(name, 1, holes) for name in ("quantile", "nanquantile")},
    **{name: quantile(name, 100, NUMBERS) for name in ("percentile", "nanpercentile")},
    **{
        name: call(name, VECTOR, first=VECTOR, mode=one_of("full", "same", "valid"))
        for name in ("convolve", "correlate")
    },
    **{name: call(name, first=either(invertible, MATRIX)) for name in ("linalg.det", "linalg.slogdet", "linalg.inv")},
    **{name: call(name, first=NUMBERS) for name in ("sinc", "angle")},
    "inner": call("inner", trailing),
    "vdot": call("vdot", typed(None)),
    "trace": call("trace", one_of(0, 1, -1), first=MATRIX, axis2=one_of(1, -1), dtype=one_of(None, float)),
    "linalg.trace": call("linalg.trace", first=MATRIX, offset=one_of(0, 1)),
    "linalg.norm": call("linalg.norm", ORDER, first=filled(typed(None)), axis=one_axis, keepdims=FLAG),
    "linalg.vector_norm": call("linalg.vector_norm", first=filled(NUMBERS), ord=ORDER, **OVER_AXES),
    "linalg.matrix_norm": call(
        "linalg.matrix_norm", first=MATRIX, ord=one_of("fro", 1, -1, np.inf, -np.inf, 3), keepdims=FLAG
    ),
    "linalg.solve": call("linalg.solve", right_side, first=invertible),
    "linalg.cholesky": call("linalg.cholesky", first=definite, upper=FLAG),
    "linalg.matrix_power": call("linalg.matrix_power", one_of(0, 1, 2, 5, -2), first=invertible),
    "linalg.multi_dot": call(
        "linalg.multi_dot",
        first=several(*(shaped(*each, types=WIDE) for each in ([(3,), (9, 3)], [(3, 8)], [(8, 2)], [(2,), (2, 7)]))),
    ),
    "average": call("average", axis_or_none, either(one_of(None), NUMBERS), FLAG, first=filled(NUMBERS), keepdims=FLAG),
    "average along an axis": along_some_axis(lambda x, y, axis: np.average(x, axis, y), ascending(len)),
    "cov": call("cov", either(one_of(None), alike), first=OBSERVATIONS, rowvar=FLAG, ddof=one_of(None, 0, 2)),
    "weighted cov": call("cov", first=OBSERVATIONS, fweights=either(one_of(None), ids(1, 4, 9)), aweights=ids(1, 5, 9)),
    "corrcoef": call("corrcoef", either(one_of(None), alike), first=OBSERVATIONS, rowvar=FLAG),
    "histogram": call(
        "histogram", BINS, one_of(None, (-2, 3.5)), FLAG, either(one_of(None), FLOATS), first=either(itself, holes)
    ),
    "histogram2d": call(
        "histogram2d",
        NUMBERS,
        either(BINS, several(BINS, BINS)),
        one_of(None, [(0, 2), (-3, 3)]),
        FLAG,
        first=shaped((30,), types=WIDE),
    ),
    "histogramdd": call(
        "histogramdd", one_of(2, (2, 3, 1)), first=shaped((20, 3), (20,), (0, 3), types=WIDE), density=FLAG
    ),
    "gradient": call(
        "gradient", one_of(1.0, 2, np.float32(0.3)), first=NUMBERS, axis=axis_or_none, edge_order=one_of(1, 2)
    ),
    "uneven gradient": along_some_axis(lambda x, y, axis: np.gradient(x, y, axis=axis, edge_order=2), ascending(len)),
    "trapezoid": call("trapezoid", either(one_of(None), NUMBERS), one_of(1.0, 0.25), one_axis, first=NUMBERS),
    "uneven trapezoid": along_some_axis(lambda x, y, axis: np.trapezoid(x, y, axis=axis), ascending(len)),
    "unwrap": call("unwrap", first=NUMBERS, axis=one_axis, period=one_of(2 * np.pi, 4, 3)),
    "interp": call(
        "interp",
        ascending(6),
        shaped((6,)),
        one_of(None, 9),
        one_of(None, -9),
        one_of(None, None, 7.1),
        first=either(itself, holes),
    ),
    "i0": call("i0", first=lambda rng, x: np.asarray(NUMBERS(rng, x) * 8)),
    "logspace": call("logspace", one_of(2, 3.5), one_of(1, 5), FLAG, one_of(10.0, 2), first=FLOATS, axis=one_of(0, -1)),
    "geomspace": call("geomspace", one_of(20, 0.5), one_of(1, 5), FLAG, first=ids(1, 9), axis=one_of(0, -1)),
    "reduce": ufunc_method("reduce", *COMBINING, named=OVER_AXES),
    "masked reduce": ufunc_method("reduce", *COMBINING[3:], named={"initial": one_of(1), "where": MASK}),
    "accumulate": ufunc_method("accumulate", *COMBINING, named={"axis": one_axis}),
    "reduceat": ufunc_method(
        "reduceat",
        *COMBINING,
        others=[one_of([0], [0, 2], [2, 0, 1, 1], [0, 0, 0, 0, 0, 0], [])],
        named={"axis": one_axis},
    ),
    "einsum": einsum,
    "einsum_path": lambda rng, x: (np.einsum_path, "ij,jk,kl", *[random_array(rng, (4, 4))] * 3),
    "pad": pad,
}
if hasattr(np, "matvec"):
    ROUNDED["matvec"] = call("matvec", shaped((5,), (2, 5), (4,)), first=shaped((3, 5), (2, 3, 5), (5,)))
    ROUNDED["vecmat"] = call("vecmat", shaped((5, 3), (2, 5, 3), (5,)), first=shaped((5,), (2, 5), (4,)))

# In NumPy their order in memory depends on which path the lengths choose.
LOOSELY_LAID_OUT = ("nanquantile", "nanpercentile", "logspace", "inner")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_function_is_numpys(name):
    check_cases(name, EXACT[name], SEEDS)


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_or_a_conversion_is_numpys(name):
    check_cases(name, VIEWS[name], SEEDS)


@pytest.mark.parametrize("name", ROUNDED)
def test_a_rounded_function_is_numpys_but_for_the_last_bits(name):
    check_cases(name, ROUNDED[name], SEEDS, ulps=64, layout=name not in LOOSELY_LAID_OUT)


@pytest.mark.parametrize("taps", [1, 2, 5, 40])
def test_a_long_signal_has_numpys_ends(taps):
    rng = np.random.default_rng(taps)
    signal, kernel = random_array(rng, (70_000,), "d"), random_array(rng, (taps,), "d")
    check(lambda a, v: (np.convolve(a, v), np.convolve(a, v, "same"), np.correlate(v, a, "same")), signal, kernel)


@pytest.mark.parametrize("edge_order", [1, 2])
@pytest.mark.parametrize(
    "places",
    [[0, 1, 1, 2, 4, 5], [0, 0, 1, 3, 4, 4], [2] * 6, [0, 1, 0, 2, 2, 2], [0, 1, 2, 3, 4, 5], [0, 1, 3, 4, 6, 9]],
)
def test_a_gradient_has_numpys_infinities_and_nans(places, edge_order):
    f = np.random.default_rng(0).choice([-2, -1, 0, 1, 3, 5, np.inf, np.nan], (200, 6))
    check(lambda f, x: np.gradient(f, x, axis=1, edge_order=edge_order), f, np.array(places), ulps=8)


@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.maximum])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_at_rounds_a_narrow_float_after_each_step(dtype, ufunc):
    x, index = np.array([2040, 250, -60000, 0], dtype), np.array([0, 1] * 12 + [2, 3, 3, 3])
    for values in (1, np.full(28, 0.3, dtype), np.array([0.7] * 24 + [70000, 60000, 60000, -60000], np.float32)):
        check(lambda x, index, values: ufunc.at(x, index, values), x, index, values)


def test_each_function_of_the_table_has_a_case():
    words = set(re.findall(r"\w+", "".join(path.read_text() for path in Path(__file__).parent.glob("*_functions.py"))))
    names = {getattr(each, "__name__", each) for each in FUNCTIONS if not isinstance(each, np.ufunc)}
    assert names - words == set()


def test_each_function_has_numpys_parameters_in_numpys_order():
    def names(function, *kinds):
        return [each.name for each in inspect.signature(function).parameters.values() if each.kind.name in kinds]

    compared = 0
    for theirs, ours in FUNCTIONS.items():
        is_python = inspect.isfunction(getattr(theirs, "__wrapped__", None))
        if is_python and not names(ours, "VAR_POSITIONAL", "VAR_KEYWORD"):
            positions = names(ours, "POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
            for place, name in enumerate(names(theirs, "POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")):
                assert name in names(theirs, "POSITIONAL_ONLY") or positions[place] == name, theirs
            assert set(names(theirs, "KEYWORD_ONLY")) <= set(inspect.signature(ours).parameters), theirs
            compared += 1
    assert compared > 100
