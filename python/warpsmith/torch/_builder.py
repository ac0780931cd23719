"""Builds one program out of ATen operators: a single one for `reproducible`, or a whole graph for the compiler."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .. import expr
from .._core import Expr, Graph, Launcher, Program
from ..expr import Storage
from ._lengths import Scope
from ._seeds import draw_seeds
from ._table import Lowering
from ._types import FLOATS, HALVES, STORAGES, DType, Operator, Tensor, leaves

# PyTorch wraps a float that is out of the range of these, where our casts saturate.
_WRAPPED = ("i8", "i16", "u8", "u16", "u32")


class Builder:
    def __init__(self, symbols: Mapping[str, Any] | None = None, is_static: bool = True) -> None:
        self.graph = Graph()
        self.scope = Scope(self.graph, symbols or {}, is_static)
        self._inputs: list[str] = []
        self._seeds: list[str] = []
        self._outputs: list[str] = []

    def tensor(self, example: Tensor) -> Expr:
        """A new input with the example's type and shape."""
        shape = self.shape_of(example)
        # A declaration has no formulas, so an axis that has one is reshaped to it.
        words = [str(size) if isinstance(size, int) or size.formula.isidentifier() else "?" for size in shape]
        value = self._input(self._inputs, "x", f"{STORAGES[example.dtype]}[{','.join(words)}]")
        return expr.reshape(value, shape) if "?" in words else value

    def number(self, kind: type) -> Expr:
        return self._input(self._inputs, "x", "f64" if kind is float else "i64")

    def seed(self) -> Expr:
        return self._input(self._seeds, "seed", "i64")

    def output(self, value: Expr, dtype: DType) -> None:
        self._outputs.append(f"y{len(self._outputs)}")
        self.graph.output(self._outputs[-1], self.cast(value, STORAGES[dtype]), STORAGES[dtype])

    def finish(self, name: str) -> Launcher:
        """The launcher takes the tensors and numbers in the order that they were added, and then `scope.inputs`."""
        return Launcher(Program(self.graph, name), self._inputs + self.scope.inputs, self._seeds, draw_seeds)

    def shape_of(self, value: Expr | Tensor) -> tuple[Any, ...]:
        return tuple(map(self.scope.size, value.shape))

    def cast(self, value: Any, storage: Storage) -> Expr:
        """A value or a number in another type, rounded as PyTorch rounds it."""
        if getattr(value, "dtype", None) == storage and value.shape:
            return value  # type: ignore[no-any-return]
        if storage in _WRAPPED and (isinstance(value, float) or getattr(value, "dtype", None) in FLOATS):
            value = expr.i64(value)
        if storage not in HALVES:
            return self.graph.let(getattr(expr, "to_bool" if storage == "bool" else storage)(value))
        return self.graph.let(value if getattr(value, "dtype", None) == storage else expr.f32(value), storage)

    def apply(self, lowering: Lowering, call: "Call", arguments: Sequence[Any]) -> Any:
        """The operator's results, each with the type and shape that PyTorch gives it."""
        examples = leaves(call.result)
        is_empty = not call.operator._schema.is_mutable and all(map(self._is_empty, examples))
        values = [None] * len(examples) if is_empty else leaves(lowering.build(call, *arguments))
        fitted = [self.fit(value, example) for value, example in zip(values, examples, strict=True)]
        return fitted[0] if isinstance(call.result, torch.Tensor) else fitted

    def _is_empty(self, example: Tensor | None) -> bool:
        return example is None or 0 in self.shape_of(example)

    def fit(self, value: Any, example: Tensor | None) -> Expr | None:
        if example is None:
            return None
        shape = self.shape_of(example)
        fitted = self.cast(0 if 0 in shape else value, STORAGES[example.dtype])
        found = self.shape_of(fitted)
        if found == shape:
            return fitted
        is_reshape = found and math.prod(found) == math.prod(shape)
        return expr.reshape(fitted, shape) if is_reshape else expr.broadcast_to(fitted, shape)

    def _input(self, names: list[str], stem: str, declaration: str) -> Expr:
        names.append(f"{stem}{len(names)}")
        return self.graph.input(names[-1], declaration)


class Call:
    """What a lowering is told of one use of its operator.

    `examples` are the arguments as PyTorch's own objects, and `result` is what PyTorch would give for them. They have
    types, shapes and strides, but no values. Read a shape only through `shape` and `shape_of`.
    """

    def __init__(self, builder: Builder, operator: Operator, examples: Sequence[Any], result: Any) -> None:
        self.operator = operator
        self.examples = examples
        self.result = result
        self.writes: dict[int, Expr] = {}  # New values for arguments, by position.
        self.graph = builder.graph
        self.cast = builder.cast
        self.shape_of = builder.shape_of
        self.seed = builder.seed  # Each call of it takes one number from PyTorch's generator, at each run.

    @property
    def shape(self) -> tuple[Any, ...]:
        """Of the first result."""
        return self.shape_of(self._first_result)

    @property
    def dtype(self) -> Storage:
        """Of the first result."""
        return STORAGES[self._first_result.dtype]

    def count(self, value: Expr, axes: Sequence[int] | None = None) -> Any:
        """How many elements these axes have, or all of them."""
        shape = self.shape_of(value)
        return math.prod(shape if axes is None else [shape[axis] for axis in axes])

    @property
    def _first_result(self) -> Tensor:
        return next(example for example in leaves(self.result) if example is not None)
