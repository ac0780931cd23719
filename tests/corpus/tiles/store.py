"""The folder of compiled kernels, in which each is compiled once. `python -m tiles.store FOLDER TARGET` fills it."""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import triton

from . import cases  # noqa: F401
from .case import CASES
from .launcher import Call, Compiled

os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")  # The default, but Triton warns unless it is stated.


def compiled(call: Call, stem: Path) -> Compiled:
    """Reads STEM.cubin and STEM.json, after writing them if they are missing or of another kernel."""
    cubin, record = Path(f"{stem}.cubin"), Path(f"{stem}.json")
    if not record.exists() or json.loads(record.read_text())["key"] != call.key():
        with tempfile.TemporaryDirectory() as scratch, triton.knobs.cache.scope():
            triton.knobs.cache.dir = scratch
            made = call.compile()
        cubin.write_bytes(made.cubin)
        record.write_text(json.dumps({"key": call.key(), **made.metadata}, default=vars))
    return Compiled(cubin.read_bytes(), json.loads(record.read_text()))


class _Stored(Exception):
    """Ends a case at its launch."""


def store(name: str, target: str, folder: Path) -> None:
    def compile_only(*arguments, **keywords):
        compiled(Call(*arguments, target=target, **keywords), folder / f"{name}.{target}")
        raise _Stored

    with contextlib.suppress(_Stored):
        CASES[name].run(compile_only)


if __name__ == "__main__":
    for case in CASES.values():
        if sys.argv[2] in case.targets:
            store(case.name, sys.argv[2], Path(sys.argv[1]))
