"""Single operations, drawn from a seed, beside the faster of NumPy and PyTorch."""
