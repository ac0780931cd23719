"""Runs a function through each way into Warpsmith."""

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import warpsmith
from warpsmith.torch import reproducible


def copies(values):
    return tree_map_only(torch.Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), values)


def with_gradients(function, *inputs):
    """The results, and then the gradients of a fixed mixture of them for the inputs that require one."""
    inputs = copies(inputs)
    results = tree_leaves(function(*inputs))
    wanted = [x for x in tree_leaves(inputs) if isinstance(x, torch.Tensor) and x.requires_grad]
    live = [y for y in results if isinstance(y, torch.Tensor) and y.requires_grad]
    weights = [(torch.arange(y.numel()) % 7 - 2).reshape(y.shape).to(y.dtype) for y in live]
    return results + list(torch.autograd.grad(live, wanted, weights, allow_unused=True) if live and wanted else ())


def bits(values):
    """Equal only if the types, shapes and bytes are."""

    def of(x):
        return x.dtype, x.shape, x.detach().contiguous().flatten().clone().view(torch.uint8).numpy().tobytes()

    return [of(x) if isinstance(x, torch.Tensor) else x for x in tree_leaves(values)]


def check(function, *inputs, compiled=True, emulated=True, dynamic=False, **tolerance):
    """The function has eager's results and gradients within rounding, and the same bits by every way in."""
    expected = with_gradients(function, *inputs)
    with reproducible(seed=0):
        found = with_gradients(function, *inputs)
    torch.testing.assert_close(found, expected, equal_nan=True, **tolerance)
    if emulated:
        with warpsmith.use(device="emulator"), reproducible(seed=0):
            assert bits(with_gradients(function, *inputs)) == bits(found), "the emulator differs"
    if compiled:
        torch.compiler.reset()
        function = torch.compile(function, backend="warpsmith", fullgraph=True, dynamic=dynamic)
        assert bits(with_gradients(function, *inputs)) == bits(found), "the compiled function differs"
