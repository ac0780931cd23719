"""Programs on NumPy and DLPack arrays. Expected values are NumPy's."""

import copy
import gc
import pickle
import sys
import threading
import types
import weakref

import ml_dtypes
import numpy as np
import pytest

import warpsmith as ws

X = np.random.default_rng(1).standard_normal((6, 10)).astype(np.float32)
DOUBLE = ws.Program("y = x * 2")


def assert_same(got, expected):
    assert (type(got), got.dtype, got.shape) == (np.ndarray, expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


def refusal(call, *arguments, **keywords):
    with pytest.raises(ws.Error) as caught:
        call(*arguments, **keywords)
    return caught.value


def misaligned(array):
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


def record_field(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", np.uint8)])
    records["value"] = array
    return records["value"]


class Foreign:
    """An array that speaks nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class StandardForeign(Foreign):
    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda result: StandardForeign(np.from_dlpack(result)))


LAYOUTS = {
    "row-major": X,
    "transposed": X.T,
    "stepped": X[::2, 1::3],
    "reversed": X[::-1, ::-1],
    "broadcast": np.broadcast_to(X[0], (4, 10)),
    "no axes": X[1, 1, ...],
    "empty": X[:0],
    "misaligned": misaligned(X)[::-1, ::2],
}
NUMPY_LAYOUTS = LAYOUTS | {"byte-swapped": X.astype(">f4"), "record field": record_field(X)}


@pytest.mark.parametrize("device", ["cpu", "emulator", "reference"])
@pytest.mark.parametrize("layout", NUMPY_LAYOUTS)
def test_any_numpy_layout_is_read(layout, device):
    x = NUMPY_LAYOUTS[layout]
    assert_same(DOUBLE.run({"x": x}, device=device)["y"], np.asarray(x * 2))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_dlpack_layout_is_read(layout):
    assert_same(DOUBLE.run({"x": Foreign(LAYOUTS[layout])})["y"], np.asarray(LAYOUTS[layout] * 2))


TYPES = {"f32": "f4", "f64": "f8", "f16": "f2", "bf16": ml_dtypes.bfloat16, "i32": "i4", "i64": "q", "bool": "?"}


@pytest.mark.parametrize("name", TYPES)
def test_every_storage_type_comes_and_goes(name):
    x = (X * 3).astype(TYPES[name]).T
    assert_same(ws.Program(f"y: {name} = x").run({"x": x})["y"], x)


def test_bf16_results_are_rounded_as_ml_dtypes_rounds():
    assert_same(ws.Program("y: bf16 = x").run({"x": X})["y"], X.astype(ml_dtypes.bfloat16))


@pytest.mark.parametrize("wrap", [lambda array: array, Foreign, OldForeign])
def test_arrays_are_not_copied(wrap):
    x = X.copy()
    held = ws.constant(wrap(x.T))
    x += 1  # Breaks the promise, but before the first run.
    y = wrap(np.zeros((10, 12), np.float32)[:, ::2])
    assert DOUBLE.run({"x": held}, out={"y": y}, device="cpu")["y"] is y
    assert_same(np.from_dlpack(y), x.T * 2)


def test_results_come_back_in_the_callers_library():
    y = ws.Program("y = a + b").run({"a": X, "b": StandardForeign(X)})["y"]
    assert type(y) is StandardForeign
    assert_same(y.array, X + X)


def test_an_input_is_updated_in_place_only_if_asked():
    program, x = ws.Program("x = x + 1"), X.copy()
    assert_same(program.run({"x": x})["x"], X + 1)
    assert_same(x, X)
    program.run({"x": x}, out={"x": x})
    assert_same(x, X + 1)


@pytest.mark.parametrize("number", [3, -0.1, 2**70, np.float32(0.3), np.uint8(7), np.float16(2), ml_dtypes.bfloat16(3)])
def test_numbers_take_the_type_of_their_use(number):
    assert_same(ws.Program("y = x * s").run({"x": X, "s": number})["y"], X * np.float32(float(number)))


def test_whole_numbers_are_exact_and_truth_values_are_bool():
    program = ws.Program("y = where(flag, i + n, i)")
    assert program.run({"flag": True, "i": np.array([1]), "n": 2**60 + 1})["y"].tolist() == [2**60 + 2]
    assert program.run({"flag": np.False_, "i": np.array([1]), "n": 5})["y"].tolist() == [1]


def test_a_constant_keeps_its_array_alive_and_no_longer():
    w = np.eye(10, dtype=np.float32) * 2
    watched, weight = weakref.ref(w), ws.constant(w)
    del w
    program = ws.Program("y = linear(x, w)")
    assert_same(program.run({"x": X, "w": weight})["y"], X * 2)
    assert_same(program.run({"x": X, "w": pickle.loads(pickle.dumps(weight))})["y"], X * 2)
    del weight
    assert watched() is None


@pytest.mark.parametrize("wrap", [lambda array: array, StandardForeign])
def test_a_run_keeps_no_reference(wrap):
    x = X.copy()
    before = sys.getrefcount(x)
    DOUBLE.run({"x": wrap(x)}, out={"y": wrap(x)})
    DOUBLE.run({"x": wrap(x)})
    refusal(DOUBLE.run, {"x": wrap(x)}, device="abacus")
    gc.collect()
    assert sys.getrefcount(x) == before


def test_an_input_that_is_not_read_gets_a_warning_at_the_callers_line():
    program = ws.Program("let eps = 0.5; y = x + eps")
    with pytest.warns(ws.UnreadInputWarning, match="does not read 'eps', 'note'$") as caught:
        assert_same(program.run({"eps": 5, "x": X, "note": "text"})["y"], X + np.float32(0.5))
    assert [each.filename for each in caught] == [__file__]
    with pytest.warns(ws.UnreadInputWarning, match="does not read 'eps'$"):
        program.compile({"x": "f32[4]", "eps": "f32"})
    with pytest.warns(ws.UnreadInputWarning, match="0, 1, .*, 7 or 992 more$"):
        program.run({"x": X} | dict.fromkeys(range(1000)))


@pytest.mark.filterwarnings("error")
def test_the_warning_as_an_error_comes_before_any_write():
    x = X.copy()
    with pytest.raises(ws.UnreadInputWarning):
        DOUBLE.run({"x": x, "y": x}, out={"y": x})
    assert_same(x, X)


@pytest.mark.parametrize("device", ["cpu", "emulator", "reference"])
def test_a_masked_element_is_refused_wherever_it_is_given(device):
    total, masked = ws.Program("y = sum(x)"), np.ma.array([1, -9999, 2], np.float32, mask=[0, 1, 0])
    calls = [
        lambda: total.run({"x": masked}, device=device),
        lambda: total.run({"x": masked[1]}, device=device),
        lambda: total.run({"x": X[0]}, out={"y": masked[1:2]}, device=device),
        lambda: ws.constant(masked),
    ]
    assert all("has a mask" in refusal(call).message for call in calls)
    assert total.run({"x": masked.filled(0)}, device=device)["y"].tolist() == [masked.sum()]


def test_a_masked_array_is_taken_while_it_hides_nothing():
    x = np.ma.array(X, mask=False, copy=True)
    held = ws.constant(x)
    assert_same(DOUBLE.run({"x": x})["y"], X * 2)
    assert_same(DOUBLE.run({"x": held})["y"], X * 2)
    x.mask[0, 0] = True
    assert "input 'x': this array has a mask" in refusal(DOUBLE.run, {"x": held}).message


@pytest.mark.parametrize("dtype", ["c8", "c16", np.longdouble, "M8[ns]", "m8[s]", object, "U3", "f8,i8"])
def test_no_cast_is_advised_that_would_lose_data(dtype):
    assert "float32" not in refusal(DOUBLE.run, {"x": np.zeros(3, dtype)}).message


def test_any_mapping_will_do():
    assert_same(DOUBLE.run(types.MappingProxyType({"x": X}))["y"], X * 2)
    with pytest.raises(TypeError, match="mapping by name"):
        DOUBLE.run(X)


@pytest.mark.parametrize(
    ("inputs", "options", "code", "words"),
    [
        ({}, {}, "WS-INPUT-001", "the inputs are x"),
        ({"x": [1.0]}, {}, "WS-INPUT-003", "input 'x': this list is not"),
        ({"x": None}, {}, "WS-INPUT-003", "numpy.asarray"),
        ({"x": X.astype(np.complex64)}, {}, "WS-INPUT-003", "complex64 cannot be used; give its .real and .imag"),
        ({"x": X.astype(ml_dtypes.float8_e5m2)}, {}, "WS-INPUT-003", "astype(numpy.float32)"),
        ({"x": Foreign(X.astype(np.complex64))}, {}, "WS-INPUT-003", ".real and .imag"),
        ({"x": Foreign(record_field(X))}, {}, "WS-INPUT-003", "could not be shared"),
        ({"x": np.zeros([1] * 17, np.float32)}, {}, "WS-TENSOR-001", "17 axes"),
        ({"x": X}, {"device": "cpuu"}, "WS-RUN-001", "did you mean 'cpu'"),
        ({"x": X}, {"out": {"z": X.copy()}}, "WS-RUN-003", "'z' is not an output"),
        ({"x": X}, {"out": {"y": X.T.copy()}}, "WS-RUN-003", "f32[10,6]"),
        ({"x": X}, {"out": {"y": np.broadcast_to(X, X.shape)}}, "WS-RUN-003", "output 'y': this array is read-only"),
        ({"x": X}, {"out": {"y": Foreign(np.broadcast_to(X, X.shape))}}, "WS-RUN-003", "read-only"),
        ({"x": X}, {"out": {"y": X.astype(">f4")}}, "WS-RUN-003", "byte-swapped"),
    ],
)
def test_bad_calls_are_refused_with_a_code(inputs, options, code, words):
    error = refusal(DOUBLE.run, inputs, **options)
    assert (error.code, error.is_fault) == (code, False)
    assert words in error.message


def test_a_misspelt_input_gets_a_suggestion():
    assert "did you mean 'wieght'" in refusal(ws.Program("y = weight").run, {"wieght": X}).message


def test_an_error_says_where_and_survives_pickling():
    error = pickle.loads(pickle.dumps(refusal(ws.Program, "y = x\nz = tanhh(x)", "mine.ws")))
    assert error.code == "WS-PARSE-003"
    assert str(error).startswith("error[WS-PARSE-003]: mine.ws:2:5")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda program: pickle.loads(pickle.dumps(program))])
def test_a_program_pickles(duplicate):
    program = duplicate(ws.Program("\ufeff# déjà\r\ny = a - b; z = y", "mine.ws"))
    assert (program.inputs, program.outputs) == (["a", "b"], ["y", "z"])
    assert_same(program.run({"a": X, "b": 1})["z"], X - 1)
    assert "mine.ws" in refusal(program.run, {}).message


def test_a_programs_method_pickles():
    assert_same(pickle.loads(pickle.dumps(DOUBLE.run))({"x": X})["y"], X * 2)


def test_other_threads_go_on_during_a_run():
    """Switching is made so rare that this thread gets its turn only when the other one lets go of the GIL."""
    size = 1 << 18  # A smaller run may be so brief that it keeps the GIL.
    x, runs, stop = np.zeros(size, np.float32), [], threading.Event()

    def work():
        while len(runs) < 20_000 and not stop.is_set():
            DOUBLE.run({"x": x}, out={"y": x}, threads=1)
            runs.append(None)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        seen = len(runs)
        stop.set()
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen < 20_000
