"""`use`, which chooses where work runs when a call does not say. bindings/defaults.cpp reads what it sets."""

import contextlib
import ctypes
import operator
import sys
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _core
from ._error import UNKNOWN_DEVICE, Error

_KEY = "warpsmith_defaults"
_MOST_THREADS = 2**31 - 1


class Defaults(NamedTuple):
    device: str | None = None
    target: str | None = None
    threads: int | None = None

    def inside(self, outer: "Defaults") -> "Defaults":
        return outer._replace(**{name: value for name, value in self._asdict().items() if value is not None})


def current() -> Defaults:
    return _core.innermost_block() or Defaults()


def use(
    *, device: str | None = None, target: str | None = None, threads: int | None = None
) -> contextlib.AbstractContextManager[None]:
    """Sets defaults for this thread or task. What is left out stays as an enclosing block set it."""
    given = Defaults(device, target, None if threads is None else min(operator.index(threads), _MOST_THREADS))
    if given.threads is not None and given.threads < 0:
        raise Error(UNKNOWN_DEVICE, f"{threads} threads were asked for; give 1 or more, or 0 for every core")
    if device is not None or target is not None:
        _check_device(given.inside(current()))
    return _block(given)


def _check_device(defaults: Defaults) -> None:
    """A target alone may be meant for any device, and only one that the emulator lacks needs a GPU to be opened."""
    if defaults.device is None:
        with contextlib.suppress(Error):
            _core.describe_device("cpu", defaults.target)
            return
    _core.describe_device(defaults.device, defaults.target)


@contextlib.contextmanager
def _block(given: Defaults) -> Iterator[None]:
    defaults = given.inside(current())
    token = _core.block.set(defaults)
    _core.open_blocks.append(None)
    try:
        with _lent_to_autograd(defaults):
            yield
    finally:
        _core.open_blocks.pop()
        _core.block.reset(token)


def _thread_state() -> Any:
    """Autograd's threads have no context of Python's, but they take on PyTorch's state of the thread that called."""
    state = sys.modules.get("torch._C")
    return state if hasattr(state, "_stash_obj_in_tls") else None


@contextlib.contextmanager
def _lent_to_autograd(defaults: Defaults) -> Iterator[None]:
    if (state := _thread_state()) is None:
        yield
        return
    # Tasks share their thread's state, and need not leave their blocks in order.
    loan = (threading.get_ident(), defaults)
    _stash(state, [*_loans(state), loan])
    try:
        yield
    finally:
        rest = [each for each in _loans(state) if each is not loan]
        # An object that is left there can stall the end of its thread. PyTorch 2.11 cannot take one away.
        if rest or not hasattr(state, "_remove_obj_from_tls"):
            _stash(state, rest)
        else:
            state._remove_obj_from_tls(_KEY)


def _stash(state: Any, loans: list[tuple[int, Defaults]]) -> None:
    """PyTorch 2.11 takes no reference to the object, and yet gives one up when it has done with it."""
    references = sys.getrefcount(loans)
    state._stash_obj_in_tls(_KEY, loans)
    if sys.getrefcount(loans) == references:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(loans))


def _loans(state: Any) -> list[tuple[int, Defaults]]:
    return state._get_obj_in_tls(_KEY) if state is not None and state._is_key_in_tls(_KEY) else []


def lent_by_autograd() -> Defaults | None:
    """For a caller whose own context is outside every block. A loan from its own thread is another task's."""
    loans = _loans(_thread_state())
    return loans[-1][1] if loans and loans[-1][0] != threading.get_ident() else None
