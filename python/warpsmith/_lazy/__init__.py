"""NumPy's meaning of each operation on lazy arrays. `warpsmith.array`, `fuse` and `evaluate` all come this way.

src/lazy records the work and runs it. base.py has the arrays' classes, and functions/ has NumPy's functions.
"""

import numpy as np

if np.lib.NumpyVersion(np.__version__) < "2.1.0":
    raise ImportError(f"lazy arrays follow the rules of NumPy 2.1 and later, but this is NumPy {np.__version__}")

from . import functions as functions  # Importing it fills the table.
