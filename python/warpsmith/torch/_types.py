"""PyTorch's element types, and the tensors that a program can take."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch

from ..expr import Storage

# PyTorch is not installed where the types are checked, so these only name what is meant.
Tensor: TypeAlias = Any
DType: TypeAlias = Any
Operator: TypeAlias = Any  # One overload, such as `aten.add.Tensor`.
Args: TypeAlias = tuple[Any, ...]
Kwargs: TypeAlias = dict[str, Any]

STORAGES: dict[DType, Storage] = {
    torch.float32: "f32",
    torch.float64: "f64",
    torch.bfloat16: "bf16",
    torch.float16: "f16",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.uint16: "u16",
    torch.uint32: "u32",
    torch.uint64: "u64",
    torch.bool: "bool",
}
HALVES = ("bf16", "f16")
FLOATS = ("f32", "f64", *HALVES)
DEVICES = ("cpu", "cuda")
PLAIN_TYPES = frozenset({torch.Tensor, torch.nn.Parameter})
_CONTAINERS = (list, tuple, dict)


def leaves(value: object) -> list[Any]:
    """Everything in an operator's arguments or results, with the lists taken apart."""
    if isinstance(value, dict):
        value = tuple(value.values())
    if not isinstance(value, list | tuple):
        return [value]
    found = []
    for item in value:
        found += leaves(item) if isinstance(item, _CONTAINERS) else [item]
    return found


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies the function to each leaf. Tuples become lists."""
    return [mapped(function, item) for item in value] if isinstance(value, list | tuple) else function(value)


def map_arguments(function: Callable[[Any], Any], args: Args, kwargs: Kwargs) -> tuple[Args, Kwargs]:
    return tuple(mapped(function, args)), {name: mapped(function, value) for name, value in kwargs.items()}


def tensors_in(value: object) -> list[Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def is_supported(leaf: object) -> bool:
    """Whether an argument is real and dense, and of a type and on a device that we have."""
    if isinstance(leaf, torch.Tensor):
        is_dense = leaf.layout == torch.strided and not leaf.is_nested
        return bool(is_dense and leaf.dtype in STORAGES and (leaf.is_cpu or leaf.is_cuda))
    if isinstance(leaf, torch.dtype):
        return leaf in STORAGES
    if isinstance(leaf, torch.layout):
        return bool(leaf == torch.strided)
    if isinstance(leaf, torch.device):
        return leaf.type in DEVICES
    return not isinstance(leaf, complex)
