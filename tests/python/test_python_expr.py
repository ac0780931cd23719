"""An expression built in Python is the program that the same spelling is as text."""

import inspect
import pickle
import re

import numpy as np
import pytest

import warpsmith as ws
from warpsmith import expr

RANDOM = np.random.default_rng(2)
INPUTS = {
    "x": RANDOM.uniform(0.5, 2, (4, 4)).astype(np.float32),
    "w": RANDOM.uniform(-2, 2, (4, 4)).astype(np.float32),
    "d": RANDOM.uniform(-2, 2, 4),
    "ids": np.array([3, 0]),
    "n": 2,
}
x, w, d, n = map(expr.name, "xwdn")


def functions_of_the_language():
    with pytest.raises(ws.Error, match="the functions are") as refusal:
        ws.Program("y = unheard_of(x)")
    return re.search(r"the functions are ([\w, ]+)", str(refusal.value))[1].split(", ")


def call_on_floats(function):
    """Nothing for a function that takes more than floats."""
    parameters = inspect.signature(getattr(expr, function)).parameters.values()
    needed = [each.name for each in parameters if each.default is each.empty]
    if not set(needed) <= {"x", "a", "b", "c", "other", "dy", "weight", "y", "low", "high"} or function.startswith(
        ("logical_", "bitwise_", "conv")
    ):
        return None
    return f"{function}({', '.join(['x * 3', 'w', 'x'][: len(needed)])})"


SPELLINGS = [
    *filter(None, map(call_on_floats, functions_of_the_language())),
    *(f"w {symbol} minimum(w, x)" for symbol in ["+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!="]),
    *(f"0.7 {symbol} x" for symbol in ["+", "-", "*", "/", "%", "//", "**", "<", ">="]),
    "-(x**w) % 0.3 // 0.1 + (-2) ** x",
    "x - (w - x) / -(w * -2) - -1e-3",
    "fma(x, w, 1)",
    "gate(other=x, x=w)",
    "x * 1.0000000596046448",  # As an f64 this is halfway between two f32s, and its digits are not.
    "where(w < 0, x, -1)",
    "gather(x, ids)",
    "(x + w)[1:, :-n]",
    "reshape(transpose(x, 0, 1), -1, n)",
    "iota(length(x, 0) + 1)",
    "conv2d(reshape(x, 1, 1, 4, 4), reshape(w, 4, 1, 2, 2), 2, 1)",
]

# Each program takes what it needs from INPUTS.
pytestmark = pytest.mark.filterwarnings("ignore::warpsmith.UnreadInputWarning")


def assert_same_program(built, text):
    got, expected = ws.Program(built).run(INPUTS), ws.Program(text).run(INPUTS)
    assert list(got) == list(expected)
    for name in expected:
        np.testing.assert_array_equal(got[name], expected[name], strict=True)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_python_and_the_parser_agree(spelling):
    built = eval(spelling, vars(expr) | {name: expr.name(name) for name in INPUTS})
    assert_same_program({"y": built}, f"y = {spelling}")


def test_operators_that_python_spells_differently():
    assert_same_program({"y": ~((w < 0) | (x < 1)) & (w < 1)}, "y = not (w < 0 or x < 1) and w < 1")
    assert_same_program({"y": np.float32(2) * abs(w) @ x}, "y = matmul(2 * abs(w), x)")
    assert_same_program({"y": expr.maximum(w, -np.inf)}, "y = maximum(w, -inf)")


def test_assignments_read_the_state_that_the_one_before_left():
    twice = x * 2
    built = [
        expr.let("h", twice + twice),
        expr.assign(x[n : n + 1], 5),
        expr.assign("y", twice + expr.name("h"), "f16"),
    ]
    assert_same_program(built, "let h = x * 2 + x * 2; x[n:n+1] = 5; y: f16 = x * 2 + h")


def test_a_shared_part_is_still_a_number_of_no_type():
    third, bound = expr.recip(3), n + 1
    assert_same_program({"y": (x * third)[:bound, :bound] * third}, "y = (x * recip(3))[:3, :3] * recip(3)")
    tenths = n * 0.1
    assert_same_program({"y": d * tenths + tenths}, "y = d * (n * 0.1) + n * 0.1")


def test_shared_parts_keep_the_text_short_and_hide_no_input():
    value = expr.name("_0")
    for _ in range(60):
        value = value + value
    program = pickle.loads(pickle.dumps(ws.Program({"y": value + expr.name("_1")})))
    assert len(program.text) < 2000
    assert program.run({"_0": np.array([1]), "_1": 1})["y"].tolist() == [2**60 + 1]


def test_a_tree_may_be_deeper_than_pythons_stack():
    value = x
    for _ in range(30_000):
        value = 1 + value
    assert ws.Program({"y": value}).run({"x": np.array([1])})["y"].tolist() == [30_001]


def test_an_error_points_into_the_programs_text():
    program = ws.Program({"y": x * 2, "z": expr.tanh(x) + d[1:]}, "built")
    assert program.text == "y = x * 2\nz = tanh(x) + d[1:]\n"
    with pytest.raises(ws.Error, match="WS-SHAPE-001.: built:2:13: "):
        program.run(INPUTS)


def test_lists_serve_as_tuples():
    assert_same_program({"y": expr.pad(expr.concat([x, w]), [[1, 0], [0, 2]])}, "y = pad(concat(x, w), (1, 0), (0, 2))")


def test_trees_assignments_and_functions_pickle():
    shared = expr.name("y") * 2
    for _ in range(40):
        shared = shared + shared
    built = [expr.let("y", x), expr.assign(w[0], n), expr.assign("z", shared, "bf16")]
    assert ws.Program(pickle.loads(pickle.dumps(built))).text == ws.Program(built).text
    assert ws.Program({"z": pickle.loads(pickle.dumps(shared))}).text == ws.Program({"z": shared}).text
    assert pickle.loads(pickle.dumps(expr.tanh)) is expr.tanh


def test_what_an_earlier_release_pickled_still_runs():
    built = (
        b"\x80\x04\x95r\x00\x00\x00\x00\x00\x00\x00\x8c\x0fwarpsmith._core\x94\x8c\x07Program\x94\x93\x94\x8cC"
        b"x[:1] = -1\nlet _0 = x * 2\ny = reshape(sum((_0 + _0))[0:], (-1), 1)\n\x94\x8c\x06old.ws\x94\x86\x94R\x94."
    )
    assert pickle.loads(built).run({"x": np.array([[1, 2], [3, 4]])})["y"].tolist() == [[-8], [28]]
    method = (
        b"\x80\x02c__builtin__\ngetattr\nq\x00cwarpsmith._core\nProgram\nq\x01X\t\x00\x00\x00y = x + 1q\x02X\x07"
        b"\x00\x00\x00programq\x03\x86q\x04Rq\x05X\x03\x00\x00\x00runq\x06\x86q\x07Rq\x08."
    )
    assert pickle.loads(method)({"x": np.array([1])})["y"].tolist() == [2]
    constant = b"cwarpsmith._core\nConstant\n(" + pickle.dumps(np.array([4]), 0).removesuffix(b".") + b"tR."
    assert pickle.loads(method)({"x": pickle.loads(constant)})["y"].tolist() == [5]
    error = pickle.loads(b"cwarpsmith\nError\n(VWS-GATHER-001\nVno such row\nI00\ntR.")
    assert (error.code, error.message, error.is_fault) == ("WS-GATHER-001", "no such row", False)


def test_the_stub_that_editors_read_has_each_function_with_its_parameters(root):
    stub = {}
    exec((root / "python/warpsmith/expr.pyi").read_text().replace("from ._core", "from warpsmith._core"), stub)
    for function in functions_of_the_language():
        declared, actual = (inspect.signature(each).parameters for each in (stub[function], getattr(expr, function)))
        assert [each.replace(annotation=each.empty) for each in declared.values()] == list(actual.values())


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: expr.name("a b"),
        lambda: expr.name("nan"),
        lambda: x[..., ...],
        lambda: x[[0, 1]],
        lambda: expr.sum(x, dim=0),
        lambda: expr.max(x, 0),
        lambda: expr.tanh((x, w)),
        lambda: expr.assign(x + 1, 0),
        lambda: expr.assign(x[0], 0, "bf16"),
        lambda: expr.let("y", x, "float"),
    ],
)
def test_what_the_language_lacks_is_refused(mistake):
    with pytest.raises(ws.Error, match="WS-PARSE"):
        mistake()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: 0 < x < 1,
        lambda: x + np.ones(2),
        lambda: x[True],
        lambda: list(x),
        lambda: x + None,
        lambda: ws.Program(b"y = x"),
    ],
)
def test_what_python_would_get_wrong_is_a_type_error(mistake):
    with pytest.raises(TypeError):
        mistake()
