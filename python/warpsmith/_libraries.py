"""What each array library needs beyond DLPack. None is imported here: an array's own library is loaded already."""

import contextlib
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ._error import NEEDS_GRADIENT, UNSUPPORTED_INPUT, Error

# The default stream is 0 to CUDA, and 1 to both CUDA and DLPack. For DLPack, -1 asks for no ordering of streams.
DEFAULT_STREAM = 1
NO_SYNCHRONISATION = -1

# DLPack's device types: the host and its pinned memory; a CUDA device and its managed memory.
HOST_KINDS = (1, 3)
GPU_KINDS = (2, 13)

_TYPE_NAMES = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint", "bool": "bool"}


class Library:
    """A library of which we know only that it speaks DLPack."""

    def __init__(self, package: str) -> None:
        self.module: Any = sys.modules.get(package)

    def plain(self, array: Any) -> Any:
        """The array's elements, in a form that can be exported. Raises Error if they are not all that it means."""
        return array

    def untracked(self, array: Any) -> Any:
        """The same elements, unknown to automatic differentiation."""
        return array

    def note_write(self, array: Any) -> None:
        """Tells the library that the array's elements are about to change."""

    def note_use(self, array: Any, stream: object) -> None:
        """Asks the library not to reuse the array's memory until `stream`, as the caller gave it, has finished."""

    def stamp(self, array: Any) -> Callable[[], object] | None:
        """A function whose value changes whenever the library changes the array, if it keeps such a count."""
        return None

    def place(self, array: Any) -> tuple[int, int]:
        """DLPack's device type, and the device's number."""
        kind, number = array.__dlpack_device__()
        return kind, number

    def export(self, array: Any, **options: int) -> Any:
        try:
            return array.__dlpack__(max_version=(1, 0), **options)
        except TypeError:  # A producer from before DLPack 1.0.
            return array.__dlpack__(**options)

    def current_stream(self, array: Any, gpu: int) -> int:
        return int(getattr(array, "_warpsmith_stream", 0))

    def export_from_gpu(self, array: Any, gpu: int, stream: int, is_current: bool) -> Any:
        """A capsule whose elements are ready on `stream`, which may be the library's current one."""
        return self.export(array, stream=stream)

    def adopter(self, array: Any) -> Callable[[Any], Any] | None:
        """The library's `from_dlpack`."""
        namespace = array.__array_namespace__() if hasattr(array, "__array_namespace__") else self.module
        return getattr(namespace, "from_dlpack", None)


class GpuLibrary(Library):
    """A library with a current GPU, a current stream on each GPU, and an allocator that knows about streams."""

    def selecting(self, gpu: int) -> contextlib.AbstractContextManager[object]:
        raise NotImplementedError

    def empty(self, dtype: str, shape: Sequence[int], gpu: int) -> Any:
        """A new array, which belongs to the GPU's current stream."""
        raise NotImplementedError

    def follow(self, stream: int, gpu: int) -> None:
        """Makes the GPU's current stream wait for the work that `stream` has now. The host does not wait."""
        raise NotImplementedError

    def export_from_gpu(self, array: Any, gpu: int, stream: int, is_current: bool) -> Any:
        # PyTorch refuses to export from a GPU that is not current, and CuPy would wait for the wrong GPU's stream.
        with self.selecting(gpu):
            return self.export(array, stream=NO_SYNCHRONISATION if is_current else stream)


def require_memory(tensor: Any) -> None:
    """PyTorch puts a storage that has been freed at address 0, and so a view of it at the view's offset."""
    if tensor.data_ptr() == tensor.storage_offset() * tensor.element_size() and tensor.numel() and not tensor.is_meta:
        raise Error(UNSUPPORTED_INPUT, "this tensor has a shape but no memory, as when its storage has been freed")


class PyTorch(GpuLibrary):
    def plain(self, array: Any) -> Any:
        torch = self.module
        if isinstance(array, torch.masked.MaskedTensor):
            message = "this tensor has a mask, which a program would ignore; give .to_tensor(value) and .get_mask()"
            raise Error(UNSUPPORTED_INPUT, message)
        if array.is_neg():  # DLPack has no flag for this, and the signs would be lost.
            raise Error(UNSUPPORTED_INPUT, "this tensor is negated lazily; call .resolve_neg() on it")
        if torch.autograd.forward_ad.unpack_dual(array).tangent is not None:
            raise Error(NEEDS_GRADIENT, "this tensor has a tangent, which a program would drop; give .detach() of it")
        if array.storage_offset():  # Otherwise the capsule shows the fault.
            require_memory(array)
        if not array.requires_grad:
            return array
        self._require_no_grad()
        return array.detach()

    def untracked(self, array: Any) -> Any:
        return array.detach()

    def note_write(self, array: Any) -> None:
        self.module.autograd.graph.increment_version(array)

    def stamp(self, array: Any) -> Callable[[], object]:
        has_version = not array.is_inference()

        # Assigning to `.data` moves the elements, and leaves the version as it was.
        def version_and_address() -> object:
            if array.requires_grad:
                self._require_no_grad()
            return has_version and array._version, array.data_ptr()

        return version_and_address

    def place(self, array: Any) -> tuple[int, int]:
        if array.is_cpu:
            return HOST_KINDS[0], 0
        is_cuda = array.is_cuda and self.module.version.hip is None
        return (GPU_KINDS[0], array.get_device()) if is_cuda else super().place(array)

    def export(self, array: Any, **options: int) -> Any:
        # `to_dlpack` takes a fraction of the time of `__dlpack__`. It orders no streams, and ignores a subclass's ways.
        torch = self.module
        if not options and type(array) is torch.Tensor:
            return torch.utils.dlpack.to_dlpack(array)
        return super().export(array, **options)

    def current_stream(self, array: Any, gpu: int) -> int:
        return int(self.module.cuda.current_stream(gpu).cuda_stream)

    def export_from_gpu(self, array: Any, gpu: int, stream: int, is_current: bool) -> Any:
        if is_current and type(array) is self.module.Tensor:
            return self.export(array)
        return super().export_from_gpu(array, gpu, stream, is_current)

    def note_use(self, array: Any, stream: object) -> None:
        # PyTorch uses the stream again when the tensor is freed. Only its own streams are sure to exist until then.
        cuda = self.module.cuda
        if isinstance(stream, cuda.Stream) and not isinstance(stream, cuda.ExternalStream):
            array.record_stream(stream)

    def selecting(self, gpu: int) -> Any:
        return self.module.cuda.device(gpu)

    def empty(self, dtype: str, shape: Sequence[int], gpu: int) -> Any:
        return self.module.empty(shape, dtype=getattr(self.module, _long_name(dtype)), device=f"cuda:{gpu}")

    def follow(self, stream: int, gpu: int) -> None:
        cuda = self.module.cuda
        other = cuda.default_stream(gpu) if stream == DEFAULT_STREAM else cuda.ExternalStream(stream, device=gpu)
        cuda.current_stream(gpu).wait_stream(other)

    def _require_no_grad(self) -> None:
        if self.module.is_grad_enabled():
            message = (
                "this tensor requires grad, but no gradient flows through a program; if none is wanted, "
                "run under torch.no_grad() or give .detach() of it, and otherwise run in a torch.autograd.Function"
            )
            raise Error(NEEDS_GRADIENT, message)


class CuPy(GpuLibrary):
    def current_stream(self, array: Any, gpu: int) -> int:
        return int(self.module.cuda.get_current_stream(gpu).ptr)

    def selecting(self, gpu: int) -> Any:
        return self.module.cuda.Device(gpu)

    def empty(self, dtype: str, shape: Sequence[int], gpu: int) -> Any:
        import ml_dtypes

        with self.selecting(gpu):
            return self.module.empty(tuple(shape), ml_dtypes.bfloat16 if dtype == "bf16" else _long_name(dtype))

    def follow(self, stream: int, gpu: int) -> None:
        cuda = self.module.cuda
        with self.selecting(gpu):
            event = cuda.Event(disable_timing=True)
            cuda.runtime.eventRecord(event.ptr, stream)
            cuda.get_current_stream(gpu).wait_event(event)


@functools.cache
def _library_named(package: str) -> Library:
    return {"torch": PyTorch, "cupy": CuPy}.get(package, Library)(package)


@functools.lru_cache(maxsize=64)
def library_of(array_type: type) -> Library:
    """A subclass of PyTorch's or CuPy's array counts as theirs."""
    packages = [base.__module__.partition(".")[0] for base in array_type.__mro__]
    return _library_named(next((known for known in ("torch", "cupy") if known in packages), packages[0]))


def _long_name(dtype: str) -> str:
    """Such as "float32" for "f32"."""
    kind = dtype.rstrip("0123456789")
    return _TYPE_NAMES[kind] + dtype.removeprefix(kind)
