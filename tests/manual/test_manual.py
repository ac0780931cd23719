"""Follows each page of the manual in an empty folder. scripts/test-package follows the README."""

import os
import shutil
import subprocess
import sysconfig

import pytest
from reader import ROOT, blocks_of, follow

PAGES = [page for page in sorted((ROOT / "docs").rglob("*.md")) if blocks_of(page)]


@pytest.fixture(scope="module")
def environment(tmp_path_factory, build, torch_programs, nvidia_tools):
    """What a reader has after installing Warpsmith, PyTorch, Triton and nvcc. pip finds them all there already."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True, stdout=subprocess.DEVNULL)
    python = torch_programs / "python"
    for name in ["pip", "pytest"]:
        (prefix / "bin" / name).write_text(f'#!/bin/sh\nexec "{python}" -m {name} "$@"\n')
        (prefix / "bin" / name).chmod(0o755)
    packages = [
        build / "python",
        *torch_programs.parent.glob("lib/python3*/site-packages"),
        sysconfig.get_path("purelib"),
    ]

    def joined(*folders):
        return os.pathsep.join(map(str, folders))

    return os.environ | {
        "PATH": joined(prefix / "bin", torch_programs, nvidia_tools, os.environ["PATH"]),
        "PYTHONPATH": joined(*packages),
        "CMAKE_PREFIX_PATH": str(prefix),
        # The wheels of NVIDIA's tools lack the libcudart.so that a toolkit has.
        "LIBRARY_PATH": joined(build / "tests/exec/lib", nvidia_tools.parent / "lib"),
        "PIP_NO_INDEX": "1",
        "TRITON_CACHE_DIR": str(prefix / "triton"),
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT / "docs")))
def test_it_goes_as_the_page_says(page, environment, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    follow(page, tmp_path, environment)


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("```sh\nfalse\ntrue\n```", "did not go"),
        ("```python\nprint(1 + 1)  # 3\n```", "no '3'"),
        ("```python\nimport os\nos._exit(0)\n```", "did not go"),
        ("<!-- fails: x -->\n```sh\necho x\n```", "did not go"),
        ("<!-- fails: x -->\n```python\nprint('x')\n```", "did not go"),
        ("<!-- run by: .ci/run -->\n```sh\nscripts/other\n```", "not in .ci/run"),
        ('```c title="unused.c"\nint x;\n```', "never used"),
        ("<!-- print: x -->\n```sh\ntrue\n```", "no effect"),
        ('<!-- prints: x -->\n```sh title="a.sh"\ntrue\n```', "no effect"),
        ("```sh\ntrue\n```\n<!-- prints: x -->", "no block follows"),
        ("    indented", "nothing runs"),
    ],
)
def test_the_reader_notices_a_page_that_is_wrong(text, complaint, environment, tmp_path):
    (tmp_path / "README.md").write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        follow(tmp_path / "README.md", tmp_path, environment)
