"""Writes expressions as program text, so that a program has one form to parse, show in errors and pickle."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from .expr import Assignment, Expr, Operand, assign

# A deeper part gets a name, so that no expression nears the parser's limits.
_DEEPEST = 32


def program_text(source: Mapping[str, Operand] | Iterable[Assignment]) -> str:
    if isinstance(source, Mapping):
        assignments = [assign(target, value) for target, value in source.items()]
    else:
        assignments = list(source)
    if not all(isinstance(each, Assignment) for each in assignments):
        raise TypeError("a program is text, a mapping from names to expressions, or a list of expr.assign(...)")
    nodes = [_operands_first([each.target, each.value]) for each in assignments]
    taken = {node._form for listed in nodes for node in listed}
    fresh = (name for number in count() if (name := f"_{number}") not in taken)
    return "".join(
        line for each, listed in zip(assignments, nodes, strict=True) for line in _lines(each, listed, fresh)
    )


def _operands_first(roots: list[Expr]) -> list[Expr]:
    """Each node once. There is no recursion, since a loop in Python easily builds a tree deeper than its stack."""
    listed: dict[int, Expr] = {}
    pending = [(root, False) for root in roots]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            listed[id(node)] = node
        elif id(node) not in listed:
            pending.append((node, True))
            pending.extend((operand, False) for operand in reversed(node._operands))
    return list(listed.values())


def _lines(assignment: Assignment, nodes: list[Expr], fresh: Iterator[str]) -> Iterator[str]:
    """A part that is used twice gets a name, which keeps the text linear in the size of the tree."""
    uses = Counter(id(operand) for node in nodes for operand in node._operands)
    texts: dict[int, str] = {}
    depths: dict[int, int] = {}

    def spelled(node: Expr) -> str:
        return node._form.format(*(texts[id(operand)] for operand in node._operands))

    for node in nodes:
        text = spelled(node)
        depth = max((depths[id(operand)] + 1 for operand in node._operands), default=0)
        if depth > _DEEPEST or (depth > 0 and uses[id(node)] > 1):
            name = next(fresh)
            yield f"let {name} = {text}\n"
            text, depth = name, 0
        elif node._needs_brackets and uses[id(node)] > 0:
            text = f"({text})"
        texts[id(node)], depths[id(node)] = text, depth
    annotation = f": {assignment.storage}" if assignment.storage else ""
    keyword = "let " if assignment.is_let else ""
    yield f"{keyword}{spelled(assignment.target)}{annotation} = {texts[id(assignment.value)]}\n"
