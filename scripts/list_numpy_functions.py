#!/usr/bin/env python3
"""Writes docs/reference/numpy-functions.md from the table that fused functions use. With --check, only compares.

It imports the built package, from build/python unless PYTHONPATH has another.
"""

import importlib
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
MANUAL = ROOT / "docs/reference/numpy-functions.md"
START = "<!-- scripts/list_numpy_functions.py writes the rest. -->\n"

# By the file of python/warpsmith/_lazy/functions/ that has them.
FAMILIES = {
    "Creating arrays": ("creation",),
    "Views and shapes": ("views",),
    "Types": ("types", "methods"),
    "Joining and padding": ("joining", "assembling", "padding"),
    "Selecting and writing elements": ("selection", "choosing"),
    "Comparisons and other elementwise functions": ("comparing",),
    "Reductions and scans": ("reductions", "scans", "ignoring_nan"),
    "Statistics": ("statistics", "quantiles", "histograms"),
    "Sorting and searching": ("sorting",),
    "Products and linear algebra": ("products", "matrices", "einsum", "linalg"),
    "Calculus and polynomials": ("calculus", "polynomials"),
}


def public_names() -> dict[str, Any]:
    names = {name: getattr(np, name) for name in np.__all__}
    names |= {f"linalg.{name}": getattr(np.linalg, name) for name in np.linalg.__all__}
    names["lib.stride_tricks.sliding_window_view"] = np.lib.stride_tricks.sliding_window_view
    return {name: value for name, value in names.items() if callable(value)}


def section(heading: str, names: Iterable[str]) -> str:
    return f"\n## {heading}\n\n" + textwrap.fill(" ".join(f"`{name}`" for name in sorted(names)), 120) + "\n"


def manual() -> str:
    sys.path.append(str(ROOT / "build/python"))
    table = importlib.import_module("warpsmith._lazy.table")
    names = public_names()
    ufuncs = {name for name, value in names.items() if isinstance(value, np.ufunc)}
    files = {
        name: table.FUNCTIONS[value].__module__.rpartition(".")[2]
        for name, value in names.items()
        if value in table.FUNCTIONS and name not in ufuncs
    }
    if strays := set(files.values()).difference(["left_to_numpy"], *FAMILIES.values()):
        sys.exit(f"give {', '.join(strays)} a heading in {Path(__file__).name}")
    left = {name for name, value in names.items() if value in table.LEFT_TO_NUMPY or files.get(name) == "left_to_numpy"}
    dispatched = {name for name, value in names.items() if type(value) is type(np.sum)}
    text = section("Ufuncs", ufuncs - {"isnat"})
    for heading, family in FAMILIES.items():
        text += section(heading, (name for name, file in files.items() if file in family))
    return text + section("Left to NumPy", left) + section("Unsupported", dispatched - left - set(files))


def main() -> None:
    text = MANUAL.read_text()
    current = text[: text.index(START)] + START + manual()
    if "--check" not in sys.argv:
        MANUAL.write_text(current)
    elif text != current:
        sys.exit(f"{MANUAL.relative_to(ROOT)} is out of date; run scripts/{Path(__file__).name}")


if __name__ == "__main__":
    main()
