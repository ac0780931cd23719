"""The module's own `new` and `delete` share blocks with libstdc++, which may be using another's."""

import os
import subprocess

import pytest

# Its blocks are not malloc's, and each knows its size.
HOSTS_ALLOCATOR = """
#include <cstdlib>
void* operator new(std::size_t bytes) {
  auto* block = static_cast<std::size_t*>(std::malloc(bytes + 16));
  *block = bytes;
  return block + 2;
}
void operator delete(void* block) noexcept {
  if (block != nullptr) std::free(static_cast<std::size_t*>(block) - 2);
}
void operator delete(void* block, std::size_t bytes) noexcept {
  if (block != nullptr && static_cast<std::size_t*>(block)[-2] != bytes) std::abort();
  operator delete(block);
}
"""

SCRIPT = """
import numpy as np, warpsmith
from concurrent.futures import ThreadPoolExecutor
def work(size):
    name = "x" * size
    program = warpsmith.Program(f"y = sum({name} * 2)")
    assert program.compile({name: "f32[?]"}, target="sm_80").kernels
    try:
        program.run({})
    except warpsmith.Error as error:
        assert name in str(error)
    return sum(program.run({name: np.ones(size, np.float32)}, device="cpu")["y"].item() for _ in range(10))
with ThreadPoolExecutor(2) as threads:
    print(list(threads.map(work, [1, 20, 1024])))
"""


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer must come first, and has its own `new`")
def test_a_host_may_replace_new_and_leave_malloc_alone(run_python, tmp_path):
    library = tmp_path / "host.so"
    command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=HOSTS_ALLOCATOR, text=True, check=True)
    assert run_python("-c", SCRIPT, LD_PRELOAD=str(library)) == "[20.0, 400.0, 20480.0]\n"
