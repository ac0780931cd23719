"""The `warpsmith` command of a wheel. It is outside the package, since importing that and NumPy takes far longer."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "warpsmith", "lib", "warpsmith"), sys.argv)
