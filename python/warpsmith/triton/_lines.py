"""Keeps the source lines in Triton's cubins right, since reports name them. Neither measure changes an instruction."""

import hashlib
import re
from typing import Any

from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource

_INLINE_ASSEMBLY = re.compile(r"// begin inline asm\n.*?// end inline asm", re.DOTALL)
_LOCATION = re.compile(r"^\s*\.loc\s.*\n", re.MULTILINE)

_triton_make_ptx = CUDABackend.make_ptx
_triton_source_hash = ASTSource.hash


def make_ptx(*arguments: object) -> str:
    """Stands in for `CUDABackend.make_ptx`.

    Triton 3.9's LLVM takes each line of inline assembly to come from the next line of the source. Triton writes a load
    as several such lines, so it would be laid to a later statement.
    """
    return _INLINE_ASSEMBLY.sub(lambda block: _LOCATION.sub("", block[0]), _triton_make_ptx(*arguments))


def source_hash(source: Any) -> str:
    """Stands in for `ASTSource.hash`, so that Triton's cache gives no cubin with those lines, or another file's."""
    key = f"{_triton_source_hash(source)}-warpsmith-{source.fn.fn.__code__.co_filename}"
    return hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
