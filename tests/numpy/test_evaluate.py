"""`evaluate`, against the same text as NumPy computes it."""

import numpy as np
import pytest
from like_numpy import assert_same, sample
from random_calls import pick, random_array

import warpsmith
from warpsmith import _core, evaluate

# All that numexpr 2.14 has for real numbers.
UNARY = (
    "abs arccos arccosh arcsin arcsinh arctan arctanh ceil conj copy cos cosh exp expm1 floor imag isfinite isinf "
    "isnan log log10 log1p log2 ones_like real round sign signbit sin sinh sqrt tan tanh trunc sum prod min max"
)
BINARY = "arctan2 copysign fmod hypot maximum minimum nextafter"

shift = 100


def in_numpy(text, **variables):
    with np.errstate(all="ignore"):
        return eval(text, dict(vars(np)), variables)


@pytest.mark.parametrize("text", [f"{f}(a)" for f in UNARY.split()] + [f"{f}(a, b)" for f in BINARY.split()])
def test_each_function_of_numexpr_is_numpys(text):
    rng = np.random.default_rng(0)
    a, b = sample(rng, (3, 4), "f"), sample(rng, 4, "h")
    assert_same(evaluate(text), in_numpy(text, a=a, b=b), ulps=8)


def random_text(rng, depth):
    if depth == 0:
        return pick(rng, "a", "b", "c", "n", "3", "0.5")
    x, y, z = "abc"[rng.integers(3)], random_text(rng, depth - 1), random_text(rng, depth - 1)
    operator = pick(rng, *"+-*/%<&|^", "//", ">=", "==", "!=", "<<", ">>")
    return pick(rng, *[f"({x} {operator} {y})"] * 4, f"where({x} > 0, {y}, {z})", f"(-{x} + {y})", f"abs({x} * {y})")


def test_random_expressions_have_numpys_values_types_and_layouts():
    rng, results = np.random.default_rng(1), 0
    for _ in range(200):
        text = random_text(rng, rng.integers(1, 4))
        variables = {"a": random_array(rng, (3, 5)), "b": random_array(rng, (5,)), "c": random_array(rng, (3, 1))}
        variables["n"] = pick(rng, 2, 1.5, True, np.float32(0.1), np.int8(2))
        try:
            expected = in_numpy(text, **variables)
        except TypeError:
            with pytest.raises(TypeError):
                evaluate(text, variables)
            continue
        assert_same(evaluate(text, variables), expected)
        results += 1
    assert results > 100


@pytest.mark.parametrize(
    "text",
    [
        "sum(a, axis=0)",
        "max(a, -1)",
        "sum(a, axis=None)",
        "min(a, (0, 1))",
        "a - mean(a, 0)",
        "any(a > 4)",
        " ~(1 < 2) | (a > 1)\n",
    ],
)
def test_reductions_take_an_axis_and_may_come_anywhere(text):
    a = np.arange(6.0).reshape(2, 3)
    assert_same(evaluate(text), in_numpy(text.strip().replace("(1 < 2)", "True_"), a=a))


def test_a_name_is_sought_in_the_keywords_the_locals_and_the_globals():
    a = np.arange(2)
    assert evaluate("a + shift").tolist() == [100, 101]
    assert evaluate("a + shift", shift=1).tolist() == [1, 2]
    assert evaluate("a + shift", {"a": [5, 6]}).tolist() == [105, 106]
    assert evaluate("a + shift", None, {"shift": 7, "a": 0}).tolist() == [7, 8]
    assert evaluate("sin + sum(v0) + v1", sin=a, v0=a, v1=1).tolist() == [2, 3]
    with pytest.raises(warpsmith.Error, match="WS-INPUT-001.*`a`"):
        evaluate("a", {})


def test_numbers_alone_give_numpys_scalars():
    assert_same(
        [evaluate("2 * x", x=3), evaluate("sqrt(4)"), evaluate("1 < 2")], [np.int64(6), np.float64(2), np.True_]
    )


def test_the_result_is_new_unless_out_is_given():
    a = np.arange(6.0).reshape(2, 3)
    assert not any(np.shares_memory(evaluate(text, a=a), a) for text in ("a", "real(a)", "+a", "conj(a)"))
    assert evaluate("a + 1", order="F").flags.f_contiguous
    assert evaluate("a + b", b=a[::-1], out=a) is a and a.tolist() == [[3, 5, 7]] * 2
    assert evaluate("b * 2", b=[1, 2, 3], out=a).tolist() == [[2, 4, 6]] * 2
    assert evaluate("a / 4", out=np.empty((2, 3), int), casting="unsafe").tolist() == [[0, 1, 1]] * 2
    with pytest.raises(TypeError, match="same_kind"):
        evaluate("a / 4", out=np.empty((2, 3), int))
    with pytest.raises(ValueError):
        evaluate("a", out=np.empty(3))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        *[(text, "WS-PARSE-002") for text in ("", "a +", "a = 1", "a.T", "a[0]", "a if a else a", "lambda: a", "[a]")],
        *[
            (text, "WS-PARSE-002")
            for text in ("a and a", "not a", "0 < a < 1", "a is a", "'a'", "1j", "sin(*a)", "a\0")
        ],
        *[(text, "WS-PARSE-002") for text in ("a.sum()", "sin(a, out=a)", "(b := a)", "sin(a)(a)")],
        *[(text, "WS-PARSE-003") for text in ("print(a)", "load(a)", "complex(a, a)", "modf(a)")],
        *[(text, "WS-PARSE-004") for text in ("sin(a, a)", "where(a)", "sum(a, a)", "sum(a, dtype=0)", "sum(a, 0.5)")],
        pytest.param("+".join("a" * 5000), "WS-PARSE-006", id="long"),
    ],
)
def test_any_other_text_is_refused(text, code):
    with pytest.raises(warpsmith.Error, match=code):
        evaluate(text, a=np.ones(2))


@pytest.mark.parametrize("a", [np.ones(2, complex), np.ma.ones(2), "text", None])
def test_a_variable_that_is_not_real_is_refused(a):
    with pytest.raises(warpsmith.Error, match="WS-INPUT-003"):
        evaluate("a * 2")


def test_new_numbers_and_lengths_make_no_new_program():
    evaluate("a * k + 7", a=np.ones(3), k=0.25)
    before = _core.programs_made()
    assert evaluate("a * k + 7", a=np.ones(50), k=0.5)[0] == 7.5
    assert _core.programs_made() == before


def test_it_joins_the_work_of_a_fused_function():
    @warpsmith.fuse
    def scaled(x):
        doubled = x * 2  # noqa: F841
        return evaluate("doubled + x") + 1

    assert scaled(np.arange(3)).tolist() == [1, 4, 7]
