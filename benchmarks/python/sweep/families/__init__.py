"""Each module's OPERATIONS gives the weight of each function that draws a case."""

from collections.abc import Callable, Mapping

from ..case import Case
from ..draw import Draw
from . import indices, layers, ordering, pointwise, products, reductions

FAMILIES: dict[str, Mapping[Callable[[Draw], Case], float]] = {
    "pointwise": pointwise.OPERATIONS,
    "reductions": reductions.OPERATIONS,
    "ordering": ordering.OPERATIONS,
    "indices": indices.OPERATIONS,
    "products": products.OPERATIONS,
    "layers": layers.OPERATIONS,
}
WEIGHTS = {"pointwise": 38, "reductions": 20, "ordering": 8, "indices": 10, "products": 12, "layers": 12}
