"""Histograms, and reductions over segments. Each finds an id for every element, and then scatters."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .._table import aten, rewrites_as
from .._types import Tensor
from .common import is_traced, require


@rewrites_as(aten.bincount)
def _bincount(ids: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Any:
    if weights is None or is_traced(ids):
        return NotImplemented
    require(weights.shape == ids.shape, "weights should be 1-d and have the same length as input")
    counts = aten.bincount(ids, None, minlength)
    if not ids.numel():
        return counts
    weights = weights if weights.dtype == torch.float32 else weights.double()
    return weights.new_zeros(counts.shape).index_add(0, ids.long(), weights)


def _span(x: Tensor, given: Sequence[float] | None, margin: float) -> tuple[float, float]:
    """The outer edges. `margin` keeps them apart."""
    low, high = given or ((x.min().item(), x.max().item()) if x.numel() else (0, 1))
    require(math.isfinite(low) and math.isfinite(high), f"the histogram's range of [{low}, {high}] is not finite")
    require(low <= high, f"the histogram's min {low} is greater than its max {high}")
    return (low - margin, high + margin) if low == high else (low, high)


@rewrites_as(aten.histc)
def _histc(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Any:
    if is_traced(x):
        return NotImplemented
    require(bins > 0, f"bins must be > 0, but got {bins}")
    low, high = _span(x, None if min == max and x.numel() else (min, max), margin=1)
    values = x.flatten() if x.dtype == torch.float64 else x.flatten().float()
    ids = ((values - low) * bins / (high - low)).long().clamp(0, bins - 1)
    return ids.new_zeros(bins).index_add(0, ids, ((values >= low) & (values <= high)).long()).to(x.dtype)


@rewrites_as(aten._histogramdd_bin_edges)
def _edges(x: Tensor, bins: Sequence[int], *, range: Sequence[float] | None = None, **_: Any) -> Any:
    if is_traced(x):
        return NotImplemented
    require(x.dim() >= 2 and len(bins) == x.shape[-1], "histogramdd needs a number of bins for each dimension")
    require(range is None or len(range) == 2 * len(bins), "the histogram's range needs two values for each dimension")
    require(min(bins) > 0, f"bins must be > 0, but got {min(bins)}")
    spans = [_span(x[..., axis], range and range[2 * axis : 2 * axis + 2], 0.5) for axis, _ in enumerate(bins)]
    return [torch.linspace(*span, n + 1, dtype=x.dtype, device=x.device) for span, n in zip(spans, bins, strict=True)]


@rewrites_as(aten._histogramdd_from_bin_tensors)
def _count(x: Tensor, bins: Sequence[Tensor], *, weight: Tensor | None = None, density: bool = False) -> Tensor:
    require(x.dim() >= 2 and len(bins) == x.shape[-1], "histogramdd needs the edges of each dimension")
    require(all(each.dim() == 1 and len(each) > 1 for each in bins), "the edges must be a vector of at least 2 values")
    require(all(each.dtype == x.dtype for each in (*bins, x if weight is None else weight)), "the dtypes must match")
    require(weight is None or weight.shape == x.shape[:-1], "the histogram needs one weight for each point")
    weights = x.new_ones(x.shape[:-1]) if weight is None else weight
    ids = torch.zeros_like(weights, dtype=torch.int64)
    for values, edges in zip(x.unbind(-1), bins, strict=True):
        weights = weights.where((values >= edges[0]) & (values <= edges[-1]), 0)
        ids = ids * (len(edges) - 1) + torch.bucketize(values, edges[1:-1], right=True)
    shape = [len(edges) - 1 for edges in bins]
    counts = x.new_zeros(math.prod(shape)).index_add(0, ids.flatten(), weights.flatten()).view(shape)
    if density:
        counts = counts / counts.sum()
        for axis, edges in enumerate(bins):
            counts = counts / edges.diff().view(-1, *[1] * (len(bins) - 1 - axis))
    return counts


@rewrites_as(aten._histogramdd_from_bin_cts)
def _count_evenly(x: Tensor, bins: Sequence[int], *, range: Any = None, **options: Any) -> Any:
    return NotImplemented if is_traced(x) else _count(x, _edges(x, bins, range=range), **options)


@rewrites_as(aten.histogram)
def _histogram(x: Tensor, bins: Any = 100, *, range: Any = None, weight: Any = None, density: bool = False) -> Any:
    if is_traced(x):
        return NotImplemented
    points, weights = x.reshape(-1, 1), None if weight is None else weight.flatten()
    edges = bins.clone() if isinstance(bins, torch.Tensor) else _edges(points, [bins], range=range)[0]
    return _count(points, [edges], weight=weights, density=density), edges


_SEGMENT_STARTS = {"sum": 0, "mean": 0, "prod": 1, "max": -math.inf, "min": math.inf}


def _segments(data: Tensor, lengths: Tensor | None, offsets: Any, axis: int) -> tuple[Tensor, Tensor]:
    """The segment of each element, and the length of each segment, in shapes that suit `data`.

    Segments count from 1, and one more at each end takes the elements that lie outside them all.
    """
    require(lengths is not None or offsets is not None, "segment_reduce(): Either lengths or offsets must be defined.")
    if offsets is None:
        offsets = aten.constant_pad_nd(aten.cumsum(lengths, -1), (1, 0))
    require(axis == offsets.dim() - 1, "segment_reduce(): Expected axis to be the last dimension of lengths or offsets")
    places = torch.arange(data.shape[axis], device=data.device).expand(*offsets.shape[:-1], -1)
    inner = (..., *[None] * (data.dim() - 1 - axis))
    return torch.searchsorted(offsets, places, right=True)[inner].expand(data.shape), offsets.diff()[inner]


@rewrites_as(aten.segment_reduce)
def _segment_reduce(data: Tensor, reduce: str, *, axis: int = 0, initial: Any = None, **options: Any) -> Any:
    if is_traced(data):
        return NotImplemented
    axis, given, reduce = axis % data.dim(), options.get("lengths"), reduce.removeprefix("a")
    require(reduce in _SEGMENT_STARTS, f"reduce argument must be one of sum, prod, mean, max or min, but got {reduce}")
    ids, lengths = _segments(data, given, options.get("offsets"), axis)
    if given is not None and not options.get("unsafe"):
        fits = (given >= 0).all() and (given.sum(-1) == data.shape[axis]).all()
        require(fits, "segment_reduce(): Expected lengths that are not negative, and that sum to data.size(axis)")
    shape = (*data.shape[:axis], lengths.shape[axis] + 2, *data.shape[axis + 1 :])
    start = data.new_full(shape, _SEGMENT_STARTS[reduce] if initial is None else initial)
    how = {"mean": "sum", "max": "amax", "min": "amin"}.get(reduce, reduce)
    result = start.scatter_reduce(axis, ids, data, how).narrow(axis, 1, shape[axis] - 2)
    return (
        result / (lengths if initial is None else lengths.clamp(min=1)) if reduce == "mean" else result
    ).contiguous()


@rewrites_as(aten._segment_reduce_backward)
def _segment_reduce_backward(dy: Tensor, y: Tensor, data: Tensor, reduce: str, *, axis: int = 0, **options: Any) -> Any:
    axis, reduce = axis % data.dim(), reduce.removeprefix("a")
    ids, lengths = _segments(data, options.get("lengths"), options.get("offsets"), axis)
    widths = (0, 0) * (data.dim() - 1 - axis) + (1, 1)
    zeros = aten.constant_pad_nd(torch.zeros_like(y), widths)

    def spread(values: Tensor) -> Tensor:
        return aten.constant_pad_nd(values, widths).gather(axis, ids)

    def count(flags: Tensor) -> Tensor:
        return zeros.scatter_add(axis, ids, flags.to(y.dtype)).gather(axis, ids)

    if reduce in ("sum", "mean"):
        return spread(dy if reduce == "sum" else dy / lengths)
    if reduce == "prod":
        is_zero, initial = data == 0, options.get("initial")
        factors = data.masked_fill(is_zero, 1)
        product = (zeros + (1 if initial is None else initial)).scatter_reduce(axis, ids, factors, "prod")
        return torch.where(count(is_zero) > is_zero, 0, spread(dy) * product.gather(axis, ids) / factors)
    wins = data.isnan() | (data == spread(y))
    # PyTorch shares only a positive gradient among the elements that tie.
    return torch.where(wins, spread(dy) / count(wins).where(spread(dy) > 0, 1), 0)
