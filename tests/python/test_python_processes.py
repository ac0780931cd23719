"""What needs a process of its own: PyTorch, the stand-in driver, a Dask cluster, and the manual's examples."""

import json
import os
import re
from pathlib import Path

import pytest

STAND_INS = Path(__file__).with_name("stand_in_libraries")


def require(path, remedy):
    if not path.exists():
        (pytest.fail if "CI" in os.environ else pytest.skip)(remedy)
    return path


@pytest.mark.parametrize("cases", sorted(path.name for path in Path(__file__).parent.glob("torch_*cases.py")))
def test_beside_pytorch(run_cases, root, cases):
    python = Path(os.environ.get("WARPSMITH_TORCH", root / "build/torch")) / "bin/python"
    run_cases(cases, python=require(python, "scripts/install-torch installs PyTorch"))


@pytest.fixture
def two_gpus(build):
    driver = require(build / "tests/fake_cuda/libcuda.so.1", "scripts/test builds the stand-in driver")
    return {"LD_LIBRARY_PATH": str(driver.parent), "FAKE_CUDA_GPUS": "8.6,9.0"}


def test_gpu_arrays(run_cases, two_gpus):
    run_cases("gpu_cases.py", path=[STAND_INS], **two_gpus)


def test_standard_arrays_on_a_gpu(run_cases, two_gpus):
    run_cases("array_gpu_cases.py", path=[STAND_INS], **two_gpus)


def test_scipy_and_scikit_learn_on_standard_arrays(run_cases):
    run_cases("array_client_cases.py", SCIPY_ARRAY_API="1")


def test_a_long_loop_on_standard_arrays_keeps_flat_memory(run_python):
    """Were each step to keep one node, 40,000 would take over 8 MiB."""
    printed = run_python(Path(__file__).with_name("array_loop.py"), "40000")
    assert [int(kib) < 2048 for kib in printed.split()] == [True] * 3, printed


def test_a_history_of_small_values_does_not_keep_each_steps_array(run_python):
    """Those would take 400 MiB."""
    printed = run_python(Path(__file__).with_name("array_history.py"))
    assert [int(mib) < 200 for mib in printed.split()] == [True] * 3, printed


@pytest.mark.parametrize("part", ["pytorch_arrays", "cupy_arrays"])
def test_the_hardware_checks_cases_pass_with_a_stand_in_for_the_library(run_python, root, two_gpus, part):
    path = [STAND_INS, root / "scripts", root / "benchmarks", root / "examples/python"]
    outcomes = json.loads(run_python("-m", "hardware", part, "300", path=path, MEASURE_FLAGS="--small", **two_gpus))
    assert outcomes["passed"] == len(outcomes["cases"]) >= 9


def test_dask_gives_the_same_bits_for_any_split_of_the_rows(run_cluster, root):
    printed = run_cluster(root / "examples/python/dask_rows.py")
    digests = re.findall(r"\b[0-9a-f]{64}\b", printed)
    assert len(digests) == 5
    assert len(set(digests)) == 1
