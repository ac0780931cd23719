"""The corpus's tiled kernels: Triton's, and a product from CUTLASS. Each runs on the emulator to NumPy's result."""
