"""The oracle's products, convolutions, pools and attention. Their `kernel`, `size` and other options are tuples."""

import ast
import functools
import itertools
import math

import contract
import numpy as np
from algorithms import scattered
from contract import BOOL, F32, I64, is_float, matmul
from values import computed, plain, promoted, require, whole


def _factors(a, b):
    require(a.shape and b.shape and BOOL not in (a.type, b.type))
    return promoted(a, b)


def _linear(x, weight):
    x, weight = _factors(x, weight)
    return computed(matmul(x, weight.swapaxes(-1, -2)))


def _vecdot(a, b, axis=-1):
    a, b = (np.moveaxis(each, axis, -1) for each in _factors(a, b))
    return computed(matmul(a[..., None, :], b[..., None])[..., 0, 0])


def _tensordot(a, b, axes):
    (a, b), (left, right) = _factors(a, b), axes
    a, b = np.moveaxis(a, left, range(-len(left), 0)), np.moveaxis(b, right, range(len(right)))
    rows, inner, columns = a.shape[: -len(left)], b.shape[: len(right)], b.shape[len(right) :]
    require(a.shape == rows + inner)
    m, k, n = map(math.prod, (rows, inner, columns))
    return computed(matmul(a.reshape(m, k), b.reshape(k, n)).reshape(rows + columns))


def _conv2d(x, weight, stride, padding):
    require(len(x.shape) == len(weight.shape) == 4 and whole(stride) > 0)
    return computed(contract.conv2d(x.to(F32), weight.to(F32), whole(stride), whole(padding)))


def _windows(lengths, kernel, stride, padding, dilation=None, ceil_mode=False):
    """For each axis, the place that each tap of each window reads, as [taps, positions]."""
    places = []
    for length, taps, step, margin, gap in zip(
        lengths, kernel, stride, padding, dilation or [1] * len(kernel), strict=True
    ):
        room = length + 2 * margin - (taps - 1) * gap - 1
        count = (room + (step - 1) * ceil_mode) // step + 1
        count -= ceil_mode and (count - 1) * step >= length + margin
        require(count > 0 and taps > 0 and length > 0)
        places.append(np.arange(taps)[:, None] * gap + np.arange(count) * step - margin)
    return places


def _patches(x, places, fill=0):
    """What lies at those places along the last axes, as [..., taps, positions]."""
    count = len(places)
    x = np.pad(x, [(0, 0)] * (x.ndim - count) + [(0, 1)] * count, constant_values=fill)
    index = []
    for axis, (place, length) in enumerate(zip(places, x.shape[-count:], strict=True)):
        others = [each for each in range(2 * count) if each % count != axis]
        index.append(np.expand_dims(np.where((place >= 0) & (place < length), place, -1), others))
    taps, positions = (math.prod(place.shape[side] for place in places) for side in (0, 1))
    return x[(..., *index)].reshape(*x.shape[:-count], taps, positions)


def _positions(places):
    return tuple(place.shape[1] for place in places)


def _grouped_patches(x, places, groups):
    """As [batch, groups, channels of a group and taps, positions]."""
    patches = _patches(x, places)
    batch, channels, taps, positions = patches.shape
    return patches.reshape(batch, groups, channels // groups * taps, positions)


def _correlated(x, weight, places, groups):
    require(x.shape[1] == weight.shape[1] * groups)
    filters = weight.reshape(groups, len(weight) // groups, math.prod(weight.shape[1:]))
    return matmul(filters, _grouped_patches(x, places, groups)).reshape(len(x), len(weight), *_positions(places))


def _spread(dy, weight, size, stride, padding, dilation, groups):
    """A transposed convolution. The elements that lie a stride apart are reached by the same taps."""
    channels, filters, *kernel = weight.shape
    weight = weight.reshape(groups, channels // groups, filters, *kernel).swapaxes(1, 2)
    weight = weight.reshape(groups * filters, channels // groups, *kernel)
    result = np.zeros((len(dy), len(weight), *size), dy.dtype)
    for phases in itertools.product(*map(range, stride)):
        reaching, places = [], []
        for phase, length, taps, step, margin, gap in zip(phases, size, kernel, stride, padding, dilation, strict=True):
            chosen = np.flatnonzero((phase + margin - np.arange(taps) * gap) % step == 0)[::-1]
            reaching.append(chosen)
            places.append((np.arange(phase, length, step) + margin - chosen[:, None] * gap) // step)
        part = _correlated(dy, weight[(..., *np.ix_(*reaching))], places, groups)
        result[(..., *map(slice, phases, size, stride))] = part
    return result


def _images(a, b):
    require(is_float(a.type) and is_float(b.type) and 3 <= len(a.shape) == len(b.shape) <= 5)
    require(0 not in a.shape[1:] + b.shape[1:])
    return promoted(a, b)


def _conv(x, weight, groups, **sliding):
    x, weight = _images(x, weight)
    return computed(_correlated(x, weight, _windows(x.shape[2:], weight.shape[2:], **sliding), groups))


def _conv_backward_input(dy, weight, size, groups, **sliding):
    dy, weight = _images(dy, weight)
    require(_positions(_windows(plain(size), weight.shape[2:], **sliding)) == dy.shape[2:])
    return computed(_spread(dy, weight, plain(size), groups=groups, **sliding))


def _conv_transpose(x, weight, stride, padding, output_padding, dilation, groups):
    x, weight = _images(x, weight)
    spans = (np.array(weight.shape[2:]) - 1) * dilation + 1
    size = (np.array(x.shape[2:]) - 1) * stride - 2 * np.array(padding) + spans + output_padding
    require(size.min() > 0)
    return computed(_spread(x, weight, size, stride, padding, dilation, groups))


def _conv_backward_weight(x, dy, kernel, groups, **sliding):
    x, dy = _images(x, dy)
    places = _windows(x.shape[2:], plain(kernel), **sliding)
    require(_positions(places) == dy.shape[2:] and len(x) == len(dy))
    patches, filters = _grouped_patches(x, places, groups), dy.shape[1]
    depth = len(x) * patches.shape[-1]
    left = dy.swapaxes(0, 1).reshape(groups, filters // groups, depth)
    right = patches.transpose(1, 0, 3, 2).reshape(groups, depth, patches.shape[2])
    return computed(matmul(left, right).reshape(filters, x.shape[1] // groups, *plain(kernel)))


def _pool_windows(lengths, kernel, padding, dilation=None, **options):
    require(all(2 * margin <= taps for margin, taps in zip(padding, kernel, strict=True)))
    require(not dilation or all(n >= gap for n, gap, margin in zip(lengths, dilation, padding, strict=True) if margin))
    return _windows(lengths, kernel, padding=padding, dilation=dilation, **options)


def _max_pool(wants_indices, x, kernel, **options):
    require(x.type != BOOL)
    planes, lengths = x.shape[: -len(kernel)], x.shape[-len(kernel) :]
    places = _pool_windows(lengths, plain(kernel), **options)
    lowest = -np.inf if is_float(x.type) else np.iinfo(x.type).min
    windows = _patches(x.operand, places, lowest).swapaxes(-1, -2)
    result = contract.row_max(windows)
    if wants_indices:
        counted = _patches(np.arange(math.prod(lengths)).reshape(lengths), places, -1).T
        last_nan = np.where(np.isnan(windows), counted, -1).max(-1)
        first = np.where((windows == result) & (counted >= 0), counted, np.iinfo(I64).max).min(-1)
        result = np.where(last_nan >= 0, last_nan, first)
    return computed(result.reshape(planes + _positions(places)))


def _max_pool_backward(dy, indices, size):
    planes, count = dy.shape[: -len(size)], math.prod(plain(size))
    require(is_float(dy.type) and dy.shape == indices.shape and len(size) <= len(dy.shape))
    require(indices.type == I64 and ((indices.array >= 0) & (indices.array < count)).all())
    ids, values = (each.operand.reshape(*planes, math.prod(dy.shape[-len(size) :])) for each in (indices, dy))
    sums = scattered("scatter_add", np.zeros((*planes, count), dy.type), ids, values, -1)
    return computed(sums.reshape(planes + plain(size)))


def _counts(lengths, places, padding, count_include_pad):
    margins = np.multiply(padding, count_include_pad)
    counts = [((at >= -m) & (at < n + m)).sum(0) for at, n, m in zip(places, lengths, margins, strict=True)]
    return functools.reduce(np.multiply.outer, counts)


def _as_images(x, rank):
    """Each plane is an image of one channel."""
    require(is_float(x.type) and rank <= len(x.shape))
    return x.operand.reshape(math.prod(x.shape[:-rank]), 1, *x.shape[-rank:])


def _avg_pool(x, kernel, count_include_pad, **options):
    images = _as_images(x, len(kernel))
    places = _pool_windows(images.shape[2:], plain(kernel), **options)
    sums = _correlated(images, np.ones((1, 1, *plain(kernel)), x.type), places, 1)
    means = sums / _counts(images.shape[2:], places, options["padding"], count_include_pad).astype(x.type)
    return computed(means.reshape(x.shape[: -len(kernel)] + _positions(places)))


def _avg_pool_backward(dy, size, kernel, count_include_pad, **options):
    images, size, kernel = _as_images(dy, len(kernel)), plain(size), plain(kernel)
    places = _pool_windows(size, kernel, **options)
    require(_positions(places) == images.shape[2:])
    shares = images / _counts(size, places, options["padding"], count_include_pad).astype(dy.type)
    ones = np.ones((1, 1, *kernel), dy.type)
    result = _spread(shares, ones, size, options["stride"], options["padding"], [1] * len(size), 1)
    return computed(result.reshape(dy.shape[: -len(size)] + size))


def _even_windows(length, count):
    require(length > 0 and count > 0)
    return [range(each * length // count, -(-(each + 1) * length // count)) for each in range(count)]


def _even_counts(lengths, size, dtype):
    counts = [list(map(len, windows)) for windows in map(_even_windows, lengths, size)]
    return np.array(functools.reduce(np.multiply.outer, counts), dtype)


def _even_sums(x, size):
    for axis, count in enumerate(size, -len(size)):
        rows = np.moveaxis(x, axis, -1)
        sums = [contract.row_sum(rows[..., each.start : each.stop]) for each in _even_windows(x.shape[axis], count)]
        x = np.moveaxis(np.concatenate(sums, -1), -1, axis)
    return x + 0


def _adaptive_avg_pool(x, size):
    images, size = _as_images(x, len(size)), plain(size)
    counts = _even_counts(images.shape[2:], size, x.type)
    if set(size) == {1}:
        images = images.reshape(len(images), *size, counts.astype(int).item())
    return computed((_even_sums(images, size) / counts).reshape(x.shape[: -len(size)] + size))


def _adaptive_avg_pool_backward(dy, size):
    images, size = _as_images(dy, len(size)), plain(size)
    shares = images / _even_counts(size, images.shape[2:], dy.type)
    return computed(_even_sums(shares, size).reshape(dy.shape[: -len(size)] + size))


def _summed_to(shape, gradient):
    """Adds up the gradients of an operand's repetitions, which broadcasting or groups of heads made."""
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    if gradient.shape == padded:
        return gradient.reshape(shape)
    pairs = [(kept, whole // kept) for kept, whole in zip(padded, gradient.shape, strict=True)]
    split = gradient.reshape([length for pair in pairs for length in pair])
    rows = split.transpose(*range(0, split.ndim, 2), *range(1, split.ndim, 2))
    return contract.row_sum(rows.reshape(*shape, -1))[..., 0]


def _attention(wanted, *operands, mask=None, causal=False, scale=None, offset=None):
    """The program of docs/reference/numerics.md. `wanted` numbers the operand whose gradient is asked for, if any."""
    require(all(each.type == F32 and len(each.shape) >= 2 and each.array.size for each in operands))
    q, k, v, *dy = (each.operand for each in operands)
    if q.ndim > 2:
        k, v = (each.repeat(q.shape[-3] // each.shape[-3], -3) if each.ndim > 2 else each for each in (k, v))
    scale = (scale.to(F32) if scale else np.float32(1 / math.sqrt(q.shape[-1])))[()]
    scaled = q * scale
    s = matmul(scaled, k.swapaxes(-1, -2))
    last = np.arange(s.shape[-2])[:, None] + (offset.array.astype(object) if offset else np.array(0))[..., None, None]
    counts = np.broadcast_to((np.arange(s.shape[-1]) <= last) | (not causal), s.shape)
    if mask:
        given = np.broadcast_to(mask.operand, s.shape)
        s = np.where(given, s, -np.inf) if mask.type == BOOL else s + mask.to(F32)
    s = np.where(counts, s, -np.inf)
    e = np.where(counts, contract.function("exp", s - np.maximum(contract.row_max(s), np.finfo(F32).min)), 0)
    divisor = np.maximum(contract.row_sum(e), 1)
    y = matmul(e, v, counts) / divisor
    if wanted is None:
        return computed(y)
    require(dy[0].shape == y.shape)
    g = dy[0] / divisor
    ds = e * (matmul(g, v.swapaxes(-1, -2)) - contract.row_sum(g * y))
    if wanted == 0:
        gradient = matmul(ds, k, counts) * scale
    else:
        left, right = (ds, scaled) if wanted == 1 else (e, g)
        gradient = matmul(left.swapaxes(-1, -2), right, counts.swapaxes(-1, -2))
    return computed(_summed_to(operands[wanted].shape, gradient))


FUNCTIONS = {
    **dict.fromkeys(["matmul", ast.MatMult], lambda a, b: computed(matmul(*_factors(a, b)))),
    "linear": _linear,
    "vecdot": _vecdot,
    "tensordot": _tensordot,
    "conv2d": _conv2d,
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "conv_backward_input": _conv_backward_input,
    "conv_backward_weight": _conv_backward_weight,
    "max_pool": functools.partial(_max_pool, False),
    "max_pool_indices": functools.partial(_max_pool, True),
    "max_pool_backward": _max_pool_backward,
    "avg_pool": _avg_pool,
    "avg_pool_backward": _avg_pool_backward,
    "adaptive_avg_pool": _adaptive_avg_pool,
    "adaptive_avg_pool_backward": _adaptive_avg_pool_backward,
    "attention": functools.partial(_attention, None),
} | {f"attention_backward_{name}": functools.partial(_attention, position) for position, name in enumerate("qkv")}
