"""`fuse` among the rest of a program: helpers, objects with state, other names for one thing, and plain Python."""

import collections
import dataclasses
import types

import numpy as np
import pytest
import their_helpers
from like_numpy import assert_same, check
from their_helpers import centred

import warpsmith
from warpsmith import _core, fuse
from warpsmith._lazy.callees import callees
from warpsmith._lazy.operands import is_lazy

X = np.arange(-2.0, 4.0)
FIELDS = {"u": np.arange(6.0)}


def padded(x):
    return np.concatenate([np.zeros(1), x])


SLOPES = {padded: 3}


class Plate:
    def __init__(self):
        self.u = np.arange(6.0)
        self.parts = {"inner": self.u[1:-1]}

    def clear(self, u):
        doubled = u * 2
        self.parts["inner"][:] = 0
        return doubled


@dataclasses.dataclass(eq=False)
class Branch:
    value: np.ndarray
    links: list


def test_a_function_or_a_module_that_is_compared_is_itself():
    check(lambda x, f: np.ones(7) + (padded(x) if f is padded else -1), X, padded)
    check(lambda x: np.ones(6) * x * SLOPES[padded], X)
    check(lambda x, xp=np: np.ones(6) + (x if xp is np else -x), X)
    check(lambda x, make: np.ones(6) + x * (make is np.zeros), X, np.zeros)


def test_only_a_global_that_is_called_and_never_passed_is_a_callee():
    source = """
        a(x); b.c(3, k=v1.t); v1(); d(*x, **k); e.f.g([v2 for i in x], [h(i) for i in x]); x(v3, x, x if k else k)
        v4 == x(); x[v5](k); x(v6, [i for i in x]); x(*v7); v8.a = 1; v8.b(); v9(v9); yield lambda: j(v10)(x)
    """
    exec(f"def function(x, k):{source}", scope := {})
    assert {".".join(path) for path in callees(scope["function"].__code__)} == {"a", "b.c", "d", "e.f.g", "h", "j"}


def test_helpers_in_the_users_other_modules_are_fused_and_never_stale(monkeypatch):
    @fuse
    def work(x):
        results = centred(x), their_helpers.ramp(6)
        assert all(map(is_lazy, results))
        return results

    assert_same(work(X), (centred(X), their_helpers.ramp(6)))
    monkeypatch.setattr(their_helpers, "GAIN", 5)
    assert work(X)[1][1] == 5
    monkeypatch.setattr(their_helpers, "ramp", lambda length: np.ones(length))
    assert work(X)[1][1] == 1


def test_a_scalar_type_that_is_called_keeps_an_array_lazy():
    def casts(x):
        return np.float32(x), np.uint8(abs(x)), np.int32(x[0]), np.float32(x[0, ...]), np.float64(x), np.int8(3)

    check(casts, X)
    assert fuse(lambda x: is_lazy(np.float32(x)) and is_lazy(np.asarray(a=x)))(X)


def test_a_write_through_another_view_does_not_change_earlier_work(monkeypatch):
    for call in (lambda plate: fuse(Plate.clear)(plate, plate.u), lambda plate: fuse(plate.clear)(plate.u)):
        assert call(plate := Plate()).tolist() == [0, 2, 4, 6, 8, 10] and plate.u.tolist() == [0, 0, 0, 0, 0, 5]

    @fuse
    def clear(u):
        doubled = u * 2
        FIELDS["u"][:] = 0
        return doubled

    monkeypatch.setitem(FIELDS, "u", np.arange(6.0))
    assert clear(FIELDS["u"][:2:-1]).tolist() == [10, 8, 6]


def test_a_container_that_is_changed_under_two_names_is_refused():
    log = [X]
    with pytest.raises(warpsmith.Error, match="copy of a list"):
        fuse(lambda given: (log.append(1), given.append(2)))(log)


def test_results_may_share_containers_and_lead_back_to_themselves():
    @fuse
    def grow(x):
        root = Branch(x * 2, [])
        root.links.append(Branch(x + 1, [root]))
        return root, root.links

    root, links = grow(X)
    assert links is root.links and links[0].links[0] is root
    assert_same([root.value, links[0].value], [X * 2, X + 1])


def test_a_deque_and_a_deleted_attribute_reach_the_caller():
    @fuse
    def advance(recent, state):
        recent.append(recent[-1] + state.u)
        del state.spare

    recent, state = collections.deque([X, X], 2), types.SimpleNamespace(u=X, spare=1)
    advance(recent, state)
    assert_same(list(recent), [X, X + X])
    assert list(vars(state)) == ["u"] and state.u is X


def test_an_array_that_outlives_its_call_takes_any_of_numpys_functions():
    plate = Plate()
    fuse(lambda plate, x: setattr(plate, "u", np.outer(x, x)))(plate, X)
    assert_same(np.asarray(np.linalg.eigvalsh(plate.u)), np.linalg.eigvalsh(np.outer(X, X)))


@pytest.mark.parametrize(
    "function",
    [
        lambda n: ([0] * n.max(), n.max() * (1, 2), np.multiply(n.max(), [1, 2]), n * [2]),
        lambda n: [0] * n.mean(),
        lambda n: (n == None, n != "a", n[0] == None),  # noqa: E711
        lambda n: (bytes(n + 1), n.flat.copy(), n.flat == 1, memoryview((n + 1).__array__()).tolist()),
        lambda n: setattr(n, "real", 7),
        lambda n: (np.where(n > 1, "up", "down"), np.array([n[0], "a"]), n * np.timedelta64(1, "D")),
        lambda n: np.array([n[1] * 2**60 + 1, 0.5], int),
        lambda n: np.array([[n[0], 300]], np.uint8),
        lambda n: n.__setitem__(slice(2), [n[1] * 2**60 + 1, 0.5]),
    ],
)
def test_arrays_meet_pythons_own_values_as_in_numpy(function):
    check(function, np.arange(3))


def test_a_difference_along_an_axis_is_one_program():
    def differences(x):
        return np.subtract.reduce(x, axis=1), np.subtract.accumulate(x, axis=1)

    check(differences, np.arange(2000.0).reshape(2, -1) / 8)
    before = _core.programs_made()
    check(differences, np.arange(6000.0).reshape(2, -1) / 8)
    assert _core.programs_made() == before
