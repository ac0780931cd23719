"""Launches cutlass_product.cu, whose host code makes the kernel's parameters as it would for a GPU."""

import ctypes
from ctypes import POINTER, c_float, c_int, c_uint32, c_uint64, c_void_p

import numpy

import warpsmith

CLUSTER = 2
SWIZZLE_BYTES = (0, 32, 64, 128)  # By the values of CUtensorMapSwizzle.


class Launch(ctypes.Structure):
    _fields_ = [
        ("grid", c_uint32 * 3),
        ("threads", c_uint32),
        ("shared_bytes", c_uint32),
        ("parameter_bytes", c_uint32),
        ("parameters", ctypes.c_ubyte * 4096),
    ]


# cuTensorMapEncodeTiled.
Encoder = ctypes.CFUNCTYPE(
    c_int, c_void_p, c_int, c_uint32, c_void_p, *[POINTER(c_uint64)] * 2, *[POINTER(c_uint32)] * 2, *[c_int] * 4
)


def multiply(library, cubin, a, b, c, d, alpha, beta, multiprocessors):
    """d = alpha * a @ b.T + beta * c, in f16. The kernel is persistent, with one block for each multiprocessor."""
    matrices = {matrix.ctypes.data: matrix for matrix in (a, b, c, d)}

    def encode(result, _type, rank, address, shape, strides, box, _steps, _interleave, swizzle, *_):
        array = numpy.lib.stride_tricks.as_strided(
            matrices[address], shape[:rank][::-1], [*strides[: rank - 1][::-1], a.itemsize]
        )
        encoded = bytes(warpsmith.TensorMap(array, box[:rank][::-1], swizzle=SWIZZLE_BYTES[swizzle]))
        ctypes.memmove(result, encoded, len(encoded))
        return 0

    launch = Launch()
    addresses, lengths = map(c_void_p, matrices), (*d.shape, a.shape[1])
    ctypes.CDLL(library).plan(
        ctypes.byref(launch), Encoder(encode), *addresses, *lengths, c_float(alpha), c_float(beta), multiprocessors
    )
    warpsmith.launch(
        cubin,
        "cutlass_product",
        [bytes(launch.parameters)[: launch.parameter_bytes]],
        grid=list(launch.grid),
        block=launch.threads,
        cluster=CLUSTER,
        shared=launch.shared_bytes,
        memory=[a, b, c, d],
    )
