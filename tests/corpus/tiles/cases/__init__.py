"""Importing this fills `CASES`."""

from . import atomics, attention, descriptors, elementwise, products, rows, scans

__all__ = ["atomics", "attention", "descriptors", "elementwise", "products", "rows", "scans"]
