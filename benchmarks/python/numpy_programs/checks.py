"""Holds a contender's results to NumPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np


def copies(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Some programs write their arguments."""
    return tuple(each.copy() if isinstance(each, np.ndarray) else each for each in arguments)


def require_close(found: Any, function: Callable[..., Any], arguments: tuple[Any, ...], contender: str) -> None:
    """Integers are equal, but for pixels, which a peer may round the other way."""
    wanted = function(*copies(arguments))
    for ours, theirs in zip(*(each if isinstance(each, tuple) else (each,) for each in (found, wanted)), strict=True):
        label = f"{function.__name__} with {contender}"
        if theirs.dtype.kind == "f":
            tolerance = (1e-4 if theirs.dtype == np.float32 else 1e-10) * np.abs(theirs).max()
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=label)
        elif contender == "jax" and theirs.dtype == np.uint8:
            np.testing.assert_allclose(ours.astype(int), theirs, rtol=0, atol=1, err_msg=label)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=label)
