"""Fails an include under src/ that goes against src/layers.txt."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"


def read_layers(table: str) -> dict[str, set[str]]:
    """Each layer with everything that it may use: itself, its row, and their rows."""
    allowed: dict[str, set[str]] = {}
    for layer, row in re.findall(r"^([a-z/]+):(.*)$", table, re.MULTILINE):
        allowed[layer] = {layer}.union(*(allowed[used] for used in row.split()))
    return allowed


def violations(source: Path) -> Iterator[str]:
    allowed = read_layers((source / "layers.txt").read_text())

    def layer_of(path: str) -> str | None:
        return next((layer for layer in allowed if path.startswith(layer + "/")), None)

    for file in sorted([*source.rglob("*.h"), *source.rglob("*.cpp")]):
        name = file.relative_to(source).as_posix()
        layer = layer_of(name)
        if layer is None:
            yield f"src/{name} is in no layer of src/layers.txt"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*(["<])(.*)[">]', line)
            if include is None:
                continue
            used = layer_of(include[2])
            ours = include[1] == '"' or used is not None
            if ours and (used not in allowed[layer] or ".." in include[2]):
                yield f"src/{name}:{number}: {layer} may not include {include[2]}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(SOURCE)) or None)
