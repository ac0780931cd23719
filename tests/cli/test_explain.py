"""`warpsmith explain` shows what `compile` makes."""

import json
import re


def test_the_manuals_example_is_what_the_command_prints(warpsmith, root):
    section = (root / "docs/reference/commands.md").read_text().partition("## explain")[2]
    text, declaration, shown = re.search(r"explain -e '(.*?)' '(.*?)'\n.*?```text\n(.*?)```", section, re.S).groups()
    printed = warpsmith("explain", "-e", text, declaration).stdout
    assert "loops: 2\n" in printed
    assert printed.endswith(f"  scratch.2[0] = %2\n\n{shown}")


def test_the_loops_and_scratch_are_those_that_compile_makes_even_after_a_split(warpsmith):
    forward = [f"let h{i + 1} = h{i} * 0.5 + h0" for i in range(280)]
    backward = [f"y = y * 0.5 + h{i} * h{280 - i}" for i in range(280, 0, -1)]
    arguments = ["-e", "\n".join(forward + backward), "h0=f32[?]", "y=f32[?]", "--target", "sm_90"]
    image = json.loads(warpsmith("compile", *arguments, "--json").stdout)
    shown = warpsmith("explain", *arguments).stdout
    assert len(image["kernels"]) > 2
    assert re.findall(r"^(\w+): for ", shown, re.M) == [kernel["name"] for kernel in image["kernels"]]
    scratch = {
        each["name"] for kernel in image["kernels"] for each in kernel["parameters"] if each["role"] == "scratch"
    }
    assert set(re.findall(r"^  (scratch\.\d+): f32", shown, re.M)) == scratch
    assert re.findall(r"^requires (.*)", shown, re.M) == image["requires"]


def test_the_graph_has_every_type_and_shape(warpsmith):
    shown = warpsmith("explain", "-e", "y = sum(x) * 2", "x=i32[?,6]", "--graph", "--target", "sm_120").stdout
    assert "%2: i64[length(x,0),1] = sum(%1, axis=(1))\n" in shown


def test_a_wrong_program_or_target_is_refused(warpsmith):
    warpsmith.fails("WS-INPUT-001", "explain", "-e", "y = x")
    warpsmith.fails("WS-CLI-001", "explain", "-e", "y = x", "x")
    assert "sm_" in warpsmith.attempt("explain", "-e", "y = x", "x=f32[2]", "--target", "sm86").stderr
