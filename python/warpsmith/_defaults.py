"""`use`, which chooses where work runs when a call does not say."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import NamedTuple


class Defaults(NamedTuple):
    device: str | None = None
    target: str | None = None
    threads: int | None = None


current = contextvars.ContextVar("warpsmith_defaults", default=Defaults())  # noqa: B039


@contextlib.contextmanager
def use(*, device: str | None = None, target: str | None = None, threads: int | None = None) -> Iterator[None]:
    """Sets defaults for this thread or task. What is left out stays as an enclosing block set it."""
    given = Defaults(device, target, threads)._asdict()
    token = current.set(current.get()._replace(**{name: value for name, value in given.items() if value is not None}))
    try:
        yield
    finally:
        current.reset(token)
