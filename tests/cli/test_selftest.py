"""`selftest`, `devices` and scripts/hardware-check. The GPU is the stand-in libcuda, which runs the emulator."""

import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def with_gpu(warpsmith, build, nvidia_tools):
    def install(capability, **settings):
        warpsmith.env |= {"LD_LIBRARY_PATH": str(build / "tests/fake_cuda"), "FAKE_CUDA_GPUS": capability, **settings}

    return install


def hardware_check(warpsmith, root):
    warpsmith.env |= {"WARPSMITH": str(warpsmith.program), "MEASURE_FLAGS": "--elements 4096 --repeats 2"}
    warpsmith.program = root / "scripts/hardware-check"
    return warpsmith.attempt("record.json")


def test_every_device_passes_with_the_same_results(warpsmith):
    cpu, sm_80 = (
        json.loads(warpsmith("selftest", "--json", "--device", *device).stdout)
        for device in (["cpu"], ["emulator", "--target", "sm_80"])
    )
    assert cpu["failed"] == 0 and cpu["passed"] > 30
    assert sm_80["cases"] == cpu["cases"]


def test_hardware_check_writes_a_record(warpsmith, with_gpu, root):
    with_gpu("9.0")
    result = hardware_check(warpsmith, root)
    assert result.returncode == 0, result.stdout + result.stderr
    record = json.loads(Path("record.json").read_text())
    assert "compute capability 9.0" in record["gpu"] and "sm_90" in record["selftest"]["device"]
    assert record["selftest"]["failed"] == 0 and record["timings"]["share_of_copy"] > 0


def test_hardware_check_records_each_failure(warpsmith, with_gpu, root):
    with_gpu("8.6", FAKE_CUDA_FAIL="cuLaunchKernel=715")
    result = hardware_check(warpsmith, root)
    assert result.returncode == 1 and "WS-CLI-003" in result.stderr
    record = json.loads(Path("record.json").read_text())
    assert all("WS-GPU-008" in case["failure"] for case in record["selftest"]["cases"])
    assert record["timings"] is None


def test_hardware_check_without_a_gpu_says_why_and_records_nothing(warpsmith, with_gpu, root):
    with_gpu("8.6", FAKE_CUDA_FAIL="cuInit=100")
    result = hardware_check(warpsmith, root)
    assert result.returncode == 2 and "WS-GPU-003" in result.stderr
    assert not Path("record.json").exists()


@pytest.mark.parametrize(
    ("capability", "chosen"), [("8.0", "sm_80"), ("8.7", "sm_86"), ("8.9", "sm_89"), ("7.5", "cpu")]
)
def test_auto_chooses_the_gpu_if_it_runs_our_code(warpsmith, with_gpu, capability, chosen):
    with_gpu(capability)
    np.save("x.npy", np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)))
    assert chosen in warpsmith("run", "-e", "y = sum(x)", "x=x.npy", "-o", "y.npy").stderr
    assert np.load("y.npy").tolist() == [[3], [12]]
    assert f"compute capability {capability}" in warpsmith("devices").stdout


@pytest.mark.parametrize(("capability", "target"), [("7.5", []), ("12.0", []), ("9.0", ["--target", "sm_86"])])
def test_a_gpu_that_cannot_run_the_target_is_refused(warpsmith, with_gpu, capability, target):
    with_gpu(capability)
    warpsmith.fails("WS-RUN-002", "run", "-e", "y = 1", "--device", "cuda", *target, "-o", "y.npy")
