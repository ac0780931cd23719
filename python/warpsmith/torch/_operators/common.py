"""What rows of several families need."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

from ... import expr
from ..._core import Expr
from ...expr import Storage
from .._builder import Call
from .._types import FLOATS, HALVES, STORAGES, tensors_in

_DTYPES = {storage: dtype for dtype, storage in STORAGES.items()}


def require(condition: object, message: str, kind: type[Exception] = RuntimeError) -> None:
    """For what PyTorch's real kernels refuse, and its meta kernels let through."""
    if not condition:
        raise kind(message)


def require_one_type(call: Call, *values: Expr) -> None:
    found = [str(_DTYPES[value.dtype]) for value in values]
    require(len(set(found)) == 1, f"{call.operator} expected tensors of the same dtype, but got {', '.join(found)}")


def is_traced(*values: object) -> bool:
    """Whether the tensors have no values yet. A rewrite that needs them declines, and is tried again at each run."""
    return any(map(is_fake, tensors_in(values)))


def scalar(call: Call, value: Any, storage: Storage) -> Expr:
    """A constant in a tensor's type. PyTorch refuses one that overflows, but lets a negative int wrap."""
    if isinstance(value, int | float) and storage != "bool":
        dtype = _DTYPES[storage]
        if storage in FLOATS:
            fits = not math.isfinite(value) or abs(value) <= torch.finfo(dtype).max
        else:
            limits = torch.iinfo(dtype)
            fits = (-limits.max if isinstance(value, int) and not limits.min else limits.min) <= value <= limits.max
        require(fits, f"value {value} cannot be converted to type {dtype} without overflow")
    return call.cast(value, storage)


def widened(call: Call, x: Any, storage: Storage | None = None) -> Expr:
    """In the type that arithmetic on `storage` is done in. A bool becomes 0 or 1."""
    storage = storage or x.dtype
    if storage == "bool":
        return call.cast(call.cast(x, "bool"), "u8")
    return call.cast(x, "f32" if storage in HALVES else storage)


def axis_of(x: Expr, dim: int) -> int:
    """Counts from the start. To PyTorch, a tensor that has no axes still has an axis 0."""
    rank = max(len(x.shape), 1)
    message = f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {dim})"
    require(-rank <= dim < rank, message, IndexError)
    return dim % rank


def axes_of(x: Expr, dim: Sequence[int] | int | None) -> tuple[int, ...]:
    """The axes to reduce. To PyTorch, none means all of them."""
    if dim is None or dim == []:
        return tuple(range(len(x.shape)))
    axes = sorted(axis_of(x, each) for each in ([dim] if isinstance(dim, int) else dim))
    require(len(set(axes)) == len(axes), f"a dim appears multiple times in the list of dims {dim}")
    return tuple(axes) if x.shape else ()


def with_an_axis(x: Expr) -> Expr:
    return x if x.shape else expr.reshape(x, (1,))


def flattened(call: Call, x: Expr) -> Expr:
    return expr.reshape(x, (call.count(x),))


def along(x: Expr, axis: int, subscript: Any) -> Expr:
    """`x` with a subscript on one axis."""
    return x[(*[slice(None)] * (axis % len(x.shape)), subscript)]


def moved(x: Expr, axis: int, place: int) -> Expr:
    """`x` with one axis in another place."""
    order = list(range(len(x.shape)))
    order.insert(place % len(order), order.pop(axis))
    return expr.permute_dims(x, order)


def iota(call: Call, count: Any, axes_after: int = 0) -> Expr:
    return expr.reshape(call.graph.let(expr.iota(count)), (count, *[1] * axes_after))


def positions(call: Call, x: Expr, axis: int) -> Expr:
    """Each element's place along an axis, in a shape that broadcasts to that of `x`."""
    return iota(call, call.shape_of(x)[axis], len(x.shape) - 1 - axis % len(x.shape))


def broadcast(call: Call, x: Expr, shape: Sequence[Any]) -> Expr:
    """For an operand that a meta kernel does not check."""
    found = call.shape_of(x)
    fits = len(found) <= len(shape) and all(a == 1 or a == b for a, b in zip(found[::-1], shape[::-1], strict=False))
    require(fits, f"shape mismatch: a tensor of shape {x.shape} cannot be broadcast to ({', '.join(map(str, shape))})")
    return expr.broadcast_to(x, shape)


def filled(call: Call, shape: Sequence[Any], value: Any, storage: Storage) -> Expr:
    return expr.broadcast_to(call.cast(value, storage), tuple(shape))


def padded(x: Expr, axis: int, before: Any, after: Any, value: Any = 0) -> Expr:
    widths = [(before, after) if each == axis % len(x.shape) else (0, 0) for each in range(len(x.shape))]
    return expr.pad(x, widths, value=bool(value) if x.dtype == "bool" else value)


def shifted(call: Call, x: Expr, axis: int, step: Any, value: Any) -> Expr:
    """Each element moves `step` places on, and `value` takes the first places."""
    return padded(along(x, axis, slice(0, call.shape_of(x)[axis] - step)), axis, step, 0, value)


def doubling_scan(call: Call, x: Expr, axis: int, combine: Callable[[Expr, int], Expr]) -> Expr:
    """Hillis and Steele's scan. `combine(x, step)` joins each element with the one `step` places before it."""
    step = 1
    while step < call.shape_of(x)[axis]:
        x, step = combine(x, step), step * 2
    return x


def never_negative(ids: Expr) -> Expr:
    """For the operators whose ids do not count from the end. Without its sign, a negative id is out of range."""
    return expr.u64(ids)


def sinc(x: Expr) -> Expr:
    return expr.where(x == 0, 1, expr.sin(x * math.pi) / (x * math.pi))


def vector_norm(x: Expr, order: float, axes: Any = -1) -> Expr:
    if order == 2:
        return expr.sqrt(expr.sum(x * x, axis=axes))
    if order == 1:
        return expr.sum(abs(x), axis=axes)
    if order == 0:
        return expr.count_nonzero(x, axis=axes)
    if math.isinf(order):
        return (expr.max if order > 0 else expr.min)(abs(x), axis=axes)
    return expr.sum(abs(x) ** float(order), axis=axes) ** (1 / order)
