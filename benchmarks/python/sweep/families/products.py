"""Matrix products, of every proportion."""

import math

from ..case import OUT, Case
from ..draw import Draw, Family, Shape

TYPES = {"f32": 7, "f64": 3, "bf16": 0.5, "i32": 0.25, "i64": 0.25}
# The peers take seconds on larger products of types that BLAS does not have.
MOST_PRODUCTS = {"f32": 1e9, "f64": 5e8, "bf16": 1e8, "i32": 3e7, "i64": 3e7}


def product(draw: Draw, name: str, dtype: str, left: Shape, right: Shape) -> Case:
    layouts = ["C", "C", "C", "Fortran", "window"] if len(left) < 3 else ["C", "C", "window"]
    inputs = {
        "x": draw.array(left, dtype, -3, 3, draw.one_of(layouts)),
        "z": draw.array(right, dtype, -3, 3, draw.one_of(layouts)),
    }
    numpy = None if dtype == "bf16" else f"np.matmul(x, z{OUT})"
    out = OUT if len(left) > 1 else ""  # For a vector, PyTorch resizes the output and warns of it.
    return Case(name, inputs, "matmul(x, z)", numpy, f"torch.matmul(x, z{out})")


def matrices(draw: Draw) -> Case:
    dtype = draw.weighted(TYPES)
    first, second = (draw.length(2, math.sqrt(draw.elements)) for _ in range(2))
    third = min(draw.rest(max(first, second)), int(MOST_PRODUCTS[dtype] / first / second) * draw.scale + 2)
    m, k, n = ((first, second, third)[axis] for axis in draw.random.permutation(3))
    return product(draw, "matrix by matrix", dtype, (m, k), (k, n))


def with_vector(draw: Draw) -> Case:
    dtype, (m, n) = draw.weighted(TYPES), draw.shape(2)
    if draw.random.random() < 0.5:
        return product(draw, "matrix by vector", dtype, (m, n), (n,))
    return product(draw, "vector by matrix", dtype, (m,), (m, n))


def dot(draw: Draw) -> Case:
    return product(draw, "dot", draw.weighted(TYPES), draw.shape(1), (draw.rest(),))


def batch(draw: Draw) -> Case:
    side = draw.length(2, min(128, math.sqrt(draw.elements / 2)))
    m, k, n = (draw.one_of([side, side, draw.length(2, 2 * side)]) for _ in range(3))
    count = draw.rest(max(m * k, k * n, m * n))
    return product(draw, "batch of matrices", draw.one_of(["f32", "f32", "f64"]), (count, m, k), (count, k, n))


def row_dots(draw: Draw) -> Case:
    dtype, shape = draw.one_of(["f32", "f64"]), draw.shape(2)
    inputs = {name: draw.array(shape, dtype, -3, 3) for name in "xz"}
    return Case("vecdot", inputs, "vecdot(x, z)", f"np.vecdot(x, z{OUT})", f"torch.linalg.vecdot(x, z{OUT})")


OPERATIONS: Family = {matrices: 5, with_vector: 3, dot: 1, batch: 2, row_dots: 1}
