"""The in-place AdamW step of examples/python/adamw_gpt2.py, over all 148 tensors of GPT-2 small."""

import math
import subprocess

import adamw_gpt2
import numpy as np
import pytest
from generator import TARGETS
from trials import launch, require_same

import warpsmith

SOME_TARGETS = [target for target in TARGETS if target not in ("sm_100", "sm_103", "sm_121")]
FULL = adamw_gpt2.shapes()
# Matrices are cut down for the emulator, to lengths that still fill several blocks and leave a tail.
CUT_DOWN = [shape if len(shape) == 1 else (shape[0] // 256 + 2, shape[1] // 16 + 1) for shape in FULL]
PROGRAM = warpsmith.Program(adamw_gpt2.program_text(len(FULL)))
STEP = 3
NUMBERS = adamw_gpt2.numbers(STEP)

IN_PYTORCH = """
import sys, numpy, torch
tensors = {name: torch.from_numpy(array) for name, array in numpy.load(sys.argv[1]).items()}
parameters = [tensors[f"p{i}"] for i in range(len(tensors) // 4)]
optimiser = torch.optim.AdamW(parameters)
for i, parameter in enumerate(parameters):
    parameter.grad = tensors[f"g{i}"]
    done = torch.tensor(float(sys.argv[2]) - 1)
    optimiser.state[parameter] = {"step": done, "exp_avg": tensors[f"m{i}"], "exp_avg_sq": tensors[f"v{i}"]}
optimiser.step()
numpy.savez(sys.argv[1], **{name: tensor.numpy() for name, tensor in tensors.items()})
"""


def numpy_step(p, g, m, v, *, rate, beta1, beta2, decay, epsilon, correction1, correction2):
    """NumPy rounds a Python number where it meets an array, as the language does."""
    m = m + (1 - beta1) * (g - m)
    v = beta2 * v + (1 - beta2) * g * g
    return (1 - rate * decay) * p - rate / correction1 * m / (np.sqrt(v) / math.sqrt(correction2) + epsilon), g, m, v


def tensors_in_training(shapes):
    tensors = adamw_gpt2.random_tensors(shapes)
    for i in range(len(shapes)):
        tensors[f"m{i}"] += np.flip(tensors[f"g{i}"]) / 5
        tensors[f"v{i}"] += np.square(np.flip(tensors[f"p{i}"])) / 500
    return tensors


def stepped(tensors, **options):
    tensors = {name: array.copy() for name, array in tensors.items()}
    PROGRAM.run(tensors | NUMBERS, out={name: tensors[name] for name in PROGRAM.outputs}, **options)
    return tensors


def assert_same(got, expected):
    for name, array in expected.items():
        require_same("wrong result", name, got[name], array)


def compiled(shapes, target):
    declarations = {
        f"{name}{i}": f"f32{list(shape)}".replace(" ", "") for i, shape in enumerate(shapes) for name in "pgmv"
    }
    return PROGRAM.compile(declarations | dict.fromkeys(NUMBERS, "f64"), target=target)


@pytest.fixture(scope="module")
def before():
    return tensors_in_training(CUT_DOWN)


@pytest.fixture(scope="module")
def on_the_cpu(before):
    return stepped(before, device="cpu")


def test_the_shapes_are_those_of_gpt2_small():
    assert (len(FULL), sum(map(math.prod, FULL))) == (148, 124_439_808)


@pytest.mark.parametrize("target", SOME_TARGETS)
def test_it_compiles_at_full_size_and_passes_the_checker(target):
    image = compiled(FULL, target)
    assert warpsmith.check(image.cubin) == []
    updated = {each.name for kernel in image.kernels for each in kernel.parameters if each.role == "input_output"}
    assert updated == set(PROGRAM.outputs)
    assert len(updated) == 3 * 148


def test_the_cpu_gives_numpys_bits(before, on_the_cpu):
    for i in range(len(FULL)):
        names = [f"{name}{i}" for name in "pgmv"]
        expected = numpy_step(*(before[name] for name in names), **NUMBERS)
        assert_same(on_the_cpu, dict(zip(names, expected, strict=True)))


@pytest.mark.parametrize("target", SOME_TARGETS)
def test_the_emulator_gives_the_cpus_bits(before, on_the_cpu, target):
    assert_same(stepped(before, device="emulator", target=target), on_the_cpu)


@pytest.mark.parametrize("target", SOME_TARGETS)
def test_the_image_gives_the_cpus_bits(before, on_the_cpu, target):
    assert_same(launch(compiled(CUT_DOWN, target), before | NUMBERS), on_the_cpu)


def test_the_step_is_pytorchs(before, on_the_cpu, torch_programs, tmp_path):
    file = tmp_path / "tensors.npz"
    np.savez(file, **before)
    subprocess.run([torch_programs / "python", "-c", IN_PYTORCH, file, str(STEP)], check=True)
    for name, expected in np.load(file).items():
        # PyTorch fuses and orders a few roundings otherwise. Leaving out the weight decay would be 1e-5 of a value.
        np.testing.assert_allclose(on_the_cpu[name], expected, rtol=0, atol=3e-7 * np.abs(expected).max(), err_msg=name)
