"""A module that Dask's workers import."""

import numpy as np

import warpsmith


@warpsmith.fuse
def softmax_rows(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)
