"""The layers of neural networks, and random numbers. NumPy has only the last."""

import math

from ..case import Array, Case
from ..draw import Draw, Family

TYPES = {"f32": 8, "bf16": 1, "f64": 1}
MOST_PRODUCTS = 1e9


def activation(draw: Draw) -> Case:
    name = draw.one_of(["relu", "relu", "leaky_relu", "elu", "gelu", "gelu", "silu", "softplus", "mish", "hardswish"])
    return Case(name, {"x": draw.array(draw.shape(), draw.weighted(TYPES), -4, 4)}, f"{name}(x)", None, f"F.{name}(x)")


def softmax(draw: Draw) -> Case:
    name = draw.one_of(["softmax", "softmax", "log_softmax", "logsumexp"])
    x = draw.array(draw.shape(), draw.weighted(TYPES), -4, 4)
    axis = draw.one_of([draw.axis(x.shape), x.ndim - 1])
    return Case(f"{name} on {axis}", {"x": x}, f"{name}(x, axis={axis})", None, f"x.{name}({axis})")


def row_norm(draw: Draw) -> Case:
    name, dtype = draw.one_of(["layer_norm", "rms_norm"]), draw.weighted(TYPES)
    width = draw.length(8, min(8192, draw.elements))
    inputs = {"x": draw.array((draw.rest(width), width), dtype), "w": draw.array((width,), dtype, 1, 2, "C")}
    options = "weight=w, bias=w" if name == "layer_norm" else "weight=w, eps=1e-5"
    return Case(name, inputs, f"{name}(x, {options})", None, f"F.{name}(x, ({width},), {options})")


def image(draw: Draw, channels: int, least_side: int, share: float = 1) -> Array:
    """It has `share` of the elements."""
    side = draw.length(least_side, min(224, math.sqrt(draw.elements * share / channels)))
    shape = (draw.rest(channels, side, side, 1 / share), channels, side, side)
    return draw.array(shape, "f32", -1, 1, draw.one_of(["C", "C", "C", "permuted"]))


def channel_norm(draw: Draw) -> Case:
    channels = 4 * draw.length(1, min(128, draw.elements / 64))
    inputs = {"x": image(draw, channels, 4), "w": draw.array((channels,), "f32", 1, 2, "C")}
    name, text, torch = draw.one_of(
        [
            ("group_norm", "group_norm(x, 4, weight=w, bias=w)", "F.group_norm(x, 4, w, w)"),
            ("batch_norm, training", "batch_norm(x, weight=w, bias=w)", "F.batch_norm(x, None, None, w, w, True)"),
            ("batch_norm", "batch_norm(x, mean=w, variance=w, weight=w, bias=w)", "F.batch_norm(x, w, w, w, w)"),
        ]
    )
    return Case(name, inputs, text, None, torch)


def convolution(draw: Draw) -> Case:
    kernel, stride = draw.one_of([1, 1, 3, 3, 3, 5, 7]), draw.one_of([1, 1, 1, 2])
    most = min(512, math.sqrt(draw.elements) / kernel)
    channels, outputs = (draw.one_of([draw.length(3, most), 8 * draw.length(1, most / 8)]) for _ in range(2))
    groups = 1
    if kernel > 1 and draw.random.random() < 0.25:
        outputs = groups = channels
    products_of_each = outputs // groups * kernel**2 / stride**2
    x = image(draw, channels, kernel + 1, min(1, channels / outputs, MOST_PRODUCTS / products_of_each / draw.elements))
    w = draw.array((outputs, channels // groups, kernel, kernel), "f32", -1, 1, "C")
    side = (x.shape[2] - 1) // stride + 1
    dy = draw.array((len(x), outputs, side, side), "f32", -1, 1, "C" if x.flags.c_contiguous else "permuted")
    options = f"stride={stride}, padding={kernel // 2}, groups={groups}"
    size = f"{kernel}x{kernel}/{stride} to {outputs}{' depthwise' if groups > 1 else ''}"
    which = draw.one_of([None, None, 0, 1])
    if which is None:
        return Case(f"conv {size}", {"x": x, "w": w}, f"conv(x, w, {options})", None, f"F.conv2d(x, w, {options})")
    settings = [stride] * 2, [kernel // 2] * 2, [1, 1], False, [0], groups, [which == 0, which == 1, False]
    torch = f"torch.ops.aten.convolution_backward.default(dy, x, w, None, *{settings})[{which}]"
    text = [f"conv_backward_input(dy, w, {x.shape[2]}", f"conv_backward_weight(x, dy, {kernel}"][which]
    return Case(f"{text.partition('(')[0]} {size}", {"x": x, "w": w, "dy": dy}, f"{text}, {options})", None, torch)


def pool(draw: Draw) -> Case:
    x = image(draw, draw.length(1, min(512, draw.elements / 16)), 4)
    name = draw.one_of(["max_pool", "avg_pool", "adaptive_avg_pool"])
    window = draw.one_of(["2", "3, stride=2, padding=1", "3, stride=1, padding=1"])
    window = draw.one_of(["1", "1", "3"]) if name.startswith("adaptive") else window
    return Case(f"{name} {window}", {"x": x}, f"{name}(x, {window})", None, f"F.{name}2d(x, {window})")


def attention(draw: Draw) -> Case:
    depth = draw.one_of([32, 64, 64, 128])
    tokens = draw.length(2, min(2048, draw.elements / depth))
    heads = min(draw.rest(tokens, depth), (int(MOST_PRODUCTS / tokens**2 / depth) + 1) * draw.scale)
    queries = draw.one_of([tokens, tokens, 1])
    causal = queries > 1 and draw.random.random() < 0.5
    lengths = {"k": tokens, "v": tokens, "q": queries}
    inputs = {name: draw.array((1, heads, n, depth), "f32", -1, 1, "C") for name, n in lengths.items()}
    torch = f"F.scaled_dot_product_attention(q, k, v, is_causal={causal})"
    return Case(f"attention{', causal' * causal}", inputs, f"attention(q, k, v, causal={causal})", None, torch)


def random_numbers(draw: Draw) -> Case:
    name, in_numpy, in_torch = draw.one_of([("uniform", "random", "rand"), ("normal", "standard_normal", "randn")])
    n = draw.rest()
    numpy, torch = f"generator.{in_numpy}({n}, 'f4')", f"torch.{in_torch}({n})"
    return Case(f"random_{name} of {n}", {}, f"random_{name}(1, {n})", numpy, torch, is_checked=False)


OPERATIONS: Family = {
    activation: 2,
    softmax: 2,
    row_norm: 1.5,
    channel_norm: 1,
    convolution: 3,
    pool: 1,
    attention: 1,
    random_numbers: 0.5,
}
