"""Arrays come and go inside tuples, lists, dicts and data classes."""

import copy
import dataclasses
import operator
from collections.abc import Callable
from typing import Any


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Applies `change` to what the containers hold. A container in which nothing changes is itself."""
    kind = type(value)
    if issubclass(kind, tuple | list):
        items = [map_leaves(change, item) for item in value]
        if all(map(operator.is_, items, value)):
            return value
        return kind._make(items) if hasattr(kind, "_make") else kind(items)
    put: Callable[[Any, Any, Any], None]
    if issubclass(kind, dict):
        before, put = dict(value), operator.setitem
    elif hasattr(kind, "__dataclass_fields__"):
        before, put = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}, object.__setattr__
    else:
        return change(value)
    changed = {name: new for name, old in before.items() if (new := map_leaves(change, old)) is not old}
    if changed:
        value = copy.copy(value)
        for name, new in changed.items():
            put(value, name, new)
    return value
