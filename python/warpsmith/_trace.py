"""The trace of one thread of a launch."""

import collections
import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from . import _core
from ._error import NO_SUCH_THREAD, Error

Outcome = Literal["executed", "skipped", "faulted"]
_OUTCOMES: tuple[Outcome, ...] = ("executed", "skipped", "faulted")

_Values = tuple[dict[str, int], list[tuple[str, int, bytes]]]


class Access(NamedTuple):
    name: str
    """That of an array; or "shared", "local", or a constant bank such as "c[0x0]"."""
    offset: int
    data: bytes


@dataclass(frozen=True)
class Step:
    """One instruction, as one thread saw it. `reads` and `writes` have the bits of registers and predicates by name."""

    address: int
    instruction: str
    source: str
    outcome: Outcome
    reads: dict[str, int]
    loads: list[Access]
    writes: dict[str, int]
    stores: list[Access]
    text: str


class Trace:
    """Given to a launch as `trace`, it gathers the `steps` of one thread, and keeps them if the kernel faults.

    `block` and `thread` are each X or (X, Y, Z). It keeps the last `limit` steps. Printing it gives their text.
    """

    __module__ = "warpsmith"

    def __init__(
        self, block: int | Sequence[int] = 0, thread: int | Sequence[int] = 0, *, limit: int = 100_000
    ) -> None:
        self.block = _coordinates("block", block)
        self.thread = _coordinates("thread", thread)
        self._steps: collections.deque[Step] = collections.deque(maxlen=limit)

    @property
    def steps(self) -> list[Step]:
        return list(self._steps)

    def __str__(self) -> str:
        return "".join(step.text for step in self._steps)

    def _add(
        self, address: int, text: str, source: str, outcome: int, read: _Values, wrote: _Values, line: str
    ) -> None:
        loads, stores = ([Access(*each) for each in values[1]] for values in (read, wrote))
        self._steps.append(Step(address, text, source, _OUTCOMES[outcome], read[0], loads, wrote[0], stores, line))


class _Printed(Trace):
    def _add(
        self, address: int, text: str, source: str, outcome: int, read: _Values, wrote: _Values, line: str
    ) -> None:
        sys.stderr.write(line)


def as_trace(given: Trace | str | None) -> Trace | None:
    """The command line's "BLOCK:THREAD" prints each step at once, as it does there."""
    if given is None or isinstance(given, Trace):
        return given
    if not isinstance(given, str):
        raise Error(NO_SUCH_THREAD, f"the trace is {given!r}; give a warpsmith.Trace, or text such as '1,2:36'")
    return _Printed(*_core.parse_thread(given))


def _coordinates(name: str, given: int | Sequence[int]) -> tuple[int, ...]:
    axes = [*map(operator.index, given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(axes) <= 3 or not all(0 <= axis < 2**32 for axis in axes):
        raise Error(NO_SUCH_THREAD, f"the {name} to trace is {given}, but it must be one to three numbers below 2^32")
    return (*axes, 0, 0)[:3]
