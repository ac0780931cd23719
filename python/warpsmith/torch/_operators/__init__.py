"""The rows of the table, by family."""

from . import (
    creation,
    distributions,
    elementwise,
    factorisations,
    histograms,
    indexing,
    layers,
    movement,
    optimisers,
    products,
    reductions,
    sorting,
    special,
    views,
)

__all__ = [
    "creation",
    "distributions",
    "elementwise",
    "factorisations",
    "histograms",
    "indexing",
    "layers",
    "movement",
    "optimisers",
    "products",
    "reductions",
    "sorting",
    "special",
    "views",
]
