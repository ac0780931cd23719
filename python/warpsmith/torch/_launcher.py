"""Runs a program on PyTorch's tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _defaults
from .._core import Program
from ._seeds import draw_seeds
from ._types import Tensor


class Launcher:
    """Autograd is the caller's business: no gradient is asked about, and no version is raised."""

    def __init__(self, program: Program, inputs: list[str], seeds: list[str], outputs: list[str]) -> None:
        self._program = program
        self._inputs = inputs + seeds
        self._seed_count = len(seeds)
        self._outputs = outputs

    def __call__(self, inputs: Sequence[Any], outputs: Sequence[Tensor], generator: Any = None) -> None:
        values = [value.data if isinstance(value, torch.Tensor) else value for value in inputs]
        if self._seed_count:
            values += draw_seeds(self._seed_count, generator)
        device, target, threads = _defaults.current.get()
        self._program.run(
            dict(zip(self._inputs, values, strict=True)),
            out={name: tensor.data for name, tensor in zip(self._outputs, outputs, strict=True)},
            device=device if device not in (None, "auto") else outputs[0].device.type,
            target=target,
            threads=torch.get_num_threads() if threads is None else threads,
        )
