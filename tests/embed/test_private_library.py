"""The command, the Python module and the library of `exec` share the private library's code and state."""

import re
import subprocess

import pytest

# Each binary may have its own constants, spare vectors and `new`.
HARMLESS = re.compile(r"::k[A-Z]\w*$|Recycled<|::spare_blocks|::SpareBlocks::|::replacement\(\)")


def variables_of(binary):
    symbols = subprocess.run(["nm", "--demangle", "--format=sysv", binary], capture_output=True, text=True, check=True)
    rows = [[field.strip() for field in line.rsplit("|", 6)] for line in symbols.stdout.splitlines()]
    return {row[0] for row in rows if row[-1] in (".data", ".bss", ".tdata", ".tbss") and "warpsmith::" in row[0]}


@pytest.mark.parametrize("client", ["warpsmith", "python/warpsmith/_core*.so", "cuda/libwarpsmith-cuda.so"])
def test_no_variable_has_a_second_copy(build, client):
    [library], [binary] = build.glob("libwarpsmith-private-*.so"), build.glob(client)
    shared, own = variables_of(library), variables_of(binary)
    assert len(shared) > 10 and own
    assert [name for name in shared & own if not HARMLESS.search(name)] == []
