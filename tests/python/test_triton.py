"""`warpsmith.triton` on NumPy's arrays. tests/corpus runs large kernels through it."""

import collections
import os
import pickle
import re
import threading

import ml_dtypes
import numpy as np
import pytest

import warpsmith as ws

if "CI" not in os.environ:
    pytest.importorskip("triton", reason="scripts/test installs Triton")

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton_kernels import add_up, copy_rows, follow_table, line_of, lose_updates, move_tile, scale

from warpsmith.triton import descriptor, emulate, launch, tensor

pytestmark = pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")

X = np.arange(320, dtype=np.float32)
X.flags.writeable = False


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with triton.knobs.cache.scope():
        triton.knobs.cache.dir = str(tmp_path_factory.mktemp("triton"))
        yield triton.knobs.cache.dir


def refusal(code, action, *arguments, **keywords):
    with pytest.raises(ws.Error) as caught:
        action(*arguments, **keywords)
    assert caught.value.code == code, caught.value
    return caught.value


def blocks_for(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


def strides(array):
    return tuple(stride // array.itemsize for stride in array.strides)


def test_arguments_are_bound_by_position_by_keyword_and_by_default():
    out = np.zeros_like(X)
    done = launch(scale, blocks_for(320), out, X, np.int64(320))
    assert (done.name, done.grid, done.blocks, done.metadata.target.arch) == ("scale", (3, 1, 1), 3, 90)
    np.testing.assert_array_equal(out, X * 2)
    done = launch(scale, blocks_for(320), bias=X[7:], n=320, x=X, out=out, factor=-1.0, BLOCK=64, num_warps=1)
    assert (done.grid, done.metadata.num_warps) == ((5, 1, 1), 1)
    np.testing.assert_array_equal(out, 7 - X)


def test_a_kernel_is_specialised_on_alignment_and_on_ones_unless_it_says_not():
    def code(kernel, x, n):
        out = np.zeros(320, np.float32)
        listing = ws.disassemble(launch(kernel, (1,), out, x, n, BLOCK=512).cubin)
        np.testing.assert_array_equal(out, np.pad(x[:n] * 2, (0, 320 - n)))
        return "LDG.E.128" in listing, len(re.findall(r"^\s*\.param", listing, re.M))

    is_wide, parameters = code(scale, X, 304)
    assert is_wide
    assert code(scale, X[1:], 304) == (False, parameters)
    assert code(scale, X, 1)[1] == parameters - 1
    assert code(triton.jit(scale.fn, do_not_specialize=["n"]), X, 1) == (False, parameters)


def test_the_instructions_are_those_that_triton_compiles_for_a_gpu():
    signature = {"total": "*fp32", "x": "*fp32"}
    source = ASTSource(lose_updates, signature, attrs={(i,): [["tt.divisibility", 16]] for i in range(2)})
    theirs = triton.compile(source, GPUTarget("cuda", 86, 32)).asm["cubin"]
    ours = launch(lose_updates, (1,), np.zeros(1, np.float32), X, target="sm_86").cubin
    instructions = [re.findall(r"\[B[-\d]{6}.*;", ws.disassemble(cubin)) for cubin in (theirs, ours)]
    assert instructions[0] == instructions[1] != []


@triton.jit
def echo(out, a, b, c, d, e: tl.int8, f: tl.float64, g: tl.bfloat16, h: tl.float16):
    values = (a, b, c, d, e, f, g, h)
    for index in tl.static_range(8):
        tl.store(out + index, values[index].to(tl.float64))


def test_numbers_of_every_type_reach_the_kernel():
    out, numbers = np.zeros(8), [-5, -(2**40), 2**63, True, -128, 0.1, 1.5, -0.25]
    launch(echo, (1,), out, *numbers)
    assert out.tolist() == numbers


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_small_floats_are_read_and_written(dtype):
    x = np.linspace(-9, 9, 128).astype(dtype)
    out = np.zeros_like(x)
    launch(scale, (1,), out, x, 128, 3.0)
    assert out.tobytes() == (x.astype(np.float32) * 3).astype(dtype).tobytes()


def test_reinterpreted_bytes_have_the_type_that_they_are_given():
    x, out = np.linspace(-9, 9, 128).astype(ml_dtypes.float8_e5m2), np.zeros(128, np.float32)
    launch(scale, (1,), out, triton.reinterpret(tensor(x.view(np.uint8)), tl.float8e5), 128)
    np.testing.assert_array_equal(out, x.astype(np.float32) * 2)


def test_views_with_any_strides_are_read_and_written_in_their_places():
    kernel = triton.jit(copy_rows.fn, do_not_specialize=["out", "x"])
    random = np.random.default_rng(0)

    def view_of(base):
        steps = random.choice([-3, -1, 2], 2)
        view = (base.T if random.random() < 0.5 else base)[:: steps[0], :: steps[1]]
        return view[1:5, 1:9]

    for trial in range(12):
        base, source = np.zeros((27, 27), np.float32), random.random((27, 27), np.float32)
        out, x = view_of(base), view_of(source) if trial else np.broadcast_to(source[0, :8], (4, 8))
        launch(kernel, (1,), out, x, strides(out), strides(x), ROWS=4, COLUMNS=8)
        np.testing.assert_array_equal(out, x)
        assert np.count_nonzero(base) == out.size


def test_views_of_one_array_share_its_memory():
    x = X.copy()
    launch(scale, (3,), x, x, 320)
    np.testing.assert_array_equal(x, X * 2)
    error = refusal("WS-EMU-014", launch, scale, (3,), x[16:], x[:-16], 304)
    assert line_of(scale, "load") in error.message and line_of(scale, "store") in error.message


Pair = collections.namedtuple("Pair", "data length")


@triton.jit
def add_pairs(out, pairs):
    at = tl.arange(0, 8)
    total = tl.zeros((8,), tl.float32)
    for index in tl.static_range(len(pairs)):
        total += tl.load(pairs[index].data + at, at < pairs[index].length, other=0.0)
    tl.store(out + at, total)


def test_tuples_nest_and_a_fault_names_the_member():
    out = np.zeros(8, np.float32)
    launch(add_pairs, (1,), out, (Pair(X[:8], 1), Pair(X[32:40], 5)))
    assert out.tolist() == [32, 33, 34, 35, 36, 0, 0, 0]
    error = refusal("WS-EMU-010", launch, add_pairs, (1,), out, (Pair(X[:8], 1), Pair(X[32:36], 5)))
    assert "byte 16 of 'pairs[1].data'" in error.message


@pytest.mark.parametrize("short", ["x", "out"])
def test_an_overrun_names_its_argument_and_line_though_the_next_array_is_adjacent(short):
    both = np.zeros(1024, np.float32)
    other = "out" if short == "x" else "x"
    error = refusal("WS-EMU-010", launch, scale, (1,), n=512, BLOCK=512, **{short: both[:508], other: both[508:1020]})
    assert f"byte 2032 of '{short}', which has 2032 bytes" in error.message
    assert line_of(scale, "load" if short == "x" else "store") in error.message
    assert [fault.message for fault in pickle.loads(pickle.dumps(error)).faults] == [error.message]


def test_a_read_only_array_and_an_empty_one_cannot_be_written():
    assert "read-only" in refusal("WS-EMU-010", launch, scale, (3,), X, X, 320).message
    assert "'out', which has 0 bytes" in refusal("WS-EMU-010", launch, scale, (3,), X[:0].copy(), X, 320).message


def test_an_empty_grid_does_nothing():
    assert launch(scale, 0, X, X, 320).blocks == 0


def test_a_lost_update_names_its_lines():
    error = refusal("WS-EMU-014", launch, lose_updates, (4,), np.zeros(1, np.float32), X[4:], target="sm_86")
    assert line_of(lose_updates, "write") in error.message and "'total'" in error.message


def test_an_unwritten_array_may_be_overwritten_but_not_added_to():
    launch(scale, (3,), np.empty_like(X), X, 320, unwritten=["out"])
    error = refusal("WS-EMU-024", launch, add_up, (3,), np.empty(1, np.float32), X, 320, BLOCK=128, unwritten="total")
    assert "'total'" in error.message
    refusal("WS-EMU-002", launch, scale, (3,), np.empty_like(X), X, 320, unwritten=["total"])


def test_a_launch_can_go_on_to_report_each_faulty_line():
    error = refusal("WS-EMU-010", launch, scale, (3,), X.copy(), X, 336, max_faults=5)
    lines = [re.search(r"triton_kernels.py:\d+", fault.message)[0] for fault in error.faults]
    assert lines == [line_of(scale, "load"), line_of(scale, "store")]


@triton.jit
def poke(x, step):
    tl.store(x + tl.program_id(0) * step, 1)


def test_an_offset_that_overflows_is_reported_with_no_copy_of_a_huge_array():
    x = np.zeros(2**31 + 1, np.int8)
    launch(poke, (2,), x, 2**30)
    assert x[2**30] == 1
    assert "byte -2147483648 of 'x'" in refusal("WS-EMU-010", launch, poke, (3,), x, 2**30).message


def test_a_table_of_addresses_reaches_listed_arrays_and_other_arguments():
    out, other = np.float32([3, 0]), np.float32([5])
    launch(follow_table, (1,), out[1:], np.int64([other.ctypes.data]), memory={"out": other})
    assert out.tolist() == [3, 5]
    launch(follow_table, (1,), out, np.int64([out[1:].ctypes.data]))
    assert out.tolist() == [5, 5]
    refusal("WS-EMU-010", launch, follow_table, (1,), out, np.int64([other.ctypes.data]))


@pytest.mark.parametrize("target", ["sm_86", "sm_90"])
def test_a_descriptor_that_claims_too_much_overruns_its_base(target):
    x, out = X.reshape(20, 16), np.zeros((20, 16), np.float32)
    source, result = descriptor(x, [8, 16]), descriptor(out, [8, 16])
    launch(move_tile, (3,), result, source, target=target)
    np.testing.assert_array_equal(out, x)
    source.shape = [24, 16]
    assert "byte 1280 of 'x'" in refusal("WS-EMU-010", launch, move_tile, (3,), result, source, target=target).message


def test_a_trace_shows_what_a_tensor_copy_moves():
    trace, x = ws.Trace(block=1), X.reshape(20, 16)
    launch(move_tile, (3,), descriptor(np.zeros_like(x), [8, 16]), descriptor(x, [8, 16]), trace=trace)
    [copy] = [step for step in trace.steps if "UTMALDG" in step.instruction and step.outcome == "executed"]
    assert ("x", 512, x[8:16].tobytes()) in copy.loads
    assert sorted(np.frombuffer(copy.stores[0].data, np.float32)[:128]) == sorted(x[8:16].flat)
    refusal("WS-EMU-009", launch, scale, (3,), X.copy(), X, 320, trace="3:0")


@triton.jit
def chatter(x):
    value = tl.load(x + tl.program_id(0))
    tl.device_print("value", value)
    tl.device_assert(value < 2, "too large")


def test_prints_go_to_stdout_and_an_assertion_is_a_fault(capsys):
    error = refusal("WS-EMU-041", launch, chatter, (3,), np.int32([0, 1, 2]), debug=True, num_warps=1)
    assert "too large" in error.message
    assert {*re.findall(r"pid \((\d).*value: (\d)", capsys.readouterr().out)} == {("0", "0"), ("1", "1"), ("2", "2")}


@triton.jit
def meet(count, out):
    tl.atomic_add(count, 1)
    while tl.atomic_add(count, 0) < tl.num_programs(0):
        pass
    tl.store(out + tl.program_id(0), 1)


def test_the_programs_of_a_cooperative_grid_can_wait_for_one_another():
    out = np.zeros(3, np.int32)
    launch(meet, (3,), np.zeros(1, np.int32), out, launch_cooperative_grid=True)
    assert out.tolist() == [1, 1, 1]


@gluon.jit
def reverse(out, x):
    at = gl.arange(0, 128, layout=gl.BlockedLayout([1], [32], [4], [0]))
    gl.store(out + at, gl.load(x + 127 - at))


def test_a_gluon_kernel_runs():
    out = np.zeros(128, np.float32)
    launch(reverse, (1,), out, X)
    np.testing.assert_array_equal(out, X[127::-1])


def test_heuristics_see_the_arrays():
    kernel = triton.heuristics({"n": lambda given: given["x"].numel(), "factor": lambda given: float(given["x"][2])})
    out = np.zeros_like(X)
    launch(kernel(scale), (3,), out, X)
    np.testing.assert_array_equal(out, X * 2)


def tuned(*blocks, kernel=add_up, **settings):
    return triton.autotune([triton.Config({"BLOCK": block}) for block in blocks], ["n"], **settings)(kernel)


def test_the_first_config_that_compiles_runs_once_and_no_time_is_cached():
    kernel, total = tuned(512, 128, 64, cache_results=True), np.float32([1])
    with emulate() as launches:
        kernel[blocks_for(320)](total, X, 320)
    assert total == X.sum() + 1 and [each.grid[0] for each in launches] == [3]
    assert kernel.best_config is kernel.configs[1] and kernel.cache == {}


def test_pruning_hooks_and_resets_act_as_in_a_first_call():
    pruning = {"early_config_prune": lambda configs, given, **_: configs[1:]}
    kernel = tuned(256, 64, 128, reset_to_zero=["total"], restore_value=["x"], prune_configs_by=pruning)
    total = np.float32([1])
    assert launch(kernel, blocks_for(320), total, X.copy(), 320).grid[0] == 5 and total == X.sum()
    assert launch(kernel, blocks_for(320), total, X.copy(), 320, config=kernel.configs[2]).grid[0] == 3
    for config in (kernel.configs[0], triton.Config({"BLOCK": 32}), 2):
        refusal("WS-TRITON-002", launch, kernel, blocks_for(320), total, X.copy(), 320, config=config)


@pytest.mark.parametrize("in_place", [False, True])
def test_every_config_is_checked_from_the_same_inputs(in_place):
    total = np.float32([1])
    with emulate(config="all", memory=[total] * in_place) as launches:
        tuned(128, 512, 64)[blocks_for(320)](total, X, 320)
    assert total == X.sum() + 1 and [each.grid[0] for each in launches] == [3, 5, 3]


def test_a_fault_in_one_config_names_it():
    kernel, total = tuned(64, 128), np.float32([0])
    launch(kernel, (5,), total, X, 336)
    error = refusal("WS-EMU-010", launch, kernel, (5,), total, X, 336, config="all")
    assert "with the config BLOCK: 128" in error.message


@triton.jit
def round_trip(x, n, BLOCK: tl.constexpr):
    tile = tl.make_tensor_descriptor(x, [n, n], [n, 1], [BLOCK, BLOCK])
    tile.store([0, 0], tile.load([0, 0]))


def test_a_config_with_too_much_shared_memory_is_passed_over():
    configs = [triton.Config({"BLOCK": block}, num_warps=32) for block in (256, 16)]
    kernel, x = triton.autotune(configs, [])(round_trip), X[:256].reshape(16, 16).copy()
    assert launch(kernel, (1,), x, 16).metadata.shared < 2048
    with pytest.raises(triton.OutOfResources):
        launch(kernel, (1,), x, 16, config=configs[0])


@triton.jit
def count_programs(count, CLEARS: tl.constexpr):
    if CLEARS and tl.program_id(0) == 0:
        tl.store(count, 0)
    tl.atomic_add(count, 1)


def test_an_atomics_own_fence_does_not_put_it_after_another_programs_store():
    count = np.zeros(1, np.int32)
    launch(count_programs, np.int64(3), count, False)
    assert count == 3
    assert "in a race with the write" in refusal("WS-EMU-014", launch, count_programs, 3, count, True).message


@triton.jit
def fill(out, target):
    tl.store(out, target)


def test_the_target_comes_from_the_call_then_the_block_then_use():
    out = np.zeros(1, np.int32)
    with ws.use(target="sm_86"):
        assert launch(fill, (1,), out, target=7).metadata.target.arch == 86 and out == 7
        with emulate(target="sm_120") as launches:
            launch(fill, (1,), out, 7)
            launch(fill, (1,), out, 7, target="sm_90a")
    assert [each.metadata.target.arch for each in launches] == [120, 90]


def test_a_wrapper_may_ask_the_driver_and_launch_what_it_has_warmed_up():
    out = np.zeros_like(X)
    with emulate(target="sm_86", multiprocessors=3, profile=True) as launches:
        driver = triton.runtime.driver.active
        properties = driver.utils.get_device_properties(driver.get_current_device())
        compiled = scale.warmup(tensor(out), tensor(X), 320, grid=(1,))
        compiled[properties["multiprocessor_count"], 1, 1](out, X, 320, 2.0, None, 128)
        refusal("WS-EMU-003", triton.testing.do_bench, lambda: None)
    np.testing.assert_array_equal(out, X * 2)
    assert properties["max_shared_mem"] == 99 * 1024  # From the CUDA programming guide.
    assert compiled.n_regs == launches[0].profile["registers"]


def test_threads_keep_their_own_targets_and_triton_is_left_as_it_was():
    def state():
        return dict(vars(triton.runtime.driver)), triton.KernelInterface.__getitem__, ASTSource.hash

    before, found, both = state(), {}, threading.Barrier(2, timeout=60)

    def work(target):
        with emulate(target=target) as launches:
            both.wait()
            fill[(1,)](np.zeros(1, np.int32), 7)
            both.wait()
        found[target] = [each.metadata.target.arch for each in launches]

    threads = [threading.Thread(target=work, args=[target]) for target in ("sm_86", "sm_90")]
    for act in (threading.Thread.start, threading.Thread.join):
        [*map(act, threads)]
    assert found == {"sm_86": [86], "sm_90": [90]} and state() == before


def test_bad_calls_are_refused():
    refusal("WS-EMU-002", launch, scale.fn, (1,))
    refusal("WS-INPUT-003", launch, fill, (1,), np.zeros(1, complex), 7)
    refusal("WS-EMU-001", launch, fill, (-1,), np.zeros(1, np.int32), 7)
    with pytest.raises(ws.Error, match="sm_86"):
        launch(fill, (1,), np.zeros(1, np.int32), 7, target="sm_1")
    with pytest.raises(TypeError, match="max_faults"), emulate(faults=2):
        pass
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.interpret = True
        refusal("WS-TRITON-001", launch, triton.jit(fill.fn), (1,), np.zeros(1, np.int32), 7)


def test_triton_is_imported_only_by_a_call_and_its_lack_is_explained(run_python):
    script = """if True:
        import sys, warpsmith
        emulate = warpsmith.triton.emulate
        assert "triton" not in sys.modules
        sys.modules["triton"] = None
        try:
            emulate()
        except warpsmith.Error as error:
            print(error)"""
    assert re.match(r"error\[WS-TRITON-001\].*pip install --upgrade triton", run_python("-c", script))


def test_pytorchs_tensors(run_cases, torch_programs, cache):
    run_cases("triton_torch_cases.py", python=torch_programs / "python", TRITON_CACHE_DIR=cache)
