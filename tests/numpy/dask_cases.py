"""Gives fused functions of each kind to Dask's schedulers. test_fuse_with_dask.py runs it, as `__main__`."""

import dask.array as da
import numpy as np
from dask_functions import softmax_rows
from distributed import Client, LocalCluster

import warpsmith

SCALE = 0.5


def padding(x):
    return np.zeros(x.shape) + SCALE


@warpsmith.fuse
def in_main(x):
    return np.sin(x) * padding(x)


def closure(weights):
    @warpsmith.fuse
    def weigh(x):
        return softmax_rows(x * weights)

    return weigh


def check(**options):
    x = np.random.default_rng(0).standard_normal((30, 7))
    functions = [softmax_rows, in_main, warpsmith.fuse(lambda x: np.exp(x) + SCALE), closure(x[0])]
    blocks = da.from_array(x, chunks=(11, -1))
    for result, function in zip(da.compute(*map(blocks.map_blocks, functions), **options), functions, strict=True):
        assert result.tobytes() == function(x).tobytes(), function
    print("same bits")


if __name__ == "__main__":
    in_main(np.ones(2))  # A function that has been called must pickle too.
    check(scheduler="threads")
    check(scheduler="processes", num_workers=1)
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=no_dashboard
    )
    with cluster, Client(cluster):
        check()
