"""From a Triton kernel's arguments to its machine code's parameters, as triton/backends/nvidia/driver.py has it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy

from .._error import BAD_KERNEL_ARGUMENTS, NOT_EMULATED, Error
from .._sass import TensorMap
from ._memory import Memory, Span, bytes_at, span_of

# By the numbers that Triton's metadata gives them.
_SWIZZLE_BYTES = (0, 32, 64, 128)
_TENSOR_MAP_TYPES = ("u8", "u16", "u32", "i32", "u64", "i64", "f16", "f32", "f32_ftz", "f64", "bf16", "tf32")

_FLOAT_TYPES = {"fp16": "float16", "fp32": "float32", "f32": "float32", "fp64": "float64"}


class Argument(NamedTuple):
    name: str
    kind: str
    """Triton's name for its type, such as "*fp16" or "i32"."""
    value: Any
    span: Span | None


def flattened(signature: Mapping[str, Any], values: Sequence[object]) -> list[Argument]:
    """Without tuples, and without what Triton has compiled in: constants, `None`, and integers that are 1."""
    if len(values) != len(signature):
        message = f"the kernel takes {len(signature)} arguments, with its constants, but was given {len(values)}"
        raise Error(BAD_KERNEL_ARGUMENTS, message)
    named = zip(signature.items(), values, strict=True)
    return [each for (name, kind), value in named for each in _members(str(name), kind, value)]


def _members(name: str, kind: Any, value: Any) -> Iterator[Argument]:
    if isinstance(kind, tuple):
        suffixes = [f".{field}" for field in getattr(value, "_fields", ())] or [f"[{i}]" for i in range(len(kind))]
        for suffix, member_kind, member in zip(suffixes, kind, value, strict=True):
            yield from _members(name + suffix, member_kind, member)
    elif kind.startswith("tensordesc"):
        yield Argument(name, kind, value, span_of(name, value.base))
    elif kind.startswith("*"):
        is_address = value is None or isinstance(value, int)
        yield (
            Argument(name, "u64", value or 0, None) if is_address else Argument(name, kind, value, span_of(name, value))
        )
    elif kind != "constexpr":
        yield Argument(name, kind, value, None)


def parameters(arguments: Sequence[Argument], memory: Memory, layouts: Sequence[Mapping[str, Any]]) -> Iterator[bytes]:
    """`layouts` has one for each descriptor, or none if the target has no TMA."""
    remaining = iter(layouts)
    for name, kind, value, span in arguments:
        if span is None:
            yield scalar(kind, value)
        elif kind.startswith("*"):
            yield scalar("u64", memory.pointer(span))
        else:
            yield from _descriptor(name, value, memory.pointer(span), next(remaining, None))


def scalar(kind: str, value: Any) -> bytes:
    """Triton's launcher keeps the low bits of an integer, and the high bits of an f32 for a bf16."""
    if kind == "bf16":
        return scalar("fp32", value)[2:]
    if kind in _FLOAT_TYPES:
        with numpy.errstate(over="ignore"):
            return numpy.array(float(value), _FLOAT_TYPES[kind]).tobytes()
    if kind[0] not in "iu" or not kind[1:].isdigit():
        raise Error(NOT_EMULATED, f"the emulator cannot pass an argument of Triton's type {kind}")
    size = max(int(kind[1:]) // 8, 1)
    return (int(value) % (1 << 8 * size)).to_bytes(size, "little")


def _descriptor(name: str, descriptor: Any, pointer: int, layout: Mapping[str, Any] | None) -> Iterator[bytes]:
    if layout is None:  # Triton has rewritten the kernel to use pointers. Each flag came with a release of its own.
        yield scalar("u64", pointer)
        yield from (scalar("i64", each) for each in [*descriptor.shape, *descriptor.strides])
        if hasattr(descriptor, "padding"):
            yield scalar("i1", descriptor.padding == "nan")
        if hasattr(descriptor, "round_f32_to_tf32"):
            yield scalar("i1", descriptor.round_f32_to_tf32)
    else:
        yield _tensor_map(name, descriptor, pointer, layout)
    yield from (scalar("i32", length) for length in descriptor.shape)
    yield from (scalar("i64", stride) for stride in descriptor.strides)


def _tensor_map(name: str, descriptor: Any, pointer: int, layout: Mapping[str, Any]) -> bytes:
    """The map has the descriptor's shape, which may claim more than its base tensor has. That is then a fault."""
    if layout["fp4_padded"] or layout.get("is_im2col"):
        what = "padded fp4" if layout["fp4_padded"] else "im2col"
        raise Error(NOT_EMULATED, f"'{name}': the emulator lacks tensor maps for {what}; run this kernel on a GPU")
    size = layout["elem_size"]
    first = bytes_at(pointer, pointer + size).view(f"u{size}")
    array = numpy.lib.stride_tricks.as_strided(first, descriptor.shape, [size * each for each in descriptor.strides])
    rounds = getattr(descriptor, "round_f32_to_tf32", False)
    made = TensorMap(
        array,
        layout["block_size"],
        swizzle=_SWIZZLE_BYTES[layout["swizzle"]],
        fill=getattr(descriptor, "padding", "zero"),
        dtype="tf32" if rounds else _TENSOR_MAP_TYPES[layout["elem_type"]],
    )
    return bytes(made)
