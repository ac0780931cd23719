"""Prints the seconds that one contender takes to import, and then to give its first result of one program."""

import importlib
import sys
import time

import numpy as np

from .checks import copies, require_close
from .peers import FORMS
from .program import all_programs

# `warpsmith.fuse` is imported at its first use, so it is asked for here, where that is counted as importing.
DECORATORS = {"warpsmith": "fuse", "numba": "njit", "jax": "jit"}


def main(contender: str, name: str) -> None:
    program = next(each for each in all_programs() if each.name == name)
    arguments = program.arguments(np.random.default_rng(0), program.small_size)
    given = copies(arguments)
    start = time.perf_counter()
    getattr(importlib.import_module(contender), DECORATORS[contender])
    imported = time.perf_counter()
    result = FORMS[contender](program)(*given)
    finished = time.perf_counter()
    require_close(result, program.numpy, arguments, contender)
    print(imported - start, finished - imported)


if __name__ == "__main__":
    main(*sys.argv[1:])
