"""Lengths that change from call to call.

A lowering treats a `Length` as an int. Arithmetic on it makes a formula, and each question about its value leaves a
guard, so the program serves every later call that gives the same answers.
"""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, TypeAlias

import torch
from torch.utils._sympy.printers import PythonPrinter

from .._core import Expr, Graph

Size: TypeAlias = "int | Length"
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_MODULES = {"math": math, "torch": torch}


@functools.lru_cache(maxsize=4096)
def formula_of(expression: object) -> str:
    """One of PyTorch's symbolic expressions, as Python."""
    return str(PythonPrinter().doprint(expression))


@functools.lru_cache(maxsize=4096)
def _compiled(formula: str) -> CodeType:
    return compile(formula, "<formula>", "eval")


def evaluate(formula: str, symbols: Mapping[str, Any]) -> Any:
    """The formulas are PyTorch's or our own, and never a user's text."""
    return eval(_compiled(formula), _MODULES, symbols)


def _arithmetic(symbol: str, apply: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def combine(length: "Length", a: Any, b: Any) -> Any:
        if isinstance(a, float) or isinstance(b, float):
            return apply(float(a), float(b))
        if not (isinstance(a, int | Length) and isinstance(b, int | Length)):
            return NotImplemented
        value = apply(_hint(a), _hint(b))
        return Length(length.scope, f"({a} {symbol} {b})", value, apply(_expr(a), _expr(b)))

    return lambda self, other: combine(self, self, other), lambda self, other: combine(self, other, self)


def _comparison(symbol: str, apply: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    def compare(self: "Length", other: Any) -> Any:
        if not isinstance(other, int | float | Length):
            return NotImplemented
        answer = apply(self.hint, _hint(other))
        self.scope.guards[f"{'' if answer else 'not '}{self} {symbol} {other}"] = None
        return answer

    return compare


def _hint(size: Any) -> Any:
    return size.hint if isinstance(size, Length) else size


def _expr(size: Size) -> Expr | int:
    return size._warpsmith_expr if isinstance(size, Length) else size


class Length:
    def __init__(self, scope: "Scope", formula: str, hint: int, value: Expr) -> None:
        self.scope = scope
        self.formula = formula
        self.hint = hint  # Its value in the call at hand.
        self._warpsmith_expr = value  # The functions of `expr` take any object that has this.

    __add__, __radd__ = _arithmetic("+", operator.add)
    __sub__, __rsub__ = _arithmetic("-", operator.sub)
    __mul__, __rmul__ = _arithmetic("*", operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic("//", operator.floordiv)
    __mod__, __rmod__ = _arithmetic("%", operator.mod)
    __eq__ = _comparison("==", operator.eq)
    __ne__ = _comparison("!=", operator.ne)
    __lt__ = _comparison("<", operator.lt)
    __le__ = _comparison("<=", operator.le)
    __gt__ = _comparison(">", operator.gt)
    __ge__ = _comparison(">=", operator.ge)

    def __index__(self) -> int:
        """The program then serves this one value only."""
        self.scope.guards[f"{self} == {self.hint}"] = None
        return self.hint

    def __neg__(self) -> Any:
        return 0 - self

    def __pow__(self, exponent: Any) -> Any:
        is_product = isinstance(exponent, int) and exponent >= 0
        return math.prod([self] * exponent) if is_product else int(self) ** exponent

    def __truediv__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, Expr) else int(self) / other

    def __rtruediv__(self, other: Any) -> Any:
        return other / int(self)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __str__(self) -> str:
        return self.formula


class Scope(dict[str, Any]):
    """The symbols of one program. Each becomes an input when it is first used, unless it is compiled in."""

    def __init__(self, graph: Graph, values: Mapping[str, Any], is_static: bool) -> None:
        self._graph = graph
        self._values = values
        self._is_static = is_static
        self.inputs: list[str] = []
        self.guards: dict[str, None] = {}

    def __missing__(self, name: str) -> Any:
        value = self._values[name]
        # A length of 0 or 1 changes what broadcasting and slicing mean.
        if self._is_static or type(value) is not int or value < 2:
            self.guards[f"{name} == {value}"] = None
            self[name] = value
        else:
            self.guards[f"{name} >= 2"] = None
            self.inputs.append(name)
            self[name] = Length(self, name, value, self._graph.input(name, "i64"))
        return self[name]

    def size(self, length: object) -> Any:
        """A number of PyTorch's, or a length in an Expr's shape, as a plain number or a Length."""
        if isinstance(length, SYMBOLIC):
            length = formula_of(length.node.expr)
        return evaluate(length, self) if isinstance(length, str) else length

    def condition(self) -> str:
        """A formula that holds for the calls that the program serves."""
        return " and ".join(self.guards) or "True"
