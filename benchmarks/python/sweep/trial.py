"""Draws one case from a seed and its number, checks our result and times it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import threadpoolctl
import torch
from peers.race import settle

from . import contenders
from .case import OUT, TYPE_NAMES, Array, Case
from .contenders import Contender, Setting
from .draw import Draw
from .families import FAMILIES, WEIGHTS

TURNS = 5
TURN_SECONDS = 1e-3
LONG_SECONDS = 0.03  # A call this long has only two turns.


@dataclass(frozen=True)
class Limits:
    """What may be drawn. A narrower choice of door, threads or size leaves the rest of a case as it was."""

    elements: tuple[float, float]
    doors: Sequence[str]
    threads: Sequence[int]
    scale: int = 1


@dataclass(frozen=True)
class Result:
    number: int
    family: str
    operation: str
    operands: str
    elements: int
    door: str
    threads: int
    output: str
    seconds: float
    peer: str
    ratio: float  # Our time over the faster peer's.


def describe(x: Array) -> str:
    strides = "" if x.flags.c_contiguous else "".join(f":{stride // x.itemsize}" for stride in x.strides)
    return f"{TYPE_NAMES[x.dtype]}[{','.join(map(str, x.shape))}]{strides}"


def require_agreement(case: Case, ours: Array, theirs: Array) -> None:
    """The tolerance is wide, since NumPy adds the rows of a column sum one by one. The tests hold us to the bit."""
    step = max(1, ours.size // 5000)
    a, b = (x.flat[::step].astype(float) for x in (ours, theirs))
    is_exact = ours.dtype.kind in "iub"
    allowed = 0 if is_exact else 0.03 * max(np.abs(b).max(), 1e-3)
    if ours.size != theirs.size or not np.isclose(a, b, rtol=0, atol=allowed).all():
        raise SystemExit(f"Our result for {case.text} is not the peer's.")


def best_times(field: Sequence[Contender], threads: int) -> list[float]:
    """Turns are short and in rotation, so that a busy machine disturbs all alike, and the best turn not at all."""

    def turn(contender: Contender, count: int) -> float:
        if threads > 1:
            settle()
            contender.repeat(1)
        return contender.repeat(count) / count

    estimates = [turn(each, 1) for each in field]
    estimates = [turn(each, 8) if was < TURN_SECONDS / 8 else was for each, was in zip(field, estimates, strict=True)]
    fastest_peer = min(estimates[1:])
    best = [math.inf] * len(field)
    for _ in range(TURNS if min(estimates) < LONG_SECONDS else 2):
        for index, (each, estimate) in enumerate(zip(field, estimates, strict=True)):
            if index == 0 or estimate < 4 * fastest_peer or estimate < TURN_SECONDS:
                best[index] = min(best[index], turn(each, math.ceil(TURN_SECONDS / estimate)))
    return best


class Trial:
    def __init__(self, seed: int, number: int, limits: Limits) -> None:
        self.number = number
        self.limits = limits
        random = np.random.default_rng([seed, number])
        self.shares = random.random(3)
        low, high = limits.elements
        self.draw = Draw(random, round(low * (high / low) ** random.random()), limits.scale)
        self.family = self.draw.weighted(WEIGHTS)
        self.operation = self.draw.weighted(FAMILIES[self.family])

    def prepare(self) -> tuple[Case, Setting, list[Contender]] | None:
        """We are the first contender. There is nothing to time if none of the allowed doors takes the case."""
        threads = self.limits.threads[int(self.shares[0] * len(self.limits.threads))]
        torch.set_num_threads(threads)
        threadpoolctl.threadpool_limits(threads, "blas")
        case = self.operation(self.draw)
        # We are given an output only if a peer can take one too.
        has_output = self.shares[1] < 0.3 and any(OUT in code for code in (case.numpy, case.torch) if code)
        rivals = contenders.peers(case, has_output)
        doors = [door for door in contenders.doors_for(case, rivals) if door in self.limits.doors]
        if not doors or not rivals:
            return None
        setting = Setting(doors[int(self.shares[2] * len(doors))], threads, has_output)
        expected = rivals["NumPy"] if setting.door == "fuse" else rivals.get("PyTorch") or rivals["NumPy"]
        ours = contenders.ours(case, setting, expected)
        if case.is_checked:
            require_agreement(case, ours.result, expected.result)
        return case, setting, [ours, *rivals.values()]

    def run(self) -> Result | None:
        if not (prepared := self.prepare()):
            return None
        case, setting, field = prepared
        seconds, *others = best_times(field, setting.threads)
        return Result(
            self.number,
            self.family,
            case.name,
            " ".join(map(describe, case.inputs.values())),
            max(x.size for x in (field[0].result, *case.inputs.values())),
            setting.door,
            setting.threads,
            "given" if setting.has_output else "fresh",
            seconds,
            field[1 + others.index(min(others))].name,
            seconds / min(others),
        )
