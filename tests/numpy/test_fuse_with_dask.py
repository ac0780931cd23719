"""A fused function goes to Dask as it is."""

import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from dask.base import tokenize
from dask_functions import softmax_rows
from distributed.core import clean_exception, error_message

import warpsmith

X = np.arange(24.0).reshape(6, 4)
BLOCKS = da.from_array(X, chunks=(2, 4))


def test_every_scheduler_gives_the_bits_of_a_plain_call(run_cluster):
    assert run_cluster(Path(__file__).with_name("dask_cases.py")).count("same bits") == 3


def test_a_function_of_a_module_pickles_by_its_name():
    assert pickle.loads(pickle.dumps(softmax_rows)) is softmax_rows


def test_a_token_follows_the_code_and_its_closure():
    def scaler(factor):
        return warpsmith.fuse(lambda x: x * factor)

    double = scaler(2)
    before = tokenize(double, ensure_deterministic=True)
    double(X)
    assert tokenize(double) == before == tokenize(scaler(2))
    assert len({before, tokenize(scaler(3)), tokenize(warpsmith.fuse(lambda x: x + 2)), tokenize(softmax_rows)}) == 4


def test_dask_infers_the_type_and_takes_the_name():
    @warpsmith.fuse
    def is_large(x, limit=0):
        return x / x.max() > limit

    result = BLOCKS.map_blocks(is_large, limit=0.5)
    assert result.dtype == bool and result.name.startswith("is_large")
    assert np.array_equal(result.compute(), np.vstack([is_large.__wrapped__(each, 0.5) for each in np.split(X, 3)]))


def test_a_function_may_ask_for_its_blocks_place():
    @warpsmith.fuse
    def numbered(x, block_id=None, block_info=None):
        return x * 0 + block_id[0] * 100 + block_info[0]["array-location"][0][0]

    assert BLOCKS.map_blocks(numbered, dtype=float).compute()[:, 0].tolist() == [0, 0, 102, 102, 204, 204]


def test_a_stencil_goes_to_map_overlap():
    @warpsmith.fuse
    def smooth(x):
        return np.roll(x, 1, 0) + x + np.roll(x, -1, 0)

    assert np.array_equal(BLOCKS.map_overlap(smooth, depth={0: 1}, boundary="periodic").compute(), smooth(X))


def test_tasks_may_share_a_block_and_leave_it_writable():
    fused = warpsmith.fuse(lambda x, k: x * k)
    total = sum(BLOCKS.map_blocks(fused, k) for k in range(20)).compute(num_workers=4)
    assert np.array_equal(total, X * 190) and X.flags.writeable


def test_an_error_comes_back_from_a_worker_whole():
    with pytest.raises(warpsmith.Error) as raised:
        warpsmith.fuse(lambda x: x[[5]])(np.ones(3))
    _, error, _ = clean_exception(error_message(raised.value)["exception"].data)
    assert (type(error), error.code, error.message) == (warpsmith.IdError, "WS-GATHER-001", raised.value.message)
