"""The time of a cached call on a small array, beside numpy.add on it."""

import argparse
import timeit

import numpy as np

import warpsmith

CALLS = ["np.add(a, b)", "program.run({'a': a, 'b': b})", "program.run({'a': a, 'b': b}, out={'y': y})"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=64)
    a, b, y = np.ones((3, parser.parse_args().elements), np.float32)
    names = {"np": np, "program": warpsmith.Program("y = a + b"), "a": a, "b": b, "y": y}
    timers = [timeit.Timer(call, globals=names) for call in CALLS]
    # Short turns, so that a busy machine disturbs all the calls alike, and the best turn not at all.
    best = np.min([[timer.timeit(200) / 200 for timer in timers] for _ in range(1000)], axis=0)
    for call, seconds in zip(CALLS, best, strict=True):
        print(f"{seconds * 1e9:7.0f} ns {seconds / best[0]:5.2f}x  {call}")


if __name__ == "__main__":
    main()
