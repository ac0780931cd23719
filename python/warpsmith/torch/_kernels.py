"""One operator as a program of its own, kept for later calls with the same types, shapes and strides.

This makes the kernels. bindings/kernels.cpp describes each call's arguments, finds the kernel and runs it.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch._C._dynamo.guards import _empty_strided_cpu

from .._core import Expr, Kernels, Launcher
from ._builder import Builder, Call
from ._results import lowered_result, on_meta
from ._table import in_schema_order, lowering_for, lowerings, may_be_rewritten
from ._types import STORAGES, Args, Kwargs, Operator, Tensor, is_supported, leaves, map_arguments, mapped
from ._variants import Variant

_CPU = torch.device("cpu")
_NUMBER_TYPES = ("Tensor", "number", "Optional[number]")
# PyTorch takes these from the CPU for work on any device, as it does a tensor with no axes.
_FROM_ANY_DEVICE = ("indices", "input_lengths", "target_lengths", "batch_sizes")


class Kernel(NamedTuple):
    """A call's *operands* are its tensors and the numbers that are given at each run, counted in order."""

    launcher: Launcher | None  # None if there is nothing to write.
    reads: list[int]  # The operands that the launcher takes.
    results: tuple[Callable[[], Tensor] | int | None, ...]  # Each is allocated, or is an operand, or is left out.
    written: list[int]  # The operands that it updates besides.
    pack: Callable[[list[Any]], Any] | None  # It gives the results as the operator does. One alone needs none.
    is_final: bool  # No rewrite applies to such arguments, so none need be asked again.


@functools.cache
def kernels_of(operator: Operator, variant: Variant | None) -> Kernels:
    """Their `run(args, kwargs)` gives NotImplemented where no lowering applies.

    A variant's write straight into its targets, and so apply only if those have the results' types and shapes.
    """
    takes_numbers = lowerings[operator if variant is None else variant.functional].takes_numbers
    numbers = {each.name: takes_numbers and str(each.type) in _NUMBER_TYPES for each in operator._schema.arguments}
    make = functools.partial(_make_kernel, operator, variant)
    return Kernels(make, list(numbers.values()), {name for name in numbers if numbers[name]})


def allocator(shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any, device: Any) -> Callable[[], Tensor]:
    """Inductor's way to allocate on the CPU skips the dispatcher, and still gives an ordinary tensor."""
    if device == _CPU:
        return functools.partial(_empty_strided_cpu, tuple(shape), strides, dtype)
    return functools.partial(torch.empty_strided, shape, strides, dtype=dtype, device=device)


class _Operand:
    """One place in the arguments. A tensor that is given twice is two operands."""

    def __init__(self, index: int, value: Any) -> None:
        self.index = index
        self.is_tensor = isinstance(value, torch.Tensor)
        self.device = value.device if self.is_tensor else _CPU
        self.dtype = getattr(value, "dtype", None)
        self.example = on_meta(value) if self.is_tensor else type(value)(1)


def _with_operands(args: Args, kwargs: Kwargs, operand_leaves: list[int]) -> tuple[Args, Kwargs]:
    """A generator is given at each run too, so the kernel must not see or keep this one."""
    indices, counter = {leaf: index for index, leaf in enumerate(operand_leaves)}, itertools.count()

    def replace(value: Any) -> Any:
        if (index := indices.get(next(counter))) is not None:
            return _Operand(index, value)
        return None if type(value) is torch.Generator else value

    return map_arguments(replace, args, kwargs)


def _make_kernel(
    operator: Operator, variant: Variant | None, args: Args, kwargs: Kwargs, operand_leaves: list[int]
) -> Kernel | None:
    functional = operator if variant is None else variant.functional
    is_final = not may_be_rewritten(functional, args, kwargs if variant is None else variant.split(args, kwargs)[0])
    args, kwargs = _with_operands(args, kwargs, operand_leaves)
    kwargs, targets = (kwargs, []) if variant is None else variant.split(args, kwargs)
    given = leaves((args, kwargs))
    operands = [each for each in given if isinstance(each, _Operand)]
    if not all(is_supported(each) for each in given if not isinstance(each, _Operand | int)):
        return None
    examples = map_arguments(lambda each: each.example if isinstance(each, _Operand) else each, args, kwargs)
    if (lowering := lowering_for(functional, *examples)) is None:
        return None
    device = kwargs.get("device") or next((each.device for each in operands if each.device != _CPU), _CPU)
    placed = in_schema_order(functional, args, kwargs)
    if device != _CPU or any(each.device != _CPU for each in leaves(targets)):
        _require_one_device(functional, placed, targets)
    shown = in_schema_order(functional, *examples)
    result = lowered_result(functional, lowering, device, *examples)
    if not _can_write(leaves(result), None if variant is None else targets):
        return None

    builder = Builder()
    inputs = {x: builder.tensor(x.example) if x.is_tensor else builder.number(type(x.example)) for x in operands}
    call = Call(builder, functional, shown, result)
    arguments = mapped(lambda each: inputs[each] if isinstance(each, _Operand) else each, placed)
    launcher = _finish(builder, call, leaves(builder.apply(lowering, call, arguments)))
    results: list[Any]
    pack: Callable[[list[Any]], Any] | None
    if variant is None:
        results = [x if x is None else allocator(x.shape, x.stride(), x.dtype, device) for x in leaves(result)]
        pack = None if isinstance(result, torch.Tensor) else type(result)
    else:
        results, pack = [each.index for each in targets], None if variant.return_count == 1 else variant.pack
    written = [placed[position].index for position in call.writes]
    return Kernel(launcher, [each.index for each in operands], tuple(results), written, pack, is_final)


def _require_one_device(operator: Operator, arguments: list[Any], targets: list[Any]) -> None:
    """Meta kernels see no devices."""
    named = zip(operator._schema.arguments, arguments, strict=True)
    tensors = leaves([value for argument, value in named if argument.name not in _FROM_ANY_DEVICE])
    tensors = [x for x in tensors if isinstance(x, _Operand) and x.is_tensor and (x.example.dim() or x.device != _CPU)]
    if len(devices := {str(each.device) for each in tensors + leaves(targets)}) > 1:
        found = " and ".join(sorted(devices))
        raise RuntimeError(f"Expected all tensors to be on the same device, but {operator} found {found}")


def _can_write(results: list[Tensor | None], targets: list[Any] | None) -> bool:
    if targets is not None:
        forms = [isinstance(each, _Operand) and (each.dtype, each.example.shape) for each in targets]
        return forms == [each if each is None else (each.dtype, each.shape) for each in results]
    return all(each is None or each.dtype in STORAGES for each in results)


def _finish(builder: Builder, call: Call, values: list[Expr]) -> Launcher | None:
    outputs = [(value, each) for value, each in zip(values, leaves(call.result), strict=True) if each is not None]
    outputs += [(value, call.examples[position]) for position, value in call.writes.items()]
    for value, example in outputs:
        builder.output(value, example.dtype)
    return builder.finish(str(call.operator)) if any(example.numel() for _, example in outputs) else None
