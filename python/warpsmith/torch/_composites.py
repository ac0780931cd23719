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

from .._core import Kernels
from . import _table
from ._dispatch import Dispatcher, hide_from_dynamo
from ._own import is_transformed
from ._shared import SharedContext
from ._types import PLAIN_TYPES, Args, Operator
from ._wholes import whole_kernels_of

_Key = torch._C.DispatchKey
_thread = threading.local()


def _run(operator: Operator, whole: Kernels | None, *args: Any, **kwargs: Any) -> Any:
    if not getattr(_thread, "is_tracing", False):
        if Dispatcher.current() is None:
            return operator._op_dk(_Key.CompositeImplicitAutograd, *args, **kwargs)
        if whole and _is_unwatched(args) and (result := whole.run(args, kwargs)) is not NotImplemented:
            return result
    return _table.take_apart(operator, args, kwargs)


hide_from_dynamo(_run)


def _is_unwatched(args: Args) -> bool:
    """Whether nothing but our mode would see a composite's parts: not autograd, autocast, a mode or a subclass."""
    if torch._C._len_torch_dispatch_stack() > 1 or torch._C._is_any_autocast_enabled() or is_transformed():
        return False
    records = torch.is_grad_enabled()
    for x in args:
        if isinstance(x, torch.Tensor) and (type(x) not in PLAIN_TYPES or (records and x.requires_grad)):
            return False
    return True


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
    # A key's own `name` is a search through all of them, which would take most of the time.
    for key, name in ((_Key.AutogradCPU, "AutogradCPU"), (_Key.AutogradCUDA, "AutogradCUDA")):
        for operator in _table.replacements:
            library.impl(operator, functools.partial(_run, operator, whole_kernels_of(operator)), name)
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
