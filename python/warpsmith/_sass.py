"""The assembler, disassembler, checker and emulator. A `cubin` may also be a fatbin, or a host object with one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy

from . import _core
from ._error import BAD_KERNEL_ARGUMENTS, LAUNCH_REFUSED, Error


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
    shared: int = 0,
    target: str | None = None,
    checks: bool = True,
    threads: int = 0,
    budget: int | None = None,
) -> Statistics:
    """Runs a kernel on the emulator, which raises Error at the first thing that a GPU would get wrong.

    Each argument is a contiguous array, which the kernel uses in place, a NumPy scalar, or the bytes of a struct.
    `shared` is in bytes. Without `checks`, only bounds, alignment and deadlock are watched. A block that issues more
    than `budget` warp instructions is taken for an endless loop.
    """
    values = [_kernel_argument(number, argument) for number, argument in enumerate(arguments, 1)]
    shape = _three("grid", grid), _three("block", block)
    return Statistics(*_core.launch(cubin, kernel, target, values, *shape, shared, checks, threads, budget))


def _kernel_argument(number: int, argument: object) -> bytes | tuple[object, bool]:
    if isinstance(argument, numpy.generic):
        return argument.tobytes()
    if isinstance(argument, bytes):
        return argument
    if isinstance(argument, int | float):
        message = f"argument {number}: a cubin does not say its parameters' types; write one like numpy.int32(5)"
        raise Error(BAD_KERNEL_ARGUMENTS, message)
    return argument, not isinstance(argument, numpy.ndarray) or argument.flags.writeable


def _three(name: str, given: int | Sequence[int]) -> list[int]:
    lengths = list(given) if isinstance(given, Sequence) else [given]
    if not 1 <= len(lengths) <= 3 or not all(0 <= length < 2**32 for length in lengths):
        raise Error(LAUNCH_REFUSED, f"the {name} is {given}, but it must be one to three numbers below 2^32")
    return [*lengths, 1, 1][:3]
