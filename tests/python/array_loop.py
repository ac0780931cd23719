"""Takes some steps of each kind of loop on `warpsmith.array`, and prints by how many KiB memory grew after a tenth."""

import sys
from pathlib import Path

import warpsmith.array as xp


def never_read():
    x = xp.zeros(64)
    while True:
        x = x * 0.5 + 1
        yield


def in_place():
    x, total = xp.zeros(64), xp.asarray(0.0)
    while True:
        x += 1
        total = total + x[3]
        yield


def written_in_part():
    x = xp.zeros(64)
    while True:
        x[1:] = x[:-1] + 1
        yield


def resident_kib():
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])


def growth(loop, steps):
    for step in range(steps):
        if step == steps // 10:
            early = resident_kib()
        next(loop)
    return resident_kib() - early


if __name__ == "__main__":
    for kind in (never_read, in_place, written_in_part):
        print(growth(kind(), int(sys.argv[1])))
