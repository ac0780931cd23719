"""Our readers and writers against NumPy's and the safetensors package's."""

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"]


@pytest.fixture
def convert(warpsmith, build):
    warpsmith.program = build / "tests/io/convert_tensors"
    return warpsmith


def seeded(dtype, shape):
    dtype = np.dtype(dtype)
    data = np.random.default_rng(1).integers(0, 2 if dtype.kind == "b" else 256, int(np.prod(shape)) * dtype.itemsize)
    return data.astype("u1").view(dtype).reshape(shape)


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape, actual.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@pytest.mark.parametrize("dtype", TYPES)
def test_reads_npy_of_every_version_order_and_byte_order(convert, dtype):
    x = seeded(dtype, (2, 3, 5))
    for version in [(1, 0), (2, 0), (3, 0)]:
        for stored in [x, x.byteswap().view(x.dtype.newbyteorder())]:
            for order in "CF":
                with open("in.npy", "wb") as file:
                    np.lib.format.write_array(file, np.asarray(stored, order=order), version)
                convert("in.npy", "out.safetensors")
                assert_same(load_file("out.safetensors")["x"], x)


@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 0), (0, 4), (4, 3), (1,) * 16])
def test_numpy_reads_the_npy_that_we_write(convert, shape):
    for dtype in TYPES:
        x = seeded(dtype, shape)
        np.save("in.npy", x)
        convert("in.npy", "out.npy")
        assert_same(np.load("out.npy"), x)


def test_safetensors_of_every_type_and_odd_names_survive(convert):
    tensors = {f'层 "{dtype}"\n': seeded(dtype, (3, 1)) for dtype in [*TYPES, ml_dtypes.bfloat16]}
    tensors |= {"": seeded("f4", ()), "none": seeded("f8", (0, 2))}
    save_file(tensors, "in.safetensors", metadata={"format": "pt"})
    convert("in.safetensors", "out.safetensors")
    copied = load_file("out.safetensors")
    assert copied.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert_same(copied[name], tensor)


@pytest.mark.parametrize(
    ("array", "advice"),
    [
        (np.zeros(2, "c8"), "array.real"),
        (np.zeros(2, "M8[s]"), "astype('int64')"),
        (np.zeros(2, ml_dtypes.bfloat16), "safetensors"),
        (np.zeros(2, [("é", "f4"), ("b", "i4")]), "array['field']"),
        (np.array(["1.5"]), "astype('float32')"),
        (np.array([1, None]), "astype('float32')"),
    ],
)
def test_a_type_that_we_lack_gets_advice(convert, array, advice):
    np.save("in.npy", array)
    assert advice in convert.fails("WS-IO-003", "in.npy", "out.npy")


def test_an_npz_archive_is_recognised(convert):
    np.savez("in.npz", x=np.zeros(3))
    assert "numpy.save" in convert.fails("WS-IO-002", "in.npz", "out.npy")
