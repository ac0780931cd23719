"""The time of a cached call on a small array, beside that library's own `add`. PyTorch's rows need PyTorch."""

import argparse
import importlib
import importlib.util
import itertools
import timeit

import numpy as np

import warpsmith

CALLS = [
    ("add(a, b)", "program.run({'a': a, 'b': b})"),
    ("add(a, b, out=y)", "program.run({'a': a, 'b': b}, out={'y': y})"),
    ("add(*[next(lengths)] * 2)", "program.run(dict.fromkeys('ab', next(lengths)))"),
]


def compare(name: str, elements: int) -> None:
    library = importlib.import_module(name)
    a, b, y = (library.ones(elements, dtype=library.float32) for _ in range(3))
    lengths = itertools.cycle([library.ones(elements + more, dtype=library.float32) for more in range(1, 100)])
    names = {"add": library.add, "program": warpsmith.Program("y = a + b"), "a": a, "b": b, "y": y, "lengths": lengths}
    timers = [[timeit.Timer(call, globals=names) for call in pair] for pair in CALLS]
    # Short turns, so that a busy machine disturbs all the calls alike, and the best turn not at all.
    best = np.min([[[timer.timeit(200) / 200 for timer in pair] for pair in timers] for _ in range(200)], axis=0)
    for (_, call), (theirs, ours) in zip(CALLS, best, strict=True):
        print(f"{ours * 1e9:7.0f} ns, {ours / theirs:5.2f} times {name}'s {theirs * 1e9:5.0f}  {call}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=64)
    elements = parser.parse_args().elements
    for name in filter(importlib.util.find_spec, ["numpy", "torch"]):
        compare(name, elements)


if __name__ == "__main__":
    main()
