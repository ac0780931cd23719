"""The calls of ufuncs that bindings/array_elementwise.cpp does not record itself."""

from typing import Any

import numpy as np

from .. import _core
from .elementwise import DType, is_comparison, is_supported, unchecked_power
from .operands import (
    Array,
    as_array,
    astype,
    broadcast_to,
    copy,
    count_true,
    deliver,
    first_lazy,
    is_lazy,
    is_weak,
    require_cast,
    where,
)
from .table import FUNCTIONS, Unsupported


def is_operand(value: object) -> bool:
    """Anything else, such as a data frame or a string, is left to its own operators."""
    return is_lazy(value) or isinstance(value, np.ndarray | np.generic | int | float | complex | list | tuple | range)


def _in_range(ufunc: np.ufunc, operands: list[Any], loop: tuple[DType, ...], like: Array) -> list[Any]:
    """Python's numbers get their types. NumPy refuses one that is out of range, unless it is only compared."""
    arrays = []
    for operand, dtype in zip(operands, loop, strict=False):
        if type(operand) is int and is_comparison(ufunc) and dtype.kind in "iu":
            fits = np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max
            operand = np.asarray(operand, dtype) if fits else np.asarray(np.inf if operand > 0 else -np.inf)
        elif is_weak(operand):
            operand = np.asarray(operand, dtype)
        arrays.append(as_array(operand, like))
    return arrays


def _in_loop_types(ufunc: np.ufunc, operands: list[Any], loop: tuple[DType, ...], like: Array) -> list[Array]:
    return [astype(each, dtype) for each, dtype in zip(_in_range(ufunc, operands, loop, like), loop, strict=False)]


def _loop(ufunc: np.ufunc, operands: list[Any], out: Array | None, signature: Any, casting: Any) -> tuple[DType, ...]:
    """The types in which NumPy would take the operands, and then those of its results."""
    types = tuple(type(each) if is_weak(each) else each.dtype for each in operands)
    results = (None,) * ufunc.nout if out is None else (out.dtype,)
    fixed = {} if signature is None else {"signature": signature}
    loop = ufunc.resolve_dtypes((*types, *results), casting=casting, **fixed)
    if not all(map(is_supported, loop)):
        raise Unsupported(f"with the type {loop[-1]}")
    return loop


def typed(ufunc: np.ufunc, *operands: Any) -> list[Array]:
    """The operands, in the types of NumPy's loop for them. One of them is lazy."""
    given = list(operands)
    return _in_loop_types(ufunc, given, _loop(ufunc, given, None, None, "same_kind"), first_lazy(given))


def _elementwise(
    ufunc: np.ufunc, operands: list[Any], out: Array | None, like: Array, signature: Any, casting: Any
) -> Array:
    loop = _loop(ufunc, operands, out, signature, casting)
    if signature is None and (result := _core.elementwise(ufunc, operands)) is not None:
        return result
    operands = (_in_range if signature is None else _in_loop_types)(ufunc, operands, loop, like)
    if ufunc is np.power and loop[1].kind == "i":
        if count_true(operands[1] < 0):
            raise ValueError("Integers to negative integer powers are not allowed.")
        return _core.elementwise(unchecked_power, operands)
    if (result := _core.elementwise(ufunc, operands)) is None:
        raise Unsupported
    return result


def _finish(result: Array, out: Any, mask: Any, casting: Any, order: str) -> Any:
    if out is None:
        # Where the mask is false, NumPy leaves whatever the memory held.
        if mask is not True:
            result = where(mask, result, result)
        return result if order == "K" or result.ndim < 2 else copy(result, "C" if order == "A" else order)
    require_cast(result.dtype, out.dtype, casting)
    if mask is not True:
        result = where(mask, astype(result, out.dtype), out)
    return deliver(broadcast_to(result, np.broadcast_shapes(result.shape, out.shape)), out)


def call(
    ufunc: np.ufunc,
    inputs: tuple[Any, ...],
    like: Array,
    *,
    out: tuple[Any, ...] | None = None,
    where: Any = True,
    dtype: Any = None,
    signature: Any = None,
    casting: Any = "same_kind",
    order: str = "K",
    subok: bool = True,
    **core_axes: Any,
) -> Any:
    outs = out or (None,) * ufunc.nout
    operands = [each if is_weak(each) else as_array(each, like) for each in inputs]
    target = None if outs[0] is None else as_array(outs[0], like)
    if dtype is not None:
        signature = (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout
    if ufunc in FUNCTIONS:
        if signature is not None or casting != "same_kind":
            operands = _in_loop_types(ufunc, operands, _loop(ufunc, operands, None, signature, casting), like)
        results = FUNCTIONS[ufunc](*operands, **core_axes)
    elif ufunc.nout > 1 or ufunc.signature:
        raise Unsupported
    else:
        is_plain = target is not None and where is True and signature is None and casting == "same_kind"
        if is_plain and _core.elementwise(ufunc, operands, target) is not None:
            return outs[0]
        results = _elementwise(ufunc, operands, target, like, signature, casting)
    if ufunc.nout == 1:
        return _finish(results, outs[0], where, casting, order)
    return tuple(_finish(result, each, where, casting, order) for result, each in zip(results, outs, strict=True))


def apply(ufunc: np.ufunc, *operands: Any) -> Array:
    """`ufunc(*operands)`, for either class of array. One of the operands is lazy."""
    result = _core.elementwise(ufunc, operands)
    return call(ufunc, operands, first_lazy(operands)) if result is None else result
