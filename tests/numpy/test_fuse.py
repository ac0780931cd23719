"""`fuse` as a whole: what goes in and comes out, Python around the arrays, refusals and devices."""

import collections
import dataclasses
import functools
import inspect
import io
import math
import re

import numpy as np
import pytest
from like_numpy import assert_same, check, sample
from numpy import zeros

import warpsmith
from warpsmith import _core, fuse
from warpsmith._lazy.operands import is_lazy
from warpsmith._lazy.table import FUNCTIONS

X = sample(np.random.default_rng(0), (4, 6), "d")
GAIN = 2
TABLE = np.arange(6.0)

Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class State:
    position: np.ndarray
    steps: int = 0


def test_control_flow_follows_each_calls_values():
    def collatz(x):
        steps = 0
        while (x > 1).any():
            x = np.where(x == 1, 1, np.where(x % 2, 3 * x + 1, x // 2))
            steps += 1
        return steps if x.sum() > 2 else -steps, [int(each) for each in x[: x[0] + 1]], max(x), f"{x.mean():.2f}"

    for start in ([6, 7], [1, 2, 3], [27, 1, 1, 1]):
        check(collatz, np.array(start))
    check(lambda x: 1 if x else 0, X)


def test_changed_globals_closures_and_defaults_are_seen(monkeypatch):
    offset, bias = 1, np.zeros(6)

    @fuse
    def model(x, power=1):
        return x**power * GAIN + offset + TABLE + bias + np.zeros(6)

    assert_same(model(X), model.__wrapped__(X))
    monkeypatch.setitem(globals(), "GAIN", 0.5)
    monkeypatch.setitem(globals(), "TABLE", np.ones((4, 1), np.float32))
    offset, bias[:], model.__wrapped__.__defaults__ = np.arange(6), 3, (2,)
    assert_same(model(X), model.__wrapped__(X))


def test_it_keeps_the_name_the_signature_and_the_docstring():
    def original(x, *, scale: float = 1.0):
        """Scales."""

    fused = fuse(original)
    assert (fused.__name__, fused.__doc__) == ("original", "Scales.")
    assert inspect.signature(fused) == inspect.signature(original)


def test_it_takes_methods_and_other_callables():
    class Layer:
        weight = np.arange(6.0)

        @fuse
        def __call__(self, x):
            return x @ self.weight

        @classmethod
        @fuse
        def scaled(cls, x):
            return x * cls.weight

        @staticmethod
        @fuse
        def negated(x):
            return -x

    assert_same([Layer()(X), Layer.scaled(X), Layer().negated(X)], [X @ Layer.weight, X * Layer.weight, -X])
    assert_same(fuse(Layer())(X), X @ Layer.weight)
    assert_same(fuse(functools.partial(np.sum, axis=0))(X), X.sum(0))
    assert_same(fuse(fuse(np.negative))(X), -X)


def test_nested_and_recursive_calls_are_one_program():
    @fuse
    def power(x, n):
        return x if n == 1 else power(x, n - 1) * x

    power(X, 1)
    before = _core.programs_made()
    assert_same(fuse(lambda x: power(x=x + 0.375, n=4) - 1)(X), (X + 0.375) ** 4 - 1)
    assert _core.programs_made() == before + 1


def test_arrays_come_and_go_in_containers():
    def work(pair, named, *rest, last, **more):
        return {"sum": pair.low + named["a"][0], "pair": Pair(rest[0] * 2, [last.T, None]), "more": more["k"] + 1}

    arguments, keywords = (Pair(X, 1), {"a": (X[0],)}, X), {"last": X, "k": X[1]}
    assert_same(fuse(work)(*arguments, **keywords), work(*arguments, **keywords))


def test_a_data_class_is_fused_on_the_way_in_and_out():
    @fuse
    def advance(state):
        assert is_lazy(state.position)
        state.position = state.position * 2
        state.steps += 1
        return state, State(state.position + 1)

    state = State(np.arange(3.0))
    same, other = advance(state)
    assert same is state and state.steps == 1
    assert_same([state.position, other.position], [np.array([0.0, 2, 4]), np.array([1.0, 3, 5])])


def test_changes_to_lists_and_dicts_reach_the_caller():
    def update(parameters, history):
        parameters["w"] -= 0.5 * parameters["b"]
        parameters["b"] = parameters.pop("b") * 2
        history.append(parameters["w"].sum())

    check(update, {"b": X[0].copy(), "w": X}, [])
    check(update, collections.OrderedDict(b=X[0].copy(), w=X), [1])


def test_a_container_that_is_given_twice_or_holds_itself_stays_one():
    @fuse
    def grow(first, second):
        first.append(first[0] * 2)
        return second, len(second)

    items = [X]
    items.append(items)
    result, length = grow(items, items)
    assert result is items and length == 3 and items[0] is X and items[1] is items
    assert_same(items[2], X * 2)


def test_scalars_come_out_as_keys_and_in_sets():
    def summary(x, labels):
        return {label: x[labels == label].max() for label in np.unique(labels)}, sorted(set(labels)), set(labels)

    check(summary, X[0], np.array([3, 1, 3, 3, 2, 1]))
    assert {type(each) for each in fuse(set)(np.arange(3))} == {np.int64}


def test_an_argument_or_a_view_of_it_is_returned_as_such():
    x = X.copy()
    same, view, one, two = fuse(lambda x: (x, x[1:, ::2], *[x + 1] * 2))(x)
    view[:] = 9
    assert same is x and x[1, 0] == 9 and one is two and one.flags.writeable


@pytest.mark.parametrize(
    "x", [np.array(1.5), np.float32(1.5), np.int8(3), np.True_, 2, np.empty((0, 3)), np.empty(0, "B")]
)
def test_scalars_and_empty_arrays_give_what_numpy_does(x):
    check(lambda x, y: (x * 2, np.sum(x), np.where(x, x, 0), np.shape(x), x * y, np.sum(y) + x), x, np.float32([3]))


def test_a_scalar_acts_as_numpys():
    def inspect_mean(x):
        mean, count = x.mean(), (x > 0).sum()
        kinds = np.isscalar(mean), isinstance(mean, float), isinstance(x, np.ndarray), mean.is_integer()
        return kinds, math.floor(mean), math.trunc(mean), round(mean, 1), {count: 1}, list(range(count)), str(count)

    check(inspect_mean, X)


def test_a_read_only_argument_is_read_and_not_written():
    x = np.broadcast_to(np.arange(3.0), (2, 3))
    assert_same(fuse(lambda x: x + 1)(x), x + 1)
    for write in (lambda x: x.fill(0), lambda x: np.add(x, 1, out=x), lambda x: np.add.at(x, 0, 1), np.ndarray.sort):
        with pytest.raises((ValueError, TypeError)):
            fuse(write)(x)
    assert not x.flags.writeable and x.tolist() == [[0, 1, 2]] * 2


def test_swapped_unaligned_and_mapped_arguments_are_read_and_written(tmp_path):
    def step(x):
        x[1:] += x[0] + 1
        return x * 2

    mapped = np.memmap(tmp_path / "file", float, "w+", shape=3)
    for x in (np.zeros(3, ">f8"), np.zeros(25, np.uint8)[1:].view(float), np.zeros(3, "u1,f8")["f1"], mapped):
        assert fuse(step)(x).tolist() == [0, 2, 2] and x.tolist() == [0, 1, 1]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_masked_complex_and_matrix_arrays_are_refused():
    for x in (np.ma.masked_less(X, 0), X + 1j, np.matrix(X)):
        for call in (lambda x=x: fuse(lambda x: x * 2)(x), lambda x=x: fuse(lambda y: y * x)(X)):
            with pytest.raises(warpsmith.Error):
                call()


def test_the_standards_arrays_go_in_and_come_out():
    xp = warpsmith.array
    x = xp.asarray(X)
    result = fuse(lambda x, y: np.einsum("ij,j->i", x, y) + np.zeros(4))(x, X[0])
    assert type(result) is type(x)
    assert_same(np.asarray(result), X @ X[0])


def test_an_exception_keeps_the_writes_before_it():
    def fail(x):
        x[0] = 5
        x *= 2
        raise KeyError("midway")

    x = np.ones(3)
    with pytest.raises(KeyError, match="midway"):
        fuse(fail)(x)
    assert x.tolist() == [10, 2, 2] and x.flags.writeable and not _core.is_fusing()


UNCOVERED = {
    "numpy.linalg.eigvalsh": lambda x: np.linalg.eigvalsh(x @ x.T),
    "numpy.fft.rfft": lambda x: abs(np.fft.rfft(x)) * x[:, :4],
    "numpy.polyfit": lambda x: np.polyfit(x[0], x[1], 1),
    "numpy.linalg.norm of a matrix with ord=2": lambda x: np.linalg.norm(x, 2),
    "numpy.quantile with `weights`": lambda x: np.quantile(x[0], 0.5, method="inverted_cdf", weights=abs(x[1])),
    "numpy.multiply with the type complex128": lambda x: np.multiply(x, x, dtype=complex),
    "numpy.ndarray.astype with the type complex128": lambda x: x.astype(complex),
}


@pytest.mark.parametrize("call", UNCOVERED)
def test_a_call_that_is_not_covered_is_named_or_falls_back(call):
    with pytest.raises(warpsmith.Error, match=f"WS-NUMPY-001.*{re.escape(call)}"):
        fuse(UNCOVERED[call])(X)
    assert_same(fuse(fallback=True)(UNCOVERED[call])(X), UNCOVERED[call](X), ulps=8)


def test_a_complex_operand_names_its_call_or_falls_back():
    def wave(x):
        return np.exp(1j * x).real * x

    with pytest.raises(warpsmith.Error, match="(?s)WS-INPUT-003.*complex128.*numpy.multiply"):
        fuse(wave)(X)
    assert_same(fuse(wave, fallback=True)(X), wave(X))


def test_a_keyword_that_only_numpy_has_is_named_or_falls_back(monkeypatch):
    monkeypatch.setitem(FUNCTIONS, np.ptp, lambda a: None)
    with pytest.raises(warpsmith.Error, match="numpy.ptp with `axis`"):
        fuse(np.ptp)(X, axis=0)
    assert_same(fuse(np.ptp, fallback=True)(X, axis=0), np.ptp(X, axis=0))
    check(lambda x: x.sum(axes=0), X)


def ramp(length):
    return np.arange(length) * 0.5


def test_new_arrays_are_lazy_in_the_function_and_its_helpers_only():
    @fuse
    def made(x):
        arrays = [np.zeros(2), zeros(2), ramp(2), np.asarray(x), np.array([x, x]), *(np.ones(n) for n in (1, 2))]
        return [is_lazy(each) for each in arrays], is_lazy(np.zeros(2, "U1")), np.pi, np.float32

    assert made(X) == ([True] * 7, False, math.pi, np.float32)
    assert not is_lazy(ramp(2))


def test_a_function_that_assigns_a_global_still_does(monkeypatch):
    monkeypatch.setitem(globals(), "GAIN", 2)

    @fuse
    def count(x):
        global GAIN
        GAIN += 1
        return np.zeros(6) + x * GAIN

    assert_same(count(X), X * 3)
    assert GAIN == 3


def test_numpys_assertions_printing_and_saving_work_inside():
    def examine(x):
        y, file = x * 2, io.BytesIO()
        for assertion in ("allclose", "array_equal", "equal", "almost_equal", "array_almost_equal", "array_max_ulp"):
            getattr(np.testing, f"assert_{assertion}")(y, x + x)
            getattr(np.testing, f"assert_{assertion}")(y.sum(), (x + x).sum())
            with pytest.raises(AssertionError):
                getattr(np.testing, f"assert_{assertion}")(y, x)
            with pytest.raises(AssertionError):
                getattr(np.testing, f"assert_{assertion}")(y.max(), x.max())
        np.testing.assert_array_less(x, x + 1)
        np.testing.assert_array_almost_equal_nulp(y, x + x)
        np.testing.assert_approx_equal(y.max(), 2 * x.max())
        np.save(file, y)
        return (
            repr(y),
            np.array2string(y, precision=1),
            file.getvalue(),
            np.shares_memory(y, y.T),
            np.shares_memory(x, y),
        )

    check(examine, X)


def varied(x, labels):
    """It has a function of each family."""
    centred = np.exp(np.pad(x, 1, "reflect")[1:-1, 2:] / 3) - np.nanmean(x, axis=0)
    np.add.at(centred, labels % 4, np.sinc(x[0]))
    return (
        np.einsum("ij,kj->ik", centred, x),
        np.bincount(labels, centred[0]),
        np.histogram(centred, 5, density=True),
        np.percentile(centred, [10, 55], axis=1),
        np.linalg.solve(np.cov(centred), np.linalg.norm(x, axis=1)),
        np.convolve(np.gradient(centred[1]), x[0, :3]),
        np.interp(centred, np.sort(x[0]), x[1]),
        np.logaddexp.reduce(np.ldexp(*np.frexp(centred)), axis=1),
    )


@pytest.mark.parametrize("place", [{"device": "reference"}, {"device": "emulator", "target": "sm_90"}, {"threads": 1}])
def test_every_device_gives_the_same_bits(place):
    labels = np.array([0, 5, 2, 2, 0, 7])
    with warpsmith.use(**place):
        result = fuse(varied)(X, labels)
    assert_same(result, fuse(varied)(X, labels))
    assert_same(result, varied(X, labels), ulps=256, layout=False)
