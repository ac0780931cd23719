"""Whole training runs end with one hash, however and wherever they run."""

import os
import subprocess
import sys

import pytest
import torch
import training
from doors import bits

import warpsmith
from warpsmith.torch import reproducible

ROWS = 64  # Enough for the larger operators to be shared between threads.


def run(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.fixture(scope="module")
def hundred_steps():
    losses = []
    digest = training.train(100, rows=ROWS, losses=losses)
    assert losses[-1] < losses[0] / 2
    return digest


def test_two_threads_and_pytorchs_plainest_kernels_give_the_same_hash(hundred_steps):
    options = ["--steps", 100, "--rows", ROWS, "--threads", 2]
    assert run(training.__file__, *options, ATEN_CPU_CAPABILITY="default") == [hundred_steps]


def test_a_run_that_another_process_resumes_gives_the_same_hash(hundred_steps, tmp_path):
    halfway = training.train(50, rows=ROWS, save=tmp_path / "checkpoint")
    assert halfway != hundred_steps
    assert run(training.__file__, "--steps", 50, "--rows", ROWS, "--load", tmp_path / "checkpoint") == [hundred_steps]


def test_the_emulator_the_compiler_and_a_gpus_optimiser_give_the_same_hash():
    expected = training.train(3)
    with warpsmith.use(device="emulator", target="sm_90"):
        assert training.train(3) == expected
    assert training.train(3, foreach=True) == expected
    assert training.train(3, wrap=lambda model: torch.compile(model, backend="warpsmith")) == expected


@pytest.mark.parametrize("ranks", [2, 4])
def test_ranks_give_the_hash_of_one_process_that_takes_their_batches_in_turn(ranks):
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *loopback]
    found = run(*torchrun, training.__file__, GLOO_SOCKET_IFNAME="lo")
    assert found == [training.train_on_micro_batches(range(ranks), ranks)] * (2 * ranks)


def optimised(kind, settings, **choice):
    weights = [torch.linspace(-1, 2, 35).reshape(5, 7).requires_grad_(), torch.tensor(0.5, requires_grad=True)]
    optimiser = getattr(torch.optim, kind)(weights, lr=0.05, **settings, **choice)
    for _ in range(7):
        optimiser.zero_grad()
        (weights[0] * weights[1]).sin().sum().backward()
        optimiser.step()
    return weights


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("SGD", {}),
        ("Adam", {"amsgrad": True, "weight_decay": 0.1, "maximize": True}),
        ("AdamW", {}),
        ("Adagrad", {"lr_decay": 0.1}),
        *((kind, {}) for kind in ("Adadelta", "Adamax", "ASGD", "NAdam", "RAdam", "Rprop", "Adafactor")),
        ("RMSprop", {"centered": True, "momentum": 0.5}),
    ],
)
def test_each_form_of_an_optimiser_has_eagers_values(kind, settings):
    expected = optimised(kind, settings)
    choices = [{}, {"foreach": True}] + [{"fused": True}] * (kind in ("SGD", "Adam", "AdamW", "Adagrad"))
    with reproducible():
        found = [optimised(kind, settings, **choice) for choice in choices]
    for each in found:
        torch.testing.assert_close(each, expected)
    # The two forms of the others have different formulas in PyTorch.
    if kind in ("SGD", "Adam", "AdamW", "RMSprop", "Adadelta", "Rprop"):
        assert bits(found[0]) == bits(found[1])


@pytest.mark.parametrize("fused", [False, True])
def test_the_loss_scaler_skips_the_steps_that_overflow(fused):
    def scaled():
        weight = torch.ones(3, requires_grad=True)
        optimiser = torch.optim.AdamW([weight], 0.1, fused=fused)
        scaler = torch.amp.GradScaler("cpu", growth_interval=2)
        for factor in (1, 1e38, 2, 3, 4):
            optimiser.zero_grad()
            scaler.scale((weight * factor).sum()).backward()
            scaler.step(optimiser)
            scaler.update()
        return weight, scaler.get_scale()

    expected = scaled()
    with reproducible():
        torch.testing.assert_close(scaled(), expected)
