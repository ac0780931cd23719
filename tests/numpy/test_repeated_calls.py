"""A call that has been seen before runs none of a function's Python, and must still give what NumPy does."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from like_numpy import assert_same, check, sample

import warpsmith
from warpsmith import _core
from warpsmith._lazy.base import Traced

REPEATS = 12  # Enough for a program's run to be replayed too.

TABLE = np.arange(3)

TAPED = {
    "take": lambda x, i: x.take(i, 0),
    "ids": lambda x, i: x[i],
    "astype": lambda x, i: x.astype(np.int16),
    "product": lambda x, i: x @ x.T,
    "sum": lambda x, i: x.sum(1),
    "mean into": lambda x, i: np.mean(x, 0, out=x[0]),
    "add at": lambda x, i: np.add.at(x, i, 1.5),
    "put": lambda x, i: x.__setitem__(i, x[:1]),
    "concatenate": lambda x, i: np.concatenate((x, x[::-1]), axis=1),
    "roll": lambda x, i: np.roll(x, 3, 1),
    "pad": lambda x, i: np.pad(x, 1, constant_values=7),
    "clip": lambda x, i: np.clip(i, 1, 2),
    "split": lambda x, i: np.split(x, 2),
    "zeros": lambda x, i: np.zeros((2, 3)) + np.arange(3),
    "running maximum": lambda x, i: np.maximum.accumulate(x, 1),
}


@pytest.mark.parametrize("name", TAPED)
def test_a_tape_serves_new_values(name):
    rng, fused = np.random.default_rng(0), warpsmith.fuse(TAPED[name])
    before = _core.tapes_played()
    for _ in range(REPEATS):
        x, ids = sample(rng, (4, 8), "d"), rng.integers(-4, 4, 5)
        assert_same(fused(ours := x.copy(), ids), TAPED[name](x, ids))
        assert_same(ours, x)
    assert _core.tapes_played() - before >= REPEATS - 1


def test_arguments_that_are_equal_in_python_have_their_own_tapes():
    x = np.arange(4, dtype=np.int8)
    for value in (1, 1.0, True, np.int64(1), np.float32(1), 0.0, -0.0, 0, 2**62, 2**62 + 1, np.uint64(2**63 + 1)):
        check(lambda x, value: np.copysign(1, np.where(x > 1, np.full_like(x, value, type(value)), value)), x, value)
        check(lambda x, value: np.full_like(x, value, type(value)), x, value)
    for index in (([0, 1],), [[0, 1]], ([0, 1], None), (None, [0, 1])):
        check(lambda x, index: x[index], x, index)


def test_a_tape_is_not_played_for_operands_that_share_memory_otherwise():
    def join(x, y, first, second):
        return np.concatenate((x[first : first + 3], (x if y is None else y)[second : second + 3]))

    x = np.arange(9.0)
    for y in (None, -x):
        for first, second in ((0, 0), (0, 1), (1, 2), (4, 1), (5, 5)):
            check(join, x, y, first, second)


def test_a_function_that_looks_at_values_is_run_each_time():
    for counts in ([1, 0, 2], [3, 3, 0], [0, 0, 0]):
        check(
            lambda x, n: (x[n > 0], np.repeat(x, n), np.bincount(n), np.roll(x, n[0])), np.arange(3.0), np.array(counts)
        )


def test_a_function_may_still_answer_an_error_of_its_run():
    for ids in ([0, 1, 2], [0, 1, 9], [2, 2, 0]):
        assert check(lambda ids: np.bincount(ids, minlength=3), np.array(ids))
    for ids in ([0, 1, 9], [0, 1, 2], [0, 1, 7]):
        assert check(lambda ids: np.bincount(ids, minlength=4), np.array(ids))


def test_a_function_of_the_users_and_a_global_array_are_seen_afresh():
    state, table = {"scale": 1}, np.arange(3.0)
    fused = warpsmith.fuse(lambda x: (np.piecewise(x, [x > 0], [scaled]), np.concatenate((x, table))))

    def scaled(piece):
        return piece * state["scale"]

    for scale in (1, 2, 3):
        state["scale"] = table[0] = scale
        assert_same(fused(np.ones(1)), (np.array([scale * 1.0]), np.array([1.0, scale, 1, 2])))


def test_a_played_tape_keeps_its_errors_and_gives_its_own_arguments_back():
    fused = warpsmith.fuse(lambda x, ids, out: (np.take(x, ids, out=out) is out, x.astype(x.dtype, copy=False) is x))
    x, out = np.arange(4.0), np.zeros(2)
    for _ in range(REPEATS):
        assert fused(x, np.array([3, 0]), out) == (True, True) and out.tolist() == [3, 0]
    with pytest.raises(IndexError):
        fused(x, np.array([0, 4]), out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fused(x, np.array([3, 0]), out)


def test_a_view_out_of_alignment_is_refused_however_often_an_aligned_one_has_run():
    x, fused = np.arange(80, dtype=np.uint8), warpsmith.fuse(lambda x, at: x[at : at + 64].view(np.uint32) + 1)
    for _ in range(REPEATS):
        assert_same(fused(x, 4), x[4:68].view(np.uint32) + 1)
    with pytest.raises(warpsmith.Error, match="multiple of 4"):
        fused(x, 1)


def test_a_view_follows_a_count_that_is_an_element():
    x, fused = np.arange(6).reshape(2, 3), warpsmith.fuse(lambda x, counts: np.rot90(x, counts[0]) + 1)
    for count in range(6):
        assert_same(fused(x, np.array([count])), np.rot90(x, count) + 1)


def test_calls_may_end_in_any_order_as_in_greenlets_or_never_as_after_an_interrupt():
    first, second = (_core.Loan(Traced, {}, (), ()) for _ in range(2))
    first.end()
    del first
    assert _core.is_fusing()
    second.end()
    assert not _core.is_fusing()
    _core.Loan(Traced, {}, (), ())
    assert not _core.is_fusing()


def test_threads_record_their_own_tapes():
    fused = warpsmith.fuse(lambda x, shift: np.roll(np.pad(x, 2), shift).cumsum())

    def work(shift):
        x = np.arange(50.0) + shift
        return all(np.array_equal(fused(x, shift % 7), np.roll(np.pad(x, 2), shift % 7).cumsum()) for _ in range(20))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(28)))


def test_an_array_that_outlives_its_call_is_not_reused_for_another():
    kept = []
    keep = warpsmith.fuse(lambda x: (kept.append(x), kept.append(y := x + 1), y)[2])
    for value in range(40):
        keep(np.full(2, value))
    assert [np.asarray(each)[0] for each in kept] == [value + step for value in range(40) for step in (0, 1)]
    assert all(each.ndim >= 0 for each in gc.get_objects() if type(each) is type(kept[0]))


def test_keywords_scalars_and_nested_calls_are_alike_at_each_call():
    @warpsmith.fuse
    def inner(x, *, scale, other=None):
        return x * scale, other

    @warpsmith.fuse
    def outer(x, y):
        first, same = inner(scale=np.float32(2), x=x, other=y)
        second, table = inner(first, scale=np.int8(3), other=TABLE)
        return second + y, same is y and table is TABLE and type(second) is type(x)

    for value in range(3):
        total, is_lazy_throughout = outer(y=np.ones(2), x=np.full(2, value))
        assert total.tolist() == [6 * value + 1] * 2 and is_lazy_throughout
        assert_same(inner(np.ones(1), scale=np.ones(1)), (np.ones(1), None))


def test_a_fused_function_that_refers_to_itself_is_freed():
    def make():
        @warpsmith.fuse
        def halve(x, times):
            return halve(x / 2, times - 1) if times else x

        assert halve(np.ones(1), 2) == 0.25
        return weakref.ref(halve)

    function = make()
    gc.collect()
    assert function() is None


@pytest.mark.parametrize("size", [63, 64, 90])
def test_elimination_goes_on_in_a_corner_of_a_large_matrix(size):
    rng = np.random.default_rng(size)
    a, b = rng.standard_normal((2, size, size)), rng.standard_normal((size, 3))
    check(lambda a, b: (np.linalg.solve(a, b), *np.linalg.slogdet(a)), a, b, ulps=1e5)
