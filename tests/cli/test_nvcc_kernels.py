"""The check and launch commands on what nvcc makes of separate compilation, fatbins and Hopper's features."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

CALLS = """
__device__ __noinline__ float fetch(const float* p, int i) { __syncthreads(); return p[i]; }
__device__ __noinline__ float twice(const float* p, int i) { return 2 * fetch(p, i) + p[0]; }
__device__ __noinline__ void put(float* p, float v) { *p = v; }
extern "C" __global__ void caller(float* y, const float* x) { put(y, twice(x, threadIdx.x) + x[1]); }
extern "C" __global__ void alone(float* y) { *y = 1; }
"""

HOPPER = r"""
#include <cooperative_groups.h>
extern "C" __global__ void waits(int* y, int turns) {
  __shared__ unsigned long long barrier;
  const unsigned address = __cvta_generic_to_shared(&barrier);
  for (int turn = 0; turn < turns; ++turn) {
    unsigned done = 0;
    while (!done) {
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                   : "=r"(done) : "r"(address), "r"(y[turn] & 1) : "memory");
    }
  }
}
extern "C" __global__ void elects(int* y, int n) {
  unsigned chosen;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(chosen));
  y[threadIdx.x] = chosen && threadIdx.x < n;
}
extern "C" __global__ void clusters(int* y) {
  const auto cluster = cooperative_groups::this_cluster();
  const auto grid = cooperative_groups::this_grid();
  y[grid.thread_rank()] = 100 * cluster.num_blocks() + 10 * cluster.block_rank() + grid.cluster_rank();
}
extern "C" __global__ void cooperates(int* y) { *y = cooperative_groups::this_grid().is_valid(); }
"""


@pytest.fixture(scope="module")
def nvcc(nvidia_tools, tmp_path_factory):
    """Compiles a source once for each set of flags, and gives the output's path."""
    made = {}

    def build(source, *flags):
        if (source, flags) not in made:
            folder = tmp_path_factory.mktemp("nvcc")
            (folder / "a.cu").write_text(source)
            subprocess.run([nvidia_tools / "nvcc", *flags, "a.cu", "-o", "a.out"], cwd=folder, check=True)
            made[source, flags] = folder / "a.out"
        return made[source, flags]

    return build


def linked(nvcc, target):
    return nvcc(CALLS, f"-arch={target}", "-rdc=true", "-dlink", "--cudadevrt=none", "-cubin")


def reassemble(warpsmith, listing):
    Path("k.sass").write_text(listing)
    warpsmith("asm", "k.sass", "-o", "k.cubin", "--no-check")


def without_the_last_wait(listing, function):
    start = re.search(rf"^\.function \S*{function}", listing, re.MULTILINE).end()
    end = listing.index("\n", listing.index("RET.ABS", start))
    *_, wait = re.compile(r"\[B(?!-{6})[-\d]{6}").finditer(listing, start, end)
    return listing[: wait.start()] + "[B------" + listing[wait.end() :]


@pytest.mark.parametrize("flags", [("-rdc=true", "-dlink", "--cudadevrt=none"), ("-G",)])
@pytest.mark.parametrize("target", ["sm_86", "sm_90"])
def test_functions_with_code_of_their_own_are_checked(warpsmith, nvcc, target, flags):
    cubin = nvcc(CALLS, f"-arch={target}", *flags, "-cubin")
    whole = warpsmith("check", cubin).stdout
    reached = warpsmith("check", cubin, "--kernel", "caller").stdout
    for function in ["caller", "twice", "fetch", "put"]:
        assert re.search(rf"^\S*{function}\S* \({target}\): clean", whole, re.MULTILINE)
        assert function in reached
    assert "alone" not in reached
    assert len(warpsmith("check", cubin, "--kernel", "alone").stdout.splitlines()) == 1


@pytest.mark.parametrize(
    ("function", "kind"), [("fetch", "read-after-write"), ("twice", "read-after-write"), ("put", "write-after-read")]
)
@pytest.mark.parametrize("target", ["sm_86", "sm_90"])
def test_a_wait_cleared_in_a_callee_is_found(warpsmith, nvcc, target, function, kind):
    reassemble(warpsmith, without_the_last_wait(warpsmith("disasm", linked(nvcc, target)).stdout, function))
    for only in [(), ("--kernel", "caller")]:
        result = warpsmith.attempt("check", "k.cubin", "--json", *only)
        (faulty,) = [each for each in json.loads(result.stdout)["kernels"] if each["findings"]]
        assert result.returncode == 1
        assert function in faulty["name"]
        assert kind in {finding["kind"] for finding in faulty["findings"]}
    warpsmith("check", "k.cubin", "--kernel", "alone")
    launch = ["launch", "k.cubin", "caller", "--grid", 1, "--block", 1, "y=f32[1]", "x=f32[2]", "-o", "y.safetensors"]
    assert function in warpsmith.fails("WS-CHECK-001", *launch, status=1)


def test_the_parts_of_a_fatbin_that_are_not_checked_are_named(warpsmith, nvcc):
    codes = ["arch=compute_75,code=sm_75", "arch=compute_80,code=[sm_80,sm_86,compute_80]"]
    fatbin = nvcc(CALLS, "-fatbin", *(f"-gencode={code}" for code in codes))
    assert warpsmith("check", fatbin).stdout.endswith("skipped, and so not checked: compute_80 PTX, sm_75\n")
    report = json.loads(warpsmith("check", fatbin, "--target", "sm_86", "--json").stdout)
    assert report["skipped"] == ["compute_80 PTX", "sm_75", "sm_80"]
    assert "skipped" not in warpsmith("check", linked(nvcc, "sm_86")).stdout


@pytest.mark.parametrize(("kernel", "mention"), [("waits", "SYNCS"), ("elects", "ELECT")])
def test_four_cycles_are_enough_around_mbarrier_and_elect(warpsmith, nvcc, kernel, mention):
    cubin = nvcc(HOPPER, "-arch=sm_90", "-cubin")
    assert f"{kernel} (sm_90): clean" in warpsmith("check", cubin, "--kernel", kernel).stdout

    # With every stall cut to 1, the checker says what this pair needs.
    reassemble(warpsmith, re.sub(r":S\d\d\]", ":S01]", warpsmith("disasm", cubin, "--kernel", kernel).stdout))
    assert re.search(f"read-after-write: .*{mention}.*it needs 4,", warpsmith.attempt("check", "k.cubin").stdout)


def test_a_plain_launch_has_clusters_of_one_block(warpsmith, nvcc):
    launch = ["launch", nvcc(HOPPER, "-arch=sm_90", "-cubin")]
    rest = ["--grid", 3, "--block", 1, "y=i32[3]", "-o", "y.safetensors"]
    for flags, is_valid in (([], 0), (["--cooperative"], 1)):
        warpsmith(*launch, "cooperates", "--grid", 1, *rest[2:], *flags)
        assert load_file("y.safetensors")["y"][0] == is_valid
    warpsmith(*launch, "clusters", *rest)
    np.testing.assert_array_equal(load_file("y.safetensors")["y"], [100, 101, 102])
