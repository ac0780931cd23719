"""Prints how many times as fast `warpsmith.fuse` is as NumPy and numba, and how much sooner its first result comes."""

import argparse
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import warpsmith

from .checks import copies, require_close
from .peers import FORMS, Function
from .program import Program, all_programs

PARTS = ("speed", "first", "call")
TURNS = 5

Clock = Callable[[], float]


def best_times(functions: list[Function], arguments: tuple[Any, ...], clock: Clock) -> list[float]:
    """They take turns, so that a busy machine disturbs all alike. A turn's first call wakes its threads."""
    best = [float("inf")] * len(functions)
    for _ in range(TURNS):
        for index, function in enumerate(functions):
            given = copies(arguments)
            time.sleep(0.02)  # The last contender's threads may still be spinning.
            for _ in range(3 if index > 0 else 2):
                start = clock()
                function(*given)
                best[index] = min(best[index], clock() - start)
    return best


def report_speed(programs: list[Program], peers: list[str], clock: Clock) -> None:
    names = ["NumPy", *(each for each in peers if each != "jax")]
    print(f"{'Speed':18}{'Warpsmith':>12}" + "".join(f"{name:>22}" for name in names))
    ratios = []
    for program in programs:
        arguments = program.arguments(np.random.default_rng(0), program.size)
        forms = {name: FORMS[name](program) for name in ["warpsmith", *names[1:]]}
        for name, form in forms.items():
            require_close(form(*copies(arguments)), program.numpy, arguments, name)
        times = best_times([program.numpy, *forms.values()], arguments, clock)
        ours = times.pop(1)
        ratios.append([each / ours for each in times])
        cells = "".join(f"{each * 1e3:11.2f} ms {each / ours:6.2f}x" for each in times)
        print(f"{program.name:18}{ours * 1e3:9.2f} ms{cells}", flush=True)
    for label, summary in ("geometric mean", statistics.geometric_mean), ("least", min):
        print(f"{label:30}" + "".join(f"{summary(column):21.2f}x" for column in zip(*ratios, strict=True)))


def first_result(contender: str, program: Program, clock: Clock) -> list[float]:
    command = [sys.executable, "-m", f"{__package__}.first_result", contender, program.name, clock.__name__]
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return [float(each) for each in subprocess.check_output(command, env=environment).split()]


def report_first_results(programs: list[Program], peers: list[str], clock: Clock) -> None:
    """Each figure is from a process of its own, which has imported NumPy and made a small input."""
    print(f"{'First result':18}{'Warpsmith':>12}" + "".join(f"{name:>22}" for name in peers))
    rows = []
    for program in programs:
        rows.append([first_result(contender, program, clock) for contender in ["warpsmith", *peers]])
        ours, *theirs = (times[-1] for times in rows[-1])
        cells = "".join(f"{each * 1e3:11.0f} ms {each / ours:6.0f}x" for each in theirs)
        print(f"{program.name:18}{ours * 1e3:9.2f} ms{cells}", flush=True)
    for label, first in ("geometric mean", 1), ("with the import", 0):
        columns = zip(*rows, strict=True)
        ours, *theirs = (statistics.geometric_mean(sum(times[first:]) for times in column) for column in columns)
        print(f"{label:18}{ours * 1e3:9.2f} ms" + "".join(f"{t * 1e3:11.0f} ms {t / ours:6.0f}x" for t in theirs))


SMALL_CALLS: dict[str, Function] = {
    "(a * b + c) * 2.0 - a / b": lambda a, b, c: (a * b + c) * 2.0 - a / b,
    "np.sqrt(a * a + b * b) - c": lambda a, b, c: np.sqrt(a * a + b * b) - c,
}


def report_small_calls() -> None:
    arguments = copies(tuple(np.random.default_rng(0).random((3, 64))))
    for text, function in SMALL_CALLS.items():
        fused = warpsmith.fuse(function)
        require_close(fused(*arguments), function, arguments, "warpsmith")
        timers = [timeit.Timer("f(*x)", globals={"f": each, "x": arguments}) for each in (fused, function)]
        ours, theirs = np.min([[timer.timeit(200) / 200 for timer in timers] for _ in range(100)], axis=0)
        print(f"{text} on 64 elements: {ours * 1e6:.1f} us, which is {ours / theirs:.2f} times NumPy's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="parts of the names of the programs to run; all by default")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--peers", nargs="*", choices=("numba", "jax"), default=["numba", "jax"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="one is timed by CPU time")
    options = parser.parse_args()
    programs = [each for each in all_programs() if any(part in each.name for part in options.programs or [""])]
    if not programs:
        parser.error(f"the programs are {', '.join(each.name for each in all_programs())}")
    os.environ["NUMBA_NUM_THREADS"] = str(options.threads)
    clock = time.process_time if options.threads == 1 else time.perf_counter
    if "speed" in options.parts:
        with warpsmith.use(threads=options.threads):
            report_speed(programs, options.peers, clock)
    if "first" in options.parts:
        report_first_results(programs, options.peers, clock)
    if "call" in options.parts:
        report_small_calls()


if __name__ == "__main__":
    main()
