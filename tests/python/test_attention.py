"""Attention and its gradients, held to the program in the manual. torch_attention_cases.py holds them to PyTorch."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from everywhere import outputs, value

import warpsmith as ws

pytestmark = pytest.mark.filterwarnings("ignore:the program does not read")

DOCS = Path(__file__).parents[2] / "docs/reference"


def program_in(page):
    return re.search(r"## Attention\n.*?```text\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def with_gradients(keywords=""):
    gradients = "".join(f"; d{x} = attention_backward_{x}(q, k, v, dy, {keywords})" for x in "qkv")
    return f"y = attention(q, k, v, {keywords}){gradients}".replace(", )", ")")


def operands(queries, keys, depth=8, width=5, batch=(), seed=0):
    random = np.random.default_rng(seed)
    shapes = {"q": (queries, depth), "k": (keys, depth), "v": (keys, width), "dy": (queries, width)}
    return {name: random.standard_normal(batch + shape, np.float32) for name, shape in shapes.items()}


def written_out(inputs, visible=True, bias=0.0, offset=None, scale=None):
    queries, depth = inputs["q"].shape[-2:]
    visible = np.asarray(visible)
    if offset is not None:
        last = np.arange(queries)[:, None] + np.asarray(offset)[..., None, None]
        visible = visible & (np.arange(inputs["k"].shape[-2]) <= last)
    extras = {"visible": visible, "bias": bias, "scale": 1 / np.sqrt(depth).item() if scale is None else scale}
    return ws.Program(program_in("numerics.md")).run(inputs | extras, device="cpu")


def assert_same_bits(found, expected):
    for name in found:
        np.testing.assert_array_equal(found[name].view(np.uint32), expected[name].view(np.uint32), name, strict=True)


@pytest.mark.parametrize(
    ("queries", "keys", "depth", "width", "offset"),
    [
        (5, 7, 3, 2, None),
        (64, 64, 64, 64, 0),
        (70, 131, 9, 5, 17),
        (40, 33, 4, 4, -9),
        (6, 1100, 4, 3, None),  # Several runs of the product, and two levels of the sum.
        (290, 20, 4, 3, -200),
        (7, 9, 300, 270, 3),
        (3, 40, 8, 8, None),
        (2, 40, 8, 8, 30),
        (1, 300, 8, 8, 270),
        (1, 9, 8, 8, -1),
        (1, 40, 300, 70, 35),
        (257, 1, 3, 3, -100),
        (1, 9, 8, 8, 50),
    ],
)
def test_every_device_has_the_bits_of_the_written_out_form(queries, keys, depth, width, offset):
    inputs = operands(queries, keys, depth, width)
    keywords = "" if offset is None else f"causal=True, offset={offset}"
    assert_same_bits(outputs(with_gradients(keywords), **inputs), written_out(inputs, offset=offset))


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("offset", [None, 0, 300, -270])
def test_the_cpus_tiles_and_threads_change_no_bit(threads, offset):
    inputs = operands(530, 790, 20, 33, batch=(2,))
    keywords = "" if offset is None else f"causal=True, offset={offset}"
    found = ws.Program(with_gradients(keywords)).run(inputs, device="cpu", threads=threads)
    assert_same_bits(found, written_out(inputs, offset=offset))


@pytest.mark.parametrize(("device", "keys"), [("emulator", 34_000), ("cpu", 1_050_000)])
def test_long_rows_are_summed_in_the_order_of_sum(device, keys):
    inputs = operands(5, keys, 1, 1)
    assert_same_bits(ws.Program("y = attention(q, k, v)").run(inputs, device=device), written_out(inputs))


@pytest.mark.parametrize("queries", [2, 37])
@pytest.mark.parametrize("axes", ["k", "q1", "qk", "b1qk", "h1k", ""])
def test_masks_broadcast(queries, axes):
    inputs = operands(queries, 41, batch=(2, 1) if "b" in axes else (2,))
    shape = [{"b": 2, "h": 2, "q": queries, "k": 41, "1": 1}[axis] for axis in axes]
    random = np.random.default_rng(1)
    visible = np.asarray(random.random(shape) < 0.7)
    bias = np.where(visible, random.standard_normal(shape), -np.inf).astype(np.float16)
    text = with_gradients("mask=m, scale=0.4")
    assert_same_bits(outputs(text, m=visible, **inputs), written_out(inputs, visible=visible, scale=0.4))
    assert_same_bits(outputs(text, m=bias, **inputs), written_out(inputs, bias=bias, scale=0.4))


@pytest.mark.parametrize("queries", [1, 6])
def test_grouped_heads_and_batches_repeat_k_and_v_and_sum_their_gradients(queries):
    inputs = operands(queries, 9, batch=(2, 6))
    mask = np.random.default_rng(2).random((6, 1, 9)) < 0.8
    shared = {name: inputs[name][0, :2] for name in "kv"}
    repeated = {name: np.broadcast_to(x.repeat(3, 0), inputs[name].shape) for name, x in shared.items()}
    expected = written_out(inputs | repeated, visible=mask, offset=4)
    for name in ("dk", "dv"):
        expected[name] = value("sum(reshape(x, 2, 2, 3, 9, -1), axis=(0, 2))[0, :, 0]", x=expected[name])
    assert_same_bits(outputs(with_gradients("mask=m, causal=True, offset=4"), m=mask, **inputs | shared), expected)


@pytest.mark.parametrize("queries", [1, 2])
def test_each_sequence_may_have_an_offset_of_its_own(queries):
    inputs = operands(queries, 290, batch=(4, 1))
    offsets = np.array([[3], [266], [np.iinfo(np.int64).max], [np.iinfo(np.int64).min]])
    found = outputs(with_gradients("causal=True, offset=n"), n=offsets, **inputs)
    assert_same_bits(found, written_out(inputs, offset=offsets.clip(-999, 999)))


@pytest.mark.parametrize("queries", [1, 6])
@pytest.mark.parametrize(
    "offset",
    [
        2**63 - 1,
        -(2**63),
        2**62,
        np.array([2**63], np.uint64),
        np.array([2**64 - 1], np.uint64),
        np.array([2**32 - 1], np.uint32),
    ],
)
def test_an_offset_far_past_an_end_shows_every_key_or_none(queries, offset):
    inputs = operands(queries, 9, batch=(1,))
    found = outputs(with_gradients("causal=True, offset=n"), n=offset, **inputs)
    assert_same_bits(found, written_out(inputs, offset=99 if offset > 0 else -99))


def test_storage_and_strides_change_no_bit():
    inputs = operands(35, 67, 12, 9, batch=(2,))
    inputs["q"] = inputs["q"].astype(np.float16)[:, ::-1]
    inputs["k"] = inputs["k"].astype(ml_dtypes.bfloat16).swapaxes(1, 2).copy().swapaxes(1, 2)
    inputs["v"] = np.asfortranarray(inputs["v"].astype(np.float16))[..., ::-1]
    mask = (np.random.default_rng(3).random((67, 35)) < 0.8).T
    found = outputs(with_gradients("mask=m, causal=True"), m=mask, **inputs)
    assert_same_bits(found, written_out(inputs, visible=mask, offset=0))


def test_results_may_take_the_place_of_operands():
    inputs = operands(9, 9, 4, 4)
    expected = written_out(inputs)
    for device in ("cpu", "emulator"):
        copies = {name: np.asfortranarray(x) for name, x in inputs.items()}
        text = "let y = attention(q, k, v); v = attention_backward_v(q, k, v, dy); q = y"
        found = ws.Program(text).run(copies, device=device)
        assert_same_bits({"dv": found["v"], "y": found["q"]}, expected)


@pytest.mark.parametrize("queries", [3, 8])
def test_a_wholly_hidden_row_and_its_gradient_are_zeros(queries):
    found = outputs(with_gradients("mask=m"), m=np.arange(queries)[:, None] != 1, **operands(queries, 6))
    assert found["y"][1].tobytes() == bytes(4 * 5)
    assert found["dq"][1].tobytes() == bytes(4 * 8)
    assert all(np.isfinite(x).all() for x in found.values())


def test_what_causal_hides_takes_no_part():
    inputs = operands(70, 80)
    clean = outputs(with_gradients("causal=True"), **inputs)
    late = {name: x.copy() for name, x in inputs.items()}
    late["k"][41:], late["v"][41:] = np.nan, np.inf
    found = outputs(with_gradients("causal=True"), **late)
    assert all(found[name][:41].tobytes() == clean[name][:41].tobytes() for name in ("y", "dq"))
    assert np.isnan(found["y"][41:]).all()
    early = {name: x.copy() for name, x in inputs.items()}
    early["q"][:29], early["dy"][:29] = np.nan, np.inf
    found = outputs(with_gradients("causal=True"), **early)
    assert all(found[name][29:].tobytes() == clean[name][29:].tobytes() for name in ("dk", "dv"))


def test_infinities_and_nans_spread_as_in_the_written_out_form():
    inputs = operands(9, 11)
    inputs["q"][2, 0], inputs["q"][4, 1], inputs["q"][5] = np.nan, np.inf, 1e30
    inputs["v"][3, 1] = np.inf
    mask = np.arange(11) != 3
    assert_same_bits(outputs(with_gradients("mask=m"), m=mask, **inputs), written_out(inputs, visible=mask))


@pytest.mark.parametrize("device", ["cpu", "emulator"])
def test_decoding_gives_the_rows_of_the_whole_sequence(device):
    inputs = operands(6, 6, batch=(2,))
    whole = value("attention(q, k, v, causal=True)", **inputs)
    step = ws.Program(program_in("tensor-functions.md"))
    cache = {"keys": np.full((2, 9, 8), np.nan, np.float32), "values": np.full((2, 9, 5), np.nan, np.float32)}
    for n in range(6):
        found = step.run({name: inputs[name][:, n : n + 1] for name in "qkv"} | cache | {"n": n}, device=device)
        cache = {name: found[name] for name in cache}
        assert found["y"].tobytes() == whole[:, n].tobytes()


@pytest.mark.parametrize("lengths", [(0, 3, 2, 2), (1, 0, 2, 2), (6, 0, 2, 2), (6, 3, 0, 2), (6, 3, 2, 0)])
def test_any_axis_may_be_empty(lengths):
    inputs = operands(*lengths)
    found = outputs(with_gradients(), **inputs)
    assert [found[name].shape for name in ("y", "dq", "dk", "dv")] == [inputs[x].shape for x in ("dy", "q", "k", "v")]
    mean = inputs["v"].sum(0) / max(lengths[1], 1)
    np.testing.assert_allclose(found["y"], np.broadcast_to(mean, found["y"].shape), rtol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "emulator"])
def test_one_program_serves_random_shapes(device):
    random = np.random.default_rng(4)
    program = ws.Program(with_gradients("mask=m, causal=True, offset=n, scale=s"))
    for seed in range(8):  # After four, the lengths are launch arguments.
        queries, keys, depth, width = (int(n) for n in random.integers(2, [70, 70, 70, 140]))
        inputs = operands(queries, keys, depth, width, batch=(1 + seed % 2,), seed=seed)
        mask, offset, scale = random.random((queries, keys)) < 0.9, int(random.integers(-9, 40)), random.random()
        found = program.run(inputs | {"m": mask, "n": offset, "s": scale}, device=device)
        assert_same_bits(found, written_out(inputs, visible=mask, offset=offset, scale=scale))


@pytest.mark.parametrize("emit", ["cubin", "ptx"])
@pytest.mark.parametrize("queries", ["1", "queries"])
def test_it_compiles_for_lengths_that_are_given_at_launch(emit, queries):
    rows, cache = f"f32[batch,8,{queries},128]", "bf16[batch,2,keys,128]"
    declarations = {"q": rows, "dy": rows, "k": cache, "v": cache, "n": "i64"}
    assert ws.Program(with_gradients("causal=True, offset=n")).compile(declarations, emit=emit)


@pytest.mark.parametrize("text", ["y = attention(q, k, v)", "y = attention(q, k, v, causal=True)", with_gradients()])
def test_scratch_is_under_64_mib_at_4096_tokens_and_grows_in_proportion(text):
    def scratch(tokens):
        declarations = {name: f"f32[1,12,{tokens},64]" for name in ("q", "k", "v", "dy") if name in text}
        return int(re.search(r"scratch: (\d+) bytes", ws.Program(text).explain(declarations))[1])

    assert scratch(4096) < 64 << 20
    assert scratch(65536) <= 16 * scratch(4096)


@pytest.mark.parametrize(
    ("expression", "code", "advice"),
    [
        ("attention(f64(q), k, v)", "WS-TYPE-002", "q of attention must be f32, bf16 or f16"),
        ("attention(q, k, v, mask=iota(7))", "WS-TYPE-002", "must be bool, f32"),
        ("attention(q, k, v, causal=True, offset=q)", "WS-TYPE-002", "must be an integer"),
        ("attention_backward_q(q, k, v, i32(dy))", "WS-TYPE-002", "dy of attention"),
        ("attention(q[0, 0], k, v)", "WS-SHAPE-002", "needs an axis of positions"),
        ("attention(q, v, v)", "WS-SHAPE-002", r"it takes \[..., heads, queries, depth\]"),
        ("attention(q, k, v[:, 1:])", "WS-SHAPE-002", "it takes"),
        ("attention(q, k[:3], v[:3])", "WS-SHAPE-002", "groups divides heads"),
        ("attention(q, k, v, scale=q)", "WS-SHAPE-002", "a single number"),
        ("attention(q, k, v, mask=q)", "WS-SHAPE-001", r"must broadcast to \[4,6,7\]"),
        ("attention(q, k, v, causal=True, offset=iota(3))", "WS-SHAPE-001", r"must broadcast to \[4\]"),
        ("attention_backward_k(q, k, v, q)", "WS-SHAPE-001", "the result of attention"),
        ("attention(q, k, v, offset=2)", "WS-SHAPE-004", "causal=True"),
        ("attention(q, k, v, causal=True, offset=0.5)", "WS-SHAPE-004", "a whole number"),
    ],
)
def test_bad_arguments_are_refused_with_advice(expression, code, advice):
    with pytest.raises(ws.Error, match=advice) as caught:
        ws.Program(f"y = {expression}").run(operands(6, 7, batch=(4,)))
    assert caught.value.code == code


@pytest.mark.parametrize("cache", ["8192,16", "1,1,8192,16", "64,1,8192,16", "1,2,8192,16"])
def test_the_scores_of_a_few_queries_are_not_stored_if_many_heads_share_the_keys(cache):
    declarations = {"q": "f32[64,32,4,16]", "k": f"f32[{cache}]", "v": f"f32[{cache}]"}
    assert (
        int(re.search(r"scratch: (\d+) bytes", ws.Program("y = attention(q, k, v)").explain(declarations))[1]) < 4 << 20
    )


def test_a_few_queries_of_many_heads_have_the_bits_of_the_written_out_form():
    inputs = operands(2, 11, 3, 2) | {name: operands(2, 11, 3, 2, batch=(7,))[name] for name in ("q", "dy")}
    assert_same_bits(outputs("y = attention(q, k, v)", **inputs), written_out(inputs))
