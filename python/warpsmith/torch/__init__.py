"""PyTorch on Warpsmith's kernels, with the same bits on every machine.

model = torch.compile(model, backend="warpsmith")

with warpsmith.torch.reproducible(seed=0):
    train(model)
"""

from . import _version  # noqa: F401

# isort: split
from . import _operators  # noqa: F401  It fills the table.
from ._backend import backend
from ._distributed import fixed_order_hook
from ._graph_breaks import GraphBreakWarning
from ._reproducible import reproducible

__all__ = ["GraphBreakWarning", "backend", "fixed_order_hook", "reproducible"]
