"""What NumPy's elementwise functions mean in the language. NumPy itself chooses the types."""

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .powers import small_power
from .table import ops

DType = np.dtype[Any]
Tree = Any
Recipe = Callable[..., Tree]

# A Python number has no type of its own, so `int` or `float` stands for it.
OperandType = DType | type[int] | type[float]

# The formula, the type of its result, and the type that each Python number takes.
Meaning = tuple[Tree, DType, tuple[DType, ...]]


def is_bfloat16(dtype: OperandType) -> bool:
    """It goes by name, since importing ml_dtypes can take over half a second."""
    return isinstance(dtype, np.dtype) and dtype.kind == "V" and dtype.type.__name__ == "bfloat16"


def is_supported(dtype: DType) -> bool:
    return (dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isbuiltin != 2) or is_bfloat16(dtype)


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_bfloat16(dtype)


def type_name(dtype: DType) -> str:
    """As the language spells it."""
    return "bool" if dtype.kind == "b" else "bf16" if is_bfloat16(dtype) else f"{dtype.kind}{8 * dtype.itemsize}"


def cast(x: Tree, source: DType, target: DType) -> Tree:
    """A half is left wide, since a formula's result is rounded to its type."""
    if source == target:
        return x
    if target.kind == "b":
        return ops.to_bool(x)
    if is_float(target) and target.itemsize == 2:
        return x if is_float(source) else ops.f64(x) if source.itemsize > 2 else ops.f32(x)
    # The language saturates. NumPy goes through a signed type that the processor has, and wraps.
    if is_float(source) and target == np.uint64:
        return ops.where(x < 0, ops.u64(ops.i64(x)), ops.u64(x))
    if is_float(source) and target in (np.int8, np.uint8, np.int16, np.uint16, np.uint32):
        x = ops.i64(x) if target == np.uint32 else ops.i32(x)
    return getattr(ops, type_name(target))(x)


def _logical(function: Recipe) -> Recipe:
    return lambda *operands: function(*map(ops.to_bool, operands))


def _cbrt(x: Tree) -> Tree:
    """A third is not exact, so one step of Newton's method follows the power."""
    size = ops.f64(abs(x))
    root = size ** (1 / 3)
    better = root + (size / (root * root) - root) / 3
    return ops.copysign(ops.where((size > 0) & ops.isfinite(size), better, size), ops.f64(x))


def _logaddexp2(a: Tree, b: Tree) -> Tree:
    return ops.where(a == b, a + 1, ops.maximum(a, b) + ops.log1p(ops.exp2(-abs(a - b))) * math.log2(math.e))


def _ignoring_nan(extreme: Recipe) -> Recipe:
    return lambda a, b: ops.where(ops.isnan(a), b, ops.where(ops.isnan(b), a, extreme(a, b)))


def _truncated_remainder(a: Tree, b: Tree) -> Tree:
    return ops.where((a % b != 0) & ((a < 0) != (b < 0)), a % b - b, a % b)


def _numpy_floor_divide(a: Tree, b: Tree) -> Tree:
    """With an infinity NumPy gives what Python does, and the language what the Array API prefers."""
    is_just_below_zero = ops.isinf(b) & ((a < 0) & (b > 0) | (a > 0) & (b < 0))
    return ops.where(ops.isinf(a) & (b != 0), math.nan, ops.where(is_just_below_zero, -1, a // b))


def _bit_count(x: Tree) -> Tree:
    x = ops.u64(abs(ops.i64(x)))
    x = x - (x >> 1 & 0x5555555555555555)
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333)
    return ((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56


def _same(x: Tree) -> Tree:
    return x


# By the ufunc's name. One that is not here has the language's function of its name, if there is one.
RECIPES: dict[str, Recipe] = {
    **{f"arc{name}": getattr(ops, f"a{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{f"logical_{name}": _logical(getattr(ops, f"logical_{name}")) for name in ("not", "and", "or", "xor")},
    **dict.fromkeys(("absolute", "fabs"), abs),
    **dict.fromkeys(("power", "float_power"), operator.pow),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
    "bitwise_count": _bit_count,
    "cbrt": _cbrt,
    "conjugate": _same,
    "fmax": _ignoring_nan(ops.maximum),
    "fmin": _ignoring_nan(ops.minimum),
    "fmod": lambda a, b: ops.copysign(abs(a) % abs(b), a),
    "heaviside": lambda x, at_zero: ops.where(x == 0, at_zero, ops.maximum(ops.sign(x), 0)),
    "invert": operator.invert,
    "left_shift": operator.lshift,
    "logaddexp2": _logaddexp2,
    "right_shift": operator.rshift,
    "rint": ops.round,
}


def _times_logarithm(logarithm: Recipe) -> Recipe:
    return lambda x, y: ops.where((x == 0) & ~ops.isnan(y), 0, x * logarithm(y))


def _logit(p: Tree) -> Tree:
    """Near a half, the quotient's logarithm would lose its digits."""
    return ops.where(abs(p - 0.5) < 0.2, 2 * ops.atanh(2 * p - 1), ops.log(p / (1 - p)))


# The ufuncs of `scipy.special` that NumPy programs most often borrow.
SPECIAL_RECIPES: dict[str, Recipe] = {
    **{name: getattr(ops, name) for name in ("erf", "erfc", "exp2", "expm1", "log1p")},
    "cbrt": _cbrt,
    "expit": ops.sigmoid,
    "gammaln": lambda x: ops.where(ops.isinf(x), x, ops.lgamma(x)),
    "log_expit": ops.log_sigmoid,
    "logit": _logit,
    "ndtr": lambda x: 0.5 * ops.erfc(x * -math.sqrt(0.5)),
    "xlog1py": _times_logarithm(ops.log1p),
    "xlogy": _times_logarithm(ops.log),
}

_FOR_INTEGERS: dict[str, Recipe] = {
    "fmod": _truncated_remainder,
    "reciprocal": lambda x: ops.where(abs(x) == 1, x, 0),
}

_ON_BOOLS = {"bitwise_and", "bitwise_or", "bitwise_xor", "invert", "equal", "not_equal"}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}


def is_comparison(ufunc: np.ufunc) -> bool:
    return ufunc in _COMPARISONS


def unchecked_power() -> None:
    """It stands for `numpy.power` of integers, once the exponents are known not to be negative."""


def _recipe(ufunc: np.ufunc, dtype: DType, follows_numpy: bool) -> Recipe | None:
    name = ufunc.__name__
    if getattr(sys.modules.get("scipy.special"), name, None) is ufunc:
        return SPECIAL_RECIPES.get(name)
    if getattr(np, name, None) is not ufunc or ufunc.signature or (name == "nextafter" and dtype.itemsize == 2):
        return None
    if name == "floor_divide" and follows_numpy and is_float(dtype):
        return _numpy_floor_divide
    if name == "bitwise_count" and dtype == np.uint64:
        return lambda x: _bit_count(x >> 1) + (x & 1)
    return (None if is_float(dtype) else _FOR_INTEGERS.get(name)) or RECIPES.get(name) or getattr(ops, name, None)


def _compare_mixed(ufunc: np.ufunc, recipe: Recipe, loop: tuple[DType, ...], a: Tree, b: Tree) -> Tree:
    """No type holds both an int64 and a uint64."""
    signed, if_negative = (a, ufunc(-1, 0)) if loop[0].kind == "i" else (b, ufunc(0, -1))
    return ops.where(signed < 0, bool(if_negative), recipe(ops.u64(a), ops.u64(b)))


def _power(x: Tree, exponent: float, dtype: DType, follows_numpy: bool) -> Tree | None:
    if not is_float(dtype):
        return x ** int(exponent) if exponent >= 0 else None
    if exponent in (0, 2, 3, 4, -1, 0.5, -0.5):  # The language has short forms of these.
        return ops.sqrt(x) if exponent == 0.5 and follows_numpy else x**exponent
    return x if exponent == 1 else small_power(ops.f32(x) if dtype.itemsize == 2 else x, exponent)


def _operands(types: tuple[OperandType, ...], loop: tuple[DType, ...]) -> list[Tree]:
    return [
        cast(_core.placeholder(place), given if isinstance(given, np.dtype) else wanted, wanted)
        for place, (given, wanted) in enumerate(zip(types, loop, strict=False))
    ]


def _resolve_ufunc(
    function: Any, types: tuple[OperandType, ...], exponent: float | None, follows_numpy: bool
) -> Meaning | None:
    ufunc = np.power if function is unchecked_power else function
    if ufunc.nout != 1 or ufunc.nin != len(types):
        return None
    loop = ufunc.resolve_dtypes((*types, None))
    recipe = _recipe(ufunc, loop[0], follows_numpy)
    if recipe is None or not all(map(is_supported, loop)):
        return None
    operands = _operands(types, loop)
    if exponent is not None:
        tree = _power(operands[0], exponent, loop[0], follows_numpy)
    elif function is np.power and loop[1].kind == "i" and np.dtype(types[1]).kind == "i":
        tree = None
    elif is_comparison(ufunc) and loop[0] != loop[1]:
        tree = _compare_mixed(ufunc, recipe, loop, *operands)
    elif loop[0].kind == "b" and ufunc.__name__ not in _ON_BOOLS and not ufunc.__name__.startswith("logical"):
        # The language has no arithmetic on bools, and NumPy's is that on 0 and 1.
        tree = ops.to_bool(recipe(*map(ops.u8, operands)))
    else:
        tree = recipe(*operands)
    return None if tree is None else (tree, loop[-1], loop)


def resolve(
    function: Any, types: tuple[OperandType, ...], exponent: float | None, follows_numpy: bool
) -> Meaning | None:
    """`function` is a ufunc, `numpy.where`, or a dtype for a cast. `exponent` is one to compile in."""
    if isinstance(function, np.dtype):
        return _operands(types, (function,))[0], function, (function,)
    if not follows_numpy and (bfloat16 := next(filter(is_bfloat16, types), None)) is not None:
        # In NumPy a Python float widens a bfloat16, but in the standard it takes any float array's type.
        types = tuple(bfloat16 if each is float else each for each in types)
    if function is np.where:
        dtype = np.result_type(*(each if isinstance(each, np.dtype) else each() for each in types[1:]))
        loop = (np.dtype(bool), dtype, dtype)
        return ops.where(*_operands(types, loop)), dtype, loop
    return _resolve_ufunc(function, types, exponent, follows_numpy)
