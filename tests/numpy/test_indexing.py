"""Random indices of every kind, to read and to write, against NumPy."""

import numpy as np
import pytest
from like_numpy import check, sample


def random_index(rng, shape):
    ids_shape = [(3,), (2, 3), (), (0,)][rng.choice(4, p=[0.6, 0.25, 0.1, 0.05])]
    items, axis = [], 0
    while axis < len(shape) and rng.random() < 0.9:
        length, kind = shape[axis], rng.integers(10)
        if kind == 0:
            items.append(None)
            continue
        if kind == 1 and not any(item is ... for item in items):
            items.append(...)
            axis += rng.integers(len(shape) - axis + 1)
            continue
        if kind == 2:
            covered = shape[axis : axis + rng.integers(3)]
            items.append(np.asarray(rng.random(covered) < 0.6))
            axis += len(covered)
            continue
        if kind < 5:
            ids = rng.integers(-length, length + (rng.random() < 0.05), ids_shape[rng.integers(2) :])
            items.append(ids.tolist() if kind == 3 else np.asarray(ids, np.int16))
        else:
            items.append(
                int(rng.integers(-length, length)) if kind == 5 else slice(rng.integers(2), None, kind % 2 + 1)
            )
        axis += 1
    return tuple(items)


def read(x, index):
    return x[index]


def write(x, index, values):
    x[index] = values


@pytest.mark.parametrize("seed", range(12))
def test_random_indices_read_and_write_as_in_numpy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        x = sample(rng, rng.integers(2, 5, rng.integers(1, 5)), rng.choice(["f4", "i8", "u1"]))
        x = np.asfortranarray(x) if rng.random() < 0.3 else x
        index = random_index(rng, x.shape)
        check(read, x, index, layout=False)
        try:
            shape = np.shape(x[index])
        except IndexError:
            shape = ()
        check(write, x, index, 5)
        check(write, x, index, abs(sample(rng, shape[rng.integers(len(shape) + 1) :], "f8")))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, [2, 0]],
        lambda x: x[[1, 0], :, None],
        lambda x: x[x > 0],
        lambda x: x[x[:, 0] > 0, 1:],
        lambda x: x[3],
        lambda x: x[0, 0, 0],
        lambda x: x[1.0],
        lambda x: x[x[0]],
        lambda x: x[[True, False]],
        lambda x: x[[0, 1], [0, 1, 2]],
        lambda x: x[x[0, 0].astype(int) % 2],
        lambda x: [row[0] for row in x],
    ],
)
def test_layouts_and_errors_are_numpys(function):
    check(function, sample(np.random.default_rng(0), (3, 4), "d"))


def test_assignments_convert_and_refuse_as_in_numpy():
    for value in [300, -1, 2.7, True, np.float32(3.5), [1, 2], [1, 2, 3], np.ones((1, 1, 3)), np.ones((2, 3)), "7"]:
        check(write, np.zeros(3, np.uint8), slice(None), value)
    check(lambda x: write(x.view(np.uint8), 1, 9), np.zeros(3, np.uint32))
    check(lambda x: write(x[0], (), 1), np.zeros(3))


@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 0, 4)])
@pytest.mark.parametrize("mask_shape", [(0,), (2, 0), (0, 3), (0, 0, 0), (0, 5)])
def test_a_masks_empty_axis_fits_any_length(shape, mask_shape):
    def read_and_write(x, mask):
        x[mask] = 7
        return x[mask]

    check(read_and_write, np.ones(shape), np.zeros(mask_shape, bool))
