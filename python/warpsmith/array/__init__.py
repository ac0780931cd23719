"""The Array API standard, 2025.12, for all real types. Arrays are lazy: work is fused when a value is needed.

    import warpsmith.array as xp
    y = numpy.asarray(xp.sum(xp.sin(xp.asarray(x)) ** 2, axis=0))

Each function is the one that `warpsmith.fuse` has for NumPy, under the standard's signature. Where the standard leaves
a choice open, it is therefore NumPy's.
"""

# ruff: noqa: F403

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import TYPE_CHECKING

from .. import __version__ as __version__
from . import linalg as linalg
from ._array import API_VERSION as _API_VERSION
from ._array import Array as Array
from ._array import lacking as _lacking
from ._creation import *
from ._dtypes import *
from ._elementwise import *
from ._info import __array_namespace_info__ as __array_namespace_info__
from ._manipulation import *
from ._searching import *
from ._statistics import *

__array_api_version__ = _API_VERSION
newaxis = None

if not TYPE_CHECKING:
    __getattr__ = _lacking(__name__, "fft")
