"""`warpsmith launch --cooperative`, and `grid.sync()`."""

import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

SOURCES = [Path(__file__).parent / "calls/groups.cu"]
BUILDS = [(target, flag) for target in ("sm_86", "sm_90", "sm_120") for flag in ("-lineinfo", "-G")]
SHAPE = ("--grid", "3,2", "--block", 128, "-o", "out.safetensors")
VALUES = np.arange(768, dtype=np.int32) ** 2


@pytest.fixture(params=BUILDS, ids=" ".join)
def cubin(request, cuda_cubin, warpsmith):
    np.save("values.npy", VALUES)
    return cuda_cubin(SOURCES, *request.param)


def rotate(cubin, mistake):
    return ("launch", cubin, "rotate", "values=values.npy", "i32:3", f"i32:{mistake}", *SHAPE)


def test_the_grids_barrier_orders_its_blocks(warpsmith, cubin):
    for flags in ((), ("--no-check",)):
        warpsmith(*rotate(cubin, 0), "--cooperative", *flags)
        np.testing.assert_array_equal(load_file("out.safetensors")["values"], np.roll(VALUES, 3 * 129) + 3)


def test_what_no_barrier_separates_is_a_race(warpsmith, cubin):
    for mistake in (1, 2):
        warpsmith.fails("WS-EMU-014", *rotate(cubin, mistake), "--cooperative", status=1)
    warpsmith.fails("WS-EMU-014", "launch", cubin, "between_barriers", "v=i32[2]", *SHAPE, "--cooperative", status=1)


def test_a_launch_can_go_on_past_a_race(warpsmith, cubin):
    result = warpsmith.attempt(*rotate(cubin, 2), "--cooperative", "--max-faults", 5)
    assert result.returncode == 1
    assert set(re.findall(r"WS-EMU-\d+", result.stderr)) == {"WS-EMU-014"}


def test_a_block_that_never_arrives_is_a_deadlock(warpsmith, cubin):
    report = warpsmith.fails("WS-EMU-015", *rotate(cubin, 3), "--cooperative", status=1)
    assert "at the grid's barrier: 5 of 6 blocks have arrived" in report


def test_a_plain_launch_has_no_grid_to_wait_for(warpsmith, cubin):
    assert "unless the launch is cooperative" in warpsmith.fails("WS-EMU-020", *rotate(cubin, 0), status=1)


def test_tiles_of_two_warps_reduce_and_a_split_barrier_shows_the_total(warpsmith, cubin):
    launch = ("launch", cubin, "total", "x=values.npy", "sums=i32[7]", "--grid", 6, *SHAPE[2:])
    warpsmith(*launch, "--cooperative")
    assert load_file("out.safetensors")["sums"].tolist() == [VALUES.sum()] * 7
    warpsmith(*launch)
    assert load_file("out.safetensors")["sums"].tolist() == [VALUES.sum()] + [0] * 6


def test_tiles_of_four_warps_scan(warpsmith, cubin):
    warpsmith("launch", cubin, "running_sums", "x=values.npy", "--grid", 1, "--block", 256, *SHAPE[4:])
    np.testing.assert_array_equal(
        load_file("out.safetensors")["x"][:256], VALUES[:256].reshape(2, 128).cumsum(1).ravel()
    )


def test_a_barrier_of_the_programs_own_works_too(warpsmith, cubin):
    warpsmith(
        "launch",
        cubin,
        "own_barrier",
        "x=i32[512]",
        "seen=i32[5]",
        "--grid",
        4,
        "--block",
        1,
        "--cooperative",
        *SHAPE[4:],
    )
    assert load_file("out.safetensors")["seen"].tolist() == [4, 3, 2, 1, 0]


def test_a_grid_that_cannot_be_resident_is_refused(warpsmith, cuda_cubin):
    # A multiprocessor of sm_86 holds 48 warps, and so one block of 1,024 threads. An RTX 3090 Ti has 84.
    launch = ("launch", cuda_cubin(SOURCES, "sm_86", "-lineinfo"), "rotate", "x=i32[86016]", "i32:1", "i32:0")
    launch += ("--cooperative", "--block", 1024, "-o", "out.safetensors")
    assert "has 85 blocks, but only 84 can be resident" in warpsmith.fails("WS-EMU-001", *launch, "--grid", 85)
    warpsmith.fails("WS-EMU-001", *launch, "--grid", 3, "--multiprocessors", 2)
    warpsmith(*launch, "--grid", 84)
    assert (load_file("out.safetensors")["x"] == 1).all()
