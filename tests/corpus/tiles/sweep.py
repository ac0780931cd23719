"""Tries the Triton cases with other block sizes, stages and warps. `scripts/sweep-triton` runs this.

Each try is compiled, taken to a listing and back, checked, and run to NumPy's result.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter

import triton

import warpsmith

from . import emulated, store  # noqa: F401
from .case import CASES, TARGETS, TCGEN05

# The sizes that a case's result does not depend on.
SIZES = {"BM": [16, 32, 64, 128], "BN": [16, 32, 64, 128, 256], "BK": [32, 64, 128]}


class Skipped(Exception):
    pass


def varied(case, keywords, draw):
    changes = {"num_warps": draw.choice([1, 2, 4, 4, 8]), "num_stages": draw.randint(1, 5)}
    if case.name != "device_tma_reductions":  # Its result has the shape of a tile.
        changes |= {name: draw.choice(sizes) for name, sizes in SIZES.items() if name in keywords}
    if "BLOCK" in keywords:
        changes["BLOCK"] = keywords["BLOCK"] * draw.choice([1, 2, 4])
    return changes


def examine(cubin):
    listing = warpsmith.disassemble(cubin)
    assert listing.endswith(" 0 raw words.\n"), [line for line in listing.splitlines() if ".raw" in line][:3]
    again = warpsmith.disassemble(warpsmith.assemble(listing, check=False))
    assert sorted(again.splitlines()) == sorted(listing.splitlines()), "the listing changed"  # Records may move.
    findings = warpsmith.check(cubin)
    assert not findings, findings[0].message
    if TCGEN05.search(listing):
        raise Skipped("checked, but has tcgen05")


def compile_and_examine(*arguments, **keywords):
    try:
        compiled = triton.compile(*arguments, **keywords)
    except Exception as error:
        raise Skipped("Triton refuses it") from error
    examine(compiled.asm["cubin"])
    return compiled


def attempt(case, target, draw, settings):
    def launch(kernel, *arguments, **keywords):
        settings.update(varied(case, keywords, draw))
        try:
            with store.compiling_with(kernel, compile_and_examine):
                emulated.launch(kernel, *arguments, target=target, **keywords | settings)
        except triton.OutOfResources as error:
            raise Skipped("checked, but too large for the GPU") from error

    case.run(launch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--target", choices=TARGETS)
    parser.add_argument("--only", default="", help="a part of the cases' names")
    options = parser.parse_args()
    choices = [
        (case, target)
        for case in CASES.values()
        for target in case.targets
        if options.only in case.name and options.target in (None, target)
    ]
    outcomes = Counter()
    for seed in range(options.first_seed, options.first_seed + options.count):
        draw, settings = random.Random(seed), {}
        case, target = draw.choice(choices)
        try:
            attempt(case, target, draw, settings)
            outcomes["right"] += 1
        except Skipped as reason:
            outcomes[str(reason)] += 1
        except (AssertionError, warpsmith.Error) as error:
            outcomes["failed"] += 1
            print(f"seed {seed}: {case.name} on {target} with {settings}: {error}", flush=True)
    print(dict(outcomes))
    return int(outcomes["failed"] > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
        sys.exit(main())
