"""Tests of the Python package, as -DWARPSMITH_PYTHON=ON leaves it in the build folder."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

PACKAGE_FOLDER = Path(os.environ.get("WARPSMITH_BUILD", Path(__file__).resolve().parents[2] / "build")) / "python"
sys.path.append(str(Path(__file__).resolve().parents[1] / "random"))  # The random programs share their oracles.


@pytest.fixture(scope="session")
def run_cases(run_python):
    """Runs a file of tests that need a process of their own. Another environment borrows this one's pytest."""
    start = "import sys; sys.path.append(sys.argv[1]); import pytest; sys.exit(pytest.main(sys.argv[2:]))"

    def run(name, **options):
        file = Path(__file__).parent / name
        arguments = [sysconfig.get_path("purelib"), file, "--noconftest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        run_python("-c", start, *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **options)

    return run
