"""Times PyTorch's models on Warpsmith beside eager PyTorch and Inductor, which have their default settings.

The sides take turns, and a figure is the best turn's median. With eager among them, first results are checked.
"""

import argparse
import contextlib
import statistics
import warnings
from collections import defaultdict

import numpy
import torch
import transformers

from . import workloads
from .sides import OURS, PEERS, UNCOMPILED, Contender, Settings


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench models", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help=f"the start of some of {', '.join(workloads.WORKS)}")
    parser.add_argument(
        "--sides",
        nargs="+",
        choices=OURS + PEERS,
        default=[*OURS, "eager", "inductor"],
        help="`reproducible` and `eager` are not compiled, and the others are back ends of torch.compile",
    )
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--turns", type=int, default=4)
    parser.add_argument("--layers", type=int, help="in place of each model's own number")
    options = parser.parse_args()
    if options.turns < 1 or not all(any(name.startswith(word) for name in workloads.WORKS) for word in options.words):
        parser.error(f"give at least one turn, and some of {', '.join(workloads.WORKS)}")
    return options


def race(name: str, options: argparse.Namespace) -> dict[str, Contender]:
    work, settings = workloads.WORKS[name], Settings(options.threads, options.layers)
    # Compiling a model does not compile its `generate`.
    sides = [side for side in options.sides if side in UNCOMPILED or work.use is not workloads.decoding]
    with contextlib.ExitStack() as stack:
        contenders = {side: Contender(work, side, settings, stack) for side in sides}
        for side, contender in contenders.items():
            expected = contenders.get("eager", contender).result
            error = numpy.abs(contender.result - expected).max() / numpy.abs(expected).max()
            if not error <= work.tolerance:
                raise SystemExit(f"{name}: {side} differs from eager by {error:.2g} of the largest value")
        for _ in range(options.turns):
            for contender in contenders.values():
                contender.take_turn()
    return contenders


def main() -> None:
    options = parse_arguments()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    speedups: dict[tuple[str, str], list[float]] = defaultdict(list)
    print("| Work | Side | Step | Times as fast as the faster peer | Peak memory | First step |\n" + "|---" * 6 + "|")
    for name, work in workloads.WORKS.items():
        if options.words and not name.startswith(tuple(options.words)):
            continue
        contenders = race(name, options)
        peer = min((each.seconds for side, each in contenders.items() if side in PEERS), default=None)
        for side, each in contenders.items():
            speedup = ""
            if peer and side in OURS:
                speedups[work.use.__name__, side].append(peer / each.seconds)
                speedup = f"{peer / each.seconds:.2f}"
            figures = f"{each.seconds * 1e3:,.1f} ms | {speedup} | {each.peak_bytes >> 20:,} MiB"
            print(f"| {name} | {side} | {figures} | {each.first_seconds:.2f} s |", flush=True)
    print()
    for (use, side), ratios in speedups.items():
        print(f"{use}, {side}: {statistics.geometric_mean(ratios):.2f} by geometric mean; least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
