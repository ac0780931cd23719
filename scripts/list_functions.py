"""Writes docs/reference/operations.md and the functions of warpsmith/expr.pyi from the library's lists and definitions.

With --check, it only says if they are current. `warpsmith.expr` makes its functions on import, from the same lists, but
editors and type checkers cannot see those.
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STUB = ROOT / "python/warpsmith/expr.pyi"
MANUAL = ROOT / "docs/reference/operations.md"
STUB_START = "# scripts/list_functions.py writes the rest.\n"
MANUAL_START = "<!-- scripts/list_functions.py writes the rest. -->\n"
ANNOTATIONS = {"One": "Operand", "Many": "_Several", "Rest": "_Several | Sequence[_Several]", "Type": "Storage"}
DOMAINS = {"Floats": "floats", "Integers": "integers", "Numbers": "numeric", "Bools": "`bool`", "AnyType": "any"}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str = "One"
    default: str = ""


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[Parameter]
    summary: str = ""

    def call(self) -> str:
        return (
            f"{self.name}({', '.join(each.name + f'={each.default}' * bool(each.default) for each in self.parameters)})"
        )


@dataclass
class Definition:
    """A scalar operation. Its summary is the comment above its struct."""

    summary: str
    types: str
    errors: tuple[str, str]
    symbol: str = ""
    functions: list[Function] = field(default_factory=list)


def source(name: str) -> str:
    return (ROOT / "src" / name).read_text()


def definitions() -> list[Definition]:
    headers = "".join(header.read_text() for header in sorted(ROOT.glob("src/numeric/definitions/*.h")))
    structs = {
        name: (comment, base, body)
        for comment, name, base, body in re.findall(
            r"((?:^// .*\n)*)^struct (\w+)(?: : (\w+).*)? \{(\};|(?s:.*?)\n\};)", headers, re.MULTILINE
        )
    }

    def domain_of(name: str) -> str:
        _, base, body = structs[name]
        found = re.search(r"kTypes\{[^}]*Domain::k(\w+)", body)
        return DOMAINS[found[1]] if found else domain_of(base)

    def define(name: str) -> Definition:
        comment, _, body = structs[name]
        errors = re.search(r"kError\{\.f32 = (.*), \.f64 = (.*)\}", body)
        summary = " ".join(line[3:] for line in comment.splitlines())
        return Definition(summary, domain_of(name), (errors[1], errors[2]) if errors else ("", ""))

    found: dict[str, Definition] = {}
    for kind, name, first, rest in re.findall(
        r"^ +(FUNCTION|OPERATOR)\((\w+), (\S+), (.*)\)", source("numeric/op.h"), re.MULTILINE
    ):
        definition = found.setdefault(name, define(name))
        if kind == "FUNCTION":
            definition.functions.append(Function(first, [*map(Parameter, rest.split(", "))], definition.summary))
        else:
            symbol = first.strip('"')
            definition.symbol = f"a {symbol} b" if rest == "2" else f"{symbol}{' ' * symbol.isalpha()}x"
    for spelling, name in re.findall(r'\{"(\w+)", Op::k(\w+),', source("language/vocabulary.cpp")):
        found[name].functions.insert(0, replace(found[name].functions[0], name=spelling))
    for name, symbol in re.findall(r'\{Op::k(\w+), Precedence::\w+, "(.*)"\}', source("language/vocabulary.cpp")):
        found[name].symbol = f" {symbol} ".join(each.name for each in found[name].functions[0].parameters)
    return list(found.values())


def compositions() -> list[Function]:
    rows = re.findall(r'\{"(\w+)", &\w+, (\{.*\}),\s+"(.*)"\}', source("language/vocabulary.cpp"))
    return [Function(name, [*map(Parameter, re.findall(r"\w+", operands))], text) for name, operands, text in rows]


def families() -> Iterator[tuple[str, list[Function]]]:
    """The tensor functions, under the comment above each list."""
    text = re.sub(r"\s*\\\n\s*", " ", source("language/tensor_functions.h")).replace('" "', "")
    lists = text[text.index("// clang-format off") : text.index("// clang-format on")]
    for heading, rows in re.findall(r"^// (.*)\n#define \w+(.*)", lists, re.MULTILINE):
        functions = []
        for name, summary, listed in re.findall(r'WS_TENSOR_FUNCTION\(\w+, (\w+), "([^"]*)"((?:, \([^)]*\))+)\)', rows):
            parameters = re.findall(r"\((\w+), (\w+)(?:, ([^)]+))?\)", listed)
            functions.append(Function(name, [Parameter(n, kind, default) for kind, n, default in parameters], summary))
        yield heading, functions


def declaration(function: Function) -> str:
    parameters: list[str] = []
    for each in function.parameters:
        if each.default and not any(earlier.startswith("*") for earlier in parameters):
            parameters.append("*")
        default = f' = "{each.default}"' if each.kind == "Type" else f" | None = {each.default}"
        annotation = ANNOTATIONS[each.kind] + default * bool(each.default)
        parameters.append(f"{'*' * (each.kind == 'Rest')}{each.name}: {annotation}")
    head = f"def {function.name}({', '.join(parameters)}) -> Expr:"
    if not function.summary:
        return f"{head} ...\n"
    return head + "\n" + textwrap.indent(textwrap.fill(f'"""{function.summary}"""', 116), "    ") + "\n\n"


def stub() -> str:
    scalar = [function for each in definitions() for function in each.functions]
    tensor = [function for _, functions in families() for function in functions]
    return "# fmt: off\n# ruff: noqa: E501\n" + "".join(map(declaration, scalar + compositions() + tensor))


def table(heading: str, columns: list[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return f"\n## {heading}\n\n" + "".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines
    )


def manual() -> str:
    def spellings(definition: Definition) -> str:
        return " ".join(f"`{each}`" for each in [definition.symbol, *map(Function.call, definition.functions)] if each)

    exact = [[spellings(each), each.types, each.summary] for each in definitions() if not any(each.errors)]
    exact += [[f"`{each.call()}`", DOMAINS["Floats"], each.summary] for each in compositions()]
    near = [[spellings(each), each.types, *each.errors, each.summary] for each in definitions() if any(each.errors)]
    text = table("Exact elementwise operations", ["Operation", "Types", "Notes"], exact)
    text += table("Elementary functions", ["Function", "Types", "f32 error", "f64 error", "Notes"], near)
    for heading, functions in families():
        text += table(heading, ["Function", "Meaning"], [[f"`{each.call()}`", each.summary] for each in functions])
    return text


def main() -> None:
    for path, start, rest in [(STUB, STUB_START, stub()), (MANUAL, MANUAL_START, manual())]:
        text = path.read_text()
        current = text[: text.index(start)] + start + rest.rstrip() + "\n"
        if "--check" not in sys.argv:
            path.write_text(current)
        elif text != current:
            sys.exit(f"{path.relative_to(ROOT)} is out of date; run scripts/list_functions.py")


if __name__ == "__main__":
    main()
