"""Reading and writing where a tensor of ids or a mask says, held to NumPy."""

import time
import timeit

import numpy as np
import pytest
from algorithms import STEPS, padded, scattered
from everywhere import DEVICES, outputs, value

import warpsmith as ws

EVERY_DEVICE = [{"device": "reference"}, *DEVICES]


def sample(random, shape, dtype=np.float32):
    if np.dtype(dtype).kind == "f":
        return (random.standard_normal(shape) * 10.0 ** random.integers(-2, 3, shape)).astype(dtype)
    return random.integers(-(2**62), 2**62, shape).astype(dtype) if dtype != np.bool_ else random.random(shape) < 0.5


def assert_same(found, expected):
    """An output is f32 where its values were f16."""
    np.testing.assert_array_equal(
        found, expected.astype(np.float32) if expected.dtype == np.float16 else expected, strict=True
    )


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_take_puts_the_axes_of_the_ids_in_the_place_of_its_axis(axis):
    random = np.random.default_rng(1)
    x = sample(random, (5, 7, 6)).transpose(2, 0, 1)[::-1]
    ids = random.integers(-5, 5, (2, 3))
    assert_same(value(f"take(x, ids, axis={axis})", x=x, ids=ids), np.take(x, ids, axis))
    assert_same(value(f"take(x, -2, axis={axis})", x=x), np.asarray(np.take(x, -2, axis)))


@pytest.mark.parametrize(
    ("dtype", "width"),
    [(np.float32, 1), (np.float16, 3), (np.bool_, 2), (np.int64, 4), (np.float32, 9), (np.int32, 40)],
)
def test_narrow_rows_are_looked_up(dtype, width):
    random = np.random.default_rng(2)
    x, ids = sample(random, (50, width), dtype), random.integers(0, 50, 1100, np.int32)
    found = outputs("a = gather(x, ids); b = take(x, ids - 50)", x=x, ids=ids)
    assert_same(found["a"], x[ids])
    assert_same(found["b"], x[ids])


@pytest.mark.parametrize(("shape", "axis"), [((4, 9), 1), ((9, 6), 0), ((4, 1), 1), ((1, 3), 1), ((2, 1), 0)])
def test_take_along_axis_broadcasts_along_the_other_axes(shape, axis):
    random = np.random.default_rng(3)
    x, ids = sample(random, (4, 6)), random.integers(-4, 4, shape)
    assert_same(value(f"take_along_axis(x, ids, axis={axis})", x=x, ids=ids), np.take_along_axis(x, ids, axis))


def test_a_take_fuses_with_the_work_around_it():
    random = np.random.default_rng(4)
    x, ids = sample(random, (6, 50), np.int64), random.integers(-49, 49, (6, 70))
    text = "result = sum(take_along_axis(x, ids + 1) * 3)"
    assert_same(outputs(text, x=x, ids=ids)["result"], (np.take_along_axis(x, ids + 1, 1) * 3).sum(1, keepdims=True))
    assert ws.Program(text).explain({"x": "i64[6,50]", "ids": "i64[6,70]"}).count(": for ") == 1


def test_a_take_from_iota_counts_ids_from_the_start():
    assert_same(
        value("take(iota(5), ids) + take(iota(9)[2:7], ids)", ids=np.array([-1, 0, -5, 3])), np.array([10, 2, 2, 8])
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.uint32, np.uint64])
def test_ids_may_be_of_any_integer_type(dtype):
    x, ids = np.arange(300.0), np.array([0, 127, 255, 127]).astype(dtype)
    found = outputs("a = take(x, ids); b = scatter_add(x, ids, 1)", x=x, ids=ids)
    assert_same(found["a"], x[ids])
    assert_same(found["b"], scattered("scatter_add", x, ids, 1))


@pytest.mark.parametrize("function", ["scatter", *STEPS])
@pytest.mark.parametrize(
    ("shape", "ids_shape", "axis"),
    [((7,), (20,), 0), ((3,), (400,), 0), ((5, 39), (140,), 0), ((3, 9), (6,), 1), ((4, 33), (5, 33), 0)],
)
def test_a_scatter_is_the_ascending_loop(function, shape, ids_shape, axis):
    random = np.random.default_rng(5)
    x, ids = sample(random, shape), random.integers(-shape[axis], shape[axis], ids_shape)
    values = sample(random, np.take(x, ids, axis).shape if ids.ndim == 1 else ids_shape)
    found = value(f"{function}(x, ids, values, axis={axis})", x=x, ids=ids, values=values)
    assert_same(found, scattered(function, x, ids, values, axis))


def test_random_scatters_and_takes_agree_with_numpy():
    random = np.random.default_rng(6)
    types = [np.float32, np.float64, np.float16, np.int32, np.int64, np.uint8, np.int16, np.uint32]
    for turn in range(32):
        dtype = types[turn % len(types)]
        function = ["scatter", *STEPS][turn // len(types)]
        shape = tuple(random.choice([1, 2, 3, 5], random.integers(1, 4)))
        axis = int(random.integers(-len(shape), len(shape)))
        ids_shape = [random.choice([1, length]) for length in shape]
        ids_shape[axis] = random.choice([0, 1, 4, 9, 150])
        is_full = random.random() < 0.5
        ids = random.integers(-shape[axis], shape[axis], ids_shape if is_full else ids_shape[axis])
        x = sample(random, shape[::-1], dtype).T if turn % 3 == 0 else sample(random, shape, dtype)
        taken = (np.take_along_axis if is_full else np.take)(x, ids, axis)
        values = sample(random, [random.choice([1, length, length]) for length in taken.shape], dtype)
        text = f"a = {function}(x, ids, v, axis={axis}); b = take{'_along_axis' * is_full}(x, ids, axis={axis})"
        found = outputs(text, x=x, ids=ids, v=values)
        assert_same(found["a"], scattered(function, x, ids, values, axis))
        assert_same(found["b"], taken)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32, np.uint64])
@pytest.mark.parametrize(("shape", "count"), [((3, 35), 6), ((2,), 150)])
def test_integers_wrap_and_keep_their_order(dtype, shape, count):
    random = np.random.default_rng(12)
    x, values = (~sample(random, each, dtype) for each in (shape, (count, *shape[1:])))
    ids = random.integers(0, len(x), count)
    found = outputs("; ".join(f"{name}_ = {name}(x, ids, v)" for name in STEPS), x=x, ids=ids, v=values)
    for name in STEPS:
        assert_same(found[f"{name}_"], scattered(name, x, ids, values))


def test_narrower_values_widen():
    x, ids, values = np.zeros(2, np.int32), np.array([1, 1, 0], np.uint8), np.array([200, 250, 3], np.uint8)
    found = outputs(
        "a = scatter_add(x, ids, v); b = scatter(x, ids, v); c = compress(i32(v), v > 3, 2)", x=x, ids=ids, v=values
    )
    assert [found[name].tolist() for name in "abc"] == [[3, 450], [3, 250], [200, 250]]


def test_a_scatter_into_one_axis_takes_ids_of_any_shape():
    ids = np.random.default_rng(7).integers(0, 16, (9, 40))
    assert_same(value("scatter_add(counts, ids, 1)", counts=np.zeros(16, np.int64), ids=ids), np.bincount(ids.ravel()))


def test_halves_are_summed_in_f32_and_rounded_once():
    found = value("scatter_add(x, ids, 0.25)", x=np.array([1024, 7], np.float16), ids=np.zeros(8, np.int32))
    assert_same(found, np.array([1026, 7], np.float16))


@pytest.mark.parametrize("width", [1, 4, 33])
def test_only_a_nan_that_is_computed_becomes_the_canonical_one(width):
    x = np.repeat(np.array([[0xFFC00001], [0xFFC00002], [0x80000000]], np.uint32), width, 1).view(np.float32)
    found = outputs(
        "a = scatter_add(x, ids, x[2]); b = scatter(x, ids, x[0]); c = scatter_max(x, ids, 0)",
        x=x,
        ids=np.array([1, 2]),
    )
    assert found["a"].view(np.uint32)[:, 0].tolist() == [0xFFC00001, 0x7FFFFFFF, 0x80000000]
    assert found["b"].view(np.uint32)[:, 0].tolist() == [0xFFC00001] * 3
    assert found["c"].view(np.uint32)[:, 0].tolist() == [0xFFC00001, 0x7FFFFFFF, 0]


@pytest.mark.parametrize(
    ("shape", "ids_shape", "axis", "dtype"),
    [
        ((50, 70), (2000,), 0, np.float32),
        ((50, 70), (2000,), 0, np.float16),
        ((9, 70), (2000, 70), 0, np.float64),
        ((70, 9), (2000,), 1, np.int32),
    ],
)
def test_threads_keep_the_order_of_a_scatter(shape, ids_shape, axis, dtype):
    random = np.random.default_rng(8)
    x, ids = sample(random, shape, dtype), random.integers(0, shape[axis], ids_shape)
    values = sample(random, (70, 2000) if axis else (2000, 70), dtype)
    found = ws.Program(f"y = scatter_add(x, ids, v, axis={axis})").run(
        {"x": x, "ids": ids, "v": values}, device="cpu", threads=3
    )
    assert_same(found["y"], scattered("scatter_add", x, ids, values, axis))


@pytest.mark.parametrize("options", EVERY_DEVICE)
def test_a_scatter_in_place_sees_the_old_values(options):
    old = np.arange(12, dtype=np.float32).reshape(4, 3)
    x, ids = old.copy(), np.array([3, 0, 3, 1])
    text = "before = x[3] * 2; x = scatter_add(x, ids, x); x = scatter(x, ids[:1], x[0:1])"
    found = ws.Program(text).run({"x": x, "ids": ids}, out={"x": x}, **options)
    expected = scattered("scatter_add", old, ids, old)
    expected[3] = expected[0]
    assert_same(x, expected)
    assert_same(found["before"], old[3] * 2)


def test_a_scatter_in_place_has_no_loop_over_the_whole_tensor():
    plan = ws.Program("x = scatter_add(x, ids, 1)").explain({"x": "f32[7919,4]", "ids": "i64[2]"})
    assert "scatter_add" in plan
    assert "< 7919" not in "".join(line for line in plan.splitlines() if ": for " in line)


@pytest.mark.parametrize("options", EVERY_DEVICE)
@pytest.mark.parametrize("later", ["scatter(x, bad, 0)", "x + sum(take(x, bad))", "x + sum(take_along_axis(x, bad))"])
def test_an_id_out_of_range_is_named_and_changes_no_input(later, options):
    x = np.arange(5.0)
    inputs = {"x": x, "ids": np.array([1, 2]), "bad": np.array([-5, 4, -6, 5])}
    with pytest.raises(ws.Error, match=r"WS-GATHER-001.*id -6 at position 2 .* takes -5 to 4"):
        ws.Program(f"x = scatter_add(x, ids, 1); x = {later}").run(inputs, out={"x": x}, **options)
    assert_same(x, np.arange(5.0))


@pytest.mark.parametrize("options", EVERY_DEVICE)
def test_the_bad_id_is_named_and_not_one_that_it_kept_from_being_computed(options):
    x, order = np.float32([-1, 3, 2]), np.int32([[0, 2, 2], [1, 0, 0], [1, 0, 2]])
    program = ws.Program(
        "x = reshape(take(x, order), -1)[:3]; y = take(order, argmax(x), axis=-1); z = gather(order, bad)"
    )
    with pytest.raises(ws.Error, match=r"WS-GATHER-001.*id -1 at position 1 "):
        program.run({"x": x, "order": order, "bad": np.int32([2, -1])}, out={"x": x}, **options)


@pytest.mark.parametrize("options", EVERY_DEVICE)
def test_ids_are_checked_even_if_nothing_is_read(options):
    for text, shape in [
        ("take(x, ids)", (3, 0)),
        ("take(x, ids)", (0, 2)),
        ("scatter(x, ids, 1)", (3, 0)),
        ("scatter_add(x, ids, 1)", (0,)),
    ]:
        with pytest.raises(ws.Error, match="WS-GATHER-001"):
            ws.Program(f"y = {text}").run({"x": np.zeros(shape), "ids": np.array([3])}, **options)


@pytest.mark.parametrize("options", EVERY_DEVICE)
def test_a_huge_unsigned_id_does_not_count_from_the_end(options):
    with pytest.raises(ws.Error, match=r"id 18446744073709551615 at position 0 .* takes 0 to 2"):
        ws.Program("y = take(x, ids)").run({"x": np.zeros(3), "ids": np.array([2**64 - 1], np.uint64)}, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("take(x, x)", "WS-TYPE.*must be integers"),
        ("take(x, ids, axis=2)", "WS-SHAPE-004"),
        ("take_along_axis(x, ids)", "WS-SHAPE.*as many axes"),
        ("scatter(x, reshape(ids, (1, 2)), 0)", "WS-SHAPE.*cannot take ids of the shape"),
        ("scatter(x, ids, x)", "WS-SHAPE"),
        ("scatter_add(x, ids, ids[0])", r"WS-TYPE.*write f32\(...\)"),
        ("scatter_add(x > 0, ids, x[0] > 0)", "WS-TYPE.*does not take bool"),
        ("compress(x, ids, 1)", "WS-TYPE.*must be bool"),
        ("compress(x, ids > 0, 1)", "WS-SHAPE.*one axis of that length"),
        ("flatnonzero(x, -1)", "WS-SHAPE-004.*0 or more"),
    ],
)
@pytest.mark.filterwarnings("ignore::warpsmith.UnreadInputWarning")
def test_a_misuse_says_what_would_do(text, message):
    with pytest.raises(ws.Error, match=message):
        ws.Program(f"y = {text}").run({"x": np.zeros((3, 4), np.float32), "ids": np.array([0, 1])}, device="cpu")


@pytest.mark.parametrize("emit", ["cubin", "ptx"])
def test_lengths_may_be_left_to_the_launch(emit):
    text = """a = scatter_add(x, ids, take(x, ids)); b = scatter_add(counts, ids, 1); c = compress(x, mask, n)
              d = unique_values(ids, n)"""
    declarations = {"x": "f32[rows,?]", "ids": "i64[?]", "counts": "i32[?]", "mask": "bool[rows]", "n": "i64"}
    assert ws.Program(text).compile(declarations, emit=emit).listing()


@pytest.mark.parametrize("extra", [0, -3, 4])
def test_a_count_cuts_the_result_short_or_pads_it_with_zeros(extra):
    random = np.random.default_rng(9)
    x = sample(random, (37, 61)) * (random.random((37, 61)) < 0.3)
    x[3, 3] = np.nan
    rows, columns = x[:, 0] != 0, x[0] != 0
    counts = {"n": np.count_nonzero(x) + extra, "r": int(rows.sum()) + extra, "c": int(columns.sum()) + extra}
    text = """places = flatnonzero(x, n); flat = compress(x, x != 0, n, axis=None)
              down = compress(x, rows, r); along = compress(x, columns, c, axis=1)"""
    found = outputs(text, x=x, rows=rows, columns=columns, **{name: int(count) for name, count in counts.items()})
    assert_same(found["places"], padded(np.flatnonzero(x), counts["n"]))
    assert_same(found["flat"], padded(x[x != 0], counts["n"]))
    assert_same(found["down"], padded(x[rows], counts["r"]))
    assert_same(found["along"], padded(x[:, columns], counts["c"], 1))


@pytest.mark.parametrize("share", [0.001, 0.03, 0.5, 1])
@pytest.mark.parametrize("step", [1, -3])
def test_a_mask_of_any_density_and_stride_gives_its_positions(share, step):
    mask = (np.random.default_rng(0).random(13_001) < share)[::step]
    mask[[0, 63, -1]] = True
    found = value("flatnonzero(m, n)", m=mask, n=int(mask.sum()))
    np.testing.assert_array_equal(found, np.flatnonzero(mask))


def test_a_strided_table_is_read_as_it_lies_or_from_a_copy():
    table = np.asfortranarray(np.arange(60, dtype=np.int16).reshape(5, 12))
    program = ws.Program("y = gather(x, ids); z = x + 1")
    for count in (3, 400, 4):
        ids = np.random.default_rng(count).integers(0, 5, count)
        found = program.run({"x": table, "ids": ids}, device="cpu")
        np.testing.assert_array_equal(found["y"], table[ids])
        np.testing.assert_array_equal(found["z"], table + 1)


def test_threads_share_a_long_mask():
    mask = np.random.default_rng(10).integers(0, 3, 200_003, np.uint8).view(np.bool_)
    count = int(np.count_nonzero(mask))
    program = ws.Program("a = flatnonzero(mask, n + 9); b = compress(iota(200003), mask, 1000)")
    found = program.run({"mask": mask, "n": count}, device="cpu", threads=3)
    assert_same(found["a"], padded(np.flatnonzero(mask), count + 9))
    assert_same(found["b"], np.flatnonzero(mask)[:1000])


def test_nothing_compresses_to_zeros():
    found = outputs(
        "a = flatnonzero(x, 2); b = compress(x, x > 0, 0); c = unique_values(x, 1); d = count_unique(x)", x=np.zeros(0)
    )
    assert [found[name].tolist() for name in "abcd"] == [[0, 0], [], [0], 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.bool_])
def test_unique_values_are_ascending_and_each_nan_is_its_own(dtype):
    x = np.random.default_rng(11).integers(-20, 20, (9, 31)).astype(dtype)
    if x.dtype.kind == "f":
        x[0, :3] = [np.nan, -0.0, np.nan]
    expected = np.unique(x, equal_nan=False)
    assert value("count_unique(x)", x=x) == len(expected)
    assert_same(value("unique_values(x, n)", x=x, n=len(expected)), expected)


@pytest.mark.parametrize("shape", [(3000,), (3000, 20)])
def test_a_few_halves_are_added_into_a_long_table_in_order(shape):
    random = np.random.default_rng(0)
    ids = np.array([2999, 7, 0, 7, 1500, 2999, 7])
    x, v = random.standard_normal(shape).astype(np.float16), random.standard_normal((7, *shape[1:])).astype(np.float16)
    expected = x.astype(np.float32)
    np.add.at(expected, ids, v)
    assert_same(value("scatter_add(x, ids, v)", x=x, ids=ids, v=v), expected.astype(np.float16))


def test_a_scatter_of_halves_in_place_does_not_pay_for_the_whole_table():
    program = ws.Program("x = scatter_add(x, ids, 1)")

    def seconds(length):
        inputs = {"x": np.zeros(length, np.float16), "ids": np.array([5, length - 1, 5])}
        run = lambda: program.run(inputs, out={"x": inputs["x"]}, device="cpu", threads=1)  # noqa: E731
        return min(timeit.repeat(run, timer=time.thread_time, number=1, repeat=9))

    assert seconds(2**28) < 3 * seconds(2**10) + 1e-3


@pytest.mark.parametrize("device", EVERY_DEVICE)
@pytest.mark.parametrize("bad", [16, -1])
def test_a_bad_index_of_a_pool_is_named_where_the_user_put_it(device, bad):
    inputs = {"dy": np.ones((1, 1, 2, 2), np.float32), "i": np.array([[[[0, 2], [bad, 15]]]])}
    message = rf"id {bad} at position 2 \(index \[0,0,1,0\]\) is outside the size given to max_pool_backward.* 0 to 15"
    with pytest.raises(ws.Error, match=message):
        ws.Program("dx = max_pool_backward(dy, i, 4)").run(inputs, **device)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("max_pool_backward(x, x, (8,))", "the ids of max_pool_backward must be integers"),
        ("max_pool(x, (2097152,))", "the kernel of max_pool can be at most 1048576 unless a stride is given"),
        ("avg_pool_backward(x, (8,), (2097152,))", "the kernel of avg_pool_backward can be at most"),
    ],
)
def test_a_pool_blames_only_what_the_user_wrote(expression, message):
    with pytest.raises(ws.Error, match=message):
        ws.Program(f"y = {expression}").run({"x": np.ones(4, np.float32)}, device="cpu")
