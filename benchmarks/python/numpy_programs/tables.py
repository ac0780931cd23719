"""Hashes, groups and counts, over columns of records."""

from typing import Any

import numpy as np

from .program import Array, Program, Random, prange

GROUPS = 1000
BINS = 64


def hash_buckets(keys: Array) -> Array:
    """The mixing function of SplitMix64."""
    z = keys + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (z ^ (z >> np.uint64(31))) % np.uint64(1_000_003)


def hash_buckets_loops(keys: Array) -> Array:
    out = np.empty_like(keys)
    for i in prange(len(keys)):
        z = keys[i] + np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        out[i] = (z ^ (z >> np.uint64(31))) % np.uint64(1_000_003)
    return out


def grouped_means(group: Array, price: Array, quantity: Array, discount: Array) -> Any:
    revenue = np.bincount(group, price * quantity * (1 - discount), GROUPS)
    return revenue / np.maximum(np.bincount(group, minlength=GROUPS), 1)


def grouped_means_loops(group: Array, price: Array, quantity: Array, discount: Array) -> Any:
    parts = 8
    revenue, counts = np.zeros((parts, GROUPS)), np.zeros((parts, GROUPS), np.int64)
    for part in prange(parts):
        for i in range(len(group) * part // parts, len(group) * (part + 1) // parts):
            revenue[part, group[i]] += price[i] * quantity[i] * (1 - discount[i])
            counts[part, group[i]] += 1
    return revenue.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)


def grouped_means_jax(jax: Any, group: Any, price: Any, quantity: Any, discount: Any) -> Any:
    revenue = jax.numpy.bincount(group, price * quantity * (1 - discount), length=GROUPS)
    return revenue / jax.numpy.maximum(jax.numpy.bincount(group, length=GROUPS), 1)


def filtered_total(group: Array, price: Array, quantity: Array, discount: Array) -> Any:
    wanted = (group < 500) & (discount >= 0.02) & (discount <= 0.08) & (quantity < 24)
    return np.sum(price[wanted] * discount[wanted])


def filtered_total_loops(group: Array, price: Array, quantity: Array, discount: Array) -> float:
    total = 0.0
    for i in prange(len(group)):
        wanted = (group[i] < 500) & (discount[i] >= 0.02) & (discount[i] <= 0.08) & (quantity[i] < 24)
        total += price[i] * discount[i] if wanted else 0.0
    return total


def filtered_total_jax(jax: Any, group: Any, price: Any, quantity: Any, discount: Any) -> Any:
    wanted = (group < 500) & (discount >= 0.02) & (discount <= 0.08) & (quantity < 24)
    return jax.numpy.where(wanted, price * discount, 0).sum()


def heat_map(x: Array, y: Array) -> Array:
    column = np.clip((x + 4) / 8 * BINS, 0, BINS - 1).astype(np.int64)
    row = np.clip((y + 4) / 8 * BINS, 0, BINS - 1).astype(np.int64)
    return np.bincount(row * BINS + column, minlength=BINS * BINS).reshape(BINS, BINS)


def heat_map_loops(x: Array, y: Array) -> Any:
    parts = 8
    counts = np.zeros((parts, BINS, BINS), np.int64)
    for part in prange(parts):
        for i in range(len(x) * part // parts, len(x) * (part + 1) // parts):
            column = int(min(max((x[i] + 4) / 8 * BINS, 0), BINS - 1))
            row = int(min(max((y[i] + 4) / 8 * BINS, 0), BINS - 1))
            counts[part, row, column] += 1
    return counts.sum(axis=0)


def heat_map_jax(jax: Any, x: Any, y: Any) -> Any:
    column, row = (jax.numpy.clip((each + 4) / 8 * BINS, 0, BINS - 1).astype(np.int64) for each in (x, y))
    return jax.numpy.bincount(row * BINS + column, length=BINS * BINS).reshape(BINS, BINS)


def _sales(random: Random, n: int) -> tuple[Array, ...]:
    return random.integers(0, GROUPS, n), 100 * random.random(n), random.integers(1, 50, n), 0.1 * random.random(n)


PROGRAMS = [
    Program(hash_buckets, hash_buckets_loops, lambda r, n: (r.integers(0, 2**64, n, np.uint64),), 2_000_000),
    Program(grouped_means, grouped_means_loops, _sales, 2_000_000, jax=grouped_means_jax),
    Program(filtered_total, filtered_total_loops, _sales, 2_000_000, jax=filtered_total_jax),
    Program(heat_map, heat_map_loops, lambda r, n: tuple(r.normal(size=(2, n))), 2_000_000, jax=heat_map_jax),
]
