"""`einsum`. Operands are contracted in pairs, each as a matrix product or as a sum that fuses with its neighbours."""

import functools
import itertools
import math
import string
from typing import Any, NamedTuple

import numpy as np

from ..operands import (
    Array,
    arrays,
    as_scalar,
    astype,
    axis_order,
    checked_dtype,
    common_type,
    copy,
    deliver,
    first_lazy,
    permute,
    require_cast,
    reshape,
)
from ..table import implements
from . import products, reductions
from .steps import miniature, working_type

# NumPy's letters for the numbers of the form without text.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase

# A smaller product has too little work for tiles.
_LEAST_PRODUCT = 512


class _Term(NamedTuple):
    labels: str
    array: Array


def _as_text(operands: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """`einsum(a, [0, 1], b, [1], [0])` is `einsum("AB,B->A", a, b)`."""
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), operands[1:]

    def spelled(axes: Any) -> str:
        if any(axis is not ... and not 0 <= axis < len(_LETTERS) for axis in axes):
            raise ValueError(f"subscript is not within the valid range [0, {len(_LETTERS)})")
        return "".join("..." if axis is ... else _LETTERS[axis] for axis in axes)

    output = f"->{spelled(operands[-1])}" if len(operands) % 2 else ""
    return ",".join(map(spelled, operands[1::2])) + output, operands[: len(operands) // 2 * 2 : 2]


@functools.lru_cache(maxsize=1024)
def _parse(text: str, layouts: tuple[tuple[int, ...], ...]) -> tuple[list[str], str, list[int]]:
    """The labels of each operand and of the result, and the result's order in memory. An ellipsis gets labels too."""
    # NumPy checks the text, and lays a result out, for tiny operands. Its time doubles with each label of length 2.
    length = 2 if len(set(text)) < 16 else 1
    examples = [np.ones([length] * len(order), bool).transpose(np.argsort(order)) for order in layouts]
    example = np.asarray(np.einsum(text, *examples))
    left, arrow, output = text.partition("->")
    inputs = left.split(",")
    hidden = [len(order) - len(each.replace("...", "")) for each, order in zip(inputs, layouts, strict=True)]
    spare = "".join(chr(0x100 + axis) for axis in range(max(hidden)))
    if not arrow:
        output = "..." + "".join(sorted(label for label in left if label.isalpha() and left.count(label) == 1))
    inputs = [each.replace("...", spare[len(spare) - count :]) for each, count in zip(inputs, hidden, strict=True)]
    return inputs, output.replace("...", spare), sorted(range(example.ndim), key=lambda axis: -example.strides[axis])


def _diagonals(labels: str, array: Array) -> _Term:
    """A repeated label is one axis, whose stride is the sum of theirs."""
    if len(set(labels)) == len(labels):
        return _Term(labels, array)
    axes: dict[str, tuple[int, int]] = {}
    for label, length, stride in zip(labels, array.shape, array.strides, strict=True):
        earlier, step = axes.get(label, (length, 0))
        if earlier != length:
            raise ValueError(
                f"dimensions in operand for collapsing index '{label}' don't match ({earlier} != {length})"
            )
        axes[label] = length, step + stride // array.dtype.itemsize
    return _Term("".join(axes), array._reinterpret(array.dtype, *zip(*axes.values(), strict=True)))


def _lengths(terms: list[_Term]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for term in terms:
        for label, length in zip(term.labels, term.array.shape, strict=True):
            if lengths.get(label, 1) == 1:
                lengths[label] = length
            elif length not in (1, lengths[label]):
                shapes = " ".join(str(each.array.shape) for each in terms)
                raise ValueError(f"operands could not be broadcast together with shapes {shapes}")
    return lengths


def _unbroadcast(term: _Term, lengths: dict[str, int]) -> _Term:
    """It loses the axes along which it is only repeated."""
    fits = [length == lengths[label] for label, length in zip(term.labels, term.array.shape, strict=True)]
    if all(fits):
        return term
    index = (*(slice(None) if each else 0 for each in fits), ...)
    return _Term("".join(itertools.compress(term.labels, fits)), term.array[index])


def _arranged(term: _Term, labels: str) -> Array:
    """It has an axis of length 1 for each label that it lacks."""
    if term.labels == labels:
        return term.array
    array = permute(term.array, [term.labels.index(label) for label in labels if label in term.labels])
    return array[(*(slice(None) if label in term.labels else None for label in labels), ...)]


def _summed(term: _Term, needed: str) -> _Term:
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in needed)
    if not axes:
        return term
    total = reductions.sum(term.array, axes, term.array.dtype)
    return _Term("".join(label for label in term.labels if label in needed), total)


def _contract(a: _Term, b: _Term, needed: str, lengths: dict[str, int]) -> _Term:
    a, b = _summed(a, needed + b.labels), _summed(b, needed + a.labels)
    batch = "".join(label for label in a.labels if label in b.labels and label in needed)
    depth = "".join(label for label in a.labels if label not in needed)
    rows = "".join(label for label in a.labels if label not in b.labels)
    columns = "".join(label for label in b.labels if label not in a.labels)
    m, k, n = (math.prod(lengths[label] for label in each) for each in (rows, depth, columns))
    if min(m, k, n) < 2 or m * k * n < _LEAST_PRODUCT:
        labels = b.labels + rows if len(b.labels) > len(a.labels) else a.labels + columns
        return _summed(_Term(labels, _arranged(a, labels) * _arranged(b, labels)), needed)
    leading = [lengths[label] for label in batch]
    left = reshape(_arranged(a, batch + rows + depth), (*leading, m, k))
    right = reshape(_arranged(b, batch + depth + columns), (*leading, k, n))
    labels = batch + rows + columns
    return _Term(labels, reshape(products.matmul(left, right), [lengths[label] for label in labels]))


def _contract_all(terms: list[_Term], output: str, lengths: dict[str, int]) -> _Term:
    """The pair that takes the least work goes first, but one with no label in common waits."""

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        first, second = (set(terms[each].labels) for each in pair)
        return bool(first and second and not first & second), math.prod(lengths[label] for label in first | second)

    while len(terms) > 1:
        pair = min(itertools.combinations(range(len(terms)), 2), key=cost)
        others = [term for place, term in enumerate(terms) if place not in pair]
        needed = output + "".join(term.labels for term in others)
        terms = [_contract(terms[pair[0]], terms[pair[1]], needed, lengths), *others]
    return _summed(terms[0], output)


@implements(np.einsum)
def einsum(
    *operands: Any, out: Any = None, optimize: Any = False, dtype: Any = None, order: str = "K", casting: Any = "safe"
) -> Any:
    text, values = _as_text(operands)
    given = arrays(*values, like=first_lazy((values, out)))
    inputs, output, layout = _parse(text, tuple(tuple(axis_order(each, "K")) for each in given))
    terms = list(map(_diagonals, inputs, given))
    if len(terms) == 1 and len(terms[0].labels) == len(output) and out is None:
        return _arranged(terms[0], output)[()]  # As in NumPy, it is a view.
    dtype = common_type(*given, *([] if out is None else [out])) if dtype is None else checked_dtype(dtype)
    for source, target in [(each.dtype, dtype) for each in given] + ([] if out is None else [(dtype, out.dtype)]):
        require_cast(source, target, casting)
    wide, lengths = working_type(dtype), _lengths(terms)
    terms = [_unbroadcast(_Term(labels, astype(astype(array, dtype), wide)), lengths) for labels, array in terms]
    result = astype(_arranged(_contract_all(terms, output, lengths), output), dtype)
    return deliver(as_scalar(result._copy(layout) if order == "K" else copy(result, order)), out)


@implements(np.einsum_path)
def _einsum_path(*operands: Any, optimize: Any = "greedy", einsum_call: bool = False) -> Any:
    text, values = _as_text(operands)
    shapes = [np.broadcast_to(miniature(each, 1), each.shape) for each in arrays(*values)]
    return np.einsum_path(text, *shapes, optimize=optimize)
