"""The orders and algorithms of docs/reference/numerics.md in NumPy. The tests in tests/python use them too."""

import numpy as np

BLOCK = 1024
LOW = 2**32 - 1
STEPS = {"scatter_add": np.add, "scatter_max": np.maximum, "scatter_min": np.minimum}


def _fold(x, step):
    """One value for each 32 along the last axis."""
    groups = max(1, -(-x.shape[-1] // 32))
    values = np.full((*x.shape[:-1], groups * 32), step.identity, x.dtype)
    values[..., : x.shape[-1]] = x
    values = values.reshape(*x.shape[:-1], groups, 32)
    for half in (16, 8, 4, 2, 1):
        values = step(values[..., :half], values[..., half:])
    return values[..., 0]


def butterfly(x, step):
    """Reduces the last axis to a length of 1, in the order of `sum`."""
    tiles = _fold(_fold(x, step), step)
    return tiles if tiles.shape[-1] == 1 else butterfly(tiles, step)


def sklansky(x, axis=-1, step=np.add):
    """The order of `cumulative_sum`."""
    out = np.moveaxis(x, axis, 0).copy()
    for first in range(0, len(out), BLOCK):
        block = out[first : first + BLOCK]
        for run in 2 ** np.arange(10):
            at = np.flatnonzero(np.arange(len(block)) & run)
            block[at] = step(block[at - at % run - 1], block[at])
        if first:
            block[...] = step(out[first - 1], block)
    return np.moveaxis(out, 0, axis)


def stable_order(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def scattered(function, x, ids, values, axis=0):
    if ids.ndim == x.ndim:
        index = list(np.indices(x.shape, sparse=True))
        index[axis] = ids
    else:
        index = [slice(None)] * (axis % x.ndim) + [ids]
    is_widened = x.dtype == np.float16 and function != "scatter"
    result = x.astype(np.float32 if is_widened else x.dtype, order="C")
    if function == "scatter":
        result[tuple(index)] = values
    else:
        STEPS[function].at(result, tuple(index), np.array(np.broadcast_to(values, result[tuple(index)].shape)))
    return result.astype(x.dtype)


def padded(x, count, axis=0):
    widths = [(0, count * (each == axis)) for each in range(x.ndim)]
    return np.pad(x, widths).take(range(count), axis)


def philox(counter, key):
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(10):
        p, q = 0xD2511F53 * c0, 0xCD9E8D57 * c2
        c0, c1, c2, c3 = q >> 32 ^ c1 ^ k0, q & LOW, p >> 32 ^ c3 ^ k1, p & LOW
        k0, k1 = k0 + 0x9E3779B9 & LOW, k1 + 0xBB67AE85 & LOW
    return [c0, c1, c2, c3]


def words(seed, draw, count):
    blocks = np.arange(-(-count // 4), dtype=np.uint64)
    counter = [blocks, *(np.full_like(blocks, word) for word in (0, draw & LOW, draw >> 32))]
    return np.stack(philox(counter, [seed & LOW, seed >> 32]), -1).astype(np.uint32).ravel()[:count]


def uniforms(seed, draw, count, dtype):
    if dtype == "f32":
        return np.float32(words(seed, draw, count) >> 8) / 2**24
    pairs = words(seed, draw, 2 * count)
    return (pairs[::2] >> 5) / 2**27 + (pairs[1::2] >> 6) / 2**53
