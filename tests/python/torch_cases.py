"""PyTorch's tensors. test_python_processes.py runs this where PyTorch is installed."""

import pytest
import torch
from torch.autograd import forward_ad

import warpsmith as ws

X = torch.randn(6, 10, generator=torch.Generator().manual_seed(4)) * 3
DOUBLE = ws.Program("y = x * 2")
DEVICES = ["cpu", "emulator", "reference"]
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
    with torch.no_grad():
        assert ws.Program("w = w - g").run({"w": weight, "g": X.numpy() * 2}, out={"w": weight})["w"] is weight
        assert_same(ws.Program("y = -w").run({"w": weight})["y"], X)
    assert_same(weight.detach(), -X)


def overwrite_by_launch(x):
    image = DOUBLE.compile({"x": "f32[6,10]"})
    [kernel] = image.kernels
    ws.launch(image.cubin, kernel.name, [X.numpy(), x], grid=kernel.grid, block=kernel.block)


@pytest.mark.parametrize(
    "overwrite",
    [
        *(lambda x, device=device: DOUBLE.run({"x": x}, out={"y": x}, device=device) for device in DEVICES),
        lambda x: DOUBLE.run({"x": X[0]}, out={"y": x[3]}),
        overwrite_by_launch,
    ],
)
def test_autograd_refuses_a_saved_tensor_that_we_overwrote(overwrite):
    w, x = torch.ones(6, 10, requires_grad=True), X.clone()
    loss = (w * x).sum()
    overwrite(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_reading_a_saved_tensor_leaves_its_gradient_alone():
    w, x = torch.ones(6, 10, requires_grad=True), X.clone()
    loss = (w * x).sum()
    DOUBLE.run({"x": x})
    loss.backward()
    assert_same(w.grad, X)


def test_a_tensor_that_is_being_differentiated_is_refused():
    w = torch.nn.Parameter(X.clone())
    held = ws.constant(w)
    for inputs, out in [({"x": w}, {}), ({"x": w * 2}, {}), ({"x": held}, {}), ({"x": X}, {"y": w})]:
        with pytest.raises(ws.Error, match=r"WS-GRAD-001.*put '[xy]'.*torch\.no_grad\(\)"):
            DOUBLE.run(inputs, out=out)
    assert_same(w.detach(), X)
    with forward_ad.dual_level(), pytest.raises(ws.Error, match="WS-GRAD-001.*tangent"):
        DOUBLE.run({"x": forward_ad.make_dual(X, X)})
    with torch.inference_mode():
        y = torch.empty_like(X)
        assert_same(DOUBLE.run({"x": held}, out={"y": y})["y"], X * 2)


def test_a_repeated_call_gives_tensors_and_still_minds_autograd():
    program, y = ws.Program("y = x * 2"), torch.empty(10, 6)
    results = [program.run({"x": (X + call).T}, order="K")["y"] for call in range(20)]
    for call, result in enumerate(results):
        assert_same(result, (X + call).T * 2)
        assert result.stride() == (1, 10)
        assert program.run({"x": X.T}, out={"y": y})["y"]._version == call + 1
    with pytest.raises(ws.Error, match="requires grad"):
        program.run({"x": X.clone().requires_grad_().T}, order="K")
    with pytest.raises(ws.Error, match="negated lazily"):
        program.run({"x": torch._neg_view(X).T}, order="K")
    with forward_ad.dual_level(), pytest.raises(ws.Error, match="tangent"):
        program.run({"x": forward_ad.make_dual(X, X).T}, order="K")


def test_results_belong_to_the_first_library_that_is_not_numpy():
    add, other = ws.Program("y = a + b + c"), ws.array.asarray(X.numpy())
    assert_same(add.run({"a": X.numpy(), "b": X, "c": other})["y"], X + X + X)
    assert type(add.run({"a": X.numpy(), "b": other, "c": X})["y"]) is type(other)


def test_a_program_can_be_a_function_with_a_gradient():
    class Double(torch.autograd.Function):
        forward = backward = staticmethod(lambda _, x: DOUBLE.run({"x": x})["y"])

    w = X.clone().requires_grad_()
    (Double.apply(w) * X).sum().backward()
    assert_same(w.grad, X * 2)


CHANGES = {
    "in place": lambda w: w.mul_(2),
    "one element, through a view": lambda w: w.T[5, 41].add_(1),
    "through .data": lambda w: w.data.mul_(2),
    "assigned to .data": lambda w: setattr(w, "data", w + 1),
    "through NumPy": lambda w: w.numpy().__imul__(2),
    "by a program": lambda w: ws.Program("w[41:42] = w[41:42] + 1").run({"w": w}, out={"w": w}),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_constant_that_is_changed_gives_its_new_values(change, device):
    x, w = X.round(), (torch.arange(640.0) % 7).reshape(64, 10)
    program, inputs = ws.Program("y = linear(x, w)"), {"x": x, "w": ws.constant(w)}
    before = program.run(inputs, device=device)["y"]
    CHANGES[change](w)
    assert not torch.equal(before, x @ w.T)
    assert_same(program.run(inputs, device=device)["y"], x @ w.T)


def test_a_tensor_with_no_version_can_be_a_constant():
    with torch.inference_mode():
        w = torch.eye(64)
        program, inputs = ws.Program("y = linear(x, w)"), {"x": torch.ones(1, 64), "w": ws.constant(w)}
        program.run(inputs)
        w *= 2
        assert_same(program.run(inputs)["y"], torch.full((1, 64), 2.0))


@pytest.mark.filterwarnings("ignore:The PyTorch API of MaskedTensors")
def test_a_masked_tensor_is_refused():
    with pytest.raises(ws.Error, match="has a mask"):
        DOUBLE.run({"x": torch.masked.masked_tensor(X, X > 0)})


USES = {
    "input": lambda x: DOUBLE.run({"x": x}),
    "output": lambda x: DOUBLE.run({"x": torch.ones(3)}, out={"y": x}),
    "constant": lambda x: DOUBLE.run({"x": ws.constant(x)}),
    "asarray": ws.array.asarray,
    "from_dlpack": ws.array.from_dlpack,
}


@pytest.mark.parametrize("offset", [0, 1, 2**20])
@pytest.mark.parametrize("use", USES)
def test_a_tensor_whose_storage_was_freed_is_refused(use, offset):
    x = torch.empty(offset + 3)[offset:]
    USES[use](x)
    x.untyped_storage().resize_(0)
    with pytest.raises(ws.Error, match="no memory"):
        USES[use](x)


def test_a_constant_serves_again_once_its_freed_storage_is_back():
    x = torch.ones(8)[5:]
    inputs = {"x": ws.constant(x)}
    DOUBLE.run(inputs)
    x.untyped_storage().resize_(0)
    with pytest.raises(ws.Error, match="no memory"):
        DOUBLE.run(inputs)
    x.untyped_storage().resize_(32)
    x.fill_(4)
    assert DOUBLE.run(inputs)["y"].tolist() == [8, 8, 8]


@pytest.mark.parametrize("x", [X.to_sparse(), torch.complex(X, X).conj().imag, X.to(torch.float8_e5m2), X.to("meta")])
def test_a_tensor_that_is_not_plain_elements_is_refused(x):
    with pytest.raises(ws.Error, match="input 'x'"):
        ws.Program("y = x").run({"x": x})


@pytest.mark.parametrize("name", TYPES)
def test_a_tensor_and_a_standard_array_share_memory_through_dlpack(name):
    tensor = X.to(TYPES[name]).clone().T
    before, shared, copied = tensor.clone(), ws.array.from_dlpack(tensor), ws.array.asarray(tensor)
    shared[0] = shared[1]
    assert_same(tensor[0], before[1])
    assert_same(torch.from_dlpack(copied), before)
    torch.from_dlpack(copied).zero_()
    assert not ws.array.any(copied)
