"""Fixtures for the tests that drive the built program as a user would."""

import functools
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WARPSMITH_BUILD", ROOT / "build"))
sys.path.insert(0, str(BUILD / "python"))

# Verdicts on the stand-in GPUs stay out of the user's cache, and are shared, so that each is reached once. A test that
# makes a GPU misbehave needs a folder of its own.
os.environ["WARPSMITH_CACHE_DIR"] = str(BUILD / "tests/fake_cuda/cache")

# Every process of the cluster loads this, and stops before it binds or connects to anything but the loopback address.
LOOPBACK_ONLY = """
import os, sys

def watch(event, arguments):
    address = arguments[1] if event in ("socket.bind", "socket.connect") else None
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        print(event, address, file=sys.stderr, flush=True)
        os._exit(3)

sys.addaudithook(watch)
"""


class Warpsmith:
    """Runs the program in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder
        self.program = BUILD / "warpsmith"
        self.env = dict(os.environ)

    def attempt(self, *arguments):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, errors="replace", check=False
        )

    def __call__(self, *arguments):
        """Expects success."""
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stderr
        return result

    def fails(self, code, *arguments, status=2):
        """Expects one error with this code, and no file changed. Gives the error's text."""
        before = self._files()
        result = self.attempt(*arguments)
        assert re.findall(r"^error\[([\w-]+)\]: ", result.stderr, re.MULTILINE) == [code], result.stderr
        assert result.returncode == status, result.stderr
        assert self._files() == before
        return result.stderr

    def _files(self):
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in self.folder.iterdir()}


@pytest.fixture
def warpsmith(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Warpsmith(tmp_path)


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def run_python():
    """Runs a new interpreter that can import the package, expects success, and gives its output."""

    def run(*arguments, python=sys.executable, path=(), **variables):
        env = os.environ | variables | {"PYTHONPATH": os.pathsep.join(map(str, [BUILD / "python", *path]))}
        result = subprocess.run([python, *arguments], env=env, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture
def run_cluster(run_python, tmp_path):
    """As `run_python`, for a script that starts a Dask cluster on this machine."""
    (tmp_path / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    return functools.partial(run_python, path=[tmp_path], TMPDIR=str(tmp_path))


@pytest.fixture(scope="session")
def nvidia_tools():
    """The folder with nvcc, ptxas, nvdisasm and cuobjdump."""
    folder = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin"
    if not folder.exists():
        (pytest.fail if "CI" in os.environ else pytest.skip)("scripts/test installs NVIDIA's tools")
    return folder


@pytest.fixture(scope="session")
def torch_programs(root):
    """The folder with the `python` and `hf` that scripts/install-torch installs."""
    folder = Path(os.environ.get("WARPSMITH_TORCH", root / "build/torch")) / "bin"
    if not (folder / "python").exists():
        (pytest.fail if "CI" in os.environ else pytest.skip)("scripts/install-torch installs PyTorch")
    return folder


@pytest.fixture(scope="session")
def cuda_cubin(nvidia_tools, tmp_path_factory):
    """Gives the cubin of some sources for a target, and links them if a flag is `-rdc=true`. Nothing is built twice."""

    @functools.cache
    def nvcc(*arguments, suffix):
        output = tmp_path_factory.mktemp("nvcc") / f"built.{suffix}"
        subprocess.run([nvidia_tools / "nvcc", *arguments, "-o", output], check=True)
        return output

    def cubin(sources, target, *flags):
        arch = f"-arch={target}"
        texts = [nvcc("-ptx", "-std=c++17", "-arch=compute_80", *flags, source, suffix="ptx") for source in sources]
        cubins = [nvcc("-cubin", arch, *flags, text, suffix="cubin") for text in texts]
        if "-rdc=true" not in flags:
            return cubins[0]
        return nvcc("-dlink", "-cubin", "-cudadevrt=none", arch, *cubins, suffix="cubin")

    return cubin
