"""The trace of one thread, from Python and from the command line, on kernels that nvcc compiles."""

import re
import subprocess

import numpy as np
import pytest

import warpsmith as ws

SOURCE = r"""
extern "C" __global__ void axpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = __fmaf_rn(a, x[i], y[i]);
}

extern "C" __global__ void spaces(int* out, double* total, int slot) {
  __shared__ int tile[64];
  int own[64];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int i = 0; i < 2 * slot; ++i) own[i] = 100 * i + thread;
  tile[thread] = own[slot];
  __syncthreads();
  if (thread % 2 == 1) out[blockIdx.y * 64 + thread] = tile[63 - thread];
  if (thread == 37) atomicAdd(total, total[1] * 1.5);
}
"""

X = np.linspace(-3, 3, 100, dtype=np.float32)


@pytest.fixture(scope="module")
def fatbin(nvidia_tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trace")
    (folder / "traced.cu").write_text(SOURCE)
    targets = [f"-gencode=arch=compute_80,code=sm_{sm}" for sm in (86, 120)]
    subprocess.run([nvidia_tools / "nvcc", "-fatbin", "-lineinfo", *targets, "traced.cu"], cwd=folder, check=True)
    return folder / "traced.fatbin"


@pytest.fixture(params=["sm_86", "sm_120"])
def run(request, fatbin):
    return lambda *arguments, **options: ws.launch(fatbin.read_bytes(), *arguments, target=request.param, **options)


def axpy(run, n=100, **options):
    y = np.ones(128, np.float32)
    done = run("axpy", {"y": y, "x": X, "a": np.float32(0.5), "n": np.int32(n)}, grid=2, block=64, **options)
    return y.tolist(), done


def spaces(run, trace):
    arguments = {"out": np.zeros(128, np.int32), "total": np.float64([10, 2]), "slot": np.int32(3)}
    run("spaces", arguments, grid=(1, 2), block=(16, 4), trace=trace)
    return trace.steps


def test_a_trace_has_the_threads_values_and_lines_and_changes_nothing(run):
    trace = ws.Trace(block=1, thread=5)
    assert axpy(run, trace=trace) == axpy(run)
    result = X[69] * np.float32(0.5) + np.float32(1)
    assert ("x", 4 * 69, X[69].tobytes()) in [each for step in trace.steps for each in step.loads]
    assert [each for step in trace.steps for each in step.stores] == [("y", 4 * 69, result.tobytes())]
    [fma] = [step for step in trace.steps if step.instruction.startswith("FFMA")]
    assert [*fma.writes.values()] == [result.view(np.uint32)] and X[69].view(np.uint32) in fma.reads.values()
    assert fma.source == "traced.cu:4" and f"({result!s})" in fma.text
    assert ("c[0x0]", np.float32(0.5).tobytes()) in [(e.name, e.data) for step in trace.steps for e in step.loads]
    assert [(step.outcome, step.instruction[-4:]) for step in trace.steps if "EXIT" in step.instruction] == [
        ("skipped", "EXIT"),
        ("executed", "EXIT"),
    ]


def test_each_register_that_is_read_holds_what_the_trace_last_wrote_to_it(run):
    for thread in np.random.default_rng(0).integers(0, (16, 4), (6, 2)).tolist():
        held, compared = {}, 0
        for step in spaces(run, ws.Trace((0, 1), thread)):
            general = {name: bits for name, bits in step.reads.items() if not name.startswith("U")}
            assert general == {name: held.get(name) for name in general}, step.text
            held |= step.writes
            compared += len(general)
        assert compared > 20


def test_local_shared_and_atomic_accesses_are_shown_and_other_threads_paths_are_not(run):
    def word(value):
        return np.int32(value).tobytes()

    steps = spaces(run, ws.Trace((0, 1), (5, 2)))
    loads, stores = ([each for step in steps for each in getattr(step, kind)] for kind in ("loads", "stores"))
    assert ("shared", 4 * 37, word(337)) in stores and ("shared", 4 * 26, word(326)) in loads
    assert [each.data for each in loads if each.name == "local"] == [word(337)]
    assert ("out", 4 * (64 + 37), word(326)) in stores
    assert ("total", 0, np.float64(13).tobytes()) in loads and ("total", 0, np.float64(16).tobytes()) in stores
    assert {each.name for step in spaces(run, ws.Trace(0, 4)) for each in step.stores} == {"local", "shared"}


def test_a_trace_outlives_a_fault_and_keeps_its_last_steps(run):
    trace = ws.Trace(1, 36, limit=3)
    with pytest.raises(ws.Error, match="WS-EMU-010") as caught:
        axpy(run, 101, trace=trace)
    assert [step.outcome for step in trace.steps] == ["executed", "executed", "faulted"]
    assert trace.steps[-1].instruction in caught.value.message


@pytest.mark.parametrize(("thread", "faults"), [(35, 0), (36, 1)])
def test_a_trace_goes_on_with_a_launch_that_gathers_faults(run, thread, faults):
    trace = ws.Trace(1, thread)
    with pytest.raises(ws.Error, match="WS-EMU-010"):
        axpy(run, 101, trace=trace, max_faults=9)
    assert [step.outcome for step in trace.steps].count("faulted") == faults and trace.steps[-1].instruction == "EXIT"


def test_the_command_prints_what_python_does(warpsmith, fatbin, capsys):
    def without_addresses(text):
        return [re.sub(r"=\S+", "", line) for line in text.splitlines()]

    np.save("x.npy", X)
    command = ("launch", fatbin, "axpy", "y=f32[128]", "x=x.npy", "f32:0.5", "i32:100", "--grid", 2, "--block", 64)
    printed = warpsmith(*command, "--trace", "1:5").stderr
    assert printed.startswith("trace of kernel 'axpy', block (1,0,0), thread (5,0,0)\n")
    assert f"x[276:280]={X[69].view(np.uint32):#x}" in printed
    axpy(lambda *arguments, **options: ws.launch(fatbin.read_bytes(), *arguments, **options), trace="1:5")
    assert without_addresses(capsys.readouterr().err) == without_addresses(printed)
    for thread in ("2:0", "0:0,1", "5", "1:x"):
        warpsmith.fails("WS-EMU-009", *command, "--trace", thread)


@pytest.mark.parametrize("trace", ["2:0", "5", 5, ws.Trace(0, 64)])
def test_a_thread_that_is_not_there_is_refused(run, trace):
    with pytest.raises(ws.Error, match="WS-EMU-009"):
        axpy(run, trace=trace)
