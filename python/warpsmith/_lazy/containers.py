"""Arrays come and go inside tuples, lists, sets, dicts, data classes and namespaces."""

import copy
import dataclasses
import operator
from collections.abc import Callable, Mapping
from types import MappingProxyType, SimpleNamespace
from typing import Any

NOTHING: Mapping[int, Any] = MappingProxyType({})
_COLLECTIONS = (tuple, list, set, frozenset)


def contents(value: Any) -> list[Any] | None:
    """The items of a container, or each of its keys followed by the value. None if it is not a container."""
    kind = type(value)
    if issubclass(kind, _COLLECTIONS):
        return list(value)
    if not issubclass(kind, dict):
        if kind is not SimpleNamespace and not hasattr(kind, "__dataclass_fields__"):
            return None
        names = vars(value) if hasattr(value, "__dict__") else [each.name for each in dataclasses.fields(value)]
        value = {name: getattr(value, name) for name in names if hasattr(value, name)}
    return [each for pair in value.items() for each in pair]


def are_same(items: list[Any], others: list[Any]) -> bool:
    return len(items) == len(others) and all(map(operator.is_, items, others))


def is_mutable(container: Any) -> bool:
    return not isinstance(container, tuple | frozenset)


def refill(container: Any, items: list[Any]) -> None:
    """The items are as `contents` gives them."""
    if isinstance(container, list):
        container[:] = items
    elif isinstance(container, set | dict):
        container.clear()
        container.update(items if isinstance(container, set) else dict(zip(items[::2], items[1::2], strict=True)))
    else:
        for name, item in zip(items[::2], items[1::2], strict=True):
            object.__setattr__(container, name, item)


def holding(container: Any, items: list[Any]) -> Any:
    """Another container of its kind."""
    if not is_mutable(container):
        return getattr(container, "_make", type(container))(items)
    refill(twin := copy.copy(container), items)
    return twin


def map_leaves(change: Callable[[Any], Any], value: Any, known: Mapping[int, Any] = NOTHING) -> Any:
    """Applies `change` to what the containers hold. A container in which nothing changes is itself.

    `known` has the results for some values, by their ids.
    """
    if id(value) in known:
        return known[id(value)]
    if (before := contents(value)) is None:
        return change(value)
    items = [map_leaves(change, item, known) for item in before]
    return value if are_same(items, before) else holding(value, items)
