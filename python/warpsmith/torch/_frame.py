"""The values of one call of a compiled graph."""

import operator
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, TypeAlias

import torch
from torch.fx.node import map_arg

from ._lengths import SYMBOLIC, evaluate, formula_of
from ._table import aten
from ._types import Tensor, is_supported

Node: TypeAlias = Any
_EMPTY = {aten.empty, aten.empty_like, aten.empty_permuted, aten.empty_strided, aten.new_empty, aten.new_empty_strided}


def example_of(node: Node) -> Any:
    """The node's value as the tracer saw it, with a type, a shape and strides, but no elements."""
    return node.meta.get("val")


def is_number(node: Node) -> bool:
    return isinstance(example_of(node), (int, float, *SYMBOLIC))


def is_uninitialised(node: Node) -> bool:
    """Such a tensor needs no step: a program takes it for zeros, and anyone else gets new memory."""
    return getattr(node.target, "overloadpacket", None) in _EMPTY and is_supported(example_of(node))


def symbols_of(node: Node) -> list[tuple[str, Any]]:
    """Each symbol that stands alone in a node's example, with the function that finds its value in the real one."""
    if "warpsmith_symbols" not in node.meta:
        example = example_of(node)
        places: list[tuple[Any, Any]] = [(example, lambda value: value)]
        if isinstance(example, torch.Tensor) and example.layout == torch.strided:
            places = [(example.storage_offset(), torch.Tensor.storage_offset)]
            places += [(size, operator.methodcaller("size", axis)) for axis, size in enumerate(example.shape)]
            places += [(step, operator.methodcaller("stride", axis)) for axis, step in enumerate(example.stride())]
        symbolic = [(each.node.expr, find) for each, find in places if isinstance(each, SYMBOLIC)]
        if isinstance(example, torch.SymBool) and node.target is torch.ops.aten._local_scalar_dense.default:
            symbolic = [(each, int) for each in example.node.expr.free_symbols]  # It is traced as `symbol == 1`.
        node.meta["warpsmith_symbols"] = [(str(each), find) for each, find in symbolic if each.is_Symbol]
    return node.meta["warpsmith_symbols"]  # type: ignore[no-any-return]


def value_of(node: Node, known: dict[Node, Any], views: Container[Node], make: Callable[[Node], Any]) -> Any:
    """A node's value, which is made if it is not known. Views may be chained deeper than Python can recurse."""
    if node not in known:
        chain = [node]
        while chain[-1] in views and chain[-1].args[0] not in known:
            chain.append(chain[-1].args[0])
        for each in reversed(chain):
            known[each] = make(each)
    return known[node]


class Frame:
    def __init__(self, module: Any, views: Container[Node], inputs: dict[Node, Any]) -> None:
        self._views = views
        self.symbols: dict[str, Any] = {}
        self._module = module
        self._values = inputs

    def set(self, node: Node, value: Any) -> None:
        self._values[node] = value
        self.read_symbols(node)

    def read_symbols(self, node: Node) -> None:
        for name, find in symbols_of(node):
            self.symbols[name] = find(self._values[node])

    def forget(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            self._values.pop(node, None)

    def get(self, node: Node) -> Any:
        return value_of(node, self._values, self._views, self._make)

    def get_all(self, nodes: Sequence[Node]) -> list[Any]:
        """A model has hundreds of weights, so one that is known costs no call."""
        known = self._values
        return [known[node] if node in known else self.get(node) for node in nodes]

    def number(self, example: Any) -> Any:
        return evaluate(formula_of(example.node.expr), self.symbols) if isinstance(example, SYMBOLIC) else example

    def allocate(self, example: Tensor) -> Tensor:
        shape, strides = ([self.number(each) for each in sizes] for sizes in (example.shape, example.stride()))
        return torch.empty_strided(shape, strides, dtype=example.dtype, device=example.device)

    def conform(self, node: Node) -> None:
        """Gives a result the strides that it was traced with, on which the views of it rely."""
        value, example = self._values[node], example_of(node)
        if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value._is_view():
            return
        pairs = zip(value.shape, value.stride(), example.stride(), strict=True)
        if any(size > 1 and found != self.number(wanted) for size, found, wanted in pairs):
            with torch._C._DisableTorchDispatch():
                self._values[node] = self.allocate(example).copy_(value)

    def _make(self, node: Node) -> Any:
        if node.op == "get_attr":
            return operator.attrgetter(node.target)(self._module)
        if is_number(node):
            return self.number(example_of(node))
        with torch._C._DisableTorchDispatch():
            if is_uninitialised(node):
                return self.allocate(example_of(node))
            args, kwargs = map_arg((node.args, node.kwargs), self.get)
            return node.target(*args, **kwargs)
