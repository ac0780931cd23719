"""Operators of our own, for work that ATen has under no one name on every device."""

from collections.abc import Callable
from typing import Any

import torch

from ._dispatch import Dispatcher
from ._types import Operator, Tensor

_library = torch.library.Library("warpsmith", "FRAGMENT")


def define(schema: str, meta: Callable[..., Any]) -> Operator:
    """`meta` gives empty results. The operator needs a lowering, and has no gradient but what its caller gives it."""
    name = _library.define(schema)
    operator = getattr(torch.ops.warpsmith, name).default

    def run(*args: Any, **kwargs: Any) -> Any:
        """A backward pass may run after the block that its forward pass was in."""
        with Dispatcher.active():
            return operator(*args, **kwargs)

    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(operator, meta, lib=_library)
    return operator


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode differentiation is at work. They know only ATen's operators."""
    return bool(torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0)
