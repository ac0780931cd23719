"""Arrays other than NumPy's, which come and go through DLPack. No array library is imported here."""

import operator
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._error import UNSUPPORTED_INPUT, WRONG_PLACE, Error

# DLPack's device types: the host and its pinned memory; a CUDA device and its managed memory.
_HOST = (1, 3)
_GPU = (2, 13)

# The default stream is 0 to CUDA, and 1 to both CUDA and DLPack.
_DEFAULT_STREAM = 1
_NO_SYNCHRONISATION = -1


class GpuArray:
    """A result on the GPU, when the inputs' library has no `from_dlpack`. Programs and DLPack consumers take it."""

    def __init__(self, result: _core.Result, stream: int | None) -> None:
        self._result = result
        self._stream = stream

    @property
    def dtype(self) -> str:
        """Such as "f32"."""
        return self._result.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._result.shape)

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        """Waits for the result only if the consumer is on another stream than the one that computes it."""
        if stream != _NO_SYNCHRONISATION and (stream or _DEFAULT_STREAM) != (self._stream or _DEFAULT_STREAM):
            self._result.wait()
        return self._result.exporter().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, ordinal = self._result.exporter().__dlpack_device__()
        return kind, ordinal


class Exchange:
    """Works out, from the arrays of one call, its GPU, its stream and the library that gets its results."""

    def __init__(self, stream: object) -> None:
        self.gpu: int | None = None
        self.stream = None if stream is None else _stream_handle(stream)
        self.adopt: Callable[[Any], Any] | None = None

    def locate(self, array: Any) -> bool:
        """Notes where an array is, and says whether that is a GPU."""
        kind, ordinal = array.__dlpack_device__()
        if kind in _HOST:
            return False
        if kind not in _GPU:
            raise Error(WRONG_PLACE, f"an array is on DLPack's device type {int(kind)}; move it to the CPU or to CUDA")
        if self.gpu is None:
            self.gpu = ordinal
            self.adopt = _adopter(array)
        elif self.gpu != ordinal:
            raise Error(WRONG_PLACE, f"arrays are on GPUs {self.gpu} and {ordinal}; move them all to one")
        if self.stream is None:
            self.stream = _current_stream(array, ordinal)
        return True

    def take(self, array: Any) -> Any:
        """A capsule whose elements are ready on this call's stream."""
        try:
            if _library(array) == "torch":
                array = _plain_tensor(array)
            options = {"stream": self.stream or _DEFAULT_STREAM} if self.locate(array) else {}
            if self.adopt is None and self.gpu is None:
                self.adopt = _adopter(array)
            try:
                return array.__dlpack__(max_version=(1, 0), **options)
            except TypeError:  # A producer from before DLPack 1.0.
                return array.__dlpack__(**options)
        except (BufferError, RuntimeError, ValueError) as error:
            raise Error(UNSUPPORTED_INPUT, f"a {type(array).__name__} could not be shared: {error}") from error

    def give(self, result: _core.Result) -> Any:
        exporter = result.exporter()
        if exporter.__dlpack_device__()[0] in _GPU:
            exporter = GpuArray(result, self.stream)
        return exporter if self.adopt is None else self.adopt(exporter)


def _library(array: object) -> str:
    """The package of the array's class, or for a subclass that of its furthest base."""
    packages = [base.__module__.partition(".")[0] for base in type(array).__mro__]
    return next((known for known in ("torch", "cupy") if known in packages), packages[0])


def _adopter(array: Any) -> Callable[[Any], Any] | None:
    has_namespace = hasattr(array, "__array_namespace__")
    return getattr(
        array.__array_namespace__() if has_namespace else sys.modules.get(_library(array)), "from_dlpack", None
    )


def _plain_tensor(tensor: Any) -> Any:
    if tensor.is_neg():  # DLPack has no flag for this, and the signs would be lost.
        raise Error(UNSUPPORTED_INPUT, "a tensor is negated lazily; call .resolve_neg() on it")
    return tensor.detach() if tensor.requires_grad else tensor


def _current_stream(array: object, gpu: int) -> int:
    library = _library(array)
    if library == "torch":
        return _stream_handle(sys.modules["torch"].cuda.current_stream(gpu))
    if library == "cupy":
        return _stream_handle(sys.modules["cupy"].cuda.get_current_stream(gpu))
    return (array._stream or 0) if isinstance(array, GpuArray) else 0


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
    if not 0 <= handle < 2**64:
        raise Error(WRONG_PLACE, f"{handle} is not a CUDA stream; give a stream object, or its handle")
    return handle
