"""The rows of the table, by family."""

from . import distributions, elementwise, movement, optimisers, products, reductions, views

__all__ = ["distributions", "elementwise", "movement", "optimisers", "products", "reductions", "views"]
