"""Follows docs/guides/triton.md as a reader would, with the page's own code."""

import os
import re
import subprocess
import sys

import pytest

if "CI" not in os.environ:
    pytest.importorskip("triton", reason="scripts/test installs Triton")


def test_the_page_leads_from_its_report_to_tests_that_pass(root, build, torch_programs, run_cases, tmp_path):
    page = (root / "docs/guides/triton.md").read_text()
    for name, code in re.findall(r"`(\w+\.py)`[^`\n]*(?:`pytest`[^`\n]*)?\n\n```python\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(code)
    assert len(list(tmp_path.iterdir())) == page.count("```python")
    settings = {"TRITON_CACHE_DIR": str(tmp_path / "cache")}

    def python(*arguments):
        env = os.environ | settings | {"PYTHONPATH": str(build / "python")}
        command = [sys.executable, "-B", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    failed = python("try_it.py")
    shown = re.search(r"```text\n(.*?)```", page, re.S)[1].replace("/home/you", str(tmp_path))
    assert failed.returncode == 1
    assert failed.stderr[failed.stderr.index("warpsmith.Error") :].split() == shown.split()

    wrong, right = re.search(r"```diff\n-(.*)\n\+(.*)\n```", page).groups()
    kernel = tmp_path / "softmax.py"
    kernel.write_text(kernel.read_text().replace(wrong, right))
    mended = python("-m", "pytest", "-q", "-p", "no:cacheprovider", "test_softmax.py", "--", "try_it.py")
    assert mended.returncode == 0 and "6 passed" in mended.stdout, mended.stdout
    run_cases(tmp_path / "test_wrapper.py", python=torch_programs / "python", **settings)
