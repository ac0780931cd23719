"""Makes a case's calls ready to repeat, through each of our doors and in each peer."""

import ctypes
import functools
import timeit
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import warpsmith
from warpsmith.torch import reproducible

from .case import OUT, TYPE_NAMES, TYPES, Array, Case

# The first three run a program's text. `fuse` is given NumPy's call, and `reproducible` PyTorch's.
DOORS = ["text", "tensors", "C++", "fuse", "reproducible"]
NAMES = {"np": np, "torch": torch, "F": torch.nn.functional, "generator": np.random.default_rng(0)} | TYPES


@dataclass(frozen=True)
class Contender:
    name: str
    result: Array
    repeat: Callable[[int], float]  # Makes so many calls, and gives the seconds that they took.


@dataclass(frozen=True)
class Setting:
    door: str
    threads: int
    has_output: bool


def as_tensor(x: Array) -> torch.Tensor:
    return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16) if x.dtype == TYPES["bf16"] else torch.from_numpy(x)


def as_array(x: Any) -> Array:
    if isinstance(x, torch.Tensor) and x.dtype == torch.bfloat16:
        return np.asarray(x.view(torch.int16)).view(TYPES["bf16"])
    return np.asarray(x)


def tensors_of(case: Case) -> dict[str, Any]:
    return {name: as_tensor(x) for name, x in case.inputs.items()}


def statement(
    name: str, code: str, names: dict[str, Any], block: Callable[[], AbstractContextManager[object]] = nullcontext
) -> Contender:
    """`timeit` compiles the code into its own loop, so nobody pays for a wrapper."""
    names = NAMES | names
    timer = timeit.Timer(code, globals=names)

    def repeat(count: int) -> float:
        with block():
            return timer.timeit(count)

    with block():
        result = eval(code, names)
    return Contender(name, as_array(result), repeat)


def library_call(name: str, code: str, names: dict[str, Any], has_output: bool, **options: Any) -> Contender:
    fresh = statement(name, code.replace(OUT, ""), names, **options)
    if not has_output or OUT not in code:
        return fresh
    out = np.empty_like(fresh.result)
    return statement(name, code, names | {"out": as_tensor(out) if "torch" in code else out}, **options)


def peers(case: Case, has_output: bool) -> dict[str, Contender]:
    found = {}
    if case.numpy:
        found["NumPy"] = library_call("NumPy", case.numpy, case.inputs, has_output)
    try:
        if case.torch:
            found["PyTorch"] = library_call("PyTorch", case.torch, tensors_of(case), has_output)
    except (NotImplementedError, RuntimeError):
        if not any(x.dtype.kind == "u" and x.itemsize > 1 for x in case.inputs.values()):
            raise  # PyTorch has few operations on those types, and all on the others.
    return found


def doors_for(case: Case, rivals: dict[str, Contender]) -> list[str]:
    """`fuse` takes NumPy's own types, and the two doors for tensors need a case that PyTorch has."""
    types = {x.dtype for x in case.inputs.values()} | {each.result.dtype for each in rivals.values()}
    can_fuse = "NumPy" in rivals and bool(case.inputs) and TYPES["bf16"] not in types
    is_open = {"fuse": can_fuse, "reproducible": "PyTorch" in rivals, "tensors": "PyTorch" in rivals}
    return [door for door in DOORS if is_open.get(door, True)]


def program_text(case: Case, dtype: np.dtype[Any]) -> str:
    """Arithmetic on 16-bit floats gives f32, unless its result is annotated."""
    *assignments, value = case.text.split("; ")
    text = "; ".join([*assignments, f"y = {value}"])
    if TYPE_NAMES[dtype] in ("f16", "bf16") and warpsmith.Program(text).run(case.inputs)["y"].dtype != dtype:
        return "; ".join([*assignments, f"y: {TYPE_NAMES[dtype]} = {value}"])
    return text


def ours(case: Case, setting: Setting, expected: Contender) -> Contender:
    if setting.door == "reproducible":
        assert case.torch
        return library_call("ours", case.torch, tensors_of(case), setting.has_output, block=reproducible)
    use = functools.partial(warpsmith.use, device="cpu", threads=setting.threads)
    if setting.door == "fuse":
        assert case.numpy
        has_output = setting.has_output and OUT in case.numpy
        arguments = case.inputs | ({"out": np.empty_like(expected.result)} if has_output else {})
        listed = ", ".join(arguments)
        function = eval(f"lambda {listed}: {case.numpy if has_output else case.numpy.replace(OUT, '')}", dict(NAMES))
        return statement("ours", f"fused({listed})", arguments | {"fused": warpsmith.fuse(function)}, use)

    text = program_text(case, expected.result.dtype)
    program = warpsmith.Program(text)
    inputs = {name: case.inputs[name] for name in program.inputs}
    # The peers lay a result out like its operands, so we are asked to as well.
    keeps_layout = not all(x.flags.c_contiguous for x in inputs.values())
    out = program.run(inputs, device="cpu", order="K" if keeps_layout else "C")["y"]
    if setting.door == "C++":
        return from_cpp(text, inputs, out, setting, keeps_layout)
    names = inputs | {"out": out}
    if setting.door == "tensors":
        names = {name: as_tensor(x) for name, x in names.items()}
    listed = ", ".join(f"{name!r}: {name}" for name in inputs)
    options = ", out={'y': out}" if setting.has_output else ", order='K'" if keeps_layout else ""
    return statement("ours", f"program.run({{{listed}}}{options})['y']", names | {"program": program}, use)


@functools.cache
def cpp_door() -> ctypes.CDLL:
    build = Path(warpsmith.__file__).parents[2]
    return ctypes.CDLL(str(build / "benchmarks/runtime/libsweep_door.so"))


def from_cpp(text: str, inputs: dict[str, Array], out: Array, setting: Setting, keeps_layout: bool) -> Contender:
    door = cpp_door()
    door.begin(text.encode(), setting.threads, keeps_layout)
    for name, x in (inputs | ({"y": out} if setting.has_output else {})).items():
        strides = (ctypes.c_int64 * x.ndim)(*(stride // x.itemsize for stride in x.strides))
        described = TYPE_NAMES[x.dtype].encode(), ctypes.c_void_p(x.ctypes.data), x.ndim, x.ctypes.shape, strides
        door.give(name.encode(), name == "y", *described)
    return Contender("ours", out, lambda count: timeit.timeit(lambda: door.repeat(count), number=1))
