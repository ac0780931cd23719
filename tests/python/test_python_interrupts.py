"""Ctrl-C stops work that would take minutes. tests/runtime/cancellation_test.cpp has each kind of loop."""

import contextlib
import os
import signal
import subprocess
import time

import numpy as np
import pytest

import warpsmith as ws


@contextlib.contextmanager
def interrupted():
    """The signal comes from another process, as a terminal's does."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    delay, start = 0.2, time.monotonic()
    with subprocess.Popen(["sh", "-c", f"sleep {delay}; kill -INT {os.getpid()}"]), pytest.raises(KeyboardInterrupt):
        yield
    assert time.monotonic() - start < delay + 3  # It is under a second on a machine that is not busy.


def ones(*shape):
    return np.broadcast_to(np.float32(1), shape)


@pytest.mark.parametrize(("device", "depth"), [("cpu", 1 << 24), ("emulator", 1 << 16), ("reference", 2048)])
def test_one_huge_product_is_interrupted(device, depth):
    program = ws.Program("y = matmul(a, b)")
    with interrupted():
        program.run({"a": ones(2048, depth), "b": ones(depth, 2048)}, device=device)
    assert program.run({"a": ones(1, 3), "b": ones(3, 1)}, device=device)["y"].tolist() == [[3]]


def test_a_fused_function_is_interrupted_and_gives_its_arguments_back():
    fused, small = ws.fuse(lambda a, b, small: (small * 2, a @ b)), np.arange(3.0)
    with interrupted():
        fused(ones(2048, 1 << 24), ones(1 << 24, 2048), small)
    assert small.flags.writeable
    assert [each.tolist() for each in fused(ones(1, 3), ones(3, 1), small)] == [[0, 2, 4], [[3]]]


def test_a_launch_is_interrupted():
    image = ws.Program("y = sum(tanh(f32(iota(4096)) + x))").compile({"x": "f32[65536,1]"})
    [kernel] = image.kernels
    buffers = [np.zeros(65536, np.float32) for _ in kernel.parameters]
    with interrupted():
        ws.launch(image.cubin, kernel.name, buffers, grid=kernel.grid, block=kernel.block, budget=2**62)


def test_a_handler_that_raises_nothing_may_run_programs_and_the_work_goes_on():
    program, handled = ws.Program("y = matmul(a, b)"), []

    def handler(*_):
        handled.append(program.run({"a": ones(1, 3), "b": ones(3, 1)}, device="cpu")["y"].item())
        if len(handled) == 2:
            raise TimeoutError

    usual = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3, 0.3)
    try:
        with pytest.raises(TimeoutError):
            program.run({"a": ones(2048, 1 << 24), "b": ones(1 << 24, 2048)}, device="cpu")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    assert handled == [3, 3]
