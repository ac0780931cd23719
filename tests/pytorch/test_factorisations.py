"""QR, Cholesky and triangular systems, beside LAPACK's."""

import itertools

import pytest
import torch
from doors import bits, check
from torch import linalg

from warpsmith.torch import reproducible

LOOSE = {"rtol": 1e-4, "atol": 1e-4}


@pytest.mark.parametrize("shape", [(5, 5), (2, 6, 3), (3, 6), (1, 1), (0, 3), (3, 0)])
def test_qr_has_lapacks_signs_in_every_mode(shape):
    def factors(a):
        return [*linalg.qr(a), linalg.qr(a, "complete").R, linalg.qr(a.detach(), "r").R]

    a = torch.randn(shape)
    check(factors, a, compiled=False, emulated=False)
    check(lambda a: linalg.qr(a), a.requires_grad_(), compiled=len(shape) == 3, emulated=len(shape) == 3, **LOOSE)


def test_qr_takes_columns_that_are_done_already_and_values_whose_squares_overflow():
    for a in (torch.eye(3), torch.zeros(3, 2), -torch.ones(3, 3).triu(), torch.randn(3, 3) * 1e30):
        check(linalg.qr, a, compiled=False, emulated=False, rtol=1e-4, atol=1e-6)


def test_orthogonal_initialisation_is_orthogonal():
    with reproducible(seed=0):
        weight = torch.nn.init.orthogonal_(torch.empty(48, 64))
    torch.testing.assert_close(weight @ weight.T, torch.eye(48))


@pytest.mark.parametrize(("upper", "left", "unitriangular"), list(itertools.product([False, True], repeat=3)))
def test_a_triangular_system_reads_only_its_triangle(upper, left, unitriangular):
    def solve(a, b):
        return linalg.solve_triangular(a, b, upper=upper, left=left, unitriangular=unitriangular)

    unread = torch.full((4, 4), torch.nan).tril(-1)
    a = torch.randn(2, 1, 4, 4) + 4 * torch.eye(4) + (unread if upper else unread.T)
    b = torch.randn((3, 4, 2) if left else (3, 2, 4))
    check(solve, a.requires_grad_(), b.requires_grad_(), compiled=upper and left, emulated=upper and left, **LOOSE)


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_has_lapacks_factor_and_names_the_minor_that_fails(upper):
    root = torch.randn(2, 4, 4, requires_grad=True)
    check(lambda x: linalg.cholesky(x @ x.mT + torch.eye(4), upper=upper), root, compiled=upper, **LOOSE)
    a = torch.diag_embed(torch.tensor([[1.0, 2, 3], [1, 0, -1], [1, 1, torch.nan]]))
    with reproducible():
        assert linalg.cholesky_ex(a, upper=upper).info.tolist() == [0, 2, 3]
        with pytest.raises(linalg.LinAlgError, match="order 2"):
            linalg.cholesky(a, upper=upper)


def test_a_gaussian_with_a_covariance_has_eagers_density_and_repeats_its_sample():
    def gaussian():
        return torch.distributions.MultivariateNormal(torch.ones(2), torch.tensor([[2.0, 1], [1, 3]]))

    check(lambda x: gaussian().log_prob(x), torch.randn(5, 2, requires_grad=True), compiled=False, emulated=False)
    sample = reproducible(seed=0)(lambda: gaussian().sample((4,)))
    assert bits(sample()) == bits(sample())
