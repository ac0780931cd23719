"""Frees a compiled graph's tensors as it goes, as eager code does.

A program holds all its inputs and results until it ends. If a backward pass were one program, it would hold every saved
activation beside every gradient, where eager code trades the one for the other.
"""

import ctypes
import itertools
from collections.abc import Container, Iterable, Mapping, Sequence

from ._frame import Node, example_of
from ._table import aten
from ._types import is_supported, tensors_in

_FEWEST_BYTES = 16 << 20  # Reading these takes far longer than a launch does.
_MOST_PARTS = 16
_LARGE_HEAP = 128 << 20
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def _bytes_of(node: Node) -> int:
    """At the lengths that it was traced with. A length that comes from the data counts as 0."""
    sizes = (each.numel() * each.element_size() for each in tensors_in(example_of(node)) if is_supported(each))
    return sum(size if isinstance(size, int) else size.node.hint or 0 for size in sizes)


def last_uses(nodes: Sequence[Node], places: Mapping[Node, int], views: Container[Node]) -> dict[Node, int]:
    """The latest place among each node's users, or else its own. A view is used where its own users are."""
    last: dict[Node, int] = {}
    for node in reversed(nodes):
        uses = (last[user] if user in views else places.get(user, -1) for user in node.users)
        last[node] = max([places.get(node, -1), *uses])
    return last


def with_products_delayed(nodes: Sequence[Node], views: Container[Node]) -> list[Node]:
    """A product that is larger than its operands waits for its only user, and fuses with it.

    The gradient of a tied embedding is such a product at the start of a backward pass, and is added to at the end.
    """
    places: dict[Node, float] = {node: place for place, node in enumerate(nodes)}
    for node in nodes:
        if node.target is not aten.mm.default or _bytes_of(node) <= sum(map(_bytes_of, node.all_input_nodes)):
            continue
        chain = [node]
        while len(chain[-1].users) == 1 and (chain[-1] is node or chain[-1] in views):
            chain.extend(chain[-1].users)
        user = chain.pop()
        if user.target is aten.add.Tensor:
            places |= dict.fromkeys(chain, places[user] - 0.5)
    return sorted(nodes, key=places.__getitem__)


def cuts_in(nodes: Sequence[Node], views: Container[Node]) -> set[Node]:
    """The nodes that should start a new program.

    Each part is the last to read a share of the inputs, and up to one more. Within that range it ends where the fewest
    bytes are passed on, since no fusion crosses a cut. In a model, that is between two layers.
    """
    places = {node: place for place, node in enumerate(nodes)}
    freed, passed = [0] * (len(nodes) + 1), [0] * (len(nodes) + 1)
    del places[nodes[-1]]  # Results are stored in any case.
    for node, last in last_uses(nodes, places, views).items():
        if node.op == "placeholder":
            freed[last + 1] += _bytes_of(node)
        elif node.op == "call_function" and node not in views:
            size = _bytes_of(node)
            passed[places[node] + 1] += size
            passed[last + 1] -= size
    freed, passed = list(itertools.accumulate(freed)), list(itertools.accumulate(passed))
    share = max(_FEWEST_BYTES, freed[-1] // _MOST_PARTS)
    cuts, start = set(), 0
    while later := [place for place in range(start, len(nodes)) if freed[place] >= freed[start] + share]:
        most = freed[later[0]] + share
        start = min((place for place in later if freed[place] <= most), key=passed.__getitem__)
        cuts.add(nodes[start])
    return cuts - {nodes[-1]}


def fragments_heap(nodes: Iterable[Node]) -> bool:
    """Whether a pass of a training step that reads and stores these nodes has many bytes on the CPU.

    glibc seldom fits a gradient in the hole that an activation left, or the other way round. Its heap then holds the
    pages of both, and grows from step to step.
    """
    return sum(_bytes_of(node) for node in nodes if any(x.is_cpu for x in tensors_in(example_of(node)))) >= _LARGE_HEAP


def release_free_pages() -> None:
    if _malloc_trim is not None:
        _malloc_trim(ctypes.c_size_t(0))
