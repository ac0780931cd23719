"""Warns, once, when Dynamo leaves part of a compiled function to PyTorch outside `reproducible`."""

import contextlib
import contextvars
import functools
import logging
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch._dynamo.resume_execution import TORCH_DYNAMO_RESUME_IN_PREFIX
from torch._dynamo.utils import graph_break_reasons

_is_reported = contextvars.ContextVar("warpsmith_reports_breaks", default=True)


class GraphBreakWarning(UserWarning):
    """Some of a compiled function's work runs on PyTorch's own arithmetic."""

    __module__ = "warpsmith.torch"


@functools.cache
def warn_once() -> None:
    message = (
        "a graph break, or Dynamo's limit on recompiling, leaves some of this model's work to PyTorch, whose bits "
        "differ between machines; run it inside warpsmith.torch.reproducible(), or find the cause with "
        "torch.compile(fullgraph=True)"
    )
    warnings.warn(message, GraphBreakWarning, stacklevel=1)


@contextlib.contextmanager
def unreported() -> Iterator[None]:
    """For `reproducible`, where the work at a break is ours too. Dynamo hides dispatch modes while it compiles."""
    token = _is_reported.set(False)
    try:
        yield
    finally:
        _is_reported.reset(token)


def is_ours(compiler: Any) -> bool:
    """Whether one of Dynamo's wrappers holds our back end."""
    innermost = torch._dynamo.eval_frame.innermost_backend(compiler)
    module = getattr(getattr(innermost, "compiler_fn", innermost), "__module__", None)
    return module == f"{__package__}._backend"


def _wants_report() -> bool:
    """Dynamo tells a callback nothing of the back end, but it is among the arguments of the compilation in hand."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "_compile" and "one_graph" in (arguments := frame.f_locals):
            return _is_reported.get() and is_ours(arguments["compiler_fn"]) and not arguments["one_graph"]
    return False


class _Watcher:
    """Dynamo calls no back end for a function that has no operator before its break, or that it gives up whole, as
    for a break in a loop. It does call this, at the end of each compilation."""

    def __init__(self) -> None:
        self._breaks_before = 0

    def install(self) -> None:
        """`torch.compiler.reset()` drops the callback, so each graph puts it back."""
        if self not in torch._dynamo.callback_handler.end_callbacks:
            self._breaks_before = len(graph_break_reasons)
            torch._dynamo.callback_handler.register_end_callback(self)

    def __call__(self, _: object) -> None:
        has_broken, self._breaks_before = len(graph_break_reasons) > self._breaks_before, len(graph_break_reasons)
        if (has_broken or isinstance(sys.exc_info()[1], torch._dynamo.exc.Unsupported)) and _wants_report():
            warn_once()


def _note_recompile_limit(record: logging.LogRecord) -> bool:
    """Past its limit Dynamo leaves a function to PyTorch, and says so only in its log."""
    if str(record.msg).startswith("torch._dynamo hit config") and _wants_report():
        warn_once()
    return True


def note(module: Any) -> None:
    """For each graph that the back end is given."""
    _watcher.install()
    ends_in_break = getattr(getattr(module, "compile_subgraph_reason", None), "graph_break", False)
    codes = torch._guards.TracingContext.get_traced_code()
    follows_break = codes and codes[0].co_name.startswith(TORCH_DYNAMO_RESUME_IN_PREFIX)
    if (ends_in_break or follows_break) and _wants_report():
        warn_once()


_watcher = _Watcher()
_watcher.install()
logging.getLogger("torch._dynamo.convert_frame").addFilter(_note_recompile_limit)
