"""`warpsmith run`, against NumPy."""

import os

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

DEVICES = ["reference", "cpu", "emulator"]
RANDOM = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def run(warpsmith, program, tensors, *more):
    save_file(tensors, "in.safetensors")
    source = ["-e", program] if isinstance(program, str) else [program]
    warpsmith("run", *source, "in.safetensors", *more, "-o", "out.safetensors")
    return load_file("out.safetensors")


def assert_same_bits(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def contract_sum(x):
    """The summation order, written from docs/reference/numerics.md."""

    def fold32(v):
        for half in (16, 8, 4, 2, 1):
            v = v[..., :half] + v[..., half : 2 * half]
        return v[..., 0]

    padded = np.pad(x, [(0, 0), (0, -x.shape[1] % 1024)])
    tiles = fold32(fold32(padded.reshape(len(x), -1, 32, 32)))
    return tiles if tiles.shape[1] == 1 else contract_sum(tiles)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ieee_operations_have_numpys_bits(warpsmith, device, dtype):
    x, z, ids = normal(5, 7, 33, dtype=dtype), normal(7, 1, dtype=dtype), RANDOM.integers(0, 7, (2, 3))
    expected = {
        "x * z + x - 0.1": x * z + x - dtype(0.1),
        "sqrt(abs(x)) / -z + rsqrt(square(z))": np.sqrt(abs(x)) / -z + 1 / np.sqrt(z * z),
        "where(x < z or not x <= 1, minimum(x, z), maximum(x, z))": np.where(
            (x < z) | ~(x <= 1), np.minimum(x, z), np.maximum(x, z)
        ),
        "-1 < x < z": (x > -1) & (x < z),
        "i32(x * 100) * 3 - 1": (x * 100).astype(np.int32) * 3 - 1,
        "max(x) - min(x)": x.max(-1, keepdims=True) - x.min(-1, keepdims=True),
        "argmax(transpose(x, 0, 2))": x.T.argmax(-1, keepdims=True),
        "reshape(transpose(x[1:-1, :, 3:], 0, 1), -1, 6)": x[1:-1, :, 3:].swapaxes(0, 1).reshape(-1, 6),
        "gather(reshape(x[2:3], 7, 33), ids)": x[2][ids],
        "iota(length(x, 1)) * 2": np.arange(7) * 2,
    }
    program = "\n".join(f"y{i} = {text}" for i, text in enumerate(expected))
    found = run(warpsmith, program, {"x": x, "z": z, "ids": ids}, "--device", device)
    for i, value in enumerate(expected.values()):
        assert_same_bits(found[f"y{i}"], value)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floor_has_numpys_bits(warpsmith, device, dtype):
    limits = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    steps = np.concatenate([powers, np.arange(0, 9, 0.5, dtype), normal(2000, dtype=dtype) * 1000])
    near = np.concatenate([steps, np.nextafter(steps, dtype(0)), np.nextafter(steps, dtype(np.inf))])
    x = np.concatenate([near, -near, dtype([limits.max, limits.min, np.inf, -np.inf])])
    whole = np.int64([-(2**63), -3, 0, 2**53 + 1])
    given = {"x": x, "whole": whole, "missing": dtype([np.nan])}
    program = "y = floor(x); same = floor(whole); none = floor(missing); number = floor(-2.5) * whole[1:2]"
    found = run(warpsmith, program, given, "--device", device)
    assert_same_bits(found["y"], np.floor(x))
    assert_same_bits(found["same"], whole)
    assert np.isnan(found["none"]).all()
    assert found["number"] == 9


@pytest.mark.parametrize("device", DEVICES)
def test_storage_types_round_as_numpy_and_ml_dtypes_do(warpsmith, device):
    x = (normal(3000) * np.exp2(RANDOM.integers(-30, 15, 3000))).astype(np.float32)
    d = normal(3000, dtype=np.float64)
    found = run(warpsmith, "b: bf16 = x; h: f16 = x; g: f16 = d; s = b + h", {"x": x, "d": d}, "--device", device)
    assert_same_bits(found["b"], x.astype(ml_dtypes.bfloat16))
    assert_same_bits(found["h"], x.astype(np.float16))
    assert_same_bits(found["g"], d.astype(np.float16))
    assert_same_bits(found["s"], found["b"].astype(np.float32) + found["h"].astype(np.float32))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("width", [1, 45, 1024, 1025, 40000, 2**20 + 3])
def test_sum_is_in_the_contracts_order(warpsmith, device, width):
    x = normal(2, width)
    assert_same_bits(run(warpsmith, "y = sum(x)", {"x": x}, "--device", device)["y"], contract_sum(x))


def test_fast_math_is_close_but_uses_the_approximations(warpsmith):
    x = normal(1000)
    exact, fast = (
        run(warpsmith, "y = tanh(x) + exp(x)", {"x": x}, "--device", "emulator", "--math", math)["y"]
        for math in ("exact", "fast")
    )
    np.testing.assert_allclose(fast, exact, rtol=1e-3, atol=1e-3)
    assert not np.array_equal(fast, exact)


def test_every_spelling_of_an_input_binds(warpsmith):
    np.save("my file.npy", np.asfortranarray([[1, 2, 3], [4, 5, 6]], dtype=np.float32))
    save_file({"h.0:w": np.float32([10]), "c": np.float32([100]), "a": np.float32([-1])}, "lr=0.1.safetensors")
    save_file({"only": np.float32([1000])}, "one.safetensors")
    inputs = ["a=my file.npy", "b=lr=0.1.safetensors:h.0:w", "lr=0.1.safetensors", "d=one.safetensors", "s=-0.5", "u=1"]
    result = warpsmith("run", "-e", "y = sum(a) + b + c + d + s", *inputs, "-o", "y.npy")
    assert np.load("y.npy").tolist() == [[1115.5], [1124.5]]
    assert "does not read 'u'" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_program_file_is_read_however_it_was_saved(warpsmith, tmp_path, encoding):
    (tmp_path / "p.ws").write_bytes("# café\r\ny =\tx + 1\r\n".encode(encoding))
    assert run(warpsmith, tmp_path / "p.ws", {"x": np.float32([1])})["y"].tolist() == [2]


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("utf-32", 1), ("latin-1", 2)])
def test_another_encoding_is_refused_and_utf8_asked_for(warpsmith, tmp_path, encoding, line):
    (tmp_path / "p.ws").write_bytes("y = x + 1\r\n# café\r\n".encode(encoding))
    error = warpsmith.fails("WS-FILE-003", "run", "p.ws", "x=1", "-o", "y.npy")
    assert f"p.ws:{line}:" in error and "save it as UTF-8" in error


@pytest.mark.parametrize(
    ("arguments", "code", "mention"),
    [
        (["-e", "y = x +", "x=x.npy"], "WS-PARSE-002", "-e:1:8"),
        (["-e", "y = x + z", "x=x.npy"], "WS-INPUT-001", "'z'"),
        (["-e", "y = x + i", "x=x.npy", "i=i.npy"], "WS-TYPE-001", "f32(...)"),
        (["-e", "y = x + x[:, :2]", "x=x.npy"], "WS-SHAPE-001", "f32[2,3] with f32[2,2]"),
        (["-e", "y = gather(x, i)", "x=x.npy", "i=i.npy", "--device", "emulator"], "WS-GATHER-001", "id 7"),
        (["-e", "y = x", "x=absent.npy"], "WS-FILE-001", "absent.npy"),
        (["-e", "y = x", "x=absent.safetensors:x"], "WS-FILE-001", "absent.safetensors"),
        (["absent.ws", "x=x.npy"], "WS-FILE-001", "absent.ws"),
        (["x.npy"], "WS-FILE-003", "not UTF-8 text"),
        (["x=x.npy"], "WS-CLI-001", "a program is needed"),
        (["-e", "y = x", "x.npy"], "WS-CLI-001", "NAME=FILE.npy"),
        (["-e", "y = x", "x=1,5"], "WS-CLI-001", "x=0.5"),
        (["-e", "y = x", "x=1", "x=2"], "WS-CLI-001", "twice"),
        (["-e", "y = x", "a.safetensors", "a.safetensors"], "WS-CLI-001", "both"),
        (["-e", "y = x", "x=1", "--math", "quick"], "WS-CLI-001", "exact"),
        (["-e", "y = x", "x=1", "--bogus"], "WS-CLI-001", "--bogus"),
        (["-e", "y = x", "x=1", "--device", "gpu"], "WS-RUN-001", "cuda"),
        (["-e", "y = x", "x=1", "--target", "sm_75"], "WS-ISA-001", "sm_86"),
        (["-e", "y = iota(1e16)"], "WS-TENSOR-002", "bytes"),
    ],
)
def test_bad_input_gets_one_coded_error_and_harms_no_file(warpsmith, arguments, code, mention):
    np.save("x.npy", normal(2, 3))
    np.save("i.npy", np.int32([1, 7, 0]))
    save_file({"x": normal(1)}, "a.safetensors")
    save_file({"precious": normal(1)}, "out.safetensors")
    assert mention in warpsmith.fails(code, "run", *arguments, "-o", "out.safetensors")


def test_a_misspelt_command_gets_a_suggestion(warpsmith):
    assert "did you mean 'compile'" in warpsmith.fails("WS-CLI-001", "complie")


def test_running_out_of_memory_is_a_coded_error(warpsmith, tmp_path):
    (tmp_path / "long.ws").write_text("y = x\n" + "y = y * y + x\n" * 1_000_000)
    warpsmith.program, program = "prlimit", warpsmith.program
    warpsmith.fails("WS-CLI-002", f"--as={100 << 20}", program, "run", "long.ws", "x=1", "-o", "y.npy")


def test_everything_but_the_gpu_works_with_no_toolkit_and_no_home(warpsmith):
    warpsmith.env = {"HOME": "/nonexistent", "PATH": "/nonexistent", "CUDA_VISIBLE_DEVICES": ""}
    assert "ran on cpu" in warpsmith("run", "-e", "y = exp(f32(iota(99)))", "-o", "cpu.npy").stderr
    warpsmith("run", "-e", "y = exp(f32(iota(99)))", "--device", "emulator", "-o", "emulator.npy")
    assert_same_bits(np.load("emulator.npy"), np.load("cpu.npy"))
    warpsmith("compile", "-e", "y = exp(x)", "x=f32[?]", "--target", "sm_90", "-o", "k.cubin")
    assert "auto      chooses cpu" in warpsmith("devices").stdout

    refused = warpsmith.attempt("run", "-e", "y = 1", "--device", "cuda", "-o", "cuda.npy")
    assert (refused.returncode, refused.stderr[:13], refused.stderr.count("\n")) == (2, "error[WS-GPU-", 1)
    assert not os.path.exists("cuda.npy")


def test_takes_arrays_from_npz(warpsmith):
    x, w = normal(3, 4), normal(4)
    np.savez_compressed("both.npz", x=x, w=w, labels=np.array(["never", "read"]))
    np.savez("one.npz", w)
    for inputs in [["both.npz"], ["x=both.npz", "w=one.npz"], ["both.npz", "w=one.npz:arr_0"]]:
        warpsmith("run", "-e", "y = x * w", *inputs, "-o", "y.npy")
        assert_same_bits(np.load("y.npy"), x * w)
    assert "'arr_0'" in warpsmith.fails("WS-IO-004", "run", "-e", "y = x", "x=one.npz:arr0", "-o", "y.npy")
    assert ".safetensors" in warpsmith.fails("WS-CLI-001", "run", "-e", "y = x", "x=one.npz", "-o", "y.npz")
