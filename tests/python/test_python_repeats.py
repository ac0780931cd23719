"""Calls that come often enough to be replayed. Expected values are NumPy's."""

import inspect
import sys

import ml_dtypes
import numpy as np
import pytest

import warpsmith as ws

CALLS = 20
RANDOM = np.random.default_rng(3)
VIEWS = {
    "plain": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::2],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "empty": lambda x: x[:0],
    "one element": lambda x: x[1, 1, ...],
    "large": lambda x: np.tile(x, (40, 100)),
}


def sample(dtype=np.float32):
    return RANDOM.integers(0, 9, (4, 10)).astype(dtype)


def warmed(text, inputs, **options):
    program = ws.Program(text)
    for _ in range(CALLS):
        program.run(inputs, device="cpu", **options)
    return program


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8, ml_dtypes.bfloat16])
@pytest.mark.parametrize("view", VIEWS)
def test_every_result_keeps_its_own_values_and_layout(view, dtype):
    program = ws.Program("y: bf16 = x * k" if dtype is ml_dtypes.bfloat16 else "y = x * k")
    arrays = [VIEWS[view](sample(dtype)) for _ in range(CALLS)]
    results = [program.run({"x": x, "k": k}, device="cpu", order="K")["y"] for k, x in enumerate(arrays)]
    for k, (x, y) in enumerate(zip(arrays, results, strict=True)):
        assert (type(y), y.dtype, y.shape, y.strides) == (np.ndarray, dtype, x.shape, results[0].strides)
        assert y.flags.writeable and y.ctypes.data % 64 == 0
        np.testing.assert_array_equal(y, x * dtype(k))


def test_results_come_in_the_programs_order_whichever_were_given():
    x, z = sample(), sample()
    program = warmed("y = x + 1; z = x * 2; w = -x", {"x": x}, out={"z": z})
    counts = sys.getrefcount(x), sys.getrefcount(z)
    results = program.run({"x": x}, out={"z": z}, device="cpu")
    assert list(results) == ["y", "z", "w"] and results["z"] is z
    np.testing.assert_array_equal(list(results.values()), [x + 1, x * 2, -x])
    del results
    assert (sys.getrefcount(x), sys.getrefcount(z)) == counts


def test_an_array_that_only_looks_like_the_last_is_still_examined():
    x, y = sample(), sample()
    program = warmed("y = x * 2", {"x": x}, out={"y": y})
    swapped = x.astype(x.dtype.newbyteorder())
    np.testing.assert_array_equal(program.run({"x": swapped}, out={"y": y}, device="cpu")["y"], x * 2)
    with pytest.raises(ws.Error, match="input 'x'.*mask"):
        program.run({"x": np.ma.masked_less(x, 5)}, out={"y": y}, device="cpu")
    with pytest.raises(ws.Error, match="the output 'y' is i32"):
        program.run({"x": x.view(np.int32)}, out={"y": y}, device="cpu")
    with pytest.raises(ws.Error, match="'other' is not an output"):
        program.run({"x": x}, out={"y": y, "other": y}, device="cpu")
    with pytest.warns(ws.UnreadInputWarning):
        program.run({"x": x, "other": x}, out={"y": y}, device="cpu")
    y.flags.writeable = False
    with pytest.raises(ws.Error, match="output 'y'.*read-only"):
        program.run({"x": x}, out={"y": y}, device="cpu")


def test_an_output_may_start_to_overlap_an_input():
    x = np.arange(100, dtype=np.float32)
    program = warmed("y = x * 2", {"x": x[:40]}, out={"y": x[50:90]})
    for start in [0, 1, 39]:
        expected = x[:40] * 2
        program.run({"x": x[:40]}, out={"y": x[start : start + 40]}, device="cpu")
        np.testing.assert_array_equal(x[start : start + 40], expected)


def test_run_takes_its_arguments_as_a_python_function_would():
    x, program = sample(), ws.Program("y = x * 2")
    keywords = {"".join("inputs"): {"x": x}, "threads": np.int64(1), "device": None, "order": "K"}
    np.testing.assert_array_equal(program.run(**keywords)["y"], x * 2)
    assert list(inspect.signature(program.run).parameters)[:2] == ["inputs", "out"]
    for call in [
        lambda: program.run(),
        lambda: program.run({"x": x}, None),
        lambda: program.run({"x": x}, inputs={"x": x}),
        lambda: program.run({"x": x}, outs={}),
        lambda: program.run({"x": x}, threads="2"),
        lambda: program.run({"x": x}, threads=2**40),
        lambda: program.run({"x": x}, device=0),
        lambda: ws.Program.__new__(ws.Program).run({"x": x}),
    ]:
        with pytest.raises(TypeError):
            call()


def test_a_constant_that_changes_is_read_again():
    x, base = sample(), np.ones((65, 10), np.float32)
    inputs = {"x": x, "w": ws.constant(base[1:])}
    program = warmed("y = linear(x, w)", inputs)
    base *= 3
    np.testing.assert_array_equal(program.run(inputs, device="cpu")["y"], x @ base[1:].T)
