"""The arguments and options of `warpsmith.launch`, on kernels that nvcc compiles. nvcc also lays out the structs."""

import collections
import json
import subprocess

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file

import warpsmith as ws

SOURCE = r"""
#include <cooperative_groups.h>
#include <cstdio>

struct View { short step; const float* data; char flag; };
struct Job { char tag; View view; double* out; int pair[2]; float* unused; short last; };

extern "C" __global__ void unpack(char first, Job job) {
  const double all[] = {double(first), double(job.tag), job.view.data[job.view.step], double(job.view.flag),
                        double(job.pair[0] - job.pair[1]), double(job.unused == nullptr), double(job.last)};
  for (int i = 0; i < 7; ++i) job.out[i] = all[i];
}

extern "C" __global__ void bump(unsigned char* x) { x[threadIdx.x] += 1; }

extern "C" __global__ void careless(int* total, int* out) {
  *total += blockIdx.x + 1;
  out[blockIdx.x] = 1;
}

extern "C" __global__ void greet(int bytes) { printf("block %d got %d\n", blockIdx.x, malloc(bytes) != nullptr); }

extern "C" __global__ void rotate(int* x) {
  const int next = x[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  x[blockIdx.x] = next;
}
"""

View = collections.namedtuple("View", "step data flag")
X = np.float32([10, 11, 12])
UNPACKED = [1, 2, 12, 3, -4, 1, -6]


@pytest.fixture(scope="module")
def cubin(nvidia_tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("options")
    (folder / "kernels.cu").write_text(SOURCE)
    subprocess.run([nvidia_tools / "nvcc", "-cubin", "-arch=sm_86", "kernels.cu"], cwd=folder, check=True)
    return folder / "kernels.cubin"


@pytest.fixture
def run(cubin):
    return lambda *arguments, grid=1, block=1, **rest: ws.launch(
        cubin.read_bytes(), *arguments, grid=grid, block=block, **rest
    )


def job(out, step=2):
    view = View(np.int16(step), X, np.int8(3))
    pair = (np.int32(1), np.int32(5))
    return {"tag": np.int8(2), "view": view, "out": out, "pair": pair, "unused": None, "last": np.int16(-6)}


def test_a_struct_is_laid_out_as_nvcc_does_and_its_members_have_names(run):
    out = np.zeros(7)
    run("unpack", [np.int8(1), job(out)])
    assert out.tolist() == UNPACKED
    with pytest.raises(ws.Error, match="byte 12 of 'job.view.data'"):
        run("unpack", {"first": np.int8(1), "job": job(out, step=3)})
    with pytest.raises(ws.Error, match=r"WS-EMU-002.*argument 2: it has 8 bytes, but the parameter has 64"):
        run("unpack", [np.int8(1), (out,)])
    with pytest.raises(ws.Error, match=r"WS-EMU-002.*argument 2\.last"):
        run("unpack", [np.int8(1), job(out) | {"last": 6}])


def test_the_command_takes_a_struct_in_braces(warpsmith, cubin):
    np.save("x.npy", X)
    command = ("launch", cubin, "unpack", "--grid", 1, "--block", 1, "-o", "out.safetensors", "i8:1")
    warpsmith(*command, "{i8:2, {i16:2,x=x.npy, i8:3},out=f64[1,7], i32:1,5, unused=u64:0, i16:-6 }")
    assert load_file("out.safetensors")["out"].tolist() == [UNPACKED]
    assert "the struct has 16 bytes" in warpsmith.fails("WS-EMU-002", *command, "{i8:2, x=x.npy}")
    for broken in ("{i8:2", "{{i8:2}", "{i8:2}}", "{}", "{i8:2,}", "{" * 99 + "}" * 99):
        warpsmith.fails("WS-CLI-001", *command, broken)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.complex64, "i2,f4"])
def test_an_array_may_have_any_plain_type(run, dtype):
    x = np.zeros((2, 2), dtype)
    run("bump", [x], block=x.nbytes)
    assert x.tobytes() == b"\1" * x.nbytes


def test_a_profile_has_the_commands_counts(run, warpsmith, cubin):
    command = ("launch", cubin, "bump", "x=u8[64]", "--grid", 1, "--block", 64, "--profile")
    plain, counted = (run("bump", {"x": np.zeros(64, np.uint8)}, block=64, profile=each) for each in (False, True))
    assert plain == counted and plain.profile is None
    assert counted.profile["store_requests"] == 2
    theirs = json.loads(warpsmith(*command, "--json").stdout)
    assert counted.profile.counts.keys() == theirs.keys() and counted.profile["opcodes"] == theirs["opcodes"]
    assert "STG" in counted.profile.listing and "occupancy" in str(counted.profile)


def test_a_launch_can_gather_several_faults_or_skip_a_check(run):
    def faults(**options):
        with pytest.raises(ws.Error) as caught:
            run("careless", [np.zeros(1, np.int32), np.zeros(2, np.int32)], grid=3, **options)
        assert all(fault.message in caught.value.message for fault in caught.value.faults)
        return [fault.code for fault in caught.value.faults]

    assert faults() == ["WS-EMU-014"]
    assert set(faults(max_faults=9)) == {"WS-EMU-014", "WS-EMU-010"}
    assert faults(skip=["global-races"]) == faults(skip="shared-races,global-races") == ["WS-EMU-010"]
    assert faults(skip="nothing") == faults(max_faults=0) == faults(budget=-1) == faults(unwritten="x") == []


def test_printf_writes_to_pythons_stdout_and_the_heap_has_the_size_given(run, capsys):
    run("greet", [np.int32(3 << 20)], grid=2, heap=4 << 20)
    assert capsys.readouterr().out == "block 0 got 1\nblock 1 got 0\n"


def test_a_cooperative_launch_must_fit_its_multiprocessors(run):
    x = np.arange(20, dtype=np.int32)
    run("rotate", [x], grid=20, cooperative=True)
    assert x.tolist() == [*range(1, 20), 0]
    with pytest.raises(ws.Error, match="WS-EMU-001"):
        run("rotate", [x], grid=20, cooperative=True, multiprocessors=1)
