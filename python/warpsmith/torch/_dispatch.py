"""Runs each operator as it comes, by the table."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from .._error import UNSUPPORTED_OPERATOR, Error
from . import _table
from ._kernels import find_kernel
from ._types import Args, Kwargs, Operator, is_supported, leaves, tensors_in
from ._variants import Variant, variant_of

Fallback: TypeAlias = bool | Collection[object]
_PLAIN = (torch.Tensor, torch.nn.Parameter)


class Dispatcher(TorchDispatchMode):  # type: ignore[misc]
    """`fallback` has the operators that may use PyTorch's arithmetic, or is True for all that are outside the table."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self._fallback: bool | frozenset[str] = False

    @classmethod
    @contextlib.contextmanager
    def active(cls, fallback: Fallback | None = None) -> Iterator[None]:
        """A thread has at most one, since a second would be handed the work that the first leaves to PyTorch."""
        outer = cls.current()
        mode = outer or cls()
        before = mode._fallback
        if isinstance(fallback, bool):
            mode._fallback = fallback
        elif fallback is not None:
            mode._fallback = frozenset(map(str, fallback if isinstance(fallback, list | tuple | set) else [fallback]))
        try:
            with contextlib.nullcontext() if outer else mode:
                yield
        finally:
            mode._fallback = before

    @classmethod
    def current(cls) -> "Dispatcher | None":
        return next((mode for mode in reversed(_get_current_dispatch_mode_stack()) if isinstance(mode, cls)), None)

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    def __torch_dispatch__(
        self, operator: Operator, types: tuple[type, ...], args: Args = (), kwargs: Any = None
    ) -> Any:
        # A subclass such as DTensor goes first, and we then see what it does with the tensors inside it.
        if types and not all(kind in _PLAIN for kind in types):
            return NotImplemented
        return _route(operator)(self, operator, args, kwargs or {})

    def call(self, function: Callable[..., Any], args: Args, kwargs: Kwargs) -> Any:
        """Calls a function whose operators come back here."""
        torch._C._push_on_torch_dispatch_stack(self)
        try:
            return function(*args, **kwargs)
        finally:
            torch._C._pop_torch_dispatch_stack(None)

    def allows(self, operator: Operator) -> bool:
        if isinstance(self._fallback, bool):
            return self._fallback
        return not self._fallback.isdisjoint({str(operator), _family(operator)})


def _family(operator: Operator) -> str:
    return str(getattr(operator, "overloadpacket", operator))


@functools.cache
def _route(operator: Operator) -> Callable[[Dispatcher, Operator, Args, Kwargs], Any]:
    if isinstance(operator, torch._ops.HigherOrderOperator):
        return _run_higher_order
    if _table.is_view(operator):
        return lambda _, __, args, kwargs: operator(*args, **kwargs)
    is_listed = operator in _table.rewrites or operator in _table.lowerings
    # Autograd takes composites apart, so one arrives only in inference mode or from a rewrite.
    if operator in _table.replacements or (_table.is_composite(operator) and not is_listed):
        return lambda mode, _, args, kwargs: mode.call(_table.take_apart, (operator, args, kwargs), {})
    return functools.partial(_run, None if is_listed else variant_of(operator))


def _run(variant: Variant | None, mode: Dispatcher, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    functional = operator if variant is None else variant.functional
    inputs, targets = (kwargs, []) if variant is None else variant.split(args, kwargs)
    result = NotImplemented
    if (rewrite := _table.rewrites.get(functional)) is not None:
        result = mode.call(rewrite, args, inputs)
    if result is NotImplemented and functional in _table.lowerings:
        result = _run_kernel(functional, args, inputs, variant, targets)
    if result is NotImplemented:
        if _table.is_movement(operator) or _table.is_movement(functional) or _has_no_values(args, kwargs):
            return operator(*args, **kwargs)
        result = _run_decomposition(mode, functional, args, inputs)
    if result is NotImplemented:
        return _run_outside_table(mode, operator, args, kwargs)
    if variant is None:
        return result
    if result is not targets:
        for target, value in zip(leaves(targets), leaves(result), strict=True):
            variant.prepare(target, value.shape, value.dtype)
            mode.call(target.copy_, (value,), {})
    count = len(operator._schema.returns)
    return tuple(targets) if count > 1 else targets[0] if count else None


def _run_kernel(operator: Operator, args: Args, kwargs: Kwargs, variant: Variant | None, targets: list[Any]) -> Any:
    """It gives `targets` itself if the kernel could write them directly."""
    kernel, operands = find_kernel(operator, args, kwargs)
    if kernel is None:
        return NotImplemented
    generator = next((each for each in (*args, *kwargs.values()) if isinstance(each, torch.Generator)), None)
    if variant is not None and [getattr(x, "dtype", 0) for x in targets] == [x and x.dtype for x in kernel.results]:
        for target, layout in zip(targets, kernel.results, strict=True):
            assert layout is not None
            variant.prepare(target, layout.shape, layout.dtype)
        kernel.run(operands, targets, generator)
        return targets
    results = [layout and layout.allocate() for layout in kernel.results]
    kernel.run(operands, results, generator)
    return kernel.pack(results)


def _run_decomposition(mode: Dispatcher, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    try:
        return mode.call(_table.decompose, (operator, args, kwargs), {})
    except Error as error:
        # The caller knows this operator, and not the part of it that we lack.
        if error.code != UNSUPPORTED_OPERATOR:
            raise
        return NotImplemented


def _run_higher_order(mode: Dispatcher, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    """Control flow such as `torch.cond` calls its branches from Python."""
    run = _table.rewrites.get(operator) or operator.py_kernels.get(torch._C.DispatchKey.CompositeExplicitAutograd)
    return _run_outside_table(mode, operator, args, kwargs) if run is None else mode.call(run, args, kwargs)


def _has_no_values(args: Args, kwargs: Kwargs) -> bool:
    device = kwargs.get("device")
    return bool(device.type == "meta") if device else any(tensor.is_meta for tensor in tensors_in((args, kwargs)))


def _has_floats(values: object) -> bool:
    return any(tensor.is_floating_point() or tensor.is_complex() for tensor in tensors_in(values))


def _run_outside_table(mode: Dispatcher, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    if mode.allows(operator):
        return operator(*args, **kwargs)
    is_random = torch.Tag.nondeterministic_seeded in getattr(operator, "tags", ())
    if not is_random and not _has_floats((args, kwargs)):
        result = operator(*args, **kwargs)
        if not _has_floats(result):
            return result
    odd = next((leaf for leaf in leaves((args, kwargs)) if not is_supported(leaf)), None)
    if isinstance(odd, torch.Tensor):
        odd = f"a {odd.layout} tensor of {odd.dtype} on {odd.device}"
    option = f'["{_family(operator)}"]'
    raise Error(
        UNSUPPORTED_OPERATOR,
        f"Warpsmith has no kernel for {operator}{'' if odd is None else f' with {odd}'}; to allow PyTorch's own "
        f"arithmetic for it, whose bits may differ between machines, give fallback={option} to reproducible(), or "
        f'options={{"fallback": {option}}} to torch.compile()',
    )
