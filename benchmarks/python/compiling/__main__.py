"""Times the way from text to cubin through Python, for drawn programs, beside nvJitLink on our PTX and NVRTC on CUDA.

Nobody compiles a program twice. The kinds are shuffled, so the processor cannot learn the path of any one of them.
"""

import argparse
import itertools
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median

import numpy as np

import warpsmith

from . import nvidia
from .programs import KINDS, Draw, Source

OURS = "Warpsmith"
PEERS = ("nvJitLink", "NVRTC")


@dataclass
class Trial:
    kind: str
    target: str
    is_fixed: bool
    source: Source
    seconds: dict[str, float] = field(default_factory=dict)

    def compile(self) -> bytes:
        return warpsmith.Program(self.source.text).compile(self.source.declarations, target=self.target).cubin

    def image(self) -> warpsmith.Image:
        return warpsmith.Program(self.source.text).compile(self.source.declarations, target=self.target)

    def time(self, contender: str, compiler: Callable[..., bytes], *arguments: str) -> bytes:
        start = time.perf_counter()
        cubin = compiler(*arguments)
        self.seconds[contender] = time.perf_counter() - start
        return cubin

    def time_peers(self, peers: Sequence[str]) -> None:
        if "nvJitLink" in peers:
            image = warpsmith.Program(self.source.text).compile(
                self.source.declarations, target=self.target, emit="ptx"
            )
            self.time("nvJitLink", nvidia.nvjitlink, image.ptx, self.target)
        if "NVRTC" in peers and self.source.cuda:
            require_agreement(self.source, self.time("NVRTC", nvidia.nvrtc, self.source.cuda, self.target))


def require_agreement(source: Source, cubin: bytes) -> None:
    """The CUDA is written apart from our text, so it is run on the emulator to show that it does the same work."""
    widths = source.declarations["x"].rstrip("]").split(",")[1:]
    x = np.random.default_rng(0).uniform(-1, 1, (2, *map(int, widths)) if widths else 256).astype(np.float32)
    y = np.empty_like(x)
    warpsmith.launch(cubin, "kernel", [x, y, np.int64(len(x))], grid=1, block=256, checks=False)
    np.testing.assert_allclose(y, warpsmith.Program(source.text).run({"x": x}, device="cpu")["y"], 1e-3, 1e-5)


def draw_trials(options: argparse.Namespace, turn: str) -> list[Trial]:
    """One of each kind for each target, with a fixed count of rows and with one that is given at run time."""
    trials = [
        Trial(kind, target, is_fixed, KINDS[kind](Draw(f"{options.seed} {turn} {kind} {target} {is_fixed}", is_fixed)))
        for kind, target, is_fixed in itertools.product(options.kinds or KINDS, options.targets, (True, False))
    ]
    random.Random(turn).shuffle(trials)
    return trials


def ratios(trials: Iterable[Trial], peer: str) -> list[float]:
    return [trial.seconds[peer] / trial.seconds[OURS] for trial in trials if peer in trial.seconds]


def least_ratio(trials: Sequence[Trial], peer: str) -> float:
    """Among kinds, targets and ways to give the rows. Each has a median, since one interrupt outlasts a compilation."""
    groups: dict[object, list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.kind, trial.target, trial.is_fixed), []).append(trial)
    return min(median(ratios(group, peer)) for group in groups.values())


def print_row(name: str, trials: Sequence[Trial]) -> None:
    instructions = geometric_mean(sum(kernel.instructions for kernel in trial.image().kernels) for trial in trials)
    cells = [name, f"{instructions:,.0f}", f"{geometric_mean(trial.seconds[OURS] for trial in trials) * 1e6:,.0f} µs"]
    linked, from_cuda = (ratios(trials, peer) for peer in PEERS)
    cells += [f"{geometric_mean(linked):,.0f}", f"{least_ratio(trials, 'nvJitLink'):,.0f}"] if linked else ["", ""]
    print("|", " | ".join([*cells, f"{geometric_mean(from_cuda):,.0f}" if from_cuda else ""]), "|")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench compiling", description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"some of {', '.join(KINDS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--turns", type=int, default=5, help="each has two programs of each kind for each target")
    parser.add_argument("--targets", nargs="+", default=["sm_86", "sm_90"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="give none for a profiler")
    options = parser.parse_args()
    if options.turns < 1 or not KINDS.keys() >= set(options.kinds):
        parser.error(f"give at least one turn, and kinds among {', '.join(KINDS)}")
    return options


def main() -> None:
    options = parse_arguments()
    # Everybody loads libraries and fills tables in a first compilation.
    Trial("", options.targets[0], True, KINDS["short_chain"](Draw("first", True))).time_peers(options.peers)
    trials: list[Trial] = []
    for turn in range(options.turns):
        # The peers have emptied the processor's caches, so other programs go first.
        timed = draw_trials(options, f"{turn}")
        for trial in draw_trials(options, f"before {turn}") + draw_trials(options, f"just before {turn}") + timed:
            trial.time(OURS, trial.compile)
        for trial in timed:
            trial.time_peers(options.peers)
        trials += timed

    print(f"| Kind | Instructions | {OURS} | Times as fast as nvJitLink | At least | As NVRTC |\n" + "|---" * 6 + "|")
    for kind in options.kinds or KINDS:
        print_row(kind, [trial for trial in trials if trial.kind == kind])
    print_row("All", trials)


main()
