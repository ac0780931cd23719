"""The oracle: docs/reference/language.md, evaluated with NumPy. Python's own parser reads the expressions."""

import ast
import copy
import functools
from dataclasses import dataclass, replace

import numpy as np
from contract import BF16, BOOL, F16, F32, TYPES, convert, is_integer
from formulas import FORMULAS
from operations import apply
from values import Invalid, Value, number, plain, require


def _subscripts(node, read, rank):
    """A slice or an index for each axis."""

    def subscript(node):
        match node:
            case ast.Slice(start, stop, step):
                return slice(*(each and plain(evaluate(each, read)) for each in (start, stop, step)))
            case ast.Constant(value) if value is ...:
                return ...
        return plain(evaluate(node, read))

    given = [subscript(each) for each in getattr(node, "elts", [node])] + [...]
    first = given.index(...)
    after = given[first + 1 : -1]
    require(... not in after and first + len(after) <= rank)
    return (*given[:first], *[slice(None)] * (rank - first - len(after)), *after)


def _call(name, operands, options):
    if name not in FORMULAS:
        return apply(name, *operands, **options)
    signature, steps = FORMULAS[name]
    require(not operands[0].is_number)
    names = {each.arg: evaluate(each.value, None) for each in signature.keywords} | options
    names |= {each.id: operand for each, operand in zip(signature.args, operands, strict=True)}
    for step in steps[:-1]:
        names[step.targets[0].id] = evaluate(step.value, names.get)
    result = evaluate(steps[-1].value, names.get)
    require("weight" not in names or result.shape == operands[0].shape)
    return result


def evaluate(node, read):
    """The value of an expression. `read` gives that of a name."""

    def values(*nodes):
        return [evaluate(each, read) for each in nodes]

    match node:
        case ast.Constant(int() | float() as value):
            return number(value)
        case ast.Constant(None):
            return None
        case ast.Tuple(parts):
            return tuple(values(*parts))
        case ast.Name(name) if name in TYPES:
            return TYPES[name]
        case ast.Name(name):
            return number(float(name)) if name in ("inf", "nan") else read(name)
        case ast.UnaryOp(operator, operand):
            return apply(type(operator), *values(operand))
        case ast.BinOp(left, operator, right):
            return apply(type(operator), *values(left, right))
        case ast.BoolOp(operator, operands):
            return functools.reduce(functools.partial(apply, type(operator)), values(*operands))
        case ast.Compare(first, operators, others):
            sides = values(first, *others)
            links = map(apply, map(type, operators), sides, sides[1:])
            return functools.reduce(functools.partial(apply, ast.And), links)
        case ast.Call(ast.Name(name), operands, keywords):
            return _call(name, values(*operands), {each.arg: evaluate(each.value, read) for each in keywords})
        case ast.Subscript(operand, bounds):
            whole = evaluate(operand, read)
            require(not whole.is_number)
            return replace(whole, array=whole.array[(*_subscripts(bounds, read, len(whole.shape)), ...)])
    raise Invalid


@dataclass(frozen=True)
class Statement:
    node: ast.Assign | ast.AnnAssign
    is_let: bool

    @staticmethod
    def parse(line):
        return Statement(ast.parse(line.removeprefix("let ")).body[0], line.startswith("let "))

    def __str__(self):
        # Python writes the tuple of `x[a:b, c:d]` as we do, and no more brackets than precedence needs.
        return "let " * self.is_let + ast.unparse(self.node)

    @property
    def target(self):
        return self.node.target if isinstance(self.node, ast.AnnAssign) else self.node.targets[0]

    @property
    def name(self):
        return getattr(self.target, "value", self.target).id

    @property
    def annotation(self):
        return TYPES[self.node.annotation.id] if isinstance(self.node, ast.AnnAssign) else None

    def with_value(self, value):
        node = copy.copy(self.node)
        node.value = value
        return replace(self, node=node)


@dataclass(frozen=True)
class Variable:
    value: Value
    storage: np.dtype | None = None
    """An input's type, or the latest annotation."""
    is_input: bool = False
    is_let: bool = False

    @property
    def stored_type(self):
        return self.value.type if self.storage is None else self.storage


def may_annotate(dtype, storage):
    is_long = is_integer(dtype) and dtype.itemsize == 8
    return dtype == BOOL if storage == BOOL else not (is_long and storage in (BF16, F16))


class State:
    """The value of each name between two statements."""

    def __init__(self, inputs):
        self.inputs = inputs
        self.inputs_read = []
        self.variables = {}
        self.output_names = {}

    def read(self, name):
        if name not in self.variables:
            require(name in self.inputs)
            given = self.inputs[name]
            is_tensor = isinstance(given, np.ndarray)
            value = Value(given) if is_tensor else number(given)
            self.variables[name] = Variable(value, given.dtype if is_tensor else None, is_input=True)
            self.inputs_read.append(name)
        return self.variables[name].value

    def execute(self, statement, value=None):
        """`value` is that of the right side, if the caller has it already."""
        name, value = statement.name, value or evaluate(statement.node.value, self.read)
        if isinstance(statement.target, ast.Subscript):
            value = self._updated(name, statement.target.slice, value)
        if statement.is_let:
            require(name not in self.output_names)
        fresh = Variable(value, is_let=statement.is_let)
        variable = fresh if statement.is_let else self.variables.get(name, fresh)
        self.variables[name] = self._assigned(variable, value, statement.annotation)
        if not variable.is_let:
            self.output_names[name] = None

    def _updated(self, name, bounds, part):
        whole = self.read(name)
        window = _subscripts(bounds, self.read, len(whole.shape))
        require(not whole.is_number)
        for each, length in zip(window, whole.shape, strict=True):
            if isinstance(each, slice):
                require(all(abs(bound or 0) <= length for bound in (each.start, each.stop)))
                start, stop, step = each.indices(length)
                require((stop - start) * step >= 0)
        dtype = self.variables[name].stored_type
        array = whole.to(dtype).copy()
        array[(*window, ...)] = np.broadcast_to(part.to(dtype), array[window].shape)
        return Value(array, bad_ids=whole.bad_ids | part.bad_ids)

    @staticmethod
    def _assigned(variable, value, annotation):
        storage = variable.storage if annotation is None else annotation
        require(not variable.is_input or (variable.storage is not None and storage == variable.storage))
        if storage is None:
            return replace(variable, value=value if variable.is_let else value.as_tensor())
        if value.is_number or annotation is None:
            array = value.to(storage)
        else:
            require(may_annotate(value.type, storage))
            array = value.array if (value.type, storage) == (F32, F32) else convert(value.array, storage)
        if variable.is_input:
            shape = variable.value.shape
            array = np.empty_like(array, shape=shape, order="C")
            array[...] = value.to(storage)
        return replace(variable, value=Value(array, bad_ids=value.bad_ids), storage=storage)

    def outputs(self):
        require(self.output_names)
        variables = {name: self.variables[name] for name in self.output_names}
        return {name: each.value.to(each.stored_type) for name, each in variables.items()}

    def bad_ids(self):
        return frozenset().union(*(self.variables[name].value.bad_ids for name in self.output_names))


@np.errstate(all="ignore")
def run(statements, inputs):
    """The state after the last statement."""
    state = State(inputs)
    try:
        for statement in statements:
            state.execute(statement)
    except (ValueError, IndexError) as error:  # NumPy has refused the shapes.
        raise Invalid from error
    return state
