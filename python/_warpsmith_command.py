"""The `warpsmith` command of a wheel. It is outside the package, since importing that and NumPy takes far longer."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # In the C locale Python also overwrites LC_CTYPE, and a program under `exec` must see its caller's.
    os.unsetenv("LC_CTYPE")
    with open("/proc/self/environ", "rb") as original:
        for variable in original.read().split(b"\0"):
            if variable.startswith(b"LC_CTYPE="):
                os.putenv(*variable.split(b"=", 1))
    os.execv(os.path.join(os.path.dirname(__file__), "warpsmith", "lib", "warpsmith"), sys.argv)
