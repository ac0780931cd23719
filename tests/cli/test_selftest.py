"""`selftest`, `devices` and scripts/hardware-check. The GPU is the stand-in libcuda, which runs the emulator."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def with_gpu(warpsmith, build, nvidia_tools, tmp_path_factory):
    def install(capability, **settings):
        warpsmith.env |= {"LD_LIBRARY_PATH": str(build / "tests/fake_cuda"), "FAKE_CUDA_GPUS": capability, **settings}
        if "FAKE_CUDA_FAIL" in settings:
            warpsmith.env["WARPSMITH_CACHE_DIR"] = str(tmp_path_factory.mktemp("verdicts"))

    return install


def hardware_check(warpsmith, root, python="no-python-here", **settings):
    warpsmith.env |= settings
    warpsmith.env |= {"WARPSMITH": str(warpsmith.program), "MEASURE_FLAGS": "--elements 4096 --repeats 2 --small"}
    warpsmith.env |= {"PYTHON": str(python), "TORCH_DEVICE": "cpu"}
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
    assert record["format"] == 1 and record["pytorch"] is None and "no-python-here" in record["skipped"]["adamw"]
    assert record["proof"]["passed"] and record["failures"] == {}

    hashes = {case["name"]: case["sha256"] for case in record["selftest"]["cases"]}
    assert "portable" in record["cpu_selftests"]
    for width, selftest in record["cpu_selftests"].items():
        assert selftest["device"] == f"cpu ({width.removesuffix('_jit')})" and selftest["passed"] > 30
        assert all(case["sha256"] == hashes[case["name"]] for case in selftest["cases"])

    assert "PTX" in record["ptx_selftest"]["device"] and "PTX" in record["ptx_kernels"]["device"]
    assert record["ptx_selftest"]["cases"] == record["selftest"]["cases"]
    kernels = {kernel["name"]: kernel for kernel in record["kernels"]["kernels"]}
    assert len(kernels) >= 20 and [kernel["name"] for kernel in record["ptx_kernels"]["kernels"]] == list(kernels)

    def work(name, rate):
        return pytest.approx(kernels[name][rate] * kernels[name]["microseconds"] * 1e3)

    def shape(name, index):
        return kernels[name]["inputs"][index]["shape"]

    assert work("relu2", "gigabytes_per_second") == 8 * shape("relu2", 0)[0]
    assert work("gather", "gigabytes_per_second") == shape("gather", 1)[0] * (4 + 8 * shape("gather", 0)[1])
    assert work("matmul", "gigaflops") == 2 * shape("matmul", 0)[0] * np.prod(shape("matmul", 1))


def test_hardware_check_through_ptx_times_pytorch_doing_the_same_work(warpsmith, with_gpu, root, torch_programs):
    with_gpu("11.0")
    program, python = warpsmith.program, torch_programs / "python"
    result = hardware_check(warpsmith, root, python, PARTS="selftest ptx_selftest kernels pytorch")
    assert result.returncode == 0, result.stdout + result.stderr
    record = json.loads(Path("record.json").read_text())
    assert "PTX for sm_110" in record["selftest"]["device"] and record["selftest"]["failed"] == 0
    assert record["ptx_selftest"] is None
    for ours, theirs in zip(record["kernels"]["kernels"], record["pytorch"]["kernels"], strict=True):
        assert theirs["our_share_of_its_speed"] == pytest.approx(theirs["microseconds"] / ours["microseconds"])
    peers = Path(__file__).with_name("pytorch_peers.py")
    subprocess.run([python, peers, program], input=json.dumps(record["kernels"]), text=True, check=True)


def test_hardware_check_on_blackwell_proves_and_runs_our_machine_code(warpsmith, with_gpu, root):
    with_gpu("12.0")
    result = hardware_check(warpsmith, root, PARTS="selftest")
    assert result.returncode == 0, result.stdout + result.stderr
    record = json.loads(Path("record.json").read_text())
    assert record["proof"]["passed"] and "sm_120 machine code" in record["proof"]["verdict"]
    assert record["selftest"]["device"].endswith(", sm_120)") and record["selftest"]["failed"] == 0


@pytest.mark.parametrize("defect", ["refused", "misread"])
def test_a_blackwell_that_fails_the_proof_gets_ptx(warpsmith, with_gpu, tmp_path, defect):
    with_gpu("12.0", FAKE_CUDA_CUBINS=defect, WARPSMITH_CACHE_DIR=str(tmp_path / "verdicts"))
    said = warpsmith("run", "-e", "y = f32(iota(3)) * 2 + 1", "-o", "y.npy").stderr
    assert "sm_120 machine code failed its proof" in said and "PTX for sm_120" in said
    assert np.load("y.npy").tolist() == [1, 3, 5]


@pytest.mark.parametrize("case", ["choices-f32", "casts-f32", "gather-norm-argmax", "tensor-linear-bf16"])
def test_turing_gives_the_cpus_results_where_it_lacks_an_instruction(warpsmith, with_gpu, case):
    with_gpu("7.5")
    cpu, gpu = (warpsmith("selftest", "--case", case, "--device", name).stdout for name in ("cpu", "cuda"))
    assert gpu == cpu


def test_hardware_check_records_each_failure(warpsmith, with_gpu, root):
    with_gpu("8.6", FAKE_CUDA_FAIL="cuLaunchKernel=715", CUDA_DISABLE_PTX_JIT="1")
    result = hardware_check(warpsmith, root, PARTS="proof_cases selftest ptx_selftest timings kernels")
    assert result.returncode == 1 and "WS-CLI-003" in result.stderr and "WS-GPU-011" in result.stderr
    record = json.loads(Path("record.json").read_text())
    assert all("WS-GPU-008" in case["failure"] for case in record["selftest"]["cases"])
    assert record["proof_cases"]["failed"] == len(record["proof_cases"]["cases"]) > 50
    assert all("ILLEGAL_INSTRUCTION" in case["failure"] for case in record["proof_cases"]["cases"])
    assert record["timings"] is None and record["kernels"] is None and record["ptx_selftest"] is None
    assert not record["proof"]["passed"] and "WS-GPU-008" in record["failures"]["timings"]["output"]


def python_parts(warpsmith, root, build, python, parts, *path, **settings):
    path = os.pathsep.join(map(str, [build / "python", *path]))
    result = hardware_check(warpsmith, root, python, PARTS=parts, PYTHONPATH=path, **settings)
    record = json.loads(Path("record.json").read_text())
    return (
        result,
        record,
        {case["name"]: case for part in parts.split() for case in (record[part] or {}).get("cases", [])},
    )


def test_hardware_check_times_first_results_and_adamw(warpsmith, with_gpu, root, build):
    with_gpu("9.0")
    stand_ins = root / "tests/python/stand_in_libraries"
    _, _, cases = python_parts(warpsmith, root, build, sys.executable, "first_results adamw call_times", stand_ins)
    # The stand-in for PyTorch has no optimiser. Those two cases fail, and the ones after them still run.
    assert [name for name, case in cases.items() if not case["passed"]] == ["pytorch_fused", "pytorch_foreach"]
    assert len({cases[name]["sha256"] for name in ("bits", "on_pytorch_tensors", "replayed", "bits_through_ptx")}) == 1
    assert (
        "sm_90)" in cases["softmax_by_machine_code"]["device"]
        and "PTX" in cases["softmax_by_drivers_compiler"]["device"]
    )
    assert cases["softmax_by_nvrtc"]["median_microseconds"] > 0 and cases["cupy"]["microseconds"] > 0


def test_hardware_check_holds_adamw_to_pytorchs(warpsmith, with_gpu, root, build, torch_programs):
    with_gpu("12.0")
    result, _, cases = python_parts(warpsmith, root, build, torch_programs / "python", "adamw")
    assert result.returncode == 0, result.stdout + result.stderr
    assert cases["pytorch_fused"]["largest_difference"] < 1e-7 and "cannot use a GPU" in cases["replayed"]["skipped"]


def test_hardware_check_holds_a_training_to_the_cpus_hash(warpsmith, with_gpu, root, build, torch_programs):
    with_gpu("8.6")
    Path("transformers.py").write_text("raise ImportError('the part must not need this')")
    result, _, cases = python_parts(warpsmith, root, build, torch_programs / "python", "training", Path.cwd())
    assert result.returncode == 0, result.stdout + result.stderr
    timed = cases.pop("step_time")
    assert timed["times_eager"] == pytest.approx(timed["milliseconds"] / timed["eager_milliseconds"])
    assert all(case["sha256"] == case["cpu_sha256"] and "sm_86" in case["device"] for case in cases.values())
    hashes = {name: case["sha256"] for name, case in cases.items()}
    assert hashes["language_model"] == hashes["language_model_compiled"] != hashes["image_model_on_a_stream"]


def test_a_case_that_crashes_or_hangs_loses_no_other_result(warpsmith, root, build):
    Path("cupy.py").write_text(
        "import os, time\n"
        "with open('imports', 'a') as file: turn = file.tell(); file.write('.')\n"
        "if turn == 0: os.abort()\n"
        "if turn == 1: time.sleep(1000)\n"
        "raise ImportError('no more')\n"
    )
    path = [build / "python", root / "scripts", root / "benchmarks", root / "examples/python"]
    warpsmith.env["PYTHONPATH"], warpsmith.program = os.pathsep.join(map(str, path)), sys.executable
    result = warpsmith.attempt("-m", "hardware", "cupy_arrays", 20)
    crashed, hung, *rest = json.loads(result.stdout)["cases"]
    assert result.returncode == 1 and "Aborted" in crashed["failure"] and "Timeout" in hung["failure"]
    assert rest and all(case["skipped"] == "no more" for case in rest)


def test_a_part_that_crashes_or_hangs_loses_no_other_result(warpsmith, with_gpu, root):
    with_gpu("12.0")
    Path("unreliable").write_text(f"""#!/bin/sh
        case $* in
          selftest*) echo '{{'; printf '\\377 \\\\ "quoted"' >&2; kill -SEGV $$ ;;
          *--kernels*) printf '{{\\n  "kernels": []\\n}}\\n' ;;
          measure*) sleep 1000 ;;
          *) exec '{warpsmith.program}' "$@" ;;
        esac""")
    Path("unreliable").chmod(0o755)
    warpsmith.program = Path("unreliable").resolve()
    result = hardware_check(warpsmith, root, PARTS="selftest timings kernels", TIME_LIMIT="18")
    record = json.loads(Path("record.json").read_text())
    assert (result.returncode, record["selftest"], record["timings"]) == (2, None, None)
    assert record["kernels"] == {"kernels": []} and '\\ "quoted"' in record["failures"]["selftest"]["output"]
    assert "stopped after" in record["failures"]["timings"]["output"]


def test_selftest_keeps_to_its_time_when_every_kernel_hangs(warpsmith, with_gpu):
    with_gpu("8.6", FAKE_CUDA_CUBINS="hang")
    result = warpsmith.attempt("selftest", "--device", "cuda", "--target", "sm_86", "--seconds", 2, "--json")
    first, *_, last = json.loads(result.stdout)["cases"]
    assert "did not finish" in first["failure"] and "no time left" in last["failure"]


def test_hardware_check_without_a_gpu_says_why_and_records_nothing(warpsmith, with_gpu, root):
    with_gpu("8.6", FAKE_CUDA_FAIL="cuInit=100")
    result = hardware_check(warpsmith, root)
    assert result.returncode == 2 and "WS-GPU-003" in result.stderr
    assert not Path("record.json").exists()


@pytest.mark.parametrize(
    ("capability", "chosen"),
    [
        ("8.0", "sm_80"),
        ("8.7", "PTX for sm_87"),
        ("8.9", "sm_89"),
        ("7.0", "cpu"),
        ("10.0", ", sm_100)"),
        ("10.3", ", sm_103)"),
        ("11.0", "PTX for sm_110 compiled by the driver"),
        ("12.1", ", sm_121)"),
    ],
)
def test_auto_chooses_the_gpu_if_it_runs_our_code(warpsmith, with_gpu, capability, chosen):
    with_gpu(capability)
    np.save("x.npy", np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)))
    assert chosen in warpsmith("run", "-e", "y = sum(x)", "x=x.npy", "-o", "y.npy").stderr
    assert np.load("y.npy").tolist() == [[3], [12]]
    assert f"compute capability {capability}" in warpsmith("devices").stdout


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("cuDevicePrimaryCtxRetain=2", "too little free memory"),
        ("cuMemAlloc=2", "too little free memory"),
        ("cuDevicePrimaryCtxRetain=46", "exclusive use"),
    ],
)
def test_auto_says_that_it_chooses_the_cpu_if_the_gpu_is_full_or_held(warpsmith, with_gpu, failure, cause):
    with_gpu("8.6", FAKE_CUDA_FAIL=failure)
    *_, notice, ran = warpsmith("run", "-e", "y = iota(3)", "-o", "y.npy").stderr.splitlines()
    assert "'auto' is the CPU" in notice and cause in notice and "on cpu" in ran
    assert np.load("y.npy").tolist() == [0, 1, 2]
    assert cause in warpsmith.attempt("run", "-e", "y = iota(3)", "--device", "cuda", "-o", "y.npy").stderr


@pytest.mark.parametrize("device", ["cpu", "emulator"])
def test_the_target_ptx_says_that_it_needs_a_gpu(warpsmith, device):
    flags = ["--device", device, "--target", "ptx"]
    assert "needs a GPU" in warpsmith.fails("WS-ISA-001", "run", "-e", "y = 1", *flags, "-o", "y.npy")


def test_auto_chooses_the_cpu_if_the_driver_cannot_compile_for_the_gpu(warpsmith, with_gpu):
    with_gpu("11.0")
    assert "runs our PTX, compiled by the driver" in warpsmith("devices").stdout
    with_gpu("11.0", CUDA_DISABLE_PTX_JIT="1")
    listed = warpsmith("devices").stdout
    assert "CUDA_DISABLE_PTX_JIT" in listed and "chooses cpu" in listed
    assert "ran on cpu" in warpsmith("run", "-e", "y = 1", "-o", "y.npy").stderr
    warpsmith.fails("WS-GPU-011", "run", "-e", "y = 1", "--device", "cuda", "-o", "y.npy")


@pytest.mark.parametrize(
    ("capability", "target", "written_for"),
    [
        ("8.6", "ptx", "sm_86"),
        ("8.6", "sm_75", "sm_75"),
        ("12.0", "ptx", "sm_120"),
        ("12.1", "sm_86", "sm_86"),
        ("10.3", "sm_100", "sm_100"),
    ],
)
def test_a_target_can_ask_for_ptx(warpsmith, with_gpu, capability, target, written_for):
    with_gpu(capability)
    assert f"PTX for {written_for}" in warpsmith("run", "-e", "y = iota(3)", "--target", target, "-o", "y.npy").stderr
    assert np.load("y.npy").tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("capability", "target"),
    [("7.0", []), ("7.5", ["--target", "sm_80"]), ("9.0", ["--target", "sm_120"]), ("9.0", ["--target", "sm_86"])],
)
def test_a_gpu_that_cannot_run_the_target_is_refused(warpsmith, with_gpu, capability, target):
    with_gpu(capability)
    warpsmith.fails("WS-RUN-002", "run", "-e", "y = 1", "--device", "cuda", *target, "-o", "y.npy")


def test_auto_passes_over_a_turing_that_cannot_run_the_target(warpsmith, with_gpu):
    with_gpu("7.5")
    assert "on cpu" in warpsmith("run", "-e", "y = 1", "--target", "sm_86", "-o", "y.npy").stderr
