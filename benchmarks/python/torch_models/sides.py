"""The ways to run a model. Each has a process of its own, so that none gets another's heap, threads or imports."""

import contextlib
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import torch

from . import workloads

OURS = ("warpsmith", "reproducible")
PEERS = ("eager", "inductor", "aot_eager")
UNCOMPILED = ("reproducible", "eager")
_TURN_SECONDS = 0.2


class Settings(NamedTuple):
    threads: int
    layers: int | None


class Turn(NamedTuple):
    seconds: float  # The median step's.
    peak_bytes: int  # Beyond what the imports took, so it includes the model, its optimiser and what a compiler keeps.


def _memory(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) << 10


@contextlib.contextmanager
def stepping(work: workloads.Work, side: str, settings: Settings) -> Iterator[workloads.Step]:
    """A compiled training step is also inside `reproducible`, so that its clipping and its optimiser are ours too."""
    torch.set_num_threads(settings.threads)
    torch.manual_seed(0)
    model, batch = work.build(**({"layers": settings.layers} if settings.layers else {}))
    step = work.use(model if side in UNCOMPILED else torch.compile(model, backend=side), batch)
    if side == "reproducible" or (side == "warpsmith" and work.use is workloads.training):
        import warpsmith.torch

        with warpsmith.torch.reproducible(seed=0):
            yield step
    else:
        yield step


def _serve(pipe: Connection, work: workloads.Work, side: str, settings: Settings) -> None:
    imports = _memory("VmRSS")
    with stepping(work, side, settings) as step:
        start = time.perf_counter()
        result = step().float().numpy()
        seconds = time.perf_counter() - start
        step()  # A first call may change the model's config, and Dynamo then traces the second too.
        pipe.send((seconds, result))
        del result
        while pipe.recv():
            Path("/proc/self/clear_refs").write_text("5")  # This starts a new high-water mark.
            times: list[float] = []
            while sum(times) < _TURN_SECONDS:
                start = time.perf_counter()
                step()
                times.append(time.perf_counter() - start)
            pipe.send(Turn(statistics.median(times), _memory("VmHWM") - imports))


class Contender:
    """Its process is stopped between turns, since idle OpenMP threads spin."""

    def __init__(self, work: workloads.Work, side: str, settings: Settings, stack: contextlib.ExitStack) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, work, side, settings))
        process.start()
        theirs.close()
        stack.callback(process.join)
        stack.callback(process.kill)
        assert process.pid is not None
        self._pid = process.pid
        self.first_seconds, self.result = self._answer()
        self.turns: list[Turn] = []

    def take_turn(self) -> None:
        os.kill(self._pid, signal.SIGCONT)
        self._pipe.send(True)
        self.turns.append(self._answer())

    @property
    def seconds(self) -> float:
        return min(turn.seconds for turn in self.turns)

    @property
    def peak_bytes(self) -> int:
        return max(turn.peak_bytes for turn in self.turns)

    def _answer(self) -> Any:
        answer = self._pipe.recv()
        os.kill(self._pid, signal.SIGSTOP)
        return answer
