"""`warpsmith launch`, on kernels that nvcc compiles."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

SOURCE = r"""
extern "C" __global__ void axpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = __fmaf_rn(a, x[i], y[i]);
}

__global__ void echo(double* out, signed char a, unsigned short b, long long c, double d, float3 e, bool f) {
  const double all[] = {double(a), double(b), double(c), d, e.x, e.y, e.z, double(f)};
  for (int i = 0; i < 8; ++i) out[i] = all[i];
}

extern "C" __global__ void mirror(int* out, bool wait) {
  extern __shared__ int slots[];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  slots[thread] = thread;
  if (wait) __syncthreads();
  out[thread] = slots[blockDim.x * blockDim.y - 1 - thread];
}

extern "C" __global__ void fast_tanh(float* x) { asm("tanh.approx.f32 %0, %0;" : "+f"(x[threadIdx.x])); }

extern "C" __global__ void reverse_locally(int* x, int n) {
  int copy[64];
  for (int i = 0; i < n; ++i) copy[i] = x[i];
  for (int i = 0; i < n; ++i) x[i] = copy[n - 1 - i];
}

extern "C" __global__ void spin(volatile int* flag) { while (*flag == 0) {} }
"""

X = np.linspace(-3, 3, 100, dtype=np.float32)
AXPY = ("axpy", "--grid", 2, "--block", 64, "-o", "out.safetensors")
ONE_THREAD = ("--grid", 1, "--block", 1, "-o", "out.safetensors")


@pytest.fixture(scope="module")
def fatbin(nvidia_tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    (folder / "kernels.cu").write_text(SOURCE)
    targets = [f"-gencode=arch=compute_80,code=sm_{sm}" for sm in (86, 90)]
    subprocess.run([nvidia_tools / "nvcc", "-fatbin", *targets, "kernels.cu"], cwd=folder, check=True)
    return folder / "kernels.fatbin"


@pytest.fixture
def x_file(warpsmith):
    np.save("x.npy", X)


@pytest.mark.parametrize("target", ["sm_86", "sm_90"])
def test_every_buffer_is_written_under_its_name(warpsmith, fatbin, x_file, target):
    warpsmith("launch", fatbin, *AXPY, "--target", target, "y=f32[4,25]", "x=x.npy", "f32:0.5", "i32:100")
    out = load_file("out.safetensors")
    assert out.keys() == {"x", "y"}
    np.testing.assert_array_equal(out["x"], X)
    np.testing.assert_array_equal(out["y"], X.reshape(4, 25) / 2)


def test_buffers_come_from_safetensors_and_from_fortran_order(warpsmith, fatbin):
    save_file({"start": X}, "in.safetensors")
    np.save("x.npy", np.asfortranarray(X.reshape(4, 25)))
    warpsmith("launch", fatbin, *AXPY, "y=in.safetensors:start", "x=x.npy", "a=f32:1", "i32:100")
    np.testing.assert_array_equal(load_file("out.safetensors")["y"], 2 * X)


def test_numbers_of_every_size_reach_the_kernel(warpsmith, fatbin):
    numbers = ["i8:-128", "u16:0xffff", "i64:-5000000000", "f64:0.1", "f32:1,-inf,0x3fc00000", "bool:true"]
    warpsmith("launch", fatbin, "echo", "out=f64[8]", *numbers, *ONE_THREAD)
    assert load_file("out.safetensors")["out"].tolist() == [-128, 65535, -5e9, 0.1, 1, -np.inf, 1.5, 1]


@pytest.mark.parametrize(
    ("arguments", "code", "mention"),
    [
        (["y=f32[9]", "x=f32[9]", "f32:1"], "WS-EMU-002", "takes 4 arguments, of 8, 8, 4, 4 bytes"),
        (["y=f32[9]", "x=f32[9]", "f64:1", "i32:9"], "WS-EMU-002", "argument 3, 'f64:1'"),
        (["y=f32[9]", "x=f32[9]", "a=f32[1]", "i32:9"], "WS-EMU-002", "a buffer's address has 8 bytes"),
        (["y=f32[9]", "y=f32[9]", "f32:1", "i32:9"], "WS-CLI-001", "also called 'y'"),
        (["y=f32[9]", "x=f32[?]", "f32:1", "i32:9"], "WS-CLI-001", "needs its lengths"),
        (["y=f32[9]", "x=f32[9]", "f32:1", "9"], "WS-CLI-001", "as i32:5"),
        (["y=f32[9]", "x=f32[9]", "f32:1", "i32:2147483648"], "WS-CLI-001", "that i32 can hold"),
        (["y=f32[9]", "x=f32[9]", "f32:1e99", "i32:9"], "WS-CLI-001", "that f32 can hold"),
        (["y=f32[9]", "x=none.npy", "f32:1", "i32:9"], "WS-FILE-001", "none.npy"),
    ],
)
def test_bad_arguments_are_refused(warpsmith, fatbin, arguments, code, mention):
    assert mention in warpsmith.fails(code, "launch", fatbin, *AXPY, *arguments)


@pytest.mark.parametrize(
    ("grid", "code"), [("1,65536", "WS-EMU-001"), ("0", "WS-EMU-001"), ("1,2,3,4", "WS-CLI-001"), ("2x2", "WS-CLI-001")]
)
def test_bad_grids_are_refused(warpsmith, fatbin, grid, code):
    warpsmith.fails(code, "launch", fatbin, "spin", "f=i32[1]", "--grid", grid, "--block", 1, "-o", "out.safetensors")


def test_an_overrun_is_a_fault_that_names_the_buffer_and_thread(warpsmith, fatbin, x_file):
    error = warpsmith.fails(
        "WS-EMU-010", "launch", fatbin, *AXPY, "y=f32[128]", "x=x.npy", "f32:1", "i32:101", status=1
    )
    assert "block (1,0,0), thread (36,0,0)" in error
    assert "byte 400 of 'x'" in error


def test_a_run_goes_on_to_as_many_faults_as_are_asked_for(warpsmith, fatbin):
    overruns = ("launch", fatbin, *AXPY, "y=f32[100]", "x=f32[90]", "f32:1", "i32:128")
    result = warpsmith.attempt(*overruns, "--max-faults", 10)
    assert result.returncode == 1
    assert sorted(
        re.findall(r"^error\[WS-EMU-010\].*: (\w+) 4 bytes at byte \d+ of '(\w)'", result.stderr, re.MULTILINE)
    ) == [
        ("reads", "x"),
        ("reads", "y"),
    ]
    warpsmith.fails("WS-EMU-010", *overruns, "--max-faults", 1, status=1)
    warpsmith.fails("WS-CLI-001", *overruns, "--max-faults", 0)


def test_each_check_can_be_skipped_alone(warpsmith, fatbin):
    mirror = ("launch", fatbin, "mirror", "--grid", 1, "--block", 64, "--shared", 256, "-o", "out.safetensors")
    racy = ("out=i32[64]", "bool:0")
    report = warpsmith.fails("WS-EMU-012", *mirror, *racy, status=1)
    sides = re.search(r"read by .*?thread \((\d+),0,0\) is in a race with the write by .*?thread \((\d+),", report)
    assert int(sides[1]) + int(sides[2]) == 63  # Each thread reads the slot of its mirror image.
    warpsmith.fails("WS-EMU-013", *mirror, "--skip", "unwritten-shared", *racy, status=1)
    warpsmith(*mirror, "--skip", "unwritten-shared,shared-races", *racy)
    warpsmith(*mirror, *racy, "--skip", "unwritten-shared", "--skip", "shared-races")
    assert "global-races" in warpsmith.fails("WS-EMU-005", *mirror, *racy, "--skip", "races")


def test_a_long_run_shows_progress_on_a_terminal(warpsmith, fatbin):
    ours, theirs = pty.openpty()
    command = [warpsmith.program, "launch", fatbin, "spin", *ONE_THREAD, "flag=i32[1]", "--budget", 10**9]
    with subprocess.Popen(list(map(str, command)), stderr=theirs) as process, open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        shown = b""
        while b"spin" not in shown:
            shown += terminal.read(1000)
        process.kill()
    assert re.match(rb"\r\x1b\[K\d+ s: 0 of 1 blocks, \d+ million warp instructions, spin", shown)


def test_a_missing_barrier_is_a_fault_unless_the_checks_are_off(warpsmith, fatbin):
    mirror = ("launch", fatbin, "mirror", "--grid", 1, "--block", "16,4", "--shared", 256, "-o", "out.safetensors")
    warpsmith.fails("WS-EMU-012", *mirror, "out=i32[64]", "bool:0", status=1)
    warpsmith(*mirror, "out=i32[64]", "bool:0", "--no-check")
    warpsmith(*mirror, "out=i32[64]", "bool:1")
    assert load_file("out.safetensors")["out"].tolist() == list(reversed(range(64)))


def test_mufu_is_perturbed_only_on_request(warpsmith, fatbin, x_file):
    command = ("launch", fatbin, "fast_tanh", "x=x.npy", "--grid", 1, "--block", 100, "-o", "out.safetensors")
    nearest = np.tanh(X.astype(np.float64)).astype(np.float32)
    warpsmith(*command)
    np.testing.assert_array_equal(load_file("out.safetensors")["x"], nearest)
    warpsmith(*command, "--mufu-seed", 1)
    assert 2**-12 < np.max(np.abs(load_file("out.safetensors")["x"] / nearest - 1)) < 2**-10


def test_a_debug_build_runs(warpsmith, fatbin, nvidia_tools, x_file):
    subprocess.run([nvidia_tools / "nvcc", "-G", "-cubin", "-arch=sm_86", fatbin.with_suffix(".cu")], check=True)
    warpsmith("launch", "kernels.cubin", "reverse_locally", "x=x.npy", "i32:50", *ONE_THREAD)
    np.testing.assert_array_equal(load_file("out.safetensors")["x"], np.r_[X[49::-1], X[50:]])


def test_the_budget_stops_a_loop(warpsmith, fatbin):
    assert "5000" in warpsmith.fails(
        "WS-EMU-016", "launch", fatbin, "spin", "f=i32[1]", *ONE_THREAD, "--budget", 5000, status=1
    )


def test_the_checker_runs_first(warpsmith, fatbin, x_file):
    listing = warpsmith("disasm", fatbin, "--kernel", "axpy").stdout
    (warpsmith.folder / "broken.sass").write_text(re.sub(r"\[B[0-5-]{6}", "[B------", listing))
    warpsmith("asm", "broken.sass", "--no-check", "-o", "broken.fatbin")
    command = ("launch", "broken.fatbin", *AXPY, "y=f32[100]", "x=x.npy", "f32:1", "i32:100")
    assert "read-after-write" in warpsmith.fails("WS-CHECK-001", *command, status=1)
    warpsmith.fails("WS-EMU-017", *command, "--no-static-check", status=1)


@pytest.mark.parametrize("gpu", ["8.9", "9.0"])
def test_the_cuda_device_goes_through_the_driver(warpsmith, fatbin, x_file, build, gpu):
    warpsmith.env |= {"LD_LIBRARY_PATH": str(build / "tests/fake_cuda"), "FAKE_CUDA_GPUS": gpu}
    warpsmith("launch", fatbin, *AXPY, "--device", "cuda", "y=x.npy", "x=x.npy", "f32:3", "i32:100")
    np.testing.assert_array_equal(load_file("out.safetensors")["y"], 4 * X)


def test_a_profile_counts_sectors_and_needs_no_output(warpsmith, fatbin, x_file):
    launch = ("launch", fatbin, "axpy", "--target", "sm_86", "--grid", 2, "--block", 64)
    launch += ("y=f32[128]", "x=x.npy", "f32:0.5", "i32:100")
    profile = json.loads(warpsmith(*launch, "--profile", "--json").stdout)
    # 400 bytes of each buffer, read by four warps.
    assert profile["buffers"]["x"]["load_sectors"] == profile["buffers"]["y"]["store_sectors"] == 13
    assert (profile["load_requests"], profile["distinct_load_sectors"]) == (8, 26)
    assert profile["occupancy"] == {"blocks": 16, "warps": 32, "most_warps": 48, "limit": "blocks"}
    assert profile["opcodes"]["FFMA"] == 4
    assert sum(line["executed"] for line in profile["code"]) == profile["executed"]
    assert "8 requests, 26 sectors, 26 distinct" in warpsmith(*launch, "--profile", "-o", "out.safetensors").stdout
    assert np.array_equal(load_file("out.safetensors")["y"][:100], X / 2)
    for wrong in [(), ("--json", "-o", "other.safetensors"), ("--profile", "--device", "cuda")]:
        warpsmith.fails("WS-CLI-001", *launch, *wrong)
