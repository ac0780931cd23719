"""A composite such as `linear`, as one kernel. Each of its parts, views too, would cost a trip through the mode.

The kernel comes from one run of the composite, in which each part is lowered and not computed. Every part is still
rounded to its own type, so the bits are those of the parts.
"""

import functools
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .._core import Expr, Kernels
from . import _table
from ._builder import Builder, Call
from ._kernels import Kernel, allocator
from ._results import lowered_result, on_meta
from ._table import aten
from ._types import Args, Kwargs, Operator, Tensor, is_supported, leaves, map_arguments, mapped, tensors_in

# Their parts follow from their arguments' descriptions alone, and not from a setting or a value. Outside inference mode
# we meet only those that have a replacement.
_WHOLES = {
    *(aten.linear.default, aten.matmul.default, aten.linalg_vecdot.default, aten.conv2d.default),
    *(aten.layer_norm.default, aten.group_norm.default, aten.rms_norm.default),
    *(aten.softmax.int, aten.log_softmax.int, aten.scaled_dot_product_attention.default),
}


@functools.cache
def whole_kernels_of(operator: Operator) -> Kernels | None:
    """Their `run(args, kwargs)` gives NotImplemented where the composite must be taken apart. It ignores autograd."""
    return Kernels(functools.partial(_make_whole, operator), [], set()) if operator in _WHOLES else None


class _Tracer(TorchDispatchMode):  # type: ignore[misc]
    """Its tensors are on the real device, since a composite may ask, but those that it makes have no values."""

    def __init__(self, device: Any) -> None:
        super().__init__()
        self.builder = Builder()
        self._device = device
        self._values: dict[int, tuple[Tensor, Expr]] = {}  # By the tensor's id.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Its callers have turned Dynamo off."""
        return False

    def input(self, x: Any) -> Any:
        """A tensor that is given twice must become two inputs."""
        if not isinstance(x, torch.Tensor):
            return x
        own = x.detach().requires_grad_(x.requires_grad)
        self._values[id(own)] = own, self.builder.tensor(own)
        return own

    def value(self, x: Any) -> Any:
        return self._values[id(x)][1] if isinstance(x, torch.Tensor) else x

    def take_apart(self, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            return _table.take_apart(operator, args, kwargs)
        finally:
            torch._C._pop_torch_dispatch_stack(None)

    def __torch_dispatch__(self, operator: Operator, _: Any, args: Args = (), kwargs: Any = None) -> Any:
        if _table.is_taken_apart(operator):
            return self.take_apart(operator, args, kwargs or {})
        with torch._C._DisableTorchDispatch():
            return self._lower(operator, args, kwargs or {})

    def _lower(self, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
        lowering = _table.lowering_for(operator, args, kwargs) if _can_be_a_part(operator, args, kwargs) else None
        if lowering is None:
            raise NotImplementedError
        if _table.is_view(operator):
            result = operator(*args, **kwargs)
        else:
            example = lowered_result(operator, lowering, self._device, *map_arguments(on_meta, args, kwargs))
            result = mapped(self._stand_in, example)
        given = _table.in_schema_order(operator, args, kwargs)
        values = self.builder.apply(lowering, Call(self.builder, operator, given, result), mapped(self.value, given))
        self._values |= {id(x): (x, value) for x, value in zip(leaves(result), leaves(values), strict=True)}
        return tuple(result) if len(operator._schema.returns) > 1 else result

    def _stand_in(self, example: Tensor) -> Tensor:
        return torch.empty_strided(example.shape, example.stride(), dtype=example.dtype, device=self._device)


def _can_be_a_part(operator: Operator, args: Args, kwargs: Kwargs) -> bool:
    """`as_strided` depends on an offset, which no kernel's description has."""
    is_pure = not operator._schema.is_mutable and torch.Tag.nondeterministic_seeded not in operator.tags
    if not is_pure or operator is aten.as_strided.default:
        return False
    return all(map(is_supported, leaves((args, kwargs)))) and not _table.may_be_rewritten(operator, args, kwargs)


def _make_whole(operator: Operator, args: Args, kwargs: Kwargs, _: list[int]) -> Kernel | None:
    tensors = tensors_in((args, kwargs))
    device = tensors[0].device
    if any(x.device != device or not x.numel() for x in tensors):
        return None
    tracer = _Tracer(device)
    try:
        with torch._C._DisableTorchDispatch():
            args, kwargs = map_arguments(tracer.input, args, kwargs)
        with torch.no_grad():
            result = tracer.take_apart(operator, args, kwargs)
        tracer.builder.output(tracer.value(result), result.dtype)
    except Exception:
        return None  # If the arguments are at fault, the parts will say so.
    if any(torch._C._is_alias_of(result, x) for x in tensors):
        return None
    results = (allocator(result.shape, result.stride(), result.dtype, device),)
    return Kernel(tracer.builder.finish(str(operator)), list(range(len(tensors))), results, [], None, True)
