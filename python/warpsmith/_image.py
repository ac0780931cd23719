"""A compiled program: a cubin or PTX, and all that somebody else needs to launch it.

A formula is a whole number or, where lengths are given at run time, Python arithmetic on `length(x,0)` and on the
numbers given as inputs. A name that Python reserves is spelt as in `lambda_`.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ._sass import disassemble


@dataclass(frozen=True)
class Parameter:
    """A pointer to row-major elements or, for the roles "number" and "size", a value."""

    name: str
    """Buffers of one name are the same buffer in every kernel."""
    role: Literal["input", "output", "input_output", "scratch", "status", "number", "size"]
    """A status buffer starts as zeros. Afterwards, anything else means an id outside its table."""
    dtype: str
    shape: list[str]
    """Formulas."""
    formula: str
    """The value of a size."""
    offset: int
    bytes: int


@dataclass(frozen=True)
class Kernel:
    """If `best_grid_x` is a formula, `grid` is only a default: the kernel is then right for any grid x."""

    name: str
    sha256: str
    instructions: int
    """This and the registers are 0 for PTX, which leaves them open."""
    registers: int
    shared_bytes: int
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    best_grid_x: str
    parameters: list[Parameter]


@dataclass(frozen=True)
class Image:
    """What `Program.compile` gives. The kernels are launched in order, and do not check the `requirements`."""

    target: str
    cubin: bytes = field(repr=False)
    sha256: str
    compile_microseconds: float = field(compare=False)
    kernels: list[Kernel]
    requirements: list[str]
    ptx: str = field(default="", repr=False)
    """In place of the cubin, if it was asked for."""

    def listing(self) -> str:
        """The SASS text, which `assemble` takes; or the PTX."""
        return self.ptx or (disassemble(self.cubin) if self.kernels else "")

    def __getstate__(self) -> dict[str, Any]:
        """Every field. A new image has the compiler's own record in place of those that take time to write out."""
        fields = vars(self)
        if compilation := fields.get("_compilation"):
            fields.update(compilation.describe())
            fields.pop("_compilation", None)
        return fields

    if not TYPE_CHECKING:  # A checker would then allow any name.

        def __getattr__(self, name: str) -> Any:
            if name in self.__dataclass_fields__ and name in (fields := self.__getstate__()):
                return fields[name]
            raise AttributeError(f"'Image' object has no attribute '{name}'", name=name, obj=self)
