"""The one exception for bad input, a missing device or a fault in a kernel."""


class Error(Exception):
    """`code`, such as "WS-PARSE-001", never changes its meaning. `is_fault` tells a faulty kernel from a refusal."""

    __module__ = "warpsmith"

    def __init__(self, code: str, message: str, is_fault: bool = False) -> None:
        super().__init__(code, message, is_fault)
        self.code = code
        self.message = message
        self.is_fault = is_fault

    def __str__(self) -> str:
        return f"error[{self.code}]: {self.message}"


# The library's codes that this package raises too.
BAD_TOKEN = "WS-PARSE-001"
SYNTAX = "WS-PARSE-002"
UNKNOWN_TYPE = "WS-PARSE-005"
UNSUPPORTED_INPUT = "WS-INPUT-003"
WRONG_PLACE = "WS-RUN-004"
LAUNCH_REFUSED = "WS-EMU-001"
BAD_KERNEL_ARGUMENTS = "WS-EMU-002"
