"""Questions about types, which need no element."""

from typing import Any

import numpy as np

from ..elementwise import DType
from ..operands import is_lazy
from ..table import implements


def _type_of(value: Any) -> Any:
    return value.dtype if is_lazy(value) else value


@implements(np.result_type)
def result_type(*arrays_and_dtypes: Any) -> DType:
    return np.result_type(*map(_type_of, arrays_and_dtypes))


@implements(np.can_cast)
def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(_type_of(from_), _type_of(to), casting)


@implements(np.isrealobj)
def _isrealobj(x: Any) -> bool:
    return True


@implements(np.iscomplexobj)
def _iscomplexobj(x: Any) -> bool:
    return False
