"""The state of the `emulate` blocks that are open."""

import contextlib
import contextvars
import enum
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import _defaults, _launch
from .._error import NO_TRITON, Error
from .._sass import Statistics

DEFAULT_TARGET = "sm_90"

# Triton decides the rest of what `warpsmith.launch` takes.
_DECIDED = ("cubin", "kernel", "arguments", "grid", "block", "cluster", "shared", "cooperative")
OPTIONS = ("config", *(name for name in inspect.signature(_launch.launch).parameters if name not in _DECIDED))


@dataclass(frozen=True, kw_only=True)
class Launch(Statistics):
    """One launch of a Triton kernel: its statistics, and what was run."""

    name: str
    grid: tuple[int, int, int]
    cubin: bytes = field(repr=False)
    metadata: Any = field(repr=False)
    """Triton's own, with `num_warps`, `num_stages`, `shared` and so on."""


class Rehearsal(enum.Enum):
    """How far a launch goes while the autotuner tries a config. Neither way changes an argument."""

    LOAD = enum.auto()
    RUN = enum.auto()


@dataclass(eq=False)
class Session:
    options: Mapping[str, Any]
    outer: "Session | None"
    launches: list[Launch] = field(default_factory=list)
    choices: dict[object, dict[object, object]] = field(default_factory=dict)
    """For each autotuner and target, what stands for the autotuner's cache."""
    used: set[str] = field(default_factory=set)
    """Of the options that suit only some launches, those that one has taken."""

    @property
    def target(self) -> str:
        return self.options.get("target") or _defaults.current().target or DEFAULT_TARGET

    def note_use(self, option: str) -> None:
        for each in self.and_outer():
            each.used.add(option)

    def and_outer(self) -> Iterator["Session"]:
        yield self
        if self.outer is not None:
            yield from self.outer.and_outer()


rehearsal = contextvars.ContextVar[Rehearsal | None]("warpsmith_rehearsal", default=None)
_innermost = contextvars.ContextVar[Session | None]("warpsmith_session", default=None)
_open: list[Session] = []


def current() -> Session:
    """Triton has one driver for all threads, so a thread with no block of its own follows the latest."""
    for session in (_innermost.get(), *_open[-1:]):
        if session is not None:
            return session
    raise Error(NO_TRITON, "this kernel was loaded for the emulator; launch it inside warpsmith.triton.emulate()")


@contextlib.contextmanager
def opened(options: Mapping[str, Any]) -> Iterator[Session]:
    """What the options leave out stays as an enclosing block set it."""
    if unknown := [name for name in options if name not in OPTIONS]:
        raise TypeError(f"there is no option {unknown[0]!r}; the options are {', '.join(OPTIONS)}")
    outer = _innermost.get()
    session = Session({**(outer.options if outer else {}), **options}, outer)
    token = _innermost.set(session)
    _open.append(session)
    try:
        yield session
    finally:
        _open.remove(session)
        _innermost.reset(token)
