"""Data types, which are NumPy's own objects, and the questions about them."""

import builtins
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from .._lazy.elementwise import DType, is_float
from .._lazy.functions import types
from .._lazy.functions.steps import limits_of
from .._lazy.operands import checked_dtype, is_lazy, is_weak
from .._lazy.table import Unsupported
from ._array import Array, refusal

__all__ = [
    "bfloat16", "bool", "can_cast", "complex128", "complex64", "finfo", "float16", "float32", "float64", "iinfo",
    "int16", "int32", "int64", "int8", "isdtype", "result_type", "uint16", "uint32", "uint64", "uint8",
]  # fmt: skip

Kind = DType | str

bool: DType = np.dtype(np.bool)
int8: DType = np.dtype(np.int8)
int16: DType = np.dtype(np.int16)
int32: DType = np.dtype(np.int32)
int64: DType = np.dtype(np.int64)
uint8: DType = np.dtype(np.uint8)
uint16: DType = np.dtype(np.uint16)
uint32: DType = np.dtype(np.uint32)
uint64: DType = np.dtype(np.uint64)
float32: DType = np.dtype(np.float32)
float64: DType = np.dtype(np.float64)

STANDARD = (bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64)

# The standard lacks these two.
float16: DType = np.dtype(np.float16)
bfloat16: DType = np.dtype(ml_dtypes.bfloat16)

# No array has these two. Portable code names them to ask whether one does.
complex64: DType = np.dtype(np.complex64)
complex128: DType = np.dtype(np.complex128)

# Each kind of the standard's, as NumPy's letters.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def usable(dtype: Any) -> Any:
    """The type of an array that is to be made, or None if the function is to choose."""
    try:
        return None if dtype is None else checked_dtype(dtype)
    except Unsupported:
        is_complex = np.dtype(dtype).kind == "c"
        advice = "keep the real and imaginary parts in two arrays" if is_complex else "use a real type of up to 64 bits"
        raise refusal(f"the type {np.dtype(dtype)}", advice) from None


def _dtype_of(value: Any) -> DType:
    return np.dtype(value.dtype if is_lazy(value) or isinstance(value, np.ndarray) else value)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DType | Array, /) -> FloatInfo:
    limits = limits_of(_dtype_of(type))
    eps, most, least, smallest = map(float, (limits.eps, limits.max, limits.min, limits.smallest_normal))
    return FloatInfo(limits.bits, eps, most, least, smallest, limits.dtype)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    limits = np.iinfo(_dtype_of(type))
    return IntegerInfo(limits.bits, limits.max, limits.min, limits.dtype)


def isdtype(dtype: DType, kind: Kind | tuple[Kind, ...]) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    dtype = np.dtype(dtype)
    if not isinstance(kind, str):
        return builtins.bool(dtype == kind)
    if kind not in _KINDS:
        raise ValueError(f"the kind {kind!r} is not one of {', '.join(map(repr, _KINDS))}")
    return ("f" if is_float(dtype) else dtype.kind) in _KINDS[kind]


def can_cast(from_: DType | Array, to: DType, /) -> builtins.bool:
    return types.can_cast(from_, to)


def result_type(*arrays_and_dtypes: Array | DType | float) -> DType:
    given = arrays_and_dtypes
    typed = types.result_type(*[each for each in given if not is_weak(each)] or given)
    return typed if typed == bfloat16 else types.result_type(*given)
