"""The rows behind `torch.nn.functional`, forward and backward."""

from . import (
    activations,
    attention,
    convolutions,
    ctc,
    embeddings,
    grid_sampling,
    losses,
    norms,
    padding,
    pairs,
    pools,
    recurrent,
    resampling,
)

__all__ = [
    "activations",
    "attention",
    "convolutions",
    "ctc",
    "embeddings",
    "grid_sampling",
    "losses",
    "norms",
    "padding",
    "pairs",
    "pools",
    "recurrent",
    "resampling",
]
