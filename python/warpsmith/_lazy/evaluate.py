"""`evaluate`. An expression's text is checked, and then becomes a fused function of its variables."""

import ast
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._error import BAD_ARGUMENTS, BAD_SYNTAX, MISSING_INPUT, TOO_DEEP, UNKNOWN_FUNCTION, Error
from . import ufuncs
from .base import Traced
from .fuse import Fused
from .operands import Array, as_ndarray, as_scalar, copy, first_lazy, is_lazy, where
from .table import FUNCTIONS

_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_REDUCTIONS = ("sum", "prod", "min", "max", "mean", "any", "all")
_OTHERS = {"where": 3, **dict.fromkeys(("copy", "imag", "ones_like", "real", "round"), 1)}


def _lazy(value: Any) -> Array:
    return value if is_lazy(value) else as_scalar(_core.array_from_numpy(Traced, np.asarray(value))._copy())


def _elementwise(function: Any, *operands: Any) -> Array:
    """Numbers alone also get our arithmetic, and not that of NumPy's C library."""
    if (result := _core.elementwise(function, operands)) is not None:
        return result
    if first_lazy(operands) is None:
        operands = (_lazy(operands[0]), *operands[1:])
    return where(*operands) if function is np.where else ufuncs.apply(function, *operands)


def _on_array(function: Any, x: Any, *arguments: Any, **keywords: Any) -> Any:
    return FUNCTIONS[function](_lazy(x), *arguments, **keywords)


class _Translator:
    """Builds a new tree from the parts that it knows, so nothing else in the text can run."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}  # The parameter for each.
        self.functions: dict[str, Callable[..., Any]] = {}

    def translate(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(name):
                return ast.Name(self.variables.setdefault(name, f"v{len(self.variables)}"), ast.Load())
            case ast.Constant(int() | float() as value):
                return ast.Constant(value)
            case ast.UnaryOp(ast.Invert(), operand):  # Python's own would make -2 of True.
                return self._call("invert", [self.translate(operand)])
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                return ast.UnaryOp(sign, self.translate(operand))
            case ast.BinOp(left, operator, right):
                return ast.BinOp(self.translate(left), operator, self.translate(right))
            case ast.Compare(left, [comparison], [right]) if isinstance(comparison, _COMPARISONS):
                return ast.Compare(self.translate(left), [comparison], [self.translate(right)])
            case ast.Call(ast.Name(name), [operand, *axis], keywords) if name in _REDUCTIONS:
                return self._call(name, [self.translate(operand), _axis(name, axis, keywords)])
            case ast.Call(ast.Name(name), operands, []):
                return self._call(name, [self.translate(each) for each in operands])
            case ast.BoolOp() | ast.UnaryOp() | ast.Compare(ops=[_, _, *_]):
                advice = "combine conditions with & | and ~, as in (0 < a) & (a < 1)"
            case _:
                advice = "an expression has variables, real numbers, operators and calls of functions"
        raise Error(BAD_SYNTAX, f"`{ast.unparse(node)}` cannot be evaluated; {advice}")

    def _call(self, name: str, arguments: list[ast.expr]) -> ast.expr:
        function = vars(np).get(name)
        is_ufunc = isinstance(function, np.ufunc) and function.nout == 1 and not function.signature
        count = 2 if name in _REDUCTIONS else getattr(function, "nin", None) if is_ufunc else _OTHERS.get(name)
        if count is None:
            known = ", ".join((*_OTHERS, *_REDUCTIONS))
            raise Error(UNKNOWN_FUNCTION, f"there is no function `{name}`; there are NumPy's ufuncs, and {known}")
        if len(arguments) != count:
            raise Error(BAD_ARGUMENTS, f"`{name}` takes {count} argument{'s' * (count > 1)}, not {len(arguments)}")
        # `real` would give its operand itself.
        function = np.copy if name == "real" else function
        self.functions[name] = functools.partial(_elementwise if is_ufunc or name == "where" else _on_array, function)
        return ast.Call(ast.Name(name, ast.Load()), arguments, [])

    def function_of(self, tree: ast.expr) -> Callable[..., Any]:
        body = self.translate(tree)
        body = self._call("copy", [body]) if isinstance(body, ast.Name) else body
        parameters = ast.arguments([], [ast.arg(name) for name in self.variables.values()], None, [], [], None, [])
        code = compile(ast.fix_missing_locations(ast.Expression(ast.Lambda(parameters, body))), "<evaluate>", "eval")
        function: Callable[..., Any] = eval(code, {"__builtins__": {}, **self.functions})
        return function


def _axis(name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.expr:
    given = [*arguments, *(each.value for each in keywords)]
    try:
        axis = ast.literal_eval(given[0]) if given else None
    except (TypeError, ValueError):
        axis = ...
    is_axis = axis is None or all(type(each) is int for each in (axis if type(axis) is tuple else (axis,)))
    if not is_axis or len(given) > 1 or any(each.arg != "axis" for each in keywords):
        raise Error(BAD_ARGUMENTS, f"`{name}` takes an array and a literal axis, as in {name}(a, axis=0)")
    return ast.Constant(axis)


class _Expression(NamedTuple):
    variables: tuple[str, ...]
    plain: Callable[..., Any]
    in_full: Callable[..., Any]  # It takes `out`, `order` and `casting` before the variables.


@functools.lru_cache(maxsize=1024)
def _compiled(text: str) -> _Expression:
    translator = _Translator()
    try:
        function = translator.function_of(ast.parse(text.strip(), "<evaluate>", "eval").body)
    except (SyntaxError, ValueError) as error:
        raise Error(BAD_SYNTAX, f"{text[:200]!r} is not an expression: {getattr(error, 'msg', error)}") from None
    except (MemoryError, RecursionError):
        raise Error(TOO_DEEP, "the expression is nested too deeply; evaluate a part of it first") from None

    def in_full(out: Any, order: str, casting: Any, *values: Any) -> Any:
        result = function(*values)
        result = result if type(result) is Traced else _lazy(result)
        if out is None:
            return result if result.ndim == 0 else copy(result, order)
        if result.dtype != out.dtype and not np.can_cast(result.dtype, out.dtype, casting):
            raise TypeError(f"Cannot cast the result from {result.dtype!r} to {out.dtype!r} by the rule {casting!r}")
        out._assign(as_ndarray(result))
        return out

    return _Expression(tuple(translator.variables), Fused(function, False), Fused(in_full, False))


def _operand(value: Any) -> Any:
    if type(value) is float or type(value) is int or is_lazy(value):
        return value
    array = np.asanyarray(value)
    # What is not real gets the error that says so.
    return array if array.dtype.kind in "fiub" else _core.array_from_numpy(Traced, array)


def evaluate(
    ex: str,
    local_dict: Mapping[str, Any] | None = None,
    global_dict: Mapping[str, Any] | None = None,
    out: Any = None,
    order: str = "K",
    casting: str = "same_kind",
    **variables: Any,
) -> Any:
    """Evaluates an expression, such as "a * b + sin(c)", on NumPy arrays, with NumPy's types.

    A name is sought among the keywords, then in `local_dict` and then in `global_dict`, which are the caller's own by
    default. `casting` says which types `out` may have.
    """
    if not isinstance(ex, str):
        raise TypeError(f"the expression must be a str, not {type(ex).__name__}")
    if not (out is None or (isinstance(out, np.ndarray) and out.dtype.kind in "fiub") or is_lazy(out)):
        raise TypeError(f"`out` must be an array of real numbers, not {getattr(out, 'dtype', type(out).__name__)}")
    names, plain, in_full = _compiled(ex)
    if local_dict is None:
        local_dict = sys._getframe(1).f_locals
    if global_dict is None:
        global_dict = sys._getframe(1).f_globals
    values = []
    for name in names:
        scope = variables if name in variables else local_dict if name in local_dict else global_dict
        if name not in scope:
            raise Error(MISSING_INPUT, f"the expression reads `{name}`, which is not a keyword, a local or a global")
        value = scope[name]
        values.append(value if type(value) is np.ndarray and value.dtype.kind == "f" else _operand(value))
    if out is not None or order != "K":
        return in_full(out, order, casting, *values)
    result = plain(*values)
    return np.asarray(result)[()] if type(result) in (bool, int, float) else result
