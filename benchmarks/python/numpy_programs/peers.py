"""Each contender's form of a program. A library is imported only when its form is asked for."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from .program import Program

Function = Callable[..., Any]


def _with_globals(function: Any, **names: object) -> Function:
    return FunctionType(function.__code__, {**function.__globals__, **names})


def with_warpsmith(program: Program) -> Function:
    import warpsmith

    return warpsmith.fuse(program.numpy)


def with_numba(program: Program) -> Function:
    """NumPy's error model spares each division a test. There is no `fastmath`, since it changes results."""
    import numba

    loops = _with_globals(program.loops, prange=numba.prange)
    compiled: Function = numba.njit(parallel=True, error_model="numpy")(loops)
    return compiled


def with_jax(program: Program) -> Function:
    import jax

    jax.config.update("jax_enable_x64", True)
    function = functools.partial(program.jax, jax) if program.jax else _with_globals(program.numpy, np=jax.numpy)
    compiled = jax.jit(function)
    return lambda *arguments: jax.device_get(compiled(*arguments))


FORMS = {"warpsmith": with_warpsmith, "numba": with_numba, "jax": with_jax}
