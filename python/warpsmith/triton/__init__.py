"""Runs Triton kernels on the emulator, with no GPU and no driver. docs/guides/triton.md is the manual.

    warpsmith.triton.launch(add, (4,), x, y, out, 1000, BLOCK=256)

Triton is imported by the first call that needs it.
"""

import contextlib
import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy

from .._error import BAD_KERNEL_ARGUMENTS, NO_TRITON, Error
from ._arrays import tensor
from ._session import OPTIONS, Launch

__all__ = ["Launch", "descriptor", "emulate", "launch", "tensor"]

__tracebackhide__ = True  # pytest then shows the caller's line and the report.

_OLDEST_TRITON = (3, 4)

Grid = int | Sequence[int] | Callable[[Mapping[str, Any]], Sequence[int]]


def launch(kernel: Any, /, grid: Grid, *arguments: object, **keywords: object) -> Launch:
    """Does what `kernel[grid](*arguments, **keywords)` would on a GPU, to NumPy arrays or PyTorch's CPU tensors.

    It raises Error for a fault. The keywords may include the options of `emulate`, such as `target="sm_86"`, unless the
    kernel is still waiting for a parameter of that name.
    """
    if not isinstance(kernel, _triton().KernelInterface):
        raise Error(BAD_KERNEL_ARGUMENTS, f"{kernel!r} is not a Triton kernel; put @triton.jit above it")
    waiting = kernel.arg_names[len(arguments) :]
    options = {name: keywords.pop(name) for name in OPTIONS if name in keywords and name not in waiting}
    with emulate(**options) as launches:
        kernel[(grid,) if isinstance(grid, int | numpy.integer) else grid](*arguments, **keywords)
    return launches[-1]


def emulate(**options: Any) -> contextlib.AbstractContextManager[list[Launch]]:
    """Inside this block, every `kernel[grid](...)` runs on the emulator. It gives the list of those launches.

    `target` is by default that of `warpsmith.use`, or else "sm_90". An autotuned kernel runs with the first of its
    configs that fits the target; `config` is another of them, or "all" to check each. `memory` has arrays that kernels
    reach through stored addresses. The other options are those of `warpsmith.launch`, such as `skip` and `trace`.
    """
    _triton()
    from ._driver import emulating

    return emulating(options)


def descriptor(array: Any, block_shape: Sequence[int], *, padding: str = "zero") -> Any:
    """Triton's `TensorDescriptor.from_tensor`, which takes a NumPy array too."""
    _triton()
    from triton.tools.tensor_descriptor import TensorDescriptor

    if padding not in ("zero", "nan"):
        raise Error(BAD_KERNEL_ARGUMENTS, f"the padding is {padding!r}; use 'zero' or 'nan'")
    described = TensorDescriptor.from_tensor(tensor(array), list(block_shape))
    if padding != getattr(described, "padding", "zero"):
        if not hasattr(described, "padding"):
            raise Error(NO_TRITON, "this release of Triton pads only with zeros; install a newer one")
        described.padding = padding  # The constructor would ask the type what only PyTorch's can answer.
    return described


def _triton() -> ModuleType:
    advice = "run pip install --upgrade triton"
    try:
        triton = importlib.import_module("triton")
    except ImportError as error:
        raise Error(
            NO_TRITON, f"warpsmith.triton needs Triton, which cannot be imported ({error}); {advice}"
        ) from error
    version = getattr(triton, "__version__", "unknown")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_TRITON:
        oldest = ".".join(map(str, _OLDEST_TRITON))
        raise Error(NO_TRITON, f"Triton's version is {version}, but it must be {oldest} or later; {advice}")
    if triton.knobs.runtime.interpret:
        raise Error(NO_TRITON, "Triton's interpreter makes no machine code to emulate; unset TRITON_INTERPRET")
    return triton
