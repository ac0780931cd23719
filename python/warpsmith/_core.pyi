from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from types import EllipsisType
from typing import Any, Literal, NoReturn, TypeAlias

from ._defaults import Defaults
from ._image import Image
from .expr import Operand, Storage

_Subscript: TypeAlias = Expr | int | slice | EllipsisType | None

version: str
functions: list[tuple[str, str]]
block: ContextVar[Defaults]
open_blocks: list[None]

class Expr:
    """An immutable tree. It has a type and a shape if it starts from a Graph's inputs."""

    @property
    def dtype(self) -> Storage: ...
    @property
    def shape(self) -> tuple[int | str, ...]:
        """A dynamic length is a formula, such as "2*batch"."""

    def __bool__(self) -> NoReturn: ...
    def __getitem__(self, subscripts: _Subscript | tuple[_Subscript, ...]) -> Expr: ...
    def __neg__(self) -> Expr: ...
    def __invert__(self) -> Expr: ...
    def __abs__(self) -> Expr: ...
    def __matmul__(self, other: Operand, /) -> Expr: ...
    def __add__(self, other: Operand, /) -> Expr: ...
    def __radd__(self, other: float, /) -> Expr: ...
    def __sub__(self, other: Operand, /) -> Expr: ...
    def __rsub__(self, other: float, /) -> Expr: ...
    def __mul__(self, other: Operand, /) -> Expr: ...
    def __rmul__(self, other: float, /) -> Expr: ...
    def __truediv__(self, other: Operand, /) -> Expr: ...
    def __rtruediv__(self, other: float, /) -> Expr: ...
    def __mod__(self, other: Operand, /) -> Expr: ...
    def __rmod__(self, other: float, /) -> Expr: ...
    def __floordiv__(self, other: Operand, /) -> Expr: ...
    def __rfloordiv__(self, other: float, /) -> Expr: ...
    def __pow__(self, other: Operand, /) -> Expr: ...
    def __rpow__(self, other: float, /) -> Expr: ...
    def __xor__(self, other: Operand, /) -> Expr: ...
    def __rxor__(self, other: int, /) -> Expr: ...
    def __and__(self, other: Operand, /) -> Expr: ...
    def __rand__(self, other: int, /) -> Expr: ...
    def __or__(self, other: Operand, /) -> Expr: ...
    def __ror__(self, other: int, /) -> Expr: ...
    def __lshift__(self, other: Operand, /) -> Expr: ...
    def __rlshift__(self, other: int, /) -> Expr: ...
    def __rshift__(self, other: Operand, /) -> Expr: ...
    def __rrshift__(self, other: int, /) -> Expr: ...
    def __lt__(self, other: Operand, /) -> Expr: ...
    def __le__(self, other: Operand, /) -> Expr: ...
    def __gt__(self, other: Operand, /) -> Expr: ...
    def __ge__(self, other: Operand, /) -> Expr: ...
    def __eq__(self, other: Operand, /) -> Expr: ...  # type: ignore[override]
    def __ne__(self, other: Operand, /) -> Expr: ...  # type: ignore[override]

class Assignment:
    """One line of a program. `assign` and `let` make them."""

class Graph:
    """A program that is built one operation at a time, with types and shapes known."""

    def input(self, name: str, declaration: str) -> Expr:
        """The declaration is like "f32[8,576]", "f32[?,576]", "f32[batch,576]" or, for a number, "f32"."""

    def let(self, value: Operand, storage: Storage | None = None) -> Expr:
        """The value as `let h: storage = value` would give it."""

    def update(self, part: Expr, value: Operand) -> Expr:
        """Where `part` is `x[...]`, gives x with that part replaced."""

    def output(self, name: str, value: Operand, storage: Storage | None = None) -> None:
        """An output with the name of an input updates that input."""

    @property
    def text(self) -> str: ...

class Constant:
    """An array that will not change. `constant` makes one."""

    def __init__(self, array: object) -> None: ...

class Program:
    """Assignments that are parsed once, then run on any device or compiled for any target. Any thread may use it."""

    def __init__(
        self, source: str | Graph | Mapping[str, Operand] | Iterable[Assignment], source_name: str = "program"
    ) -> None: ...
    @property
    def text(self) -> str: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def outputs(self) -> list[str]: ...
    def run(
        self,
        inputs: Mapping[str, object],
        *,
        out: Mapping[str, object] | None = None,
        device: str | None = None,
        target: str | None = None,
        math: Literal["exact", "fast"] = "exact",
        threads: int | None = None,
        stream: object = None,
        order: Literal["C", "K"] = "C",
    ) -> dict[str, Any]:
        """Gives every output by name, as the kind of array that was given. Arrays in `out` are written in place."""

    def compile(
        self,
        declarations: Mapping[str, str] = ...,
        *,
        target: str | None = None,
        math: Literal["exact", "fast"] = "exact",
        emit: Literal["cubin", "ptx"] = "cubin",
    ) -> Image:
        """Declarations are like "f32[8,576]", "f32[?,576]" with a run-time length, or "f32" for a number."""

    def explain(
        self,
        declarations: Mapping[str, str] = ...,
        *,
        target: str | None = None,
        math: Literal["exact", "fast"] = "exact",
        graph: bool = False,
    ) -> str:
        """What `compile` would make, as text: the outputs' types, the scratch memory, and each loop."""

class Launcher:
    def __init__(
        self, program: Program, inputs: list[str], seeds: list[str], draw_seeds: Callable[[int, Any], list[int]], /
    ) -> None: ...
    def __call__(self, inputs: Sequence[Any], outputs: Sequence[Any], generator: Any = None) -> None: ...

class Kernels:
    def __init__(
        self,
        make: Callable[[tuple[Any, ...], dict[str, Any], list[int]], object],
        numbers_by_position: list[bool],
        numbers_by_name: set[str],
        /,
    ) -> None: ...
    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any], /) -> Any: ...

class Result:
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    def exporter(self) -> Any: ...
    def wait(self) -> None: ...

class Model:
    def __init__(self, folder_or_name: str, /) -> None: ...
    def generate(
        self, prompt: str, tokens: int, device: str, target: str, threads: int, on_text: Callable[[str], object], /
    ) -> tuple[str, list[int], list[int], str]: ...

def innermost_block() -> Defaults | None: ...
def name(text: str, /) -> Expr: ...
def assignment(target: str | Expr, value: Operand, storage: Storage | None, is_let: bool, /) -> Assignment: ...
def call(function: int, arguments: tuple[object, ...], keywords: dict[str, object], /) -> Expr: ...
def assemble(text: str, source_name: str, check: bool, /) -> tuple[bytes, list[str]]: ...
def disassemble(cubin: bytes, kernel: str | None, target: str | None, /) -> str: ...
def check(
    cubin: bytes, kernel: str | None, target: str | None, /
) -> list[tuple[str, str, str, int, int | None, str, str]]: ...
def launch(
    cubin: bytes,
    kernel: str,
    target: str | None,
    arguments: list[bytes | tuple[object, bool]],
    grid: Sequence[int],
    block: Sequence[int],
    shared: int,
    checks: bool,
    threads: int,
    budget: int | None,
    cluster: Sequence[int] | None,
    memory: list[tuple[object, bool, str]],
    /,
) -> tuple[int, int, int]: ...
def tensor_map(
    buffer: tuple[object, bool],
    dtype: str | None,
    box: Sequence[int],
    element_strides: Sequence[int],
    swizzle: int,
    fills_with_nan: bool,
    /,
) -> bytes: ...
def describe_device(device: str | None = None, target: str | None = None) -> str:
    """What `run` would use for arrays on the host, and whether a GPU's driver would compile the kernels from PTX."""

def synchronize(stream: object = None, gpu: int = 0) -> None:
    """Waits for a stream, and raises Error if a run on it met an id outside its table."""
