"""`reproducible` beside PyTorch's other tools, and the choices of PyTorch's that it takes away."""

import numpy as np
import pytest
import torch
from doors import bits, check, with_gradients
from torch._subclasses.fake_tensor import FakeTensorMode, is_fake
from torch.fx.experimental.proxy_tensor import make_fx

import warpsmith
from warpsmith.torch import reproducible


def test_a_step_of_a_foreach_optimiser_before_backward_is_pytorchs_error():
    weight = torch.ones(3, requires_grad=True)
    weight.grad = torch.ones(3)
    with reproducible():
        loss = (weight * weight).sum()
        torch.optim.SGD([weight], foreach=True).step()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_tracers_see_the_operators_and_not_their_results():
    x, other = torch.randn(3), torch.randn(3)
    with reproducible():
        graphs = [make_fx(lambda x: x.tanh())(x), torch.export.export(torch.nn.Tanh(), (x,)).module()]
        assert [bits(graph(other)) for graph in graphs] == [bits(other.tanh())] * 2
        with FakeTensorMode():
            assert is_fake(torch.ones(2) + 1)


def test_torchscript_has_the_same_bits_at_each_call():
    function = torch.jit.CompilationUnit("def f(x): return (x * x + x).tanh().sigmoid() * x.erf() / (x + 3)\n").f
    x = torch.randn(999, requires_grad=True)
    with reproducible():
        first, *later = (bits(with_gradients(function, x)) for _ in range(3))
    assert later == [first, first]
    assert torch._C._get_graph_executor_optimize()


def test_a_rows_distances_do_not_depend_on_its_batch():
    a, b = torch.randn(40, 8, requires_grad=True), torch.randn(20, 8, requires_grad=True)
    check(torch.cdist, a, b, rtol=1e-4, atol=1e-4)
    with reproducible():
        assert bits(torch.cdist(a, b)[:5]) == bits(torch.cdist(a[:5], b))


def test_einsum_ignores_the_path_that_opt_einsum_would_give():
    operands = list(torch.randn(3, 9, 9))

    def product(path):
        return bits(torch._VF.einsum("ij,jk,kl->il", operands, path=path))

    assert product([1, 2, 0, 1]) != product(None)
    for mode in (torch.enable_grad, torch.inference_mode):
        with reproducible(), mode():
            assert product([1, 2, 0, 1]) == product(None)


def test_a_rotary_embedding_may_be_written_with_complex_numbers():
    def rotated(x, angles):
        turns = torch.polar(torch.ones_like(angles), angles) * 0.5
        return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (-1, 2))) * turns).flatten(-2)

    check(rotated, torch.randn(2, 5, 8, requires_grad=True), torch.randn(5, 4))
    z = torch.randn(3, dtype=torch.complex64)
    check(lambda z, x: (z.conj() * z, x * z, x * 2j), z, torch.randn(2, 1).double(), compiled=False)


def test_a_seed_is_any_integer_and_a_fallback_any_collection_of_operators():
    def draw(*args, **kwargs):
        with reproducible(*args, **kwargs):
            return bits(torch.linalg.svdvals(torch.rand(2, 2)))

    assert draw(np.int64(3), fallback=frozenset({"aten._linalg_svd"})) == draw(3, fallback=True)
    with pytest.raises(TypeError, match="integer"):
        draw(1.5)
    with pytest.raises(TypeError, match="operators by names"):
        draw(fallback=[torch.linalg.svdvals])


@pytest.mark.parametrize("settings", [{"threads": 2}, {"device": "emulator"}], ids=["threads", "emulator"])
def test_a_write_that_overlaps_its_source_reads_the_old_values(settings):
    side = 600 if "threads" in settings else 40
    for write in (
        lambda x, old: x[1:].add_(old[:-1]),
        lambda x, old: x.mul_(old[0]),
        lambda x, old: x.copy_(old.T),
        lambda x, old: x.index_put_((torch.arange(side).flip(0),), old),
    ):
        x = torch.randn(side, side)
        expected = write(x.clone(), x.clone())
        with warpsmith.use(**settings), reproducible():
            assert bits(write(x, x)) == bits(expected)


@pytest.mark.filterwarnings("error:Dynamo", "ignore::warpsmith.torch.GraphBreakWarning")
@pytest.mark.parametrize("seed", [None, 3])
@pytest.mark.parametrize("backend", ["warpsmith", "eager"])
def test_a_compiled_function_may_enter_it(backend, seed):
    def step(x):
        with reproducible(seed):
            return x.sin().sum(0)

    torch._dynamo.utils.warn_once_cache.clear()
    x = torch.randn(300, 7)
    expected = warpsmith.Program("y = sum(sin(x), axis=0)").run({"x": x})["y"].reshape(-1)
    assert torch.equal(torch.compile(step, backend=backend)(x), expected)
    assert torch._C._len_torch_dispatch_stack() == 0


@pytest.mark.parametrize("offset", [0, 5])
def test_a_tensor_whose_storage_was_freed_is_refused(offset):
    x = torch.ones(offset + 3)[offset:]
    compiled = torch.compile(lambda x: x * 2, backend="warpsmith")
    compiled(x)
    x.untyped_storage().resize_(0)
    with pytest.raises(warpsmith.Error, match="memory"):
        compiled(x)
    with reproducible(), pytest.raises(warpsmith.Error, match="no memory"):
        x * 2
