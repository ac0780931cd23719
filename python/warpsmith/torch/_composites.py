"""Puts the table's replacements above autograd, where a dispatch mode cannot reach.

PyTorch's registry is one for the process. So a replacement asks whether its own thread wants it, and the registrations
last only while some thread does.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import torch

from . import _table
from ._dispatch import Dispatcher
from ._types import Operator

_lock = threading.Lock()
_libraries: list[Any] = []  # One for each use, all the same.
_thread = threading.local()


def _run(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    if getattr(_thread, "is_tracing", False) or Dispatcher.current() is not None:
        return _table.take_apart(operator, args, kwargs)
    return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def _register() -> Any:
    library = torch.library.Library("aten", "IMPL")
    for operator in _table.replacements:
        for key in ("AutogradCPU", "AutogradCUDA"):
            library.impl(operator, functools.partial(_run, operator), key)
    return library


def _forget_routes() -> None:
    """PyTorch's Python dispatcher, which traces, remembers which kernel it chose."""
    for operator in _table.replacements:
        operator._dispatch_cache.clear()


@contextlib.contextmanager
def replaced(*, is_tracing: bool = False) -> Iterator[None]:
    with _lock:
        _libraries.append(_libraries[0] if _libraries else _register())
        _forget_routes()
    was_tracing, _thread.is_tracing = getattr(_thread, "is_tracing", False), is_tracing
    try:
        yield
    finally:
        _thread.is_tracing = was_tracing
        with _lock:
            library = _libraries.pop()
            if not _libraries:
                library._destroy()
                _forget_routes()
