"""Views, writes and pending work, on random programs that NumPy runs too."""

import gc
import operator
import threading
import warnings

import numpy as np
import pytest
from like_numpy import assert_same, check

import warpsmith
from warpsmith import _core


def random_slice(rng, length):
    bounds = [None if rng.random() < 0.4 else int(rng.integers(-length - 1, length + 2)) for _ in range(2)]
    chosen = slice(*bounds, [None, None, 1, 2, 3, -1, -2][rng.integers(7)])
    return chosen if len(range(length)[chosen]) or rng.random() < 0.1 else slice(None)


def random_view(rng, x):
    kind = rng.integers(7)
    if kind == 0:
        return x.transpose(*map(int, rng.permutation(x.ndim))) if x.ndim else x
    if kind == 1 and x.size:
        factors = [n for n in (2, 3, 4, 5) if x.size % n == 0]
        shape = [-1, *([factors[rng.integers(len(factors))]] if factors else [])]
        return x.reshape(*shape[:: rng.choice([1, -1])])
    if kind == 2 and x.ndim < 4:
        return x[(slice(None),) * int(rng.integers(x.ndim + 1)) + (None,)]
    index = [int(rng.integers(n)) if n and rng.random() < 0.2 else random_slice(rng, n) for n in x.shape]
    return x[(*index, ...)]


def partner(rng, x, pool):
    """Something that broadcasts to x, and that often overlaps it."""
    for _ in range(8):
        y = pool[rng.integers(len(pool))]
        y = random_view(rng, y) if rng.random() < 0.5 else y
        if y.ndim <= x.ndim and all(n in (1, m) for n, m in zip(y.shape[::-1], x.shape[::-1], strict=False)):
            return y
    return x[(slice(None, None, -1),) * x.ndim + (...,)]


def random_program(seed):
    def program(*arguments):
        rng = np.random.default_rng(seed)
        pool, seen = list(arguments), []
        for _ in range(40):
            x = pool[rng.integers(len(pool))]
            kind = rng.integers(12)
            if kind < 3:
                pool.append(random_view(rng, x))
            elif kind < 5:
                pool.append((x * 3 + partner(rng, x, pool))[...])
            elif kind == 5:
                x += partner(rng, x, pool)
            elif kind == 6:
                part = random_view(rng, x)
                # NumPy's assignment does not notice every overlap, but its ufuncs do.
                np.positive(partner(rng, part, pool), out=part)
            elif kind == 7:
                part = random_view(rng, x)
                part[...] = partner(rng, part, pool) - 1 if rng.random() < 0.7 else 7
            elif kind == 8:
                pool.append(x.copy("CFK"[rng.integers(3)]))
            elif kind == 9 and x.ndim and len(x):
                ids = rng.permutation(len(x))[:3]
                x[ids] = x[ids[::-1]] + 1
                x[x % 5 == 0] = 1
            elif kind == 10:
                seen.append(x.tolist())
            elif len(pool) > 3:
                del pool[rng.integers(len(pool))]
        return pool, seen

    return program


@pytest.mark.parametrize("seed", range(150))
def test_random_views_and_writes_give_numpys_values(seed):
    def arguments():
        base = np.arange(240).reshape(4, 6, 10)
        return [base, base[1:, ::2], np.asfortranarray(base[0]), np.arange(60)]

    ours, theirs = arguments(), arguments()
    program = random_program(seed)
    with warpsmith.use(device="emulator" if seed % 30 == 0 else "cpu"):
        assert_same(warpsmith.fuse(program)(*ours), program(*theirs))
    assert_same(ours, theirs)


def test_a_copy_keeps_the_earlier_values():
    def swap(old, new):
        old[:] = new[:]
        new *= -1

    check(swap, np.zeros(5), np.arange(5.0))


def test_the_same_function_takes_separate_and_then_overlapping_arguments():
    @warpsmith.fuse
    def update(a, b):
        a += 10
        return a * b

    assert update(np.arange(3), np.arange(3)).tolist() == [0, 11, 24]
    x = np.arange(4)
    assert update(x[1:], x[:-1]).tolist() == [0, 132, 156]


@pytest.mark.parametrize("length", [5, 50_000])
def test_a_write_to_an_array_of_numpys_does_not_change_earlier_work(length):
    def scale(x):
        weights = np.random.default_rng(0).random(x.shape)
        y = x * weights
        weights[:] = 0
        return y + weights

    check(scale, np.arange(float(length)))


def test_an_argument_may_be_written_through_a_closure():
    state = np.arange(6.0)

    @warpsmith.fuse
    def step(x):
        y = x * 2
        state[:] = 0
        x += 1
        return y, state.sum()

    y, total = step(state[1:])
    assert (y.tolist(), total) == ([2, 4, 6, 8, 10], 5)


def test_a_write_that_would_go_unseen_is_refused():
    class Model:
        state = np.arange(3.0)

        @warpsmith.fuse
        def step(self, x):
            y = x * 2
            self.state[:] = 0
            return y

    with pytest.raises(ValueError, match="read-only"):
        Model().step(Model.state)
    assert Model.state.flags.writeable and Model.state.tolist() == [0, 1, 2]


def test_an_array_that_leaks_from_a_call_keeps_its_value():
    class Box:
        pass

    box, x = Box(), np.arange(4.0)
    warpsmith.fuse(lambda x: setattr(box, "y", x[::-1] * 2))(x)
    x[:] = 0
    assert np.asarray(box.y).tolist() == [6, 4, 2, 0]


def test_a_loop_finds_its_programs_again():
    @warpsmith.fuse
    def relax(u, steps):
        for step in range(steps):
            new = u * 0.5 + (step + 0.125)
            u[1:-1] = new[2:] - new[:-2]
            if new[step % 40] > 1e300:
                break

    relax(np.ones(4000), 40)
    before = _core.programs_made()
    relax(np.ones(5000), 400)
    assert _core.programs_made() == before


def test_threads_may_share_an_argument():
    x = np.arange(100_000.0)
    fused = warpsmith.fuse(lambda x, k: x * k + x[::-1])
    wrong = []

    def work(k):
        wrong.extend(k for _ in range(20) if not np.array_equal(fused(x, k), x * k + x[::-1]))

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    gc.collect()
    assert wrong == [] and x.flags.writeable


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("generator", [np.random.default_rng(0), np.random.RandomState(0)])
def test_a_shuffle_is_refused_and_loses_no_row(generator):
    def quietly(x):
        warnings.simplefilter("ignore")
        generator.shuffle(x)

    x = np.arange(12).reshape(6, 2)
    standard = warpsmith.array.asarray(x)
    for shuffle, rows in ((warpsmith.fuse(quietly), x), (warpsmith.fuse(generator.shuffle), x), (quietly, standard)):
        with pytest.raises(warpsmith.Error, match="shuffle"):
            shuffle(rows)
        assert np.asarray(rows).ravel().tolist() == list(range(12))


@pytest.mark.filterwarnings("ignore:you are shuffling")
def test_what_only_resembles_a_shuffle_of_rows_is_numpys():
    def copy_rows(x):
        x[len(x) - 1] = x[0]
        operator.setitem(x, len(x) - 2, x[1])

    check(copy_rows, np.arange(12).reshape(6, 2))
    check(lambda x: np.random.default_rng(0).shuffle(x), np.arange(12))
