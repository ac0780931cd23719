"""`warpsmith.triton` on PyTorch's tensors. test_triton.py runs this in PyTorch's environment."""

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_kernels import copy_rows, move_tile, scale

import warpsmith as ws


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_small_floats_are_read_and_written(dtype):
    x = torch.linspace(-9, 9, 128).to(dtype)
    out = torch.empty_like(x)
    ws.triton.launch(scale, (1,), out, x, 128, 3.0)
    assert torch.equal(out.float(), (x.float() * 3).to(dtype).float())


def test_reinterpreted_bytes_have_the_type_that_they_are_given():
    x, out = torch.linspace(-9, 9, 128).to(torch.float8_e5m2), torch.empty(128)
    ws.triton.launch(scale, (1,), out, triton.reinterpret(x.view(torch.int8), tl.float8e5), 128)
    assert torch.equal(out, x.float() * 2)


def test_a_view_is_written_in_its_place_and_no_further():
    base, x = torch.zeros(10, 6), torch.arange(1.0, 9.0).expand(4, 8)
    out = base[1:9, 1:5].T
    ws.triton.launch(copy_rows, (1,), out, x, out.stride(), x.stride(), ROWS=4, COLUMNS=8)
    assert torch.equal(out, x) and base.count_nonzero() == 32
    with pytest.raises(ws.Error, match="WS-EMU-010.*of 'out'"):
        ws.triton.launch(copy_rows, (1,), out[:3], x, out.stride(), x.stride(), ROWS=4, COLUMNS=8)


@pytest.mark.parametrize("offset", [0, 8])
def test_a_tensor_whose_storage_was_freed_is_refused(offset):
    x = torch.ones(offset + 128)[offset:]
    x.untyped_storage().resize_(0)
    with pytest.raises(ws.Error, match="no memory"):
        ws.triton.launch(scale, (1,), torch.empty(128), x, 128)


def test_tritons_own_descriptors_are_taken():
    x, out = torch.randn(20, 16), torch.empty(20, 16)
    ws.triton.launch(move_tile, (3,), *(TensorDescriptor.from_tensor(each, [8, 16]) for each in (out, x)))
    assert torch.equal(out, x)


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        out = torch.empty_like(x)
        scale[(triton.cdiv(x.numel(), 128),)](out, x, x.numel(), 3.0)
        return out

    @staticmethod
    def backward(context, gradient):
        return Triple.forward(context, gradient.contiguous())


@pytest.mark.parametrize("length", [0, 200])
def test_a_function_of_autograds_runs_unchanged_both_ways(length):
    with ws.triton.emulate() as launches:
        x = torch.randn(length, device=triton.runtime.driver.active.get_active_torch_device(), requires_grad=True)
        y = Triple.apply(x)
        y.sum().backward()
    assert torch.equal(y, x * 3) and torch.equal(x.grad, torch.full([length], 3.0)) and len(launches) == 2


def test_a_tensor_that_is_not_on_the_cpu_is_refused():
    with pytest.raises(ws.Error, match="WS-EMU-002.*'x' is a tensor on 'meta'"):
        ws.triton.launch(scale, (1,), torch.empty(128), torch.empty(128, device="meta"), 128)
