"""NVIDIA's two run-time compilers, from source to a cubin, with their caches off."""

import ctypes
import functools
import os
from collections.abc import Callable
from pathlib import Path

TOOLS = Path(os.environ.get("WARPSMITH_TOOLS", Path(__file__).resolve().parents[3] / "build/tools"))
INPUT_IS_PTX = 2


@functools.cache
def library(name: str) -> Callable[..., None]:
    """Gives a function that calls one of the library's by name, and checks its status."""
    path = next(TOOLS.glob(f"lib/python3*/site-packages/nvidia/cu13/lib/{name}"), None)
    if path is None:
        raise SystemExit(f"{name} is not under {TOOLS}; scripts/bench installs it")
    opened = ctypes.CDLL(str(path))

    def call(function: str, *arguments: object) -> None:
        if status := getattr(opened, function)(*arguments):
            raise SystemExit(f"{function} failed with status {status}")

    return call


def counted(*options: str) -> tuple[int, object]:
    return len(options), (ctypes.c_char_p * len(options))(*map(str.encode, options))


def fetch(call: Callable[..., None], getter: str, handle: ctypes.c_void_p) -> bytes:
    size = ctypes.c_size_t()
    call(f"{getter}Size", handle, ctypes.byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    call(getter, handle, cubin)
    return cubin.raw


def nvjitlink(ptx: str, target: str) -> bytes:
    call, handle = library("libnvJitLink.so.13"), ctypes.c_void_p()
    call("nvJitLinkCreate", ctypes.byref(handle), *counted(f"-arch={target}", "-no-cache"))
    call("nvJitLinkAddData", handle, INPUT_IS_PTX, ptx.encode(), ctypes.c_size_t(len(ptx) + 1), b"kernel.ptx")
    call("nvJitLinkComplete", handle)
    cubin = fetch(call, "nvJitLinkGetLinkedCubin", handle)
    call("nvJitLinkDestroy", ctypes.byref(handle))
    return cubin


def nvrtc(cuda: str, target: str) -> bytes:
    library("libnvrtc-builtins.so.13.0")  # NVRTC would not find it in this folder.
    call, handle = library("libnvrtc.so.13"), ctypes.c_void_p()
    call("nvrtcCreateProgram", ctypes.byref(handle), cuda.encode(), b"kernel.cu", 0, None, None)
    call("nvrtcCompileProgram", handle, *counted(f"-arch={target}", "--no-cache"))
    cubin = fetch(call, "nvrtcGetCUBIN", handle)
    call("nvrtcDestroyProgram", ctypes.byref(handle))
    return cubin
