"""The operations that models are made of, against PyTorch."""

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

DEVICES = ["reference", "cpu", "emulator"]


@pytest.mark.parametrize(
    ("name", "x_shape", "w_shape", "w_type", "settings"),
    [
        ("matmul", (67, 513), (513, 35), np.float32, ()),
        ("matmul", (2, 1, 5, 300), (3, 300, 9), np.float16, ()),
        ("matmul", (257,), (2, 257, 7), np.float32, ()),
        ("matmul", (3, 4, 31), (31,), np.float32, ()),
        ("linear", (1, 1031), (77, 1031), ml_dtypes.bfloat16, ()),
        ("linear", (2, 9, 576), (130, 576), np.float32, ()),
        ("conv2d", (2, 5, 13, 11), (7, 5, 3, 3), np.float32, (1, 1)),
        ("conv2d", (1, 3, 17, 20), (9, 3, 5, 2), ml_dtypes.bfloat16, (3, 2)),
    ],
)
def test_products_are_pytorchs_within_rounding(warpsmith, oracle, tmp_path, name, x_shape, w_shape, w_type, settings):
    random = np.random.default_rng(0)
    x, w = random.standard_normal(x_shape, np.float32), random.standard_normal(w_shape).astype(w_type)
    save_file({"x": x, "w": w}, "in.safetensors")
    oracle.product(name, tmp_path / "in.safetensors", tmp_path / "expected.safetensors", *settings)
    expected = load_file("expected.safetensors")["y"]
    program = f"y = {name}({', '.join(map(str, ['x', 'w', *settings]))})"
    for device in DEVICES:
        warpsmith("run", "-e", program, "in.safetensors", "--device", device, "-o", "y.npy")
        assert np.load("y.npy").shape == expected.shape
        np.testing.assert_allclose(np.load("y.npy"), expected, rtol=0, atol=1e-4)


def test_relu2_and_its_backward_have_pytorchs_bits_for_every_bf16(warpsmith, oracle, tmp_path):
    x = np.arange(65536, dtype=np.uint16).view(ml_dtypes.bfloat16)
    save_file({"x": x, "dy": np.random.default_rng(0).permutation(x)}, "in.safetensors")
    oracle.relu2(tmp_path / "in.safetensors", tmp_path / "expected.safetensors")
    program = "y: bf16 = relu2(x); dx: bf16 = relu2_backward(x, dy)"
    for device in DEVICES:
        warpsmith("run", "-e", program, "in.safetensors", "--device", device, "-o", "found.safetensors")
        found = load_file("found.safetensors")
        for name, expected in load_file("expected.safetensors").items():
            bits = expected.view(np.uint16)
            canonical = np.where(bits & 0x7FFF > 0x7F80, 0x7FFF, bits)  # PyTorch has several NaNs.
            np.testing.assert_array_equal(found[name].view(np.uint16), canonical)
