"""The one table from ATen to our graph, which both `reproducible` and the compiler's back end follow.

An operator is tried against these in turn:

1. A *replacement* takes the place of a composite operator above autograd, which then differentiates what it calls.
2. A *rewrite* expresses the operator in others, below autograd. It may decline, by giving NotImplemented.
3. A *lowering* builds the operator's values in a graph.
4. PyTorch runs the operator itself, if it only moves data or handles integers.
5. A *decomposition* expresses it in others. Nearly all are PyTorch's own.

Only functional forms are listed. `_variants.py` derives those that work in place or take `out`.
"""

import contextvars
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch._decomp

from ._types import Args, Kwargs, Operator, is_supported, leaves

Function = TypeVar("Function", bound=Callable[..., Any])
aten = torch.ops.aten
prims = torch.ops.prims


@dataclass(frozen=True)
class Lowering:
    build: Callable[..., Any]
    when: Callable[..., bool] | None
    takes_numbers: bool
    meta: Callable[..., Any] | None


replacements: dict[Operator, Callable[..., Any]] = {}
rewrites: dict[Operator, Callable[..., Any]] = {}
rewrite_conditions: dict[Operator, Callable[..., bool]] = {}
lowerings: dict[Operator, Lowering] = {}
decompositions: dict[Operator, Callable[..., Any]] = {}
_movements: set[Operator] = set()
_being_decomposed: contextvars.ContextVar[tuple[Operator, ...]] = contextvars.ContextVar("decomposed", default=())


def _overloads(operators: tuple[Any, ...]) -> Iterator[Operator]:
    """A name such as `aten.add` stands for each of its overloads that the dispatcher knows and that writes nothing.

    It leaves out composites, which autograd takes apart before we see them.
    """
    for operator in operators:
        if not isinstance(operator, torch._ops.OpOverloadPacket):
            yield operator
            continue
        for overload in (getattr(operator, name) for name in operator.overloads()):
            is_known = torch._C._dispatch_has_kernel(overload.name())
            if is_known and not overload._schema.is_mutable and not is_composite(overload):
                yield overload


def _entering(
    table: dict[Operator, Any], operators: tuple[Any, ...], entry: Callable[[Any], object] = lambda function: function
) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        for overload in _overloads(operators):
            assert overload not in table, f"{overload} is in the table twice"
            table[overload] = entry(function)
        return function

    return enter


def replaces(*operators: Any) -> Callable[[Function], Function]:
    """For one overload of a composite whose parts would differ by device, or between eager and compiled code."""
    return _entering(replacements, operators)


def rewrites_as(*operators: Any, when: Callable[..., bool] | None = None) -> Callable[[Function], Function]:
    """The function takes the operator's own arguments. It is traced too, so it must not write in place.

    `when` takes them too, and must not read the value of a tensor. Of a number that the lowering takes at each run, it
    may only ask whether an int is zero. Where it is false the rewrite declines, and costs a repeated call nothing.
    """
    if when is None:
        return _entering(rewrites, operators)
    rewrite_conditions.update(dict.fromkeys(_overloads(operators), when))

    def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: function(*args, **kwargs) if when(*args, **kwargs) else NotImplemented

    return _entering(rewrites, operators, guarded)


def decomposes(*operators: Any) -> Callable[[Function], Function]:
    """As a rewrite, but only for the calls that no lowering takes, so it costs the others nothing."""
    return _entering(decompositions, operators)


def lowers(
    *operators: Any,
    when: Callable[..., bool] | None = None,
    takes_numbers: bool = False,
    meta: Callable[..., Any] | None = None,
) -> Callable[[Function], Function]:
    """The function takes a `Call` and then every argument of the schema, in order, with an Expr for each tensor.

    It gives an Expr, or a sequence with one for each result. The caller converts each to the type of that result, and
    reshapes or broadcasts it to the shape. `when` takes the same arguments as PyTorch's own, whose values it must not
    read. With `takes_numbers`, a scalar operand may arrive as an Expr too, so that a new value compiles nothing.
    `meta` takes the device and then the arguments, and stands in for a meta kernel that is missing, or whose results
    have other types or strides than the device's.
    """
    return _entering(lowerings, operators, lambda function: Lowering(function, when, takes_numbers, meta))


def moves_data(*operators: Any) -> None:
    """PyTorch may run these where no lowering applies, because they compute no float and have only one right result."""
    _movements.update(_overloads(operators))


def is_movement(operator: Operator) -> bool:
    return operator in _movements


@functools.cache
def is_view(operator: Operator) -> bool:
    """Whether it only makes or changes a description of memory. A composite such as `to` may also compute."""
    if operator is aten._unsafe_view.default or torch.Tag.inplace_view in operator.tags:
        return True
    return operator.is_view and not is_composite(operator)


@functools.cache
def is_composite(operator: Operator) -> bool:
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator.name())
    return bool(
        torch._C._dispatch_has_kernel(operator.name())
        and has_kernel("CompositeImplicitAutograd")
        and not has_kernel("CPU")
        and not has_kernel("CompositeExplicitAutograd")
    )


@functools.cache
def _defaults_of(operator: Operator) -> list[tuple[str, Any]]:
    return [(argument.name, argument.default_value) for argument in operator._schema.arguments]


def in_schema_order(operator: Operator, args: Args, kwargs: Kwargs) -> list[Any]:
    """A list is copied, since a lowering may change it."""
    rest = (kwargs.get(name, default) for name, default in _defaults_of(operator)[len(args) :])
    return [*args, *(list(value) if type(value) is list else value for value in rest)]


def may_be_rewritten(operator: Operator, args: Args, kwargs: Kwargs) -> bool:
    when = rewrite_conditions.get(operator)
    return operator in rewrites if when is None else when(*args, **kwargs)


def is_taken_apart(operator: Operator) -> bool:
    """Autograd does that to a composite, so a mode meets one only in inference mode or from a rewrite."""
    is_listed = operator in rewrites or operator in lowerings
    return operator in replacements or (is_composite(operator) and not is_listed)


def lowering_for(operator: Operator, args: Args, kwargs: Kwargs) -> Lowering | None:
    """The caller has found every argument to be supported."""
    lowering = lowerings.get(operator)
    is_declined = lowering and lowering.when and not lowering.when(*in_schema_order(operator, args, kwargs))
    return None if is_declined else lowering


def take_apart(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    """Runs a composite as its parts. A replacement may decline, by giving NotImplemented."""
    result = replacements[operator](*args, **kwargs) if operator in replacements else NotImplemented
    if result is NotImplemented:
        result = operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
    return result


def decompose(operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    """Runs our decomposition or else PyTorch's, or gives NotImplemented.

    Some end in `prims`, each of which stands for ATen's operators. One that leads back to itself has no decomposition.
    """
    if is_composite(operator):
        return take_apart(operator, args, kwargs)
    if operator in decompositions and (result := decompositions[operator](*args, **kwargs)) is not NotImplemented:
        return result
    parts = getattr(operator, "impl_aten", None) or torch._decomp.decomposition_table.get(operator)
    enclosing = _being_decomposed.get()
    if parts is None or operator in enclosing or not all(map(is_supported, leaves((args, kwargs)))):
        return NotImplemented
    token = _being_decomposed.set((*enclosing, operator))
    try:
        return parts(*args, **kwargs)
    finally:
        _being_decomposed.reset(token)
