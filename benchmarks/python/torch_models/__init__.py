"""PyTorch's models on Warpsmith, beside eager PyTorch and Inductor."""
