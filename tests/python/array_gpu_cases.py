"""`warpsmith.array` on a GPU. test_python_processes.py runs this with the stand-in driver, which has two."""

import pickle

import numpy as np
import pytest
import torch
from gpu_cases import OnGpu, X, read
from stand_in import new_stream

import warpsmith as ws
import warpsmith.array as xp


def test_the_default_device_is_the_first_gpu():
    info = xp.__array_namespace_info__()
    assert info.devices() == ("cpu", "emulator", "reference", "cuda:0", "cuda:1")
    assert info.default_device() == xp.ones(2).device == xp.asarray(X).device == "cuda:0"
    with ws.use(device="cpu"):
        assert xp.ones(2).device == "cpu"


def work(x):
    y = xp.sort(xp.tanh(x @ x.T) + xp.eye(3, dtype=x.dtype, device=x.device), descending=True)
    y[1:, 0] = xp.mean(x[:2], axis=1)
    y[y > 1.5] = 0
    picked = xp.take(x, xp.argmax(y, axis=0), axis=1)
    return xp.concat([xp.roll(picked, 1), xp.tril(y), xp.cumulative_sum(y, axis=0) * xp.sum(x)])


@pytest.mark.parametrize("gpu", [0, 1])
def test_work_stays_on_its_gpu_and_has_the_cpus_bits(gpu, monkeypatch):
    expected = work(xp.asarray(X, device="cpu")).tolist()
    monkeypatch.setattr(xp.Array, "_peek", None)  # Every download from Python goes this way.
    y = work(xp.asarray(X, device=f"cuda:{gpu}"))
    assert (y.device, y.__dlpack_device__()) == (f"cuda:{gpu}", (2, gpu))
    assert read(y, np.empty(y.shape, y.dtype)) == expected


def test_a_length_that_depends_on_values_is_found_on_the_gpu():
    x = xp.asarray([3, 1, 3, 2], device="cuda:1")
    results = [*xp.unique_counts(x), x[x > 1], xp.repeat(x, x), *xp.nonzero(x - 3), xp.arange(2, device="cuda:1")]
    assert {each.device for each in results} == {"cuda:1"}
    assert [each.tolist() for each in results[:4]] == [[1, 2, 3], [1, 1, 2], [3, 3, 2], [3, 3, 3, 1, 3, 3, 3, 2, 2]]


def test_an_array_moves_only_when_it_is_told_to():
    x = xp.asarray(X, device="cuda:0")
    for call in (lambda: np.asarray(x), lambda: x + x.to_device("cuda:1"), lambda: x + x.to_device("cpu")):
        with pytest.raises(ws.Error, match="WS-RUN-004.*to_device"):
            call()
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu", copy=False)
    moved = [np.from_dlpack(x, device="cpu"), x.to_device("cuda:1").to_device("cpu"), pickle.loads(pickle.dumps(x))]
    assert [each.tolist() for each in moved] == [X.tolist()] * 3
    assert repr(moved[2][0, :2]) == "Array([0., 1.], dtype=float32, device='cuda:0')"


def test_from_dlpack_shares_the_memory_and_asks_for_it_on_the_default_stream():
    theirs = OnGpu(X, 1)
    x, copied = xp.from_dlpack(theirs), xp.asarray(theirs)
    doubled = x * 2
    x += 1
    assert (x.device, copied.device, theirs.streams) == ("cuda:1", "cuda:1", [1, 1])
    assert (read(theirs, X), doubled.tolist(), copied.tolist()) == ((X + 1).tolist(), (X * 2).tolist(), X.tolist())


def test_a_producers_work_on_another_stream_is_waited_for():
    with torch.RUNTIME.on_stream(new_stream()):
        tensor = torch.Tensor.from_host(np.zeros_like(X))
        tensor[:] = source = torch.Tensor.from_host(X)
        assert xp.from_dlpack(tensor).tolist() == source.to_host().tolist()


def test_a_consumer_on_another_stream_gets_a_finished_result():
    other = new_stream()
    assert read(xp.asarray(X) + 7, X, other, told=other) == (X + 7).tolist()
