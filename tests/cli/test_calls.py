"""`warpsmith launch` on kernels that call functions, their own or the driver's, in each way that nvcc builds them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

FOLDER = Path(__file__).parent / "calls"
BUILDS = ["-lineinfo", "-G", "-lineinfo -rdc=true", "-G -rdc=true"]
TABLE, WEIGHTS = [1, 2, 3, 4], [50, 60, 70, 80]
ONE_BLOCK = ("--grid", 1, "--block", 64, "-o", "out.safetensors")
ONE_THREAD = ("--grid", 1, "--block", 1, "-o", "out.safetensors")


def built(cuda_cubin, target, flags):
    sources = [FOLDER / "calls.cu", *([FOLDER / "library.cu"] if "-rdc" in flags else [])]
    return cuda_cubin(sources, target, *flags.split())


@pytest.fixture(params=[(t, flags) for t in ("sm_86", "sm_90", "sm_120") for flags in BUILDS], ids=" ".join)
def every(request, cuda_cubin):
    return built(cuda_cubin, *request.param)


@pytest.fixture(params=[("sm_86", "-lineinfo"), ("sm_90", "-G"), ("sm_120", "-lineinfo -rdc=true")], ids=" ".join)
def some(request, cuda_cubin):
    return built(cuda_cubin, *request.param)


def output():
    return load_file("out.safetensors")["out"]


def line_with(text):
    lines = (FOLDER / "calls.cu").read_text().splitlines()
    return next(f"calls.cu:{number}" for number, line in enumerate(lines, 1) if text in line)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def weighted(x):
    return x * TABLE[x % 4] + WEIGHTS[x % 4]


def is_even(n):
    return 1 - n % 2


def by_switch(x):
    return [x + 1, x * x, weighted(x), x // 3, -x, x ^ 60, x << 4, 4 - x, x.bit_count(), x % 7, 0, 0][x % 12]


def through_pointers(t):
    chosen = fibonacci if t % 3 else weighted
    return [fibonacci, weighted][t % 2](t % 7) + [by_switch, is_even][t // 2 % 2](t % 15) + chosen(t % 5)


EXPECTED = {
    "recursion": lambda t: 2 * fibonacci(t % 9) + is_even(t % 13),
    "function_pointers": through_pointers,
    "virtual_calls": lambda t: (3 * t if t % 2 else t * t) + (3 * (t + 1) if t % 3 else (t + 1) ** 2),
    "switches": lambda t: by_switch(63 - t),
    "stack_arrays": lambda t: ((t + 1) // 2) ** 2 + t * t,
    "variables": lambda t: 900_04_60_03,
    "retries": lambda t: {0: 63, 2: sum(range(64))}.get(t, 0),
    "products": lambda t: 3 * 2**8,
    "padded_structs": lambda t: t % 8 + 3 + 2 * t,
    "named_barrier": lambda t: 1,
    "takes_address": lambda t: 1,
    "by_pointer_and_by_name": lambda t: fibonacci(4) + (t ^ 1) + weighted(fibonacci(4)),
}


def test_each_kind_of_call_gives_its_result_with_no_report(warpsmith, every):
    for kernel, expected in EXPECTED.items():
        assert warpsmith("launch", every, kernel, "out=i32[64]", *ONE_BLOCK).stderr == "", kernel
        assert output().tolist() == [expected(t) for t in range(64)], kernel


def test_a_generic_pointer_reaches_every_space_and_knows_which(warpsmith, every):
    warpsmith("launch", every, "generic_pointers", "out=i32[64]", "i32:11,12,13,14", *ONE_BLOCK)
    for t, result in enumerate(output()):
        value = [TABLE[t % 4], -t, t + t % 4, WEIGHTS[t % 4], 11 + t % 4][t % 5]
        # PTX puts the window of a kernel's parameters inside the global one.
        assert result == 100 * value + [1, 2, 4, 8, 17][t % 5], t


def test_the_math_librarys_routines_give_numpys_results(warpsmith, every):
    warpsmith("launch", every, "mathematics", "out=f64[6,64]", *ONE_BLOCK)
    t = np.arange(64)
    x = np.ldexp(1 + t / 64, 4 * t - 140).astype(np.float32)
    roots, thirds, sines, waves, ratios, quotients = output()
    np.testing.assert_array_equal(roots, np.sqrt(x))
    np.testing.assert_array_equal(thirds, x / np.float32(3))
    np.testing.assert_allclose(sines, np.sin(x.astype(float)), rtol=2**-22)
    np.testing.assert_allclose(waves, np.sin(1e7 * t) * np.exp(-t / 100) + (1e7 * t) ** 0.25, rtol=1e-14)
    np.testing.assert_array_equal(ratios, np.sqrt(x.astype(float)) / (t + 1))
    np.testing.assert_array_equal(quotients, (0x7000_0000_0000 + t) // (t + 3))


def counts(listing):
    return sorted(re.findall(r"^// instructions: .*", listing, re.MULTILINE))


def test_the_code_is_clean_and_still_runs_after_a_round_trip(warpsmith, every):
    assert "unchecked" not in warpsmith("check", every).stdout
    listing = warpsmith("disasm", every).stdout
    assert listing.endswith(" 0 raw words.\n")
    Path("calls.sass").write_text(listing)
    warpsmith("asm", "calls.sass", "-o", "again.cubin")
    assert counts(warpsmith("disasm", "again.cubin").stdout) == counts(listing)
    warpsmith("launch", "again.cubin", "function_pointers", "out=i32[64]", *ONE_BLOCK)
    assert output().tolist() == [through_pointers(t) for t in range(64)]


def test_what_cub_discards_in_a_debug_build_is_no_fault_but_what_it_returns_is(warpsmith, cuda_cubin):
    launch = ("launch", cuda_cubin([FOLDER / "scans.cu"], "sm_86", "-G"), "runs", "out=i64[128,2]")
    shape = ("--grid", 1, "--block", 128, "-o", "out.safetensors")
    warpsmith(*launch, "bool:false", *shape)
    assert output()[:, 1].tolist() == [sum(range(t - t % 50, t + 1)) for t in range(128)]
    warpsmith.fails("WS-EMU-025", *launch, "bool:true", *shape, status=1)


def test_a_stack_overflow_is_reported_and_more_stack_mends_it(warpsmith, some):
    for kernel in ("deep", "large_array"):
        launch = ("launch", some, kernel, "out=i32[64]", "i32:400", *ONE_BLOCK)
        assert "overflows its stack" in warpsmith.fails("WS-EMU-040", *launch, status=1)
        warpsmith(*launch, "--stack", 32768)
        assert output()[63] == (sum(range(401)) if kernel == "deep" else 400)
    warpsmith.fails("WS-EMU-001", *launch, "--stack", 1 << 20)


def test_a_missing_fence_is_a_race_in_any_build(warpsmith, some):
    shape = ("--grid", 2, "--block", 1, "-o", "out.safetensors")
    warpsmith.fails("WS-EMU-014", "launch", some, "forgets_a_fence", "out=i32[4]", *shape, status=1)


def test_a_call_through_a_null_pointer_is_a_fault(warpsmith, cuda_cubin):
    launch = ("launch", built(cuda_cubin, "sm_86", "-G"), "null_call", "out=i32[64]", "u64:0", *ONE_BLOCK)
    assert "calls 0x0, where there is no code" in warpsmith.fails("WS-EMU-019", *launch, status=1)


def test_a_fault_in_a_callee_names_the_calls_that_led_to_it(warpsmith, some):
    report = warpsmith.fails("WS-EMU-010", "launch", some, "overrun", "out=i32[64]", *ONE_BLOCK, status=1)
    assert re.search(
        rf"{line_with('// count_at')}\b.*called from .*{line_with('// overrun')}\b", report.splitlines()[0]
    )


def test_printf_has_cs_formats_and_returns_its_count_of_arguments(warpsmith, every):
    assert warpsmith("launch", every, "formats", "out=i32[5]", *ONE_THREAD).stdout.splitlines() == [
        "-1|    2|3    |+4| 5|-0006|4294967289|ff|0XFF|010|z|%|-1|1",
        f"a {-(2**40)} 7 {2**63} 0xabcdef0123 8",
        "0.100000|   3.142|-2.2    |1.234568e+04|1E-10|0x1p+0|2.500000|inf|2",
        "global|   local|loc     |   1|2   |1.00|0x1230",
        "no arguments",
    ]
    assert output().tolist() == [13, 6, 9, 10, 0]


def test_a_kernel_that_prints_needs_no_output_file_and_leaves_json_alone(warpsmith, some):
    launch = ("launch", some, "greetings", "out=i32[1]", "bool:false", "--grid", 1, "--block", 1)
    assert warpsmith(*launch).stdout == "0 0 0\n0 1 0\n"
    result = warpsmith(*launch, "--profile", "--json")
    assert result.stderr == "0 0 0\n0 1 0\n"
    assert json.loads(result.stdout)["load_requests"] == 0


@pytest.mark.parametrize("collide", ["false", "true"])
def test_printf_gives_each_line_once_in_the_order_of_the_blocks(warpsmith, some, collide):
    expected = [f"{block} {line} {thread}" for block in range(40) for line in range(2) for thread in range(3)]
    for threads in (1, 4):
        shape = ("--grid", 40, "--block", 3, "--threads", threads, "-o", "out.safetensors")
        result = warpsmith("launch", some, "greetings", "out=i32[1]", f"bool:{collide}", *shape)
        assert result.stdout.splitlines() == expected


def test_a_failed_assertion_gives_its_text_and_line_after_what_was_printed(warpsmith, some):
    launch = ("launch", some, "assertion", "out=i32[256]", "--grid", 4, "--block", 64, "-o", "out.safetensors")
    warpsmith(*launch, "i32:256")
    result = warpsmith.attempt(*launch, "i32:100", "--threads", 4)
    assert (result.returncode, result.stdout) == (1, "block 0\nblock 1\n")
    assert result.stderr.startswith("error[WS-EMU-041]")
    assert 'block (1,0,0), thread (36,0,0): assertion `i < limit && "too far"` failed at ' in result.stderr
    assert f"{line_with('too far')}, in void assertion(int *, int)" in result.stderr


def test_the_heap_reuses_freed_blocks_and_gives_null_when_full(warpsmith, some):
    launch = ("launch", some, "heap", "out=i32[128]", "i32:20", "--grid", 2, "--block", 64, "-o", "out.safetensors")
    warpsmith(*launch, "i32:100", "--heap", 8400)
    assert output().tolist() == [sum(range(21))] * 128
    warpsmith(*launch, "i32:10000", "--heap", 8400)
    assert not output().any()


@pytest.mark.parametrize(
    ("mistake", "code", "text"),
    [
        (0, "WS-EMU-010", "writes 4 bytes at byte 20 of a heap block of 20 bytes: out of bounds"),
        (1, "WS-EMU-042", "frees byte 4 of a heap block of 20 bytes;"),
        (2, "WS-EMU-042", "frees byte 0 of 'out'"),
        (3, "WS-EMU-010", "reads 4 bytes at byte 0 of a heap block of 20 bytes, which has been freed"),
        (4, "WS-EMU-042", "frees byte 0 of a heap block of 20 bytes, which has been freed"),
        (5, "WS-EMU-024", "byte 4 of a heap block of 20 bytes"),
    ],
)
def test_a_misuse_of_the_heap_is_reported(warpsmith, some, mistake, code, text):
    launch = ("launch", some, "heap_mistake", "out=i32[1]", *ONE_THREAD)
    assert text in warpsmith.fails(code, *launch, f"i32:{mistake}", status=1)
