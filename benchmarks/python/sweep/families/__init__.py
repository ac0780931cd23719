"""The kinds of operation, and how often each is drawn."""

from . import indices, layers, ordering, pointwise, products, reductions

FAMILIES = {
    "pointwise": pointwise.OPERATIONS,
    "reductions": reductions.OPERATIONS,
    "ordering": ordering.OPERATIONS,
    "indices": indices.OPERATIONS,
    "products": products.OPERATIONS,
    "layers": layers.OPERATIONS,
}
WEIGHTS = {"pointwise": 38, "reductions": 20, "ordering": 8, "indices": 10, "products": 12, "layers": 12}
