"""`reproducible`, inside which all of PyTorch's arithmetic is ours."""

import contextlib
from collections.abc import Iterator

import torch

from . import _composites
from ._backend import backend
from ._dispatch import Dispatcher, Fallback
from ._shared import SharedContext

# Any other compiler would bring its own arithmetic.
_our_compiler_only = SharedContext(lambda: torch.compiler.set_stance(force_backend=backend))


@contextlib.contextmanager
def reproducible(seed: int | None = None, *, fallback: Fallback = False) -> Iterator[None]:
    """Runs every operator of this thread on Warpsmith's kernels, so the results have the same bits on every machine.

    Random numbers follow PyTorch's CPU generator, on any device. A `seed` seeds it for the block, and its earlier state
    comes back afterwards. `fallback` names operators, such as "aten.linalg_svd", that may use PyTorch's own arithmetic
    where we have no kernel, or is True for all of them.
    """
    with contextlib.ExitStack() as stack:
        if seed is not None:
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
        stack.enter_context(_composites.replaced())
        # With the cache, a weight that is used twice has its gradients added in 16 bits, unless it is compiled.
        stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
        torch.set_autocast_cache_enabled(False)
        stack.enter_context(_our_compiler_only)
        stack.enter_context(Dispatcher.active(fallback))
        yield
