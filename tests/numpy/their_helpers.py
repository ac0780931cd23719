"""A user's second module."""

import numpy as np

GAIN = 2


def ramp(length):
    return np.arange(length) * GAIN


def centred(x):
    x = np.asarray(x, dtype=float)
    return x - x.mean()
