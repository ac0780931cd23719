"""One operator as a program of its own, kept for later calls with the same types, shapes and strides."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .._core import Expr
from ._builder import Builder, Call
from ._launcher import Launcher
from ._table import in_schema_order, lowering_for, lowerings
from ._types import DType, Operator, Tensor, is_supported, leaves, tensors_in

_META = torch.device("meta")
_CPU = torch.device("cpu")


class Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType
    device: Any

    def allocate(self) -> Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=self.device)


class _Number(NamedTuple):
    """A scalar operand, whose value is given at each run."""

    kind: type


class _Constant(NamedTuple):
    """`key` tells apart what Python takes for equal, such as 1, 1.0 and True, or the two zeros."""

    value: Any
    key: str


class Kernel(NamedTuple):
    launcher: Launcher | None  # None if there is nothing to write.
    results: list[Layout | None]
    pack: Callable[[list[Any]], Any]  # It gives the results as the operator does: alone, as a tuple or as a list.
    written: list[int]  # The operands that it updates.

    def run(self, operands: list[Any], results: list[Any], generator: Any) -> None:
        if self.launcher is not None:
            outputs = [result for result in results if result is not None]
            self.launcher(operands, outputs + [operands[index] for index in self.written], generator)


@functools.cache
def _number_names(operator: Operator) -> frozenset[str | int]:
    """The positions and names at which a Python number is an operand."""
    if not lowerings[operator].takes_numbers:
        return frozenset()
    kinds = ("Tensor", "number", "Optional[number]")
    places = [(index, each.name) for index, each in enumerate(operator._schema.arguments) if str(each.type) in kinds]
    return frozenset(leaves(places))


def _describe(value: Any, is_operand: bool, operands: list[Any]) -> Any:
    if isinstance(value, torch.Tensor):
        operands.append(value)
        if value.layout != torch.strided or value.is_nested:
            return _Constant(torch.sparse_coo, "")
        return Layout(value.shape, value.stride(), value.dtype, value.device)
    if isinstance(value, list | tuple):
        return tuple([_describe(item, False, operands) for item in value])
    if is_operand and (type(value) is float or (type(value) is int and -(2**63) <= value < 2**63)):
        operands.append(value)
        return _Number(type(value))
    return _Constant(None, "") if isinstance(value, torch.Generator) else _Constant(value, repr(value))


def find_kernel(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Kernel | None, list[Any]]:
    """The kernel, if a lowering applies, and the tensors and numbers that it takes."""
    numbers = _number_names(operator)
    operands: list[Any] = []
    described = tuple([_describe(value, index in numbers, operands) for index, value in enumerate(args)])
    named = tuple([(name, _describe(value, name in numbers, operands)) for name, value in kwargs.items()])
    return _make_kernel(operator, described, named, torch.get_default_dtype()), operands


def _restore(described: Any, tensor: Callable[[Layout], Any], number: Callable[[type], Any]) -> Any:
    if isinstance(described, Layout):
        return tensor(described)
    if isinstance(described, _Number):
        return number(described.kind)
    return described.value if isinstance(described, _Constant) else [_restore(x, tensor, number) for x in described]


@functools.lru_cache(maxsize=4096)
def _make_kernel(
    operator: Operator, described: tuple[Any, ...], named: tuple[tuple[str, Any], ...], default_dtype: DType
) -> Kernel | None:
    def restore(tensor: Callable[[Layout], Any], number: Callable[[type], Any]) -> tuple[Any, dict[str, Any]]:
        args = tuple(_restore(each, tensor, number) for each in described)
        return args, {name: _restore(each, tensor, number) for name, each in named}

    # A tensor's type and device stand for it until they are known to be ours.
    kinds = leaves(restore(lambda layout: (layout.dtype, layout.device), lambda kind: None))
    if not all(map(is_supported, kinds)):
        return None
    args, kwargs = restore(lambda layout: layout._replace(device=_META).allocate(), lambda kind: kind(1))
    devices = [kind for kind in kinds if isinstance(kind, torch.device)]
    device = kwargs.get("device") or next((each for each in devices if each != _CPU), _CPU)
    lowering = lowering_for(operator, args, kwargs)
    if lowering is None:
        return None
    options = {"device": _META, "pin_memory": False}
    names = {each.name for each in operator._schema.arguments}
    if lowering.meta is None:
        result = operator(*args, **kwargs | {name: value for name, value in options.items() if name in names})
    else:
        result = lowering.meta(device, *in_schema_order(operator, args, kwargs))
    if not all(is_supported(tensor.dtype) for tensor in tensors_in(result)):
        return None

    builder = Builder()
    operands: list[Expr] = []

    def add_operand(value: Expr) -> Expr:
        operands.append(value)
        return value

    examples = iter(tensors_in((args, kwargs)))
    values = restore(lambda _: add_operand(builder.tensor(next(examples))), lambda x: add_operand(builder.number(x)))
    arguments = in_schema_order(operator, *values)
    call = Call(builder, operator, in_schema_order(operator, args, kwargs), result)
    results = leaves(builder.apply(lowering, call, arguments))
    outputs = [(value, each) for value, each in zip(results, leaves(result), strict=True) if each is not None]
    outputs += [(value, call.examples[position]) for position, value in call.writes.items()]
    for value, example in outputs:
        builder.output(value, example.dtype)
    identities = list(map(id, operands))
    return Kernel(
        builder.finish(str(operator)) if any(example.numel() for _, example in outputs) else None,
        [None if each is None else Layout(each.shape, each.stride(), each.dtype, device) for each in leaves(result)],
        _only if isinstance(result, torch.Tensor) else type(result),
        [identities.index(id(arguments[position])) for position in call.writes],
    )


def _only(results: Sequence[Any]) -> Any:
    return results[0]
