"""Times PyTorch's models on Warpsmith beside eager PyTorch, and the first compiled call beside that of `aot_eager`.

Each measurement has a process of its own, forked after the imports, and the two sides take turns.
"""

import argparse
import contextlib
import functools
import multiprocessing
import resource
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import torch
import transformers

from . import workloads


class Side(NamedTuple):
    build: Callable[..., workloads.Step]
    is_reproducible: bool = False


class Work(NamedTuple):
    ours: Side
    peer: Side
    is_first_call: bool = False


class Figures(NamedTuple):
    seconds: float
    peak_bytes: int


def inside_reproducible(build: Callable[..., workloads.Step], **settings: Any) -> Work:
    build = functools.partial(build, **settings)
    return Work(Side(build, is_reproducible=True), Side(build))


def first_call(family: str, trains: bool) -> Work:
    ours, peer = (functools.partial(workloads.first_call, family, trains, each) for each in ("warpsmith", "aot_eager"))
    return Work(Side(ours), Side(peer), is_first_call=True)


WORKS = {
    "first call, GPT-2 inference": first_call("gpt2", trains=False),
    "first call, GPT-2 training": first_call("gpt2", trains=True),
    "first call, ResNet inference": first_call("resnet", trains=False),
    "first call, ResNet training": first_call("resnet", trains=True),
    "training step, GPT-2": inside_reproducible(workloads.gpt2_training),
    "training step, ResNet-18": inside_reproducible(workloads.resnet_training),
    "inference, GPT-2": inside_reproducible(workloads.gpt2_inference),
    "inference, GPT-2 compiled": Work(
        Side(functools.partial(workloads.gpt2_inference, backend="warpsmith")), Side(workloads.gpt2_inference)
    ),
    "decoding, f32": inside_reproducible(workloads.decoding),
    "decoding, bf16": inside_reproducible(workloads.decoding, dtype="bfloat16"),
    "small operators": inside_reproducible(workloads.small_operators),
}


def measure(side: Side, is_first_call: bool, options: argparse.Namespace) -> Figures:
    """The peak is what the process has added since the imports, so it includes the model and its optimiser."""
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    step = side.build(**({"layers": options.layers} if options.layers else {}))
    clock, times = time.process_time if options.processor_time else time.perf_counter, []
    with contextlib.ExitStack() as stack:
        if side.is_reproducible:
            import warpsmith.torch  # Only here, since a first call has to pay for it.

            stack.enter_context(warpsmith.torch.reproducible(seed=0))
        for _ in range(1 if is_first_call else 1 + options.steps):
            start = clock()
            step()
            times.append(clock() - start)
    return Figures(min(times[1:] or times), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - resident) << 10)


def in_new_process(side: Side, work: Work, options: argparse.Namespace) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(measure, side, work.is_first_call, options).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m torch_models", description=__doc__)
    parser.add_argument("words", nargs="*", help="only work with one of these in its name")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--turns", type=int, default=3, help="processes for each side; the best counts")
    parser.add_argument("--steps", type=int, default=2, help="timed steps in each, after one to warm up")
    parser.add_argument("--layers", type=int, help="in place of each model's own number")
    parser.add_argument("--processor-time", action="store_true", help="and not the wall's, for a busy machine")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    for name in ("GPT2LMHeadModel", "LlamaForCausalLM", "ResNetForImageClassification"):
        getattr(transformers, name)  # They are imported when they are first named.

    print("| Work | Warpsmith | Peer | Ratio | Peak memory | Peer's | Ratio |\n|---|---|---|---|---|---|---|")
    for name, work in WORKS.items():
        if options.words and not any(word in name for word in options.words):
            continue
        turns = [[in_new_process(side, work, options) for side in (work.ours, work.peer)] for _ in range(options.turns)]
        ours, peer = (Figures(min(each)[0], min(x.peak_bytes for x in each)) for each in zip(*turns, strict=True))
        times = f"{ours.seconds * 1e3:,.1f} ms | {peer.seconds * 1e3:,.1f} ms | {ours.seconds / peer.seconds:.2f}"
        peaks = f"{ours.peak_bytes >> 20:,} MiB | {peer.peak_bytes >> 20:,} MiB"
        print(f"| {name} | {times} | {peaks} | {ours.peak_bytes / max(peer.peak_bytes, 1):.2f} |", flush=True)


if __name__ == "__main__":
    main()
