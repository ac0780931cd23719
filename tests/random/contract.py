"""The arithmetic of docs/reference/numerics.md in NumPy, to the bit. It takes nothing from the library's source."""

import ctypes
import ctypes.util
import math

import ml_dtypes
import numpy as np
from algorithms import butterfly

import warpsmith

F32, F64, I32, I64, BF16, F16, BOOL = map(np.dtype, ["f4", "f8", "i4", "i8", ml_dtypes.bfloat16, "f2", "?"])
INTEGERS = {f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
U32, U64 = INTEGERS["u32"], INTEGERS["u64"]
TYPES = {"f32": F32, "f64": F64, "bf16": BF16, "f16": F16, "bool": BOOL} | INTEGERS
NAMES = {dtype: name for name, dtype in TYPES.items()}
STORED_NANS = {F32: 0x7FFF_FFFF, F64: 0x7FF8 << 48, BF16: 0x7FFF, F16: 0x7FFF}

_c_fma = ctypes.CDLL(ctypes.util.find_library("m")).fma
_c_fma.restype, _c_fma.argtypes = ctypes.c_double, [ctypes.c_double] * 3


def is_float(dtype):
    return dtype in STORED_NANS


def is_integer(dtype):
    return dtype.kind in "iu"


def widens(narrow, wide):
    """Whether one arithmetic type becomes the other without a cast."""
    return (is_float(narrow), is_integer(narrow)) == (is_float(wide), is_integer(wide)) and np.can_cast(narrow, wide)


def total_type(dtype):
    """That of a sum or a product."""
    return dtype if is_float(dtype) else U64 if dtype.kind == "u" else I64


def arithmetic_type(dtype):
    return F32 if dtype in (BF16, F16) else dtype


def bits(x):
    return x.view(f"u{x.itemsize}")


def canonical(x):
    """A computed value as it is stored: NaNs have one form, and a true bool is 1."""
    x = np.asarray(x)
    if x.dtype == BOOL:
        return np.asarray(bits(x) != 0)
    if is_float(x.dtype):
        return np.where(np.isnan(x), STORED_NANS[x.dtype], bits(x)).view(x.dtype)
    return x


def _to_odd(nearest, excess):
    """Turns a rounding to nearest into one to odd, which a second, coarser rounding cannot spoil.

    `excess` has the sign of the true value less `nearest`.
    """
    moves = (np.abs(excess) > 0) & np.isfinite(nearest) & (bits(nearest) & 1 == 0)
    return np.where(moves, np.nextafter(nearest, np.copysign(np.inf, excess).astype(nearest.dtype)), nearest)


def convert(x, dtype):
    if x.dtype == dtype:
        return x
    if x.dtype in (BF16, F16, BOOL):
        return canonical(convert(canonical(x).astype(F32), dtype))
    if dtype == BF16:  # ml_dtypes goes through f32, which would round twice.
        nearest = x.astype(F32)
        return canonical(_to_odd(nearest, x.astype(np.longdouble) - nearest).astype(BF16))
    if is_float(x.dtype) and is_integer(dtype):
        limits = np.iinfo(dtype)
        is_high, is_low = x >= float(limits.max + 1), x <= limits.min
        inside = np.where(is_high | is_low | np.isnan(x), 0, x).astype(dtype)
        return np.where(is_high, limits.max, np.where(is_low, limits.min, inside))
    return canonical(x.astype(dtype))


def fma(a, b, c):
    if a.dtype == F64:
        return np.vectorize(_c_fma, otypes=[F64])(a, b, c)
    product, addend = a.astype(F64) * b, c.astype(F64)  # An f64 holds the product exactly.
    total = np.asarray(product + addend)
    part = total - product
    return _to_odd(total, (product - (total - part)) + (addend - part)).astype(F32)  # Knuth's two-sum.


def maximum(a, b):
    return np.where((a == b) & np.signbit(a), b, np.where(a == b, a, np.maximum(a, b)))


def minimum(a, b):
    return np.where((a == b) & np.signbit(b), b, np.where(a == b, a, np.minimum(a, b)))


def power(x, n):
    """Of integers."""
    result = np.power(x, np.where(n < 0, n & 1, n))
    return np.where((n < 0) & (np.abs(x) != 1), 0, result)


def gate(x, other):
    return np.where(x <= 0, 0, other)


def round_bf16(x):
    return convert(convert(np.asarray(x), BF16), x.dtype)


def relu2(x):
    return round_bf16(np.square(round_bf16(gate(x, x))))


def relu2_backward(x, dy):
    return gate(x, round_bf16(dy * round_bf16(2 * round_bf16(gate(x, x)))))


# For each elementary function, its true values and how many ULP the library may be from them.
FUNCTIONS = (
    {name: (getattr(np, name), 2) for name in ["exp", "exp2", "log", "tanh"]}
    | {name: (getattr(np, name), 4) for name in ["expm1", "log1p", "sin", "cos"]}
    | {"erf": (np.vectorize(math.erf, otypes=[F64]), 4)}
)


def function(name, x):
    """One of `FUNCTIONS`.

    The contract bounds their errors, and says that their bits depend on the operand alone. So the library is asked for
    the function by itself, and once NumPy has confirmed the bound, every program must give those same bits.
    """
    given = warpsmith.Program(f"y = {name}(x)").run({"x": x}, device="cpu", threads=1)["y"]
    exact, bound = FUNCTIONS[name]
    true = exact(x.astype(F64 if x.dtype == F32 else np.longdouble))
    nearest = canonical(true.astype(x.dtype))
    is_right = (bits(given) == bits(nearest)) | (np.abs(given - true) <= bound * np.spacing(np.abs(nearest)))
    assert is_right.all(), f"{name}({x[~is_right]!r}) is given as {given[~is_right]!r}"
    return given


def row_sum(x):
    return butterfly(x.astype(total_type(x.dtype)), np.add)


def row_product(x):
    return butterfly(x.astype(total_type(x.dtype)), np.multiply)


def row_max(x):
    largest = x.max(-1, keepdims=True)
    if not is_float(x.dtype):
        return largest
    has_plus_zero = ((x == 0) & ~np.signbit(x)).any(-1, keepdims=True)
    return np.where((largest == 0) & has_plus_zero, 0, largest)


def row_min(x):
    return -row_max(-x) if is_float(x.dtype) else x.min(-1, keepdims=True)


def running_max(x, axis):
    greatest = np.maximum.accumulate(x, axis)
    if not is_float(x.dtype):
        return greatest
    has_plus_zero = np.logical_or.accumulate((x == 0) & ~np.signbit(x), axis)
    return np.where((greatest == 0) & has_plus_zero, 0, greatest)


def running_min(x, axis):
    return -running_max(-x, axis) if is_float(x.dtype) else np.minimum.accumulate(x, axis)


def matmul(a, b, counts=None):
    """`counts` says which elements of `a` take part, if not all do."""
    if not is_float(a.dtype):
        return np.asarray(np.matmul(a, b))
    shape = np.matmul(a, b).shape
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    total = zeros = np.zeros_like(np.matmul(a, b))
    for first in range(0, a.shape[-1], 256):
        chain = zeros
        for k in range(first, min(first + 256, a.shape[-1])):
            longer = fma(a[..., :, k, None], b[..., None, k, :], chain)
            chain = longer if counts is None else np.where(counts[..., :, k, None], longer, chain)
        total = total + chain
    return total.reshape(shape)


def conv2d(x, w, stride, padding):
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, w.shape[1:], (1, 2, 3))[:, :, ::stride, ::stride]
    total = np.zeros((len(x), len(w), *patches.shape[2:4]), F32)
    for tap in np.ndindex(w.shape[1:]):
        total = total + patches[(..., *tap)] * w[(..., *tap)][:, None, None]
    return total
