"""An image is described only when somebody looks, and nobody can tell."""

import copy
import dataclasses
import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import warpsmith as ws

TWO_KERNELS = "y = cumulative_sum(x + z)"
DECLARATIONS = {"x": "f32[?,64]", "z": "f32[?,64]"}

# Written when every field was made at once.
OLD_PICKLE = (
    b"\x80\x02cwarpsmith._image\nImage\nq\x00)\x81q\x01}q\x02(X\x06\x00\x00\x00targetq\x03X\x05\x00\x00\x00sm_86q\x04"
    b"X\x05\x00\x00\x00cubinq\x05c_codecs\nencode\nq\x06X\x01\x00\x00\x00xq\x07X\x06\x00\x00\x00latin1q\x08\x86q\tRq\n"
    b"X\x06\x00\x00\x00sha256q\x0bX\x02\x00\x00\x00abq\x0cX\x14\x00\x00\x00compile_microsecondsq\rG?\xf0\x00\x00\x00"
    b"\x00\x00\x00X\x07\x00\x00\x00kernelsq\x0e]q\x0fcwarpsmith._image\nKernel\nq\x10)\x81q\x11}q\x12(X\x04\x00\x00\x00"
    b"nameq\x13X\x01\x00\x00\x00kq\x14h\x0bX\x02\x00\x00\x00cdq\x15X\x0c\x00\x00\x00instructionsq\x16K\x01X\t\x00\x00"
    b"\x00registersq\x17K\x02X\x0c\x00\x00\x00shared_bytesq\x18K\x00X\x04\x00\x00\x00gridq\x19K\x01K\x01K\x01\x87q\x1a"
    b"X\x05\x00\x00\x00blockq\x1bK K\x01K\x01\x87q\x1cX\x0b\x00\x00\x00best_grid_xq\x1dX\x01\x00\x00\x001q\x1eX\n\x00"
    b'\x00\x00parametersq\x1f]q ubaX\x0c\x00\x00\x00requirementsq!]q"X\x06\x00\x00\x001 <= nq#aX\x03\x00\x00\x00ptxq$'
    b"X\x00\x00\x00\x00q%ub."
)


def new_image(emit="cubin"):
    return ws.Program(TWO_KERNELS).compile(DECLARATIONS, emit=emit)


@pytest.mark.parametrize("emit", ["cubin", "ptx"])
@pytest.mark.parametrize(
    "twin_of", [copy.copy, copy.deepcopy, dataclasses.replace, lambda image: pickle.loads(pickle.dumps(image))]
)
def test_an_image_that_nobody_has_read_is_copied_whole(twin_of, emit):
    twin = twin_of(new_image(emit))
    assert vars(twin).keys() == {field.name for field in dataclasses.fields(ws.Image)}
    assert twin.sha256 == hashlib.sha256(twin.cubin or twin.ptx.encode()).hexdigest()
    assert len(twin.kernels) == 2 and len(twin.requirements) == 1
    assert twin == new_image(emit)


def test_an_image_is_frozen_and_has_only_its_fields():
    image = new_image()
    with pytest.raises(dataclasses.FrozenInstanceError):
        image.kernels = []
    assert not hasattr(image, "kernel")
    assert image.kernels is image.kernels


def test_an_old_pickle_loads():
    kernel = ws.Kernel("k", "cd", 1, 2, 0, (1, 1, 1), (32, 1, 1), "1", [])
    assert pickle.loads(OLD_PICKLE) == ws.Image("sm_86", b"x", "ab", 1.0, [kernel], ["1 <= n"])


def test_images_outlive_the_threads_that_made_them_and_any_threads_may_read_one():
    with ThreadPoolExecutor(4) as makers:
        images = list(makers.map(lambda _: new_image(), range(100)))
    with ThreadPoolExecutor(4) as readers:
        found = list(readers.map(lambda image: image.kernels, [image for image in images for _ in range(4)]))
    assert found == [new_image().kernels] * 400
