"""Philox's streams, held to Random123's known answers and to their definition in docs/reference/numerics.md."""

import numpy as np
import pytest
from algorithms import LOW, philox, uniforms, words
from everywhere import value

import warpsmith as ws


def test_the_oracle_gives_random123s_known_answers():
    assert philox([LOW] * 4, [LOW] * 2) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    digits_of_pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0]
    assert philox(*digits_of_pi) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


def test_the_first_words_are_random123s():
    assert value("random_bits(0, 4)").tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 7), (2, 4, 33), (1031,)])
@pytest.mark.parametrize(("seed", "draw"), [(1, 0), (2**64 - 3, 2**40 + 9)])
def test_bits_go_by_row_major_position(shape, seed, draw):
    found = value(f"random_bits(seed, {shape}, draw=draw)", seed=seed, draw=draw)
    np.testing.assert_array_equal(found, words(seed, draw, int(np.prod(shape))).reshape(shape), strict=True)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_uniform_and_normal_values_are_as_defined(dtype):
    u = uniforms(7, 3, 302, dtype)
    np.testing.assert_array_equal(value(f"random_uniform(7, n, draw=3, dtype={dtype})", n=301), u[:301], strict=True)
    radius, angle = np.sqrt(-2 * np.log(1 - u[::2])), 2 * np.pi * u[1::2]
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()[:301]
    found = value(f"random_normal(7, 301, draw=3, dtype={dtype})")
    np.testing.assert_allclose(found, expected, rtol=4 * np.finfo(u.dtype).eps, strict=True)


def test_normal_values_have_the_moments_of_the_distribution():
    x = ws.Program("y = random_normal(11, 1000000)").run({}, device="cpu")["y"].astype(float)
    np.testing.assert_allclose([(x**n).mean() for n in (1, 2, 3, 4)], [0, 1, 0, 3], atol=0.03)


def test_a_tensor_of_draws_gives_each_row_its_own_stream():
    draws = np.array([4, 0, 4], np.int32)
    np.testing.assert_array_equal(value("random_bits(9, 10, draw=d)", d=draws), [words(9, int(d), 10) for d in draws])


def test_dropout_uses_the_same_stream():
    x = np.arange(160, dtype=np.float32).reshape(4, 40)
    text = "where(random_uniform(s, length(x, 0), length(x, 1)) < 0.25, 0, x)"
    expected = np.where(uniforms(2, 0, 160, "f32").reshape(4, 40) < 0.25, 0, x)
    np.testing.assert_array_equal(value(text, x=x, s=2), expected, strict=True)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("random_bits(f32(1), 4)", "'seed' of random_bits must be an integer"),
        ("random_bits(0.5, 4)", "u64"),
        ("random_bits(1, -4)", "negative length"),
        ("random_normal(1, 4, dtype=i32)", "must be f32 or f64"),
    ],
)
def test_a_bad_argument_is_refused(expression, message):
    with pytest.raises(ws.Error, match=message):
        ws.Program(f"y = {expression}").run({})


def test_spare_threads_read_no_seed_when_only_the_count_is_given_at_run_time():
    program = ws.Program("y = max(random_uniform(seeds, (length(x, 1), 1), draw=7, dtype=f64), axis=(0, 1))")
    inputs = {"seeds": np.arange(16, dtype=np.uint64), "x": np.zeros((16, 3, 1), np.float32)}
    assert program.run(inputs, device="emulator")["y"].tobytes() == program.run(inputs, device="cpu")["y"].tobytes()
