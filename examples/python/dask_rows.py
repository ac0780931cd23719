"""Runs one program over the rows of an array on a local Dask cluster. The bits do not depend on the split.

A Program pickles as its text, so it travels with the task, and each worker compiles it for its own device.
Needs `pip install dask distributed`.
"""

import hashlib

import dask.array
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import warpsmith

Rows = NDArray[np.float32]

CLASSIFY = """
let normal = x * rsqrt(sum(square(x)) / length(x, -1) + 1e-5)
let logits = linear(normal, weight)
let e = exp(logits - max(logits))
y = e / sum(e)
"""


def run_block(x: Rows, program: warpsmith.Program, weight: warpsmith.Constant) -> Rows:
    y: Rows = program.run({"x": x, "weight": weight}, threads=1)["y"]  # Dask has a task for each core already.
    return y


def digest(rows: Rows) -> str:
    return hashlib.sha256(rows.tobytes()).hexdigest()


def main() -> None:
    random = np.random.default_rng(0)
    x = random.standard_normal((1000, 300), np.float32)
    weight = warpsmith.constant(random.standard_normal((10, 300), np.float32))
    program = warpsmith.Program(CLASSIFY)
    print(digest(run_block(x, program, weight)), "in this process")

    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=no_dashboard
    )
    with cluster, Client(cluster):
        for split in [(1000,), (500, 500), (1, 2, 997), (143,) * 6 + (142,)]:
            blocks = dask.array.from_array(x, chunks=(split, -1))
            y = blocks.map_blocks(run_block, program, weight, chunks=(split, 10), meta=np.empty((0, 0), np.float32))
            print(digest(y.compute()), "in blocks of", *split)


if __name__ == "__main__":
    main()
