"""The folder of compiled kernels, in which each is compiled once. `python -m tiles.store FOLDER TARGET` fills it.

That takes Triton alone, so that the C++ tests can have the cubins with no Python module built.
"""

import contextlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel, make_backend
from triton.tools.tensor_descriptor import TensorDescriptor

from . import cases  # noqa: F401
from .case import CASES
from .descriptor import Descriptor

os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")  # The default, but Triton warns unless it is stated.

_source_hash = ASTSource.hash  # `warpsmith.triton` keeps what it compiles apart, by another.


@contextlib.contextmanager
def compiling_with(kernel, compiler):
    """Inside, the kernel's next launch calls this in place of `triton.compile`."""
    with mock.patch("triton.compiler.compile", compiler), mock.patch.dict(kernel.device_caches, clear=True):
        yield


def stored(kernel, stem, replacement=None):
    """Inside, Triton takes the kernel from STEM.cubin and STEM.json, which are written if missing or of another kernel.

    `replacement` is a cubin to run in its place.
    """
    cubin, record = Path(f"{stem}.cubin"), Path(f"{stem}.json")

    def compile_once(source, target, options):
        key = f"{triton.__version__}-{_source_hash(source)}-{make_backend(target).parse_options(options).hash()}"
        if not record.exists() or json.loads(record.read_text())["key"] != key:
            with tempfile.TemporaryDirectory() as scratch, triton.knobs.cache.scope():
                triton.knobs.cache.dir = scratch
                made = triton.compile(source, target=target, options=options)
            cubin.write_bytes(made.asm["cubin"])
            record.write_text(json.dumps({"key": key, **made.metadata._asdict()}, default=vars))
        compiled = CompiledKernel(source, {path.name: path for path in (cubin, record)}, key)
        compiled.kernel = replacement or compiled.kernel
        return compiled

    return compiling_with(kernel, compile_once)


class _Stored(Exception):
    """Ends a case at its launch."""


def _mocked(value):
    """The part of an argument that Triton specialises on."""
    if isinstance(value, numpy.ndarray):
        return SimpleNamespace(dtype=value.dtype, data_ptr=lambda: value.ctypes.data)
    if isinstance(value, Descriptor):
        strides = [stride // value.array.itemsize for stride in value.array.strides]
        return TensorDescriptor(_mocked(value.array), value.array.shape, strides, list(value.block_shape))
    return tuple(map(_mocked, value)) if isinstance(value, tuple) else value


def fill(folder, target):
    gpu = GPUTarget("cuda", int(re.sub(r"\D", "", target)), 32)
    triton.runtime.driver.set_active(mock.Mock(get_current_target=lambda: gpu))
    for case in CASES.values():

        def compile_only(kernel, grid, *arguments, name=case.name, **keywords):
            with stored(kernel, folder / f"{name}.{target}"):
                kernel.warmup(*_mocked(arguments), grid=grid, **{key: _mocked(each) for key, each in keywords.items()})
            raise _Stored

        if target in case.targets:
            with contextlib.suppress(_Stored):
                case.run(compile_only)


if __name__ == "__main__":
    fill(Path(sys.argv[1]), sys.argv[2])
