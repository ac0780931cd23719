"""Writes docs/reference/errors.md from the comments in each layer's errors.h. With --check, only compares."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/errors.md"
DECLARATION = re.compile(r'((?:^//.*\n)+)inline constexpr ErrorCode \w+\{\s*"([\w-]+)"([^}]*)\}', re.MULTILINE)
HEADING = """\
# Error codes

An error is one `error[CODE]: ...` on standard error, which says where, what was found and what would do. In C++ and
Python it is an `Error` with that code. A code keeps its meaning in every release. Exit status 1 means a fault was found
in a kernel, and 2 that the input was refused or a device is missing.

`scripts/list_errors.py` writes this page from the source.

| Code | Exit status | Meaning |
|---|---|---|
"""


def rows() -> Iterator[tuple[str, int, str]]:
    for header in ROOT.glob("src/**/errors.h"):
        text = header.read_text()
        found = DECLARATION.findall(text)
        if len(found) != text.count("constexpr ErrorCode"):
            sys.exit(f"{header}: each code needs a comment directly above it")
        for comment, code, kind in found:
            meaning = " ".join(line.removeprefix("//").strip() for line in comment.splitlines())
            yield code, 1 if "kKernelFault" in kind else 2, meaning


def main() -> None:
    table = sorted(rows())
    if len({code for code, _, _ in table}) != len(table):
        sys.exit("two errors have the same code")
    page = HEADING + "".join(f"| `{code}` | {status} | {meaning} |\n" for code, status, meaning in table)
    if "--check" not in sys.argv:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        sys.exit("docs/reference/errors.md is out of date; run scripts/list_errors.py")


if __name__ == "__main__":
    main()
