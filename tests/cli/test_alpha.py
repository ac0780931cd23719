"""The alpha command."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file


# An identity is a promise: these hashes may not change. The words behind them are held to nvdisasm in tests/alpha.
@pytest.mark.parametrize(
    ("arguments", "identity", "figures"),
    [
        (
            ["gather", "--tokens", 3],
            "cf0f506de966c432",
            {"instructions": 20, "registers": 24, "grid_y": 3, "block_x": 256},
        ),
        (["sum64"], "8351dd14a4faeeac", {"instructions": 32, "registers": 3, "required_threads": 64}),
        (["sum256"], "b171a412fb7c3919", {"instructions": 34, "registers": 4, "required_threads": 256}),
        (["sum1024"], "8543199e547175d5", {"instructions": 30, "registers": 3, "required_threads": 1024}),
        (["max256"], "06f520f40bcc04d0", {"instructions": 34, "registers": 4, "shared_bytes": 128}),
    ],
)
def test_the_json_describes_the_image(warpsmith, arguments, identity, figures):
    report = json.loads(warpsmith("alpha", *arguments, "-o", "image.bin", "--json").stdout)
    image = Path("image.bin").read_bytes()
    assert report["sha256"] == hashlib.sha256(image).hexdigest()
    assert report["sha256"].startswith(identity)
    assert report["bytes"] == report["hashed_bytes"] == len(image) == 16 * report["instructions"]
    assert figures.items() <= report.items()


def test_the_gather_as_a_listing_assembles_and_gives_numpys_rows(warpsmith):
    table = np.random.default_rng(1).standard_normal((9, 576), dtype="f4")
    np.save("table.npy", table)
    np.save("ids.npy", np.array([8, 0, 3], dtype="i4"))
    warpsmith("alpha", "gather", "--width", 576, "--tokens", 3, "--emit", "sass", "-o", "k.sass")
    warpsmith("asm", "k.sass", "-o", "k.cubin")
    buffers = ["out=f32[3,576]", "ids=ids.npy", "table=table.npy"]
    warpsmith("launch", "k.cubin", "alpha_gather576", "--grid", "1,3", "--block", 144, *buffers, "-o", "o.safetensors")
    assert np.array_equal(load_file("o.safetensors")["out"], table[[8, 0, 3]])


def test_the_argmax_as_a_cubin_gives_numpys_index(warpsmith):
    logits = np.random.default_rng(2).standard_normal(1000, dtype="f4")
    np.save("logits.npy", logits)
    report = json.loads(
        warpsmith("alpha", "argmax", "--length", 1000, "--emit", "cubin", "-o", "k.cubin", "--json").stdout
    )
    assert (report["instructions"], report["registers"]) == (4 * 12 + 124, 32)
    buffers = ["index=i64[1]", "logits=logits.npy", "flag=i32[1]"]
    warpsmith("launch", "k.cubin", "alpha_argmax", "--grid", 1, "--block", 256, *buffers, "-o", "o.safetensors")
    assert load_file("o.safetensors")["index"][0] == np.argmax(logits)


@pytest.mark.parametrize("device", ["emulator", "cuda"])
@pytest.mark.parametrize("case", ["gather576", "sum64", "sum256", "sum1024", "max256", "argmax"])
@pytest.mark.usefixtures("nvidia_tools")
def test_selftest_finds_the_bits_of_the_languages_own_operation(warpsmith, build, device, case):
    warpsmith.env |= {"LD_LIBRARY_PATH": str(build / "tests/fake_cuda"), "FAKE_CUDA_GPUS": "8.9"}
    assert len(warpsmith("selftest", "--device", device, "--case", f"alpha-{case}").stdout.strip()) == 64


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("ALPHA-SM86-EMB-003", ["gather", "--width", 512, "--tokens", 0]),
        ("WS-ALPHA-001", ["gather", "--tokens", 65536]),
        ("WS-ALPHA-001", ["gather", "--tokens", 2**32 + 1]),
        ("WS-ALPHA-002", ["gather", "--width", 100, "--tokens", 1]),
        ("WS-CLI-001", ["gather", "--tokens=-1"]),
        ("WS-CLI-001", ["gather"]),
        ("WS-CLI-001", ["sum64", "--tokens", 1]),
        ("WS-CLI-001", ["sum65"]),
    ],
)
def test_a_refusal_has_its_code_and_writes_nothing(warpsmith, code, arguments):
    warpsmith.fails(code, "alpha", *arguments, "-o", "image.bin")
