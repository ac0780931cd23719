"""Arithmetic, functions, casts and copies."""

from ..case import OUT, Array, Case
from ..draw import EVERY_TYPE, FLOATS, INTEGERS, NUMBERS, Draw, Family

# Each function's operands are uniform in a range within its domain.
DOMAINS = {
    (-10, 10): "floor ceil round trunc sign signbit isnan isfinite exp exp2 expm1 sigmoid tanh sin cos tan atan sinh "
    "cosh asinh exp tanh sin",
    (-0.99, 0.99): "asin acos atanh",
    (-4, 4): "erf erfc",
    (1, 10): "sqrt rsqrt reciprocal log log1p log2 log10 acosh lgamma sqrt log",
}
NOT_IN_NUMPY = {"sigmoid", "erf", "erfc", "rsqrt", "lgamma"}
TORCH_TYPES = {"f16": "half", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "bool": "bool"}


def same_name(name: str, inputs: dict[str, Array]) -> Case:
    call = f"{name}({', '.join(inputs)}"
    numpy = None if name in NOT_IN_NUMPY else f"np.{call}{OUT})"
    renamed = {"equal": "eq"}.get(name, name)
    out = "" if name in ("isnan", "isfinite") else OUT
    return Case(name, inputs, f"{call})", numpy, f"torch.{renamed}({', '.join(inputs)}{out})")


def pair(draw: Draw, dtype: str, low: float = -10, high: float = 10) -> dict[str, Array]:
    """The second is often broadcast, and sometimes has another layout."""
    shape = draw.shape()
    other = shape
    if draw.random.random() < 0.3:
        other = tuple(draw.one_of([length, 1]) for length in shape)
    layout = "C" if draw.random.random() < 0.2 else None
    return {"x": draw.array(shape, dtype, low, high), "z": draw.array(other, dtype, low, high, layout)}


def arithmetic(draw: Draw) -> Case:
    name = draw.one_of(["add", "add", "subtract", "multiply", "multiply", "minimum", "maximum", "less", "equal"])
    return same_name(name, pair(draw, draw.weighted(NUMBERS)))


def division(draw: Draw) -> Case:
    name = draw.one_of(["divide", "divide", "remainder", "floor_divide"])
    # NumPy and PyTorch themselves disagree on the quotients of 16-bit floats.
    types = FLOATS if name == "divide" else INTEGERS | {"f32": 2, "f64": 2}
    return same_name(name, pair(draw, draw.weighted(types), 1, 100))


def bits(draw: Draw) -> Case:
    if draw.random.random() < 0.3:
        return same_name(draw.one_of(["logical_and", "logical_or", "logical_xor"]), pair(draw, "bool"))
    name = draw.one_of(["and", "or", "xor", "left_shift", "right_shift"])
    return same_name(f"bitwise_{name}", pair(draw, draw.weighted(INTEGERS), 0, 7))


def with_number(draw: Draw) -> Case:
    dtype = draw.weighted(NUMBERS)
    operators = {"+": "add", "*": "multiply", ">": "greater", "**": "pow"}
    if dtype in INTEGERS:
        operators |= {"//": "floor_divide", "%": "remainder", ">>": "bitwise_right_shift"}
    sign = draw.one_of(list(operators))
    call = f"{operators[sign]}(x, {(number := draw.one_of([2, 3, 5]))}{OUT})"
    x = draw.array(draw.shape(), dtype, -8, 8)
    return Case(f"x {sign} {number}", {"x": x}, f"x {sign} {number}", f"np.{call}", f"torch.{call}")


def simple(draw: Draw) -> Case:
    name = draw.one_of(["abs", "negative", "square"])
    return same_name(name, {"x": draw.array(draw.shape(), draw.weighted(NUMBERS))})


def function(draw: Draw) -> Case:
    name, ends = draw.one_of([(name, ends) for ends, names in DOMAINS.items() for name in names.split()])
    return same_name(name, {"x": draw.array(draw.shape(), draw.weighted(FLOATS), *ends)})


def function_of_two(draw: Draw) -> Case:
    name = draw.one_of(["pow", "atan2", "hypot", "logaddexp", "copysign"])
    return same_name(name, pair(draw, draw.weighted(FLOATS), 0.5, 4))


def choice(draw: Draw) -> Case:
    inputs = pair(draw, draw.weighted(NUMBERS))
    if draw.random.random() < 0.4:
        call = f"clip(x, 1, 5{OUT})"
        return Case("clip", {"x": inputs["x"]}, "clip(x, 1, 5)", f"np.{call}", f"torch.{call}")
    inputs["m"] = draw.array(inputs["x"].shape, "bool")
    return Case("where", inputs, "where(m, x, z)", "np.where(m, x, z)", f"torch.where(m, x, z{OUT})")


def cast(draw: Draw) -> Case:
    source = draw.weighted(EVERY_TYPE)
    target = draw.weighted({name: weight for name, weight in EVERY_TYPE.items() if name != source})
    in_torch = TORCH_TYPES.get(target, target.replace("i", "int").replace("u", "uint"))
    text = f"{target}(x)" if target not in ("f16", "bf16") else "x" if source in FLOATS else "f32(x)"
    x = draw.array(draw.shape(), source, 0, 100)
    return Case(f"cast to {target}", {"x": x}, text, f"x.astype({target})", f"x.to(torch.{in_torch})")


def movement(draw: Draw) -> Case:
    dtype, shape = draw.weighted(EVERY_TYPE), draw.shape()
    axis, x = draw.axis(shape), draw.array(shape, dtype)
    name = draw.one_of(["transpose", "concat", "stack", "flip", "roll", "pad"])
    if name == "transpose":
        axes = tuple(map(int, draw.random.permutation(len(shape))))
        # The `reshape` asks for row-major order, whatever the layout of `x`.
        text = f"reshape(permute_dims(x, {axes}), -1)"
        copy = f"x.permute({axes}).clone(memory_format=torch.contiguous_format)"
        return Case(f"transpose {axes}", {"x": x}, text, f"x.transpose({axes}).flatten()", copy)
    if name in ("concat", "stack"):
        call = f"{name}((x, z), axis={axis}"
        inputs = {"x": x, "z": draw.array(shape, dtype)}
        return Case(f"{name} on {axis}", inputs, f"{call})", f"np.{call}{OUT})", f"torch.{call}{OUT})")
    text, numpy, torch = {
        "flip": (f"flip(x, axis={axis})", f"np.flip(x, {axis}).copy('K')", f"x.flip({axis})"),
        "roll": (f"roll(x, 3, axis={axis})", f"np.roll(x, 3, {axis})", f"x.roll(3, {axis})"),
        "pad": (f"pad(x, {((1, 1),) * len(shape)})", "np.pad(x, 1)", f"F.pad(x, {(1, 1) * len(shape)})"),
    }[name]
    return Case(name if name == "pad" else f"{name} on {axis}", {"x": x}, text, numpy, torch)


OPERATIONS: Family = {
    arithmetic: 7,
    division: 2,
    bits: 1.5,
    with_number: 2.5,
    simple: 1.5,
    function: 8,
    function_of_two: 1.5,
    choice: 2,
    cast: 4,
    movement: 4,
}
