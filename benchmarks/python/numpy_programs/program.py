"""What the benchmark knows of one program. A module of the package is a family of them."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any  # An ndarray, or what a contender puts in its place.
Random = np.random.Generator

FAMILIES = ("grids", "finance", "particles", "learning", "images", "tables")

# The families import neither numba nor JAX, so that each contender's process has only its own. peers.py replaces this
# with numba's when it compiles a function.
prange = range


@dataclass(frozen=True)
class Program:
    numpy: Callable[..., Any]
    loops: Callable[..., Any]  # For numba.
    arguments: Callable[[Random, int], tuple[Any, ...]]  # At a size.
    size: int  # For timing.
    small_size: int = 16  # For the time to a first result.
    jax: Callable[..., Any] | None = None  # It takes the module `jax` first. Without it, `numpy` runs on `jax.numpy`.

    @property
    def name(self) -> str:
        return self.numpy.__name__


def all_programs() -> list[Program]:
    return [each for family in FAMILIES for each in importlib.import_module(f"{__package__}.{family}").PROGRAMS]
