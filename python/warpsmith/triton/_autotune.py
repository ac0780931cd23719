"""`@triton.autotune` where nothing can be timed.

Triton's own autotuner still prunes the configs, calls the hooks and passes over what does not compile or fit. It works
on a copy of itself in which all the rest tie, so no made-up time reaches its caches, which a GPU would believe.
"""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

from triton.runtime.autotuner import Autotuner

from .._error import BAD_CONFIG, Error
from . import _session
from ._session import Rehearsal

EVERY_CONFIG = "all"

# The autotuner's times are three quantiles.
_FITS = [0.0] * 3
_PASSED_OVER = [math.inf] * 3

_triton_run = Autotuner.run


def run(tuner: Any, *arguments: object, **keywords: object) -> object:
    """Stands in for `Autotuner.run`."""
    session = _session.current()
    wanted = session.options.get("config")
    tries_all = isinstance(wanted, str)
    twin = copy.copy(tuner)
    twin.cache = {} if tries_all else session.choices.setdefault((tuner, session.target), {})
    twin.cache_results = False
    twin.best_config = None
    twin.do_bench = _call_once
    twin._bench = _trials(twin, Rehearsal.RUN if tries_all else Rehearsal.LOAD)
    if wanted is not None and not tries_all and wanted in tuner.configs:
        twin.prune_configs = _keeping_only(wanted, twin.prune_configs)
        session.note_use("config")
    with _naming(lambda: twin.best_config):
        compiled = _triton_run(twin, *arguments, **keywords)
    tuner.best_config = twin.best_config
    return compiled


def _call_once(launch: Callable[[], None], quantiles: object) -> list[float]:
    launch()
    return _FITS


def _trials(twin: Any, rehearsal: Rehearsal) -> Callable[..., list[float]]:
    """Compiling takes long, so unless each config is to run, the trials end with the first that fits."""
    bench = twin._bench
    has_found = False

    def trial(*arguments: object, config: object, **keywords: object) -> list[float]:
        nonlocal has_found
        if has_found and rehearsal is Rehearsal.LOAD:
            return _PASSED_OVER
        token = _session.rehearsal.set(rehearsal)
        try:
            with _naming(lambda: config):
                times: list[float] = bench(*arguments, config=config, **keywords)
        finally:
            _session.rehearsal.reset(token)
        has_found = has_found or times == _FITS
        return times

    return trial


def _keeping_only(wanted: object, prune: Callable[[object], list[object]]) -> Callable[[object], list[object]]:
    def pruned(keywords: object) -> list[object]:
        if wanted not in prune(keywords):
            raise Error(
                BAD_CONFIG, f"the kernel's prune_configs_by rules out this config for these arguments: {wanted}"
            )
        return [wanted]

    return pruned


@contextlib.contextmanager
def _naming(config: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if config() is not None:
            error._add_line(f"with the config {config()}")
        raise
