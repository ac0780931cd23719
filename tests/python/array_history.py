"""Keeps a small value from each of 400 steps on a MiB, and prints by how many MiB each kind of loop grew memory."""

import numpy as np
from array_loop import resident_kib

import warpsmith

STEPS = 400


def written_in_place(u):
    for _ in range(STEPS):
        u[1:-1] = u[2:] + 1
        yield u.sum()


def bound_anew(u):
    for _ in range(STEPS):
        u = u + 1
        u.item(0)
        yield u[:4] * 2, u[:4].copy()


def mixed_with_numpys(u):
    for step in range(STEPS):
        yield (u + np.full(u.shape, step)).max()


def history(loop, u):
    before = resident_kib()
    kept = list(loop(u))
    return kept, (resident_kib() - before) >> 10


for loop in (written_in_place, bound_anew, mixed_with_numpys):
    kept, growth = warpsmith.fuse(history)(loop, np.zeros(1 << 17))
    assert np.array_equal(kept, list(loop(np.zeros(1 << 17))))
    print(growth)
