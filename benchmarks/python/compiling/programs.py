"""Kinds of program. Each draws its operations, constants, types and shapes, so no two programs are alike."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from peers.twins import POINTWISE_CUDA, SOFTMAX_CUDA


class Formula(NamedTuple):
    text: str
    cuda: str


# In each, `{0}` is the value so far, and `{1}` is a number.
ARITHMETIC = [
    Formula("({0} * {1} + x)", "({0} * {1}f + x)"),
    Formula("({0} - {1})", "({0} - {1}f)"),
    Formula("({1} - {0} * x)", "({1}f - {0} * x)"),
    Formula("abs({0} + {1})", "fabsf({0} + {1}f)"),
    Formula("maximum({0}, -{1})", "fmaxf({0}, -{1}f)"),
    Formula("minimum({0}, {1})", "fminf({0}, {1}f)"),
    Formula("where(x < {1}, {0}, x)", "(x < {1}f ? {0} : x)"),
]
FUNCTIONS = [
    Formula("tanh({0} * {1})", "tanhf({0} * {1}f)"),
    Formula("exp(-abs({0}))", "expf(-fabsf({0}))"),
    Formula("log(abs({0}) + {1})", "logf(fabsf({0}) + {1}f)"),
    Formula("sqrt(abs({0}) + {1})", "sqrtf(fabsf({0}) + {1}f)"),
    Formula("sigmoid({0})", "(1 / (1 + expf(-{0})))"),
    Formula("erf({0})", "erff({0})"),
    Formula("sin({0})", "sinf({0})"),
    Formula("({0} / (abs(x) + {1}))", "({0} / (fabsf(x) + {1}f))"),
]


@dataclass(frozen=True)
class Source:
    text: str
    declarations: dict[str, str]
    cuda: str = ""
    """The same work as `kernel(const float* x, float* y, long long rows)`, in blocks of 256 threads."""


class Draw(random.Random):
    def __init__(self, seed: str, is_fixed: bool) -> None:
        super().__init__(seed)
        self.rows = self.length(8, 4096) if is_fixed else "?"
        self.width = self.length(64, 4096)

    def length(self, least: int, most: int) -> str:
        """Most are multiples of a power of two, as a model's are."""
        length, step = round(least * (most / least) ** self.random()), self.choice([1, 8, 64, 64])
        return str(max(least, length // step * step))

    def number(self) -> str:
        return f"{self.uniform(0.1, 2):.5f}"

    def formula(self, arithmetic: int, functions: int = 0) -> Formula:
        steps = self.choices(ARITHMETIC, k=arithmetic) + self.choices(FUNCTIONS, k=functions)
        self.shuffle(steps)
        value = Formula("x", "x")
        for step in steps:
            number = self.number()
            value = Formula(step.text.format(value.text, number), step.cuda.format(value.cuda, number))
        return value

    def work(self) -> str:
        """A little arithmetic on x."""
        return self.formula(self.randint(1, 3)).text

    def storage(self) -> str:
        return self.choice(["f32", "f32", "bf16", "f16"])

    def matrix(self, dtype: str = "") -> str:
        return f"{dtype or self.storage()}[{self.rows},{self.width}]"

    def row(self) -> str:
        return f"{self.storage()}[{self.width}]"


def pointwise(draw: Draw, formula: Formula) -> Source:
    return Source(f"y = {formula.text}", {"x": f"f32[{draw.rows}]"}, POINTWISE_CUDA.format(formula.cuda))


def short_chain(draw: Draw) -> Source:
    return pointwise(draw, draw.formula(draw.randint(1, 4)))


def long_chain(draw: Draw) -> Source:
    return pointwise(draw, draw.formula(draw.randint(10, 30)))


def functions(draw: Draw) -> Source:
    return pointwise(draw, draw.formula(draw.randint(1, 3), draw.randint(1, 4)))


def bias_activation(draw: Draw) -> Source:
    activation = draw.choice(["relu", "relu2", "gelu", "gelu_tanh", "silu", "hardswish", "leaky_relu"])
    text = f"y: {draw.storage()} = {activation}({draw.work()} + bias)"
    return Source(text, {"x": draw.matrix(), "bias": draw.row()})


def casts(draw: Draw) -> Source:
    given, wanted = draw.sample(["f64", "i8", "u8", "i16", "i32", "u32", "i64"], 2)
    return Source(f"let x = f32(a); y = {wanted}({draw.work()})", {"a": draw.matrix(given)})


def integers(draw: Draw) -> Source:
    steps = ["h ^ h >> {}", "h * 10{}1", "h // {}", "h % 1{}", "h + (x << {})", "(h | x) - {}"]
    lines = [f"let h = {step.format(draw.randint(2, 15))}" for step in draw.choices(steps, k=draw.randint(2, 6))]
    return Source("\n".join(["let h = x", *lines, "y = h"]), {"x": draw.matrix(draw.choice(["i32", "u32", "i64"]))})


def optimiser(draw: Draw) -> Source:
    text = f"""m = {draw.number()} * m + {draw.number()} * {draw.work()}
               v = {draw.number()} * v + {draw.number()} * square(x)
               w = w - rate * m / (sqrt(v) + 1e-8)"""
    return Source(text, {"x": draw.matrix(), "rate": "f32"} | dict.fromkeys("mvw", draw.matrix("f32")))


def row_reduction(draw: Draw) -> Source:
    reduction = draw.choice(["sum", "max", "min", "mean", "argmax", "var"])
    return Source(f"y = {reduction}({draw.work()})", {"x": draw.matrix()})


def column_reduction(draw: Draw) -> Source:
    return Source(f"y = {draw.choice(['sum', 'max', 'mean'])}({draw.work()}, axis=0)", {"x": draw.matrix()})


def softmax(draw: Draw) -> Source:
    formula = draw.formula(draw.randint(1, 3))
    cuda = f"__device__ float score(float x) {{ return {formula.cuda}; }}"
    cuda += SOFTMAX_CUDA.format(draw.width).replace("x[first + i] * $f", "score(x[first + i])")
    return Source(f"y = softmax({formula.text})", {"x": draw.matrix("f32")}, cuda)


def rms_norm(draw: Draw) -> Source:
    text = f"let h = {draw.work()}; y: {draw.storage()} = h * rsqrt(mean(square(h)) + 1e-5) * weight"
    return Source(text, {"x": draw.matrix(), "weight": draw.row()})


def layer_norm(draw: Draw) -> Source:
    text = f"""let h = {draw.work()}; let centred = h - mean(h)
               y: {draw.storage()} = centred * rsqrt(mean(square(centred)) + 1e-5) * weight + bias"""
    return Source(text, {"x": draw.matrix(), "weight": draw.row(), "bias": draw.row()})


def gather(draw: Draw) -> Source:
    table = f"{draw.storage()}[{draw.length(256, 65536)},{draw.width}]"
    ids = f"{draw.choice(['i32', 'i64'])}[{draw.rows}]"
    return Source(f"let x = gather(table, ids); y = {draw.work()}", {"table": table, "ids": ids})


def rotary(draw: Draw) -> Source:
    half = draw.choice([16, 32, 40, 48, 64, 128])
    text = f"let h = {draw.work()}; y: {draw.storage()} = h * c + concat(-h[..., {half}:], h[..., :{half}], axis=2) * s"
    angles = f"f32[{draw.rows},{2 * half}]"
    return Source(
        text, {"x": f"{draw.storage()}[{draw.randint(2, 32)},{draw.rows},{2 * half}]", "c": angles, "s": angles}
    )


def product(draw: Draw) -> Source:
    dtype, depth = draw.storage(), draw.length(64, 4096)
    text = f"let x = linear(a, w) + bias; y: {dtype} = {draw.work()}"
    return Source(
        text, {"a": f"{dtype}[{draw.rows},{depth}]", "w": f"{dtype}[{draw.width},{depth}]", "bias": draw.row()}
    )


def scan(draw: Draw) -> Source:
    return Source(f"y = cumulative_{draw.choice(['sum', 'prod', 'max'])}({draw.work()})", {"x": draw.matrix()})


KINDS: dict[str, Callable[[Draw], Source]] = {
    kind.__name__: kind
    for kind in (
        *(short_chain, long_chain, functions, bias_activation, casts, integers, optimiser, gather, rotary),
        *(row_reduction, column_reduction, softmax, rms_norm, layer_norm, scan, product),
    )
}
