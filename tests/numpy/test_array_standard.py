"""`warpsmith.array` on seeded random calls, against NumPy's namespace and the standard's reference library."""

import inspect
import operator

import array_api_strict as strict
import numpy as np
import pytest
from like_numpy import assert_same, sample
from random_calls import any_axes, one_of, pick, random_array

import warpsmith
import warpsmith.array as xp

BOOLS, FLOATS = ["bool"], ["float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = INTEGERS + FLOATS
ALL = BOOLS + NUMBERS

# array-api-strict has these for its own sake.
FUNCTIONS = [name for name in strict.__all__ if inspect.isfunction(getattr(strict, name)) and "strict" not in name]
ELEMENTWISE = [name for name in FUNCTIONS if getattr(strict, name).__module__.endswith("_elementwise_functions")]


def parameters(function):
    return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]


def test_every_function_has_the_standards_parameters():
    for name in FUNCTIONS:
        for ours, theirs in zip(parameters(getattr(xp, name)), parameters(getattr(strict, name)), strict=True):
            # The reference library marks some defaults with objects of its own.
            is_plain = theirs[2] is None or isinstance(theirs[2], int | float | str)
            assert ours[1] == theirs[1] and (ours[0] == theirs[0] or ours[1] == ours[1].POSITIONAL_ONLY), name
            assert not is_plain or ours[2] == theirs[2], name


def call_in(namespace, function, arguments, keywords):
    def enter(value):
        if isinstance(value, np.dtype):
            return getattr(namespace, value.name)
        if isinstance(value, list):
            return [enter(each) for each in value]
        return namespace.asarray(value.copy("K")) if isinstance(value, np.ndarray) else value

    def leave(value):
        if isinstance(value, tuple | list):
            return tuple(map(leave, value))
        assert namespace is not xp or type(value) is xp.Array
        return np.asarray(value) if namespace is np else np.from_dlpack(value)

    function = operator.attrgetter(function)(namespace) if isinstance(function, str) else function
    with np.errstate(all="ignore"):
        return leave(function(*map(enter, arguments), **{name: enter(value) for name, value in keywords.items()}))


def agrees(function, *arguments, **keywords):
    """It says whether the reference library takes the call. NumPy must agree too, where it has the parameters."""
    try:
        expected = call_in(strict, function, arguments, keywords)
    except (IndexError, OverflowError, TypeError, ValueError):
        return False
    ours = call_in(xp, function, arguments, keywords)
    assert_same(ours, expected, ulps=16, layout=False)
    if "descending" not in keywords:
        assert_same(ours, call_in(np, function, arguments, keywords), ulps=16, layout=False)
    return True


def array_of(rng, types=ALL, shape=None):
    return random_array(rng, shape, np.dtype(pick(rng, *types)))


def operands_for(rng, count, types):
    x = array_of(rng, [types])
    if count == 1:
        return (x,)
    other = pick(rng, array_of(rng, shape=x.shape[1:]), array_of(rng, [types], x.shape), sample(rng, (), types).item())
    return pick(rng, (x, other), (other, x))


def holds_for_every_type(function, count):
    rng = np.random.default_rng(list(str(getattr(function, "__name__", function)).encode()))
    return sum(agrees(function, *operands_for(rng, count, dtype)) for dtype in ALL * 2 + BOOLS * 3)


@pytest.mark.parametrize("name", sorted(set(ELEMENTWISE) - {"clip", "imag"}))
def test_an_elementwise_function_has_the_standards_types_and_values(name):
    assert holds_for_every_type(name, len(parameters(getattr(xp, name)))) > 0


@pytest.mark.parametrize("name", "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt ge eq ne".split())  # noqa: SIM905
def test_an_operator_has_the_standards_types_and_values(name):
    assert holds_for_every_type(getattr(operator, name), 2) > 0


def axis_of(rng, x):
    return int(rng.integers(-x.ndim, x.ndim)) if x.ndim else 0


def flag(rng, x=None):
    return pick(rng, False, True)


def with_keywords(types=ALL, *draws, **keyword_draws):
    def draw(rng):
        x = array_of(rng, types)
        return (x, *(each(rng, x) for each in draws)), {name: each(rng, x) for name, each in keyword_draws.items()}

    return draw


def made(*draws, **keyword_draws):
    return lambda rng: (
        [each(rng, None) for each in draws],
        {name: each(rng, None) for name, each in keyword_draws.items()},
    )


def like(rng, x):
    return array_of(rng, [x.dtype.name], x.shape)


def joined(rng):
    x = array_of(rng)
    return ([x, like(rng, x), x],), {"axis": axis_of(rng, x)}


def matrices(*shapes, types=NUMBERS, **keyword_draws):
    def draw(rng):
        dtype = pick(rng, *types)
        arguments = [array_of(rng, [dtype], shape) for shape in pick(rng, *shapes)]
        return arguments, {name: each(rng, None) for name, each in keyword_draws.items()}

    return draw


def positive_definite(*others):
    def draw(rng):
        x = array_of(rng, FLOATS, pick(rng, (3, 3), (2, 3, 3))) / 8
        return (x @ x.mT + np.eye(3, dtype=x.dtype), *others), {}

    return draw


def ids_along(rng, x):
    return rng.integers(0, max(min(x.shape, default=1), 1), x.shape)


def any_type(rng, x):
    return np.dtype(pick(rng, *ALL))


SHAPE = one_of((), 3, (2, 0), (2, 3))
CALLS = {
    **dict.fromkeys(("sum", "max", "min"), with_keywords(NUMBERS, axis=any_axes, keepdims=flag)),
    "prod": with_keywords(INTEGERS, axis=any_axes, dtype=one_of(None, np.dtype("int16"))),
    **dict.fromkeys(("all", "any", "count_nonzero"), with_keywords(axis=any_axes, keepdims=flag)),
    "mean": with_keywords(FLOATS, axis=any_axes, keepdims=flag),
    **dict.fromkeys(("var", "std"), with_keywords(FLOATS, axis=any_axes, correction=one_of(0, 0.5))),
    **dict.fromkeys(("argmax", "argmin"), with_keywords(NUMBERS, axis=axis_of, keepdims=flag)),
    "cumulative_sum": with_keywords(NUMBERS, axis=axis_of, include_initial=flag),
    "cumulative_prod": with_keywords(INTEGERS, axis=axis_of, include_initial=flag),
    "diff": with_keywords(NUMBERS, axis=axis_of, n=one_of(1, 2), append=like),
    **dict.fromkeys(("sort", "argsort"), with_keywords(NUMBERS, axis=axis_of, descending=flag)),
    **dict.fromkeys(("unique_all", "unique_counts", "unique_inverse", "nonzero", "matrix_transpose"), with_keywords()),
    **dict.fromkeys(("tril", "triu"), with_keywords(k=one_of(0, 1, -2))),
    **dict.fromkeys(("zeros_like", "ones_like"), with_keywords(dtype=any_type)),
    **dict.fromkeys(("concat", "stack"), joined),
    "full_like": with_keywords(NUMBERS, one_of(3)),
    "astype": with_keywords(BOOLS + INTEGERS, any_type),
    "clip": with_keywords(NUMBERS, one_of(None, 1), like),
    "isin": with_keywords(INTEGERS, like),  # array-api-strict 2.6 ignores `invert`.
    "where": with_keywords(BOOLS, lambda rng, x: array_of(rng, NUMBERS, x.shape), one_of(1, 2.5)),
    "searchsorted": made(one_of(np.arange(-3.0, 3)), one_of(1, 0.5, np.eye(2)), side=one_of("left", "right")),
    "take": with_keywords(ALL, one_of(np.array([0, -1, 0])), axis=lambda rng, x: axis_of(rng, x) if x.size else None),
    "take_along_axis": with_keywords(ALL, ids_along, axis=axis_of),
    "broadcast_to": with_keywords(ALL, lambda rng, x: (2, *x.shape)),
    "broadcast_arrays": with_keywords(ALL, lambda rng, x: array_of(rng, shape=x.shape[1:])),
    "expand_dims": with_keywords(axis=one_of(0, -1)),
    "squeeze": with_keywords(axis=lambda rng, x: tuple(axis for axis in range(x.ndim) if x.shape[axis] == 1)),
    "flip": with_keywords(axis=any_axes),
    "moveaxis": with_keywords(ALL, axis_of, axis_of),
    "permute_dims": with_keywords(ALL, lambda rng, x: tuple(map(int, rng.permutation(x.ndim)))),
    "reshape": with_keywords(ALL, lambda rng, x: x.shape[::-1], copy=one_of(None, True)),
    "repeat": with_keywords(ALL, one_of(0, 2, np.array([3])), axis=axis_of),
    "roll": with_keywords(ALL, one_of(1, -20), axis=axis_of),
    "tile": with_keywords(ALL, one_of((2,), (2, 1, 3))),
    "unstack": with_keywords(axis=axis_of),
    **dict.fromkeys(("zeros", "ones"), made(SHAPE, dtype=any_type)),
    "full": made(SHAPE, one_of(True, 7, 0.5)),
    "arange": made(one_of(0, 0.5, 9), one_of(None, 4), one_of(1, -2, 0.3)),
    "linspace": made(one_of(0, -1.5), one_of(7), one_of(0, 1, 9), endpoint=flag),
    "eye": made(one_of(0, 3), one_of(None, 4), k=one_of(0, 1, -5), dtype=any_type),
    "asarray": made(one_of(1, 2.5, True, [[1, 2.5]], [], np.arange(3, dtype="int8")), copy=one_of(None, True)),
    "meshgrid": matrices([(2,), (3,), (4,)], [(3,)], indexing=one_of("xy", "ij")),
    "matmul": matrices([(3,), (3,)], [(2, 3), (3,)], [(4, 2, 3), (3, 5)]),
    "vecdot": matrices([(3,), (3,)], [(2, 3), (1, 3)]),
    "tensordot": matrices([(3, 3, 3), (3, 3)], axes=one_of(0, 1, 2, ((0,), (1,)))),
    **{f"linalg.{name}": positive_definite() for name in ("cholesky", "det", "inv", "slogdet")},
    "linalg.solve": positive_definite(np.ones(3, "float32")),
    "linalg.matrix_power": positive_definite(3),
    **{f"linalg.{name}": matrices([(3, 4)], [(2, 3, 3)], offset=one_of(0, 1)) for name in ("diagonal", "trace")},
    "linalg.cross": matrices([(3,), (3,)], [(2, 3), (2, 3)]),
    "linalg.outer": matrices([(3,), (4,)]),
    "linalg.matrix_norm": matrices([(2, 3, 4)], types=FLOATS, ord=one_of("fro", 1, np.inf), keepdims=flag),
    "linalg.vector_norm": matrices([(2, 3)], types=FLOATS, ord=one_of(2, 1, 3, np.inf), axis=one_of(None, 0)),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", CALLS)
def test_a_function_has_the_standards_types_and_values(name):
    rng, taken = np.random.default_rng(list(name.encode())), 0
    for turn in range(12):
        arguments, keywords = CALLS[name](rng)
        with warpsmith.use(device="emulator" if turn == 0 else "cpu"):
            taken += agrees(name, *arguments, **keywords)
    assert taken >= 3


STEPS = [
    lambda s, x, y, axis: x * 3 - y,
    lambda s, x, y, axis: s.where(x % 3 == 0, y, x // 2),
    lambda s, x, y, axis: s.astype(s.astype(x, s.int8), s.int64),
    lambda s, x, y, axis: s.sum(x, axis=axis, keepdims=True) + y,
    lambda s, x, y, axis: s.max(x, axis=axis)[None, ...] if x.ndim > 1 else x,
    lambda s, x, y, axis: s.argmin(x, axis=axis, keepdims=True) + x,
    lambda s, x, y, axis: s.cumulative_sum(x, axis=axis, include_initial=True),
    lambda s, x, y, axis: s.concat([x, y], axis=axis)[1:, ...],
    lambda s, x, y, axis: s.stack([x, y], axis=axis)[..., -1],
    lambda s, x, y, axis: s.roll(x, 19, axis=axis) + s.roll(y, -1),
    lambda s, x, y, axis: s.flip(x, axis=axis)[::2, ...],
    lambda s, x, y, axis: s.moveaxis(x, axis, 0),
    lambda s, x, y, axis: s.reshape(x, x.shape[::-1]),
    lambda s, x, y, axis: s.repeat(x, 2, axis=axis),
    lambda s, x, y, axis: s.tile(x, (2,)),
    lambda s, x, y, axis: s.take_along_axis(x, s.argsort(y, axis=axis, stable=True), axis=axis),
    lambda s, x, y, axis: s.take(x, s.arange(3) * 7 % x.shape[axis], axis=axis),
    lambda s, x, y, axis: s.diff(x, axis=axis, prepend=y),
    lambda s, x, y, axis: s.tril(x[..., None] @ y[..., None, :])[..., 0],
    lambda s, x, y, axis: s.concat([x[x > y], s.unique_counts(y).counts]),
    lambda s, x, y, axis: s.searchsorted(s.sort(s.reshape(y, (-1,))), x),
]


def random_chain(space, seed):
    """Integers make every step exact. Results that nothing has computed meet one another."""
    rng = np.random.default_rng(seed)
    shape = tuple(int(length) for length in rng.integers(1, 6, rng.integers(1, 4)))
    pool = [space.asarray(random_array(rng, shape, np.int64).copy("K")) for _ in range(2)]
    for _ in range(10):
        x = pick(rng, pool[-1], pool[-1], *pool)
        y = pick(rng, *(each for each in pool if each.shape == x.shape))
        if 0 < x.size < 500:
            pool.append(pick(rng, *STEPS)(space, x, y, axis_of(rng, x)))
    return [np.asarray(each).tolist() for each in pool[::-3]]


@pytest.mark.parametrize("first", range(0, 200, 20))
def test_a_random_chain_of_functions_has_numpys_values(first):
    for seed in range(first, first + 20):
        with warpsmith.use(device="emulator" if seed == first else "cpu"):
            assert random_chain(xp, seed) == random_chain(strict, seed) == random_chain(np, seed), seed


def test_questions_about_types_have_the_standards_answers():
    kinds = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"]
    for name in ALL:
        ours, theirs = getattr(xp, name), getattr(strict, name)
        assert [xp.isdtype(ours, kind) for kind in kinds] == [strict.isdtype(theirs, kind) for kind in kinds]
        if name != "bool":
            info = "finfo" if name in FLOATS else "iinfo"
            expected = vars(getattr(strict, info)(theirs)) | {"dtype": ours}
            assert vars(getattr(xp, info)(xp.ones(1, dtype=ours))) == expected
        for other in ALL:
            if strict.can_cast(theirs, getattr(strict, other)):
                assert xp.can_cast(ours, getattr(xp, other))
                assert xp.result_type(xp.ones(1, dtype=ours), getattr(xp, other), True) == other
    assert list(xp.__array_namespace_info__().dtypes(kind=("bool", "real floating"))) == BOOLS + FLOATS


def test_where_numpy_departs_from_the_standard_we_follow_the_standard():
    assert np.isnan(float(xp.var(xp.asarray([1.0, 2.0]), correction=2)))
    assert (xp.asarray([np.inf, 1.0]) // xp.asarray([2.0, -np.inf])).tolist() == [np.inf, -0.0]
    assert (xp.asarray(-np.inf) ** 0.5).item() == np.inf
    assert xp.searchsorted(xp.asarray([0.1], dtype=xp.float32), 0.1, side="right").item() == 1
    assert xp.clip(xp.ones(2, dtype=xp.float32), xp.zeros(2)).dtype == xp.float32
    with pytest.raises(ValueError, match="two axes"):
        _ = xp.ones(3).T
