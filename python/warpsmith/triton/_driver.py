"""The emulator as one of Triton's drivers.

Triton itself then binds the arguments, specialises on them, compiles and caches, as it would for a GPU. What a driver
has no say in is changed by `_STAND_INS`, and only while a block is open.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import KernelInterface

from .. import _core
from .._error import BAD_CONFIG, BAD_KERNEL_ARGUMENTS, NO_SUCH_THREAD, NO_TRITON, NOT_EMULATED, Error
from .._launch import listed
from . import _autotune, _lines, _session
from ._arrays import as_triton_takes
from ._launcher import WARP_SIZE, Launcher
from ._session import Launch, Session

_kernel_resources = functools.lru_cache(maxsize=256)(_core.kernel_resources)


class _Utilities:
    def load_binary(self, name: str, cubin: bytes, shared: int, device: object) -> tuple[None, bytes, int, int, int]:
        """A module, a function, its registers, its spilled words and the most threads that fit.

        There is no module, since Triton would have whichever driver is active unload it when the kernel is collected.
        """
        registers, local_bytes, most_threads = _kernel_resources(cubin, name)
        return None, cubin, registers, local_bytes // 4, most_threads

    def get_device_properties(self, device: object) -> dict[str, int]:
        session = _session.current()
        limits = _core.target_limits(session.target)
        return {
            "max_shared_mem": limits["shared_bytes"],
            "max_num_regs": limits["registers"],
            "multiprocessor_count": session.options.get("multiprocessors") or limits["multiprocessors"],
            "warpSize": WARP_SIZE,
        }

    def set_printf_fifo_size(self, size: int) -> None:
        """The emulator drops no output."""


class Driver:
    launcher_cls = Launcher
    utils = _Utilities()

    def get_current_device(self) -> str:
        """Triton keeps compiled kernels by device, so each target is a device, and none is a GPU's number."""
        return _session.current().target

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return divmod(int(self.get_current_target().arch), 10)

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", _core.target_limits(_session.current().target)["sm"], WARP_SIZE)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_benchmarker(self) -> NoReturn:
        raise Error(NOT_EMULATED, "the emulator cannot time a kernel; give profile=True for counts of its work")

    get_device_interface = get_empty_cache_for_benchmark = get_benchmarker


_triton_subscript = KernelInterface.__getitem__


def _subscript(kernel: Any, grid: Any) -> Callable[..., object]:
    """Stands in for `kernel[grid]`, so that it takes NumPy's arrays."""
    if not isinstance(_innermost(kernel), triton.JITFunction):
        raise Error(
            NO_TRITON, "this kernel is for Triton's interpreter, and has no machine code; unset TRITON_INTERPRET"
        )
    run = _triton_subscript(kernel, grid)

    def launch(*arguments: object, **keywords: object) -> object:
        __tracebackhide__ = True
        named = {name: as_triton_takes(value) for name, value in keywords.items()}
        try:
            return run(*as_triton_takes(arguments), **named)
        except Error as error:
            # A fault is the kernel's, and the frames between here and the emulator would only bury its report.
            raise error.with_traceback(None) if error.is_fault else error  # noqa: B904

    return launch


def _innermost(kernel: Any) -> Any:
    inner = getattr(kernel, "fn", None)
    return _innermost(inner) if isinstance(inner, KernelInterface) else kernel


_STAND_INS: dict[tuple[type, str], object] = {
    (KernelInterface, "__getitem__"): _subscript,
    (Autotuner, "run"): _autotune.run,
    (CUDABackend, "make_ptx"): _lines.make_ptx,
    (ASTSource, "hash"): _lines.source_hash,
}


class _Installation:
    """Keeps the driver in place for as long as any thread is inside a block."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users > 1:
                return
            # To ask for the active driver would be to start one, which fails with no GPU.
            choice = vars(triton.runtime.driver)
            self._undo.callback(choice.update, dict(choice))
            triton.runtime.driver.set_active(Driver())
            for (owner, name), stand_in in _STAND_INS.items():
                self._undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, stand_in)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_installation = _Installation()


@contextlib.contextmanager
def emulating(options: Mapping[str, Any]) -> Iterator[list[Launch]]:
    config = options.get("config")
    if not isinstance(config, triton.Config) and config not in (None, _autotune.EVERY_CONFIG):
        raise Error(BAD_CONFIG, f"the config is {config!r}; give one of a kernel's .configs, or 'all'")
    with _session.opened(options) as session, _installation:
        _core.target_limits(session.target)  # A wrong name is refused even if nothing is launched.
        yield session.launches
    _require_used(options, session)


def _require_used(options: Mapping[str, Any], session: Session) -> None:
    """An option that suited no launch is a mistake, and a test with it would pass for the wrong reason."""
    if isinstance(config := options.get("config"), triton.Config) and "config" not in session.used:
        raise Error(BAD_CONFIG, f"no kernel that was launched has this among its configs: {config}")
    for name in listed(options.get("unwritten", ())):
        if f"unwritten {name}" not in session.used:
            raise Error(BAD_KERNEL_ARGUMENTS, f"`unwritten` has '{name}', but no launch had an array of that name")
    if options.get("trace") is not None and "trace" not in session.used:
        shapes = ", ".join(f"{each.grid} of {WARP_SIZE * each.metadata.num_warps} threads" for each in session.launches)
        raise Error(NO_SUCH_THREAD, f"no launch had the thread to trace; the grids were: {shapes or 'none'}")
