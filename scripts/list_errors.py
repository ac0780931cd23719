"""Writes docs/reference/errors.md from the comments in each layer's errors.h. With --check, only compares."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/errors.md"
DECLARATION = re.compile(r'((?:^//.*\n)+)inline constexpr ErrorCode \w+\{\s*"([\w-]+)"([^}]*)\}', re.MULTILINE)
INTRODUCTION = """\
# Error codes

This page lists every error code by its prefix. A code keeps its meaning in every release.

The `warpsmith` command prints an error on standard error as `error[CODE]: message`. C++ and Python throw an `Error`
that carries the code. A code marked *fault* reports a defect in a kernel, and makes the command exit with status 1. The
others report invalid input or a missing resource, with status 2.

<!-- scripts/list_errors.py writes this page from the comments in each errors.h. -->
"""
# In the page's order.
FAMILIES = {
    "WS-ALPHA": "Alpha's parameters",
    "WS-ASM": "assembly listings",
    "WS-C": "the C interface",
    "WS-CHECK": "the static checker",
    "WS-CLI": "the command line",
    "WS-CODEGEN": "code generation",
    "WS-CUBIN": "cubins and fatbins",
    "WS-EMU": "the emulator",
    "WS-EXEC": "CUDA programs",
    "WS-FILE": "file access",
    "WS-GATHER": "indices",
    "WS-GPU": "NVIDIA's driver",
    "WS-GRAD": "gradients",
    "WS-GRAPH": "building graphs",
    "WS-INPUT": "a program's inputs",
    "WS-IO": "tensor files",
    "WS-ISA": "targets and instructions",
    "WS-MODEL": "language models",
    "WS-NUMPY": "NumPy",
    "WS-PARSE": "syntax",
    "WS-RUN": "running programs",
    "WS-SHAPE": "shapes",
    "WS-TENSOR": "tensors",
    "WS-TOKEN": "tokenizers",
    "WS-TORCH": "PyTorch",
    "WS-TRITON": "Triton",
    "WS-TYPE": "types",
    "ALPHA-SM86-EMB": "Alpha's gather",
    "ALPHA-SM86-REDUCE": "Alpha's reductions",
}


def rows() -> Iterator[tuple[str, bool, str]]:
    for header in ROOT.glob("src/**/errors.h"):
        text = header.read_text()
        found = DECLARATION.findall(text)
        if len(found) != text.count("constexpr ErrorCode"):
            sys.exit(f"{header}: each code needs a comment directly above it")
        for comment, code, kind in found:
            meaning = " ".join(line.removeprefix("//").strip() for line in comment.splitlines())
            yield code, "kKernelFault" in kind, meaning


def main() -> None:
    table = sorted(rows())
    if len({code for code, _, _ in table}) != len(table):
        sys.exit("two errors have the same code")
    sections = {name: f"\n## {name}: {topic}\n\n| Code | Meaning |\n|---|---|\n" for name, topic in FAMILIES.items()}
    for code, is_fault, meaning in table:
        family = code.rpartition("-")[0]
        if family not in sections:
            sys.exit(f"add {family} to FAMILIES in scripts/list_errors.py")
        sections[family] += f"| `{code}`{' *fault*' * is_fault} | {meaning} |\n"
    page = INTRODUCTION + "".join(sections.values())
    if "--check" not in sys.argv:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        sys.exit("docs/reference/errors.md is out of date; run scripts/list_errors.py")


if __name__ == "__main__":
    main()
