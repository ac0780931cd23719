"""`launch`, which runs any cubin's kernel on the emulator."""

import json
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy

from . import _core, _defaults
from ._error import BAD_KERNEL_ARGUMENTS, LAUNCH_REFUSED, Error
from ._sass import Profile, Statistics, TensorMap, is_writable
from ._trace import Trace, as_trace

Arrays = Iterable[object] | Mapping[str, object]
Buffer = tuple[object, bool, str]

_POINTER_BYTES = 8
_TENSOR_MAP_ALIGNMENT = 64


def launch(
    cubin: bytes,
    kernel: str,
    arguments: Arrays,
    *,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    cluster: int | Sequence[int] | None = None,
    shared: int = 0,
    cooperative: bool = False,
    memory: Arrays = (),
    unwritten: str | Iterable[str] = (),
    target: str | None = None,
    checks: bool = True,
    static_check: bool = True,
    skip: str | Iterable[str] = (),
    max_faults: int = 1,
    profile: bool = False,
    trace: Trace | str | None = None,
    threads: int | None = None,
    budget: int | None = None,
    mufu_seed: int | None = None,
    multiprocessors: int | None = None,
    stack: int | None = None,
    heap: int | None = None,
) -> Statistics:
    """Runs a kernel on the emulator, which raises Error for what a GPU would get wrong.

    Each argument is a contiguous array, which the kernel uses in place, None for a null pointer, a NumPy scalar, a
    `TensorMap`, or bytes. A struct is a tuple or a dict of those. `memory` has the arrays that the kernel reaches in
    other ways. Either may be a dict, whose keys are then the names in reports. `unwritten` has the names of arrays
    whose contents are undefined, so that it is a fault to use an element before writing it.

    The options are the command line's, which docs/reference/emulator.md describes. Without `checks`, only bounds,
    alignment and deadlock are watched, and `skip` names single checks to leave out. The kernel's `printf` writes to
    `sys.stdout`.
    """
    _, target, threads = _defaults.Defaults(None, target, threads).inside(_defaults.current())
    named = arguments.items() if isinstance(arguments, Mapping) else _numbered(arguments)
    values = [(name, _laid_out(name, argument)) for name, argument in named]
    buffers = [_buffer(name, array) for name, array in named_memory(memory)]
    buffers += [buffer for _, value in values for buffer in value.mapped]
    options = {
        "cluster": None if cluster is None else _three("cluster", cluster),
        "cooperative": bool(cooperative),
        "checks": bool(checks),
        "static_check": bool(static_check),
        "skip": listed(skip),
        "unwritten": listed(unwritten),
        "max_faults": _count("max_faults", max_faults, 1, 31),
        "profile": bool(profile),
        "trace": as_trace(trace),
        "threads": _count("threads", threads, 0, 31),
        "budget": _count("budget", budget, 0, 64),
        "mufu_seed": _count("mufu_seed", mufu_seed, 0, 64),
        "multiprocessors": _count("multiprocessors", multiprocessors, 1, 16),
        "stack": _count("stack", stack, 0, 32),
        "heap": _count("heap", heap, 0, 48),
    }
    packed = [(name, bytes(value.data), value.pointers) for name, value in values]
    shape = _three("grid", grid), _three("block", block), _count("shared", shared, 0, 32) or 0
    blocks, instructions, cycles, counted = _core.launch(cubin, kernel, target, packed, buffers, *shape, options)
    made = counted and Profile(json.loads(counted[0]), counted[1], counted[2], cubin)
    return Statistics(blocks, instructions, cycles, made)


def named_memory(memory: Arrays) -> list[tuple[str, object]]:
    if isinstance(memory, Mapping):
        return [(str(name), array) for name, array in memory.items()]
    if hasattr(memory, "dtype"):
        raise Error(BAD_KERNEL_ARGUMENTS, "`memory` is one array; give a list of them")
    return [(f"memory[{index}]", array) for index, array in enumerate(memory)]


def listed(names: str | Iterable[str]) -> list[str]:
    return names.split(",") if isinstance(names, str) else [*map(str, names)]


def _numbered(arguments: Iterable[object]) -> list[tuple[str, object]]:
    return [(f"argument {number}", argument) for number, argument in enumerate(arguments, 1)]


@dataclass
class _Value:
    """An argument or a member of one, as a C compiler lays it out."""

    data: bytearray
    alignment: int
    pointers: list[tuple[int, Buffer]] = field(default_factory=list)
    """The offsets at which the addresses of arrays belong."""
    mapped: list[Buffer] = field(default_factory=list)
    """The arrays of its tensor maps."""

    def pad(self, alignment: int) -> None:
        self.alignment = max(self.alignment, alignment)
        self.data += bytes(-len(self.data) % alignment)


def _laid_out(name: str, value: object) -> _Value:
    if isinstance(value, numpy.generic):
        return _Value(bytearray(value.tobytes()), value.dtype.alignment)
    if isinstance(value, bytes):
        return _Value(bytearray(value), 1)
    if isinstance(value, TensorMap):
        return _Value(
            bytearray(bytes(value)), _TENSOR_MAP_ALIGNMENT, [], [_buffer(f"the array of {name}", value.array)]
        )
    if isinstance(value, int | float):
        message = f"{name}: a cubin does not say its parameters' types; write one like numpy.int32(5)"
        raise Error(BAD_KERNEL_ARGUMENTS, message)
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return _struct((f"{name}.{key}", member) for key, member in value.items())
    if isinstance(value, tuple | list):
        return _struct((f"{name}[{index}]", member) for index, member in enumerate(value))
    return _Value(bytearray(_POINTER_BYTES), _POINTER_BYTES, [] if value is None else [(0, _buffer(name, value))])


def _struct(members: Iterable[tuple[str, object]]) -> _Value:
    struct = _Value(bytearray(), 1)
    for name, given in members:
        member = _laid_out(name, given)
        struct.pad(member.alignment)
        struct.pointers += [(len(struct.data) + offset, buffer) for offset, buffer in member.pointers]
        struct.mapped += member.mapped
        struct.data += member.data
    struct.data = struct.data or bytearray(1)  # As in C++, where nothing has the size 0.
    struct.pad(struct.alignment)
    return struct


def _buffer(name: str, array: object) -> Buffer:
    """A kernel sees only bytes, so an array may have a type that programs do not take, such as fp8 or a record."""
    if isinstance(array, numpy.ndarray) and array.flags.c_contiguous:
        dtype = array.dtype
        if (dtype.kind == "c" or dtype.isbuiltin != 1) and dtype.isnative and not dtype.hasobject:
            array = array.reshape(-1).view(numpy.uint8)
    return array, is_writable(array), name


def _count(name: str, given: int | None, least: int, bits: int) -> int | None:
    if given is not None and not least <= operator.index(given) < 2**bits:
        raise Error(LAUNCH_REFUSED, f"`{name}` is {given}, but it must be at least {least} and below 2^{bits}")
    return given and operator.index(given)


def _three(name: str, given: int | Sequence[int]) -> list[int]:
    lengths = list(given) if isinstance(given, Sequence) else [given]
    if not 1 <= len(lengths) <= 3 or not all(0 <= length < 2**32 for length in lengths):
        raise Error(LAUNCH_REFUSED, f"the {name} is {given}, but it must be one to three numbers below 2^32")
    return [*lengths, 1, 1][:3]
