"""A stand-in for PyTorch 2.11 with CUDA."""

import contextlib
import ctypes
from types import SimpleNamespace

import ml_dtypes
import numpy as np
from stand_in import Array, Runtime, TensorHead, new_stream

RUNTIME = Runtime()
float32, float64, float16, bfloat16, int32, int64, bool = "f4", "f8", "f2", ml_dtypes.bfloat16, "i4", "i8", "?"


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def _describe(tensor, description):
    tensor.capsule = Array.__dlpack__(tensor, stream=-1)  # The shape is in it.
    ctypes.memmove(description, ctypes.addressof(TensorHead.of(tensor.capsule)), 48)
    # NumPy may leave the strides out, which this version of DLPack forbids.
    tensor.strides = np.array(tensor.layout.strides, np.int64) // tensor.layout.itemsize
    ctypes.c_void_p.from_address(description + 32).value = tensor.strides.ctypes.data
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p))
def _current_stream(device_type, gpu, stream):
    stream[0] = RUNTIME.streams[gpu]
    return 0


# DLPack's table: its version, 1.3; an earlier table; three functions that we do not use; and these two.
_EXCHANGE_API = (ctypes.c_void_p * 7)(
    3 << 32 | 1, *[None] * 4, *(ctypes.cast(each, ctypes.c_void_p) for each in (_describe, _current_stream))
)
_EXCHANGE_API_NAME = b"dlpack_exchange_api"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Tensor(Array):
    __dlpack_c_exchange_api__ = _new_capsule(_EXCHANGE_API, _EXCHANGE_API_NAME, None)
    runtime = RUNTIME
    requires_grad, is_cpu, is_cuda = False, False, True
    _version = 0

    def is_neg(self):
        return False

    def storage_offset(self):
        return 0  # Only a test for freed storage asks, and none is freed here.

    def is_inference(self):
        return False

    def get_device(self):
        return self.block.gpu

    def detach(self):
        return self

    def record_stream(self, stream):
        assert not isinstance(stream, ExternalStream), "PyTorch would crash if this stream were destroyed first"
        self.block.users.append(stream.cuda_stream)

    def cpu(self):
        return SimpleNamespace(numpy=self.to_host)

    def __dlpack__(self, **options):
        if self.block.gpu != RUNTIME.gpu:
            raise BufferError("Can't export tensors on a different CUDA device index.")
        return super().__dlpack__(**options)


class Stream:
    def __init__(self):
        self.cuda_stream, self.gpu = new_stream(RUNTIME.gpu), RUNTIME.gpu

    def wait_stream(self, stream):
        RUNTIME.finish(stream.cuda_stream, stream.gpu)


class ExternalStream(Stream):
    def __init__(self, stream_ptr, device):
        self.cuda_stream, self.gpu = stream_ptr, device


@contextlib.contextmanager
def _capturing(graph):
    RUNTIME.synchronize()
    with RUNTIME.on_stream(new_stream(RUNTIME.gpu)):
        RUNTIME.begin_capture(mode=0)  # The strictest.
        yield
        graph.replay = RUNTIME.end_capture()


def empty(shape, *, dtype, device):
    with RUNTIME.on_gpu(int(device.removeprefix("cuda:"))):
        return Tensor(np.empty(shape, dtype))


def is_grad_enabled():
    return True


def get_num_threads():
    return 1


def from_numpy(host):
    return SimpleNamespace(cuda=lambda: Tensor.from_host(host))


version = SimpleNamespace(hip=None)
utils = SimpleNamespace(dlpack=SimpleNamespace(to_dlpack=lambda tensor: Array.__dlpack__(tensor, stream=-1)))
_C = SimpleNamespace(_increment_version=lambda _: None)
nn = SimpleNamespace(Parameter=type("Parameter", (Tensor,), {}))
masked = SimpleNamespace(MaskedTensor=type("MaskedTensor", (), {}))
autograd = SimpleNamespace(
    forward_ad=SimpleNamespace(unpack_dual=lambda _: SimpleNamespace(tangent=None), _current_level=-1),
    graph=SimpleNamespace(increment_version=lambda _: None),
)
cuda = SimpleNamespace(
    is_available=lambda: True,
    device_count=RUNTIME.gpu_count,
    device=RUNTIME.on_gpu,
    ExternalStream=ExternalStream,
    Stream=Stream,
    current_stream=lambda device: ExternalStream(RUNTIME.streams[device], device),
    default_stream=lambda device: ExternalStream(0, device),
    stream=lambda stream: RUNTIME.on_stream(stream.cuda_stream),
    synchronize=RUNTIME.synchronize,
    _sleep=lambda cycles: None,
    CUDAGraph=SimpleNamespace,
    graph=_capturing,
)
