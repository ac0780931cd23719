"""Resident memory while one process compiles and runs ever more distinct programs."""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

import warpsmith


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def distinct_text(number: int) -> str:
    """The operations spell the number in base 4, so no two programs can share a kernel."""
    text = "x"
    while number:
        number, digit = divmod(number, 4)
        text = f"({text} {'+-*/'[digit]} w)"
    return f"y = {text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    inputs = {"x": np.ones(16, np.float32), "w": np.ones(16, np.float32)}
    start = time.process_time()
    for done in range(1, options.count + 1):
        warpsmith.Program(distinct_text(done)).run(inputs, device=options.device)
        if done % max(options.count // 10, 1) == 0:
            print(f"{done:9} programs {resident_megabytes():7.1f} MB {time.process_time() - start:7.1f} s", flush=True)


if __name__ == "__main__":
    main()
