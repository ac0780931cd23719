"""Changes to PyTorch's settings for the whole process, which threads may want at overlapping times."""

import contextlib
import threading
from collections.abc import Callable


class SharedContext:
    """The first to come enters the context, and the last to go leaves it, in whatever order they do so."""

    def __init__(self, make: Callable[[], contextlib.AbstractContextManager[object]]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._users = 0
        self._entered = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._entered.enter_context(self._make())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._entered.close()
