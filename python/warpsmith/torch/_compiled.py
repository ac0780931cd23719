"""Runs one of AOTAutograd's graphs.

The operators that have lowerings are gathered into segments, and each segment is one program. Any other operator runs
between two segments, as it would inside `reproducible`. A view belongs to no segment: a program that reads one works
it out for itself, and PyTorch makes it again from its base for whoever else wants it, so it is never copied.
"""

import operator
from collections.abc import Callable
from typing import Any, Literal

from torch.fx.node import map_arg

from . import _memory, _table
from ._dispatch import Dispatcher, Fallback
from ._frame import Frame, Node, example_of, is_number, is_uninitialised, symbols_of
from ._segment import Segment
from ._table import aten
from ._types import is_supported, leaves, tensors_in


class CompiledGraph:
    def __init__(
        self, module: Any, fallback: Fallback | None, role: Literal["inference", "forward", "backward"]
    ) -> None:
        """A backward pass owns its inputs, so it gains by running in parts, and freeing some after each."""
        nodes = list(module.graph.nodes)
        self._module = module
        self._fallback = fallback
        self._inputs = module.graph.find_nodes(op="placeholder")
        self._symbolic_inputs = list(filter(symbols_of, self._inputs))
        self._outputs = module.graph.output_node().args[0]
        self._views = _views_among(nodes)
        self._steps: list[Segment | Node] = []
        self._homes: dict[Node, Segment] = {}
        self._open: Segment | None = None
        cuts: set[Node] = set()
        # What runs later than it was written, or in a later part, would read an input as a write has left it.
        if role == "backward" and not any(map(_writes, nodes)):
            nodes = _memory.with_products_delayed(nodes, self._views)
            cuts = _memory.cuts_in(nodes, self._views)
        starts = {0}
        for node in nodes:
            if node in cuts:
                starts.add(len(self._steps))
                self._open = None
            if node.op == "call_function" and node not in self._views:
                self._place(node)
        map_arg(self._outputs, self._require)
        self._dead = self._dead_after_each_step(nodes)
        stored = [node for node, home in self._homes.items() if node in home.stored]
        self._trims = starts if role != "inference" and _memory.fragments_heap([*self._inputs, *stored]) else set()

    def boxed(self) -> Callable[[list[Any]], Any]:
        """AOTAutograd then gives the inputs in a list, which is ours to empty."""

        def run(inputs: list[Any]) -> Any:
            frame = Frame(self._module, self._views, dict(zip(self._inputs, inputs, strict=True)))
            for node in self._symbolic_inputs:
                frame.read_symbols(node)
            inputs.clear()
            for number, step in enumerate(self._steps):
                if number in self._trims:
                    _memory.release_free_pages()
                if isinstance(step, Segment):
                    step.run(frame)
                else:
                    self._run_alone(step, frame)
                frame.forget(self._dead[number])
            return map_arg(tuple(self._outputs), frame.get)

        run._boxed_call = True  # type: ignore[attr-defined]
        return run

    def _place(self, node: Node) -> None:
        source = node.args[0] if node.target is operator.getitem else None
        if source in self._homes:
            self._homes[node] = self._homes[source]
            self._homes[node].nodes[node] = None
        elif is_uninitialised(node) or _has_formula(node):
            pass
        elif not _has_lowering(node):
            for each in node.all_input_nodes:
                self._require(each)
            self._steps.append(node)
            self._open = None
        else:
            self._add_to_segment(node)

    def _add_to_segment(self, node: Node) -> None:
        device = tensors_in(example_of(node))[0].device
        if self._open is None or self._open.device != device:
            self._open = Segment(device, self._views)
            self._steps.append(self._open)
        segment = self._open
        for each in node.all_input_nodes:
            self._require(each, reader=segment)
        segment.nodes[node] = None
        if node.target is aten.copy_.default:  # An input is updated whether or not anything reads it.
            segment.stored[node] = None
        self._homes[node] = segment

    def _require(self, node: Node, reader: Segment | None = None) -> None:
        """Has the segment that computes this value store it, unless that is the reader."""
        while node in self._views:
            node = node.args[0]
        if (home := self._homes.get(node)) is not None and home is not reader:
            home.stored[node] = None

    def _dead_after_each_step(self, nodes: list[Node]) -> list[list[Node]]:
        """What the last step reads goes with the frame."""
        numbers = {step: number for number, step in enumerate(self._steps)}
        places = {node: numbers[step] for node in nodes if (step := self._homes.get(node, node)) in numbers}
        dead: list[list[Node]] = [[] for _ in self._steps]
        for node, last in _memory.last_uses(nodes, places | {nodes[-1]: len(dead)}, self._views).items():
            if last < len(dead) - 1 and dead and not is_number(node):
                dead[max(last, 0)].append(node)
        return dead

    def _run_alone(self, node: Node, frame: Frame) -> None:
        args, kwargs = map_arg((node.args, node.kwargs), frame.get)
        with Dispatcher.active(self._fallback):
            result = node.target(*args, **kwargs)
        frame.set(node, result)
        frame.conform(node)


def _views_among(nodes: list[Node]) -> set[Node]:
    views: set[Node] = set()
    for node in nodes:
        if node.target is operator.getitem:
            is_view = node.args[0] in views
        else:
            is_view = node.target in _table.lowerings and _table.is_view(node.target) and _has_lowering(node)
        if is_view:
            views.add(node)
    return views


def _writes(node: Node) -> bool:
    return bool(hasattr(node.target, "_schema") and node.target._schema.is_mutable)


def _has_formula(node: Node) -> bool:
    """Whether it is a number that follows from the symbols, and not from a tensor's elements."""
    if node.target in (aten.sym_size.int, aten.sym_stride.int, aten.sym_numel.default):
        return True
    return is_number(node) and all(map(is_number, node.all_input_nodes))


def _has_lowering(node: Node) -> bool:
    target = node.target
    if target is aten.copy_.default and node.args[0].op == "placeholder":
        target = aten.copy.default
    if target not in _table.lowerings or target._schema.is_mutable or not tensors_in(example_of(node)):
        return False
    args, kwargs = map_arg((node.args, node.kwargs), example_of)
    return all(map(is_supported, leaves((args, kwargs, example_of(node))))) and bool(
        _table.lowering_for(target, args, kwargs)
    )
