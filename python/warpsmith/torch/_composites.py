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
from ._shared import SharedContext
from ._types import Operator

_Key = torch._C.DispatchKey
_thread = threading.local()


def _run(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    if getattr(_thread, "is_tracing", False) or Dispatcher.current() is not None:
        return _table.take_apart(operator, args, kwargs)
    return operator._op_dk(_Key.CompositeImplicitAutograd, *args, **kwargs)


@functools.cache
def _decomposed_before_autograd() -> list[Operator]:
    """A tracer would take these rows apart and differentiate the parts, where eager code has a backward operator."""
    return [
        operator
        for operator in (*_table.lowerings, *_table.rewrites)
        if isinstance(operator, torch._ops.OpOverload)
        and _Key.Autograd in operator.py_kernels
        and _Key.CompositeImplicitAutograd not in operator.py_kernels
    ]


def _forget_routes() -> None:
    """PyTorch's Python dispatcher, which traces, remembers which kernel it chose."""
    for operator in (*_table.replacements, *_decomposed_before_autograd()):
        operator._dispatch_cache.clear()


def _register() -> contextlib.ExitStack:
    """Closing the result undoes it all."""
    undo = contextlib.ExitStack()
    undo.callback(_forget_routes)
    library = torch.library.Library("aten", "IMPL")
    undo.callback(library._destroy)
    for key in (_Key.AutogradCPU, _Key.AutogradCUDA):
        for operator in _table.replacements:
            library.impl(operator, functools.partial(_run, operator), key.name)
        for operator in _decomposed_before_autograd():
            operator.py_kernels[key] = _Key.Autograd  # In place of a function, a key names the kernel in C++.
            undo.callback(operator.py_kernels.pop, key)
    # nn.TransformerEncoder's fast path would make nested tensors.
    undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
    torch.backends.mha.set_fastpath_enabled(False)
    _forget_routes()
    return undo


_registered = SharedContext(_register)


@contextlib.contextmanager
def replaced(*, is_tracing: bool = False) -> Iterator[None]:
    was_tracing, _thread.is_tracing = getattr(_thread, "is_tracing", False), is_tracing
    try:
        with _registered:
            yield
    finally:
        _thread.is_tracing = was_tracing
