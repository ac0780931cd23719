"""What an operator would give for examples of its arguments: tensors with types, shapes and strides, but no values.

Most of PyTorch's meta kernels are Python, and cost more than making our program does. `generate` meets new lengths at
each token, so the commonest operators are spared theirs where the answer is plain.
"""

import functools
from typing import Any

import torch

from ._table import Lowering, aten, in_schema_order
from ._types import Args, Kwargs, Operator, Tensor

META = torch.device("meta")


def on_meta(x: Any) -> Any:
    """An example of a tensor. Anything else is its own."""
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=META) if isinstance(x, torch.Tensor) else x


def lowered_result(operator: Operator, lowering: Lowering, device: Any, args: Args, kwargs: Kwargs) -> Any:
    if lowering.meta is None:
        return result_of(operator, args, kwargs)
    return lowering.meta(device, *in_schema_order(operator, args, kwargs))


def result_of(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    result = None
    if operator is aten.cat.default:
        result = _joined(*args, **kwargs)
    elif _is_elementwise(operator):
        result = _broadcast(operator, args, kwargs)
    return operator(*args, **kwargs | _meta_options(operator)) if result is None else result


@functools.cache
def _meta_options(operator: Operator) -> Kwargs:
    names = {each.name for each in operator._schema.arguments}
    return {name: value for name, value in {"device": META, "pin_memory": False}.items() if name in names}


def _is_row_major(x: Tensor) -> bool:
    """Even along an axis of length 1, whose stride PyTorch reads as a hint of channels-last order."""
    count = 1
    for length, stride in zip(reversed(x.shape), reversed(x.stride()), strict=True):
        if stride != count:
            return False
        count *= length
    return count > 0


def _joined(tensors: list[Tensor], dim: int = 0) -> Tensor | None:
    """PyTorch looks for channels-last order only if every part has it."""
    if not tensors or not -tensors[0].dim() <= dim < tensors[0].dim() or not any(map(_is_row_major, tensors)):
        return None
    axis = dim % tensors[0].dim()
    kinds = {(x.dtype, x.dim(), x.shape[:axis], x.shape[axis + 1 :]) for x in tensors}
    if len(kinds) > 1:
        return None
    dtype, _, before, after = kinds.pop()
    return torch.empty((*before, sum(x.shape[axis] for x in tensors), *after), dtype=dtype, device=META)


@functools.cache
def _is_elementwise(operator: Operator) -> bool:
    """Not every operator with PyTorch's tag broadcasts all its tensors alike, but those of core ATen do."""
    is_tagged = torch.Tag.pointwise in operator.tags and torch.Tag.core in operator.tags
    return is_tagged and len(operator._schema.returns) == 1 and operator is not aten.clone.default


def _broadcast(operator: Operator, args: Args, kwargs: Kwargs) -> Tensor | None:
    tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
    if not tensors or not all(map(_is_row_major, tensors)):
        return None
    shape = [1] * max(x.dim() for x in tensors)
    for x in tensors:
        for axis, length in enumerate(x.shape, -x.dim()):
            if length != 1 and shape[axis] not in (1, length):
                return None
            shape[axis] = max(shape[axis], length)
    kinds = tuple(map(_kind, (*args, *kwargs.values())))
    return torch.empty(
        shape, dtype=_result_type(operator, kinds, tuple(kwargs), torch.get_default_dtype()), device=META
    )


def _kind(value: Any) -> tuple[Any, Any]:
    """All of an argument that promotion looks at. A constant keeps its type, since 1, 1.0 and True are equal."""
    return (value.dtype, value.dim() > 0) if isinstance(value, torch.Tensor) else (type(value), value)


@functools.lru_cache(maxsize=4096)
def _result_type(operator: Operator, kinds: tuple[tuple[Any, Any], ...], names: tuple[str, ...], _: Any) -> Any:
    """The meta kernel decides it, and makes its checks, on tensors of one element."""
    values = [torch.empty([1] * b, dtype=a, device=META) if isinstance(a, torch.dtype) else b for a, b in kinds]
    count = len(values) - len(names)
    return operator(*values[:count], **dict(zip(names, values[count:], strict=True))).dtype
