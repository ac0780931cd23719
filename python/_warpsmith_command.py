"""The `warpsmith` command of a wheel. It is outside the package, since importing that and NumPy takes far longer."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # In the C locale Python also sets LC_CTYPE, which a program under `exec` must not see.
    with open("/proc/self/environ", "rb") as original:
        if not any(each.startswith(b"LC_CTYPE=") for each in original.read().split(b"\0")):
            os.environ.pop("LC_CTYPE", None)
    os.execv(os.path.join(os.path.dirname(__file__), "warpsmith", "lib", "warpsmith"), sys.argv)
