"""The global memory of one launch.

The host's allocator puts arrays side by side, so an overrun of one could land in the next and go unseen. The kernel is
therefore given copies with wide margins. Arrays that overlap are copied as one, and so still share their memory. An
array stays where it is if the kernel may learn its address in another way, or if it is too large to copy.
"""

import ctypes
import mmap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from .._error import BAD_KERNEL_ARGUMENTS, Error
from .._libraries import require_memory
from ._arrays import Tensor

Bytes = NDArray[numpy.uint8]

# The margins are never touched, and so cost only addresses. Nor may be most of a larger array, as in a test of offsets
# that pass 2^31.
_MARGIN_BYTES = 64 << 20
_MOST_COPIED_BYTES = 64 << 20


@dataclass(frozen=True)
class Span:
    """The bytes from an array's lowest element to its highest, with any gaps between its rows."""

    name: str
    pointer: int
    """The address of the first element, which with a negative stride is not the lowest."""
    start: int
    end: int
    is_writable: bool
    may_hold_addresses: bool


def span_of(name: str, array: Any) -> Span:
    while not isinstance(array, numpy.ndarray) and hasattr(array, "base"):  # It is from `triton.reinterpret`.
        array = array.base
    if isinstance(array, numpy.ndarray):
        array = array.view(Tensor)
        strides, is_writable = array.strides, array.flags.writeable
    elif getattr(array, "is_cpu", False):
        require_memory(array)
        strides, is_writable = [stride * array.element_size() for stride in array.stride()], True
    else:
        found = f"a tensor on '{array.device}'" if hasattr(array, "device") else f"a {type(array).__name__}"
        raise Error(BAD_KERNEL_ARGUMENTS, f"'{name}' is {found}; give a NumPy array, or a PyTorch tensor on the CPU")
    start = end = array.data_ptr()
    if 0 not in array.shape:
        reaches = [(length - 1) * stride for length, stride in zip(array.shape, strides, strict=True)]
        start += sum(min(reach, 0) for reach in reaches)
        end += sum(max(reach, 0) for reach in reaches) + array.element_size()
    return Span(name, array.data_ptr(), start, end, is_writable, str(array.dtype).endswith("int64"))


class Memory:
    """`fixed` are the arrays that kernels reach through stored addresses, and `numbers` the 64-bit arguments."""

    def __init__(self, spans: Sequence[Span], fixed: Sequence[Span], numbers: Iterable[int]) -> None:
        self._spans = [*spans, *fixed]
        self._shifts = dict.fromkeys(self._spans, 0)
        self._mappings: list[Bytes] = []
        known = [numpy.array([number % 2**64 for number in numbers], numpy.uint64), *self._tables()]
        for group in _overlapping(self._spans):
            start, end = group[0].start, max(span.end for span in group)
            if start == 0 or end - start > _MOST_COPIED_BYTES or any(span in fixed for span in group):
                continue
            if not any(((words >= start) & (words < end)).any() for words in known):
                self._shifts |= dict.fromkeys(group, self._copy(start, end) - start)

    def pointer(self, span: Span) -> int:
        return span.pointer + self._shifts[span]

    def regions(self) -> dict[str, Bytes]:
        regions: dict[str, Bytes] = {}
        for span in self._spans:
            if span.start != 0:
                regions[f"memory[{span.name}]" if span.name in regions else span.name] = self._working(span)
        return regions

    def keep_results(self) -> None:
        for span in self._spans:
            if span.is_writable and self._shifts[span] != 0:
                original, working = bytes_at(span.start, span.end), self._working(span)
                if not numpy.array_equal(original, working):  # PyTorch does not say which tensors are read-only.
                    original[:] = working

    def originals_at_risk(self) -> list[Bytes]:
        """What the kernel can write directly."""
        return [self._working(span) for span in self._spans if span.is_writable and self._shifts[span] == 0]

    def _tables(self) -> list[NDArray[numpy.uint64]]:
        tables = [
            each for each in self._spans if each.may_hold_addresses and each.end - each.start <= _MOST_COPIED_BYTES
        ]
        return [bytes_at(each.start, each.end - (each.end - each.start) % 8).view(numpy.uint64) for each in tables]

    def _copy(self, start: int, end: int) -> int:
        """The copy is aligned as the original is, since Triton has specialised the kernel on that."""
        mapping = with_margins(end - start, start % mmap.PAGESIZE)
        mapping[:] = bytes_at(start, end)
        self._mappings.append(mapping)
        return address_of(mapping)

    def _working(self, span: Span) -> Bytes:
        working = bytes_at(span.start + self._shifts[span], span.end + self._shifts[span])
        working.flags.writeable = span.is_writable
        return working


def with_margins(size: int, offset_in_page: int = 0) -> Bytes:
    """New zeros, far from any other memory."""
    mapping = mmap.mmap(-1, size + 2 * _MARGIN_BYTES, flags=mmap.MAP_PRIVATE)
    return numpy.frombuffer(mapping, numpy.uint8, size, _MARGIN_BYTES + offset_in_page)


def bytes_at(start: int, end: int) -> Bytes:
    return numpy.frombuffer(memoryview((ctypes.c_char * (end - start)).from_address(start)), numpy.uint8)


def address_of(array: Bytes) -> int:
    return int(array.ctypes.data)


def _overlapping(spans: Sequence[Span]) -> list[list[Span]]:
    groups: list[list[Span]] = []
    end = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= end:
            groups.append([])
        groups[-1].append(span)
        end = max(end, span.end)
    return groups
