"""Arrays on the GPU. test_python_processes.py runs this with the stand-in driver, which has two GPUs.

Work waits in its stream until that is synchronised, so what a second stream sees tells which stream has the work.
"""

import types
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest
import torch
from stand_in import TensorHead, context_of, cuda, new_stream

import warpsmith as ws

X = np.arange(12, dtype=np.float32).reshape(3, 4)
DOUBLE = ws.Program("y = x * 2")


def read(array, like, stream=None, told=-1):
    """Copies in the order of `stream`. `told` is the stream that the producer hears of."""
    capsule = array.__dlpack__(stream=told)
    head, host = TensorHead.of(capsule), np.empty_like(like)
    assert (head.device_type, head.gpu) == array.__dlpack_device__()
    with context_of(head.gpu):
        cuda(
            "cuMemcpyDtoHAsync_v2",
            c_void_p(host.ctypes.data),
            c_void_p(head.data),
            c_size_t(host.nbytes),
            c_void_p(stream),
        )
        cuda("cuStreamSynchronize", c_void_p(stream))
    return host.tolist()


class OnGpu:
    """A row-major copy of a host array, as another library would hold it."""

    def __init__(self, host, gpu=0):
        self.host, self.gpu, self.address, self.streams = host, gpu, c_void_p(), []
        with context_of(gpu):
            cuda("cuMemAlloc_v2", byref(self.address), c_size_t(host.nbytes))
            cuda("cuMemcpyHtoDAsync_v2", self.address, c_void_p(host.ctypes.data), c_size_t(host.nbytes), None)
            cuda("cuCtxSynchronize")

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.host.__dlpack__()
        head = TensorHead.of(capsule)
        head.data, head.device_type, head.gpu = self.address.value, 2, self.gpu
        return capsule


@pytest.mark.parametrize("gpu", [0, 1])
def test_results_stay_on_the_gpu_of_the_inputs_and_can_be_given_again(gpu):
    x = OnGpu(X, gpu)
    y = DOUBLE.run({"x": x})["y"]
    assert (type(y), y.dtype, y.shape, y.__dlpack_device__()) == (ws.GpuArray, "f32", (3, 4), (2, gpu))
    assert x.streams == [1]
    assert read(ws.Program("z = y + b").run({"y": y, "b": X[0]})["z"], X) == (X * 2 + X[0]).tolist()


def test_work_goes_on_the_callers_stream_and_nothing_waits():
    x, y, stream = OnGpu(X), OnGpu(np.zeros_like(X)), new_stream()
    DOUBLE.run({"x": x}, out={"y": y}, stream=types.SimpleNamespace(cuda_stream=stream))
    assert x.streams == y.streams == [stream]
    assert read(y, X) == np.zeros_like(X).tolist()
    assert read(y, X, stream) == (X * 2).tolist()


def test_a_consumer_on_another_stream_gets_a_finished_result():
    y, other = DOUBLE.run({"x": OnGpu(X + 7)}, stream=new_stream())["y"], new_stream()
    assert read(y, X, other, told=other) == (X * 2 + 14).tolist()


def test_a_constant_on_the_gpu_chooses_that_gpu():
    y = ws.Program("y = x + w").run({"x": X, "w": ws.constant(OnGpu(X, 1))})["y"]
    assert y.tolist() == (X + X).tolist()


def test_a_changed_constant_is_uploaded_again():
    both = np.stack([X, X])
    w = ws.constant(both[0])
    for _ in range(2):
        both *= 2
        assert DOUBLE.run({"x": w}, device="cuda")["y"].tolist() == (both[0] * 2).tolist()


def test_host_arrays_run_on_the_gpu_and_come_back():
    for options in [{"device": "cuda"}, {"stream": new_stream()}]:
        assert DOUBLE.run({"x": X}, **options)["y"].tolist() == (X * 2).tolist()


def test_a_bad_id_on_a_stream_is_raised_by_synchronize():
    program, stream = ws.Program("y = gather(x, ids)"), new_stream()
    inputs = {"x": OnGpu(X), "ids": OnGpu(np.array([1, 77]))}
    with pytest.raises(ws.Error, match="77"):
        program.run(inputs)
    program.run(inputs, stream=stream)
    with pytest.raises(ws.Error, match="77"):
        ws.synchronize(stream)
    ws.synchronize(stream)


def test_arrays_in_the_wrong_place_are_refused():
    program = ws.Program("y = a + b")
    for b, device in [(OnGpu(X, 1), "auto"), (X, "cpu")]:
        with pytest.raises(ws.Error, match="WS-RUN-004"):
            program.run({"a": OnGpu(X), "b": b}, device=device)


def test_the_drivers_compiler_runs_ptx_and_is_named():
    assert "PTX" not in ws.describe_device() and "compiled by the driver" in ws.describe_device(target="ptx")
    assert np.array_equal(DOUBLE.run({"x": X}, target="ptx")["y"], X * 2)


def launcher_of(text):
    """What runs PyTorch's operators. It reads the stand-in's tensors through DLPack's exchange API."""
    program = ws.Program(text)
    return ws._core.Launcher(program, program.inputs, [], lambda *_: [])


@pytest.mark.parametrize("gpu", [0, 1])
def test_a_launcher_works_on_the_tensors_gpu_and_its_current_stream(gpu):
    with torch.cuda.device(gpu):
        x, y = torch.Tensor.from_host(X), torch.Tensor.from_host(X)
        stream = torch.RUNTIME.streams[gpu] = new_stream(gpu)
    try:
        launcher_of("y = x * n")([x, 2], [y])
    finally:
        torch.RUNTIME.streams[gpu] = 0
    with torch.cuda.device(gpu):
        assert read(y, X, new_stream(gpu)) == X.tolist()
        assert read(y, X, stream) == (X * 2).tolist()


def test_a_launcher_refuses_tensors_on_two_gpus():
    with torch.cuda.device(1):
        y = torch.Tensor.from_host(X)
    with pytest.raises(ws.Error, match="GPUs 0 and 1"):
        launcher_of("y = x * 2")([torch.Tensor.from_host(X)], [y])


def test_a_launcher_raises_a_bad_id_at_once_on_any_stream_and_can_still_be_captured():
    launcher, graph = launcher_of("y = gather(x, ids)"), torch.cuda.CUDAGraph()
    x, y, ids = map(torch.Tensor.from_host, (X, X[:2].copy(), np.array([1, 77])))
    with torch.cuda.stream(torch.cuda.Stream()), pytest.raises(ws.Error, match="77"):
        launcher([x, ids], [y])
    with torch.cuda.graph(graph):
        launcher([x, ids], [y])
    graph.replay()
    with pytest.raises(ws.Error, match="77"):
        ws.synchronize()
