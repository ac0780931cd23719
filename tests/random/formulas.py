"""The functions whose bits docs/reference/operations.md gives by a formula, written in the language itself.

A weight of 1 and a bias of -0 change no value, so they stand for one that is left out.
"""

import ast

_TEXTS = {
    "clip(x, low, high)": "minimum(maximum(x, low), high)",
    "relu(x)": "maximum(x, 0)",
    "leaky_relu(x, negative_slope=0.01)": "where(x > 0, x, x * negative_slope)",
    "elu(x, alpha=1)": "where(x > 0, x, expm1(x) * alpha)",
    "gelu(x)": "0.5 * x * (1 + erf(sqrt(0.5) * x))",
    "gelu_tanh(x)": "0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * (x * x * x))))",
    "silu(x)": "x / (1 + exp(-x))",
    "softplus(x)": "maximum(x, 0) + log1p(exp(-abs(x)))",
    "log_sigmoid(x)": "-softplus(-x)",
    "mish(x)": "x * tanh(softplus(x))",
    "hardsigmoid(x)": "clip(x + 3, 0, 6) / 6",
    "hardswish(x)": "x * clip(x + 3, 0, 6) / 6",
    "softmax(x, axis=-1)": "e = exp(x - max(x, axis=axis)); e / sum(e, axis=axis)",
    "log_softmax(x, axis=-1)": "d = x - max(x, axis=axis); d - log(sum(exp(d), axis=axis))",
    "logsumexp(x, axis=-1)": "m = max(x, axis=axis); m = where(isinf(m), 0, m); log(sum(exp(x - m), axis=axis)) + m",
    "rms_norm(x, weight=1, axis=-1, eps=1e-5)": "x * rsqrt(mean(square(x), axis=axis) + eps) * weight",
    "layer_norm(x, weight=1, bias=-0.0, axis=-1, eps=1e-5)": (
        "rms_norm(x - mean(x, axis=axis), axis=axis, eps=eps) * weight + bias"
    ),
    "normalize(x, axis=-1, eps=1e-12)": "x / maximum(sqrt(sum(square(x), axis=axis)), eps)",
    # These two are written for three axes, and `batch_norm` for the batch's own statistics.
    "group_norm(x, groups, weight=1, bias=-0.0, eps=1e-5)": (
        "y = layer_norm(reshape(x, length(x, 0), groups, -1), eps=eps)\n"
        "transpose(transpose(reshape(y, length(x, -3), length(x, 1), length(x, 2)), 1, 2) * weight + bias, 1, 2)"
    ),
    "batch_norm(x, weight=1, bias=-0.0, eps=1e-5)": (
        "transpose(transpose(layer_norm(x, axis=(0, 2), eps=eps), 1, 2) * weight + bias, 1, 2)"
    ),
}

# By name, the parameters as a call, and then the assignments that lead to a last expression.
FORMULAS = {
    call.partition("(")[0]: (ast.parse(call, mode="eval").body, ast.parse(text).body) for call, text in _TEXTS.items()
}
