"""Triton's `device_print` and `device_assert`, which call the driver's printf and assert."""

import inspect

import numpy as np
import pytest

import warpsmith as ws
import warpsmith.triton

triton = pytest.importorskip("triton")
tl = triton.language


@triton.jit
def doubles(x, limit):
    at = 32 * tl.program_id(0) + tl.arange(0, 32)
    values = tl.load(x + at)
    tl.device_print("value", values)
    tl.device_assert(values < limit, "too large")
    tl.store(x + at, 2 * values)


@pytest.mark.parametrize("target", ["sm_86", "sm_90", "sm_120"])
def test_a_kernel_prints_in_order_and_a_failed_assertion_has_its_line(target, capsys):
    x = np.arange(64, dtype=np.float32) / 4
    options = {"target": target, "num_warps": 1, "debug": True}
    ws.triton.launch(doubles, (2,), x, 16.0, **options)
    expected = [f"pid ({i // 32}, 0, 0) idx ({i % 32:2}) value: {i / 4:f}" for i in range(64)]
    assert capsys.readouterr().out.splitlines() == expected
    np.testing.assert_array_equal(x, np.arange(64) / 2)

    with pytest.raises(ws.Error) as caught:
        ws.triton.launch(doubles, (2,), x, 20.0, **options)
    lines, first = inspect.getsourcelines(doubles.fn)
    line = first + next(number for number, text in enumerate(lines) if "device_assert" in text)
    assert caught.value.code == "WS-EMU-041"
    assert f"block (1,0,0), thread (8,0,0): assertion `too large` failed at {__file__}:{line}" in str(caught.value)
