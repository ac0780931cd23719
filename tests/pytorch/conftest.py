"""Tests of `warpsmith.torch`. They run where scripts/install-torch put PyTorch, whose eager mode is the oracle."""

import os
from pathlib import Path

import pytest
import torch

PACKAGE_FOLDER = Path(os.environ.get("WARPSMITH_BUILD", Path(__file__).resolve().parents[2] / "build")) / "python"
os.environ["PYTHONPATH"] = str(PACKAGE_FOLDER)  # For the processes that tests start.
torch.set_num_threads(1)  # The other tests have the second core.


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.manual_seed(0)
    yield
    torch.compiler.reset()
