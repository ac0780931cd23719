"""mbarriers, bulk and tensor copies and clusters, in kernels that nvcc compiles. NumPy says what they must give."""

import functools
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import warpsmith as ws

SOURCES = Path(__file__).with_name("asynchronous")
TARGETS = ["sm_90a", "sm_100a", "sm_120a"]
RACE, DEADLOCK, NO_FENCE, MISUSED, LIFETIME = (f"WS-EMU-0{number}" for number in [13, 15, 21, 22, 23])
OUTSIDE, MISALIGNED, UNWRITTEN, GLOBAL_RACE, ILLEGAL = (f"WS-EMU-0{number}" for number in [10, 11, 12, 14, 19])
i32 = np.int32


@pytest.fixture(scope="module")
def compiled(nvidia_tools, tmp_path_factory):
    @functools.cache
    def cubin(name, target):
        output = tmp_path_factory.mktemp("cubins") / f"{name}.cubin"
        command = [nvidia_tools / "nvcc", "-cubin", f"-arch={target}", SOURCES / f"{name}.cu", "-o", output]
        subprocess.run(command, check=True, capture_output=True)
        return output.read_bytes()

    return cubin


@pytest.fixture(params=TARGETS)
def copies(request, compiled):
    return compiled("copies", request.param)


@pytest.fixture(params=["sm_80", "sm_90a", "sm_120a"])
def mbarriers(request, compiled):
    return compiled("mbarriers", request.param)


@pytest.fixture
def hopper(compiled):
    return compiled("copies", "sm_90a")


def aligned(values):
    """A copy at a multiple of 256 bytes, as cudaMalloc would place it."""
    storage = np.zeros(values.nbytes + 256, np.uint8)
    start = -storage.ctypes.data % 256
    placed = storage[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    placed[...] = values
    return placed


def numbers(*shape, dtype=i32, seed=0):
    return aligned(np.random.default_rng(seed).integers(-500, 500, shape).astype(dtype))


def refusal(run, *arguments, **options):
    with pytest.raises(ws.Error) as caught:
        run(*arguments, **options)
    return caught.value


def assert_fault(error, code, words):
    assert error.code == code and re.search(words, error.message), error


def assert_round_trips_and_is_clean(cubin):
    listing = ws.disassemble(cubin)
    assert ".raw" not in listing
    assert ws.check(cubin) == []
    assert ws.disassemble(ws.assemble(listing)) == listing


def test_the_copies_round_trip_and_draw_no_finding(copies):
    assert_round_trips_and_is_clean(copies)


def test_the_mbarriers_round_trip_and_draw_no_finding(mbarriers):
    assert_round_trips_and_is_clean(mbarriers)


# mbarriers.


def rotate(cubin, rounds, plant=0):
    x, y = numbers(128), np.zeros(128, i32)
    ws.launch(cubin, "rotate", [x, y, i32(rounds), i32(plant)], grid=1, block=128)
    return x, y


@pytest.mark.parametrize("rounds", [4, 5])
def test_an_mbarrier_orders_stores_and_cp_async(mbarriers, rounds):
    x, y = rotate(mbarriers, rounds)
    assert np.array_equal(y, np.roll(x, -1 - rounds))


@pytest.mark.parametrize(
    ("plant", "codes", "words"),
    [
        (1, [DEADLOCK], "phase 0 lacks 32 of its 160 arrivals"),
        (2, [RACE], "in a race with the write"),
        (3, [RACE], "wait for that copy's group"),
        (4, [RACE, UNWRITTEN], "barrier"),
    ],
)
def test_a_mistake_with_an_mbarrier_is_a_fault(mbarriers, plant, codes, words):
    error = refusal(rotate, mbarriers, 4, plant)
    assert error.code in codes and words in error.message, error


def test_arrivals_count_down_and_a_dropped_one_stays_away(mbarriers):
    pending, y = np.zeros(32, i32), np.zeros(32, i32)
    ws.launch(mbarriers, "count_down", [pending, y], grid=1, block=64)
    assert sorted(pending) == list(range(34, 98, 2))
    assert np.array_equal(y, 63 - np.arange(32))


def test_cuda_barrier_waits_for_memcpy_async(mbarriers):
    x, y = numbers(3, 256), np.zeros(64, i32)
    ws.launch(mbarriers, "library", [x, y], grid=1, block=64)
    assert np.array_equal(y, x.sum(axis=0)[::-1][:64])


@pytest.mark.parametrize("target", ["sm_86", *TARGETS])
def test_the_libraries_barriers_pipelines_and_tiles_draw_no_finding_and_run(compiled, target):
    cubin = compiled("libraries", target)
    assert ws.check(cubin) == []
    for name in ["block_copies", "two_roles", "wide_tiles", *["barrier_for_each_row"] * (target in TARGETS)]:
        x, y = numbers(5, 256, dtype=np.float32), np.zeros(256, np.float32)
        ws.launch(cubin, name, [x, y, i32(5)], grid=1, block=256)
        assert np.array_equal(y, x.sum(axis=0)[::-1]), name


@pytest.mark.parametrize("target", TARGETS[1:])
def test_an_asynchronous_store_to_global_memory_releases(compiled, target):
    values, count, total = np.zeros((2, 32), np.uint32), np.zeros(1, np.uint64), np.zeros(32, np.uint32)
    ws.launch(compiled("libraries", target), "release", [values, count, total], grid=2, block=32)
    assert np.array_equal(values, [np.arange(1, 33)] * 2) and count[0] == 64 << 32
    assert np.array_equal(total, np.arange(101, 133))


def test_a_register_that_ptxas_borrows_need_not_be_declared(compiled):
    cubin = compiled("libraries", "sm_100a")
    listing = ws.disassemble(cubin, kernel="few_registers")
    assert "registers: 4," in listing and "Rpc.LO, R2" in listing
    assert ws.disassemble(ws.assemble(listing)) == listing
    ws.launch(cubin, "few_registers", [], grid=1, block=32)


# Bulk copies.


def pipeline(cubin, plant=0, **options):
    x, y = numbers(3, 7, 256), numbers(3, 7, 256, seed=1)
    ws.launch(cubin, "pipeline", [x, y, i32(7), i32(plant)], grid=3, block=384, **options)
    return x, y


@pytest.mark.parametrize("checks", [True, False])
def test_a_warp_specialised_pipeline_runs(copies, checks):
    x, y = pipeline(copies, checks=checks)
    assert np.array_equal(y, 3 * x[..., ::-1])


PIPELINE_MISTAKES = {
    "an mbarrier is not initialised": (1, MISUSED, "is not initialised"),
    "too few arrivals are expected": (2, DEADLOCK, "waits for ever at the mbarrier"),
    "one warp's arrivals are too many": (3, MISUSED, "makes 32 arrivals"),
    "no barrier follows the initialisation": (4, RACE, "SYNCS.EXCH"),
    "no warp gives up registers": (5, DEADLOCK, "more than its 168 registers"),
    "a load is never waited for": (6, LIFETIME, "when that block exits; wait first for the phase"),
    "the producer does not wait": (7, RACE, "UBLKCP"),
    "the producer does not arrive": (8, DEADLOCK, "lacks 1 of its 1 arrival, and has 1024 bytes more"),
    "too few bytes are expected": (9, DEADLOCK, "has 512 bytes more than it expects"),
    "too many bytes are expected": (10, DEADLOCK, "lacks 1024 bytes"),
    "no bytes are expected": (11, RACE, "counts that copy's bytes"),
    "the consumers do not wait": (12, RACE, "UBLKCP.S.G"),
    "the parity never changes": (13, DEADLOCK, "check the parity"),
    "a stage is released before it is read": (14, RACE, "in a race with the read"),
    "one thread does not release a stage": (15, DEADLOCK, "lacks 1 of its 256 arrivals"),
    "the wait lets a store stay": (16, RACE, "wait for its bulk group"),
    "the other threads do not wait for the store": (17, RACE, "UBLKCP.G.S"),
    "the fence comes before the writes": (18, NO_FENCE, "fence.proxy.async"),
    "there is no fence": (19, NO_FENCE, "fence.proxy.async"),
    "no barrier comes before the store": (20, UNWRITTEN, "has not written"),
    "the store is misaligned": (21, MISALIGNED, "4 bytes past a multiple of 16"),
    "the store is too long": (22, OUTSIDE, "4096 bytes"),
    "the store is not committed": (23, RACE, "commit that copy"),
    "the block exits under its store": (24, LIFETIME, "when that block exits; commit"),
    "a wait is tried only once": (25, RACE, "counts that copy's bytes"),
}


@pytest.mark.parametrize("mistake", PIPELINE_MISTAKES)
def test_a_mistake_in_the_pipeline_is_a_fault(copies, mistake):
    plant, code, words = PIPELINE_MISTAKES[mistake]
    assert_fault(refusal(pipeline, copies, plant), code, words)


def test_a_deadlock_is_reported_without_the_checks(hopper):
    assert_fault(refusal(pipeline, hopper, 15, checks=False), DEADLOCK, "waits for ever at the mbarrier at byte")


BULK_REDUCTIONS = [
    (np.float32, np.add),
    (np.float64, np.add),
    (np.float16, np.add),
    (np.float16, np.maximum),
    (np.int32, np.minimum),
    (np.uint32, np.maximum),
    (np.uint64, np.add),
    (np.int64, np.minimum),
    (np.uint64, np.bitwise_xor),
    (np.uint32, np.bitwise_and),
]


@pytest.mark.parametrize("kind", range(len(BULK_REDUCTIONS)))
def test_bulk_reductions_go_in_the_order_of_the_blocks(copies, kind):
    dtype, operation = BULK_REDUCTIONS[kind]
    rows = numbers(6, 256 // np.dtype(dtype).itemsize, dtype=dtype)
    if np.issubdtype(dtype, np.floating):
        rows /= 7
    y = aligned(rows[0])
    ws.launch(copies, "reduce_bulk", [rows[1:], y, i32(kind), i32(0)], grid=5, block=1)
    assert np.array_equal(y, functools.reduce(operation, rows))


@pytest.mark.parametrize(("plant", "code"), [(1, NO_FENCE), (2, GLOBAL_RACE)])
def test_global_memory_has_the_same_rules(hopper, plant, code):
    arguments = [numbers(64), numbers(64), i32(4), i32(plant)]
    assert_fault(refusal(ws.launch, hopper, "reduce_bulk", arguments, grid=1, block=1), code, "of 'argument")


# Tensor copies.


def place(start, size, offset=0, rank=None):
    return struct.pack("8i", len(start) if rank is None else rank, size, offset, *[*start[::-1], 0, 0, 0, 0][:5])


def box_indices(shape, start, box, steps):
    """For each element of a box, its indices in the tensor, and whether they are inside it."""
    axes = [first + np.arange(0, length, step) for first, length, step in zip(start, box, steps, strict=True)]
    indices = np.meshgrid(*axes, indexing="ij")
    inside = np.all([(index >= 0) & (index < length) for index, length in zip(indices, shape, strict=True)], axis=0)
    return tuple(index[inside] for index in indices), inside


def swizzled(tile, swizzle, offset=0):
    """As CUDA's guide has it: within each 128 bytes, a chunk's number is xored with that of the 128 bytes."""
    chunks = np.ascontiguousarray(tile).view(np.uint8).reshape(-1, 16)
    line, chunk = np.divmod(np.arange(len(chunks)), 8)
    return aligned(chunks[line * 8 + (chunk ^ (line + offset // 128) % max(swizzle // 16, 1))].reshape(-1))


def random_box(seed, loads):
    random = np.random.default_rng(seed)
    rank = seed % 5 + 1
    dtype = np.dtype(random.choice(["u1", "f2", "i4", "f8"]))
    swizzle, unit = int(random.choice([0, 32, 64, 128])), 16 // dtype.itemsize
    row = (swizzle // 16 or int(random.integers(1, 9))) * unit
    box = [*random.integers(1, [0, 0, 40, 8, 4, 3][rank] + 1, rank - 1).tolist(), row]
    shape = [int(random.integers(1, 2 * length + 1)) for length in box]
    whole = numbers(*shape[:-1], (shape[-1] // unit + 2) * unit, dtype=dtype, seed=seed)
    start = [int(random.integers(-length // 2 if loads else 0, size)) for length, size in zip(box, shape, strict=True)]
    start[-1] -= start[-1] % unit
    steps = [*random.integers(1, 3, rank - 1).tolist(), 1]
    return whole, whole[..., : shape[-1]], start, box, steps, swizzle, 128 * int(random.integers(8))


def test_random_boxes_are_loaded_with_zeros_outside(copies):
    for seed in range(40):
        _, x, start, box, steps, swizzle, offset = random_box(seed, loads=True)
        indices, inside = box_indices(x.shape, start, box, steps)
        tile = np.zeros(inside.shape, x.dtype)
        tile[inside] = x[indices]
        y = np.zeros(tile.nbytes, np.uint8)
        described = ws.TensorMap(x, box, swizzle=swizzle, element_strides=steps)
        ws.launch(copies, "load_tile", [described, place(start, y.size, offset), y], grid=1, block=64)
        assert np.array_equal(y, swizzled(tile, swizzle, offset)), seed


def test_random_boxes_are_stored_and_nothing_outside(copies):
    for seed in range(40):
        whole, y, start, box, steps, swizzle, offset = random_box(seed, loads=False)
        indices, inside = box_indices(y.shape, start, box, steps)
        tile = numbers(*inside.shape, dtype=y.dtype, seed=seed + 100)
        expected = whole.copy()
        expected[indices] = tile[inside]
        described = ws.TensorMap(y, box, swizzle=swizzle, element_strides=steps)
        arguments = [described, place(start, tile.nbytes, offset), swizzled(tile, swizzle, offset), i32(0)]
        ws.launch(copies, "store_tile", arguments, grid=1, block=64)
        assert np.array_equal(whole, expected), seed


@pytest.mark.parametrize(
    ("operation", "dtype", "expected"),
    [
        *[(1, dtype, np.add) for dtype in ["f2", "f4", "f8", "i4", "u8"]],
        *[(2, dtype, np.minimum) for dtype in ["f2", "i4", "u4", "i8"]],
        (3, "u8", np.maximum),
        (4, "u4", np.bitwise_and),
        (5, "u8", np.bitwise_or),
        (6, "i4", np.bitwise_xor),
        (7, "u4", lambda old, limit: np.where(old >= limit, 0, old + 1)),
        (8, "u4", lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1)),
    ],
)
def test_a_tensor_reduction_takes_its_type_from_the_map(hopper, operation, dtype, expected):
    y, tile = numbers(6, 32, dtype=dtype), numbers(4, 16, dtype=dtype, seed=1)
    wanted = y.copy()
    wanted[3:, 16:] = expected(y[3:, 16:], tile[:3])
    arguments = [ws.TensorMap(y, [4, 16]), place([3, 16], tile.nbytes), tile, i32(operation)]
    ws.launch(hopper, "store_tile", arguments, grid=1, block=32)
    assert np.array_equal(y, wanted)


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_gather_loads_four_rows(compiled, target):
    x, y = numbers(9, 32), np.ones((4, 8), i32)
    arguments = [ws.TensorMap(x, [1, 8]), place([2, 9, 0, 7, 4], y.nbytes, rank=0), y]
    ws.launch(compiled("copies", target), "load_tile", arguments, grid=1, block=32)
    assert np.array_equal(y, [x[7, 4:12], x[0, 4:12], [0] * 8, x[2, 4:12]])


def test_a_scatter_stores_four_rows(compiled):
    y, tile = numbers(9, 32), numbers(4, 8, seed=1)
    expected = y.copy()
    expected[[7, 0, 2], 4:12] = tile[[0, 1, 3]]
    arguments = [ws.TensorMap(y, [1, 8]), place([2, 9, 0, 7, 4], tile.nbytes, rank=0), tile, i32(0)]
    ws.launch(compiled("copies", "sm_100a"), "store_tile", arguments, grid=1, block=32)
    assert np.array_equal(y, expected)


@pytest.mark.parametrize("target", TARGETS[1:])
def test_blackwell_clears_in_bulk_masks_bytes_and_cancels_nothing(compiled, target):
    y, cancelled = aligned(np.full(16, -1, i32)), np.ones(1, i32)
    ws.launch(compiled("copies", target), "blackwell", [y, cancelled], grid=1, block=1)
    assert y[::2].tolist() == [1, 3, 0, 0, 0, 11, 13, 15] and np.all(y[1::2] == -1)
    assert cancelled[0] == 0


def test_a_load_of_tf32_rounds_to_even(hopper):
    x, y = aligned(1 + np.array([1, 3, 1.01, 0.99], np.float32) / 2048), np.zeros(4, np.float32)
    ws.launch(hopper, "load_tile", [ws.TensorMap(x, [4], dtype="tf32"), place([0], 16), y], grid=1, block=32)
    assert np.array_equal(y, 1 + np.array([0, 4, 2, 0]) / 2048)


def test_a_map_may_be_in_a_struct(copies):
    x, y = numbers(8, 16), np.zeros((2, 4), i32)
    given = struct.pack("32sQ24x128s", place([5, 8], y.nbytes), y.ctypes.data, bytes(ws.TensorMap(x, [2, 4])))
    ws.launch(copies, "load_by_struct", [given], grid=1, block=32, memory=[x, y])
    assert np.array_equal(y, x[5:7, 8:12])
    assert_fault(
        refusal(ws.launch, copies, "load_by_struct", [given], grid=1, block=32, memory=[y]), OUTSIDE, "UTMALDG"
    )


def test_the_host_makes_the_map_that_ptxas_builds(copies):
    x, built, y = numbers(3, 5, 64, dtype="f2"), aligned(np.zeros(128, np.uint8)), np.zeros(512, np.uint8)
    arguments = [built, x, place([1, 0, 40], 512), y]
    ws.launch(copies, "load_by_own_map", [*arguments, i32(0)], grid=1, block=64)
    assert built.tobytes() == bytes(ws.TensorMap(x, [2, 8, 32], swizzle=64, fill="nan", element_strides=[1, 2, 1]))
    tile = np.full((2, 4, 32), np.nan, "f2")
    tile[:, :3, :24] = x[1:, ::2, 40:]
    assert np.array_equal(swizzled(y, 64).view("f2"), tile.reshape(-1), equal_nan=True)
    for plant in [1, 2]:  # No fence, or that of another map.
        error = refusal(ws.launch, copies, "load_by_own_map", [*arguments, i32(plant)], grid=1, block=64)
        assert_fault(error, NO_FENCE, "fence.proxy.tensormap")


@pytest.mark.parametrize(
    ("view", "box", "options", "words"),
    [
        (np.s_[:], [4], {}, "as many"),
        (np.s_[:], [4, 3], {}, "12 bytes, but must have a multiple of 16"),
        (np.s_[:], [257, 4], {}, "the box is 257"),
        (np.s_[:], [-1, 4], {}, "small and positive"),
        (np.s_[:], [4, 16], {"swizzle": 32}, "may have 32"),
        (np.s_[:], [4, 4], {"swizzle": 16}, "the swizzle is 16"),
        (np.s_[:], [4, 4], {"fill": "nan"}, "only floats"),
        (np.s_[:], [4, 4], {"element_strides": [9, 1]}, "the element stride is 9"),
        (np.s_[:], [4, 4], {"dtype": "float"}, "the types are u8"),
        (np.s_[:], [4, 8], {"dtype": "f16"}, "elements of 2 bytes"),
        (np.s_[:, 1:], [4, 4], {}, "address must be a multiple of 16"),
        (np.s_[:, ::2], [4, 4], {}, "contiguous"),
        (np.s_[::-1], [4, 4], {}, "the stride is -64"),
        (np.s_[:0], [4, 4], {}, "the length is 0"),
    ],
)
def test_a_map_that_the_driver_would_refuse_is_refused(view, box, options, words):
    assert_fault(refusal(ws.TensorMap, numbers(8, 16)[view], box, **options), "WS-EMU-004", words)


@pytest.mark.parametrize(
    ("where", "operation", "code", "words"),
    [
        (place([0, 0, 0], 64), 0, ILLEGAL, "another number of axes"),
        (place([-1, 0], 64), 0, ILLEGAL, "only a load's may be negative"),
        (place([0, 1], 64), 0, MISALIGNED, "within its row"),
        (place([0, 0], 64, offset=64), 0, MISALIGNED, "multiple of 128"),
        (place([0, 0], 48), 0, UNWRITTEN, "has not written"),
        (place([0, 0], 64), 2, ILLEGAL, "no such reduction"),
    ],
)
def test_a_copy_that_does_not_fit_its_map_is_a_fault(hopper, where, operation, code, words):
    arguments = [ws.TensorMap(numbers(8, 16, dtype="f4"), [4, 4]), where, numbers(16), i32(operation)]
    assert_fault(refusal(ws.launch, hopper, "store_tile", arguments, grid=1, block=32), code, words)


def test_random_bytes_for_a_map_give_a_result_or_an_error(hopper):
    x, random, errors = numbers(8, 16), np.random.default_rng(5), set()
    for _ in range(200):
        damaged = bytearray(bytes(ws.TensorMap(x, [4, 4])))
        damaged[random.integers(64)] = random.integers(256)
        try:
            ws.launch(
                hopper, "store_tile", [bytes(damaged), place([1, 4], 64), x, i32(0)], grid=1, block=32, memory=[x]
            )
        except ws.Error as error:
            errors.add(error.code)
    assert {OUTSIDE, ILLEGAL, "WS-EMU-003"} <= errors


# Clusters.


@pytest.mark.parametrize("cluster", [(1, 1, 1), (3, 2, 1), (7, 1, 2)])
def test_each_block_knows_its_place_in_its_cluster(copies, cluster):
    grid = np.array([42, 4, 2])
    y = np.zeros((*grid[::-1], 14), np.uint32)
    ws.launch(copies, "where", [y], grid=grid.tolist(), block=1, cluster=cluster)
    for index in np.ndindex(*grid):
        outer, inner = np.divmod(index, cluster)
        rank = np.ravel_multi_index(inner[::-1], cluster[::-1])
        assert y[index[::-1]].tolist() == [*inner, *cluster, *outer, *grid // cluster, rank, np.prod(cluster)]


def neighbours(cubin, plant=0, grid=8, **options):
    x, y, totals = numbers(2, 4, 64), np.zeros((2, 4, 64), i32), np.zeros((2, 2))
    ws.launch(cubin, "neighbours", [x, y, totals, i32(plant)], grid=grid, block=64, **options)
    return x, y, totals


def test_blocks_read_and_update_one_anothers_shared_memory(copies):
    x, y, totals = neighbours(copies)
    assert np.array_equal(y, np.roll(x, -1, axis=1)[..., ::-1])
    assert np.array_equal(totals[:, 0], x.sum(axis=(1, 2)).astype(np.uint64).astype(float))
    assert np.array_equal(totals[:, 1], x.sum(axis=(1, 2)))


def exchange(cubin, plant=0):
    x, y = numbers(2, 2, 64), np.zeros((2, 2, 64, 4), i32)
    ws.launch(cubin, "exchange", [x, y, i32(plant)], grid=4, block=64)
    return x[:, ::-1], y


@pytest.mark.parametrize("target", TARGETS[:2])
def test_blocks_send_one_another_copies_stores_and_reductions(compiled, target):
    theirs, y = exchange(compiled("copies", target))
    expected = np.broadcast_arrays(theirs, theirs, np.arange(64), theirs.max(axis=-1, keepdims=True))
    assert np.array_equal(y, np.stack(expected, axis=-1))


def multicast(cubin, plant=0):
    x, y = numbers(40, 32), np.zeros((4, 256), i32)
    ws.launch(cubin, "multicast", [ws.TensorMap(x, [4, 32]), y, i32(5), i32(plant)], grid=4, block=256, cluster=2)
    return x, y


@pytest.mark.parametrize("target", TARGETS[:2])
def test_a_multicast_reaches_each_block(compiled, target):
    x, y = multicast(compiled("copies", target))
    assert np.all(y == x.reshape(5, 256).sum(axis=0))


@pytest.mark.parametrize(
    ("run", "plant", "code", "words"),
    [
        (neighbours, 1, LIFETIME, "may not have started"),
        (neighbours, 2, LIFETIME, "may not have started"),
        (neighbours, 3, LIFETIME, "exit"),
        (neighbours, 4, OUTSIDE, "rank 4, but the cluster has 4 blocks"),
        (neighbours, 5, DEADLOCK, "has not arrived itself"),
        (neighbours, 6, MISUSED, "arrives twice"),
        (neighbours, 7, RACE, "shared memory of rank"),
        (neighbours, 8, MISUSED, "is not initialised"),
        (exchange, 1, NO_FENCE, "fence.proxy.async"),
        (exchange, 2, MISUSED, "must be in one block"),
        (exchange, 3, RACE, "counts that copy's bytes"),
        (exchange, 4, RACE, "in a race with the read"),
        (exchange, 5, LIFETIME, "exit"),
        (multicast, 1, RACE, "UTMALDG"),
        (multicast, 2, DEADLOCK, "lacks 512 bytes"),
        (multicast, 3, LIFETIME, "exit"),
    ],
)
def test_a_mistake_in_a_cluster_is_a_fault(hopper, run, plant, code, words):
    assert_fault(refusal(run, hopper, plant), code, words)


def test_a_cluster_that_a_gpu_would_refuse_is_refused(hopper, compiled):
    def where(cluster):
        ws.launch(hopper, "where", [np.zeros(34 * 14, i32)], grid=34, block=1, cluster=cluster)

    assert_fault(refusal(neighbours, hopper, grid=6), "WS-EMU-001", "must divide the grid")
    assert_fault(refusal(neighbours, hopper, cluster=2), "WS-EMU-001", r"requires \(4,1,1\)")
    assert_fault(refusal(where, 17), "WS-EMU-001", "1 to 16 blocks")
    assert_fault(refusal(where, 0), "WS-EMU-001", "1 to 16 blocks")
    error = refusal(ws.launch, compiled("mbarriers", "sm_80"), "library", [numbers(1)] * 2, grid=2, block=1, cluster=2)
    assert_fault(error, "WS-EMU-001", "sm_80 has no clusters")


def test_the_command_line_launches_clusters(warpsmith, hopper):
    Path("k.cubin").write_bytes(hopper)
    launch = ["launch", "k.cubin", "where", "--grid", "6", "--block", "1", "y=u32[6,14]", "-o", "y.safetensors"]
    warpsmith(*launch, "--cluster", "3")
    y = np.frombuffer(Path("y.safetensors").read_bytes()[-6 * 14 * 4 :], np.uint32).reshape(6, 14)
    assert y[:, 12].tolist() == [0, 1, 2, 0, 1, 2]
    assert "must divide" in warpsmith.fails("WS-EMU-001", *launch, "--cluster", "4")


# The static checker.


def without(cubin, pattern, kernel="pipeline"):
    """The kernel, with a NOP that still waits in place of each instruction that matches."""
    listing = re.sub(r"\.info \w+_OFFSETS.*", "", ws.disassemble(cubin, kernel=kernel))
    edited, count = re.subn(
        rf"(\[B[-\d]{{6}}):R.:W.(:.:S\d\d\]) [^;\n]*{pattern}[^;\n]*;", r"\1:R-:W-\2 NOP ;", listing
    )
    assert count > 0
    return ws.assemble(edited, check=False)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("PHASECHK", "nothing waits on one"),
        (r"SYNCS\.EXCH", "nothing initialises one"),
        (r"SYNCS\.ARRIVE", "nothing arrives at one"),
        (r"SYNCS\.ARRIVE\.TRANS64 ", "nothing expects any"),
        ("UTMACMDFLUSH", "is never committed"),
        ("DEPBAR", "nothing waits for them"),
    ],
)
def test_the_checker_finds_a_partner_that_is_nowhere(hopper, pattern, words):
    findings = ws.check(without(hopper, pattern))
    assert any(finding.kind == "asynchronous" and words in finding.message for finding in findings), findings


def test_the_checker_finds_a_store_with_no_fence_anywhere(hopper):
    findings = ws.check(without(hopper, "FENCE", kernel="store_tile"))
    assert any(finding.kind == "asynchronous" and "there is no fence" in finding.message for finding in findings)


def test_a_register_that_the_warp_has_given_up_is_a_finding(hopper):
    listing = ws.disassemble(hopper, kernel="pipeline")
    head, tail = listing.split("USETMAXREG.DEALLOC.CTAPOOL 0x28 ;")
    cubin = ws.assemble(
        f"{head}USETMAXREG.DEALLOC.CTAPOOL 0x28 ;\n[B------:R-:W-:-:S06] MOV R100, RZ ;{tail}", check=False
    )
    assert [finding.message for finding in ws.check(cubin) if "at most 40 registers" in finding.message]


def test_a_copy_reads_its_uniform_registers_late(hopper):
    listing = ws.disassemble(hopper, kernel="pipeline")
    edited = re.sub(r"(\] UBLKCP\.S\.G \[(UR\d+)\][^;]*;)", r"\1\n[B------:R-:W-:-:S06] UMOV \2, URZ ;", listing)
    assert "write-after-read" in {finding.kind for finding in ws.check(ws.assemble(edited, check=False))}
