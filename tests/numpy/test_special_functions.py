"""The ufuncs of `scipy.special` in a fused function."""

import numpy as np
import pytest
import scipy.special

import warpsmith
from warpsmith._lazy.elementwise import SPECIAL_RECIPES

VALUES = [0, 1e-9, 0.25, 0.499, 0.5, 0.9, 1, 2, 7.5, -0.5, -1, -3.25, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("name", SPECIAL_RECIPES)
def test_a_special_function_has_scipys_values_and_types(name):
    ufunc = getattr(scipy.special, name)
    for x in (np.array(VALUES), np.float32(VALUES), np.arange(-2, 5)):
        operands = (x[:, None], x)[: ufunc.nin]
        expected = ufunc(*operands)
        tolerance = 32 * np.finfo(expected.dtype).eps  # SciPy's own gammaln(0.9) is 23 ULP out.
        np.testing.assert_allclose(warpsmith.fuse(ufunc)(*operands), expected, rtol=tolerance, strict=True)


def test_any_other_is_named():
    with pytest.raises(warpsmith.Error, match="WS-NUMPY-001.*j0"):
        warpsmith.fuse(scipy.special.j0)(np.ones(2))
