"""Lookups, scatters and masks."""

import numpy as np

from ..case import OUT, Case
from ..draw import EVERY_TYPE, NUMBERS, Draw, Family


def rows(draw: Draw) -> Case:
    width = draw.length(1, min(1024, draw.elements / 4))
    x = draw.array((draw.length(4, draw.elements / width), width), draw.weighted(NUMBERS))
    inputs = {"x": x, "i": draw.ids((draw.rest(width),), len(x))}
    # With an output, NumPy's `take` would copy through a buffer.
    return Case("gather", inputs, "gather(x, i)", "x.take(i, 0)", f"torch.index_select(x, 0, i{OUT})")


def take(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.weighted(NUMBERS))
    axis = draw.axis(x.shape)
    inputs = {"x": x, "i": draw.ids((x.shape[axis],), x.shape[axis])}
    torch = f"torch.index_select(x, {axis}, i{OUT})"
    return Case(f"take on {axis}", inputs, f"take(x, i, axis={axis})", f"x.take(i, {axis})", torch)


def take_along_axis(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.weighted(NUMBERS))
    axis = draw.axis(x.shape)
    call, inputs = f"take_along_axis(x, i, axis={axis})", {"x": x, "i": draw.ids(x.shape, x.shape[axis])}
    return Case(f"take_along_axis {axis}", inputs, call, f"np.{call}", f"torch.gather(x, {axis}, i{OUT})")


def scatter_add(draw: Draw) -> Case:
    dtype = draw.one_of(["f32", "f32", "f64", "i64"])
    width = draw.one_of([(), (draw.length(2, min(512, draw.elements / 4)),)])
    values = draw.array((draw.rest(*width), *width), dtype)
    x = draw.array((draw.length(4, len(values) / draw.scale), *width), dtype, layout="C")
    inputs = {"v": values, "x": x, "i": draw.ids(values.shape[:1], len(x))}
    numpy = "(np.add.at(y := x.copy(), i, v), y)[1]"
    return Case("scatter_add", inputs, "scatter_add(x, i, v)", numpy, f"torch.index_add(x, 0, i, v{OUT})")


def scatter(draw: Draw) -> Case:
    x = draw.array(draw.shape(), draw.weighted(NUMBERS))
    ids = np.random.default_rng(draw.random.integers(2**32)).permutation(len(x))[: len(x) // 2 + 1]
    inputs = {"x": x, "i": ids, "v": x[: len(ids)].copy()}
    numpy = "((y := x.copy('K')).__setitem__(i, v), y)[1]"
    return Case("scatter", inputs, "scatter(x, i, v)", numpy, f"torch.index_copy(x, 0, i, v{OUT})")


def histogram(draw: Draw) -> Case:
    bins = draw.length(4, min(65536, draw.elements))
    inputs = {"i": draw.ids((draw.rest(),), bins), "x": np.zeros(bins, np.int64)}
    call = f"bincount(i, minlength={bins})"
    return Case("histogram", inputs, "scatter_add(x, i, 1)", f"np.{call}", f"torch.{call}")


def mask(draw: Draw) -> Case:
    """Our count is made afresh, though it is also given."""
    x = draw.array(draw.shape(1), draw.weighted(EVERY_TYPE))
    picked = draw.array(x.shape, "f32", 0, 1) < draw.one_of([0.01, 0.1, 0.5, 0.9])
    picked[0] = True
    count, first = np.count_nonzero(picked), "n = count_nonzero(m); "
    if draw.random.random() < 0.4:
        return Case("flatnonzero", {"m": picked}, f"{first}flatnonzero(m, {count})", "np.flatnonzero(m)", "m.nonzero()")
    return Case("compress", {"x": x, "m": picked}, f"{first}compress(x, m, {count})", "x.compress(m)", "x[m]")


OPERATIONS: Family = {rows: 3, take: 1.5, take_along_axis: 1, scatter_add: 1.5, scatter: 1, histogram: 0.5, mask: 1.5}
