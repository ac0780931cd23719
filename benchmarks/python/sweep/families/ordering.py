"""Running sums, sorts and searches."""

import numpy as np

from ..case import OUT, Case
from ..draw import INTEGERS, Draw, Family

SORTED = {"f32": 6, "f64": 3} | INTEGERS


def running_sum(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.weighted(SORTED | {"bool": 1}), 0, 4)
    axis = draw.axis(x.shape)
    numpy, torch = f"x.cumsum({axis}{OUT})", f"torch.cumsum(x, {axis}{OUT})"
    return Case(f"cumulative_sum on {axis}", {"x": x}, f"cumulative_sum(x, axis={axis})", numpy, torch)


def running_maximum(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.weighted(SORTED))
    axis = draw.axis(x.shape)
    numpy, torch = f"np.maximum.accumulate(x, {axis}{OUT})", f"torch.cummax(x, {axis})[0]"
    return Case(f"cumulative_max on {axis}", {"x": x}, f"cumulative_max(x, axis={axis})", numpy, torch)


def sort(draw: Draw) -> Case:
    """Values come out the same from an unstable sort, so NumPy may use its fastest. Positions do not."""
    dtype = draw.weighted(SORTED)
    x = draw.array(draw.shape(), dtype, 0, 100 if dtype in ("i8", "u8") else 30_000)
    axis = draw.axis(x.shape)
    name = draw.one_of(["sort", "argsort"])
    numpy = f"np.{name}(x, {axis}, stable={name == 'argsort' or x.itemsize == 1})"
    torch = f"x.sort(dim={axis})[0]" if name == "sort" else f"x.argsort(dim={axis}, stable=True)"
    return Case(f"{name} on {axis}", {"x": x}, f"{name}(x, axis={axis})", numpy, torch)


def top_k(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.one_of(["f32", "f32", "f64"]))
    k = draw.length(1, min(x.shape[-1], 200))
    numpy = f"np.sort(np.partition(x, {-k})[..., {-k}:])[..., ::-1]"
    return Case(f"top {k}", {"x": x}, f"top_k(x, {k})", numpy, f"x.topk({k})[0]")


def search(draw: Draw) -> Case:
    dtype = draw.one_of(["f32", "f64", "i64"])
    table = np.sort(draw.array((draw.length(8, draw.elements),), dtype, 0, 1e6))
    inputs = {"x": draw.array(draw.shape(), dtype, 0, 1e6, "C"), "t": table}
    return Case("searchsorted", inputs, "searchsorted(t, x)", "np.searchsorted(t, x)", f"torch.searchsorted(t, x{OUT})")


OPERATIONS: Family = {running_sum: 3, running_maximum: 0.5, sort: 3, top_k: 1, search: 0.5}
