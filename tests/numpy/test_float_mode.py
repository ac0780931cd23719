"""The thread's flush-to-zero and rounding settings change no bit of a lazy array."""

import contextlib
import ctypes
import functools
import platform

import numpy as np
import pytest

import warpsmith
import warpsmith.array as xp

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the mode is set through x86's fenv_t")

LIBM = ctypes.CDLL("libm.so.6")
MODES = [0x8040, 0x4000, 0x2000]  # Bits of MXCSR.
X = np.array([0, 1, 2, 3], np.float32)
TINY = np.float32(1e-40)
ODD = 2**24 + 1  # Halfway between two floats.


@contextlib.contextmanager
def float_mode(bits):
    saved, changed, after = ((ctypes.c_uint32 * 8)() for _ in range(3))
    LIBM.fegetenv(saved)
    changed[:] = [*saved[:7], saved[7] | bits]
    LIBM.fesetenv(changed)
    try:
        yield
        LIBM.fegetenv(after)
    finally:
        LIBM.fesetenv(saved)
    assert after[7] >> 6 == changed[7] >> 6  # The lowest bits are flags.


def assigned(x, index, value):
    y = x * 1
    y[index] = value
    return y


# Each takes a namespace and an array of it. NumPy, in the standard mode, gives the expected bits.
CASES = {
    "a NumPy scalar": lambda m, x: x * TINY,
    "a Python float": lambda m, x: x * 1e-40,
    "a Python integer": lambda m, x: x * ODD,
    "a tiny exponent": lambda m, x: m.astype(x[:1], m.float64) ** 1e-320,
    "where": lambda m, x: m.where(x > 1, x, 1e-40),
    "clip": lambda m, x: m.clip(x, 1e-40, 2.1),
    "full_like": lambda m, x: m.full_like(x, 0.7) + m.full_like(x, 0.1),
    "a scalar assigned": lambda m, x: assigned(x, 0, TINY),
    "a list assigned": lambda m, x: assigned(x, slice(3), [1e-40, 0.1, 0.7]),
    "a number assigned through a mask": lambda m, x: assigned(x, x > 1, 1e-40),
    "a branch": lambda m, x: x if (x * 1e-40)[1] else -x,
    "a float taken out": lambda m, x: x * float((x * 1e-40)[1]),
}
NUMPY_CASES = {
    "full": lambda m, x: x * np.full((4,), 1e-40, dtype=np.float32),
    "arange": lambda m, x: np.arange(0.1, 1.0, 0.3),
    "linspace": lambda m, x: np.linspace(0.1, 0.9, 4),
    "gradient": lambda m, x: np.gradient(x.astype(float), 0.7, edge_order=2),
    "pad": lambda m, x: np.pad(x, 1, constant_values=1e-40),
    "an initial value": lambda m, x: np.max(-x, initial=1e-40),
    "a list converted": lambda m, x: np.array([x[0], 1e-40, 0.1], np.float32),
}
STANDARD_CASES = {
    "full": lambda m, x: x * m.full((4,), 1e-40, dtype=m.float32),
    "arange": lambda m, x: m.arange(0.1, 1.0, 0.3),
    "linspace": lambda m, x: m.linspace(0.1, 0.9, 4),
    "asarray": lambda m, x: m.asarray([1e-40, 0.1, 0.7], dtype=m.float32),
}
each_mode = pytest.mark.parametrize("bits", MODES, ids=["flush", "upward", "downward"])


@each_mode
@pytest.mark.parametrize("name", CASES | NUMPY_CASES)
def test_a_fused_function_ignores_the_mode_and_records_nothing_of_it(name, bits):
    case = (CASES | NUMPY_CASES)[name]
    fused = functools.partial(warpsmith.fuse(case), np)
    x = np.repeat(X, step := 1 + MODES.index(bits))[::step]  # Each layout has tapes of its own.
    with float_mode(bits):
        recorded, played = fused(x), fused(x)
    assert recorded.tobytes() == played.tobytes() == fused(x).tobytes() == case(np, X).tobytes()


@each_mode
@pytest.mark.parametrize("name", CASES | STANDARD_CASES)
def test_a_standard_array_ignores_the_mode(name, bits):
    case = (CASES | STANDARD_CASES)[name]
    with float_mode(bits):
        result = np.asarray(case(xp, xp.asarray(X)))
    assert result.tobytes() == case(np, X).tobytes()


@each_mode
@pytest.mark.parametrize("number", [TINY, 1e-40, ODD, 0.1])
def test_a_number_given_to_a_program_ignores_the_mode(number, bits):
    with float_mode(bits):
        given = warpsmith.Program("y = x * s").run({"x": X, "s": number})["y"]
        built = warpsmith.Program({"y": warpsmith.expr.name("x") * number}).run({"x": X})["y"]
    assert given.tobytes() == built.tobytes() == (X * number).tobytes()
