"""`warpsmith.use`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import warpsmith as ws

X = np.arange(4, dtype=np.float32)
DOUBLE = ws.Program("y = x * 2")
DECLARED = {"x": "f32[4]"}


def test_an_inner_block_keeps_what_it_leaves_out_and_each_ends_even_by_an_exception():
    usual = ws.describe_device()
    with pytest.raises(KeyError), ws.use(device="emulator", target="sm_90"):
        with ws.use(threads=1), ws.use(target="sm_80"):
            assert ws.describe_device() == "emulator (sm_80)"
        assert ws.describe_device() == "emulator (sm_90)"
        assert ws.describe_device(target="sm_89") == "emulator (sm_89)"
        assert ws.describe_device("auto", "") == usual
        raise KeyError
    assert ws.describe_device() == usual


def test_a_run_takes_the_blocks_device_and_threads_unless_it_has_its_own(run_python):
    """Only a device that has threads starts any, and the pool starts no more than it is asked for."""
    script = """if True:
        import os, numpy, warpsmith
        program, x = warpsmith.Program("y = exp(x)"), numpy.ones(1 << 20, numpy.float32)
        def started(**keywords):
            program.run({"x": x}, **keywords)
            print(len(os.listdir("/proc/self/task")) - before)
        before = len(os.listdir("/proc/self/task"))
        with warpsmith.use(device="reference", threads=3):
            started()
            started(device="cpu", threads=1)
            started(device="cpu")
    """
    assert run_python("-c", script).split() == ["0", "0", "2"]


def test_compiling_and_launching_take_the_blocks_target():
    y = np.zeros_like(X)

    def launch(image):
        kernel = image.kernels[0]
        arguments = [{"x": X, "y": y}[each.name] for each in kernel.parameters]
        ws.launch(image.cubin, kernel.name, arguments, grid=kernel.grid, block=kernel.block)

    older = DOUBLE.compile(DECLARED)
    with ws.use(target="sm_90", threads=1):
        image = DOUBLE.compile(DECLARED)
        assert (older.target, image.target) == ("sm_86", "sm_90")
        assert DOUBLE.compile(DECLARED, target="sm_80").target == "sm_80"
        launch(image)
        with pytest.raises(ws.Error, match="sm_90"):
            launch(older)
    assert y.tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"device": "emulater"}, ws.Error, "emulator"),
        ({"target": "sm_11"}, ws.Error, "sm_11"),
        ({"device": "cpu", "target": "ptx"}, ws.Error, "needs a GPU"),
        ({"threads": -1}, ws.Error, "-1 threads"),
        ({"threads": 1.5}, TypeError, "float"),
        ({"device": 0}, TypeError, "int"),
    ],
)
def test_bad_defaults_are_refused_before_the_block(keywords, kind, words):
    with pytest.raises(kind, match=words):
        ws.use(**keywords)


def test_other_threads_and_tasks_are_left_alone():
    usual = ws.describe_device()
    with ws.use(device="reference"), ThreadPoolExecutor(1) as pool:
        assert pool.submit(ws.describe_device).result() == usual

    async def device_in(**keywords):
        with ws.use(**keywords):
            await asyncio.sleep(0)
            return ws.describe_device()

    async def side_by_side():
        return await asyncio.gather(device_in(device="reference"), device_in(), device_in(device="emulator"))

    assert asyncio.run(side_by_side()) == ["reference", usual, "emulator (sm_86)"]
