"""Fast math on the emulator, held to NumPy in f64 within the bounds of docs/reference/numerics.md."""

import numpy as np
import pytest

import warpsmith as ws

UNIT = 2.0**-24
TARGETS = ["sm_86", "sm_90", "sm_120"]
WIDTHS = [1, 7, 96, 576, 1001, 4096, 5120, 17000, 33792]


def fast(text, target="sm_86", **inputs):
    return ws.Program(text).run(inputs, device="emulator", target=target, math="fast")["y"]


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("width", WIDTHS)
def test_a_sum_of_products_is_as_close_as_a_shallow_order_allows(width, axis):
    x, z = (normal(seed, *((width, 3) if axis == 0 else (3, width))) for seed in (1, 2))
    terms = x.astype(np.float64) * z
    found = fast(f"y = sum(x * z, axis={axis})", TARGETS[width % 3], x=x, z=z)
    bound = min(width, 64) * UNIT * np.abs(terms).sum(axis, keepdims=True)
    assert (np.abs(found - terms.sum(axis, keepdims=True)) <= bound).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("width", WIDTHS[1:])
def test_softmax_and_layer_norm_are_close_to_numpys(width, dtype):
    x, w, b = (normal(seed, *shape).astype(dtype) for seed, shape in enumerate([(2, width), (width,), (width,)]))
    target = TARGETS[width % 3]
    wide = x.astype(np.float64)
    e = np.exp(wide - wide.max(1, keepdims=True))
    softmax = fast("let e = exp(x - max(x)); y = e / sum(e)", target, x=x)
    np.testing.assert_allclose(softmax, e / e.sum(1, keepdims=True), rtol=64 * UNIT)

    text = "let c = x - mean(x); y = c * rsqrt(mean(square(c)) + 1e-5) * w + b"
    expected = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-5) * w + b
    np.testing.assert_allclose(fast(text, target, x=x, w=w, b=b), expected, rtol=32 * UNIT, atol=32 * UNIT)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("difference", ["p - m", "-(m - p)", "p - maximum(m, -1e38)"])
def test_a_masked_score_less_its_maximum_is_zero_across_kernels(difference, axis):
    x = np.full((40000, 2) if axis == 0 else (2, 40000), np.finfo(np.float32).min)
    assert not fast(f"let p = x * 0.088; let m = max(p, axis={axis}); y = {difference}", x=x).any()


def test_a_contracted_product_is_rounded_once():
    x, z = normal(1, 3000), normal(2, 3000)
    rounded = x * z
    np.testing.assert_array_equal(fast("y = x * z - p", x=x, z=z, p=rounded), x.astype(np.float64) * z - rounded)


@pytest.mark.parametrize("divisor", [3.0, -576.0, 1e-30, 1e30, 0.0, np.inf])
def test_a_constant_divisor_costs_at_most_two_roundings(divisor):
    x = normal(1, 1500)
    with np.errstate(divide="ignore"):
        expected = x.astype(np.float64) / np.float32(divisor)
    text = "1 / 0" if np.isinf(divisor) else repr(divisor)
    np.testing.assert_allclose(fast(f"y = x / ({text})", x=x), expected, rtol=2.01 * UNIT)


@pytest.mark.parametrize("text", ["y = x * 2 + 1", "y: f16 = abs(x)", "y = x - sum(x)", "y = x + max(x)"])
def test_a_nan_stays_a_nan(text):
    x = normal(1, 2, 1000)
    x[0, 777] = np.uint32(0xFF80_0001).view(np.float32)
    found = fast(text, x=x)
    assert np.isnan(found[0, 777]) and not np.isnan(found[1]).any()
