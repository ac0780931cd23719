"""Times Warpsmith beside its peers, checks that their results agree, and prints the ratios."""

import argparse
import os

import torch

from . import indexing, pointwise, products, report, rows
from .race import keep_freed_memory
from .workload import Setting, Timing, Workload

WORKLOADS = [each for kind in (pointwise, rows, indexing, products) for each in kind.WORKLOADS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="run only work whose name has one of these in it")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: every core")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--growth", action="store_true", help="also a tenth and ten times the size, and one thread")
    arguments = parser.parse_args()
    if arguments.threads < 1 or not arguments.scale > 0:
        parser.error("--threads and --scale must be positive")
    words = [word.lower() for word in arguments.words] or [""]
    arguments.workloads = [each for each in WORKLOADS if any(word in each.name.lower() for word in words)]
    if "decoding" in words:
        from . import decoding  # Its peer takes minutes to install, so it is there only on request.

        arguments.workloads += decoding.WORKLOADS
    if not arguments.workloads:
        parser.error(
            "no work has such a name; the names are: " + "; ".join(each.name for each in WORKLOADS) + "; decoding"
        )
    return arguments


def measure(workload: Workload, setting: Setting) -> Timing:
    torch.set_num_threads(setting.threads if workload.threaded else 1)
    torch.manual_seed(0)
    return workload.measure(setting)


def main() -> None:
    arguments = parse_arguments()
    keep_freed_memory()

    results = []
    report.print_heading(report.RATIO_COLUMNS)
    for workload in arguments.workloads:
        results.append((workload, measure(workload, Setting(arguments.threads, arguments.scale))))
        report.print_ratios(*results[-1])

    if arguments.growth:
        report.print_heading(report.GROWTH_COLUMNS)
        for workload, base in results:
            settings = report.growth_settings(workload, Setting(arguments.threads, arguments.scale))
            if any(settings):
                report.print_growth(workload, base, [measure(workload, each) if each else None for each in settings])


main()
