"""`reproducible`, inside which all of PyTorch's arithmetic is ours."""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch._dynamo import eval_frame

from . import _composites
from ._backend import backend
from ._dispatch import Dispatcher, Fallback
from ._graph_breaks import is_ours, unreported
from ._shared import SharedContext


@contextlib.contextmanager
def _displacing_other_back_ends() -> Iterator[None]:
    """Any other would bring its own arithmetic.

    `torch.compiler.set_stance` can force a back end too, but for every thread, and it drops the settings of a function
    that is ours already.
    """
    original = eval_frame._callback_from_stance

    def choose(callback: Any) -> Any:
        if callable(callback) and not is_ours(callback) and Dispatcher.current() is not None:
            callback = eval_frame._create_wrapped_callback(eval_frame.get_compiler_fn(backend))
        return original(callback)

    eval_frame._callback_from_stance = choose
    try:
        yield
    finally:
        eval_frame._callback_from_stance = original


_our_compiler_only = SharedContext(_displacing_other_back_ends)


def _set_up(seed: int | None, fallback: Fallback) -> contextlib.ExitStack:
    """Closing the result undoes it all."""
    with contextlib.ExitStack() as stack:
        if seed is not None:
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(operator.index(seed))
        stack.enter_context(_composites.replaced())
        # With the cache, a weight that is used twice has its gradients added in 16 bits, unless it is compiled.
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        # After its first calls, TorchScript would change to gradients of its own, and on a GPU to kernels of its own.
        stack.callback(torch._C._set_graph_executor_optimize, torch._C._get_graph_executor_optimize())
        torch._C._set_graph_executor_optimize(False)
        stack.enter_context(_our_compiler_only)
        stack.enter_context(unreported())
        stack.enter_context(Dispatcher.active(fallback))
        return stack.pop_all()


# A compiled function may enter `reproducible`, and Dynamo would then trace the changes to its own settings.
_enter = torch.compiler.disable(_set_up)
_leave = torch.compiler.disable(contextlib.ExitStack.close)


@contextlib.contextmanager
def reproducible(seed: int | None = None, *, fallback: Fallback = False) -> Iterator[None]:
    """Runs every operator of this thread on Warpsmith's kernels, so the results have the same bits on every machine.

    Random numbers follow PyTorch's CPU generator, on any device. A `seed` seeds it for the block, and its earlier state
    comes back afterwards. `fallback` names operators, such as "aten._linalg_svd", that may use PyTorch's own arithmetic
    where we have no kernel, or is True for all of them.
    """
    stack = _enter(seed, fallback)
    try:
        yield
    finally:
        _leave(stack)
