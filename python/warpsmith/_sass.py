"""The assembler, disassembler, checker and emulator. A `cubin` may also be a fatbin, or a host object with one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy

from . import _core, _defaults
from ._error import BAD_KERNEL_ARGUMENTS, BAD_TENSOR_MAP, LAUNCH_REFUSED, Error


class UncheckedWarning(UserWarning):
    """The checker could neither prove nor fault a place in a listing."""


@dataclass(frozen=True)
class Finding:
    """A fault in a kernel or, with the kind "unchecked", a place that could not be proven."""

    kernel: str
    target: str
    kind: str
    offset: int
    """In bytes, of the instruction that goes wrong."""
    cause: int | None
    """The offset of the earlier instruction in a hazard."""
    message: str
    fix: str


@dataclass(frozen=True)
class Statistics:
    """What a launch did. `issue_cycles` is the sum of the instructions' stall counts."""

    blocks: int
    warp_instructions: int
    issue_cycles: int


class TensorMap:
    """Describes an array, and the box of it that one tensor copy (TMA) moves, as `cuTensorMapEncodeTiled` does.

    `box` and `element_strides` are in the order of the array's axes. `swizzle` is 0, 32, 64 or 128 bytes, and `fill`,
    for what a load finds outside the array, is "zero" or "nan". `dtype` replaces the array's own, as "bf16" or "tf32"
    may. `launch` takes a map as an argument, and `bytes(map)` gives its 128 bytes, which are only for the emulator.
    """

    __module__ = "warpsmith"

    def __init__(
        self,
        array: object,
        box: Sequence[int],
        *,
        swizzle: int = 0,
        fill: str = "zero",
        element_strides: Sequence[int] | None = None,
        dtype: str | None = None,
    ) -> None:
        swizzles = [0, 32, 64, 128]
        steps = [1] * len(box) if element_strides is None else element_strides
        if swizzle not in swizzles or fill not in ("zero", "nan"):
            message = f"the swizzle is {swizzle!r} and the fill {fill!r}; use one of {swizzles}, and 'zero' or 'nan'"
            raise Error(BAD_TENSOR_MAP, message)
        if not all(0 <= length < 2**32 for length in [*box, *steps]):
            raise Error(
                BAD_TENSOR_MAP, f"the box is {box} and the element strides {steps}; all must be small and positive"
            )
        self.array = array
        self._bytes = _core.tensor_map(_buffer(array), dtype, box, steps, swizzles.index(swizzle), fill == "nan")

    def __bytes__(self) -> bytes:
        return self._bytes


def assemble(text: str, *, check: bool = True, source_name: str = "<listing>") -> bytes:
    """Turns SASS text into a cubin. With `check`, a hazard is an Error."""
    cubin, unchecked = _core.assemble(text, source_name, check)
    for line in unchecked:
        warnings.warn(line, UncheckedWarning, stacklevel=2)
    return cubin


def disassemble(cubin: bytes, *, kernel: str | None = None, target: str | None = None) -> str:
    """SASS text that `assemble` takes. `kernel` is a mangled or plain name."""
    return _core.disassemble(cubin, kernel, target)


def check(cubin: bytes, *, kernel: str | None = None, target: str | None = None) -> list[Finding]:
    """Proves stalls, scoreboards and resources right along every path. The kernels are clean if the list is empty."""
    return [Finding(*fields) for fields in _core.check(cubin, kernel, target)]


def launch(
    cubin: bytes,
    kernel: str,
    arguments: Sequence[object],
    *,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    cluster: int | Sequence[int] | None = None,
    shared: int = 0,
    memory: Sequence[object] = (),
    target: str | None = None,
    checks: bool = True,
    threads: int | None = None,
    budget: int | None = None,
) -> Statistics:
    """Runs a kernel on the emulator, which raises Error at the first thing that a GPU would get wrong.

    Each argument is a contiguous array, which the kernel uses in place, a NumPy scalar, a `TensorMap`, or the bytes
    of a struct. `memory` has the arrays that the kernel reaches in other ways, as through a pointer in a struct.
    `cluster` is by default what the kernel requires, and `shared` is in bytes. Without `checks`, only bounds, alignment
    and deadlock are watched. A block that issues more than `budget` warp instructions is taken for an endless loop.
    """
    values = [_kernel_argument(number, argument) for number, argument in enumerate(arguments, 1)]
    _, target, threads = _defaults.Defaults(None, target, threads).inside(_defaults.current())
    shape = _three("grid", grid), _three("block", block)
    blocks = None if cluster is None else _three("cluster", cluster)
    others = [(*_buffer(array), f"memory[{index}]") for index, array in enumerate(memory)]
    others += [
        (*_buffer(argument.array), f"the array of argument {number}")
        for number, argument in enumerate(arguments, 1)
        if isinstance(argument, TensorMap)
    ]
    counts = _core.launch(cubin, kernel, target, values, *shape, shared, checks, threads or 0, budget, blocks, others)
    return Statistics(*counts)


def _kernel_argument(number: int, argument: object) -> bytes | tuple[object, bool]:
    if isinstance(argument, numpy.generic):
        return argument.tobytes()
    if isinstance(argument, bytes | TensorMap):
        return bytes(argument)
    if isinstance(argument, int | float):
        message = f"argument {number}: a cubin does not say its parameters' types; write one like numpy.int32(5)"
        raise Error(BAD_KERNEL_ARGUMENTS, message)
    return _buffer(argument)


def _buffer(array: object) -> tuple[object, bool]:
    return array, not isinstance(array, numpy.ndarray) or array.flags.writeable


def _three(name: str, given: int | Sequence[int]) -> list[int]:
    lengths = list(given) if isinstance(given, Sequence) else [given]
    if not 1 <= len(lengths) <= 3 or not all(0 <= length < 2**32 for length in lengths):
        raise Error(LAUNCH_REFUSED, f"the {name} is {given}, but it must be one to three numbers below 2^32")
    return [*lengths, 1, 1][:3]
