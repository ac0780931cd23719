"""Tests the Warpsmith that pip installed for this interpreter, and whose command is on the PATH.

scripts/test-package and the release workflow run it with --noconftest, so that no build folder is in sight.
"""

import importlib.metadata
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import warpsmith

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = Path(warpsmith.__file__).parent
IS_PORTABLE = "manylinux" in importlib.metadata.distribution("warpsmith").read_text("WHEEL")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attempt(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run(*command):
    result = attempt(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_it_is_this_environments_and_has_every_source_file():
    assert PACKAGE.is_relative_to(sys.prefix)
    sources = run("git", "-C", ROOT / "python/warpsmith", "ls-files").split()
    assert "py.typed" in sources and [name for name in sources if not (PACKAGE / name).is_file()] == []
    result = attempt("warpsmith", "--version")
    assert (result.stdout, result.stderr) == (f"warpsmith {importlib.metadata.version('warpsmith')}\n", "")


def test_the_readme_goes_as_it_says():
    run(sys.executable, ROOT / "tests/manual/reader.py", ROOT / "README.md")


def test_torch_finds_the_back_end_with_no_import():
    run(sys.executable, "-c", "import torch; torch.compile(lambda x: x * 2, backend='warpsmith')(torch.ones(2))")


def test_the_emulator_is_in_one_file():
    binaries = [path for path in PACKAGE.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    [holder] = [path for path in binaries if b"is in a race with" in path.read_bytes()]
    assert holder.name.startswith("libwarpsmith-private")


def test_it_brings_what_a_plain_system_lacks():
    plain = r"(libc|libm|libdl|libpthread|libstdc\+\+|libgcc_s|libz)\.so"
    if not IS_PORTABLE:
        plain += r"|(libbz2|liblzma|libzstd|libcrypto)\.so"  # Debian's libzip and Python both need these.
    for binary in [PACKAGE / "lib/warpsmith", warpsmith._core.__file__]:
        loaded = re.findall(r"(\S+) => (.*) ", run("ldd", binary))
        outside = [name for name, path in loaded if not Path(path).resolve().is_relative_to(Path(sys.prefix).resolve())]
        assert [name for name in outside if not re.match(plain, name)] == []


@pytest.mark.skipif(not IS_PORTABLE, reason="A local build uses libraries where they lie.")
def test_no_binary_looks_for_libraries_on_the_machine_that_built_it():
    for binary in [PACKAGE / "lib/warpsmith", *PACKAGE.rglob("*.so")]:
        for folders in re.findall(r"path: \[(.+)\]", run("readelf", "--dynamic", binary)):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), binary


def test_every_device_gives_numpys_bits():
    x = np.random.default_rng(1).standard_normal(1000, np.float32)
    for device in ["cpu", "emulator", "reference"]:
        y = warpsmith.Program("y = x * x + 1").run({"x": x}, device=device)["y"]
        assert y.tobytes() == (x * x + 1).tobytes()


def test_an_error_crosses_from_the_library_to_python():
    with pytest.raises(warpsmith.Error, match="WS-PARSE-003"):
        warpsmith.Program("y = tanhh(x)")


def test_the_command_reads_an_npz_file():
    np.savez_compressed("x.npz", x=np.float32([-1, 3]))
    run("warpsmith", "run", "-e", "y = relu2(x)", "x.npz", "-o", "y.npy")
    assert np.load("y.npy").tolist() == [0, 9]


def test_the_command_refuses_an_encrypted_npz_file():
    with zipfile.ZipFile("x.npz", "w") as archive:
        archive.writestr("x.npy", bytes(100))
        archive.getinfo("x.npy").flag_bits |= 1
    assert "it is encrypted" in attempt("warpsmith", "run", "-e", "y = x", "x.npz", "-o", "y.npy").stderr


def test_exec_finds_its_libraries():
    ask = "import ctypes as c; n = c.c_int(); print(c.CDLL('libcudart.so.13').cudaGetDeviceCount(c.byref(n)), n.value)"
    assert run("warpsmith", "exec", "--", sys.executable, "-c", ask) == "0 1\n"


def test_a_program_under_exec_inherits_its_callers_signals_and_environment(monkeypatch):
    for name in ["LANG", *(name for name in os.environ if name.startswith("LC_"))]:
        monkeypatch.delenv(name, raising=False)
    ask = ["sh", "-c", "grep SigIgn /proc/$$/status; echo $LC_CTYPE"]
    assert run("warpsmith", "exec", "--", *ask) == run(*ask)
