"""The arrays of `warpsmith.array`: their memory, devices and exchange, and what they refuse."""

import array
import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from test_memory_model import random_slice

import warpsmith
import warpsmith.array as xp
from warpsmith import _core

# The second is too long to be copied for each operation that reads it.
LENGTHS = [6, 60_000]


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("enter", [xp.asarray, xp.from_dlpack, lambda host: xp.asarray(host, copy=False)])
def test_a_write_to_the_numpy_array_changes_no_result(enter, length):
    host = np.arange(float(length))
    x = enter(host)
    results = [x * 2, xp.sum(x[::2]), xp.concat([x, x]), xp.astype(x, xp.float64), x + host]
    expected = [host * 2, host[::2].sum(), np.concatenate([host, host]), host.copy(), host * 2]
    host[:] = -1
    assert all(map(np.array_equal, results, expected))


def test_asarray_copies_unless_it_is_told_to_share():
    host, buffer = np.zeros(3), array.array("i", [1, 2])
    copied, shared = xp.asarray(host), xp.asarray(host, copy=False)
    host[0] = 1
    shared[1] = 2
    xp.asarray(buffer, copy=False)[0] = 7
    assert (copied.tolist(), shared.tolist(), host.tolist(), buffer[0]) == ([0, 0, 0], [1, 2, 0], [1, 2, 0], 7)
    assert xp.asarray(b"ab").tolist() == [97, 98]
    assert xp.asarray(copied) is copied and xp.asarray(copied, copy=True) is not copied


@pytest.mark.parametrize(
    "given, options",
    [
        ([1], {}),
        (1.5, {}),
        (np.ones(2), {"dtype": xp.int8}),
        (np.ones(2, ">f8"), {}),
        (np.ones(2), {"device": "emulator"}),
    ],
)
def test_a_copy_that_is_forbidden_is_an_error(given, options):
    with pytest.raises(ValueError, match="copy"):
        xp.asarray(given, copy=False, **options)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("seed", range(10))
def test_random_writes_change_views_and_no_result(seed, length):
    def program(space):
        rng = np.random.default_rng(seed)
        pool, exported = [space.arange(length), space.ones(length, dtype=space.int64)], []
        for _ in range(30):
            x, kind = pool[rng.integers(len(pool))], rng.integers(8)
            part = random_slice(rng, min(x.shape[0], 6))
            if kind < 2:
                pool.append([x[part], x * 3 + 1, space.cumulative_sum(x), space.roll(x, 2)][rng.integers(4)])
            elif kind == 2:
                x[part] = int(rng.integers(9))
            elif kind == 3:
                x += space.flip(x)
            elif kind == 4:
                x[x % 3 == 0] = 5
            elif kind == 5:
                exported.append(np.asarray(x))
            elif kind == 6 and exported:
                exported[-1] -= 2
            else:
                pool.append(space.asarray(x, copy=True))
        return pool + exported

    assert all(map(np.array_equal, program(xp), program(np)))


def test_nothing_runs_until_a_value_is_needed():
    x = xp.asarray(np.arange(1000.0))
    before = _core.programs_made()
    y = xp.sum(xp.tanh(xp.sin(x) ** 2 + xp.roll(x, 3) / 7 - xp.linspace(0, 1, 1000)))
    assert _core.programs_made() == before
    float(y)
    assert _core.programs_made() == before + 1


def test_a_loop_finds_its_programs_again():
    w, x, made = xp.zeros(8), xp.reshape(xp.linspace(-1, 1, 320), (40, 8)), []
    for step in range(200):
        error = xp.tanh(x @ w) - xp.roll(x[:, 0], 20 + step % 17)
        w -= xp.clip(x.T @ error, -1, 1) / (step + 10.5)
        assert float(xp.mean(error**2)) < 9
        made.append(_core.programs_made())
    assert made[5] == made[-1]


def test_threads_may_compute_results_while_another_writes_their_operand():
    x = xp.zeros(30_000, dtype=xp.int64)

    def write():
        for _ in range(3):
            x[1:] += 1

    with ThreadPoolExecutor(4) as pool:
        for turn in range(20):
            shared = x[1:] * 2
            results = [xp.sum(shared + x[1:] * factor) for factor in range(3)]
            writing = pool.submit(write)
            assert list(pool.map(int, results)) == [29_999 * 3 * turn * (2 + factor) for factor in range(3)]
            writing.result()


def test_creation_follows_use_and_results_follow_their_operands():
    with warpsmith.use(device="emulator"):
        made = [xp.ones(2), xp.asarray([1, 2]), xp.asarray(np.ones(2)), xp.arange(2), xp.eye(2), xp.linspace(0, 1, 2)]
        assert xp.__array_namespace_info__().default_device() == "emulator"
    x = made[0]
    made += [x + 1, x + xp.ones(2), xp.zeros_like(x), xp.sum(x), xp.asarray(x), xp.where(x > 0, 1, 2), xp.tril(made[4])]
    assert {each.device for each in made} == {"emulator"}
    moved = [x.to_device("reference"), xp.ones_like(x, device="reference"), xp.astype(x, xp.int8, device="reference")]
    assert [(each.device, each.tolist()) for each in moved] == [("reference", [1, 1])] * 3
    with pytest.raises(warpsmith.Error, match="WS-RUN-001"):
        x.to_device("tpu")


def test_every_device_gives_the_same_bits():
    host = np.random.default_rng(0).normal(size=(9, 40)).astype(np.float32)
    devices = xp.__array_namespace_info__().devices()
    results = {np.asarray(xp.std(xp.exp(xp.asarray(host, device=each)), axis=0)).tobytes() for each in devices[:3]}
    assert devices[:3] == ("cpu", "emulator", "reference") and len(results) == 1


def test_dlpack_shares_memory_both_ways():
    host = np.arange(6).reshape(2, 3)
    x = xp.from_dlpack(host.T)
    x[0, 1] = 9
    y = x + 1
    shared, copied = np.from_dlpack(y), np.from_dlpack(y, copy=True)
    y[0, 0] = -1
    xp.from_dlpack(host, copy=True)[0, 0] = -1
    assert (host.tolist(), shared[0].tolist(), copied[0].tolist()) == ([[0, 1, 2], [9, 4, 5]], [-1, 10], [1, 10])


def test_a_read_only_array_stays_so_through_dlpack():
    repeated = xp.broadcast_to(xp.arange(2), (2, 2))
    assert not np.from_dlpack(repeated).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        xp.from_dlpack(np.broadcast_to(1, (2,)))[0] = 2
    with pytest.raises(BufferError):
        repeated.__dlpack__(copy=False)
    with pytest.raises(BufferError):
        xp.from_dlpack(np.array(["text"]))


def test_a_program_and_a_fused_function_take_our_arrays_and_give_them():
    x = xp.arange(3.0)
    for y in (warpsmith.Program("y = x * 2").run({"x": x})["y"], warpsmith.fuse(lambda x: np.add(x, x))(x)):
        assert type(y) is xp.Array and y.tolist() == [0, 2, 4]


def test_numpys_operators_defer_and_its_functions_convert():
    x, host = xp.arange(3.0), np.ones(3)
    assert {type(each) for each in (host + x, host < x, host @ x, np.float32(2) * x, xp.add(host, x))} == {xp.Array}
    assert {type(each) for each in (np.sin(x), np.concatenate([x, x]), np.cumsum(x))} == {np.ndarray}


@pytest.mark.parametrize("dtype", [xp.bool, xp.uint64, xp.float32, xp.float16, xp.bfloat16])
def test_a_pickle_or_a_copy_has_the_values_and_the_device(dtype):
    x = xp.astype(xp.eye(2, 3, device="reference"), dtype).T
    twins = [pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)]
    x[...] = False
    for twin in twins:
        assert (twin.dtype, twin.device, twin.tolist()) == (dtype, "reference", [[1, 0], [0, 1], [0, 0]])


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16])
def test_a_python_float_takes_the_type_of_a_half(dtype):
    x = xp.asarray([1, 2], dtype=dtype)
    results = [x * 0.5, xp.where(x > 1, x, 0.5), xp.clip(x, 0.5, 1.5), xp.nextafter(x, 9.0) - x]
    eps = xp.finfo(x).eps
    assert [each.tolist() for each in results] == [[0.5, 1], [0.5, 2], [1, 1.5], [eps, 2 * eps]]
    assert {each.dtype for each in results} == {xp.result_type(x, 0.5)} == {dtype}


def test_repr_shows_the_values_and_what_they_do_not_tell():
    assert repr(xp.eye(2, dtype=xp.int8)) == "Array([[1, 0],\n       [0, 1]], dtype=int8)"
    assert repr(xp.asarray(1.5, device="reference")) == "Array(1.5, dtype=float64, device='reference')"
    assert repr(xp.zeros((0, 2))) == "Array([], shape=(0, 2), dtype=float64)"
    assert f"{xp.asarray(1.5):.2f} {xp.arange(2)}" == "1.50 [0 1]"


@pytest.mark.parametrize(
    "call, named",
    [
        (lambda: xp.zeros(2, dtype=xp.complex64), "complex64"),
        (lambda: xp.asarray([1j]), "complex128"),
        (lambda: xp.asarray(["text"]), "<U4"),
        (lambda: xp.full(2, 1j), "complex128"),
        (lambda: xp.linspace(0, 1j, 2), "complex128"),
        (lambda: xp.ones(2) * 1j, "complex"),
        (lambda: xp.sum(xp.ones(2), dtype=np.longdouble), "float128"),
        (lambda: xp.linalg.matrix_norm(xp.eye(2), ord=2), "matrix_norm"),
        (lambda: xp.linalg.svd, "linalg.svd"),
        (lambda: xp.fft, "fft"),
    ],
)
def test_what_we_cannot_do_is_a_coded_error_with_advice_for_this_door(call, named):
    with pytest.raises(warpsmith.Error, match=named) as caught:
        call()
    assert not re.search("fuse|fallback", str(caught.value))


def test_portable_code_can_ask_what_is_missing():
    assert not hasattr(xp, "fft") and not hasattr(xp.linalg, "svd") and hasattr(xp.linalg, "solve")
    assert xp.ones(1).__array_namespace__(api_version="2023.12") is xp
    with pytest.raises(ValueError, match="2031.12"):
        xp.ones(1).__array_namespace__(api_version="2031.12")


def test_an_in_place_operator_writes_to_numpys_array():
    host = np.zeros(4)
    part = host[1:]
    part += xp.arange(3.0) + 1
    assert type(part) is np.ndarray and host.tolist() == [0, 1, 2, 3]

    x = xp.zeros(4)
    assert np.sqrt(host * host, out=x) is x and x.tolist() == [0, 1, 2, 3]
    assert type(np.float64(2) * x) is xp.Array and type(np.sin(x)) is np.ndarray
