from collections.abc import Sequence
from typing import Literal, TypeAlias

from ._core import Assignment as Assignment
from ._core import Expr as Expr

Operand: TypeAlias = Expr | float
Storage: TypeAlias = Literal["f32", "f64", "bf16", "f16", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "bool"]
_Several: TypeAlias = Operand | Sequence[Operand]

def name(text: str) -> Expr:
    """Reads an input, or what was last assigned to this name."""

def assign(target: str | Expr, value: Operand, storage: Storage | None = None) -> Assignment:
    """`target: storage = value`. The target is a name, or a slice of one."""

def let(target: str, value: Operand, storage: Storage | None = None) -> Assignment:
    """An assignment that is not an output."""

# scripts/list_functions.py writes the rest.
# fmt: off
# ruff: noqa: E501
def negative(x: Operand) -> Expr: ...
def abs(x: Operand) -> Expr: ...
def square(x: Operand) -> Expr: ...
def round_bf16(x: Operand) -> Expr:
    """Rounds to the nearest bf16, and keeps the type."""

def floor(x: Operand) -> Expr:
    """The greatest whole number that is not above x. The type stays."""

def recip(x: Operand) -> Expr:
    """1 / x."""

def reciprocal(x: Operand) -> Expr:
    """1 / x."""

def rsqrt(x: Operand) -> Expr:
    """1 / sqrt(x), rounded twice."""

def sqrt(x: Operand) -> Expr: ...
def tanh(x: Operand) -> Expr: ...
def exp2(x: Operand) -> Expr:
    """2 to the power x."""

def exp(x: Operand) -> Expr:
    """e to the power x."""

def log(x: Operand) -> Expr:
    """The natural logarithm."""

def positive(x: Operand) -> Expr:
    """x itself."""

def sign(x: Operand) -> Expr:
    """-1, +0 or 1, and NaN for a NaN."""

def signbit(x: Operand) -> Expr:
    """Whether x is negative or -0. A computed NaN counts as positive."""

def isnan(x: Operand) -> Expr: ...
def isinf(x: Operand) -> Expr: ...
def isfinite(x: Operand) -> Expr: ...
def ceil(x: Operand) -> Expr:
    """The least whole number that is not below x. The type stays."""

def round(x: Operand) -> Expr:
    """The nearest whole number, with ties to even. The type stays."""

def trunc(x: Operand) -> Expr:
    """x without its fraction. The type stays."""

def expm1(x: Operand) -> Expr:
    """e^x - 1, which stays accurate near 0."""

def log1p(x: Operand) -> Expr:
    """log(1 + x), which stays accurate near 0."""

def log2(x: Operand) -> Expr: ...
def log10(x: Operand) -> Expr: ...
def sin(x: Operand) -> Expr:
    """Angles are in radians, and may be of any size."""

def cos(x: Operand) -> Expr: ...
def tan(x: Operand) -> Expr: ...
def asin(x: Operand) -> Expr: ...
def acos(x: Operand) -> Expr: ...
def atan(x: Operand) -> Expr: ...
def sinh(x: Operand) -> Expr: ...
def cosh(x: Operand) -> Expr: ...
def asinh(x: Operand) -> Expr: ...
def acosh(x: Operand) -> Expr: ...
def atanh(x: Operand) -> Expr: ...
def sigmoid(x: Operand) -> Expr:
    """1 / (1 + e^-x)."""

def erf(x: Operand) -> Expr:
    """The error function."""

def erfc(x: Operand) -> Expr:
    """1 - erf(x), which stays accurate for a large x."""

def lgamma(x: Operand) -> Expr:
    """The logarithm of the magnitude of the gamma function."""

def logical_not(x: Operand) -> Expr: ...
def f32(x: Operand) -> Expr: ...
def f64(x: Operand) -> Expr: ...
def i32(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def i64(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def i8(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def i16(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def u8(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def u16(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def u32(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def u64(x: Operand) -> Expr:
    """Wraps an integer. Truncates and saturates a float."""

def bool(x: Operand) -> Expr:
    """False for a zero, and otherwise true."""

def to_bool(x: Operand) -> Expr:
    """False for a zero, and otherwise true."""

def bitwise_invert(x: Operand) -> Expr:
    """Flips every bit of an integer, or negates a bool."""

def add(a: Operand, b: Operand) -> Expr: ...
def subtract(a: Operand, b: Operand) -> Expr: ...
def multiply(a: Operand, b: Operand) -> Expr: ...
def minimum(a: Operand, b: Operand) -> Expr:
    """Propagates NaN. -0 is below +0."""

def maximum(a: Operand, b: Operand) -> Expr:
    """Propagates NaN. -0 is below +0."""

def divide(a: Operand, b: Operand) -> Expr: ...
def gate(x: Operand, other: Operand) -> Expr:
    """+0 where x <= 0, else `other`."""

def copysign(a: Operand, b: Operand) -> Expr:
    """The magnitude of `a` with the sign of `b`. A computed NaN counts as positive."""

def nextafter(a: Operand, b: Operand) -> Expr:
    """The next f32 or f64 after `a` in the direction of `b`."""

def remainder(a: Operand, b: Operand) -> Expr:
    """As in Python, so the result has the sign of `b`. An integer `b` of 0 gives 0."""

def floor_divide(a: Operand, b: Operand) -> Expr:
    """As in Python. An integer `b` of 0 gives 0. Floats give `a / b` if `b` is 0 or either is infinite."""

def pow(x: Operand, y: Operand) -> Expr:
    """x to the power y. `pow(x, 2)` is `x * x`."""

def atan2(y: Operand, x: Operand) -> Expr:
    """The angle of the point (x, y), from -pi to pi."""

def hypot(a: Operand, b: Operand) -> Expr:
    """The square root of a * a + b * b, which overflows only if the result does. An infinity wins over a NaN."""

def logaddexp(a: Operand, b: Operand) -> Expr:
    """log(e^a + e^b), which overflows only if the result does."""

def bitwise_and(a: Operand, b: Operand) -> Expr:
    """Also takes bools."""

def bitwise_or(a: Operand, b: Operand) -> Expr:
    """Also takes bools."""

def bitwise_xor(a: Operand, b: Operand) -> Expr:
    """Also takes bools."""

def bitwise_left_shift(x: Operand, count: Operand) -> Expr:
    """A count that is negative, or the width or more, gives 0."""

def bitwise_right_shift(x: Operand, count: Operand) -> Expr:
    """A count that is negative, or the width or more, gives 0, or -1 for a negative x."""

def less(a: Operand, b: Operand) -> Expr: ...
def less_equal(a: Operand, b: Operand) -> Expr: ...
def greater(a: Operand, b: Operand) -> Expr: ...
def greater_equal(a: Operand, b: Operand) -> Expr: ...
def equal(a: Operand, b: Operand) -> Expr: ...
def not_equal(a: Operand, b: Operand) -> Expr: ...
def logical_and(a: Operand, b: Operand) -> Expr: ...
def logical_or(a: Operand, b: Operand) -> Expr: ...
def logical_xor(a: Operand, b: Operand) -> Expr: ...
def clip(x: Operand, low: Operand, high: Operand) -> Expr:
    """minimum(maximum(x, low), high)."""

def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """a * b + c, rounded once."""

def where(condition: Operand, a: Operand, b: Operand) -> Expr:
    """`a` where the condition is true, and otherwise `b`."""

def relu2(x: Operand) -> Expr:
    """`round_bf16(square(round_bf16(gate(x, x))))`."""

def relu2_backward(x: Operand, dy: Operand) -> Expr:
    """`gate(x, round_bf16(dy * round_bf16(2 * round_bf16(gate(x, x)))))`."""

def sum(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The sum, or 0 for an empty row. Integers and bools use 64 bits."""

def prod(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The product, or 1 for an empty row. Integers and bools use 64 bits."""

def max(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The greatest value, or NaN if there is one."""

def min(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The least value, or NaN if there is one."""

def argmax(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The row-major index, within the reduced axes, of the first NaN or else the first greatest value."""

def argmin(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The row-major index, within the reduced axes, of the first NaN or else the first least value."""

def mean(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """`sum(x) / n`, where `n` counts the reduced elements."""

def var(x: Operand, *, axis: _Several | None = -1, correction: Operand | None = 0) -> Expr:
    """`sum(square(x - mean(x))) / maximum(n - correction, 0)`."""

def std(x: Operand, *, axis: _Several | None = -1, correction: Operand | None = 0) -> Expr:
    """The square root of `var`."""

def any(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """Whether any value is nonzero."""

def all(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """Whether every value is nonzero."""

def count_nonzero(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """The number of nonzero values, as an `i64`."""

def cumulative_sum(x: Operand, *, axis: Operand | None = -1, include_initial: Operand | None = False) -> Expr:
    """The sum of each prefix. `include_initial` prepends a 0."""

def cumulative_prod(x: Operand, *, axis: Operand | None = -1, include_initial: Operand | None = False) -> Expr:
    """The product of each prefix. `include_initial` prepends a 1."""

def cumulative_max(x: Operand, *, axis: Operand | None = -1) -> Expr:
    """The greatest value of each prefix."""

def cumulative_min(x: Operand, *, axis: Operand | None = -1) -> Expr:
    """The least value of each prefix."""

def sort(x: Operand, *, axis: Operand | None = -1, descending: Operand | None = False) -> Expr:
    """A stable sort. NaN is greatest, and -0 ties with +0."""

def argsort(x: Operand, *, axis: Operand | None = -1, descending: Operand | None = False) -> Expr:
    """The `i64` indices that sort `x`."""

def top_k(x: Operand, k: Operand, *, axis: Operand | None = -1, largest: Operand | None = True) -> Expr:
    """The `k` largest or smallest values, in order. Ties keep their original order."""

def top_k_indices(x: Operand, k: Operand, *, axis: Operand | None = -1, largest: Operand | None = True) -> Expr:
    """The `i64` indices of the values that `top_k` gives."""

def searchsorted(x: Operand, values: Operand, *, right: Operand | None = False) -> Expr:
    """Where each value would be inserted into the ascending `x`: before equal elements, or after them with `right`."""

def reshape(x: Operand, *shape: _Several | Sequence[_Several]) -> Expr:
    """The same elements in a new shape. One length may be -1."""

def transpose(x: Operand, i: Operand, j: Operand) -> Expr:
    """Swaps two axes."""

def permute_dims(x: Operand, *axes: _Several | Sequence[_Several]) -> Expr:
    """Axis i of the result is `axes[i]` of `x`."""

def broadcast_to(x: Operand, *shape: _Several | Sequence[_Several]) -> Expr:
    """Repeats `x` to this shape."""

def squeeze(x: Operand, axis: _Several) -> Expr:
    """Drops one axis of length 1, or a tuple of them."""

def expand_dims(x: Operand, axis: _Several) -> Expr:
    """Inserts an axis of length 1 at each given position."""

def flip(x: Operand, *, axis: _Several | None = None) -> Expr:
    """Reverses one axis, a tuple of them, or all."""

def roll(x: Operand, shift: _Several, *, axis: _Several | None = None) -> Expr:
    """Shifts elements cyclically. `shift` and `axis` may be tuples. With no axis, it rolls the flattened `x`."""

def concat(*arrays: _Several | Sequence[_Several], axis: Operand | None = 0) -> Expr:
    """Joins along an existing axis. With `axis=None`, it flattens the tensors first."""

def stack(*arrays: _Several | Sequence[_Several], axis: Operand | None = 0) -> Expr:
    """Joins along a new axis."""

def pad(x: Operand, *widths: _Several | Sequence[_Several], value: Operand | None = 0) -> Expr:
    """Pads with the scalar `value`, rounded to the type that `x` is stored in. `widths` has a `(before, after)` pair
    for each axis, or one pair or number for all axes."""

def iota(count: Operand) -> Expr:
    """The `i64` values from 0 to `count` - 1."""

def length(x: Operand, axis: Operand) -> Expr:
    """The length of an axis, as a number."""

def bit_cast(x: Operand, dtype: Storage) -> Expr:
    """Reinterprets the bits as another type of the same size, as in `bit_cast(x, u32)`."""

def gather(table: Operand, ids: Operand) -> Expr:
    """Looks up rows of a matrix. The result has the shape of `ids`, followed by the table's width."""

def take(x: Operand, ids: Operand, *, axis: Operand | None = 0) -> Expr:
    """Indexes one axis, which the axes of `ids` replace. With `axis=None`, it indexes the flattened `x`."""

def take_along_axis(x: Operand, ids: Operand, *, axis: Operand | None = -1) -> Expr:
    """Picks each element along one axis by its own index, as in NumPy. `ids` has as many axes as `x`."""

def scatter(x: Operand, ids: Operand, values: Operand, *, axis: Operand | None = 0) -> Expr:
    """A copy of `x` with `values` written at `ids` along one axis. The last duplicate index wins. The values are
    rounded to the type that `x` is stored in."""

def scatter_add(x: Operand, ids: Operand, values: Operand, *, axis: Operand | None = 0) -> Expr:
    """Like `scatter`, but adds each value to the element at its index."""

def scatter_max(x: Operand, ids: Operand, values: Operand, *, axis: Operand | None = 0) -> Expr:
    """Like `scatter_add`, with `maximum` in place of addition."""

def scatter_min(x: Operand, ids: Operand, values: Operand, *, axis: Operand | None = 0) -> Expr:
    """Like `scatter_add`, with `minimum` in place of addition."""

def flatnonzero(x: Operand, count: Operand) -> Expr:
    """The row-major `i64` indices of the first `count` nonzero elements, padded with zeros."""

def compress(x: Operand, mask: Operand, count: Operand, *, axis: Operand | None = 0) -> Expr:
    """The first `count` slices along an axis where the `bool` mask is true, padded with zeros. With `axis=None`, the
    mask broadcasts to `x` and both are flattened."""

def count_unique(x: Operand) -> Expr:
    """The number of distinct values, as an `i64` with no axes. -0 equals +0, and every NaN is distinct."""

def unique_values(x: Operand, count: Operand) -> Expr:
    """The `count` smallest distinct values in ascending order, padded with zeros."""

def matmul(a: Operand, b: Operand) -> Expr:
    """As in NumPy: batch axes broadcast, and a vector is one row or column."""

def linear(x: Operand, weight: Operand) -> Expr:
    """`x` times the transpose of `weight`, which is [out, in]."""

def vecdot(a: Operand, b: Operand, *, axis: Operand | None = -1) -> Expr:
    """Dot products along one axis, which is dropped. The other axes broadcast."""

def tensordot(a: Operand, b: Operand, *, axes: _Several | None = 2) -> Expr:
    """Contracts the last `axes` axes of `a` with the first of `b`, as in NumPy. `axes` may instead be a pair of tuples
    of axes."""

def conv(x: Operand, weight: Operand, *, stride: _Several | None = 1, padding: _Several | None = 0, dilation: _Several | None = 1, groups: Operand | None = 1) -> Expr:
    """PyTorch's convolution, with no bias. `x` is [batch, in, lengths...] and the weight is [out, in / groups,
    kernel...]."""

def conv_transpose(x: Operand, weight: Operand, *, stride: _Several | None = 1, padding: _Several | None = 0, output_padding: _Several | None = 0, dilation: _Several | None = 1, groups: Operand | None = 1) -> Expr:
    """PyTorch's transposed convolution. The weight is [in, out / groups, kernel...]."""

def conv_backward_input(dy: Operand, weight: Operand, size: _Several, *, stride: _Several | None = 1, padding: _Several | None = 0, dilation: _Several | None = 1, groups: Operand | None = 1) -> Expr:
    """The gradient of `conv` with respect to `x`, whose spatial lengths are `size`."""

def conv_backward_weight(x: Operand, dy: Operand, kernel: _Several, *, stride: _Several | None = 1, padding: _Several | None = 0, dilation: _Several | None = 1, groups: Operand | None = 1) -> Expr:
    """The gradient of `conv` with respect to the weight, whose spatial lengths are `kernel`."""

def conv2d(x: Operand, weight: Operand, stride: Operand, padding: Operand) -> Expr:
    """An `f32` convolution of NCHW by OIHW. Unlike `conv`, it rounds each product."""

def max_pool(x: Operand, kernel: _Several, *, stride: _Several | None = None, padding: _Several | None = 0, dilation: _Several | None = 1, ceil_mode: Operand | None = False) -> Expr:
    """The maximum of each window. `stride` defaults to `kernel`."""

def max_pool_indices(x: Operand, kernel: _Several, *, stride: _Several | None = None, padding: _Several | None = 0, dilation: _Several | None = 1, ceil_mode: Operand | None = False) -> Expr:
    """The row-major `i64` index of each window's maximum within the pooled axes. The last NaN wins, or else the first
    maximum."""

def max_pool_backward(dy: Operand, indices: Operand, size: _Several) -> Expr:
    """The gradient of `max_pool`, given `max_pool_indices`. `size` has the input's lengths on the pooled axes."""

def avg_pool(x: Operand, kernel: _Several, *, stride: _Several | None = None, padding: _Several | None = 0, ceil_mode: Operand | None = False, count_include_pad: Operand | None = True) -> Expr:
    """The mean of each window. `stride` defaults to `kernel`."""

def avg_pool_backward(dy: Operand, size: _Several, kernel: _Several, *, stride: _Several | None = None, padding: _Several | None = 0, ceil_mode: Operand | None = False, count_include_pad: Operand | None = True) -> Expr:
    """The gradient of `avg_pool`. `size` has the input's lengths on the pooled axes."""

def adaptive_avg_pool(x: Operand, size: _Several) -> Expr:
    """The means of evenly spread windows. `size` has the result's lengths on the pooled axes."""

def adaptive_avg_pool_backward(dy: Operand, size: _Several) -> Expr:
    """The gradient of `adaptive_avg_pool`. `size` has the input's lengths on the pooled axes."""

def attention(q: Operand, k: Operand, v: Operand, *, mask: Operand | None = None, causal: Operand | None = False, scale: Operand | None = None, offset: Operand | None = None) -> Expr:
    """Scaled dot-product attention over the last two axes, with grouped heads. It does not store the scores."""

def attention_backward_q(q: Operand, k: Operand, v: Operand, dy: Operand, *, mask: Operand | None = None, causal: Operand | None = False, scale: Operand | None = None, offset: Operand | None = None) -> Expr:
    """The gradient of `attention` with respect to `q`, given the result's gradient `dy`."""

def attention_backward_k(q: Operand, k: Operand, v: Operand, dy: Operand, *, mask: Operand | None = None, causal: Operand | None = False, scale: Operand | None = None, offset: Operand | None = None) -> Expr:
    """The gradient of `attention` with respect to `k`, given the result's gradient `dy`."""

def attention_backward_v(q: Operand, k: Operand, v: Operand, dy: Operand, *, mask: Operand | None = None, causal: Operand | None = False, scale: Operand | None = None, offset: Operand | None = None) -> Expr:
    """The gradient of `attention` with respect to `v`, given the result's gradient `dy`."""

def relu(x: Operand) -> Expr:
    """`maximum(x, 0)`."""

def leaky_relu(x: Operand, *, negative_slope: Operand | None = 0.01) -> Expr:
    """`where(x > 0, x, x * negative_slope)`."""

def elu(x: Operand, *, alpha: Operand | None = 1) -> Expr:
    """`where(x > 0, x, expm1(x) * alpha)`."""

def gelu(x: Operand) -> Expr:
    """`0.5 * x * (1 + erf(sqrt(0.5) * x))`."""

def gelu_tanh(x: Operand) -> Expr:
    """`0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * (x * x * x))))`."""

def silu(x: Operand) -> Expr:
    """`x / (1 + exp(-x))`."""

def softplus(x: Operand) -> Expr:
    """`maximum(x, 0) + log1p(exp(-abs(x)))`."""

def log_sigmoid(x: Operand) -> Expr:
    """`-softplus(-x)`."""

def mish(x: Operand) -> Expr:
    """`x * tanh(softplus(x))`."""

def hardsigmoid(x: Operand) -> Expr:
    """`clip(x + 3, 0, 6) / 6`."""

def hardswish(x: Operand) -> Expr:
    """`x * clip(x + 3, 0, 6) / 6`."""

def softmax(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """`e / sum(e)`, where `e` is `exp(x - max(x))`."""

def log_softmax(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """`d - log(sum(exp(d)))`, where `d` is `x - max(x)`."""

def logsumexp(x: Operand, *, axis: _Several | None = -1) -> Expr:
    """`log(sum(exp(x - m))) + m`, where `m` is `max(x)`, or 0 if that is infinite. An empty row gives -inf."""

def cross_entropy(logits: Operand, targets: Operand, *, axis: Operand | None = -1) -> Expr:
    """The loss of each row: `-log_softmax(logits)` at the index in `targets`, or 0 where that is -100, as in PyTorch.
    `targets` and the result have the shape of `logits` without the axis."""

def rms_norm(x: Operand, *, weight: Operand | None = None, axis: _Several | None = -1, eps: Operand | None = 1e-5) -> Expr:
    """`x * rsqrt(mean(square(x)) + eps) * weight`. `weight` broadcasts to the shape of `x`."""

def layer_norm(x: Operand, *, weight: Operand | None = None, bias: Operand | None = None, axis: _Several | None = -1, eps: Operand | None = 1e-5) -> Expr:
    """`rms_norm(x - mean(x), eps=eps) * weight + bias`. `weight` and `bias` broadcast to the shape of `x`."""

def group_norm(x: Operand, groups: Operand, *, weight: Operand | None = None, bias: Operand | None = None, eps: Operand | None = 1e-5) -> Expr:
    """`layer_norm` of each group of channels in [batch, channels, ...]. `weight` and `bias` are [channels]."""

def batch_norm(x: Operand, *, mean: Operand | None = None, variance: Operand | None = None, weight: Operand | None = None, bias: Operand | None = None, eps: Operand | None = 1e-5) -> Expr:
    """`(x - mean) * rsqrt(variance + eps) * weight + bias`, where `x` is [batch, channels, ...] and the others are
    [channels]. Without `mean` and `variance`, it is `layer_norm` over every axis but the channels."""

def normalize(x: Operand, *, axis: _Several | None = -1, eps: Operand | None = 1e-12) -> Expr:
    """`x / maximum(sqrt(sum(square(x))), eps)`."""

def random_bits(seed: Operand, *shape: _Several | Sequence[_Several], draw: Operand | None = 0) -> Expr:
    """Random `u32` values, which depend only on `seed`, `draw` and their row-major position."""

def random_uniform(seed: Operand, *shape: _Several | Sequence[_Several], draw: Operand | None = 0, dtype: Storage = "f32") -> Expr:
    """Random values that are uniform in [0, 1)."""

def random_normal(seed: Operand, *shape: _Several | Sequence[_Several], draw: Operand | None = 0, dtype: Storage = "f32") -> Expr:
    """Random values that are normal, with mean 0 and variance 1."""
