"""Prints the seconds that one contender takes to be imported, and then to give a first result."""

import importlib
import sys
import time

import numpy as np

from .checks import copies, require_close
from .peers import FORMS
from .program import all_programs


def main(contender: str, name: str, clock_name: str) -> None:
    clock = getattr(time, clock_name)
    program = next(each for each in all_programs() if each.name == name)
    arguments = program.arguments(np.random.default_rng(0), program.small_size)
    given = copies(arguments)
    start = clock()
    importlib.import_module(contender)
    imported = clock()
    result = FORMS[contender](program)(*given)
    finished = clock()
    require_close(result, program.numpy, arguments, contender)
    print(imported - start, finished - imported)


if __name__ == "__main__":
    main(*sys.argv[1:])
