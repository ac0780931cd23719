"""Runs each operator as it comes, by the table."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import torch
from torch._C._dynamo import eval_frame
from torch._library.custom_ops import OPDEFS
from torch.utils._python_dispatch import TorchDispatchMode

from .._core import Shortcuts
from .._error import UNSUPPORTED_OPERATOR, Error
from .._libraries import require_memory
from . import _table
from ._kernels import kernels_of
from ._seeds import draw_seeds
from ._types import PLAIN_TYPES, Args, Kwargs, Operator, is_supported, leaves, tensors_in
from ._variants import Variant, variant_of
from ._wholes import whole_kernels_of

Fallback: TypeAlias = bool | Collection[object]
_Route: TypeAlias = Callable[["Dispatcher", Args, Kwargs], Any]
# A custom operator usually hides foreign arithmetic. These call only ATen, and a compiled mixture of experts uses them.
_WRITTEN_IN_ATEN = ("transformers::grouped_mm_fallback", "transformers::grouped_mm_fallback_backward")
_routes: dict[int, _Route] = {}  # By the operator's id, since its hash runs Python. A route keeps its operator alive.
_shortcuts = Shortcuts(PLAIN_TYPES)  # A route leaves one here if its usual call needs no Python.
_CONTROL_FLOW = {"cond", "while_loop", "while_loop_stack_output", "map_impl", "scan", "invoke_subgraph"}
# These views have a method that takes their arguments, and that PyTorch calls in half the time of the operator.
_VIEW_METHODS = {
    **{f"aten::{name}": name for name in ("view", "t", "permute", "expand", "unsqueeze", "as_strided")},
    **{"aten::transpose.int": "transpose", "aten::select.int": "select", "aten::squeeze.dim": "squeeze"},
    "aten::_unsafe_view": "view",  # They differ only to autograd, which is above us.
}
_count_other_modes = torch._C._len_torch_dispatch_stack  # A mode is off the stack while it runs an operator.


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
        if fallback is not None:
            mode._fallback = fallback if isinstance(fallback, bool) else _names_in(fallback)
        try:
            with contextlib.nullcontext() if outer else mode:
                yield
        finally:
            mode._fallback = before

    @classmethod
    def current(cls) -> "Dispatcher | None":
        for place in range(torch._C._len_torch_dispatch_stack()):
            if isinstance(mode := torch._C._get_dispatch_stack_at(place), cls):
                return mode
        return None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """PyTorch would wrap `__torch_dispatch__`, at a cost to every call. `_dispatch` is marked below instead."""
        return False

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    __torch_dispatch__ = _shortcuts.method()

    def _dispatch(self, operator: Operator, types: tuple[type, ...], args: Args, kwargs: Any) -> Any:
        if _count_other_modes() and _is_being_traced():
            return operator(*args, **kwargs or {})
        # A subclass such as DTensor goes first, and we then see what it does with the tensors inside it.
        if types and not PLAIN_TYPES.issuperset(types):
            return NotImplemented
        route = _routes.get(id(operator)) or _routes.setdefault(id(operator), _route(operator))
        return route(self, args, kwargs or {})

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


def hide_from_dynamo(function: Any) -> None:
    """It is to leave the function alone, with all that it calls, even where a compiled function breaks its graph."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


for _function in (Dispatcher._dispatch, draw_seeds):
    hide_from_dynamo(_function)


def _is_being_traced() -> bool:
    """`torch.export`, `make_fx` and fake tensors have modes that always lie below ours, and must see each operator."""
    return any(map(torch._C._get_dispatch_mode, torch._C._TorchDispatchModeKey.__members__.values()))


def _family(operator: Operator) -> str:
    return str(getattr(operator, "overloadpacket", operator))


def _names_in(fallback: object) -> frozenset[str]:
    kinds = (str, torch._ops.OperatorBase, torch._ops.OpOverloadPacket)
    operators = list(fallback) if isinstance(fallback, Collection) and not isinstance(fallback, str) else [fallback]
    for each in operators:
        if not isinstance(each, kinds):
            raise TypeError(f'fallback takes True, or operators by names such as "aten._linalg_svd", not {each!r}')
    return frozenset(map(str, operators))


def _route(operator: Operator) -> _Route:
    if isinstance(operator, torch._ops.HigherOrderOperator):
        return functools.partial(_run_higher_order, operator)
    if _table.is_view(operator):
        _shortcuts.add(operator, getattr(torch._C.TensorBase, _VIEW_METHODS.get(operator.name(), ""), operator._op))
        return lambda _, args, kwargs: operator._op(*args, **kwargs)
    if operator.name() in _WRITTEN_IN_ATEN:
        return lambda mode, args, kwargs: mode.call(OPDEFS[operator.name()]._init_fn, args, kwargs)
    if _table.is_taken_apart(operator):
        return _composite_route(operator)
    is_listed = operator in _table.rewrites or operator in _table.lowerings
    return _Rows(operator, None if is_listed else variant_of(operator)).run


def _composite_route(operator: Operator) -> _Route:
    if whole := whole_kernels_of(operator):
        _shortcuts.add(operator, whole)

    def run(mode: Dispatcher, args: Args, kwargs: Kwargs) -> Any:
        if whole and not _count_other_modes() and (result := whole.run(args, kwargs)) is not NotImplemented:
            return result
        return mode.call(_table.take_apart, (operator, args, kwargs), {})

    return run


class _Rows:
    """What the table has for one operator, or for the functional one behind it."""

    def __init__(self, operator: Operator, variant: Variant | None) -> None:
        self._operator = operator
        self._variant = variant
        self._functional = operator if variant is None else variant.functional
        self._rewrite = _table.rewrites.get(self._functional)
        self._kernels = kernels_of(operator, variant) if self._functional in _table.lowerings else None
        self._is_movement = _table.is_movement(operator) or _table.is_movement(self._functional)
        if self._kernels is not None and (self._rewrite is None or self._functional in _table.rewrite_conditions):
            _shortcuts.add(operator, self._kernels)
        elif self._kernels is None and self._rewrite is None and self._is_movement:
            _shortcuts.add(operator, operator._op)

    def run(self, mode: Dispatcher, args: Args, kwargs: Kwargs) -> Any:
        if self._rewrite is not None:
            inputs = kwargs if self._variant is None else self._variant.split(args, kwargs)[0]
            if (result := mode.call(self._rewrite, args, inputs)) is not NotImplemented:
                return self._deliver(mode, result, args, kwargs)
        if self._kernels is not None and (result := self._kernels.run(args, kwargs)) is not NotImplemented:
            return result
        return self._run_otherwise(mode, args, kwargs)

    def _run_otherwise(self, mode: Dispatcher, args: Args, kwargs: Kwargs) -> Any:
        inputs, result = kwargs, NotImplemented
        if self._variant is not None:
            inputs = self._variant.split(args, kwargs)[0]
            # The results may need a conversion on their way to the targets, or those a new shape.
            if self._kernels is not None:
                result = kernels_of(self._functional, None).run(args, inputs)
        if result is NotImplemented:
            if self._is_movement or _has_no_values(args, kwargs):
                return self._operator(*args, **kwargs)
            result = _run_decomposition(mode, self._functional, args, inputs)
        if result is NotImplemented:
            return _run_outside_table(mode, self._operator, args, kwargs)
        return self._deliver(mode, result, args, kwargs)

    def _deliver(self, mode: Dispatcher, result: Any, args: Args, kwargs: Kwargs) -> Any:
        """Turns the functional operator's result into this one's."""
        if self._variant is None:
            return result
        targets = self._variant.split(args, kwargs)[1]
        for target, value in zip(leaves(targets), leaves(result), strict=True):
            self._variant.prepare(target, value.shape, value.dtype)
            mode.call(target.copy_, (value,), {})
        return self._variant.pack(targets)


def _run_decomposition(mode: Dispatcher, operator: Operator, args: Args, kwargs: Kwargs) -> Any:
    try:
        return mode.call(_table.decompose, (operator, args, kwargs), {})
    except Error as error:
        # The caller knows this operator, and not the part of it that we lack.
        if error.code != UNSUPPORTED_OPERATOR:
            raise
        return NotImplemented


def _run_higher_order(operator: Operator, mode: Dispatcher, args: Args, kwargs: Kwargs) -> Any:
    """PyTorch steers control flow such as `torch.cond`, and the functions that it calls come back here."""
    if operator in _table.rewrites:
        return mode.call(_table.rewrites[operator], args, kwargs)
    if operator.name() not in _CONTROL_FLOW:
        return _run_outside_table(mode, operator, args, kwargs)

    def returning(body: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *operands: mode.call(body, operands, {})

    return operator(*(returning(each) if callable(each) else each for each in args), **kwargs)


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
    for tensor in tensors_in((args, kwargs)):
        if is_supported(tensor) and not tensor._is_zerotensor():
            require_memory(tensor)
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
