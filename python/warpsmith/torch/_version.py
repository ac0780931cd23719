"""Refuses an old PyTorch on import, before another module meets something that it lacks."""

import torch

from .._error import OLD_TORCH, Error

if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 11):
    raise Error(OLD_TORCH, f"warpsmith.torch needs PyTorch 2.11 or later, not {torch.__version__}; upgrade it")
