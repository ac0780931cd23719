"""Random expressions of a wanted type and shape. Each part is evaluated as it is made, so values can guide choices."""

import ast
import functools
import math
from dataclasses import dataclass

import data
import numpy as np
import semantics
from contract import (
    BF16,
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    INTEGERS,
    NAMES,
    TYPES,
    is_float,
    is_integer,
    total_type,
    widens,
)

# Each program has a random few of these, since a fault often needs much of one thing and none of another.
COMMON_FEATURES = (
    *(
        "types",
        "halves",
        "widening",
        "numbers",
        "numpy_scalars",
        "number_arithmetic",
        "awkward_values",
        "functions",
        "selects",
    ),
    *("reductions", "views", "gathers", "bad_ids", "products", "convolutions", "iota", "empty"),
    *("slice_assignments", "annotations", "copies", "layouts", "aliases", "constants"),
    *("chains", "orders", "kept_order", "axes", "indexing", "joins"),
)
# A program has only two or three of these, so that each meets the common ones often. A new family also needs an
# oracle in operations.py, and a step that calls it in algorithm_steps.py.
FAMILIES = (
    *("integers", "bits", "statistics", "scans", "sorts", "takes", "scatters", "compression", "random_numbers"),
    *("typed_products", "windows", "pools", "attention", "activations", "norms"),
)
FEATURES = COMMON_FEATURES + FAMILIES

FLOAT_FORMS = ["-{0}", "abs({0})", "square({0})", "sqrt(abs({0}))", "round_bf16({0})", "rsqrt(square({0}) + 0.25)"]
FUNCTION_FORMS = ["tanh({0})", "exp(-abs({0}))", "exp2(minimum({0}, 3))", "log(abs({0}) + 0.5)", "recip(abs({0}) + 1)"]
UNGUARDED_FORMS = [f"{name}({{0}})" for name in ["exp", "exp2", "log", "sqrt", "rsqrt", "recip", "relu2"]]
BINARY_FORMS = ["{0} + {1}", "{0} - {1}", "{0} * {1}"] * 3 + ["minimum({0}, {1})", "maximum({0}, {1})"]
FLOAT_BINARY_FORMS = ["{0} / {1}", "{0} / (abs({1}) + 1)", "gate({0}, {1})", "relu2_backward({0}, {1})"]
LOGIC_FORMS = ["{0} & {1}", "{0} | {1}", "{0} ^ {1}", "~{0} & {1}"]
BIT_FORMS = [*LOGIC_FORMS, "{0} // {1}", "{0} % {1}", "{0} << {1}", "{0} >> {1}", "{0} ** {1}", "sign({0}) + {1}"]
BIT_FORMS += ["{0} << {1} % 8", "{1} >> ({0} & 7)", "{0} ^ {1} >> 3", "{0} // 4 + {1} % 8", "{0} // 7 - {1} % 10"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


@dataclass(frozen=True)
class Term:
    text: str
    value: semantics.Value


@functools.lru_cache(4096)
def _parsed(form, count):
    return ast.parse(form.format(*(f"_{index}" for index in range(count))), mode="eval").body


def term(form, *operands):
    """Fills in a form such as "{0} + {1}"."""
    value = semantics.evaluate(_parsed(form, len(operands)), lambda name: operands[int(name[1:])].value)
    return Term(form.format(*(f"({each.text})" for each in operands)), value)


def _holds(dtype, value):
    return is_float(dtype) or np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


class Expressions:
    def __init__(self, random, features, memory, lengths, most_elements):
        self.random = random
        self.features = features
        self.memory = memory
        self.lengths = lengths
        self.most_elements = most_elements
        self.tensors = {}
        self.number_types = {}
        self.state = semantics.State({})
        self.scope = []  # The tensors that may be read, oldest first.
        self.unread = {}  # Those of them whose latest value nothing has read.

    def has(self, feature, chance=1.0):
        return feature in self.features and self.random.random() < chance

    def some_integer_type(self):
        return self.random.choice(list(INTEGERS.values()) if self.has("integers") else [I32, I64])

    def narrower(self, dtype):
        """A type that becomes this one without a cast, or this one if there is none."""
        types = TYPES.values() if self.has("integers") else [F32, I32]
        types = [each for each in types if each not in (dtype, BF16, F16) and widens(each, dtype)]
        return self.random.choice(types or [dtype])

    def some_type(self):
        if self.has("integers", 0.6) or self.has("bits", 0.5):
            return self.some_integer_type()
        return self.random.choice([F32, F32, F32, F64, I32, I64, BOOL]) if self.has("types") else F32

    def some_storage(self, dtype):
        return self.random.choice([BF16, F16]) if dtype == F32 and self.has("halves", 0.4) else dtype

    def some_length(self, beside=()):
        """A length that does not make a tensor with the other lengths too large."""
        length = self.random.choice(self.lengths)
        return length if length * math.prod(beside) <= self.most_elements else 2

    def read(self, name):
        self.unread.pop(name, None)
        return Term(name, self.state.read(name))

    def new_input(self, dtype, shape, array=None):
        semantics.require(math.prod(shape) <= 1 << 24)  # Two long axes can meet in an operand that would fill memory.
        name = f"x{len(self.tensors)}"
        view = self.memory.alias(shape, dtype) if array is None and self.has("aliases", 0.2) else None
        if array is None:
            array = data.elements(self.random, shape, dtype, self.has("awkward_values", 0.5))
        self.tensors[name] = view or self.memory.place(array)
        if shape and self.has("layouts", 0.05):
            self.tensors[name] = self.memory.repeated(self.tensors[name])
        self.state.inputs[name] = self.tensors[name].of(self.memory.buffers)
        self.scope.append(name)
        return self.read(name)

    def new_number(self, dtype, value):
        name = f"s{len(self.number_types)}"
        if self.has("widening", 0.5):  # A number's own type has no bearing on the tensor that it meets.
            dtype = self.random.choice([F32, F64] if is_float(dtype) else [I64])
        self.number_types[name] = dtype
        self.state.inputs[name] = dtype.type(value) if self.has("numpy_scalars", 0.5) else value
        return self.read(name)

    def whole(self, value):
        """A bound or a length, as a literal, as an input or from the length of a tensor."""
        if self.has("numbers", 0.15):
            return self.new_number(I64, value)
        tensor = self.read(self.random.choice(self.scope)) if self.scope and self.has("views", 0.1) else None
        if tensor and tensor.value.shape:
            axis = self.random.randrange(-len(tensor.value.shape), len(tensor.value.shape))
            return term(f"length({{0}}, {axis}) + {value - tensor.value.shape[axis]}", tensor)
        return term(str(value))

    def number(self, dtype, is_outermost=True):
        """A number for use beside this type."""
        random = self.random
        if self.has("number_arithmetic", 0.3):
            forms = ["{0} + {1}", "{0} - {1}", "{0} * {1}"]
            # `compile` can require that a maximum fits a narrow type, but not that arithmetic on one does.
            forms += ["maximum({0}, -{1})"] * (is_outermost or is_float(dtype) or dtype == I64)
            forms += ["{0} / {1}", "sqrt(abs({0})) - {1}", "tanh({0}) * {1}"] * is_float(dtype)
            result = term(random.choice(forms), self.number(dtype, False), self.number(dtype, False))
            if abs(result.value.array) < 2**31 and _holds(dtype, result.value.array):
                return result
        if dtype.itemsize >= 4 and self.has("number_arithmetic", 0.1):  # Two times, which an f32 cannot tell apart.
            time = 1_700_000_000 + (self.random.choice([0, 0.5]) if is_float(dtype) else 0)
            return term("{0} - {1}", self.new_number(dtype, time + random.randint(1, 3)), term(str(time)))
        values = [1, 2, 3, -1, -5, 7]
        if is_float(dtype):
            values += [0.5, 2.0, 0.1, -0.3, 1.5, round(random.uniform(-2, 2), 3)] * 2
        if self.has("awkward_values", 0.1):
            values = [0.0, -0.0, 1e-40, 1e30, math.inf, math.nan] if is_float(dtype) else [0, 2**31 - 1, 65537]
        value = random.choice([each for each in values if _holds(dtype, each)])
        if not self.has("numbers", 0.5):
            return term(str(value))
        earlier = [name for name, each in self.number_types.items() if each == dtype and is_float(dtype)]
        return self.read(random.choice(earlier)) if earlier and random.random() < 0.6 else self.new_number(dtype, value)

    def operand(self, dtype, shape, depth):
        """What may stand beside a tensor of this type and shape, and leaves both as they are."""
        if dtype != BOOL and self.random.random() < 0.25:
            return self.number(dtype)
        if self.has("widening", 0.3):
            dtype = self.narrower(dtype)
        return self.tensor(dtype, self.broadcastable(shape), depth)

    def broadcastable(self, shape):
        choice = self.random.random()
        if choice < 0.6 or not shape:
            return shape
        if choice < 0.8:
            return (*shape[:-1], 1)
        kept = shape[self.random.randint(0, len(shape)) :]
        return tuple(1 if self.random.random() < 0.2 else length for length in kept)

    def tensor(self, dtype, shape, depth):
        """A tensor of exactly this arithmetic type and shape."""
        if depth <= 0:
            return self.leaf(dtype, shape)
        is_small = math.prod(shape) <= 4096
        weights = {
            self.logic if dtype == BOOL else self.arithmetic: 8,
            self.select: 1 * self.has("selects"),
            self.cast: 1.5 * (dtype != BOOL and (self.has("types") or self.has("integers"))),
            self.view: 2 * self.has("views"),
            self.reduction: (12 if shape[-1:] == (1,) else 1) * (dtype != BOOL and self.has("reductions")),
            self.gather: 1.5 * (len(shape) > 0 and self.has("gathers")),
            self.product: 1 * (dtype == F32 and is_small and self.has("products")),
            self.convolution: 0.7 * (dtype == F32 and is_small and 0 not in shape and self.has("convolutions")),
            self.iota: 0.5 * (dtype != BOOL and self.has("iota")),
        }
        if math.prod(shape) > self.most_elements or len(shape) > 4:  # These ask for larger operands still.
            weights |= dict.fromkeys([self.view, self.reduction, self.gather, self.product, self.convolution], 0)
        (make,) = self.random.choices(list(weights), list(weights.values()))
        result = make(dtype, shape, depth - self.random.choice([1, 1, 2]))
        assert (result.value.type, result.value.shape) == (dtype, shape), result.text
        return result

    def leaf(self, dtype, shape):
        """An earlier tensor that fits or can be made to, and above all one that is still unread; or a new input."""
        recent = self.scope[-8:] + self.random.sample(self.scope, min(len(self.scope), 8))
        self.random.shuffle(recent)
        for name in list(self.unread)[-4:] * (self.random.random() < 0.7) + recent * (self.random.random() < 0.85):
            value = self.state.read(name)
            form = self._fitting(value.shape, shape)
            if form and value.type != dtype:
                form = self.has("types", 0.3) and (f"{form} > 0" if dtype == BOOL else f"{NAMES[dtype]}({form})")
            if form:
                return term(form, self.read(name))
        return self.new_input(self.some_storage(dtype), shape)

    def _fitting(self, have, want):
        if have == want:
            return "{0}"
        if not self.has("views", 0.7) or not want:
            return None
        if len(have) == 2 and have[::-1] == want:
            return "transpose({0}, 0, 1)"
        if math.prod(have) == math.prod(want):
            return f"reshape({{0}}, {', '.join(map(str, want))})"
        if len(have) == len(want) and all(a >= b for a, b in zip(have, want, strict=True)):
            return f"{{0}}[{self.window(have, want)}]"
        return None

    def window(self, whole, part, may_clip=False):
        """The bounds of a part of a shape, at a random place and in a random spelling."""
        ranges = []
        for length, kept in zip(whole, part, strict=True):
            start = self.random.choice([0, length - kept, self.random.randint(0, length - kept)])
            spellings = [
                [bound, bound, *[bound - length] * (bound < length), *[""] * 3 * (bound == end)]
                for bound, end in [(start, 0), (start + kept, length)]
            ]
            spellings[1] += [length + 3] * (may_clip and start + kept == length)
            ranges.append(":".join(str(self.random.choice(each)) for each in spellings))
        while len(ranges) > 1 and ranges[-1] == ":":
            ranges.pop()
        return ", ".join(ranges)

    def arithmetic(self, dtype, shape, depth):
        return self.arithmetic_on(self.tensor(dtype, shape, depth), depth)

    def arithmetic_on(self, x, depth):
        dtype, shape, choice = x.value.type, x.value.shape, self.random.random()
        if dtype == BOOL:
            form = self.random.choice(LOGIC_FORMS) if self.has("bits") else "{0} != {1}"
            return term(form, x, self.operand(dtype, shape, depth))
        if is_integer(dtype) and self.has("bits", 0.7):
            form, other = self.random.choice(BIT_FORMS), self.operand(dtype, shape, depth)
            # The first operand must be a tensor, since `~` of a number may not fit the type.
            return term(form, *([x, other] if other.value.is_number else self.shuffled(x, other)))
        if choice < 0.3:
            forms = (
                FLOAT_FORMS + FUNCTION_FORMS * 2 * self.has("functions") + UNGUARDED_FORMS * self.has("awkward_values")
            )
            return term(self.random.choice(forms if is_float(dtype) else FLOAT_FORMS[:3]), x)
        if choice < 0.35 and is_float(dtype):
            return term("fma({0}, {1}, {2})", *self.shuffled(x, *(self.operand(dtype, shape, depth) for _ in "ab")))
        form = self.random.choice(BINARY_FORMS + FLOAT_BINARY_FORMS * is_float(dtype))
        return term(form, *self.shuffled(x, self.operand(dtype, shape, depth)))

    def shuffled(self, *terms):
        return self.random.sample(terms, len(terms))

    def logic(self, dtype, shape, depth):
        if self.random.random() < 0.3:
            form = self.random.choice(["{0} and {1}", "{0} or not {1}", "{0} == {1}", "{0} != {1}"])
            return term(form, self.tensor(BOOL, shape, depth), self.operand(BOOL, shape, depth))
        compared = self.random.choice([F32, F32, F64, I32, I64]) if self.has("types") else F32
        compared = self.some_integer_type() if self.has("integers", 0.6) else compared
        first, second = self.random.choices(COMPARISONS, [3, 3, 3, 3, 1, 1], k=2)
        sides = self.tensor(compared, shape, depth), self.operand(compared, shape, depth)
        if self.random.random() < 0.15:
            return term(f"{{2}} {first} {{0}} {second} {{1}}", *sides, self.operand(compared, shape, 0))
        return term(f"{{0}} {first} {{1}}", *self.shuffled(*sides))

    def select(self, dtype, shape, depth):
        if self.has("number_arithmetic", 0.2):
            compared = self.random.choice([F32, F64, I64])
            condition = term(f"{{0}} {self.random.choice(COMPARISONS)} {{1}}", *(self.number(compared) for _ in "ab"))
        else:
            condition = self.logic(BOOL, self.broadcastable(shape), depth)
        if dtype != BOOL and self.random.random() < 0.2:
            numbers = self.number(dtype), self.number(dtype)
            return term("{0} * where({1}, {2}, {3})", self.tensor(dtype, shape, depth), condition, *numbers)
        choices = self.shuffled(self.tensor(dtype, shape, depth), self.operand(dtype, shape, depth))
        return term("where({0}, {1}, {2})", condition, *choices)

    def cast(self, dtype, shape, depth):
        source = self.some_type()
        if source != BOOL and self.has("number_arithmetic", 0.3):
            scale = self.random.choice(["", " * 1000", " * 3e9"]) if is_float(source) else ""
            scalar = term(f"{NAMES[dtype]}({{0}}{scale})", self.number(source))
            return term("{0} + {1}", self.tensor(dtype, shape, depth), scalar)
        scale = " * 100" * (is_float(source) and not is_float(dtype) and self.random.random() < 0.8)
        return term(f"{NAMES[dtype]}({{0}}{scale})", self.tensor(source, shape, depth))

    def reshaped(self, x, shape):
        if x.value.shape == shape:
            return x
        if not shape:  # `reshape` needs a length, but a product of vectors has no axis.
            return self.leaf(x.value.type, shape)
        lengths = [self.whole(length) for length in shape]
        if 0 not in shape and self.random.random() < 0.3:
            lengths[self.random.randrange(len(shape))] = term("-1")
        return term(f"reshape({', '.join(f'{{{index}}}' for index in range(len(shape) + 1))})", x, *lengths)

    def factors(self, count, most):
        """A shape of `most` axes and this many elements."""
        shape = [1] * most
        for factor in [2, 2, 3, 2, 5, 2, 3, 7, 2, 2]:
            if count % factor == 0 and count > 0:
                shape[self.random.randrange(most)] *= factor
                count //= factor
        shape[self.random.randrange(most)] *= count
        return tuple(shape)

    def view(self, dtype, shape, depth):
        choice = self.random.random()
        if not shape:
            return self.leaf(dtype, shape)
        if choice < 0.3:
            first, second = (self.random.randrange(-len(shape), len(shape)) for _ in "ab")
            turned = list(shape)
            turned[first], turned[second] = shape[second], shape[first]
            return term(f"transpose({{0}}, {first}, {second})", self.tensor(dtype, tuple(turned), depth))
        if choice < 0.5:
            source = self.factors(math.prod(shape), self.random.randint(1, 3))
            return self.reshaped(self.tensor(dtype, source, depth), shape)
        if choice < 0.65:
            start = self.random.randint(0, 2)
            whole = self.tensor(dtype, (shape[0] + start + self.random.randint(0, 1), *shape[1:]), depth)
            return term(f"{{0}}[{{1}}:{{1}} + {shape[0]}]", whole, self.whole(start))
        whole = tuple(length + self.random.choice([0, 0, 1, 2, 4]) for length in shape)
        return term(f"{{0}}[{self.window(whole, shape, may_clip=True)}]", self.tensor(dtype, whole, depth))

    def reduction(self, dtype, shape, depth):
        rows = shape[:-1] if shape[-1:] == (1,) else shape
        width, source = self.some_length(rows), dtype
        name = self.random.choice(
            ["sum"] * 3 * (dtype == total_type(dtype)) + ["max", "min"] + ["argmax"] * 3 * (dtype == I64)
        )
        if name == "argmax":
            source = self.random.choice([F32, F32, F64, I32, I64])
        if name == "sum" and is_integer(dtype) and self.has("widening", 0.5):
            source = np.dtype(f"{dtype.kind}{self.narrower(dtype).itemsize}")
        x = self.tensor(source, (*rows, width if name == "sum" else max(width, 1)), depth)
        return self.reshaped(term(f"{name}({{0}})", x), shape)

    def gather(self, dtype, shape, depth):
        rows, id_type = max(1, self.some_length(shape[-1:])), self.random.choice([I32, I64])
        table = self.tensor(dtype, (rows, shape[-1]), depth)
        if self.random.random() < 0.6:
            array = data.ids(self.random, shape[:-1], id_type, rows, self.has("bad_ids", 0.4))
            ids = self.new_input(id_type, shape[:-1], array)
        elif self.random.random() < 0.4:
            array = data.ids(self.random, shape[:-1], id_type, rows, False)
            form = self.random.choice(["{0} + 1"] * self.has("bad_ids") + [f"{rows - 1} - {{0}}", "abs(-{0})"])
            ids = term(form, self.new_input(id_type, shape[:-1], array))
        else:
            ids = term(f"minimum(maximum({{0}}, 0), {rows - 1})", self.tensor(id_type, shape[:-1], depth))
        return term("gather({0}, {1})", table, ids)

    def product(self, dtype, shape, depth):
        inner = min(self.some_length(shape), 600) if self.random.random() < 0.95 else self.random.choice([257, 520])
        if inner * math.prod(shape) > 5 * self.most_elements:
            inner = 3
        if not shape or self.random.random() < 0.1:
            return term("matmul({0}, {1})", self.tensor(F32, (*shape, inner), depth), self.tensor(F32, (inner,), depth))
        batch = self.broadcastable(shape[:-2]) if self.random.random() < 0.5 else ()
        left = self.tensor(F32, (*shape[:-1], inner), depth)
        if self.random.random() < 0.5:
            return term("matmul({0}, {1})", left, self.tensor(F32, (*batch, inner, shape[-1]), depth - 1))
        return term("linear({0}, {1})", left, self.tensor(F32, (*batch, shape[-1], inner), depth - 1))

    def convolution(self, dtype, shape, depth):
        images, filters, *positions = shape if len(shape) == 4 else self.factors(math.prod(shape), 4)
        channels, stride, taps = (
            self.random.randint(1, 3),
            self.random.randint(1, 2),
            self.random.choices([1, 2, 3], k=2),
        )
        padded = [
            (count - 1) * stride + tap + self.random.randrange(stride)
            for count, tap in zip(positions, taps, strict=True)
        ]
        padding = self.random.randint(0, min(2, (min(padded) - 1) // 2))
        x = self.tensor(F32, (images, channels, *(length - 2 * padding for length in padded)), depth - 1)
        w = self.tensor(F32, (filters, channels, *taps), depth - 1)
        return self.reshaped(term(f"conv2d({{0}}, {{1}}, {stride}, {padding})", x, w), shape)

    def iota(self, dtype, shape, depth):
        counted = self.reshaped(term("iota({0})", self.whole(math.prod(shape))), shape)
        return counted if counted.value.type == dtype else term(f"{NAMES[dtype]}({{0}})", counted)
