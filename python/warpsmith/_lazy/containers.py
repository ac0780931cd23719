"""Arrays come and go inside tuples, lists, deques, sets, dicts, data classes and namespaces."""

import copy
import dataclasses
import operator
from collections import deque
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _core

_COLLECTIONS = (tuple, list, deque, set, frozenset)
_PLAIN = frozenset((bool, int, float, str, type(None), *np.sctypeDict.values()))
_ARRAYS = (np.ndarray, _core.Array)


def is_container(value: Any) -> bool:
    kind = type(value)
    return issubclass(kind, (*_COLLECTIONS, dict)) or kind is SimpleNamespace or hasattr(kind, "__dataclass_fields__")


def contents(value: Any) -> list[Any] | None:
    """The items of a container, or each of its keys followed by the value. None if it is not a container."""
    if not is_container(value):
        return None
    if isinstance(value, _COLLECTIONS):
        return list(value)
    if not isinstance(value, dict):
        names = vars(value) if hasattr(value, "__dict__") else [each.name for each in dataclasses.fields(value)]
        value = {name: getattr(value, name) for name in names if hasattr(value, name)}
    return [each for pair in value.items() for each in pair]


def are_plain(items: Iterable[Any]) -> bool:
    """Whether all are numbers or words. It takes no step in Python for each, so a long list costs little."""
    return _PLAIN.issuperset(map(type, items))


def are_same(items: list[Any], others: list[Any]) -> bool:
    return len(items) == len(others) and all(map(operator.is_, items, others))


def is_mutable(container: Any) -> bool:
    return not isinstance(container, tuple | frozenset)


def refill(container: Any, items: list[Any]) -> None:
    """The items are as `contents` gives them."""
    if isinstance(container, list):
        container[:] = items
    elif isinstance(container, deque):
        container.clear()
        container.extend(items)
    elif isinstance(container, set | dict):
        container.clear()
        container.update(items if isinstance(container, set) else dict(zip(items[::2], items[1::2], strict=True)))
    else:
        for name in set((contents(container) or [])[::2]).difference(items[::2]):
            object.__delattr__(container, name)
        for name, item in zip(items[::2], items[1::2], strict=True):
            object.__setattr__(container, name, item)


def holding(container: Any, items: list[Any]) -> Any:
    """Another container of its kind."""
    if not is_mutable(container):
        return getattr(container, "_make", type(container))(items)
    refill(twin := copy.copy(container), items)
    return twin


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Applies `change` to the arrays that the containers hold. A container in which nothing changes is itself."""
    if issubclass(type(value), _ARRAYS) or (before := contents(value)) is None:
        return change(value)
    items = before if are_plain(before) else [map_leaves(change, item) for item in before]
    return value if are_same(items, before) else holding(value, items)


def replace_leaves(change: Callable[[Any], Any], value: Any, known: dict[int, Any]) -> Any:
    """As `map_leaves`, but a container that can change does, so it may be shared or lead back to itself.

    `known` has the results for some values, by their ids, and gains those containers.
    """
    if id(value) in known:
        return known[id(value)]
    if (before := contents(value)) is None:
        return change(value)
    if is_mutable(value):
        known[id(value)] = value
    if are_plain(before) or are_same(items := [replace_leaves(change, item, known) for item in before], before):
        return value
    if not is_mutable(value):
        return holding(value, items)
    refill(value, items)
    return value
