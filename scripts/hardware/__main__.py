"""Runs one part's cases and prints their outcomes as JSON: `python -m hardware PART SECONDS`.

A worker process runs the cases in order. One fault on a GPU spoils the rest of its process, so a case that fails,
crashes or hangs ends the worker, and a new one takes the cases after it.
"""

import faulthandler
import functools
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

from . import adamw, arrays, first_results, training
from .cases import Cases, Skipped
from .libraries import CuPy, PyTorch

PARTS: dict[str, Callable[[], Cases]] = {
    "pytorch_arrays": functools.partial(arrays.cases, PyTorch),
    "cupy_arrays": functools.partial(arrays.cases, CuPy),
    "first_results": first_results.cases,
    "call_times": arrays.call_times,
    "adamw": adamw.cases,
    "training": training.cases,
}
PACKAGES = ["numpy", "torch", "cupy-cuda12x", "cupy-cuda13x"]
ALL_SKIPPED = 77  # The exit status, as in Automake's tests.
Outcome = dict[str, Any]


def work(cases: Cases, names: list[str], seconds: float) -> None:
    """Writes a line for each case that passes or is skipped. A case may take half of the time that is left."""
    deadline = time.monotonic() + seconds
    outcomes = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library prints must not be taken for an outcome.
    faulthandler.enable()
    status = 0
    try:
        for name in names:
            faulthandler.dump_traceback_later(max((deadline - time.monotonic()) / 2, 1), exit=True)
            try:
                outcome = {"name": name, "passed": True} | (cases[name]() or {})
            except Skipped as reason:
                outcome = {"name": name, "skipped": str(reason)}
            print(json.dumps(outcome), file=outcomes)
    except Exception:
        traceback.print_exc()
        status = 1
    os._exit(status)  # Shutting down in order could wait for a GPU that has hung.


def run_worker(part: str, names: list[str], seconds: float) -> list[Outcome]:
    """The outcomes of the first few of these cases. There is at least one."""
    if seconds < 2:
        return [{"name": name, "passed": False, "failure": "there was no time left to run it"} for name in names]
    command = [sys.executable, "-m", "hardware", part, str(seconds), *names]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    outcomes = [json.loads(line) for line in ended.stdout.splitlines()]
    if len(outcomes) < len(names):
        failure = f"{ended.stderr[-4000:]}(status {ended.returncode})"
        outcomes.append({"name": names[len(outcomes)], "passed": False, "failure": failure})
    return outcomes


def versions() -> dict[str, str]:
    installed = (each for name in PACKAGES for each in importlib.metadata.distributions(name=name))
    return {"python": platform.python_version()} | {each.name: each.version for each in installed}


def main() -> None:
    part, seconds, *names = sys.argv[1:]
    cases = PARTS[part]()
    if names:
        work(cases, names, float(seconds))
    deadline = time.monotonic() + float(seconds)
    outcomes: list[Outcome] = []
    while len(outcomes) < len(cases):
        outcomes += run_worker(part, list(cases)[len(outcomes) :], deadline - time.monotonic())
    failures = [each for each in outcomes if "failure" in each]
    skips = sum("skipped" in each for each in outcomes)
    counts = {"passed": len(outcomes) - len(failures) - skips, "failed": len(failures), "skipped": skips}
    print(json.dumps({"versions": versions()} | counts | {"cases": outcomes}, indent=2))
    if failures:
        sys.exit("\n".join(f"{each['name']}: {each['failure']}" for each in failures))
    if skips == len(outcomes):
        print(outcomes[0]["skipped"], file=sys.stderr)
        sys.exit(ALL_SKIPPED)


if __name__ == "__main__":
    main()
