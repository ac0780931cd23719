"""Plain NumPy programs under `warpsmith.fuse`, beside NumPy itself, numba's parallel loops and JAX."""
