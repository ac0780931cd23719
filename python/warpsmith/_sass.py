"""The assembler, disassembler and checker, and the values of a launch. A `cubin` may be a fatbin or a host object."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy

from . import _core
from ._error import BAD_TENSOR_MAP, Error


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
    file: str | None = None
    """With `line`, where the instruction came from, if the cubin says."""
    line: int | None = None


@dataclass(frozen=True)
class Profile:
    """The counts of a launch. `profile["bank_conflicts"]` gives one, by the keys of the command line's JSON."""

    counts: dict[str, Any]
    summary: str
    listing: str
    """Each instruction with its counts."""
    cubin: bytes = field(repr=False)

    def draw(self, *, by_line: bool = False) -> str:
        """The picture that `draw_control_flow` gives, with the hot blocks coloured."""
        executed = [instruction["executed"] for instruction in self["code"]]
        return _core.draw_control_flow(self.cubin, self["kernel"], self["target"], by_line, executed)

    def __getitem__(self, key: str) -> Any:
        return self.counts[key]

    def __str__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Statistics:
    """What a launch did. `issue_cycles` is the sum of the instructions' stall counts."""

    blocks: int
    warp_instructions: int
    issue_cycles: int
    profile: Profile | None = field(default=None, repr=False, compare=False)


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
        buffer = array, is_writable(array)
        self._bytes = _core.tensor_map(buffer, dtype, box, steps, swizzles.index(swizzle), fill == "nan")

    def __bytes__(self) -> bytes:
        return self._bytes


def assemble(text: str, *, check: bool = True, source_name: str = "<listing>") -> bytes:
    """Turns SASS text into a cubin, filling in the control codes left out. With `check`, a hazard is an Error."""
    cubin, unchecked = _core.assemble(text, source_name, check)
    for line in unchecked:
        warnings.warn(line, UncheckedWarning, stacklevel=2)
    return cubin


def disassemble(cubin: bytes, *, kernel: str | None = None, target: str | None = None) -> str:
    """SASS text that `assemble` takes. `kernel` is a name, or any part of one that fits no other."""
    return _core.disassemble(cubin, kernel, target)


def draw_control_flow(
    cubin: bytes, *, kernel: str | None = None, target: str | None = None, by_line: bool = False
) -> str:
    """A kernel's blocks, jumps and live registers, as SVG. With `by_line`, blocks show only their source lines."""
    return _core.draw_control_flow(cubin, kernel, target, by_line, [])


def check(cubin: bytes, *, kernel: str | None = None, target: str | None = None) -> list[Finding]:
    """Proves stalls, scoreboards and resources right along every path. The kernels are clean if the list is empty."""
    return [Finding(*fields) for fields in _core.check(cubin, kernel, target)]


def is_writable(array: object) -> bool:
    return not isinstance(array, numpy.ndarray) or array.flags.writeable
