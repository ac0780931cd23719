"""Importing this fills `CASES`.

To add a case, write a kernel in one of these files, and beside it a function with `@case` (see case.py). The next build
compiles it for each target, and every test of the corpus then includes it.
"""

from . import atomics, attention, descriptors, elementwise, products, rows, scans

__all__ = ["atomics", "attention", "descriptors", "elementwise", "products", "rows", "scans"]
