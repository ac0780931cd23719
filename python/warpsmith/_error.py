"""The one exception for bad input, a missing device or a fault in a kernel, and the warning for an unread input."""


class Error(Exception):
    """`code`, such as "WS-PARSE-001", never changes its meaning. `is_fault` tells a faulty kernel from a refusal."""

    __module__ = "warpsmith"

    def __new__(cls, code: str = "", message: str = "", is_fault: bool = False) -> "Error":
        """The code chooses the subclass, as an `OSError`'s number does. Dask's unpickler gives no arguments."""
        kind = IdError if code == BAD_ID else ShapeError if code.startswith("WS-SHAPE-") else cls
        return super().__new__(kind, code, message, is_fault)

    def __init__(self, code: str, message: str, is_fault: bool = False) -> None:
        super().__init__(code, message, is_fault)
        self.code = code
        self.message = message
        self.is_fault = is_fault

    @property
    def faults(self) -> "list[Error]":
        """Each distinct fault of a launch, which may find several with `max_faults`. A refusal has none."""
        return list(getattr(self, "_faults", [self] if self.is_fault else []))

    def _add_line(self, line: str) -> None:
        self.message += f"\n  {line}"
        self.args = (self.code, self.message, self.is_fault)

    def __str__(self) -> str:
        return f"error[{self.code}]: {self.message}"


class IdError(Error, IndexError, RuntimeError):
    """An id is out of range. NumPy raises an IndexError for that, and PyTorch an IndexError or a RuntimeError."""

    __module__ = "warpsmith"


class ShapeError(Error, ValueError):
    """Shapes or lengths do not fit an operation. NumPy raises a ValueError for that."""

    __module__ = "warpsmith"


class UnreadInputWarning(UserWarning):
    """A program was given a name that it does not read, so that value has no effect."""

    __module__ = "warpsmith"


# The library's codes that this package raises too.
BAD_ID = "WS-GATHER-001"
BAD_SYNTAX = "WS-PARSE-002"
UNKNOWN_FUNCTION = "WS-PARSE-003"
BAD_ARGUMENTS = "WS-PARSE-004"
TOO_DEEP = "WS-PARSE-006"
MISSING_INPUT = "WS-INPUT-001"
UNSUPPORTED_INPUT = "WS-INPUT-003"
NEEDS_GRADIENT = "WS-GRAD-001"
UNSUPPORTED_OPERATOR = "WS-TORCH-001"
OLD_TORCH = "WS-TORCH-002"
UNSUPPORTED_CALL = "WS-NUMPY-001"
UNKNOWN_DEVICE = "WS-RUN-001"
WRONG_PLACE = "WS-RUN-004"
LAUNCH_REFUSED = "WS-EMU-001"
BAD_KERNEL_ARGUMENTS = "WS-EMU-002"
NOT_EMULATED = "WS-EMU-003"
BAD_TENSOR_MAP = "WS-EMU-004"
NO_SUCH_THREAD = "WS-EMU-009"
NO_TRITON = "WS-TRITON-001"
BAD_CONFIG = "WS-TRITON-002"
