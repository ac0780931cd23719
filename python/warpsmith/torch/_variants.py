"""Finds the functional operator behind one that works in place or takes `out`."""

import functools
from typing import Any, NamedTuple

import torch

from ._types import Operator, Tensor

# A factory has these only in its functional form, since `out` settles them.
_OPTIONS = {"dtype", "layout", "device", "pin_memory", "memory_format"}
# These take no `out` of another type, where most operators convert their result.
_NEVER_CONVERT = {
    *("mm", "bmm", "addmm", "baddbmm", "dot", "gather", "take", "index_select", "scatter", "scatter_add", "index_add"),
    *("max", "min", "amax", "amin", "aminmax", "argmax", "argmin", "sort", "topk", "multinomial", "where"),
}


class Variant(NamedTuple):
    functional: Operator
    outs: tuple[str, ...]  # None of them means that it writes its first argument.
    return_count: int
    defaults: tuple[tuple[int, str, Any], ...]  # The position, name and value of each that only the variant has.

    def split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], list[Tensor]]:
        """The keywords for the functional operator, and the tensors that receive its results."""
        if self.defaults:
            kwargs = {name: value for position, name, value in self.defaults if position >= len(args)} | kwargs
        if not self.outs:
            return kwargs, [args[0]]
        rest = {name: value for name, value in kwargs.items() if name not in self.outs}
        targets = [kwargs[name] for name in self.outs]
        for argument in self.functional._schema.arguments[len(args) :]:
            if argument.name in ("dtype", "device") and rest.get(argument.name) is None:
                rest[argument.name] = getattr(targets[0], argument.name)
        return rest, targets

    def pack(self, targets: list[Tensor]) -> Any:
        """What the operator gives."""
        return tuple(targets) if self.return_count > 1 else targets[0] if self.return_count else None

    def prepare(self, target: Tensor, shape: tuple[int, ...], dtype: Any) -> None:
        """Resizes an `out`, or raises what PyTorch would if the result cannot go there."""
        converts = self.functional.overloadpacket.__name__ not in _NEVER_CONVERT
        if dtype != target.dtype and not (converts and torch.can_cast(dtype, target.dtype)):
            raise RuntimeError(f"result type {dtype} can't be cast to the desired output type {target.dtype}")
        if target.shape == shape:
            return
        if not self.outs:
            raise RuntimeError(
                f"output with shape {list(target.shape)} doesn't match the broadcast shape {list(shape)}"
            )
        if any(size > 1 and not step for size, step in zip(target.shape, target.stride(), strict=True)):
            raise RuntimeError("more than one element of the written-to tensor refers to a single memory location")
        torch._prims_common.wrappers._maybe_resize_out(target, shape)


def _parameters(operator: Operator) -> list[tuple[str, bool]]:
    arguments = [each for each in operator._schema.arguments if not each.is_out and each.name not in _OPTIONS]
    return [(str(each.type), each.kwarg_only) for each in arguments]


def _own_defaults(variant: Operator, functional: Operator) -> tuple[tuple[int, str, Any], ...]:
    """A mode is not given an argument that has its default. `bernoulli_` has a default that `bernoulli` lacks."""
    required = {each.name for each in functional._schema.arguments if not each.has_default_value()}
    places = enumerate(variant._schema.arguments)
    return tuple((at, x.name, x.default_value) for at, x in places if x.has_default_value() and x.name in required)


def _stands_behind(operator: Operator, outs: tuple[str, ...]) -> bool:
    """Behind an `out` form is one with a result for each `out`. It may update an argument, as a batch norm does."""
    schema = operator._schema
    if not outs:
        return not schema.is_mutable
    return len(schema.returns) == len(outs) and not any(each.is_out for each in schema.arguments)


@functools.cache
def variant_of(operator: Operator) -> Variant | None:
    schema = operator._schema
    if not schema.is_mutable:
        return None
    name = operator.overloadpacket.__name__
    outs = tuple(each.name for each in schema.arguments if each.is_out)
    if not outs:
        if not name.endswith("_"):
            return None
        # `__ilshift__` is `__lshift__` in place, as `add_` is `add`.
        name = f"__{name[3:]}" if name.startswith("__i") else name[:-1]
    namespace = getattr(torch.ops, operator.namespace)
    for packet in (getattr(namespace, each, None) for each in (f"{name}_functional", name)):
        for overload in () if packet is None else (getattr(packet, each) for each in packet.overloads()):
            is_match = _stands_behind(overload, outs) and _parameters(overload) == _parameters(operator)
            if is_match and torch._C._dispatch_has_kernel(overload.name()):
                return Variant(overload, outs, len(schema.returns), _own_defaults(operator, overload))
    return None
