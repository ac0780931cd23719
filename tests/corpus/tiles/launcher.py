"""Compiles a Triton kernel with no GPU, and launches it on the emulator as Triton's own launcher would on a chip."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy
import triton
from numpy.typing import NDArray
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import create_function_from_signature
from triton.tools.tensor_descriptor import TensorDescriptor

Grid = Sequence[int] | Callable[[Mapping[str, Any]], Sequence[int]]

WARP_SIZE = 32
NULL = numpy.uint64(0)
SCALAR_TYPES = {
    **{f"i{bits}": numpy.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": numpy.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": numpy.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "bf16": numpy.dtype(ml_dtypes.bfloat16),
    "i1": numpy.dtype(bool),
    "u1": numpy.dtype(bool),
}

# By the numbers that Triton's metadata gives them.
SWIZZLE_BYTES = (0, 32, 64, 128)
TENSOR_MAP_TYPES = ("u8", "u16", "u32", "i32", "u64", "i64", "f16", "f32", "f32_ftz", "f64", "bf16", "tf32")


@dataclass(frozen=True)
class Descriptor:
    """Triton's host-side `TensorDescriptor`, for an array whose last axis is contiguous."""

    array: NDArray[Any]
    block_shape: Sequence[int]
    padding: str = "zero"

    @property
    def strides(self) -> list[int]:
        return [stride // self.array.itemsize for stride in self.array.strides]


@dataclass(frozen=True)
class Compiled:
    cubin: bytes
    metadata: Mapping[str, Any]
    """Triton's own: the kernel's name, its warps, its shared and scratch memory, and its descriptors' layouts."""


class Call:
    """A kernel with its arguments, specialised on them as `kernel[grid](*arguments, **keywords)` would be."""

    def __init__(self, kernel: Any, grid: Grid, *arguments: object, target: str, **keywords: object) -> None:
        self.target = GPUTarget("cuda", int(re.sub(r"\D", "", target)), WARP_SIZE)
        backend = make_backend(self.target)
        bind = create_function_from_signature(kernel.signature, kernel.params, backend)
        seen = {name: _as_triton_sees(value) for name, value in keywords.items()}
        bound, specialisation, options = bind(*map(_as_triton_sees, arguments), **seen)
        self.options, signature, constants, attributes = kernel._pack_args(
            backend, seen, bound, specialisation, options
        )
        self.source = ASTSource(kernel, signature, constants, attributes)
        self.values = _bind_values(kernel, arguments, keywords)
        self.grid = [*(grid(self.values) if callable(grid) else grid), 1, 1][:3]

    def key(self) -> str:
        """Equal for calls that compile to the same code."""
        return f"{triton.__version__}-{self.source.hash()}-{self.options.hash()}"

    def compile(self) -> Compiled:
        kernel = triton.compile(self.source, target=self.target, options=self.options.__dict__)
        return Compiled(kernel.asm["cubin"], kernel.metadata._asdict())

    def launch(self, compiled: Compiled, **emulator_options: Any) -> None:
        import warpsmith  # The corpus is compiled before this is built.

        metadata = compiled.metadata
        blocks = metadata["num_ctas"]
        grid = [self.grid[0] * blocks, *self.grid[1:]]
        layouts = iter(metadata.get("tensordesc_meta") or ())
        arguments = [*_parameters(tuple(self.source.signature.values()), tuple(self.values.values()), layouts)]
        for kind in ("global", "profile"):
            size = metadata[f"{kind}_scratch_size"] * math.prod(grid)
            arguments.append(_aligned_bytes(size, metadata[f"{kind}_scratch_align"]) if size else NULL)
        warpsmith.launch(
            compiled.cubin,
            metadata["name"],
            arguments,
            grid=grid,
            block=WARP_SIZE * metadata["num_warps"],
            cluster=blocks if blocks > 1 else None,
            shared=metadata["shared"],
            **emulator_options,
        )


def launch(kernel: Any, grid: Grid, *arguments: object, target: str, **keywords: object) -> None:
    call = Call(kernel, grid, *arguments, target=target, **keywords)
    call.launch(call.compile())


def _bind_values(kernel: Any, arguments: Sequence[object], keywords: Mapping[str, object]) -> dict[str, object]:
    bound = kernel.signature.bind(*arguments, **{name: keywords[name] for name in keywords if name in kernel.arg_names})
    bound.apply_defaults()
    return dict(bound.arguments)


def _aligned_bytes(size: int, alignment: int) -> NDArray[numpy.uint8]:
    spare = numpy.zeros(size + alignment, numpy.uint8)
    return spare[-spare.ctypes.data % alignment :][:size]


class _Pointer:
    """The part of a PyTorch tensor that Triton specialises on."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.dtype = array.dtype
        self.address = array.ctypes.data

    def data_ptr(self) -> int:
        return self.address


def _as_triton_sees(value: object) -> object:
    if isinstance(value, numpy.ndarray):
        return _Pointer(value)
    if isinstance(value, Descriptor):
        return TensorDescriptor(_Pointer(value.array), value.array.shape, value.strides, list(value.block_shape))
    return tuple(map(_as_triton_sees, value)) if isinstance(value, tuple) else value


def _parameters(kind: Any, value: Any, layouts: Iterator[Mapping[str, Any]]) -> Iterator[object]:
    """The machine code's parameters for one argument. Triton has compiled in constants, `None` and integers of 1."""
    if isinstance(kind, tuple):
        for member_kind, member in zip(kind, value, strict=True):
            yield from _parameters(member_kind, member, layouts)
    elif kind.startswith("tensordesc"):
        yield from _descriptor_parameters(value, next(layouts, None))
    elif kind.startswith("*"):
        yield _memory_of(value)
    elif kind != "constexpr":
        yield SCALAR_TYPES[kind].type(value)


def _descriptor_parameters(descriptor: Descriptor, layout: Mapping[str, Any] | None) -> Iterator[object]:
    array = descriptor.array
    if layout is None:  # The target has no TMA, so Triton has rewritten the kernel to use pointers.
        yield _memory_of(array)
        yield from map(numpy.int64, [*array.shape, *descriptor.strides])
        yield from map(numpy.bool_, [descriptor.padding == "nan", False])
    else:
        yield _tensor_map(descriptor, layout)
    yield from map(numpy.int32, array.shape)
    yield from map(numpy.int64, descriptor.strides)


def _memory_of(array: NDArray[Any]) -> NDArray[numpy.uint8]:
    """The bytes from an array's first element to its last, whatever its type and the gaps between its rows."""
    low, high = numpy.lib.array_utils.byte_bounds(array)
    if low != array.ctypes.data:
        raise ValueError("a kernel cannot be given an array with a negative stride")
    first = array[(slice(0, 1),) * array.ndim].reshape(-1).view(numpy.uint8)
    return numpy.lib.stride_tricks.as_strided(first, [high - low], [1], writeable=array.flags.writeable)


def _tensor_map(descriptor: Descriptor, layout: Mapping[str, Any]) -> object:
    import warpsmith

    return warpsmith.TensorMap(
        descriptor.array.view(f"u{descriptor.array.itemsize}"),
        layout["block_size"],
        swizzle=SWIZZLE_BYTES[layout["swizzle"]],
        fill=descriptor.padding,
        dtype=TENSOR_MAP_TYPES[layout["elem_type"]],
    )
