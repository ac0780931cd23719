"""The oracle and the shrinker, which the other tests here rely on."""

from fractions import Fraction

import contract
import numpy as np
import pytest
import semantics
from compare import verdict
from generator import generate
from shrink import shrink
from workers import Workers


def nearest_f32(exact):
    guess = np.float32(float(exact))
    around = [guess, np.nextafter(guess, np.float32(np.inf)), np.nextafter(guess, np.float32(-np.inf))]
    return min(around, key=lambda each: (abs(Fraction(float(each)) - exact), each.view(np.uint32) & 1))


def test_fma_rounds_once():
    # These products lie on ties, so an addend that is too small for an f64 to hold decides them.
    random = np.random.default_rng(0)
    a, b = (random.integers(2**11, 2**12, (2, 500)) * 2 + 1).astype(np.float32)
    c = (random.standard_normal(500) * 2.0 ** random.integers(-60, 20, 500)).astype(np.float32)
    exact = [Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z)) for x, y, z in zip(a, b, c, strict=True)]
    expected = list(map(nearest_f32, exact))
    assert contract.fma(a, b, c).tolist() == expected
    assert (a.astype(float) * b + c).astype(np.float32).tolist() != expected


def test_an_f64_is_rounded_once_to_bf16():
    tie = 1 + 2.0**-8
    rounded = contract.convert(np.array([tie - 2.0**-40, tie, tie + 2.0**-40]), contract.BF16)
    assert rounded.astype(float).tolist() == [1, 1, 1 + 2.0**-7]


@pytest.mark.parametrize("width", [0, 1, 33, 1024, 1025, 33_000])
def test_a_sum_has_the_order_that_the_manual_prints(root, width):
    manual = {}
    exec(
        (root / "docs/reference/numerics.md").read_text().split("## Sums")[1].split("```")[1].removeprefix("python"),
        manual,
    )
    x = np.random.default_rng(width).standard_normal(width)
    assert contract.row_sum(x).tolist() == [manual["row_sum"](x.tolist())]


def test_a_copy_keeps_the_values_that_it_was_given():
    statements = map(semantics.Statement.parse, ["let edge = x[:1]", "x = x * 2", "x[:1] = edge"])
    assert semantics.run(statements, {"x": np.float32([1, 2, 3, 4])}).outputs()["x"].tolist() == [1, 4, 6, 8]


def test_several_axes_reduce_as_one_row_in_row_major_order():
    x = np.random.default_rng(0).standard_normal((5, 2, 9), np.float32)
    statements = map(semantics.Statement.parse, ["total = sum(x, axis=(2, 0))", "at = argmax(x, axis=(2, 0))"])
    total, at = semantics.run(statements, {"x": x}).outputs().values()
    assert total.shape == at.shape == (1, 2, 1)
    assert total.ravel().tolist() == [contract.row_sum(x[:, j].ravel()).item() for j in range(2)]
    assert at.ravel().tolist() == [x[:, j].argmax() for j in range(2)]


def test_a_comparison_runs_the_other_build(tmp_path):
    idle = "class Program:\n def __init__(self, text): pass\n def run(self, *a, **k): return {}\nconstant = id\n"
    (tmp_path / "warpsmith.py").write_text(idle)
    case = generate(1, without=["bad_ids"])
    with Workers() as ours, Workers(tmp_path) as theirs:
        assert verdict((ours, ours), "interpreter", case) == "the same bits"
        assert verdict((ours, theirs), "interpreter", case) == "DIFFERS: other bits"


def test_a_long_program_shrinks_to_the_part_that_matters():
    case = generate(0)
    assert len(case.statements) >= 100
    small = shrink(case, lambda each: "minimum" in each.text, seconds=60)
    assert len(small.statements) <= 2
    assert "minimum" in small.text
