"""The rows of the table, by family."""

from . import elementwise, movement, products, reductions, views

__all__ = ["elementwise", "movement", "products", "reductions", "views"]
