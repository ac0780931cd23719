"""One step of training for each of several families from transformers, unmodified."""

import copy

import pytest
import torch
from doors import bits
from families import FAMILIES, build

import warpsmith
from warpsmith.torch import reproducible

PRECISIONS = ("f32", "bf16", "autocast")


def step(model, batch, precision, compiled=False, **options):
    """The loss, the gradients, and the buffers, in which a batch norm leaves its statistics."""
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model = copy.deepcopy(model).to(dtype)
    batch = {name: x.to(dtype) if x.is_floating_point() else x for name, x in batch.items()}
    with torch.autocast("cpu", enabled=precision == "autocast"):
        loss = (torch.compile(model, backend="warpsmith", **options) if compiled else model)(**batch).loss
    loss.backward()
    return loss.detach(), [x.grad for x in model.parameters() if x.grad is not None], list(model.buffers())


def distance(found, expected):
    """Between all the gradients, relative to their size."""
    found, expected = (torch.cat([x.double().flatten() for x in each[1]]) for each in (found, expected))
    return (found - expected).norm() / expected.norm()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_has_eagers_loss_and_gradients(family):
    model, batch = build(*FAMILIES[family])
    with reproducible():
        found = step(model, batch, "f32")
    expected = step(model, batch, "f32")
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert distance(found, expected) < 1e-4


@pytest.mark.parametrize("precision", PRECISIONS[1:])
@pytest.mark.parametrize("family", FAMILIES)
def test_in_16_bits_a_model_is_about_as_near_its_f32_gradients_as_eager_is(family, precision):
    model, batch = build(*FAMILIES[family])
    with reproducible():
        found = step(model, batch, precision)
    expected, truth = step(model, batch, precision), step(model, batch, "f32")
    torch.testing.assert_close(found[0], expected[0], atol=0, rtol=0.02)
    assert distance(found, truth) < 1.5 * distance(expected, truth)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_emulator_gives_the_cpus_bits(family, precision):
    model, batch = build(*FAMILIES[family])
    with reproducible():
        expected = bits(step(model, batch, precision))
        with warpsmith.use(device="emulator"):
            assert bits(step(model, batch, precision)) == expected


@pytest.mark.parametrize(
    ("family", "precision"),
    [*((family, "f32") for family in FAMILIES), ("Llama", "bf16"), ("T5", "autocast"), ("ResNet", "autocast")],
)
def test_compiling_changes_no_bit_on_the_cpu_or_the_emulator(family, precision):
    model, batch = build(*FAMILIES[family])
    with reproducible():
        expected = bits(step(model, batch, precision))
        assert bits(step(model, batch, precision, compiled=True)) == expected
        with warpsmith.use(device="emulator"):
            assert bits(step(model, batch, precision, compiled=True)) == expected


def test_one_compiled_model_serves_batches_of_other_shapes():
    model, batch = build(*FAMILIES["Llama"])
    with reproducible():
        for each in (batch, {name: x.repeat(2, 3) for name, x in batch.items()}):
            assert bits(step(model, each, "f32", compiled=True, dynamic=True)) == bits(step(model, each, "f32"))
