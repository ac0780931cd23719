"""A run of a compiled graph's operators, as one program."""

import operator
from collections import deque
from collections.abc import Container
from typing import Any, NamedTuple

import torch
from torch.fx.node import map_arg

from .._core import Launcher
from .._error import Error
from . import _table
from ._builder import Builder, Call
from ._frame import Frame, Node, example_of, is_number, is_uninitialised, value_of
from ._lengths import evaluate
from ._table import aten

_MOST_PROGRAMS = 32
_BROKEN_ASSUMPTION = "WS-RUN-005"


class _Program(NamedTuple):
    condition: str  # The guards that lowering left.
    launcher: Launcher
    inputs: list[Node]
    symbols: list[str]
    is_static: bool


class Segment:
    """It is lowered at its first run, when the lengths are known, and again for lengths that fail the guards.

    Nothing of a weight is kept between runs, so none can be stale.
    """

    def __init__(self, device: Any, views: Container[Node]) -> None:
        self.device = device
        self.views = views
        self.nodes: dict[Node, None] = {}
        self.stored: dict[Node, None] = {}
        self._programs: deque[_Program] = deque(maxlen=_MOST_PROGRAMS)

    def run(self, frame: Frame) -> None:
        nodes = self.stored
        if not nodes:
            return
        with torch._C._DisableTorchDispatch():
            outputs = [
                frame.get(node.args[0]) if node.target is aten.copy_.default else frame.allocate(example_of(node))
                for node in nodes
            ]
            program = next((each for each in tuple(self._programs) if evaluate(each.condition, frame.symbols)), None)
            try:
                program = program or self._lower(frame, is_static=not frame.symbols)
                self._launch(program, frame, outputs)
            except Error as error:
                # A graph assumes things of a dynamic length, and cannot take one everywhere. Fixed ones always serve.
                if not frame.symbols or (program and (program.is_static or error.code != _BROKEN_ASSUMPTION)):
                    raise
                self._launch(self._lower(frame, is_static=True), frame, outputs)
        for node, output in zip(nodes, outputs, strict=True):
            frame.set(node, output)

    def _launch(self, program: _Program, frame: Frame, outputs: list[Any]) -> None:
        program.launcher([*frame.get_all(program.inputs), *(frame.symbols[name] for name in program.symbols)], outputs)

    def _lower(self, frame: Frame, is_static: bool) -> _Program:
        writer = _Writer(self, Builder(frame.symbols, is_static))
        for node in self.nodes:
            writer.value(node)
        builder = writer.builder
        for node in self.stored:
            builder.output(writer.value(node), example_of(node).dtype)
        launcher = builder.finish("torch.compile")
        program = _Program(builder.scope.condition(), launcher, writer.inputs, builder.scope.inputs, is_static)
        self._programs.appendleft(program)
        return program


class _Writer:
    def __init__(self, segment: Segment, builder: Builder) -> None:
        self.builder = builder
        self.inputs: list[Node] = []
        self._segment = segment
        self._values: dict[Node, Any] = {}

    def value(self, node: Node) -> Any:
        return value_of(node, self._values, self._segment.views, self._build)

    def _build(self, node: Node) -> Any:
        if is_number(node):
            return self.builder.scope.size(example_of(node))
        if is_uninitialised(node):
            return self.builder.fit(0, example_of(node))
        if node not in self._segment.nodes and node not in self._segment.views:
            self.inputs.append(node)
            return self.builder.tensor(example_of(node))
        if node.target is operator.getitem:
            return self.value(node.args[0])[node.args[1]]
        target = aten.copy.default if node.target is aten.copy_.default else node.target
        lowering = _table.lowerings[target]
        given = _table.in_schema_order(target, node.args, node.kwargs)
        call = Call(self.builder, target, map_arg(given, example_of), example_of(node))
        arguments = map_arg(given, self._operand if lowering.takes_numbers else self.value)
        return self.builder.apply(lowering, call, arguments)

    def _operand(self, node: Node) -> Any:
        """A float that changes from call to call is given to the program, and not compiled in."""
        if not isinstance(example_of(node), torch.SymFloat):
            return self.value(node)
        self.inputs.append(node)
        return self.builder.number(float)
