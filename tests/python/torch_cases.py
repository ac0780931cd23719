"""PyTorch's tensors. test_python_processes.py runs this where PyTorch is installed."""

import pytest
import torch

import warpsmith as ws

X = torch.randn(6, 10, generator=torch.Generator().manual_seed(4)) * 3
TYPES = {
    "f32": torch.float32,
    "f64": torch.float64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i32": torch.int32,
    "i64": torch.int64,
    "bool": torch.bool,
}


def assert_same(got, expected):
    assert type(got) is torch.Tensor
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", TYPES)
def test_every_type_and_layout_comes_back_as_a_tensor(name):
    x = X.to(TYPES[name])
    for view in [x, x.T, x[1::2, 3:], x[0].expand(3, 10), x[1, 1], x[:0]]:
        assert_same(ws.Program(f"y: {name} = x").run({"x": view})["y"], view)


def test_relu2_has_the_bits_of_pytorchs_bf16():
    x = X.bfloat16()
    assert_same(ws.Program("y: bf16 = relu2(x)").run({"x": x})["y"], x.relu().square())


def test_a_parameter_is_updated_in_place():
    weight = torch.nn.Parameter(X.clone())
    assert ws.Program("w = w - g").run({"w": weight, "g": X.numpy() * 2}, out={"w": weight})["w"] is weight
    assert_same(weight.detach(), -X)
    assert_same(ws.Program("y = -w").run({"w": weight})["y"], X)


@pytest.mark.parametrize("x", [X.to_sparse(), torch.complex(X, X).conj().imag, X.to(torch.float8_e5m2), X.to("meta")])
def test_a_tensor_that_is_not_plain_elements_is_refused(x):
    with pytest.raises(ws.Error, match="input 'x'"):
        ws.Program("y = x").run({"x": x})
