"""Times single operations, drawn from a seed, beside the faster of NumPy and PyTorch."""

import os

# LLVM's OpenMP threads would otherwise spin for a fifth of a second after each of PyTorch's turns.
os.environ.setdefault("KMP_BLOCKTIME", "1")

import argparse
import time
from pathlib import Path

from . import report
from .contenders import DOORS
from .families import FAMILIES
from .trial import Limits, Trial


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench sweep", description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"some of {', '.join(FAMILIES)}, or functions in them")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="how many cases to time")
    parser.add_argument("--cases", type=int, nargs="+", help="only the cases with these numbers")
    parser.add_argument("--elements", type=float, nargs=2, default=(64, 1e7), metavar=("LEAST", "MOST"))
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=DOORS)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2][: len(os.sched_getaffinity(0))])
    parser.add_argument("--over", type=float, default=2, help="print the cases whose ratio is over this")
    parser.add_argument("--growth", action="store_true", help="also time each case at ten times its size")
    parser.add_argument("--repeat", type=float, metavar="SECONDS", help="only repeat our call, for a profiler")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    known = {*FAMILIES, *(operation.__name__ for family in FAMILIES.values() for operation in family)}
    if not known >= set(options.kinds):
        parser.error(f"the kinds are: {', '.join(sorted(known))}")
    return options


def repeat(trial: Trial, seconds: float) -> None:
    if prepared := trial.prepare():
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            prepared[2][0].repeat(1 + 1_000_000 // trial.draw.elements)


def main() -> None:
    options = parse_arguments()
    limits = options.elements, options.doors, options.threads
    results, growths = [], []
    for number in options.cases or range(1000 * options.count):
        trial = Trial(options.seed, number, Limits(*limits))
        if options.kinds and not {trial.family, trial.operation.__name__} & set(options.kinds):
            continue
        if options.repeat:
            repeat(trial, options.repeat)
        elif result := trial.run():
            results.append(result)
            if options.cases or result.ratio > options.over:
                print(report.line(result), flush=True)
            if options.growth and (larger := Trial(options.seed, number, Limits(*limits, scale=10)).run()):
                growths.append((result, larger))
        if len(results) == options.count:
            break
    report.print_summary(results)
    if growths:
        report.print_growth(growths)
    if options.chart:
        report.draw_chart(results, options.chart)


main()
