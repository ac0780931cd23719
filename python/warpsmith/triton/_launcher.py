"""Launches what Triton has compiled. It stands where Triton's `CudaLauncher` would."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .. import _launch
from .._sass import Statistics
from .._trace import as_trace
from . import _session
from ._memory import Memory, address_of, span_of, with_margins
from ._parameters import flattened, parameters, scalar
from ._session import Launch, Rehearsal, Session

WARP_SIZE = 32

Hook = Callable[[object], None] | None


class Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature = source.signature
        self._metadata = metadata

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: object,
        cubin: bytes,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Hook,
        exit_hook: Hook,
        *values: object,
    ) -> None:
        session, rehearsal = _session.current(), _session.rehearsal.get()
        if rehearsal is Rehearsal.LOAD:
            return
        if enter_hook is not None:
            enter_hook(launch_metadata)
        grid = (operator.index(x), operator.index(y), operator.index(z))
        # Triton takes an empty grid as nothing to do.
        done = Statistics(0, 0, 0) if 0 in grid else self._run(cubin, grid, values, session, rehearsal is None)
        if exit_hook is not None:
            exit_hook(launch_metadata)
        for each in session.and_outer():
            each.launches.append(
                Launch(**vars(done), name=self._metadata.name, grid=grid, cubin=cubin, metadata=self._metadata)
            )

    def _run(
        self, cubin: bytes, grid: Sequence[int], values: Sequence[object], session: Session, keeps_results: bool
    ) -> Statistics:
        metadata = self._metadata
        cluster = tuple(getattr(metadata, "cluster_dims", (metadata.num_ctas, 1, 1)))
        blocks = [clusters * size for clusters, size in zip(grid, cluster, strict=True)]
        threads = WARP_SIZE * metadata.num_warps
        options = _options(session, blocks, threads)
        arguments = flattened(self._signature, values)
        memory = Memory(
            [each.span for each in arguments if each.span is not None],
            [span_of(name, array) for name, array in _launch.named_memory(options.pop("memory", ()))],
            [each.value for each in arguments if each.kind in ("i64", "u64")],
        )
        packed = [*parameters(arguments, memory, getattr(metadata, "tensordesc_meta", None) or ())]
        regions = memory.regions()
        for kind in ("global", "profile"):  # Older releases have only the first of these hidden arguments.
            if size := getattr(metadata, f"{kind}_scratch_size", 0) * max(math.prod(blocks), 0):
                scratch = regions[f"Triton's {kind} scratch"] = with_margins(size)
                packed.append(scalar("u64", address_of(scratch)))
            elif hasattr(metadata, f"{kind}_scratch_size"):
                packed.append(scalar("u64", 0))

        options["unwritten"] = [name for name in _launch.listed(options.get("unwritten", ())) if name in regions]
        for name in options["unwritten"]:
            session.note_use(f"unwritten {name}")

        saved = [] if keeps_results else [(original, original.copy()) for original in memory.originals_at_risk()]
        try:
            return _launch.launch(
                cubin,
                metadata.name,
                packed,
                grid=blocks,
                block=threads,
                cluster=cluster if metadata.num_ctas > 1 else None,
                shared=metadata.shared,
                cooperative=metadata.launch_cooperative_grid,
                memory=regions,
                target=metadata.arch.replace("sm", "sm_"),
                **options,
            )
        finally:
            if keeps_results:
                memory.keep_results()
            for original, contents in saved:
                original[:] = contents


def _options(session: Session, blocks: Sequence[int], threads: int) -> dict[str, Any]:
    """Those for `warpsmith.launch`. A block may launch several kernels, of which only some have the traced thread."""
    options = {name: value for name, value in session.options.items() if name not in ("config", "target")}
    trace = as_trace(options.pop("trace", None))
    if trace is not None and all(map(operator.lt, [*trace.block, *trace.thread], [*blocks, threads, 1, 1])):
        options["trace"] = trace
        session.note_use("trace")
    return options
