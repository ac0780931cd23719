"""What `__array_namespace_info__` gives."""

import contextlib
import itertools
from typing import Any

from .._error import Error
from .._lazy.elementwise import DType
from ._array import device_named
from ._dtypes import STANDARD, Kind, complex128, float64, int64, isdtype


class Info:
    """Every device has the same types."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 16}

    def default_device(self) -> str:
        """It follows `warpsmith.use`."""
        return device_named(None)

    def devices(self) -> tuple[str, ...]:
        """This opens every GPU."""
        found = ["cpu", "emulator", "reference"]
        with contextlib.suppress(Error):
            for gpu in itertools.count():
                found.append(device_named(f"cuda:{gpu}"))
        return tuple(found)

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        """The standard wants a complex type here, even of a library whose `dtypes` has none."""
        device_named(device or "cpu")
        return {"real floating": float64, "complex floating": complex128, "integral": int64, "indexing": int64}

    def dtypes(self, *, device: str | None = None, kind: Kind | tuple[Kind, ...] | None = None) -> dict[str, DType]:
        device_named(device or "cpu")
        return {dtype.name: dtype for dtype in STANDARD if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    return Info()
