"""`warpsmith exec` on programs that nvcc built against NVIDIA's own headers and runtime; see CMakeLists.txt."""

import ctypes
import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

PARTS = ["memory", "pitches", "symbols", "pools", "callbacks", "threads", "capture", "nodes", "cooperative", "driver"]


def tool(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def exports(library):
    names = tool("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    return {name.partition("@")[0] for name in names if "." not in name.partition("@")[0]}


@pytest.fixture
def programs(build, nvidia_tools):
    return build / "tests/exec"


@pytest.fixture
def run(build, programs):
    def run(*arguments):
        command = [build / "warpsmith", "exec", *map(str, arguments)]
        result = subprocess.run(command, cwd=programs, capture_output=True, text=True, timeout=300, check=False)
        return result.returncode, result.stdout, result.stderr

    return run


@pytest.fixture(params=[12, 13])
def toolkit(request, nvidia_tools):
    """The runtime library of a release, and the flags that find its headers."""
    nvidia = nvidia_tools.parent.parent
    folders = ["cuda_runtime", "cuda_nvcc"] if request.param == 12 else ["cu13"]
    library = nvidia / folders[0] / f"lib/libcudart.so.{request.param}"
    if not library.exists():
        (pytest.fail if "CI" in os.environ else pytest.skip)("scripts/test installs the runtime of CUDA 12")
    return library, [f"-I{nvidia / folder / 'include'}" for folder in folders]


@pytest.mark.parametrize("target", ["sm_86", "sm_90"])
@pytest.mark.parametrize("program", ["thrust", "cub", "cutlass_ampere"])
def test_libraries_with_partial_tiles_pass_with_every_check_on(run, program, target):
    assert run("--target", target, "--", f"./{program}") == (0, "passed\n", "")


def test_cutlass_with_tensor_maps_and_clusters_passes_with_every_check_on(run):
    assert run("--", "./cutlass_hopper") == (0, "passed\n", "")


@pytest.mark.parametrize("program", ["./calls", "./calls_per_thread"])
@pytest.mark.parametrize("part", [*PARTS, "library"])
def test_sound_calls_give_their_results_and_no_report(run, program, part):
    assert run("--", program, part) == (0, "passed\n", "")


def test_bad_arguments_are_refused_and_entry_points_follow_the_release(run):
    assert run("--", "./calls", "bad_arguments") == (0, "passed\n", "")


def test_a_tensor_map_is_encoded_directly_and_through_an_entry_point(run):
    assert run("--target", "sm_90a", "--", "./calls", "tensor_maps") == (0, "passed\n", "")


@pytest.mark.parametrize(("program", "default"), [("./calls", "legacy"), ("./calls_per_thread", "the thread's")])
def test_streams_are_ordered_and_the_default_one_follows_the_build(run, program, default):
    assert run("--", program, "streams") == (0, f"the default stream is {default}\npassed\n", "")


def test_one_program_has_no_runtime_to_load_and_the_other_an_rpath_to_nvidias(programs):
    assert "PATH" not in tool("readelf", "--dynamic", programs / "calls")
    assert re.search(r"\(RPATH\).*cu13/lib", tool("readelf", "--dynamic", programs / "calls_per_thread"))


# The occupancies are those of the programming guide's limits: 100 KiB and 1,536 threads, or 228 KiB and 2,048.
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "PTX 80, code 86, 1 resident, best 32 of 768"),
        (["--target", "sm_89", "--multiprocessors", 3], "PTX 80, code 86, 1 resident, best 6 of 768"),
        (["--target", "sm_90"], "PTX 90, code 90, 3 resident, best 32 of 1024"),
    ],
)
def test_the_target_decides_the_code_and_the_limits(run, flags, expected):
    assert run(*flags, "--", "./calls", "limits") == (0, f"{expected}\npassed\n", "")


def test_a_kernel_prints_when_it_is_waited_for_or_at_exit(run):
    assert run("./calls", "printing") == (0, "host\ndevice 1\npassed\ndevice 2\ndevice 3\n", "")


def test_each_release_gets_its_own_structs_and_signatures(run, root, toolkit, tmp_path):
    library, includes = toolkit
    source = root / "tests/exec/programs/properties.cu"
    tool("g++", "-std=c++20", *includes, "-x", "c++", source, "-x", "none", library, "-o", tmp_path / "properties")
    expected = "Warpsmith emulator sm_90: 9.0, 16 multiprocessors, 64 MiB, 227 KiB shared, 2048 threads\n"
    assert run("--target", "sm_90", "--memory", 64, tmp_path / "properties") == (0, expected, "")


def test_every_function_of_nvidias_runtime_is_here_if_only_to_be_refused(build, toolkit):
    library, _ = toolkit
    release = library.suffix[1:]
    ours = exports(build / "cuda/libwarpsmith-cuda.so") | exports(build / f"cuda/libwarpsmith-cudart{release}.so")
    # No header of CUDA 12 calls that one.
    assert exports(library) - ours <= ({"cudaGetDeviceProperties"} if release == "12" else set())


def test_the_library_exports_only_cudas_names_and_the_stub_has_the_drivers(build):
    ours = exports(build / "cuda/libwarpsmith-cuda.so")
    assert [name for name in ours if not re.match(r"cu[A-Z]|cuda|__cuda|warpsmith_cuda_", name)] == []
    assert {name for name in ours if re.match("cu[A-Z]", name)} <= exports(build / "cuda/stubs/libcuda.so")


def test_statuses_have_nvidias_names(run, nvidia_tools):
    script = """if True:
        import ctypes
        cuda, driver = ctypes.CDLL("libcudart.so.13"), ctypes.c_char_p()
        cuda.cudaGetErrorName.restype = ctypes.c_char_p
        for status in range(1000):
            ctypes.CDLL("libcuda.so.1").cuGetErrorName(status, ctypes.byref(driver))
            if cuda.cudaGetErrorName(status).startswith(b"cuda"):
                print(status, cuda.cudaGetErrorName(status).decode(), (driver.value or b"-").decode())
    """
    rows = [line.split() for line in run("--", sys.executable, "-c", script)[1].splitlines()]
    real = ctypes.CDLL(str(nvidia_tools.parent / "lib/libcudart.so.13"))
    real.cudaGetErrorName.restype = ctypes.c_char_p
    header = (nvidia_tools.parent / "include/cuda.h").read_text()
    numbers = dict(re.findall(r"^ +(CUDA_(?:SUCCESS|ERROR_\w+)) += (\d+)", header, re.MULTILINE))
    assert len(rows) > 30
    for status, runtime, driver in rows:
        assert real.cudaGetErrorName(int(status)).decode() == runtime
        assert driver == "-" or numbers[driver] == status


MISTAKES = [
    ("overrun", "EMU-010", "at byte 128 of 'cudaMalloc #1', which has 128 bytes", ["access", "allocation"]),
    ("use-after-free", "EMU-010", "of 'cudaMalloc #1', which has been freed", ["access", "allocation", "free"]),
    ("host-pointer", "EMU-010", "the host's own memory", ["access"]),
    ("null-pointer", "EMU-010", "from a null pointer", ["access"]),
    ("race", "EMU-014", "in a race with", ["allocation"]),
    ("overtaking", "EMU-014", "in a race with the read", ["allocation"]),
    ("unwritten", "EMU-024", "'cudaMalloc #1'", ["access", "allocation"]),
    ("double-free", "EXEC-010", "cudaFree: .* has been freed", ["allocation", "free"]),
    ("double-free-after-reset", "EXEC-010", "cudaFree: .* has been freed", []),
    ("inner-free", "EXEC-010", "cudaFree: .* byte 4 of", ["allocation"]),
    ("wrong-free", "EXEC-010", "cudaFreeHost: this is not the call", ["allocation"]),
    ("early-free", "EXEC-010", "cudaMemsetAsync, when its turn came: .* has been freed", ["allocation"]),
    ("long-copy", "EXEC-010", "reads 128 bytes at byte 4 of .*: out of bounds", ["allocation"]),
    ("swapped-copy", "EXEC-010", "writes 128 bytes .* the host's own memory", []),
    ("copy-after-free", "EXEC-010", "cudaMemcpy: .* has been freed", ["allocation", "free"]),
    ("overlapping-copy", "EXEC-010", "the two overlap", ["allocation"]),
    ("long-fill", "EXEC-010", "cudaMemset: it writes 129 bytes", ["allocation"]),
    ("long-symbol", "EXEC-010", "20 bytes at byte 0 of 'table', which has 16", []),
    ("stale-stream", "EXEC-010", "the stream has been destroyed", []),
    ("host-access", "EXEC-011", "the host touches byte 12 of 'cudaMalloc #1'", ["allocation"]),
    ("ignored-launch", "EXEC-012", "kernel 'increment': the block's x is 2000", []),
]


@pytest.fixture
def marks(root):
    lines = (root / "tests/exec/programs/mistakes.cu").read_text().splitlines()
    return {line.rpartition("// ")[2]: f"mistakes.cu:{number}" for number, line in enumerate(lines, 1)}


@pytest.mark.parametrize(("mistake", "code", "words", "others"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_a_mistake_ends_the_run_with_a_report_of_its_lines(run, marks, mistake, code, words, others):
    status, out, report = run("./mistakes", mistake)
    assert (status, out) == (1, "started\n")
    assert re.match(rf"error\[WS-{code}\]: .*{words}", report), report
    assert {marks[mark] for mark in [mistake, *others]} <= set(re.findall(r"mistakes\.cu:\d+", report)), report


@pytest.mark.parametrize(
    "arguments",
    [
        ["./mistakes", "none"],
        ["./mistakes", "empty-launch"],
        ["./mistakes", "following"],
        ["./mistakes", "cleanup-after-reset"],
        ["--skip", "global-races", "./mistakes", "race"],
        ["--skip", "unwritten-global", "./mistakes", "unwritten"],
        ["--no-check", "./mistakes", "race"],
    ],
)
def test_what_is_harmless_or_not_checked_is_silent(run, arguments):
    assert run(*arguments) == (0, "started\n", "")


def test_a_misused_call_can_give_its_error_instead(run):
    assert run("--return-errors", "./mistakes", "double-free") == (0, "started\ncudaErrorInvalidValue\n", "")


def test_a_program_that_does_not_wait_does_not_see_its_result(run):
    assert run("./mistakes", "no-wait") == (3, "started\n", "")


def test_a_program_that_fails_is_told_of_the_unwritten_bytes_that_it_copied(run, marks):
    status, _, notes = run("./mistakes", "unwritten-result")
    assert status == 3
    assert notes.startswith("note: cudaMemcpy copied 8 bytes that nothing had written, from 'cudaMalloc #1'")
    assert marks["unwritten-result"] in notes


def test_copying_unwritten_bytes_can_be_made_a_fault(run):
    status, _, report = run("--check-copies", "./mistakes", "unwritten-result")
    assert (status, report[:42]) == (1, "error[WS-EXEC-013]: cudaMemcpy copied 8 by")


def test_warpsmith_itself_runs_on_the_emulated_gpu(run, build, tmp_path):
    program = ["run", "-e", "y = sum(f32(iota(100)))", "--device", "cuda", "-o", tmp_path / "y.npy"]
    status, _, report = run("--", build / "warpsmith", *program)
    assert status == 0, report
    assert np.load(tmp_path / "y.npy").tolist() == [4950]


def test_the_trace_of_a_thread_reaches_the_program(run):
    _, _, trace = run("--trace", "0:5", "./mistakes", "overrun")
    assert "thread (5,0,0)" in trace and "LDG" in trace


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["./mistakes", "array"], "EXEC-001", "calls cudaMallocArray, which"),
        (["./mistakes", "dependency-count"], "EXEC-001", "calls cudaStreamGetCaptureInfo with a place"),
        (["./static_runtime"], "EXEC-002", "static_runtime has .* `nvcc -cudart shared`"),
        (["--", "sh", "-c", "./static_runtime"], "EXEC-002", "-cudart shared"),
        (["./only_ptx"], "CUBIN-004", "compute_86 PTX, but no machine code .* -arch=sm_86"),
        (["--target", "sm_90", "./mistakes", "race"], "CUBIN-004", "holds sm_86, .* -arch=sm_90"),
        (["--target", "sm_80", "./mistakes", "race"], "CUBIN-004", "-arch=sm_80"),
        (["./absent"], "CLI-005", "cannot run './absent'"),
        (["only_ptx"], "CLI-005", "write ./only_ptx"),
        ([], "CLI-001", "a program is needed"),
    ],
)
def test_what_cannot_run_is_refused_with_the_remedy(run, arguments, code, words):
    status, _, report = run(*arguments)
    assert status == 2
    assert re.match(rf"error\[WS-{code}\]: .*{words}", report), report


def test_a_call_into_a_library_of_nvidias_is_refused_by_its_name(run, root, nvidia_tools, tmp_path):
    """Like cuBLAS, this library has a static runtime inside."""
    (tmp_path / "blas.c").write_text("int cudaFree(void*); int cublasCreate_v2(void) { return cudaFree(0); }")
    runtime = nvidia_tools.parent / "lib/libcudart_static.a"
    tool("gcc", "-shared", "-fPIC", tmp_path / "blas.c", runtime, "-o", tmp_path / "libcublas.so.13")
    script = f"import ctypes; ctypes.CDLL('{tmp_path}/libcublas.so.13').cublasCreate_v2()"
    status, _, report = run("--", sys.executable, "-c", script)
    assert status == 2
    assert report.startswith("error[WS-EXEC-001]: the program calls cublasCreate_v2 of "), report


def test_arguments_output_and_status_are_the_programs_own(run):
    script = 'echo "$@"; echo problem >&2; exit 7'
    assert run("--", "sh", "-c", script, "sh", "--target", "--", "a b") == (7, "--target -- a b\n", "problem\n")
    assert run("./mistakes", "crash")[0] == -signal.SIGSEGV
