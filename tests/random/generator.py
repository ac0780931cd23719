"""Makes a case from a seed."""

import re
from dataclasses import replace
from random import Random

import numpy as np
from case import Case
from contract import BOOL, F32, F64, I32, I64, NAMES, convert, is_float
from expressions import COMMON_FEATURES, FAMILIES, term
from layer_steps import LayerSteps
from layouts import Memory
from semantics import Invalid, Statement, may_annotate

TARGETS = ["sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_103", "sm_120", "sm_121"]
KINDS_RECUR = 40  # Any run of this many seeds has every kind of program.

# Either side of a vector, a warp, a tile of a sum, and the widths at which a GPU's row kernel changes shape.
SHORT = [1, 2, 3, 4, 5, 7, 8, 12, 16]
WIDE = [31, 32, 33, 64, 100, 256, 257, 768, 1024, 1025, 2049]
HUGE = [16_400, 33_000]


def liveliness(value):
    """The share of a float's elements that are finite and not zero, or of another type's that are not all alike."""
    x = convert(value.array, F64).ravel()
    if x.size < 2 and not is_float(value.type):
        return 1
    if not is_float(value.type):
        return float(x.min() != x.max())
    return np.mean(np.isfinite(x) & (x != 0)) if x.size else 1


def rescaled(x):
    """Brings the typical float back near 1, so that a long program neither overflows nor fades."""
    magnitudes = np.abs(convert(x.value.array, F64))
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes != 0)]
    if not is_float(x.value.type) or magnitudes.size == 0:
        return x
    typical = np.sort(magnitudes)[magnitudes.size * 3 // 4]
    return x if 1 / 8 < typical < 8 or not 1e-30 < typical < 1e30 else term(f"{{0}} * {1 / typical:.2g}", x)


class Generator(LayerSteps):
    def __init__(self, random, features, lengths, most_elements):
        memory = Memory(random, is_plain="layouts" not in features, has_order="orders" in features)
        super().__init__(random, features, memory, lengths, most_elements)
        self.statements = []
        self.mentioned = set()
        self.read_for = {}  # By name, the words that its latest assignment read.

    def emit(self, left, right):
        statement = Statement.parse(f"{left} = {right.text}")
        self.read_for[statement.name] = re.findall(r"\w+", right.text + left * ("[" in left))
        self.mentioned.update(self.read_for[statement.name])
        if statement.name not in self.mentioned:  # A name that is assigned before it is read is no input after all.
            self.state.variables.pop(statement.name, None)
            self.mentioned.add(statement.name)
        self.state.execute(statement, right.value)
        self.statements.append(statement)
        if statement.name not in self.scope[-8:]:
            self.scope.append(statement.name)
        self.unread[statement.name] = None
        return statement.name

    def define(self, right, is_let=True, annotation=""):
        return self.emit(f"{'let h' if is_let else 'y'}{len(self.statements)}{annotation}", right)

    def lively(self, make):
        """The first of a few tries whose values have not collapsed."""
        for _ in range(5):
            unread = dict(self.unread)
            result = make()
            if liveliness(result.value) >= 0.7:
                break
            self.unread = unread
        return result if result.value.is_number or self.has("awkward_values", 0.3) else rescaled(result)

    def expression(self, dtype, shape):
        depth = self.random.choice([0, 1] if self.has("copies", 0.3) else [1, 1, 2, 2, 3])
        return self.lively(lambda: self.tensor(dtype, shape, depth))

    def some_shape(self):
        if self.scope and self.random.random() < 0.75:
            return self.state.read(self.random.choice(self.scope[-6:])).shape
        shape = ()
        for _ in range(self.random.choice([0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4])):
            shape = (self.some_length(shape), *shape)
        return shape

    def some_target(self):
        if not self.scope or self.random.random() < 0.15:
            return self.new_input(self.some_storage(self.some_type()), self.some_shape()).text
        inputs = [name for name in self.scope[-12:] if self.state.variables[name].is_input]
        return self.random.choice(inputs if inputs and self.random.random() < 0.7 else self.scope[-12:])

    def statement(self):
        weights = {
            self.new_name: 5,
            self.reassignment: 3,
            self.slice_assignment: 3 * self.has("slice_assignments"),
            self.chained_name: 6 * self.has("chains"),
            self.updates: 2 * (self.has("chains") and self.has("slice_assignments")),
            self.overwriting: 4 * self.has_family_steps(),
            self.saved_copy: 1.5 * self.has("copies"),
            self.exchange: 1 * self.has("copies"),
            self.number_output: 0.3 * self.has("number_arithmetic"),
            self.hiding: 0.2,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()

    def new_name(self):
        dtype, annotation = self.some_type(), ""
        right = self.expression(dtype, self.some_shape())
        if self.has("annotations", 0.4):
            storage = self.some_storage(self.some_type()) if self.random.random() < 0.5 else right.value.array.dtype
            if may_annotate(dtype, storage):
                annotation = f": {NAMES[storage]}"
        self.define(right, self.random.random() < 0.6, annotation)

    def chained_name(self, depth=2):
        if self.scope and self.random.random() < 0.6:
            start = self.read(self.random.choice(self.scope[-4:]))
        else:
            start = self.tensor(self.some_type(), self.some_shape(), self.random.randint(0, depth))
        self.define(self.lively(lambda: self.chain(start, self.random.randint(1, 5))), self.random.random() < 0.6)

    def updates(self):
        """Assigns to several parts of one tensor, from its present and earlier versions and views of them."""
        name = self.some_target()
        whole, versions = self.state.read(name), [name]
        if not whole.shape:
            return self.new_name()
        for _ in range(self.random.randint(1, 5)):
            if self.random.random() < 0.3:
                versions.append(self.define(self.read(name)))
            elif self.random.random() < 0.2:
                self.define(self.chain(self.read(self.random.choice(versions)), 1), self.random.random() < 0.7)
            left, right = self.twin_windows(whole.shape)
            part = term(f"{{0}}[{right}]", self.read(self.random.choice(versions)))
            if self.random.random() < 0.3:
                part = self.operand(whole.type, part.value.shape, 0)
            elif self.random.random() < 0.6:
                part = self.arithmetic_on(part, 0)
            self.emit(f"{name}[{left}]", part)
        return None

    def overwriting(self):
        """Replaces a tensor, or a part of it, with a function of itself, as in `x = sort(x)`."""
        name = self.some_target()
        shape, left, right = self.state.read(name).shape, "", ""
        if shape and self.has("slice_assignments", 0.4):
            left, right = (f"[{each}]" for each in self.twin_windows(shape))
            right = self.random.choice([left, right])
        self.emit(name + left, self.lively(lambda: self.transformed(term("{0}" + right, self.read(name)))))

    def reassignment(self):
        name = self.some_target()
        old = self.state.read(name)
        if old.type != BOOL and self.random.random() < 0.6:
            form = self.random.choice(["{0} + {1}", "{0} - {1}", "{0} * {1}"])
            self.emit(name, self.lively(lambda: term(form, self.read(name), self.operand(old.type, old.shape, 2))))
        else:
            is_input = self.state.variables[name].is_input
            is_widened = is_input and name in self.mentioned and self.has("widening", 0.3)
            shape = self.broadcastable(old.shape) if is_input else old.shape
            self.emit(name, self.expression(self.narrower(old.type) if is_widened else old.type, shape))

    def some_part(self, shape):
        least = 0 if self.has("empty", 0.2) else 1
        return tuple(
            self.random.choice([n, n, min(n, 1), max(n - 1, min(n, 1)), self.random.randint(min(n, least), n)])
            for n in shape
        )

    def slice_assignment(self):
        name = self.some_target()
        whole = self.state.read(name)
        if not whole.shape:
            return self.new_name()
        if whole.shape[0] and self.has("indexing", 0.2):
            right = self.expression(whole.type, self.broadcastable(whole.shape[1:]))
            return self.emit(f"{name}[{self.whole(self.some_axis(whole.shape[0])).text}]", right)
        part, choice = self.some_part(whole.shape), self.random.random()
        if choice < 0.15 and whole.type != BOOL:
            right = self.number(whole.type)
        elif choice < 0.35:  # Another part of the same tensor, as in a shift or a stencil.
            form = self.random.choice(["{0}[%s]", "{0}[%s] + {0}[%s]"][: 1 + (whole.type != BOOL)])
            right = term(form % tuple(self.window(whole.shape, part) for _ in range(form.count("%"))), self.read(name))
        else:
            right = self.expression(whole.type, self.broadcastable(part))
        if self.has("numbers", 0.3):
            start = self.whole(self.random.randint(0, whole.shape[0] - part[0])).text
            rest = [self.window((n,), (kept,)) for n, kept in zip(whole.shape[1:], part[1:], strict=True)]
            return self.emit(f"{name}[{', '.join([f'{start}:{start} + {part[0]}', *rest])}]", right)
        return self.emit(f"{name}[{self.window(whole.shape, part)}]", right)

    def saved_copy(self):
        """Saves a tensor or a part of it, lets other statements change it, and perhaps puts the saved part back."""
        name = self.some_target()
        shape = self.state.read(name).shape
        window = f"[{self.window(shape, self.some_part(shape))}]" if shape and self.random.random() < 0.7 else ""
        saved = self.define(term("{0}" + window, self.read(name)), is_let=self.random.random() < 0.8)
        dtype = self.state.read(name).type
        self.emit(name, self.lively(lambda: term("not {0}" if dtype == BOOL else "{0} * 3", self.read(name))))
        if self.has("slice_assignments", 0.6):
            self.emit(name + window, self.read(saved))

    def exchange(self):
        """Copies one tensor over another, or swaps the two."""
        first = self.some_target()
        old = self.state.read(first)
        second = self.new_input(old.array.dtype, old.shape).text
        whole = "[:]" if old.shape and self.has("slice_assignments", 0.5) else ""
        saved = self.define(self.read(first)) if self.random.random() < 0.5 else None
        self.emit(first + whole, self.read(second))
        if saved:
            self.emit(second + whole, self.read(saved))

    def number_output(self):
        """An output that no tensor gives a type, or that is only annotated."""
        dtype = self.random.choice([F32, F64, I32, I64])
        if self.random.random() < 0.5:
            return self.define(self.number(dtype), False, f": {NAMES[self.some_storage(dtype)]}")
        number = self.new_number(dtype, self.random.choice([0.1, 2.0, -1e30] if is_float(dtype) else [3, -1000]))
        name = self.define(term(self.random.choice(["{0}", "{0} * 2", "1 - abs({0})"]), number), False)
        self.scope.remove(name)  # Nothing may read it, since `compile` can give it another type.
        return self.unread.pop(name)

    def hiding(self):
        name = self.some_target()
        if name in self.state.output_names:
            return self.new_name()
        return self.emit(f"let {name}", self.expression(self.some_type(), self.some_shape()))

    def close_scope(self):
        """Makes outputs of most values that nothing has read, or they would not be computed."""
        for name in list(self.unread):
            if name not in self.state.output_names and (self.random.random() < 0.9 or not self.state.output_names):
                self.define(self.read(name), is_let=False)
        self.scope, self.unread = [], {}

    def mixed(self, count):
        while len(self.statements) < count:
            self.statement()

    def chained(self, count):
        """Only chains and updates, which name few lengths, so that the program often fits other sizes."""
        while len(self.statements) < count:
            if self.has("slice_assignments", 0.3):
                self.updates()
            elif self.has_family_steps() and self.random.random() < 0.3:
                self.overwriting()
            else:
                self.chained_name(depth=0)

    def independent(self, count):
        """Many small groups that share no tensor, as an optimiser's updates do."""
        shape, size, pattern = self.some_shape() or (4,), self.random.randint(1, 4), self.random.getrandbits(64)
        are_alike, outer = self.random.random() < 0.5, self.random
        while len(self.statements) < count:
            self.new_input(F32, shape)
            self.random = Random(pattern) if are_alike else outer
            for _ in range(size):
                self.statement()
            self.random = outer
            self.close_scope()

    def there_and_back(self, count):
        """A chain whose every value is needed again in reverse order, as in backpropagation."""
        dtype, shape = self.random.choice([F32, F32, F64]), self.some_shape() or (4,)
        forms = ["tanh({0}) + {1}", "{0} * {1} + 0.5", "abs({0}) - {1}", "{0} - max({0}) * 0.25 + {1}"]
        forms = self.random.sample(forms[: 3 + self.has("reductions")], 2)
        chain = [self.new_input(dtype, shape).text]
        for _ in range(count // 2):
            form = self.random.choice(forms)
            step = self.lively(lambda: term(form, self.read(chain[-1]), self.operand(dtype, shape, 0)))  # noqa: B023
            chain.append(self.define(step))
        gradient = self.new_input(dtype, shape).text
        for name in reversed(chain):
            self.emit(gradient, rescaled(term("{0} * 0.75 + {1}", self.read(gradient), self.read(name))))

    def recurrence(self, count):
        """One tensor that is updated again and again, each time from a reduction of itself."""
        dtype, shape = self.random.choice([F32, F32, F64]), self.some_shape()
        name = self.new_input(dtype, tuple(max(length, 2) for length in shape[-2:]) or (4,)).text
        forms = ["{0} - sum({0}) * 0.01", "{0} * 0.9 + max({0}) * 0.05", "min({0}) * 0.1 - {0}"]
        forms = self.random.sample(forms, self.random.randint(1, 3))
        for _ in range(count):
            self.emit(name, rescaled(term(self.random.choice(forms), self.read(name))))

    def case(self):
        self.close_scope()
        random = self.random
        numbers = {name: self.state.inputs[name] for name in self.number_types}
        case = Case(self.statements, self.memory.buffers, self.tensors, numbers, self.number_types).without_unread()
        outputs = case.expected.outputs()
        constants = frozenset(name for name in case.tensors if name not in outputs and self.has("constants", 0.3))
        read_only = {case.tensors[name].buffer for name in constants}
        out_share, run_time_share = random.choice([0.5, 1, 1]), random.choice([0.2, 0.5, 1])

        def sources(output):
            return [case.tensors[name] for name in self.read_for[output] if name in case.tensors]

        out = {
            name: self.memory.destination(array, case.tensors.get(name), sources(name), read_only)
            for name, array in outputs.items()
            if random.random() < out_share
        }
        # Equal lengths are left open together, as a batch's would be. One of 1 may broadcast, so it stays fixed.
        lengths = sorted({length for view in case.tensors.values() for length in view.shape if length > 1})
        open_lengths = [length for length in lengths if random.random() < run_time_share]
        axes = frozenset(
            (name, axis)
            for name, view in case.tensors.items()
            for axis, length in enumerate(view.shape)
            if length in open_lengths and random.random() < 0.9
        )
        target, threads = random.choice(TARGETS), random.choice([1, 1, 2, 3])
        case = replace(case, buffers=self.memory.buffers, out=out, constants=constants, run_time_axes=axes)
        return replace(case, target=target, threads=threads, keeps_order=self.has("kept_order"))


@np.errstate(all="ignore")
def generate(seed, without=()):
    """The case of a seed. Its remainder chooses the kind of program."""
    random = Random(seed)
    style, count = {
        0: (Generator.mixed, random.randint(100, 300)),
        10: (Generator.independent, random.randint(100, 500)),
        20: (Generator.there_and_back, random.randint(100, 600)),
        30: (Generator.recurrence, random.randint(50, 400)),
    }.get(seed % KINDS_RECUR, (Generator.mixed, random.randint(10, 50) if seed % 5 == 0 else random.randint(1, 8)))
    if seed % 5 in (1, 3):
        style, count = Generator.chained, random.randint(1, 4)
    share = random.choice([0.3, 0.5, 0.8] if seed % KINDS_RECUR != 10 else [0.1, 0.3])
    features = {feature for feature in COMMON_FEATURES if random.random() < share}
    features |= set(random.sample(FAMILIES, random.choice([0, 1, 2, 2, 3])))
    features |= {"integers"} if random.random() < 0.15 else set()
    if style is Generator.chained:
        features |= set(random.sample(["reductions", "axes", "indexing", "joins"], 3))
    features -= set(without)
    if count > 50:  # One NaN, empty tensor or bad id would hide the rest of a long program.
        features -= {"awkward_values", "empty", "bad_ids"}
    lengths = random.sample(SHORT, 3) + [0] * ("empty" in features and random.random() < 0.5)
    if random.random() < (0.5 if count <= 50 else 0.3):
        lengths.append(random.choice(WIDE if count > 8 or random.random() < 0.9 else HUGE))
    generator = Generator(
        random, features, lengths, most_elements=40_000 if count <= 8 else 4096 if count <= 50 else 1024
    )
    try:
        style(generator, count)
        return generator.case()
    except Invalid:  # About one program in a thousand is ill-shaped or huge, and another of its kind takes its place.
        return generate(seed + KINDS_RECUR * 10**9, without)
