"""Every ufunc and operator, on every type, against NumPy."""

import itertools
import operator

import numpy as np
import pytest
from like_numpy import TYPES, assert_same, check, sample

import warpsmith

UFUNCS = sorted(
    {each for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature} - {np.isnat},
    key=lambda each: each.__name__,
)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 27.0, np.inf, -np.inf, np.nan]


def name(function):
    return function.__name__


def edge_values(dtype):
    if dtype.kind == "f":
        return np.array(SPECIAL, dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    limits = np.iinfo(dtype)
    return np.array([0, 1, 2, 7, 64, limits.max, *([-1, -7, limits.min] if limits.min else [])], dtype)


@pytest.mark.parametrize("ufunc", UFUNCS, ids=name)
def test_a_ufunc_has_numpys_values_at_the_edges_of_each_type(ufunc):
    for dtype in TYPES:
        values = edge_values(dtype)
        if ufunc is np.reciprocal and dtype.kind != "f":
            values = values[1:]  # C leaves the integer for 1 / 0 undefined.
        operands = [values] if ufunc.nin == 1 else [values[:, None], values]
        if ufunc is np.power and dtype.kind == "i":
            operands[1] = values[values >= 0]
        try:
            with np.errstate(all="ignore"):
                expected = ufunc(*operands)
        except TypeError:
            check(ufunc, *operands)
            continue
        ours = warpsmith.fuse(ufunc)(*operands)
        for mine, theirs in zip(ours, expected, strict=True) if ufunc.nout > 1 else [(ours, expected)]:
            assert mine.dtype == theirs.dtype
            if theirs.dtype.kind == "f":
                np.testing.assert_allclose(mine, theirs, rtol=5 * np.finfo(theirs.dtype).eps, err_msg=str(dtype))
            else:
                np.testing.assert_array_equal(mine, theirs, err_msg=str(dtype))


BINARY = [operator.add, operator.truediv, operator.floordiv, operator.and_, operator.lt, operator.eq, operator.iadd]


@pytest.mark.parametrize("function", BINARY, ids=name)
def test_mixed_types_promote_as_in_numpy(function):
    rng = np.random.default_rng(1)
    for first, second in itertools.product(TYPES, TYPES):
        check(function, sample(rng, 6, first), sample(rng, 6, second))


@pytest.mark.parametrize("function", [*BINARY, operator.pow, np.logical_and], ids=name)
def test_pythons_numbers_are_weak_and_numpys_are_not(function):
    rng = np.random.default_rng(2)
    numbers = [True, 3, -1, 300, 2**63, 2**70, 0.1, 2.0, np.float32(0.1), np.int16(300), np.uint64(2), np.float16(3)]
    for dtype, number in itertools.product(TYPES, numbers):
        if int(number) >= 2**63 and (dtype.kind == "b" or function is np.logical_and):
            continue  # NumPy refuses these for want of a C long, and we do not.
        x = sample(rng, 6, dtype)
        ulps = 2 if function is operator.pow else 0
        # NumPy 2.2 takes a short cut for some exponents of `**`, with other types than `power` has.
        check(np.power if function is operator.pow else function, x, number, ulps=ulps)
        check(lambda x, number=number: function(number, x), x, ulps=ulps)


def test_casts_have_numpys_values():
    rng = np.random.default_rng(3)
    for source, target in itertools.product(TYPES, TYPES):
        x = sample(rng, 20, source) * np.asarray(11).astype(source)
        check(lambda x, target=target: x.astype(target), abs(x) if target.kind == "u" and source.kind == "f" else x)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.add(a, b, out=a),
        lambda a, b: np.add(b, b, out=a),
        lambda a, b: np.add(a, a, out=b),
        lambda a, b: np.multiply(a, b, dtype=np.float32),
        lambda a, b: np.divide(a, b, out=a, where=b != 0),
        lambda a, b: np.add(a, b, out=a.astype(np.int32)),
        lambda a, b: np.add(a, b, out=a.astype(np.int32), casting="unsafe"),
        lambda a, b: np.add(a, b, order="F"),
        lambda a, b: a.T * 2 + b[:, None],
        lambda a, b: a + [1, 2, 3, 4],
        lambda a, b: a + b[:3],
        lambda a, b: a[0, 0] * b[1],
        lambda a, b: divmod(a, 2),
        lambda a, b: a.astype(int) ** b.astype(int),
    ],
)
def test_keywords_layouts_and_errors_are_numpys(function):
    check(function, sample(np.random.default_rng(4), (3, 4), "d"), np.array([2, 0, -1, 4.0]))


def test_the_faults_of_other_back_ends_are_absent():
    fuse, u8 = warpsmith.fuse, np.uint8
    assert fuse(lambda a, b: (a + b).astype(np.int32))(u8([250, 3]), u8([10, 9])).tolist() == [4, 12]
    assert fuse(lambda a: (a**3).astype(float))(u8([7])).tolist() == [87]
    results = fuse(lambda a, b: (a // b, a % b, np.fmod(a, b)))(np.array([7, -7, 7, -7]), np.array([2, 2, -2, -2]))
    assert [each.tolist() for each in results] == [[3, -4, -4, 3], [1, 1, -1, -1], [1, -1, 1, -1]]
    assert_same(fuse(lambda a: (a << 64, a >> 64))(np.array([5, -5])), (np.array([0, 0]), np.array([0, -1])))
    assert fuse(lambda a: (a + 1) - a)(np.float16([2048])).tolist() == [0]
