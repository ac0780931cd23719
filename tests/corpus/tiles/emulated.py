"""Gives a case's launch to `warpsmith.triton`."""

import warpsmith

from .descriptor import Descriptor


def launch(kernel, grid, *arguments, **keywords):
    def passed(value):
        if not isinstance(value, Descriptor):
            return value
        return warpsmith.triton.descriptor(value.array, value.block_shape, padding=value.padding)

    return warpsmith.triton.launch(kernel, grid, *map(passed, arguments), **keywords)
