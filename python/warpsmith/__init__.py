"""Compiles tensor arithmetic to NVIDIA machine code, and runs it on a GPU, an emulator or the CPU with the same bits.

program = warpsmith.Program("y = relu2(x)")
y = program.run({"x": x})["y"]
"""

import contextlib
import copyreg
import importlib
from typing import Any

from . import _core, expr
from ._core import Constant, Graph, Program, describe_device, synchronize
from ._defaults import use
from ._error import Error, IdError, ShapeError, UnreadInputWarning
from ._exchange import GpuArray
from ._image import Image, Kernel, Parameter
from ._launch import launch
from ._model import Generation, Model, generate
from ._sass import (
    Finding,
    Profile,
    Statistics,
    TensorMap,
    UncheckedWarning,
    assemble,
    check,
    disassemble,
    draw_control_flow,
)
from ._trace import Trace

# With a NumPy that is too old for these, the rest still works, and `__getattr__` gives the reason.
with contextlib.suppress(ImportError):
    from ._lazy.evaluate import evaluate as evaluate
    from ._lazy.fuse import fuse as fuse

__version__ = _core.version

__all__ = [
    "Constant",
    "Error",
    "Finding",
    "Generation",
    "GpuArray",
    "Graph",
    "IdError",
    "Image",
    "Kernel",
    "Model",
    "Parameter",
    "Profile",
    "Program",
    "ShapeError",
    "Statistics",
    "TensorMap",
    "Trace",
    "UncheckedWarning",
    "UnreadInputWarning",
    "assemble",
    "check",
    "constant",
    "describe_device",
    "disassemble",
    "draw_control_flow",
    "expr",
    "generate",
    "launch",
    "synchronize",
    "use",
]

# Pools and clusters are handed a program's methods, and nanobind's bound methods do not pickle as Python's do.
_BoundMethod: type[Any] = type(Program("y = x").explain)
copyreg.pickle(_BoundMethod, lambda method: (getattr, (method.__self__, method.__name__)))


def __getattr__(name: str) -> Any:
    """Each of these waits until it is wanted. PyTorch takes seconds to import."""
    if name in ("array", "torch", "triton"):
        return importlib.import_module(f".{name}", __name__)
    if name in ("evaluate", "fuse"):
        return getattr(importlib.import_module(f"._lazy.{name}", __name__), name)
    raise AttributeError(f"module 'warpsmith' has no attribute {name!r}")


def constant(array: object) -> Constant:
    """Promises that an array will not change, so that a device may pack it or keep a copy between runs.

    From its first run until the constant is dropped, a NumPy array is read-only. A PyTorch tensor that is changed all
    the same is prepared again.
    """
    return Constant(array)
