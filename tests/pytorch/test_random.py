"""Random values have PyTorch's distributions, follow its generator, and do not depend on layout or device."""

import pytest
import torch
from doors import bits, with_gradients
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import warpsmith
from warpsmith.torch import _seeds, reproducible

DRAWS = {
    "rand": lambda n: torch.rand(n),
    "rand f64": lambda n: torch.rand(n, dtype=torch.float64),
    "randn": lambda n: torch.randn(n),
    "randn_like": lambda n: torch.randn_like(torch.empty(n, dtype=torch.float16)),
    "uniform": lambda n: torch.empty(n).uniform_(-3, 5),
    "normal": lambda n: torch.empty(n).normal_(2, 3),
    "normal of tensors": lambda n: torch.normal(torch.ones(n), torch.full((n,), 2.0)),
    "truncated normal": lambda n: torch.nn.init.trunc_normal_(torch.empty(n), a=-1),
    "log_normal": lambda n: torch.empty(n).log_normal_(),
    "exponential": lambda n: torch.empty(n).exponential_(3),
    "cauchy": lambda n: torch.empty(n).cauchy_(1, 2),
    "geometric": lambda n: torch.empty(n).geometric_(0.2),
    "bernoulli": lambda n: torch.full((n,), 0.3).bernoulli(),
    "bernoulli in place": lambda n: torch.empty(n, dtype=torch.bool).bernoulli_(0.8),
    "randint": lambda n: torch.randint(-5, 12, (n,)),
    "randint_like": lambda n: torch.randint_like(torch.empty(n, dtype=torch.uint8), 256),
    "random": lambda n: torch.empty(n, dtype=torch.int64).random_(),
    "random from": lambda n: torch.empty(n, dtype=torch.int64).random_(-(2**63), None),
    "randperm": lambda n: torch.randperm(n).diff(),
    "multinomial": lambda n: torch.tensor([0, 1, 5, 0, 2.0]).multinomial(n, replacement=True),
    "multinomial of rows": lambda n: torch.tensor([3, 1, 5, 0, 2.0]).expand(n, 5).multinomial(2)[:, 1],
    "gamma": lambda n: torch._standard_gamma(torch.full((n,), 2.5)),
    "small gamma": lambda n: torch._standard_gamma(torch.full((n,), 0.3)),
    "dirichlet": lambda n: torch._sample_dirichlet(torch.tensor([0.4, 2, 3]).expand(n, 3))[:, 0],
    "poisson": lambda n: torch.poisson(torch.full((n,), 7.5)),
    "large poisson": lambda n: torch.poisson(torch.full((n,), 23.0)),
    "dropout": lambda n: functional.dropout(torch.ones(n), 0.25),
    "dropout of channels": lambda n: functional.dropout1d(torch.ones(1, n, 1), 0.25).flatten(),
    "alpha dropout": lambda n: functional.alpha_dropout(torch.ones(n), 0.25, training=True).round(decimals=3),
    "rrelu": lambda n: functional.rrelu(-torch.ones(n), training=True),
}


def greatest_gap(a, b):
    """Kolmogorov and Smirnov's statistic."""
    a, b = a.double().sort().values, b.double().sort().values
    both = torch.cat([a, b])
    return (torch.searchsorted(a, both, right=True) - torch.searchsorted(b, both, right=True)).abs().max() / len(a)


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_has_pytorchs_distribution_and_the_same_bits_on_the_emulator(name):
    expected = DRAWS[name](40_000)
    with reproducible(seed=1):
        found = DRAWS[name](40_000)
    assert found.dtype == expected.dtype
    assert greatest_gap(found, expected) < 0.015  # Equal distributions fail this once in 4,000 seeds.

    def few(device):
        with warpsmith.use(device=device), reproducible(seed=2):
            return bits(DRAWS[name](9))

    assert few("emulator") == few("cpu")


def test_compiled_code_draws_the_same_values():
    untraceable = ("truncated normal", "random", "random from", "dirichlet")

    def draws(x):
        return [DRAWS[name](len(x)) for name in DRAWS if name not in untraceable]

    compiled = torch.compile(draws, backend="warpsmith", dynamic=True, fullgraph=True)
    for count in (5, 8):
        with reproducible(seed=3):
            expected = draws(torch.ones(count))
        torch.manual_seed(3)
        assert bits(compiled(torch.ones(count))) == bits(expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_rounding_never_gives_the_upper_bound(dtype):
    with reproducible(seed=0):
        assert torch.rand(50_000, dtype=dtype).max() < 1
        assert torch.empty(50_000, dtype=dtype).uniform_(100, 102).max() < 102


def test_values_do_not_depend_on_layout():
    def drawn(x):
        with reproducible(seed=0):
            return x.normal_()

    assert torch.equal(drawn(torch.empty(7, 5).T), drawn(torch.empty(5, 7)))


def test_pytorchs_own_seeds_states_and_generators_apply():
    outside = torch.get_rng_state()
    with reproducible(seed=5):
        first, state, second = torch.rand(4), torch.get_rng_state(), torch.rand(4)
        assert not torch.equal(first, second)
        torch.set_rng_state(state)
        assert torch.equal(torch.rand(4, generator=torch.Generator().manual_seed(5)), first)
        with reproducible(seed=5):
            assert torch.equal(torch.rand(4), first)
        assert torch.equal(torch.rand(4), second)
        torch.manual_seed(5)
        assert torch.equal(torch.rand(4), first)
    assert torch.equal(torch.get_rng_state(), outside)


def test_a_gpus_generator_gives_the_seeds_of_the_cpus():
    class GpuGenerator:
        device, offset = torch.device("cuda"), 0
        initial_seed, get_offset = lambda _: 9, lambda self: self.offset

        def set_offset(self, offset):
            self.offset = offset

    def seeds(generator):
        return [_seeds.draw_seeds(count, generator) for count in (1, 3, 2)]

    assert seeds(GpuGenerator()) == seeds(torch.Generator().manual_seed(9))


def test_a_checkpoint_recomputes_the_same_dropout():
    def block(x):
        return functional.dropout(x.sin(), 0.5).exp()

    def checkpointed(x):
        return checkpoint(block, x, use_reentrant=False)

    def result(function):
        with reproducible(seed=0):
            return bits([with_gradients(function, torch.linspace(0, 1, 50, requires_grad=True)), torch.rand(2)])

    assert result(checkpointed) == result(block)
    assert result(torch.compile(checkpointed, backend="warpsmith", fullgraph=True)) == result(block)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.tensor([1, torch.nan]).multinomial(1),
        lambda: torch.zeros(3).multinomial(1),
        lambda: torch.ones(3).multinomial(4),
        lambda: torch.tensor([1.5]).bernoulli(),
        lambda: torch.normal(torch.ones(2), -torch.ones(2)),
        lambda: torch.empty(2).uniform_(1, 0),
        lambda: torch.randint(3, 3, (2,)),
        lambda: torch.randint(300, (2,), dtype=torch.uint8),
        lambda: torch.empty(2, dtype=torch.int32).normal_(),
    ],
)
def test_what_pytorch_refuses_is_refused(draw):
    with pytest.raises(RuntimeError):
        draw()
    with reproducible(), pytest.raises(RuntimeError):
        draw()
